//! Each code block of the manual ends where it seems to.

#[path = "../pages.rs"]
mod pages;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// The first line of each block that is not closed by the next fence. Such a block swallows the prose
/// after it, up to the end of a later block or of the page.
fn unclosed(text: &str) -> Vec<usize> {
    let mut lines = Vec::new();
    for (event, place) in Parser::new(text).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) = event {
            let inside = text[place.clone()].lines().skip(1);
            let fences: Vec<_> = inside
                .filter(|line| line.contains("```"))
                .map(str::trim)
                .collect();
            if fences != ["```"] {
                lines.push(text[..=place.start].lines().count());
            }
        }
    }
    lines
}

#[test]
fn each_code_fence_closes() {
    let mut broken = Vec::new();
    for (page, text) in pages::all() {
        for line in unclosed(&text) {
            broken.push(format!("{}:{line}", page.display()));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_fence_that_is_missing_or_has_text_beside_it_is_found() {
    assert_eq!(unclosed("```sh\nls\n```\n\n```sh\nls\n"), [5]);
    assert_eq!(unclosed("```sh\nls\n``` Prose.\n"), [1]);
    assert_eq!(unclosed("```sh\nls\n\nProse.\n\n```sh\nls\n```\n"), [1]);
}
