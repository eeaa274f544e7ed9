//! Computes the induction variables of inner loops from their counters, as `p[j]` does for `*p++`.
//! No iteration then needs a value from the one before it.

use itertools::Itertools;

use super::algebra::Algebra;
use super::increments::{is_straight, sure_increments, take_last_increment};
use super::shape::{body_at, flatten, outermost, prepend, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::{Canonical, increment};
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::idioms::holds;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "substitute induction variables", run };

/// Inner loops come first, since what they add in all is a step of the loop around them.
fn run(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let mut loops = Vec::new();
    Node::Stmt(body).each_stmt(|it| {
        let stepped = Canonical::of(it).map(|it| stepped_in(it.body)).unwrap_or_default();
        loops.extend(stepped.into_iter().map(|var| (it.id, var)));
    });
    let (mut code, mut has_changed) = (form.code.clone(), false);
    for (id, var) in loops.into_iter().rev().filter(|it| cx.is_local_scalar(it.1, &form.code)) {
        let closed = outermost(&code, |it| it.id == id).pop();
        if let Some(closed) = closed.and_then(|it| substituted(cx, &code, it, var)) {
            (code, has_changed) = (with_replaced(&code, id, &closed), true);
        }
    }
    require(has_changed, "no inner loop has one")?;
    flatten(cx.build, &mut code);
    Ok(Form { code, ..form.clone() })
}

/// The outer integers and pointers that `body` changes only by increments.
fn stepped_in(body: &Stmt) -> Vec<VarId> {
    let (declared, mut writes) = (declared_in(Node::Stmt(body)), Vec::new());
    Node::Stmt(body).each_expr(|it| {
        let place = it.written_place().filter(|it| it.ty.is_integer() || it.ty.is_pointer());
        writes.extend(place.and_then(Expr::as_var).map(|var| (var, increment(it, var).is_some())));
    });
    let writes = writes.into_iter().into_grouping_map().fold(true, |all, _, it| all && it);
    writes
        .into_iter()
        .filter(|it| it.1 && !declared.contains(&it.0))
        .map(|it| it.0)
        .sorted()
        .collect()
}

fn substituted(cx: &Context, nest: &Stmt, stmt: &Stmt, var: VarId) -> Option<Stmt> {
    let form = Canonical::of(stmt).filter(|it| is_straight(it.body))?;
    let algebra = Algebra::new(cx, stmt);
    let counts = !assigned_in(Node::Stmt(form.body)).contains(&form.var)
        && algebra.is_register(form.var)
        && form.header_exprs().all(|it| algebra.is_unchanged(it));
    let step = step_of(cx, &algebra, form.body, var).filter(|_| counts)?;
    let is_dead = cx.ends_with_loop(var, stmt, nest);
    let last = if is_dead { None } else { Some(last_value(cx, &form, var, &step)?) };
    let offset = times(cx, var, iteration_number(cx, &form)?, &step);
    let mut closed = stmt.clone();
    *closed.loop_body_mut()? = starting_from(cx, form.body, var, &offset);
    Some(cx.build.block([closed].into_iter().chain(last).collect()))
}

/// What one iteration adds to `var`, in the type of its offsets.
fn step_of(cx: &Context, algebra: &Algebra, body: &Stmt, var: VarId) -> Option<Expr> {
    let (build, own, mut writes) = (cx.build, &cx.program[var].ty, 0);
    Node::Stmt(body).each_expr(|it| {
        writes += usize::from(it.written_place().and_then(Expr::as_var) == Some(var));
    });
    let (sure, ty) = (sure_increments(body, var), if own.is_pointer() { &Type::LONG } else { own });
    let Type::Int(int) = ty else { return None };
    (sure.len() == writes && int.bytes >= 4).then_some(())?;
    let amount = |it: &Expr| {
        let (amount, subtracts) = increment(it, var)?;
        let amount = amount.map_or(build.int(1), |it| build.copy(it.without_implicit_casts()));
        // A signed variable may wrap by a conversion, which a product must not.
        let is_exact = own.is_pointer() || !int.signed || holds(ty, &amount.ty);
        (is_exact && amount.ty.is_integer() && algebra.is_unchanged(&amount)).then_some(())?;
        let amount = build.convert(amount, ty);
        Some(if subtracts { build.binary(BinaryOp::Sub, build.int(0), amount) } else { amount })
    };
    let amounts = sure.into_iter().map(amount).collect::<Option<Vec<_>>>()?;
    amounts.into_iter().reduce(|a, b| build.binary(BinaryOp::Add, a, b))
}

/// How many iterations came before the present one.
fn iteration_number(cx: &Context, form: &Canonical) -> Option<Expr> {
    let (build, step) = (cx.build, form.constant_step(cx.program).filter(|it| *it != 0)?);
    (cx.program.size_of(&form.first.ty)? >= 4).then_some(())?;
    let distance = distance(cx, form, build.var(form.var), step > 0);
    Some(match step.abs() {
        1 => distance,
        size => build.binary(BinaryOp::Div, distance, build.int(size)),
    })
}

