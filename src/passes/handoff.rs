//! Removes the flags by which the iterations of a worksharing loop wait for one another.
//!
//! Each iteration waits for the flag of the one before it, raises its own and lowers the other. So
//! they run in their serial order, and leave all flags down. That order is all that the nest keeps.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::algebra::{Algebra, Range};
use super::shape::{any_stmt, expand_stmts, outermost};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::sites::shares_a_loop;
use crate::analysis::stretches::{leads_into, lies_in};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "remove hand-offs", run };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    AwaitPrevious,
    /// It waits until the next iteration has lowered its flag from the loop's last run.
    AwaitOwn,
    RaiseOwn,
    LowerPrevious,
}

struct Handoff<'s> {
    steps: Vec<&'s Stmt>,
    flag: &'s Expr,
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let handoffs = handoffs_in(cx, &form.code);
    require(!handoffs.is_empty(), "no iteration waits for the one before it")?;
    require(handoffs.iter().all(|it| stay_down(cx, it.flag)), "other code uses the flags")?;
    let steps = handoffs.iter().flat_map(|it| &it.steps).map(|it| it.id).collect_vec();
    let mut form = form.clone();
    expand_stmts(cx.build, &mut form.code, &mut |it| steps.contains(&it.id).then(Vec::new));
    Ok(form)
}

fn handoffs_in<'s>(cx: &Context, code: &'s Stmt) -> Vec<Handoff<'s>> {
    let shared = outermost(code, |it| it.as_construct().is_some_and(shares_a_loop));
    let loops =
        shared.into_iter().filter_map(|it| Some(it.as_construct()?.body.as_ref()?.unwrapped()));
    loops
        .filter(|it| any_stmt(it, |it| spin_test(it).is_some()))
        .filter_map(|it| handoff(cx, it))
        .collect()
}

fn handoff<'s>(cx: &Context, code: &'s Stmt) -> Option<Handoff<'s>> {
    let (form, mut algebra) = (Canonical::of(code)?, Algebra::new(cx, code));
    let range = algebra
        .range(&form)
        .filter(|it| algebra.is_invariant(&it.first) && algebra.is_invariant(&it.end))?;
    let (flushes, stmts): (Vec<_>, Vec<_>) = form.body.as_list().iter().partition(|it| is_idle(it));
    let steps = stmts.iter().map(|it| step(cx, &mut algebra, it, form.var, &range)).collect_vec();
    let kinds = steps.iter().map(|it| it.map(|it| it.0)).dedup().collect_vec();
    let (waits, posts) = kinds.split(Option::is_none).collect_tuple()?;
    let has = |steps: &[Option<Step>], wanted: [Step; 2]| {
        steps.len() == 2 && wanted.iter().all(|it| steps.contains(&Some(*it)))
    };
    let is_whole = has(waits, [Step::AwaitPrevious, Step::AwaitOwn])
        && has(posts, [Step::RaiseOwn, Step::LowerPrevious]);
    let flags = steps.iter().flatten().map(|it| it.1).collect_vec();
    let array =
        |flag: &&Expr| crate::analysis::idioms::operands(flag).first().and_then(|it| root(it));
    let is_one_array = flags.iter().map(array).all_equal_value().is_ok_and(|it| it.is_some());
    (is_whole && is_one_array && !crate::analysis::together::parts_ways(form.body)).then_some(())?;
    let own = stmts.into_iter().zip(&steps).filter(|(_, step)| step.is_some()).map(|it| it.0);
    let steps = own.chain(flushes).collect();
    Some(Handoff { steps, flag: flags[0] })
}

fn root(pointer: &Expr) -> Option<VarId> {
    if let ExprKind::Decay(array) = &pointer.kind { array.as_var() } else { pointer.as_var() }
}

/// `if (counter != end) ...`, and the flag that it uses. The first has no predecessor, and the last no successor.
fn step<'s>(
    cx: &Context,
    algebra: &mut Algebra,
    stmt: &'s Stmt,
    counter: VarId,
    range: &Range,
) -> Option<(Step, &'s Expr)> {
    let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
    let ExprKind::Binary(BinaryOp::Ne, left, right) = &test.without_implicit_casts().kind else {
        return None;
    };
    let (own, by) = (Poly::atom(Atom::Var(counter)), if range.ascends { 1 } else { -1 });
    let excepted = algebra.value(right).filter(|_| algebra.value(left) == Some(own.clone()))?;
    let (waits, flag, value) = match spin_test(then.unwrapped()) {
        Some((flag, value)) => (true, flag, value),
        None => {
            let StmtKind::Expr(Expr { kind: ExprKind::Assign(flag, value), .. }) =
                &then.unwrapped().kind
            else {
                return None;
            };
            (false, &**flag, &**value)
        }
    };
    let ExprKind::Index(_, index) = &flag.kind else { return None };
    let (index, value) = (
        algebra.value(index)?,
        cx.program.constant_int(value).filter(|_| !cx.program.is_tunable(value))?,
    );
    let is_previous = index == &own + -by && excepted == range.first && value == 0;
    let is_own = index == own && excepted == &range.end + -by && value == 1;
    let steps = if waits {
        [Step::AwaitPrevious, Step::AwaitOwn]
    } else {
        [Step::LowerPrevious, Step::RaiseOwn]
    };
    (is_previous || is_own).then_some((steps[usize::from(is_own)], flag))
}

/// The operands of `while (flag == value) { flush }`.
fn spin_test(stmt: &Stmt) -> Option<(&Expr, &Expr)> {
    let StmtKind::While { test, body } = &stmt.kind else { return None };
    let ExprKind::Binary(BinaryOp::Eq, flag, value) = &test.without_implicit_casts().kind else {
        return None;
    };
    body.as_list().iter().all(is_idle).then_some((flag.without_implicit_casts(), value))
}

fn is_idle(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Empty)
        || stmt.as_construct().is_some_and(|it| it.has(LeafKind::Flush))
}

/// Whether the program does nothing else with the flags but lower them.
fn stay_down(cx: &Context, flag: &Expr) -> bool {
    let (facts, objects) = (cx.facts, cx.facts.pointers.objects_of(flag));
    let is_zero = |value: &Expr| cx.program.constant_int(value) == Some(0);
    let is_harmless = |body: &Stmt| {
        let steps: FxHashSet<_> =
            handoffs_in(cx, body).iter().flat_map(|it| &it.steps).map(|it| it.id).collect();
        let mut is_used = false;
        Node::Stmt(body).walk(&mut |node| {
            let Node::Expr(expr) = node else { return !steps.contains(&node.id()) };
            let name = expr.as_call().map(|(callee, args)| (&*cx.program[callee].name, args));
            let lowers = matches!(&expr.kind, ExprKind::Assign(_, value) if is_zero(value))
                || matches!(name, Some(("memset", [_, value, _])) if is_zero(value))
                || matches!(name, Some(("free", _)));
            let is_passed = expr.arguments().iter().any(|it| leads_into(facts, it, &objects));
            is_used |=
                !lowers && (is_passed || (expr.is_in_memory() && lies_in(facts, expr, &objects)));
            !lowers
        });
        !is_used
    };
    let is_set_up = |it| matches!(it, crate::analysis::pointers::Object::Var(var) if cx.program[var].init.is_some() || cx.program[var].storage.is_automatic());
    let users =
        cx.program.all_functions().filter(|(id, _)| facts.contacts.may_meet(facts, *id, &objects));
    !objects.may_overlap(facts.pointers.escaped())
        && !objects.iter().any(is_set_up)
        && users.flat_map(|(_, it)| &it.definition).all(|it| is_harmless(&it.body))
}
