//! Turns a serial loop around worksharing loops into one nest without directives.
//!
//! One thread that runs it all computes what the team does, if no thread keeps anything of its own
//! from one iteration of a worksharing loop to the next, or past its end.

use itertools::Itertools;

use super::callees::{any_reached, system_call};
use super::shape::{any_stmt, outermost, prepend, size};
use super::{Context, Pass, Rewritten, Unproven, inline, privatise, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, assigned_in, declared_in, is_pure, only_reads};
use crate::analysis::idioms::{mentions, reduction_of};
use crate::analysis::liveness::{Liveness, is_scratch_everywhere};
use crate::analysis::sites::{Arrival, shares_a_loop};
use crate::ir::*;

/// Inlines the callees that hold worksharing loops.
pub const GATHER: Pass = Pass { name: "inline", run: gather };
pub const PASS: Pass = Pass { name: "erase team", run };

const LARGEST_NEST: usize = 30_000;

fn gather(cx: &Context, form: &Form) -> Rewritten {
    inline::inline(cx, form, &|function| holds_directives(cx, function))
}

fn holds_directives(cx: &Context, function: FunctionId) -> bool {
    let reached = cx.facts.calls.with_all_callees(&[function]).into_iter();
    reached.flat_map(|it| &cx.program[it].definition).any(|it| any_stmt(&it.body, is_team_s))
}

/// `simd` and `atomic` mean the same with any team.
fn is_team_s(stmt: &Stmt) -> bool {
    let is_own = |leaf: &Leaf| matches!(leaf.kind, LeafKind::Simd | LeafKind::Atomic);
    stmt.as_construct().is_some_and(|it| !it.leaves.iter().all(is_own))
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    require(size(&form.code) <= LARGEST_NEST, "it is too large")?;
    let effects = Effects::of(cx.facts, &[Node::Stmt(&form.code)]);
    require(!effects.is_unbounded, "its effects are not known")?;
    require(
        !effects.callees.iter().any(|it| holds_directives(cx, *it)),
        "a callee holds a directive",
    )?;
    require(
        !effects.assigned.iter().any(|it| cx.program[*it].is_thread_local),
        "it sets a `threadprivate` variable",
    )?;
    let constructs = outermost(&form.code, is_team_s);
    if cx.site.arrival() == Arrival::Team {
        require(only_steers(cx, &form.code), "each thread acts outside the worksharing loops")?;
    }
    let mut code = form.code.clone();
    let mut loops = Vec::new();
    for stmt in &constructs {
        let plain = plain_loop(cx, &form.code, stmt, cx.site.arrival() == Arrival::Team)?;
        loops.push(plain.id);
        code = super::shape::with_replaced(&code, stmt.id, &plain);
    }
    let mut plain = Form { code, order: Order::ToProve, ..form.clone() };
    let is_outer =
        |var: &VarId| constructs.iter().all(|it| !declared_in(Node::Stmt(it)).contains(var));
    for var in threads_memory(cx, &form.code, &constructs).into_iter().filter(is_outer) {
        let is_local = declared_in(Node::Stmt(&form.code)).contains(&var) || is_confined(cx, var);
        let sunk = is_local.then(|| privatise::sink(cx, &plain, var, &loops)).flatten();
        plain = sunk.ok_or(Unproven("a thread's array may outlive an iteration"))?;
    }
    Ok(Form { code: with_own_scalars(cx, plain.code)?, ..plain })
}

/// Whether the code outside the constructs, which every thread runs, sets only that thread's scalars.
fn only_steers(cx: &Context, code: &Stmt) -> bool {
    let mut acts = false;
    Node::Stmt(code).walk(&mut |node| match node {
        Node::Stmt(stmt) => {
            acts |= stmt.as_construct().is_some() && !is_team_s(stmt);
            !is_team_s(stmt)
        }
        Node::Expr(expr) => {
            acts |= expr
                .written_place()
                .is_some_and(|it| !it.as_var().is_some_and(|var| cx.is_own_scalar(var, code)))
                || (matches!(expr.kind, ExprKind::Call(..)) && !only_reads(cx.program, expr));
            true
        }
    });
    !acts
}

