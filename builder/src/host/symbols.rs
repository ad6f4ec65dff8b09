//! Reads the symbols of object files and shared libraries.

use std::collections::BTreeSet;

use object::{File, Object, ObjectComdat, ObjectSymbol, Result, SymbolKind};

/// The functions that other objects can call.
pub fn functions(object: &File<'_>) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for symbol in object.symbols() {
        if symbol.is_global() && !symbol.is_undefined() && symbol.kind() == SymbolKind::Text {
            names.insert(symbol.name()?.into());
        }
    }
    Ok(names)
}

/// Each name by which the linker could merge something of `object` with another library's.
pub fn defined(object: &File<'_>) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for symbol in object.symbols() {
        if symbol.is_global() && !symbol.is_undefined() {
            names.insert(symbol.name()?.into());
        }
    }
    // The linker keeps one of the groups that share a name, and that name may be a local symbol.
    for group in object.comdats() {
        names.insert(group.name()?.into());
    }
    Ok(names)
}

/// What a shared library needs, and found in none of the libraries that it was linked with.
pub fn unresolved(library: &File<'_>) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for import in library.imports()? {
        let import = import?;
        if let object::NameOrOrdinal::Name(name) = import.name()
            && import.library().is_empty()
            && !import.is_weak()
        {
            names.insert(String::from_utf8_lossy(name).into());
        }
    }
    Ok(names)
}

/// What `object` uses and does not define.
pub fn undefined(object: &File<'_>) -> Result<BTreeSet<String>> {
    let symbols = object.symbols().filter(ObjectSymbol::is_undefined);
    symbols.map(|symbol| Ok(symbol.name()?.into())).collect()
}
