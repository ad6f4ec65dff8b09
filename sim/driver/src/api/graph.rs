//! Graphs and their edges.

use super::entry::since_version;
use super::{Out, Status, array, call, put, required};
use crate::driver::Driver;
use crate::error::{Error, Result, require, unsupported};
use crate::graph::Edge;
use crate::table::Handle;

#[unsafe(no_mangle)]
extern "C" fn cuGraphCreate(out: Out<Handle>, flags: u32) -> Status {
    call("cuGraphCreate", |driver| {
        require(flags == 0, Error::INVALID_VALUE)?;
        required(out)?.write(driver.graphs.create());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    call("cuGraphDestroy", |driver| {
        let in_capture = driver
            .captures
            .values()
            .any(|capture| capture.graph == graph);
        require(!in_capture, Error::ILLEGAL_STATE)?;
        driver.graphs.destroy(graph)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGraphAddDependencies(
    graph: Handle,
    from: *const Handle,
    to: *const Handle,
    count: usize,
) -> Status {
    call("cuGraphAddDependencies", |driver| {
        // SAFETY: both arrays have `count` handles.
        let (from, to) = unsafe { (array(from, count)?, array(to, count)?) };
        connect(driver, graph, from, to, &[])
    })
}

/// `CUgraphEdgeData`.
#[repr(C)]
struct EdgeData {
    from_port: u8,
    to_port: u8,
    kind: u8,
    reserved: [u8; 5],
}

impl EdgeData {
    fn is_programmatic(&self) -> Result<bool> {
        require(
            self.to_port == 0 && self.reserved == [0; 5],
            Error::INVALID_VALUE,
        )?;
        match (self.kind, self.from_port) {
            (0, 0) => Ok(false),
            (1, 1) => Ok(true),
            (0 | 1, 2) | (1, 0) => Err(unsupported(format_args!(
                "an edge of type {} from port {}",
                self.kind, self.from_port
            ))),
            _ => Err(Error::INVALID_VALUE),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGraphAddDependencies_v2(
    graph: Handle,
    from: *const Handle,
    to: *const Handle,
    data: *const EdgeData,
    count: usize,
) -> Status {
    call("cuGraphAddDependencies", |driver| {
        since_version(12030)?;
        let described = if data.is_null() { 0 } else { count };
        // SAFETY: both arrays have `count` handles, and `data` has as many entries or is null.
        let (from, to, data) = unsafe {
            (
                array(from, count)?,
                array(to, count)?,
                array(data, described)?,
            )
        };
        connect(driver, graph, from, to, data)
    })
}

/// An edge with no `data` is a full one.
fn connect(
    driver: &mut Driver,
    graph: Handle,
    from: &[Handle],
    to: &[Handle],
    data: &[EdgeData],
) -> Result {
    let from = driver.graphs.indices(graph, from)?;
    let to = driver.graphs.indices(graph, to)?;
    let mut edges = Vec::new();
    for (index, (from, to)) in from.into_iter().zip(to).enumerate() {
        let is_programmatic = data
            .get(index)
            .map_or(Ok(false), EdgeData::is_programmatic)?;
        edges.push(Edge {
            from,
            to,
            is_programmatic,
        });
    }
    driver.graphs.table[graph].connect(&edges)
}

/// Fills an array with `found` and then nulls, and returns how many handles it was given. With no
/// array, returns how many there are.
///
/// # Safety
///
/// `out` must be null or have room for `capacity` handles.
unsafe fn list(out: *mut Handle, capacity: usize, found: impl Iterator<Item = Handle>) -> usize {
    if out.is_null() {
        return found.count();
    }
    let (mut found, mut count) = (found.fuse(), 0);
    for index in 0..capacity {
        let handle = found.next().inspect(|_| count += 1);
        // SAFETY: the caller vouches for the room.
        unsafe { out.add(index).write(handle.unwrap_or(0)) };
    }
    count
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGraphGetNodes(
    graph: Handle,
    out: *mut Handle,
    count: Option<&mut usize>,
) -> Status {
    call("cuGraphGetNodes", |driver| {
        let (nodes, count) = (&driver.graphs.get(graph)?.nodes, required(count)?);
        // SAFETY: the caller provides the room that it states.
        *count = unsafe { list(out, *count, nodes.iter().map(|node| node.handle)) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGraphGetRootNodes(
    graph: Handle,
    out: *mut Handle,
    count: Option<&mut usize>,
) -> Status {
    call("cuGraphGetRootNodes", |driver| {
        let (nodes, count) = (&driver.graphs.get(graph)?.nodes, required(count)?);
        let roots = nodes.iter().filter(|node| node.dependencies.is_empty());
        // SAFETY: the caller provides the room that it states.
        *count = unsafe { list(out, *count, roots.map(|node| node.handle)) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGraphGetEdges(
    graph: Handle,
    from: *mut Handle,
    to: *mut Handle,
    count: Option<&mut usize>,
) -> Status {
    call("cuGraphGetEdges", |driver| {
        let (nodes, count) = (&driver.graphs.get(graph)?.nodes, required(count)?);
        require(from.is_null() == to.is_null(), Error::INVALID_VALUE)?;
        let all_are_full = nodes.iter().all(|node| node.programmatic.is_empty());
        require(all_are_full || from.is_null(), Error::LOSSY_QUERY)?;
        let edges = nodes.iter().flat_map(|node| {
            node.dependencies
                .iter()
                .map(|&from| (nodes[from].handle, node.handle))
        });
        // SAFETY: the caller provides the room that it states, in both arrays.
        *count = unsafe {
            list(from, *count, edges.clone().map(|edge| edge.0));
            list(to, *count, edges.map(|edge| edge.1))
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphNodeGetType(node: Handle, out: Out<u32>) -> Status {
    call("cuGraphNodeGetType", |driver| {
        put(out, driver.graphs.task(node)?.operation.node_type())
    })
}
