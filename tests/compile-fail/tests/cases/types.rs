use kernelbind::*;

#[kernel]
unsafe extern "C" {
    #[name = "saxpy"]
    fn double_for_float(n: i32, a: f64, x: &[f32], y: &mut [f32]); // error
    #[name = "saxpy"]
    fn usize_for_int(n: usize, a: f32, x: &[f32], y: &mut [f32]); // error
    #[name = "saxpy"]
    fn unsigned_for_int(n: u32, a: f32, x: &[f32], y: &mut [f32]); // error
    #[name = "saxpy"]
    fn integer_for_float(n: i32, a: u32, x: &[f32], y: &mut [f32]); // error
    #[name = "saxpy"]
    fn wrong_element(n: i32, a: f32, x: Option<&[f64]>, y: &mut [f32]); // error
    #[name = "saxpy"]
    fn slice_for_value(n: i32, a: &[f32], x: &[f32], y: &mut [f32]); // error
    #[name = "saxpy"]
    fn value_for_pointer(n: i32, a: f32, x: &[f32], y: u64); // error
    #[name = "halves"]
    fn brain_float_for_half(a: bf16, b: bf16, c: bool); // error
    #[name = "halves"]
    fn bits_for_brain_float(a: f16, b: u16, c: bool); // error
    #[name = "halves"]
    fn byte_for_bool(a: f16, b: bf16, c: u8); // error
    fn untyped(data: usize); // error
    fn takes_method(quad: u8); // error
    fn table(rows: &[u64]); // error
}

fn main() {}
