use kernelbind::*;

#[derive(Params)]
struct Job<'a> { r#in: &'a Slice<f32>, out: &'a mut Slice<f32>, n: i32 }

#[derive(Params)]
struct Shared<'a> { r#in: &'a Slice<f32>, out: Option<&'a Slice<f32>>, n: i32 }

#[derive(Params)]
#[params(zero_omitted)]
struct Vouched<'a> { #[params(unsafe(read_only))] r#in: &'a Slice<f32> }

#[derive(Params)]
#[params(zero_omitted)]
struct VouchedInVain<'a> { #[params(unsafe(read_only))] out: &'a Slice<f32> }

#[derive(Params)]
#[params(zero_omitted)]
struct Batch<'a> { jobs: [Job<'a>; 2] }

#[derive(Params)]
struct Table<'a> { rows: [&'a Slice<i32>; 3] }

#[derive(Params)]
struct Bare<'a> { r#in: &'a Slice<f32>, out: DevicePtr<f32>, n: i32 }

#[kernel]
unsafe extern "C" {
    fn run(job: Shared<'_>); // error
    fn leak(job: Job<'_>, kept: &mut [DevicePtr<f32>]); // error
    #[name = "leak"]
    fn vouched(job: Vouched<'_>, kept: &mut [DevicePtr<f32>]);
    #[name = "run"]
    fn vouched_in_vain(job: VouchedInVain<'_>); // error
    fn run_batch(batch: Batch<'_>); // error
    fn last_row(table: Table<'_>); // error
    fn store_tile(map: TensorMap<'_, f32, 1>); // error
    #[name = "run"]
    #[launch(threads = 1)]
    safe fn bare(job: Bare<'_>); // error
}

fn main() {}
