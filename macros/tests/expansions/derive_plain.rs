#[derive(Plain)]
#[repr(C)]
struct Sample<T> {
    weight: f32,
    values: [T; 2],
}
