//! Finds the places where host code must tell the runtime what it is about to use.
//!
//! `tracking` chooses the declared objects that may stay on the device. `touch` lists the host's
//! accesses to memory that some kernel uses, and `flow` keeps those that such a kernel may precede.
//! `place` walks each function from the outside in, and at each statement that launches nothing
//! asks `cover` which of the accesses inside can be described before it. Whatever is left gets a
//! coarser call, so the result is right however little was understood; `eager` serves where even that
//! has no room. `unseen` and `anytime` deal with code that runs where no call stands,
//! `overlap`, `threads` and `pending` with what runs beside a launch.

#![deny(clippy::wildcard_enum_match_arm)]

mod announce;
mod anytime;
mod blocks;
mod construct;
mod cover;
mod eager;
mod flow;
mod held;
mod mixed;
pub mod offload;
mod overlap;
mod path;
mod pending;
mod place;
mod plan;
mod request;
mod resident;
mod scope;
mod threads;
mod touch;
mod tracking;
mod unseen;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use path::{Path, Pointer, Step};
pub use plan::*;

use crate::analysis::facts::Facts;
use crate::analysis::pointers::{Object, ObjectSet};
use crate::ir::{ExprKind, FunctionId, Node, NodeId, Stmt, VarId};
use crate::source::{FileId, SourceMap};
use eager::{Eager, copy_eagerly};
use flow::Flow;
use place::Placement;
use resident::Resident;

/// A function with more expressions than this announces its own accesses.
const SMALL_FUNCTION: usize = 200;
/// The same for one that a team calls, whose threads would each make the calls.
const LARGE_FUNCTION: usize = 2000;

/// A statement that a launcher call guards.
#[derive(Clone, Debug)]
pub struct Launch {
    pub stmt: NodeId,
    /// Set if the statement is a call of `memset` or its kin, whose arguments are the host's code.
    pub call: Option<NodeId>,
    pub function: FunctionId,
    /// The memory that its kernels use.
    pub reads: ObjectSet,
    pub writes: ObjectSet,
    /// Memory that only the launcher reads, on the host.
    pub hoisted_loads: ObjectSet,
}

/// What every part of the stage is given.
struct Input<'a, 'p> {
    facts: &'a Facts<'p>,
    sources: &'a SourceMap,
    launches: &'a [Launch],
    launched: FxHashSet<NodeId>,
    bulk_calls: FxHashSet<NodeId>,
    editable: &'a (dyn Fn(FileId) -> bool + Sync),
}

/// The functions whose accesses their callers announce.
#[derive(Default)]
struct Delegated {
    /// So that hot code makes no calls. One is dropped if a caller cannot describe its accesses.
    by_choice: BTreeSet<FunctionId>,
    /// No text can be put into them.
    by_force: BTreeSet<FunctionId>,
}

pub fn plan<'p>(
    facts: &Facts<'p>,
    sources: &SourceMap,
    launches: &[Launch],
    editable: &(dyn Fn(FileId) -> bool + Sync),
) -> HostPlan<'p> {
    if launches.is_empty() {
        return HostPlan::default();
    }
    let launched = launches.iter().filter(|it| it.call.is_none()).map(|it| it.stmt).collect();
    let bulk_calls = launches.iter().filter_map(|it| it.call).collect();
    let input = Input { facts, sources, launches, launched, bulk_calls, editable };
    plan_keeping(&input, &FxHashSet::default())
}

/// The small arrays in `on_host` are current there between kernels.
fn plan_keeping<'p>(input: &Input<'_, 'p>, on_host: &FxHashSet<VarId>) -> HostPlan<'p> {
    let mut plan = HostPlan::default();
    let resident = tracking::declare(input, on_host, &mut plan);
    let flow = Flow::new(input, Resident::new(input, resident));
    plan.given_up = refusals(&flow);
    if !plan.given_up.is_empty() {
        return plan;
    }
    let placements = place_all(&flow);
    let in_the_way = small_arrays_without_room(input, &placements);
    if on_host.is_empty() && !in_the_way.is_empty() {
        return plan_keeping(input, &in_the_way);
    }
    plan.messages = flow.messages();
    threads::mark(&flow, &mut plan);
    rename_bulk_calls(&flow, &mut plan);
    unseen::mark_entry_points(&flow, &mut plan);
    unseen::mark_scope_ends(&flow, &mut plan);
    let mut eager = Eager::new(&flow);
    for placement in placements {
        plan.sites.extend(placement.sites);
        placement.stuck.iter().for_each(|touch| eager.against(touch));
        placement
            .late
            .iter()
            .for_each(|(touch, stmt)| eager.within(placement.function, stmt, touch));
    }
    eager.finish(&mut plan);
    held::mark(input, &mut plan);
    anytime::settle(&flow, &mut plan);
    let files = plan.sites.iter().map(|site| site.anchor.span().file);
    plan.files = files.chain(plan.globals.iter().map(|globals| globals.file)).unique().collect();
    plan
}

/// Copying a table of timers round each loop that may use it costs less than fetching all data for it.
fn small_arrays_without_room(input: &Input, placements: &[Placement]) -> FxHashSet<VarId> {
    let touches =
        placements.iter().flat_map(|it| it.stuck.iter().chain(it.late.iter().map(|it| &it.0)));
    let small = |object| match object {
        Object::Var(var) => tracking::is_small(input.facts.program, var).then_some(var),
        Object::Heap(_) | Object::Unknown | Object::Literal | Object::Function(_) => None,
    };
    let arrays = touches.filter_map(|it| it.objects.iter().map(small).collect::<Option<Vec<_>>>());
    arrays.flatten().collect()
}

