//! Where the order of evaluation shows, follows the host's compiler if that is certain.

use itertools::Itertools;

use super::Refusal;
use super::checks::refuse;
use super::nest::Nest;
use crate::analysis::idioms::{operands, same};
use crate::analysis::symbolic::Trace;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, Expr, ExprKind, Node, Type, UnaryOp, Unit};
use crate::ir::{Evaluation, Family};
use crate::source::Language;

pub fn check(nest: &Nest, trace: &Trace) -> Result<(), Refusal> {
    let open = trace.unordered.values().map(|(expr, _)| *expr);
    match open.filter(|expr| sequence(nest, trace, expr).is_none()).min_by_key(|it| it.id) {
        Some(expr) => {
            let message = "the result depends on which operand the compiler evaluates first";
            let help = "Store the result of each call in a variable, in a statement of its own.";
            Err(refuse(&codes::UNSUPPORTED, expr.span(), message).with_help(help).into())
        }
        None => Ok(()),
    }
}

/// The operands of `expr` that must be evaluated in turn, in that order.
pub fn sequence<'e>(nest: &Nest, trace: &Trace, expr: &'e Expr) -> Option<Vec<&'e Expr>> {
    let Some((_, involved)) = trace.unordered.get(&expr.id) else { return Some(Vec::new()) };
    let is_involved = |operand: &&Expr| involved.contains(&operand.id);
    if let ExprKind::Binary(op, a, b) = &expr.kind
        && commutes(*op)
        && same(a, b)
    {
        return Some(Vec::new());
    }
    let mut turns = expr.as_call().map_or_else(|| operands(expr), |it| it.1.iter().collect());
    turns
        .iter()
        .filter(|it| is_involved(it))
        .all(|it| it.ty.is_arithmetic() || expr.as_call().is_some() && !it.ty.is_array())
        .then_some(())?;
    let functions = nest.callees.iter().chain([&nest.site.function]);
    let units = functions.filter_map(|it| nest.program[*it].definition.as_ref().map(|it| it.unit));
    let orders = units.unique().map(|unit| order(nest, &nest.program[unit], expr));
    let leading = expr.as_call().and_then(|it| nest.program[it.0].leading_argument);
    orders.dedup().exactly_one().ok()??.arrange(leading, &mut turns);
    turns.retain(is_involved);
    Some(turns)
}

fn commutes(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Add | Mul | BitAnd | BitOr | BitXor | Eq | Ne)
}

fn order(nest: &Nest, unit: &Unit, expr: &Expr) -> Option<Evaluation> {
    if let Some((callee, _)) = expr.as_call() {
        let (order, callee) = (unit.semantics.argument_order?, &nest.program[callee]);
        // It stands for an operator, such as one of complex numbers, which gcc may rearrange.
        if callee.is_system && callee.name.starts_with("__omp2gpu_") {
            return (unit.semantics.family == Family::Clang).then_some(order);
        }
        // C++ has another rule for braces, which are calls here too.
        let may_be_braces = !expr.extent.opens && order != Evaluation::FirstToLast;
        return (unit.language == Language::C || !may_be_braces).then_some(order);
    }
    let ExprKind::Binary(_, a, b) = &expr.kind else { return None };
    let is_certain = match unit.semantics.family {
        Family::Clang => true,
        Family::Gcc => keeps_its_place(a) && keeps_its_place(b),
        Family::Other => false,
    };
    is_certain.then_some(Evaluation::FirstToLast)
}

/// gcc goes from left to right, once it has moved variables and negated terms to the right.
fn keeps_its_place(operand: &Expr) -> bool {
    let mut is_negated = false;
    Node::Expr(operand).walk(&mut |node| {
        let Node::Expr(part) = node else { return false };
        let is_difference = matches!(part.kind, ExprKind::Binary(BinaryOp::Sub, ..));
        is_negated |=
            matches!(part.kind, ExprKind::Unary(UnaryOp::Negate | UnaryOp::Complement, _))
                || (is_difference && !matches!(part.ty, Type::Float(_)));
        part.as_call().is_none()
    });
    !is_negated && Node::Expr(operand).any_expr(|part| part.as_call().is_some())
}
