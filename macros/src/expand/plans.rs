//! Generates the constants that say how a struct parameter is packed. The compiler evaluates them,
//! and reports any mismatch with the C++ at the parameter's type.

use kernelbind_manifest::{Access, FieldAccess, Type};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::definitions::{Definitions, comparer};
use super::warning::warning_if;
use crate::check::{Binding, TypeAssertion, is_strict};
use crate::parse::model::{Declaration, Param};

/// Every member's plans, and `__PACKED_ACCESSES`, the most accesses that one member's plans have.
pub fn plans<'a>(
    declaration: &Declaration,
    binding: &Binding<'a>,
    definitions: &mut Definitions<'a>,
) -> TokenStream {
    if binding.packed.is_empty() {
        return quote!();
    }
    let params: Vec<&Param> = declaration.kernel_params().collect();
    let (mut items, mut counts, mut all) = (TokenStream::new(), Vec::new(), Vec::new());
    for (number, member) in binding.members.iter().enumerate() {
        let Some(member) = member else {
            continue;
        };
        for packed in &member.packed {
            items.extend(plan(
                declaration,
                params[packed.index],
                packed,
                number,
                definitions,
            ));
        }
        let names = names(binding, number);
        counts.push(quote!(#(#names.accesses)+*));
        all.extend(names);
    }
    let bare_address = binding
        .bare_address
        .iter()
        .map(|warning| warning_if(warning, &quote!(#(#all.has_bare_address)||*)));
    quote! {
        #items
        #(#bare_address)*
        const __PACKED_ACCESSES: ::core::primitive::usize = __kb::largest(&[#(#counts),*]);
    }
}

/// The names of one member's plans.
pub fn names(binding: &Binding<'_>, member: usize) -> Vec<Ident> {
    binding
        .packed
        .iter()
        .map(|&index| name("PLAN", member, index))
        .collect()
}

/// For each packed parameter of one member, an expression of type `Part`.
pub fn parts(binding: &Binding<'_>, member: usize) -> Vec<TokenStream> {
    let types = binding
        .packed
        .iter()
        .map(|&index| name("TYPE", member, index));
    types.map(|ty| quote!(#ty.part)).collect()
}

/// An expression of type `&[Packer]`, with one entry for each packed parameter.
pub fn packers(binding: &Binding<'_>, member: usize) -> TokenStream {
    let packers = binding.packed.iter().map(|&index| {
        if binding.members[member].is_none() {
            return quote!(__kb::Packer::ABSENT);
        }
        let (ty, plan) = (name("TYPE", member, index), name("PLAN", member, index));
        quote!(#ty.packer(&{ #plan.slots }))
    });
    quote!(&[#(#packers),*])
}

fn name(what: &str, member: usize, index: usize) -> Ident {
    format_ident!("__{what}_{member}_{index}")
}

fn plan<'a>(
    declaration: &Declaration,
    param: &Param,
    packed: &TypeAssertion<'a>,
    member: usize,
    definitions: &mut Definitions<'a>,
) -> TokenStream {
    let TypeAssertion {
        module, cpp, ty, ..
    } = packed;
    let (described, plan) = (
        name("TYPE", member, packed.index),
        name("PLAN", member, packed.index),
    );
    let (name, kernel, mismatch) = (&param.name, packed.kernel(), packed.message(param));
    // A launcher may take the struct by its address. The assertion then has the struct's own layout.
    let is_struct = packed.layout == cpp.ty.layout();
    let cpp_type = if is_struct {
        Type::Value(packed.layout)
    } else {
        cpp.ty
    };
    let cpp_type = definitions.ty(module, cpp_type, &cpp.definition);
    let verdicts = cpp
        .fields
        .iter()
        .map(|field| verdict(field, declaration.is_launcher));
    let (vouched_read_only, comparer) = (param.vouched_read_only, comparer(&declaration.intended));

    let span = param.ty.span();
    let error = Ident::new("__error", span);
    let fail = quote_spanned!(span=> ::core::panic!("{}", #error));
    let finding = definitions.report(&quote!(#plan.finding), span, is_strict(declaration, module));
    quote! {
        const #described: __kb::ArgumentType = __kb::ArgumentType::of::<#ty>();
        const #plan: __kb::Plan<{ #described.part.slots() }> = __kb::Plan::new(&#described.part, &__kb::Parameter {
            name: #name, kernel: #kernel, ty: #cpp_type, mismatch: #mismatch, verdicts: &[#(#verdicts),*],
            vouched_read_only: #vouched_read_only, comparer: #comparer,
        });
        const _: () = if let __kb::Some(#error) = #plan.error() { #fail };
        #finding
    }
}

fn verdict(field: &FieldAccess, is_launcher: bool) -> TokenStream {
    let FieldAccess { offset, used, .. } = field;
    // A launcher's tags are checked as it runs, so any tag passes here.
    let access = if is_launcher {
        Access::ReadOnly
    } else {
        field.access
    };
    let access = format_ident!("{}", format!("{access:?}"));
    let place = field
        .store
        .as_ref()
        .map_or(String::new(), |line| format!(" at {line}"));
    quote!(__kb::cpp::Verdict { offset: #offset, access: __kb::cpp::Access::#access, place: #place, used: #used })
}
