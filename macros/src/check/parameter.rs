//! Compares each declared parameter with its C++ counterpart.

use kernelbind_manifest::{self as cpp, Access, Definition, Kind, Layout};
use proc_macro2::TokenStream;
use quote::ToTokens;

use super::contents::{TENSOR_MAP, rust_type};
use super::{CompiledKernel, host};
use crate::parse::model::{Declaration, Host, Member, Param, ParamKind};
use crate::syntax::{is_primitive, name_lifetimes, slice_text, substitute, type_text};

/// That a Rust type matches a C++ one, which only the compiler can tell.
pub struct TypeAssertion<'a> {
    /// The position of the parameter among the kernel's. A launcher's result comes after them all.
    pub index: usize,
    pub module: &'a cpp::Module,
    pub cpp: &'a cpp::Param,
    member: Option<&'a str>,
    is_launcher: bool,
    pub is_value: bool,
    /// The type of the value or the elements, with the member's types and `'static` filled in.
    pub ty: TokenStream,
    /// The same type as text.
    pub text: String,
    pub layout: Layout,
}

/// A declared parameter and the C++ parameter at the same position.
#[derive(Clone, Copy)]
struct Pair<'a> {
    module: &'a cpp::Module,
    param: &'a Param,
    cpp: &'a cpp::Param,
    /// The kernel's name, where the declaration has several.
    member: Option<&'a str>,
    is_launcher: bool,
}

/// Checks what the tokens alone can show, and returns the assertions that are left to the compiler.
pub fn check_all<'a>(
    declaration: &Declaration,
    member: &Member,
    CompiledKernel {
        module,
        kernel,
        result,
    }: CompiledKernel<'a>,
) -> syn::Result<Vec<TypeAssertion<'a>>> {
    let type_params = declaration.type_params();
    let (mut assertions, mut errors) = (Vec::new(), Vec::new());
    let name = declaration.is_family().then_some(&*kernel.name);
    let is_launcher = declaration.is_launcher;
    let pairs = declaration
        .typed_params()
        .zip(kernel.params.iter().chain(result));
    for (index, (param, cpp)) in pairs.enumerate() {
        let pair = Pair {
            module,
            param,
            cpp,
            member: name,
            is_launcher,
        };
        let layout = match host::flaw(is_launcher, param, cpp) {
            Some(message) => Err(message),
            None if param.kind == ParamKind::Stream => continue,
            None if host::is_passed_by_address(declaration, param, cpp) => Ok(pair.layout()),
            None => pair.check(),
        };
        match layout {
            Ok(layout) => {
                let ty = substitute(param.element.to_token_stream(), &type_params, &member.types);
                assertions.push(TypeAssertion {
                    index,
                    module,
                    cpp,
                    member: name,
                    is_launcher,
                    // C++ may return any bits, so a result must be as plain as a slice's elements.
                    is_value: param.kind == ParamKind::Value && index < kernel.params.len(),
                    text: type_text(&ty),
                    ty: name_lifetimes(ty, "static"),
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
            (
                ParamKind::Slice {
                    mutable,
                    optional: true,
                },
                _,
            ) if cpp.is_reference() => Err(format!(
                "a C++ reference (`{spelling}`) cannot be null; write `{}`",
                slice_text(mutable, &type_text(&param.element))
            )),
            (ParamKind::Value, cpp::Type::Value(_)) => Ok(layout),
            (ParamKind::Value, _) => Ok(Layout {
                indirection: layout.indirection + 1,
                ..layout
            }),
            (_, cpp::Type::Value(_)) => Err(self.mismatch(&type_text(&param.ty), ParamKind::Value)),
            // A launcher's tags are checked as it runs.
            _ if self.is_launcher => Ok(layout),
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
        kernel_in_words(self.member, self.is_launcher)
    }

    /// The Rust type that matches the C++, in words.
    fn suggestion(self, kind: ParamKind) -> String {
        let layout = self.layout();
        match self.module.definition(&self.cpp.definition) {
            Some(Definition::Array(_)) => {
                format!(
                    "`{}`",
                    written(kind, &rust_type(self.module, layout, &self.cpp.definition))
                )
            }
            Some(Definition::Struct(cpp)) if cpp.is_tensor_map() && kind == ParamKind::Value => {
                TENSOR_MAP.into()
            }
            _ if !self.cpp.fields.is_empty() && kind == ParamKind::Value => {
                format!(
                    "a struct with `#[derive(Params)]`, or {}",
                    suggestion(kind, layout)
                )
            }
            _ => suggestion(kind, layout),
        }
    }

    /// Says that the parameter is not `declared`, but should be passed as `instead`.
    fn mismatch(self, declared: &str, instead: ParamKind) -> String {
        format!(
            "`{}` is declared as `{declared}`, but {} takes `{}`; write {}",
            self.param.ident,
            self.kernel(),
            self.cpp.spelling,
            self.suggestion(instead)
        )
    }
}

fn kernel_in_words(member: Option<&str>, is_launcher: bool) -> String {
    match member {
        Some(name) => format!("`{name}`"),
        None if is_launcher => "the launcher".into(),
        None => "the kernel".into(),
    }
}

impl TypeAssertion<'_> {
    /// How a message names the kernel.
    pub fn kernel(&self) -> String {
        kernel_in_words(self.member, self.is_launcher)
    }

    /// Whether C++ takes a struct by value, and Rust may give it as a `Params` struct.
    pub fn may_be_params(&self) -> bool {
        let is_struct = self.layout.kind == Kind::Struct && self.layout.indirection == 0;
        self.is_value && is_struct && !self.text.starts_with('[')
    }

    /// The key of the C++ definition whose fields or values the Rust type is compared with.
    pub fn contents(&self) -> Option<&str> {
        let key = self.cpp.definition.as_deref()?;
        let is_number = syn::parse2(self.ty.clone()).is_ok_and(|ty| is_primitive(&ty));
        (!is_number).then_some(key)
    }

    /// Whether the declared type is the built-in type that matches the C++. The assertion can then
    /// fail only if the user has given that name to another type.
    pub fn is_builtin_match(&self) -> bool {
        let expected = self.layout.rust_type("?");
        expected == self.text || expected == self.text.replace("size", "64")
    }

    /// The error to give if the assertion fails.
    pub fn message(&self, param: &Param) -> String {
        let (cpp, member) = (self.cpp, self.member);
        let pair = Pair {
            module: self.module,
            param,
            cpp,
            member,
            is_launcher: self.is_launcher,
        };
        let declared = written(param.kind, &self.text);
        let (kernel, spelling) = (self.kernel(), &cpp.spelling);
        if param.kind == ParamKind::Value && !self.is_value {
            let instead = suggestion(ParamKind::Value, self.layout);
            return format!("{kernel} returns `{spelling}`, not `{declared}`; write {instead}");
        }
        if param.host == Some(Host::Value) {
            let (name, instead) = (&param.ident, suggestion(ParamKind::Value, self.layout));
            return format!(
                "`{name}` refers to one `{}` on the host, but {kernel} takes `{spelling}`; refer to {instead}",
                self.text
            );
        }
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
        ParamKind::Value | ParamKind::Pointees | ParamKind::Stream => element.into(),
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
