//! The types whose layout is known without asking the compiler.

use std::env;

use kernelbind_manifest::{Kind, Layout, Type, VECTORS};

/// A built-in type, or pointers to one.
pub fn built_in(spelling: &str) -> Option<Type> {
    let spaced = spelling.replace('*', " * ");
    let mut words: Vec<&str> = spaced.split_whitespace().collect();
    words.retain(|word| !["volatile", "restrict"].contains(word));
    let pass = match words[..] {
        [.., "const", "*"] => Type::ConstPointer,
        ["const", ref element @ .., "*"] if !element.contains(&"*") => Type::ConstPointer,
        [.., "*"] => Type::Pointer,
        _ => return scalar(spelling).map(Type::Value),
    };
    let indirection = spelling.matches('*').count() - 1;
    words.retain(|word| !["const", "*"].contains(word));
    Some(pass(Layout {
        indirection,
        ..scalar(&words.join(" "))?
    }))
}

/// A number, or one of CUDA's vectors.
pub fn scalar(name: &str) -> Option<Layout> {
    let (kind, size) = match name {
        "void" => (Kind::Void, 0),
        "bool" => (Kind::Bool, 1),
        "char" => (Kind::Char, 1),
        "signed char" => (Kind::Signed, 1),
        "short" => (Kind::Signed, 2),
        "int" => (Kind::Signed, 4),
        "long" => (Kind::Signed, long()),
        "long long" => (Kind::Signed, 8),
        "unsigned char" => (Kind::Unsigned, 1),
        "unsigned short" => (Kind::Unsigned, 2),
        "unsigned int" => (Kind::Unsigned, 4),
        "unsigned long" => (Kind::Unsigned, long()),
        "unsigned long long" => (Kind::Unsigned, 8),
        "__half" => (Kind::Float, 2),
        "float" => (Kind::Float, 4),
        "double" => (Kind::Float, 8),
        "__nv_bfloat16" => (Kind::BrainFloat, 2),
        "__nv_fp8_e4m3" => (Kind::E4M3, 1),
        "__nv_fp8_e5m2" => (Kind::E5M2, 1),
        _ => return vector(name),
    };
    Some(Layout::new(kind, size, size.max(1)))
}

/// CUDA's own vector types, whose names no source can reuse.
fn vector(name: &str) -> Option<Layout> {
    let name = match name {
        "dim3" => "uint3",
        "__half2" => "half2",
        "__nv_bfloat162" => "bfloat162",
        // Without the prefix, such a name is a struct of the source's own.
        _ if name.starts_with("half") || name.starts_with("bfloat") => return None,
        _ => name.strip_suffix("_16a").unwrap_or(name),
    };
    let (stem, lanes) = (2..=4)
        .zip(['2', '3', '4'])
        .find_map(|(lanes, digit)| Some((name.strip_suffix(digit)?, lanes)))?;
    let (kind, lane) = match stem {
        "long" => (Kind::Signed, long()),
        "ulong" => (Kind::Unsigned, long()),
        _ => VECTORS
            .iter()
            .find(|known| known.0 == stem)
            .map(|&(_, kind, size)| (kind, size))?,
    };
    let align = if lanes == 3 {
        lane
    } else {
        (lane * lanes).min(16)
    };
    Some(Layout {
        lanes,
        ..Layout::new(kind, lane * lanes, align)
    })
}

fn long() -> usize {
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        4
    } else {
        8
    }
}
