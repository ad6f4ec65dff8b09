//! Writes the parameters of host launchers.
//!
//! C++ does not say which pointers are the host's, nor always which parameter is the stream. Each guess
//! gets a comment.

use kernelbind_manifest::{Kind, Launcher, Module, Param, Type};

use super::types::{Cpp, Types};

pub const POINTERS_NOTE: [&str; 2] = [
    "// A guess: each slice is device memory, and its pointer is never null. Make it an `Option` if it",
    "// may be null, and add `#[host]` if it is the host's memory.",
];

/// The position of the parameter that takes the stream.
pub fn stream(launcher: &Launcher) -> Option<usize> {
    let params = &launcher.function.params;
    let could_be = |param: &Param| {
        let name = param.name.as_deref().unwrap_or_default();
        param.can_hold_stream() && name.to_lowercase().contains("stream")
    };
    let certain = params.iter().position(Param::is_stream);
    certain.or_else(|| params.iter().position(could_be))
}

/// The comment of the parameter that takes the stream.
pub fn stream_notes(param: &Param) -> Vec<String> {
    let note = format!("A guess: this `{}` is the stream.", param.spelling);
    Vec::from_iter((!param.is_stream()).then_some(note))
}

/// The comment and the type of any other parameter.
pub fn param<'a>(
    types: &mut Types<'a>,
    module: &'a Module,
    param: &'a Param,
) -> (Vec<String>, String) {
    let cpp = Cpp::of_param(module, param);
    let marker = match param.ty {
        Type::Value(_) => return (Vec::new(), types.value(cpp, "'_", true)),
        Type::ConstPointer(_) => "",
        Type::Pointer(_) => "mut ",
    };
    let guess = |instead: &str| {
        let note = format!(
            "A guess: this points to the host's memory. For the device's, write {instead}."
        );
        Vec::from_iter((!param.is_reference()).then_some(note))
    };
    if Types::leads_to_slices(cpp) {
        let ty = Type::Value(param.ty.layout());
        return (guess("a slice"), types.value(Cpp { ty, ..cpp }, "'_", true));
    }
    let element = types.element(cpp);
    let slice = format!("&{marker}[{element}]");
    if is_size(param) {
        (guess(&format!("`{slice}`")), "&mut usize".into())
    } else if param.is_reference() && param.ty.layout().kind != Kind::Void {
        (Vec::new(), format!("&{marker}{element}"))
    } else if param.ty.layout().kind == Kind::Void && element == "u8" {
        let note = "A guess: `void*` takes any element type, so change `u8` to yours.";
        (vec![note.into()], slice)
    } else {
        (Vec::new(), slice)
    }
}

/// Whether it looks like the `size_t* bytes` through which a launcher tells how much scratch memory it needs.
fn is_size(param: &Param) -> bool {
    let name = param.name.as_deref().unwrap_or_default().to_lowercase();
    ["unsigned long*", "unsigned long&"].contains(&&*param.spelling)
        && (name.ends_with("bytes") || name.ends_with("size"))
}
