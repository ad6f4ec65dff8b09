#[kernel]
unsafe extern "C" {
    fn clear_f32(out: &[f32]);
}
