//! Splits PTX into variables, functions and statements.
//!
//! Any text is accepted. nvcc does not check inline assembly, so judging it is left to ptxas.

use std::collections::HashMap;

use super::lines::{Line, Lines};
use super::opcode::{Class, Opcode, Space};
use super::tokens::{Tokens, integer, is_name};

pub struct Program<'a> {
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    /// The functions that are declared `.extern`.
    pub extern_functions: Vec<&'a str>,
    pub lines: Lines<'a>,
}

/// A declared name, which may also be a register or a parameter.
pub struct Variable<'a> {
    pub name: &'a str,
    pub space: Space,
    pub is_extern: bool,
    pub size: usize,
    pub align: usize,
    /// The symbols whose addresses its initialiser holds.
    pub mentions: Vec<&'a str>,
}

/// A function that has a body.
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub params: Vec<Variable<'a>>,
    pub directives: Directives,
    pub body: Vec<Statement<'a>>,
}

/// What a kernel's header requires of a launch.
#[derive(Clone, Copy, Default)]
pub struct Directives {
    /// `.reqntid`
    pub block: Option<[u32; 3]>,
    /// `.reqnctapercluster`
    pub cluster: Option<[u32; 3]>,
    /// `.blocksareclusters`
    pub blocks_are_clusters: bool,
}

pub enum Statement<'a> {
    Open,
    Close,
    Declare(Variable<'a>),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    pub opcode: Opcode,
    pub operands: Vec<Operand<'a>>,
    pub line: Option<Line>,
}

pub struct Operand<'a> {
    /// `[` for an address, `(` for a call's list, `{` for a vector, or 0.
    pub bracket: u8,
    /// A number in a vector or a list is an empty name, so that the others keep their places.
    pub names: Vec<&'a str>,
    /// What is added to the names, if it is a plain integer.
    pub number: Option<i64>,
}

impl Operand<'_> {
    pub fn is_address(&self) -> bool {
        self.bracket == b'['
    }

    pub fn literal(&self) -> Option<i64> {
        if self.names.is_empty() {
            self.number
        } else {
            None
        }
    }
}

impl<'a> Program<'a> {
    pub fn parse(ptx: &'a str) -> Self {
        let mut parser = Parser {
            tokens: Tokens::new(ptx),
            opcodes: HashMap::new(),
        };
        let (mut variables, mut functions) = (Vec::new(), Vec::new());
        let mut extern_functions = Vec::new();
        let mut is_extern = false;
        while parser.tokens.lead().is_some() {
            let keyword = parser.tokens.peek();
            match keyword {
                ".entry" | ".func" => match parser.function() {
                    (_, Some(function)) => functions.push(function),
                    (name, None) => extern_functions.extend(is_extern.then_some(name)),
                },
                ".global" | ".const" | ".shared" => {
                    let declared = parser.declaration(b';').into_iter();
                    variables.extend(declared.map(|variable| Variable {
                        is_extern,
                        ..variable
                    }));
                }
                _ => parser.tokens.advance(),
            }
            is_extern = keyword == ".extern";
        }
        Self {
            variables,
            functions,
            extern_functions,
            lines: parser.tokens.lines,
        }
    }
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    opcodes: HashMap<&'a str, Opcode>,
}

impl<'a> Parser<'a> {
    /// A function's name, and the function if it has a body here.
    fn function(&mut self) -> (&'a str, Option<Function<'a>>) {
        let is_kernel = self.tokens.take() == ".entry";
        if self.tokens.peek() == ".attribute" {
            while !matches!(self.tokens.take(), ")" | "") {}
            while self.tokens.take_if(b')') {}
        }
        let results = self.parameters();
        let name = self.tokens.take();
        let params = self.parameters();
        let mut directives = Directives::default();
        loop {
            match self.tokens.take() {
                "{" => {
                    let body = self.body();
                    return (
                        name,
                        Some(Function {
                            name,
                            is_kernel,
                            results,
                            params,
                            directives,
                            body,
                        }),
                    );
                }
                ".reqntid" => directives.block = self.dimensions(),
                ".reqnctapercluster" => directives.cluster = self.dimensions(),
                ".blocksareclusters" => directives.blocks_are_clusters = true,
                ";" | "" => return (name, None),
                _ => {}
            }
        }
    }

    /// Reads `128, 2`. A dimension that is left out is 1.
    fn dimensions(&mut self) -> Option<[u32; 3]> {
        let mut dimensions = [1; 3];
        for dimension in &mut dimensions {
            *dimension = u32::try_from(integer(self.tokens.peek())?).ok()?;
            self.tokens.advance();
            if !self.tokens.take_if(b',') {
                break;
            }
        }
        Some(dimensions)
    }

