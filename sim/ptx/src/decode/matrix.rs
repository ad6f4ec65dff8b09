//! The tensor cores' instructions: `mma`, `wmma`, `ldmatrix`, `stmatrix` and `movmatrix`.

use super::form::wrong_operands;
use super::memory::elements;
use super::{Builder, Form, Result};
use crate::float::Format;
use crate::lanes::{Mask, Source};
use crate::matrix::{Element, Fragment, MatrixOp, Product, RowStarts, Shape, Summation, Transfer};
use crate::program::{Access, Addressing, Meeting, Op, Window};
use crate::syntax::Operand;
use crate::types::{Integer, Type};

const F16: Element = Element::Float(Format::F16);
const BF16: Element = Element::Float(Format::BF16);
const TF32: Element = Element::Float(Format::TF32);
const F32: Element = Element::Float(Format::F32);
const S8: Element = Element::Integer(Integer {
    bits: 8,
    signed: true,
});
const U8: Element = Element::Integer(Integer {
    bits: 8,
    signed: false,
});
const S32: Element = Element::Integer(Integer::S32);

const TYPES: [(&str, Element); 7] = [
    ("f16", F16),
    ("bf16", BF16),
    ("tf32", TF32),
    ("f32", F32),
    ("s8", S8),
    ("u8", U8),
    ("s32", S32),
];

/// Each shape, with the types that its factors may have.
type Shapes = [(&'static str, (Shape, &'static [Element]))];

const fn shape(m: usize, n: usize, k: usize) -> Shape {
    Shape { m, n, k }
}

/// The one shape in which a warp computes four products.
const FOURFOLD: Shape = shape(8, 8, 4);

const MMA_SHAPES: &Shapes = &[
    ("m8n8k4", (FOURFOLD, &[F16])),
    ("m8n8k16", (shape(8, 8, 16), &[S8, U8])),
    ("m16n8k4", (shape(16, 8, 4), &[TF32])),
    ("m16n8k8", (shape(16, 8, 8), &[F16, BF16, TF32])),
    ("m16n8k16", (shape(16, 8, 16), &[F16, BF16, S8, U8])),
    ("m16n8k32", (shape(16, 8, 32), &[S8, U8])),
];

const WMMA_SHAPES: &Shapes = &[
    ("m16n16k16", (shape(16, 16, 16), &[F16, BF16, S8, U8])),
    ("m8n32k16", (shape(8, 32, 16), &[F16, BF16, S8, U8])),
    ("m32n8k16", (shape(32, 8, 16), &[F16, BF16, S8, U8])),
    ("m16n16k8", (shape(16, 16, 8), &[TF32])),
];

/// Whether a matrix is stored by rows.
const LAYOUTS: [(&str, bool); 2] = [("row", true), ("col", false)];

const SPACES: [(&str, Addressing); 3] = [
    ("shared", Addressing::Within(Window::Shared)),
    ("shared::cta", Addressing::Within(Window::Shared)),
    ("global", Addressing::Global),
];

pub(super) fn instruction<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.expect("sync")?;
    form.expect("aligned")?;
    let name = form.name;
    match name {
        "mma" => mma(b, form),
        "wmma" if form.take("mma") => wmma_product(b, form),
        "wmma" => wmma_transfer(b, form),
        "movmatrix" => transpose(b, form),
        _ => transfer_squares(b, form),
    }
}

fn other_types<T>() -> Result<T> {
    Err("only products of f16, bf16, tf32, s8 and u8 are interpreted, in the shapes that PTX has for them".into())
}

/// Takes the first type that is left.
fn element(form: &mut Form<'_>) -> Result<Element> {
    form.choose(&TYPES).map_or_else(other_types, Ok)
}

fn take_shape(form: &mut Form<'_>, shapes: &Shapes) -> Result<(Shape, &'static [Element])> {
    form.choose(shapes).map_or_else(other_types, Ok)
}

/// Checks the types of D, A, B and C, and says how a product of them is summed.
fn summation(
    form: &mut Form<'_>,
    [d, a, b, c]: [Element; 4],
    factors: &[Element],
    products: usize,
) -> Result<Summation> {
    if !factors.contains(&a) {
        return other_types();
    }
    match (d, a, b, c) {
        (S32, S8 | U8, S8 | U8, S32) => Ok(Summation::Whole {
            saturates: form.take("satfinite"),
        }),
        (F16 | F32, F16, F16, F16 | F32) | (F32, BF16, BF16, F32) | (F32, TF32, TF32, F32) => {
            Ok(Summation::Fused { products })
        }
        _ => other_types(),
    }
}

