//! The last stage: generates code. Nothing here can fail.
//!
//! Each declaration becomes a public module that holds only signatures (`module`), and private code
//! beside that module (`kernel`). The user's expressions go in the private code, which is in the
//! scope of the declaration, so each name in them means what it does to their reader.
//!
//! A user's build runs this code unoptimised, and every token costs time here and in the compiler. The
//! `expand` benchmark measures both.
//!
//! Lints skip what a macro wrote, so this needs no `#[allow]`, which a `#![forbid]` would reject.

mod assertion;
mod bounded;
mod definitions;
mod expression;
mod host;
mod kernel;
mod launcher;
mod module;
mod names;
mod params;
mod paths;
mod plain;
mod plans;
mod resources;
mod shadows;
mod sources;
mod variable;
mod warning;

use proc_macro2::TokenStream;
use quote::quote;

use self::definitions::Definitions;
pub use self::params::params;
pub use self::plain::{by_value, plain};
pub use self::resources::resources;
use self::shadows::Scopes;
use self::sources::Sources;
use crate::check::Bindings;
use crate::parse::Block;

pub fn block(block: &Block, bindings: &Bindings<'_>) -> TokenStream {
    let mut modules = TokenStream::new();
    let mut scopes = Scopes::default();
    let docs = module::SharedDocs::new();
    let mut sources = Sources::default();
    let mut definitions = Definitions::default();
    for (declaration, binding) in block.declarations.iter().zip(&bindings.declarations) {
        modules.extend(module::module(declaration, binding.as_ref(), &docs));
        let Some(binding) = binding else {
            scopes.add_apart(kernel::unbound(declaration));
            continue;
        };
        let mut implement = |import| {
            kernel::implementation(declaration, binding, import, &mut sources, &mut definitions)
        };
        if shadows::can_share(declaration, binding) {
            scopes.add_sharing(declaration, implement(None));
        } else {
            let import = shadows::import(declaration.params.iter().map(|param| &param.ident));
            scopes.add_apart(implement(Some(import)));
        }
    }
    let mut implementations = scopes.finish();
    for (declared, binding) in block.variables.iter().zip(&bindings.variables) {
        modules.extend(variable::module(declared, binding.as_ref()));
        if let Some(binding) = binding {
            implementations.extend(variable::implementation(
                declared,
                binding,
                &mut sources,
                &mut definitions,
            ));
        }
    }
    let errors = assertion::compile_errors(&block.errors, &[]);
    // Reading the variable in the output makes cargo build the crate again when it changes.
    let tracked = bindings.is_for_docs.then(|| {
        quote!(
            const _: bool = ::core::option_env!("DOCS_RS").is_some();
        )
    });
    quote! {
        #errors
        #tracked
        #modules
        const _: () = {
            use ::kernelbind::__private as __kb;
            #sources
            #definitions
            #implementations
        };
    }
}
