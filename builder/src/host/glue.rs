//! Writes the C++ that joins a `Build`'s host code to the runtime: tables in the form of `interface.h`.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use kernelbind_manifest::{Access, Kernel, Module, Type, stem};

use super::{HostCode, entry_points};
use crate::error::Problem;
use crate::lowered::source_name;

const HELPERS: &str = "
template <class T> static T load(const void* from) { T value; std::memcpy(&value, from, sizeof value); return value; }
template <class T> static void store(void* to, T value) { if (to) std::memcpy(to, &value, sizeof value); }
";

/// What the file at `index` calls in place of `__cudaRegisterFatBinary`.
pub fn registrar(prefix: &str, index: usize) -> String {
    format!("{prefix}register_{index}")
}

/// `folder` is absolute, and holds the modules' images.
pub fn write(
    files: &[(&Module, &HostCode)],
    prefix: &str,
    folder: &Path,
) -> Result<String, Problem> {
    let mut text = [
        include_str!("interface.h"),
        include_str!("cudart.cpp"),
        HELPERS,
    ]
    .concat();
    for (index, (module, code)) in files.iter().enumerate() {
        let mut tables = Tables::default();
        let images = images(module, folder, &mut tables)?;
        let kernels = kernels(module, code, &images, &mut tables);
        let variables = variables(module, code, &images, &mut tables);
        let _ = writeln!(
            text,
            "namespace file_{index} {{\n{}static Source source = {{{kernels}, {variables}}};\n\
             extern \"C\" Source* {}(void*) {{ return &source; }}\n}}",
            tables.text,
            registrar(prefix, index),
        );
        let launchers = module.launchers.iter();
        text.extend(launchers.filter_map(|launcher| entry_points::write(module, launcher)));
    }
    Ok(text)
}

/// Static arrays. Instances of one template tend to have equal ones, which are written once.
#[derive(Default)]
struct Tables {
    text: String,
    names: HashMap<String, usize>,
}

impl Tables {
    /// Defines an array of `items`, and returns its `List`.
    fn list(&mut self, ty: &str, items: &[String]) -> String {
        if items.is_empty() {
            return "{nullptr, 0}".into();
        }
        let next = self.names.len();
        let number = self
            .names
            .entry(items.join(",\n"))
            .or_insert_with_key(|items| {
                let _ = writeln!(self.text, "static {ty} list_{next}[] = {{\n{items}}};");
                next
            });
        format!("{{list_{number}, {}}}", items.len())
    }

    /// Embeds the file `name`, and returns the `List` of its bytes.
    fn embed(&mut self, folder: &Path, name: &str) -> Result<String, Problem> {
        let path = folder.join(name);
        let size = fs::metadata(&path)
            .map_err(Problem::io("read", &path))?
            .len();
        let label = format!("image_{}", name.replace('.', "_"));
        let assembly = format!(
            ".pushsection .rodata\n.balign 16\n{label}:\n.incbin {}\n.popsection",
            literal(path.as_os_str().as_encoded_bytes())
        );
        let _ = writeln!(
            self.text,
            "__asm__({});\nextern \"C\" __attribute__((visibility(\"hidden\"))) const unsigned char {label}[];",
            literal(assembly)
        );
        Ok(format!("{{{label}, {size}}}"))
    }
}

fn images(module: &Module, folder: &Path, tables: &mut Tables) -> Result<String, Problem> {
    let mut items = Vec::new();
    for image in &module.images {
        let ptx = tables.embed(folder, &image.file)?;
        let cubin = match &image.cubin {
            Some(cubin) => tables.embed(folder, cubin)?,
            None => tables.list("", &[]),
        };
        let (arch, id) = (literal(&image.arch), literal(&image.file));
        items.push(format!("{{{arch}, {id}, {ptx}, {cubin}}}"));
    }
    Ok(tables.list("const Image", &items))
}

fn kernels(module: &Module, code: &HostCode, images: &str, tables: &mut Tables) -> String {
    let described = module.kernels.iter().map(|kernel| (&kernel.entry, kernel));
    let described: HashMap<&String, &Kernel> = described.collect();
    let mut entries = Vec::from_iter(&code.entries);
    entries.sort_by_key(|(entry, _)| code.registered_name(entry));
    let mut items = Vec::new();
    for (entry, param_count) in entries {
        // Nothing is known of a template's instance for a lambda, so it may use any memory and any variable.
        let kernel = described.get(entry);
        let uses: Vec<(usize, bool)> = match kernel {
            Some(kernel) => {
                let uses = kernel.variables.iter();
                uses.map(|used| (used.variable, used.written)).collect()
            }
            None => {
                let variables = module.variables.iter().enumerate();
                variables.map(|(index, it)| (index, !it.constant)).collect()
            }
        };
        let uses = uses.into_iter().map(|(index, is_written)| {
            let variable = &module.variables[index];
            let (name, symbol) = (literal(&variable.name), literal(&variable.symbol));
            format!("{{{name}, {symbol}, {is_written}}}")
        });
        let uses = tables.list("const VariableUse", &Vec::from_iter(uses));
        let pointers = kernel.map_or(Vec::new(), |kernel| pointers(kernel));
        let pointers = tables.list("const Pointer", &pointers);
        let name = kernel.map_or_else(|| source_name(entry), |kernel| kernel.name.clone());
        items.push(format!(
            "{{{}, {}, {}, {images}, {param_count}, {pointers}, {uses}, {}, nullptr}}",
            literal(code.registered_name(entry)),
            literal(stem(&name)),
            literal(entry),
            kernel.is_none_or(|kernel| kernel.opaque),
        ));
    }
    tables.list("Kernel", &items)
}

/// The pointers among a kernel's arguments that it may follow.
fn pointers(kernel: &Kernel) -> Vec<String> {
    let mut items = Vec::new();
    for (index, param) in kernel.params.iter().enumerate() {
        let mut add = |offset: usize, access: Access, store: &Option<String>| {
            let store = literal(store.as_deref().unwrap_or_default());
            let is_written = access == Access::Written;
            items.push(format!("{{{index}, {offset}, {store}, {is_written}}}"));
        };
        if param.used && !matches!(param.ty, Type::Value(_)) {
            add(0, param.access, &param.store);
        }
        // A tensor map is among the fields too. In practice its first word is its tensor's address, and
        // otherwise that word is no known address, which only makes the kernel opaque.
        for field in param.fields.iter().filter(|field| field.used) {
            add(field.offset, field.access, &field.store);
        }
    }
    items
}

fn variables(module: &Module, code: &HostCode, images: &str, tables: &mut Tables) -> String {
    let mut variables = Vec::from_iter(&module.variables);
    variables.sort_by_key(|variable| code.registered_name(&variable.symbol));
    let items = variables.iter().map(|variable| {
        format!(
            "{{{}, {}, {}, {images}, {}}}",
            literal(code.registered_name(&variable.symbol)),
            literal(&variable.name),
            literal(&variable.symbol),
            variable.size
        )
    });
    tables.list("const Variable", &Vec::from_iter(items))
}

/// A string literal that both C++ and the assembler read.
fn literal(text: impl AsRef<[u8]>) -> String {
    let mut result = String::from('"');
    for &byte in text.as_ref() {
        if byte.is_ascii_alphanumeric() || b" _.:/".contains(&byte) {
            result.push(byte.into());
        } else {
            let _ = write!(result, "\\{byte:03o}");
        }
    }
    result + "\""
}
