//! Keeps in a register the element of an array that only carries a value from one fused loop to the next.
//! The fused loops must be proven independent with the array, before this takes it away.

use rustc_hash::FxHashSet;

use super::algebra::Algebra;
use super::shape::{arrays_written, body_at, prepend, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::Effects;
use crate::analysis::idioms::{mentions, same};
use crate::analysis::liveness::Liveness;
use crate::analysis::outside::Outside;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "contract temporaries", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let old = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let effects = Effects::of(cx.facts, &[Node::Stmt(old)]);
    require(effects.callees.is_empty(), "a callee may use any array")?;
    let algebra = Algebra::new(cx, &form.code);
    let counters =
        (0..form.depth).filter_map(|at| Canonical::of(body_at(&form.code, at)?.unwrapped()));
    let counters: Vec<_> = counters.map(|it| it.var).collect();
    let varies = |it: &Expr| match it.as_var() {
        Some(var) => !(it.ty.is_array() || counters.contains(&var) || algebra.is_steady(var)),
        None => matches!(it.kind, ExprKind::Call(..)) || (it.is_in_memory() && it.ty.is_scalar()),
    };
    let mut contracted = None;
    for array in arrays_written(old).into_iter().filter(|it| !cx.is_own(*it, &form.code)) {
        let places = elements(old, array);
        let Some(place) = places.first().filter(|first| places.iter().all(|it| same(it, first)))
        else {
            continue;
        };
        let mut operands = place.subscripts().into_iter().chain([place.subscripted()]);
        let is_one_element = places.len() == mentions(&form.code, array)
            && !operands.any(|it| Node::Expr(it).any_expr(varies));
        let body = is_one_element
            .then(|| with_register(cx, contracted.as_ref().unwrap_or(old), array, place));
        contracted = body.flatten().filter(|_| is_unseen(cx, array)).or(contracted);
    }
    let body = contracted.ok_or(Unproven("no array only passes values on"))?;
    Ok(Form { code: with_replaced(&form.code, old.id, &body), ..form.clone() })
}

fn elements(code: &Stmt, array: VarId) -> Vec<&Expr> {
    let mut places = Vec::new();
    Node::Stmt(code).each_expr(|it| {
        places.extend(
            (it.ty.is_arithmetic() && it.subscripted().as_var() == Some(array)).then_some(it),
        )
    });
    places
}

/// `None` if `body` may read the element before it sets it, or takes its address.
fn with_register(cx: &Context, body: &Stmt, array: VarId, place: &Expr) -> Option<Stmt> {
    let own = cx.build.temporary(&format!("{}_here", cx.program[array].name), place.ty.clone());
    let mut body = body.clone();
    body.edit_exprs(|it| {
        if same(it, place) {
            *it = cx.build.var(own);
        }
    });
    let is_address =
        |it: &Expr| matches!(&it.kind, ExprKind::AddressOf(it) if it.as_var() == Some(own));
    (!Liveness::of(own).is_exposed_in(&body) && !Node::Stmt(&body).any_expr(is_address))
        .then_some(())?;
    prepend(cx.build, &mut body, vec![cx.build.declare(own, None)]);
    Some(body)
}

/// Whether nothing but the site's own uses of `array` reads its memory.
fn is_unseen(cx: &Context, array: VarId) -> bool {
    let (pointers, code) = (&cx.facts.pointers, cx.site.stmt);
    let is_named = cx.program[array].ty.is_array();
    let objects = if is_named { pointers.of_var(array) } else { pointers.var_targets(array) };
    let own: FxHashSet<_> = elements(code, array).iter().map(|it| it.id).collect();
    let is_alias = |it: &Expr| {
        let is_other_place = it.is_in_memory() && !it.ty.is_array() && !own.contains(&it.id);
        (is_other_place && pointers.objects_of(it).may_overlap(&objects))
            || it.arguments().iter().any(|it| it.ty.is_pointer())
    };
    !cx.program[array].is_volatile
        && !Node::Stmt(code).any_expr(is_alias)
        && Outside::of(cx.facts, &objects, cx.site, &own).is_surely_dead()
}
