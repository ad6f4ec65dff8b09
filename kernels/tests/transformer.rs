//! The transformer's kernels against the CPU, at sizes on both sides of a warp and of a block.

use kernelbind::{Buffer, Result, Stream, bf16};
use kernelbind_kernels::transformer::*;
use kernelbind_tests::{message, stream};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// Values that a `bf16` holds exactly.
fn floats(seed: u64, len: usize) -> Vec<f32> {
    let random = &mut SmallRng::seed_from_u64(seed);
    (0..len)
        .map(|_| bf16::from_f32(random.random_range(-2.0..2.0)).to_f32())
        .collect()
}

fn narrowed(values: &[f32]) -> Vec<bf16> {
    values.iter().copied().map(bf16::from_f32).collect()
}

fn upload_bf16(stream: &Stream, values: &[f32]) -> Result<Buffer<bf16>> {
    stream.upload(&narrowed(values))
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter()
        .zip(b)
        .map(|(&a, &b)| f64::from(a) * f64::from(b))
        .sum()
}

#[track_caller]
fn assert_close(found: &[f32], expected: impl IntoIterator<Item = f64>) {
    let expected: Vec<f64> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    for (i, (&found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (f64::from(found) - expected).abs() <= 2e-5 * (1.0 + expected.abs()),
            "element {i} is {found}, not {expected}"
        );
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn embed_copies_the_row_of_the_positions_token() -> Result<()> {
    let (stream, width) = (stream(), 130);
    let host = floats(1, 5 * width);
    let table = upload_bf16(&stream, &host)?;
    let tokens = stream.upload(&[0, 4, 5])?;
    let mut x = stream.zeros(width)?;
    let mut run = |position| -> Result<_> {
        embed::launch(&stream, (position, &tokens, &table, &mut x))?;
        stream.download(&x)
    };
    assert_eq!(run(1)?, host[4 * width..]);
    assert_eq!(run(0)?, host[..width]);
    assert!(run(2)?.iter().all(|x| x.is_nan()));
    assert!(message(run(3)).contains("position < tokens.len()"));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_rotation_is_exact_at_early_and_late_positions() -> Result<()> {
    let stream = stream();
    let host: Vec<f32> = (0..70).map(|i| 0.9f32.powi(i)).collect();
    let frequencies = stream.upload(&host)?;
    let mut rotation = stream.zeros(2 * host.len())?;
    for position in [0, 1, 256, 1_000_000] {
        rotation_at::launch(&stream, (position, &frequencies, &mut rotation))?;
        let angles = host.iter().map(|&x| f64::from(x) * f64::from(position));
        let expected = angles.clone().map(f64::cos).chain(angles.map(f64::sin));
        assert_close(&stream.download(&rotation)?, expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn rms_norm_scales_a_vector() -> Result<()> {
    let stream = stream();
    for width in [8, 256, 264, 8192, 8200] {
        let (x, gain) = (floats(1, width), floats(2, width));
        let mut out = stream.zeros(width)?;
        rms_norm::launch(
            &stream,
            (
                0.1,
                &stream.upload(&x)?,
                &upload_bf16(&stream, &gain)?,
                &mut out,
            ),
        )?;
        let rms = (dot(&x, &x) / width as f64 + 0.1).sqrt();
        let expected = x
            .iter()
            .zip(&gain)
            .map(|(x, gain)| f64::from(x * gain) / rms);
        assert_close(&stream.download(&out)?, expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn matvec_sets_or_accumulates() -> Result<()> {
    let stream = stream();
    for (rows, columns) in [(1, 8), (4, 256), (5, 264), (67, 576), (3, 2056)] {
        let matrix = floats(1, rows * columns);
        let x = floats(2, columns);
        let before = floats(3, rows);
        let (on_device, vector) = (upload_bf16(&stream, &matrix)?, stream.upload(&x)?);
        for accumulate in [false, true] {
            let mut out = stream.upload(&before)?;
            matvec::launch(&stream, (accumulate, &on_device, &vector, &mut out))?;
            let expected = matrix
                .chunks(columns)
                .zip(&before)
                .map(|(row, &before)| dot(row, &x) + if accumulate { before.into() } else { 0.0 });
            assert_close(&stream.download(&out)?, expected);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn rope_turns_the_halves_of_each_head_and_the_cache_gets_one_row() -> Result<()> {
    let (stream, head_size, width) = (stream(), 6, 138);
    let (host, turn) = (floats(1, width), floats(2, head_size));
    let (x, rotation) = (stream.upload(&host)?, stream.upload(&turn)?);
    let mut turned = Vec::new();
    for head in host.chunks(head_size) {
        turned.extend((0..3).map(|i| head[i] * turn[i] - head[3 + i] * turn[3 + i]));
        turned.extend((0..3).map(|i| head[3 + i] * turn[i] + head[i] * turn[3 + i]));
    }
    let mut out = stream.zeros(width)?;
    rope::launch(&stream, (&rotation, &x, &mut out))?;
    assert_eq!(stream.download(&out)?, turned);

    for (rotation, row) in [(Some(&*rotation), &turned), (None, &host)] {
        let mut cache = stream.zeros(3 * width)?;
        let mut store = |position| {
            store_in_cache::launch(
                &stream,
                (head_size as u32, position, rotation, &x, &mut cache),
            )
        };
        store(1)?;
        assert!(message(store(3)).contains("position < cache.len() / width"));
        let zeros = vec![0.0; width];
        let expected = narrowed(&[&zeros[..], row, &zeros].concat());
        assert_eq!(stream.download(&cache)?, expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn attention_weighs_the_rows_up_to_the_position() -> Result<()> {
    let (stream, context) = (stream(), 140);
    for (heads, cache_heads, size) in [(1, 1, 8), (6, 2, 16), (2, 2, 80), (1, 1, 256)] {
        let query = floats(1, heads * size);
        let [keys, values] = [2, 3].map(|seed| floats(seed, context * cache_heads * size));
        let q = stream.upload(&query)?;
        let k = upload_bf16(&stream, &keys)?;
        let v = upload_bf16(&stream, &values)?;
        let run = |position: usize| -> Result<_> {
            let mut out = stream.zeros(query.len())?;
            let (size, cache_heads) = (size as u32, cache_heads as u32);
            attend::launch(
                &stream,
                (size, cache_heads, position as u32, &q, &k, &v, &mut out),
            )?;
            stream.download(&out)
        };
        for position in [0, 63, 64, 139] {
            let mut expected = Vec::new();
            for (head, query) in query.chunks(size).enumerate() {
                let [keys, values] = [&keys, &values].map(|cache| {
                    let rows = cache.chunks(size).skip(head / (heads / cache_heads));
                    rows.step_by(cache_heads).take(position + 1)
                });
                let weights: Vec<f64> = keys
                    .map(|key| (dot(query, key) / (size as f64).sqrt()).exp())
                    .collect();
                let total: f64 = weights.iter().sum();
                expected.extend((0..size).map(|i| {
                    let terms = weights.iter().zip(values.clone());
                    terms
                        .map(|(weight, value)| weight * f64::from(value[i]))
                        .sum::<f64>()
                        / total
                }));
            }
            assert_close(&run(position)?, expected);
        }
        assert!(message(run(context)).contains("position < keys.len()"));
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn swiglu_gates_each_element() -> Result<()> {
    let stream = stream();
    let (mut gate, up) = (floats(1, 300), floats(2, 300));
    (gate[0], gate[1]) = (-200.0, 200.0);
    let mut out = stream.upload(&gate)?;
    swiglu::launch(&stream, (&stream.upload(&up)?, &mut out))?;
    let expected = gate
        .iter()
        .zip(up)
        .map(|(&gate, up)| f64::from(gate * up) / (1.0 + f64::from(-gate).exp()));
    assert_close(&stream.download(&out)?, expected);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn argmax_picks_the_first_of_the_largest_numbers() -> Result<()> {
    let stream = stream();
    let run = |x: &[f32]| -> Result<_> {
        let mut out = stream.upload(&[7, 7, 7])?;
        argmax::launch(&stream, (1, &stream.upload(x)?, &mut out))?;
        stream.download(&out)
    };
    for n in [1, 33, 256, 263, 9001] {
        // All are negative, and in the longer lists the largest comes many times.
        let x: Vec<f32> = floats(n as u64, n)
            .iter()
            .map(|x| (x * 20.0).floor() - 50.0)
            .collect();
        let largest = x.iter().copied().fold(f32::MIN, f32::max);
        let first = x.iter().position(|&x| x == largest).unwrap();
        assert_eq!(run(&x)?, [7, first as u32, 7]);
    }
    assert_eq!(run(&[-3.0, 1.0, 2.0, -4.0])?[1], 2);
    assert_eq!(run(&[-1.0, -0.0, 0.0])?[1], 1);
    assert_eq!(run(&[f32::NAN, f32::NEG_INFINITY, f32::NAN])?[1], 1);
    assert_eq!(run(&[f32::NAN; 2])?[1], 0);
    assert!(message(run(&[])).contains("n > 0"));
    Ok(())
}
