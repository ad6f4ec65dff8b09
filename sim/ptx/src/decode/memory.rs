//! Moves, loads, stores, atomics and addresses.

use super::builder::Binding;
use super::form::{wrong_operands, wrong_type};
use super::fuse::Role;
use super::{Builder, Form, Result};
use crate::float::{Arithmetic, Format};
use crate::lanes::Source;
use crate::program::{Access, Addressing, Op, Peer, Reduction, Update, Window};
use crate::symbols::Symbol;
use crate::syntax::{Number, Operand};
use crate::types::{Integer, Type};

/// Constant memory is part of global memory here.
const SPACES: [(&str, Addressing); 9] = [
    ("global", Addressing::Global),
    ("const", Addressing::Global),
    ("shared", Addressing::Within(Window::Shared)),
    ("shared::cta", Addressing::Within(Window::Shared)),
    ("shared::cluster", Addressing::Cluster),
    ("local", Addressing::Within(Window::Local)),
    ("param", Addressing::Within(Window::Param)),
    ("param::entry", Addressing::Within(Window::Param)),
    ("param::func", Addressing::Within(Window::Local)),
];

/// Every access takes effect at once for every thread, which satisfies any ordering and any scope.
pub(super) const ORDERINGS: [&str; 10] = [
    "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "cluster", "gpu", "sys",
];

#[rustfmt::skip]
const CACHE_HINTS: [&str; 18] = [
    "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
    "L1::evict_last", "L1::no_allocate", "L2::evict_normal", "L2::evict_last", "L2::64B", "L2::128B", "L2::256B",
];

pub(super) fn copy<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let ty = form.ty()?;
    let piece = |count: usize| match count {
        1 | 2 | 4 if ty.bits() >= 8 * count as u32 => Ok(Integer {
            bits: ty.bits() / count as u32,
            signed: false,
        }),
        _ => wrong_operands(),
    };
    match form.operands()? {
        [Operand::Vector(targets), source] => {
            let (piece, source) = (piece(targets.len())?, b.source(source, ty)?);
            for (target, index) in targets.iter().zip(0..) {
                let target = b.target(target)?;
                b.assign(target, [source], move |[whole]| {
                    whole >> (index * piece.bits)
                });
            }
        }
        [target, Operand::Vector(sources)] => {
            let piece = piece(sources.len())?;
            let mut whole = b.constant(0);
            for source in sources.iter().rev() {
                let next = b.source(source, Type::Integer(piece))?;
                whole = b.temporary([whole, next], move |[whole, next]| {
                    whole.unbounded_shl(piece.bits) | piece.truncate(next)
                });
            }
            let target = b.target(target)?;
            b.copy(target, whole);
        }
        [target, source] => {
            let (target, source) = (b.target(target)?, b.source(source, ty)?);
            b.copy(target, source);
            b.mark(Role::Copy);
        }
    }
    Ok(())
}

/// The `count` elements of `{a, b}`, or the one of `a`.
pub(super) fn elements<'o, 'a>(
    operand: &'o Operand<'a>,
    count: usize,
) -> Result<&'o [Operand<'a>]> {
    match operand {
        Operand::Vector(elements) if elements.len() == count => Ok(elements),
        _ if count == 1 => Ok(std::slice::from_ref(operand)),
        _ => wrong_operands(),
    }
}

/// Takes what loads, stores and atomics have in common: the address, the type and the count of elements.
fn access<'a>(
    b: &mut Builder<'a>,
    form: &mut Form<'a>,
    address: &Operand<'a>,
) -> Result<(Access, Source, Type, usize)> {
    let polls = ["volatile", "relaxed", "acquire", "cv", "cg"]
        .iter()
        .any(|modifier| form.has(modifier));
    let is_non_coherent = form.has("nc") || form.name == "ldu";
    form.ignore(&ORDERINGS);
    form.ignore(&CACHE_HINTS);
    let count = form.choose(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1);
    let ty = form.ty()?;
    if !matches!(ty.bits() as usize * count, 8 | 16 | 32 | 64 | 128 | 256) || ty == Type::Predicate
    {
        return wrong_type();
    }
    let written = form.choose(&SPACES);
    let (base, offset, home) = b.address(address)?;
    let addressing = match written {
        // The parameters of device functions are kept in local memory.
        Some(Addressing::Within(Window::Param)) if home == Some(Window::Local) || !b.is_kernel => {
            Addressing::Within(Window::Local)
        }
        Some(addressing) => addressing,
        None => home.map_or(Addressing::Generic, Addressing::Within),
    };
    Ok((
        Access {
            addressing,
            offset,
            element: ty.as_integer(),
            polls,
            is_non_coherent,
        },
        base,
        ty,
        count,
    ))
}

impl<'a> Builder<'a> {
    /// The base and the offset of `[a+n]`, and the window of `a` if it is a variable in one.
    pub fn address(&mut self, operand: &Operand<'a>) -> Result<(Source, i64, Option<Window>)> {
        let Operand::Address(address) = operand else {
            return wrong_operands();
        };
        match **address {
            Operand::Name(name, offset) => Ok((self.value(name)?, offset, self.home(name))),
            Operand::Number(Number::Integer(address)) => Ok((self.constant(address), 0, None)),
            _ => wrong_operands(),
        }
    }

    /// The window that a variable is in.
    fn home(&mut self, name: &'a str) -> Option<Window> {
        match self.lookup(name)? {
            Binding::Frame(_) => Some(Window::Local),
            Binding::Argument(_) => Some(Window::Param),
            Binding::Symbol(Symbol::Shared(_)) => Some(Window::Shared),
            _ => None,
        }
    }
}

