//! A kernel's declaration.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Attribute, Ident, LitStr, Type, TypeParam, Visibility};

use super::arch::Arch;
use super::expression::Expression;
use super::lint::Lint;
use crate::errors::Errors;
use crate::syntax::{has_elided_lifetime, type_text};

pub struct Declaration {
    pub ident: Ident,
    pub visibility: Visibility,
    /// The keyword `safe`, if it has that.
    pub safe: Option<Span>,
    /// Whether it is a host function, and no kernel.
    pub is_launcher: bool,
    pub cfgs: Vec<Attribute>,
    /// Docs, lint levels and the like, which go on the module.
    pub attrs: Vec<Attribute>,
    pub origin: Origin,
    /// The warnings that are switched off.
    pub intended: Vec<Lint>,
    /// The type parameters of a family.
    pub generics: Vec<TypeParam>,
    /// The kernels that it stands for: one, unless it is a family.
    pub members: Vec<Member>,
    pub launch: Launch,
    pub params: Vec<Param>,
    /// What a launcher returns.
    pub result: Option<Param>,
    pub errors: Errors,
}

impl Declaration {
    pub fn is_family(&self) -> bool {
        !self.generics.is_empty()
    }

    pub fn type_params(&self) -> Vec<&Ident> {
        self.generics
            .iter()
            .map(|type_param| &type_param.ident)
            .collect()
    }

    /// The parameters that the kernel has.
    pub fn kernel_params(&self) -> impl Iterator<Item = &Param> {
        self.params
            .iter()
            .filter(|param| param.kind != ParamKind::Pointees && !param.is_launch_only)
    }

    /// All that has a C++ type: the kernel's parameters, and then a launcher's result.
    pub fn typed_params(&self) -> impl Iterator<Item = &Param> {
        self.kernel_params().chain(&self.result)
    }

    pub fn pointees(&self) -> Option<&Param> {
        self.params
            .iter()
            .find(|param| param.kind == ParamKind::Pointees)
    }

    /// The parameters that callers give.
    pub fn arguments(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.is_argument())
    }

    /// Every expression in its own attributes and in those of its parameters.
    pub fn expressions(&self) -> Vec<&Expression> {
        let Launch {
            shape,
            shared,
            requires,
            cluster,
            cooperative: _,
        } = &self.launch;
        let mut all = Vec::from_iter(requires);
        all.extend(shared);
        all.extend(cluster.iter().flatten());
        match shape {
            Some(Shape::Threads { threads, block }) => {
                all.extend(threads);
                all.extend(block.iter().flatten());
            }
            Some(Shape::Grid { grid, block }) => {
                all.extend(grid);
                all.extend(block);
            }
            None => {}
        }
        for param in &self.params {
            all.extend(&param.len);
            all.extend(&param.align);
            all.extend(&param.from);
        }
        all
    }
}

/// Where to look for a kernel or a variable.
#[derive(Default)]
pub struct Origin {
    /// The end of the source's path.
    pub source: Option<LitStr>,
    /// The name of the `Build`.
    pub build: Option<LitStr>,
}

/// One kernel of a declaration.
pub struct Member {
    /// One for each type parameter.
    pub types: Vec<Type>,
    /// The names that the C++ kernel may have, the likeliest first.
    pub names: Vec<String>,
    /// What an error about its name points at.
    pub tokens: TokenStream,
    pub min_arch: Option<Arch>,
}

impl Member {
    /// Whether `min_arch` lets the code that was built for `arch` run.
    pub fn may_run(&self, arch: &str) -> bool {
        self.min_arch
            .as_ref()
            .is_none_or(|min_arch| min_arch.admits(arch))
    }

    pub fn types_text(&self) -> String {
        Vec::from_iter(self.types.iter().map(type_text)).join(", ")
    }
}

#[derive(Default)]
pub struct Launch {
    pub shape: Option<Shape>,
    pub shared: Option<Expression>,
    pub requires: Vec<Expression>,
    pub cooperative: bool,
    pub cluster: Option<Vec<Expression>>,
}

/// Each size has one to three dimensions.
pub enum Shape {
    Threads {
        threads: Vec<Expression>,
        block: Option<Vec<Expression>>,
    },
    Grid {
        grid: Vec<Expression>,
        block: Vec<Expression>,
    },
}

pub struct Param {
    pub ident: Ident,
    /// The identifier without any `r#`. Reading or comparing an `Ident` is slow, so this is kept.
    pub name: String,
    pub docs: Vec<Attribute>,
    /// The type as written.
    pub ty: Type,
    /// The type of the value, or of a slice's elements.
    pub element: Type,
    pub kind: ParamKind,
    /// What a launcher's reference leads to, if that is the host's memory. Its kind is then that of a slice.
    pub host: Option<Host>,
    pub len: Option<Expression>,
    pub align: Option<Expression>,
    pub from: Option<Expression>,
    /// The slice whose pointer this one gets.
    pub alias: Option<Ident>,
    pub vouched_read_only: bool,
    /// Whether it serves only the shape and the conditions, and the kernel does not receive it.
    pub is_launch_only: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Value,
    Slice,
}

impl Param {
    /// A parameter with no attributes.
    pub fn new(ident: Ident, ty: &Type, kind: ParamKind, element: &Type) -> Self {
        Self {
            name: ident.unraw().to_string(),
            ident,
            docs: Vec::new(),
            ty: ty.clone(),
            element: element.clone(),
            kind,
            host: None,
            len: None,
            align: None,
            from: None,
            alias: None,
            vouched_read_only: false,
            is_launch_only: false,
        }
    }

    /// The one of `params` that `ident` names.
    pub fn find<'a>(params: &'a [Self], ident: &Ident) -> Option<&'a Self> {
        let name = ident.unraw().to_string();
        params.iter().find(|param| param.name == name)
    }

    /// Whether it is a value with a `'_` in its type, such as a tensor map or a struct of slices.
    pub fn is_borrowing_value(&self) -> bool {
        self.kind == ParamKind::Value && has_elided_lifetime(self.ty.to_token_stream())
    }

    /// Whether it is a slice of device memory that is not optional.
    pub fn is_plain_slice(&self) -> bool {
        matches!(
            self.kind,
            ParamKind::Slice {
                optional: false,
                ..
            }
        ) && self.host.is_none()
    }

    pub fn is_argument(&self) -> bool {
        self.from.is_none() && self.alias.is_none() && self.kind != ParamKind::Stream
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParamKind {
    Value,
    Slice {
        mutable: bool,
        optional: bool,
    },
    /// A list of accesses, which the kernel does not receive.
    Pointees,
    /// A launcher's stream, which callers leave out.
    Stream,
}
