//! Just enough of the CUDA driver to run generated kernels on a real GPU.

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Handle = *mut c_void;

/// The most bytes that a kernel can take or give.
const CAPACITY: usize = 1 << 20;

/// Calls a driver function, given each argument with its C type, and returns early if it fails.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $ty:ty),*)) => {
        let function = $driver.get::<unsafe extern "C" fn($($ty),*) -> i32>(stringify!($name))?;
        match function($($argument),*) {
            0 => {}
            code => return Err(format!("{} failed with error {code}", stringify!($name)).into()),
        }
    };
}

pub struct Gpu {
    driver: Library,
    pub description: String,
    operands: u64,
    results: u64,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        let (mut name, mut version, mut context) = ([0u8; 256], 0, null_mut());
        let (mut operands, mut results) = (0, 0);
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a local of the size that the call fills.
        let driver = unsafe {
            let driver = Library::new("libcuda.so.1")?;
            call!(driver, cuInit(0 => u32));
            call!(driver, cuDriverGetVersion(&mut version => *mut i32));
            call!(driver, cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => i32, 0 => i32));
            call!(driver, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => i32));
            call!(driver, cuCtxSetCurrent(context => Handle));
            call!(driver, cuMemAlloc_v2(&mut operands => *mut u64, CAPACITY => usize));
            call!(driver, cuMemAlloc_v2(&mut results => *mut u64, CAPACITY => usize));
            driver
        };
        let name = CStr::from_bytes_until_nul(&name)?.to_str()?;
        if !name.starts_with("NVIDIA") || name.to_lowercase().contains("simulat") {
            return Err(format!("`{name}` is not a real GPU").into());
        }
        let description = format!("{name}, CUDA {}.{}", version / 1000, version % 1000 / 10);
        Ok(Self {
            driver,
            description,
            operands,
            results,
        })
    }

    pub fn load(&self, ptx: String) -> Result<Handle> {
        let text = CString::new(ptx)?;
        let mut module = null_mut();
        // SAFETY: the types are those of `cuda.h`, and the text ends with a zero.
        unsafe {
            call!(self.driver, cuModuleLoadData(
                &mut module => *mut Handle,
                text.as_ptr() => *const c_char
            ));
        }
        Ok(module)
    }

    /// Runs a kernel that takes a pointer to `operands` and one to `length` zeroed bytes, and returns those bytes.
    pub fn run(
        &self,
        module: Handle,
        name: &str,
        [blocks, threads]: [usize; 2],
        operands: &[u8],
        length: usize,
    ) -> Result<Vec<u8>> {
        assert!(operands.len() <= CAPACITY && length <= CAPACITY);
        let name = CString::new(name)?;
        let mut results = vec![0; length];
        let params = [&raw const self.operands, &raw const self.results];
        let mut kernel = null_mut();
        // SAFETY: the types are those of `cuda.h`; the assertion keeps both copies within the device's buffers, and
        // the generated kernels take two pointers and stay within them.
        unsafe {
            call!(self.driver, cuModuleGetFunction(
                &mut kernel => *mut Handle,
                module => Handle,
                name.as_ptr() => *const c_char
            ));
            call!(self.driver, cuMemcpyHtoD_v2(
                self.operands => u64,
                operands.as_ptr() => *const u8,
                operands.len() => usize
            ));
            call!(self.driver, cuMemsetD8_v2(self.results => u64, 0 => u8, length => usize));
            call!(self.driver, cuLaunchKernel(
                kernel => Handle,
                blocks as u32 => u32, 1 => u32, 1 => u32,
                threads as u32 => u32, 1 => u32, 1 => u32,
                0 => u32, null_mut() => Handle, params.as_ptr() => *const *const u64, null_mut() => Handle
            ));
            call!(self.driver, cuMemcpyDtoH_v2(
                results.as_mut_ptr() => *mut u8,
                self.results => u64,
                length => usize
            ));
        }
        Ok(results)
    }
}
