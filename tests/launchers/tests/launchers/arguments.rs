//! What a launcher can take and return.

use kernelbind::{Error, Pointees, Result, vector};
use kernelbind_launchers::*;

use crate::stream;

#[test]
#[ignore = "needs a CUDA driver"]
fn two_crates_with_the_same_symbols_each_run_their_own_code() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let (x, mut y, mut z) = (a.upload(&[1, 2])?, a.zeros(2)?, b.zeros(2)?);
    scale::launch(&a, (&x, &mut y))?;
    kernelbind_launchers_twin::scale::Args { x: &y, y: &mut z }.launch(&b)?;
    assert_eq!(a.download(&z)?, [6, 12]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn values_of_each_kind_arrive_and_a_struct_comes_back() -> Result<()> {
    let mixed = Mixed {
        weight: 3.0,
        bias: 0.25,
    };
    let pair = vector::float2 { x: 0.5, y: 2.0 };
    let result = combine::launch(&stream(), (mixed, pair, Sign::Minus, true, -300, &0.5))?;
    assert_eq!(
        result,
        Mixed {
            weight: 6.5,
            bias: -299.75
        }
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_family_chooses_its_launcher_by_type() -> Result<()> {
    let stream = stream();
    let (mut floats, mut bytes) = (stream.zeros(1)?, stream.zeros(1)?);
    scale_any::launch::<f32>(&stream, (&stream.upload(&[1.5])?, &mut floats))?;
    scale_any::launch::<u8>(&stream, (&stream.upload(&[200])?, &mut bytes))?;
    assert_eq!(
        (stream.download(&floats)?[0], stream.download(&bytes)?[0]),
        (3.0, 144)
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_slices_of_a_struct_are_ordered_whether_it_goes_by_value_or_by_reference() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let (x, mut y, mut z) = (a.upload(&[1, 2])?, a.zeros(2)?, a.zeros(2)?);
    run_job::launch(
        &b,
        (Job {
            r#in: &x,
            out: &mut y,
            n: 2,
        },),
    )?;
    // SAFETY: both slices have `n` elements.
    unsafe {
        run_job_at::launch(
            &a,
            (Job {
                r#in: &y,
                out: &mut z,
                n: 2,
            },),
        )
    }?;
    assert_eq!(b.download(&z)?, [4, 8]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn conditions_are_checked_before_the_host_code_runs() -> Result<()> {
    let stream = stream();
    let (mut x, mut statuses) = (stream.zeros(2)?, [-1; 3]);
    let too_short = last_errors::launch(&stream, (&mut statuses,)).unwrap_err();
    assert!(
        matches!(too_short, Error::TooShort { found: 3, .. }),
        "{too_short}"
    );
    // SAFETY: nothing runs.
    let unmet = unsafe { exits_on_error::launch(&stream, (&mut x, 3)) }.unwrap_err();
    assert!(matches!(unmet, Error::Requirement { .. }), "{unmet}");
    assert_eq!((statuses, stream.download(&x)?), ([-1; 3], vec![0, 0]));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn pointees_are_ordered() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let mut row = a.upload(&[41])?;
    let rows = a.upload(&[row.device_ptr()])?;
    // SAFETY: the table leads to the one pointee.
    unsafe { through_table::launch(&b, (&rows, Pointees::new().write(&mut row))) }?;
    assert_eq!(a.download(&row)?, [42]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_copy_may_fill_the_longer_of_two_views_that_overlap() -> Result<()> {
    let stream = stream();
    let (x, mut y) = (stream.upload(&[1, 2, 3])?, stream.zeros(3)?);
    copy_second::launch(&stream, (&x.slice(..1), &x, &mut y))?;
    assert_eq!(stream.download(&y)?, [1, 2, 3]);
    Ok(())
}
