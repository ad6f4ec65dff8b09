#[kernel]
unsafe extern "C" {
    #[name = "scale"]
    #[launch(threads = n)]
    fn scale_in_place(n: u32, by: f32, #[alias(to)] from: &[f32], to: &mut [f32]);
}
