//! Reads the attributes of a function and of its parameters.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Token};

use super::arch::Arch;
use super::expression::{self, Expression};
use super::model::{Declaration, Launch, Param, ParamKind, Shape};
use super::{family, lint};
use crate::errors::Errors;
use crate::syntax::{mentions, text, ungrouped};

/// The attributes that are copied to the generated module.
const PASSED_ON: [&str; 7] = [
    "doc",
    "cfg_attr",
    "allow",
    "warn",
    "deny",
    "expect",
    "deprecated",
];

pub fn on_function(attrs: Vec<Attribute>, declaration: &mut Declaration) {
    let errors = &mut declaration.errors;
    let (mut settings, mut rows, mut name, mut min_arch) = (Vec::new(), Vec::new(), None, None);
    for attr in attrs {
        match &*text(attr.path()) {
            "cfg" => declaration.cfgs.push(attr),
            "cfg_attr" if sets_our_attribute(&attr.meta) => errors.at(
                attr,
                "`#[kernel]` cannot see through this `#[cfg_attr]`; declare the function twice, each under its own `#[cfg(..)]`",
            ),
            name if is_passed_on(name) => {
                declaration.attrs.push(attr)
            }
            "launch" => match attr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            {
                Ok(list) => settings.extend(list),
                Err(_) => errors.at(
                    attr,
                    "write settings as `#[launch(key = value, ..)]`, such as `threads = n`",
                ),
            },
            "name" if name.is_some() => errors.at(&attr, "`#[name]` is given twice; keep one"),
            "name" => name = errors.keep(string(&attr, "the C++ name", "ns::kernel")),
            // The block's attributes come first, so the function's own replace them.
            "source" => declaration.origin.source = errors.keep(source(&attr)),
            "build" => declaration.origin.build = errors.keep(build(&attr)),
            "intended" => declaration.intended.extend(lint::intended(&attr, errors)),
            "min_arch" => min_arch = errors.keep(string(&attr, "the architecture", "sm_80").and_then(|name| Arch::new(&name))),
            "members" => rows.push(attr),
            _ => errors.at(
                attr,
                "a kernel does not take this attribute; use `launch`, `launcher`, `name`, `members`, `source`, `build`, `min_arch` or `intended`",
            ),
        }
    }
    declaration.launch = launch(settings, errors);
    if errors.is_empty() {
        let members = family::members(declaration, name.as_ref(), min_arch.as_ref(), &rows);
        declaration.members = declaration.errors.keep(members).unwrap_or_default();
    }
}

pub fn source(attr: &Attribute) -> syn::Result<LitStr> {
    string(attr, "the end of the path", "kernels.cu")
}

pub fn build(attr: &Attribute) -> syn::Result<LitStr> {
    string(attr, "the name that build.rs gave", "fast")
}

/// The value of `#[key = "value"]`.
pub fn string(attr: &Attribute, what: &str, example: &str) -> syn::Result<LitStr> {
    match attr
        .meta
        .require_name_value()
        .map(|pair| ungrouped(&pair.value))
    {
        Ok(Expr::Lit(ExprLit {
            lit: Lit::Str(value),
            ..
        })) => Ok(value.clone()),
        _ => {
            let message = format!(
                "write {what} as a string literal: `#[{} = \"{example}\"]`",
                text(attr.path())
            );
            Err(syn::Error::new_spanned(attr, message))
        }
    }
}

/// Whether a `cfg_attr` holds anything that would have to be read here.
fn sets_our_attribute(cfg_attr: &Meta) -> bool {
    let Meta::List(list) = cfg_attr else {
        return false;
    };
    let held = list.parse_args_with(|input: ParseStream<'_>| {
        while !input.peek(Token![,]) {
            input.parse::<TokenTree>()?;
        }
        input.parse::<Token![,]>()?;
        Punctuated::<Meta, Token![,]>::parse_terminated(input)
    });
    held.into_iter()
        .flatten()
        .any(|meta| match &*text(meta.path()) {
            "cfg_attr" => sets_our_attribute(&meta),
            name => !is_passed_on(name),
        })
}

pub fn is_passed_on(name: &str) -> bool {
    PASSED_ON.contains(&name) || name.starts_with("rustfmt::")
}