/// These come first, since any of them makes the costly placement void.
fn refusals(flow: &Flow) -> overlap::Refusals {
    let mut trial =
        HostPlan { given_up: overlap::concurrent_launches(flow), ..HostPlan::default() };
    threads::mark(flow, &mut trial);
    unseen::mark_entry_points(flow, &mut trial);
    anytime::settle(flow, &mut trial);
    trial.given_up
}

fn rename_bulk_calls<'p>(flow: &Flow<'_, 'p>, plan: &mut HostPlan<'p>) {
    for (index, launch) in flow.input.launches.iter().enumerate() {
        Node::Stmt(flow.statement(index)).each_expr(|expr| {
            if let (ExprKind::Call(callee, _), true) = (&expr.kind, launch.call == Some(expr.id)) {
                let calls = vec![Call::plain(Action::FollowsData, expr.span())];
                plan.sites.push(Site::new(launch.function, Anchor::Callee(callee), calls));
            }
        });
    }
}

/// Repeats the placement wherever a function below has changed sides, until none does.
fn place_all<'a, 'p>(flow: &'a Flow<'a, 'p>) -> Vec<Placement<'a, 'p>> {
    let mut delegated = Delegated { by_choice: hot_functions(flow), ..Delegated::default() };
    let mut placements = BTreeMap::new();
    let mut due = flow.program().all_functions().map(|(id, _)| id).collect_vec();
    while !due.is_empty() {
        let place =
            |id| (!delegated.contains(id)).then(|| place::function(flow, &delegated, id))?;
        placements.par_extend(due.into_par_iter().map(|id| (id, place(id))));
        let changed = delegated.revise(flow, placements.values().flatten());
        due = delegated.affected_by(flow, changed);
    }
    placements.into_values().flatten().collect()
}

/// Functions that run once for each element or in every thread, where a call of their own would be felt.
fn hot_functions(flow: &Flow) -> BTreeSet<FunctionId> {
    let (program, calls) = (flow.program(), &flow.input.facts.calls);
    let mut in_loops = FxHashSet::default();
    let (mut in_kernels, mut in_teams) = (FxHashSet::default(), FxHashSet::default());
    for definition in program.functions.iter().filter_map(|it| it.definition.as_ref()) {
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            let is_launch = flow.input.launched.contains(&stmt.id);
            let called = match stmt.as_construct() {
                _ if is_launch => &mut in_kernels,
                _ if flow.launches_in(stmt.id) => return,
                Some(construct) if flow::starts_team(construct) => &mut in_teams,
                _ if stmt.is_loop() => &mut in_loops,
                _ => return,
            };
            Node::Stmt(stmt).each_expr(|expr| called.extend(expr.as_call().map(|it| it.0)));
        });
    }
    let mut hot = BTreeSet::new();
    for &id in calls.components().iter().rev().flatten() {
        let Some(definition) = &program[id].definition else { continue };
        let (mut size, mut has_loop) = (0, false);
        Node::Stmt(&definition.body).each_expr(|_| size += 1);
        Node::Stmt(&definition.body).each_stmt(|stmt| has_loop |= stmt.is_loop());
        let is_inner =
            in_loops.contains(&id) || calls.callers(id).iter().any(|it| hot.contains(it));
        let is_small =
            (in_kernels.contains(&id) || (is_inner && !has_loop)) && size <= SMALL_FUNCTION;
        let is_in_team = in_teams.contains(&id) && size <= LARGE_FUNCTION;
        if is_in_team {
            in_teams.extend(calls.callees(id));
        }
        if (is_small || is_in_team) && !calls.is_recursive(id) && flow.may_delegate(id) {
            hot.insert(id);
        }
    }
    hot
}

impl Delegated {
    fn contains(&self, function: FunctionId) -> bool {
        self.by_choice.contains(&function) || self.by_force.contains(&function)
    }

    /// Those that changed sides and their callers, and the callers of any that pass accesses on.
    fn affected_by(&self, flow: &Flow, mut changed: Vec<FunctionId>) -> Vec<FunctionId> {
        let mut affected: BTreeSet<_> = changed.iter().copied().collect();
        while let Some(function) = changed.pop() {
            let callers = flow.input.facts.calls.callers(function).iter().copied();
            changed.extend(callers.filter(|&it| affected.insert(it) && self.contains(it)));
        }
        affected.into_iter().collect()
    }

    /// Learns from `placements`, and returns the functions that it treats differently now.
    fn revise<'a, 'p: 'a>(
        &mut self,
        flow: &Flow,
        placements: impl Iterator<Item = &'a Placement<'a, 'p>>,
    ) -> Vec<FunctionId> {
        let mut changed = Vec::new();
        for Placement { function, undescribed, stuck, .. } in placements {
            changed.extend(undescribed.iter().filter(|callee| self.by_choice.remove(callee)));
            let is_forced = !stuck.is_empty() && flow.may_delegate(*function);
            changed.extend((is_forced && self.by_force.insert(*function)).then_some(function));
        }
        changed
    }
}

impl<'p> Input<'_, 'p> {
    /// Visits `code` and all below it but the statements that launchers guard.
    fn each_host_node(&self, code: Node<'p>, mut visit: impl FnMut(Node<'p>)) {
        code.walk(&mut |node| {
            let is_host = !self.launched.contains(&id_of(node));
            if is_host {
                visit(node);
            }
            is_host
        });
    }

    /// The first statement that is written in a function's body, if text can be put before it.
    fn first_statement(&self, body: &'p Stmt) -> Option<&'p Stmt> {
        let mut written = body.as_list().iter().filter(|it| it.span().start >= body.span().start);
        written.next().filter(|first| first.extent.opens && (self.editable)(first.span().file))
    }
}

fn id_of(node: Node) -> NodeId {
    match node {
        Node::Stmt(stmt) => stmt.id,
        Node::Expr(expr) => expr.id,
    }
}
