//! Kernels that exist only from some architecture on.

use super::kernel::Kernel;
use crate::error::Error;

impl Kernel {
    /// `#[min_arch]`. The images built for `too_old` have the kernel, but it must not run from them.
    #[must_use]
    pub const fn needing(mut self, arch: &'static str, too_old: &'static [&'static str]) -> Self {
        self.min_arch = Some(arch);
        self.too_old = too_old;
        self
    }

    /// Where there is no code for the GPU, building for that GPU may not help. This says what would.
    pub(super) fn explain(&self, error: Error) -> Error {
        match (error, self.min_arch) {
            (
                Error::NoCode {
                    operation,
                    capability,
                    ..
                },
                Some(needed),
            ) => Error::NeedsArch {
                operation,
                needed,
                capability,
            },
            (error, _) => error,
        }
    }
}
