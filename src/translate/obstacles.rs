//! Finds the flags and directives beside which no loop may be converted.

use rustc_hash::FxHashMap;

use crate::analysis::facts::Facts;
use crate::back::Target;
use crate::back::insert::Inserter;
use crate::back::offload::waits;
use crate::back::units::Units;
use crate::diagnostic::codes::loops as codes;
use crate::diagnostic::{Diagnostic, codes::preprocess};
use crate::ir::{Construct, LeafKind, Node, Program, Unit, UnitId};
use crate::source::Span;

pub struct Obstacles {
    /// The other programs of the input are not concerned.
    by_family: FxHashMap<usize, Diagnostic>,
    everywhere: Option<Diagnostic>,
}

impl Obstacles {
    pub fn find(facts: &Facts, units: &Units, target: Target) -> Self {
        let mut by_family = FxHashMap::default();
        for (id, unit) in facts.program.all_units() {
            if let Some(obstacle) = misreading(unit, units) {
                by_family.entry(facts.families.of_unit(id)).or_insert(obstacle);
            }
        }
        Obstacles { by_family, everywhere: among_target_constructs(facts.program, units, target) }
    }

    pub fn of(&self, facts: &Facts, unit: UnitId) -> Option<&Diagnostic> {
        self.by_family.get(&facts.families.of_unit(unit)).or(self.everywhere.as_ref())
    }
}

fn refusal(span: Span, message: &str) -> Diagnostic {
    Diagnostic::warning(&codes::UNSUPPORTED, span, message).with_related(span, "see here")
}

/// Why the compiler may make other code of the unit than was read.
fn misreading(unit: &Unit, units: &Units) -> Option<Diagnostic> {
    if let Some(how) = &unit.semantics.unfollowed {
        let message = format!("`{}` is compiled {how}", units.file_name(unit.file));
        let start = Span { file: unit.file, start: 0, end: 0 };
        return Some(Diagnostic::warning(&preprocess::UNFOLLOWED_FLAG, start, message));
    }
    let message = "the compiler chooses among variants of the program's code";
    unit.context_selector.map(|span| refusal(span, message))
}

fn among_target_constructs(program: &Program, units: &Units, target: Target) -> Option<Diagnostic> {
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