/// From the loop's first value to another. Between two `int`s of any sign, it may need a `long`.
fn distance(cx: &Context, form: &Canonical, to: Expr, ascends: bool) -> Expr {
    let (build, first) = (cx.build, cx.build.copy(form.first));
    let wide = |it: Expr| if it.ty == Type::INT { build.cast(it, &Type::LONG) } else { it };
    match (ascends, &form.first.without_implicit_casts().kind) {
        (true, ExprKind::Int(0)) => to,
        (true, ExprKind::Int(1..)) => build.binary(BinaryOp::Sub, to, first),
        (true, _) => build.binary(BinaryOp::Sub, wide(to), first),
        (false, _) => build.binary(BinaryOp::Sub, wide(first), to),
    }
}

/// The statement that adds all steps at once. It also runs after an empty loop, so it may load nothing.
fn last_value(cx: &Context, form: &Canonical, var: VarId, step: &Expr) -> Option<Stmt> {
    let may_fault = |it: &Expr| {
        it.is_in_memory() || matches!(it.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..))
    };
    let is_plain = form.step.is_none()
        && form.ascends() != form.subtracts
        && form.bound.ty == form.first.ty
        && !Node::Expr(step).any_expr(may_fault);
    let build = is_plain.then_some(cx.build)?;
    let mut trips = distance(cx, form, build.copy(form.bound), form.ascends());
    if form.includes_bound() {
        trips = build.binary(BinaryOp::Add, trips, build.int(1));
    }
    let runs = build.binary(form.relation, build.copy(form.first), build.copy(form.bound));
    let all = times(cx, var, build.choose(runs, trips, build.int(0)), step);
    Some(build.assign(build.var(var), build.binary(BinaryOp::Add, build.var(var), all)))
}

/// A pointer can move by an integer of any type, but a product needs that of the offsets.
fn times(cx: &Context, var: VarId, count: Expr, step: &Expr) -> Expr {
    let (build, is_one) = (cx.build, matches!(step.without_casts().kind, ExprKind::Int(1)));
    match (is_one, cx.program[var].ty.is_pointer()) {
        (true, true) => count,
        (true, false) => build.cast(count, &step.ty),
        (false, _) => build.binary(BinaryOp::Mul, build.cast(count, &step.ty), build.copy(step)),
    }
}

/// The body with `var + offset` for `var`. If it sees some of its own steps, it makes them on a copy.
fn starting_from(cx: &Context, body: &Stmt, var: VarId, offset: &Expr) -> Stmt {
    let (build, mut stmts) = (cx.build, body.as_list().to_vec());
    take_last_increment(&mut stmts, var);
    let moved = |start| build.binary(BinaryOp::Add, start, build.copy(offset));
    let mut body = build.block(stmts);
    if assigned_in(Node::Stmt(&body)).contains(&var) {
        let own =
            build.temporary(&format!("{}_here", cx.program[var].name), cx.program[var].ty.clone());
        body.rename(var, own);
        prepend(build, &mut body, vec![build.declare(own, Some(moved(build.var(var))))]);
        return body;
    }
    body.edit_exprs(|expr| {
        if expr.as_var() == Some(var) {
            expr.kind = moved(build.copy(expr)).kind;
        } else if let ExprKind::Deref(pointer) = &expr.kind
            && let ExprKind::Binary(BinaryOp::Add, start, by) = &pointer.kind
        {
            expr.kind = ExprKind::Index(start.clone(), by.clone());
        }
    });
    body
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    #[test]
    fn walking_pointers_become_subscripts() {
        let code = "for (int i = 0; i < n; i++) { double *from = a + i, *to = b + i * m;
            for (int j = 0; j < m; j++) { *to++ = *from; from += n; } }";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = 0; i < n; i++)
            f64* from = a + i, f64* to = b + (i * m);
            for (i32 j = 0; j < m; j++)
                to[j] = from[i64(j) * n];
        ");
    }

    #[test]
    fn an_index_runs_on_through_two_loops() {
        let code = "for (int i = 0; i < n; i++) { int at = i * 2 * m * m;
            for (int j = 0; j < m; j++) for (int k = 0; k < m; k++) { b[at++] = j; b[at++] = k; } }";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = 0; i < n; i++)
            i32 at = ((i * 2) * m) * m;
            for (i32 j = 0; j < m; j++)
                for (i32 k = 0; k < m; k++)
                    i32 at_here = (at + (j * (((0 < m) ? m : 0) * (1 + 1)))) + (k * (1 + 1));
                    b[at_here++] = j;
                    b[at_here] = k;
        ");
    }

    #[test]
    fn a_step_under_a_test_stays() {
        let code = "for (int i = 0; i < n; i++) { int at = i * m;
            for (int j = 0; j < m; j++) a[j] > 0 && (b[at++] = j); }";
        assert_eq!(refusal(&PASS, "", code), "no inner loop has one");
    }
}
