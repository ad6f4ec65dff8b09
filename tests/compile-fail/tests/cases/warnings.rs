//! Each of these is a warning, which only the next line makes an error.
#![deny(deprecated)]

use kernelbind::*;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Step { count: u32, dt: f32 }

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct RenamedStep(u32, f32);

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Body { charge: f32, mass: f32 }

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Probe { time: f64, id: i32, at: [f32; 2] }

#[derive(Clone, Copy, ByValue)]
#[repr(i32)]
enum Reordered { Add, Max, Multiply }

#[derive(Clone, Copy, ByValue)]
#[repr(i32)]
enum Longer { Sum, Product, Largest, Smallest }

#[derive(Clone, Copy, ByValue)]
#[repr(u32)]
enum Level { Low, High }

#[derive(Clone, Copy, ByValue)]
#[repr(C)]
struct Scene<S, L> { mass: f32, charge: f32, steps: [S; 6], level: L, out: DevicePtr<f32> }

#[kernel]
#[build = "lenient"]
unsafe extern "C" {
    fn subtract(left: i32, right: i32, out: &mut [i32]); // error
    fn advance(step: Step, t: &mut [f32]); // error
    #[name = "advance"]
    fn renamed(step: RenamedStep, t: &mut [f32]); // error
    fn mass_of(b: &[Body], m: &mut [f32]); // error
    fn mass_through(b: &[DevicePtr<Body>], m: &mut [f32]); // error
    fn x_of(p: Probe, r: &mut [f32]); // error
    fn blend(how: Reordered, r: &mut [i32]); // error
    #[name = "blend"]
    fn longer(how: Longer, r: &mut [i32]); // error
    fn draw(scene: Scene<Step, u32>); // error
    #[name = "draw"]
    fn level(scene: Scene<[u8; 8], Level>); // error
    fn first_row(rows: &[[i32; 4]], out: &mut [f32]); // error
    #[name = "bodies"]
    static BODIES: [Body; 2]; // error

    #[name = "mass_through"]
    #[launch(threads = 1)]
    safe fn table(b: &[DevicePtr<[f32; 2]>], m: &mut [f32]); // error
    #[name = "subtract"]
    #[launch(threads = 1)]
    safe fn address(right: i32, left: i32, out: DevicePtr<i32>); // error
    #[name = "draw"]
    #[launch(threads = 1)]
    safe fn address_in_struct(scene: Scene<[u8; 8], u32>); // error

    #[launch(threads = 1)]
    fn stage(out: &mut [i32]); // error
    fn guarded_body(out: &mut [i32]); // error
}

fn main() {}
