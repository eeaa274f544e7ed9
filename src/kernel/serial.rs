//! What a loop without a pragma must show in addition: nothing promises that its iterations are
//! independent, and it must leave exactly what it would have left on the CPU.

use super::caches::Caches;
use super::checks::refuse;
use super::lower::Lowerer;
use super::mapping::{self, Mapping, Tuning};
use super::memory::{Independence, Memory, Requirements};
use super::module::ModuleBuilder;
use super::nest::Nest;
use super::plan::Plan;
use super::roles::{Role, Roles};
use super::team::Team;
use super::{Refusal, assemble, deferred};
use crate::analysis::library;
use crate::analysis::poly::Poly;
use crate::analysis::sites::Serial;
use crate::analysis::symbolic::{Loop, Trace};
use crate::diagnostic::codes::loops as codes;
use crate::sema::ir::{Node, Stmt};

/// So few iterations are not worth a launch, nor a thread each.
const FEW_TRIPS: i128 = 16;

pub fn plan(
    mut memory: Memory,
    serial: Serial,
    name: &str,
    builder: &mut ModuleBuilder,
) -> Result<Plan, Refusal> {
    prove(&mut memory)?;
    let (log, caches) = (deferred::measure(memory.nest, &memory)?, Caches::plan(&memory, false));
    let mapping = mapping::choose(&memory, false, Tuning::Nothing, &caches);
    check_element_wise(&memory, &mapping)?;
    let plan = assemble::plan(Lowerer::new(&memory, &mapping, &log, &caches, builder)?, name)?;
    // No team would have run the loop, and its temporaries were never meant to be `private`.
    let team = Team { is_serial: true, is_lone_worker: serial.team_waits, ..Team::default() };
    Ok(Plan { team, warnings: Vec::new(), ..plan })
}

/// Adds to `memory` what the launcher must check.
fn prove(memory: &mut Memory) -> Result<(), Refusal> {
    memory.sharing.independence = Independence::Proven;
    let Memory { nest, roles, trace, .. } = *memory;
    let is_plain = is_plain_code(nest, trace) && has_plain_variables(nest, roles);
    let proof = (is_plain && has_plain_memory(memory)).then(|| independence(memory)).flatten();
    let message = "it has no pragma, and could not be proven parallel";
    memory
        .required
        .extend(proof.ok_or_else(|| refuse(&codes::DEPENDENCE, nest.site.pragma(), message))?);
    Ok(())
}

/// A long inner loop in each thread might be slower than the copies that the move saves.
fn check_element_wise(memory: &Memory, mapping: &Mapping) -> Result<(), Refusal> {
    let trips = |each: &Loop| each.trips.as_ref().and_then(Poly::as_constant);
    let is_short = |each: &Loop| trips(each).is_some_and(|trips| trips <= FEW_TRIPS);
    let is_spread = |each: &Loop| mapping.axes.contains_key(&each.stmt.id);
    let loops = &memory.trace.loops;
    let total = loops.iter().try_fold(1, |all: i128, each| all.checked_mul(trips(each)?));
    let fills_grid =
        mapping.threads.len() == 3 || loops.iter().all(|it| is_spread(it) || is_short(it));
    if fills_grid && total.is_none_or(|total| total > FEW_TRIPS) {
        return Ok(());
    }
    Err(refuse(&codes::UNSUPPORTED, memory.nest.site.pragma(), "it is tiny, or not element-wise"))
}

fn is_plain_code(nest: &Nest, trace: &Trace) -> bool {
    let mut has_directive = false;
    for code in nest.all_code() {
        Node::Stmt(code).each_stmt(|stmt| has_directive |= stmt.as_construct().is_some());
    }
    !has_directive
        && !trace.may_end
        && !nest.outer().holds_label()
        && !nest.all_code().any(Stmt::holds_named_label)
        && trace.calls.iter().all(|call| library::is_pure(&nest.program[call.function].name))
}

/// Nothing is folded, and no scalar that it sets is read afterwards.
fn has_plain_variables(nest: &Nest, roles: &Roles) -> bool {
    let is_in_team = nest.site.serial.is_some_and(|serial| serial.team_waits);
    roles.vars.iter().all(|(&var, variable)| {
        let declared = &nest.program[var];
        let is_plain = match variable.role {
            Role::Value | Role::Table | Role::Private => !variable.is_last,
            Role::Memory => !declared.ty.is_scalar() || !nest.effects.assigned.contains(&var),
            Role::Linear(_) | Role::Reduced(_) | Role::Scanned(_) | Role::Selected => false,
        };
        // A team's `private` clause would make two variables of that global.
        let may_be_two = is_in_team && variable.is_named && variable.in_callees;
        is_plain && !may_be_two && !declared.is_volatile && !declared.is_thread_local
    })
}

/// All of it is used in place.
fn has_plain_memory(memory: &Memory) -> bool {
    memory.atomics.is_empty()
        && !memory.keeps_partials()
        && memory.regions.iter().all(|region| region.copy.is_none())
}

fn independence(memory: &Memory) -> Option<Requirements> {
    let id = memory.trace.loop_of(memory.nest.outer())?;
    // The original tests its bound in each iteration, and may leave early.
    let trips = memory.trace[id].trips.as_ref().filter(|_| memory.trace[id].completes)?;
    (!trips.mentions(&|atom| memory.is_late(atom))).then_some(())?;
    memory.prove_independent()
}
