//! Pointers to arrays, classes and functions, and references.

use kernelbind::{DevicePtr, Error, Plain, Result, kernel};
use kernelbind_tests::stream;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Handle {
    id: i32,
}

#[kernel]
#[source = "pointers.cu"]
unsafe extern "C" {
    #[launch(grid = 1, block = rows.len())]
    safe fn sum_rows(rows: &[[f32; 4]], #[len(rows.len())] out: &mut [f32]);

    #[launch(grid = 1, block = 1)]
    safe fn add_to(amount: &[u32], total: &mut [u32]);

    #[launch(grid = 1, block = handles.len())]
    safe fn ids(handles: &[Handle], #[len(handles.len())] out: &mut [i32]);

    #[launch(grid = 1, block = data.len())]
    fn apply(function: DevicePtr<u8>, data: &mut [f32]);

    #[name = "twice_address"]
    static TWICE: DevicePtr<u8>;
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_pointer_to_arrays_or_to_a_class_is_a_slice() -> Result<()> {
    let stream = stream();
    let rows = stream.upload(&[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]])?;
    let mut sums = stream.zeros(2)?;
    sum_rows::launch(&stream, (&rows, &mut sums))?;
    assert_eq!(stream.download(&sums)?, [5.0, 13.0]);

    let handles = stream.upload(&[Handle { id: 4 }, Handle { id: -2 }])?;
    let mut out = stream.zeros(2)?;
    ids::launch(&stream, (&handles, &mut out))?;
    assert_eq!(stream.download(&out)?, [4, -2]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_reference_is_a_slice_of_at_least_one() -> Result<()> {
    let stream = stream();
    let (amount, mut total) = (stream.upload(&[3])?, stream.upload(&[4])?);
    add_to::launch(&stream, (&amount, &mut total))?;
    let empty = add_to::launch(&stream, (&amount.slice(1..), &mut total));
    assert!(matches!(
        empty,
        Err(Error::TooShort {
            argument: "amount",
            needed: 1,
            ..
        })
    ));
    assert_eq!(stream.download(&total)?, [7]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_function_pointer_goes_from_a_variable_to_a_kernel() -> Result<()> {
    let stream = stream();
    let mut data = stream.upload(&[1.5, 4.0])?;
    // SAFETY: the address is that of a function of the kernel's own module.
    unsafe { apply::launch(&stream, (TWICE::get(&stream)?, &mut data)) }?;
    assert_eq!(stream.download(&data)?, [3.0, 8.0]);
    Ok(())
}
