//! The kinds of warning, and `#[intended(..)]`, which switches them off.

use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Token};

use crate::errors::Errors;

#[derive(Clone, Copy, PartialEq)]
pub enum Lint {
    ParameterOrder,
    StructFields,
    EnumValues,
    Opaque,
    UnsizedShared,
    EmptyBody,
}

impl Lint {
    const ALL: [Self; 6] = [
        Self::ParameterOrder,
        Self::StructFields,
        Self::EnumValues,
        Self::Opaque,
        Self::UnsizedShared,
        Self::EmptyBody,
    ];

    /// Its name in `#[intended(..)]`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ParameterOrder => "parameter_order",
            Self::StructFields => "struct_fields",
            Self::EnumValues => "enum_values",
            Self::Opaque => "opaque",
            Self::UnsizedShared => "unsized_shared",
            Self::EmptyBody => "empty_body",
        }
    }

    /// `message`, followed by the way to switch the warning off.
    pub fn explain(self, message: &str) -> String {
        format!(
            "{message} (if you mean it, add `#[intended({})]`)",
            self.name()
        )
    }
}

/// The lints that an `#[intended(..)]` lists.
pub fn intended(attr: &Attribute, errors: &mut Errors) -> Vec<Lint> {
    let known = || {
        Lint::ALL
            .map(|lint| format!("`{}`", lint.name()))
            .join(", ")
    };
    let Ok(names) = attr.parse_args_with(Punctuated::<Ident, Token![,]>::parse_separated_nonempty)
    else {
        errors.at(
            attr,
            format!(
                "list warnings in parentheses, as in `#[intended(opaque)]`; they are {}",
                known()
            ),
        );
        return Vec::new();
    };
    let mut lints = Vec::new();
    for name in names {
        match Lint::ALL.into_iter().find(|lint| name == lint.name()) {
            Some(lint) => lints.push(lint),
            None => errors.at(
                name,
                format!("there is no such warning; use one of {}", known()),
            ),
        }
    }
    lints
}
