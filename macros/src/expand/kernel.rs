//! Generates the private code that stands beside a declaration's module: the assertions, each
//! member's static, and the function `run`, which every launcher of the module calls.

use kernelbind_manifest::Kernel;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

use super::assertion::assert_types;
use super::definitions::Definitions;
use super::module::argument_type;
use super::sources::{Sources, symbol};
use super::warning::warning;
use super::{host, launcher, plans};
use crate::check::{Binding, CompiledKernel, is_opaque};
use crate::parse::model::{Declaration, Member};
use crate::syntax::text;

/// `import` hides the items that have a parameter's name, unless the enclosing scope does.
pub fn implementation<'a>(
    declaration: &Declaration,
    binding: &Binding<'a>,
    import: Option<TokenStream>,
    sources: &mut Sources<'a>,
    definitions: &mut Definitions<'a>,
) -> TokenStream {
    let Declaration {
        ident,
        cfgs,
        generics,
        ..
    } = declaration;
    let (assertion, body, lints) = (
        assert_types(declaration, &binding.assertions, definitions),
        if declaration.is_launcher {
            host::body(declaration, binding)
        } else {
            launcher::body(declaration, binding)
        },
        lints(declaration),
    );
    let types = declaration
        .arguments()
        .map(|param| argument_type(param, param.element.to_token_stream(), None));
    let shape = match declaration.launch.shape {
        _ if declaration.is_launcher => quote!(),
        Some(_) => quote!(__shape: ::core::option::Option<::kernelbind::Shape>,),
        None => quote!(__shape: ::kernelbind::Shape,),
    };
    let result = declaration
        .result
        .as_ref()
        .map_or(quote!(()), |result| result.ty.to_token_stream());

    let kernels = declaration
        .members
        .iter()
        .enumerate()
        .map(|(number, member)| {
            let mut items = getter(declaration, binding, number, sources);
            if declaration.is_family() && !binding.packed.is_empty() {
                let packers = plans::packers(binding, number);
                items.extend(quote!(const __PACKERS: &'static [__kb::Packer] = #packers;));
            }
            (member, items)
        });
    let type_params = declaration.type_params();
    let (members, bound): (TokenStream, _) = match &type_params[..] {
        [] if declaration.is_launcher => (kernels.map(|(_, getter)| quote!(impl #ident::Kernel { #getter })).collect(), quote!()),
        [] => (kernels.map(|(_, getter)| quote!(impl ::kernelbind::KernelType for #ident::Kernel { #getter })).collect(), quote!()),
        [first, rest @ ..] => {
            let bounds = generics.iter().map(|type_param| &type_param.bounds);
            (
                kernels.map(|(member, getter)| member_impl(ident, member, &getter)).collect(),
                quote!(where #(#type_params: #bounds,)* #first: #ident::Member<#(#rest),*>),
            )
        }
    };
    // A launcher is no `KernelType`, since a device has nothing to load or to say of it.
    let owner = match &type_params[..] {
        _ if !declaration.is_launcher => quote!(<Self as ::kernelbind::KernelType>),
        [] => quote!(Self),
        [first, rest @ ..] => quote!(<#first as #ident::Member<#(#rest),*>>),
    };
    let generics = declaration.is_family().then(|| quote!(<#(#type_params),*>));
    let plans = plans::plans(declaration, binding, definitions);
    let warnings = binding.warnings.iter().map(warning);
    let constants = quote!(#(#warnings)* #assertion #plans);
    // `run` is a safe function, so that the user's expressions in it cannot do unsafe things. Its first
    // argument stands for the caller's promise: `Kernel` has a private field, so only the functions of
    // the declaration's module can make one, and each is `unsafe` unless the declaration is `safe`.
    let impls = quote! {
        #members
        impl #generics #ident::Kernel #generics #bound {
            #[inline]
            #[track_caller]
            fn run(_: Self, __stream: &::kernelbind::Stream, #shape __args: (#(#types,)*)) -> ::kernelbind::Result<#result> {
                let __kernel = #owner::__kernel();
                #import
                #body
            }
        }
    };
    // A scope costs compile time, and only attributes and named constants need one.
    if cfgs.is_empty() && lints.is_empty() && constants.is_empty() {
        return impls;
    }
    quote!(#(#cfgs)* #lints const _: () = { #constants #impls };)
}

/// The function that gives a member's static.
fn getter<'a>(
    declaration: &Declaration,
    binding: &Binding<'a>,
    number: usize,
    sources: &mut Sources<'a>,
) -> TokenStream {
    let member = &declaration.members[number];
    let found = binding.members[number].as_ref().map(|bound| bound.compiled);
    let mut name = declaration.ident.unraw().to_string();
    if declaration.is_family() {
        name = format!("{name}<{}>", member.types_text());
    }
    if let Some(found) = found.filter(|_| declaration.is_launcher) {
        return host::getter(declaration, found, &name, &plans::parts(binding, number));
    }
    let source = sources.name(found.map(|found| found.module));
    let entry = symbol(found.map_or("", |found| &found.kernel.entry));
    let variables = found
        .filter(|found| !found.kernel.variables.is_empty())
        .map(|CompiledKernel { module, kernel, .. }| {
            let uses = kernel.variables.iter().map(|used| {
                let (variable, written) = (&module.variables[used.variable], used.written);
                let (name, symbol) = (&variable.name, symbol(&variable.symbol));
                quote!(__kb::VariableUse { name: #name, symbol: #symbol, written: #written })
            });
            quote!(.with_variables(&[#(#uses),*]))
        });
    let opaque = found.map(|found| {
        if is_opaque(declaration, found.kernel, &binding.packed) {
            return quote!(.opaque_if(true));
        }
        if binding.packed.is_empty() || declaration.pointees().is_some() {
            return quote!();
        }
        let plans = plans::names(binding, number);
        quote!(.opaque_if(#(#plans.has_bare_address)||*))
    });
    let min_arch = member.min_arch.as_ref().map(|arch| {
        let archs = found.iter().flat_map(|found| &found.kernel.archs);
        let (arch, too_old) = (&arch.0, archs.filter(|built| !member.may_run(built)));
        quote!(.needing(#arch, &[#(#too_old),*]))
    });
    let fixed_blocks = found.map(|found| fixed_blocks(found.kernel));
    quote! {
        #[inline(always)]
        fn __kernel() -> &'static __kb::Kernel {
            static KERNEL: __kb::Kernel = __kb::Kernel::new(#name, #entry, &#source)#min_arch #variables #opaque #fixed_blocks;
            &KERNEL
        }
    }
}

/// The call that lists the images in which the kernel has a `__block_size__`, if any has.
fn fixed_blocks(kernel: &Kernel) -> TokenStream {
    let mut images = Vec::new();
    for image in &kernel.attributes {
        if let Some(block) = image.block {
            let (arch, grid_counts_clusters) = (&image.arch, image.grid_counts_clusters);
            images.push(quote!(__kb::FixedBlock { arch: #arch, block: [#(#block),*], grid_counts_clusters: #grid_counts_clusters }));
        }
    }
    if images.is_empty() {
        return quote!();
    }
    quote!(.with_fixed_blocks(&[#(#images),*]))
}

fn member_impl(family: &Ident, member: &Member, items: &TokenStream) -> TokenStream {
    let (first, rest) = (&member.types[0], &member.types[1..]);
    // SAFETY: `Member` promises that the kernel takes these types, which `assert_types` checks.
    quote!(unsafe impl #family::Member<#(#rest),*> for #first { #items })
}

/// The `Member` impls of a family that is bound to no kernels. After an error every type is a member,
/// so that calls add no errors.
pub fn unbound(declaration: &Declaration) -> TokenStream {
    let (Declaration { ident, cfgs, .. }, type_params) = (declaration, declaration.type_params());
    let members = match &type_params[..] {
        [] => return quote!(),
        _ if declaration.errors.is_empty() => declaration
            .members
            .iter()
            .map(|member| member_impl(ident, member, &quote!()))
            .collect(),
        [first, rest @ ..] => {
            quote!(unsafe impl<#(#type_params),*> #ident::Member<#(#rest),*> for #first {})
        }
    };
    let lints = lints(declaration);
    quote!(#(#cfgs)* #lints const _: () = { #members };)
}

/// `#[allow]` for the lints that the user allowed, and for those that the generated code would
/// trigger by using a deprecated declaration or a parameter's name with capitals.
fn lints(declaration: &Declaration) -> TokenStream {
    let Declaration { attrs, params, .. } = declaration;
    let allowed = attrs.iter().filter(|attr| attr.path().is_ident("allow"));
    let is_deprecated = attrs
        .iter()
        .any(|attr| !attr.path().is_ident("doc") && text(&attr.meta).contains("deprecated"));
    let has_capitals = params
        .iter()
        .any(|param| param.name.contains(char::is_uppercase));
    let deprecated = is_deprecated.then(|| quote!(#[allow(deprecated)]));
    let capitals = has_capitals.then(|| quote!(#[allow(non_snake_case)]));
    quote!(#(#allowed)* #deprecated #capitals)
}
