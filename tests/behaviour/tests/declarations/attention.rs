//! A kernel with flash-attention's kind of parameter, from a safe declaration.

use kernelbind::{Params, Result, Slice, f16, kernel};
use kernelbind_tests::{SLOW, message, slow_copy, streams};

/// The elements up to the end of a tensor's last row, from its sizes and strides.
fn extent(sizes: [i32; 3], strides: [i64; 3], head_size: i32) -> i128 {
    if strides.iter().any(|&stride| stride < 0) {
        return i128::MAX;
    }
    let last = sizes
        .into_iter()
        .zip(strides)
        .map(|(size, stride)| (i128::from(size) - 1) * i128::from(stride));
    last.sum::<i128>() + i128::from(head_size)
}

#[derive(Params)]
struct Inputs<'a> {
    q: &'a Slice<f16>,
    k: &'a Slice<f16>,
    v: &'a Slice<f16>,
    q_batch_stride: i64,
    k_batch_stride: i64,
    v_batch_stride: i64,
    q_row_stride: i64,
    k_row_stride: i64,
    v_row_stride: i64,
    q_head_stride: i64,
    k_head_stride: i64,
    v_head_stride: i64,
    heads: i32,
    kv_heads: i32,
    heads_per_kv_head: i32,
}

/// Has the fields of the features in use. The C++ struct has as many again, which are zero.
#[derive(Params)]
#[params(zero_omitted)]
struct Attention<'a> {
    #[params(flatten)]
    inputs: Inputs<'a>,
    #[len(batch * q_len * inputs.heads * head_size)]
    out: &'a mut Slice<f16>,
    out_batch_stride: i64,
    out_row_stride: i64,
    out_head_stride: i64,
    #[len(batch * inputs.heads * q_len)]
    log_sum_exp: Option<&'a mut Slice<f32>>,
    batch: i32,
    q_len: i32,
    k_len: i32,
    head_size: i32,
    scale: f32,
    #[len(batch)]
    used_k_lens: Option<&'a Slice<i32>>,
    is_causal: bool,
    #[len(inputs.heads)]
    alibi_slopes: Option<&'a Slice<f32>>,
}

impl Attention<'_> {
    fn inputs_fit(&self) -> bool {
        let it = &self.inputs;
        let (q_sizes, kv_sizes) = (
            [self.batch, self.q_len, it.heads],
            [self.batch, self.k_len, it.kv_heads],
        );
        let fits = |slice: &Slice<f16>, sizes, strides| {
            extent(sizes, strides, self.head_size) <= slice.len() as i128
        };
        fits(
            it.q,
            q_sizes,
            [it.q_batch_stride, it.q_row_stride, it.q_head_stride],
        ) && fits(
            it.k,
            kv_sizes,
            [it.k_batch_stride, it.k_row_stride, it.k_head_stride],
        ) && fits(
            it.v,
            kv_sizes,
            [it.v_batch_stride, it.v_row_stride, it.v_head_stride],
        )
    }
}

