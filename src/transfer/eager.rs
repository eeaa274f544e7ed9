//! The last resort, for accesses before which no call can stand: all data goes back to the host as
//! soon as it could have been taken.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::flow::Flow;
use super::touch::{Kind, Touch};
use super::{Action, Anchor, Call, HostPlan, Site};
use crate::analysis::library::Mode;
use crate::diagnostic::{Diagnostic, codes::transfer as codes};
use crate::ir::*;
use crate::source::Span;

/// The launches and the functions that hand all data back as they end, each with its first cause.
pub(super) struct Eager<'f, 'a, 'p> {
    flow: &'f Flow<'a, 'p>,
    launches: BTreeMap<usize, Span>,
    functions: BTreeMap<FunctionId, (&'p Stmt, Span)>,
}

/// Each loop that concerns `touch` hands all data back at once.
pub(super) fn copy_eagerly<'p>(flow: &Flow<'_, 'p>, touch: &Touch, plan: &mut HostPlan<'p>) {
    let mut eager = Eager::new(flow);
    eager.against(touch);
    eager.finish(plan);
}

impl<'f, 'a, 'p> Eager<'f, 'a, 'p> {
    pub fn new(flow: &'f Flow<'a, 'p>) -> Self {
        Eager { flow, launches: BTreeMap::new(), functions: BTreeMap::new() }
    }

    pub fn against(&mut self, touch: &Touch) {
        self.add(self.concerned(touch), touch.span);
    }

    /// For an access in `stmt`, before which all data has come back.
    pub fn within(&mut self, function: FunctionId, stmt: &'p Stmt, touch: &Touch) {
        let flow = self.flow;
        let mut concerned: FxHashSet<_> = self.concerned(touch).collect();
        let mut spared = FxHashSet::<usize>::default();
        let mut needed = FxHashSet::<usize>::default();
        flow.input.each_host_node(Node::Stmt(stmt), |node| {
            let Node::Expr(call) = node else { return };
            for callee in flow.entered(call) {
                let launches = &flow.summary(callee).launches;
                // Unseen code relies on the mark that the function's end sets.
                let is_concerned = launches.iter().any(|it| concerned.contains(it))
                    || (matches!(touch.kind, Kind::Unseen | Kind::Exit) && !launches.is_empty());
                let body = flow.program()[callee].definition.as_ref().map(|it| &it.body);
                match body.and_then(|it| self.start_of(callee, it)).filter(|_| is_concerned) {
                    Some(first) => {
                        self.functions.entry(callee).or_insert((first, touch.span));
                        spared.extend(launches);
                    }
                    None => needed.extend(launches),
                }
            }
        });
        let all = flow.summarise(Node::Stmt(stmt)).launches;
        let is_own = |at: &usize| flow.input.launches[*at].function == function;
        concerned.retain(|at| {
            all.contains(at) && (needed.contains(at) || !spared.contains(at) || is_own(at))
        });
        self.add(concerned.into_iter(), touch.span);
    }

    pub fn finish(self, plan: &mut HostPlan<'p>) {
        let warned: FxHashSet<_> = plan.diagnostics.iter().map(|it| it.span).collect();
        let warn = |span, message: &str, cause| {
            Diagnostic::warning(&codes::NO_ROOM_FOR_A_CALL, span, message)
                .with_related(cause, "no call can be put before what this does")
        };
        let follows = |site: &Site| match (site.anchor, &site.calls[..]) {
            (Anchor::After(stmt), [only]) if only.action == Action::Anything(Mode::Write) => {
                Some(stmt.id)
            }
            _ => None,
        };
        let followed: FxHashSet<_> = plan.sites.iter().filter_map(follows).collect();
        for (index, cause) in self.launches {
            let stmt = self.flow.statement(index);
            let message = "all data returns to the host after each run of this loop";
            plan.diagnostics.extend(
                (!warned.contains(&stmt.span())).then(|| warn(stmt.span(), message, cause)),
            );
            if !followed.contains(&stmt.id) {
                let calls = vec![Call::plain(Action::Anything(Mode::Write), cause)];
                let function = self.flow.input.launches[index].function;
                plan.sites.push(Site::new(function, Anchor::After(stmt), calls));
            }
        }
        for (function, (first, cause)) in self.functions {
            let message = "all data returns to the host whenever this function returns";
            plan.diagnostics.push(warn(self.flow.program()[function].span, message, cause));
            let calls = vec![Call::plain(Action::UnseenAtReturn, cause)];
            plan.sites.insert(0, Site::new(function, Anchor::Before(first), calls));
        }
    }

    /// The mark of an entry point would be restored after this one's.
    fn start_of(&self, function: FunctionId, body: &'p Stmt) -> Option<&'p Stmt> {
        let input = self.flow.input;
        let is_plain = !self.flow.returns_to_unseen(function) && !self.flow.may_go_back;
        input.first_statement(body).filter(|_| is_plain)
    }

    fn concerned(&self, touch: &Touch) -> impl Iterator<Item = usize> + use<> {
        let flow = self.flow;
        let is_hidden = matches!(touch.kind, Kind::Notice | Kind::Exit);
        let hidden =
            is_hidden.then(|| flow.unnamed(flow.hidden().clone(), touch.span, touch.function));
        flow.launches_against(hidden.as_ref().unwrap_or(touch)).collect::<Vec<_>>().into_iter()
    }

    fn add(&mut self, launches: impl Iterator<Item = usize>, cause: Span) {
        launches.for_each(|launch| _ = self.launches.entry(launch).or_insert(cause));
    }
}
