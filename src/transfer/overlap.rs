//! Finds launches that may run while something else on the host uses the same allocation.
//!
//! A call holds only until the next launch, and a kernel may take a whole allocation with it. So
//! neither another thread nor a pending message may be at work on that memory.

use super::flow::{Flow, starts_team};
use super::touch::Kind;
use crate::analysis::library::{self, Mode, Role};
use crate::analysis::pointers::ObjectSet;
use crate::diagnostic::{Diagnostic, codes::transfer as codes};
use crate::sema::ir::*;
use crate::source::Span;

type Refusals = Vec<(NodeId, Diagnostic)>;

pub(super) fn concurrent_launches(flow: &Flow) -> Refusals {
    let mut refusals = Vec::new();
    let mut receiving = ObjectSet::default();
    let mut left_pending = None;
    for definition in flow.program().functions.iter().filter_map(|it| it.definition.as_ref()) {
        flow.input.each_host_node(Node::Stmt(&definition.body), |node| match node {
            Node::Stmt(stmt) if flow.launches_in(stmt.id) => {
                refusals.extend(beside_team(flow, stmt));
                left_pending = left_pending.or_else(|| unfinished_transfer(flow, stmt));
            }
            Node::Stmt(_) => {}
            Node::Expr(expr) => {
                refusals.extend(beside_thread(flow, expr));
                receiving.extend(&receive_buffers(flow, expr));
            }
        });
    }
    if let Some(cause) = left_pending {
        let message = "a message may arrive in this loop's memory while the loop runs";
        refusals
            .extend(using(flow, 0..flow.input.launches.len(), &receiving).map(|launch| {
                flow.refusal(launch, &codes::PENDING_MESSAGE, message.into(), cause)
            }));
    }
    refusals
}

fn beside_team<'p>(flow: &Flow<'_, 'p>, stmt: &'p Stmt) -> Refusals {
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
    refuse(flow, using(flow, summary.solo.into_iter(), &touched), construct.pragma)
}

fn beside_thread(flow: &Flow, call: &Expr) -> Refusals {
    let program = flow.program();
    let starts_thread =
        call.as_call().is_some_and(|(id, _)| &*program[id].name == "pthread_create");
    let threads = flow.input.facts.calls.callbacks(call).iter().filter(|_| starts_thread);
    let launches = threads.flat_map(|&thread| {
        let others = using(flow, 0..flow.input.launches.len(), flow.touched_by(thread));
        flow.summary(thread).launches.iter().copied().chain(others)
    });
    refuse(flow, launches, call.span())
}

fn refuse(flow: &Flow, launches: impl Iterator<Item = usize>, cause: Span) -> Refusals {
    let message = "other threads may use this loop's arrays while it runs";
    launches.map(|it| flow.refusal(it, &codes::CONCURRENT_HOST, message.into(), cause)).collect()
}

fn using<'a>(
    flow: &'a Flow,
    launches: impl Iterator<Item = usize> + 'a,
    objects: &'a ObjectSet,
) -> impl Iterator<Item = usize> + 'a {
    launches.filter(|&at| {
        let launch = &flow.input.launches[at];
        launch.reads.may_overlap(objects) || launch.writes.may_overlap(objects)
    })
}

fn receive_buffers(flow: &Flow, call: &Expr) -> ObjectSet {
    let summary = call.as_call().and_then(|(id, _)| library::summary_of(&flow.program()[id]));
    let mut buffers = ObjectSet::default();
    if summary.is_some_and(|summary| summary.role == Role::Starts) {
        for touch in flow.touches_at(call.id).iter().filter(|touch| touch.mode != Mode::Read) {
            if matches!(touch.kind, Kind::Argument { .. }) {
                buffers.extend(&touch.objects);
            }
        }
    }
    buffers
}

/// Where, among the parts of `stmt`, a transfer does not both start and end between two launches.
fn unfinished_transfer<'p>(flow: &Flow<'_, 'p>, stmt: &'p Stmt) -> Option<Span> {
    let (mut open, mut started, mut found) = (None, false, None);
    Node::Stmt(stmt).each_child(&mut |child| {
        let span = match child {
            Node::Stmt(stmt) => stmt.span(),
            Node::Expr(expr) => expr.span(),
        };
        if flow.launches_in(super::id_of(child)) {
            (found, started) = (found.or(open), false);
            return;
        }
        let Some((first, last)) = flow.summarise(child).messages else { return };
        found = found.or((first == Role::Completes && !started).then_some(span));
        (started, open) = (true, (last == Role::Starts).then_some(span));
    });
    found.or(open)
}