fn mma<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    if form.has("sp") || form.has("sp::ordered_metadata") {
        return Err("sparse products are not interpreted".into());
    }
    let (shape, factors) = take_shape(form, MMA_SHAPES)?;
    let (a_by_rows, b_by_rows) = (form.require(&LAYOUTS)?, form.require(&LAYOUTS)?);
    let types = [
        element(form)?,
        element(form)?,
        element(form)?,
        element(form)?,
    ];
    let summation = summation(form, types, factors, shape.k)?;
    let product = if shape == FOURFOLD {
        let fragments = [
            Fragment::fourfold_accumulator(types[0].bits()),
            Fragment::fourfold_factor(a_by_rows),
            Fragment::fourfold_factor(!b_by_rows),
            Fragment::fourfold_accumulator(types[3].bits()),
        ];
        Product {
            shape,
            types,
            fragments,
            summation: Summation::Emulated,
        }
    } else if a_by_rows && !b_by_rows {
        let factors = Fragment::factors(shape, types[1].bits());
        product(shape, types, factors, summation)
    } else {
        return Err("expected .row.col".into());
    };
    multiply(b, form, product)
}

fn wmma_product<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let (shape, factors) = take_shape(form, WMMA_SHAPES)?;
    // A fragment is the same whichever way its matrix was stored.
    form.require(&LAYOUTS)?;
    form.require(&LAYOUTS)?;
    let types = match (element(form)?, element(form)?) {
        // Factors in `f16` are not named.
        (d, c @ (F16 | F32)) => [d, F16, F16, c],
        (d, a) => [d, a, element(form)?, element(form)?],
    };
    // An H100 runs the `tf32` shape as two products of half its depth.
    let products = if types[1] == TF32 {
        shape.k / 2
    } else {
        shape.k
    };
    let summation = summation(form, types, factors, products)?;
    let factors = wmma_factors(shape, types[1]);
    multiply(b, form, product(shape, types, factors, summation))
}

/// The fragments of A and B. In `f16` each has eight registers, which the first tensor cores needed.
fn wmma_factors(shape: Shape, ty: Element) -> [Fragment; 2] {
    let factors = Fragment::factors(shape, ty.bits());
    if ty == F16 {
        factors.map(|fragment| fragment.repeated(8))
    } else {
        factors
    }
}

fn product(
    shape: Shape,
    types: [Element; 4],
    [a, b]: [Fragment; 2],
    summation: Summation,
) -> Product {
    let [d, c] = [types[0], types[3]].map(|ty| Fragment::accumulator(shape, ty.bits()));
    Product {
        shape,
        types,
        fragments: [d, a, b, c],
        summation,
    }
}

fn multiply<'a>(b: &mut Builder<'a>, form: &mut Form<'a>, product: Product) -> Result {
    form.finish()?;
    let operands = form.operands::<4>()?;
    let targets = targets(b, &operands[0], &product.fragments[0])?;
    let mut all = Vec::new();
    for (operand, fragment) in operands.iter().zip(&product.fragments).skip(1) {
        all.extend(sources(b, operand, fragment)?);
    }
    emit(b, MatrixOp::Multiply(Box::new(product)), &targets, &all);
    Ok(())
}

