//! Host code that also calls another library.

use std::ffi::c_void;
use std::thread;
use std::time::Duration;

use cudarc::driver::sys;
use kernelbind::Result;
use kernelbind_launchers::{around_library, scale};

use crate::{batched_stream, stream};

/// Queues a delay and a copy through the driver, as a library would.
#[unsafe(no_mangle)]
unsafe extern "C" fn library_copy(from: u64, to: u64, n: i32, stream: sys::CUstream) {
    unsafe extern "C" fn nap(_: *mut c_void) {
        thread::sleep(Duration::from_millis(5));
    }

    // SAFETY: the launcher passes its stream, and two ranges of `n` words.
    unsafe {
        sys::cuLaunchHostFunc(stream, Some(nap), std::ptr::null_mut())
            .result()
            .unwrap();
        sys::cuMemcpyDtoDAsync_v2(to, from, 4 * n as usize, stream)
            .result()
            .unwrap();
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_librarys_work_is_ordered_with_the_launchers_own_and_with_other_streams() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let mut buffers = [a.upload(&[1, 2])?, a.zeros(2)?, a.zeros(2)?];
    let [x, y, z] = &mut buffers;
    scale::launch(&a, (x, y))?;
    around_library::launch(&b, (y, z))?;
    scale::launch(&a, (z, x))?;
    assert_eq!(a.download(x)?, [8, 12]);

    let mut graph = b.capture(buffers, |[x, y, z], stream| {
        around_library::launch(stream, (x, y))?;
        scale::launch(stream, (y, z))
    })?;
    graph.launch(&a)?;
    graph.launch(&b)?;
    assert_eq!(a.download(&graph.resources()[2])?, [20, 28]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_library_does_not_overtake_a_batch() -> Result<()> {
    let stream = batched_stream();
    let (mut x, mut y) = (stream.upload(&[0, 1])?, stream.zeros(2)?);
    let mut expected = [0, 1];
    for _ in 0..4 {
        for _ in 0..2 {
            scale::launch(&stream, (&x, &mut y))?;
            scale::launch(&stream, (&y, &mut x))?;
        }
        around_library::launch(&stream, (&x, &mut y))?;
        stream.copy(&y, &mut x)?;
        stream.flush()?;
        expected = expected.map(|value| 16 * value + 2);
    }
    assert_eq!(stream.download(&x)?, expected);
    assert!(stream.is_batched() && stream.batch_counters().replayed > 0);
    Ok(())
}
