//! Embeds the code that a block of declarations uses.

use std::ffi::CString;

use kernelbind_manifest::{FOLDER, Module};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};

/// The sources that a block uses, so that it embeds each once. `None` has the absent kernels.
#[derive(Default)]
pub struct Sources<'a>(Vec<Option<&'a Module>>);

impl<'a> Sources<'a> {
    /// The name of the static that holds `module`.
    pub fn name(&mut self, module: Option<&'a Module>) -> Ident {
        let address = |module: Option<&Module>| module.map(std::ptr::from_ref);
        let known = self
            .0
            .iter()
            .position(|known| address(*known) == address(module));
        name(known.unwrap_or_else(|| {
            self.0.push(module);
            self.0.len() - 1
        }))
    }
}

impl ToTokens for Sources<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for (index, module) in self.0.iter().enumerate() {
            let images = module
                .iter()
                .flat_map(|module| &module.images)
                .map(|image| {
                    let (arch, id, ptx) = (&image.arch, &image.file, bytes(&image.file));
                    let cubin = match image.cubin.as_deref().map(bytes) {
                        Some(cubin) => quote!(__kb::Some(#cubin)),
                        None => quote!(::core::option::Option::None),
                    };
                    quote!(__kb::Image { arch: #arch, id: #id, ptx: #ptx, cubin: #cubin })
                });
            let name = name(index);
            tokens.extend(
                quote!(static #name: __kb::Module = __kb::Module { images: &[#(#images),*] };),
            );
        }
    }
}

fn name(index: usize) -> Ident {
    format_ident!("__SOURCE_{index}")
}

fn bytes(file: &str) -> TokenStream {
    let path = format!("/{FOLDER}/{file}");
    quote!(::core::include_bytes!(
        ::core::concat!(::core::env!("OUT_DIR"), #path)
    ))
}

/// A symbol of the PTX, as the driver takes it.
pub fn symbol(name: &str) -> Literal {
    Literal::c_string(&CString::new(name).unwrap_or_default())
}
