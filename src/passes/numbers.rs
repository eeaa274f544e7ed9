//! Makes a plain minimum or maximum of one that is kept as by `m = m > x ? m : x`. That forgets all
//! that came before a NaN, so the CPU runs the loop again if there is one.

use itertools::Itertools;

use super::shape::with_replaced;
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::device::GIVE_UP;
use crate::analysis::effects::{declared_in, only_reads, values_of};
use crate::analysis::extremes::kept_zero;
use crate::analysis::idioms::{Combine, Update, accumulations, mentions};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "extremes of numbers", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let own = declared_in(Node::Stmt(&form.code));
    let function = cx.program[cx.site.function].definition.as_ref();
    let scope = &function.ok_or(Unproven("its function has no body"))?.body;
    let updates = accumulations(cx.program, &form.code).into_iter().filter(|(_, it)| it.takes_nan);
    let of_outer = updates.filter_map(|it| Some((it.1.target.as_var()?, it)));
    let extremes = of_outer.filter(|(var, _)| !own.contains(var)).into_group_map();
    require(!extremes.is_empty(), "it keeps no extreme that takes a NaN")?;
    let mut result = form.clone();
    for (var, updates) in extremes.into_iter().sorted_by_key(|(var, _)| *var) {
        let inside = updates.iter().map(|(node, _)| match node {
            Node::Stmt(stmt) => mentions(stmt, var),
            Node::Expr(_) => 0,
        });
        require(inside.sum::<usize>() == mentions(&form.code, var), "an extreme has other uses")?;
        require(starts_as_number(cx, scope, var), "an extreme may start as a NaN")?;
        let zeros_show = kept_zero(cx.facts, scope, &updates).is_some();
        for (node, update) in &updates {
            let plain = of_number(cx, update, zeros_show).ok_or(Unproven("it converts a value"))?;
            result.code = with_replaced(&result.code, node.id(), &plain);
        }
    }
    Ok(result)
}

/// Whether the last statement that names `var` before the loop, in its block, gives it a constant.
fn starts_as_number(cx: &Context, scope: &Stmt, var: VarId) -> bool {
    let mut before: &[Stmt] = &[];
    Node::Stmt(scope).each_stmt(|stmt| {
        if let StmtKind::Block(stmts) = &stmt.kind
            && let Some(at) = stmts.iter().position(|it| it.id == cx.site.stmt.id)
        {
            before = &stmts[..at];
        }
    });
    let names = |it: &&Stmt| {
        it.holds_label() || mentions(it, var) > 0 || declared_in(Node::Stmt(it)).contains(&var)
    };
    let is_set = |stmt: &Stmt| {
        let is_start = matches!(stmt.kind, StmtKind::Decl(_)) && mentions(stmt, var) == 0
            || stmt.as_assignment().is_some_and(|(set, _)| set == var);
        let is_number = |value: &Expr| match cx.program.constant_value(value) {
            Some(Number::Float(it)) => !it.is_nan(),
            other => other.is_some(),
        };
        is_start && matches!(values_of(stmt, var)[..], [value] if is_number(value))
    };
    cx.facts.is_unaliased_local(var)
        && cx.program[var].storage.is_automatic()
        && before.iter().rfind(names).is_some_and(is_set)
}

fn of_number(cx: &Context, update: &Update, zeros_show: bool) -> Option<Stmt> {
    let (build, ty) = (cx.build, &update.target.ty);
    let operand = update.operand.filter(|it| it.ty == *ty && only_reads(cx.program, it))?;
    let value = build.temporary("value", ty.clone());
    let beats = match (update.combine == Combine::Max, update.takes_equal && zeros_show) {
        (true, true) => BinaryOp::Ge,
        (true, false) => BinaryOp::Gt,
        (false, true) => BinaryOp::Le,
        (false, false) => BinaryOp::Lt,
    };
    let is_nan = build.binary(BinaryOp::Ne, build.var(value), build.var(value));
    let is_better = build.binary(beats, build.var(value), build.copy(update.target));
    Some(build.block(vec![
        build.declare(value, Some(build.copy(operand))),
        build.when(is_nan, build.evaluate(build.system_call(GIVE_UP, Vec::new(), Type::Void))),
        build.when(is_better, build.assign(build.copy(update.target), build.var(value))),
    ]))
}

#[cfg(test)]
mod tests {
    use super::super::testing::refusal;
    use super::PASS;

    #[test]
    fn a_start_that_is_not_known_may_be_a_nan() {
        let code = "for (int i = 0; i < n; i++) most = most > a[i] ? most : a[i];";
        assert_eq!(refusal(&PASS, "double most;", code), "an extreme may start as a NaN");
    }
}
