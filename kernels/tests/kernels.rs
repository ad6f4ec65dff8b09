//! Each kernel against the CPU, at sizes on both sides of its tiles.

use kernelbind::{Result, bf16, f16};
use kernelbind_kernels::*;
use kernelbind_tests::stream;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const SIZES: [usize; 7] = [0, 1, 255, 256, 257, 10_000, 70_001];

fn random<T>(seed: u64, len: usize, draw: impl Fn(&mut SmallRng) -> T) -> Vec<T> {
    let random = &mut SmallRng::seed_from_u64(seed);
    (0..len).map(|_| draw(random)).collect()
}

fn floats(seed: u64, len: usize) -> Vec<f32> {
    random(seed, len, |random| random.random_range(-4.0..4.0))
}

#[test]
#[ignore = "needs a CUDA driver"]
fn elementwise_kernels_match_the_cpu_exactly() -> Result<()> {
    let stream = stream();
    for n in SIZES {
        let (a, b) = (floats(1, n), floats(2, n));
        let expect =
            |f: fn(f32, f32) -> f32| a.iter().zip(&b).map(|(&a, &b)| f(a, b)).collect::<Vec<_>>();
        let (x, y, mut out) = (stream.upload(&a)?, stream.upload(&b)?, stream.zeros(n)?);

        add::launch(&stream, (&x, &y, &mut out))?;
        assert_eq!(stream.download(&out)?, expect(|a, b| a + b));
        multiply::launch(&stream, (&x, &y, &mut out))?;
        assert_eq!(stream.download(&out)?, expect(|a, b| a * b));
        scale_and_shift::launch(&stream, (0.3, Some(&y), &mut out))?;
        scale_and_shift::launch(&stream, (2.0, None, &mut out))?;
        assert_eq!(
            stream.download(&out)?,
            expect(|a, b| (a * b).mul_add(0.3, b) * 2.0)
        );

        let (mut halves, mut brains) = (stream.zeros(n)?, stream.zeros(n)?);
        to_f16::launch(&stream, (&x, &mut halves))?;
        to_bf16::launch(&stream, (&x, &mut brains))?;
        assert_eq!(
            stream.download(&halves)?,
            a.iter().map(|&a| f16::from_f32(a)).collect::<Vec<_>>()
        );
        assert_eq!(
            stream.download(&brains)?,
            a.iter().map(|&a| bf16::from_f32(a)).collect::<Vec<_>>()
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn sum_counts_every_element_once() -> Result<()> {
    let stream = stream();
    for n in SIZES.into_iter().chain([2_500_000]) {
        // Small whole numbers add exactly in any order.
        let x = random(3, n, |random| f32::from(random.random_range(1u8..=6)));
        assert_eq!(
            stream.download(&sum(&stream, &stream.upload(&x)?)?)?,
            [x.iter().sum::<f32>()]
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn scan_gives_the_wrapping_sum_before_each_element() -> Result<()> {
    let stream = stream();
    for n in SIZES {
        let host: Vec<u32> = random(4, n, |random| random.random());
        let mut x = stream.upload(&host)?;
        exclusive_scan(&stream, &mut x)?;
        let expected = host.iter().scan(0u32, |sum, &x| {
            Some(std::mem::replace(sum, sum.wrapping_add(x)))
        });
        assert_eq!(stream.download(&x)?, expected.collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn histogram_adds_to_the_counts() -> Result<()> {
    let stream = stream();
    let (mut counts, mut expected) = (stream.zeros(256)?, [0u32; 256]);
    for n in SIZES {
        let bytes = random(5, n, |random| random.random::<u8>() | random.random::<u8>());
        bytes
            .iter()
            .for_each(|&byte| expected[usize::from(byte)] += 1);
        histogram::launch(&stream, (&stream.upload(&bytes)?, &mut counts))?;
        assert_eq!(stream.download(&counts)?, expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn matmul_f16_is_exact_on_small_whole_numbers() -> Result<()> {
    let stream = stream();
    let whole = |seed, len| {
        random(seed, len, |random| {
            f16::from(random.random_range(-30..=30i8))
        })
    };
    for (m, n, k) in [
        (1, 1, 1),
        (32, 32, 32),
        (33, 65, 50),
        (100, 3, 7),
        (5, 5, 0),
        (0, 4, 4),
    ] {
        let (a, b) = (whole(6, m * k), whole(7, k * n));
        let (on_device_a, on_device_b) = (stream.upload(&a)?, stream.upload(&b)?);
        let mut c = stream.upload(&vec![f32::NAN; m * n])?;
        matmul_f16::launch(
            &stream,
            (
                m as u32,
                n as u32,
                k as u32,
                &on_device_a,
                &on_device_b,
                &mut c,
            ),
        )?;
        let dot = |at: usize| {
            (0..k)
                .map(|i| a[at / n * k + i].to_f32() * b[i * n + at % n].to_f32())
                .sum()
        };
        let expected: Vec<f32> = (0..m * n).map(dot).collect();
        assert_eq!(stream.download(&c)?, expected, "{m} by {n} by {k}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn matmul_matches_the_cpu_exactly() -> Result<()> {
    let stream = stream();
    for (m, n, k) in [
        (1, 1, 1),
        (16, 16, 16),
        (17, 33, 50),
        (100, 3, 7),
        (5, 5, 0),
        (0, 4, 4),
    ] {
        let (a, b) = (floats(6, m * k), floats(7, k * n));
        let mut c = stream.upload(&vec![f32::NAN; m * n])?;
        matmul::launch(
            &stream,
            (
                m as u32,
                n as u32,
                k as u32,
                &stream.upload(&a)?,
                &stream.upload(&b)?,
                &mut c,
            ),
        )?;
        let dot = |at: usize| {
            (0..k).fold(0.0, |sum, i| {
                a[at / n * k + i].mul_add(b[i * n + at % n], sum)
            })
        };
        assert_eq!(
            stream.download(&c)?,
            (0..m * n).map(dot).collect::<Vec<f32>>()
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_filter_and_a_group_by_match_the_cpu() -> Result<()> {
    let stream = stream();
    let (mut sums, mut expected) = (stream.zeros(256)?, [0u64; 256]);
    for n in SIZES {
        let rows: Vec<(u8, u32)> = random(8, n, |random| random.random());
        for &(key, value) in rows.iter().filter(|row| row.1 >= 1 << 30) {
            expected[usize::from(key)] += u64::from(value);
        }
        let (keys, values): (Vec<u8>, Vec<u32>) = rows.into_iter().unzip();
        let (keys, values, mut kept) = (
            stream.upload(&keys)?,
            stream.upload(&values)?,
            stream.zeros(n)?,
        );
        at_least::launch(&stream, (&values, 1 << 30, &mut kept))?;
        sum_by_key::launch(&stream, (&keys, &values, &kept, &mut sums))?;
        assert_eq!(stream.download(&sums)?, expected);
    }
    Ok(())
}
