//! Splits an inner loop at the one iteration that writes what all of them read, as in
//! `d[i][j] = min(d[i][j], d[i][k] + d[k][j])`. Those before it and those after it are independent.
//!
//! The iterations keep their order, so any place to split at is right.

use itertools::{Itertools, iproduct};

use super::algebra::Algebra;
use super::increments::is_straight;
use super::shape::{body_at, depth, is_tiny, outermost, size, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::idioms::same;
use crate::analysis::poly::{Atom, Poly};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "split at the pivot", run };

/// The body stands three times afterwards.
const LARGEST_BODY: usize = 200;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let innermost = outermost(body, |it| it.is_loop() && depth(it) == 1).into_iter();
    let splits = innermost.filter_map(|it| Some((it.id, split(cx, &form.code, it)?))).collect_vec();
    require(!splits.is_empty(), "no inner loop writes an element that all its iterations read")?;
    let code = splits.iter().fold(form.code.clone(), |code, it| with_replaced(&code, it.0, &it.1));
    Ok(Form { code, ..form.clone() })
}

fn split(cx: &Context, nest: &Stmt, stmt: &Stmt) -> Option<Stmt> {
    let form = Canonical::of(stmt).filter(|it| size(it.body) <= LARGEST_BODY)?;
    let (ty, mut algebra) = (&cx.program[form.var].ty, Algebra::new(cx, stmt));
    let is_plain = form.relation == BinaryOp::Lt
        && form.constant_step(cx.program) == Some(1)
        && form.bound.ty == *ty
        && !is_tiny(cx.program, stmt)
        && is_straight(form.body)
        && !assigned_in(Node::Stmt(form.body)).contains(&form.var)
        && form.header_exprs().all(|it| algebra.is_unchanged(it))
        && cx.ends_with_loop(form.var, stmt, nest);
    let pivots = is_plain.then(|| pivots(&mut algebra, &form))?;
    let pivot = pivots.into_iter().unique().exactly_one().ok()?;
    let is_before =
        algebra.value(form.first).is_some_and(|it| (&it - &pivot).as_constant() > Some(0));
    let is_after =
        algebra.value(form.bound).is_some_and(|it| (&pivot - &it).as_constant() >= Some(0));
    (!is_before && !is_after).then(|| in_three(cx, &form, &algebra.spell(&pivot, ty)))
}

/// The constants and variables at whose values the counter makes a written element one that is read.
fn pivots(algebra: &mut Algebra, form: &Canonical) -> Vec<Poly> {
    let (mut written, mut used) = (Vec::new(), Vec::new());
    algebra.walk(form.body, &mut |algebra, stmt| {
        let mut element = |it: &'_ Expr| {
            let (base, subscripts) = as_element(it)?;
            let values = subscripts.into_iter().map(|it| algebra.value(it));
            Some((base.clone(), values.collect::<Option<Vec<_>>>()?))
        };
        Node::Stmt(stmt).each_expr(|it| {
            written.extend(it.written_place().and_then(&mut element));
            used.extend(element(it));
        });
    });
    let counter = Poly::atom(Atom::Var(form.var));
    let pairs =
        iproduct!(&written, &used).filter(|(a, b)| same(&a.0, &b.0) && a.1.len() == b.1.len());
    let distances = pairs.filter_map(|((_, to), (_, from))| {
        let distances = to.iter().zip(from).map(|(to, from)| from - to);
        distances.filter(|it| !it.is_zero()).exactly_one().ok()
    });
    let is_plain =
        |it: &Poly| it.as_constant() >= Some(0) || matches!(it.as_atom(), Some(Atom::Var(_)));
    distances
        .map(|it| &it + &counter)
        .filter(|it| is_plain(it) && algebra.is_invariant(it))
        .collect()
}

/// An array and its subscripts, which may be the arguments of an accessor.
fn as_element(place: &Expr) -> Option<(&Expr, Vec<&Expr>)> {
    if let ExprKind::Deref(call) = &place.kind {
        let (object, subscripts) = call.arguments().split_first()?;
        return Some((object.without_casts(), subscripts.iter().collect()));
    }
    Some((place.subscripted(), place.subscripts())).filter(|it| !it.1.is_empty())
}

fn in_three(cx: &Context, form: &Canonical, pivot: &Expr) -> Stmt {
    use BinaryOp::{Add, Ge, Gt, Lt};
    let (build, ty) = (cx.build, &cx.program[form.var].ty);
    let test = |op, a: &Expr, b: &Expr| build.binary(op, build.copy(a), build.copy(b));
    let extreme = |op, a, b| build.choose(test(op, a, b), build.copy(a), build.copy(b));
    let own_body = || {
        let (counter, mut body) =
            (build.namesake(form.var, ty.clone()), build.copy_stmt(form.body));
        body.rename(form.var, counter);
        (counter, body)
    };
    let part = |ends| {
        let (counter, body) = own_body();
        build.count(counter, ends, body)
    };
    let before = part([build.copy(form.first), extreme(Lt, pivot, form.bound)]);
    let (counter, body) = own_body();
    let at_pivot = build.block(vec![build.declare(counter, Some(build.copy(pivot))), body]);
    let next = build.binary(Add, build.copy(pivot), build.int(1));
    let after = part([extreme(Gt, &next, form.first), build.copy(form.bound)]);
    let rest = build.block(vec![build.when(test(Ge, pivot, form.first), at_pivot), after]);
    build.block(vec![before, build.when(test(Lt, pivot, form.bound), rest)])
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    #[test]
    fn the_pivot_runs_between_the_other_iterations() {
        let code =
            "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] /= a[i * n + m];";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = 0; i < n; i++)
            for (i32 j = 0; j < ((m < n) ? m : n); j++)
                a[(i * n) + j] /= a[(i * n) + m];
            if (m < n)
                if (m >= 0)
                    i32 j = m;
                    a[(i * n) + j] /= a[(i * n) + m];
                for (i32 j = ((m + 1) > 0) ? (m + 1) : 0; j < n; j++)
                    a[(i * n) + j] /= a[(i * n) + m];
        ");
    }

    #[test]
    fn a_loop_that_starts_past_the_pivot_stays_whole() {
        let code = "for (int i = 0; i < n; i++) for (int j = m + 1; j < n; j++) a[i * n + j] /= a[i * n + m];";
        let reason = "no inner loop writes an element that all its iterations read";
        assert_eq!(refusal(&PASS, "", code), reason);
    }
}
