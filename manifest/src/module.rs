//! One compiled source file, with its images and variables.

use serde::{Deserialize, Serialize};

use crate::definitions::{Definition, Definitions, Struct};
use crate::kernel::{Kernel, Launcher};
use crate::types::Type;

/// One compiled source file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// The source's path as build.rs gave it.
    pub source: String,
    /// The name that build.rs gave to the `Build` that compiled it.
    pub build: Option<String>,
    /// Whether that `Build` makes the macro's warnings errors.
    pub strict: bool,
    /// Its PTX for each architecture.
    pub images: Vec<Image>,
    /// The kernels that exist in at least one image.
    pub kernels: Vec<Kernel>,
    /// The variables that the host or a kernel can change, and that exist in at least one image.
    pub variables: Vec<Variable>,
    /// The structs, enums and arrays that its parameters and variables lead to.
    pub definitions: Definitions,
    /// The kernels that no declaration can name, such as an instance of a template for a lambda.
    pub omitted: Vec<String>,
    /// Whether it is a host file, whose host code is linked.
    pub is_host: bool,
    /// Its `extern "C"` host functions, if it is a host file.
    pub launchers: Vec<Launcher>,
    /// The functions of other libraries that the host code of its `Build` calls, C's and C++'s apart.
    pub foreign_calls: Vec<String>,
}

impl Module {
    /// The definition that a parameter, a variable or a field refers to.
    pub fn definition(&self, key: &Option<String>) -> Option<&Definition> {
        self.definitions.get(key.as_ref()?)
    }

    /// That definition, if it is a struct's.
    pub fn structure(&self, key: &Option<String>) -> Option<&Struct> {
        match self.definition(key)? {
            Definition::Struct(structure) => Some(structure),
            Definition::Enum(_) | Definition::Array(_) => None,
        }
    }
}

/// A `__device__`, `__managed__` or `__constant__` variable.
#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    /// The C++ name with namespaces.
    pub name: String,
    /// The symbol in the PTX.
    pub symbol: String,
    /// Its size in bytes, or the least of them if the images differ.
    pub size: usize,
    /// Its alignment in bytes, or the least of them.
    pub align: usize,
    /// Whether it is `__constant__`.
    pub constant: bool,
    /// Whether the host can look it up with `cuModuleGetGlobal`. A function's `static` is not.
    pub declarable: bool,
    /// Its C++ type as text, with typedefs resolved. For an array, that of the innermost element.
    pub spelling: Option<String>,
    /// What the C++ compiler says of that type.
    pub ty: Option<Type>,
    /// The key in [`Module::definitions`] of that type, or of what it points to.
    pub definition: Option<String>,
}

/// A source file's PTX for one architecture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Image {
    /// The architecture, such as `sm_90a`.
    pub arch: String,
    /// The name in [`FOLDER`](crate::FOLDER) of the PTX, which ends with a NUL. The name holds a hash of the
    /// content and the package, so it identifies the image across a whole program.
    pub file: String,
    /// The name in [`FOLDER`](crate::FOLDER) of the cubin that was assembled from that PTX, if there is one.
    pub cubin: Option<String>,
}
