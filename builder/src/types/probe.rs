//! Writes questions about types as C++, and reads the answers from the compiler's diagnostics.
//!
//! The questions follow the preprocessed source, and an `#error` follows them. The front end puts off
//! instantiating function templates until the end of the source, so it stops before that work, which is
//! most of a heavy file's. Each question is a declaration of its own, so that a type which cannot be
//! named spoils no other answer.

use std::collections::HashMap;
use std::fmt::Write;

use kernelbind_manifest::{Kind, Layout};

use crate::error::Problem;

/// In the order of `kernelbind_kind` in probe.cuh.
const KINDS: [Kind; 9] = [
    Kind::Signed,
    Kind::Unsigned,
    Kind::Char,
    Kind::Float,
    Kind::Bool,
    Kind::Struct,
    Kind::Empty,
    Kind::Void,
    Kind::Unsupported,
];

/// A question's number.
pub type Question = usize;

/// The question that every probe starts with. A probe that gets it wrong is broken.
const CONTROL: Question = 0;

/// One of the pointers and arrays that a type is built from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Pointer { to_const: bool },
    Array(usize),
}

/// What the compiler says of a type.
#[derive(Debug, PartialEq)]
pub struct Answer {
    /// A field's offset, and 0 for any other question.
    pub offset: usize,
    /// The way to the innermost type, outermost first. The other fields describe that type.
    pub steps: Vec<Step>,
    /// `None` for a function.
    pub layout: Option<Layout>,
    pub has_virtual_functions: bool,
    /// Its index among the enums that the probe was told of.
    pub enumeration: Option<usize>,
}

pub struct Probe {
    text: String,
    count: usize,
}

impl Probe {
    /// `prelude` declares names that questions may use. `enums` are the C++ names of the source's enums.
    pub fn new(prelude: &str, enums: impl Iterator<Item = String>) -> Self {
        let mut text = format!("\n#line 1 \"kernelbind\"\n{}", include_str!("probe.cuh"));
        for (index, name) in enums.enumerate() {
            // An unnamed or local enum has no name that would parse.
            if !name.contains('{') && !name.contains(")::") {
                let _ = writeln!(
                    text,
                    "char (&kernelbind_enum(kernelbind_tag< ::{name}>*))[{}];",
                    index + 2
                );
            }
        }
        text += prelude;
        let mut probe = Self { text, count: 0 };
        probe.ask_field_of("kernelbind_control", "kernelbind_second");
        probe
    }

    /// Asks about the type that `cpp` names.
    pub fn ask(&mut self, cpp: &str) -> Question {
        self.add(cpp, "0")
    }

    /// Asks about a field of the innermost type of an earlier question.
    pub fn ask_field(&mut self, outer: Question, field: &str) -> Question {
        self.ask_field_of(
            &format!("kernelbind_innermost_of<kernelbind_type_{outer}>"),
            field,
        )
    }

    fn ask_field_of(&mut self, outer: &str, field: &str) -> Question {
        // Using a private field is an error too, but the front end goes on to answer.
        self.add(
            &format!("decltype({outer}::{field})"),
            &format!("__builtin_offsetof({outer}, {field})"),
        )
    }

    fn add(&mut self, cpp: &str, offset: &str) -> Question {
        let number = self.count;
        self.count += 1;
        let _ = writeln!(
            self.text,
            "using kernelbind_type_{number} = {cpp};\n\
             kernelbind_ask<{number}, kernelbind_type_{number}, {offset}>::kernelbind_absent kernelbind_question_{number};"
        );
        number
    }

    /// The answers to the questions that the compiler understood.
    ///
    /// `compile` appends C++ to the source and returns the diagnostics. `subject` is for the error.
    pub fn run(
        self,
        subject: &str,
        compile: impl FnOnce(&str) -> Result<String, Problem>,
    ) -> Result<HashMap<Question, Answer>, Problem> {
        let output = compile(&(self.text + "#error kernelbind has no more questions\n"))?;
        let answers: HashMap<_, _> = output
            .split("kernelbind_answer<")
            .skip(1)
            .filter_map(answer)
            .collect();
        let expected = Answer {
            offset: 8,
            steps: vec![Step::Array(3), Step::Pointer { to_const: true }],
            layout: Some(Layout::new(Kind::Signed, 2, 2)),
            has_virtual_functions: false,
            enumeration: None,
        };
        if answers.get(&CONTROL) != Some(&expected) {
            let errors = output
                .lines()
                .filter(|line| line.contains("error") || line.contains("fatal"));
            return Err(Problem::Probe {
                first: subject.into(),
                output: errors.take(5).collect::<Vec<_>>().join("\n"),
            });
        }
        Ok(answers)
    }
}

/// Reads `3ULL, 16ULL, 5ULL, 0ULL, 24ULL, 8ULL, 1ULL, 0ULL>...`.
fn answer(text: &str) -> Option<(Question, Answer)> {
    let facts = text.split_once('>')?.0.split(',');
    let facts = facts.map(|fact| fact.trim().trim_end_matches(['U', 'L']).parse().ok());
    let facts = facts.collect::<Option<Vec<usize>>>()?;
    let [
        number,
        offset,
        kind,
        is_virtual,
        size,
        align,
        enumeration,
        ref steps @ ..,
    ] = facts[..]
    else {
        return None;
    };
    let step = |&code: &usize| match code {
        0 | 1 => Step::Pointer {
            to_const: code == 1,
        },
        _ => Step::Array(code - 2),
    };
    let answer = Answer {
        offset,
        steps: steps.iter().map(step).collect(),
        layout: KINDS.get(kind).map(|&kind| Layout::new(kind, size, align)),
        has_virtual_functions: is_virtual == 1,
        enumeration: enumeration.checked_sub(2),
    };
    Some((number, answer))
}
