//! Finds where our declarations differ from CUDA's.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::layout::number;
use crate::{Declarations, Field, Type};

/// In `names.txt`, marks a constant that cudarc has nothing to compare with.
const NO_MATCH: &str = "-";

/// The contents of `names.txt`.
pub struct Names<'a> {
    theirs: BTreeMap<&'a str, Vec<&'a str>>,
    asked: RefCell<BTreeSet<String>>,
}

impl<'a> Names<'a> {
    /// Each line has one of our names and then CUDA's. A comment starts with `#`.
    pub fn parse(text: &'a str) -> Self {
        let rows = text.lines().filter_map(|line| {
            let mut words = line.split('#').next()?.split_whitespace();
            Some((words.next()?, words.collect()))
        });
        Self {
            theirs: rows.collect(),
            asked: RefCell::default(),
        }
    }

    fn get(&self, ours: &str) -> &[&'a str] {
        self.asked.borrow_mut().insert(ours.into());
        self.theirs.get(ours).map_or(&[], Vec::as_slice)
    }
}

/// One message for each declaration of `ours` that is wrong for some release, or that no release has.
pub fn differences(
    ours: &Declarations,
    names: &Names<'_>,
    releases: &[(i128, Declarations)],
) -> Vec<String> {
    let mut found = ours.unreadable.clone();
    let mut check = |name: &str, compare: &dyn Fn(&Pair<'_>) -> Option<Result<(), String>>| {
        let mut is_known = false;
        for (release, theirs) in releases {
            match compare(&Pair {
                ours,
                names,
                theirs,
            }) {
                Some(Ok(())) => is_known = true,
                Some(Err(why)) => return found.push(format!("{name}, in CUDA {release}: {why}")),
                None => {}
            }
        }
        if !is_known {
            found.push(format!(
                "{name} matches nothing of CUDA's; give its name in names.txt"
            ));
        }
    };

    for name in ours.constants.keys() {
        if names.get(name) != [NO_MATCH] {
            check(name, &|pair| pair.constant(name));
        }
    }
    for name in &ours.handles {
        check(name, &|pair| pair.handle(name));
    }
    for name in ours.records.keys() {
        if !is_nested(ours, name) || !names.get(name).is_empty() {
            check(name, &|pair| pair.record(name));
        }
    }
    for name in ours.functions.keys() {
        check(name, &|pair| pair.function(name));
    }

    let (_, oldest) = &releases[0];
    for name in &ours.required {
        if !oldest.functions.contains_key(name) {
            found.push(format!(
                "{name} is not in CUDA 12.0, so it must be optional"
            ));
        }
    }
    if found.is_empty() {
        let asked = names.asked.borrow();
        let unused = names.theirs.keys().filter(|&&name| !asked.contains(name));
        found.extend(unused.map(|name| format!("{name} is in names.txt, but not in the runtime")));
    }
    found
}

/// Whether it is a field of another struct, and so is compared as part of that.
fn is_nested(ours: &Declarations, name: &str) -> bool {
    let mut fields = ours.records.values().flat_map(|record| &record.fields);
    fields.any(|(_, ty)| *ty == Type::Named(name.into()))
}

fn require(holds: bool, why: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why()) }
}

/// Our declarations beside one release's. A comparison is `None` if that release lacks the item.
struct Pair<'a> {
    ours: &'a Declarations,
    names: &'a Names<'a>,
    theirs: &'a Declarations,
}

