//! Refuses loops whose directives, context or calls have no device form.

use super::Refusal;
use super::math;
use super::nest::Nest;
use super::wording;
use crate::analysis::canonical::Canonical;
pub use crate::analysis::device::DEFERRED;
use crate::analysis::device::ON_DEVICE;
use crate::analysis::effects::{Effects, assigned_in, declared_in};
use crate::analysis::idioms::mentions;
use crate::analysis::library;
use crate::analysis::liveness::Liveness;
use crate::analysis::lone::{is_idle, is_lone_place};
use crate::analysis::sites::{Arrival, Site, shares_a_loop};
use crate::analysis::symbolic::{Access, Gap, Root, Trace};
use crate::diagnostic::codes::loops as codes;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{
    Clause, Construct, DefaultSharing, Expr, ExprKind, FunctionId, LeafKind, Node, NodeId, Program,
    Stmt, StmtKind, VarId,
};
use crate::source::Span;

/// The clauses without a form of their own that are hints, or that `target` and `schedule` follow.
const KNOWN_CLAUSES: &[&str] = &[
    "aligned",
    "allocate",
    "bind",
    "defaultmap",
    "depend",
    "device",
    "dist_schedule",
    "final",
    "firstprivate",
    "grainsize",
    "has_device_addr",
    "is_device_ptr",
    "mergeable",
    "nontemporal",
    "num_tasks",
    "num_teams",
    "order",
    "priority",
    "proc_bind",
    "safelen",
    "simdlen",
    "thread_limit",
    "untied",
];

pub fn refuse(code: &'static Code, span: Span, message: impl Into<String>) -> Refusal {
    Box::new(Diagnostic::warning(code, span, message))
}

pub fn not_understood(span: Span, what: &str) -> Refusal {
    refuse(&codes::NOT_UNDERSTOOD, span, format!("omp2gpu does not understand {what}"))
}

/// Whether a system function may be called once more without harm.
pub fn is_query(program: &Program, function: FunctionId) -> bool {
    let name = &*program[function].name;
    program[function].is_system && (library::is_pure(name) || name.starts_with("omp_get_"))
}

/// Whether an expression only reads, computes and asks the OpenMP runtime.
pub fn can_repeat(program: &Program, expr: &Expr) -> bool {
    !Node::Expr(expr).any_expr(|part| {
        let is_query = part.as_call().is_some_and(|(callee, _)| is_query(program, callee));
        (matches!(part.kind, ExprKind::Call(..)) && !is_query)
            || matches!(part.kind, ExprKind::Opaque(..) | ExprKind::Block(_))
            || part.written_place().is_some()
    })
}

/// Checks the directive and what surrounds it.
pub fn check_site(site: &Site) -> Result<(), Refusal> {
    for construct in site.construct.into_iter().chain(site.enclosing_constructs()) {
        if let Some(problem) = &construct.problem {
            return Err(Box::new(problem.clone()));
        }
    }
    // A rewrite may have taken the ordered part out, and what it has left is checked with the code.
    let is_checked = |clause: &&Clause| site.form.is_none() || !matches!(clause, Clause::Ordered);
    site.clauses().filter(is_checked).try_for_each(|clause| check_clause(clause, site.pragma()))?;
    if is_bound_to_thread(site) {
        let message = "each thread runs all iterations of this `loop`";
        return Err(refuse(&codes::UNSUPPORTED, site.pragma(), message));
    }
    let teams =
        site.enclosing_constructs().filter(|construct| construct.has(LeafKind::Parallel)).count();
    let is_busy = site
        .enclosing_constructs()
        .any(|construct| shares_a_loop(construct) || construct.has(LeafKind::Task));
    let is_alone = site.arrival() == Arrival::Alone;
    if is_busy
        || (teams > usize::from(!is_alone)
            && !(is_alone && is_lone_place(&site.enclosing, site.stmt)))
    {
        return Err(refuse(
            &codes::NESTED,
            site.pragma(),
            "it is nested in a parallel construct that runs on the CPU",
        ));
    }
    Ok(())
}

