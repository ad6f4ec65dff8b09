//! candle-kernels' products with weights in the `Q8_0` format.

use kernelbind::{Result, f16};
use kernelbind_host_libraries::candle::*;

use crate::{check, dot, random, streams};

const COLUMNS: usize = 512;
/// The launchers round their inputs to eight bits too.
const TOLERANCE: f32 = 0.15;

/// Blocks of a scale and 32 bytes, and the numbers that they stand for.
fn weights(rows: usize) -> (Vec<u8>, Vec<f32>) {
    let (mut bytes, mut values) = (Vec::new(), Vec::new());
    for block in random(1, rows * COLUMNS).chunks(32) {
        let scale = f16::from_f32(1.0 / 128.0);
        bytes.extend(scale.to_le_bytes());
        for quantum in block.iter().map(|value| (value * 127.0) as i8) {
            bytes.push(quantum as u8);
            values.push(f32::from(quantum) * scale.to_f32());
        }
    }
    (bytes, values)
}

#[test]
fn matrix_vector_products() -> Result<()> {
    let (streams, rows, batch) = (streams(), 16, 3);
    let [a, b] = &streams;
    let ((blocks, matrix), x) = (weights(rows), random(2, batch * COLUMNS));
    let products = x
        .chunks(COLUMNS)
        .flat_map(|x| matrix.chunks(COLUMNS).map(|row| dot(row, x)));
    let expected = Vec::from_iter(products);

    let resources = (
        a.upload(&blocks)?,
        b.upload(&x)?,
        a.zeros::<u8>(x.len() / 32 * 36)?,
    );
    let [columns, rows, batch] = [COLUMNS, rows, batch].map(|count| count as i32);
    check::<_, f32>(
        &streams,
        resources,
        (&expected, TOLERANCE),
        |(blocks, x, quantized), out| {
            // SAFETY: the slices have the sizes that are passed.
            unsafe {
                launch_mmvq_gguf_quantize_q8_1_f32::launch(
                    a,
                    (&x.reinterpret()?, quantized, columns, columns, batch),
                )?;
                let out = &mut out.reinterpret_mut()?;
                launch_mmvq_gguf_q8_0_f32_plain::launch(
                    b,
                    (
                        blocks,
                        quantized,
                        out,
                        columns,
                        rows,
                        columns / 32,
                        rows,
                        batch,
                    ),
                )
            }
        },
    )
}

#[test]
fn mixture_of_experts() -> Result<()> {
    const ROWS: usize = 8;
    const TOP: usize = 2;
    let streams = streams();
    let [a, b] = &streams;
    let ((blocks, matrices), x) = (weights(3 * ROWS), random(3, 2 * COLUMNS));
    // Two tokens go to two experts each. The pairs are sorted by expert.
    let (pairs, experts) = ([0, 2, 1, 3], [0, 1, 2, 2]);
    let mut expected = vec![0.0; pairs.len() * ROWS];
    for (pair, expert) in pairs.into_iter().zip(experts) {
        let token = &x[pair / TOP * COLUMNS..][..COLUMNS];
        for row in 0..ROWS {
            expected[pair * ROWS + row] = dot(&matrices[(expert * ROWS + row) * COLUMNS..], token);
        }
    }

    let [pairs, experts] = [pairs, experts].map(|ids| a.upload(&ids.map(|id| id as i32)).unwrap());
    let resources = (a.upload(&x)?, a.upload(&blocks)?, pairs, experts);
    check(
        &streams,
        resources,
        (&expected, TOLERANCE),
        |(x, blocks, pairs, experts), out| {
            let arguments = moe_gemm_gguf::Args {
                inputs: x,
                weights: blocks,
                sorted_token_ids: pairs,
                expert_ids: experts,
                topk_weights: None,
                outputs: out,
                num_experts: 3,
                topk: TOP as i32,
                size_m: 4,
                size_n: ROWS as i32,
                size_k: COLUMNS as i32,
                quant_type: 0,
            };
            // SAFETY: the slices have the sizes that are passed.
            unsafe { arguments.launch(b) }
        },
    )
}