impl Pair<'_> {
    fn constant(&self, name: &str) -> Option<Result<(), String>> {
        let value_of = |name: &str| self.theirs.constants.get(name)?.first().copied();
        let listed = self.names.get(name);
        let expected: Vec<i128> = if listed.is_empty() {
            let prefixes = ["CU_", "CUDA_ERROR_", ""];
            vec![(prefixes.iter()).find_map(|prefix| value_of(&format!("{prefix}{name}")))?]
        } else {
            listed
                .iter()
                .map(|name| value_of(name))
                .collect::<Option<_>>()?
        };
        let values = &self.ours.constants[name];
        Some(require(*values == expected, || {
            format!("is {values:?}, but must be the literal {expected:?}")
        }))
    }

    /// The type of CUDA's that one of our handles or structs stands for.
    fn counterpart(&self, name: &str) -> Option<Type> {
        let theirs = Type::Named((*self.names.get(name).first()?).into());
        Some(self.theirs.resolve(&theirs).clone())
    }

    fn handle(&self, name: &str) -> Option<Result<(), String>> {
        matches!(self.counterpart(name)?, Type::Pointer { .. }).then_some(Ok(()))
    }

    fn function(&self, name: &str) -> Option<Result<(), String>> {
        let ours = &self.ours.functions[name];
        Some(self.same_type(ours, self.theirs.functions.get(name)?))
    }

    fn record(&self, name: &str) -> Option<Result<(), String>> {
        let theirs = self.theirs.layout_of(self.names.get(name).first()?)?;
        let Some(ours) = self.ours.layout_of(name) else {
            return Some(Err("a field's type has no known layout".into()));
        };
        // CUDA has raised an alignment between releases, and the higher one suits both.
        if ours.size != theirs.size || ours.align < theirs.align {
            return Some(Err(format!(
                "has size {} and alignment {}, but must have {} and {}",
                ours.size, ours.align, theirs.size, theirs.align
            )));
        }
        let mut fields = ours.fields.iter();
        Some(fields.try_for_each(|field| {
            let compared = self.field(name, field, &theirs.fields);
            compared.map_err(|why| format!("`{}` {why}", field.path))
        }))
    }

    fn field(&self, record: &str, ours: &Field, all: &[Field]) -> Result<(), String> {
        let listed = self.names.get(&format!("{record}.{}", ours.path));
        let plain = |path: &str| path.replace('_', "").to_lowercase();
        let is_match = |theirs: &&Field| match listed {
            [] => plain(&theirs.path) == plain(&ours.path),
            listed => listed.contains(&theirs.path.as_str()),
        };
        let theirs = all.iter().find(is_match);
        let theirs = theirs.ok_or("matches no field; give its name in names.txt")?;
        require(ours.offset == theirs.offset, || {
            format!("is at {}, but must be at {}", ours.offset, theirs.offset)
        })?;
        // An array of ours may stand for a run of fields, and an integer for an address.
        let end = ours.offset + ours.size;
        match &ours.ty {
            Type::Array(..) => require(
                all.iter().any(|field| field.offset + field.size == end),
                || format!("ends at {end}, where no field does"),
            ),
            Type::Named(name) if !self.ours.handles.contains(name) => {
                require(ours.size == theirs.size, || {
                    format!("has {} bytes, but must have {}", ours.size, theirs.size)
                })
            }
            ty => self.same_type(ty, &theirs.ty),
        }
    }

    fn same_type(&self, ours: &Type, theirs: &Type) -> Result<(), String> {
        let (ours, theirs) = (self.ours.resolve(ours), self.theirs.resolve(theirs));
        let is_same = match (ours, theirs) {
            (
                Type::Function { parameters, result },
                Type::Function {
                    parameters: expected,
                    result: expected_result,
                },
            ) => {
                require(parameters.len() == expected.len(), || {
                    format!("must have {} parameters", expected.len())
                })?;
                for (index, (ours, theirs)) in parameters.iter().zip(expected).enumerate() {
                    let compared = self.same_type(ours, theirs);
                    compared.map_err(|why| format!("parameter {index} {why}"))?;
                }
                return self.same_type(result, expected_result);
            }
            (
                Type::Pointer { is_mut, to },
                Type::Pointer {
                    is_mut: expected_mut,
                    to: expected,
                },
            ) if is_mut == expected_mut => return self.same_type(to, expected),
            (Type::Named(name), Type::Named(expected)) if name == "c_void" => {
                // A union has no one type that we could name instead.
                let record = self.theirs.records.get(expected);
                expected == name || record.is_some_and(|record| record.is_union)
            }
            (Type::Named(name), Type::Named(expected)) if number(name).is_some() => {
                number(name) == number(expected)
            }
            (Type::Named(name), _) => {
                let is_compared =
                    self.ours.handles.contains(name) || self.ours.records.contains_key(name);
                is_compared && self.counterpart(name).as_ref() == Some(theirs)
            }
            _ => false,
        };
        require(is_same, || format!("is {ours:?}, but must be {theirs:?}"))
    }
}
