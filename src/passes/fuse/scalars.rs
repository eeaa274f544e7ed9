//! Divides the scalar code between fused loops. Each iteration repeats the part that the loops need.
//! The part that gives the host's variables their values is the epilogue, which follows the sums.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::super::shape::{any_stmt, expand_stmts, prepend};
use super::super::{Context, Unproven, require};
use super::calls::lent_scalar;
use super::gather::{Checked, Gathered};
use crate::analysis::effects::{Effects, assigned_in, declared_in};
use crate::analysis::idioms::mentions;
use crate::analysis::library::{self, Role};
use crate::analysis::liveness::Liveness;
use crate::ir::*;

/// These give the same bits on every device as on the host.
const EXACT: &[&str] = &[
    "abs",
    "labs",
    "llabs",
    "fabs",
    "fabsf",
    "sqrt",
    "sqrtf",
    "fmin",
    "fminf",
    "fmax",
    "fmaxf",
    "floor",
    "floorf",
    "ceil",
    "ceilf",
    "trunc",
    "truncf",
    "copysign",
    "copysignf",
];

/// Takes a variable in the place of a local that only ever holds its value.
pub(super) fn propagate_copies(cx: &Context, gathered: &mut Gathered) {
    let mut whole = cx.build.block(std::mem::take(&mut gathered.code));
    let (effects, mut writes) = (Effects::of(cx.facts, &[Node::Stmt(&whole)]), Vec::new());
    Node::Stmt(&whole).each_expr(|it| writes.extend(it.written_place().and_then(Expr::as_var)));
    let mut copies = Vec::new();
    Node::Stmt(&whole).each_stmt(|stmt| {
        let Some((local, value)) = stmt.as_assignment() else { return };
        let stays = |var: &VarId| {
            !(effects.assigned.contains(var)
                || effects.may_write_through_pointer(cx.facts, *var)
                || cx.program[*var].is_volatile
                || gathered.locals.contains(var))
        };
        let is_lent = || Node::Stmt(&whole).any_expr(|it| lent_scalar(it) == Some(local));
        let is_set_once = gathered.locals.contains(&local)
            && writes.iter().filter(|it| **it == local).count() == 1;
        copies.extend(
            value
                .as_var()
                .filter(|it| is_set_once && stays(it) && !is_lent())
                .map(|var| (stmt.id, local, var)),
        );
    });
    expand_stmts(cx.build, &mut whole, &mut |stmt| {
        copies.iter().any(|it| it.0 == stmt.id).then(Vec::new)
    });
    copies.into_iter().for_each(|(_, local, var)| whole.rename(local, var));
    gathered.code = whole.as_list().to_vec();
}

