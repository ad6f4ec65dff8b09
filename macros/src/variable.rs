//! A `static` in a block: a `__device__` or `__constant__` variable, from its tokens to its module.

use kernelbind_manifest::{self as cpp, Kind, Layout, Module};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, ForeignItemStatic, LitStr, Safety, Type};

use crate::attributes::{is_passed_on, string};
use crate::catalog::{Catalog, NOT_BUILT};
use crate::errors::{Errors, text, type_text};
use crate::lookup;
use crate::model::ParamKind;
use crate::parameter::{layout_tokens, suggestion};
use crate::parse::ungrouped;
use crate::paths::{as_generated, for_child_module};
use crate::sources::{Sources, symbol};

pub struct Variable<'a> {
    /// With only the attributes that go on the module.
    item: ForeignItemStatic,
    cfgs: Vec<Attribute>,
    name: Option<LitStr>,
    source: Option<LitStr>,
    found: Option<(&'a Module, &'a cpp::Variable)>,
    errors: Errors,
}

impl<'a> Variable<'a> {
    pub fn new(mut item: ForeignItemStatic) -> Self {
        let (mut cfgs, mut name, mut source, mut errors) =
            (Vec::new(), None, None, Errors::default());
        for attr in std::mem::take(&mut item.attrs) {
            match &*text(attr.path()) {
                "cfg" => cfgs.push(attr),
                "name" => name = errors.keep(string(&attr, "the C++ name", "ns::variable")),
                "source" => {
                    source = errors.keep(string(&attr, "the end of the path", "kernels.cu"))
                }
                other if is_passed_on(other) => item.attrs.push(attr),
                _ => errors.at(
                    attr,
                    "a variable does not take this attribute; use `name` or `source`",
                ),
            }
        }
        Self {
            item,
            cfgs,
            name,
            source,
            found: None,
            errors,
        }
    }

    /// Finds the C++ variable, or gains an error.
    pub fn bind(&mut self, catalog: Option<&'a Catalog>) {
        match catalog {
            _ if !self.errors.is_empty() => {}
            Some(catalog) => {
                self.found = {
                    let found = self.find(catalog);
                    self.errors.keep(found)
                }
            }
            None => self.errors.at(&self.item.ident, NOT_BUILT),
        }
    }

    fn find(&self, catalog: &'a Catalog) -> syn::Result<(&'a Module, &'a cpp::Variable)> {
        let (name, tokens) = match &self.name {
            Some(name) => (name.value(), name.to_token_stream()),
            None => (
                self.item.ident.unraw().to_string(),
                self.item.ident.to_token_stream(),
            ),
        };
        let sources = lookup::sources(catalog, self.source.as_ref())?;
        let all = sources.iter().flat_map(|&module| {
            module
                .variables
                .iter()
                .map(move |variable| (module, variable))
        });
        let all = all.filter(|(_, variable)| variable.declarable);
        let named: Vec<_> = all
            .clone()
            .filter(|(_, variable)| variable.name == name.trim_start_matches("::"))
            .collect();
        let has_it = |module: &&Module| {
            module
                .variables
                .iter()
                .any(|variable| variable.declarable && variable.name == name)
        };
        let elsewhere: Vec<_> = catalog.modules().iter().filter(has_it).collect();
        let source =
            |module| lookup::suffix(catalog, module).unwrap_or_else(|| module.source.clone());
        let message = match named[..] {
            [only] => return Ok(only),
            [] if !elsewhere.is_empty() => {
                format!(
                    "`{name}` is not in that source; write `#[source = \"{}\"]`",
                    source(elsewhere[0])
                )
            }
            [] => {
                let distance =
                    |other: &str| strsim::osa_distance(&other.to_lowercase(), &name.to_lowercase());
                match all
                    .map(|(_, variable)| &variable.name)
                    .min_by_key(|other| distance(other))
                {
                    Some(nearest) => format!(
                        "no variable `{name}` was compiled; did you mean `#[name = \"{nearest}\"]`?"
                    ),
                    None => format!(
                        "no variable `{name}` was compiled; define it as `__device__` or `__constant__` outside any function"
                    ),
                }
            }
            [(module, _), ..] => format!(
                "`{name}` is in more than one source; choose one, as in `#[source = \"{}\"]`",
                source(module)
            ),
        };
        Err(syn::Error::new_spanned(tokens, message))
    }

