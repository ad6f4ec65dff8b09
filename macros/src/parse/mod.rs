//! The first stage: turns tokens into a model, and reports the mistakes that show without the C++.

mod arch;
mod attributes;
mod block;
pub mod derive;
pub mod expression;
mod family;
mod function;
pub mod host;
mod lint;
pub mod model;
mod name_pattern;
pub mod params;
mod variable;
mod wrapping;

use proc_macro2::TokenStream;

pub use self::lint::Lint;
use self::model::Declaration;
pub use self::variable::Variable;
use crate::errors::Errors;

/// All that one `#[kernel]` is attached to.
pub struct Block {
    pub declarations: Vec<Declaration>,
    pub variables: Vec<Variable>,
    /// The errors that belong to no one declaration or variable.
    pub errors: Errors,
}

pub fn block(arguments: TokenStream, item: TokenStream) -> Block {
    let mut errors = Errors::default();
    let items = block::items(arguments, item, &mut errors);
    Block {
        declarations: items
            .functions
            .into_iter()
            .map(function::declaration)
            .collect(),
        variables: items.statics.into_iter().map(Variable::new).collect(),
        errors,
    }
}
