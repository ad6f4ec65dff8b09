//! Reads a struct that `Params` is derived for.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{
    Attribute, Data, DataStruct, DeriveInput, Expr, Fields, Generics, Ident, Type, parenthesized,
};

use super::attributes::{is_bad_alignment, string};
use super::expression::{self, Expression};
use super::function::argument_of;
use crate::errors::Errors;
use crate::syntax::{is_primitive, mentions, text, type_text, ungrouped_type};

pub struct Params {
    pub ident: Ident,
    pub generics: Generics,
    pub zero_omitted: bool,
    pub fields: Vec<Field>,
    pub errors: Errors,
}

pub struct Field {
    pub ident: Ident,
    /// The name of the C++ field.
    pub name: String,
    /// The type as written.
    pub ty: Type,
    /// The lengths of the arrays that are packed element by element, outermost first.
    pub dims: Vec<Expr>,
    /// The type inside those arrays.
    pub innermost: Type,
    /// What `innermost` is, if it is a slice.
    pub slice: Option<Slice>,
    pub flatten: bool,
    pub vouched_read_only: bool,
    pub len: Option<Expression>,
    pub align: Option<Expression>,
    /// Whether any field's condition has this field's name in it.
    pub is_in_conditions: bool,
}

pub struct Slice {
    pub element: Type,
    pub mutable: bool,
    pub optional: bool,
}

pub fn params(input: &DeriveInput) -> syn::Result<Params> {
    let Data::Struct(DataStruct {
        fields: Fields::Named(named),
        ..
    }) = &input.data
    else {
        return Err(syn::Error::new_spanned(
            &input.ident,
            "`Params` is matched to the C++ by field name; derive it for a struct with named fields",
        ));
    };
    let mut errors = Errors::default();
    let mut zero_omitted = false;
    for attr in &input.attrs {
        match &*text(attr.path()) {
            "params" if attr.parse_args::<Ident>().is_ok_and(|word| word == "zero_omitted") => zero_omitted = true,
            "params" | "len" | "align" | "name" => errors.at(
                attr,
                "the struct takes only `#[params(zero_omitted)]`; other attributes go on its fields",
            ),
            _ => {}
        }
    }
    let conditions: Vec<&Attribute> = named
        .named
        .iter()
        .flat_map(|field| &field.attrs)
        .filter(|attr| attr.path().is_ident("len") || attr.path().is_ident("align"))
        .collect();
    let fields = named
        .named
        .iter()
        .map(|each| field(each, &conditions, &mut errors))
        .collect();
    Ok(Params {
        ident: input.ident.clone(),
        generics: input.generics.clone(),
        zero_omitted,
        fields,
        errors,
    })
}

fn field(input: &syn::Field, conditions: &[&Attribute], errors: &mut Errors) -> Field {
    let ident = input.ident.clone().expect("the fields are named");
    let (dims, innermost) = split_arrays(&input.ty);
    let is_in = |attr: &&Attribute| {
        let list = attr.meta.require_list();
        list.is_ok_and(|list| mentions(list.tokens.clone(), &ident))
    };
    let mut field = Field {
        name: ident.unraw().to_string(),
        is_in_conditions: conditions.iter().any(is_in),
        ident,
        ty: input.ty.clone(),
        dims,
        innermost: innermost.clone(),
        slice: slice(innermost, errors),
        flatten: false,
        vouched_read_only: false,
        len: None,
        align: None,
    };
    for attr in &input.attrs {
        match &*text(attr.path()) {
            "name" => {
                if let Some(name) = errors.keep(string(attr, "the C++ name", "numRows")) {
                    field.name = name.value();
                }
            }
            "len" | "align" => condition(attr, &mut field, errors),
            "params" => _ = errors.keep(options(attr, &mut field)),
            _ => {}
        }
    }
    field
}