fn launch(settings: Vec<Meta>, errors: &mut Errors) -> Launch {
    let mut launch = Launch::default();
    let (mut threads, mut grid, mut block, mut shared, mut cluster) =
        (None, None, None, None, None);
    for setting in settings {
        let key = text(setting.path());
        let slot = match &*key {
            "threads" => &mut threads,
            "grid" => &mut grid,
            "block" => &mut block,
            "shared" => &mut shared,
            "cluster" => &mut cluster,
            "requires" => &mut None,
            "cooperative" => {
                match setting {
                    Meta::Path(_) => launch.cooperative = true,
                    _ => errors.at(setting, "write `cooperative` alone, or leave it out"),
                }
                continue;
            }
            _ => {
                errors.at(
                    setting.path(),
                    "unknown setting; use `threads`, `grid`, `block`, `shared`, `cluster`, `cooperative` or `requires`",
                );
                continue;
            }
        };
        match setting {
            _ if slot.is_some() => errors.at(setting, format!("`{key}` is given twice; keep one")),
            Meta::NameValue(pair) if key == "requires" => {
                launch.requires.push(expression::parse(&pair.value, errors))
            }
            Meta::NameValue(pair) => *slot = Some(pair),
            _ => errors.at(setting, format!("write `{key} = ..`")),
        }
    }

    let all_understood = errors.is_empty();
    launch.shared = shared.map(|pair| expression::parse(&pair.value, errors));
    launch.cluster = cluster.map(|pair| dimensions(&pair.value, errors));
    let sizes = block.as_ref().map(|pair| dimensions(&pair.value, errors));
    launch.shape = match (threads, grid, sizes) {
        (Some(threads), grid, block) => {
            if let Some(grid) = grid {
                errors.at(grid, "`threads` already sets the grid; keep one of the two");
            }
            Some(Shape::Threads {
                threads: dimensions(&threads.value, errors),
                block,
            })
        }
        (None, Some(grid), Some(block)) => Some(Shape::Grid {
            grid: dimensions(&grid.value, errors),
            block,
        }),
        (None, grid, _) => {
            match (grid, block) {
                _ if !all_understood => {}
                (Some(grid), _) => errors.at(grid, "`grid` needs a block size; add `block = ..`"),
                (_, Some(block)) => errors.at(
                    block,
                    "`block` is half a shape; add `grid = ..` or `threads = ..`",
                ),
                (None, None) => {}
            }
            None
        }
    };
    launch
}

fn dimensions(size: &Expr, errors: &mut Errors) -> Vec<Expression> {
    match ungrouped(size) {
        Expr::Tuple(tuple) if (1..=3).contains(&tuple.elems.len()) => tuple
            .elems
            .iter()
            .map(|side| expression::parse(side, errors))
            .collect(),
        Expr::Tuple(_) | Expr::Array(_) => {
            errors.at(size, "write a size as `x`, `(x, y)` or `(x, y, z)`");
            Vec::new()
        }
        _ => vec![expression::parse(size, errors)],
    }
}

pub fn on_param(attrs: Vec<Attribute>, param: &mut Param, errors: &mut Errors) {
    for attr in attrs {
        let name = text(attr.path());
        let slot = match &*name {
            _ if param.kind == ParamKind::Pointees && name != "doc" => {
                errors.at(attr, "`Pointees` takes no attribute; remove this");
                continue;
            }
            "len" => &mut param.len,
            "align" => &mut param.align,
            "from" => &mut param.from,
            "alias" => {
                match attr.parse_args() {
                    _ if param.alias.is_some() => {
                        errors.at(attr, "`#[alias]` is given twice; keep one")
                    }
                    _ if param.kind == ParamKind::Value => errors.at(
                        attr,
                        "`#[alias]` is for slices; for a value write `#[from(..)]`",
                    ),
                    Ok(target) => param.alias = Some(target),
                    Err(_) => errors.at(
                        attr,
                        "write the name of one slice in parentheses: `#[alias(out)]`",
                    ),
                }
                continue;
            }
            "launch_only" => {
                if attr.meta.require_path_only().is_err() {
                    errors.at(attr, "write `#[launch_only]` alone");
                }
                param.is_launch_only = true;
                continue;
            }
            "doc" => {
                param.docs.push(attr);
                continue;
            }
            "unsafe"
                if attr
                    .parse_args::<Ident>()
                    .is_ok_and(|word| word == "read_only") =>
            {
                let is_tensor_map = mentions(
                    param.ty.to_token_stream(),
                    &Ident::new("TensorMap", param.ident.span()),
                );
                if !is_tensor_map && !matches!(param.kind, ParamKind::Slice { mutable: false, .. })
                {
                    errors.at(
                        attr,
                        "`#[unsafe(read_only)]` is for `&[T]` parameters; remove it",
                    );
                }
                param.vouched_read_only = true;
                continue;
            }
            _ => {
                errors.at(attr, "a parameter does not take this attribute; use `#[len(..)]`, `#[align(..)]`, `#[from(..)]`, `#[alias(..)]` or `#[launch_only]`");
                continue;
            }
        };
        let is_value = param.kind == ParamKind::Value;
        match attr.parse_args::<Expr>() {
            _ if slot.is_some() => errors.at(attr, format!("`#[{name}]` is given twice; keep one")),
            _ if is_value && name != "from" => {
                errors.at(
                    attr,
                    format!(
                        "`#[{name}]` is for slices; for a value write `#[launch(requires = ..)]`"
                    ),
                );
            }
            _ if !is_value && name == "from" => errors.at(
                attr,
                "`#[from]` computes numbers; remove it and pass the slice",
            ),
            Ok(bytes) if name == "align" && is_bad_alignment(&bytes) => {
                errors.at(
                    bytes,
                    "an alignment is a power of two, in bytes; write 16, for example",
                );
            }
            Ok(expression) => *slot = Some(expression::parse(&expression, errors)),
            Err(_) => {
                errors.at(
                    &attr,
                    format!("write one expression in parentheses: `#[{name}(..)]`"),
                );
                // With a stand-in, a `#[from]` parameter is still left out of the arguments.
                *slot = Some(expression::parse(&syn::parse_quote!(0), errors));
            }
        }
    }
}

pub fn is_bad_alignment(bytes: &Expr) -> bool {
    matches!(ungrouped(bytes), Expr::Lit(ExprLit { lit: Lit::Int(bytes), .. })
        if !bytes.base10_parse().is_ok_and(u64::is_power_of_two))
}
