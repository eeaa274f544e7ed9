//! Takes the directives off inner `simd` loops and nested teams, whose iterations one thread may run in
//! order. The nest can then be tiled like any other.

use std::mem::discriminant;

use super::shape::{body_at, outermost, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, erase_team, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::Effects;
use crate::analysis::idioms::reduction_of;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "erase inner directives", run };

/// They only help a compiler to vectorise.
const HINTS: [&str; 4] = ["aligned", "safelen", "simdlen", "nontemporal"];

fn run(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let mut inner = Vec::new();
    Node::Stmt(body).each_stmt(|it| inner.extend(it.as_construct().map(|_| it.id)));
    let (mut code, mut has_changed) = (form.code.clone(), false);
    for id in inner.into_iter().rev() {
        let stmt = outermost(&code, |it| it.id == id).pop();
        let plain = stmt.and_then(|it| bare_simd(cx, it).or_else(|| nested_loop(cx, &code, it)));
        if let Some(plain) = plain {
            (code, has_changed) = (with_replaced(&code, id, &plain), true);
        }
    }
    require(has_changed, "no inner loop has a directive that can go")?;
    Ok(Form { code, ..form.clone() })
}

/// The loop of a `simd` that gives no variable another meaning than it has without.
fn bare_simd(cx: &Context, stmt: &Stmt) -> Option<Stmt> {
    let construct = stmt.as_construct().filter(|it| it.problem.is_none() && !it.skipped)?;
    let code = construct.body.as_ref()?.unwrapped();
    let is_idle = |clause: &Clause| {
        if let Clause::Reduction { op, items, inscan: false } = clause {
            let op_of = |it: &Item| reduction_of(cx.program, code, it.base.as_var()?);
            return items.iter().all(|it| {
                it.base.ty.is_arithmetic()
                    && op_of(it).is_some_and(|it| discriminant(&it) == discriminant(op))
            });
        }
        matches!(clause, Clause::Collapse(_))
            || matches!(clause, Clause::Other { name, .. } if HINTS.contains(&&**name))
    };
    let is_simd = construct.leaves.iter().all(|it| it.kind == LeafKind::Simd);
    let has_own_counter = Canonical::of(code).is_some_and(|it| cx.is_local_scalar(it.var, code));
    (is_simd && has_own_counter && construct.clauses().all(is_idle)).then(|| code.clone())
}

/// The loop of a nested `parallel for`, which nothing can tell from a team of one.
fn nested_loop(cx: &Context, nest: &Stmt, stmt: &Stmt) -> Option<Stmt> {
    let construct = stmt.as_construct().filter(|it| it.has(LeafKind::Parallel))?;
    let mut listed = construct.clauses().flat_map(Clause::privatised);
    let callees = Effects::of(cx.facts, &[Node::Stmt(stmt)]).callees;
    let bodies = callees.iter().flat_map(|it| &cx.program[*it].definition).map(|it| &it.body);
    let asks = |it: &Stmt| Node::Stmt(it).any_expr(|it| super::inline::asks_openmp(cx.program, it));
    let is_plain =
        listed.all(|it| cx.program[it].ty.is_scalar()) && !bodies.chain([stmt]).any(asks);
    is_plain.then(|| erase_team::plain_loop(cx, nest, stmt, false).ok())?
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    fn row_sums(directive: &str) -> String {
        format!(
            "for (int i = 0; i < n; i++) {{ double s = 1, t = 2;\n#pragma omp {directive}
            for (int j = 0; j < m; j++) {{ t = a[j]; s += t; }} b[i] = s + t; }}"
        )
    }

    #[test]
    fn a_simd_sum_is_a_plain_sum() {
        insta::assert_snapshot!(rewritten(&[PASS], "", &row_sums("simd reduction(+:s)")), @r"
        for (i32 i = 0; i < n; i++)
            f64 s = 1, f64 t = 2;
            for (i32 j = 0; j < m; j++)
                t = a[j];
                s += t;
            b[i] = s + t;
        ");
    }

    #[test]
    fn a_private_variable_of_a_team_stays_apart() {
        let code = row_sums("parallel for reduction(+:s) private(t)");
        insta::assert_snapshot!(rewritten(&[PASS], "", &code), @r"
        for (i32 i = 0; i < n; i++)
            f64 s = 1, f64 t = 2;
            for (i32 j = 0; j < m; j++)
                f64 t;
                t = a[j];
                s += t;
            b[i] = s + t;
        ");
    }

    #[test]
    fn a_private_variable_keeps_its_simd() {
        let code = row_sums("simd reduction(+:s) private(t)");
        assert_eq!(refusal(&PASS, "", &code), "no inner loop has a directive that can go");
    }
}
