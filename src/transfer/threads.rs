//! Lets the runtime decide whether a launch meets a thread that the program has started.
//!
//! Such a thread claims the memory that it announces. That misses what the threads of its own teams
//! announce, and what its loops use when they decline, so with either it claims everything, unless
//! they keep to memory that no other thread can reach.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::flow::{Flow, starts_team};
use super::overlap::{refuse, using};
use super::{Action, Anchor, Call, HostPlan, Site};
use crate::analysis::library::{self, When};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::ir::*;
use crate::source::Span;

pub(super) fn mark<'p>(flow: &Flow<'_, 'p>, plan: &mut HostPlan<'p>) {
    let (facts, launches) = (flow.input.facts, flow.input.launches);
    let threads = started_threads(flow);
    if threads.is_empty() {
        return;
    }
    let (unthreaded, mut prepared) = (run_without_threads(flow), FxHashSet::default());
    let shared = shared_objects(flow, &threads);
    for (thread, cause) in threads {
        let own = flow.summary(thread).launches.iter().copied();
        let others = using(flow, 0..launches.len(), flow.touched_by(thread));
        let concerned = own.clone().chain(others).collect_vec();
        if concerned.is_empty() {
            continue;
        }
        let is_apart = keeps_to_itself(flow, thread, &shared);
        let has_teams = own.len() > 0 || starts_teams(flow, thread);
        let begins = Action::ThreadBegins(has_teams && !is_apart);
        let relatives = facts.families.relatives(thread).iter().copied();
        let mains = relatives.filter(|&it| facts.program.is_main(it) && prepared.insert(it));
        let calls = mains.map(|main| (main, Action::ExpectThreads)).chain([(thread, begins)]);
        let sites: Option<Vec<_>> = calls.map(|(at, it)| at_start(flow, at, it, cause)).collect();
        // A loop that only threads reach would decline each time.
        let is_lost = |&at: &usize| {
            let is_free = is_apart && own.clone().contains(&at);
            sites.is_none() || !(is_free || unthreaded.contains(&launches[at].function))
        };
        plan.given_up.extend(refuse(flow, concerned.into_iter().filter(is_lost), cause));
        plan.sites.extend(sites.into_iter().flatten());
    }
}

/// What more than one thread may reach.
fn shared_objects(flow: &Flow, threads: &[(FunctionId, Span)]) -> ObjectSet {
    let (program, pointers) = (flow.program(), &flow.input.facts.pointers);
    let lasting = program.all_vars().filter(|(_, it)| !it.storage.is_automatic());
    let mut roots = lasting.map(|(var, _)| pointers.of_var(var)).collect_vec();
    roots.push(pointers.escaped().clone());
    for definition in threads.iter().flat_map(|(thread, _)| &program[*thread].definition) {
        roots.extend(definition.params.iter().map(|param| pointers.var_targets(*param)));
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            if let StmtKind::Return(Some(value)) = &stmt.kind {
                roots.extend(value.ty.is_pointer().then(|| pointers.targets(value)));
            }
        });
    }
    pointers.reachable(&ObjectSet::union(roots.iter()))
}

/// Whether the thread's kernels use nothing that is `shared`, nor its host code what any kernel does.
fn keeps_to_itself(flow: &Flow, thread: FunctionId, shared: &ObjectSet) -> bool {
    let launches = flow.input.launches;
    let own = flow.summary(thread).launches.iter().map(|at| &launches[*at]);
    let is_shared = |it: &ObjectSet| it.contains(Object::Unknown) || it.may_overlap(shared);
    let shares = |at: usize| is_shared(&launches[at].reads) || is_shared(&launches[at].writes);
    let used = own.flat_map(|it| [&it.reads, &it.writes, &it.hoisted_loads]);
    let used = ObjectSet::union(used.chain([flow.touched_by(thread)]));
    !using(flow, 0..launches.len(), &used).any(shares)
}

fn at_start<'p>(
    flow: &Flow<'_, 'p>,
    function: FunctionId,
    action: Action,
    cause: Span,
) -> Option<Site<'p>> {
    let first = flow.input.first_statement(&flow.program()[function].definition.as_ref()?.body)?;
    Some(Site::new(function, Anchor::Before(first), vec![Call::plain(action, cause)]))
}

/// The functions that the program starts threads with, each with one such call.
fn started_threads(flow: &Flow) -> Vec<(FunctionId, Span)> {
    let (calls, mut threads) = (&flow.input.facts.calls, Vec::new());
    for definition in flow.program().functions.iter().flat_map(|it| &it.definition) {
        Node::Stmt(&definition.body).each_expr(|call| {
            let started = calls.callbacks(call).iter().filter(|_| starts_thread(flow, call));
            threads.extend(started.map(|&thread| (thread, call.span())));
        });
    }
    threads.into_iter().unique_by(|(thread, _)| *thread).collect()
}

fn starts_thread(flow: &Flow, call: &Expr) -> bool {
    let targets = flow.input.facts.calls.targets(call).iter();
    let models = targets.filter_map(|&it| library::summary_of(&flow.program()[it]));
    models.flat_map(|it| &it.callback).any(|it| it.when == When::Thread)
}

/// The functions that may run other than in such a thread.
fn run_without_threads(flow: &Flow) -> FxHashSet<FunctionId> {
    let (program, calls) = (flow.program(), &flow.input.facts.calls);
    let ids = program.all_functions().map(|(id, _)| id);
    let mut pending = ids.filter(|&id| calls.callers(id).is_empty()).collect_vec();
    let mut found: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(function) = pending.pop() {
        let Some(definition) = &program[function].definition else { continue };
        Node::Stmt(&definition.body).each_expr(|call| {
            let entered = flow.entered(call).filter(|_| !starts_thread(flow, call));
            pending.extend(entered.filter(|&it| found.insert(it)));
        });
    }
    found
}

fn starts_teams(flow: &Flow, thread: FunctionId) -> bool {
    let mut found = false;
    for function in flow.input.facts.calls.with_all_callees(&[thread]) {
        let Some(definition) = &flow.program()[function].definition else { continue };
        Node::Stmt(&definition.body)
            .each_stmt(|it| found |= it.as_construct().is_some_and(starts_team));
    }
    found
}
