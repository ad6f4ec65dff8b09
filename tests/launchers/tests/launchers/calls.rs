//! The runtime calls that host code makes.

use kernelbind::{Device, Error, Result};
use kernelbind_launchers::*;

use crate::{rerun_with, stream};

#[test]
#[ignore = "needs a CUDA driver"]
fn work_for_the_default_stream_goes_to_the_callers() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let mut x = a.upload(&[1000; 3])?;
    on_default_stream::launch(&b, (&mut x,))?;
    assert_eq!(a.download(&x)?, [1111; 3]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_launcher_may_allocate_download_and_wait() -> Result<()> {
    let [a, b] = [stream(), stream()];
    assert_eq!(sum_on_host::launch(&b, (&a.upload(&[1, 2, 3])?,))?, 12);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_host_source_of_a_copy_is_read_at_the_call() -> Result<()> {
    let stream = stream();
    let mut y = stream.zeros(3)?;
    upload_and_scale::launch(&stream, (&[1, 2, 3], &mut y))?;
    assert_eq!(stream.download(&y)?, [2, 4, 6]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_workspace_that_the_host_code_keeps_is_ordered_between_streams() -> Result<()> {
    let streams = [stream(), stream()];
    let mut results = Vec::new();
    for (value, stream) in (0..8).zip(streams.iter().cycle()) {
        let (x, mut y) = (stream.upload(&[value; 256])?, stream.zeros(256)?);
        // SAFETY: the workspace has 256 elements, and only this test uses it.
        unsafe { with_workspace::launch(stream, (&x, &mut y)) }?;
        results.push((value, y));
    }
    for (value, y) in results {
        assert_eq!(streams[0].download(&y)?, [2 * value; 256]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn host_code_and_declared_kernels_share_the_files_variables() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let (mut x, mut count) = (a.zeros(2)?, 0);
    offsets::set(&a, &[5, 0])?;
    // SAFETY: there are two offsets.
    unsafe { add_offset::launch(&a, (&mut x, 0)) }?;
    with_symbols::launch(&b, (&mut x, 30, &mut count))?;
    assert_eq!(
        (a.download(&x)?, offsets::get(&a)?, count),
        (vec![35; 2], [5, 30], 2)
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_kernel_that_no_declaration_could_name_is_launched() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let mut x = a.upload(&[1, 2])?;
    with_lambda::launch(&b, (&mut x,))?;
    assert_eq!(a.download(&x)?, [8, 9]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn events_and_launches_by_address_work() -> Result<()> {
    let stream = stream();
    let mut x = stream.zeros(2)?;
    assert!(with_events::launch(&stream, (&mut x,))? >= 0.0);
    assert_eq!(stream.download(&x)?, [55; 2]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn queries_answer_for_the_streams_device() -> Result<()> {
    let stream = stream();
    let (facts, device) = (ask::launch(&stream, (48 << 10,))?, stream.device());
    assert_eq!(
        (facts.device, facts.warp, facts.threads, facts.capturing),
        (0, 32, 1024, 0)
    );
    assert_eq!(facts.major as u32, device.compute_capability().0);
    assert_eq!(
        facts.multiprocessors as u32,
        device.properties()?.multiprocessors
    );
    assert!(facts.blocks > 0);
    Ok(())
}

#[test]
fn with_no_driver_the_program_starts_and_needs_no_libcudart() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("broken-driver");
    // A machine with a GPU has a driver, which this file hides.
    if std::fs::create_dir_all(&folder).is_ok() {
        std::fs::write(folder.join("libcuda.so.1"), "").unwrap();
    }
    if rerun_with("LD_LIBRARY_PATH", folder.to_str().unwrap()).is_none() {
        assert!(matches!(Device::new(0), Err(Error::NoDriver { .. })));
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains("libcudart"));
    }
}
