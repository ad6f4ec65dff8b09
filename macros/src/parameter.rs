//! Holds each declared parameter against its C++ counterpart.

use kernelbind_manifest::{self as cpp, Access, Kind, Layout};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use crate::errors::type_text;
use crate::model::{Declaration, Member, Param, ParamKind};
use crate::parse::slice_text;
use crate::paths::substitute;

/// That a Rust type matches a C++ one, which only the compiler can tell.
pub struct TypeAssertion<'a> {
    pair: Pair<'a>,
    /// The type of the value or the elements, with the member's types filled in.
    ty: TokenStream,
    pub text: String,
    pub layout: Layout,
}

/// A parameter on both sides.
#[derive(Clone, Copy)]
struct Pair<'a> {
    param: &'a Param,
    cpp: &'a cpp::Param,
    /// The kernel's name, where the declaration has several.
    member: Option<&'a str>,
}

/// The assertions that remain once what tokens can show is checked, or an error for each parameter.
pub fn check_all<'a>(
    declaration: &'a Declaration,
    member: &Member,
    kernel: &'a cpp::Kernel,
) -> syn::Result<Vec<TypeAssertion<'a>>> {
    let type_params = declaration.type_params();
    let (mut assertions, mut errors) = (Vec::new(), Vec::new());
    for (param, cpp) in declaration.kernel_params().zip(&kernel.params) {
        let pair = Pair {
            param,
            cpp,
            member: declaration.is_family().then_some(&kernel.name),
        };
        match pair.check() {
            Ok(layout) => {
                let ty = substitute(param.element.to_token_stream(), &type_params, &member.types);
                assertions.push(TypeAssertion {
                    pair,
                    text: type_text(&ty),
                    ty,
                    layout,
                });
            }
            Err(message) => errors.push(syn::Error::new_spanned(&param.ty, message)),
        }
    }
    let errors = errors.into_iter().reduce(|mut all, error| {
        all.combine(error);
        all
    });
    errors.map_or(Ok(assertions), Err)
}

impl Pair<'_> {
    /// The layout that the value or the elements must have.
    fn check(self) -> Result<Layout, String> {
        let Self { param, cpp, .. } = self;
        let (name, spelling, layout) = (&param.ident, &cpp.spelling, self.layout());
        let is_read_only = cpp.access == Access::ReadOnly;
        match (param.kind, cpp.ty) {
            _ if layout.kind == Kind::Unsupported => Err(format!(
                "Rust has no match for `{spelling}`; give {} plain data, or pointers to plain data",
                self.kernel()
            )),
            (ParamKind::Value, cpp::Type::Value(_)) => Ok(layout),
            (ParamKind::Value, _) => Ok(Layout {
                indirection: layout.indirection + 1,
                ..layout
            }),
            (_, cpp::Type::Value(_)) => Err(self.mismatch(&type_text(&param.ty), ParamKind::Value)),
            (
                ParamKind::Slice {
                    mutable: true,
                    optional,
                },
                cpp::Type::ConstPointer(_),
            ) if is_read_only => Err(self.mismatch(
                &type_text(&param.ty),
                ParamKind::Slice {
                    mutable: false,
                    optional,
                },
            )),
            (
                ParamKind::Slice {
                    mutable: false,
                    optional,
                },
                _,
            ) if !is_read_only => {
                let instead = written(
                    ParamKind::Slice {
                        mutable: true,
                        optional,
                    },
                    &type_text(&param.element),
                );
                let kernel = self.kernel();
                let place = cpp
                    .store
                    .as_ref()
                    .map_or(String::new(), |line| format!(" at {line}"));
                match cpp.access {
                    Access::Written => Err(format!(
                        "{kernel} stores through `{name}` (`{spelling}`){place}; write `{instead}`"
                    )),
                    _ if param.vouched_read_only => Ok(layout),
                    _ => Err(format!(
                        "{kernel} may store through `{name}` (`{spelling}`), which{place} goes where the build cannot follow; \
                         write `{instead}`, or add `#[unsafe(read_only)]` if you know that it does not"
                    )),
                }
            }
            _ => Ok(layout),
        }
    }

    fn layout(self) -> Layout {
        let (cpp::Type::Value(layout)
        | cpp::Type::Pointer(layout)
        | cpp::Type::ConstPointer(layout)) = self.cpp.ty;
        layout
    }

    fn kernel(self) -> String {
        self.member
            .map_or_else(|| "the kernel".into(), |name| format!("`{name}`"))
    }

    /// Says that the parameter is not `declared`, but should be passed as `instead`.
    fn mismatch(self, declared: &str, instead: ParamKind) -> String {
        format!(
            "`{}` is declared as `{declared}`, but {} takes `{}`; write {}",
            self.param.ident,
            self.kernel(),
            self.cpp.spelling,
            suggestion(instead, self.layout())
        )
    }
}

