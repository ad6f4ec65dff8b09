//! Stream capture.

use super::{Out, Status, array, call, put, put_if_wanted, required};
use crate::driver::Driver;
use crate::error::{Error, Result, require};
use crate::graph::Mode;
use crate::table::Handle;

const NOT_CAPTURING: u32 = 0;
const ACTIVE: u32 = 1;
const INVALIDATED: u32 = 2;

const SET_DEPENDENCIES: u32 = 1;

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> Status {
    call("cuStreamBeginCapture", |driver| {
        let stream = driver.resolve_stream(stream)?;
        driver.begin_capture(stream, Mode::new(mode)?)
    })
}

/// With nowhere to put the graph, it is destroyed.
#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, out: Out<Handle>) -> Status {
    call("cuStreamEndCapture", |driver| {
        let out = out.map(|out| out.write(0));
        let stream = driver.resolve_stream(stream)?;
        let graph = driver.end_capture(stream)?;
        match out {
            Some(out) => *out = graph,
            None => driver.graphs.destroy(graph)?,
        }
        Ok(())
    })
}

/// The stream and its `CUstreamCaptureStatus`. Asking invalidates nothing.
fn status(driver: &mut Driver, stream: Handle) -> Result<(Handle, u32)> {
    let stream = driver.resolve_stream(stream)?;
    require(
        driver.implicit_captures(stream).is_empty(),
        Error::STREAM_CAPTURE_IMPLICIT,
    )?;
    let status = match driver.capture_of(stream) {
        None => NOT_CAPTURING,
        Some((_, capture)) if capture.invalidated => INVALIDATED,
        Some(_) => ACTIVE,
    };
    Ok((stream, status))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, out: Out<u32>) -> Status {
    call("cuStreamIsCapturing", |driver| {
        put(out, status(driver, stream)?.1)
    })
}

fn capture_info(
    driver: &mut Driver,
    stream: Handle,
    status_out: Out<u32>,
    id_out: Out<u64>,
    graph: Out<Handle>,
    dependencies: Out<*const Handle>,
    count: Out<usize>,
) -> Result {
    let (stream, status) = status(driver, stream)?;
    put(status_out, status)?;
    if let Some((id, capture)) = driver.capture_of(stream).filter(|_| status == ACTIVE) {
        put_if_wanted(id_out, id);
        put_if_wanted(graph, capture.graph);
        put_if_wanted(dependencies, capture.dependencies(stream).as_ptr());
        put_if_wanted(count, capture.dependencies(stream).len());
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCaptureInfo(stream: Handle, status: Out<u32>, id: Out<u64>) -> Status {
    call("cuStreamGetCaptureInfo", |driver| {
        capture_info(driver, stream, status, id, None, None, None)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCaptureInfo_v2(
    stream: Handle,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<Handle>,
    dependencies: Out<*const Handle>,
    count: Out<usize>,
) -> Status {
    call("cuStreamGetCaptureInfo", |driver| {
        capture_info(driver, stream, status, id, graph, dependencies, count)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuStreamUpdateCaptureDependencies(
    stream: Handle,
    nodes: *const Handle,
    count: usize,
    flags: u32,
) -> Status {
    call("cuStreamUpdateCaptureDependencies", |driver| {
        let stream = driver.resolve_stream(stream)?;
        require(flags <= SET_DEPENDENCIES, Error::INVALID_VALUE)?;
        // SAFETY: the caller provides `count` handles. They are copied, as they may be our own.
        let nodes = unsafe { array(nodes, count) }?.to_vec();
        driver.update_dependencies(stream, &nodes, flags == SET_DEPENDENCIES)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut u32>) -> Status {
    call("cuThreadExchangeStreamCaptureMode", |driver| {
        let mode = required(mode)?;
        *mode = std::mem::replace(&mut driver.thread().capture_mode, Mode::new(*mode)?) as u32;
        Ok(())
    })
}
