//! Adds one function's instructions to the graph.

use std::collections::HashMap;

use super::graph::{Graph, LoadOrStore, NUMBER, Node, Step};
use super::lines::Line;
use super::link::{Linker, Symbol};
use super::opcode::{Class, Space};
use super::summary::{Call, Summary};
use super::syntax::{Function, Instruction, Operand, Statement, Variable};

/// The largest `and` mask whose result counts as a small offset, and no longer as an address.
const MASK: i64 = 0xfff;

#[derive(Clone, Copy)]
enum Name {
    Node(Node),
    Param(usize),
}

pub fn add<'a>(function: &Function<'a>, graph: &mut Graph, linker: &mut Linker<'a>) -> Summary {
    let mut body = Body {
        graph,
        linker,
        names: HashMap::new(),
        hidden: Vec::new(),
        summary: Summary::default(),
        line: None,
    };
    body.summary.params = function
        .params
        .iter()
        .map(|param| body.declare_param(param))
        .collect();
    if function.is_kernel {
        for &param_id in &body.summary.params {
            body.linker.param_variables[param_id].is_kernel_param = true;
        }
    }
    body.summary.results = function
        .results
        .iter()
        .map(|result| body.declare_param(result))
        .collect();
    let mut blocks = Vec::new();
    for statement in &function.body {
        match statement {
            Statement::Instruction(instruction) => body.instruction(instruction),
            Statement::Declare(variable) => body.declare(variable),
            Statement::Open => blocks.push(body.hidden.len()),
            Statement::Close => body.close(blocks.pop().unwrap_or(0)),
        }
    }
    body.summary
}

struct Body<'a, 'b> {
    graph: &'b mut Graph,
    linker: &'b mut Linker<'a>,
    names: HashMap<&'a str, Name>,
    /// What each declared name meant before, to be restored when its block ends.
    hidden: Vec<(&'a str, Option<Name>)>,
    summary: Summary,
    line: Option<Line>,
}

impl<'a> Body<'a, '_> {
    /// Declares a parameter or a result. If it is passed in a register, its value escapes.
    fn declare_param(&mut self, variable: &Variable<'a>) -> usize {
        let param_id = self.linker.add_param_variable();
        self.names.insert(variable.name, Name::Param(param_id));
        if variable.space != Space::Param {
            let node = self.graph.node();
            self.graph.clobber(node);
            self.graph.escaped.push((node, None));
            self.names.insert(variable.name, Name::Node(node));
            self.linker.param_variables[param_id].address_taken = Some(None);
        }
        param_id
    }

    fn declare(&mut self, variable: &Variable<'a>) {
        let name = match variable.space {
            Space::Param => Name::Param(self.linker.add_param_variable()),
            Space::Register => Name::Node(self.graph.node()),
            Space::Shared if variable.is_extern => {
                self.summary.dynamic_shared = true;
                Name::Node(self.linker.dynamic_shared)
            }
            space => Name::Node(self.graph.address(space)),
        };
        self.hidden
            .push((variable.name, self.names.insert(variable.name, name)));
    }

    fn close(&mut self, outer: usize) {
        for (text, name) in self.hidden.drain(outer..).rev() {
            match name {
                Some(name) => self.names.insert(text, name),
                None => self.names.remove(text),
            };
        }
    }

    fn name(&mut self, text: &'a str) -> Name {
        if let Some(&name) = self.names.get(text) {
            return name;
        }
        // `v.x` is part of the vector register `v`.
        if let Some((vector, _)) = text.split_once('.') {
            return self.name(vector);
        }
        let node = match self.linker.mention(text) {
            Some(Symbol::Private(node)) => {
                self.summary.dynamic_shared |= node == self.linker.dynamic_shared;
                node
            }
            Some(Symbol::Variable(index)) => {
                let node = self.graph.address(Space::Global);
                self.summary.variables.push((index, node));
                node
            }
            Some(Symbol::Function(_)) => NUMBER,
            None if text.is_empty() => NUMBER,
            // The driver passes the workspace of a cooperative launch in these.
            None if text.starts_with("%envreg") => self.graph.address(Space::Global),
            None => self.graph.node(),
        };
        self.names.insert(text, Name::Node(node));
        Name::Node(node)
    }

    fn node(&mut self, text: &'a str) -> Node {
        match self.name(text) {
            Name::Node(node) => node,
            Name::Param(param_id) => {
                self.linker.param_variables[param_id].take_address(self.graph, self.line)
            }
        }
    }

    /// A node that is computed from every register in the operand. A constant offset is left out.
    fn base(&mut self, operand: &Operand<'a>) -> Node {
        match operand.names[..] {
            [] => NUMBER,
            [name] => self.node(name),
            _ => {
                let whole = self.graph.node();
                for name in &operand.names {
                    let piece = self.node(name);
                    self.graph.derive(whole, Step::Piece, piece);
                }
                whole
            }
        }
    }

