//! Arrays that a library holds on to, as an FFTW plan does. The runtime is told of each as it is
//! handed over, so that a call which uses them later need not fetch everything.

use super::{Action, Anchor, Call, HostPlan, Input, Site};
use crate::analysis::library;
use crate::ir::*;

/// Each pointer that is handed over, unless one of them has no room for a wrapper.
pub(super) fn arguments<'p>(input: &Input<'_, 'p>) -> Option<Vec<(FunctionId, &'p Expr)>> {
    let (program, mut found) = (input.facts.program, Vec::new());
    let mut has_room = true;
    for (id, function) in program.all_functions() {
        let Some(definition) = &function.definition else { continue };
        Node::Stmt(&definition.body).each_expr(|call| {
            let ExprKind::Call(_, args) = &call.kind else { return };
            let targets = input.facts.calls.targets(call).iter();
            let models = targets.filter_map(|&it| library::summary_of(&program[it]));
            let held = models.flat_map(|it| &it.holds).filter_map(|&at| args.get(at));
            for arg in held.filter(|it| !input.facts.pointers.targets(it).is_empty()) {
                let Extent { span, opens, closes } = arg.extent;
                has_room &= opens && closes && (input.editable)(span.file);
                has_room &= function.instance.is_none();
                found.push((id, arg));
            }
        });
    }
    has_room.then_some(found)
}

pub(super) fn mark<'p>(input: &Input<'_, 'p>, plan: &mut HostPlan<'p>) {
    if plan.sites.iter().flat_map(|site| &site.calls).any(|call| call.action == Action::Held) {
        for (function, pointer) in arguments(input).into_iter().flatten() {
            let calls = vec![Call::plain(Action::Hold, pointer.span())];
            plan.sites.push(Site::new(function, Anchor::Pointer(pointer), calls));
        }
    }
}
