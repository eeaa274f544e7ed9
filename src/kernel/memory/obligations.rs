//! Proves what rewrites have left to prove, or has the launcher test it.

use super::{Independence, Memory, Requirements};
use crate::diagnostic::codes::loops as codes;
use crate::ir::Order;
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::Role;

impl Memory<'_, '_> {
    pub(super) fn discharge_rewrites(&mut self) -> Result<(), Refusal> {
        let Some(form) = self.nest.site.form.map(|it| it.get()) else { return Ok(()) };
        let message = "its iterations could not be proven independent";
        let refusal = || refuse(&codes::DEPENDENCE, self.nest.site.pragma(), message);
        let mut proof = self.test_of_guards().ok_or_else(refusal)?;
        if form.needs_no_alias {
            proof.extend(Requirements::of_apart(self.possible_overlaps()));
        }
        if form.order != Order::Promised {
            proof.extend(self.proof_of_any_order().ok_or_else(refusal)?);
            self.sharing.independence = Independence::Proven;
        }
        self.required.extend(proof);
        Ok(())
    }

    fn test_of_guards(&self) -> Option<Requirements> {
        let mut test = Requirements::default();
        for guard in self.probes.guards(self.trace) {
            match guard.as_constant() {
                Some(value) => (value >= 0).then_some(())?,
                None if guard.mentions(&|atom| self.is_late(atom)) => return None,
                None => test.require(guard.clone()),
            }
        }
        Some(test)
    }

    fn proof_of_any_order(&self) -> Option<Requirements> {
        (!self.shows_order()).then_some(())?;
        match &self.sharing.independence {
            Independence::Proven => Some(Requirements::default()),
            Independence::Promised(proof) => proof.clone(),
        }
    }

    /// Whether more than its memory accesses shows in which order the iterations run.
    pub fn shows_order(&self) -> bool {
        let is_ordered = |it: &crate::kernel::roles::Variable| {
            it.is_last || matches!(it.role, Role::Selected | Role::Scanned(_) | Role::Linear(_))
        };
        let is_deferred = |it: &crate::analysis::symbolic::Call| {
            crate::kernel::checks::DEFERRED.contains(&&*self.nest.program[it.function].name)
        };
        self.sharing.keeps_order()
            || self.roles.vars.values().any(is_ordered)
            || self.trace.calls.iter().any(is_deferred)
            || self.atomics.values().any(|it| it.capture.is_some() || it.is_ordered)
            || crate::kernel::target::asks_about_teams(self.nest)
    }
}
