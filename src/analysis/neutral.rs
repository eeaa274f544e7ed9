//! Proves that it makes no difference how many threads start from a declared reduction's initialiser.
//!
//! That is so if the combiner makes the same value of two such starts. Kernels test it where no
//! proof is found here.

use super::canonical::Canonical;
use super::facts::Facts;
use super::idioms::same;
use crate::ir::{
    BinaryOp, DeclaredReduction, Expr, ExprKind, Initializer, Node, StmtKind, Storage, Type, VarId,
};

pub fn is_surely_neutral(facts: &Facts, declared: &DeclaredReduction) -> bool {
    let mut code = vec![&declared.combiner];
    let chooses =
        |it: &Expr, _: &[VarId]| only_chooses(facts, it, &facts.program[declared.omp_out].ty);
    if all_values(facts, &code, &chooses) {
        return true;
    }
    match &declared.initializer {
        Initializer::Zero => {}
        Initializer::Value(init) => init.each_value(&mut |value| code.push(value)),
        Initializer::Call(call) => code.push(call),
    }
    all_values(facts, &code, &|it, counters| stays_zero(facts, it, declared, counters))
}

/// Tests the parts of `code` and its callees that may be stored, beside the counters of their loops.
fn all_values(facts: &Facts, code: &[&Expr], test: &dyn Fn(&Expr, &[VarId]) -> bool) -> bool {
    let mut called = Vec::new();
    code.iter()
        .for_each(|it| Node::Expr(it).each_expr(|it| called.extend(facts.calls.targets(it))));
    let callees = facts.calls.with_all_callees(&called).into_iter();
    let bodies =
        callees.flat_map(|it| &facts.program[it].definition).map(|it| Node::Stmt(&it.body));
    let mut pending: Vec<Node> = bodies.chain(code.iter().map(|it| Node::Expr(it))).collect();
    let mut counters = Vec::new();
    while let Some(node) = pending.pop() {
        let mut steering = Vec::new();
        match node {
            Node::Stmt(stmt) => {
                if let Some(form) = Canonical::of(stmt) {
                    counters.push(form.var);
                    pending.push(Node::Stmt(form.body));
                    continue;
                }
                steering.extend(if let StmtKind::If { test, .. } = &stmt.kind {
                    Some(test)
                } else {
                    None
                });
            }
            Node::Expr(expr) if !test(expr, &counters) => return false,
            Node::Expr(expr) => {
                if let ExprKind::Conditional(it, ..) | ExprKind::Index(_, it) = &expr.kind {
                    steering.push(it);
                }
            }
        }
        steering.retain(|it| super::effects::only_reads(facts.program, it));
        node.each_child(&mut |it| {
            pending.extend(steering.iter().all(|by| by.id != it.id()).then_some(it))
        });
    }
    true
}

/// Whether it takes one operand or the other, whole or member for member.
fn only_chooses(facts: &Facts, expr: &Expr, whole: &Type) -> bool {
    use BinaryOp::{And, BitAnd, BitOr, Or};
    let is_alike = |target: &Expr, value: &Expr| {
        let is_other = |it: &Expr| {
            let is_place = it.ty.is_arithmetic() && (it.as_var().is_some() || it.is_in_memory());
            is_place && !is_same_part(it, target)
        };
        target.ty == *whole || !Node::Expr(value).any_expr(is_other)
    };
    if let ExprKind::Assign(target, value)
    | ExprKind::Update { op: BitAnd | BitOr, target, value, .. } = &expr.kind
    {
        return is_alike(target, value);
    }
    matches!(expr.kind, ExprKind::Binary(And | Or | BitAnd | BitOr, ..))
        || passes_on(facts, expr, &["fmin", "fmax"]) && !matches!(expr.kind, ExprKind::Compound(_))
}

fn is_same_part(a: &Expr, b: &Expr) -> bool {
    let is_whole = |it: &Expr| it.as_var().is_some() || matches!(it.kind, ExprKind::Deref(_));
    match (&a.kind, &b.kind) {
        (
            ExprKind::Member { base: a, field: x, .. },
            ExprKind::Member { base: b, field: y, .. },
        ) => x == y && a.ty == b.ty && (is_whole(a) && is_whole(b) || is_same_part(a, b)),
        (ExprKind::Index(a, x), ExprKind::Index(b, y)) => same(x, y) && is_same_part(a, b),
        (ExprKind::Decay(a), ExprKind::Decay(b)) => is_same_part(a, b),
        (_, _) => false,
    }
}

/// Whether it gives zero, if all that it is given is zero.
fn stays_zero(
    facts: &Facts,
    expr: &Expr,
    declared: &DeclaredReduction,
    counters: &[VarId],
) -> bool {
    let program = facts.program;
    if let Some(var) = expr.as_var() {
        let is_own =
            program[var].storage.is_automatic() || program[var].storage == Storage::Placeholder;
        return is_own && var != declared.omp_orig && !counters.contains(&var);
    }
    if let Some(value) = program.constant_value(expr) {
        return !value.is_true() && !program.is_tunable(expr);
    }
    matches!(expr.kind, ExprKind::Assign(..) | ExprKind::Update { .. })
        || matches!(expr.kind, ExprKind::Binary(op, ..) if !op.is_comparison())
        || passes_on(facts, expr, &["fmin", "fmax", "fabs", "sqrt", "hypot"])
}

/// Whether it only passes on what its operands give, or is a call of the program's or of these functions.
fn passes_on(facts: &Facts, expr: &Expr, functions: &[&str]) -> bool {
    use ExprKind::*;
    match &expr.kind {
        Var(_)
        | Function(_)
        | Deref(_)
        | Index(..)
        | Member { .. }
        | Compound(_)
        | AddressOf(_)
        | Decay(_)
        | Cast { .. }
        | Conditional(..)
        | Comma(..)
        | Block(_) => true,
        Call(..) => expr.as_call().map(|it| &facts.program[it.0]).is_some_and(|it| {
            it.definition.is_some() || functions.contains(&it.name.trim_end_matches('f'))
        }),
        Int(_)
        | Float { .. }
        | String(_)
        | Named(..)
        | SizeOf(_)
        | Unary(..)
        | Binary(..)
        | Assign(..)
        | Update { .. }
        | Step { .. }
        | Opaque(..) => false,
    }
}
