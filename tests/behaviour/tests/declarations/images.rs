//! Which code a declaration runs: that of one `Build` among several, none that is below its `min_arch`,
//! and none that is too new for the driver. `real_gpu.rs` has the last case with a cubin.

use kernelbind::{Error, Result, kernel};
use kernelbind_tests::stream;

#[kernel]
unsafe extern "C" {
    #[launch(grid = 1, block = 1)]
    safe fn only_new_ptx(#[len(1)] out: &mut [u32]);
}

#[kernel]
#[source = "variants.cu"]
#[build = "old"]
#[launch(grid = 1, block = 1)]
unsafe extern "C" {
    #[name = "variant"]
    safe fn old_variant(#[len(1)] out: &mut [u32]);

    #[name = "variant"]
    #[build = "new"]
    safe fn new_variant(#[len(1)] out: &mut [u32]);

    #[name = "guarded_body"]
    #[min_arch = "sm_80"]
    safe fn without_body(#[len(1)] out: &mut [u32]);

    #[name = "guarded_body"]
    #[build = "new"]
    #[min_arch = "sm_80"]
    safe fn with_body(#[len(1)] out: &mut [u32]);
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_name_tells_two_builds_of_one_file_apart() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(2)?;
    old_variant::launch(&stream, (&mut out,))?;
    new_variant::launch(&stream, (&mut out.slice_mut(1..),))?;
    assert_eq!(stream.download(&out)?, [1, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_image_below_min_arch_is_never_run() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(1)?;
    let refused = without_body::launch(&stream, (&mut out,));
    assert!(matches!(
        refused,
        Err(Error::NeedsArch {
            needed: "sm_80",
            ..
        })
    ));
    with_body::launch(&stream, (&mut out,))?;
    assert_eq!(stream.download(&out)?, [80]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn ptx_that_is_too_new_gives_both_versions_and_the_remedy() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(1)?;
    let error = only_new_ptx::launch(&stream, (&mut out,)).unwrap_err();
    let Error::NewerPtx {
        driver: (major @ 12.., minor),
        ..
    } = error
    else {
        panic!("{error}");
    };
    for part in [
        "PTX 99.0",
        &format!("CUDA {major}.{minor} driver"),
        "to embed a cubin",
    ] {
        assert!(error.to_string().contains(part), "{error}");
    }
    assert_eq!(stream.download(&out)?, [0]);
    Ok(())
}
