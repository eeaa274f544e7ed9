//! Prints the calls that keep the host's data current.

use super::insert::Inserter;
use crate::sema::ir::Program;
use crate::transfer::HostPlan;
use crate::translate::Movement;

/// Inserts the calls of `plan`, and describes them for reports.
pub fn insert(_plan: &HostPlan, _program: &Program, _inserter: &mut Inserter) -> Vec<Movement> {
    Vec::new()
}
