//! Recovers each kernel's C++ signature.
//!
//! PTX shows only the widths of parameters. The host stubs that nvcc generates are named
//! `__device_stub__Z...` after the kernel's mangled signature, even where it is `extern "C"`.

use std::collections::{HashMap, HashSet};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use kernelbind_manifest::without_abi_tags;

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub name: String,
    /// The type of each parameter, as a person would write it.
    pub params: Vec<String>,
    /// The same types as nvcc writes them, which compiles after [`typedefs`].
    pub cpp_params: Vec<String>,
}

/// The signatures in a stub file, by the kernel's symbol in the PTX.
pub struct Stubs(HashMap<String, Signature>);

impl Stubs {
    pub fn parse<'a>(text: &str, symbols: impl Iterator<Item = &'a str>) -> Self {
        let symbols: HashSet<&str> = symbols.collect();
        let is_end = |c: char| !(c.is_alphanumeric() || c == '_' || c == '$');
        // Each stub is first mentioned by its prototype.
        let mut stubs = HashMap::new();
        for rest in text
            .split("__device_stub_")
            .filter(|rest| rest.starts_with("_Z"))
        {
            let (stub, list) = rest.split_at(rest.find(is_end).unwrap_or(rest.len()));
            stubs.entry(stub).or_insert(list);
        }

        let mut signatures = HashMap::new();
        for (stub, list) in stubs {
            let Some(mut signature) = demangle(stub) else {
                continue;
            };
            signature.cpp_params = stub_params(list);
            signature
                .cpp_params
                .resize(signature.params.len(), String::new());
            if symbols.contains(stub) {
                signatures.insert(stub.into(), signature);
            } else {
                // The kernel is `extern "C"`, so its symbol is its bare name.
                signature.name = signature.name.rsplit("::").take(1).collect();
                signatures.insert(signature.name.clone(), signature);
            }
        }
        Self(signatures)
    }

    pub fn signature(&self, symbol: &str) -> Option<Signature> {
        self.0.get(symbol).cloned()
    }
}

/// Reads `(struct Job&, float (*)[4], int);`. A stub takes a struct by reference where its kernel
/// takes the value, and a pointer where its kernel takes a reference.
fn stub_params(list: &str) -> Vec<String> {
    let (mut params, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, mark) in list.match_indices(['(', ')', ',']) {
        if depth == 1 && mark != "(" {
            params.push(outside_stubs(list[start..at].trim().trim_end_matches('&')));
            start = at + 1;
        }
        match mark {
            "(" => depth += 1,
            ")" if depth <= 1 => break,
            ")" => depth -= 1,
            _ => {}
        }
    }
    params
}

/// The declarations of the names that the stubs use for types in namespaces and for templates' instances.
pub fn typedefs(stubs: &str) -> String {
    let lines = stubs.split_inclusive('\n');
    outside_stubs(
        &lines
            .filter(|line| line.starts_with("typedef "))
            .collect::<String>(),
    )
}

/// Removes the macro that names the unnamed namespace, which only the host's compilation defines.
fn outside_stubs(cpp: &str) -> String {
    cpp.replace("_NV_ANON_NAMESPACE::", "")
}

/// The variables that the stubs register, which are those that the host can look up: for each symbol,
/// C++ that names the variable's type.
pub fn registered_variables(stubs: &str) -> HashMap<&str, String> {
    let uses = stubs.split("__shadow_var(").skip(1);
    let variables = uses.filter_map(|rest| {
        let (symbol, rest) = rest.split_once(',')?;
        let name = rest.split("), ").next()?;
        Some((symbol.trim(), format!("decltype({})", outside_stubs(name))))
    });
    variables.collect()
}

/// The C++ name of a symbol or a mangled type, less the namespaces that have no name or only hold a version.
pub fn readable(mangled: &str) -> Option<String> {
    let symbol =
        Symbol::new_with_options(mangled, &ParseOptions::default().recursion_limit(512)).ok()?;
    let options = DemangleOptions::new().no_return_type().recursion_limit(512);
    let text = symbol.demangle_with_options(&options).ok()?;
    let text = text
        .replace("(anonymous namespace)::", "")
        .replace("_INTERNAL::", "");
    Some(without_abi_tags(&text))
}

/// Whether `symbol` is that of a template's instance for a lambda or an unnamed type.
///
/// No declaration can name such a kernel, and nvcc gives its stub another name than its symbol.
pub fn has_no_name(symbol: &str) -> bool {
    // The demangler writes these as `{lambda(int)#1}` and `{unnamed type#1}`, if it can read them at all.
    symbol.starts_with("_Z") && readable(symbol).is_none_or(|name| name.contains('{'))
}

fn demangle(mangled: &str) -> Option<Signature> {
    let text = readable(mangled)?;

    // Walk back from the closing parenthesis, splitting at the commas that no bracket encloses.
    let list = text.strip_suffix(')')?;
    let (mut params, mut end, mut depth) = (Vec::new(), list.len(), 0);
    for (at, c) in list.char_indices().rev() {
        match c {
            ',' | '(' if depth == 0 => {
                let param = list[at + 1..end].trim();
                if !param.is_empty() {
                    params.insert(0, const_first(param));
                }
                if c == '(' {
                    return Some(Signature {
                        name: list[..at].into(),
                        params,
                        cpp_params: Vec::new(),
                    });
                }
                end = at;
            }
            ')' | '>' | ']' | '}' => depth += 1,
            '(' | '<' | '[' | '{' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Writes `float const*` as most people do: `const float*`.
fn const_first(ty: &str) -> String {
    match ty.strip_suffix(" const*") {
        Some(element) if !element.contains('*') => format!("const {element}*"),
        _ => ty.into(),
    }
}