    fn value(&mut self, operand: &Operand<'a>) -> Node {
        let base = self.base(operand);
        match operand.number {
            // Null is a node with no definition, so that `c ? p : nullptr` still counts as a pointer.
            Some(0) if operand.names.is_empty() => self.linker.null,
            Some(0) => base,
            _ if base == NUMBER => base,
            offset => {
                let node = self.graph.node();
                self.graph
                    .derive(node, offset.map_or(Step::Sum, Step::Offset), base);
                node
            }
        }
    }

    /// A node that every register in the operand is computed from, for use as an instruction's result.
    fn result(&mut self, operand: &Operand<'a>) -> Node {
        if let [name] = operand.names[..] {
            return self.node(name);
        }
        let whole = self.graph.node();
        for name in &operand.names {
            let piece = self.node(name);
            self.graph.derive(piece, Step::Piece, whole);
        }
        whole
    }

    fn instruction(&mut self, instruction: &Instruction<'a>) {
        self.line = instruction.line;
        let class = instruction.opcode.class;
        match (class, &instruction.operands[..]) {
            (Class::Load, [value, address, ..]) | (Class::Store, [address, value, ..])
                if address.is_address() =>
            {
                self.load_or_store(instruction, address, value);
            }
            (Class::Call, operands) => self.call(operands),
            (
                Class::Load
                | Class::Store
                | Class::Read
                | Class::Write
                | Class::Copy
                | Class::TensorCopy
                | Class::Handle
                | Class::Unknown,
                _,
            ) => {
                self.other(instruction);
            }
            (_, [result, sources @ ..]) => {
                let result = self.result(result);
                self.arithmetic(class, result, sources);
            }
            (_, []) => {}
        }
    }

