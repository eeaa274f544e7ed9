//! Lets threads share a minimum or maximum whose order may show, as in `m = m > x ? m : x`. That happens
//! only if it meets a NaN or ends as a zero, and each thread then runs the loop again by itself.

use super::rfactor::Part;
use super::{Kernel, Scope, Term};
use crate::ir::*;

/// For a loop that is yet to be factored, and changes only the `sums`. Each of its statements sets each
/// of the `extremes` at most once. Returns one more part.
pub fn recheck<'p>(
    kernel: &mut Kernel<'p>,
    id: NodeId,
    sums: &[Part<'p>],
    extremes: &[(VarId, bool)],
    scope: Scope,
) -> Part<'p> {
    let (build, again) =
        (kernel.build, Stmt { id: kernel.build.program.new_node(), ..kernel.find(id) });
    let is_nan = |var: VarId| kernel.var(var).op(BinaryOp::Ne, kernel.var(var));
    let nans: Vec<_> = extremes.iter().map(|it| (it.0, is_nan(it.0))).collect();
    let any = |tests: Vec<Term<'p>>| {
        tests.into_iter().reduce(|a, b| a.op(BinaryOp::Or, b)).expect("there is one")
    };
    let (met_nan, declaration) =
        kernel.define("met_nan", any(nans.iter().map(|it| it.1.clone()).collect()));
    kernel.edit_body(id, |mut body| {
        body.edit_stmts(|stmt| {
            let sets = |var: VarId| stmt.as_assignment().is_some_and(|it| it.0 == var);
            if let Some((_, test)) = nans.iter().find(|it| sets(it.0)) {
                *stmt =
                    build.block(vec![stmt.clone(), met_nan.update(BinaryOp::BitOr, test).stmt()]);
            }
        });
        body
    });
    let (mut before, mut restarts) = (vec![declaration], Vec::new());
    for Part { place, .. } in sums {
        let (start, declaration) = kernel.define_as("start", place.expr.ty.clone(), place.clone());
        before.push(declaration);
        restarts.push(place.set(start));
    }
    let zeros = extremes.iter().filter(|it| it.1).map(|it| kernel.var(it.0).op(BinaryOp::Eq, 0));
    let is_doubtful = any([met_nan.clone()].into_iter().chain(zeros).collect());
    let mut after = vec![is_doubtful.guard([restarts, vec![again]].concat())];
    after.extend((scope == Scope::Block).then(|| kernel.barrier(true)));
    kernel.replace(id, |it| build.block([&before[..], &[it], &after].concat()));
    Part { place: met_nan, op: ReductionOp::BitOr, has_start: true }
}
