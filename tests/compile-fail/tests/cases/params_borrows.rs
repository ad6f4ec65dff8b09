use kernelbind::*;

#[derive(Params)]
struct Job<'a> { r#in: &'a Slice<f32>, out: &'a mut Slice<f32>, n: i32 }

#[kernel]
#[launch(threads = 1)]
unsafe extern "C" {
    safe fn run(job: Job<'_>);
    safe fn store_tile(map: TensorMapMut<'_, f32, 1>);
}

fn aliased(stream: &Stream, x: &mut Slice<f32>) -> Result<()> {
    run::launch(stream, (Job { r#in: x, out: x, n: 1 },)) // error
}

fn dropped(stream: &Stream, mut x: Buffer<f32>) -> Result<()> {
    let map = TensorMapMut::new(&mut x, Tiling::new([4], [4]))?;
    drop(x); // error
    store_tile::launch(stream, (map,))
}

fn flags(x: &Slice<bool>) {
    let _ = TensorMap::new(x, Tiling::new([16], [16])); // error
}

fn main() {}
