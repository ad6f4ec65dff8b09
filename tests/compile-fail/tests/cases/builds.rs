use kernelbind::*;

#[kernel]
unsafe extern "C" {
    fn stage(out: &mut [i32]); // error
    #[name = "bodies"] // error
    static BODIES: [[f32; 2]; 2];
    #[build = "fast"] // error
    fn guarded_body(out: &mut [i32]);
    #[source = "twin.cu"]
    #[build = "strict"] // error
    fn twin();
    #[build = "strict"]
    fn fill(n: u32, out: &mut [f32]); // error
    #[build = "lenient"]
    fn guarded_out(out: &mut [i32]); // error
}

fn main() {}
