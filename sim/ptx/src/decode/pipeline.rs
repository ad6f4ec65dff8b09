//! `cp.async` and its groups.

use super::form::wrong_operands;
use super::{Builder, Form, Result};
use crate::lanes::Source;
use crate::program::{Access, Addressing, AsyncCopy, Op, Window};
use crate::syntax::{Number, Operand};
use crate::types::Type;

pub(super) fn copy<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.expect("async")?;
    if form.has("mbarrier") {
        return Err("`cp.async` with an `mbarrier` is not interpreted".into());
    }
    if form.take("commit_group") {
        let [] = form.operands()?;
        b.emit(Op::CommitCopies, &[], &[]);
    } else if form.take("wait_all") {
        let [] = form.operands()?;
        b.emit(Op::CommitCopies, &[], &[]);
        b.emit(Op::LandCopies(0), &[], &[]);
    } else if form.take("wait_group") {
        let &[Operand::Number(Number::Integer(spared))] = form.operands else {
            return wrong_operands();
        };
        let spared = spared.try_into().or_else(|_| wrong_operands())?;
        b.emit(Op::LandCopies(spared), &[], &[]);
    } else {
        start(b, form)?;
    }
    Ok(())
}

fn start<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let sizes: &[u64] = form.require(&[("ca", &[4, 8, 16][..]), ("cg", &[16])])?;
    form.require(&[("shared", ()), ("shared::cta", ())])?;
    form.expect("global")?;
    form.ignore(&["L2::64B", "L2::128B", "L2::256B"]);
    form.finish()?;
    let &[
        ref to,
        ref from,
        Operand::Number(Number::Integer(size)),
        ref rest @ ..,
    ] = form.operands
    else {
        return wrong_operands();
    };
    let length = match rest {
        _ if !sizes.contains(&size) => return wrong_operands(),
        [] => b.constant(size),
        [ignore] if b.is_predicate(ignore) => {
            let ignore = b.source(ignore, Type::Predicate)?;
            b.temporary([ignore], move |[ignore]| (!ignore & 1) * size)
        }
        [length] => b.source(length, Type::U32)?,
        _ => return wrong_operands(),
    };
    let (to, to_base) = side(b, to, Addressing::Within(Window::Shared))?;
    let (from, from_base) = side(b, from, Addressing::Global)?;
    let size = size as usize;
    let copy = Box::new(AsyncCopy { to, from, size });
    b.emit(Op::StartCopies(copy), &[], &[to_base, from_base, length]);
    Ok(())
}

fn side<'a>(
    b: &mut Builder<'a>,
    address: &Operand<'a>,
    addressing: Addressing,
) -> Result<(Access, Source)> {
    let (base, offset, _) = b.address(address)?;
    let element = Type::U32.as_integer();
    Ok((
        Access {
            addressing,
            offset,
            element,
            polls: false,
            is_non_coherent: false,
        },
        base,
    ))
}
