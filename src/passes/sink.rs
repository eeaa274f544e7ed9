//! Moves the reads of an element that an iteration then updates to after its inner sum, and groups all
//! that follows the sum. One lane can then do that alone, with no others reading what it writes.

use itertools::Itertools;

use super::algebra::Algebra;
use super::increments::is_straight;
use super::shape::{inner_code, split_declarations};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::effects::is_pure;
use crate::analysis::idioms::{mentions, reduction_of, same};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "sink", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    require(cx.may_reorder_sums, "sums must keep their order")?;
    let (mut code, mut has_changed) = (form.code.clone(), false);
    split_declarations(cx.build, &mut code);
    inner_code(&mut code, form.depth)?.edit_stmts(|block| {
        let StmtKind::Block(stmts) = &mut block.kind else { return };
        if let Some(sunk) = sunk(cx, &form.code, stmts) {
            (*stmts, has_changed) = (sunk, true);
        }
    });
    require(has_changed, "nothing beside an inner sum reads what is then written")?;
    Ok(Form { code, ..form.clone() })
}

fn sunk(cx: &Context, nest: &Stmt, stmts: &[Stmt]) -> Option<Vec<Stmt>> {
    let at = stmts.iter().positions(Stmt::is_loop).exactly_one().ok()?;
    let (mut head, mut tail) = (stmts[..=at].to_vec(), stmts[at + 1..].to_vec());
    let mut written = Vec::new();
    for stmt in &stmts[at + 1..] {
        Node::Stmt(stmt)
            .each_expr(|it| written.extend(it.written_place().filter(|it| it.is_in_memory())));
    }
    let reads_written = |stmt: &Stmt| {
        let is_written = |it: &Expr| written.iter().any(|place| same(place, it));
        stmt.as_assignment().is_some_and(|(_, value)| Node::Expr(value).any_expr(is_written))
    };
    (stmts.iter().any(reads_written) && !stmts.iter().any(Stmt::holds_label)).then_some(())?;
    for early in (0..at).rev().filter(|it| reads_written(&stmts[*it])) {
        tail.insert(0, take(cx, nest, &mut head[early..])?);
    }
    head.push(cx.build.block(tail));
    Some(head)
}

/// The first statement, to run after the others. A sum starts from zero instead, and gets its start then.
fn take(cx: &Context, nest: &Stmt, stmts: &mut [Stmt]) -> Option<Stmt> {
    let (first, others) = stmts.split_first_mut()?;
    let (build, passed) = (cx.build, cx.build.block(others.to_vec()));
    let (var, value) = first.as_assignment().map(|(var, value)| (var, value.clone()))?;
    let is_movable = cx.is_local_scalar(var, nest)
        && is_straight(&passed)
        && !Node::Expr(&value).any_expr(|it| it.as_var() == Some(var))
        && is_pure(cx.program, &value)
        && Algebra::new(cx, &passed).is_unchanged(&value);
    is_movable.then_some(())?;
    if mentions(&passed, var) == 0 {
        return Some(std::mem::replace(first, build.stmt(StmtKind::Empty)));
    }
    let is_sum = matches!(reduction_of(cx.program, &passed, var), Some(ReductionOp::Add));
    // A part of a sum of signed integers may overflow where the whole does not.
    (is_sum
        && !matches!(
            value.ty,
            Type::Int(IntType { signed: true, .. }) | Type::Bool | Type::Pointer(_)
        ))
    .then_some(())?;
    let start = build.nothing_added(&value.ty);
    *first = match matches!(first.kind, StmtKind::Decl(_)) {
        true => build.declare(var, Some(start)),
        false => build.assign(build.var(var), start),
    };
    Some(build.update(BinaryOp::Add, build.var(var), value))
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    fn row(step: &str) -> String {
        format!(
            "for (int i = 0; i < n; i++) {{ double s = b[i], old = b[i];
            for (int j = 0; j < m; j++) s += {step}; b[i] = s; c[i] = s - old; }}"
        )
    }

    #[test]
    fn the_start_is_added_last() {
        insta::assert_snapshot!(rewritten(&[PASS], "", &row("a[j]")), @r"
        for (i32 i = 0; i < n; i++)
            f64 s = -0.0;
            for (i32 j = 0; j < m; j++)
                s += a[j];
            s += b[i];
            f64 old = b[i];
            b[i] = s;
            c[i] = s - old;
        ");
    }

    #[test]
    fn a_value_that_the_loop_needs_stays() {
        let reason = "nothing beside an inner sum reads what is then written";
        assert_eq!(refusal(&PASS, "", &row("a[j] * old")), reason);
    }
}