impl TypeAssertion<'_> {
    pub fn is_value(&self) -> bool {
        self.pair.param.kind == ParamKind::Value
    }

    /// Whether it holds unless the user has given a built-in type's name to another type.
    pub fn is_builtin_match(&self) -> bool {
        let expected = self.layout.rust_type("?");
        expected == self.text || expected == self.text.replace("size", "64")
    }

    /// A statement that panics unless the assertion holds.
    pub fn to_check(&self) -> TokenStream {
        let (Pair { param, cpp, .. }, ty) = (self.pair, &self.ty);
        let declared = written(param.kind, &self.text);
        let message = match cpp.ty {
            cpp::Type::Pointer(_) | cpp::Type::ConstPointer(_) if self.is_value() => {
                let slice = ParamKind::Slice {
                    mutable: cpp.access != Access::ReadOnly,
                    optional: false,
                };
                let address = self.layout.rust_type("T");
                format!(
                    "{}, or `{address}` for an address that is not tracked",
                    self.pair.mismatch(&declared, slice)
                )
            }
            _ => self.pair.mismatch(&declared, param.kind),
        };
        let layout = layout_tokens(self.layout);
        let fits = if self.is_value() {
            quote!(value_layout::<#ty>().fits_value)
        } else {
            quote!(element_layout::<#ty>().fits_element)
        };
        let fail = quote_spanned!(param.element.span()=> ::core::panic!("{}", #message));
        quote! {
                        if !__kb::#fits(#layout) {
                #fail
            }
        }
    }
}

/// The same layout as the runtime has it.
pub fn layout_tokens(layout: Layout) -> TokenStream {
    let Layout {
        kind,
        lanes,
        indirection,
        size,
        align,
    } = layout;
    let kind = format_ident!("{}", format!("{kind:?}"));
    quote!(__kb::Layout { kind: __kb::Kind::#kind, lanes: #lanes, indirection: #indirection, size: #size, align: #align })
}

/// The Rust type that matches `layout`, in words.
pub fn suggestion(kind: ParamKind, layout: Layout) -> String {
    let (Layout { size, align, .. }, ty) = (layout, written(kind, &layout.rust_type("T")));
    let of_size = format!("a `#[repr(C)]` struct of size {size} and alignment {align}");
    match layout.kind {
        Kind::Empty if ty == "T" => "a unit struct with `#[derive(Clone, Copy, Plain)]`".into(),
        Kind::Struct if ty == "T" => of_size,
        Kind::Struct | Kind::Empty => format!("`{ty}` where `T` is {of_size}"),
        Kind::Void => format!("`{ty}` for any plain `T`"),
        _ => format!("`{ty}`"),
    }
}

fn written(kind: ParamKind, element: &str) -> String {
    match kind {
        ParamKind::Value | ParamKind::Pointees => element.into(),
        ParamKind::Slice {
            mutable,
            optional: false,
        } => slice_text(mutable, element),
        ParamKind::Slice {
            mutable,
            optional: true,
        } => format!("Option<{}>", slice_text(mutable, element)),
    }
}
