//! Marks where control passes between the program and code outside the input.
//!
//! An entry point hands all data back as it returns, unless converted code called it. After a call
//! of unseen code, the runtime cannot tell the two apart until converted code says that it runs.

use super::flow::Flow;
use super::{Action, Anchor, Call, HostPlan, Site};
use crate::diagnostic::codes::transfer as codes;
use crate::sema::ir::{FunctionId, Node, Stmt, StmtKind};

/// Makes unseen code find its data current when one of the program's functions returns to it.
pub(super) fn mark_entry_points<'p>(flow: &Flow<'_, 'p>, plan: &mut HostPlan<'p>) {
    let program = flow.program();
    for (id, function) in program.all_functions() {
        let launches = &flow.summary(id).launches;
        let Some(definition) = &function.definition else { continue };
        if flow.summary(id).calls_unseen && !launches.is_empty() {
            resume(flow, id, &definition.body, plan);
        }
        if launches.is_empty() || !flow.returns_to_unseen(id) {
            continue;
        }
        match flow.input.first_statement(&definition.body) {
            Some(first) => {
                let calls = vec![Call::plain(Action::EntryPoint, function.span)];
                // It stands before any other declaration, so that its clean-up runs last.
                plan.sites.insert(0, Site::new(id, Anchor::Before(first), calls));
            }
            None => plan.given_up.extend(launches.iter().map(|&index| {
                let message =
                    format!("unseen code may call `{}`, which cannot be edited", function.name);
                flow.refusal(index, &codes::ENTRY_NOT_EDITABLE, message, function.span)
            })),
        }
    }
}

/// Spares the entry points that `function` calls a copy. One that is left out costs only time.
fn resume<'p>(flow: &Flow<'_, 'p>, function: FunctionId, body: &'p Stmt, plan: &mut HostPlan<'p>) {
    flow.input.each_host_node(Node::Stmt(body), |node| {
        let Node::Stmt(Stmt { kind: StmtKind::Block(stmts), .. }) = node else { return };
        for stmt in stmts {
            let is_plain =
                matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::Decl(_) | StmtKind::Return(_));
            let calls_entry = Node::Stmt(stmt).any_expr(|expr| flow.reaches_entry_point(expr));
            let has_room = stmt.extent.opens && (flow.input.editable)(stmt.span().file);
            if is_plain && calls_entry && has_room {
                let calls = vec![Call::plain(Action::Resume, stmt.span())];
                plan.sites.push(Site::new(function, Anchor::Before(stmt), calls));
            }
        }
    });
}
