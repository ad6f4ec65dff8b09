//! The top level of a module.

use super::tokens::{Position, Tokens};
use super::{Declaration, Function, Header, Item, Result};

/// Parses a module, handing each item to `accept` so that no more than one body is in memory at a time.
pub(crate) fn parse_items<'a>(
    text: &'a str,
    mut accept: impl FnMut(Item<'a>) -> Result<()>,
) -> Result<Header> {
    let mut tokens = Tokens::new(text, Position::START);
    let header = tokens.header()?;
    loop {
        let is_extern = tokens.linkage();
        match tokens.next {
            "" => return Ok(header),
            ".file" | ".loc" => tokens.skip_line(),
            ".pragma" => tokens.skip_past(";")?,
            ".section" => tokens.skip_past("}")?,
            ".entry" | ".func" => accept(Item::Function(tokens.function()?))?,
            ".global" | ".const" | ".shared" => {
                for declaration in tokens.declarations(is_extern)? {
                    accept(Item::Variable(declaration))?;
                }
            }
            _ => return Err(tokens.expected("a kernel, a function or a variable")),
        }
    }
}

/// Parses the function at `start` again.
pub(crate) fn parse_function(text: &str, start: Position) -> Result<Function<'_>> {
    Tokens::new(text, start).function()
}

impl<'a> Tokens<'a> {
    fn header(&mut self) -> Result<Header> {
        self.expect(".version")?;
        let version = self
            .next
            .split_once('.')
            .and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
        let version = version.ok_or_else(|| self.expected("a version such as 8.0"))?;
        self.advance();
        self.expect(".target")?;
        let target = self.name()?.to_owned();
        while self.eat(",") {
            self.name()?;
        }
        self.expect(".address_size")?;
        self.expect("64")?;
        Ok(Header { version, target })
    }

    fn function(&mut self) -> Result<Function<'a>> {
        let start = self.position;
        let is_kernel = self.advance() == ".entry";
        let mut function = Function {
            start,
            line: start.line,
            is_kernel,
            results: self.parameters()?,
            name: self.name()?,
            params: self.parameters()?,
            max_threads: None,
            required_threads: None,
            cluster: Default::default(),
            body: None,
        };
        while self.next.starts_with('.') {
            let before = self.clone();
            match self.advance() {
                ".maxntid" => function.max_threads = Some(self.dimensions()?),
                ".reqntid" => function.required_threads = Some(self.dimensions()?),
                ".explicitcluster" => function.cluster.explicit = true,
                ".blocksareclusters" => function.cluster.grid_counts_clusters = true,
                ".reqnctapercluster" => function.cluster.required = Some(self.dimensions()?),
                ".maxclusterrank" => function.cluster.max_blocks = Some(self.integer()?),
                // These steer register allocation and placement, which no supported instruction can observe.
                ".minnctapersm" | ".maxnctapersm" | ".maxnreg" => {
                    self.dimensions()?;
                }
                ".noreturn" => {}
                ".pragma" => self.skip_past(";")?,
                _ => return Err(before.expected("`{` or `;`")),
            }
        }
        if !self.eat(";") {
            function.body = Some(self.scope(0)?);
        }
        Ok(function)
    }

    fn parameters(&mut self) -> Result<Vec<Declaration<'a>>> {
        if self.eat("(") {
            self.list(")", Self::parameter)
        } else {
            Ok(Vec::new())
        }
    }

    fn dimensions(&mut self) -> Result<[u32; 3]> {
        let mut dimensions = [self.integer()?, 1, 1];
        for dimension in &mut dimensions[1..] {
            if self.eat(",") {
                *dimension = self.integer()?;
            }
        }
        Ok(dimensions)
    }
}
