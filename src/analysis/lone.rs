//! Finds the code that one thread of a team runs by itself, and from which it may therefore launch.

use rustc_hash::FxHashSet;

use super::facts::Facts;
use super::sites::{Arrival, Site};
use super::spawning::may_run_beside;
use super::threads::Threads;
use crate::ir::*;

pub fn is_lone_worker(threads: &Threads, site: &Site) -> bool {
    site.arrival() == Arrival::Alone
        && (is_lone_place(&site.enclosing, site.stmt)
            || threads.lone.contains(&site.function) && only_groups_tasks(&site.enclosing))
}

/// The functions that are called only from lone places, or from one another.
pub fn functions(facts: &Facts, in_regions: &FxHashSet<FunctionId>) -> FxHashSet<FunctionId> {
    let mut lone = in_regions.clone();
    lone.retain(|it| {
        !facts.calls.is_exposed(*it) && !facts.pointers.is_function_address_taken(*it)
    });
    let mut inherited = Vec::new();
    for (caller, function) in facts.program.all_functions().filter(|_| !in_regions.is_empty()) {
        let Some(definition) = &function.definition else { continue };
        each_call(&definition.body, &mut Vec::new(), &mut |callee, enclosing, stmt| {
            if only_groups_tasks(enclosing) {
                inherited.push((caller, callee));
            } else if lone.contains(&callee) && !is_lone_place(enclosing, stmt) {
                lone.remove(&callee);
            }
        });
    }
    loop {
        let known = lone.len();
        for (caller, callee) in &inherited {
            if !lone.contains(caller) {
                lone.remove(callee);
            }
        }
        if lone.len() == known {
            return lone;
        }
    }
}

pub fn only_groups_tasks(enclosing: &[&Stmt]) -> bool {
    enclosing.iter().all(|it| it.as_construct().is_some_and(|it| it.has(LeafKind::Taskgroup)))
}

/// Visits each callee, with the constructs around the call and its statement.
fn each_call<'p>(
    stmt: &'p Stmt,
    enclosing: &mut Vec<&'p Stmt>,
    visit: &mut dyn FnMut(FunctionId, &[&Stmt], &Stmt),
) {
    let depth = enclosing.len();
    enclosing.extend(stmt.as_construct().map(|_| stmt));
    Node::Stmt(stmt).each_child(&mut |child| match child {
        Node::Stmt(inner) => each_call(inner, enclosing, visit),
        Node::Expr(_) => child.each_expr(|it| {
            it.as_call().into_iter().for_each(|(callee, _)| visit(callee, enclosing, stmt))
        }),
    });
    enclosing.truncate(depth);
}

/// Whether the rest of the team waits, or is in other sections, while one thread runs `stmt`.
pub fn is_lone_place(enclosing: &[&Stmt], stmt: &Stmt) -> bool {
    let constructs = || enclosing.iter().filter_map(|it| it.as_construct());
    let is_one =
        |kind: &LeafKind| matches!(kind, LeafKind::Single | LeafKind::Master | LeafKind::Masked);
    let mut kinds = constructs().flat_map(|construct| &construct.leaves).map(|leaf| leaf.kind);
    let Some(region) = enclosing.first() else {
        return false;
    };
    let has_tasks = may_run_beside(region, enclosing, stmt);
    // The transfer stage sees to it that the other sections keep to other memory.
    if kinds
        .clone()
        .filter(|it| *it != LeafKind::Section)
        .eq([LeafKind::Parallel, LeafKind::Sections])
    {
        return !has_tasks;
    }
    let only = region.as_construct().and_then(|region| region.body.as_ref()).map(Stmt::unwrapped);
    let is_whole = enclosing.get(1).is_none_or(|inner| {
        only.is_some_and(|only| {
            only.as_list().iter().all(|stmt| stmt.id == inner.id || is_idle(stmt))
        })
    });
    let is_awaited = |construct: &Construct| {
        construct.has(LeafKind::Single)
            && !construct.clauses().any(|clause| matches!(clause, Clause::Nowait))
    };
    let follows_barrier =
        || constructs().nth(1).is_some_and(is_awaited) && only.is_some_and(holds_only_constructs);
    kinds.next() == Some(LeafKind::Parallel)
        && kinds.next().is_some_and(|kind| is_one(&kind))
        && kinds.all(|kind| kind == LeafKind::Taskgroup)
        && !has_tasks
        && (is_whole || follows_barrier())
}

/// Whether a statement at most sets up variables from other variables, or waits.
pub fn is_idle(stmt: &Stmt) -> bool {
    let acts = |expr: &Expr| {
        expr.written_place().is_some()
            || matches!(
                expr.kind,
                ExprKind::Call(..)
                    | ExprKind::Index(..)
                    | ExprKind::Deref(_)
                    | ExprKind::Opaque(..)
            )
    };
    (matches!(stmt.kind, StmtKind::Decl(_) | StmtKind::Empty) && !Node::Stmt(stmt).any_expr(acts))
        || stmt.as_construct().is_some_and(|construct| construct.has(LeafKind::Barrier))
}

/// Whether a region is a series of constructs that each end in a barrier.
fn holds_only_constructs(body: &Stmt) -> bool {
    let ends_in_barrier = |construct: &Construct| {
        matches!(construct.leaves[0].kind, LeafKind::Single | LeafKind::For)
            && !construct.clauses().any(|clause| matches!(clause, Clause::Nowait))
    };
    body.as_list().iter().all(|stmt| stmt.as_construct().is_some_and(ends_in_barrier))
}
