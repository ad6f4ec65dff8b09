//! Generates sums and products that are too narrow to overflow, such as `m * n` for two `u32` parameters.
//!
//! Most shapes and lengths are of this kind. They need no check, which makes them quicker to compile.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

use crate::parse::expression::{Expression, Form, Node};
use crate::parse::model::Param;
use crate::syntax::{text, ungrouped_type};

/// Code of type `i128`, whose magnitude is below `2^bits`.
struct Bounded {
    code: TokenStream,
    bits: u32,
}

/// The expression as an `i128`, if no value of `params` can make it overflow.
pub fn bounded(expression: &Expression, params: &[Param]) -> Option<TokenStream> {
    Some(of_node(&expression.root, params)?.code)
}

fn of_node(node: &Node, params: &[Param]) -> Option<Bounded> {
    match &node.form {
        Form::Integer(number) => Some(Bounded {
            code: Literal::i128_suffixed(*number).into_token_stream(),
            bits: u128::BITS - number.unsigned_abs().leading_zeros(),
        }),
        Form::Leaf(leaf) => of_parameter(leaf, params),
        Form::Checked(name, operands) => {
            let [left, right] = &operands[..] else {
                return None;
            };
            let (left, right) = (of_node(left, params)?, of_node(right, params)?);
            let bits = match &*name.to_string() {
                "add" | "sub" => left.bits.max(right.bits) + 1,
                "mul" => left.bits + right.bits,
                _ => return None,
            };
            let (left, right) = (left.code, right.code);
            let code = quote!(__kb::bounded::#name(#left, #right));
            (bits < i128::BITS).then_some(Bounded { code, bits })
        }
        _ => None,
    }
}

/// `None` unless `leaf` names a parameter that is declared as an integer of 64 bits or fewer.
fn of_parameter(leaf: &Expr, params: &[Param]) -> Option<Bounded> {
    let Expr::Path(path) = leaf else {
        return None;
    };
    let name = path.path.get_ident()?;
    let param = Param::find(params, name)?;
    let ty = text(ungrouped_type(&param.ty));
    let bits = match ty.strip_prefix(['i', 'u'])? {
        "8" => 8,
        "16" => 16,
        "32" => 32,
        "64" | "size" => 64,
        _ => return None,
    };
    let widen = Ident::new(&ty, Span::call_site());
    let code = quote!(__kb::bounded::#widen(#name));
    Some(Bounded { code, bits })
}

#[cfg(test)]
mod tests {
    use quote::format_ident;
    use syn::{Type, parse_quote};

    use super::*;
    use crate::errors::Errors;
    use crate::parse::expression::parse;
    use crate::parse::model::ParamKind;

    #[test]
    fn only_what_cannot_overflow_goes_unchecked() {
        let types: [(&str, Type); 4] = [
            ("int", parse_quote!(i32)),
            ("long", parse_quote!(u64)),
            ("wide", parse_quote!(u128)),
            ("other", parse_quote!(index)),
        ];
        let params =
            types.map(|(name, ty)| Param::new(format_ident!("{name}"), &ty, ParamKind::Value, &ty));
        for (source, is_bounded) in [
            ("int * int * int - 1", true),
            ("long * int + long", true),
            ("long * 0x7fff_ffff_ffff_ffff", true),
            ("long * 0x7fff_ffff_ffff_ffff + 1", false),
            ("long * long", false),
            ("int * int * int * int", false),
            ("int / 2", false),
            ("wide", false),
            ("other", false),
            ("CONSTANT", false),
        ] {
            let expression = parse(&syn::parse_str(source).unwrap(), &mut Errors::default());
            assert_eq!(
                bounded(&expression, &params).is_some(),
                is_bounded,
                "{source}"
            );
        }
    }
}
