//! Factors a reduction: each thread of a scope sums its own iterations, and they then combine their
//! parts until all hold the whole. This changes the order of the sum.

use super::{Builtin, Kernel, LARGEST_BLOCK, Scope, Term, array_of};
use crate::ir::*;

pub struct Part<'p> {
    /// A private scalar or element.
    pub place: Term<'p>,
    pub op: ReductionOp,
    /// It holds a value from before the loop, which must count only once.
    pub has_start: bool,
}

pub fn rfactor<'p>(kernel: &mut Kernel<'p>, id: NodeId, parts: &[Part<'p>], scope: Scope) {
    note_reordered(kernel, id, parts);
    let restarts = parts.iter().filter(|it| it.has_start && !it.op.is_extreme());
    let restart = |it: &Part| it.place.set(identity(kernel, &it.op, &it.place.expr.ty));
    let restarts: Vec<_> = restarts.map(restart).collect();
    let is_helper = kernel.place_in(scope)[0].op(BinaryOp::Ne, 0);
    let before = Vec::from_iter((!restarts.is_empty()).then(|| is_helper.guard(restarts)));
    let after = match scope {
        Scope::Lanes | Scope::Warp => {
            let (ops, places) = parts.iter().map(|it| (it.op.clone(), it.place.clone())).unzip();
            let reduce =
                if scope == Scope::Warp { Builtin::WarpReduce } else { Builtin::LaneReduce };
            vec![kernel.call(reduce(ops), places, Type::Void).stmt()]
        }
        Scope::Block | Scope::FullBlock => {
            parts.iter().map(|part| reduce_in_block(kernel, part)).collect()
        }
    };
    let build = kernel.build;
    kernel.replace(id, |it| build.block([&before[..], &[it], &after].concat()));
    kernel.record("rfactor");
}

/// What a part of an inner loop's result starts from.
pub(super) fn identity<'p>(kernel: &mut Kernel<'p>, op: &ReductionOp, ty: &Type) -> Term<'p> {
    match matches!(op, ReductionOp::Add) {
        true => kernel.term(&kernel.build.nothing_added(ty)),
        false => kernel.builtin(Builtin::Identity(op.clone()), ty.clone()),
    }
}

/// The same for an extreme and its first place. Of the threads that have found it, the lowest place counts.
pub fn locate(kernel: &mut Kernel, id: NodeId, vars: [VarId; 2], op: &ReductionOp, scope: Scope) {
    let [best, at] = vars.map(|it| kernel.var(it));
    let part = |place: &_, op: &ReductionOp| Part {
        place: Term::clone(place),
        op: op.clone(),
        has_start: true,
    };
    let (extreme, place) = (part(&best, op), part(&at, &ReductionOp::Min));
    let beats = if matches!(op, ReductionOp::Min) { BinaryOp::Lt } else { BinaryOp::Gt };
    let mut whole = reduce_and_withdraw(kernel, id, &extreme, (beats, &place), scope);
    // Zeros of either sign tie, and the value is that of the place.
    if matches!(best.expr.ty, Type::Float(_)) {
        whole = reduce_and_withdraw(kernel, whole, &place, (BinaryOp::Ne, &extreme), scope);
        rfactor(kernel, whole, &[extreme], scope);
    } else {
        rfactor(kernel, whole, &[place], scope);
    }
}

/// Reduces `part` after a statement. A thread whose own was beaten gives up `other`. Returns the block of all that.
fn reduce_and_withdraw<'p>(
    kernel: &mut Kernel<'p>,
    id: NodeId,
    part: &Part<'p>,
    (beats, other): (BinaryOp, &Part<'p>),
    scope: Scope,
) -> NodeId {
    let (build, own) = (
        kernel.build,
        kernel.temporary(
            if beats == BinaryOp::Ne { "own_place" } else { "own_best" },
            part.place.expr.ty.clone(),
        ),
    );
    let nothing = kernel.builtin(Builtin::Identity(other.op.clone()), other.place.expr.ty.clone());
    let withdraw = part.place.op(beats, kernel.var(own)).guard(vec![other.place.set(nothing)]);
    let ([search, whole], keep) =
        ([(); 2].map(|()| build.program.new_node()), kernel.var(own).set(&part.place));
    kernel.replace(id, |it| {
        let search = Stmt { id: search, ..build.block(vec![it, keep.clone()]) };
        Stmt { id: whole, ..build.block(vec![build.declare(own, None), search, withdraw.clone()]) }
    });
    rfactor(kernel, search, std::slice::from_ref(part), scope);
    whole
}

pub(super) fn note_reordered(kernel: &mut Kernel, id: NodeId, parts: &[Part]) {
    let is_part = |place: &Expr| {
        parts.iter().any(|it| it.place.expr.enclosing_var() == place.enclosing_var())
    };
    Node::Stmt(&kernel.find(id)).each_expr(|it| {
        kernel.reordered.extend(it.written_place().filter(|it| is_part(it)).map(|_| it.id))
    });
}

/// All sums of one type go through the same cells.
fn reduce_in_block<'p>(kernel: &mut Kernel<'p>, Part { place, op, .. }: &Part<'p>) -> Stmt {
    let ty = array_of(place.expr.ty.clone(), LARGEST_BLOCK);
    let known = kernel
        .shared
        .iter()
        .find(|var| kernel.build.program[**var].ty == ty)
        .map(|var| kernel.var(*var));
    let cells = known.unwrap_or_else(|| kernel.shared_array("partial_sums", ty));
    place.set(kernel.call(
        Builtin::BlockReduce(op.clone()),
        vec![place.clone(), cells],
        place.expr.ty.clone(),
    ))
}
