//! What each instruction does with its operands, as far as pointers go.

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Register,
    Param,
    Local,
    Shared,
    Const,
    Global,
    /// An address that may be in any of them.
    Generic,
}

#[derive(Clone, Copy, Debug)]
pub enum Class {
    /// The result is one of the first so many sources.
    Select(usize),
    /// `cvta` to a generic address from a space other than global memory.
    ToGeneric,
    /// `cvt` between integers.
    Cast,
    Shuffle,
    Add,
    MultiplyAdd,
    Subtract,
    And,
    /// The result is either source with some bits changed.
    Combine,
    /// `bfi`.
    Insert,
    /// Computes a number whose low bits depend only on the low bits of the sources.
    Scale,
    /// Computes any other number.
    Compute,
    Allocate,
    Load,
    Store,
    /// Reads through every address.
    Read,
    /// Writes through every address.
    Write,
    /// Writes through the first address and reads through the others.
    Copy,
    /// Copies between shared memory and the global memory that a tensor map describes.
    TensorCopy,
    /// Reaches global memory through a texture or a surface.
    Handle,
    Call,
    /// Writes no memory, and its result holds no part of its operands.
    Inert,
    Unknown,
}

/// An instruction's name and modifiers, or a declaration's.
#[derive(Clone, Copy)]
pub struct Opcode {
    pub class: Class,
    /// The spaces of the first two addresses. Any further ones are in the first.
    pub spaces: [Space; 2],
    /// The bytes in one element of the last type named, or 0.
    pub width: usize,
    /// The elements in a vector.
    pub lanes: usize,
}

impl Opcode {
    pub fn parse(text: &str) -> Self {
        let words: Vec<&str> = text
            .split('.')
            .map(|word| word.split("::").next().unwrap_or_default().trim())
            .collect();
        let mut spaces = words.iter().filter_map(|word| space(word));
        // Tensor memory has no modifier, and is no more global than shared memory is.
        let first = spaces.next().unwrap_or(if words[0] == "tcgen05" {
            Space::Shared
        } else {
            Space::Generic
        });
        let lanes = words
            .iter()
            .find_map(|word| word.strip_prefix('v')?.parse::<u8>().ok());
        Self {
            class: class(&words, first),
            spaces: [first, spaces.next().unwrap_or(first)],
            width: words.iter().rev().find_map(|word| width(word)).unwrap_or(0),
            lanes: lanes.map_or(1, usize::from),
        }
    }
}

fn space(word: &str) -> Option<Space> {
    Some(match word {
        "reg" => Space::Register,
        "param" => Space::Param,
        "local" => Space::Local,
        "shared" => Space::Shared,
        "const" => Space::Const,
        "global" => Space::Global,
        _ => return None,
    })
}

fn width(word: &str) -> Option<usize> {
    let bits = word
        .strip_prefix("bf")
        .or_else(|| word.strip_prefix(['b', 's', 'u', 'f']))?;
    let (bits, count) = bits.strip_suffix("x2").map_or((bits, 1), |bits| (bits, 2));
    Some(usize::from(bits.parse::<u8>().ok()?) / 8 * count)
}

fn class(words: &[&str], space: Space) -> Class {
    let has = |modifier| words[1..].contains(&modifier);
    let is_float = |word: &&str| word.starts_with('f') || word.starts_with("bf");
    let wraps = !(words[1..].iter().any(is_float) || has("sat") || has("hi") || has("pack"));
    match words[0] {
        "cvta" if !has("to") && space != Space::Global => Class::ToGeneric,
        "mov" | "cvta" | "mapa" => Class::Select(1),
        "selp" | "slct" => Class::Select(2),
        "min" | "max" if wraps => Class::Select(2),
        "cvt" if wraps => Class::Cast,
        "shfl" => Class::Shuffle,
        "add" if wraps => Class::Add,
        "mad" if wraps => Class::MultiplyAdd,
        "sub" if wraps => Class::Subtract,
        "and" => Class::And,
        "or" | "xor" => Class::Combine,
        "bfi" => Class::Insert,
        "neg" | "not" | "shl" | "mul" if wraps => Class::Scale,

        "abs" | "add" | "addc" | "bfe" | "bfind" | "bmsk" | "brev" | "clz" | "cnot"
        | "copysign" | "cos" | "cvt" | "div" | "dp2a" | "dp4a" | "ex2" | "fma" | "fns" | "lg2"
        | "lop3" | "mad" | "mad24" | "madc" | "max" | "min" | "mma" | "movmatrix" | "mul"
        | "mul24" | "neg" | "popc" | "prmt" | "rcp" | "redux" | "rem" | "rsqrt" | "sad" | "shf"
        | "shr" | "sin" | "sqrt" | "sub" | "subc" | "szext" | "tanh" | "wgmma" => Class::Compute,
        "vabsdiff" | "vabsdiff2" | "vabsdiff4" | "vadd" | "vadd2" | "vadd4" | "vavrg2"
        | "vavrg4" | "vmad" | "vmax" | "vmax2" | "vmax4" | "vmin" | "vmin2" | "vmin4" | "vset"
        | "vset2" | "vset4" | "vshl" | "vshr" | "vsub" | "vsub2" | "vsub4" => Class::Compute,
        "wmma" if has("mma") => Class::Compute,

        "alloca" => Class::Allocate,
        "ld" | "ldu" => Class::Load,
        "st" if !has("async") && !has("bulk") => Class::Store,
        "ldmatrix" => Class::Read,
        "wmma" if has("load") => Class::Read,
        "multimem" if has("ld_reduce") => Class::Read,
        "st" | "atom" | "red" | "stmatrix" | "mbarrier" | "tcgen05" | "clusterlaunchcontrol" => {
            Class::Write
        }
        "wmma" if has("store") => Class::Write,
        "multimem" if has("st") || has("red") => Class::Write,
        "cp" if has("prefetch") => Class::Inert,
        "cp" if has("tensor") => Class::TensorCopy,
        "cp" if has("async") => Class::Copy,
        "tensormap" => Class::Copy,
        "tex" | "tld4" | "suld" | "sust" | "sured" => Class::Handle,
        "call" => Class::Call,

        "activemask" | "applypriority" | "bar" | "barrier" | "bra" | "brkpt" | "brx"
        | "createpolicy" | "elect" | "exit" | "fence" | "getctarank" | "griddepcontrol"
        | "isspacep" | "istypep" | "match" | "membar" | "nanosleep" | "pmevent" | "prefetch"
        | "prefetchu" | "ret" | "set" | "setmaxnreg" | "setp" | "stackrestore" | "stacksave"
        | "suq" | "testp" | "trap" | "txq" | "vote" => Class::Inert,
        _ => Class::Unknown,
    }
}
