//! The launchers that the tests call. Their sources say what each does.

#![allow(missing_docs)]

use kernelbind::{ByValue, DevicePtr, Params, Plain, Pointees, Slice, Stream, kernel, vector};

#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Facts {
    pub device: i32,
    pub multiprocessors: i32,
    pub major: i32,
    pub warp: i32,
    pub threads: i32,
    pub blocks: i32,
    pub capturing: i32,
}

#[derive(Clone, Copy, ByValue)]
#[repr(i8)]
pub enum Sign {
    Minus = -1,
    Plus = 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C)]
pub struct Mixed {
    pub weight: f32,
    pub bias: f64,
}

#[derive(Params)]
pub struct Job<'a> {
    pub r#in: &'a Slice<i32>,
    pub out: &'a mut Slice<i32>,
    pub n: i32,
}

#[derive(Params)]
pub struct Either<'a> {
    pub first: &'a mut Slice<i32>,
    pub second: &'a Slice<i32>,
}

#[derive(Params)]
pub struct VouchedEither<'a> {
    pub first: &'a mut Slice<i32>,
    #[params(unsafe(read_only))]
    pub second: &'a Slice<i32>,
}

#[kernel]
#[launcher]
unsafe extern "C" {
    pub safe fn scale(
        x: &[i32],
        #[len(n)] y: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    );

    #[name = "scale_{T}"]
    #[members(T = [f32, u8])]
    pub safe fn scale_any<T>(
        x: &[T],
        #[len(n)] y: &mut [T],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    );

    pub fn sort_keys(
        scratch: Option<&mut [u8]>,
        bytes: &mut usize,
        x: &[i32],
        y: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    ) -> i32;
    pub fn running_sum(
        scratch: Option<&mut [u8]>,
        bytes: &mut usize,
        x: &[i32],
        y: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    ) -> i32;
    pub fn select_even(
        scratch: Option<&mut [u8]>,
        bytes: &mut usize,
        x: &[i32],
        y: &mut [i32],
        count: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    ) -> i32;

    pub safe fn on_default_stream(x: &mut [i32], #[from(x.len())] n: i32, #[stream] stream: Stream);

    #[name = "on_default_stream"]
    pub safe fn on_unmarked_stream(x: &mut [i32], #[from(x.len())] n: i32, stream: i64);

    #[launch(requires = threads != 3)]
    pub fn exits_on_error(#[len(2)] x: &mut [i32], threads: i32, #[stream] stream: Stream);

    pub fn writes_both(first: &mut [i32], second: &[i32], how: i32);

    pub safe fn copy_second(
        first: &[i32],
        #[len(n)] second: &[i32],
        out: &mut [i32],
        #[from(out.len())] n: i32,
    );
    pub fn fill_word(word: DevicePtr<i32>, byte: i32);

    pub safe fn sum_on_host(x: &[i32], #[from(x.len())] n: i32, #[stream] stream: Stream) -> i64;
    pub safe fn upload_and_scale(
        #[host] values: &[i32],
        #[len(n)] y: &mut [i32],
        #[from(values.len())] n: i32,
        #[stream] stream: Stream,
    );
    pub fn with_workspace(
        x: &[i32],
        y: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    );
    pub safe fn with_symbols(x: &mut [i32], #[from(x.len())] n: i32, offset: i32, count: &mut i32);
    pub safe fn with_lambda(x: &mut [i32], #[from(x.len())] n: i32);
    pub safe fn with_events(
        x: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    ) -> f32;
    pub safe fn ask(shared: i32, #[stream] stream: Stream) -> Facts;
    pub safe fn last_errors(
        #[host]
        #[len(4)]
        statuses: &mut [i32],
    );
    pub safe fn throws(#[len(1)] x: &mut [i32]);
    pub safe fn from_outside(
        #[len(1)] x: &mut [i32],
        #[host]
        #[len(2)]
        statuses: &mut [i32],
    );
    pub safe fn combine(
        mixed: Mixed,
        pair: vector::float2,
        sign: Sign,
        flag: bool,
        small: i16,
        extra: &f64,
    ) -> Mixed;

    #[launch(requires = job.n <= job.r#in.len() && job.n <= job.out.len())]
    pub safe fn run_job(job: Job<'_>, #[stream] stream: Stream);
    pub fn run_job_at(job: Job<'_>, #[stream] stream: Stream);

    pub fn add_to_first(either: Either<'_>);
    #[name = "add_to_first"]
    pub fn vouched_for_field(either: VouchedEither<'_>);

    pub fn through_table(rows: &[DevicePtr<i32>], #[from(rows.len())] n: i32, pointees: Pointees);
    pub fn add_page_twice(pool: DevicePtr<i32>, #[len(2)] table: &[u32], pages: Pointees);
}

#[kernel]
unsafe extern "C" {
    #[launch(grid = 1, block = x.len())]
    pub fn add_offset(x: &mut [i32], which: i32);

    pub safe static offsets: [i32; 2];

    #[launcher]
    pub safe fn around_library(
        x: &[i32],
        #[len(n)] y: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    );
}
