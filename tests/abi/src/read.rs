//! Collects declarations from Rust source.

use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Ident, Token};

use crate::{Declarations, Record, Type};

/// The releases that cudarc's `bindings` cover from CUDA 12.0 on, such as `12040`, oldest first.
pub fn releases(bindings: &syn::File) -> Vec<(i128, Declarations)> {
    let numbers = bindings.items.iter().filter_map(|item| match item {
        syn::Item::Const(constant) if constant.ident == "CUDA_VERSION" => integer(&constant.expr),
        _ => None,
    });
    let read = |number| {
        let mut reader = Reader {
            feature: Some(format!("\"cuda-{number}\"")),
            ..Reader::default()
        };
        reader.visit_file(bindings);
        (number, reader.found)
    };
    numbers
        .filter(|&number| number >= 12000)
        .map(read)
        .collect()
}

impl Declarations {
    /// Reads the files of the runtime's `driver` module.
    pub fn of_runtime(sources: &[String]) -> Self {
        let mut reader = Reader::default();
        for source in sources {
            reader.visit_file(&syn::parse_file(source).expect("the runtime compiles"));
        }
        reader.found
    }
}

#[derive(Default)]
struct Reader {
    /// For cudarc's bindings, the quoted feature that picks a release.
    feature: Option<String>,
    found: Declarations,
}

impl Reader {
    fn is_enabled(&self, attributes: &[Attribute]) -> bool {
        let conditions = arguments(attributes, "cfg");
        match &self.feature {
            Some(feature) => conditions.is_empty() || conditions.contains(feature),
            None => conditions != "test",
        }
    }

    fn add_constant(&mut self, name: String, value: &Expr) {
        let values = match value {
            Expr::Array(array) => array.elems.iter().map(integer).collect(),
            single => integer(single).map(|value| vec![value]),
        };
        // A value that is no literal stays empty, so that it equals nothing.
        let values = values.unwrap_or_default();
        if self.found.constants.insert(name.clone(), values).is_some() {
            self.found
                .unreadable
                .push(format!("{name} is declared twice"));
        }
    }

    fn add_record<'a>(
        &mut self,
        name: &Ident,
        attributes: &[Attribute],
        is_union: bool,
        mut fields: impl Iterator<Item = &'a syn::Field>,
    ) {
        let repr = arguments(attributes, "repr").replace(' ', "");
        if repr.is_empty() || !self.is_enabled(attributes) {
            return;
        }
        if repr == "transparent" {
            let inner = convert(&fields.next().expect("it wraps something").ty);
            self.found.aliases.insert(name.to_string(), inner);
            return;
        }
        if repr.contains("packed") {
            self.found.unreadable.push(format!("{name} is packed"));
        }
        let least_align = repr
            .split_once("align(")
            .and_then(|(_, rest)| rest.split(')').next()?.parse().ok());
        let fields = fields.enumerate().map(|(index, field)| {
            let name = field.ident.as_ref();
            let name = name.map_or(index.to_string(), Ident::to_string);
            (name, convert(&field.ty))
        });
        let record = Record {
            is_union,
            least_align: least_align.unwrap_or(1),
            fields: fields.collect(),
        };
        if self
            .found
            .records
            .insert(name.to_string(), record)
            .is_some()
        {
            self.found
                .unreadable
                .push(format!("{name} is declared twice"));
        }
    }

    /// Reads `required { name(types); .. } optional { .. }`.
    fn read_function_table(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        while !input.is_empty() {
            let group: Ident = input.parse()?;
            let rows;
            syn::braced!(rows in input);
            while !rows.is_empty() {
                let name = rows.parse::<Ident>()?.to_string();
                let list;
                syn::parenthesized!(list in rows);
                let parameters = list.parse_terminated(|input| input.parse(), Token![,])?;
                rows.parse::<Token![;]>()?;
                if group != "optional" {
                    self.found.required.push(name.clone());
                }
                let function = Type::Function {
                    parameters: parameters.iter().map(convert).collect(),
                    result: Box::new(Type::Named("c_uint".into())),
                };
                self.found.functions.insert(name, function);
            }
        }
        Ok(())
    }
}

