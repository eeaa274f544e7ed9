//! Edits the tests of a time loop whose scalars stay on the device; see `analysis::steps`.

use itertools::Itertools;

use super::Purpose;
use super::insert::Inserter;
use super::split::Split;
use crate::analysis::steps::{Exit, Steps};
use crate::ir::{FunctionId, Program, Stmt};

/// True if the device has ended the loop in a step that the host has already left behind.
pub const OVERRAN: &str = "omp2gpu_overran()";

#[derive(Clone)]
pub struct TimeLoop<'p> {
    pub stmt: &'p Stmt,
    pub function: FunctionId,
    pub steps: Steps<'p>,
}

/// The variables of the `splits` come before the loop, since the device keeps them from step to step.
pub fn insert(
    own: &TimeLoop,
    splits: &[&Split],
    purpose: Purpose,
    program: &Program,
    inserter: &mut Inserter,
) {
    let TimeLoop { stmt, function, steps } = own;
    if !splits.is_empty() {
        let declarations = splits.iter().map(|it| &it.declaration).join(" ");
        inserter.before(stmt, *function, format!("{{ {declarations}"), purpose);
        inserter.after(stmt, *function, "}".into(), purpose);
    }
    for Exit { test, outcome } in &steps.host_exits {
        let closing =
            if *outcome { format!(") && !{OVERRAN})") } else { format!(") || {OVERRAN})") };
        inserter.surround(test.span(), ("((".into(), closing), purpose);
    }
    if let Some((Exit { test, outcome }, _)) = &steps.device_exit {
        let saved =
            steps.host_vars.iter().map(|it| format!(", OMP2GPU_SAVED({})", program[*it].name));
        let call = format!("omp2gpu_runs_ahead({}{})", steps.host_vars.len(), saved.format(""));
        let opening = if *outcome { format!("(!{call} && (") } else { format!("({call} || (") };
        inserter.surround(test.span(), (opening, "))".into()), purpose);
    }
}
