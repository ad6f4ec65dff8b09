#[kernel]
unsafe extern "C" {
    #[name = "taps"]
    pub safe static TAPS: [f32; 4];

    fn first_tap(out: &mut [f32]);
}
