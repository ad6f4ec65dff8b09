//! The statements between a function's braces.

use super::tokens::Tokens;
use super::{Instruction, Operand, Result, Statement};

const MAX_NESTING: u32 = 100;

impl<'a> Tokens<'a> {
    /// A scope with its braces. `depth` counts the scopes around it.
    pub fn scope(&mut self, depth: u32) -> Result<Vec<Statement<'a>>> {
        if depth > MAX_NESTING {
            return Err(self.error("scopes are nested too deeply"));
        }
        self.expect("{")?;
        let mut body = Vec::new();
        while !self.eat("}") {
            match self.next {
                "{" => body.push(Statement::Scope(self.scope(depth + 1)?)),
                ";" => self.expect(";")?,
                ".loc" | ".file" => self.skip_line(),
                ".pragma" => self.skip_past(";")?,
                next if next.starts_with('.') => {
                    let is_extern = self.linkage();
                    body.extend(
                        self.declarations(is_extern)?
                            .into_iter()
                            .map(Statement::Declaration),
                    );
                }
                _ => body.push(self.label_or_instruction()?),
            }
        }
        Ok(body)
    }

    fn label_or_instruction(&mut self) -> Result<Statement<'a>> {
        let line = self.position.line;
        let mut guard = None;
        if self.eat("@") {
            let negated = self.eat("!");
            guard = Some((self.name()?, negated));
        }
        let name = self
            .name()
            .map_err(|_| self.expected("an instruction or `}`"))?;
        if guard.is_none() && self.eat(":") {
            if self.eat(".branchtargets") {
                return Ok(Statement::BranchTargets(name, self.list(";", Self::name)?));
            }
            if self.eat(".callprototype") || self.eat(".calltargets") {
                self.skip_past(";")?;
            }
            return Ok(Statement::Label(name));
        }
        let start = self.clone();
        let operands = self.list(";", Self::operand).or_else(|error| {
            *self = start;
            if self.skip_unknown_operands() {
                Ok(vec![Operand::Unknown])
            } else {
                Err(error)
            }
        })?;
        Ok(Statement::Instruction(Instruction {
            line,
            guard,
            opcode: name,
            operands,
        }))
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        if self.eat("[") {
            let address = self.scalar()?;
            if self.eat(",") {
                self.expect("{")?;
                let coordinates = self.list("}", Self::scalar)?;
                self.expect("]")?;
                return Ok(Operand::Tensor(Box::new(address), coordinates));
            }
            self.expect("]")?;
            return Ok(Operand::Address(Box::new(address)));
        }
        if self.eat("{") {
            return self.list("}", Self::scalar).map(Operand::Vector);
        }
        if self.eat("(") {
            return self.list(")", Self::scalar).map(Operand::List);
        }
        if self.eat("!") {
            return self.name().map(Operand::Not);
        }
        let first = self.scalar()?;
        Ok(if self.eat("|") {
            Operand::Pair(Box::new([first, self.scalar()?]))
        } else {
            first
        })
    }

    fn scalar(&mut self) -> Result<Operand<'a>> {
        if self.at_name() {
            Ok(Operand::Name(self.advance(), self.addend()?))
        } else {
            self.number().map(Operand::Number)
        }
    }

    /// Skips past `;` if what comes before it could be PTX, such as a texture operand or a constant expression.
    fn skip_unknown_operands(&mut self) -> bool {
        let mut depth = 0;
        let mut after_value = false;
        loop {
            let at_value = self.at_name() || self.at_number();
            match self.advance() {
                ";" => return depth == 0,
                "" | "@" => return false,
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth == 0 => return false,
                ")" | "]" | "}" => depth -= 1,
                _ if at_value && after_value => return false,
                _ => {}
            }
            after_value = at_value;
        }
    }
}
