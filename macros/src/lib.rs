// The examples need a driver and compiled kernels, so `tests/docs` runs them.
#![cfg(not(doctest))]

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
/// ```
/// use kernelbind::{Device, kernel};
///
/// // extern "C" __global__ void saxpy(unsigned n, float a, const float* x, float* y);
/// #[kernel]
/// unsafe extern "C" {
///     /// Adds `a * x` to `y`.
///     #[launch(threads = n)]
///     pub safe fn saxpy(n: u32, a: f32, #[len(n)] x: &[f32], #[len(n)] y: &mut [f32]);
/// }
///
/// fn main() -> kernelbind::Result<()> {
///     let stream = Device::new(0)?.new_stream()?;
///     let (x, mut y) = (stream.upload(&[1.0, 2.0, 3.0])?, stream.zeros(3)?);
///     saxpy::launch(&stream, (3, 2.0, &x, &mut y))?;
///     saxpy::Args { n: 3, a: 1.0, x: &x, y: &mut y }.launch(&stream)?;
///     assert_eq!(stream.download(&y)?, [3.0, 6.0, 9.0]);
///     Ok(())
/// }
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
/// | `#[build = ".."]` | the name of the `Build` that compiled it, where two have the source |
/// | `#[launcher]` | it is a host function from a `host_file`, which launches kernels itself and may return a value |
/// | `#[min_arch = "sm_80"]` | the kernel works only from that architecture on |
/// | `#[intended(..)]` | switches off the warnings that it lists |
///
/// | on a parameter | meaning |
/// | --- | --- |
/// | `#[len(..)]` | the slice has at least that many elements |
/// | `#[align(..)]` | the slice starts at a multiple of that many bytes |
/// | `#[from(..)]` | the value is computed, and callers leave it out |
/// | `#[alias(out)]` | the kernel gets `out`'s pointer here too, and callers leave it out |
/// | `#[launch_only]` | callers give it for the shape and the conditions; the kernel does not receive it |
/// | the type `Pointees` | it lists what the kernel reaches through pointer tables; the kernel does not receive it |
/// | `#[stream]` | on a launcher's `stream: Stream`: it gets the caller's stream, whatever its C++ type |
/// | `#[host]` | a launcher's slice is the host's memory, as its other references are |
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
///
/// ```
/// #[derive(Clone, Copy, Debug, PartialEq, kernelbind::Plain)]
/// #[repr(transparent)]
/// struct Metres(f32);
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// assert_eq!(stream.download(&stream.zeros::<Metres>(1)?)?, [Metres(0.0)]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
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
///
/// ```
/// use kernelbind::{ByValue, kernel};
///
/// // enum class Rounding : int { Down, Up };
/// #[derive(Clone, Copy, ByValue)]
/// #[repr(i32)]
/// pub enum Rounding { Down, Up }
///
/// #[kernel]
/// unsafe extern "C" {
///     #[launch(threads = n)]
///     pub safe fn round_all(n: u32, rounding: Rounding, #[len(n)] x: &mut [f32]);
/// }
///
/// # fn main() -> kernelbind::Result<()> {
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut x = stream.upload(&[0.5, 1.5])?;
/// round_all::launch(&stream, (2, Rounding::Up, &mut x))?;
/// assert_eq!(stream.download(&x)?, [1.0, 2.0]);
/// # Ok(())
/// # }
/// ```
#[proc_macro_derive(ByValue)]
pub fn derive_by_value(item: TokenStream) -> TokenStream {
    derive(item, |input| {
        Ok(expand::by_value(&parse::derive::by_value(input)?))
    })
}

/// Lets a struct that holds slices be a kernel's parameter.
///
/// Its fields are matched to the C++ struct's by name, and laid out as the C++ says, so it needs no
/// `#[repr]`. Each slice in it is checked and ordered like a slice that is a parameter of its own.
///
/// ```
/// use kernelbind::{Params, Slice, kernel};
///
/// // struct CopyJob { const float* in; float* out; int n; bool negate; };
/// #[derive(Params)]
/// pub struct CopyJob<'a> {
///     #[len(n)] pub r#in: &'a Slice<f32>,
///     #[len(n)] pub out: &'a mut Slice<f32>,
///     pub n: i32,
///     pub negate: bool,
/// }
///
/// #[kernel]
/// unsafe extern "C" {
///     #[launch(threads = job.n)]
///     pub safe fn run_copy(job: CopyJob<'_>);
/// }
///
/// # fn main() -> kernelbind::Result<()> {
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let (x, mut y) = (stream.upload(&[1.0, 2.0])?, stream.zeros(2)?);
/// run_copy::launch(&stream, (CopyJob { r#in: &x, out: &mut y, n: 2, negate: true },))?;
/// assert_eq!(stream.download(&y)?, [-1.0, -2.0]);
/// # Ok(())
/// # }
/// ```
///
/// A field is a slice, an `Option` of one, a tensor map, any value that a kernel can take, another
/// `Params` struct, or an array of any of those.
///
/// | attribute | meaning |
/// | --- | --- |
/// | `#[params(zero_omitted)]` on the struct | the C++ fields that it lacks are zero |
/// | `#[len(..)]`, `#[align(..)]` on a slice | as on a parameter; the expression sees the other fields |
/// | `#[name = ".."]` | the field's C++ name, where it differs |
/// | `#[params(flatten)]` on a `Params` struct | its fields count as this struct's, as a base class's do |
/// | `#[params(unsafe(read_only))]` | you vouch that a pointer which the build could not follow is never written |
#[proc_macro_derive(Params, attributes(params, len, align, name))]
pub fn derive_params(item: TokenStream) -> TokenStream {
    derive(item, |input| {
        Ok(expand::params(&parse::params::params(input)?))
    })
}

/// Implements `Resources` for a struct or an enum. `#[resources(skip)]` leaves a field out.
///
/// ```
/// #[derive(kernelbind::Resources)]
/// struct State {
///     sum: kernelbind::Buffer<u32>,
///     #[resources(skip)]
///     value: u32,
/// }
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let state = State { sum: stream.zeros(2)?, value: 7 };
/// let mut graph = stream.capture(state, |state, stream| stream.fill(&mut state.sum, state.value))?;
/// graph.launch(&stream)?;
/// assert_eq!(stream.download(&graph.resources().sum)?, [7, 7]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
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