    fn arithmetic(&mut self, class: Class, result: Node, sources: &[Operand<'a>]) {
        let (step, first, second) = match (class, sources) {
            (Class::Select(count), _) => {
                for source in &sources[..count.min(sources.len())] {
                    let source = self.value(source);
                    self.graph.derive(result, Step::Copy, source);
                }
                return;
            }
            (Class::ToGeneric, [source]) => (Step::ToGeneric, self.value(source), NUMBER),
            (Class::Cast, [source]) => (Step::Cast, self.value(source), NUMBER),
            (Class::Shuffle, [source, ..]) => (Step::Copy, self.value(source), NUMBER),
            (Class::Add, [first, second]) => match second.literal() {
                Some(by) => (Step::Offset(by), self.value(first), NUMBER),
                None => (Step::Sum, self.value(first), self.value(second)),
            },
            (Class::MultiplyAdd, [first, second, addend]) => {
                let (product, first, second) =
                    (self.graph.node(), self.value(first), self.value(second));
                self.graph.define(product, Step::Scale, first, second);
                (Step::Sum, product, self.value(addend))
            }
            (Class::Subtract, [first, second]) => {
                (Step::Difference, self.value(first), self.value(second))
            }
            (Class::And, [source, mask] | [mask, source])
                if matches!(mask.literal(), Some(0..=MASK)) =>
            {
                (Step::Mask, self.value(source), NUMBER)
            }
            (Class::And | Class::Combine, [first, second]) => {
                (Step::Combine, self.value(first), self.value(second))
            }
            (Class::Insert, [field, rest, ..]) => {
                let (moved, field) = (self.graph.node(), self.value(field));
                self.graph.derive(moved, Step::Compute, field);
                (Step::Combine, moved, self.value(rest))
            }
            (Class::Scale, [source]) => (Step::Scale, self.value(source), NUMBER),
            (Class::Scale, [first, second]) => (Step::Scale, self.value(first), self.value(second)),
            (Class::Allocate, _) => (Step::Supplied, NUMBER, NUMBER),
            _ => {
                for pair in sources.chunks(2) {
                    let first = self.base(&pair[0]);
                    let second = if let [_, second] = pair {
                        self.base(second)
                    } else {
                        NUMBER
                    };
                    self.graph.define(result, Step::Compute, first, second);
                }
                return;
            }
        };
        self.graph.define(result, step, first, second);
    }

    fn load_or_store(
        &mut self,
        instruction: &Instruction<'a>,
        operand: &Operand<'a>,
        values: &Operand<'a>,
    ) {
        let opcode = instruction.opcode;
        let (is_store, space) = (matches!(opcode.class, Class::Store), opcode.spaces[0]);
        let name = match operand.names[..] {
            [name] => self.name(name),
            _ => Name::Node(self.base(operand)),
        };
        let address = if let Name::Node(address) = name {
            address
        } else {
            NUMBER
        };
        if let Name::Node(address) = name {
            self.dereference(address, space);
            if is_store {
                self.graph.written.push((address, self.line));
            }
        }
        // A vector register holds all the lanes under one name.
        let is_spread = values.names.len() == opcode.lanes && opcode.lanes > 1;
        let lanes = if is_spread { opcode.lanes } else { 1 };
        let width = opcode.width * opcode.lanes / lanes;
        for lane in 0..lanes {
            let value = match (is_spread, is_store) {
                (true, _) => self.node(values.names[lane]),
                (false, true) => self.value(values),
                (false, false) => self.result(values),
            };
            let offset = operand
                .number
                .map(|offset| offset.wrapping_add((lane * width) as i64));
            let access = LoadOrStore {
                address,
                offset,
                width,
                value,
                line: self.line,
            };
            match (name, space, is_store) {
                (Name::Param(param_id), _, true) => {
                    self.linker.param_variables[param_id].store(self.graph, &access)
                }
                (Name::Param(param_id), _, false) => {
                    self.linker.param_variables[param_id].load(self.graph, &access)
                }
                (_, Space::Global, true) => self.graph.escaped.push((value, self.line)),
                (_, Space::Global, false) => self.graph.clobber(value),
                (_, _, true) => self.graph.stores.push(access),
                (_, _, false) => self.graph.loads.push(access),
            }
        }
    }

    fn dereference(&mut self, address: Node, space: Space) {
        if matches!(space, Space::Global | Space::Generic) {
            self.summary.dereferenced.push(address);
        }
    }

    /// Adds an instruction that may use memory and is not a plain load or store.
    ///
    /// Its result may be anything, and its other operands escape, since an atomic can store them.
    fn other(&mut self, instruction: &Instruction<'a>) {
        let Instruction {
            opcode,
            operands,
            line,
        } = instruction;
        let mut addresses = 0;
        for (index, operand) in operands.iter().enumerate() {
            // A tensor copy names its destination and then its source. The global one is the tensor map.
            if matches!(opcode.class, Class::TensorCopy)
                && operand.is_address()
                && opcode.spaces.get(addresses) == Some(&Space::Global)
            {
                self.tensor_map(operand, addresses == 0);
                addresses += 1;
                continue;
            }
            let node = self.base(operand);
            let is_known = matches!(
                opcode.class,
                Class::Read | Class::Write | Class::Copy | Class::TensorCopy | Class::Handle
            );
            if operand.is_address() {
                self.graph.other_addresses.push(node);
                self.dereference(node, opcode.spaces[usize::from(addresses == 1)]);
                match (opcode.class, addresses) {
                    (Class::Write, _) | (Class::Copy, 0) => self.graph.written.push((node, *line)),
                    _ if is_known => {}
                    _ => self.graph.escaped.push((node, *line)),
                }
                addresses += 1;
                continue;
            }
            if index > 0 || !is_known {
                self.graph.escaped.push((node, *line));
            }
            if index == 0 {
                let result = self.result(operand);
                self.graph.clobber(result);
            }
        }
        if let Class::Handle = opcode.class {
            self.summary.dereferenced.push(NUMBER);
        }
    }

    /// Adds a copy through `[map, {coordinates}]`.
    ///
    /// A tensor map counts as a struct that starts with a pointer to its tensor. So a map in a kernel's
    /// parameter gets a verdict like any pointer field, and a map in global memory makes the kernel opaque.
    fn tensor_map(&mut self, operand: &Operand<'a>, is_written: bool) {
        let map = self.node(operand.names.first().copied().unwrap_or_default());
        let tensor = self.graph.node();
        self.graph.loads.push(LoadOrStore {
            address: map,
            offset: operand.number,
            width: 8,
            value: tensor,
            line: self.line,
        });
        self.summary.dereferenced.extend([map, tensor]);
        if is_written {
            self.graph.written.push((tensor, self.line));
        }
    }

    fn call(&mut self, operands: &[Operand<'a>]) {
        let target = operands.iter().position(|operand| operand.bracket == 0);
        let (results, rest) = operands.split_at(target.unwrap_or(0));
        let name = rest
            .first()
            .and_then(|target| target.names.first())
            .copied()
            .unwrap_or_default();
        let lists = rest.iter().filter(|operand| operand.bracket != 0);
        let call = Call {
            callee: self.linker.callee(name, self.names.contains_key(name)),
            arguments: lists
                .flat_map(|list| &list.names)
                .map(|name| self.call_operand(name, false))
                .collect(),
            results: results
                .iter()
                .flat_map(|list| &list.names)
                .map(|name| self.call_operand(name, true))
                .collect(),
            line: self.line,
        };
        self.summary.calls.push(call);
    }

    /// The `.param` variable that a call names. If the call names a register, a variable is made for it.
    fn call_operand(&mut self, text: &'a str, is_result: bool) -> usize {
        let node = match self.name(text) {
            Name::Param(param_id) => return param_id,
            Name::Node(node) => node,
        };
        let param_id = self.linker.add_param_variable();
        let slot = self.linker.param_variables[param_id].slot(self.graph, 0);
        let (to, from) = if is_result {
            (node, slot)
        } else {
            (slot, node)
        };
        self.graph.derive(to, Step::Copy, from);
        param_id
    }
}
