#[kernel]
unsafe extern "C" {
    pub fn choose(mode: Mode, second: i32, first: i32, out: &mut [i32]);
}
