//! Checks that a crate's public API keeps all that an earlier version promised.
//!
//! An API is a set of promises, each a line of text. The `public-api` crate gives one for each item,
//! signature and trait implementation. Some additions break programs too, such as a variant of an
//! exhaustive enum, so each list that must not grow is one more promise.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use public_api::PublicItem;
use serde_json::Value;

/// Parts of lines that promise nothing: a missing auto trait, and auto traits that are unstable.
const NO_PROMISE: [&str; 3] = [
    " !core::",
    "core::marker::Freeze",
    "core::marker::UnsafeUnpin",
];

/// Both paths are rustdoc's JSON for one crate.
pub fn compare(old: &Path, new: &Path) -> Result<()> {
    let (promised, kept) = (promises(old)?, promises(new)?);
    let broken: Vec<&str> = promised
        .difference(&kept)
        .filter(|old| !kept.iter().any(|new| has_fewer_bounds(new, old)))
        .map(String::as_str)
        .collect();
    ensure!(
        broken.is_empty(),
        "the released API has these, and {} does not:\n  {}",
        new.display(),
        broken.join("\n  ")
    );
    println!("{} keeps all {} promises", new.display(), promised.len());
    Ok(())
}

/// Whether `new` is the trait implementation `old`, with only some of the bounds in its `where` clause.
fn has_fewer_bounds(new: &str, old: &str) -> bool {
    let Some((old_head, old_bounds)) = old.split_once(" where ") else {
        return false;
    };
    let (new_head, new_bounds) = new.split_once(" where ").unwrap_or((new, ""));
    let old_bounds: Vec<&str> = old_bounds.split(", ").collect();
    let mut new_bounds = new_bounds.split_terminator(", ");
    old_head.starts_with("impl")
        && new_head == old_head
        && new_bounds.all(|bound| old_bounds.contains(&bound))
}

fn promises(path: &Path) -> Result<BTreeSet<String>> {
    let api = public_api::Builder::from_rustdoc_json(path)
        .omit_blanket_impls(true)
        .build()
        .with_context(|| {
            format!(
                "cannot read {}; `public-api` must suit this rustdoc",
                path.display()
            )
        })?;
    let json: Value = serde_json::from_slice(&fs::read(path)?)?;
    let index = &json["index"];

    let mut promises = BTreeSet::new();
    for item in api.items() {
        let line = item.to_string();
        if NO_PROMISE.iter().any(|part| line.contains(part)) || is_implemented_method(index, item) {
            continue;
        }
        if let Some(members) = fixed_members(index, &index[item.id().0.to_string()]) {
            promises.insert(format!("{line} has exactly {members:?}"));
        }
        // A `const fn` does all that a plain one does.
        promises.insert(line.replacen("pub const fn ", "pub fn ", 1));
        promises.insert(line);
    }
    Ok(promises)
}

/// Whether `item` is a method in a trait's implementation. The trait fixes its signature, however
/// that is spelt here.
fn is_implemented_method(index: &Value, item: &PublicItem) -> bool {
    let inner = |id: u32| &index[id.to_string()]["inner"];
    let mut parent = item.parent_id().into_iter();
    inner(item.id().0)["function"].is_object()
        && parent.any(|parent| inner(parent.0)["impl"]["trait"].is_object())
}

/// The names of an item's members, if programs can rely on there being no others: by matching on
/// it, by writing its literal, or by implementing it.
fn fixed_members<'a>(index: &'a Value, item: &'a Value) -> Option<BTreeSet<&'a str>> {
    if item["attrs"].as_array()?.contains(&"non_exhaustive".into()) {
        return None;
    }
    let (kind, inner) = item["inner"].as_object()?.iter().next()?;
    let ids = match kind.as_str() {
        "enum" => &inner["variants"],
        "trait" => &inner["items"],
        "struct" | "variant" => public_fields(&inner["kind"])?,
        _ => return None,
    };
    let members = ids.as_array()?.iter().map(|id| &index[id.to_string()]);
    let required = members.filter(|member| member["inner"]["function"]["has_body"] != true);
    // A private field of a tuple struct has no id, and so no name.
    required.map(|member| member["name"].as_str()).collect()
}

/// The ids of the fields of a struct or a variant, unless some are private.
fn public_fields(kind: &Value) -> Option<&Value> {
    if let Some(fields) = kind.get("tuple") {
        return Some(fields);
    }
    let named = kind.get("plain").or(kind.get("struct"))?;
    (named["has_stripped_fields"] == false).then(|| &named["fields"])
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;
    use std::process::Command;

    use super::*;

    fn describe(folder: &Path, source: &str) -> PathBuf {
        fs::create_dir(folder).unwrap();
        fs::write(folder.join("sample.rs"), source).unwrap();
        let status = Command::new("rustdoc")
            .current_dir(folder)
            .env("RUSTC_BOOTSTRAP", "1")
            .args(
                "-Z unstable-options --output-format json --edition 2024 --out-dir . sample.rs"
                    .split(' '),
            )
            .status();
        assert!(status.unwrap().success());
        folder.join("sample.json")
    }

    fn change(old: &str, new: &str) -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let old = describe(&folder.path().join("old"), old);
        compare(&old, &describe(&folder.path().join("new"), new))
    }

    #[test]
    fn each_kind_of_break_is_named() {
        let old = "pub fn gone() {} pub fn retyped(_: u8) {} pub struct Sendable(u8); pub enum Closed { A }
            pub struct Literal { pub a: u8 } pub struct Pair(pub u8); pub trait Open { fn a(); }
            #[derive(Default)] pub struct Empty; pub struct Both<A, B>(A, *const B); unsafe impl<A, B> Sync for Both<A, B> where A: Sync {}";
        let new = "pub fn retyped(_: u16) {} pub struct Sendable(*const u8); pub enum Closed { A, B }
            pub struct Literal { pub a: u8, b: u8 } pub struct Pair(pub u8, u8); pub trait Open { fn a(); fn b(); }
            pub struct Empty; pub struct Both<A, B>(A, *const B); unsafe impl<A, B> Sync for Both<A, B> where A: Sync, B: Sync {}";
        let error = change(old, new).unwrap_err().to_string();
        for part in [
            "gone()",
            "retyped(u8)",
            "Send for sample::Sendable",
            "Default for sample::Empty",
            "Sync for sample::Both",
            r#"Closed has exactly {"A"}"#,
            r#"Literal has exactly {"a"}"#,
            r#"Pair(pub u8) has exactly {"0"}"#,
            r#"Open has exactly {"a"}"#,
        ] {
            assert!(error.contains(part), "`{part}` is not in: {error}");
        }
    }

    #[test]
    fn compatible_changes_pass() {
        let old = "mod a { pub struct Moved(*const u8); } pub use a::Moved; pub fn f(x: Moved) {}
            #[non_exhaustive] pub enum Growing { A } pub trait Open { fn a(); }
            #[derive(Default)] pub struct Empty; pub struct Both<A, B>(A, B);";
        let new = "mod b { pub struct Moved(usize); } pub use b::Moved; pub const fn f(y: Moved) {} pub fn g() {}
            #[non_exhaustive] pub enum Growing { A, B } pub trait Open { fn a(); fn b() {} }
            pub struct Empty; impl Default for Empty { fn default() -> Self { Self } }
            pub struct Both<A, B>(A, B); unsafe impl<A, B> Sync for Both<A, B> where A: Sync {}";
        change(old, new).unwrap();
    }
}
