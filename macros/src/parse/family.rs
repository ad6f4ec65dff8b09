//! Lists the kernels that a declaration stands for: itself, or the rows of its `#[members]`.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Ident, LitStr, Token, Type, bracketed, token};

use super::arch::Arch;
use super::model::{Declaration, Member};
use super::name_pattern::{self, Entry};
use crate::syntax::{mentions, type_text};

/// One `#[members(..)]`, which stands for every combination of its lists.
#[derive(Default)]
struct Row {
    lists: Vec<(Ident, Vec<Entry>)>,
    name: Option<LitStr>,
    min_arch: Option<Arch>,
}

pub fn members(
    declaration: &Declaration,
    name: Option<&LitStr>,
    min_arch: Option<&Arch>,
    rows: &[Attribute],
) -> syn::Result<Vec<Member>> {
    let (ident, type_params) = (&declaration.ident, declaration.type_params());
    match (type_params.first(), rows.first()) {
        (None, None) => {
            return Ok(vec![Member {
                types: Vec::new(),
                names: vec![name.map_or_else(|| ident.unraw().to_string(), LitStr::value)],
                tokens: name.map_or_else(|| ident.to_token_stream(), LitStr::to_token_stream),
                min_arch: min_arch.cloned(),
            }]);
        }
        (None, Some(row)) => {
            return Err(Error::new_spanned(
                row,
                format!("`#[members]` is for a generic declaration; write `fn {ident}<T>(..)`"),
            ));
        }
        (Some(type_param), None) => {
            return Err(Error::new_spanned(
                type_param,
                format!(
                    "a generic declaration lists its kernels; add `#[members({type_param} = [f32, f64])]`"
                ),
            ));
        }
        (Some(_), Some(_)) => {}
    }

    let usual = type_params
        .iter()
        .fold(ident.unraw().to_string(), |name, type_param| {
            format!("{name}_{{{type_param}}}")
        });
    let usual = LitStr::new(&usual, ident.span());
    let (mut members, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for attr in rows {
        let row: Row = attr.parse_args()?;
        let name = row.name.as_ref().or(name).unwrap_or(&usual);
        let lists = row.in_order(&type_params, attr)?;
        // Members that differ only in a type that nothing checks would all run one kernel.
        for (type_param, list) in type_params.iter().zip(&lists) {
            let is_checked = declaration
                .kernel_params()
                .any(|param| mentions(param.element.to_token_stream(), type_param));
            if list.len() > 1 && !is_checked && !name.value().contains(&format!("{{{type_param}}}"))
            {
                return Err(Error::new_spanned(
                    name,
                    format!(
                        "every `{type_param}` would get the same kernel; put `{{{type_param}}}` in this name"
                    ),
                ));
            }
        }
        for entries in combinations(&lists) {
            let types: Vec<Type> = entries.iter().map(|entry| entry.ty.clone()).collect();
            let tokens = types[types.len() - 1].to_token_stream();
            let listed = types.iter().map(type_text).collect::<Vec<_>>().join(", ");
            if !seen.insert(listed.clone()) {
                return Err(Error::new_spanned(
                    tokens,
                    format!("`{ident}<{listed}>` is listed twice; keep one"),
                ));
            }
            members.push(Member {
                names: name_pattern::names(name, &type_params, &entries)?,
                min_arch: row.min_arch.as_ref().or(min_arch).cloned(),
                types,
                tokens,
            });
        }
    }
    Ok(members)
}

fn combinations<'a>(lists: &[&'a [Entry]]) -> Vec<Vec<&'a Entry>> {
    lists.iter().fold(vec![Vec::new()], |heads, list| {
        let longer = heads
            .iter()
            .flat_map(|head| list.iter().map(move |entry| [&head[..], &[entry]].concat()));
        longer.collect()
    })
}

impl Row {
    /// The list for each of `type_params`.
    fn in_order(&self, type_params: &[&Ident], attr: &Attribute) -> syn::Result<Vec<&[Entry]>> {
        if let Some((key, _)) = self
            .lists
            .iter()
            .find(|(key, _)| !type_params.contains(&key))
        {
            let type_params: String = type_params
                .iter()
                .map(|type_param| format!("`{type_param}`, "))
                .collect();
            return Err(Error::new_spanned(
                key,
                format!("unknown setting; use {type_params}`name` or `min_arch`"),
            ));
        }
        let list = |type_param: &&Ident| match self.lists.iter().find(|(key, _)| key == *type_param)
        {
            Some((_, list)) if !list.is_empty() => Ok(&list[..]),
            _ => Err(Error::new_spanned(
                attr,
                format!(
                    "this gives no type for `{type_param}`; add `{type_param} = [..]` with at least one"
                ),
            )),
        };
        type_params.iter().map(list).collect()
    }
}

impl Parse for Row {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (mut row, mut keys) = (Self::default(), Vec::new());
        while !input.is_empty() {
            if !input.peek2(Token![=]) {
                return Err(input.error("write members as `#[members(T = [f32, f64])]`"));
            }
            let key: Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            if keys.contains(&key) {
                return Err(Error::new_spanned(
                    &key,
                    format!("`{key}` is given twice; keep one"),
                ));
            }
            keys.push(key.clone());
            if key == "name" {
                row.name = Some(input.parse()?);
            } else if key == "min_arch" {
                row.min_arch = Some(Arch::new(&input.parse()?)?);
            } else if input.peek(token::Bracket) {
                let list;
                bracketed!(list in input);
                let list = Punctuated::<Entry, Token![,]>::parse_terminated(&list)?;
                row.lists.push((key, list.into_iter().collect()));
            } else {
                row.lists.push((key, vec![input.parse()?]));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(row)
    }
}