fn wmma_transfer<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let is_store = form.require(&[("load", false), ("store", true)])?;
    let names: &[_] = if is_store {
        &[("d", 'd')]
    } else {
        &[("a", 'a'), ("b", 'b'), ("c", 'c')]
    };
    let name = form.require(names)?;
    let (shape @ Shape { m, n, k }, factors) = take_shape(form, WMMA_SHAPES)?;
    let by_rows = form.require(&LAYOUTS)?;
    let ty = element(form)?;
    let [of_a, of_b] = wmma_factors(shape, ty);
    let (fragment, rows, columns) = match name {
        'a' if factors.contains(&ty) => (of_a, m, k),
        'b' if factors.contains(&ty) => (of_b.transposed(n, k), k, n),
        'c' | 'd' if matches!(ty, F16 | F32 | S32) => {
            (Fragment::accumulator(shape, ty.bits()), m, n)
        }
        _ => return other_types(),
    };
    let (fragment, rows, length) = if by_rows {
        (fragment, rows, columns)
    } else {
        (fragment.transposed(rows, columns), columns, rows)
    };
    let (first, second, stride) = match form.operands {
        [first, second] => (first, second, b.constant(length as u64)),
        [first, second, stride] => (first, second, b.source(stride, Type::U32)?),
        _ => return wrong_operands(),
    };
    let (address, registers) = if is_store {
        (first, second)
    } else {
        (second, first)
    };
    let (access, base) = access(b, form.choose(&SPACES), address)?;
    let row_bytes = length * fragment.element_bytes();
    let transfer = Transfer {
        access,
        fragment,
        rows,
        row_bytes,
        row_starts: RowStarts::Strided,
    };
    emit_transfer(b, is_store, transfer, [base, stride], registers)
}

fn expect_squares(form: &mut Form<'_>) -> Result {
    if form.take("m8n8") && form.take("b16") {
        Ok(())
    } else {
        Err("only .m8n8 matrices of .b16 are interpreted".into())
    }
}

/// `ldmatrix` and `stmatrix`.
fn transfer_squares<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    expect_squares(form)?;
    let count = form.require(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
    let is_store = form.name == "stmatrix";
    let [first, second] = form.operands()?;
    let (address, registers) = if is_store {
        (first, second)
    } else {
        (second, first)
    };
    let (access, base) = access(b, form.choose(&SPACES[..2]), address)?;
    let transfer = Transfer {
        access,
        fragment: Fragment::squares(count, form.take("trans")),
        rows: 8 * count,
        row_bytes: 16,
        row_starts: RowStarts::OneForEachLane,
    };
    let no_stride = b.constant(0);
    emit_transfer(b, is_store, transfer, [base, no_stride], registers)
}

fn transpose<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    expect_squares(form)?;
    form.expect("trans")?;
    let (target, sources) = b.target_and_sources(form, &[Type::U32])?;
    let op = MatrixOp::Rearrange(Fragment::squares(1, false), Fragment::squares(1, true));
    emit(b, op, &[target], &sources);
    Ok(())
}

fn access<'a>(
    b: &mut Builder<'a>,
    space: Option<Addressing>,
    address: &Operand<'a>,
) -> Result<(Access, Source)> {
    let (base, offset, home) = b.address(address)?;
    let addressing = space.or(home.map(Addressing::Within));
    let access = Access {
        is_non_coherent: false,
        addressing: addressing.unwrap_or(Addressing::Generic),
        offset,
        element: Integer::U32,
        polls: false,
    };
    Ok((access, base))
}

fn emit_transfer<'a>(
    b: &mut Builder<'a>,
    is_store: bool,
    transfer: Transfer,
    address_and_stride: [Source; 2],
    registers: &Operand<'a>,
) -> Result {
    if is_store {
        let mut all = address_and_stride.to_vec();
        all.extend(sources(b, registers, &transfer.fragment)?);
        emit(b, MatrixOp::Store(transfer), &[], &all);
    } else {
        let targets = targets(b, registers, &transfer.fragment)?;
        emit(b, MatrixOp::Load(transfer), &targets, &address_and_stride);
    }
    Ok(())
}

fn targets<'a>(
    b: &mut Builder<'a>,
    operand: &Operand<'a>,
    fragment: &Fragment,
) -> Result<Vec<usize>> {
    let registers = elements(operand, fragment.registers())?;
    registers
        .iter()
        .map(|register| b.target(register))
        .collect()
}

fn sources<'a>(
    b: &mut Builder<'a>,
    operand: &Operand<'a>,
    fragment: &Fragment,
) -> Result<Vec<Source>> {
    let registers = elements(operand, fragment.registers())?;
    registers
        .iter()
        .map(|register| b.source(register, Type::U32))
        .collect()
}

/// The warp first meets as for `bar.warp.sync`, so that lanes which had diverged take the step together.
fn emit(b: &mut Builder<'_>, op: MatrixOp, targets: &[usize], sources: &[Source]) {
    let everyone = b.constant(Mask::MAX.into());
    b.emit(Op::Meet(Meeting::Sync), &[], &[everyone]);
    b.emit(Op::Matrix(Box::new(op)), targets, sources);
}
