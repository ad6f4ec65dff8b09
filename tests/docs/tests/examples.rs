//! Every public type and macro has an example that runs and asserts something.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use syn::{Attribute, Expr, Item, Lit, Meta, UseTree, Visibility};

const LIBRARIES: [&str; 4] = ["runtime", "macros", "builder", "sim/control"];

/// A module that has a file of its own.
struct Module {
    file: PathBuf,
    items: Vec<Item>,
}

impl Module {
    fn read(file: PathBuf) -> Self {
        let items = syn::parse_file(&fs::read_to_string(&file).unwrap());
        let items = items.unwrap().items;
        Self { file, items }
    }

    fn child(&self, name: &str) -> Option<Self> {
        let is_root = self.file.ends_with("lib.rs") || self.file.ends_with("mod.rs");
        let folder = if is_root {
            self.file.parent()?.to_owned()
        } else {
            self.file.with_extension("")
        };
        let files = [format!("{name}.rs"), format!("{name}/mod.rs")].map(|file| folder.join(file));
        files.into_iter().find(|file| file.exists()).map(Self::read)
    }

    /// Adds the name and docs of the public type `wanted`, or with `None` of each public type.
    fn collect(&self, root: &Self, wanted: Option<&str>, found: &mut Vec<(String, String)>) {
        let is_wanted = |name: &str| wanted.is_none_or(|wanted| wanted == name);
        for item in &self.items {
            let (visibility, attributes, name) = match item {
                Item::Struct(item) => (&item.vis, &item.attrs, &item.ident),
                Item::Enum(item) => (&item.vis, &item.attrs, &item.ident),
                Item::Trait(item) => (&item.vis, &item.attrs, &item.ident),
                Item::Type(item) => (&item.vis, &item.attrs, &item.ident),
                Item::Mod(item) => (&item.vis, &item.attrs, &item.ident),
                Item::Fn(item) if is_macro(&item.attrs) => {
                    (&item.vis, &item.attrs, &item.sig.ident)
                }
                Item::Use(item) if is_shown(&item.vis, &item.attrs) => {
                    for path in paths(&item.tree) {
                        if is_wanted(path.last().unwrap()) {
                            self.follow(root, &path, found);
                        }
                    }
                    continue;
                }
                _ => continue,
            };
            let name = name.to_string();
            if !is_shown(visibility, attributes) || !is_wanted(&name) {
                continue;
            }
            if matches!(item, Item::Mod(_)) {
                self.child(&name).unwrap().collect(root, None, found);
            } else {
                found.push((name, docs(attributes)));
            }
        }
    }

    /// Collects what a `pub use` names, unless that is another crate's.
    fn follow(&self, root: &Self, path: &[String], found: &mut Vec<(String, String)>) {
        match path {
            [name] => self.collect(root, Some(name), found),
            [first, rest @ ..] if first == "crate" => root.follow(root, rest, found),
            [first, rest @ ..] if first == "self" => self.follow(root, rest, found),
            [first, rest @ ..] => {
                assert_ne!(
                    first,
                    "super",
                    "{}: re-export by `crate::`",
                    self.file.display()
                );
                if let Some(child) = self.child(first) {
                    child.follow(root, rest, found);
                }
            }
            [] => unreachable!("a path has a name"),
        }
    }
}

fn paths(tree: &UseTree) -> Vec<Vec<String>> {
    match tree {
        UseTree::Name(leaf) => vec![vec![leaf.ident.to_string()]],
        UseTree::Rename(leaf) => vec![vec![leaf.ident.to_string()]],
        UseTree::Group(group) => group.items.iter().flat_map(paths).collect(),
        UseTree::Path(path) => {
            let mut paths = paths(&path.tree);
            for rest in &mut paths {
                rest.insert(0, path.ident.to_string());
            }
            paths
        }
        UseTree::Glob(_) => panic!("a public `use` must name its items"),
    }
}

fn is_macro(attributes: &[Attribute]) -> bool {
    let names = ["proc_macro_attribute", "proc_macro_derive"];
    (attributes.iter()).any(|attribute| names.iter().any(|name| attribute.path().is_ident(name)))
}

fn is_shown(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    let hides = |attribute: &Attribute| match &attribute.meta {
        Meta::List(list) => list.path.is_ident("doc") && list.tokens.to_string() == "hidden",
        _ => false,
    };
    matches!(visibility, Visibility::Public(_)) && !attributes.iter().any(hides)
}

fn docs(attributes: &[Attribute]) -> String {
    let mut text = String::new();
    for attribute in attributes {
        if let Meta::NameValue(pair) = &attribute.meta
            && pair.path.is_ident("doc")
            && let Expr::Lit(value) = &pair.value
            && let Lit::Str(line) = &value.lit
        {
            text += &line.value();
            text += "\n";
        }
    }
    text
}

/// Whether rustdoc runs one of the blocks, and that block asserts something. A hidden function other
/// than `main` is the usual way to keep an example from running.
fn has_running_example(docs: &str) -> bool {
    let events: Vec<_> = Parser::new(docs).into_offset_iter().collect();
    events.into_iter().any(|(event, place)| {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tags))) = event else {
            return false;
        };
        let hides_a_function = docs[place.clone()].lines().map(str::trim).any(|line| {
            line.starts_with("# ")
                && line.contains("fn ")
                && line.ends_with('{')
                && !line.contains("fn main(")
        });
        matches!(&*tags, "" | "rust") && docs[place].contains("assert") && !hides_a_function
    })
}

#[test]
fn every_public_type_has_an_example_that_runs() {
    let mut types = Vec::new();
    for library in LIBRARIES {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let root = Module::read(workspace.join(library).join("src/lib.rs"));
        root.collect(&root, None, &mut types);
    }
    // One for each way in which a name becomes public.
    for expected in ["Stream", "Pinned", "Lent", "kernel", "Build", "Injection"] {
        assert!(types.iter().any(|(name, _)| name == expected), "{expected}");
    }
    types.retain(|(_, docs)| !has_running_example(docs));
    let lacking: Vec<_> = types.into_iter().map(|(name, _)| name).collect();
    assert!(
        lacking.is_empty(),
        "no example runs and asserts for {lacking:?}"
    );
}

#[test]
fn an_example_counts_only_if_it_runs_and_asserts() {
    assert!(has_running_example(
        "```\n# fn main() {\nassert!(f());\n# }\n```"
    ));
    for docs in [
        "No example, so nothing to assert.",
        "```\nf();\n```",
        "```no_run\nassert!(f());\n```",
        "```ignore\nassert!(f());\n```",
        "```\n# fn example() {\nassert!(f());\n# }\n```",
    ] {
        assert!(!has_running_example(docs), "{docs}");
    }
}
