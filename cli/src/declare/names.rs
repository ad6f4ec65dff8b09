//! Chooses Rust names for C++ ones.

use std::collections::HashSet;

use heck::{ToSnakeCase, ToUpperCamelCase};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// The keywords that have no raw form.
const FORBIDDEN: &str = "_ crate self Self super";

/// What declarations name, or their modules define. A module or a struct must not hide it.
const IN_USE: &str = "Args ByValue DevicePtr F8E4M3 F8E5M2 Kernel Member Option Params Plain Pointees \
    Slice Stream TensorMap TensorMapMut bf16 bool f16 f32 f64 i8 i16 i32 i64 i128 kernelbind u8 u16 u32 \
    u64 u128 vector";

/// Where the name of a template's instance is cut short.
pub const LONGEST: usize = 60;

/// The names that are taken in one namespace.
pub struct Scope(HashSet<String>);

impl Scope {
    pub fn of_parameters() -> Self {
        Self(FORBIDDEN.split(' ').map(String::from).collect())
    }

    pub fn of_items() -> Self {
        let mut scope = Self::of_parameters();
        scope.0.extend(IN_USE.split(' ').map(String::from));
        scope
    }

    /// Takes the first of `choices` that is free, or else the first with a number after it.
    pub fn take_any(&mut self, choices: &[String]) -> String {
        let free = choices.iter().find(|choice| !self.0.contains(*choice));
        self.take(free.unwrap_or(&choices[0]))
    }

    /// Takes `wanted`, with a number after it if need be.
    pub fn take(&mut self, wanted: &str) -> String {
        let wanted = wanted.replace(|c: char| !c.is_alphanumeric(), "_");
        let joint = if wanted.starts_with(char::is_uppercase) {
            ""
        } else {
            "_"
        };
        let (mut name, mut number) = (wanted.clone(), 1);
        while !self.0.insert(name.clone()) {
            number += 1;
            name = format!("{}{joint}{number}", wanted.trim_end_matches('_'));
        }
        if KEYWORDS.split(' ').any(|keyword| keyword == name) {
            name.insert_str(0, "r#");
        }
        name
    }
}

/// `ns::vectorAdd<float, 4>` gives `vector_add_float_4`.
pub fn module(cpp: &str) -> String {
    let words = words(cpp);
    let snake = words.iter().map(|word| match words.len() {
        1 if !word.contains(char::is_uppercase) => word.to_string(),
        _ => word.to_snake_case(),
    });
    starting_with_a_letter(snake.collect::<Vec<_>>().join("_"), "kernel_")
}

/// `ns::pair<short, int>` gives `PairShortInt`.
pub fn structure(cpp: &str) -> String {
    starting_with_a_letter(words(cpp).join(" ").to_upper_camel_case(), "Struct")
}

/// A field's name: `seqLen` gives `seq_len`.
pub fn field(cpp: &str) -> String {
    if cpp.contains(char::is_uppercase) {
        starting_with_a_letter(cpp.to_snake_case(), "field_")
    } else {
        cpp.into()
    }
}

/// Each enumerator's name, without the words that all of them start with: `MODE_FAST` gives `Fast`.
pub fn variants(cpp: &[&str]) -> Vec<String> {
    let first = cpp.first().copied().unwrap_or_default();
    let prefixes = first.rmatch_indices('_').map(|(at, _)| &first[..=at]);
    let mut shared = prefixes.filter(|prefix| {
        let can_lose = |name: &&str| {
            let rest = name.strip_prefix(prefix);
            rest.is_some_and(|rest| rest.starts_with(char::is_alphabetic))
        };
        cpp.len() > 1 && cpp.iter().all(can_lose)
    });
    let length = shared.next().map_or(0, str::len);
    let name = |cpp: &&str| starting_with_a_letter(cpp[length..].to_upper_camel_case(), "Value");
    cpp.iter().map(name).collect()
}

/// The last namespace of `cpp`, if it has one.
pub fn namespace(cpp: &str) -> Option<&str> {
    cpp.split('<').next()?.rsplit("::").nth(1)
}

/// The words of `cpp`, without namespaces and `const`.
fn words(cpp: &str) -> Vec<&str> {
    let paths = cpp.split(|c: char| !(c.is_alphanumeric() || "_:$".contains(c)));
    let words = paths.filter_map(|path| path.rsplit(':').next());
    let mut length = 0;
    let fits = |word: &&str| {
        let is_first = length == 0;
        length += word.len() + 1;
        is_first || length <= LONGEST
    };
    let words = words.filter(|word| !["", "const"].contains(word));
    words.take_while(fits).collect()
}

fn starting_with_a_letter(name: String, prefix: &str) -> String {
    if name.starts_with(|c: char| !c.is_numeric()) {
        name
    } else {
        format!("{prefix}{name}")
    }
}
