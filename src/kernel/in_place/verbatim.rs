//! Decides whether a loop's own text can be the body of its plain kernel.

use crate::analysis::sites::Arrival;
use crate::ir::VarId;
use crate::kernel::memory::Memory;
use crate::kernel::plan::Plan;
use crate::kernel::roles::Role;

/// The variables from outside the loop, if the kernel can give each under its own name, and does
/// nothing to the loop's body but spell it in C. Each has whether the kernel gets its address.
pub fn find(plan: &Plan, memory: &Memory) -> Option<Vec<(VarId, bool)>> {
    let (nest, program) = (memory.nest, memory.nest.program);
    let is_plain = nest.site.form.is_none()
        && nest.site.arrival() == Arrival::Alone
        && (plan.log.is_none() && plan.team.shares.is_none() && plan.team.ordered_chunk.is_none())
        && (plan.peeks.is_empty() && plan.derived.is_empty())
        && !memory.keeps_partials()
        && (memory.scratch.is_empty() && memory.atomics.is_empty())
        && memory.regions.iter().all(|region| region.copy.is_none());
    let each = memory.roles.vars.iter().map(|(&var, variable)| {
        let declared = &program[var];
        let is_named = variable.is_named && !variable.in_callees && declared.hidden.is_none();
        (is_named && !variable.is_last && !declared.is_volatile && !declared.is_iterator)
            .then_some(())?;
        match variable.role {
            _ if variable.merged_by.is_some() => None,
            Role::Value => Some((var, declared.is_reference)),
            Role::Memory => (!variable.is_copied).then_some((var, !declared.ty.is_array())),
            Role::Private | Role::Reduced(_) => declared.ty.is_arithmetic().then_some((var, false)),
            Role::Table | Role::Linear(_) | Role::Scanned(_) | Role::Selected => None,
        }
    });
    is_plain.then(|| each.collect())?
}
