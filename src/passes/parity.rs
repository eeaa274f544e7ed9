//! Lets an inner loop step by two where its body acts only on every other iteration, as in a red-black
//! sweep. Its iterations are then seen not to touch their neighbours. The test stays in the body.

use itertools::Itertools;

use super::algebra::Algebra;
use super::shape::{body_at, outermost, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, is_pure};
use crate::analysis::idioms::conjuncts;
use crate::analysis::poly::Atom;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "step by two", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let loops = outermost(body, |it| by_two(cx, &form.code, it).is_some());
    require(!loops.is_empty(), "no inner loop tests a parity")?;
    let halved = loops.into_iter().filter_map(|it| by_two(cx, &form.code, it));
    let code = halved.fold(form.code.clone(), |code, it| with_replaced(&code, it.id, &it));
    Ok(Form { code, ..form.clone() })
}

fn by_two(cx: &Context, nest: &Stmt, stmt: &Stmt) -> Option<Stmt> {
    let form = Canonical::of(stmt).filter(|it| it.constant_step(cx.program) == Some(1))?;
    let (value, colour) = needed_parity(cx, form.body)?;
    let (build, ty, mut algebra) = (cx.build, &cx.program[form.var].ty, Algebra::new(cx, stmt));
    let is_plain = algebra.range(&form).is_some()
        && form.header_exprs().all(|it| algebra.is_unchanged(it))
        && !form.body.holds_label()
        && !assigned_in(Node::Stmt(form.body)).contains(&form.var)
        && cx.ends_with_loop(form.var, stmt, nest);
    let sum = &algebra.value(value)? + &algebra.value(&colour)?;
    let (factor, rest) = sum.linear_in(&Atom::Var(form.var))?;
    // It is computed also for an empty loop, so it may load nothing.
    let is_steady =
        algebra.is_invariant(&rest) && !rest.mentions(&|it| matches!(it, Atom::Given(_)));
    (is_plain && is_steady && factor.as_constant()? % 2 != 0).then_some(())?;
    let at_first = build.binary(BinaryOp::Add, build.copy(form.first), algebra.spell(&rest, ty));
    let skipped = build.binary(BinaryOp::BitAnd, at_first, build.int(1));
    let first = build.binary(BinaryOp::Add, build.copy(form.first), skipped);
    let mut halved = stmt.clone();
    let StmtKind::For(header) = &mut halved.kind else { return None };
    header.init = match form.declares_var {
        true => build.declare(form.var, Some(first)),
        false => build.assign(build.var(form.var), first),
    };
    let next = build.update(BinaryOp::Add, build.var(form.var), build.int(2));
    header.next = if let StmtKind::Expr(next) = next.kind { Some(next) } else { None };
    Some(halved)
}

/// Two values that are both even or both odd whenever the body acts.
fn needed_parity<'s>(cx: &Context, body: &'s Stmt) -> Option<(&'s Expr, Expr)> {
    let only_declares = |it: &&Stmt| {
        let acts = |it: &Expr| !is_pure(cx.program, it);
        matches!(it.kind, StmtKind::Decl(_) | StmtKind::Empty) && !Node::Stmt(it).any_expr(acts)
    };
    let stmts = body.as_list().iter().skip_while(only_declares).collect_vec();
    let StmtKind::If { test, then, otherwise: None } = &stmts.first()?.kind else { return None };
    is_pure(cx.program, test).then_some(())?;
    if matches!(then.unwrapped().kind, StmtKind::Continue) {
        return parity_if(cx, test, false);
    }
    conjuncts(test).into_iter().find_map(|it| parity_if(cx, it, true)).filter(|_| stmts.len() == 1)
}

/// The same for a test that has this outcome.
fn parity_if<'s>(cx: &Context, test: &'s Expr, outcome: bool) -> Option<(&'s Expr, Expr)> {
    let test = test.without_implicit_casts();
    if let ExprKind::Unary(UnaryOp::Not, inner) = &test.kind {
        return parity_if(cx, inner, !outcome);
    }
    let ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), left, right) = &test.kind else {
        return Some((halved_value(test)?, cx.build.int(outcome.into())));
    };
    let sides = [(left, right), (right, left)];
    let (value, other) = sides.into_iter().find_map(|(a, b)| Some((halved_value(a)?, b)))?;
    match (*op == BinaryOp::Eq) == outcome {
        true => Some((value, halved_value(other).unwrap_or(other).clone())),
        false => matches!(other.without_implicit_casts().kind, ExprKind::Int(0))
            .then(|| (value, cx.build.int(1))),
    }
}

/// The `x` of `x % 2` or `x & 1`.
fn halved_value(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Binary(op, value, by) = &expr.without_implicit_casts().kind else { return None };
    let by = &by.without_implicit_casts().kind;
    matches!((op, by), (BinaryOp::Rem, ExprKind::Int(2)) | (BinaryOp::BitAnd, ExprKind::Int(1)))
        .then_some(value)
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    fn sweep(test: &str) -> String {
        format!(
            "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) if ({test}) a[i * n + j] = 0;"
        )
    }

    #[test]
    fn the_loop_starts_at_its_colour() {
        insta::assert_snapshot!(rewritten(&[PASS], "", &sweep("(i + j) % 2 == m")), @r"
        for (i32 i = 1; i < n; i++)
            for (i32 j = 1 + ((1 + (m + i)) & 1); j < n; j += 2)
                if (((i + j) % 2) == m)
                    a[(i * n) + j] = 0;
        ");
    }

    #[test]
    fn both_parities_may_differ_from_a_variable() {
        assert_eq!(refusal(&PASS, "", &sweep("(i + j) % 2 != m")), "no inner loop tests a parity");
    }
}