    fn parameters(&mut self) -> Vec<Variable<'a>> {
        if self.tokens.take_if(b'(') {
            self.declaration(b')')
        } else {
            Vec::new()
        }
    }

    /// Reads `.global .align 4 .b8 a[16] = {1, 2}, b` and the mark `end`.
    fn declaration(&mut self, end: u8) -> Vec<Variable<'a>> {
        let mut declared: Vec<Variable<'a>> = Vec::new();
        let (mut space, mut width, mut lanes, mut align) = (Space::Generic, 0, 1, None);
        let (mut in_initialiser, mut depth) = (false, 0);
        while let Some(lead) = self.tokens.lead() {
            let token = self.tokens.take();
            let count = |tokens: &Tokens<'_>| usize::try_from(integer(tokens.peek())?).ok();
            match (lead, declared.last_mut()) {
                _ if lead == end => break,
                (b'{', _) => depth += 1,
                (b'}', _) => depth -= 1,
                (b',', _) if depth == 0 => in_initialiser = false,
                (b'=', _) => in_initialiser = true,
                (_, Some(last)) if in_initialiser => {
                    last.mentions.extend(is_name(lead).then_some(token))
                }
                (b'[', Some(last)) => {
                    last.size = last.size.saturating_mul(count(&self.tokens).unwrap_or(0))
                }
                (b'.', _) if token == ".align" => align = count(&self.tokens),
                (b'.', _) => {
                    let word = self.opcode(token);
                    // In `.param .u64 .ptr .global`, the last says where the pointer leads.
                    if space == Space::Generic {
                        space = word.spaces[0];
                    }
                    width = if word.width > 0 { word.width } else { width };
                    lanes = lanes.max(word.lanes);
                }
                _ if is_name(lead) => declared.push(Variable {
                    name: token,
                    space,
                    is_extern: false,
                    size: width * lanes,
                    align: align.unwrap_or(width * lanes),
                    mentions: Vec::new(),
                }),
                _ => {}
            }
            // Each parameter has a type of its own.
            if lead == b',' && end == b')' {
                (space, width, lanes, align) = (Space::Generic, 0, 1, None);
            }
        }
        declared
    }

    fn opcode(&mut self, text: &'a str) -> Opcode {
        *self
            .opcodes
            .entry(text)
            .or_insert_with(|| Opcode::parse(text))
    }

    fn body(&mut self) -> Vec<Statement<'a>> {
        let mut statements = Vec::new();
        let mut depth = 0_usize;
        while let Some(lead) = self.tokens.lead() {
            match lead {
                b'{' => {
                    self.tokens.advance();
                    depth += 1;
                    statements.push(Statement::Open);
                }
                b'}' => {
                    self.tokens.advance();
                    let Some(outer) = depth.checked_sub(1) else {
                        break;
                    };
                    depth = outer;
                    statements.push(Statement::Close);
                }
                b';' => self.tokens.advance(),
                b'@' => {
                    self.tokens.advance();
                    self.tokens.take_if(b'!');
                    self.tokens.advance();
                }
                b'.' => {
                    let is_extern = self.tokens.peek() == ".extern";
                    let is_prototype = self.tokens.peek() == ".callprototype";
                    let declared = self.declaration(b';').into_iter();
                    let declared = declared
                        .filter(|variable| !is_prototype && variable.space != Space::Generic);
                    statements.extend(declared.map(|variable| {
                        Statement::Declare(Variable {
                            is_extern,
                            ..variable
                        })
                    }));
                }
                _ => {
                    let line = self.tokens.lines.current();
                    let text = self.tokens.take_with_modifiers();
                    if self.tokens.take_if(b':') {
                        continue;
                    }
                    let opcode = self.opcode(text);
                    if let Class::Inert = opcode.class {
                        while self.tokens.lead().is_some() && !self.tokens.take_if(b';') {
                            self.tokens.advance();
                        }
                    } else {
                        let operands = self.operands();
                        statements.push(Statement::Instruction(Instruction {
                            opcode,
                            operands,
                            line,
                        }));
                    }
                }
            }
        }
        statements
    }

    fn operands(&mut self) -> Vec<Operand<'a>> {
        let mut operands = Vec::new();
        while self.tokens.lead().is_some() && !self.tokens.take_if(b';') {
            operands.push(self.operand());
            self.tokens.take_if(b',');
        }
        operands
    }

    fn operand(&mut self) -> Operand<'a> {
        let mut operand = Operand {
            bracket: 0,
            names: Vec::new(),
            number: Some(0),
        };
        let (mut depth, mut negative, mut has_number) = (0, false, false);
        while let Some(lead) = self.tokens.lead() {
            match lead {
                b';' => break,
                b',' if depth == 0 => break,
                b'[' | b'(' | b'{' => {
                    if operand.bracket == 0 {
                        operand.bracket = lead;
                    }
                    depth += 1;
                }
                b']' | b')' | b'}' => depth -= 1,
                b',' | b'+' | b'|' => {}
                b'-' => negative = !negative,
                b'0'..=b'9' if depth > 1 || matches!(operand.bracket, b'{' | b'(') => {
                    operand.names.push("")
                }
                b'0'..=b'9' if !has_number && operand.number.is_some() => {
                    let number = integer(self.tokens.peek());
                    operand.number = if negative {
                        number.map(i64::wrapping_neg)
                    } else {
                        number
                    };
                    has_number = true;
                }
                _ if is_name(lead) => operand.names.push(self.tokens.peek()),
                _ => operand.number = None,
            }
            self.tokens.advance();
        }
        operand
    }
}
