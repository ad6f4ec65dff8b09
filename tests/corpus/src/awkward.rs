use kernelbind::{ByValue, DevicePtr, Params, Plain, Slice, TensorMapMut, f16, kernel, vector};

/// C++'s `Point`.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Point {
    pub x: i16,
    pub y: i16,
}

/// The bytes of C++'s `Shape`.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(8))]
pub struct Shape(pub [u8; 8]);

/// C++'s `Strides`.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Strides {
    pub row: i64,
    pub column: i64,
}

/// C++'s `Blend`.
#[derive(Clone, Copy, ByValue)]
#[repr(i8)]
pub enum Blend {
    None = -1,
    Add = 0,
    Max = 1,
    // `BLEND_DEFAULT` is 0 too.
}

/// C++'s `Job`.
#[derive(Params)]
pub struct Job<'a> {
    pub r#in: &'a Slice<f32>,
    pub strides: [Strides; 2],
    pub out: &'a mut Slice<f32>,
    // Unused in this build, but not `const`. If its memory is written in another way,
    // such as through a tensor map, make it `&mut`.
    pub spare: Option<&'a Slice<f32>>,
    pub rows: [&'a Slice<i32>; 2],
    #[name = "seqLen"]
    pub seq_len: i32,
    pub blend: Blend,
    pub scale: f32,
    // `shift` shares these bytes, and can take their place.
}

/// C++'s `Node`.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(16))]
pub struct Node {
    pub tag: u8,
    pub padding: [u8; 15],
    pub at: vector::float2,
    pub next: DevicePtr<Node>,
}

/// C++'s `Options`.
#[derive(Params)]
pub struct Options {
    pub blend: Blend,
    pub exact: bool,
}

/// The bytes of C++'s `Flags`.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(4))]
pub struct Flags(pub [u8; 4]);

/// C++'s `ns::Point`.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct NsPoint {
    pub x: f64,
    pub tag: u8,
}

/// C++'s `Args`.
#[derive(Params)]
pub struct ArgsParams<'a> {
    pub out: &'a mut Slice<f32>,
}

/// C++'s `Tag`.
#[derive(Clone, Copy, Plain)]
pub struct Tag;

/// C++'s `ns::Mode`.
#[derive(Clone, Copy, ByValue)]
#[repr(u8)]
pub enum Mode {
    Fast = 0,
    Exact = 1,
}

/// The bytes of C++'s `Tag`.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(1))]
pub struct TagBytes(pub [u8; 1]);

// awkward/other/kernels.cu
#[kernel]
unsafe extern "C" {
    #[name = "twin"]
    #[source = "other/kernels.cu"]
    pub fn other_kernels_twin(from: &[Point], to: &mut [Point]);
}

// awkward/types.cu
#[kernel]
unsafe extern "C" {
    // Opaque: it uses memory that no pointer parameter supplies. To have that ordered,
    // add a last parameter of type `Pointees` and list the memory at each launch.
    pub fn areas(shapes: &[DevicePtr<Shape>], count: &[u32], out: &mut [f32]);

    #[source = "types.cu"]
    #[min_arch = "sm_90"]
    pub fn emit(
        // Unused in this build, but not `const`. If its memory is written in another way,
        // such as through a tensor map, make it `&mut`.
        out: &[f32],
        // A guess: C++ does not give the element type or the rank.
        map: TensorMapMut<'_, u8, 2>,
    );

    // An `#if` leaves it nothing to do on an architecture of this build.
    #[intended(empty_body)]
    pub fn future(
        // Unused in this build, but not `const`. If its memory is written in another way,
        // such as through a tensor map, make it `&mut`.
        out: &[i32],
    );

    pub fn make_rows(rows: &mut [[f32; 4]]);

    #[name = "round_tile<float, (unsigned long)16, (unsigned long)32, (Mode)0, 1>"]
    pub fn round_tile_32_mode_0_1(out: &mut [f32]);

    #[name = "round_tile<float, (unsigned long)16, (unsigned long)64, (Mode)0, -1>"]
    pub fn round_tile_64_mode_0_minus_1(out: &mut [f32]);

    #[name = "round_tile<float, (unsigned long)16, (unsigned long)64, (Mode)1, 1>"]
    pub fn round_tile_64_mode_1_1(out: &mut [f32]);

    pub fn run(job: Job<'_>);

    pub fn sum_rows(rows: &[[f32; 4]], out: &mut [f32]);

    pub fn walk(nodes: &[Node], options: Options, flags: Flags, out: &mut [f32]);
}

// awkward/kernels.cu
#[kernel]
unsafe extern "C" {
    pub static kept: DevicePtr<i32>;

    #[name = "ns::origin"]
    pub static origin: NsPoint;

    pub static weights: [f32; 6];

    pub fn calls_back(callback: DevicePtr<u8>);

    // Opaque: it uses memory that no pointer parameter supplies. To have that ordered,
    // add a last parameter of type `Pointees` and list the memory at each launch.
    pub fn kernel(args: ArgsParams<'_>, table: &[DevicePtr<f32>]);

    pub fn r#match(r#in: &[i32], self_2: &mut [i32], arg2_2: bool, arg2: u8, arg4: Tag);

    pub fn misleading(
        // Unknown: the build loses track of this pointer at awkward/kernels.cu:40.
        // If it is only read, write `#[unsafe(read_only)] escapes: &[i32]`.
        escapes: &mut [i32],
        // `const`, but written at awkward/kernels.cu:41.
        written: &mut [i32],
    );

    #[name = "ns::reset"]
    pub fn ns_reset(points: &mut [NsPoint], mode: Mode);

    #[name = "ns::scale<float, 4>"]
    pub fn scale_float_4(to: &mut [f32], from: &[f32]);

    #[name = "ns::scale<ns::Point, 2>"]
    pub fn scale_point_2(to: &mut [NsPoint], from: &[NsPoint]);

    #[source = "awkward/kernels.cu"]
    #[min_arch = "sm_90"]
    pub fn recent(out: &mut [i64]);

    #[name = "reset(float*)"]
    pub fn reset_float(p: &mut [f32]);

    #[name = "reset(int*)"]
    pub fn reset_int(p: &mut [i32]);

    #[name = "twin"]
    #[source = "awkward/kernels.cu"]
    pub fn awkward_kernels_twin(to: &mut [i32], from: &[i32]);

    #[name = "vector"]
    pub fn vector_kernel(to: &mut [u8], handle: &[u8], rows: &[[f32; 3]], tags: &[TagBytes]);

    #[name = "vectorAdd"]
    pub fn vector_add(A: &[vector::float4], B: &[vector::half2], C: &mut [f16], N: i32);
}
