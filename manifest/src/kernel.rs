//! Kernels, their parameters, and what they do through each pointer.

use serde::{Deserialize, Serialize};

use crate::types::{Kind, Type};

/// A `__global__` function.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    /// The C++ name with namespaces and template arguments.
    pub name: String,
    /// The spellings under which build.rs asked for it with `instantiate`.
    pub aliases: Vec<String>,
    /// The symbol in the PTX.
    pub entry: String,
    /// Its parameters, in order.
    pub params: Vec<Param>,
    /// The [`Image::arch`](crate::Image::arch) of each image that holds it.
    pub archs: Vec<String>,
    /// What each of those images says of it, in the same order.
    pub attributes: Vec<Attributes>,
    /// Whether it may use global memory at an address that is supplied by no pointer parameter, no
    /// variable and none of its parameters' [`fields`](Param::fields).
    pub opaque: bool,
    /// The variables that it uses, in the order of their indices.
    pub variables: Vec<VariableUse>,
}

impl Kernel {
    /// The C++ name and parameter types, such as `fill(float*, int)`.
    pub fn signature(&self) -> String {
        let types: Vec<&str> = self.params.iter().map(|param| &*param.spelling).collect();
        format!("{}({})", self.name, types.join(", "))
    }

    /// Whether it may follow a pointer or a tensor map that is passed by value inside a parameter.
    pub fn follows_fields(&self) -> bool {
        let mut fields = self.params.iter().flat_map(|param| &param.fields);
        fields.any(|field| field.used)
    }
}

/// An `extern "C"` host function of a host file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launcher {
    /// Its name and parameters. The entry is the symbol of the function through which Rust calls it.
    ///
    /// Nothing is known of what it does, so a pointer is read-only if it is `const`, and otherwise unknown.
    pub function: Kernel,
    /// What it returns, unless that is `void`.
    pub result: Option<Param>,
}

/// What one image says of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attributes {
    /// The image's architecture.
    pub arch: String,
    /// Whether the kernel does nothing there, and an `#if` in its body or in a function that it calls
    /// may be the reason.
    pub compiled_out: bool,
    /// Whether it uses an `extern __shared__` array.
    pub dynamic_shared: bool,
    /// The block that it requires, from `__block_size__`.
    pub block: Option<[u32; 3]>,
    /// The cluster that it requires, in blocks, from `__cluster_dims__` or `__block_size__`.
    pub cluster: Option<[u32; 3]>,
    /// Whether the driver takes a launch's grid to count clusters instead of blocks.
    pub grid_counts_clusters: bool,
}

/// A kernel's parameter.
#[derive(Debug, Serialize, Deserialize)]
pub struct Param {
    /// The C++ name, unless it has none or is part of a pack.
    pub name: Option<String>,
    /// The C++ type as text, with typedefs resolved.
    pub spelling: String,
    /// What the C++ compiler says of that type.
    pub ty: Type,
    /// The key in [`Module::definitions`](crate::Module::definitions) of the type or of what it points to.
    ///
    /// A struct that is only pointed to has none unless some kernel in the file looks inside it.
    pub definition: Option<String>,
    /// Whether the kernel reads the parameter at all, in any image.
    pub used: bool,
    /// What the PTX does through the parameter, if it is a pointer.
    pub access: Access,
    /// The `file:line` of a store that the pointer reaches, or of where it escapes.
    pub store: Option<String>,
    /// Each pointer and tensor map inside a struct that is passed by value, at any depth, by offset.
    ///
    /// A parameter that is itself a tensor map has one, at offset 0.
    pub fields: Vec<FieldAccess>,
}

impl Param {
    /// Whether C++ has `T&`, which is passed as a pointer.
    pub fn is_reference(&self) -> bool {
        self.spelling.ends_with('&') || self.spelling.contains("(&)")
    }

    /// Whether C++ has `cudaStream_t`.
    pub fn is_stream(&self) -> bool {
        self.spelling == "CUstream_st*"
    }

    /// Whether a stream's handle could be passed in it, as in a `void*` or an `int64_t`.
    pub fn can_hold_stream(&self) -> bool {
        let layout = self.ty.layout();
        match (self.ty, layout.kind) {
            _ if layout.indirection > 0 || layout.lanes > 1 => false,
            (Type::Value(_), Kind::Signed | Kind::Unsigned) => layout.size == 8,
            (Type::Value(_), _) => false,
            (_, kind) => kind == Kind::Void,
        }
    }

    /// The pointer or tensor map that starts `offset` bytes into the parameter.
    pub fn field_at(&self, offset: usize) -> Option<&FieldAccess> {
        let index = self
            .fields
            .binary_search_by_key(&offset, |field| field.offset);
        Some(&self.fields[index.ok()?])
    }
}

/// What a kernel does through a pointer or a tensor map inside a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldAccess {
    /// Its distance in bytes from the start of the parameter.
    pub offset: usize,
    /// What the PTX does to the memory behind it.
    pub access: Access,
    /// The `file:line` of a store that it reaches, or of where it escapes.
    pub store: Option<String>,
    /// Whether the kernel may read or write the memory behind it.
    pub used: bool,
}

/// What a kernel does to the memory behind a pointer, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// No store can be reached from the pointer.
    ReadOnly,
    /// The pointer goes where the analysis cannot follow.
    Unknown,
    /// The pointer is the base of a store or an atomic.
    Written,
}
/// A kernel's use of a variable, directly or through the functions that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariableUse {
    /// An index into [`Module::variables`](crate::Module::variables).
    pub variable: usize,
    /// Whether the kernel may write it. An address that escapes counts, unless it is `__constant__`.
    pub written: bool,
}
