//! Finds the minima and maxima whose order shows. Since 0.0 and -0.0 compare equal, the one that
//! comes first, or last, is kept.

use itertools::Itertools;

use super::effects::{declared_in, values_of};
use super::facts::Facts;
use super::idioms::{Combine, Update, holds, same};
use super::liveness::Liveness;
use crate::ir::{BinaryOp, Expr, ExprKind, Node, Number, Stmt, StmtKind, VarId};

/// Which of several zeros an extreme keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeptZero {
    First,
    Last,
    /// Its updates differ in that.
    Either,
}

/// `None` unless one of the `updates`, which stand in `scope`, may meet a negative zero.
pub fn kept_zero(facts: &Facts, scope: &Stmt, updates: &[(Node, Update)]) -> Option<KeptZero> {
    let is_extreme = |(_, it): &&(Node, Update)| {
        matches!(it.combine, Combine::Min | Combine::Max) && !it.target.ty.is_integer()
    };
    let extremes = updates.iter().filter(is_extreme).collect_vec();
    let may_tie = |(_, update): &&(Node, Update)| {
        let wanted = wanted_of(&update.target.ty, &update.in_type, Sign::NoNegativeZero);
        let mut signs = Signs { facts, assumed: Vec::new() };
        !update.operand.is_some_and(|it| signs.has(it, wanted, scope))
            || update.takes_equal && may_start_at_negative_zero(facts, scope, &extremes)
    };
    extremes.iter().any(may_tie).then_some(())?;
    match extremes.iter().map(|(_, it)| it.takes_equal).all_equal_value() {
        Ok(false) if starts_at_or_past_zero(facts, scope, &extremes) => None,
        Ok(false) => Some(KeptZero::First),
        Ok(true) => Some(KeptZero::Last),
        Err(_) => Some(KeptZero::Either),
    }
}

/// Whether an extreme may hold -0.0 before its updates, so that taking an equal 0.0 shows.
fn may_start_at_negative_zero(facts: &Facts, scope: &Stmt, updates: &[&(Node, Update)]) -> bool {
    let mut signs = Signs { facts, assumed: Vec::new() };
    let is_harmless = |value: &Expr| {
        updates.iter().any(|(node, _)| node.any_expr(|it| it.id == value.id))
            || signs.has(value, Sign::NoNegativeZero, scope)
    };
    let var = updates[0].1.target.as_var().filter(|var| is_set_only_in(facts, *var, scope));
    !var.is_some_and(|var| values_of(scope, var).into_iter().all(is_harmless))
}

/// Whether every value that `scope` reads from `var` was assigned in it.
fn is_set_only_in(facts: &Facts, var: VarId, scope: &Stmt) -> bool {
    facts.is_unaliased_local(var) && !Liveness::of(var).is_exposed_in(scope)
}

/// Whether a local extreme is only ever set to constants that no zero can beat.
fn starts_at_or_past_zero(facts: &Facts, scope: &Stmt, updates: &[&(Node, Update)]) -> bool {
    let (program, update) = (facts.program, &updates[0].1);
    let is_local = |var: &VarId| {
        facts.is_unaliased_local(*var) && declared_in(Node::Stmt(scope)).contains(var)
    };
    let is_harmless = |value: &Expr| match program.constant_value(value) {
        Some(Number::Float(start)) if !program.is_tunable(value) => {
            if update.combine == Combine::Max { start >= 0.0 } else { start <= 0.0 }
        }
        Some(_) | None => updates.iter().any(|(node, _)| node.any_expr(|it| it.id == value.id)),
    };
    let var = update.target.as_var().filter(is_local);
    var.is_some_and(|var| values_of(scope, var).into_iter().all(is_harmless))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    NoNegativeZero,
    /// Nothing negative at all.
    Plus,
}

/// A tiny negative number becomes -0.0 in a narrower type.
fn wanted_of(to: &crate::ir::Type, from: &crate::ir::Type, wanted: Sign) -> Sign {
    if from.is_integer() || holds(to, from) { wanted } else { Sign::Plus }
}

struct Signs<'a, 'p> {
    facts: &'a Facts<'p>,
    /// What is being shown of variables, and so holds of their earlier values.
    assumed: Vec<(VarId, Sign)>,
}

impl Signs<'_, '_> {
    fn has(&mut self, value: &Expr, wanted: Sign, scope: &Stmt) -> bool {
        let (program, may_be_negative) = (self.facts.program, wanted == Sign::NoNegativeZero);
        match (program.constant_value(value), &value.kind) {
            _ if value.ty.is_integer() && may_be_negative => true,
            (Some(Number::Int(number)), _) => number >= 0,
            (Some(Number::Float(it)), _) => it.is_sign_positive() || may_be_negative && it != 0.0,
            (_, ExprKind::Cast { value: inner, .. }) if !value.ty.is_integer() => {
                self.has(inner, wanted_of(&value.ty, &inner.ty, wanted), scope)
            }
            _ if value.ty.is_integer() => false,
            (_, ExprKind::Binary(op, a, b) | ExprKind::Update { op, target: a, value: b, .. }) => {
                self.of_operation(*op, [a, b], wanted, scope)
            }
            (_, ExprKind::Conditional(_, a, b)) => {
                self.has(a, wanted, scope) && self.has(b, wanted, scope)
            }
            (_, ExprKind::Var(var)) => self.of_variable(*var, wanted, scope),
            (_, _) => self.of_call(value, wanted, scope),
        }
    }

    /// A sum is -0.0 only if both terms are.
    fn of_operation(
        &mut self,
        op: BinaryOp,
        [a, b]: [&Expr; 2],
        wanted: Sign,
        scope: &Stmt,
    ) -> bool {
        let are_plus = |this: &mut Self| [a, b].iter().all(|it| this.has(it, Sign::Plus, scope));
        if wanted == Sign::NoNegativeZero && matches!(op, BinaryOp::Add | BinaryOp::Sub) {
            return self.has(a, wanted, scope) || op == BinaryOp::Add && self.has(b, wanted, scope);
        }
        (op == BinaryOp::Mul && same(a, b) && super::effects::only_reads(self.facts.program, a))
            || matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::Div) && are_plus(self)
    }

    fn of_variable(&mut self, var: VarId, wanted: Sign, scope: &Stmt) -> bool {
        if self.assumed.contains(&(var, wanted)) {
            return true;
        }
        let is_own = is_set_only_in(self.facts, var, scope);
        self.assumed.push((var, wanted));
        let values = values_of(scope, var);
        let holds =
            is_own && !values.is_empty() && values.iter().all(|it| self.has(it, wanted, scope));
        self.assumed.pop();
        holds
    }

    fn of_call(&mut self, call: &Expr, wanted: Sign, scope: &Stmt) -> bool {
        let Some((callee, args)) = call.as_call() else { return false };
        let function = &self.facts.program[callee];
        let Some(definition) = &function.definition else {
            let name = if function.is_system { function.name.trim_end_matches('f') } else { "" };
            return match name {
                "fabs" | "hypot" | "exp" | "exp2" | "cosh" => true,
                "sqrt" => args.iter().all(|it| self.has(it, Sign::NoNegativeZero, scope)),
                "fmin" | "fmax" => args.iter().all(|it| self.has(it, wanted, scope)),
                _ => false,
            };
        };
        let mut holds = !self.facts.calls.is_recursive(callee);
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            if let StmtKind::Return(Some(value)) = &stmt.kind {
                holds = holds && self.has(value, wanted, &definition.body);
            }
        });
        holds
    }
}
