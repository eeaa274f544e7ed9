//! Takes a loop out of the branch that it stands in, so that all threads run it. Where the branch
//! is not taken, what the loop computes is dropped.

use super::Kernel;
use super::jam::without_declarations;
use crate::ir::*;

/// `inner` stands directly in the first arm of `branch`, and the `leads` before it are harmless
/// anywhere. `kept` are those of its variables whose old values the other arm and later code need.
/// Returns the new variables, which pass over the loop.
pub fn predicate(
    kernel: &mut Kernel,
    branch: NodeId,
    inner: NodeId,
    leads: &[NodeId],
    kept: &[VarId],
) -> Vec<VarId> {
    let StmtKind::If { test, then, otherwise } = kernel.find(branch).kind else {
        return Vec::new();
    };
    let (build, stmts) = (kernel.build, then.unwrapped().as_list());
    let Some(at) = stmts.iter().position(|it| it.id == inner) else { return Vec::new() };
    let (leads, before): (Vec<_>, Vec<_>) =
        stmts[..at].iter().cloned().partition(|it| leads.contains(&it.id));
    let is_taken = kernel.temporary("is_taken", Type::Bool);
    let saved = kept.iter().map(|&var| {
        let Var { name, ty, .. } = &build.program[var];
        (var, kernel.temporary(&format!("{name}_before"), ty.clone()))
    });
    let saved: Vec<_> = saved.collect();
    let saves = saved.iter().map(|(var, old)| build.declare(*old, Some(build.var(*var))));
    let restores = saved.iter().map(|(var, old)| kernel.var(*var).set(kernel.var(*old)));
    let otherwise = Some(Box::new(build.block(restores.chain(otherwise.map(|it| *it)).collect())));
    let then = Box::new(build.block(stmts[at + 1..].to_vec()));
    let rest = [
        kernel.var(is_taken).guard(without_declarations(kernel, before)),
        stmts[at].clone(),
        build.stmt(StmtKind::If { test: build.var(is_taken), then, otherwise }),
    ];
    let all: Vec<_> = [build.declare(is_taken, Some(test))]
        .into_iter()
        .chain(saves)
        .chain(leads)
        .chain(rest)
        .collect();
    kernel.replace(branch, |_| build.block(all.clone()));
    kernel.record("predicate");
    saved.into_iter().map(|(_, old)| old).chain([is_taken]).collect()
}
