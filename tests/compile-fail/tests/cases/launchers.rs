use kernelbind::*;

#[kernel]
unsafe extern "C" {
    fn resize(rows: i32, columns: i32); // error
    #[name = "touch"]
    fn kernel_with_a_stream(x: &mut [f32], stream: Stream); // error
    #[name = "touch"]
    fn kernel_with_a_borrowed_stream(x: &mut [f32], stream: &Stream); // error
    #[name = "touch"]
    fn kernel_with_host_memory(#[host] x: &mut [f32]); // error
}

#[kernel]
#[launcher]
unsafe extern "C" {
    fn touch(x: &mut [f32]); // error
    fn touch_al(); // error
    #[name = "touch_all"] // error
    fn no_stream(x: &mut [f32], bytes: &mut usize, n: i32) -> i32;
    #[name = "touch_all"]
    fn unmarked(x: &mut [f32], bytes: &mut usize, n: i32, stream: Stream) -> i32; // error
    #[name = "touch_all"]
    fn as_slice(x: &mut [f32], bytes: &mut usize, n: i32, stream: &mut [u8]) -> i32; // error
    #[name = "resize"]
    fn too_narrow(rows: i32, #[stream] stream: Stream); // error
    #[name = "resize"]
    fn two_streams(#[stream] a: Stream, #[stream] b: Stream); // error
    #[name = "touch_all"] // error
    fn no_result(x: &mut [f32], bytes: &mut usize, n: i32, #[stream] stream: Stream);
    #[name = "touch_all"]
    fn other_result(x: &mut [f32], bytes: &mut usize, n: i32, #[stream] stream: Stream) -> f32; // error
    #[name = "resize"]
    fn extra_result(rows: i32, columns: i32) -> i32; // error
    #[name = "touch_all"]
    fn shared(x: &mut [f32], bytes: &usize, n: i32, #[stream] stream: Stream) -> i32; // error
    #[name = "touch_all"]
    fn other_type(x: &mut [f32], bytes: &mut u32, n: i32, #[stream] stream: Stream) -> i32; // error
    #[name = "touch_all"]
    fn with_len(x: &mut [f32], #[len(1)] bytes: &mut usize, n: i32, #[stream] stream: Stream) -> i32; // error
    #[name = "resize"]
    #[launch(threads = rows)]
    fn with_shape(rows: i32, columns: i32); // error
    #[name = "resize"]
    #[min_arch = "sm_80"]
    fn with_arch(rows: i32, columns: i32); // error
    #[name = "resize"]
    fn swapped(columns: i32, rows: i32); // error
    fn consume(owner: u8); // error
    safe fn run_batch(batch: &Batch<'_>); // error
}

#[derive(Params)]
struct Batch<'a> {
    x: &'a mut Slice<f32>,
}

fn main() {}
