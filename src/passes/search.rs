//! Takes the early exit out of a loop that looks for an element, so that all can be tested at once.
//!
//! Iterations then run that the loop might not have reached. The planner must show that they do no harm.

use super::shape::with_replaced;
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::device::GIVE_UP;
use crate::analysis::effects::{assigned_in, only_reads};
use crate::analysis::idioms::{mentions, same};
use crate::analysis::library;
use crate::analysis::liveness::Liveness;
use crate::ir::*;

/// For a match that is noted in scalars before a `break`. Backwards, the first match is noted last.
pub const FIRST_MATCH: Pass = Pass { name: "first match", run: first_match };

/// For a match that ends the program. The CPU runs the loop again if there is one.
pub const FATAL_MATCH: Pass = Pass { name: "fatal match", run: fatal_match };

const NO_SEARCH: Unproven = Unproven("it is no search");

/// The test that ends a body, and what it guards. Before it, only scalars are set.
fn test_in<'s>(cx: &Context, body: &'s Stmt) -> Option<(&'s Expr, &'s Stmt)> {
    let (last, before) = body.as_list().split_last()?;
    let StmtKind::If { test, then, otherwise: None } = &last.kind else { return None };
    let is_plain = before.iter().all(|it| sets_scalar(cx, it).is_some());
    (is_plain && only_reads(cx.program, test)).then_some((test, then))
}

fn sets_scalar(cx: &Context, stmt: &Stmt) -> Option<VarId> {
    let (var, value) = stmt.as_assignment()?;
    (cx.program[var].ty.is_scalar() && only_reads(cx.program, value)).then_some(var)
}

fn first_match(cx: &Context, form: &Form) -> Rewritten {
    let (build, search) = (cx.build, Canonical::of(&form.code).ok_or(NO_SEARCH)?);
    let (_, found) = test_in(cx, search.body).ok_or(NO_SEARCH)?;
    let [notes @ .., Stmt { kind: StmtKind::Break, .. }] = found.as_list() else {
        return Err(NO_SEARCH);
    };
    let is_note = |it: &Stmt| {
        matches!(it.kind, StmtKind::Expr(_))
            && sets_scalar(cx, it).is_some_and(|it| mentions(&form.code, it) == 1)
    };
    require(notes.iter().all(is_note), "a match does more than set scalars")?;
    let (ty, assigned) = (&cx.program[search.var].ty, assigned_in(Node::Stmt(search.body)));
    let is_carried = |var: &VarId| Liveness::of(*var).is_exposed_in(search.body);
    require(!assigned.iter().any(is_carried), "it keeps a value up to the match")?;
    let is_steady = |end: &Expr| {
        only_reads(cx.program, end)
            && !Node::Expr(end).any_expr(|it| {
                it.as_var().is_some_and(|it| it == search.var || assigned.contains(&it))
            })
    };
    let counts_up = search.relation == BinaryOp::Lt && search.step.is_none() && !search.subtracts;
    let is_plain = ty.is_integer() && search.bound.ty == *ty && !assigned.contains(&search.var);
    require(
        counts_up && is_plain && search.header_exprs().all(is_steady),
        "it does not count up by one",
    )?;
    let from_end = build.temporary("from_end", ty.clone());
    let left = build.binary(BinaryOp::Sub, build.copy(search.bound), build.var(from_end));
    let backwards = build.binary(
        BinaryOp::Add,
        build.copy(search.first),
        build.binary(BinaryOp::Sub, left, build.int(1)),
    );
    let count = match search.declares_var {
        true => build.declare(search.var, Some(backwards)),
        false => build.assign(build.var(search.var), backwards),
    };
    let body = with_replaced(search.body, found.id, &build.block(notes.to_vec()));
    let body = build.block([&[count], body.as_list()].concat());
    let code = build.count(from_end, [search.first.clone(), search.bound.clone()], body);
    Ok(Form { code: Stmt { extent: form.code.extent, ..code }, ..form.clone() })
}

fn fatal_match(cx: &Context, form: &Form) -> Rewritten {
    let mut body = &form.code;
    while let Some(around) = Canonical::of(body.unwrapped()) {
        body = around.body;
    }
    let (test, found) = test_in(cx, body).ok_or(NO_SEARCH)?;
    let calls = found.as_list().iter().map(|it| {
        if let StmtKind::Expr(call) = &it.kind { call.without_casts().as_call() } else { None }
    });
    let calls = calls.collect::<Option<Vec<_>>>().ok_or(NO_SEARCH)?;
    require(
        calls.last().is_some_and(|(it, _)| library::ends_program(&cx.program[*it])),
        "a match does not end the program",
    )?;
    let is_report = |&(callee, args): &(FunctionId, &[Expr])| {
        let callee = &cx.program[callee];
        let prints = callee.is_system
            && ["printf", "fprintf", "puts", "fputs", "fflush"].contains(&&*callee.name);
        (prints || library::ends_program(callee))
            && args.iter().all(|it| reads_only_what(cx, test, it))
    };
    require(calls.iter().all(is_report), "its report may use other memory")?;
    let give_up = cx.build.evaluate(cx.build.system_call(GIVE_UP, Vec::new(), Type::Void));
    Ok(Form { code: with_replaced(&form.code, found.id, &give_up), ..form.clone() })
}

/// Whether `value` needs no memory but that of `test`, which is all that the CPU would get back.
fn reads_only_what(cx: &Context, test: &Expr, value: &Expr) -> bool {
    let value = value.without_casts();
    if value.ty.is_pointer() {
        let is_text = Node::Expr(value).any_expr(|it| matches!(it.kind, ExprKind::String(_)))
            && matches!(value.kind, ExprKind::Decay(_) | ExprKind::String(_));
        return is_text || value.as_var().is_some_and(|it| cx.program[it].is_system);
    }
    let mut is_covered = only_reads(cx.program, value);
    Node::Expr(value).walk(&mut |node| {
        let Node::Expr(part) = node else { return true };
        let is_load = part.is_in_memory() || part.as_call().is_some();
        is_covered &= !is_load || Node::Expr(test).any_expr(|it| same(it, part));
        !is_load
    });
    is_covered
}
