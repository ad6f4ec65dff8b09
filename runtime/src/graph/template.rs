//! A driver graph that is not executable.

use crate::device::DeviceState;
use crate::device::background::DESTROYER;
use crate::driver;

/// Owns a driver graph.
pub struct Template(pub driver::Graph, pub &'static DeviceState);

impl Drop for Template {
    fn drop(&mut self) {
        let Self(graph, device) = *self;
        // SAFETY: this was the only owner, and whoever has the nodes has this too.
        DESTROYER.run(move || device.tear_down(|| unsafe { graph.destroy() }));
    }
}
