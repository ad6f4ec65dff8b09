//! Host launchers in one program with NVIDIA's own libraries.

use std::ffi::c_void;

use kernelbind::{Device, LaunchRecorder, Result};
use kernelbind_host_libraries::{blas::axpy_plus_one, scan::running_sum};

#[link(name = "theirs", kind = "static")]
#[link(name = "cudart_static", kind = "static")]
#[link(name = "libcublas.so.13", modifiers = "+verbatim")]
unsafe extern "C" {
    fn their_running_sum(
        scratch: u64,
        bytes: &mut usize,
        x: u64,
        y: u64,
        n: i32,
        stream: *mut c_void,
    ) -> i32;
}

/// The real libcudart cannot run on the simulated driver, so this fails there if the linker merges the two copies.
#[test]
fn our_copy_of_a_cub_template_is_not_the_one_that_calls_libcudart() -> Result<()> {
    std::hint::black_box(their_running_sum as *const ());
    let stream = Device::new(0)?.new_stream()?;
    let (x, mut y, mut scratch) = (
        stream.upload(&[1, 2, 3])?,
        stream.zeros(3)?,
        stream.zeros(4096)?,
    );
    // SAFETY: CUB checks the size of the scratch memory, and both slices have three elements.
    assert_eq!(
        unsafe { running_sum::launch(&stream, (&mut scratch, &mut 4096, &x, &mut y, 3)) }?,
        0
    );
    assert_eq!(stream.download(&y)?, [1, 3, 6]);
    Ok(())
}

#[test]
fn both_copies_run_on_a_real_gpu() -> Result<()> {
    let stream = Device::new(0)?.new_stream()?;
    let (mut x, mut y, mut scratch) = (
        stream.upload(&[1, 2, 3])?,
        stream.zeros(3)?,
        stream.zeros::<u8>(4096)?,
    );
    let mut call = LaunchRecorder::new(&stream, "their_running_sum");
    let (from, to, room) = (
        call.read("x", &x),
        call.write("y", &mut y),
        call.write("scratch", &mut scratch),
    );
    // SAFETY: CUB checks the size of the scratch memory, and both slices have three elements.
    let statuses = unsafe {
        let theirs = call
            .preflight()?
            .commit(|raw| their_running_sum(room, &mut 4096, from, to, 3, raw))?;
        drop(call);
        [
            theirs,
            running_sum::launch(&stream, (&mut scratch, &mut 4096, &y, &mut x, 3))?,
        ]
    };
    assert_eq!((statuses, stream.download(&x)?), ([0, 0], vec![1, 4, 10]));
    Ok(())
}

#[test]
fn a_launcher_that_calls_cublas_is_ordered_on_a_real_gpu() -> Result<()> {
    const LEN: usize = 1 << 24;
    let device = Device::new(0)?;
    let streams = [device.new_stream()?, device.new_stream()?];
    let mut buffers = [streams[0].zeros::<f32>(LEN)?, streams[1].zeros(LEN)?];
    let mut expected = [0.0; 2];
    // SAFETY: both slices have `LEN` elements, and no other test uses the launcher's handle.
    let call = |stream: &_, [x, y]: &mut [kernelbind::Buffer<f32>; 2]| unsafe {
        axpy_plus_one::launch(stream, (x, y, LEN as i32)).map(|status| assert_eq!(status, 0))
    };
    // Each call reads what the one before it wrote on the other stream.
    for stream in streams.iter().cycle().take(12) {
        call(stream, &mut buffers)?;
        buffers.swap(0, 1);
        expected = [2.0 * expected[0] + expected[1] + 1.0, expected[0]];
    }
    let mut graph = streams[0].capture(buffers, |buffers, stream| call(stream, buffers))?;
    graph.launch(&streams[1])?;
    let result = streams[0].download(&graph.resources()[1])?;
    assert!(
        result
            .iter()
            .all(|&value| value == 2.0 * expected[0] + expected[1] + 1.0)
    );
    Ok(())
}