fn check_clause(clause: &Clause, pragma: Span) -> Result<(), Refusal> {
    match clause {
        Clause::Ordered => Err(refuse(&codes::ORDERED, pragma, "the loop is `ordered`")),
        Clause::Other { name, .. } if !KNOWN_CLAUSES.contains(&&**name) => {
            Err(refuse(&codes::UNSUPPORTED, pragma, format!("`{name}` is not translated")))
        }
        Clause::Other { .. }
        | Clause::Shared(_)
        | Clause::Private(_)
        | Clause::Firstprivate(_)
        | Clause::Lastprivate { .. }
        | Clause::Linear { .. }
        | Clause::Reduction { .. }
        | Clause::Default(_)
        | Clause::Copyin(_)
        | Clause::Copyprivate(_)
        | Clause::Collapse(_)
        | Clause::If(_)
        | Clause::NumThreads(_)
        | Clause::Schedule { .. }
        | Clause::BindsToThread
        | Clause::Nowait
        | Clause::LockFree
        | Clause::Inclusive(_)
        | Clause::Exclusive(_)
        | Clause::Atomic(_)
        | Clause::Name(_)
        | Clause::Map { .. }
        | Clause::MapsScalars
        | Clause::OneThread => Ok(()),
    }
}

/// A `loop` without `bind` is shared out only if it stands directly in its region.
fn is_bound_to_thread(site: &Site) -> bool {
    let is_unbound = |construct: &Construct| {
        let around = site.enclosing_constructs().next_back().and_then(|it| it.leaves.last());
        construct.leaves[0].kind == LeafKind::Loop
            && construct.other_clause("bind").is_none()
            && around.is_none_or(|leaf| leaf.kind != LeafKind::Parallel)
    };
    site.clauses().any(|clause| matches!(clause, Clause::BindsToThread))
        || site.construct.is_some_and(is_unbound)
}

/// The directives of a region that does the same with one thread as with many.
fn plain_region(stmt: &Stmt) -> Option<Vec<NodeId>> {
    let is_only = |stmt: &Stmt, kinds: &[LeafKind]| {
        stmt.as_construct()
            .is_some_and(|construct| construct.leaves.iter().all(|leaf| kinds.contains(&leaf.kind)))
    };
    let parts = stmt
        .as_construct()
        .filter(|_| is_only(stmt, &[LeafKind::Parallel]))?
        .body
        .as_ref()?
        .as_list();
    let is_shared_out =
        |part| is_only(part, &[LeafKind::For, LeafKind::Simd, LeafKind::Single, LeafKind::Master]);
    parts
        .iter()
        .all(|part| is_idle(part) || is_shared_out(part))
        .then(|| parts.iter().chain([stmt]).map(|part| part.id).collect())
}

/// Checks every statement and call that would run on the device.
pub fn check_code(nest: &Nest) -> Result<(), Refusal> {
    check_constructed(nest)?;
    let (mut refusals, mut dropped) = (Vec::new(), Vec::new());
    for code in nest.all_code() {
        nest.walk_live(Node::Stmt(code), &mut |node| {
            refusals.extend(
                match node {
                    Node::Stmt(stmt) => {
                        dropped.extend(plain_region(stmt).into_iter().flatten());
                        check_stmt(stmt, dropped.contains(&stmt.id))
                            .and_then(|()| check_lock(nest.program, stmt))
                            .and_then(|()| check_inner_privates(nest, stmt, code))
                    }
                    Node::Expr(expr) if super::target::query(nest, expr).is_some() => Ok(()),
                    Node::Expr(expr) => check_expr(nest.program, expr),
                }
                .err(),
            );
        });
    }
    // A specific reason tells more than a vague one.
    let vague = [&codes::UNSUPPORTED, &codes::HOST_LIBRARY];
    let rank = |it: &Refusal| (wording::is_implied(it), vague.contains(&it.code));
    refusals.into_iter().min_by_key(rank).map_or(Ok(()), Err)
}

