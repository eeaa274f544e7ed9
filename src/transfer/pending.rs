//! Finds launches that may run while a transfer that the runtime does not follow is under way.
//!
//! Each request is looked at alone. It is safe if, between any two launches, it is completed after
//! it was started, and never completed without having been started there.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::flow::Flow;
use super::id_of;
use super::overlap::{Refusals, using};
use super::touch::Kind;
use crate::analysis::idioms::same;
use crate::analysis::library::{self, Mode, Role};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::diagnostic::codes::transfer as codes;
use crate::ir::*;
use crate::source::Span;

/// A call that starts or may complete a transfer.
#[derive(Clone)]
struct Step<'p> {
    call: &'p Expr,
    role: Role,
    request: &'p Expr,
    /// Where its request lies.
    objects: ObjectSet,
}

/// What some code does with one request.
#[derive(Clone, Copy)]
struct Progress {
    /// Its first step may complete the transfer.
    completes_first: bool,
    /// Whether it leaves the transfer under way, unless it leaves that as it was.
    leaves_open: Option<bool>,
}

struct Request<'a, 'p> {
    flow: &'a Flow<'a, 'p>,
    steps: FxHashMap<NodeId, Progress>,
    functions: FxHashMap<FunctionId, Progress>,
}

pub(super) fn launches_during_transfers(flow: &Flow) -> Refusals {
    let steps = steps(flow);
    let starts = steps.iter().filter(|it| it.role == Role::Starts);
    let mut refusals = Vec::new();
    for (objects, starts) in starts.into_group_map_by(|it| it.objects.clone()) {
        let Some(cause) = Request::new(flow, &steps, &objects).left_open() else { continue };
        let touches = starts.iter().flat_map(|start| flow.touches_at(start.call.id));
        let filled =
            touches.filter(|it| it.mode != Mode::Read && matches!(it.kind, Kind::Argument { .. }));
        let buffers = ObjectSet::union(filled.map(|touch| &touch.objects));
        let message = "a message may arrive in this loop's memory while the loop runs";
        let launches = using(flow, 0..flow.input.launches.len(), &buffers);
        refusals.extend(
            launches.map(|it| flow.refusal(it, &codes::PENDING_MESSAGE, message.into(), cause)),
        );
    }
    refusals.sort_by_key(|(stmt, _)| *stmt);
    refusals
}

/// All but those that start a transfer and wait for it in the next statement.
fn steps<'p>(flow: &Flow<'_, 'p>) -> Vec<Step<'p>> {
    let (mut steps, mut paired) = (Vec::new(), Vec::new());
    let alone = |stmt: &'p Stmt| {
        let StmtKind::Expr(call) = &stmt.kind else { return None };
        step(flow, call)
    };
    for definition in flow.program().functions.iter().filter_map(|it| it.definition.as_ref()) {
        flow.input.each_host_node(Node::Stmt(&definition.body), |node| match node {
            Node::Expr(call) => {
                steps.extend(step(flow, call).filter(|_| !paired.contains(&call.id)))
            }
            Node::Stmt(stmt) => {
                for (start, end) in stmt.as_list().iter().map(alone).tuple_windows() {
                    if let Some((start, end)) = start.zip(end)
                        && (start.role, end.role) == (Role::Starts, Role::Completes)
                        && same(start.request, end.request)
                    {
                        paired.extend([start.call.id, end.call.id]);
                    }
                }
            }
        });
    }
    steps
}

fn step<'p>(flow: &Flow<'_, 'p>, call: &'p Expr) -> Option<Step<'p>> {
    let (summary, args) = library::called(flow.program(), call)?;
    let (role, pointers) = (summary.role, &flow.input.facts.pointers);
    let request = summary.request(args).filter(|_| {
        matches!(role, Role::Starts | Role::Completes | Role::CompletesAll | Role::MayComplete)
    })?;
    let objects = if request.ty.is_pointer() {
        pointers.targets(request)
    } else {
        pointers.objects_of(request)
    };
    Some(Step { call, role, request, objects })
}

impl<'a, 'p> Request<'a, 'p> {
    fn new(flow: &'a Flow<'a, 'p>, steps: &[Step], objects: &ObjectSet) -> Self {
        let program = flow.program();
        let only = objects.iter().exactly_one().ok();
        let is_one = matches!(only, Some(Object::Var(var)) if program[var].ty.is_scalar());
        let progress = |step: &Step| {
            let is_start = step.role == Role::Starts;
            // Of several requests in one place, any but this one may be meant.
            let is_end = step.objects == *objects && (is_one || step.role == Role::CompletesAll);
            Progress {
                completes_first: !is_start,
                leaves_open: (is_start || is_end).then_some(is_start),
            }
        };
        let own =
            steps.iter().filter(|it| it.objects == *objects || it.objects.may_overlap(objects));
        let steps = own.map(|step| (step.call.id, progress(step))).collect();
        let mut request = Request { flow, steps, functions: FxHashMap::default() };
        let calls = &flow.input.facts.calls;
        for &id in calls.components().iter().flatten() {
            let body = program[id].definition.as_ref().map(|it| Node::Stmt(&it.body));
            let Some(mut progress) = body.and_then(|it| request.progress_in(it)) else { continue };
            progress.leaves_open = calls.is_recursive(id).then_some(true).or(progress.leaves_open);
            request.functions.insert(id, progress);
        }
        request
    }

    /// Where the transfer may be under way at a launch.
    fn left_open(&self) -> Option<Span> {
        let mut found = None;
        for definition in self.flow.program().functions.iter().flat_map(|it| &it.definition) {
            self.flow.input.each_host_node(Node::Stmt(&definition.body), |node| {
                if found.is_none() && self.flow.launches_in(id_of(node)) {
                    found = self.left_open_among_parts(node);
                }
            });
        }
        found
    }

    fn left_open_among_parts(&self, code: Node<'p>) -> Option<Span> {
        let (mut open, mut has_started, mut found) = (None, false, None);
        code.each_child(&mut |part| {
            let span = match part {
                Node::Stmt(stmt) => stmt.span(),
                Node::Expr(expr) => expr.span(),
            };
            if self.flow.launches_in(id_of(part)) {
                (found, has_started) = (found.or(open), false);
            } else if let Some(progress) = self.progress_in(part) {
                found = found.or((progress.completes_first && !has_started).then_some(span));
                has_started = true;
                open = progress.leaves_open.map_or(open, |is_open| is_open.then_some(span));
            }
        });
        found.or(open)
    }

    fn progress_in(&self, code: Node<'p>) -> Option<Progress> {
        let mut steps: Vec<&Progress> = Vec::new();
        code.each_expr(|expr| {
            steps.extend(self.steps.get(&expr.id));
            steps.extend(self.flow.entered(expr).filter_map(|callee| self.functions.get(&callee)));
        });
        let leaves_open = steps.iter().rev().find_map(|step| step.leaves_open);
        steps.first().map(|&&first| Progress { leaves_open, ..first })
    }
}
