use kernelbind::*;

#[derive(Params)]
struct Tuple(i32); // error

#[derive(Params)]
#[params(zero)] // error
struct Options<'a> {
    #[params(skip)] // error
    a: i32,
    #[params(unsafe(read_only))] // error
    b: &'a mut Slice<f32>,
    #[name(c)] // error
    c: i32,
}

#[derive(Params)]
struct Conditions<'a> {
    #[len(4)] // error
    n: i32,
    #[len(n)]
    #[len(2 * n)] // error
    #[align(12)] // error
    x: &'a Slice<f32>,
    #[len] // error
    y: &'a Slice<f32>,
}

#[derive(Params)]
struct Job<'a> {
    r#in: &'a [f32], // error
    out: Option<&'a mut Buffer<f32>>, // error
    raw: *const f32, // error
}

#[derive(Params)]
struct Foreign {
    name: String, // error
}

#[kernel]
unsafe extern "C" {
    fn run(job: Job<'_>);
    #[name = "run"]
    fn named<'a>(job: Job<'_>); // error
}

fn main() {}
