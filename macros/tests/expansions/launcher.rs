#[kernel]
unsafe extern "C" {
    #[launcher]
    fn clear_all(#[len(1)] out: &mut [f32], count: &mut usize, #[stream] stream: Stream) -> i32;
}
