//! The driver's private tables of functions, which are undocumented and so are not simulated.

use std::ffi::c_void;
use std::sync::Once;

use super::entry::stateless_call;
use super::{Out, Status, put, required};
use crate::error::{Error, report};

/// The table without which NVIDIA's CUDA runtime does not start. cuBLAS and its kin each hold a copy of that runtime.
const RUNTIME_TABLE: u128 = 0x6bd5_fb6c_5bf4_e74a_8987_d939_12fd_9df9;

/// Refuses every table. The runtime would pass that on as a bare error code, so the cause is reported here.
#[unsafe(no_mangle)]
extern "C" fn cuGetExportTable(table: Out<*const c_void>, id: Option<&[u8; 16]>) -> Status {
    static REPORT: Once = Once::new();
    stateless_call("cuGetExportTable", || {
        put(table, std::ptr::null())?;
        if u128::from_be_bytes(*required(id)?) == RUNTIME_TABLE {
            REPORT.call_once(|| {
                report(
                    "this program uses NVIDIA's CUDA runtime (libcudart), or a library that holds it, such as cuBLAS.\n  \
                     They cannot run on the simulated driver, since they need the real driver's private interfaces.\n  \
                     Their calls will fail. Run that part of the program on a GPU.",
                );
            });
        }
        Err(Error::NOT_SUPPORTED)
    })
}
