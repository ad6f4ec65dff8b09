//! Compares what each input in `tests/expansions` expands to with the committed text, so that a
//! change to generated code shows in review. `UPDATE_EXPECT=1` renews the text.

use std::fs;
use std::path::Path;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{DeriveInput, Ident, Item};

use crate::check::{self, Catalog};
use crate::parse::derive;
use crate::{expand, parse};

const FOLDER: &str = "tests/expansions";

#[test]
fn each_input_expands_to_its_committed_text() {
    let catalog = compile_kernels();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(FOLDER);
    let mut compared = 0;
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if !name.ends_with(".rs") || name.ends_with(".expanded.rs") {
            continue;
        }
        let input = syn::parse_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let output = syn::parse2(run_macro(input, &catalog)).unwrap();
        expect_test::expect_file![path.with_extension("expanded.rs")]
            .assert_eq(&prettyplease::unparse(&output));
        compared += 1;
    }
    assert!(compared > 0);
}

fn compile_kernels() -> Catalog {
    let out_dir = tempfile::tempdir().unwrap();
    let mut build = kernelbind_build::Build::new();
    build.host_file(format!("{FOLDER}/kernels.cu"));
    let mut manifest = build.inspect(out_dir.path()).unwrap();
    // The real names hold a hash of nvcc's output, which differs between its releases.
    for module in &mut manifest.modules {
        for launcher in &mut module.launchers {
            launcher.function.entry = "entry_point".into();
        }
        for image in &mut module.images {
            image.file = "kernels.ptx".into();
            image.cubin = None;
        }
    }
    Catalog::new(manifest, ("".into(), std::time::UNIX_EPOCH))
}

/// Runs the macro that the item's first attribute names.
fn run_macro(item: Item, catalog: &Catalog) -> TokenStream {
    if let Item::ForeignMod(mut block) = item {
        block.attrs.remove(0);
        let mut block = parse::block(TokenStream::new(), block.into_token_stream());
        let bindings = check::block(Ok(catalog), &mut block);
        return expand::block(&block, &bindings);
    }
    let input: DeriveInput = syn::parse2(item.into_token_stream()).unwrap();
    let derive: Ident = input.attrs[0].parse_args().unwrap();
    match &*derive.to_string() {
        "Plain" => expand::plain(&derive::plain(&input).unwrap()),
        "ByValue" => expand::by_value(&derive::by_value(&input).unwrap()),
        "Params" => expand::params(&parse::params::params(&input).unwrap()),
        "Resources" => expand::resources(derive::resources(&input).unwrap()),
        other => panic!("there is no derive `{other}`"),
    }
}
