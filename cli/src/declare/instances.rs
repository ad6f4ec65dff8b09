//! Tells apart the instances of a template, and the overloads of a name, by what differs between them.

use std::collections::HashSet;

use kernelbind_manifest::Kernel;

use super::names::{self, LONGEST};

/// For each of `kernels`, which share a name, the words to put after that name.
pub fn suffixes(kernels: &[&Kernel]) -> Vec<String> {
    let mut columns = Vec::new();
    let names: Vec<&str> = kernels.iter().map(|kernel| &*kernel.name).collect();
    add_differences(&names, &mut columns);

    let count = distinct(&columns, kernels.len());
    if count < kernels.len() {
        let longest = kernels.iter().map(|kernel| kernel.params.len()).max();
        for index in 0..longest.unwrap_or(0) {
            let params = kernels.iter().map(|kernel| kernel.params.get(index));
            let types: Vec<&str> = params
                .map(|param| param.map_or("", |it| &it.spelling))
                .collect();
            add_differences(&types, &mut columns);
        }
    }
    let rows = join(&columns, kernels.len());
    if count == kernels.len() && rows.iter().all(|row| row.len() <= LONGEST) {
        return rows;
    }

    // Keep only the columns that tell more kernels apart than those before them.
    let mut needed = Vec::new();
    for column in columns {
        let before = distinct(&needed, kernels.len());
        needed.push(column);
        if distinct(&needed, kernels.len()) == before {
            needed.pop();
        }
    }
    join(&needed, kernels.len())
}

/// A column has one word for each kernel.
fn join(columns: &[Vec<String>], count: usize) -> Vec<String> {
    let row = |index: usize| {
        let words = columns.iter().map(|column| &column[index]);
        let words = words.filter(|word| !word.is_empty());
        words.map(|word| format!("_{word}")).collect()
    };
    (0..count).map(row).collect()
}

fn distinct(columns: &[Vec<String>], count: usize) -> usize {
    HashSet::<String>::from_iter(join(columns, count)).len()
}

/// Adds a column for each place where `texts` differ, looking inside a template that they all name.
fn add_differences(texts: &[&str], columns: &mut Vec<Vec<String>>) {
    if texts.iter().all(|text| *text == texts[0]) {
        return;
    }
    let parts: Vec<_> = texts.iter().map(|text| split(text)).collect();
    let is_same_template = parts
        .iter()
        .all(|part| (part.0, part.2) == (parts[0].0, parts[0].2));
    let longest = parts.iter().map(|part| part.1.len()).max().unwrap_or(0);
    if !is_same_template || longest == 0 {
        columns.push(texts.iter().map(|text| word(text)).collect());
        return;
    }
    for index in 0..longest {
        let arguments = parts
            .iter()
            .map(|part| part.1.get(index).copied().unwrap_or(""));
        add_differences(&arguments.collect::<Vec<_>>(), columns);
    }
}

/// `Pair<int, Box<float>>*` gives `Pair`, the two arguments, and `*`.
fn split(text: &str) -> (&str, Vec<&str>, &str) {
    let Some(open) = text.find('<') else {
        return (text, Vec::new(), "");
    };
    let (mut arguments, mut start, mut depth) = (Vec::new(), open + 1, 0);
    for (at, mark) in text.match_indices(['<', '>', '(', ')', ',']) {
        if depth == 1 && [">", ","].contains(&mark) {
            arguments.push(text[start..at].trim());
            start = at + 1;
            if mark == ">" {
                break;
            }
        }
        match mark {
            "<" | "(" => depth += 1,
            ">" | ")" => depth -= 1,
            _ => {}
        }
    }
    (&text[..open], arguments, &text[start..])
}

/// `(unsigned long)16` gives `16`, `-1` gives `minus_1`, and the enumerator `(Mode)1` gives `mode_1`.
fn word(argument: &str) -> String {
    let cast = argument
        .strip_prefix('(')
        .and_then(|rest| rest.rsplit_once(')'));
    let text = match cast {
        Some((ty, value))
            if ["char", "short", "int", "long"]
                .iter()
                .any(|end| ty.ends_with(end)) =>
        {
            value
        }
        _ => argument,
    };
    // `names::module` would put a word before a leading digit.
    let name = names::module(&format!("x {}", text.replace('-', " minus ")));
    name[1..].trim_start_matches('_').into()
}
