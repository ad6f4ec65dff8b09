//! NVIDIA's own CUDA runtime, which cannot run on the simulator.

use std::ffi::{CString, c_void};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use cudarc::driver::sys::*;

use crate::common::child::{Driver, run};
use crate::{code, ok};

const NOT_SUPPORTED: u32 = 801;

/// The shared runtime of the toolkit that nvcc belongs to.
fn libcudart() -> PathBuf {
    let nvcc = kernelbind_build::find_nvcc().unwrap_or_else(|error| panic!("{error}"));
    let toolkit = fs::canonicalize(nvcc).unwrap().with_file_name("..");
    let folders = ["lib", "lib64"].map(|name| fs::read_dir(toolkit.join(name)));
    let mut files = folders
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.unwrap());
    let found = files.find(|file| file.file_name().as_bytes().starts_with(b"libcudart.so"));
    found.expect("the toolkit has a libcudart").path()
}

#[test]
fn the_real_runtime_fails_and_the_simulator_says_why_once() {
    let outcome = run(Driver::Simulated, &[], || {
        let path = CString::new(libcudart().as_os_str().as_bytes()).unwrap();
        // SAFETY: both names end with a zero, and the function has the type that `cuda_runtime_api.h` gives it.
        let allocate: extern "C" fn(&mut *mut c_void, usize) -> u32 = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "{path:?} does not load");
            let function = libc::dlsym(library, c"cudaMalloc".as_ptr());
            assert!(!function.is_null());
            std::mem::transmute(function)
        };
        for _ in 0..2 {
            assert_eq!(allocate(&mut null_mut(), 4), NOT_SUPPORTED);
        }
        // The rest of the program can still use the driver.
        ok!(cuInit(0));
    });
    let Some(outcome) = outcome else { return };
    outcome.assert_success();
    let stderr = outcome.stderr;
    assert!(
        stderr.contains("libcudart") && stderr.contains("cuBLAS"),
        "{stderr}"
    );
    assert_eq!(
        stderr.matches("cannot run on the simulated driver").count(),
        1,
        "{stderr}"
    );
}

#[test]
fn another_private_table_is_refused_without_blaming_the_runtime() {
    let outcome = run(Driver::Simulated, &[], || {
        let id = CUuuid { bytes: [7; 16] };
        assert_eq!(code!(cuGetExportTable(&mut null(), &id)), NOT_SUPPORTED);
    });
    let Some(outcome) = outcome else { return };
    outcome.assert_success();
    assert_eq!(outcome.stderr, "");
}