/// The code of the loops, as a block, and the rest.
pub(super) fn separate(cx: &Context, gathered: &Gathered) -> Checked<(Stmt, Scalars)> {
    let whole = cx.build.block(gathered.code.clone());
    let between = without_loops(cx, &whole);
    require(
        !Node::Stmt(&between).any_expr(|it| acts(cx, it)),
        "code between the loops has effects",
    )?;
    require(
        !leaves_status(cx, &between),
        "the program looks at what its arithmetic leaves behind",
    )?;
    let assigned = assigned_in(Node::Stmt(&between));
    let is_addressed =
        |it: &Expr| lent_scalar(it).is_some_and(|var| gathered.locals.contains(&var));
    require(!Node::Stmt(&whole).any_expr(is_addressed), "a pointer leads to a local")?;
    let outer =
        assigned.into_iter().filter(|it| !gathered.locals.contains(it)).sorted().collect_vec();
    require(outer.iter().all(|it| has_only_its_name(cx, *it, &whole)), "a scalar has an alias")?;
    let results = outer.into_iter().filter(|it| is_needed(cx, *it, &between)).collect_vec();
    let totals = gathered.totals.iter().map(|(total, _)| *total).collect_vec();
    let early = before_sums(cx, &whole, &totals, &mut FxHashSet::default())?;
    let mut loops = slice(cx, &early, &mut FxHashSet::default());
    make_own(cx, &mut loops, &gathered.locals, &[]);
    if totals.is_empty() && results.is_empty() && gathered.stops.is_none() {
        return Ok((loops, Scalars::default()));
    }
    // Without a sum, nothing makes the epilogue wait for the other threads.
    let is_read = |var: &VarId| totals.is_empty() && mentions(&loops, *var) > 0;
    require(!results.iter().any(is_read), "the loops read a scalar that the epilogue sets")?;
    let can_return = |it: &VarId| {
        let ty = &cx.program[*it].ty;
        let fits_cell = ty.is_arithmetic() && cx.program.size_of(ty) <= Some(8);
        fits_cell && !cx.site.is_thread_owned(cx.program, *it)
    };
    require(results.iter().all(can_return), "a scalar that outlives the loops has no cell")?;
    let mut epilogue = cx.build.copy_stmt(&slice(
        cx,
        &between,
        &mut results.iter().copied().chain(gathered.stops).collect(),
    ));
    let is_plain = |it: &Expr| !it.is_in_memory() && !it.ty.is_pointer() && !it.ty.is_array();
    let is_callee = |it: &Expr| matches!(it.kind, ExprKind::Function(_));
    let reads_memory = Node::Stmt(&epilogue).any_expr(|it| !is_plain(it) && !is_callee(it));
    require(!reads_memory, "what follows a sum reads memory")?;
    let effects = Effects::of(cx.facts, &[Node::Stmt(&loops)]);
    let is_stored =
        |it: &Expr| it.as_var().is_some_and(|var| effects.may_write_through_pointer(cx.facts, var));
    require(!Node::Stmt(&epilogue).any_expr(is_stored), "the loops may set what follows them")?;
    let values = make_own(cx, &mut epilogue, &gathered.locals, &results);
    let result =
        |(var, value)| ScalarResult { var, value, delivery: Delivery::Now, is_kept: false };
    let results = results.into_iter().zip(values).map(result).collect();
    let (epilogue, stops, tested) = (Some(epilogue), gathered.stops, gathered.tested.clone());
    Ok((loops, Scalars { totals, epilogue, results, stops, tested, ..Scalars::default() }))
}

fn without_loops(cx: &Context, code: &Stmt) -> Stmt {
    let mut rest = code.clone();
    expand_stmts(cx.build, &mut rest, &mut |it| it.is_loop().then(Vec::new));
    rest
}

/// Whether it does more than read, calculate exactly, and set a scalar.
fn acts(cx: &Context, expr: &Expr) -> bool {
    let is_exact = |(function, _): (FunctionId, _)| {
        let called = &cx.program[function];
        library::role_of(called) == Some(Role::Pure)
            && EXACT.contains(&called.name.trim_start_matches("__builtin_"))
    };
    expr.written_place().is_some_and(|it| it.as_var().is_none() || !it.ty.is_scalar())
        || expr.as_var().is_some_and(|it| cx.program[it].is_volatile)
        || (matches!(expr.kind, ExprKind::Call(..)) && !expr.as_call().is_some_and(is_exact))
        || matches!(expr.kind, ExprKind::Block(_) | ExprKind::Opaque(..) | ExprKind::Compound(_))
}

/// Whether `code` may set an `errno` or an exception flag that the program reads.
fn leaves_status(cx: &Context, code: &Stmt) -> bool {
    let (status, code) = (&cx.facts.status, Node::Stmt(code));
    let has_call = code.any_expr(|it| it.as_call().is_some());
    (has_call && status.reads_errno_after(cx.site.stmt, cx.site.function))
        || (status.reads_flags && code.any_expr(|it| matches!(it.ty, Type::Float(_))))
}

/// Whether all uses of `var` stand in `code`, and the launcher's call can name it.
fn has_only_its_name(cx: &Context, var: VarId, code: &Stmt) -> bool {
    let declared = &cx.program[var];
    let is_in_sight = || {
        mentions(cx.site.stmt, var) > 0
            && Effects::of(cx.facts, &[Node::Stmt(code)]).callees.is_empty()
    };
    !(cx.facts.pointers.is_address_taken(var)
        || declared.is_thread_local
        || declared.hidden.is_some())
        && (declared.storage.is_automatic() || is_in_sight())
}

