//! Marks where control passes between the program and code outside the input.
//!
//! An entry point hands all data back as it returns, unless converted code called it. After a call
//! of unseen code, the runtime cannot tell the two apart until converted code says that it runs.

use super::flow::Flow;
use super::{Action, Anchor, Call, HostPlan, Site, copy_eagerly, scope};
use crate::analysis::library::Mode;
use crate::diagnostic::codes::transfer as codes;
use crate::ir::*;

/// Makes unseen code find its data current when one of the program's functions returns to it.
pub(super) fn mark_entry_points<'p>(flow: &Flow<'_, 'p>, plan: &mut HostPlan<'p>) {
    let program = flow.program();
    for (id, function) in program.all_functions() {
        let launches = &flow.summary(id).launches;
        let Some(definition) = &function.definition else { continue };
        if flow.summary(id).calls_unseen && !launches.is_empty() {
            resume(flow, id, &definition.body, plan);
        }
        if program.is_main(id) && !launches.is_empty() {
            close_at_exit(flow, id, &definition.body, plan);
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
                let message = format!(
                    "code outside the input may call `{}`, which cannot be edited",
                    function.shown()
                );
                flow.refusal(index, &codes::ENTRY_NOT_EDITABLE, message, function.span)
            })),
        }
    }
}

/// A function that is marked as a destructor runs after the driver has shut down.
fn close_at_exit<'p>(
    flow: &Flow<'_, 'p>,
    main: FunctionId,
    body: &'p Stmt,
    plan: &mut HostPlan<'p>,
) {
    let relatives = flow.input.facts.families.relatives(main).iter().copied();
    for late in relatives.filter(|&it| flow.program()[it].runs_unbidden) {
        if flow.touched_by(late).is_empty() && flow.summary(late).launches.is_empty() {
            continue;
        }
        let span = flow.program()[late].span;
        if let Some(first) = flow.input.first_statement(body) {
            let calls = vec![Call::plain(Action::CloseAtExit, span)];
            return plan.sites.push(Site::new(main, Anchor::Before(first), calls));
        }
        copy_eagerly(flow, &flow.unnamed(flow.touched_by(late).clone(), span, late), plan);
    }
}

/// Makes a cleanup function, or the destructor of a class that was not read, find its data current.
pub(super) fn mark_scope_ends<'p>(flow: &Flow<'_, 'p>, plan: &mut HostPlan<'p>) {
    for (id, function) in flow.program().all_functions() {
        let Some(definition) = &function.definition else { continue };
        flow.input.each_host_node(Node::Stmt(&definition.body), |node| {
            let Node::Stmt(scope) = node else { return };
            if !flow.launches_in(scope.id) {
                return;
            }
            if let StmtKind::Block(stmts) = &scope.kind {
                (0..stmts.len()).for_each(|at| mark_scope_end(flow, id, &stmts[at..], true, plan));
            } else if let StmtKind::For(header) = &scope.kind {
                mark_scope_end(flow, id, std::slice::from_ref(&header.init), false, plan);
            }
        });
    }
}

/// For the variables of the first of `stmts`. Those are the rest of a block, if `is_in_block`.
fn mark_scope_end<'p>(
    flow: &Flow<'_, 'p>,
    function: FunctionId,
    stmts: &'p [Stmt],
    is_in_block: bool,
    plan: &mut HostPlan<'p>,
) {
    let (program, stmt) = (flow.program(), &stmts[0]);
    let Some(definition) = &program[function].definition else { return };
    let mut declaration = stmt;
    while let StmtKind::Labelled(_, inner) = &declaration.kind {
        declaration = inner;
    }
    let declared: Vec<VarId> = if let StmtKind::Decl(vars) = &declaration.kind {
        vars.iter().map(|it| it.var).collect()
    } else {
        Node::Stmt(declaration).as_opaque().map_or(Vec::new(), |opaque| opaque.vars.clone())
    };
    let is_own = |var: &Var| var.storage.is_automatic() && stmt.span().contains(var.span);
    let ends = |&var: &VarId| is_own(&program[var]) && program[var].ends_unseen;
    let Some(var) = declared.into_iter().find(ends) else { return };
    let launches = stmts.iter().flat_map(|it| flow.summarise(Node::Stmt(it)).launches);
    if is_in_block && !flow.usage(launches).concerns(Mode::Write, flow.hidden()) {
        return;
    }
    let has_room = is_in_block
        && declaration.id == stmt.id
        && stmt.extent.closes
        && program[function].instance.is_none()
        && (flow.input.editable)(stmt.span().file)
        && program[var].hidden.is_none()
        && !scope::is_jumped_into(&stmts[1..], &definition.body);
    if has_room {
        let calls = vec![Call::plain(Action::UnseenAtEndOf(var), stmt.span())];
        plan.sites.push(Site::new(function, Anchor::After(stmt), calls));
    } else {
        copy_eagerly(flow, &flow.unnamed(flow.hidden().clone(), stmt.span(), function), plan);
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
