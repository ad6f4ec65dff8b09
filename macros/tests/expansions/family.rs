#[kernel]
unsafe extern "C" {
    #[members(T = [f32, f64])]
    #[members(T = bf16, min_arch = "sm_80")]
    #[launch(threads = 1)]
    fn clear<T>(out: &mut [T]);
}
