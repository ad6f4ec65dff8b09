//! Kernel launches.

use std::ffi::c_void;

use kernelbind_sim_ptx::Kernel;

use super::{Status, required, stream_call};
use crate::check::Action;
use crate::driver::Driver;
use crate::error::{Error, Result, require, unsupported};
use crate::graph::Operation;
use crate::kernel::KernelRun;
use crate::shape::Shape;
use crate::table::Handle;

/// `kernelParams` or `extra`.
pub type Pointers = *const *const c_void;

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: *const Attribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`, whose value is a union.
#[repr(C)]
struct Attribute {
    id: u32,
    value: std::mem::MaybeUninit<[u64; 8]>,
}

/// # Safety
///
/// `value` must point to a `CUlaunchAttributeValue` that holds what `id` calls for.
pub unsafe fn set_attribute(shape: &mut Shape, id: u32, value: *const c_void) -> Result {
    match id {
        // IGNORE, and hints on caching, scheduling, priority and shared memory.
        0 | 1 | 5 | 8 | 14 => {}
        // SAFETY: the value of COOPERATIVE is an `int`.
        2 => shape.cooperative = unsafe { value.cast::<i32>().read() } != 0,
        // SAFETY: the value of CLUSTER_DIMENSION is three `unsigned int`.
        4 => shape.cluster = unsafe { value.cast::<[u32; 3]>().read() },
        3 | 17.. => return Err(Error::INVALID_VALUE),
        _ => return Err(unsupported(format_args!("launch attribute {id}"))),
    }
    Ok(())
}

impl Config {
    /// # Safety
    ///
    /// `attributes` must be null or have `attribute_count` entries.
    unsafe fn shape(&self) -> Result<Shape> {
        require(
            self.attribute_count == 0 || !self.attributes.is_null(),
            Error::INVALID_VALUE,
        )?;
        let mut shape = Shape::new(self.grid, self.block, self.shared_bytes);
        for index in 0..self.attribute_count as usize {
            // SAFETY: the caller vouches for the entry.
            unsafe {
                let Attribute { id, value } = &*self.attributes.add(index);
                set_attribute(&mut shape, *id, value.as_ptr().cast())?;
            }
        }
        Ok(shape)
    }
}

/// The buffer that `extra` describes.
///
/// # Safety
///
/// `extra` must be a list of keys and values that ends with `CU_LAUNCH_PARAM_END`.
unsafe fn packed_buffer(mut extra: Pointers) -> Result<(*const u8, usize)> {
    let (mut buffer, mut size) = (std::ptr::null(), 0);
    loop {
        // SAFETY: every key but the last has a value and another key after it. The value of
        // BUFFER_SIZE points to a `size_t`.
        unsafe {
            match *extra as usize {
                0 => return Ok((buffer, size)),
                1 => buffer = (*extra.add(1)).cast(),
                2 => size = *required((*extra.add(1)).cast::<usize>().as_ref())?,
                _ => return Err(Error::INVALID_VALUE),
            }
            extra = extra.add(2);
        }
    }
}

/// Copies the arguments into the kernel's layout.
///
/// # Safety
///
/// `params` must be null or point to each of the kernel's arguments. `extra` must be null or as
/// `packed_buffer` needs, with a buffer of the size that it states.
unsafe fn arguments(kernel: &Kernel, params: Pointers, extra: Pointers) -> Result<Vec<u8>> {
    require(params.is_null() || extra.is_null(), Error::INVALID_VALUE)?;
    let mut bytes = vec![0; kernel.param_bytes()];
    if bytes.is_empty() {
        return Ok(bytes);
    }
    if !extra.is_null() {
        // SAFETY: the caller vouches for `extra`.
        let (buffer, size) = unsafe { packed_buffer(extra) }?;
        require(size <= bytes.len(), Error::LAUNCH_OUT_OF_RESOURCES)?;
        require(!buffer.is_null() && size > 0, Error::INVALID_VALUE)?;
        // SAFETY: both have at least `size` bytes.
        unsafe { buffer.copy_to_nonoverlapping(bytes.as_mut_ptr(), size) };
        return Ok(bytes);
    }
    require(!params.is_null(), Error::INVALID_VALUE)?;
    for (index, param) in kernel.params().iter().enumerate() {
        // SAFETY: there is a pointer for each parameter.
        let from = unsafe { *params.add(index) }.cast::<u8>();
        require(!from.is_null(), Error::INVALID_VALUE)?;
        let to = &mut bytes[param.offset..][..param.size];
        // SAFETY: it points to a value of the parameter's size.
        unsafe { from.copy_to_nonoverlapping(to.as_mut_ptr(), to.len()) };
    }
    Ok(bytes)
}

/// Checks a launch and copies its arguments.
///
/// # Safety
///
/// As for `arguments`.
pub unsafe fn prepare(
    driver: &Driver,
    handle: Handle,
    shape: Shape,
    params: Pointers,
    extra: Pointers,
) -> Result<KernelRun> {
    let function = driver.functions.get(handle)?;
    Ok(KernelRun {
        cluster: shape.check(function)?,
        // SAFETY: the caller vouches for them.
        params: unsafe { arguments(&function.kernel, params, extra) }?,
        kernel: function.kernel.clone(),
        shape,
        variables: driver.modules[function.module].variables.clone(),
        seed: 0,
    })
}

/// # Safety
///
/// As for `arguments`.
unsafe fn launch(
    driver: &mut Driver,
    function: Handle,
    shape: Shape,
    stream: Handle,
    params: Pointers,
    extra: Pointers,
) -> Result {
    let stream = driver.capturable_stream(stream)?;
    let device = driver.functions.get(function)?.device;
    require(
        device == driver.streams[stream].device,
        Error::INVALID_HANDLE,
    )?;
    // SAFETY: the caller vouches for them.
    let run = unsafe { prepare(driver, function, shape, params, extra) }?;
    if driver.is_capturing(stream) {
        return driver.capture(
            stream,
            Operation::Kernel {
                function,
                device,
                run,
            },
        );
    }
    let action = Action::Kernel(run.kernel.clone());
    let work = driver.kernel_work(run);
    driver.enqueue_as(action, stream, |_, _| work);
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    params: Pointers,
    extra: Pointers,
) -> Status {
    let shape = Shape::new(
        [grid_x, grid_y, grid_z],
        [block_x, block_y, block_z],
        shared_bytes,
    );
    // SAFETY: the arguments suit the kernel.
    stream_call("cuLaunchKernel", stream, |driver| unsafe {
        launch(driver, function, shape, stream, params, extra)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchCooperativeKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    params: Pointers,
) -> Status {
    let mut shape = Shape::new(
        [grid_x, grid_y, grid_z],
        [block_x, block_y, block_z],
        shared_bytes,
    );
    shape.cooperative = true;
    // SAFETY: the arguments suit the kernel.
    stream_call("cuLaunchCooperativeKernel", stream, |driver| unsafe {
        launch(driver, function, shape, stream, params, std::ptr::null())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernelEx(
    config: Option<&Config>,
    function: Handle,
    params: Pointers,
    extra: Pointers,
) -> Status {
    let stream = config.map_or(0, |config| config.stream);
    stream_call("cuLaunchKernelEx", stream, |driver| {
        let config = required(config)?;
        // SAFETY: the configuration lists its attributes truly, and the arguments suit the kernel.
        unsafe {
            launch(
                driver,
                function,
                config.shape()?,
                config.stream,
                params,
                extra,
            )
        }
    })
}
