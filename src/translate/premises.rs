//! Collects what the kernels' code takes from the compiler and the system, unit by unit.

use std::collections::BTreeMap;

use super::loops::Loops;
use super::origins::{Origins, Part};
use crate::back::guards::Premises;
use crate::ir::{Expr, ExprKind, IntType, Node, Number, Program, Type, UnitId};
use crate::source::Language;

pub fn collect(program: &Program, loops: &Loops, origins: &Origins) -> BTreeMap<UnitId, Premises> {
    let mut all = BTreeMap::<UnitId, Premises>::new();
    for (decision, _) in loops.launched() {
        let (unit, code) = (decision.unit, Node::Stmt(decision.site.stmt));
        scan(program, unit, code, all.entry(unit).or_default());
    }
    for (&unit, parts) in &origins.parts {
        let premises = all.entry(unit).or_default();
        for part in parts {
            match part {
                Part::Callee(callee) => {
                    let body = program[*callee].definition.iter().map(|it| Node::Stmt(&it.body));
                    body.for_each(|body| scan(program, unit, body, premises));
                }
                Part::Variable(var) if program[*var].is_const => {
                    let mut scan = |value| scan(program, unit, Node::Expr(value), premises);
                    program[*var].init.iter().for_each(|init| init.each_value(&mut scan));
                }
                Part::Record(record) => {
                    premises.has_unnamed_record |= program[*record].spelling.is_none();
                }
                Part::Variable(_) | Part::Loop { .. } | Part::Code(..) => {}
            }
        }
    }
    all
}

fn scan(program: &Program, unit: UnitId, code: Node, premises: &mut Premises) {
    // Types do not tell a plain `char` from the one that has its sign.
    let semantics = &program[unit].semantics;
    let plain = Type::Int(IntType { bytes: 1, signed: semantics.char_is_signed });
    code.walk(&mut |node| {
        let Node::Expr(expr) = node else { return true };
        premises.uses_char |= expr.ty == plain;
        premises.uses_long_double |= expr.ty == Type::LONG_DOUBLE && semantics.has_x87_long_double;
        if let ExprKind::Named(id, _) = expr.kind
            && program[id].is_system
        {
            let constant = &program[id];
            let is_open = constant.lasts && !constant.tunable && constant.unit == unit;
            if let (Some(Number::Int(value)), Type::Int(ty)) =
                (program.constant_value(expr), &expr.ty)
                && is_open
                && !constant.is_universal()
            {
                premises.constants.insert(constant.name.clone(), (value, *ty));
            }
            return false;
        }
        if let Some((callee, arguments)) = expr.as_call().filter(|it| program[it.0].is_system) {
            let name = &program[callee].name;
            if matches!(expr.ty, Type::Float(_)) && !name.starts_with("__") {
                premises.functions.insert(name.clone());
            }
            if program[unit].language == Language::Cxx && lacks_overload(name, arguments) {
                premises.not_overloaded.insert(name.clone());
            }
        }
        true
    });
}

/// Whether an overload of C++'s library would have taken the one argument as it is.
fn lacks_overload(function: &str, arguments: &[Expr]) -> bool {
    let [argument] = arguments else { return false };
    let written = &argument.without_implicit_casts().ty;
    function == "abs" && !matches!(written, Type::Bool | Type::Int(IntType { bytes: ..=4, .. }))
}
