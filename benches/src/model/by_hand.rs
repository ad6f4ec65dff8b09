//! The example's pass through untracked cudarc, with the same code, shapes and arguments.

use std::iter::zip;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use kernelbind::{Plain, Slice, bf16};
use kernelbind_examples::State;
use kernelbind_kernels::transformer::{CHUNK, PTX, block_for};

use crate::bare;

pub struct ByHand {
    stream: Arc<CudaStream>,
    embed: CudaFunction,
    rotation_at: CudaFunction,
    rms_norm: CudaFunction,
    matvec: CudaFunction,
    rope: CudaFunction,
    store_in_cache: CudaFunction,
    attend: CudaFunction,
    swiglu: CudaFunction,
    argmax: CudaFunction,
}

fn at<T: Plain>(slice: &Slice<T>) -> u64 {
    slice.device_ptr().address()
}

fn len<T: Plain>(slice: &Slice<T>) -> u32 {
    slice.len() as u32
}

impl ByHand {
    pub fn new() -> Self {
        let context = CudaContext::new(0).unwrap();
        // SAFETY: cudarc is given one stream, and none of the memory is its own.
        unsafe { context.disable_event_tracking() };
        let ptx = Ptx::from_src(PTX.trim_end_matches('\0'));
        let module = context.load_module(ptx).unwrap();
        let kernel = |name| module.load_function(name).unwrap();
        Self {
            stream: context.new_stream().unwrap(),
            embed: kernel("embed"),
            rotation_at: kernel("rotation_at"),
            rms_norm: kernel("rms_norm"),
            matvec: kernel("matvec"),
            rope: kernel("rope"),
            store_in_cache: kernel("store_in_cache"),
            attend: kernel("attend"),
            swiglu: kernel("swiglu"),
            argmax: kernel("argmax"),
        }
    }

    pub fn stream(&self) -> bare::Stream {
        bare::Stream(self.stream.cu_stream())
    }

    pub fn capture(&self, state: &State, position: u32) -> bare::Graph {
        bare::Graph::capture(self.stream(), || self.pass(state, position))
    }

    /// Writes the memory of `s`, which nothing else may use until the stream has been waited for.
    pub fn pass(&self, s: &State, position: u32) {
        macro_rules! launch {
            ($kernel:ident[$grid:expr, $block:expr]($($argument:expr),*)) => {{
                let shape = LaunchConfig {
                    grid_dim: ($grid, 1, 1),
                    block_dim: ($block, 1, 1),
                    shared_mem_bytes: 0,
                };
                // SAFETY: the arguments are those that the checked declarations pass.
                unsafe { self.stream.launch_builder(&self.$kernel)$(.arg(&$argument))*.launch(shape) }.unwrap();
            }};
        }
        let (weights, config) = (&s.weights, s.weights.config);
        let [width, queries, cached, hidden, vocabulary] =
            [&s.x, &s.query, &s.key, &s.gate, &s.logits].map(|vector| len(vector));
        let [heads, cache_heads, size] =
            [config.heads, config.cache_heads, config.head_size].map(|n| n as u32);
        let rotation = at(&s.rotation);

        let norm = |gain: &Slice<bf16>| {
            let block = block_for(width / CHUNK, 1024);
            launch!(rms_norm[1, block](width, config.epsilon, at(&s.x), at(gain), at(&s.normed)));
        };
        let multiply = |adds: bool, matrix: &Slice<bf16>, x: &Slice<f32>, out: &Slice<f32>| {
            let (grid, block) = (len(out).div_ceil(2), block_for(len(x) / CHUNK, 256));
            launch!(matvec[grid, block](len(out), len(x), adds, at(matrix), at(x), at(out)));
        };
        let store = |rotation: u64, x: &Slice<f32>, cache: &Slice<bf16>| {
            launch!(store_in_cache[cached.div_ceil(128), 128](cached, size, position, rotation, at(x), at(cache)));
        };

        launch!(embed[width.div_ceil(128), 128](width, vocabulary, position, at(&s.tokens), at(&weights.embedding), at(&s.x)));
        launch!(rotation_at[size.div_ceil(128), 64](size / 2, position, at(&s.frequencies), rotation));
        for (layer, [keys, values]) in zip(&weights.layers, &s.caches) {
            norm(&layer.attention_norm);
            multiply(false, &layer.query, &s.normed, &s.query);
            multiply(false, &layer.key, &s.normed, &s.key);
            multiply(false, &layer.value, &s.normed, &s.value);
            launch!(rope[queries.div_ceil(128), 128](queries, size, rotation, at(&s.query), at(&s.rotated_query)));
            store(rotation, &s.key, keys);
            store(0, &s.value, values);
            launch!(attend[heads, 512](size, cache_heads, position, at(&s.rotated_query), at(keys), at(values), at(&s.attended)));
            multiply(true, &layer.output, &s.attended, &s.x);

            norm(&layer.mlp_norm);
            multiply(false, &layer.gate, &s.normed, &s.gate);
            multiply(false, &layer.up, &s.normed, &s.up);
            launch!(swiglu[hidden.div_ceil(128), 128](config.hidden, at(&s.up), at(&s.gate)));
            multiply(true, &layer.down, &s.gate, &s.x);
        }
        norm(&weights.norm);
        multiply(false, weights.classifier(), &s.normed, &s.logits);
        let block = block_for(vocabulary / CHUNK, 1024);
        launch!(argmax[1, block](vocabulary, s.next(position), at(&s.logits), at(&s.tokens)));
    }
}
