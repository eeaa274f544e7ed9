//! Finds launches that may run while something else on the host uses the same allocation.
//!
//! A call holds only until the next launch, and a kernel may take a whole allocation with it. So
//! no other thread may be at work on that memory.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, starts_team};
use crate::analysis::pointers::ObjectSet;
use crate::diagnostic::{Diagnostic, codes::transfer as codes};
use crate::ir::*;
use crate::source::Span;

pub(super) type Refusals = Vec<(NodeId, Diagnostic)>;

pub(super) fn concurrent_launches(flow: &Flow) -> Refusals {
    let (mut refusals, spared) = (Vec::new(), LazyCell::new(|| also_outside_teams(flow)));
    for definition in flow.program().functions.iter().filter_map(|it| it.definition.as_ref()) {
        flow.input.each_host_node(Node::Stmt(&definition.body), |node| match node {
            Node::Stmt(stmt) if flow.launches_in(stmt.id) => {
                refusals.extend(beside_team(flow, stmt, &|at| spared.contains(&at)))
            }
            Node::Stmt(_) | Node::Expr(_) => {}
        });
    }
    refusals.extend(super::pending::launches_during_transfers(flow));
    refusals
}

fn beside_team<'p>(
    flow: &Flow<'_, 'p>,
    stmt: &'p Stmt,
    is_spared: &dyn Fn(usize) -> bool,
) -> Refusals {
    let StmtKind::Omp(construct) = &stmt.kind else { return Vec::new() };
    let Some(body) = construct.body.as_ref().filter(|_| starts_team(construct)) else {
        return Vec::new();
    };
    let summary = flow.summarise(Node::Stmt(body));
    let picks_one = |construct: &Construct| {
        [LeafKind::Single, LeafKind::Master, LeafKind::Masked].iter().any(|&it| construct.has(it))
    };
    let is_serial = picks_one(construct)
        || matches!(&body.unwrapped().kind, StmtKind::Omp(inner) if picks_one(inner));
    if is_serial && !summary.has_tasks && !construct.has(LeafKind::Taskloop) {
        return Vec::new();
    }
    let touched = flow.touched_in(Node::Stmt(body));
    let beside_host = using(flow, summary.solo.iter().copied(), &touched);
    let concerned = beside_host.chain(in_rival_sections(flow, stmt));
    refuse(flow, concerned.filter(|at| !is_spared(*at)), construct.pragma)
}

/// The launches that `main` reaches outside any construct. Where a team reaches them they decline.
fn also_outside_teams(flow: &Flow) -> FxHashSet<usize> {
    let program = flow.program();
    let launches = flow.input.launches.iter().enumerate();
    let by_stmt: FxHashMap<_, _> = launches.map(|(at, it)| (it.stmt, at)).collect();
    let mut pending = program.executables.iter().map(|it| it.main).collect_vec();
    let (mut entered, mut found) = (FxHashSet::from_iter(pending.clone()), FxHashSet::default());
    while let Some(function) = pending.pop() {
        let Some(definition) = &program[function].definition else { continue };
        Node::Stmt(&definition.body).walk(&mut |node| match node {
            Node::Expr(call) => {
                pending.extend(flow.entered(call).filter(|it| entered.insert(*it)));
                true
            }
            Node::Stmt(stmt) => {
                let construct = stmt.as_construct();
                let is_whole =
                    construct.is_some_and(|it| it.has(LeafKind::Parallel) && it.has(LeafKind::For));
                found.extend(by_stmt.get(&stmt.id).filter(|_| is_whole));
                construct.is_none()
            }
        });
    }
    found
}

/// The launches that share memory with one in another section, which one of the two writes.
fn in_rival_sections<'p>(flow: &Flow<'_, 'p>, region: &'p Stmt) -> Vec<usize> {
    let mut sections = Vec::new();
    Node::Stmt(region).each_stmt(|stmt| {
        let body = stmt
            .as_construct()
            .filter(|it| it.has(LeafKind::Sections))
            .and_then(|it| it.body.as_ref());
        let parts = body.into_iter().flat_map(Stmt::as_list);
        sections.extend(parts.map(|part| flow.summarise(Node::Stmt(part)).launches));
    });
    let meets = |a: usize, b: usize| {
        let [a, b] = [a, b].map(|at| &flow.input.launches[at]);
        [&b.reads, &b.writes, &b.hoisted_loads].iter().any(|used| a.writes.may_overlap(used))
    };
    let pairs =
        sections.iter().array_combinations().flat_map(|[a, b]| a.iter().cartesian_product(b));
    pairs.filter(|(a, b)| meets(**a, **b) || meets(**b, **a)).flat_map(|(a, b)| [*a, *b]).collect()
}

pub(super) fn refuse(flow: &Flow, launches: impl Iterator<Item = usize>, cause: Span) -> Refusals {
    let message = "other threads may use this loop's arrays while it runs";
    launches.map(|it| flow.refusal(it, &codes::CONCURRENT_HOST, message.into(), cause)).collect()
}

pub(super) fn using<'a>(
    flow: &'a Flow,
    launches: impl Iterator<Item = usize> + 'a,
    objects: &'a ObjectSet,
) -> impl Iterator<Item = usize> + 'a {
    launches.filter(|&at| {
        let launch = &flow.input.launches[at];
        launch.reads.may_overlap(objects) || launch.writes.may_overlap(objects)
    })
}
