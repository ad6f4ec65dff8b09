//! Writes the function through which Rust calls each launcher.
//!
//! Every entry point has one signature: it takes a pointer to each argument, as a kernel's launch does. It is
//! compiled apart from the source, so it declares the launcher again, with types that are passed as the
//! source's are.

use std::fmt::Write;

use kernelbind_manifest::{Kind, Launcher, Layout, Module, Param, Type};

/// A struct over this size is passed in memory on every supported platform, whatever its fields are.
const LARGEST_IN_REGISTERS: usize = 32;

/// Marks each parameter and result as unsupported if no entry point could pass it.
pub fn mark_unsupported(module: &mut Module) {
    let mut launchers = std::mem::take(&mut module.launchers);
    for launcher in &mut launchers {
        let params = launcher.function.params.iter_mut();
        for param in params.chain(&mut launcher.result) {
            if stand_in(module, param).is_none() {
                param.ty = Type::Value(Layout::new(Kind::Unsupported, 0, 1));
                param.fields.clear();
            }
        }
    }
    module.launchers = launchers;
}

/// The entry point of `launcher`, or `None` if it has a parameter that cannot be passed.
pub fn write(module: &Module, launcher: &Launcher) -> Option<String> {
    let (name, entry) = (&launcher.function.name, &launcher.function.entry);
    let (mut text, mut types, mut values) = (String::new(), Vec::new(), Vec::new());
    for (index, param) in launcher.function.params.iter().enumerate() {
        let _ = writeln!(text, "typedef {} T{index};", stand_in(module, param)?);
        types.push(format!("T{index}"));
        values.push(format!("load<T{index}>(arguments[{index}])"));
    }
    let (types, call) = (types.join(", "), format!("launcher({})", values.join(", ")));
    let (result, statement) = match &launcher.result {
        Some(result) => (stand_in(module, result)?, format!("store(result, {call})")),
        None => ("void".into(), call),
    };
    Some(format!(
        "namespace for_{entry} {{\n{text}typedef {result} Result;\n\
         Result launcher({types}) __asm__(\"{name}\");\n\
         extern \"C\" void {entry}(const Call* call, void** arguments, void* result) {{\n    \
             enter(call, [](void** arguments, void* result) {{ {statement}; }}, arguments, result);\n\
         }}\n}}\n"
    ))
}

/// A C++ type that is passed as `param` is.
fn stand_in(module: &Module, param: &Param) -> Option<String> {
    let layout = match param.ty {
        Type::Value(layout) if layout.indirection == 0 => layout,
        _ => return Some("void*".into()),
    };
    let Layout { size, align, .. } = layout;
    let members = match layout.kind {
        Kind::Empty => String::new(),
        Kind::Struct if size > LARGEST_IN_REGISTERS => format!("char bytes[{size}];"),
        _ if layout.kind == Kind::Struct || layout.lanes > 1 => {
            let mut numbers = Vec::new();
            add_numbers(module, param.ty, &param.definition, 0, &mut numbers)?;
            members(&numbers, layout)?
        }
        _ => return number(layout.kind, size).map(String::from),
    };
    Some(format!("struct alignas({align}) {{ {members} }}"))
}

/// A number or a pointer inside a value.
struct Number {
    offset: usize,
    size: usize,
    cpp: &'static str,
}

fn add_numbers(
    module: &Module,
    ty: Type,
    definition: &Option<String>,
    start: usize,
    numbers: &mut Vec<Number>,
) -> Option<()> {
    let (kind, lanes) = match ty {
        Type::Value(layout) if layout.indirection == 0 => (layout.kind, layout.lanes),
        _ => (Kind::Unsigned, 1),
    };
    if kind == Kind::Struct {
        let structure = module.structure(definition).filter(|it| !it.partial)?;
        for field in &structure.fields {
            let first = start + field.offset;
            for offset in (first..first + field.size()).step_by(field.stride()) {
                add_numbers(module, field.ty, &field.definition, offset, numbers)?;
            }
        }
    } else if kind != Kind::Empty {
        let size = ty.size() / lanes;
        let cpp = number(kind, size)?;
        let offsets = (0..lanes).map(|lane| start + lane * size);
        numbers.extend(offsets.map(|offset| Number { offset, size, cpp }));
    }
    Some(())
}

/// Members that put each of `numbers` at its offset. There are none for a union or a packed struct.
fn members(numbers: &[Number], outer: Layout) -> Option<String> {
    let (mut text, mut end) = (String::new(), 0_usize);
    for &Number { offset, size, cpp } in numbers {
        let mut alignments =
            (size.trailing_zeros()..=outer.align.trailing_zeros()).map(|bits| 1 << bits);
        let align = alignments.find(|&align| end.next_multiple_of(align) == offset)?;
        let _ = write!(text, "alignas({align}) {cpp} at_{offset}; ");
        end = offset + size;
    }
    (end.next_multiple_of(outer.align) == outer.size).then_some(text)
}

fn number(kind: Kind, size: usize) -> Option<&'static str> {
    Some(match (kind, size) {
        (Kind::Unsupported | Kind::Void, _) => return None,
        (Kind::Bool, _) => "bool",
        (Kind::Char, _) => "char",
        (Kind::Float, 4) => "float",
        (Kind::Float, 8) => "double",
        (Kind::Signed, 1) => "int8_t",
        (Kind::Signed, 2) => "int16_t",
        // CUDA's small floats are structs that hold an unsigned integer.
        (_, 1) => "uint8_t",
        (_, 2) => "uint16_t",
        (_, 4) => "uint32_t",
        (_, 8) => "uint64_t",
        (_, 16) => "unsigned __int128",
        _ => return None,
    })
}
