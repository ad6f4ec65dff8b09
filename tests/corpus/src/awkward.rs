use kernelbind::{DevicePtr, Plain, f16, kernel, vector};

/// Stands in for `Point`. Its fields can replace the bytes.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(2))]
pub struct Point(pub [u8; 4]);

/// Stands in for `ns::Point`. Its fields can replace the bytes.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(8))]
pub struct Point2(pub [u8; 16]);

/// Stands in for `Args`. Its fields can replace the bytes.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(8))]
pub struct Args2(pub [u8; 8]);

/// Stands in for `Tag`.
#[derive(Clone, Copy, Plain)]
pub struct Tag;

/// Stands in for `float const (*) [3]`. Its fields can replace the bytes.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(4))]
pub struct Float3(pub [u8; 12]);

/// Stands in for `Tag`. Its fields can replace the bytes.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(1))]
pub struct Tag2(pub [u8; 1]);

// awkward/other/kernels.cu
#[kernel]
unsafe extern "C" {
    #[name = "twin"]
    #[source = "other/kernels.cu"]
    pub fn other_kernels_twin(from: &[Point], to: &mut [Point]);
}

// awkward/kernels.cu
#[kernel]
unsafe extern "C" {
    pub static kept: DevicePtr<i32>;

    #[name = "ns::origin"]
    pub static origin: Point2;

    pub static weights: [f32; 6];

    pub fn calls_back(callback: DevicePtr<u8>);

    // Opaque: it uses memory that no pointer parameter supplies. To have that ordered,
    // add a last parameter of type `Pointees` and list the memory at each launch.
    pub fn kernel(args: Args2, table: &[DevicePtr<f32>]);

    pub fn r#match(r#in: &[i32], self_2: &mut [i32], arg2_2: bool, arg2: u8, arg4: Tag);

    pub fn misleading(
        // Unknown: the build loses track of this pointer at awkward/kernels.cu:40.
        // If it is only read, write `#[unsafe(read_only)] escapes: &[i32]`.
        escapes: &mut [i32],
        // `const`, but written at awkward/kernels.cu:41.
        written: &mut [i32],
    );

    #[name = "ns::reset"]
    pub fn ns_reset(points: &mut [Point2], mode: u8);

    #[name = "ns::scale<float, 4>"]
    pub fn scale_float_4(to: &mut [f32], from: &[f32]);

    #[name = "ns::scale<ns::Point, 2>"]
    pub fn scale_point_2(to: &mut [Point2], from: &[Point2]);

    #[source = "awkward/kernels.cu"]
    #[min_arch = "sm_80"]
    pub fn recent(out: &mut [i64]);

    #[name = "reset(float*)"]
    pub fn reset(p: &mut [f32]);

    #[name = "reset(int*)"]
    pub fn reset_2(p: &mut [i32]);

    #[name = "twin"]
    #[source = "awkward/kernels.cu"]
    pub fn awkward_kernels_twin(to: &mut [i32], from: &[i32]);

    #[name = "vector"]
    pub fn vector_2(to: &mut [u8], handle: &[u8], rows: &[Float3], tags: &[Tag2]);

    #[name = "vectorAdd"]
    pub fn vector_add(A: &[vector::float4], B: &[vector::half2], C: &mut [f16], N: i32);
}
