//! Generates the private code of a host launcher: its static, and the body that calls it.

use proc_macro2::TokenStream;
use quote::quote;

use super::launcher::{bindings, conditions, kernel_value, numbered, packing};
use crate::check::{Binding, CompiledKernel};
use crate::parse::model::{Declaration, Param, ParamKind};

/// The function that gives the static of one member, which is called `label`. `structs` describe its packed parameters.
pub fn getter(
    declaration: &Declaration,
    found: CompiledKernel<'_>,
    label: &str,
    structs: &[TokenStream],
) -> TokenStream {
    let entry = &found.kernel.entry;
    let mut kinds = declaration.kernel_params().map(|param| param.kind);
    let stream = kinds.position(|kind| kind == ParamKind::Stream).into_iter();
    let vouched = declaration
        .params
        .iter()
        .filter(|param| param.vouched_read_only);
    let vouched = Vec::from_iter(vouched.map(|param| &param.name));
    let vouched = (!vouched.is_empty()).then(|| quote!(.vouched(&[#(#vouched),*])));
    let structs = (!structs.is_empty()).then(|| quote!(.with_structs(&[#(#structs),*])));
    let foreign = (!found.module.foreign_calls.is_empty()).then(|| quote!(.foreign()));
    let pointees = declaration.pointees().map(|_| quote!(.with_pointees()));
    quote! {
        #[inline(always)]
        fn __kernel() -> &'static __kb::Launcher {
            unsafe extern "C" {
                #[link_name = #entry]
                fn entry(_: *const ::core::ffi::c_void, _: *mut *mut ::core::ffi::c_void, _: *mut ::core::ffi::c_void);
            }
            static LAUNCHER: __kb::Launcher = __kb::Launcher::new(#label, entry)#(.with_stream(#stream))* #vouched #structs #foreign #pointees;
            &LAUNCHER
        }
    }
}

/// Statements that call the launcher `__kernel`, given `__stream` and the tuple `__args`.
pub fn body(declaration: &Declaration, binding: &Binding<'_>) -> TokenStream {
    let (bindings, accesses) = bindings(declaration);
    let conditions = conditions(declaration, binding);

    let (mut values, mut arguments) = (TokenStream::new(), Vec::new());
    for (index, param) in declaration.kernel_params().enumerate() {
        let value = numbered("value", index);
        if param.kind == ParamKind::Stream {
            let ty = &param.ty;
            values.extend(quote!(let _: &#ty = __stream;));
            // The runtime puts the stream's handle here.
            arguments.push(quote!(::core::ptr::null_mut()));
        } else if !binding.packed.contains(&index) {
            let expression = self::value(declaration, param);
            values.extend(quote!(let #value = #expression;));
            arguments.push(quote!(__kb::argument(&#value)));
        } else if binding.is_passed_by_address(index) {
            arguments.push(quote!(__kb::argument(&#value)));
        } else {
            arguments.push(quote!(#value));
        }
    }
    let (packing, mut accesses) = if binding.packed.is_empty() {
        (quote!(), quote!([#(#accesses),*]))
    } else {
        (packing(declaration, binding, &accesses), quote!(__list))
    };
    if let Some(Param { ident, .. }) = declaration.pointees() {
        accesses = quote!(__kb::with_pointees(&#accesses, &#ident));
    }
    // SAFETY: the assertions and plans match each value and the result to the C++, and the author or
    // the caller vouches for the rest.
    quote! {
        #bindings
        #conditions
        #values
        #packing
        unsafe { __kernel.call(__stream, &#accesses, &mut [#(#arguments),*]) }
    }
}

fn value(declaration: &Declaration, param: &Param) -> TokenStream {
    let ident = &param.ident;
    match param.kind {
        // The host code may write, so the pointer comes from the `&mut` itself. Conditions may leave `ident` unused.
        ParamKind::Slice { mutable: true, .. } if param.host.is_some() => {
            let position = declaration
                .arguments()
                .position(|other| other.ident == *ident);
            let held = position.map(|position| numbered("slice", position));
            quote!({ let _ = #ident; __kb::HostPointer::address(#held) })
        }
        ParamKind::Slice { .. } if param.host.is_some() => {
            quote!(__kb::HostPointer::address(#ident))
        }
        _ => kernel_value(param),
    }
}
