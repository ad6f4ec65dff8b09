//! The `#[kernel]` attribute and the derives. Use them through the `kernelbind` crate.
//!
//! A macro runs in three stages, and a stage imports nothing from a later one:
//!
//! 1. `parse` turns tokens into a model.
//! 2. `check` finds each declared kernel in the build's manifest, and compares the two.
//! 3. `expand` generates all the code.
//!
//! The first two gather errors instead of stopping. A faulty declaration still yields its module, so
//! that its callers add no errors. `tests/expansions` shows what each feature expands to.

mod errors;
mod syntax;

mod parse;

mod check;

mod expand;

#[cfg(test)]
mod expansions;

use proc_macro::TokenStream;
use syn::DeriveInput;

use crate::check::Catalog;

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
    let catalog = Catalog::load();
    let mut block = parse::block(arguments.into(), item.into());
    let bindings = check::block(catalog.as_deref(), &mut block);
    expand::block(&block, &bindings).into()
}

/// Implements `Plain` for a `#[repr(C)]` or `#[repr(transparent)]` struct of plain fields.
#[proc_macro_derive(Plain)]
pub fn derive_plain(item: TokenStream) -> TokenStream {
    derive(item, |input| {
        Ok(expand::plain(&parse::derive::plain(input)?))
    })
}

/// Lets an enum, or a `#[repr(C)]` struct that holds one, be a kernel's parameter.
///
/// The enum has no fields, and the `#[repr]` of the C++ enum's underlying type. Unlike what is
/// `Plain`, it cannot be an element of a buffer, where a kernel could write a value that Rust's
/// enum does not have.
#[proc_macro_derive(ByValue)]
pub fn derive_by_value(item: TokenStream) -> TokenStream {
    derive(item, |input| {
        Ok(expand::by_value(&parse::derive::by_value(input)?))
    })
}

/// Implements `Resources` for a struct or an enum. `#[resources(skip)]` leaves a field out.
#[proc_macro_derive(Resources, attributes(resources))]
pub fn derive_resources(item: TokenStream) -> TokenStream {
    derive(item, |input| {
        Ok(expand::resources(parse::derive::resources(input)?))
    })
}

fn derive(
    item: TokenStream,
    generate: impl FnOnce(&DeriveInput) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    generate(&syn::parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
