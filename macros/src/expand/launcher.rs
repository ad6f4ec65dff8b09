//! Generates the body of a launcher: evaluate the conditions, tag the slices, call the runtime.
//!
//! This is most of what a declaration costs the compiler, so it spells out each early return: a
//! `?` is two trait calls. It names the runtime's private module `__kb`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::Ident;

use super::bounded::bounded;
use super::expression::evaluate;
use super::plans;
use crate::check::Binding;
use crate::parse::expression::Expression;
use crate::parse::model::{Declaration, Host, Param, ParamKind, Shape};

/// The longest tuple that has the runtime's trait `Values`.
const MOST_IN_TUPLE: usize = 16;

/// A local name that no parameter can collide with.
pub fn numbered(name: &str, index: usize) -> Ident {
    format_ident!("__{name}{index}", span = Span::mixed_site())
}

/// Statements that launch `__kernel`, given `__stream`, `__shape` and the tuple `__args`.
pub fn body(declaration: &Declaration, binding: &Binding<'_>) -> TokenStream {
    let (bindings, accesses) = bindings(declaration);
    let (conditions, shape) = (conditions(declaration, binding), shape(declaration));
    let fits_tuple = (1..=MOST_IN_TUPLE).contains(&declaration.kernel_params().count());
    let launch = if fits_tuple && binding.packed.is_empty() && declaration.pointees().is_none() {
        let values = declaration.kernel_params().map(kernel_value);
        quote!(unsafe { __kernel.launch_values(__stream, &__shape, (#(#values,)*), [#(#accesses),*]) })
    } else {
        launch_by_pointers(declaration, binding, &accesses)
    };
    // SAFETY: the assertions and plans match each value to its parameter, the build has shown that
    // reads are only read, and the author or the caller vouches for the rest.
    quote!(#bindings #conditions #shape #launch)
}

/// What the kernel receives for a parameter that is not packed.
pub fn kernel_value(param: &Param) -> TokenStream {
    let ident = &param.ident;
    match param.kind {
        _ if param.is_plain_slice() => quote!(__kb::address(#ident)),
        ParamKind::Slice { .. } => quote!(__kb::Pointer::address(&#ident)),
        _ => quote!(#ident),
    }
}

/// Statements that launch any kernel, by giving the runtime a pointer to each parameter.
fn launch_by_pointers(
    declaration: &Declaration,
    binding: &Binding<'_>,
    accesses: &[TokenStream],
) -> TokenStream {
    // Each value is a local of its own, so the pointers to them last until the driver has read them.
    let (mut values, mut arguments) = (TokenStream::new(), Vec::new());
    for (index, param) in declaration.kernel_params().enumerate() {
        let local = numbered("value", index);
        if binding.packed.contains(&index) {
            arguments.push(quote!(#local));
        } else {
            let value = kernel_value(param);
            values.extend(quote!(let #local = #value;));
            arguments.push(quote!(__kb::argument(&#local)));
        }
    }
    let (packing, accesses) = if binding.packed.is_empty() {
        (quote!(), quote!([#(#accesses),*]))
    } else {
        (packing(declaration, binding, accesses), quote!(__list))
    };

    let launch = match declaration.pointees() {
        None => quote!(launch(__stream, &__shape, #accesses, &mut [#(#arguments),*])),
        Some(Param { ident, .. }) => {
            quote!(launch_listed(__stream, &__shape, &#accesses, &#ident, &mut [#(#arguments),*]))
        }
    };
    quote! {
        #values
        #packing
        unsafe { __kernel.#launch }
    }
}

/// Statements that pack each struct parameter, and put its accesses in `__list` after `accesses`.
pub fn packing(
    declaration: &Declaration,
    binding: &Binding<'_>,
    accesses: &[TokenStream],
) -> TokenStream {
    let packers = match &declaration.type_params()[..] {
        [] => {
            let packers = plans::packers(binding, 0);
            quote!(const { #packers })
        }
        [first, rest @ ..] => {
            let family = &declaration.ident;
            quote!(<#first as #family::Member<#(#rest),*>>::__PACKERS)
        }
    };
    let params: Vec<&Param> = declaration.kernel_params().collect();
    let packs = binding.packed.iter().enumerate().map(|(position, &index)| {
        let (param, name) = (params[index], &params[index].name);
        let (ident, bytes, value) = (&param.ident, numbered("bytes", index), numbered("value", index));
        let size = binding.kernels().map(|kernel| kernel.params[index].ty.layout().size).max();
        let borrow = (!param.is_borrowing_value()).then(|| quote!(&));
        let (mut room, mut place) = (quote!([::core::mem::MaybeUninit::uninit(); #size]), quote!(#bytes));
        if binding.is_passed_by_address(index) {
            (room, place) = (quote!(__kb::Aligned(#room)), quote!(#bytes.0));
        }
        // SAFETY: the packer was made for this parameter's type, and the launcher owns the value.
        quote! {
            let mut #bytes = #room;
            let #value = unsafe { __packers[#position].pack(__kernel, #borrow #ident, #name, &mut #place, &mut __accesses) }?;
        }
    });
    let count = accesses.len();
    quote! {
        let __packers = #packers;
        let mut __list = __kb::Accesses::list::<{ #count + __PACKED_ACCESSES }>();
        let mut __accesses = __kb::Accesses::new(&mut __list);
        #(__accesses.push(#accesses);)*
        #(#packs)*
    }
}

/// Statements that give each parameter its name, and then the access of each slice.
pub fn bindings(declaration: &Declaration) -> (TokenStream, Vec<TokenStream>) {
    let params = &declaration.params;

    // Expressions see a `&mut` slice, or a struct that may hold one, through a shared borrow, which they cannot move.
    let (mut patterns, mut borrows, mut accesses) = (Vec::new(), Vec::new(), Vec::new());
    for (index, param) in declaration.arguments().enumerate() {
        let ident = &param.ident;
        let held = match param.kind {
            ParamKind::Slice {
                mutable: true,
                optional,
            } => {
                let held = numbered("slice", index);
                borrows.push(if optional {
                    quote!(let #ident = #held.as_deref();)
                } else {
                    quote!(let #ident = &*#held;)
                });
                held
            }
            _ if param.is_borrowing_value() => {
                let held = numbered("held", index);
                borrows.push(quote!(let #ident = &#held;));
                held
            }
            _ => ident.clone(),
        };
        if let (ParamKind::Slice { .. }, None) = (param.kind, param.host) {
            let name = &param.name;
            accesses.push(quote!(__kb::Pointer::access(#held, #name)));
        }
        patterns.push(held);
    }

    // An alias needs no access of its own: its slice's access covers the same bytes.
    let aliases = params.iter().filter_map(|param| {
        let (ident, element, name) = (&param.ident, &param.element, param.alias.as_ref()?);
        let target = &params.iter().find(|target| target.ident == *name)?.ident;
        Some(match param.kind {
            ParamKind::Slice { optional: true, .. } => quote!(let #ident = ::core::option::Option::<&::kernelbind::Slice<#element>>::from(#target);),
            _ => quote!(let #ident = #target;),
        })
    });
    let computed = params.iter().filter_map(|param| {
        let (ident, ty) = (&param.ident, &param.ty);
        let value = value(&param.name, param.from.as_ref()?, &quote!(#ty));
        Some(quote!(let #ident = #value;))
    });
    let statements = quote! {
        let (#(#patterns,)*) = __args;
        #(#borrows)*
        #(#aliases)*
        #(#computed)*
    };
    (statements, accesses)
}

/// Statements that return an error at the first condition that does not hold.
pub fn conditions(declaration: &Declaration, binding: &Binding<'_>) -> TokenStream {
    let mut statements = TokenStream::new();
    for condition in &declaration.launch.requires {
        let (text, holds) = (&condition.text, evaluate(condition, &quote!(bool)));
        statements.extend([return_error(quote!(__kernel.require(#text, #holds)))]);
    }
    for param in &declaration.params {
        if let Some(len) = &param.len {
            statements.extend([len_condition(param, len, &declaration.params)]);
        }
        if let Some(align) = &param.align {
            statements.extend([return_error(align_check(&param.ident, &param.name, align))]);
        }
    }
    for (index, param) in declaration.kernel_params().enumerate() {
        if matches!(param.kind, ParamKind::Slice { .. })
            && param.host != Some(Host::Value)
            && binding.takes_reference(index)
        {
            let (ident, name) = (&param.ident, &param.name);
            let check =
                quote!(__kernel.check_len(&#ident, #name, "a C++ reference", __kb::Some(1)));
            statements.extend([return_error(check)]);
        }
    }
    statements
}

/// A statement that returns the error of `check`, which is of type `Result<()>`.
fn return_error(check: TokenStream) -> TokenStream {
    // Moving the error out leaves no `Result` to drop, which would be a call in every launch.
    quote!(if let __kb::Err(__error) = #check { return __kb::Err(__error); })
}

/// The statement for a parameter's `#[len]`. The usual kind has a form that is quicker to compile.
fn len_condition(param: &Param, len: &Expression, params: &[Param]) -> TokenStream {
    let (slice, name, text) = (&param.ident, &param.name, &len.text);
    if param.is_plain_slice()
        && let Some(needed) = bounded(len, params)
    {
        return quote! {
            if let __kb::Some(__shortfall) = __kb::bounded::shortfall(#slice, #needed) {
                return __kernel.too_short(#name, #text, __shortfall);
            }
        };
    }
    return_error(len_check(slice, name, len, params))
}

/// An expression of type `Result<()>` for a slice's `#[len]`. `params` are the parameters that are in scope.
pub fn len_check(
    slice: impl ToTokens,
    name: &str,
    len: &Expression,
    params: &[Param],
) -> TokenStream {
    let text = &len.text;
    let needed = match bounded(len, params) {
        Some(needed) => quote!(__kb::bounded::length(#needed)),
        None => evaluate(len, &quote!(u128)),
    };
    quote!(__kernel.check_len(&#slice, #name, #text, #needed))
}

/// An expression of type `Result<()>` for a slice's `#[align]`.
pub fn align_check(slice: impl ToTokens, name: &str, align: &Expression) -> TokenStream {
    let (text, needed) = (&align.text, evaluate(align, &quote!(u64)));
    quote!(__kernel.check_align(&#slice, #name, #text, #needed))
}

fn shape(Declaration { launch, params, .. }: &Declaration) -> TokenStream {
    let declared = launch
        .shape
        .iter()
        .map(|shape| declared_shape(shape, params));
    let shared = launch
        .shared
        .iter()
        .map(|bytes| size("shared", bytes, params));
    let cluster = launch
        .cluster
        .iter()
        .map(|sides| extent("cluster", sides, params));
    let cooperative = launch
        .cooperative
        .then(|| quote!(let __shape = __shape.cooperative();));
    quote! {
        #(let __shape = match __shape { __kb::Some(__shape) => __shape, _ => #declared };)*
        #(let __shape = __shape.__or_shared(#shared);)*
        #(let __shape = __shape.__or_cluster(#cluster);)*
        #cooperative
    }
}

fn extent(target: &str, sides: &[Expression], params: &[Param]) -> TokenStream {
    let sides = sides.iter().map(|side| size(target, side, params));
    quote!((#(#sides),*))
}

fn declared_shape(shape: &Shape, params: &[Param]) -> TokenStream {
    match shape {
        Shape::Threads { threads, block } => {
            let threads = extent("threads", threads, params);
            let block = block.iter().map(|block| extent("block", block, params));
            quote!(::kernelbind::Shape::threads(#threads)#(.block(#block))*)
        }
        Shape::Grid { grid, block } => {
            let (grid, block) = (extent("grid", grid, params), extent("block", block, params));
            quote!(::kernelbind::Shape::grid(#grid, #block))
        }
    }
}

/// An expression of type `i128`.
fn size(target: &str, expression: &Expression, params: &[Param]) -> TokenStream {
    bounded(expression, params).unwrap_or_else(|| value(target, expression, &quote!(i128)))
}

/// An expression of type `ty`, which returns an error naming `target` if there is no such value.
fn value(target: &str, expression: &Expression, ty: &TokenStream) -> TokenStream {
    let (text, value) = (&expression.text, evaluate(expression, ty));
    quote!(match #value { __kb::Some(__value) => __value, _ => return __kernel.no_value(#target, #text) })
}
