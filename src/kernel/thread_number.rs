//! Finds the values in a loop that differ from thread to thread, and where one does more than
//! choose memory.

use rustc_hash::FxHashSet;

use super::flows::{Taint, flows, returns_number};
use super::nest::Nest;
use super::roles::{Role, Roles};
use crate::analysis::device::DEFERRED;
use crate::analysis::schedule::Schedule;
use crate::analysis::sites::Arrival;
use crate::ir::{Clause, Expr, ExprKind, Node, NodeId, VarId};
use crate::source::Span;

pub fn varying(nest: &Nest, roles: &Roles) -> Taint {
    let mut seeds = roles.with_role(|role| matches!(role, Role::Value | Role::Memory));
    seeds.retain(|&var| {
        !nest.program[var].ty.is_array()
            && nest.site.is_thread_owned(nest.program, var)
            && nest.threads.var_differs_by_thread(var)
    });
    seeds.extend(roles.vars.keys().filter(|var| is_out_of_sight(nest, roles, **var)));
    Taint::of_thread(nest, seeds)
}

/// Whether other threads may have other values of it, though no team is there yet to be asked.
pub fn is_out_of_sight(nest: &Nest, roles: &Roles, var: VarId) -> bool {
    let is_copied_in = |it: &Clause| matches!(it, Clause::Copyin(vars) if vars.contains(&var));
    nest.site.arrival() == Arrival::Alone
        && nest.program[var].is_thread_local
        && matches!(roles.role(var), Some(Role::Value | Role::Memory))
        && nest.facts.pointers.is_ever_written(var)
        && !nest.site.clauses().any(is_copied_in)
}

/// The first use of a varying value other than to compute an address.
pub fn find_use(nest: &Nest, roles: &Roles, varying: &Taint) -> Option<Span> {
    let is_private = |var: VarId| {
        let role = roles.vars.get(&var);
        let is_followed =
            nest.program[var].ty.is_scalar() && !nest.facts.pointers.is_address_taken(var);
        is_followed && role.is_none_or(|it| matches!(it.role, Role::Private) && !it.is_last)
    };
    let mut allowed = FxHashSet::default();
    for (_, value) in flows(nest).into_iter().filter(|(var, _)| is_private(*var)) {
        allow(value, &mut allowed);
    }
    // The first thread may as well run all iterations, and say so.
    let is_any_thread = matches!(Schedule::of(nest.site), Schedule::Dynamic { .. });
    let mut found = None;
    for code in nest.all_code().filter(|code| !returns_number(nest.program, code)) {
        nest.walk_live(Node::Stmt(code), &mut |node| {
            let Node::Expr(expr) = node else { return };
            allow_operands(expr, &mut allowed);
            let name = expr.as_call().map_or("", |(callee, _)| &nest.program[callee].name);
            if is_any_thread && DEFERRED.contains(&name) {
                expr.arguments().iter().for_each(|arg| allow(arg, &mut allowed));
            }
            let is_object =
                expr.as_var().is_some_and(|var| matches!(roles.role(var), Some(Role::Memory)));
            let is_use = varying.is_source(nest, expr) && !is_object && !allowed.contains(&expr.id);
            found = found.or(is_use.then(|| expr.span()));
        });
    }
    found
}

/// Allows the operands that an expression only takes an address from.
fn allow_operands(expr: &Expr, allowed: &mut FxHashSet<NodeId>) {
    let operands: Vec<&Expr> = if let ExprKind::Index(pointer, offset) = &expr.kind {
        vec![pointer, offset]
    } else if let ExprKind::Deref(pointer) = &expr.kind {
        vec![pointer]
    } else if let ExprKind::Call(_, args) = &expr.kind {
        // A callee's parameter is a flow, and the library's accesses are in the trace.
        args.iter().filter(|arg| arg.ty.is_pointer() && is_bytes(arg)).collect()
    } else if let ExprKind::Assign(target, _) = &expr.kind {
        allowed.insert(target.id);
        Vec::new()
    } else {
        Vec::new()
    };
    operands.into_iter().for_each(|operand| allow(operand, allowed));
}

fn is_bytes(pointer: &Expr) -> bool {
    pointer.ty.element() == Some(&crate::ir::Type::Void)
}

/// Allows the operands of plain arithmetic.
fn allow(value: &Expr, allowed: &mut FxHashSet<NodeId>) {
    allowed.insert(value.id);
    if let ExprKind::Cast { value, .. } | ExprKind::Unary(_, value) = &value.kind {
        allow(value, allowed);
    } else if let ExprKind::Binary(_, a, b) = &value.kind {
        [a, b].into_iter().for_each(|operand| allow(operand, allowed));
    }
}
