use kernelbind::*;

#[kernel]
unsafe extern "C" {
    #[launch(threads = n)]
    safe fn saxpy(n: i32, a: f32, #[len(n)] x: &[f32], #[len(n)] y: &mut [f32]);
    #[launch(threads = n)]
    fn fill(n: u32, out: &mut [f32]);
    fn untyped(data: &[u8]);
}

fn shared_for_exclusive(stream: &Stream, x: Buffer<f32>, y: Buffer<f32>) -> Result<()> {
    saxpy::launch(stream, (4, 20.0, &x, &y)) // error
}

fn double_for_float(stream: &Stream, a: f64, x: Buffer<f32>, mut y: Buffer<f32>) -> Result<()> {
    saxpy::launch(stream, (4, a, &x, &mut y)) // error
}

fn one_buffer_as_both(stream: &Stream, mut x: Buffer<f32>) -> Result<()> {
    saxpy::launch(stream, (4, 20.0, &x, &mut x)) // error
}

fn dropped(stream: &Stream, x: Buffer<f32>, mut y: Buffer<f32>) -> Result<()> {
    drop(x);
    saxpy::launch(stream, (4, 20.0, &x, &mut y)) // error
}

fn writing_through_a_shared_view(stream: &Stream, x: Buffer<f32>, y: Buffer<f32>) -> Result<()> {
    saxpy::launch(stream, (4, 20.0, &x, &mut y.slice(..))) // error
}

fn not_declared_safe(stream: &Stream, mut out: Buffer<f32>) -> Result<()> {
    fill::launch(stream, (4, &mut out)) // error
}

fn shape_at_the_call(stream: &Stream, x: Buffer<f32>, mut y: Buffer<f32>) -> Result<()> {
    saxpy::launch_with(stream, Shape::threads(9), (4, 20.0, &x, &mut y)) // error
}

fn no_shape(stream: &Stream, data: Buffer<u8>) -> Result<()> {
    unsafe { untyped::launch(stream, (&data,)) } // error
}

fn swapping_memory(mut x: Buffer<f32>, mut y: Buffer<f32>) {
    std::mem::swap::<Slice<f32>>(&mut x, &mut y.slice_mut(..)); // error
}

fn bypassing_the_unsafe_function(stream: &Stream, mut out: Buffer<f32>) -> Result<()> {
    fill::Kernel::run(fill::Kernel(()), stream, None, (4, &mut out)) // error
}

fn main() {}
