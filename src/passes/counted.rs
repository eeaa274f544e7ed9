//! Gives inner loops the header of a loop that counts: a `while` whose body ends with the step, and a
//! `for` with more than its counter in its header.

use itertools::Itertools;

use super::increments::{is_straight, take_last_increment};
use super::shape::{expand_stmts, inner_code};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::idioms::comma_parts;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "count", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (mut code, mut has_changed) = (form.code.clone(), false);
    expand_stmts(cx.build, inner_code(&mut code, form.depth)?, &mut |stmt| {
        let counted = counted(cx, &form.code, stmt);
        has_changed |= counted.is_some();
        counted
    });
    require(has_changed, "no inner loop can be made to count")?;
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

fn as_while<'s>(cx: &Context, stmt: &'s Stmt) -> Option<AsWhile<'s>> {
    let each = |it: &Expr| {
        comma_parts(it).into_iter().map(|it| cx.build.evaluate(it.clone())).collect_vec()
    };
    let (before, test, body, next) = if let StmtKind::While { test, body } = &stmt.kind {
        (Vec::new(), test, &**body, Vec::new())
    } else {
        let StmtKind::For(header) = &stmt.kind else { return None };
        let before = vec![header.init.clone()];
        (before, header.test.as_ref()?, &header.body, header.next.iter().flat_map(each).collect())
    };
    is_straight(body).then(|| AsWhile { before, test, body: [body.as_list(), &next].concat() })
}

/// The counter starts from a copy of itself, since a header may not read it before the loop.
fn with_counter(cx: &Context, plain: &AsWhile, counter: VarId) -> Option<Vec<Stmt>> {
    let (build, var, mut body) = (cx.build, &cx.program[counter], plain.body.clone());
    let next = build.copy(&take_last_increment(&mut body, counter)?);
    let body = build.block(body);
    let changing = assigned_in(Node::Stmt(&body));
    let reads_changing = |it: &Expr| it.as_var().is_some_and(|var| changing.contains(&var));
    (!Node::Expr(&next).any_expr(reads_changing)).then_some(())?;
    let first = build.temporary(&format!("{}_first", var.name), var.ty.clone());
    let init = build.assign(build.var(counter), build.var(first));
    let header = For { init, test: Some(plain.test.clone()), next: Some(next), body };
    let stmt = build.stmt(StmtKind::For(Box::new(header)));
    Canonical::of(&stmt)?;
    Some(vec![build.declare(first, Some(build.var(counter))), stmt])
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
            f64* p = a + (i * m), f64* end = p + m;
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
