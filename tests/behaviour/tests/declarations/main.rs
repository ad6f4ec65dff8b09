//! What can be declared, and that it arrives as it was sent.

mod attention;
mod families;
mod grouping;
mod images;
mod parameters;
mod params;
mod pointers;
mod tensor_maps;
mod variables;

use std::hint::black_box;

use kernelbind::{Error, Plain, Result, Shape, Slice, Stream, bf16, f16, kernel};
use kernelbind_tests::{message, stream};

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C, align(16))]
struct Quad([f32; 4]);

/// Shares its name with the generated struct, which must not get in the way.
#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C)]
struct Args {
    small: u8,
    wide: f64,
    tail: i16,
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(transparent)]
struct Metres<T>(T);

type Real = f32;

#[kernel]
unsafe extern "C" {
    #[launch(grid = 1, block = 1)]
    safe fn scalars(
        #[len(9)] out: &mut [u64],
        a: u8,
        b: i16,
        c: u32,
        d: i64,
        e: f32,
        f: f64,
        g: f16,
        h: bf16,
        last: bool,
    );

    #[launch(grid = 1, block = 1)]
    safe fn structs(
        byte: u8,
        quad: self::Quad,
        padded: Args,
        #[len(1)] bytes: &mut [u8],
        #[len(1)] quads: &mut [Quad],
        #[len(1)] paddeds: &mut [Args],
    );

    #[launch(grid = 1, block = 1)]
    safe fn optional(
        #[len(1)] from: Option<&[i32]>,
        #[len(1)] to: Option<&mut [i32]>,
        #[len(2)] present: &mut [bool],
    );

    #[launch(grid = 1, block = 1)]
    safe fn is_present(slice: Option<&[i32]>, #[len(1)] present: &mut [bool]);

    #[launch(grid = 1, block = 1)]
    safe fn no_arguments();

    #[launch(grid = 1, block = 1)]
    safe fn copy_quad(
        #[len(4)]
        #[align(16)]
        from: &[f32],
        #[len(4)]
        #[align(4 * size_of::<f32>())]
        to: &mut [f32],
    );

    #[name = "ns::scale<float,4>"]
    #[launch(grid = 1, block = stream.len())]
    safe fn scale(shape: Real, stream: &mut [Metres<f32>]);

    #[name = "overloaded(float*)"]
    #[launch(grid = 1, block = 1)]
    safe fn overloaded_for_floats(#[len(1)] out: &mut [f32]);

    #[launch(grid = 1, block = 1)]
    safe fn overloaded(mode: u8, r#char: u8, #[len(1)] out: &mut [i32]);

    #[cfg(any())]
    fn not_compiled_and_so_not_missed(x: *const f32) -> u32;

    #[launch(grid = 1, block = 1)]
    fn count_up(out: &mut [u32]);
}

#[kernel]
#[name = "count_up"]
unsafe extern "C" fn count_up_again(out: &mut [u32]);

#[kernel]
unsafe extern "C" {
    #[launch(grid = 1, block = 1)]
    safe fn from_the_future();
}

mod outer {
    pub mod inner {
        macro_rules! declare {
            ($name:ident, $cpp:literal, $ty:ty, $out:ident, $value:expr) => {
                #[kernelbind::kernel]
                unsafe extern "C" {
                    #[name = $cpp]
                    #[launch(grid = 1, block = 1)]
                    pub(crate) safe fn $name(
                        #[from($value * 2)] value: $ty,
                        #[len(1)] $out: &mut [$ty],
                    );
                }
            };
        }
        declare!(
            doubled,
            "store_f32",
            super::super::Real,
            out,
            out.len() + super::OFFSET
        );
    }

    const OFFSET: u8 = 10;
}

#[test]
#[ignore = "needs a CUDA driver"]
fn scalars_arrive_bit_for_bit_from_temporaries() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(9)?;
    for (seed, last) in [
        (0x0123_4567_89ab_cdef_u64, true),
        (u64::MAX, false),
        (0x7ff8_0000_7fc0_8001, true),
    ] {
        let bits = || black_box(seed);
        let (g, h) = (
            f16::from_bits(bits() as u16),
            bf16::from_bits(!bits() as u16),
        );
        scalars::launch(
            &stream,
            (
                &mut out,
                bits() as u8,
                bits() as i16,
                bits() as u32,
                bits() as i64,
                f32::from_bits(bits() as u32),
                f64::from_bits(bits()),
                g,
                h,
                last,
            ),
        )?;
        let (short, word) = (seed & 0xffff, seed & 0xffff_ffff);
        assert_eq!(
            stream.download(&out)?,
            [
                seed & 0xff,
                short,
                word,
                seed,
                word,
                seed,
                short,
                !seed & 0xffff,
                last.into()
            ]
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn aligned_and_padded_structs_arrive_intact() -> Result<()> {
    let stream = stream();
    let (quad, padded) = (
        Quad([1.5, -2.0, 3.25, 1e30]),
        Args {
            small: 200,
            wide: -1e-300,
            tail: -7,
        },
    );
    let (mut bytes, mut quads, mut paddeds) =
        (stream.zeros(1)?, stream.zeros(1)?, stream.zeros(1)?);
    structs::launch(
        &stream,
        (9, quad, padded, &mut bytes, &mut quads, &mut paddeds),
    )?;
    assert_eq!(stream.download(&bytes)?, [9]);
    assert_eq!(stream.download(&quads)?, [quad]);
    assert_eq!(stream.download(&paddeds)?, [padded]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn none_is_null_and_an_empty_slice_is_not() -> Result<()> {
    let stream = stream();
    let (from, mut to, mut present) = (stream.upload(&[4])?, stream.zeros(1)?, stream.zeros(2)?);

    optional::launch(&stream, (None, None, &mut present))?;
    assert_eq!(stream.download(&present)?, [false, false]);
    optional::launch(&stream, (None, Some(&mut to), &mut present))?;
    assert_eq!(
        (stream.download(&present)?, stream.download(&to)?),
        (vec![false, true], vec![-1])
    );
    optional::Args {
        from: Some(&from),
        to: Some(&mut to),
        present: &mut present,
    }
    .launch(&stream)?;
    assert_eq!(
        (stream.download(&present)?, stream.download(&to)?),
        (vec![true, true], vec![4])
    );

    stream.fill(&mut present, false)?;
    is_present::launch(&stream, (Some(&stream.zeros(0)?), &mut present))?;
    assert_eq!(stream.download(&present)?, [true, false]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn literals_are_inferred_and_borrows_are_reborrowed() -> Result<()> {
    fn twice(stream: &Stream, x: &mut Slice<Metres<f32>>) -> Result<()> {
        scale::launch(stream, (20.0, x))?;
        scale::Args {
            shape: 0.5,
            stream: x,
        }
        .launch(stream)
    }
    let stream = stream();
    let mut x = stream.upload(&[Metres(1.0), Metres(2.0), Metres(3.0)])?;
    twice(&stream, &mut x.slice_mut(1..))?;
    assert_eq!(
        stream.download(&x)?,
        [Metres(1.0), Metres(320.0), Metres(480.0)]
    );
    no_arguments::launch(&stream, ())?;
    no_arguments::Args {}.launch(&stream)?;
    stream.synchronize()
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_overload_is_chosen_by_arity_or_by_signature() -> Result<()> {
    let stream = stream();
    let (mut float, mut integer) = (stream.zeros(1)?, stream.zeros(1)?);
    overloaded_for_floats::launch(&stream, (&mut float,))?;
    overloaded::launch(&stream, (1, b'a', &mut integer))?;
    assert_eq!(
        (stream.download(&float)?, stream.download(&integer)?),
        (vec![2.0], vec![-97])
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_declaration_can_come_from_a_macro() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(1)?;
    outer::inner::doubled::launch(&stream, (&mut out,))?;
    assert_eq!(stream.download(&out)?, [22.0]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_declaration_can_stand_in_a_function() -> Result<()> {
    #[kernel]
    unsafe extern "C" {
        #[launch(grid = 1, block = 1)]
        safe fn store_u8(value: u8, #[len(1)] out: &mut [u8]);
    }
    let stream = stream();
    let mut out = stream.zeros(1)?;
    store_u8::launch(&stream, (4, &mut out))?;
    assert_eq!(stream.download(&out)?, [4]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn declarations_in_two_places_share_one_loaded_module() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(2)?;
    // SAFETY: one thread writes one element, and no other test uses the kernel's counter.
    unsafe {
        count_up::launch(&stream, (&mut out.slice_mut(..1),))?;
        count_up_again::launch_with(&stream, Shape::grid(1, 1), (&mut out.slice_mut(1..),))?;
    }
    assert_eq!(stream.download(&out)?, [1, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_misaligned_view_is_refused() -> Result<()> {
    let stream = stream();
    let (from, mut to) = (
        stream.upload(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])?,
        stream.zeros(8)?,
    );
    let error = copy_quad::launch(&stream, (&from.slice(1..), &mut to)).unwrap_err();
    assert!(
        matches!(
            error,
            Error::Misaligned {
                argument: "from",
                needed: 16,
                ..
            }
        ),
        "{error}"
    );
    let error = copy_quad::launch(&stream, (&from, &mut to.slice_mut(2..))).unwrap_err();
    assert!(
        matches!(
            error,
            Error::Misaligned {
                argument: "to",
                needed: 16,
                ..
            }
        ),
        "{error}"
    );
    copy_quad::launch(&stream, (&from.slice(4..), &mut to))?;
    assert_eq!(
        stream.download(&to)?,
        [4.0, 5.0, 6.0, 7.0, 0.0, 0.0, 0.0, 0.0]
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_kernel_built_only_for_later_gpus_says_what_to_add() {
    let stream = stream();
    let (major, minor) = stream.device().compute_capability();
    let result = from_the_future::launch(&stream, ());
    if major >= 12 {
        result.unwrap();
    } else {
        let error = message(result);
        assert!(
            error.contains("built for sm_120")
                && error.contains(&format!(".arch(\"sm_{major}{minor}\")")),
            "{error}"
        );
    }
}
