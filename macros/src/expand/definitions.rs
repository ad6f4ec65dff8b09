//! Generates the C++ structs and enums that a block's types are compared with, as constants.

use std::collections::HashMap;

use kernelbind_manifest::{Definition, Field, Module, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::assertion::layout_tokens;
use super::names::{exact_hash, loose_hash};
use crate::check::contents;
use crate::parse::Lint;

/// The definitions that a block uses, so that it holds each once.
#[derive(Default)]
pub struct Definitions<'a> {
    indices: HashMap<*const Definition, usize>,
    /// In the order of their indices.
    entries: Vec<TokenStream>,
    /// Those that have an index and no entry yet.
    pending: Vec<(&'a Module, &'a Definition)>,
    /// The message of each finding. Its number is one more than its index.
    findings: Vec<String>,
    is_used: bool,
    /// Whether some finding is to be a warning.
    has_warnings: bool,
}

impl<'a> Definitions<'a> {
    /// An expression of type `cpp::Type`.
    pub fn ty(&mut self, module: &'a Module, ty: Type, definition: &Option<String>) -> TokenStream {
        let tokens = self.element(module, ty, &[], definition);
        self.write_pending();
        tokens
    }

    /// An expression of type `Finding`, for the `Declared` constant `declared`.
    pub fn compare(
        &mut self,
        module: &'a Module,
        key: &str,
        declared: &TokenStream,
        intended: &[Lint],
    ) -> TokenStream {
        let index = self.index(module, &module.definitions[key]);
        self.write_pending();
        let comparer = comparer(intended);
        quote!(#comparer.compare(&#declared, #index))
    }

    /// An item that reports the constant expression `finding` at `span`, if it is one that exists.
    pub fn report(&mut self, finding: &TokenStream, span: Span, is_error: bool) -> TokenStream {
        if is_error {
            let fail = quote_spanned!(span=> ::core::panic!("{}", __FINDING.message));
            let name = Ident::new("__FINDING", span);
            return quote!(const _: () = { const #name: __kb::Finding = #finding; if #name.exists() { #fail } };);
        }
        self.has_warnings = true;
        let mismatch = Ident::new("mismatch", span);
        quote!(const _: () = __Contents::<{ #finding.number }>::#mismatch;)
    }

    fn index(&mut self, module: &'a Module, definition: &'a Definition) -> usize {
        let next = self.indices.len();
        *self.indices.entry(definition).or_insert_with(|| {
            self.pending.push((module, definition));
            next
        })
    }

    /// Writing a definition may add those of its fields to the list.
    fn write_pending(&mut self) {
        self.is_used = true;
        while !self.pending.is_empty() {
            for (module, definition) in std::mem::take(&mut self.pending) {
                let entry = self.definition(module, definition);
                self.entries.push(entry);
            }
        }
    }

    fn definition(&mut self, module: &'a Module, definition: &'a Definition) -> TokenStream {
        let (name, size, partial, fields) = match definition {
            Definition::Struct(cpp) if cpp.is_tensor_map() => {
                return quote!(__kb::cpp::Definition::TensorMap);
            }
            Definition::Struct(cpp) => {
                let fields = cpp.fields.iter().map(|field| {
                    self.field(module, field, contents::field_differs(module, cpp, field))
                });
                (&cpp.name, cpp.size, cpp.partial, fields.collect())
            }
            Definition::Array(array) => {
                let only = Field {
                    name: String::new(),
                    offset: 0,
                    spelling: array.spelling.clone(),
                    ty: array.element,
                    dims: array.dims.clone(),
                    definition: array.definition.clone(),
                    overlaps: false,
                };
                let only = self.field(module, &only, contents::array_differs(module, array));
                (&array.spelling, array.size(), false, vec![only])
            }
            Definition::Enum(cpp) => {
                let finding = self.finding(contents::stray_variant(cpp));
                let variants = cpp.variants.iter().map(|variant| {
                    let names = contents::loose_names(variant).into_iter().map(|name| loose_hash(&name));
                    let (value, finding) = (variant.value, self.finding(contents::variant_differs(cpp, variant)));
                    quote!(__kb::cpp::Variant { loose_names: &[#(#names),*], value: #value, finding: #finding })
                });
                return quote!(__kb::cpp::Definition::Enum(__kb::cpp::Enum { variants: &[#(#variants),*], finding: #finding }));
            }
        };
        quote!(__kb::cpp::Definition::Struct(__kb::cpp::Struct { name: #name, size: #size, partial: #partial, fields: &[#(#fields),*] }))
    }

    fn field(&mut self, module: &'a Module, field: &Field, message: String) -> TokenStream {
        let Field {
            name,
            offset,
            overlaps,
            ..
        } = field;
        let (exact_name, loose_name) = (exact_hash(name), loose_hash(name));
        let ty = self.element(module, field.ty, &field.dims, &field.definition);
        let (spelling, advice) = (contents::spelling(field), contents::advice(module, field));
        let is_padding = contents::is_padding(field);
        let finding = self.finding(message);
        quote! {
            __kb::cpp::Field {
                name: #name, exact_name: #exact_name, loose_name: #loose_name, offset: #offset, ty: #ty,
                overlaps: #overlaps, is_padding: #is_padding, spelling: #spelling, advice: #advice, finding: #finding,
            }
        }
    }

    fn element(
        &mut self,
        module: &'a Module,
        ty: Type,
        dims: &[usize],
        key: &Option<String>,
    ) -> TokenStream {
        let layout = layout_tokens(contents::own_layout(ty));
        let is_pointer = !matches!(ty, Type::Value(_));
        let definition = match module.definition(key) {
            Some(definition) => {
                let index = self.index(module, definition);
                quote!(__kb::Some(#index))
            }
            None => quote!(::core::option::Option::None),
        };
        quote!(__kb::cpp::Type { layout: #layout, dims: &[#(#dims),*], is_pointer: #is_pointer, definition: #definition })
    }

    fn finding(&mut self, message: String) -> TokenStream {
        let number = self.findings.len() + 1;
        let tokens = quote!(__kb::Finding { number: #number, message: #message });
        self.findings.push(message);
        tokens
    }
}

/// An expression of type `Comparer`.
pub fn comparer(intended: &[Lint]) -> TokenStream {
    let [struct_fields, enum_values] =
        [Lint::StructFields, Lint::EnumValues].map(|lint| !intended.contains(&lint));
    quote!(__kb::Comparer { definitions: __DEFINITIONS, struct_fields: #struct_fields, enum_values: #enum_values })
}

impl ToTokens for Definitions<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        if !self.is_used {
            return;
        }
        let entries = &self.entries;
        tokens.extend(quote!(const __DEFINITIONS: &[__kb::cpp::Definition] = &[#(#entries),*];));
        if !self.has_warnings {
            return;
        }
        // The compiler warns of a deprecated constant only where a finding's number selects it.
        let findings = self.findings.iter().zip(1usize..).map(|(message, number)| {
            quote!(impl __Contents<#number> { #[deprecated = #message] const mismatch: () = (); })
        });
        tokens.extend(quote! {
            struct __Contents<const NUMBER: ::core::primitive::usize>;
            impl __Contents<0> { const mismatch: () = (); }
            #(#findings)*
        });
    }
}
