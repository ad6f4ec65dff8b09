//! The `#[kernel]` attribute and the derives. Use them through the `kernelbind` crate.
//!
//! A declaration goes through `input` and `parse` to become a `model`, with one member for each
//! kernel that it stands for. `check` has `lookup` find each in the `catalog` and `parameter`
//! compare the two. `expand` then writes the module (`api`) and the launcher's body (`run`).
//! Errors are gathered on the way, and a faulty declaration still yields its module, so that its
//! callers add no errors.

mod api;
mod arch;
mod arithmetic;
mod attributes;
mod catalog;
mod check;
mod errors;
mod expand;
#[cfg(test)]
mod expansions;
mod family;
mod input;
mod lookup;
mod model;
mod parameter;
mod parse;
mod paths;
mod pattern;
mod plain;
mod resources;
mod run;
mod sources;
mod variable;
mod wrapping;

use proc_macro::TokenStream;
use quote::quote;

use crate::catalog::Catalog;
use crate::errors::Errors;
use crate::variable::Variable;

/// Declares CUDA kernels that `build.rs` compiled, and generates a launcher for each.
///
/// ```text
/// #[kernel]
/// unsafe extern "C" {
///     /// Adds `a * x` to `y`.
///     #[launch(threads = n)]
///     pub safe fn saxpy(n: u32, a: f32, #[len(n)] x: &[f32], #[len(n)] y: &mut [f32]);
/// }
///
/// saxpy::launch(&stream, (3, 2.0, &x, &mut y))?;
/// saxpy::Args { n: 3, a: 2.0, x: &x, y: &mut y }.launch(&stream)?;
/// ```
///
/// Each function becomes a module with `launch`, `launch_with`, `Args`, the type `Kernel`, and
/// for graphs `bind` and `bind_with`. Each `static` stands for a
/// `__device__` or `__constant__` variable, and becomes a module with `get`, `set`, `copy_from` and
/// `copy_to`. A declaration that disagrees with the C++ does not compile.
///
/// | on a function | meaning |
/// | --- | --- |
/// | `safe fn` | `launch` is safe: you vouch that, when the conditions hold, the kernel stays inside its slices, has no race of its own and keeps no pointer |
/// | `#[launch(threads = ..)]` | at least that many threads, in one to three dimensions |
/// | `#[launch(grid = .., block = ..)]` | an exact shape |
/// | `#[launch(shared = ..)]` | bytes of dynamic shared memory |
/// | `#[launch(cooperative)]`, `#[launch(cluster = ..)]` | all blocks run at once, or in clusters of that size |
/// | `#[launch(requires = ..)]` | a condition on the arguments |
/// | `#[name = ".."]` | the C++ name, where it differs; in a family, a pattern such as `"cast_{S}_{D}"` |
/// | `#[members(T = [..])]` | the types of a generic declaration, which stands for a family of kernels |
/// | `#[source = ".."]` | the end of the path of the kernel's source, where two have the name |
/// | `#[min_arch = "sm_80"]` | the kernel exists only from that architecture on |
///
/// | on a parameter | meaning |
/// | --- | --- |
/// | `#[len(..)]` | the slice has at least that many elements |
/// | `#[align(..)]` | the slice starts at a multiple of that many bytes |
/// | `#[from(..)]` | the value is computed, and callers leave it out |
/// | `#[alias(out)]` | the kernel gets `out`'s pointer here too, and callers leave it out |
/// | the type `Pointees` | it lists what the kernel reaches through pointer tables; the kernel does not receive it |
/// | `#[unsafe(read_only)]` | you vouch that a pointer which the build could not follow is never written |
///
/// Arithmetic in these expressions is exact, and a result that does not fit is an error.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand_block(Catalog::load(), arguments.into(), item.into()).into()
}

fn expand_block(
    catalog: Option<std::rc::Rc<Catalog>>,
    arguments: proc_macro2::TokenStream,
    item: proc_macro2::TokenStream,
) -> proc_macro2::TokenStream {
    let mut errors = Errors::default();
    let items = input::items(arguments, item, &mut errors);
    let mut declarations: Vec<_> = items
        .functions
        .into_iter()
        .map(parse::declaration)
        .collect();
    let mut variables: Vec<_> = items.statics.into_iter().map(Variable::new).collect();

    // docs.rs has no nvcc. Reading the variable in the output has cargo build again when it changes.
    let is_for_docs = catalog.is_none() && std::env::var_os("DOCS_RS").is_some();
    let tracked = is_for_docs.then(|| {
        quote!(
            const _: bool = ::core::option_env!("DOCS_RS").is_some();
        )
    });
    let bindings = if is_for_docs {
        declarations.iter().map(|_| None).collect()
    } else {
        variables
            .iter_mut()
            .for_each(|variable| variable.bind(catalog.as_deref()));
        check::bind_all(catalog.as_deref(), &mut declarations)
    };
    let modules = expand::block(&declarations, &bindings, &variables);
    let errors = errors.to_tokens(&[]);
    quote!(#errors #tracked #modules)
}

/// Implements `Plain` for a `#[repr(C)]` or `#[repr(transparent)]` struct of plain fields.
#[proc_macro_derive(Plain)]
pub fn derive_plain(item: TokenStream) -> TokenStream {
    plain::derive_plain(syn::parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Lets an enum, or a `#[repr(C)]` struct that holds one, be a kernel's parameter.
///
/// The enum has no fields, and the `#[repr]` of the C++ enum's underlying type. Unlike what is
/// `Plain`, it cannot be an element of a buffer, where a kernel could write a value that Rust's
/// enum does not have.
#[proc_macro_derive(ByValue)]
pub fn derive_by_value(item: TokenStream) -> TokenStream {
    plain::derive_by_value(syn::parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Implements `Resources` for a struct or an enum. `#[resources(skip)]` leaves a field out.
#[proc_macro_derive(Resources, attributes(resources))]
pub fn derive_resources(item: TokenStream) -> TokenStream {
    resources::derive(syn::parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