/// A kernel runs no constructor for a private copy, so the loop must set all of it first.
fn check_constructed(nest: &Nest) -> Result<(), Refusal> {
    let constructs = nest.site.construct.into_iter().chain(nest.site.enclosing_constructs());
    let mut privates = constructs.flat_map(Construct::clauses).flat_map(|clause| {
        if let Clause::Private(vars) | Clause::Lastprivate { vars, .. } = clause {
            &vars[..]
        } else {
            &[]
        }
    });
    let body = nest.site.construct.and_then(|it| it.body.as_ref()).unwrap_or(nest.site.stmt);
    let is_read = |var: &&VarId| {
        nest.program[**var].is_constructed
            && Liveness::of(**var).is_exposed_in(body)
            && !declared_in(Node::Stmt(nest.outer())).contains(var)
    };
    privates.find(is_read).map_or(Ok(()), |&var| {
        let message = format!("`{}` may be read as its constructor left it", nest.name(var));
        Err(refuse(&codes::UNSUPPORTED, nest.site.pragma(), message))
    })
}

fn check_stmt(stmt: &Stmt, is_dropped: bool) -> Result<(), Refusal> {
    use LeafKind::*;
    if let StmtKind::Opaque(opaque) = &stmt.kind {
        return Err(not_understood(stmt.span(), &opaque.what));
    }
    let Some(construct) = stmt.as_construct() else { return Ok(()) };
    if let Some(problem) = &construct.problem {
        return Err(Box::new(problem.clone()));
    }
    let refusal = |code, message| Err(refuse(code, construct.pragma, message));
    for leaf in construct.leaves.iter().filter(|_| !is_dropped) {
        let is_plain = matches!(leaf.kind, Atomic | Critical | Scan | Simd | Loop)
            || matches!(leaf.kind, Parallel | For if construct.has(Parallel) && shares_a_loop(construct))
            || matches!(leaf.kind, Teams | Distribute if construct.has(Distribute) && !construct.has(Target));
        if matches!(leaf.kind, Task | Taskloop | Taskwait | Taskgroup | Taskyield) {
            return refusal(&codes::TASKS, "the loop uses tasks");
        } else if leaf.kind == Ordered {
            return refusal(&codes::ORDERED, "the loop holds an `ordered` block");
        } else if matches!(leaf.kind, Flush | Barrier) {
            return refusal(&codes::SPIN_WAIT, "the loop synchronises with other threads");
        } else if !is_plain {
            return refusal(&codes::UNSUPPORTED, "this construct cannot stand inside a kernel");
        }
    }
    Ok(())
}

fn check_lock(program: &Program, stmt: &Stmt) -> Result<(), Refusal> {
    if crate::analysis::idioms::is_tested_outside_lock(program, stmt) {
        let message = "another thread may come between this test and its section";
        return Err(refuse(&codes::CRITICAL, stmt.span(), message));
    }
    Ok(())
}

fn check_expr(program: &Program, expr: &Expr) -> Result<(), Refusal> {
    let span = expr.span();
    match (&expr.kind, expr.as_call()) {
        (ExprKind::Opaque(opaque, _), _) => Err(not_understood(span, &opaque.what)),
        (ExprKind::Call(..), None) => Err(refuse(
            &codes::INDIRECT_CALL,
            span,
            "this pointer may lead to a function that is not known",
        )),
        (_, Some((callee, args))) if program[callee].definition.is_none() => {
            check_library_call(program, callee, args, span)
        }
        (_, Some((callee, _))) if program[callee].signature.variadic => Err(refuse(
            &codes::UNSUPPORTED,
            span,
            format!("`{}` takes a variable number of arguments", program[callee].shown()),
        )),
        _ => Ok(()),
    }
}

