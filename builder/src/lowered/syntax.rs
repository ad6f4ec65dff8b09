//! Takes apart the C declarations that nvcc's front end writes, which have a regular form.

/// A declared name, and the text before it: `("table", "const int *")`.
pub type Declaration<'a> = (&'a str, &'a str);

/// A function's parameter.
pub struct Parameter {
    /// `None` if the source gives it no name.
    pub name: Option<String>,
    /// The text before the name.
    pub ty: String,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

/// The lines of `text` that are not line markers or other directives.
pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n')
        .filter(|line| !matches!(line.as_bytes(), [b'#', ..]))
}

/// Splits `const int table[4] = ...` or `void (*f)(int)` into its name and the text before that.
pub fn declaration(text: &str) -> Option<Declaration<'_>> {
    let text = text.split(" __attribute__").next()?;
    let mut text = text.split(['[', ')', '=', ';']).next()?;
    // In `void f(int)` the parenthesis starts a list of parameters, and the name is before it.
    if let Some((before, after)) = text.split_once('(')
        && !after.starts_with('*')
    {
        text = before;
    }
    let text = text.trim_end();
    let ty = text.trim_end_matches(is_word);
    (ty.len() < text.len()).then(|| (&text[ty.len()..], ty))
}

/// Reads the symbol and the parameters from `... void symbol(float *out, int n){`.
pub fn header(text: &str) -> Option<(String, Vec<Parameter>)> {
    let (list, _) = text.split_once("){")?;
    let (mut params, mut end, mut depth) = (Vec::new(), list.len(), 0);
    for (at, mark) in list.rmatch_indices(['(', ')', ',']) {
        match mark {
            ")" => depth += 1,
            "(" if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => {
                params.push(parameter(list[at + 1..end].trim_start()));
                end = at;
                if mark == "(" {
                    params.reverse();
                    return Some((words(&list[..at]).next_back()?.into(), params));
                }
            }
        }
    }
    None
}

fn parameter(text: &str) -> Parameter {
    // A parameter whose address is taken is written `int __val_param(n)`.
    let text = text.replace("__val_param(", "");
    let (name, ty) = declaration(&text).unwrap_or_default();
    // The compiler makes up names such as `__T13` for unnamed parameters, and for those of a pack.
    let is_made_up = name.strip_prefix("__").is_some_and(|rest| {
        rest.trim_start_matches('T')
            .starts_with(|c: char| c.is_ascii_digit())
    });
    Parameter {
        name: (!name.is_empty() && !is_made_up).then(|| name.into()),
        ty: ty.into(),
    }
}
