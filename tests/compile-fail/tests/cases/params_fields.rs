use kernelbind::*;

#[derive(Params)]
struct Job<'a, T, N> { r#in: &'a Slice<T>, out: &'a mut Slice<f32>, n: N }

#[derive(Params)]
struct Misnamed<'a> { input: &'a Slice<f32>, out: &'a mut Slice<f32>, n: i32 }

#[derive(Params)]
struct Short { n: i32 }

#[derive(Params)]
struct Twice<'a> { #[params(flatten)] job: Job<'a, f32, i32>, n: i32 }

#[derive(Params)]
struct Flattened { #[params(flatten)] n: i32 }

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Pair { second: f32, first: f32 }

#[derive(Params)]
#[params(zero_omitted)]
struct SwappedInside { pair: Pair }

#[derive(Params)]
#[params(zero_omitted)]
struct ThreeJobs<'a> { jobs: [Job<'a, f32, i32>; 3] }

#[derive(Params)]
struct WithoutBits<'a> { data: &'a mut Slice<f32> }

#[derive(Params)]
#[params(zero_omitted)]
struct BothMembers<'a> { data: &'a mut Slice<f32>, bits: i64 }

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Bytes([u8; 24]);

#[kernel]
unsafe extern "C" {
    #[name = "run"]
    fn scalar(job: Job<'_, f32, u32>); // error
    #[name = "run"]
    fn element(job: Job<'_, f64, i32>); // error
    #[name = "run"]
    fn misnamed(job: Misnamed<'_>); // error
    #[name = "run"]
    fn short(job: Short); // error
    #[name = "run"]
    fn twice(job: Twice<'_>); // error
    #[name = "run"]
    fn flattened(job: Flattened); // error
    #[name = "run"]
    fn stand_in(job: Bytes); // error
    #[name = "run_batch"]
    fn swapped_inside(batch: SwappedInside); // error
    #[name = "run_batch"]
    fn three_jobs(batch: ThreeJobs<'_>); // error
    #[name = "flagged"]
    fn without_bits(flags: WithoutBits<'_>); // error
    #[name = "flagged"]
    fn both_members(flags: BothMembers<'_>); // error
    fn fill(n: Job<'_, f32, i32>, out: &mut [f32]); // error
    #[name = "run"]
    fn map_for_struct(job: TensorMap<'_, f32, 1>); // error
    fn store_tile(map: Bytes); // error
}

fn main() {}
