//! Turns a kernel's statements into a [`Program`].
//!
//! Each opcode has one function, which takes the modifiers that it understands out of a [`Form`] and emits steps.
//! A modifier that is left over fails the kernel, so none can be ignored by accident.

mod approximate;
mod bits;
mod builder;
mod cluster;
mod compare;
mod control;
mod convert;
mod float;
mod form;
mod fuse;
mod integer;
mod layout;
mod matrix;
mod memory;
mod operand;
mod parallel;
mod pipeline;
mod simd;
mod tensor;

use builder::Builder;
use form::Form;

use crate::program::{Function, Op, Program};
use crate::symbols::{Reach, Symbols};
use crate::syntax::{self, Position};
use crate::{Param, ParseError};

/// The error says what is wrong with the instruction at hand.
type Result<T = ()> = std::result::Result<T, String>;

/// Decodes a kernel and every function that it can call.
pub(crate) fn program(
    text: &str,
    symbols: &Symbols,
    reach: &Reach,
    arguments: &[Param],
) -> std::result::Result<Program, ParseError> {
    let start = |index: usize| {
        symbols.functions[index]
            .definition
            .unwrap_or(Position::START)
    };
    let functions = reach.functions.iter().map(|&index| {
        let function = syntax::parse_function(text, start(index))?;
        Builder::new(symbols, reach).function(index, &function, arguments)
    });
    let functions: Vec<Function> = functions.collect::<std::result::Result<_, _>>()?;
    let mut steps = functions.iter().flat_map(|function| &function.code);
    Ok(Program {
        has_grid_wait: steps.any(|step| matches!(step.op, Op::GridWait)),
        functions,
        dynamic_shared: reach.dynamic_shared,
        line: start(reach.functions[0]).line,
    })
}

fn instruction<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let decode = match form.name {
        "add" | "sub" if form.is_float() => float::add,
        "mul" if form.is_float() => float::multiply,
        "mad" | "fma" if form.is_float() => float::fma,
        "min" | "max" if form.is_float() => float::extreme,
        "abs" | "neg" if form.is_float() => float::sign,
        "div" | "rcp" | "sqrt" if form.is_float() && !form.has("approx") && !form.has("full") => {
            float::divide_or_root
        }
        "div" if form.is_float() => approximate::divide,
        "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => approximate::function,
        "copysign" => float::copysign,
        "testp" => float::classify,

        "add" | "sub" | "mad" if form.has("cc") => integer::carrying,
        "addc" | "subc" | "madc" => integer::carrying,
        "add" | "sub" => integer::add,
        "mul" | "mad" | "mul24" | "mad24" => integer::multiply,
        "div" | "rem" => integer::divide,
        "min" | "max" => integer::extreme,
        "abs" | "neg" => integer::sign,
        "sad" => integer::absolute_difference,
        "dp4a" | "dp2a" => simd::dot_product,
        "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2" => simd::video,
        "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => simd::video,

        "and" | "or" | "xor" | "not" | "cnot" => bits::logic,
        "lop3" => bits::lookup,
        "shl" | "shr" => bits::shift,
        "shf" => bits::funnel_shift,
        "popc" | "clz" | "brev" | "bfind" => bits::scan,
        "fns" => bits::find_nth,
        "bfe" | "bfi" => bits::field,
        "bmsk" | "szext" => bits::mask,
        "prmt" => bits::permute,

        "set" | "setp" => compare::set,
        "selp" => compare::select,
        "slct" => compare::select_by_sign,
        "cvt" => convert::convert,

        "mov" => memory::copy,
        "ld" | "ldu" | "st" => memory::transfer,
        "atom" | "red" => memory::atomic,
        "cvta" | "isspacep" => memory::generic_address,
        "mapa" | "getctarank" => cluster::address,
        "cp" if form.has("bulk") => tensor::copy,
        "cp" => pipeline::copy,
        "mbarrier" => tensor::barrier,
        "prefetch" | "prefetchu" => memory::prefetch,

        "mma" | "wmma" | "ldmatrix" | "stmatrix" | "movmatrix" => matrix::instruction,

        "bra" | "brx" => control::branch,
        "call" => control::call,
        "ret" | "exit" | "trap" | "brkpt" => control::leave,

        "barrier" if form.has("cluster") => cluster::barrier,
        "bar" | "barrier" if !form.has("warp") => parallel::barrier,
        "bar" | "shfl" | "vote" | "match" | "redux" | "elect" => parallel::meet,
        "activemask" => parallel::active_mask,
        "griddepcontrol" => parallel::grid_dependency,
        "membar" | "fence" | "nanosleep" => parallel::pause,
        _ => return Err("unknown opcode".into()),
    };
    decode(b, form)?;
    form.finish()
}
