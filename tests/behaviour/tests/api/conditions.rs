//! Expressions in a declaration are exact, and a launch that fails them queues nothing.

// Generated code must neither trip a lint nor try to allow one.
#![forbid(
    dead_code,
    unused_imports,
    unused_parens,
    unused_variables,
    unused_mut,
    unused_unsafe
)]
#![forbid(
    unused_qualifications,
    non_camel_case_types,
    clippy::needless_lifetimes
)]

use kernelbind::{Error, Result, kernel};
use kernelbind_tests::{message, mix, stream};

const fn halve(value: u8) -> u8 {
    value / 2
}

#[kernel]
unsafe extern "C" {
    #[name = "store_u8"]
    #[launch(grid = 1, block = 1)]
    safe fn store_len(#[from(out.len())] len: u8, #[len(1)] out: &mut [u8]);

    #[name = "store_u8"]
    #[launch(grid = 1, block = 1)]
    safe fn needs_square(side: u8, #[len((side * side).max(1))] out: &mut [u8]);

    #[name = "store_u8"]
    #[launch(grid = 1, block = 1)]
    safe fn needs_difference(
        n: u8,
        #[len(100 / (n - 3))]
        #[align(1)]
        out: &mut [u8],
    );

    #[name = "store_u8"]
    #[launch(grid = 1, block = 1)]
    safe fn needs_all_but_three(n: u8, #[len(n - 3)] out: &mut [u8]);

    #[name = "store_u8"]
    #[launch(grid = 1, block = 1, requires = n.is_power_of_two() && n < out.len(), requires = !(n << 1 == 8))]
    safe fn picky(n: u8, out: &mut [u8]);

    #[name = "store_u8"]
    #[launch(grid = 1, block = 1)]
    safe fn store_formula(
        #[from(if out.len() % 2 == 0 { halve(out.len() - 2) } else { (out.len() as i8).next_multiple_of(8) })]
        value: u8,
        #[len(1)] out: &mut [u8],
    );

    #[name = "store_f32"]
    #[launch(grid = 1, block = 1, requires = value <= 0.5)]
    safe fn store_inverse(#[from(1.0 / out.len() as f32)] value: f32, #[len(1)] out: &mut [f32]);
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_short_buffer_is_named_and_nothing_is_queued() -> Result<()> {
    let stream = stream();
    let (short, mut out) = (stream.zeros(9)?, stream.zeros(10)?);
    let error = mix::launch(&stream, (1, None, Some(&short), &mut out)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "launch of `mix`: `b` has 9 elements, but #[len(n)] asks for 10"
    );
    assert!(
        matches!(error, Error::TooShort { operation, .. } if operation.kernel() == Some("mix"))
    );
    assert_eq!(stream.download(&out)?, [0; 10]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_length_that_does_not_fit_its_parameter_is_an_error() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(256 + 5)?;
    assert_eq!(
        message(store_len::launch(&stream, (&mut out,))),
        "launch of `store_len`: `out.len()` overflows, divides by zero or is out of range for `len`"
    );
    assert_eq!(stream.download(&out.slice(..1))?, [0]);
    store_len::launch(&stream, (&mut out.slice_mut(..255),))?;
    assert_eq!(stream.download(&out.slice(..1))?, [255]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn arithmetic_does_not_wrap_at_the_width_of_its_operands() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(256)?;
    needs_square::launch(&stream, (16, &mut out))?;
    assert!(matches!(
        needs_square::launch(&stream, (17, &mut out)),
        Err(Error::TooShort { needed: 289, .. })
    ));

    needs_difference::launch(&stream, (4, &mut out))?;
    for negative_or_undefined in [2, 3] {
        let result = needs_difference::launch(&stream, (negative_or_undefined, &mut out));
        assert!(matches!(
            result,
            Err(Error::Arithmetic { target: "out", .. })
        ));
    }
    assert_eq!(stream.download(&out.slice(..1))?, [4]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn each_requirement_is_checked_and_quoted() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(10)?;
    picky::launch(&stream, (8, &mut out))?;
    for n in [3, 16] {
        assert!(
            message(picky::launch(&stream, (n, &mut out)))
                .ends_with("`n.is_power_of_two() && n < out.len()`")
        );
    }
    assert!(message(picky::launch(&stream, (4, &mut out))).contains("n << 1 == 8"));
    assert_eq!(stream.download(&out.slice(..1))?, [8]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn casts_calls_and_branches_are_checked_too() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(300)?;
    for (len, expected) in [(256, Some(127)), (258, None), (127, Some(128)), (129, None)] {
        let result = store_formula::launch(&stream, (&mut out.slice_mut(..len),));
        match expected {
            Some(value) => assert_eq!(result.and(stream.download(&out.slice(..1)))?, [value]),
            None => assert!(
                matches!(
                    result,
                    Err(Error::Arithmetic {
                        target: "value",
                        ..
                    })
                ),
                "{len}"
            ),
        }
    }

    let mut floats = stream.zeros(4)?;
    store_inverse::launch(&stream, (&mut floats,))?;
    assert_eq!(stream.download(&floats)?, [0.25, 0.0, 0.0, 0.0]);
    assert!(matches!(
        store_inverse::launch(&stream, (&mut floats.slice_mut(..1),)),
        Err(Error::Requirement { .. })
    ));
    Ok(())
}

const LEAST: u8 = 1;

#[test]
#[ignore = "needs a CUDA driver"]
fn names_mean_what_they_do_where_the_declaration_stands() -> Result<()> {
    const LEAST: u8 = self::LEAST + 3;
    const N: u8 = 100;
    fn launch(value: u8) -> u8 {
        value + 1
    }
    #[kernel]
    unsafe extern "C" {
        #[launch(grid = 1, block = 1)]
        safe fn store_u8(N: u8, #[len(LEAST + launch(N))] out: &mut [u8]);
    }
    let stream = stream();
    let mut out = stream.zeros(N.into())?;
    let result = store_u8::Args {
        N: 96,
        out: &mut out,
    }
    .launch(&stream);
    assert!(matches!(result, Err(Error::TooShort { needed: 101, .. })));
    store_u8::launch(&stream, (95, &mut out))?;
    assert_eq!(stream.download(&out.slice(..1))?, [95]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn masks_patterns_variants_and_generic_functions_are_exact() -> Result<()> {
    enum Tile {
        Wide = 16,
    }
    fn twice<T: Into<u64>>(value: T) -> u64 {
        2 * value.into()
    }
    #[kernel]
    unsafe extern "C" {
        #[name = "store_u8"]
        #[launch(grid = 1, block = 1, requires = matches!(n * 2, 400 | 510 if n + 1 > 0))]
        safe fn exact(
            n: u8,
            #[len(std::cmp::max(n * 2, 1) + ((n + 7) & !7) + Tile::Wide as u8 + twice((n + 1) as u16) + u64::from(n * 3))]
            out: &mut [u8],
        );

        #[name = "store_f32"]
        #[launch(grid = 1, block = 1)]
        safe fn root(#[from((out.len() as f32).sqrt())] value: f32, #[len(1)] out: &mut [f32]);
    }
    let stream = stream();
    let mut out = stream.zeros(1)?;
    let result = exact::launch(&stream, (255, &mut out));
    assert!(
        matches!(result, Err(Error::TooShort { needed, .. }) if needed == 510 + 256 + 16 + 512 + 765)
    );
    // 72 * 2 is what 200 * 2 wraps to.
    let result = exact::launch(&stream, (72, &mut out));
    assert!(matches!(result, Err(Error::Requirement { .. })));

    let mut floats = stream.zeros(9)?;
    root::launch(&stream, (&mut floats,))?;
    assert_eq!(stream.download(&floats)?[0], 3.0);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_expression_can_use_an_optional_output() -> Result<()> {
    #[kernel]
    unsafe extern "C" {
        #[launch(grid = 1, block = 1)]
        safe fn optional(
            #[len(to.map_or(1, |to| to.len()))] from: Option<&[i32]>,
            #[len(1)] to: Option<&mut [i32]>,
            #[len(2)] present: &mut [bool],
        );
    }
    let stream = stream();
    let (from, mut to, mut present) = (stream.upload(&[7])?, stream.zeros(2)?, stream.zeros(2)?);
    let result = optional::launch(&stream, (Some(&from), Some(&mut to), &mut present));
    assert!(matches!(result, Err(Error::TooShort { needed: 2, .. })));
    optional::launch(
        &stream,
        (Some(&from), Some(&mut to.slice_mut(1..)), &mut present),
    )?;
    assert_eq!(stream.download(&to)?, [0, 7]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_error_that_main_returns_shows_its_message() -> Result<()> {
    let error = stream().zeros::<u8>(1)?.try_slice(..2).unwrap_err();
    assert_eq!(
        format!("{error:?}"),
        "the range 0..2 does not lie within a slice of 1 elements"
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_length_that_cannot_overflow_may_still_be_negative_or_too_long() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(2)?;
    needs_all_but_three::launch(&stream, (3, &mut out))?;
    needs_all_but_three::launch(&stream, (5, &mut out))?;
    assert!(matches!(
        needs_all_but_three::launch(&stream, (6, &mut out)),
        Err(Error::TooShort {
            argument: "out",
            expression: "n - 3",
            needed: 3,
            found: 2,
            ..
        })
    ));
    assert!(matches!(
        needs_all_but_three::launch(&stream, (2, &mut out)),
        Err(Error::Arithmetic {
            target: "out",
            expression: "n - 3",
            ..
        })
    ));
    assert_eq!(stream.download(&out)?, [5, 0]);
    Ok(())
}

#[expect(non_upper_case_globals, reason = "they have the names of parameters")]
mod beside_constants {
    const n: u8 = 7;
    const limit: u8 = 3;

    #[kernelbind::kernel]
    unsafe extern "C" {
        #[name = "store_u8"]
        #[launch(grid = 1, block = 1)]
        pub safe fn takes_n(n: u8, #[len(n)] out: &mut [u8]);

        #[name = "store_u8"]
        #[launch(grid = 1, block = 1)]
        pub safe fn takes_limit(limit: u8, #[len(1)] out: &mut [u8]);

        #[name = "store_u8"]
        #[launch(grid = 1, block = 1)]
        pub safe fn uses_both(#[from(n + limit)] value: u8, #[len(1)] out: &mut [u8]);

        #[name = "store_u8"]
        #[launch(grid = 1, block = 1, requires = n < limit)]
        pub safe fn takes_n_and_uses_limit(n: u8, #[len(1)] out: &mut [u8]);
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_parameter_hides_a_constant_only_in_its_own_declaration() -> Result<()> {
    use beside_constants::{takes_limit, takes_n, takes_n_and_uses_limit, uses_both};

    let stream = stream();
    let mut out = stream.zeros(1)?;
    takes_n::launch(&stream, (1, &mut out))?;
    assert_eq!(stream.download(&out)?, [1]);
    takes_limit::launch(&stream, (9, &mut out))?;
    assert_eq!(stream.download(&out)?, [9]);
    uses_both::launch(&stream, (&mut out,))?;
    assert_eq!(stream.download(&out)?, [10]);
    takes_n_and_uses_limit::launch(&stream, (2, &mut out))?;
    let refused = takes_n_and_uses_limit::launch(&stream, (3, &mut out));
    assert!(matches!(refused, Err(Error::Requirement { .. })));
    assert_eq!(stream.download(&out)?, [2]);
    Ok(())
}
