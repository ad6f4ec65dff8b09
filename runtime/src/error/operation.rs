//! The name of what a call does.

use std::fmt;

/// What was being done when an error arose.
///
/// ```
/// # use kernelbind_docs::saxpy;
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let (x, mut too_short) = (stream.zeros(4)?, stream.zeros(3)?);
/// let error = saxpy::launch(&stream, (4, 2.0, &x, &mut too_short)).unwrap_err();
/// let operation = error.operation().unwrap();
/// assert_eq!((operation.name(), operation.kernel()), ("launch", Some("saxpy")));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    name: &'static str,
    kernel: Option<&'static str>,
}

impl Operation {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self { name, kernel: None }
    }

    pub(crate) const fn on_kernel(name: &'static str, kernel: &'static str) -> Self {
        Self {
            name,
            kernel: Some(kernel),
        }
    }

    /// Its address. A declaration's operation lies in its static, so this tells declarations apart.
    #[inline]
    pub(crate) fn key(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The operation's name, such as `launch` or `upload`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The kernel or variable that it concerns, by its name in Rust.
    pub fn kernel(&self) -> Option<&'static str> {
        self.kernel
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kernel {
            Some(kernel) => write!(f, "{} of `{kernel}`", self.name),
            None => f.write_str(self.name),
        }
    }
}
