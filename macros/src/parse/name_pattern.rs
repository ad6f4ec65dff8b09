//! Fills in a family's name, such as `cast_{S}_{D}` or `scale<{T}, 4>`.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Token, Type};

use crate::syntax::ungrouped_type;

/// One type in a `#[members]` list: `f32`, or `F8E4M3 as "fp8"`.
pub struct Entry {
    pub ty: Type,
    pub spelling: Option<LitStr>,
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let ty = input.parse()?;
        let keyword: Option<Token![as]> = input.parse()?;
        Ok(Self {
            ty,
            spelling: keyword.map(|_| input.parse()).transpose()?,
        })
    }
}

/// What C++ calls a Rust type, where it differs. A 64-bit integer has two names.
const CPP_NAMES: [(&str, &[&str]); 18] = [
    ("i8", &["signed char", "char"]),
    ("u8", &["unsigned char"]),
    ("i16", &["short"]),
    ("u16", &["unsigned short"]),
    ("i32", &["int"]),
    ("u32", &["unsigned int"]),
    ("i64", &["long", "long long"]),
    ("u64", &["unsigned long", "unsigned long long"]),
    ("isize", &["long", "long long"]),
    ("usize", &["unsigned long", "unsigned long long"]),
    ("f16", &["__half"]),
    ("bf16", &["__nv_bfloat16"]),
    ("f32", &["float"]),
    ("f64", &["double"]),
    ("F8E4M3", &["__nv_fp8_e4m3"]),
    ("F8E5M2", &["__nv_fp8_e5m2"]),
    ("half2", &["__half2"]),
    ("bfloat162", &["__nv_bfloat162"]),
];

/// The names that a member may have, the likeliest first. It has one entry for each type parameter.
pub fn names(
    pattern: &LitStr,
    type_params: &[&Ident],
    entries: &[&Entry],
) -> syn::Result<Vec<String>> {
    let text = pattern.value();
    let mut parts = text.split('{');
    let mut names = vec![parts.next().unwrap_or_default().to_owned()];
    for part in parts {
        let filled = part.split_once('}').and_then(|(key, rest)| {
            Some((
                entries[type_params
                    .iter()
                    .position(|type_param| *type_param == key)?],
                rest,
            ))
        });
        let Some((entry, rest)) = filled else {
            let message = format!(
                "braces in a name hold a type parameter, as in `{{{}}}`",
                type_params[0]
            );
            return Err(Error::new_spanned(pattern, message));
        };
        let spellings = spellings(entry, names[0].contains(['<', '(']))?;
        let longer = names.iter().flat_map(|name| {
            spellings
                .iter()
                .map(move |spelling| format!("{name}{spelling}{rest}"))
        });
        names = longer.collect();
    }
    Ok(names)
}

/// How `entry` is written: as a C++ type, or else as part of an identifier.
fn spellings(entry: &Entry, as_type: bool) -> syn::Result<Vec<String>> {
    if let Some(spelling) = &entry.spelling {
        return Ok(vec![spelling.value()]);
    }
    let last = match ungrouped_type(&entry.ty) {
        Type::Path(path) => path
            .path
            .segments
            .last()
            .filter(|last| last.arguments.is_none()),
        _ => None,
    };
    let Some(name) = last.map(|last| last.ident.unraw().to_string()) else {
        return Err(Error::new_spanned(
            &entry.ty,
            "say how this type is written in the kernel's name: add `as \"..\"`",
        ));
    };
    Ok(match CPP_NAMES.iter().find(|(rust, _)| *rust == name) {
        _ if !as_type => vec![snake_case(&name)],
        Some((_, cpp)) => cpp.iter().map(|&cpp| cpp.into()).collect(),
        None => vec![name],
    })
}

/// `GeluErf` is `gelu_erf`, and `F8E4M3` is `f8e4m3`.
fn snake_case(name: &str) -> String {
    let (mut snake, mut after_lowercase) = (String::new(), false);
    for letter in name.chars() {
        if letter.is_uppercase() && after_lowercase {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
        after_lowercase = letter.is_lowercase();
    }
    snake
}
