//! Declarations that are right, or that say what they intend, pass a strict build.
#![deny(deprecated)]

use kernelbind::*;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Renamed { seconds: f32, steps: u32 }

#[derive(Clone, Copy, Plain)]
#[repr(C, align(8))]
struct Bytes([u8; 24]);

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Padded { time: f64, id: i32, _pad: i32, at: [f32; 2] }

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Body { mass: f32, charge: f32 }

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Swapped { charge: f32, mass: f32 }

#[derive(Clone, Copy, ByValue)]
#[repr(i32)]
enum Level { High = 2, Low = 1 }

#[derive(Clone, Copy, ByValue)]
#[repr(C)]
struct Scene { base: Body, steps: [Renamed; 6], level: Level, out: u64 }

#[derive(Clone, Copy, ByValue)]
#[repr(i32)]
enum Fewer { Sum, Max = 2 }

#[derive(Clone, Copy, ByValue)]
#[repr(i32)]
enum Reordered { Add, Max, Multiply }

#[kernel]
#[build = "strict"]
unsafe extern "C" {
    fn subtract(b: i32, a: i32, out: &mut [i32]);
    fn advance(step: Renamed, t: &mut [f32]);
    fn x_of(p: Bytes, r: &mut [f32]);
    #[name = "x_of"]
    fn padded(p: Padded, r: &mut [f32]);
    fn mass_of(b: &[[f32; 2]], m: &mut [f32]);
    fn draw(scene: Scene);
    fn blend(how: Fewer, r: &mut [i32]);
    #[name = "bodies"]
    static BODIES: [Body; 2];
    fn stage(out: &mut [i32]);
    #[name = "stage"]
    #[launch(threads = 1, shared = 64)]
    fn sized(out: &mut [i32]);
    #[min_arch = "sm_80"]
    fn guarded_body(out: &mut [i32]);
    #[min_arch = "sm_80"]
    fn guarded_out(out: &mut [i32]);
}

#[kernel]
#[build = "strict"]
#[intended(struct_fields)]
unsafe extern "C" {
    #[name = "subtract"]
    #[intended(parameter_order)]
    fn swapped(left: i32, right: i32, out: &mut [i32]);
    #[name = "bodies"]
    static SWAPPED: [Swapped; 2];
    #[name = "blend"]
    #[intended(enum_values)]
    fn reordered(how: Reordered, r: &mut [i32]);
    #[launch(threads = 1)]
    #[intended(opaque)]
    safe fn mass_through(b: &[DevicePtr<Swapped>], m: &mut [f32]);
    #[name = "stage"]
    #[launch(threads = 1)]
    #[intended(unsized_shared, empty_body)]
    fn sized_by_callers(out: &mut [i32]);
    #[name = "guarded_body"]
    #[intended(empty_body)]
    fn may_do_nothing(out: &mut [i32]);

    #[name = "stage"]
    #[intended(everything)] // error
    fn unknown(out: &mut [i32]);
    #[name = "stage"]
    #[intended] // error
    fn unlisted(out: &mut [i32]);
}

fn main() {}
