//! Writes the C++ that surrounds a source: its defines before it, and its instances after it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{self, Path};

use crate::error::Problem;

/// What the functions that name the instances' symbols are called, before their numbers.
pub const MARKER: &str = "kernelbind_symbol_";

/// A macro that nvcc defines, and that a unit may define again.
pub const ARCH_LIST: &str = "__CUDA_ARCH_LIST__";

pub struct Unit {
    /// The file that nvcc is given.
    pub text: String,
    pub flags: Vec<OsString>,
}

impl Unit {
    pub fn new(
        source: &Path,
        defines: &BTreeMap<String, String>,
        instances: &[String],
    ) -> Result<Self, Problem> {
        let mut unit = Self {
            text: String::new(),
            flags: Vec::new(),
        };
        for (name, value) in defines {
            unit.define(name, value)?;
        }
        // Included this way, a relative path stays so in messages and in `__FILE__`, which `assert` embeds.
        if cfg!(unix)
            && unit.text.is_empty()
            && source.is_relative()
            && source
                .to_str()
                .is_some_and(|path| !path.contains([',', '\'', '$', '`', '"', '\\']))
        {
            unit.flags.extend(["--pre-include".into(), source.into()]);
        } else {
            let path = path::absolute(source).map_err(Problem::io("find", source))?;
            let _ = writeln!(unit.text, "#include \"{}\"", path.display());
        }
        for (index, instance) in instances.iter().enumerate() {
            let instance = instance.replace(['\n', '\r'], " ");
            let address = address(&instance);
            // The function reaches the lowered source, where it names the instance's symbol, but not the PTX.
            let _ = writeln!(
                unit.text,
                "#line 1 {:?}\nauto* kernelbind_instance_{index} = {address}; \
                 extern \"C\" __device__ void* {MARKER}{index}() {{ return (void*){address}; }}",
                format!(".instantiate({instance})"),
            );
        }
        if !instances.is_empty() {
            unit.text += "#line 1 \"kernelbind\"\n";
        }
        Ok(unit)
    }

    fn define(&mut self, name: &str, value: &str) -> Result<(), Problem> {
        let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let stem = name.split('(').next().unwrap_or(name);
        let is_name = is_word(stem) && stem.starts_with(|c: char| !c.is_ascii_digit());
        if !is_name
            || [name, value].concat().contains(['\n', '\r'])
            || value.trim_end().ends_with('\\')
        {
            return Err(Problem::Define {
                name: name.into(),
                value: value.into(),
            });
        }
        // nvcc splits a value at commas and hands it to a shell, so only plain ones go that way.
        // The macros that CUDA's own headers test have plain values. They must be flags, because
        // those headers are read before this file.
        if name == ARCH_LIST {
            let _ = writeln!(self.text, "#undef {name}\n#define {name} {value}");
        } else if is_word(name) && is_word(value) {
            self.flags.push(format!("-D{name}={value}").into());
        } else {
            let _ = writeln!(self.text, "#define {name} {value}");
        }
        Ok(())
    }
}

/// The address of `scale<float>`, or of the overload `scale<float>(float*, int)`.
fn address(instance: &str) -> String {
    let instance = instance.trim();
    let mut depth = 0;
    let list = instance.rmatch_indices(['(', ')']).find(|(_, mark)| {
        depth += if *mark == ")" { 1 } else { -1 };
        depth == 0
    });
    match list
        .filter(|_| instance.ends_with(')'))
        .map(|(at, _)| instance.split_at(at))
    {
        Some((name, params)) => format!("static_cast<void (*){params}>(&{name})"),
        None => format!("&{instance}"),
    }
}