/// A construct as a plain loop, which declares its private scalars. If `is_team`, a whole team reaches it.
pub(super) fn plain_loop(
    cx: &Context,
    nest: &Stmt,
    stmt: &Stmt,
    is_team: bool,
) -> Result<Stmt, Unproven> {
    let other = || Unproven("it holds a construct of another kind");
    let construct =
        stmt.as_construct().filter(|it| it.problem.is_none() && !it.skipped).ok_or_else(other)?;
    let kinds =
        construct.leaves.iter().map(|it| it.kind).filter(|it| *it != LeafKind::Simd).collect_vec();
    if is_team && kinds == [LeafKind::Barrier] {
        return Ok(cx.build.stmt(StmtKind::Empty));
    }
    let wanted = if is_team { &[LeafKind::For][..] } else { &[LeafKind::Parallel, LeafKind::For] };
    let code = construct
        .body
        .as_ref()
        .map(Stmt::unwrapped)
        .filter(|_| kinds == wanted)
        .ok_or_else(other)?;
    let form = Canonical::of(code)
        .filter(|it| shares_a_loop(construct) && !any_stmt(it.body, is_team_s))
        .ok_or_else(other)?;
    require(construct.clauses().all(|it| can_drop(cx, it, code)), "a clause needs the team")?;
    let is_listed = |var| {
        construct.clauses().any(|it| matches!(it, Clause::Private(vars) if vars.contains(&var)))
    };
    let is_reduced = |var| {
        construct
            .clauses()
            .any(|it| matches!(it, Clause::Reduction { .. }) && it.privatised().contains(&var))
    };
    let declared = declared_in(Node::Stmt(code));
    let set = assigned_in(Node::Stmt(code)).into_iter().sorted();
    let mut plain = code.clone();
    for var in set
        .filter(|it| cx.program[*it].ty.is_scalar() && !declared.contains(it) && !is_reduced(*it))
    {
        let is_private = is_listed(var) || (var == form.var && !construct.has(LeafKind::Simd));
        let is_dead =
            || !Liveness::of(var).is_live_after(stmt, nest) && is_dead_after_site(cx, var, nest);
        let is_fresh =
            !Liveness::of(var).is_exposed_in(code) && !cx.facts.pointers.is_address_taken(var);
        require(is_fresh && (is_private || is_dead()), "a scalar outlives an iteration")?;
        declare_inside(cx, &mut plain, var);
    }
    Ok(plain)
}

pub(super) fn can_drop(cx: &Context, clause: &Clause, code: &Stmt) -> bool {
    let is_kept = |var: &VarId| {
        cx.program[*var].ty.is_scalar()
            && !cx.facts.pointers.is_address_taken(*var)
            && !assigned_in(Node::Stmt(code)).contains(var)
    };
    let is_summed = |item: &Item| {
        let op = item
            .base
            .as_var()
            .filter(|_| item.base.ty.is_arithmetic())
            .and_then(|var| reduction_of(cx.program, code, var));
        matches!(op, Some(ReductionOp::Add))
    };
    let asks_size =
        |node: Node| system_call(cx.program, node).is_some_and(|it| it.0 == "omp_get_num_threads");
    let is_plain = match clause {
        Clause::Shared(_)
        | Clause::Private(_)
        | Clause::Default(DefaultSharing::Shared | DefaultSharing::None)
        | Clause::Collapse(_)
        | Clause::Schedule { .. }
        | Clause::Nowait => true,
        Clause::If(_) | Clause::NumThreads(_) => {
            !any_reached(cx.program, Node::Stmt(code), &asks_size)
        }
        Clause::Firstprivate(vars) => vars.iter().all(is_kept),
        Clause::Reduction { op, items, inscan } => {
            let is_site_s = |it: &Item| it.base.as_var().is_some_and(|var| cx.reduces(var));
            !inscan
                && (items.iter().all(is_site_s)
                    || (matches!(op, ReductionOp::Add) && items.iter().all(is_summed)))
        }
        Clause::Default(_)
        | Clause::Lastprivate { .. }
        | Clause::Linear { .. }
        | Clause::Copyin(_)
        | Clause::Copyprivate(_)
        | Clause::BindsToThread
        | Clause::Ordered
        | Clause::Inclusive(_)
        | Clause::Exclusive(_)
        | Clause::Atomic(_)
        | Clause::Name(_)
        | Clause::Map { .. }
        | Clause::MapsScalars
        | Clause::OneThread
        | Clause::LockFree
        | Clause::Other { .. } => false,
    };
    is_plain && clause.exprs().into_iter().all(|it| is_pure(cx.program, it))
}