    /// The type inside all its arrays.
    fn element(&self) -> &Type {
        let mut ty = &*self.item.ty;
        while let Type::Array(array) = ungrouped(ty) {
            ty = &array.elem;
        }
        ty
    }

    /// All that its users see.
    pub fn module(&self) -> TokenStream {
        let (Self { cfgs, .. }, ForeignItemStatic { attrs, vis, .. }) = (self, &self.item);
        let (ident, errors) = (as_generated(&self.item.ident), self.errors.to_tokens(cfgs));
        let (ty, element) = (
            for_child_module(&self.item.ty),
            for_child_module(self.element()),
        );
        let summary = self.found.map(|(_, variable)| {
            let space = if variable.constant { "__constant__" } else { "__device__" };
            let line = format!(" The `{space}` variable `{}`. Each use is ordered against the kernels that use it.", variable.name);
            quote!(#[doc = ""] #[doc = #line])
        });
        let [get, set, copy_from, copy_to] = [
            quote!(get(stream)),
            quote!(set(stream, value)),
            quote!(copy_from(stream, from)),
            quote!(copy_to(stream, to)),
        ]
        .map(|call| match self.found {
            Some(_) => quote!(__Variable::__variable().#call),
            None => quote!(::kernelbind::__private::not_built()),
        });
        let (safety, unsafety) = match self.item.safety {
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

    /// The private half of the module, with the assertion on its type.
    pub fn implementation(&self, sources: &mut Sources<'a>) -> Option<TokenStream> {
        let ((module, variable), ForeignItemStatic { ident, ty, .. }) = (self.found?, &self.item);
        let (cfgs, element, size) = (&self.cfgs, self.element(), variable.size);
        let (name, symbol, source) = (
            ident.unraw().to_string(),
            symbol(&variable.symbol),
            sources.name(Some(module)),
        );

        let layout = variable.ty.map(|ty| match ty {
            cpp::Type::Value(layout) => layout,
            cpp::Type::Pointer(layout) | cpp::Type::ConstPointer(layout) => Layout {
                indirection: layout.indirection + 1,
                ..layout
            },
        });
        let layout = layout.filter(|layout| layout.kind != Kind::Unsupported);
        // An array may also stand for a struct.
        let fits = layout.map(layout_tokens).into_iter().map(|layout| {
            quote!((__kb::element_layout::<#element>().fits_element(#layout) || __kb::element_layout::<#ty>().fits_element(#layout)))
        });
        let advice = match (layout, &variable.spelling) {
            (Some(layout), Some(spelling)) => {
                let (one, each) = (
                    suggestion(ParamKind::Value, layout),
                    if layout.indirection > 0 {
                        8
                    } else {
                        layout.size
                    },
                );
                match size / each.max(1) {
                    1 => format!("is one `{spelling}`; write {one}"),
                    count => {
                        format!("is {count} of `{spelling}`; write an array of {count}, each {one}")
                    }
                }
            }
            _ => format!("has {size} bytes; write a type of that size"),
        };
        let message = format!(
            "`{name}` is declared as `{}`, but the variable {advice}",
            type_text(ty)
        );
        let fail = quote_spanned!(ty.span()=> ::core::panic!("{}", #message));
        Some(quote! {
            #(#cfgs)*
            const _: () = {
                if !(::core::mem::size_of::<#ty>() == #size #(&& #fits)*) {
                    #fail
                }
                impl #ident::__Variable {
                    fn __variable() -> &'static __kb::Variable<#ty> {
                        static VARIABLE: __kb::Variable<#ty> = __kb::Variable::new(#name, #symbol, &#source);
                        &VARIABLE
                    }
                }
            };
        })
    }
}
