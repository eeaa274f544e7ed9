//! Gives inner loops the header of a loop that counts: a `while` whose body ends with the step, and a
//! `for` with more than its counter in its header.

use itertools::Itertools;

use super::algebra::Algebra;
use super::increments::{is_straight, take_last_increment};
use super::shape::{declares, expand_stmts, inner_code, split_declarations};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::idioms::{comma_parts, mentions};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "count", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (mut code, mut has_changed) = (form.code.clone(), false);
    expand_stmts(cx.build, inner_code(&mut code, form.depth)?, &mut |stmt| {
        let counted = counted(cx, &form.code, stmt).or_else(|| countdown(cx, &form.code, stmt));
        has_changed |= counted.is_some();
        counted
    });
    require(has_changed, "no inner loop can be made to count")?;
    split_declarations(cx.build, &mut code);
    code.edit_stmts(|it| {
        if let StmtKind::Block(stmts) = &mut it.kind {
            (0..stmts.len()).for_each(|at| _ = restore_start(cx, &form.code, &mut stmts[..=at]));
        }
    });
    Ok(Form { code, ..form.clone() })
}

/// A loop as `before; while (test) { body }`.
struct AsWhile<'s> {
    before: Vec<Stmt>,
    test: &'s Expr,
    body: Vec<Stmt>,
}

fn counted(cx: &Context, nest: &Stmt, stmt: &Stmt) -> Option<Vec<Stmt>> {
    let plain = as_while(cx, stmt).filter(|_| Canonical::of(stmt).is_none())?;
    let ExprKind::Binary(_, left, right) = &plain.test.without_implicit_casts().kind else {
        return None;
    };
    let compared = [left, right].into_iter().filter_map(|it| it.without_implicit_casts().as_var());
    let mut own = compared.filter(|it| cx.is_local_scalar(*it, nest));
    let counted = own.find_map(|counter| with_counter(cx, &plain, counter))?;
    Some([plain.before, counted].concat())
}

/// `while (left--)` and `while (left-- > 0)`, where nothing else needs the count.
fn countdown(cx: &Context, nest: &Stmt, stmt: &Stmt) -> Option<Vec<Stmt>> {
    let StmtKind::While { test, body } = &stmt.kind else { return None };
    let is_zero = |it: &Expr| matches!(it.without_implicit_casts().kind, ExprKind::Int(0));
    let (relation, step) = if let ExprKind::Binary(op @ (BinaryOp::Gt | BinaryOp::Ne), step, end) =
        &test.without_implicit_casts().kind
    {
        is_zero(end).then(|| (op.mirrored(), &**step))?
    } else {
        (BinaryOp::Ne, test)
    };
    let ExprKind::Step { target, by: -1, postfix: true } = &step.without_implicit_casts().kind
    else {
        return None;
    };
    let (build, left) = (cx.build, target.as_var()?);
    let is_plain = [Type::INT, Type::LONG, Type::SIZE].contains(&target.ty)
        && mentions(body, left) == 0
        && !body.holds_label()
        && cx.ends_with_loop(left, stmt, nest);
    let done = is_plain.then(|| build.temporary("done", target.ty.clone()))?;
    let mut counted = build.count(done, [build.int(0), build.var(left)], (**body).clone());
    // A negative count is no limit, unless it is tested with `>`.
    if let StmtKind::For(header) = &mut counted.kind {
        header.test = Some(build.binary(relation, build.var(done), build.var(left)));
    }
    Some(vec![counted])
}

fn as_while<'s>(cx: &Context, stmt: &'s Stmt) -> Option<AsWhile<'s>> {
    let each = |it: &Expr| {
        comma_parts(it).into_iter().map(|it| cx.build.evaluate(it.clone())).collect_vec()
    };
    let (before, test, body, next) = if let StmtKind::While { test, body } = &stmt.kind {
        (Vec::new(), test, &**body, Vec::new())
    } else {
        let StmtKind::For(header) = &stmt.kind else { return None };
        let init = &header.init;
        let before =
            if let StmtKind::Expr(all) = &init.kind { each(all) } else { vec![init.clone()] };
        (before, header.test.as_ref()?, &header.body, header.next.iter().flat_map(each).collect())
    };
    is_straight(body).then(|| AsWhile { before, test, body: [body.as_list(), &next].concat() })
}

/// The counter starts from a copy of itself, since a header may not read it before the loop.
fn with_counter(cx: &Context, plain: &AsWhile, counter: VarId) -> Option<Vec<Stmt>> {
    let (build, var, mut body) = (cx.build, &cx.program[counter], plain.body.clone());
    let next = build.copy(&take_last_increment(&mut body, counter)?);
    let body = build.block(body);
    let first = build.temporary(&format!("{}_first", var.name), var.ty.clone());
    let init = build.assign(build.var(counter), build.var(first));
    let header = For { init, test: Some(plain.test.clone()), next: Some(next), body };
    let stmt = build.stmt(StmtKind::For(Box::new(header)));
    // The step now comes after the rest of the body.
    let step = Canonical::of(&stmt)?.step;
    step.is_none_or(|it| Algebra::new(cx, &stmt).is_unchanged(it)).then_some(())?;
    Some(vec![build.declare(first, Some(build.var(counter))), stmt])
}

/// Puts the value itself into the header of the last statement, in the place of its counter's copy.
fn restore_start(cx: &Context, nest: &Stmt, stmts: &mut [Stmt]) -> Option<()> {
    let [before @ .., copy, stmt] = stmts else { return None };
    let (form, (first, value)) = (Canonical::of(stmt)?, copy.as_assignment()?);
    let is_copy = cx.program[first].hidden.is_some() && mentions(stmt, first) == 1;
    (is_copy && form.first.as_var() == Some(first) && value.as_var() == Some(form.var))
        .then_some(())?;
    let at = before.iter().rposition(|it| declares(it, form.var) || mentions(it, form.var) > 0)?;
    let (counter, value) = before[at].as_assignment().filter(|it| it.0 == form.var)?;
    let between = cx.build.block(before[at..].to_vec());
    let is_same = Algebra::new(cx, &between).is_unchanged(value) && !between.holds_label();
    let init = cx.build.assign(cx.build.var(counter), cx.build.copy(value));
    let StmtKind::For(header) = &mut stmt.kind else { return None };
    (is_same && cx.is_local_scalar(counter, nest))
        .then(|| (header.init, copy.kind) = (init, StmtKind::Empty))
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    #[test]
    fn a_step_within_the_last_statement_moves_into_the_header() {
        let code = "for (int i = 0; i < n; i++) { double *p = a + i * m, *end = p + m;
            while (p != end) *p++ = 1; }";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = 0; i < n; i++)
            f64* p = a + (i * m);
            f64* end = p + m;
            f64* p_first = p;
            for (p = p_first; p != end; p++)
                *p = 1;
        ");
    }

    #[test]
    fn continue_would_skip_the_step() {
        let code = "for (int i = 0; i < n; i++) { int j = 0;
            while (j < m) { if (a[i] > 0) { a[i]--; continue; } j++; } }";
        assert_eq!(refusal(&PASS, "", code), "no inner loop can be made to count");
    }
}
