//! Decides whether a loop's own text can be the body of its plain kernel.

use crate::analysis::sites::Arrival;
use crate::ir::{Expr, ExprKind, Program, VarId};
use crate::kernel::memory::Memory;
use crate::kernel::plan::Plan;
use crate::kernel::roles::Role;

/// What a kernel has of a variable from outside its loop.
#[derive(Clone, Debug)]
pub enum Binding {
    Value,
    Address,
    /// It is a `std::vector`, and this parameter points to its elements.
    Elements(String),
}

/// The variables from outside the loop, if the kernel can give each under its own name, and does
/// nothing to the loop's body but spell it in C.
pub fn find(plan: &Plan, memory: &Memory) -> Option<Vec<(VarId, Binding)>> {
    let (nest, program) = (memory.nest, memory.nest.program);
    let is_plain = nest.site.form.is_none()
        && nest.site.arrival() == Arrival::Alone
        && (plan.log.is_none() && plan.team.shares.is_none() && plan.team.ordered_chunk.is_none())
        && !memory.keeps_partials()
        && (memory.scratch.is_empty() && memory.atomics.is_empty())
        && memory.buffers.iter().all(|buffer| buffer.copy.is_none());
    is_plain.then_some(())?;
    let loads = memory.hoists.loads.iter().zip(&plan.hoisted_loads);
    let loads = loads.map(|(load, named)| Some((end_of_vector(program, load.expr)?, &named.name)));
    let loads: Vec<_> = loads.collect::<Option<_>>()?;
    let each = memory.roles.vars.iter().map(|(&var, variable)| {
        let declared = &program[var];
        let is_named = variable.is_named && !variable.in_callees && declared.hidden.is_none();
        let is_simple = !variable.is_last && !variable.is_copied && variable.merged_by.is_none();
        (is_named && is_simple && !declared.is_volatile && !declared.is_iterator).then_some(())?;
        let elements = loads.iter().find(|(end, _)| *end == (var, true));
        let binding = match (&variable.role, elements) {
            (Role::Value | Role::Memory, Some((_, name))) => Binding::Elements((*name).clone()),
            (Role::Value, None) if declared.is_reference => Binding::Address,
            (Role::Memory, None) if !declared.ty.is_array() => Binding::Address,
            (Role::Value | Role::Memory, None) => Binding::Value,
            (Role::Private | Role::Reduced(_), _) if declared.ty.is_arithmetic() => Binding::Value,
            _ => return None,
        };
        Some((var, binding))
    });
    each.collect()
}

/// The vector whose first element or end `load` gives, and whether it is the first.
fn end_of_vector(program: &Program, load: &Expr) -> Option<(VarId, bool)> {
    let ExprKind::Member { base, record, field } = &load.kind else { return None };
    let referred = if let ExprKind::Deref(pointer) = &base.kind { pointer.as_var() } else { None };
    let var = base.as_var().or(referred.filter(|var| program[*var].is_reference))?;
    program[*record].is_vector().then_some((var, *field == 0))
}
