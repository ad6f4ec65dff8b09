//! Attributes by their numbers, for host code that asks through CUDA's runtime API, which has the same numbers.

use std::ffi::{c_int, c_uint};

use super::{Function, Gpu, Result, call};

impl Gpu {
    pub fn numbered_attribute(self, attribute: c_int) -> Result<c_int> {
        let mut value = 0;
        // SAFETY: the out-pointer is valid, and the driver refuses a number that it does not know.
        unsafe {
            call!(cuDeviceGetAttribute(
                &mut value,
                attribute as c_uint,
                self.0
            ))
        }
        .map(|()| value)
    }
}

impl Function {
    pub fn numbered_attribute(self, attribute: c_int) -> Result<c_int> {
        let mut value = 0;
        // SAFETY: the out-pointer is valid, the module is loaded, and the driver refuses an unknown number.
        unsafe { call!(cuFuncGetAttribute(&mut value, attribute as c_uint, self)) }.map(|()| value)
    }

    pub fn set_numbered_attribute(self, attribute: c_int, value: c_int) -> Result<()> {
        // SAFETY: the module is loaded, and the driver refuses an unknown number.
        unsafe { call!(cuFuncSetAttribute(self, attribute as c_uint, value)) }
    }
}
