//! PTX's grammar. Nothing here knows what an instruction means.

mod body;
mod declaration;
mod items;
mod tokens;

pub(crate) use items::{parse_function, parse_items};
pub(crate) use tokens::Position;

use std::ops::Range;

use crate::{ClusterDirectives, ParseError};

type Result<T> = std::result::Result<T, ParseError>;

/// The directives that open a module.
#[derive(Debug)]
pub(crate) struct Header {
    pub version: (u32, u32),
    pub target: String,
}

/// Something at the top level of a module.
pub(crate) enum Item<'a> {
    Variable(Declaration<'a>),
    Function(Function<'a>),
}

/// A kernel, a device function, or the prototype of one.
pub(crate) struct Function<'a> {
    pub name: &'a str,
    pub line: u32,
    pub is_kernel: bool,
    pub results: Vec<Declaration<'a>>,
    pub params: Vec<Declaration<'a>>,
    pub max_threads: Option<[u32; 3]>,
    pub required_threads: Option<[u32; 3]>,
    pub cluster: ClusterDirectives,
    pub body: Option<Vec<Statement<'a>>>,
    /// Where the text starts, so that it can be parsed again when it is needed.
    pub start: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Register,
    Param,
    Local,
    Shared,
    Global,
    Const,
}

/// A variable, a parameter or a family of registers.
pub(crate) struct Declaration<'a> {
    pub name: &'a str,
    pub start: Position,
    pub storage: Storage,
    pub is_extern: bool,
    pub is_predicate: bool,
    pub size: usize,
    pub align: usize,
    /// The `N` of `%r<N>`.
    pub count: Option<u64>,
    pub init: Vec<u8>,
    pub pointers: Vec<Pointer<'a>>,
}

/// An address in an initialiser.
pub(crate) struct Pointer<'a> {
    pub offset: usize,
    pub target: &'a str,
    pub addend: i64,
    pub bytes: Range<usize>,
}

pub(crate) enum Statement<'a> {
    Declaration(Declaration<'a>),
    Label(&'a str),
    /// A named list of labels, for `brx.idx`.
    BranchTargets(&'a str, Vec<&'a str>),
    Scope(Vec<Statement<'a>>),
    Instruction(Instruction<'a>),
}

pub(crate) struct Instruction<'a> {
    pub line: u32,
    /// The guarding predicate, and whether it is negated.
    pub guard: Option<(&'a str, bool)>,
    /// The name with its modifiers, as in `ld.global.u32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

pub(crate) enum Operand<'a> {
    /// A name and the constant added to it.
    Name(&'a str, i64),
    Number(Number),
    /// `!p`
    Not(&'a str),
    /// `p|q`
    Pair(Box<[Operand<'a>; 2]>),
    /// `[a]`
    Address(Box<Operand<'a>>),
    /// `[map, {x, y}]`
    Tensor(Box<Operand<'a>>, Vec<Operand<'a>>),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
    /// Operands of some other shape, which fail the kernel that has them and not the whole module.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(u64),
    Single(u32),
    Double(u64),
}

impl Number {
    /// The literal as a float of `bits` bits.
    pub fn float_bits(self, bits: u32) -> Option<u64> {
        match (self, bits) {
            // The assembler does not widen a `0f` literal for an `f64`: it takes the bits as they are.
            (Self::Single(value), 32 | 64) => Some(value.into()),
            (Self::Double(value), 32) => Some((f64::from_bits(value) as f32).to_bits().into()),
            (Self::Double(value), 64) => Some(value),
            _ => None,
        }
    }
}

/// Calls `visit` on each statement, in nested scopes too.
pub(crate) fn walk<'s, 'a>(body: &'s [Statement<'a>], visit: &mut impl FnMut(&'s Statement<'a>)) {
    for statement in body {
        match statement {
            Statement::Scope(inner) => walk(inner, visit),
            _ => visit(statement),
        }
    }
}
