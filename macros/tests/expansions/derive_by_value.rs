#[derive(ByValue)]
#[repr(u8)]
enum Blend {
    Add,
    Multiply,
}
