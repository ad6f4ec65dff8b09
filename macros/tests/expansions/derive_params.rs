#[derive(Params)]
struct Batch<'a, T> {
    #[len(n)]
    rows: [&'a Slice<T>; 2],
    #[name = "N"]
    n: i32,
}
