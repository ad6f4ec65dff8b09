#[kernel]
unsafe extern "C" {
    /// Scales `from`.
    #[launch(threads = n.div_ceil(4), requires = n % 4 == 0)]
    pub safe fn scale(#[from(to.len())] n: u32, by: f32, #[len(n)] from: Option<&[f32]>, #[align(16)] to: &mut [f32]);
}
