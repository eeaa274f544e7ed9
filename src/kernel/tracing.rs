//! Evaluates a loop on symbols, assuming of its integers only what its launcher can test.

use super::Refusal;
use super::checks::{DEFERRED, refuse};
use super::memory::{Hoists, Memory, Peek};
use super::nest::Nest;
use super::plan::Assumption;
use super::roles::Roles;
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{self, Call, Counting, Root, Setting, Trace, Value};
use crate::diagnostic::codes::loops as codes;
use crate::sema::ir::{Node, Stmt};

pub fn evaluate<'p>(
    nest: &Nest<'_, 'p>,
    roles: &Roles,
    mut setting: Setting,
) -> Result<Trace<'p>, Refusal> {
    let declared = || nest.loops.iter().map(|(stmt, _)| *stmt);
    setting.finds_order = true;
    setting.promised = declared().filter(|_| nest.site.serial.is_none()).map(|it| it.id).collect();
    let untestable = |trace: &Trace<'p>| -> Vec<Poly> {
        let parallel: Vec<_> = declared().filter_map(|stmt| trace.loop_of(stmt)).collect();
        let hoists = Hoists::find(nest, roles, trace, &parallel);
        let needs = trace.assumptions.iter().map(|it| it.need.clone());
        needs.filter(|need| need.mentions(&|atom| hoists.is_late(atom))).collect()
    };
    let code = [Node::Stmt(nest.outer())];
    let trace = symbolic::evaluate_with_tests(nest.facts, &code, setting, &untestable);
    // Compilers differ in how they count such a loop under a directive.
    let may_wrap = |(stmt, form): &&(&Stmt, Canonical)| {
        trace.loops_of(stmt).any(|id| match trace[id].counting {
            Counting::Exact => false,
            Counting::AtMost | Counting::Unknown => true,
            Counting::Uncounted => !form.is_plain(nest.program),
        })
    };
    if let Some((stmt, _)) = nest.loops.iter().find(may_wrap) {
        let message = "the loop's counter may wrap around, or be compared with another sign";
        return Err(refuse(&codes::NOT_CANONICAL, stmt.span(), message));
    }
    super::ordering::check(nest, &trace)?;
    super::elision::check(nest)?;
    let name = |call: &Call| &*nest.program[call.function].name;
    let reaches_memory = |value: &Value| match value {
        Value::Pointer(addresses) => addresses.iter().any(|it| it.root != Root::Literal),
        Value::Copy(_) => true,
        Value::Int(_) | Value::Other => false,
    };
    let is_unknown = |call: &&Call| {
        !call.is_modelled && !DEFERRED.contains(&name(call)) && call.args.iter().any(reaches_memory)
    };
    match trace.calls.iter().find(is_unknown) {
        Some(call) => {
            let message = format!("it is not known what memory `{}` uses", name(call));
            Err(refuse(&codes::HOST_LIBRARY, call.expr.span(), message))
        }
        None => Ok(trace),
    }
}

/// The trace's assumptions, each with its place among the launcher's peeks.
pub fn assumptions(memory: &Memory) -> Vec<Assumption> {
    let all = &memory.trace.assumptions;
    let is_early = |it: &symbolic::Assumption| it.depth < memory.nest.loops.len();
    let is_implied = |it: &symbolic::Assumption| {
        let is_stronger = |other| (&it.need - other).as_constant() > Some(0);
        all.iter().any(|other| is_stronger(&other.need) && (is_early(other) || !is_early(it)))
    };
    let place = |it: &symbolic::Assumption| {
        let reads = |peek: &Peek| {
            it.need.mentions(&|atom| {
                matches!(atom, Atom::Load(from, _) | Atom::Base(Root::Loaded { from, .. })
                    if **from == peek.address)
            })
        };
        let peeks = memory.hoists.peeks.iter().rposition(reads).map_or(0, |last| last + 1);
        Assumption { need: it.need.clone(), peeks, is_early: is_early(it) }
    };
    all.iter().filter(|it| !is_implied(it)).map(place).collect()
}
