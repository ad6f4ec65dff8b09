//! Modules.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use kernelbind_sim_ptx::Module;

use super::{Out, Status, call, put_text, required, waiting_call};
use crate::driver::{Driver, Function, LoadedModule};
use crate::error::{Error, Result, report, require};
use crate::limits;
use crate::memory::{Place, SlotId};
use crate::table::Handle;

const INFO_LOG: u32 = 3;
const INFO_LOG_SIZE: u32 = 4;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_SIZE: u32 = 6;
const JIT_OPTIONS: u32 = 35;

/// How a cubin, a fat binary and a fat binary's wrapper start.
const BINARY_MAGIC: [&[u8]; 3] = [b"\x7fELF", b"\x50\xed\x55\xba", b"\xb1\x43\x62\x46"];

/// # Safety
///
/// `text` must be null or a C string that outlives the result.
unsafe fn c_string<'a>(text: *const c_char) -> Result<&'a [u8]> {
    require(!text.is_null(), Error::INVALID_VALUE)?;
    // SAFETY: the caller vouches for it.
    Ok(unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// The text of a PTX image, or only the magic number of a binary one.
///
/// # Safety
///
/// `image` must be null, a C string or a binary image, and outlive the result.
unsafe fn read_image<'a>(image: *const c_char) -> Result<&'a [u8]> {
    require(!image.is_null(), Error::INVALID_VALUE)?;
    // SAFETY: a byte is read only if those before it matched, and so were not a string's NUL.
    let matches = |(index, &byte): (usize, &u8)| unsafe { *image.cast::<u8>().add(index) } == byte;
    match BINARY_MAGIC
        .into_iter()
        .find(|magic| magic.iter().enumerate().all(matches))
    {
        Some(magic) => Ok(magic),
        // SAFETY: it is not binary, so it is a C string.
        None => unsafe { c_string(image) },
    }
}

/// The number of a target such as `sm_90a`, and whether it runs on that architecture alone.
pub fn architecture(ptx: &Module) -> Option<(u32, bool)> {
    let name = ptx.target().rsplit('_').next()?;
    let digits = name.trim_end_matches(['a', 'f']);
    Some((digits.parse().ok()?, digits != name))
}

/// On failure, returns the error log too.
fn compile(image: &[u8]) -> std::result::Result<Module, (Error, String)> {
    if BINARY_MAGIC.iter().any(|magic| image.starts_with(magic)) {
        let log = "the simulated driver runs PTX text, not cubins or fat binaries";
        return Err((Error::NO_BINARY_FOR_GPU, log.into()));
    }
    let text = String::from_utf8_lossy(image);
    if !text.contains(".version") {
        return Err((
            Error::INVALID_IMAGE,
            "the image is not PTX: it has no .version".into(),
        ));
    }
    let ptx = Module::parse(&text).map_err(|error| (Error::INVALID_PTX, error.to_string()))?;
    let (found, newest) = (ptx.version(), limits::ptx_version());
    if found > newest {
        let log = format!(
            "the PTX has .version {}.{}, and the newest supported is {}.{}",
            found.0, found.1, newest.0, newest.1
        );
        return Err((Error::UNSUPPORTED_PTX_VERSION, log));
    }
    let ours = limits::ARCHITECTURE;
    if !architecture(&ptx)
        .is_some_and(|(number, exact)| number == ours || (number < ours && !exact))
    {
        return Err((
            Error::INVALID_PTX,
            format!("PTX with .target {} cannot run on sm_{ours}", ptx.target()),
        ));
    }
    if let Some(kernel) = ptx
        .kernels()
        .iter()
        .find(|kernel| kernel.static_shared_bytes() > limits::SHARED_BYTES)
    {
        let log = format!(
            "`{}` has over {} bytes of static shared memory",
            kernel.name(),
            limits::SHARED_BYTES
        );
        return Err((Error::INVALID_PTX, log));
    }
    let mut kernels = ptx.kernels().iter();
    if let Some(kernel) = kernels.find(|kernel| kernel.param_bytes() > limits::PARAM_BYTES) {
        let log = format!(
            "`{}` has over {} bytes of parameters",
            kernel.name(),
            limits::PARAM_BYTES
        );
        return Err((Error::INVALID_PTX, log));
    }
    Ok(ptx)
}

/// Allocates and initialises the module's variables, adding their slots to `slots` as it goes.
fn place_variables(
    driver: &mut Driver,
    device: usize,
    ptx: &Module,
    slots: &mut Vec<SlotId>,
) -> Result<Vec<u64>> {
    for variable in ptx.variables() {
        let place = if variable.constant {
            Place::Constant
        } else {
            Place::Global
        };
        slots.push(driver.allocate_now(device, place, variable.size.max(1))?);
    }
    let addresses: Vec<u64> = slots
        .iter()
        .map(|&slot| driver.heap.slot(slot).latest.address)
        .collect();
    for (variable, &slot) in ptx.variables().iter().zip(&*slots) {
        let to = driver
            .heap
            .block(slot)
            .bytes()
            .map_err(|_| Error::OUT_OF_MEMORY)?;
        let image = &variable.image(&addresses)[..variable.size];
        // SAFETY: the block was allocated with at least the variable's size.
        unsafe { to.copy_from_nonoverlapping(image.as_ptr(), image.len()) };
    }
    Ok(addresses)
}

fn load(driver: &mut Driver, out: Out<Handle>, image: &[u8], log: impl FnOnce(&str)) -> Result {
    let device = driver.current_device()?;
    let out = required(out)?;
    let ptx = compile(image).map_err(|(error, text)| {
        log(&text);
        error
    })?;
    let mut slots = Vec::new();
    let variables = place_variables(driver, device, &ptx, &mut slots)
        .inspect_err(|_| slots.iter().for_each(|&slot| driver.free_now(slot, false)))?
        .into();
    out.write(driver.modules.insert(LoadedModule {
        device,
        ptx,
        variables,
        functions: BTreeMap::new(),
    }));
    Ok(())
}

/// For callers that gave no buffer for the error log.
fn log_to_stderr(text: &str) {
    report(format_args!("cannot load a module: {text}"));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoad(out: Out<Handle>, path: *const c_char) -> Status {
    call("cuModuleLoad", |driver| {
        // SAFETY: the path is a C string.
        let path = OsStr::from_bytes(unsafe { c_string(path) }?);
        let image = std::fs::read(path).map_err(|_| Error::FILE_NOT_FOUND)?;
        load(driver, out, &image, log_to_stderr)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(out: Out<Handle>, image: *const c_char) -> Status {
    call("cuModuleLoadData", |driver| {
        // SAFETY: the caller provides an image.
        load(driver, out, unsafe { read_image(image) }?, log_to_stderr)
    })
}

/// Options that tune the compiler are accepted, and change nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    out: Out<Handle>,
    image: *const c_char,
    count: u32,
    options: *const u32,
    values: *mut *mut c_void,
) -> Status {
    call("cuModuleLoadDataEx", |driver| {
        let (options, values): (&[u32], &mut [*mut c_void]) = match count as usize {
            0 => (&[], &mut []),
            _ if options.is_null() || values.is_null() => return Err(Error::INVALID_VALUE),
            // SAFETY: both arrays have `count` entries.
            count => unsafe {
                (
                    std::slice::from_raw_parts(options, count),
                    std::slice::from_raw_parts_mut(values, count),
                )
            },
        };
        require(
            options.iter().all(|&option| option < JIT_OPTIONS),
            Error::INVALID_VALUE,
        )?;
        let mut errors = String::new();
        // SAFETY: the caller provides an image.
        let result = load(driver, out, unsafe { read_image(image) }?, |text| {
            errors.push_str(text)
        });

        let find = |wanted| options.iter().position(|&option| option == wanted);
        for (log, size, text) in [
            (INFO_LOG, INFO_LOG_SIZE, ""),
            (ERROR_LOG, ERROR_LOG_SIZE, &errors),
        ] {
            if let (Some(log), Some(size)) = (find(log), find(size)) {
                // SAFETY: the size option holds the buffer's capacity, as an `unsigned int`.
                let len =
                    unsafe { put_text(values[log].cast(), values[size] as u32 as usize, text) };
                values[size] = len as *mut c_void;
            } else if !text.is_empty() {
                log_to_stderr(text);
            }
        }
        result
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(handle: Handle) -> Status {
    waiting_call("cuModuleUnload", |driver| {
        let device = driver.modules.get(handle)?.device;
        driver.healthy(device)?;
        driver.check_unsafe_call()?;
        if !driver.modules[handle].variables.is_empty() {
            let work = driver.contexts[device].all_work.clone();
            driver.finish(&work);
        }
        let module = driver.modules.remove(handle)?;
        for &address in module.variables.iter() {
            if let Some((slot, _)) = driver.heap.held_at(address) {
                driver.free_now(slot, true);
            }
        }
        module
            .functions
            .into_values()
            .try_for_each(|function| driver.functions.remove(function).map(drop))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    out: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    call("cuModuleGetFunction", |driver| {
        let out = required(out)?;
        // SAFETY: the name is a C string.
        let name = String::from_utf8_lossy(unsafe { c_string(name) }?);
        driver.healthy(driver.modules.get(module)?.device)?;
        let LoadedModule {
            device,
            ptx,
            functions,
            ..
        } = &mut driver.modules[module];
        let kernel = ptx.kernel(&name).ok_or(Error::NOT_FOUND)?;
        out.write(*functions.entry(name.into_owned()).or_insert_with(|| {
            driver.functions.insert(Function {
                device: *device,
                module,
                kernel: kernel.clone(),
                max_dynamic_shared_bytes: limits::SHARED_BYTES - kernel.static_shared_bytes(),
                shared_carveout: -1,
                required_cluster: kernel.cluster().required.unwrap_or_default(),
                non_portable_clusters: false,
                cluster_policy: 0,
            })
        }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<u64>,
    size: Out<usize>,
    module: Handle,
    name: *const c_char,
) -> Status {
    call("cuModuleGetGlobal", |driver| {
        // SAFETY: the name is a C string.
        let name = unsafe { c_string(name) }?;
        driver.healthy(driver.modules.get(module)?.device)?;
        let module = &driver.modules[module];
        let is_kernel = module.ptx.kernel(&String::from_utf8_lossy(name)).is_some();
        require(!is_kernel, Error::INVALID_VALUE)?;
        let mut variables = module.ptx.variables().iter().zip(module.variables.iter());
        let (variable, &at) = variables
            .find(|(variable, _)| variable.name.as_bytes() == name)
            .ok_or(Error::NOT_FOUND)?;
        require(address.is_some() || size.is_some(), Error::INVALID_VALUE)?;
        if let Some(address) = address {
            address.write(at);
        }
        if let Some(size) = size {
            size.write(variable.size);
        }
        Ok(())
    })
}
