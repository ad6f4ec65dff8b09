//! `cp.async.bulk.tensor`, and the `mbarrier` instructions that wait for it.

use super::form::wrong_operands;
use super::{Builder, Form, Result};
use crate::lanes::Source;
use crate::program::{Op, TensorOp};
use crate::syntax::Operand;
use crate::types::Type;

const SHARED: [(&str, ()); 3] = [("shared", ()), ("shared::cta", ()), ("shared::cluster", ())];

pub(super) fn copy<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.expect("async")?;
    form.expect("bulk")?;
    // A store is complete when it is issued, so its group has nothing to wait for.
    if form.take("commit_group") || form.take("wait_group") {
        form.ignore(&["read"]);
        b.emit(Op::Nothing, &[], &[]);
        return Ok(());
    }
    if !form.take("tensor") {
        return Err("bulk copies without a tensor map are not interpreted".into());
    }
    let rank = form.require(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])?;
    form.require(&SHARED)?;
    form.expect("global")?;
    form.ignore(&["tile"]);
    let is_load = form.require(&[
        ("mbarrier::complete_tx::bytes", true),
        ("bulk_group", false),
    ])?;
    form.finish()?;
    let (op, shared, tensor, barrier) = match form.operands {
        [shared, tensor, barrier] if is_load => {
            (TensorOp::Load, shared, tensor, address(b, barrier)?)
        }
        [tensor, shared] if !is_load => (TensorOp::Store, shared, tensor, b.constant(0)),
        _ => return wrong_operands(),
    };
    let Operand::Tensor(map, corner) = tensor else {
        return wrong_operands();
    };
    let mut sources = vec![barrier, address(b, shared)?, b.source(map, Type::U64)?];
    sources.extend(b.sources(corner, &vec![Type::U32; rank])?);
    b.emit(Op::Tensor(op), &[], &sources);
    Ok(())
}

pub(super) fn barrier<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.require(&SHARED[..2])?;
    form.expect("b64")?;
    form.ignore(&["release", "acquire", "relaxed", "cta", "cluster"]);
    let inits = form.take("init");
    let arrives = form.take("arrive");
    let expects = form.take("expect_tx");
    let waits = (form.take("try_wait") || form.take("test_wait")) && form.take("parity");
    let (op, target, at, value) = match form.operands {
        [at, count] if inits => (TensorOp::Init, None, at, Some(count)),
        // The token that an arrival gives is only for the waits without `.parity`.
        [_token, at] if arrives => (TensorOp::Arrive, None, at, None),
        [_token, at, bytes] if arrives && expects => (TensorOp::Arrive, None, at, Some(bytes)),
        [at, bytes] if expects => (TensorOp::Expect, None, at, Some(bytes)),
        [done, at, parity] | [done, at, parity, _] if waits => {
            (TensorOp::Wait, Some(done), at, Some(parity))
        }
        _ => {
            return Err(
                "only `init`, `arrive`, `expect_tx` and waits with `.parity` are interpreted"
                    .into(),
            );
        }
    };
    let value = match value {
        Some(value) => b.source(value, Type::U32)?,
        None => b.constant(0),
    };
    let sources = [address(b, at)?, value];
    let target = target.map(|target| b.target(target)).transpose()?;
    b.emit(Op::Tensor(op), target.as_slice(), &sources);
    Ok(())
}

/// The value inside `[a + offset]`.
fn address<'a>(b: &mut Builder<'a>, operand: &Operand<'a>) -> Result<Source> {
    let (base, offset, _) = b.address(operand)?;
    Ok(b.temporary([base], move |[base]| base.wrapping_add_signed(offset)))
}