fn check_library_call(
    program: &Program,
    callee: FunctionId,
    args: &[Expr],
    span: Span,
) -> Result<(), Refusal> {
    let name = &*program[callee].name;
    if let Some(ExprKind::Decay(label)) = args.first().map(|it| &it.without_casts().kind)
        && let ("__omp2gpu_reads", ExprKind::String(bytes)) = (name, &label.kind)
    {
        let label = String::from_utf8_lossy(&bytes[..bytes.len() - 1]);
        return Err(match label.strip_prefix("virtual ") {
            Some(function) => refuse(
                &codes::INDIRECT_CALL,
                span,
                format!("the classes that override `{function}` cannot all be named"),
            ),
            None => Box::new(Diagnostic {
                help: wording::remedy(&label),
                ..Diagnostic::warning(
                    &codes::HOST_LIBRARY,
                    span,
                    format!("`{label}` has no device form"),
                )
            }),
        });
    }
    let is_terminal =
        |arg: &Expr| arg.without_casts().as_var().is_some_and(|var| program[var].is_system);
    let takes_file = name.starts_with('f')
        && args.iter().any(|arg| {
            arg.ty.element().is_some_and(|ty| matches!(ty, crate::ir::Type::Unknown(_)))
        });
    let (code, what) = if !program[callee].is_system {
        (&codes::UNSEEN_CALLEE, "is not defined in the input")
    } else if (DEFERRED.contains(&name) && (!name.starts_with('f') || args.iter().any(is_terminal)))
        || math::is_spelled(name.trim_start_matches("__builtin_"))
        || math::LONG_DOUBLE_FUNCTIONS.contains(&name.trim_start_matches("__builtin_"))
        || ON_DEVICE.split_whitespace().any(|each| each == name)
    {
        return Ok(());
    } else if name.contains("rand") && args.iter().all(|arg| !arg.ty.is_pointer()) {
        (&codes::RANDOM_NUMBERS, "keeps its state on the host")
    } else if name.contains("_lock") || name.contains("_mutex_") {
        (&codes::LOCKS, "takes or releases a lock")
    } else if takes_file
        || ["fopen", "fprintf", "read", "write", "open", "scanf", "getchar", "getc", "putc"]
            .contains(&name)
    {
        (&codes::FILE_IO, "reads or writes a file")
    } else {
        (&codes::HOST_LIBRARY, "has no device form")
    };
    let refusal = Diagnostic::warning(code, span, format!("{} {what}", wording::call(name)));
    let help = wording::remedy(name).filter(|_| code == &codes::HOST_LIBRARY);
    Err(Box::new(Diagnostic { help, ..refusal }))
}

/// The code of a declared reduction runs outside the loop, where no memory is described.
pub fn check_reduction_code(nest: &Nest, roles: &super::roles::Roles) -> Result<(), Refusal> {
    for code in &nest.extras {
        let trace =
            crate::analysis::symbolic::evaluate(nest.facts, Node::Expr(code), &Default::default());
        let is_own = |access: &Access| match access.address.root {
            Root::Object(var) => !matches!(roles.role(var), Some(super::roles::Role::Memory)),
            Root::Literal => true,
            Root::Pointer(_)
            | Root::Loaded { .. }
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => false,
        };
        let is_plain = |call: &crate::analysis::symbolic::Call| {
            library::is_pure(&nest.program[call.function].name)
        };
        if !(trace.gaps.is_empty()
            && trace.accesses.iter().all(is_own)
            && trace.calls.iter().all(is_plain))
        {
            return Err(refuse(
                &codes::UNSUPPORTED,
                code.span(),
                "this reduction uses memory other than its own values",
            ));
        }
    }
    Ok(())
}

