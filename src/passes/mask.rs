//! Gives a nest with a triangular loop the shape of a box, with a test for the iterations that exist.
//! A `continue` becomes such a test too.

use super::algebra::{Algebra, Range};
use super::shape::{any_stmt, with_replaced};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "mask", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    require(super::shape::depth(&form.code) >= 3, "it is not deep enough to be tiled")?;
    let (mut code, mut has_changed) = (form.code.clone(), false);
    code.edit_stmts(|stmt| {
        has_changed |= stmt.loop_body_mut().is_some_and(|it| without_continue(cx, it))
    });
    let (mut algebra, mut boxes, mut wider) =
        (Algebra::new(cx, &form.code), Vec::new(), Vec::new());
    algebra.walk(&code, &mut |algebra, stmt| {
        let Some(own) = Canonical::of(stmt) else { return };
        boxes.retain(|(outer, ..): &(&Stmt, _, _)| any_stmt(outer, |it| it.id == stmt.id));
        let range = algebra.range(&own).filter(|it| it.ascends);
        let Some((hull, range)) = range.and_then(|it| Some((hull(algebra, &it, &boxes)?, it)))
        else {
            return;
        };
        let is_free = !assigned_in(Node::Stmt(own.body)).contains(&own.var)
            && !Liveness::of(own.var).is_live_after(stmt, &code);
        if is_free {
            wider.extend((hull != range).then(|| (stmt.id, hull.clone(), range)));
            boxes.push((stmt, own.var, hull));
        }
    });
    require(has_changed || !wider.is_empty(), "it is a box already")?;
    let mut masked = code.clone();
    for (id, hull, range) in &wider {
        let stmt = super::shape::outermost(&masked, |it| it.id == *id)[0];
        masked = with_replaced(&masked, *id, &widened(cx, &algebra, stmt, hull, range));
    }
    masked.edit_stmts(|it| join_tests(cx, it));
    Ok(Form {
        code: masked,
        guards: [form.guards.clone(), algebra.guards()].concat(),
        ..form.clone()
    })
}

/// `if (test) continue; rest` is `if (!test) { rest }`.
fn without_continue(cx: &Context, body: &mut Stmt) -> bool {
    let StmtKind::Block(stmts) = &mut body.kind else { return false };
    let skips = |stmt: &Stmt| {
        let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
        matches!(then.unwrapped().kind, StmtKind::Continue).then(|| test.clone())
    };
    let found = stmts.iter().enumerate().find_map(|(at, stmt)| Some((at, skips(stmt)?)));
    let Some((at, test)) = found.filter(|_| !stmts.iter().any(Stmt::holds_label)) else {
        return false;
    };
    let rest = cx.build.block(stmts.drain(at..).skip(1).collect());
    stmts.push(
        cx.build
            .when(cx.build.expr(ExprKind::Unary(UnaryOp::Not, Box::new(test)), Type::INT), rest),
    );
    true
}

/// `if (a) if (b) x` is `if (a && b) x`.
fn join_tests(cx: &Context, stmt: &mut Stmt) {
    let StmtKind::If { test, then, otherwise: None } = &mut stmt.kind else { return };
    if let StmtKind::If { test: second, then: inner, otherwise: None } =
        then.unwrapped().kind.clone()
    {
        (*test, *then) = (cx.build.binary(BinaryOp::And, test.clone(), second), inner);
    }
}

/// All values that a counter takes, while those of the loops around it go through their `boxes`.
fn hull(algebra: &Algebra, range: &Range, boxes: &[(&Stmt, VarId, Range)]) -> Option<Range> {
    let extreme = |value: &Poly, op| {
        boxes.iter().try_fold(value.clone(), |value, (_, var, range)| {
            let (factor, rest) = value.linear_in(&Atom::Var(*var))?;
            let is_last = (factor.as_constant()? > 0) == (op == Op::Max);
            Some(&(&factor * &if is_last { &range.end + -1 } else { range.first.clone() }) + &rest)
        })
    };
    let (first, end) = (extreme(&range.first, Op::Min)?, extreme(&range.end, Op::Max)?);
    (algebra.is_invariant(&first) && algebra.is_invariant(&end)).then_some(Range {
        first,
        end,
        ascends: true,
    })
}

fn widened(cx: &Context, algebra: &Algebra, stmt: &Stmt, hull: &Range, range: &Range) -> Stmt {
    let Some(form) = Canonical::of(stmt) else { return stmt.clone() };
    let counter = cx.build.namesake(form.var, cx.program[form.var].ty.clone());
    let mut body = form.body.clone();
    body.rename(form.var, counter);
    // The bounds as they are written name the counters around them as those are called now.
    let compare = |op, end: &Expr| cx.build.binary(op, cx.build.var(counter), cx.build.copy(end));
    let from = (range.first != hull.first).then(|| compare(BinaryOp::Ge, form.first));
    let tests =
        from.into_iter().chain((range.end != hull.end).then(|| compare(form.relation, form.bound)));
    let test = tests.reduce(|a, b| cx.build.binary(BinaryOp::And, a, b));
    let body = test.into_iter().fold(body, |body, test| cx.build.when(test, body));
    algebra.count(counter, hull, cx.build.block(vec![body]))
}

#[cfg(test)]
mod tests {
    use super::super::testing::rewritten;
    use super::PASS;

    #[test]
    fn a_triangle_becomes_a_box() {
        let code =
            "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) for (int k = j; k < n; k++) {
            if (k == m) continue; c[i * n + j] += a[k]; }";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = 0; i < n; i++)
            for (i32 j = 0; j < n; j++)
                if (j <= i)
                    for (i32 k = 0; k < n; k++)
                        if ((k >= j) && !(k == m))
                            c[(i * n) + j] += a[k];
        ");
    }
}
