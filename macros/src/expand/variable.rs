//! Generates the module of a `static`, which stands for a `__device__` or `__constant__` variable.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{ForeignItemStatic, Safety};

use super::assertion::{compile_errors, layout_tokens};
use super::definitions::Definitions;
use super::paths::{as_generated, for_child_module};
use super::sources::{Sources, symbol};
use crate::check::VariableBinding;
use crate::parse::Variable;

/// The public module. Without a binding, its functions panic.
pub fn module(declared: &Variable, binding: Option<&VariableBinding<'_>>) -> TokenStream {
    let (cfgs, ForeignItemStatic { attrs, vis, .. }) = (&declared.cfgs, &declared.item);
    let (ident, errors) = (
        as_generated(&declared.item.ident),
        compile_errors(&declared.errors, cfgs),
    );
    let (ty, element) = (
        for_child_module(&declared.item.ty),
        for_child_module(declared.element()),
    );
    let summary = binding.map(|VariableBinding { variable, .. }| {
        let space = if variable.constant {
            "__constant__"
        } else {
            "__device__"
        };
        let line = format!(
            " The `{space}` variable `{}`. Each use is ordered against the kernels that use it.",
            variable.name
        );
        quote!(#[doc = ""] #[doc = #line])
    });
    let [get, set, copy_from, copy_to] = [
        quote!(get(stream)),
        quote!(set(stream, value)),
        quote!(copy_from(stream, from)),
        quote!(copy_to(stream, to)),
    ]
    .map(|call| match binding {
        Some(_) => quote!(__Variable::__variable().#call),
        None => quote!(::kernelbind::__private::not_built()),
    });
    let (safety, unsafety) = match declared.item.safety {
        Safety::Safe(_) => Default::default(),
        _ => (
            quote!(#[doc = "\n # Safety\n\n Every `safe` kernel that reads the variable is still safe with this value."]),
            quote!(unsafe),
        ),
    };
    quote! {
        #errors
        #(#cfgs)*
        #(#attrs)*
        #summary
        #vis mod #ident {
            use super::*;
            pub(super) struct __Variable;

            /// Waits for the last write, and returns the value on the stream's device.
            #[track_caller]
            pub fn get(stream: &::kernelbind::Stream) -> ::kernelbind::Result<#ty> { #get }

            /// Queues a write of the value on the stream's device.
            #safety
            #[track_caller]
            pub #unsafety fn set(stream: &::kernelbind::Stream, value: &#ty) -> ::kernelbind::Result<()> { #set }

            /// Queues a copy to the variable from a slice of its size.
            #safety
            #[track_caller]
            pub #unsafety fn copy_from(stream: &::kernelbind::Stream, from: &::kernelbind::Slice<#element>) -> ::kernelbind::Result<()> { #copy_from }

            /// Queues a copy of the variable to a slice of its size.
            #[track_caller]
            pub fn copy_to(stream: &::kernelbind::Stream, to: &mut ::kernelbind::Slice<#element>) -> ::kernelbind::Result<()> { #copy_to }
        }
    }
}

/// The private code beside the module: the assertion on the type, and the variable's static.
pub fn implementation<'a>(
    declared: &Variable,
    binding: &VariableBinding<'a>,
    sources: &mut Sources<'a>,
    definitions: &mut Definitions<'a>,
) -> TokenStream {
    let VariableBinding {
        module,
        variable,
        layout,
        mismatch,
    } = binding;
    let ForeignItemStatic { ident, ty, .. } = &declared.item;
    let (cfgs, element, size) = (&declared.cfgs, declared.element(), variable.size);
    let (name, symbol, source) = (
        ident.unraw().to_string(),
        symbol(&variable.symbol),
        sources.name(Some(module)),
    );

    // An array may also stand for a struct.
    let fits = layout.map(layout_tokens).into_iter().map(|layout| {
        quote!((__kb::element_layout::<#element>().fits_element(#layout) || __kb::element_layout::<#ty>().fits_element(#layout)))
    });
    let holds = quote!((::core::mem::size_of::<#ty>() == #size #(&& #fits)*));
    let fail = quote_spanned!(ty.span()=> ::core::panic!("{}", #mismatch));
    let contents = layout
        .zip(variable.definition.as_deref())
        .map(|(layout, key)| {
            // The comparison goes by offset, so an array of structs serves as well as its first element.
            let compared = if layout.indirection == 0 { ty } else { element };
            let compared = quote!(__kb::element_type::<#compared>());
            let finding = definitions.compare(module, key, &compared, &declared.intended);
            let finding = quote!((if #holds { #finding } else { __kb::Finding::NONE }));
            definitions.report(&finding, ty.span(), module.strict)
        });
    quote! {
        #(#cfgs)*
        const _: () = {
            if !#holds {
                #fail
            }
            #contents
            impl #ident::__Variable {
                fn __variable() -> &'static __kb::Variable<#ty> {
                    static VARIABLE: __kb::Variable<#ty> = __kb::Variable::new(#name, #symbol, &#source);
                    &VARIABLE
                }
            }
        };
    }
}
