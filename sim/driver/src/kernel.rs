//! One run of a kernel.

use std::sync::Arc;

use kernelbind_sim_ptx::{FaultKind, Kernel, Launch, Space};

use crate::check::{Accessor, Finding};
use crate::driver::Driver;
use crate::injection::Occasion;
use crate::memory::Heap;
use crate::shape::Shape;
use crate::work::Work;
use crate::writes::{Writes, written_through};

#[derive(Clone)]
pub struct KernelRun {
    pub kernel: Kernel,
    pub shape: Shape,
    /// What `Shape::check` gave.
    pub cluster: Option<[u32; 3]>,
    pub params: Vec<u8>,
    pub variables: Arc<[u64]>,
    pub seed: u64,
}

impl Driver {
    /// Gives a run its seed, or turns it into the fault that a test has asked for.
    pub fn kernel_work(&mut self, mut run: KernelRun) -> Work {
        run.seed = self.rng.next();
        self.injected(Occasion::Kernel)
            .map_or(Work::Kernel(run), Work::Fault)
    }
}

impl KernelRun {
    pub fn run(
        self,
        device: usize,
        accessor: Accessor<'_>,
        writes: &mut Writes,
    ) -> Result<(), Box<Finding>> {
        let launch = Launch {
            grid: self.shape.blocks(&self.kernel),
            block: self.shape.block,
            dynamic_shared_bytes: self.shape.shared_bytes,
            params: &self.params,
            variables: &self.variables,
            seed: self.seed,
            cooperative: self.shape.cooperative,
            cluster: self.cluster,
        };
        let mut memory = Accessor {
            heap: &mut *accessor.heap,
            ..accessor
        }
        .for_kernel(device);
        let outcome = self.kernel.run(&launch, &mut memory);
        let mut written = Vec::new();
        let verdict = memory.finish(|allocation, bytes| {
            written.extend(written_through(
                &self.kernel,
                &self.params,
                allocation,
                bytes,
            ));
        });
        if !matches!(&outcome, Err(fault) if matches!(fault.kind, FaultKind::Unsupported(_))) {
            writes.note(&self.kernel, written);
        }
        // A race comes first: reading the wrong data may be why the kernel faulted.
        verdict?;
        outcome.map(drop).map_err(|fault| {
            let whereabouts = match fault.kind {
                FaultKind::Misaligned {
                    space: Space::Global,
                    address,
                    ..
                } => locate(accessor.heap, address),
                _ => None,
            };
            let mut finding = Finding::kernel_fault(accessor.origin, fault);
            if let Some(line) = whereabouts {
                finding.add_line(line);
            }
            finding
        })
    }
}

fn locate(heap: &Heap, address: u64) -> Option<String> {
    let memory = &heap.slot(heap.near(address)?).block.as_ref()?.allocation;
    let offset = address.wrapping_sub(memory.address) as i64;
    Some(format!("at byte {offset} of {memory}"))
}
