//! Lets a shared minimum or maximum keep the sign of the first zero, as one thread would. Each thread
//! notes where its own became zero, and the earliest of those places gives the sign.

use super::rfactor::Part;
use super::{Kernel, Term};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// For a loop that counts up and is yet to be factored. Returns one more part for each of the `extremes`.
pub fn keep_first_zero<'p>(
    kernel: &mut Kernel<'p>,
    id: NodeId,
    extremes: &[Part<'p>],
) -> Vec<Part<'p>> {
    extremes.iter().map(|it| note_first_zero(kernel, id, &it.place)).collect()
}

fn note_first_zero<'p>(kernel: &mut Kernel<'p>, id: NodeId, extreme: &Term<'p>) -> Part<'p> {
    let (build, never) = (kernel.build, i128::from(i64::MAX));
    let counter = Canonical::of(&kernel.find(id)).expect("only loops that count are shared").var;
    let (first, declaration) = kernel.define_as("first_zero", Type::LONG, kernel.int(never));
    let is_zero_and =
        |relation| extreme.op(BinaryOp::Eq, 0).op(BinaryOp::And, first.op(relation, never));

    let is_negative = (kernel.int(1).cast(&extreme.expr.ty) / extreme).below(0);
    let place = kernel.var(counter).cast(&Type::LONG) * 2 + is_negative;
    let note = is_zero_and(BinaryOp::Eq).guard(vec![first.set(place)]);
    let body = Canonical::of(&kernel.find(id)).map(|it| kernel.continuable(it.body.clone()));
    kernel.edit_body(id, |_| build.block(body.iter().cloned().chain([note.clone()]).collect()));

    let zero = || build.expr(ExprKind::Float { value: 0.0, digits: "0.0".into() }, Type::DOUBLE);
    let negative = build.expr(ExprKind::Unary(UnaryOp::Negate, Box::new(zero())), Type::DOUBLE);
    let signed = (&first & 1).choose(kernel.term(&negative), kernel.term(&zero()));
    let mend = is_zero_and(BinaryOp::Ne).guard(vec![extreme.set(signed)]);
    kernel.replace(id, |it| build.block(vec![declaration.clone(), it, mend.clone()]));
    Part { place: first, op: ReductionOp::Min, has_start: true }
}