/// A directive inside a kernel is dropped, so its private copies must not be missed.
fn check_inner_privates(nest: &Nest, stmt: &Stmt, scope: &Stmt) -> Result<(), Refusal> {
    let Some(construct) = stmt.as_construct() else {
        return Ok(());
    };
    let listed = construct.clauses().flat_map(|clause| {
        if let Clause::Private(vars) | Clause::Firstprivate(vars) = clause {
            &vars[..]
        } else {
            &[]
        }
    });
    let counter = construct
        .body
        .as_ref()
        .and_then(Canonical::of)
        .map(|form| form.var)
        .filter(|_| !construct.has(LeafKind::Simd));
    let assigned = assigned_in(Node::Stmt(stmt));
    let may_change = |var: VarId| {
        let declared = &nest.program[var];
        let is_in_memory = declared.ty.is_array() || nest.facts.pointers.is_address_taken(var);
        assigned.contains(&var)
            || (is_in_memory
                && Effects::of(nest.facts, &[Node::Stmt(stmt)])
                    .may_write_through_pointer(nest.facts, var))
    };
    let is_used_later = |var: VarId| {
        Liveness::of(var).is_live_after(stmt, scope)
            || (nest.facts.pointers.is_address_taken(var)
                && mentions(scope, var) > mentions(stmt, var))
    };
    let copies_all = |it: &Clause| {
        matches!(it, Clause::Default(DefaultSharing::Private | DefaultSharing::Firstprivate))
            || matches!(it, Clause::Other { name, .. } if &**name == "firstprivate")
    };
    let hides_original = |it: &Clause| {
        matches!(it, Clause::Lastprivate { .. } | Clause::Linear { .. })
            && it.privatised().into_iter().any(|var| nest.facts.pointers.is_address_taken(var))
    };
    if stmt.id != nest.site.stmt.id
        && construct.clauses().any(|it| copies_all(it) || hides_original(it))
    {
        let message = "the copies that this directive makes are not translated inside a kernel";
        return Err(refuse(&codes::UNSUPPORTED, construct.pragma, message));
    }
    match listed.copied().chain(counter).find(|var| may_change(*var) && is_used_later(*var)) {
        Some(var) => Err(refuse(
            &codes::UNSUPPORTED,
            construct.pragma,
            format!("`{}` is private here, and its old value is used afterwards", nest.name(var)),
        )),
        None => Ok(()),
    }
}

/// Loops that run `in_order` are not collapsed, so no thread knows that it ends the inner one.
pub fn check_last_values(
    nest: &Nest,
    roles: &super::roles::Roles,
    in_order: bool,
) -> Result<(), Refusal> {
    match roles.vars.iter().find(|(_, each)| each.is_last && in_order && nest.loops.len() > 1) {
        Some((var, each)) => Err(refuse(
            &codes::UNSUPPORTED,
            each.span,
            format!(
                "the last value of `{}` is not translated for this collapsed loop",
                nest.name(*var)
            ),
        )),
        None => Ok(()),
    }
}

/// Checks what only symbolic evaluation can tell.
pub fn check_trace(nest: &Nest, trace: &Trace) -> Result<(), Refusal> {
    if let Some((span, gap)) = trace.gaps.first() {
        return Err(match gap {
            Gap::Recursion(function) => refuse(
                &codes::RECURSION,
                *span,
                format!("`{}` calls itself", nest.program[*function].shown()),
            ),
            Gap::Opaque(what) => not_understood(*span, what),
            Gap::IndirectCall | Gap::TooLarge => refuse(
                &codes::UNSUPPORTED,
                *span,
                "the loop and its callees are too large to follow",
            ),
        });
    }
    if let Some(store) = trace.pointer_stores.first() {
        return Err(refuse(
            &codes::POINTERS,
            store.span(),
            "the loop stores a pointer where the host will find it",
        ));
    }
    match trace
        .accesses
        .iter()
        .find(|access| access.writes && access.context.loops.is_empty() && !is_local(trace, access))
    {
        Some(write) => Err(refuse(
            &codes::NOT_CANONICAL,
            write.expr.span(),
            "the loop's bounds have side effects",
        )),
        None => Ok(()),
    }
}

fn is_local(trace: &Trace, access: &Access) -> bool {
    matches!(access.address.root, Root::Object(var) if trace.locals.contains(&var))
}
