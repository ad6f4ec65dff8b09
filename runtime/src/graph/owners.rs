//! Owners of the driver's graphs. Destroying a graph can block, so a background thread does it.

use crate::device::DeviceState;
use crate::device::background::DESTROYER;
use crate::driver;
use crate::error::{Operation, Result};

/// Owns a graph that is not executable.
pub struct Template(pub driver::Graph, pub &'static DeviceState);

impl Template {
    pub fn instantiate(&self, operation: &Operation) -> Result<Instance> {
        let Self(graph, device) = *self;
        let executable = device.call(operation, || graph.instantiate())?;
        Ok(Instance(executable, device))
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        let Self(graph, device) = *self;
        // SAFETY: this was the only owner, and whoever has the nodes has this too.
        DESTROYER.run(move || device.tear_down(|| unsafe { graph.destroy() }));
    }
}

/// Owns an executable graph.
pub struct Instance(pub driver::Executable, pub &'static DeviceState);

impl Drop for Instance {
    fn drop(&mut self) {
        let Self(executable, device) = *self;
        // SAFETY: this was the handle's only owner.
        DESTROYER.run(move || device.tear_down(|| unsafe { executable.destroy() }));
    }
}
