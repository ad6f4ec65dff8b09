use crate::symbols::{Listing, Symbols};

/// A kernel that has run, and what it was seen to write.
///
/// ```
/// # use kernelbind_docs::saxpy;
/// # let sim = kernelbind_sim_control::Simulator::find().unwrap();
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let (x, mut y) = (stream.zeros(4)?, stream.zeros(4)?);
/// saxpy::launch(&stream, (4, 2.0, &x, &mut y))?;
/// let seen = &sim.kernels()[0];
/// assert_eq!((seen.name(), seen.written()), ("saxpy", &[3][..]));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenKernel {
    name: String,
    module_bytes: usize,
    written: Vec<usize>,
    written_fields: Vec<(usize, usize)>,
}

impl SeenKernel {
    pub(crate) fn read(symbols: &Symbols) -> Vec<Self> {
        let rows = symbols.list(Listing::Kernels).into_iter();
        rows.map(|(line, _)| Self::from_line(&line).expect("the simulator writes this format"))
            .collect()
    }

    /// Reads a line of the file that `KERNELBIND_SIM_WRITES` names, or returns `None` if it is not
    /// one. A kernel can have several lines, and wrote through the parameters on any of them.
    ///
    /// ```
    /// # use kernelbind_sim_control::SeenKernel;
    /// let kernel = SeenKernel::from_line("saxpy\t1234\t3").unwrap();
    /// assert_eq!((kernel.name(), kernel.written()), ("saxpy", &[3][..]));
    /// ```
    pub fn from_line(line: &str) -> Option<Self> {
        let (name, rest) = line.split_once('\t')?;
        let (module_bytes, written) = rest.split_once('\t')?;
        let mut kernel = Self {
            name: name.into(),
            module_bytes: module_bytes.parse().ok()?,
            written: Vec::new(),
            written_fields: Vec::new(),
        };
        for place in written.split_terminator(',') {
            match place.split_once('+') {
                None => kernel.written.push(place.parse().ok()?),
                Some((index, offset)) => {
                    let field = (index.parse().ok()?, offset.parse().ok()?);
                    kernel.written_fields.push(field);
                }
            }
        }
        Some(kernel)
    }

    /// The name of its entry in the PTX.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The length of its module's PTX without the final NUL, to tell kernels of one name apart.
    pub fn module_bytes(&self) -> usize {
        self.module_bytes
    }

    /// The parameters that it wrote through, counted from zero, in ascending order.
    pub fn written(&self) -> &[usize] {
        &self.written
    }

    /// The pointers inside larger parameters that it wrote through: for each, the parameter's number
    /// and the pointer's offset in bytes.
    pub fn written_fields(&self) -> &[(usize, usize)] {
        &self.written_fields
    }
}