/// One that the code reads first counts too, since `verify` runs that code several times.
fn is_needed(cx: &Context, var: VarId, code: &Stmt) -> bool {
    let mut bodies = cx.program[cx.site.function].definition.iter().map(|it| &it.body);
    !cx.program[var].storage.is_automatic()
        || Liveness::of(var).is_exposed_in(code)
        || bodies.any(|body| Liveness::of(var).is_live_after(cx.site.stmt, body))
}

fn named_in(code: Node) -> FxHashSet<VarId> {
    let mut named = FxHashSet::default();
    code.each_expr(|it| named.extend(it.as_var()));
    named
}

/// A block without the statements that depend on a total. Those make their variables `late`.
fn before_sums(
    cx: &Context,
    block: &Stmt,
    totals: &[VarId],
    late: &mut FxHashSet<VarId>,
) -> Checked<Stmt> {
    let too_early = || Unproven("a loop needs the sum of an earlier one");
    let mut kept = Vec::new();
    for stmt in block.as_list() {
        if let StmtKind::If { test, then, otherwise } = &stmt.kind
            && any_stmt(stmt, Stmt::is_loop)
        {
            named_in(Node::Expr(test)).is_disjoint(late).then_some(()).ok_or_else(too_early)?;
            let mut arm = |it: &Stmt| before_sums(cx, it, totals, late).map(Box::new);
            let (then, otherwise) = (arm(then)?, otherwise.as_deref().map(arm).transpose()?);
            kept.push(cx.build.stmt(StmtKind::If { test: test.clone(), then, otherwise }));
            continue;
        }
        let named = named_in(Node::Stmt(stmt));
        let is_merge = !stmt.is_loop() && totals.iter().any(|it| named.contains(it));
        match is_merge || !named.is_disjoint(late) {
            true if stmt.is_loop() => return Err(too_early()),
            true => late.extend(assigned_in(Node::Stmt(stmt))),
            false => kept.push(stmt.clone()),
        }
    }
    Ok(cx.build.block(kept))
}

/// A block's loops, and the statements that they or the `needed` variables depend on.
fn slice(cx: &Context, block: &Stmt, needed: &mut FxHashSet<VarId>) -> Stmt {
    let mut kept = Vec::new();
    for stmt in block.as_list().iter().rev() {
        if any_stmt(stmt, Stmt::is_loop) || !assigned_in(Node::Stmt(stmt)).is_disjoint(needed) {
            let mut stmt = stmt.clone();
            if let StmtKind::If { then, otherwise, .. } = &mut stmt.kind {
                [then].into_iter().chain(otherwise).for_each(|arm| **arm = slice(cx, arm, needed));
            }
            needed.extend(named_in(Node::Stmt(&stmt)));
            kept.push(stmt);
        }
    }
    kept.reverse();
    cx.build.block(kept)
}

/// Declares the `locals` in a block, and copies of the other scalars that its scalar code sets.
/// Returns the copies of the `results`.
fn make_own(
    cx: &Context,
    block: &mut Stmt,
    locals: &FxHashSet<VarId>,
    results: &[VarId],
) -> Vec<VarId> {
    let (build, set) = (cx.build, assigned_in(Node::Stmt(&without_loops(cx, block))));
    let (inner, mut copies) = (declared_in(Node::Stmt(block)), results.to_vec());
    let named = named_in(Node::Stmt(block)).into_iter().filter(|it| !inner.contains(it));
    let mut declarations = Vec::new();
    for var in named.filter(|it| set.contains(it) || locals.contains(it)).sorted() {
        if locals.contains(&var) {
            declarations.push(build.declare(var, None));
            continue;
        }
        let keeps_value = match results.contains(&var) {
            true => !Liveness::of(var).is_always_set_in(block),
            false => Liveness::of(var).is_exposed_in(block),
        };
        let own =
            build.temporary(&format!("new_{}", cx.program[var].name), cx.program[var].ty.clone());
        block.rename(var, own);
        declarations.push(build.declare(own, keeps_value.then(|| build.var(var))));
        copies.iter_mut().filter(|it| **it == var).for_each(|it| *it = own);
    }
    prepend(build, block, declarations);
    copies
}
