//! Turns each Rust block of the manual into a module, and compiles each CUDA block. Gathers the
//! rustdoc examples.

mod examples;
mod pages;

use std::path::PathBuf;
use std::{env, fs};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use quote::{format_ident, quote};
use syn::parse::Parser as _;
use syn::{Block, Stmt};

fn main() {
    println!("cargo::rerun-if-changed=../../docs\ncargo::rerun-if-changed=../../README.md");
    if env::var_os("CARGO_FEATURE_TRACE").is_none() {
        return;
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    examples::copy(&out_dir);
    let (mut build, mut modules) = (kernelbind_build::Build::new(), String::new());
    for (path, text) in pages::all() {
        let page = path
            .file_stem()
            .unwrap()
            .to_string_lossy()
            .replace('-', "_")
            .to_lowercase();
        for (line, language, code) in blocks(&text) {
            let name = format_ident!("{page}_line_{line}");
            match &*language {
                "cuda" => {
                    let source = out_dir.join(format!("{name}.cu"));
                    let is_host_code = code.contains("<<<");
                    fs::write(&source, code).unwrap();
                    if is_host_code {
                        build.host_file(source);
                    } else {
                        build.file(source);
                    }
                }
                "rust" => {
                    let all = Block::parse_within
                        .parse_str(&code)
                        .unwrap_or_else(|error| panic!("{name}: {error}"));
                    let (items, statements): (Vec<_>, Vec<_>) =
                        all.iter().partition(|part| matches!(part, Stmt::Item(_)));
                    let module = quote!(mod #name { use crate::given::*; #(#items)* fn example(Given { stream, device, cuda, input, mut output, mut x, mut y, a, b, mut c, n, len, address, raw_stream, owner, config, managed, their_stream, schema, array, out_array, out_schema }: Given) -> Outcome { #(#statements)* Ok(()) } });
                    modules += &format!("{module}\n");
                }
                _ => {}
            }
        }
    }
    build
        .file("src/examples.cu")
        .file("src/kernels.cu")
        .instantiate("src/kernels.cu", "ns::scale<float, 4>")
        .strict(true)
        .compile();
    fs::write(out_dir.join("blocks.rs"), modules).unwrap();
}

/// The line, language and text of each fenced block.
fn blocks(text: &str) -> Vec<(usize, String, String)> {
    let (mut blocks, mut is_inside) = (Vec::<(_, _, String)>::new(), false);
    for (event, place) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                blocks.push((
                    text[..=place.start].lines().count(),
                    language.to_string(),
                    String::new(),
                ));
                is_inside = true;
            }
            Event::Text(code) if is_inside => blocks.last_mut().unwrap().2 += &code,
            _ => is_inside = false,
        }
    }
    blocks
}
