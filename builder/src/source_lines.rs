//! Names a line of the C++ as its author knows it.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use crate::headers;

pub struct SourceLines {
    /// The folder of CUDA's own headers.
    pub toolkit: Option<PathBuf>,
    package: PathBuf,
    /// For each path in the PTX, whether it is the toolkit's, and its short name.
    files: HashMap<String, (bool, String)>,
}

impl SourceLines {
    pub fn new(inputs: &[PathBuf]) -> Self {
        let runtime = inputs
            .iter()
            .find(|input| input.ends_with("cuda_runtime.h"));
        Self {
            toolkit: runtime
                .and_then(|header| header.parent())
                .map(Path::to_owned),
            package: env::current_dir().unwrap_or_default(),
            files: HashMap::new(),
        }
    }

    /// The innermost line that is not in the toolkit: the call of `atomicAdd`, not its body.
    pub fn describe(&mut self, stack: &[(&str, u32)]) -> Option<String> {
        let places = stack.iter().map(|&(file, line)| {
            let (is_toolkit, name) = self.files.entry(file.into()).or_insert_with(|| {
                let path = headers::unescape(file);
                let is_toolkit = self
                    .toolkit
                    .as_ref()
                    .is_some_and(|toolkit| path.starts_with(toolkit));
                let short: PathBuf = path
                    .strip_prefix(&self.package)
                    .unwrap_or(&path)
                    .components()
                    .collect();
                (is_toolkit, short.display().to_string())
            });
            (*is_toolkit, format!("{name}:{line}"))
        });
        places
            .min_by_key(|(is_toolkit, _)| *is_toolkit)
            .map(|(_, place)| place)
    }
}
