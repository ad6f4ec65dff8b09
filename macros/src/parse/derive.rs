//! Reads the items that `Plain`, `ByValue` and `Resources` are derived for.

use syn::punctuated::Punctuated;
use syn::{
    Data, DataEnum, DeriveInput, Error, Field, Fields, Generics, Ident, Member, Meta, Token, Type,
};

use crate::syntax::is_integer;

/// A struct that has C's layout.
pub struct Struct {
    pub ident: Ident,
    pub generics: Generics,
    pub fields: Fields,
    pub is_transparent: bool,
}

/// An enum with no fields.
pub struct Enum {
    pub ident: Ident,
    /// The type in its `#[repr]`.
    pub integer: Ident,
    pub variants: Vec<Ident>,
}

pub enum ByValue {
    Struct(Struct),
    Enum(Enum),
}

pub struct Resources {
    pub ident: Ident,
    pub generics: Generics,
    pub variants: Vec<Variant>,
}

/// An enum's variant, or with no name a struct.
pub struct Variant {
    pub name: Option<Ident>,
    /// The fields that are not skipped.
    pub fields: Vec<(Member, Type)>,
}

pub fn plain(input: &DeriveInput) -> syn::Result<Struct> {
    match &input.data {
        Data::Struct(data) => c_struct(input, &data.fields),
        _ => Err(Error::new_spanned(
            &input.ident,
            "only a struct can be `Plain`, since a kernel may write any value; to pass an enum as a parameter, derive `kernelbind::ByValue`",
        )),
    }
}

pub fn by_value(input: &DeriveInput) -> syn::Result<ByValue> {
    match &input.data {
        Data::Enum(data) => c_enum(input, data).map(ByValue::Enum),
        Data::Struct(data) => c_struct(input, &data.fields).map(ByValue::Struct),
        Data::Union(_) => Err(Error::new_spanned(
            &input.ident,
            "a union cannot be passed to a kernel; use a struct of the same size and alignment",
        )),
    }
}

pub fn resources(input: &DeriveInput) -> syn::Result<Resources> {
    let variants = match &input.data {
        Data::Struct(data) => vec![variant(None, &data.fields)?],
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|each| variant(Some(each.ident.clone()), &each.fields))
            .collect::<syn::Result<_>>()?,
        Data::Union(data) => {
            return Err(Error::new_spanned(
                data.union_token,
                "a union cannot be `Resources`; use an enum",
            ));
        }
    };
    Ok(Resources {
        ident: input.ident.clone(),
        generics: input.generics.clone(),
        variants,
    })
}

fn c_struct(input: &DeriveInput, fields: &Fields) -> syn::Result<Struct> {
    let reprs = reprs(input)?;
    let has = |repr| reprs.iter().any(|name| name == repr);
    if !has("C") && !has("transparent") && !fields.is_empty() {
        return Err(Error::new_spanned(
            &input.ident,
            "Rust may reorder this struct's fields; add `#[repr(C)]`",
        ));
    }
    Ok(Struct {
        ident: input.ident.clone(),
        generics: input.generics.clone(),
        fields: fields.clone(),
        is_transparent: has("transparent"),
    })
}

fn c_enum(input: &DeriveInput, data: &DataEnum) -> syn::Result<Enum> {
    let ident = input.ident.clone();
    if let Some(variant) = data
        .variants
        .iter()
        .find(|variant| !matches!(variant.fields, Fields::Unit))
    {
        return Err(Error::new_spanned(
            &variant.fields,
            "a C++ enum holds no data; pass this as a parameter of its own",
        ));
    }
    let Some(integer) = reprs(input)?.into_iter().find(is_integer) else {
        return Err(Error::new_spanned(
            ident,
            "give this the C++ enum's underlying type, as in `#[repr(i32)]`",
        ));
    };
    let variants = data.variants.iter().map(|variant| variant.ident.clone());
    Ok(Enum {
        ident,
        integer,
        variants: variants.collect(),
    })
}

/// The names in every `#[repr(..)]`.
fn reprs(input: &DeriveInput) -> syn::Result<Vec<Ident>> {
    let mut names = Vec::new();
    for attr in input
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("repr"))
    {
        let list = attr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?;
        names.extend(
            list.iter()
                .filter_map(|meta| meta.path().get_ident().cloned()),
        );
    }
    Ok(names)
}

fn variant(name: Option<Ident>, all: &Fields) -> syn::Result<Variant> {
    let mut fields = Vec::new();
    for (member, field) in all.members().zip(all) {
        if !is_skipped(field)? {
            fields.push((member, field.ty.clone()));
        }
    }
    Ok(Variant { name, fields })
}

fn is_skipped(field: &Field) -> syn::Result<bool> {
    let Some(attr) = field
        .attrs
        .iter()
        .find(|attr| attr.path().is_ident("resources"))
    else {
        return Ok(false);
    };
    match attr.parse_args::<Ident>() {
        Ok(word) if word == "skip" => Ok(true),
        _ => Err(Error::new_spanned(
            attr,
            "write `#[resources(skip)]`, for a field that holds no memory of the graph's",
        )),
    }
}
