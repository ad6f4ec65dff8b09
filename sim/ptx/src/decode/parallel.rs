//! Instructions through which threads wait for each other.

use super::form::wrong_operands;
use super::memory::ORDERINGS;
use super::{Builder, Form, Result};
use crate::program::{Barrier, Meeting, Op, Reduction, Shuffle, Special};
use crate::types::Type;

pub(super) fn barrier<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.ignore(&["cta", "aligned"]);
    let (barrier, targets, operands, vote) = if form.take("red") {
        let barrier = form.require(&[
            ("popc", Barrier::Count),
            ("and", Barrier::All),
            ("or", Barrier::Any),
        ])?;
        form.ty()?;
        let [target, operands @ .., vote] = form.operands else {
            return wrong_operands();
        };
        (
            barrier,
            vec![b.target(target)?],
            operands,
            b.source(vote, Type::Predicate)?,
        )
    } else {
        let barrier = form.require(&[("sync", Barrier::Sync), ("arrive", Barrier::Arrive)])?;
        (barrier, Vec::new(), form.operands, b.constant(0))
    };
    let (number, count) = match operands {
        [number] => (b.source(number, Type::U32)?, b.constant(0)),
        [number, count] => (b.source(number, Type::U32)?, b.source(count, Type::U32)?),
        _ => return wrong_operands(),
    };
    b.emit(Op::Barrier(barrier), &targets, &[number, count, vote]);
    Ok(())
}

pub(super) fn meet<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.expect("sync")?;
    let (meeting, types): (_, &[Type]) = match form.name {
        "bar" => {
            form.expect("warp")?;
            let members = b.sources(form.operands, &[Type::U32])?;
            b.emit(Op::Meet(Meeting::Sync), &[], &members);
            return Ok(());
        }
        "elect" => (Meeting::Elect, &[]),
        "shfl" => {
            form.expect("b32")?;
            let modes = [
                ("up", Shuffle::Up),
                ("down", Shuffle::Down),
                ("bfly", Shuffle::Butterfly),
                ("idx", Shuffle::Index),
            ];
            (Meeting::Shuffle(form.require(&modes)?), &[Type::U32; 3])
        }
        "vote" => {
            form.ty()?;
            let modes = [
                ("all", Meeting::All),
                ("any", Meeting::Any),
                ("uni", Meeting::Uniform),
                ("ballot", Meeting::Ballot),
            ];
            (form.require(&modes)?, &[Type::Predicate])
        }
        "match" => {
            let int = form.integer()?;
            (
                form.require(&[
                    ("any", Meeting::MatchAny(int)),
                    ("all", Meeting::MatchAll(int)),
                ])?,
                &[Type::Integer(int)],
            )
        }
        _ => (
            Meeting::Reduce(form.require(&Reduction::NAMES)?, form.integer()?),
            &[Type::U32],
        ),
    };
    let [targets, operands @ .., members] = form.operands else {
        return wrong_operands();
    };
    let targets = b.targets(targets)?;
    let mut sources = vec![b.source(members, Type::U32)?];
    sources.extend(b.sources(operands, types)?);
    b.emit(Op::Meet(meeting), &targets, &sources);
    Ok(())
}

pub(super) fn active_mask<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    form.expect("b32")?;
    let (target, _) = b.target_and_sources(form, &[])?;
    b.emit(Op::Special(Special::ActiveMask), &[target], &[]);
    Ok(())
}

/// Fences have nothing to order, but like `nanosleep` they are a sign of a loop that waits for another thread.
pub(super) fn pause<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    if form.name == "nanosleep" {
        form.expect("u32")?;
        b.sources(form.operands, &[Type::U32])?;
    } else {
        form.ignore(&ORDERINGS);
        form.ignore(&[
            "gl",
            "sc",
            "proxy",
            "async",
            "shared::cta",
            "global",
            "mbarrier_init",
        ]);
        let [] = form.operands()?;
    }
    b.emit(Op::Poll, &[], &[]);
    Ok(())
}

/// A dependent kernel may start even before `launch_dependents`, as far as its accesses can tell, so that does nothing.
pub(super) fn grid_dependency<'a>(b: &mut Builder<'a>, form: &mut Form<'a>) -> Result {
    let [] = form.operands()?;
    if form.take("wait") {
        b.emit(Op::GridWait, &[], &[]);
    } else {
        form.expect("launch_dependents")?;
        b.emit(Op::Nothing, &[], &[]);
    }
    Ok(())
}
