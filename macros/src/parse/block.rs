//! Finds the functions and statics in what `#[kernel]` is attached to.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Abi, AttrStyle, ForeignItem, ForeignItemFn, ForeignItemStatic, Item, ItemFn, Safety, Token,
};

use crate::errors::Errors;

#[derive(Default)]
pub struct Items {
    pub functions: Vec<ForeignItemFn>,
    pub statics: Vec<ForeignItemStatic>,
}

pub fn items(arguments: TokenStream, item: TokenStream, errors: &mut Errors) -> Items {
    let mut items = Items::default();
    if !arguments.is_empty() {
        errors.at(arguments, "`#[kernel]` takes no arguments; put `#[launch(..)]` or `#[name = \"..\"]` on the function");
    }
    let parsed = syn::parse2(item.clone());
    // A block may be long, so it is read only once.
    if !matches!(parsed, Ok(Item::ForeignMod(_)))
        && let Ok(ForeignItem::Fn(function)) = syn::parse2(item.clone())
    {
        items.functions.push(alone(function, errors));
        return items;
    }
    match parsed {
        Ok(Item::ForeignMod(block)) => {
            check_abi(&block.abi, errors);
            if block.unsafety.is_none() {
                errors.at(
                    &block.abi,
                    "kernels are declared on trust; write `unsafe extern \"C\"`",
                );
            }
            // A doc comment on the block has nowhere to go, as on any extern block.
            let mut shared = block.attrs;
            shared.retain(|attr| !attr.path().is_ident("doc"));
            shared
                .iter_mut()
                .for_each(|attr| attr.style = AttrStyle::Outer);

            for item in block.items {
                if let ForeignItem::Static(mut variable) = item {
                    // `launch`, `launcher` and `min_arch` on a block are for its functions only.
                    let common = shared.iter().filter(|attr| {
                        !["launch", "launcher", "min_arch"]
                            .iter()
                            .any(|name| attr.path().is_ident(name))
                    });
                    variable.attrs.splice(..0, common.cloned());
                    items.statics.push(variable);
                } else if let Some(mut function) = in_block(item, errors) {
                    function.attrs.splice(..0, shared.iter().cloned());
                    items.functions.push(function);
                }
            }
        }
        Ok(Item::Fn(function)) => items.functions.extend(without_body(function, errors)),
        _ => {
            errors.at(
                &item,
                "`#[kernel]` goes on `unsafe extern \"C\" { fn name(..); }` or on `extern \"C\" fn name(..);`",
            );
        }
    }
    items
}

fn alone(function: ForeignItemFn, errors: &mut Errors) -> ForeignItemFn {
    if let Safety::Safe(safe) = function.sig.safety {
        errors.at(safe, "`safe` is a promise, which takes the word `unsafe`; declare this in an `unsafe extern \"C\" { .. }` block");
    }
    match &function.sig.abi {
        Some(abi) => check_abi(abi, errors),
        None => errors.at(
            function.sig.fn_token,
            "a kernel is defined outside Rust; write `extern \"C\" fn`",
        ),
    }
    function
}

fn in_block(item: ForeignItem, errors: &mut Errors) -> Option<ForeignItemFn> {
    match item {
        ForeignItem::Fn(function) => Some(function),
        ForeignItem::Macro(call) => {
            errors.at(call, "`#[kernel]` cannot see through a macro call; let the macro write the whole `#[kernel]` block");
            None
        }
        other => {
            if let Ok(function) = syn::parse2(other.to_token_stream()) {
                return without_body(function, errors);
            }
            errors.at(other, "a `#[kernel]` block holds only declarations like `fn name(..);` and `static NAME: T;`; move this out of it");
            None
        }
    }
}

fn without_body(function: ItemFn, errors: &mut Errors) -> Option<ForeignItemFn> {
    errors.at(
        &function.block,
        "a kernel's body belongs in its .cu file; replace this with `;`",
    );
    let ItemFn {
        attrs, vis, sig, ..
    } = function;
    let end = <Token![;]>::default();
    match syn::parse2(quote!(#(#attrs)* #vis #sig #end)) {
        Ok(ForeignItem::Fn(function)) => Some(function),
        _ => None,
    }
}

fn check_abi(abi: &Abi, errors: &mut Errors) {
    if let Some(name) = abi.name.as_ref().filter(|name| name.value() != "C") {
        errors.at(
            name,
            "write `extern \"C\"`, even for a kernel with C++ linkage",
        );
    }
}
