//! The simulator's extra C symbols.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use libloading::Library;

/// Receives one row of a listing: the caller's state, UTF-8 text and its length, and a number.
type Visit = unsafe extern "C" fn(*mut c_void, *const u8, usize, u64);

#[derive(Debug)]
pub(crate) struct Symbols {
    pub seed: extern "C" fn() -> u64,
    pub reseed: extern "C" fn(u64),
    pub set_memory_limit: extern "C" fn(u64),
    pub inject: unsafe extern "C" fn(u32, bool, *const c_char, u64, u32) -> u64,
    pub injection_happened: extern "C" fn(u64) -> bool,
    pub withdraw_injection: extern "C" fn(u64),
    list: unsafe extern "C" fn(u32, Visit, *mut c_void),
    library: Library,
}

/// The values are those that `kernelbind_sim_list` takes.
pub(crate) enum Listing {
    ProcessCalls = 0,
    ThreadCalls = 1,
    Findings = 2,
    Live = 3,
    Kernels = 4,
    Blocked = 5,
}

impl Symbols {
    pub fn find() -> Option<&'static Self> {
        static FOUND: OnceLock<Option<Symbols>> = OnceLock::new();
        FOUND.get_or_init(Self::load).as_ref()
    }

    fn load() -> Option<Self> {
        // SAFETY: loading the CUDA driver has no preconditions. Only the simulator exports these
        // names, with these types, and `library` keeps them loaded.
        unsafe {
            let library = Library::new("libcuda.so.1").ok()?;
            Some(Self {
                seed: *library.get("kernelbind_sim_seed").ok()?,
                reseed: *library.get("kernelbind_sim_reseed").ok()?,
                set_memory_limit: *library.get("kernelbind_sim_set_memory_limit").ok()?,
                inject: *library.get("kernelbind_sim_inject").ok()?,
                injection_happened: *library.get("kernelbind_sim_injection_happened").ok()?,
                withdraw_injection: *library.get("kernelbind_sim_withdraw_injection").ok()?,
                list: *library.get("kernelbind_sim_list").ok()?,
                library,
            })
        }
    }

    /// A symbol that the first release of the simulator lacks, so that finding one cannot need it.
    ///
    /// # Safety
    ///
    /// `T` must be the type of the function that the simulator exports as `name`.
    #[track_caller]
    pub unsafe fn newer<T: Copy>(&self, name: &str) -> T {
        // SAFETY: the caller vouches for the type, and `library` keeps the function loaded.
        match unsafe { self.library.get::<T>(name) } {
            Ok(function) => *function,
            Err(_) => panic!("this simulated driver is too old to have `{name}`"),
        }
    }

    pub fn list(&self, listing: Listing) -> Vec<(String, u64)> {
        unsafe extern "C" fn push(rows: *mut c_void, text: *const u8, len: usize, number: u64) {
            // SAFETY: `rows` is the vector below, and the simulator passes `len` readable bytes.
            let (rows, text) = unsafe {
                let rows = &mut *rows.cast::<Vec<(String, u64)>>();
                (rows, std::slice::from_raw_parts(text, len))
            };
            rows.push((String::from_utf8_lossy(text).into_owned(), number));
        }
        let mut rows: Vec<(String, u64)> = Vec::new();
        // SAFETY: `push` is called with `rows`, and only before this call returns.
        unsafe { (self.list)(listing as u32, push, (&raw mut rows).cast()) };
        rows
    }

    /// The name under which a call is counted: without its `_v2`.
    ///
    /// A misspelt name panics, since it would otherwise count zero calls and pass its test.
    #[track_caller]
    pub fn call_name<'a>(&self, name: &'a str) -> &'a str {
        // SAFETY: the symbol is only looked up, never used.
        let exported = |name: &str| unsafe { self.library.get::<*const c_void>(name).is_ok() };
        assert!(
            name.starts_with("cu") && (exported(name) || exported(&format!("{name}_v2"))),
            "the simulated driver has no call named `{name}`"
        );
        name.strip_suffix("_v2").unwrap_or(name)
    }
}
