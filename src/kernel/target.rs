//! What is special about a loop under a `target` construct of the input.
//!
//! Host and device are taken to share their memory, as OpenMP allows, so maps move nothing and
//! the usual analysis finds the copies. A loop that asks about its team runs with each thread of
//! the grid as a team of one.

use rustc_hash::FxHashSet;

use super::Refusal;
use super::checks::{is_query, refuse};
use super::ir::{self, Axis, prelude};
use super::nest::Nest;
use crate::analysis::sites::{Site, shares_a_loop};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Clause, Construct, Expr, ExprKind, Item, LeafKind, Node, Program, VarId};

const TEAM_QUERIES: [&str; 5] = [
    "omp_get_team_num",
    "omp_get_num_teams",
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_get_thread_limit",
];

pub fn construct<'p>(site: &Site<'p>) -> Option<&'p Construct> {
    site.construct.filter(|construct| construct.has(LeafKind::Target))
}

pub fn has_one_thread(site: &Site) -> bool {
    site.runs_by(crate::analysis::sites::Method::OneThread)
        || site.clauses().any(|clause| matches!(clause, Clause::OneThread))
}

/// Whether a kernel of this site answers the query `name` itself.
fn answers(site: &Site, name: &str) -> bool {
    construct(site).is_some_and(|target| {
        name == "omp_is_initial_device"
            || (target.has(LeafKind::Distribute) || target.has(LeafKind::Teams))
                && TEAM_QUERIES.contains(&name)
    })
}

pub fn asks_about_teams(nest: &Nest) -> bool {
    let asks = |expr: &Expr| query(nest, expr).is_some_and(|name| TEAM_QUERIES.contains(&name));
    nest.all_code().any(|code| Node::Stmt(code).any_expr(asks))
}

/// The name of the query that `expr` calls, if the kernel answers it.
pub fn query<'p>(nest: &Nest<'_, 'p>, expr: &Expr) -> Option<&'p str> {
    let function = &nest.program[expr.as_call()?.0];
    (function.is_system && answers(nest.site, &function.name)).then_some(&*function.name)
}

/// The value of a query in the kernel.
pub fn answer(nest: &Nest, call: &Expr) -> Option<ir::Expr> {
    let has_teams = !has_one_thread(nest.site);
    Some(match query(nest, call)? {
        "omp_get_team_num" if has_teams => prelude::thread(Axis::X),
        "omp_get_num_teams" if has_teams => prelude::threads(Axis::X),
        "omp_get_num_teams" | "omp_get_num_threads" | "omp_get_thread_limit" => ir::Expr::int(1),
        _ => ir::Expr::int(0),
    })
}

/// Checks the directive and the constructs around it.
pub fn check_site(program: &Program, site: &Site) -> Result<(), Refusal> {
    let is_on_teams = |construct: &&Construct| {
        [LeafKind::Target, LeafKind::Teams, LeafKind::Distribute]
            .iter()
            .any(|it| construct.has(*it))
    };
    let own = site.construct.filter(|construct| !construct.has(LeafKind::Target));
    if let Some(outer) = site.enclosing_constructs().chain(own).find(is_on_teams) {
        let message = "it belongs to teams or to a `target` construct that run on the CPU";
        return Err(refuse(&codes::NESTED, outer.pragma, message));
    }
    let Some(target) = construct(site) else { return Ok(()) };
    let has_effect = |part: &Expr| {
        part.written_place().is_some()
            || matches!(part.kind, ExprKind::Call(..) | ExprKind::Opaque(..))
                && part.as_call().is_none_or(|(callee, _)| !is_query(program, callee))
    };
    let skipped =
        target.clauses().filter(|it| matches!(it, Clause::Other { .. } | Clause::Map { .. }));
    let message = if !shares_a_loop(target) || is_repeated_by_teams(target) {
        "this `target` construct neither divides a loop nor has just one thread"
    } else if skipped.flat_map(Clause::exprs).any(|expr| Node::Expr(expr).any_expr(has_effect)) {
        "a clause has side effects"
    } else if target.other_clause("defaultmap").is_some() {
        "this `defaultmap` is not translated"
    } else {
        return Ok(());
    };
    Err(refuse(&codes::UNSUPPORTED, target.pragma, message))
}

fn is_repeated_by_teams(target: &Construct) -> bool {
    target.has(LeafKind::Teams) && target.has(LeafKind::For) && !target.has(LeafKind::Distribute)
}

/// The program cannot know how many teams the grid has, so their numbers must choose no memory.
pub fn check_queries(nest: &Nest) -> Result<(), Refusal> {
    let schedule = construct(nest.site).and_then(|target| target.other_clause("dist_schedule"));
    if schedule.is_some() && asks_about_teams(nest) {
        let message = "the loop asks about its team, and the grid does not follow `dist_schedule`";
        return Err(refuse(&codes::THREAD_NUMBER, nest.site.pragma(), message));
    }
    let is_bounded = |name| match name {
        "omp_get_team_num" => has_one_thread(nest.site) || team_limit(nest.site).is_some(),
        "omp_get_thread_num" => false,
        _ => true,
    };
    let (mut harmless, mut misuse) = (FxHashSet::default(), None);
    for code in nest.all_code() {
        Node::Stmt(code).each_expr(|expr| {
            if let ExprKind::Binary(op, a, b) = &expr.kind
                && op.is_comparison()
            {
                harmless.extend([a.without_casts().id, b.without_casts().id]);
            } else if let ExprKind::Assign(place, value) = &expr.kind
                && place.as_var().is_none()
            {
                harmless.insert(value.without_casts().id);
            } else if query(nest, expr).is_some_and(|name| !is_bounded(name)) {
                misuse = misuse.or((!harmless.contains(&expr.id)).then(|| expr.span()));
            }
        });
    }
    let header = nest.loops.iter().flat_map(|(_, form)| form.header_exprs());
    let mut asking = header.filter(|it| Node::Expr(it).any_expr(|it| query(nest, it).is_some()));
    let message = "the number of a team or a thread may only be compared or stored here";
    let misuse = misuse.or(asking.next().map(Expr::span));
    misuse.map_or(Ok(()), |span| Err(refuse(&codes::THREAD_NUMBER, span, message)))
}

/// The upper bound in `num_teams`.
pub fn team_limit<'p>(site: &Site<'p>) -> Option<&'p Expr> {
    construct(site)?.other_clause("num_teams")?.last()
}

/// The clause that may leave a single thread to run the loop, other than `num_threads`.
pub fn thread_count<'p>(site: &Site<'p>) -> Option<&'p Expr> {
    let target = construct(site)?;
    let limit = target.other_clause("thread_limit").and_then(<[Expr]>::last);
    team_limit(site).or(limit.filter(|_| !target.has(LeafKind::Teams)))
}

/// Whether `var` is a scalar that no clause of `target` maps, and so is `firstprivate` there.
pub fn copies_implicitly(nest: &Nest, var: VarId) -> bool {
    let Some(leaf) = construct(nest.site).and_then(|target| target.leaf(LeafKind::Target)) else {
        return false;
    };
    let ty = &nest.program[var].ty;
    let is_whole = |item: &Item| item.sections.is_empty() && item.base.as_var() == Some(var);
    let is_named = |clause: &Clause| {
        matches!(clause, Clause::MapsScalars if !ty.is_pointer())
            || matches!(clause, Clause::Private(vars) if vars.contains(&var))
            || matches!(clause, Clause::Map { items, .. } if items.iter().any(is_whole))
    };
    ty.is_scalar() && !leaf.clauses.iter().any(is_named)
}
