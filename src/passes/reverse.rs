//! Makes the parallel loops that count down by one count up, as the tuned kernels need.

use super::algebra::Algebra;
use super::shape::{body_at, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::calls::reduction_code;
use crate::analysis::canonical::Canonical;
use crate::analysis::sites::Arrival;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "reverse", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let counts_down = |level: &usize| loop_at(form, *level).is_some_and(|(_, it)| !it.ascends());
    let levels: Vec<_> = (0..form.depth).filter(counts_down).collect();
    require(!levels.is_empty(), "no parallel loop counts down")?;
    require(cx.site.arrival() != Arrival::Chunked, "each thread has bounds of its own")?;
    // The planner sees every other sign of the order, but not how a combiner breaks ties.
    let has_combiner = cx.site.construct.is_some_and(|it| !reduction_code(it).is_empty());
    require(!has_combiner, "a declared reduction may show the order")?;
    levels.into_iter().try_fold(form.clone(), |form, level| reverse_level(cx, &form, level))
}

fn loop_at(form: &Form, level: usize) -> Option<(&Stmt, Canonical<'_>)> {
    let stmt = body_at(&form.code, level)?.unwrapped();
    Some((stmt, Canonical::of(stmt)?))
}

fn reverse_level(cx: &Context, form: &Form, level: usize) -> Rewritten {
    let (stmt, down) = loop_at(form, level).ok_or(Unproven("the loops are not nested"))?;
    require(down.step.is_none() && down.subtracts, "the step is not one")?;
    require(cannot_wrap(cx, &down), "the counter may wrap")?;
    require(has_steady_range(cx, form, &down), "its range is not known to be fixed")?;
    let mut guards = form.guards.clone();
    let first = match down.includes_bound() {
        true => cx.build.copy(down.bound),
        false => successor(cx, down.bound, &mut guards),
    };
    let end = successor(cx, down.first, &mut guards);
    let code = with_replaced(&form.code, stmt.id, &count_up(cx, &down, [first, end]));
    Ok(Form { code, guards, order: Order::ToProve, ..form.clone() })
}

/// A wider bound might not fit into the counter, which is to start there.
fn cannot_wrap(cx: &Context, down: &Canonical) -> bool {
    let ty = &cx.program[down.var].ty;
    let overflow_wraps = cx.program.units.iter().any(|it| it.semantics.overflow_wraps);
    [Type::INT, Type::LONG].contains(ty) && *ty == down.bound.ty && !overflow_wraps
}

fn has_steady_range(cx: &Context, form: &Form, down: &Canonical) -> bool {
    let mut algebra = Algebra::new(cx, &form.code);
    let range = algebra.range(down);
    range.is_some_and(|it| algebra.is_invariant(&it.first) && algebra.is_invariant(&it.end))
}

/// `value + 1`. It keeps the user's expression, since a reordered sum could overflow on the way.
fn successor(cx: &Context, value: &Expr, guards: &mut Vec<Expr>) -> Expr {
    let build = cx.build;
    if let ExprKind::Binary(BinaryOp::Sub, left, right) = &value.kind
        && literal(cx, right) == Some(1)
    {
        return build.copy(left);
    }
    if let Some(number) = literal(cx, value).filter(|it| it.abs() < i32::MAX.into()) {
        return build.convert(build.int(number + 1), &value.ty);
    }
    guards.push(room_above(build, value));
    build.binary(BinaryOp::Add, build.copy(value), build.int(1))
}

/// Named constants do not count, as the output may be built with other values of them.
fn literal(cx: &Context, value: &Expr) -> Option<i128> {
    let is_named =
        |it: &Expr| matches!(it.kind, ExprKind::Named(..) | ExprKind::SizeOf(_) | ExprKind::Var(_));
    cx.program.constant_int(value).filter(|_| !Node::Expr(value).any_expr(is_named))
}

/// Negative at the top of the value's type. Halves keep the difference itself from overflowing.
fn room_above(build: Builder, value: &Expr) -> Expr {
    let greatest = if value.ty == Type::INT { i32::MAX.into() } else { i128::from(i64::MAX) };
    let half = build.binary(BinaryOp::Div, build.copy(value), build.int(2));
    build.binary(BinaryOp::Sub, build.int(greatest / 2 - 1), half)
}

/// A counter from outside stays there, so that the planner sees whether its last value is used.
fn count_up(cx: &Context, down: &Canonical, [first, end]: [Expr; 2]) -> Stmt {
    let mut up = cx.build.count(down.var, [first.clone(), end], down.body.clone());
    if let (StmtKind::For(header), false) = (&mut up.kind, down.declares_var) {
        header.init = cx.build.assign(cx.build.var(down.var), first);
    }
    up
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    #[test]
    fn a_loop_down_to_zero_counts_up() {
        let code = "for (int i = n - 1; i >= 0; i--) c[i] = a[i];";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = 0; i < n; i++)
            c[i] = a[i];
        ");
    }

    #[test]
    fn an_excluded_bound_moves_both_ends() {
        let code = "for (int i = n; i > m; i--) c[i] = a[i];";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = m + 1; i < (n + 1); i++)
            c[i] = a[i];
        ");
    }

    #[test]
    fn other_loops_stay() {
        for (header, reason) in [
            ("int i = 0; i < n; i++", "no parallel loop counts down"),
            ("int i = n; i > 0; i -= 2", "the step is not one"),
            ("unsigned i = n; i > 0; i--", "the counter may wrap"),
            ("short i = n; i > 0; i--", "the counter may wrap"),
            ("int i = n; i > (long)m; i--", "the counter may wrap"),
            ("int i = n; i > (int)c[1]; i--", "its range is not known to be fixed"),
        ] {
            assert_eq!(refusal(&PASS, "", &format!("for ({header}) c[i] = 0;")), reason);
        }
    }
}
