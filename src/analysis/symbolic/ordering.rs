//! Finds the operands whose order of evaluation C leaves open, and that would show it.

use std::ops::Range;

use itertools::Itertools;

use super::{Access, Evaluator, Root};
use crate::analysis::device::GIVE_UP;
use crate::analysis::effects::assigned_in;
use crate::analysis::library;
use crate::ir::{BinaryOp, Expr, ExprKind, Node};

/// What the evaluation of one operand has added to the trace.
pub(super) struct Operand<'p> {
    expr: &'p Expr,
    accesses: Range<usize>,
    calls: Range<usize>,
    writes: bool,
}

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn operand<T>(
        &mut self,
        expr: &'p Expr,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> (T, Operand<'p>) {
        let (accesses, calls, writes) =
            (self.trace.accesses.len(), self.trace.calls.len(), self.writes);
        let result = evaluate(self);
        let (accesses, calls) =
            (accesses..self.trace.accesses.len(), calls..self.trace.calls.len());
        (result, Operand { expr, accesses, calls, writes: self.writes > writes })
    }

    /// The places of a call's arguments, in the order in which the host and the kernels take them.
    pub(super) fn argument_order(&self, call: &Expr) -> Vec<usize> {
        let (program, args) = (self.program, call.arguments());
        let mut turns = (0..args.len()).collect_vec();
        let orders = program.units.iter().map(|it| it.semantics.argument_order);
        if args.len() > 1
            && args.iter().any(Expr::may_act)
            && let Ok(Some(order)) = orders.dedup().exactly_one()
        {
            order.arrange(call.as_call().and_then(|it| program[it.0].leading_argument), &mut turns);
        }
        turns
    }

    /// Notes those operands of `whole` that interfere with one another.
    pub(super) fn note_order(&mut self, whole: &'p Expr, operands: &[Operand<'p>]) {
        if !self.setting.finds_order {
            return;
        }
        let pairs = operands.iter().array_combinations();
        let clashes =
            pairs.filter(|[a, b]| self.disturbs(whole, a, b) || self.disturbs(whole, b, a));
        let involved = clashes.flatten().map(|operand| operand.expr.id).collect_vec();
        if !involved.is_empty() {
            self.trace.unordered.entry(whole.id).or_insert((whole, Vec::new())).1.extend(involved);
        }
    }

    fn disturbs(&self, whole: &Expr, writer: &Operand, other: &Operand) -> bool {
        let prints = |operand: &Operand, with_assertions: bool| {
            let mut calls = self.trace.calls[operand.calls.clone()].iter();
            calls.any(|call| {
                let name = &self.program[call.function].name;
                // Which of two assertions fails first matters to no result.
                !library::is_pure(name)
                    && !call.is_modelled
                    && (with_assertions
                        || !matches!(&**name, "__omp2gpu_assert" | "abort" | GIVE_UP))
            })
        };
        (writer.writes
            && (self.assigns_for(writer, other) || self.stores_for(whole, writer, other)))
            || (prints(writer, false) && prints(other, true))
    }

    /// Whether `writer` itself assigns a variable that `other` names.
    fn assigns_for(&self, writer: &Operand, other: &Operand) -> bool {
        let mut assigned = assigned_in(Node::Expr(writer.expr));
        assigned.retain(|var| self.registers.get(var) == Some(&true));
        Node::Expr(other.expr)
            .any_expr(|part| part.as_var().is_some_and(|it| assigned.contains(&it)))
    }

    fn stores_for(&self, whole: &Expr, writer: &Operand, other: &Operand) -> bool {
        let lasting = |operand: &Operand| {
            self.trace.accesses[operand.accesses.clone()].iter().filter(|it| self.outlasts_call(it))
        };
        let mut writes = lasting(writer).filter(|access| access.writes);
        let meet = |a: &Access, b: &Access| {
            self.may_meet(a, b) && (a.address.root == b.address.root || !is_unsequenced(whole))
        };
        writes.any(|write| lasting(other).any(|access| meet(write, access)))
    }

    /// Each call has local variables and allocations of its own.
    fn outlasts_call(&self, access: &Access) -> bool {
        if let Root::Object(var) = access.address.root
            && self.program[var].storage.is_automatic()
        {
            return self.owners.get(&var).is_none_or(|function| self.stack.contains(function));
        }
        !access.stable && access.address.root != Root::Literal
    }

    fn may_meet(&self, a: &Access, b: &Access) -> bool {
        let (here, there) = (&a.address, &b.address);
        if here.root == there.root && here.root.is_definite() {
            let ends_before = |a: &Access, b: &Access| {
                (&(&b.address.offset - &a.address.offset) - &a.bytes).as_constant() >= Some(0)
            };
            return !ends_before(a, b) && !ends_before(b, a);
        }
        if matches!((&here.root, &there.root), (Root::Object(_), Root::Object(_))) {
            return false;
        }
        let objects = |access: &Access| {
            if let Root::Object(var) = access.address.root {
                return self.facts.pointers.of_var(var);
            } else if let Root::Pointer(var) = access.address.root {
                return self.facts.pointers.var_targets(var);
            }
            let mut all = self.facts.pointers.objects_of(access.expr);
            if access.expr.ty.is_pointer() {
                all.extend(&self.facts.pointers.targets(access.expr));
            }
            all
        };
        objects(a).may_overlap(&objects(b))
    }
}

/// Without a call, operands that met would be undefined, so their pointers do not alias there.
/// C++ gives an order to shifts, assignments and arguments.
fn is_unsequenced(whole: &Expr) -> bool {
    matches!(whole.kind, ExprKind::Binary(op, ..) if !matches!(op, BinaryOp::Shl | BinaryOp::Shr))
        && !Node::Expr(whole).any_expr(|part| matches!(part.kind, ExprKind::Call(..)))
}