impl Visit<'_> for Reader {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if self.is_enabled(&item.attrs) {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if self.is_enabled(&item.attrs) {
            visit::visit_item_impl(self, item);
        }
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        let is_text = matches!(*item.ty, syn::Type::Reference(_));
        if self.is_enabled(&item.attrs) && !is_text && item.ident != "_" {
            self.add_constant(item.ident.to_string(), &item.expr);
        }
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.add_constant(item.ident.to_string(), &item.expr);
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        let has_values = (item.variants.iter()).any(|variant| variant.discriminant.is_some());
        if !has_values || !self.is_enabled(&item.attrs) {
            return;
        }
        let repr = Type::Named(arguments(&item.attrs, "repr"));
        self.found.aliases.insert(item.ident.to_string(), repr);
        for variant in &item.variants {
            let name = match self.feature {
                Some(_) => variant.ident.to_string(),
                None => format!("{}::{}", item.ident, variant.ident),
            };
            match &variant.discriminant {
                Some((_, value)) => self.add_constant(name, value),
                None => self.found.unreadable.push(format!("{name} has no value")),
            }
        }
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.add_record(&item.ident, &item.attrs, false, item.fields.iter());
    }

    fn visit_item_union(&mut self, item: &syn::ItemUnion) {
        self.add_record(&item.ident, &item.attrs, true, item.fields.named.iter());
    }

    fn visit_item_type(&mut self, item: &syn::ItemType) {
        if self.is_enabled(&item.attrs) {
            (self.found.aliases).insert(item.ident.to_string(), convert(&item.ty));
        }
    }

    /// bindgen writes the typedef of an enum as `pub use self::name_enum as name`.
    fn visit_use_rename(&mut self, item: &syn::UseRename) {
        let original = Type::Named(item.ident.to_string());
        self.found.aliases.insert(item.rename.to_string(), original);
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        if self.feature.is_none() {
            visit::visit_item_fn(self, item);
        } else if self.is_enabled(&item.attrs) {
            let parameters = item.sig.inputs.iter().filter_map(|input| match input {
                syn::FnArg::Typed(parameter) => Some(&*parameter.ty),
                syn::FnArg::Receiver(_) => None,
            });
            let function = function(parameters, &item.sig.output);
            (self.found.functions).insert(item.sig.ident.to_string(), function);
        }
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let tokens = item.mac.tokens.clone();
        if item.mac.path.is_ident("handle") {
            let name = tokens.into_iter().last().expect("a handle has a name");
            self.found.handles.push(name.to_string());
        } else if item.mac.path.is_ident("functions") {
            let read = |input: ParseStream<'_>| self.read_function_table(input);
            read.parse2(tokens).expect("the table's form is known");
        } else if item.ident.is_none() {
            let name = item.mac.path.to_token_stream();
            (self.found.unreadable).push(format!("{name}! may declare something"));
        }
    }
}

/// The text inside all attributes called `name`.
fn arguments(attributes: &[Attribute], name: &str) -> String {
    let lists = attributes
        .iter()
        .filter_map(|one| one.meta.require_list().ok());
    let named = lists.filter(|list| list.path.is_ident(name));
    named.map(|list| list.tokens.to_string()).collect()
}

/// The value of a literal, which may be negated or wrapped as in `Self(1)`.
fn integer(expression: &Expr) -> Option<i128> {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            syn::Lit::Int(number) => number.base10_parse().ok(),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Neg(_)) => Some(-integer(&unary.expr)?),
        Expr::Call(call) if call.args.len() == 1 => integer(&call.args[0]),
        _ => None,
    }
}

fn function<'a>(parameters: impl Iterator<Item = &'a syn::Type>, output: &syn::ReturnType) -> Type {
    let result = match output {
        syn::ReturnType::Default => Type::Named("c_void".into()),
        syn::ReturnType::Type(_, result) => convert(result),
    };
    Type::Function {
        parameters: parameters.map(convert).collect(),
        result: Box::new(result),
    }
}

/// A type that C has no match for becomes a name that nothing declares.
fn convert(written: &syn::Type) -> Type {
    let unknown = || Type::Named(written.to_token_stream().to_string());
    match written {
        syn::Type::Ptr(pointer) => Type::Pointer {
            is_mut: matches!(pointer.mutability, syn::PointerMutability::Mut(_)),
            to: Box::new(convert(&pointer.elem)),
        },
        syn::Type::Array(array) => match integer(&array.len) {
            Some(len) => Type::Array(Box::new(convert(&array.elem)), len as usize),
            None => unknown(),
        },
        syn::Type::FnPtr(pointer) if pointer.abi.is_some() => function(
            pointer.inputs.iter().map(|input| &input.ty),
            &pointer.output,
        ),
        syn::Type::Path(path) => {
            let last = path.path.segments.last().expect("a path has a segment");
            let syn::PathArguments::AngleBracketed(generic) = &last.arguments else {
                return Type::Named(last.ident.to_string());
            };
            // A function pointer that may be null.
            match generic.args.first() {
                Some(syn::GenericArgument::Type(inner @ syn::Type::FnPtr(_)))
                    if last.ident == "Option" =>
                {
                    convert(inner)
                }
                _ => unknown(),
            }
        }
        _ => unknown(),
    }
}
