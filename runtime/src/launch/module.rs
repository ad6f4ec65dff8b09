//! Embedded code, loaded once for each device on first use.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::{Arc, Mutex};

use super::variable::Variables;
use crate::device::DeviceState;
use crate::driver::{self, DriverError, Gpu};
use crate::error::{Error, Operation, Result};
use crate::sync::lock;
use crate::variant::Source;

/// One compiled source file.
pub struct Module {
    /// Its code for each architecture.
    pub images: &'static [Image],
}

/// A source file's code for one architecture.
pub struct Image {
    /// The architecture, such as `sm_90a`.
    pub arch: &'static str,
    /// The same wherever this image is embedded, so that it is loaded once and its variables are shared.
    pub id: &'static str,
    /// The text, ending with a NUL.
    pub ptx: &'static [u8],
    /// The machine code, which needs no compiling and so no driver as new as nvcc.
    pub cubin: Option<&'static [u8]>,
}

/// A module on one device. It is never unloaded.
pub(super) struct Resident {
    pub handle: driver::Module,
    pub variables: Variables,
    pub source: Source,
}

impl Module {
    /// The image that suits `device` best, with the number of its architecture.
    pub(super) fn best(&self, device: &DeviceState) -> Option<(u32, &Image)> {
        let ranked = self
            .images
            .iter()
            .filter_map(|image| Some((rank(image.arch, device.capability)?, image)));
        let ((number, _), image) = ranked.max_by_key(|(rank, _)| *rank)?;
        Some((number, image))
    }

    pub(super) fn no_code(&self, device: &DeviceState, operation: &Operation) -> Error {
        let archs: Vec<&str> = self.images.iter().map(|image| image.arch).collect();
        Error::NoCode {
            operation: *operation,
            capability: device.capability,
            built: archs.join(", "),
        }
    }

    /// Loads the best image for `device`, and looks something up in it.
    pub(super) fn find<T>(
        &self,
        device: &DeviceState,
        operation: &Operation,
        look_up: impl FnOnce(driver::Module) -> driver::Result<Option<T>>,
    ) -> Result<(&'static Resident, T)> {
        let no_code = || self.no_code(device, operation);
        let (number, image) = self.best(device).ok_or_else(no_code)?;
        // Machine code runs only within its own major version.
        let resident = image.load(number / 10 == device.capability / 10, device, operation)?;
        let found = device.call(operation, || look_up(resident.handle))?;
        Ok((resident, found.ok_or_else(no_code)?))
    }
}

impl Image {
    fn load(
        &self,
        cubin_runs: bool,
        device: &DeviceState,
        operation: &Operation,
    ) -> Result<&'static Resident> {
        type Slot = Arc<Mutex<Option<&'static Resident>>>;
        static LOADED: Mutex<BTreeMap<(usize, &str), Slot>> = Mutex::new(BTreeMap::new());

        // Compiling takes long, so each image has a lock of its own.
        let slot = Arc::clone(lock(&LOADED).entry((device.index, self.id)).or_default());
        let mut slot = lock(&slot);
        if let Some(resident) = *slot {
            return Ok(resident);
        }
        let precompiled = match self.cubin.filter(|_| cubin_runs) {
            Some(cubin) => Some(device.call(operation, || {
                // SAFETY: the builder embeds nvcc's file whole.
                Ok(unsafe { driver::Module::load_cubin(cubin) })
            })?),
            None => None,
        };
        let handle = match precompiled {
            Some(Ok(handle)) => handle,
            // The PTX may still work.
            Some(Err(refusal)) => self.compile(device, operation, Some(refusal))?,
            None => self.compile(device, operation, None)?,
        };
        let variables = Variables::default();
        let source = Source::new(self.ptx);
        Ok(*slot.insert(Box::leak(Box::new(Resident {
            handle,
            variables,
            source,
        }))))
    }

    /// `cubin` is why the driver refused the machine code, if there is some.
    fn compile(
        &self,
        device: &DeviceState,
        operation: &Operation,
        cubin: Option<DriverError>,
    ) -> Result<driver::Module> {
        let ptx = CStr::from_bytes_until_nul(self.ptx).expect("the builder ends PTX with a NUL");
        let compiled = device.call(operation, || Ok(driver::Module::load(ptx)))?;
        compiled.map_err(|(cause, mut log)| {
            if cause.code() == DriverError::UNSUPPORTED_PTX_VERSION
                && let Ok(driver) = Gpu::driver_version()
            {
                let version = ptx
                    .to_bytes()
                    .split(|&byte| byte == b'\n')
                    .find_map(|line| line.strip_prefix(b".version"));
                return Error::NewerPtx {
                    operation: *operation,
                    ptx: String::from_utf8_lossy(version.unwrap_or_default())
                        .trim()
                        .into(),
                    driver,
                    capability: device.capability,
                    cubin,
                };
            }
            log.truncate(log.trim_end().len());
            if log.is_empty() {
                return device.blame(operation, cause);
            }
            if let Some(refusal) = cubin {
                log = format!("{log}\nits cubin was refused too: {refusal}");
            }
            Error::Load {
                operation: *operation,
                cause,
                log,
            }
        })
    }
}

/// How well PTX for `arch` suits a GPU of `capability`, if it runs there at all.
fn rank(arch: &str, capability: u32) -> Option<(u32, u8)> {
    let name = arch.strip_prefix("sm_")?;
    let number: u32 = name.trim_end_matches(['a', 'f']).parse().ok()?;
    let (runs, specificity) = match name.chars().last()? {
        'a' => (number == capability, 2),
        'f' => (number <= capability && number / 10 == capability / 10, 1),
        _ => (number <= capability, 0),
    };
    runs.then_some((number, specificity))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gpu_gets_the_newest_image_that_runs_on_it() {
        let best = |capability| {
            let archs = ["sm_80", "sm_90", "sm_90a", "sm_100f"];
            archs
                .into_iter()
                .filter_map(|arch| Some((super::rank(arch, capability)?, arch)))
                .max()
                .map(|(_, arch)| arch)
        };
        let expected = [
            None,
            Some("sm_80"),
            Some("sm_90a"),
            Some("sm_100f"),
            Some("sm_90"),
        ];
        assert_eq!([75, 89, 90, 103, 120].map(best), expected);
    }
}
