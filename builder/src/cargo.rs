//! What a build script tells cargo.

use std::path::Path;

/// Who reads the builder's output.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Cargo,
    /// Someone at a terminal, whose standard output is not ours.
    Terminal,
}

impl Audience {
    pub fn watch(self, file: &Path) {
        if self == Self::Cargo {
            println!("cargo::rerun-if-changed={}", file.display());
        }
    }

    pub fn watch_variable(self, name: &str) {
        if self == Self::Cargo {
            println!("cargo::rerun-if-env-changed={name}");
        }
    }

    pub fn warn(self, text: &str) {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            match self {
                Self::Cargo => println!("cargo::warning={line}"),
                Self::Terminal => eprintln!("{line}"),
            }
        }
    }
}
