//! Fuses the inner loops of a body into one nest, with the edge cases that were peeled off by hand.
//!
//! A statement that updates `a[j][1]` beside loops that update `a[j][i]` becomes a loop in which `i`
//! is only 1. All are then loops over `i`, and each of its values can have a thread.

use super::algebra::{Algebra, Range};
use super::interchange::{bring_out, named};
use super::shape::{any_stmt, body_at, drop_dead_definitions, is_tiny, outermost, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::idioms::same;
use crate::analysis::poly::{Atom, Poly};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "unpeel and fuse", run };

const MOST_LOOPS: usize = 3;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (mut form, mut has_fused) = (form.clone(), false);
    while form.depth < MOST_LOOPS {
        let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
        let loops = outermost(body, |it| it.is_loop() && !is_tiny(cx.program, it));
        let Some(counter) = loops.first().and_then(|it| Canonical::of(it)) else { break };
        let name = &cx.program[counter.var].name;
        let whole = Form { code: unpeeled(cx, &form, body, counter.var), ..form.clone() };
        has_fused |=
            body_at(&whole.code, form.depth).is_some_and(|it| named(cx, it, name).len() > 1);
        form = bring_out(cx, &whole, form.depth, name)?;
    }
    require(has_fused, "no two loops inside count alike")?;
    drop_dead_definitions(cx, &mut form.code);
    Ok(form)
}

/// An array that the loops write, with the subscript that is `counter + start`.
struct Slicing<'s> {
    array: &'s Expr,
    dimension: usize,
    start: Poly,
}

fn slicing_of<'a>(slicings: &'a [Slicing], place: &Expr) -> Option<&'a Slicing<'a>> {
    slicings.iter().find(|it| same(it.array, place.subscripted()))
}

/// The nest, with a loop like that of `counter` round each statement of `body` that needs one.
fn unpeeled(cx: &Context, form: &Form, body: &Stmt, counter: VarId) -> Stmt {
    let loops = named(cx, body, &cx.program[counter].name);
    let around = |stmt: &Stmt| loops.iter().find(|it| any_stmt(it, |it| it.id == stmt.id));
    let (mut algebra, mut slicings) = (Algebra::new(cx, &form.code), Vec::new());
    algebra.walk(body, &mut |algebra, stmt| {
        slicings.extend(around(stmt).and_then(|it| slicing(algebra, stmt, Canonical::of(it)?.var)));
    });
    let (mut algebra, mut code) = (Algebra::new(cx, &form.code), form.code.clone());
    algebra.walk(body, &mut |algebra, stmt| {
        let looped = around(stmt).is_none().then(|| as_loop(cx, algebra, stmt, counter, &slicings));
        looped.flatten().into_iter().for_each(|it| code = with_replaced(&code, stmt.id, &it));
    });
    // A value that holds only under a guard would name the wrong iteration.
    if algebra.guards().is_empty() { code } else { form.code.clone() }
}

fn place_set(stmt: &Stmt) -> Option<&Expr> {
    let StmtKind::Expr(expr) = &stmt.kind else { return None };
    expr.written_place()
}

fn slicing<'s>(algebra: &mut Algebra, stmt: &'s Stmt, counter: VarId) -> Option<Slicing<'s>> {
    let place = place_set(stmt)?;
    place.subscripts().into_iter().enumerate().find_map(|(dimension, index)| {
        let (step, start) = algebra.value(index)?.linear_in(&Atom::Var(counter))?;
        (step.as_constant() == Some(1)).then(|| Slicing {
            array: place.subscripted(),
            dimension,
            start,
        })
    })
}

/// `stmt` in a loop of one iteration, whose counter stands in the subscripts that choose that one.
fn as_loop(
    cx: &Context,
    algebra: &mut Algebra,
    stmt: &Stmt,
    like: VarId,
    slicings: &[Slicing],
) -> Option<Stmt> {
    let place = place_set(stmt)?;
    let Slicing { dimension, start, .. } = slicing_of(slicings, place)?;
    let only = &algebra.value(place.subscripts().get(*dimension)?)? - start;
    let sets_scalar = assigned_in(Node::Stmt(stmt)).iter().any(|it| cx.program[*it].ty.is_scalar());
    (algebra.is_invariant(&only) && !sets_scalar).then_some(())?;
    let counter = cx.build.namesake(like, cx.program[like].ty.clone());
    let was_counter = algebra.value(&cx.build.var(like)).as_ref() == Some(&only);
    let mut body = stmt.clone();
    body.edit_exprs(|expr| {
        let slicing = slicing_of(slicings, expr).filter(|it| it.dimension + 1 == expr.rows().len());
        let start = slicing.map(|it| &it.start);
        if let (Some(start), ExprKind::Index(_, index)) = (start, &mut expr.kind)
            && algebra.value(index) == Some(start + &only)
        {
            **index = algebra.spell(&(start + &Poly::atom(Atom::Var(counter))), &index.ty);
        }
    });
    if was_counter {
        body.rename(like, counter);
    }
    let range = Range { end: &only + 1, first: only, ascends: true };
    Some(algebra.count(counter, &range, body))
}

#[cfg(test)]
mod tests {
    use super::super::testing::rewritten;
    use super::PASS;

    #[test]
    fn an_edge_becomes_an_iteration_of_its_loop() {
        let code = "for (int k = 0; k < n; k++) { c[k * m] = 1;
            for (int i = 1; i < m; i++) c[k * m + i] = a[i]; }";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 k = 0; k < n; k++)
            for (i32 i = 0; i < ((1 > m) ? 1 : m); i++)
                if (i == 0)
                    c[(m * k) + i] = 1;
                if ((i >= 1) && (i < m))
                    c[(k * m) + i] = a[i];
        ");
    }
}
