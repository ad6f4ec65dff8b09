#[kernel]
#[launch(threads = out.len())]
unsafe extern "C" {
    /// It has the block's assertion on `f32`, and so its own import.
    #[name = "clear_f32"]
    safe fn first(out: &mut [f32]);
    #[name = "clear_f32"]
    safe fn second(#[len(1)] out: &mut [f32]);
    #[name = "clear_f32"]
    safe fn third(#[launch_only] n: u32, #[len(n)] out: &mut [f32]);
    /// It names a constant, which no import may hide.
    #[name = "clear_f32"]
    safe fn fourth(#[len(n)] out: &mut [f32]);
}
