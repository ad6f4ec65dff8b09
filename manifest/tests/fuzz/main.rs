//! Feeds the manifest reader damaged manifests.
//!
//! `KERNELBIND_FUZZ_SECONDS` sets how long it runs, and `KERNELBIND_FUZZ_SEED` where it starts.

mod driver;

use kernelbind_manifest::*;

const WORDS: [&str; 24] = [
    "0",
    "1",
    "2",
    "-1",
    "1.5",
    "1e999",
    "4294967296",
    "9223372036854775808",
    "18446744073709551615",
    "18446744073709551616",
    "null",
    "true",
    "[",
    "]",
    "{",
    "}",
    "\"",
    ",",
    "\\ud800",
    "é",
    "Signed",
    "Void",
    "Value",
    "Written",
];

fn sample() -> Manifest {
    let float = Layout::new(Kind::Float, 4, 4);
    let types = [
        Type::Value(Layout {
            lanes: 4,
            ..Layout::new(Kind::Signed, 16, 16)
        }),
        Type::ConstPointer(float),
        Type::Pointer(Layout {
            indirection: 1,
            ..Layout::new(Kind::Struct, 24, 8)
        }),
    ];
    let param = |ty| Param {
        name: Some("x".into()),
        spelling: "T".into(),
        ty,
        access: Access::Unknown,
        store: Some("k.cu:3".into()),
        definition: Some("0".into()),
        used: true,
        fields: vec![FieldAccess {
            offset: 0,
            access: Access::Written,
            store: None,
            used: true,
        }],
    };
    let structure = |inner: Option<&str>| {
        let field = Field {
            name: "f".into(),
            offset: 8,
            spelling: "T".into(),
            ty: Type::Value(float),
            dims: vec![2],
            definition: inner.map(String::from),
            overlaps: false,
        };
        Definition::Struct(Struct {
            name: "T".into(),
            size: 24,
            align: 8,
            fields: vec![field],
            partial: false,
        })
    };
    // The keys are among the words that damage inserts, so that it makes cycles.
    let definitions = [
        ("0", structure(Some("1"))),
        ("1", structure(Some("2"))),
        ("2", structure(None)),
    ];
    Manifest {
        modules: vec![Module {
            source: "k.cu".into(),
            definitions: definitions.map(|(key, it)| (key.into(), it)).into(),
            images: vec![Image {
                arch: "sm_80".into(),
                file: "a.ptx".into(),
                cubin: Some("a.cubin".into()),
            }],
            kernels: vec![Kernel {
                name: "k<1>".into(),
                aliases: vec!["k<One>".into()],
                entry: "k".into(),
                params: types.map(param).into(),
                archs: vec!["sm_80".into()],
                attributes: vec![Attributes::default()],
                opaque: true,
                variables: vec![VariableUse {
                    variable: 0,
                    written: true,
                }],
            }],
            variables: vec![Variable {
                name: "v".into(),
                symbol: "v".into(),
                size: 8,
                align: 4,
                constant: false,
                declarable: true,
                spelling: Some("float".into()),
                ty: Some(Type::Value(float)),
                definition: None,
            }],
            ..Module::default()
        }],
        docs_only: false,
    }
}

fn count_fields(module: &Module, key: &Option<String>) -> usize {
    assert_eq!(module.definition(key).is_some(), key.is_some());
    let Some(outer) = module.structure(key) else {
        return 0;
    };
    let mut count = 0;
    for field in &outer.fields {
        assert!(field.offset + field.size() <= outer.size);
        count += 1;
        if let Type::Value(_) = field.ty {
            count += count_fields(module, &field.definition);
        }
    }
    count
}

/// Does all that a reader may do with a manifest.
fn exercise(manifest: &Manifest) {
    for module in &manifest.modules {
        for kernel in &module.kernels {
            assert!(kernel.signature().starts_with(&kernel.name));
            for param in &kernel.params {
                assert!(count_fields(module, &param.definition) <= 3);
            }
            for used in &kernel.variables {
                assert!(used.variable < module.variables.len());
            }
        }
        let params = module.kernels.iter().flat_map(|kernel| &kernel.params);
        let variables = module.variables.iter().filter_map(|variable| variable.ty);
        for ty in params.map(|param| param.ty).chain(variables) {
            let name = ty.layout().rust_type("T");
            assert_eq!(name.matches('<').count(), ty.layout().indirection);
        }
    }
}

#[test]
fn a_damaged_manifest_is_refused_or_is_safe_to_use() {
    let original = serde_json::to_vec(&sample()).unwrap();
    let mut accepted = 0;
    let count = driver::run(20_000, |rng| {
        if let Ok(manifest) = Manifest::decode(&driver::damage(rng, &original, &WORDS)) {
            accepted += 1;
            exercise(&manifest);
            let again = Manifest::decode(&serde_json::to_vec(&manifest).unwrap()).unwrap();
            assert_eq!(format!("{again:?}"), format!("{manifest:?}"));
        }
    });
    println!("{accepted} were accepted");
    assert!((count / 100..count / 2).contains(&accepted));
}
