#[derive(Resources)]
struct State {
    weights: Buffer<f32>,
    #[resources(skip)]
    steps: usize,
}
