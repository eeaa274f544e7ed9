//! Host code that may use a kernel's memory where no call can be put before it: signal handlers,
//! libraries that keep a pointer, and destructors and threads that were not read.
//!
//! Each loop that concerns such memory hands its data back at once. One that writes what such code
//! may write at the same time stays on the CPU, since the copy back could undo that.

use itertools::Itertools;

use super::flow::Flow;
use super::touch::{Kind, Touch};
use super::{HostPlan, copy_eagerly, id_of};
use crate::analysis::library::{self, Mode, When};
use crate::analysis::pointers::Object;
use crate::diagnostic::codes::transfer as codes;
use crate::ir::*;
use crate::source::{Language, Span};

pub(super) fn settle<'p>(flow: &Flow<'_, 'p>, plan: &mut HostPlan<'p>) {
    let (facts, program) = (flow.input.facts, flow.program());
    for (function, definition) in
        program.all_functions().filter_map(|(id, it)| Some((id, it.definition.as_ref()?)))
    {
        Node::Stmt(&definition.body).each_expr(|call| retained(flow, function, call, plan));
        if facts.calls.may_interrupt(function) {
            handler(flow, function, &definition.body, plan);
        }
    }
    let families = flow.input.launches.iter().map(|it| it.function);
    for function in families.unique_by(|&it| facts.families.of(it)) {
        for span in program.units.iter().filter_map(|unit| unit.thread_start) {
            refuse_writers(flow, &flow.unnamed(flow.hidden().clone(), span, function), plan);
        }
    }
}

/// What one call lets the library go on using.
fn retained<'p>(
    flow: &Flow<'_, 'p>,
    function: FunctionId,
    call: &'p Expr,
    plan: &mut HostPlan<'p>,
) {
    let ExprKind::Call(_, args) = &call.kind else { return };
    let (facts, program) = (flow.input.facts, flow.program());
    let reached = |&at: &usize| {
        let pointer = args.get(at)?;
        let objects = facts.pointers.targets(pointer);
        let is_table =
            pointer.ty.element().is_none_or(|it| *it != Type::Void && !it.is_arithmetic());
        let objects = if is_table { facts.pointers.reachable(&objects) } else { objects };
        Some(flow.unnamed(objects, call.span(), function))
    };
    for summary in
        facts.calls.targets(call).iter().filter_map(|&it| library::summary_of(&program[it]))
    {
        summary.keeps.iter().filter_map(reached).for_each(|it| copy_eagerly(flow, &it, plan));
        summary.shares.iter().filter_map(reached).for_each(|it| concurrently(flow, &it, plan));
        let Some(callback) = &summary.callback else { continue };
        if args.get(callback.function).is_some_and(|it| is_unread(flow, function, it)) {
            let touch = flow.unnamed(flow.hidden().clone(), call.span(), function);
            match callback.when {
                When::Signal => copy_eagerly(flow, &touch, plan),
                When::Thread => refuse_writers(flow, &touch, plan),
                When::During | When::Later => {}
            }
        }
    }
}

/// In C, a handler in a struct that was not read is still a function that the program names.
fn is_unread(flow: &Flow, function: FunctionId, handler: &Expr) -> bool {
    let (program, pointers) = (flow.program(), &flow.input.facts.pointers);
    let is_unseen = |object| match object {
        Object::Unknown => true,
        Object::Function(id) => library::is_unseen(&program[id]),
        Object::Literal | Object::Var(_) | Object::Heap(_) => false,
    };
    let unit = program[function].definition.as_ref().map(|it| &program[it.unit]);
    let objects = pointers.targets(handler);
    let held = pointers.contents(&objects);
    objects.iter().any(is_unseen)
        || held.iter().any(|it| {
            is_unseen(it)
                && (it != Object::Unknown || unit.is_some_and(|it| it.language == Language::Cxx))
        })
}

fn handler<'p>(flow: &Flow<'_, 'p>, function: FunctionId, body: &'p Stmt, plan: &mut HostPlan<'p>) {
    flow.input.each_host_node(Node::Stmt(body), |node| {
        for touch in flow.touches_at(id_of(node)) {
            match touch.kind {
                Kind::Clock | Kind::Exit | Kind::Stream(_) => {}
                Kind::Unseen | Kind::Notice => {
                    copy_eagerly(
                        flow,
                        &flow.unnamed(flow.hidden().clone(), touch.span, function),
                        plan,
                    );
                }
                Kind::Place(_)
                | Kind::Argument { .. }
                | Kind::Message
                | Kind::Clause(_)
                | Kind::Indirect
                | Kind::Held => {
                    concurrently(flow, touch, plan);
                }
            }
        }
    });
    if flow.input.facts.calls.is_signal_handler(function) {
        let message = "a signal handler may run it while another loop runs";
        refuse(
            flow,
            flow.summary(function).launches.iter().copied(),
            message,
            flow.program()[function].span,
            plan,
        );
    }
}

fn concurrently<'p>(flow: &Flow<'_, 'p>, touch: &Touch, plan: &mut HostPlan<'p>) {
    copy_eagerly(flow, touch, plan);
    refuse_writers(flow, touch, plan);
}

fn refuse_writers(flow: &Flow, touch: &Touch, plan: &mut HostPlan) {
    if touch.mode != Mode::Read {
        let writes = |&at: &usize| flow.input.launches[at].writes.may_overlap(&touch.objects);
        let message =
            "a signal handler, a thread or a library may write to this loop's arrays while it runs";
        refuse(flow, flow.launches_against(touch).filter(writes), message, touch.span, plan);
    }
}

fn refuse(
    flow: &Flow,
    launches: impl Iterator<Item = usize>,
    message: &str,
    cause: Span,
    plan: &mut HostPlan,
) {
    let refusal = |launch| flow.refusal(launch, &codes::CONCURRENT_HOST, message.into(), cause);
    plan.given_up.extend(launches.map(refusal));
}
