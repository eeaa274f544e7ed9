//! Finds the directives beside which no loop may be converted.

use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::emit::Target;
use crate::emit::insert::Inserter;
use crate::emit::offload::waits;
use crate::emit::units::Units;
use crate::sema::ir::{Construct, LeafKind, Node, Program};
use crate::source::Span;

pub fn obstacle(program: &Program, units: &Units, target: Target) -> Option<Diagnostic> {
    let refusal = |span: Span, message: &str| {
        Diagnostic::warning(&codes::UNSUPPORTED, span, message).with_related(span, "see here")
    };
    if let Some(span) = program.units.iter().find_map(|unit| unit.context_selector) {
        return Some(refusal(span, "the compiler chooses among variants of the program's code"));
    }
    if target == Target::OmpOffload {
        let message = "the program has `target` constructs, and so is left to the compiler";
        return first_device_construct(program).map(|span| refusal(span, message));
    }
    let (_, _, stuck) = waits::deferred(program)
        .into_iter()
        .find(|(_, stmt, _)| !(Inserter::can_wrap(stmt) && units.is_editable(stmt.span().file)))?;
    Some(refusal(stuck.pragma, "a deferred `target` construct has no room for a wait"))
}

fn first_device_construct(program: &Program) -> Option<Span> {
    use LeafKind::*;
    let uses_device = |construct: &&Construct| {
        [Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate]
            .into_iter()
            .any(|kind| construct.has(kind))
    };
    let mut found = None;
    for definition in program.functions.iter().filter_map(|it| it.definition.as_ref()) {
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            found = found.or(stmt.as_construct().filter(uses_device).map(|it| it.pragma));
        });
    }
    found
}
