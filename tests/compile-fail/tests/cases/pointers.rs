use kernelbind::*;

#[kernel]
unsafe extern "C" {
    #[name = "by_reference"]
    fn null(n: Option<&[i32]>, rows: &[[f32; 4]], f: DevicePtr<u8>); // error
    #[name = "by_reference"]
    fn by_value(n: i32, rows: &[[f32; 4]], f: DevicePtr<u8>); // error
    #[name = "by_reference"]
    fn flat(n: &[i32], rows: &[f32], f: DevicePtr<u8>); // error
    #[name = "by_reference"]
    fn code_as_data(n: &[i32], rows: &[[f32; 4]], f: &[u8]); // error
    fn fill(n: u32, #[launch_only(block)] block: u32, out: &mut [f32]); // error
}

fn main() {}
