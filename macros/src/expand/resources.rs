//! Generates the impl of `#[derive(Resources)]`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, parse_quote};

use crate::parse::derive::{Resources, Variant};

pub fn resources(mut input: Resources) -> TokenStream {
    let loans = Ident::new("loans", Span::mixed_site());
    let (mut arms, mut arms_mut) = (Vec::new(), Vec::new());
    let is_generic = input.generics.type_params().next().is_some();
    let bounds = &mut input.generics.make_where_clause().predicates;
    for Variant { name, fields } in &input.variants {
        let name = name.iter();
        let path = quote!(Self #(::#name)*);
        let mut lent = Vec::new();
        for (index, (member, ty)) in fields.iter().enumerate() {
            if is_generic {
                bounds.push(parse_quote!(#ty: ::kernelbind::Resources));
            }
            lent.push((
                member,
                format_ident!("field{index}", span = Span::mixed_site()),
                ty,
            ));
        }
        let pattern = lent
            .iter()
            .map(|(member, local, _)| quote!(#member: #local));
        let pattern = quote!(#path { #(#pattern,)* .. });
        for (arms, method) in [(&mut arms, quote!(lend)), (&mut arms_mut, quote!(lend_mut))] {
            let calls = lent.iter().map(|(_, local, ty)| quote_spanned!(ty.span()=> <#ty as ::kernelbind::Resources>::#method(#local, #loans);));
            arms.push(quote!(#pattern => { #(#calls)* }));
        }
    }

    let (name, (parameters, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    // A reference to an enum with no variants does not count as empty.
    let this = if arms.is_empty() {
        quote!(*self)
    } else {
        quote!(self)
    };
    quote! {
        #[automatically_derived]
        impl #parameters ::kernelbind::Resources for #name #arguments #bounds {
            fn lend<'loans>(&'loans self, #loans: &mut ::kernelbind::Loans<'loans>) {
                match #this { #(#arms)* }
            }

            fn lend_mut<'loans>(&'loans mut self, #loans: &mut ::kernelbind::Loans<'loans>) {
                match #this { #(#arms_mut)* }
            }
        }
    }
}