pub(super) fn transfer<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let [first, second] = form.operands()?;
    if form.name == "st" {
        let (access, base, ty, count) = access(b, form, first)?;
        let mut sources = vec![base];
        sources.extend(b.sources(elements(second, count)?, &vec![ty; count])?);
        b.emit(Op::Store(access), &[], &sources);
    } else {
        let (access, base, _, count) = access(b, form, second)?;
        let targets = elements(first, count)?
            .iter()
            .map(|target| b.target(target))
            .collect::<Result<Vec<_>>>()?;
        b.emit(Op::Load(access), &targets, &[base]);
    }
    Ok(())
}

/// A vector atomic is atomic only element by element, and is decoded so.
pub(super) fn atomic<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let (target, address, operand, swap) = match (form.name, form.operands) {
        ("red", [address, operand]) => (None, address, operand, None),
        ("atom", [target, address, operand]) => (Some(target), address, operand, None),
        ("atom", [target, address, operand, swap]) => (Some(target), address, operand, Some(swap)),
        _ => return wrong_operands(),
    };
    let (mut access, base, ty, count) = access(b, form, address)?;
    let name = form.require(
        &[
            "add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas",
        ]
        .map(|name| (name, name)),
    )?;
    form.take("noftz");
    let swap = match (name, swap) {
        ("cas", Some(swap)) => b.source(swap, ty)?,
        ("cas", None) | (_, Some(_)) => return wrong_operands(),
        _ => b.constant(0),
    };
    let mut olds = Vec::new();
    for operand in b.sources(elements(operand, count)?, &vec![ty; count])? {
        let old = b.new_register();
        b.emit(
            Op::Atomic(access, update(name, ty)?),
            &[old],
            &[base, operand, swap],
        );
        olds.push(Source::Register(old));
        access.offset = access.offset.wrapping_add(access.element.bytes() as i64);
    }
    for (target, old) in target
        .map_or(Ok(&[][..]), |target| elements(target, count))?
        .iter()
        .zip(olds)
    {
        let target = b.target(target)?;
        b.copy(target, old);
    }
    Ok(())
}

fn update(name: &str, ty: Type) -> Result<Update> {
    let reduction = Reduction::NAMES
        .iter()
        .find(|known| known.0 == name)
        .map(|known| known.1);
    Ok(match (ty, reduction, name) {
        (Type::Integer(int), Some(reduction), _) => {
            Box::new(move |[old, x, _], _| reduction.apply(int, old, x))
        }
        (Type::Integer(int), _, "inc") => Box::new(move |[old, limit, _], _| {
            if old >= int.truncate(limit) {
                0
            } else {
                old + 1
            }
        }),
        (Type::Integer(int), _, "dec") => {
            Box::new(move |[old, limit, _], _| old.wrapping_sub(1).min(int.truncate(limit)))
        }
        (Type::Integer(_), _, "exch") => Box::new(|[_, new, _], _| new),
        (Type::Integer(int), _, _) => Box::new(move |[old, expected, new], _| {
            if old == int.truncate(expected) {
                new
            } else {
                old
            }
        }),
        // Global memory has an adder of its own, which passes a NaN on without making it quiet.
        (Type::Float(format @ Format::F64), _, "add") => Box::new(move |[old, x, _], shared| {
            let nan = [x, old]
                .into_iter()
                .find(|&raw| !shared && format.is_nan(raw));
            nan.unwrap_or_else(|| Arithmetic::plain(format).add([x, old]))
        }),
        (Type::Float(format) | Type::FloatPair(format), _, "add" | "min" | "max") => {
            let how = Arithmetic {
                paired: ty != Type::Float(format),
                ..Arithmetic::plain(format)
            };
            Box::new(move |[old, x, _], shared| match reduction {
                Some(Reduction::Add) => Arithmetic {
                    flush: format == Format::F32 && !shared,
                    ..how
                }
                .each([old, x], Arithmetic::add),
                _ => how.each([old, x], |how, pair| {
                    how.extreme(pair, reduction == Some(Reduction::Min))
                }),
            })
        }
        _ => return wrong_type(),
    })
}

pub(super) fn generic_address<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let tests = form.name == "isspacep";
    if tests && form.has("const") {
        return Err("constant memory cannot be told from global memory".into());
    }
    let space = form.require(&SPACES)?;
    let window = match space {
        Addressing::Cluster => Some(Window::Shared),
        Addressing::Within(window) => Some(window),
        _ => None,
    };
    if tests {
        return b.define(
            form,
            [Type::U64],
            move |[address]| match Window::containing(address) {
                Some(Window::Grid) => window.is_none().into(),
                Some(Window::Shared) if Peer::of(address).is_some() => {
                    (space == Addressing::Cluster).into()
                }
                found => (found == window).into(),
            },
        );
    }
    form.expect("u64")?;
    match (window.map(Window::base), form.take("to")) {
        (None, _) => b.define(form, [Type::U64], |[address]| address),
        (Some(base), true) => b.define(form, [Type::U64], move |[address]| {
            address.wrapping_sub(base)
        }),
        (Some(base), false) => b.define(form, [Type::U64], move |[offset]| {
            base + offset % Window::SIZE
        }),
    }
}

/// A prefetch has no effect, whatever its address.
pub(super) fn prefetch<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.ignore(&[
        "global",
        "local",
        "L1",
        "L2",
        "L2::evict_last",
        "L2::evict_normal",
    ]);
    b.emit(Op::Nothing, &[], &[]);
    Ok(())
}
