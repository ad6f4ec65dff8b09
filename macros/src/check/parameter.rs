//! Compares each declared parameter with its C++ counterpart.

use kernelbind_manifest::{self as cpp, Access, Kind, Layout};
use proc_macro2::TokenStream;
use quote::ToTokens;

use crate::parse::model::{Declaration, Member, Param, ParamKind};
use crate::syntax::{slice_text, substitute, type_text};

/// That a Rust type matches a C++ one, which only the compiler can tell.
pub struct TypeAssertion<'a> {
    /// The position of the parameter among the kernel's.
    pub index: usize,
    cpp: &'a cpp::Param,
    member: Option<&'a str>,
    pub is_value: bool,
    /// The type of the value or the elements, with the member's types filled in.
    pub ty: TokenStream,
    /// The same type as text.
    pub text: String,
    pub layout: Layout,
}

/// A declared parameter and the C++ parameter at the same position.
#[derive(Clone, Copy)]
struct Pair<'a> {
    param: &'a Param,
    cpp: &'a cpp::Param,
    /// The kernel's name, where the declaration has several.
    member: Option<&'a str>,
}

/// Checks what the tokens alone can show, and returns the assertions that are left to the compiler.
pub fn check_all<'a>(
    declaration: &Declaration,
    member: &Member,
    kernel: &'a cpp::Kernel,
) -> syn::Result<Vec<TypeAssertion<'a>>> {
    let type_params = declaration.type_params();
    let (mut assertions, mut errors) = (Vec::new(), Vec::new());
    let name = declaration.is_family().then_some(&*kernel.name);
    for (index, (param, cpp)) in declaration.kernel_params().zip(&kernel.params).enumerate() {
        let pair = Pair {
            param,
            cpp,
            member: name,
        };
        match pair.check() {
            Ok(layout) => {
                let ty = substitute(param.element.to_token_stream(), &type_params, &member.types);
                assertions.push(TypeAssertion {
                    index,
                    cpp,
                    member: name,
                    is_value: param.kind == ParamKind::Value,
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
    /// Whether the declared type is the built-in type that matches the C++. The assertion can then
    /// fail only if the user has given that name to another type.
    pub fn is_builtin_match(&self) -> bool {
        let expected = self.layout.rust_type("?");
        expected == self.text || expected == self.text.replace("size", "64")
    }

    /// The error to give if the assertion fails.
    pub fn message(&self, param: &Param) -> String {
        let (cpp, member) = (self.cpp, self.member);
        let pair = Pair { param, cpp, member };
        let declared = written(param.kind, &self.text);
        match cpp.ty {
            cpp::Type::Pointer(_) | cpp::Type::ConstPointer(_) if self.is_value => {
                let slice = ParamKind::Slice {
                    mutable: cpp.access != Access::ReadOnly,
                    optional: false,
                };
                let address = self.layout.rust_type("T");
                format!(
                    "{}, or `{address}` for an address that is not tracked",
                    pair.mismatch(&declared, slice)
                )
            }
            _ => pair.mismatch(&declared, param.kind),
        }
    }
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
