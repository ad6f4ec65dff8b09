#[kernel]
unsafe extern "C" {
    fn clear_f32(out: &mut [f32]);
}
