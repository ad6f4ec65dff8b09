//! One token's pass for each sequence of a batch.

use std::sync::Arc;

use kernelbind::{Buffer, PagePool, PageSet, Pointees, Result, Slice, Stream, bf16};
use kernelbind_kernels::serving::{
    Input, argmax_each, attend_to_pages, embed_each, matvec_each, rms_norm_each, rope_each,
    rotation_each, store_in_pages,
};
use kernelbind_kernels::transformer::swiglu;

use crate::Weights;

/// The device memory that all sequences share.
#[derive(Debug)]
pub struct PagedModel {
    pub weights: Arc<Weights<Buffer<bf16>>>,
    /// Each layer has a plane of keys and then a plane of values.
    pub pool: PagePool<bf16>,
    pub page_rows: usize,
    frequencies: Buffer<f32>,
}

/// One sequence's part in a pass.
pub struct Member<'a> {
    pub position: usize,
    pub token: Token,
    pub pages: &'a mut PageSet<bf16>,
}

pub enum Token {
    Known(u32),
    /// The host has not seen it yet. It has this index among those that the previous pass chooses.
    Chosen(usize),
}

impl PagedModel {
    pub fn new(
        stream: &Stream,
        weights: Arc<Weights<Buffer<bf16>>>,
        pages: usize,
        page_rows: usize,
    ) -> anyhow::Result<Self> {
        let config = weights.config;
        let planes = 2 * config.layers;
        let page_len = page_rows.saturating_mul(config.cache_width());
        let cache = stream.alloc(page_len.saturating_mul(pages).saturating_mul(planes))?;
        Ok(Self {
            weights,
            pool: PagePool::with_planes(cache, planes, page_len)?,
            page_rows,
            frequencies: stream.upload(&config.frequencies())?,
        })
    }

    /// Queues a pass, which sets `chosen` to the next token of each member.
    ///
    /// # Safety
    ///
    /// Each member's pages are from this model's pool, and have a row for its position.
    pub unsafe fn pass(
        &self,
        stream: &Stream,
        batch: &mut [Member<'_>],
        previous: &Slice<u32>,
        chosen: &mut Slice<u32>,
    ) -> Result<()> {
        let (inputs, pages) = &upload_tables(stream, batch)?;
        let (weights, config) = (&self.weights, self.weights.config);
        let [width, hidden, queries] =
            [config.width, config.hidden, config.query_width()].map(|n| n as u32);
        let [size, cache_heads, page_rows] =
            [config.head_size, config.cache_heads, self.page_rows].map(|n| n as u32);
        let epsilon = config.epsilon;

        let vectors = |len: usize| stream.alloc::<f32>(batch.len() * len);
        let rotations = &mut vectors(config.head_size)?;
        let x = &mut vectors(config.width)?;
        let normed = &mut vectors(config.width)?;
        let query = &mut vectors(config.query_width())?;
        let rotated = &mut vectors(config.query_width())?;
        let key = &mut vectors(config.cache_width())?;
        let value = &mut vectors(config.cache_width())?;
        let attended = &mut vectors(config.query_width())?;
        let gate = &mut vectors(config.hidden)?;
        let up = &mut vectors(config.hidden)?;
        let logits = &mut vectors(config.vocabulary)?;

        embed_each::launch(stream, (inputs, previous, &weights.embedding, x))?;
        rotation_each::launch(stream, (inputs, &self.frequencies, rotations))?;
        for (index, layer) in weights.layers.iter().enumerate() {
            rms_norm_each::launch(stream, (epsilon, x, &layer.attention_norm, normed))?;
            matvec_each::launch(stream, (width, false, &layer.query, normed, query))?;
            matvec_each::launch(stream, (width, false, &layer.key, normed, key))?;
            matvec_each::launch(stream, (width, false, &layer.value, normed, value))?;
            rope_each::launch(stream, (queries, size, rotations, query, rotated))?;

            let keys = self.pool.plane_base(2 * index);
            let values = self.pool.plane_base(2 * index + 1);
            let sets = Pointees::new().write_pages(batch.iter_mut().map(|one| &mut *one.pages));
            // SAFETY: the table was made from these sets, whose pages the caller has vouched for.
            unsafe {
                store_in_pages::launch(
                    stream,
                    (
                        size, page_rows, inputs, pages, rotations, key, value, keys, values, sets,
                    ),
                )
            }?;
            let sets = Pointees::new().read_pages(batch.iter().map(|one| &*one.pages));
            // SAFETY: the table and the sets are those of the launch above.
            unsafe {
                attend_to_pages::launch(
                    stream,
                    (
                        size,
                        cache_heads,
                        page_rows,
                        inputs,
                        pages,
                        rotated,
                        keys,
                        values,
                        attended,
                        sets,
                    ),
                )
            }?;
            matvec_each::launch(stream, (queries, true, &layer.output, attended, x))?;

            rms_norm_each::launch(stream, (epsilon, x, &layer.mlp_norm, normed))?;
            matvec_each::launch(stream, (width, false, &layer.gate, normed, gate))?;
            matvec_each::launch(stream, (width, false, &layer.up, normed, up))?;
            swiglu::launch(stream, (up, gate))?;
            matvec_each::launch(stream, (hidden, true, &layer.down, gate, x))?;
        }
        rms_norm_each::launch(stream, (epsilon, x, &weights.norm, normed))?;
        matvec_each::launch(stream, (width, false, weights.classifier(), normed, logits))?;
        argmax_each::launch(stream, (logits, chosen))
    }
}

/// Each member's input, and the page numbers of all members end to end.
fn upload_tables(stream: &Stream, batch: &[Member<'_>]) -> Result<(Buffer<Input>, Buffer<u32>)> {
    let (mut inputs, mut pages) = (Vec::new(), Vec::new());
    for member in batch {
        let (token, previous_index) = match member.token {
            Token::Known(token) => (token, Input::KNOWN),
            Token::Chosen(index) => (0, index as u32),
        };
        inputs.push(Input {
            position: member.position as u32,
            token,
            previous_index,
            first_page: pages.len() as u32,
        });
        pages.extend_from_slice(member.pages.pages());
    }
    Ok((stream.upload(&inputs)?, stream.upload(&pages)?))
}
