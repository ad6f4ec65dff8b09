//! mistralrs-paged-attn's paged attention, and candle-flash-attn's forward pass.

use kernelbind::{Result, f16};
use kernelbind_host_libraries::flash::run_mha;
use kernelbind_host_libraries::paged::{paged_attention_v1_f32, reshape_and_cache};

use crate::{check, dot, random, streams};

const HEADS: usize = 2;
const HEAD: usize = 64;
const WIDTH: usize = HEADS * HEAD;
const SCALE: f32 = 0.5;

/// Each slice has a row of `WIDTH` for each token.
fn attend(queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
    let mut out = Vec::new();
    for (index, query) in queries.chunks(HEAD).enumerate() {
        let start = index % HEADS * HEAD;
        let scores = keys
            .chunks(WIDTH)
            .map(|key| (SCALE * dot(query, &key[start..])).exp());
        let scores = Vec::from_iter(scores);
        for column in start..start + HEAD {
            let column = Vec::from_iter(values.chunks(WIDTH).map(|row| row[column]));
            out.push(dot(&scores, &column) / scores.iter().sum::<f32>());
        }
    }
    out
}

#[test]
fn paged_attention_reads_what_reshape_and_cache_wrote() -> Result<()> {
    const PAGE: usize = 16;
    const TOKENS: usize = 21;
    const F32: u32 = 2;
    let streams = streams();
    let [a, b] = &streams;
    let (query, keys, values) = (
        random(1, WIDTH),
        random(2, TOKENS * WIDTH),
        random(3, TOKENS * WIDTH),
    );
    let expected = attend(&query, &keys, &values);

    let pages = [2_u32, 0];
    let slots =
        (0..TOKENS).map(|token| (pages[token / PAGE] as usize * PAGE + token % PAGE) as i64);
    let resources = (
        [a.upload(&query)?, b.upload(&keys)?, b.upload(&values)?],
        [
            a.zeros::<u8>(3 * PAGE * WIDTH * 4)?,
            a.zeros(3 * PAGE * WIDTH * 4)?,
        ],
        [a.upload(&pages)?, a.upload(&[TOKENS as u32])?],
        a.upload(&Vec::from_iter(slots))?,
    );
    let [heads, head, width, page, tokens] =
        [HEADS, HEAD, WIDTH, PAGE, TOKENS].map(|count| count as i32);
    check::<_, f32>(&streams, resources, (&expected, 1e-4), |resources, out| {
        let ([query, keys, values], [key_cache, value_cache], [pages, lengths], slots) = resources;
        // SAFETY: the slices have the sizes and strides that are passed.
        unsafe {
            reshape_and_cache::Args {
                key: &mut keys.reinterpret_mut()?,
                value: &mut values.reinterpret_mut()?,
                key_cache,
                value_cache,
                slot_mapping: slots,
                num_tokens: tokens,
                num_heads: heads,
                head_size: head,
                block_size: page,
                x: 4,
                key_stride: width,
                value_stride: width,
                dtype: F32,
                cache_dtype: F32,
                k_scale: None,
                v_scale: None,
            }
            .launch(a)?;
            paged_attention_v1_f32::Args {
                out: &mut out.reinterpret_mut()?,
                query: &mut query.reinterpret_mut()?,
                key_cache,
                value_cache,
                alibi_slopes: None,
                num_kv_heads: heads,
                scale: SCALE,
                softcapping: 1.0,
                block_tables: pages,
                context_lens: lengths,
                block_size: page,
                max_context_len: tokens,
                num_seqs: 1,
                num_heads: heads,
                head_size: head,
                max_num_blocks_per_seq: 2,
                q_stride: width,
                kv_block_stride: page * width,
                kv_head_stride: page * head,
                cache_dtype: F32,
                k_scale: None,
                v_scale: None,
                sinks: None,
            }
            .launch(b)
        }
    })
}

#[test]
fn flash_attention_on_a_real_gpu() -> Result<()> {
    const TOKENS: usize = 200;
    let streams = streams();
    let [a, b] = &streams;
    let halves = [1, 2, 3]
        .map(|seed| Vec::from_iter(random(seed, TOKENS * WIDTH).into_iter().map(f16::from_f32)));
    let [q, k, v] = halves
        .each_ref()
        .map(|it| Vec::from_iter(it.iter().map(|half| half.to_f32())));
    let expected = attend(&q, &k, &v);

    let resources = (
        halves.map(|it| a.upload(&it).unwrap()),
        a.zeros::<u8>(4 * HEADS * 256)?,
    );
    let [heads, head, width, tokens] = [HEADS, HEAD, WIDTH, TOKENS].map(|count| count as u32);
    check::<_, f16>(
        &streams,
        resources,
        (&expected, 2e-3),
        |([q, k, v], sums), out| {
            let arguments = run_mha::Args {
                q_ptr: &mut q.reinterpret_mut()?,
                k_ptr: &mut k.reinterpret_mut()?,
                v_ptr: &mut v.reinterpret_mut()?,
                o_ptr: &mut out.reinterpret_mut()?,
                softmax_lse_ptr: sums,
                alibi_slopes_ptr: None,
                cu_seqlens_q_ptr: None,
                cu_seqlens_k_ptr: None,
                q_batch_stride: tokens * width,
                k_batch_stride: tokens * width,
                v_batch_stride: tokens * width,
                o_batch_stride: tokens * width,
                alibi_slopes_batch_stride: 0,
                q_row_stride: width,
                k_row_stride: width,
                v_row_stride: width,
                o_row_stride: width,
                q_head_stride: head,
                k_head_stride: head,
                v_head_stride: head,
                o_head_stride: head,
                b: 1,
                h: heads,
                h_k: heads,
                d: head,
                d_rounded: head,
                softmax_scale: SCALE,
                seqlen_q: tokens,
                seqlen_k: tokens,
                seqlen_q_rounded: 256,
                seqlen_k_rounded: 256,
                total_q: tokens,
                is_bf16: 0,
                is_causal: 0,
                unpadded_lse: 0,
                window_size_left: -1,
                window_size_right: -1,
                softcap: 0.0,
                block_table_ptr: None,
                block_table_batch_stride: 0,
                page_block_size: 0,
                mm_prefix_ranges_ptr: None,
                mm_prefix_range_batch_stride: 0,
                max_mm_prefix_ranges: 0,
            };
            // SAFETY: the slices have the sizes and strides that are passed.
            unsafe { arguments.launch(b) }
        },
    )
}