#[kernel]
unsafe extern "C" {
    #[launch(threads = (p.q_len, p.inputs.heads, p.batch), block = 32)]
    #[launch(requires = p.inputs_fit(), requires = 0 < p.head_size && p.head_size <= 16)]
    #[launch(requires = p.inputs.kv_heads > 0 && p.inputs.heads == p.inputs.kv_heads * p.inputs.heads_per_kv_head)]
    #[launch(requires = p.out_head_stride == p.head_size && p.out_row_stride == p.inputs.heads * p.head_size)]
    #[launch(requires = p.out_batch_stride == p.q_len * p.out_row_stride)]
    safe fn attend(p: Attention<'_>);
}

const BATCH: usize = 2;
const Q_LEN: usize = 37;
const K_LEN: usize = 45;
const HEADS: usize = 4;
const KV_HEADS: usize = 2;
const HEAD_SIZE: usize = 8;
const SCALE: f32 = 0.35;

/// Each tensor has a layout of its own, as the strides of its batches, rows and heads.
const Q_STRIDES: [usize; 3] = [Q_LEN * HEADS * HEAD_SIZE, HEADS * HEAD_SIZE, HEAD_SIZE];
const K_STRIDES: [usize; 3] = [KV_HEADS * K_LEN * HEAD_SIZE, HEAD_SIZE, K_LEN * HEAD_SIZE];
const V_STRIDES: [usize; 3] = [K_LEN * 24, 24, 10];

const USED_K_LENS: [i32; BATCH] = [45, 20];
const SLOPES: [f32; HEADS] = [0.5, 0.25, 0.125, 0.0625];

fn values(strides: [usize; 3], seed: usize) -> Vec<f16> {
    let value = |index: usize| f16::from_f32(((index * 37 + seed) % 101) as f32 / 50.0 - 1.0);
    (0..BATCH * strides[0]).map(value).collect()
}

/// The output and the logarithms of the softmax's sums. `has_features` turns on all that is optional.
fn on_cpu([q, k, v]: &[Vec<f16>; 3], has_features: bool) -> (Vec<f32>, Vec<f32>) {
    let vector = |tensor: &[f16], strides: [usize; 3], at: [usize; 3]| -> Vec<f32> {
        let start: usize = strides
            .iter()
            .zip(at)
            .map(|(stride, index)| stride * index)
            .sum();
        tensor[start..][..HEAD_SIZE]
            .iter()
            .map(|value| value.to_f32())
            .collect()
    };
    let (mut out, mut logs) = (Vec::new(), vec![0.0; BATCH * HEADS * Q_LEN]);
    for (batch, row) in (0..BATCH).flat_map(|batch| (0..Q_LEN).map(move |row| (batch, row))) {
        for (head, slope) in SLOPES.into_iter().enumerate() {
            let (query, kv_head) = (
                vector(q, Q_STRIDES, [batch, row, head]),
                head / (HEADS / KV_HEADS),
            );
            let diagonal = row + K_LEN - Q_LEN;
            let (end, slope) = match has_features {
                true => ((diagonal + 1).min(USED_K_LENS[batch] as usize), slope),
                false => (K_LEN, 0.0),
            };
            let (mut total, mut sums) = (0.0, [0.0; HEAD_SIZE]);
            for key in 0..end {
                let at = [batch, key, kv_head];
                let dot: f32 = query
                    .iter()
                    .zip(vector(k, K_STRIDES, at))
                    .map(|(q, k)| q * k)
                    .sum();
                let weight = (dot * SCALE - slope * diagonal.abs_diff(key) as f32).exp();
                total += weight;
                for (sum, value) in sums.iter_mut().zip(vector(v, V_STRIDES, at)) {
                    *sum += weight * value;
                }
            }
            out.extend(sums.map(|sum| sum / total));
            logs[(batch * HEADS + head) * Q_LEN + row] = f32::ln(total);
        }
    }
    (out, logs)
}

fn plain<'a>([q, k, v]: [&'a Slice<f16>; 3], out: &'a mut Slice<f16>) -> Attention<'a> {
    Attention {
        inputs: Inputs {
            q,
            k,
            v,
            q_batch_stride: Q_STRIDES[0] as i64,
            k_batch_stride: K_STRIDES[0] as i64,
            v_batch_stride: V_STRIDES[0] as i64,
            q_row_stride: Q_STRIDES[1] as i64,
            k_row_stride: K_STRIDES[1] as i64,
            v_row_stride: V_STRIDES[1] as i64,
            q_head_stride: Q_STRIDES[2] as i64,
            k_head_stride: K_STRIDES[2] as i64,
            v_head_stride: V_STRIDES[2] as i64,
            heads: HEADS as i32,
            kv_heads: KV_HEADS as i32,
            heads_per_kv_head: (HEADS / KV_HEADS) as i32,
        },
        out,
        out_batch_stride: Q_STRIDES[0] as i64,
        out_row_stride: Q_STRIDES[1] as i64,
        out_head_stride: Q_STRIDES[2] as i64,
        log_sum_exp: None,
        batch: BATCH as i32,
        q_len: Q_LEN as i32,
        k_len: K_LEN as i32,
        head_size: HEAD_SIZE as i32,
        scale: SCALE,
        used_k_lens: None,
        is_causal: false,
        alibi_slopes: None,
    }
}

#[track_caller]
fn assert_close(found: Vec<impl Into<f32>>, expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let found = found.into();
        assert!(
            (found - expected).abs() < 1e-3,
            "element {index} is {found}, not {expected}"
        );
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn attention_on_two_streams_agrees_with_the_cpu() -> Result<()> {
    let [first, second] = streams();
    first.device().preload::<attend::Kernel>()?;
    let host = [
        values(Q_STRIDES, 1),
        values(K_STRIDES, 2),
        values(V_STRIDES, 3),
    ];
    let (staged, k, v) = (
        first.upload(&host[0])?,
        first.upload(&host[1])?,
        first.upload(&host[2])?,
    );
    let (used_k_lens, slopes) = (first.upload(&USED_K_LENS)?, first.upload(&SLOPES)?);
    let (mut q, mut full, mut masked) = (
        first.zeros(staged.len())?,
        first.zeros(staged.len())?,
        first.zeros(staged.len())?,
    );
    let mut logs = first.zeros(BATCH * HEADS * Q_LEN)?;
    let (idle, mut other) = (first.zeros(1)?, first.zeros(1)?);

    // The queries arrive late on the first stream, and are wiped as soon as the second has read them.
    slow_copy::launch(&first, (SLOW, &idle, &mut other))?;
    first.copy(&staged, &mut q)?;
    attend::launch(&second, (plain([&q, &k, &v], &mut full),))?;
    slow_copy::launch(&second, (SLOW, &idle, &mut other))?;
    let with_features = Attention {
        log_sum_exp: Some(&mut logs),
        used_k_lens: Some(&used_k_lens),
        is_causal: true,
        alibi_slopes: Some(&slopes),
        ..plain([&q, &k, &v], &mut masked)
    };
    attend::launch(&second, (with_features,))?;
    first.fill(&mut q, f16::NAN)?;

    let (expected, expected_logs) = on_cpu(&host, true);
    assert_close(first.download(&logs)?, &expected_logs);
    assert_close(first.download(&masked)?, &expected);
    assert_close(first.download(&full)?, &on_cpu(&host, false).0);

    let text = message(attend::launch(
        &second,
        (plain([&q, &k.slice(1..), &v], &mut full),),
    ));
    assert!(text.contains("inputs_fit"), "{text}");
    Ok(())
}