/// Takes the arrays off a type. An array of numbers stays whole, since it is copied in one piece.
fn split_arrays(ty: &Type) -> (Vec<Expr>, &Type) {
    let (mut dims, mut innermost) = (Vec::new(), ty);
    while let Type::Array(array) = ungrouped_type(innermost) {
        dims.push(array.len.clone());
        innermost = &array.elem;
    }
    if is_primitive(innermost) {
        return (Vec::new(), ty);
    }
    (dims, innermost)
}

/// Recognises `&Slice<T>` and its mutable and optional forms, and refuses other pointers.
fn slice(ty: &Type, errors: &mut Errors) -> Option<Slice> {
    let inner = argument_of(ty, &["Option"]);
    let pointer = ungrouped_type(inner.unwrap_or(ty));
    let (mutable, target) = match pointer {
        Type::Reference(reference) => (reference.mutability.is_some(), &*reference.elem),
        Type::Ptr(raw) => (
            matches!(raw.mutability, syn::PointerMutability::Mut(_)),
            &*raw.elem,
        ),
        _ => return None,
    };
    let is_reference = matches!(pointer, Type::Reference(_));
    let element = match ungrouped_type(target) {
        Type::Slice(slice) => &slice.elem,
        _ if !is_reference => target,
        _ => argument_of(target, &["Slice", "Buffer", "View", "ViewMut", "Vec"])?,
    };
    if !is_reference || argument_of(target, &["Slice"]).is_none() {
        let mutability = if mutable { "mut " } else { "" };
        errors.at(
            pointer,
            format!(
                "a field holds device memory as a `Slice`; write `&'a {mutability}Slice<{}>`",
                type_text(element)
            ),
        );
    }
    Some(Slice {
        element: element.clone(),
        mutable,
        optional: inner.is_some(),
    })
}

/// Reads a `#[len(..)]` or an `#[align(..)]`.
fn condition(attr: &Attribute, field: &mut Field, errors: &mut Errors) {
    let name = text(attr.path());
    let slot = if name == "len" {
        &mut field.len
    } else {
        &mut field.align
    };
    match attr.parse_args::<Expr>() {
        _ if slot.is_some() => errors.at(attr, format!("`#[{name}]` is given twice; keep one")),
        _ if field.slice.is_none() => errors.at(
            attr,
            format!("`#[{name}]` is for slices; for another field write `#[launch(requires = ..)]` on the kernel"),
        ),
        Ok(bytes) if name == "align" && is_bad_alignment(&bytes) => {
            errors.at(bytes, "an alignment is a power of two, in bytes; write 16, for example");
        }
        Ok(expression) => *slot = Some(expression::parse(&expression, errors)),
        Err(_) => errors.at(attr, format!("write one expression in parentheses: `#[{name}(..)]`")),
    }
}

/// Reads a field's `#[params(..)]`.
fn options(attr: &Attribute, field: &mut Field) -> syn::Result<()> {
    let refuse = |message| Err(syn::Error::new_spanned(attr, message));
    let option = attr.parse_args_with(|input: syn::parse::ParseStream<'_>| {
        let word = input.call(Ident::parse_any)?;
        if word != "unsafe" {
            return Ok(word.to_string());
        }
        let inner;
        parenthesized!(inner in input);
        Ok(format!("unsafe({})", inner.parse::<Ident>()?))
    });
    match option.as_deref() {
        Ok("flatten") => field.flatten = true,
        Ok("unsafe(read_only)") => {
            let is_shared = match &field.slice {
                Some(slice) => !slice.mutable,
                None => mentions(
                    field.innermost.to_token_stream(),
                    &Ident::new("TensorMap", field.ident.span()),
                ),
            };
            if !is_shared {
                return refuse("`unsafe(read_only)` is for a `&Slice` or a `TensorMap`; remove it");
            }
            field.vouched_read_only = true;
        }
        _ => return refuse("a field takes `#[params(flatten)]` or `#[params(unsafe(read_only))]`"),
    }
    Ok(())
}
