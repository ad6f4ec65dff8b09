//! Turns the host code of a `Build`'s host files into a static library that needs no libcudart.
//!
//! 1. Each file's job keeps nvcc's object. Its debug information gives the launchers' signatures (`dwarf`,
//!    `signatures`).
//! 2. One more object is generated (`glue`). It holds our own CUDA runtime calls (`cudart.cpp`), a table of
//!    each file's images and kernels, and for each launcher an entry point that Rust calls (`entry_points`).
//! 3. Every symbol that those objects define is renamed (`link`), so that no other library's copy of a
//!    template, or of a runtime call, can take its place.

mod dwarf;
mod entry_points;
mod glue;
mod link;
mod signatures;
mod symbols;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::link::link;
pub use self::signatures::add_launchers;

/// The host code of one file.
#[derive(Hash, Serialize, Deserialize)]
pub struct HostCode {
    /// The name of its object file.
    pub object: String,
    /// For each kernel's symbol in the image, the number of its parameters.
    pub entries: BTreeMap<String, usize>,
    /// The name that the object registers a symbol under, where that differs from the image's.
    pub registered: BTreeMap<String, String>,
}

impl HostCode {
    /// `ptx` is as nvcc wrote it, and `in_image` turns one of its symbols into that of the image.
    pub fn new(object: String, ptx: &str, in_image: impl Fn(&str) -> String) -> Self {
        let (mut entries, mut registered) = (BTreeMap::new(), BTreeMap::new());
        let mut add = |symbol: &str| {
            let renamed = in_image(symbol);
            if renamed != symbol {
                registered.insert(renamed.clone(), symbol.to_owned());
            }
            renamed
        };
        for rest in ptx.split(".entry ").skip(1) {
            let header = rest.split(')').next().unwrap_or(rest);
            if let Some((symbol, params)) = header.split_once('(') {
                entries.insert(add(symbol), params.matches(".param ").count());
            }
        }
        for line in ptx.lines().filter(|line| line.starts_with('.')) {
            if line.contains(".global ") || line.contains(".const ") {
                let declared = line.split(['[', '=', ';']).next().unwrap_or(line);
                add(declared.split_whitespace().last().unwrap_or(declared));
            }
        }
        Self {
            object,
            entries,
            registered,
        }
    }

    fn registered_name<'a>(&'a self, symbol: &'a str) -> &'a str {
        self.registered.get(symbol).map_or(symbol, String::as_str)
    }
}
