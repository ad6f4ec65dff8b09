//! In a strict build the warnings are errors, which no lint level can allow.
#![allow(deprecated)]

use kernelbind::*;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Body { charge: f32, mass: f32 }

#[derive(Clone, Copy, ByValue)]
#[repr(i32)]
enum Blend { Add, Max, Multiply }

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Scene([u64; 9]);

#[kernel]
#[build = "strict"]
unsafe extern "C" {
    fn subtract(left: i32, right: i32, out: &mut [i32]); // error
    fn mass_of(b: &[Body], m: &mut [f32]); // error
    #[name = "advance"]
    fn by_value(step: Body, t: &mut [f32]); // error
    fn blend(how: Blend, r: &mut [i32]); // error
    #[name = "bodies"]
    static BODIES: [Body; 2]; // error
    #[launch(threads = 1)]
    safe fn mass_through(b: &[DevicePtr<[f32; 2]>], m: &mut [f32]); // error
    #[launch(threads = 1)]
    safe fn draw(scene: Scene); // error
    #[launch(threads = 1)]
    fn stage(out: &mut [i32]); // error
    fn guarded_body(out: &mut [i32]); // error
}

fn main() {}