/// The arrays, structs and addressed scalars of which each thread has its own.
fn threads_memory(cx: &Context, nest: &Stmt, constructs: &[&Stmt]) -> Vec<VarId> {
    let clauses = constructs.iter().flat_map(|it| it.as_construct()).flat_map(Construct::clauses);
    let lists = clauses
        .filter(|it| matches!(it, Clause::Private(_)))
        .flat_map(Clause::privatised)
        .collect_vec();
    let is_thread_s = |var: &VarId| {
        lists.contains(var) || (cx.site.arrival() == Arrival::Team && cx.is_own(*var, nest))
    };
    cx.written_memory(nest).into_iter().filter(is_thread_s).collect()
}

fn is_confined(cx: &Context, var: VarId) -> bool {
    let function = cx.program[cx.site.function].definition.as_ref();
    function.is_some_and(|it| mentions(&it.body, var) == mentions(cx.site.stmt, var))
}

fn is_dead_after_site(cx: &Context, var: VarId, nest: &Stmt) -> bool {
    let Some(function) = &cx.program[cx.site.function].definition else { return false };
    let is_reduced = |it: &Clause| {
        !matches!(it, Clause::Private(_) | Clause::Firstprivate(_))
            && it.privatised().contains(&var)
    };
    let is_unseen = cx.program[var].storage.is_automatic()
        || is_scratch_everywhere(cx.facts, var, cx.site.function);
    declared_in(Node::Stmt(nest)).contains(&var)
        || (is_unseen
            && !cx.facts.pointers.is_address_taken(var)
            && !cx.site.enclosing_constructs().flat_map(Construct::clauses).any(is_reduced)
            && !Liveness::of(var).is_live_after(cx.site.stmt, &function.body))
}

/// Makes the scalars that the nest sets its own, since nothing else reads them.
fn with_own_scalars(cx: &Context, mut code: Stmt) -> Result<Stmt, Unproven> {
    let declared = declared_in(Node::Stmt(&code));
    let set = assigned_in(Node::Stmt(&code)).into_iter().sorted();
    let set = set.filter(|it| !cx.reduces(*it));
    for var in set.filter(|it| cx.program[*it].ty.is_scalar() && !declared.contains(it)) {
        let is_fresh = !Liveness::of(var).is_exposed_in(&code);
        require(is_fresh && is_dead_after_site(cx, var, &code), "a scalar outlives an iteration")?;
        declare_inside(cx, &mut code, var);
    }
    super::shape::drop_unused_declarations(cx, &mut code);
    Ok(code)
}

/// Gives a loop a variable of its own in the place of `var`.
pub(super) fn declare_inside(cx: &Context, code: &mut Stmt, var: VarId) {
    let counts = |it: &Stmt| Canonical::of(it).is_some_and(|it| it.var == var && !it.declares_var);
    let loops = outermost(code, counts);
    let is_counter = loops.iter().map(|it| mentions(it, var)).sum::<usize>() == mentions(code, var)
        && loops.iter().all(|it| !Liveness::of(var).is_exposed_in(it));
    let loops = if is_counter { loops.iter().map(|it| it.id).collect() } else { vec![code.id] };
    code.edit_stmts(|it| {
        if loops.contains(&it.id) {
            declare_in_loop(cx, it, var);
        }
    });
}

fn declare_in_loop(cx: &Context, code: &mut Stmt, var: VarId) {
    let own = cx.build.namesake(var, cx.program[var].ty.clone());
    code.rename(var, own);
    let first = Canonical::of(code).filter(|it| it.var == own).map(|it| it.first.clone());
    let StmtKind::For(header) = &mut code.kind else { return };
    match first {
        Some(first) => header.init = cx.build.declare(own, Some(first)),
        None => prepend(cx.build, &mut header.body, vec![cx.build.declare(own, None)]),
    }
}
