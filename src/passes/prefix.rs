//! Turns a prefix sum that is carried through memory, as in `start[c + 1] = start[c] + count[c]`, into a
//! running sum in a scalar. No iteration then reads what another has stored.

use itertools::Itertools;

use super::algebra::Algebra;
use super::shape::{prepend, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::is_pure;
use crate::analysis::idioms::same;
use crate::analysis::poly::Atom;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "running sum", run };

const NO_PREFIX: Unproven = Unproven("it is no prefix sum of integers");

/// `stmt` stores `value` in `element`. One of its terms is the `previous` element.
struct Recurrence<'s> {
    stmt: &'s Stmt,
    element: &'s Expr,
    previous: Expr,
    value: Expr,
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (build, sweep) = (cx.build, Canonical::of(&form.code).ok_or(NO_PREFIX)?);
    let mut algebra = Algebra::new(cx, &form.code);
    let is_plain = algebra.range(&sweep).is_some_and(|it| it.ascends)
        && algebra.is_unchanged(sweep.first)
        && !sweep.body.jumps_out();
    require(is_plain, "it does not count up by one")?;
    let mut found = sweep.body.as_list().iter();
    let found = found.find_map(|it| recurrence(cx, &mut algebra, sweep.var, it));
    let Recurrence { stmt, element, previous, mut value } = found.ok_or(NO_PREFIX)?;
    require(is_only_store(cx, sweep.body, element), "its elements may be set twice")?;

    // The terms alone may overflow where their sum with the first element does not.
    let Type::Int(int) = element.ty else { return Err(NO_PREFIX) };
    let so_far = build.temporary("so_far", Type::Int(IntType { signed: false, ..int }));
    let mut start = previous.clone();
    NodeMut::Expr(&mut start).edit_exprs(|it| {
        if it.as_var() == Some(sweep.var) {
            *it = sweep.first.clone();
        }
    });
    let sum = || build.binary(BinaryOp::Add, build.copy(&start), build.var(so_far));
    NodeMut::Expr(&mut value).edit_exprs(|it| {
        if it.id == previous.id {
            *it = build.convert(build.int(0), &it.ty);
        }
    });
    let add =
        build.update(BinaryOp::Add, build.var(so_far), build.cast(value, &cx.program[so_far].ty));
    let both = build.block(vec![add, build.assign(build.copy(element), sum())]);
    let mut code = with_replaced(&form.code, stmt.id, &both);

    let (before, mut is_used) = (build.temporary("previous", element.ty.clone()), false);
    let body = code.loop_body_mut().ok_or(NO_PREFIX)?;
    body.edit_exprs(|it| {
        if same(it, &previous) {
            (*it, is_used) = (build.var(before), true);
        }
    });
    prepend(build, body, Vec::from_iter(is_used.then(|| build.declare(before, Some(sum())))));
    let scalars = Scalars { running: vec![so_far], ..form.scalars.clone() };
    Ok(Form { code, scalars, needs_no_alias: true, ..form.clone() })
}

fn recurrence<'s>(
    cx: &Context,
    algebra: &mut Algebra,
    counter: VarId,
    stmt: &'s Stmt,
) -> Option<Recurrence<'s>> {
    let StmtKind::Expr(store) = &stmt.kind else { return None };
    let (element, value) = if let ExprKind::Assign(element, value) = &store.kind {
        (&**element, (**value).clone())
    } else {
        let ExprKind::Update { op: BinaryOp::Add, target, value, .. } = &store.kind else {
            return None;
        };
        (&**target, cx.build.binary(BinaryOp::Add, cx.build.copy(target), (**value).clone()))
    };
    let ExprKind::Index(array, index) = &element.kind else { return None };
    let bytes = cx.program.size_of(&element.ty).filter(|it| *it >= 4)?;
    let at = algebra.value(index)?;
    let (step, rest) = at.linear_in(&Atom::Var(counter))?;
    let is_plain = step.as_constant() == Some(1)
        && algebra.is_invariant(&rest)
        && algebra.is_unchanged(array)
        && is_pure(cx.program, &value);
    let mut is_previous = |term: &&Expr| {
        matches!(&term.kind, ExprKind::Index(own, index)
            if same(own, array) && algebra.value(index) == Some(&at + -1))
    };
    let terms = added_terms(&value, bytes).into_iter().filter(|_| is_plain);
    let previous = terms.filter(|it| is_previous(it)).exactly_one().ok()?.clone();
    Some(Recurrence { stmt, element, previous, value })
}

/// The terms that a sum adds, in integers of at least so many bytes.
fn added_terms(sum: &Expr, bytes: u64) -> Vec<&Expr> {
    if !matches!(sum.ty, Type::Int(int) if u64::from(int.bytes) >= bytes) {
        Vec::new()
    } else if let ExprKind::Binary(BinaryOp::Add, left, right) = &sum.kind {
        [added_terms(left, bytes), added_terms(right, bytes)].concat()
    } else if let ExprKind::Binary(BinaryOp::Sub, value, _) | ExprKind::Cast { value, .. } =
        &sum.kind
    {
        added_terms(value, bytes)
    } else {
        vec![sum]
    }
}

/// Whether all other stores go to arrays of other names, which the launcher finds to lie apart.
fn is_only_store(cx: &Context, body: &Stmt, element: &Expr) -> bool {
    let algebra = Algebra::new(cx, body);
    let name = |place: &Expr| {
        let array = place.subscripted();
        let field = if let ExprKind::Member { record, field, .. } = array.kind {
            Some((record, field))
        } else {
            None
        };
        let is_named = array.as_var().is_some() || field.is_some();
        (is_named && !place.rows().is_empty() && algebra.is_unchanged(array))
            .then(|| (array.as_var(), field))
    };
    let may_store_there = |it: &Expr| {
        let place = it.written_place().filter(|it| it.is_in_memory() && it.id != element.id);
        place.is_some_and(|it| name(it).is_none_or(|own| Some(own) == name(element)))
            || matches!(it.kind, ExprKind::Call(..)) && !is_pure(cx.program, it)
            || matches!(it.kind, ExprKind::AddressOf(_))
    };
    name(element).is_some() && !Node::Stmt(body).any_expr(may_store_there)
}
