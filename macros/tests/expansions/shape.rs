#[kernel]
unsafe extern "C" {
    #[launch(grid = (2, out.len()), block = 32, shared = 128, cluster = 2, cooperative)]
    fn clear_f32(out: &mut [f32]);
}
