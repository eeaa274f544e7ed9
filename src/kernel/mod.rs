//! Turns a loop into a checked kernel plan, or a refusal. Nothing here knows a dialect.
//!
//! `checks` refuses what has no device form. `roles` decides what each outer variable becomes, and
//! `memory` what happens to the data behind them. `mapping` lays the loops on the grid, `lower`
//! rewrites the code, and `assemble` puts kernels and launcher together. `serial` adds what a loop
//! without a pragma must prove.

#[allow(clippy::wildcard_enum_match_arm, reason = "it builds code, and decides nothing")]
mod assemble;
mod caches;
mod checks;
mod deferred;
mod elision;
mod flows;
pub mod in_place;
#[allow(clippy::wildcard_enum_match_arm, reason = "it builds code, and decides nothing")]
pub mod ir;
#[allow(clippy::wildcard_enum_match_arm, reason = "it builds code, and decides nothing")]
mod lower;
mod mapping;
pub mod math;
mod memory;
mod merges;
pub mod module;
pub mod names;
mod nest;
pub mod numbers;
mod ordering;
pub mod plan;
mod roles;
mod serial;
mod target;
pub mod team;
mod team_state;
mod thread_number;
mod tracing;

pub use lower::number;
pub use mapping::Tuning;

use crate::analysis::facts::Facts;
use crate::analysis::sites::Site;
use crate::analysis::symbolic::{Setting, Tests};
use crate::analysis::threads::Threads;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::source::SourceMap;
use mapping::Mapping;
use memory::{Memory, Probes};
use module::ModuleBuilder;
use nest::Nest;
use plan::Plan;
use roles::{Placement, Role, Roles};

/// Why a loop stays on the CPU.
pub type Refusal = Box<Diagnostic>;

pub struct Planner<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub threads: &'a Threads,
    pub sources: &'a SourceMap,
    pub tuning: Tuning,
    /// A group can have several threads, and memory that they share.
    pub has_groups: bool,
    /// Plans also say whether their loops could run as they are written.
    pub tries_in_place: bool,
}

impl<'p> Planner<'_, 'p> {
    /// Plans a launcher called `name`. Its kernels go into `builder`, which a refusal leaves as it was.
    pub fn plan(
        &self,
        site: &Site<'p>,
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Result<Plan, Refusal> {
        checks::check_site(site)?;
        target::check_site(self.facts.program, site)?;
        let nest = Nest::new(self.facts, self.threads, self.sources, site)?;
        checks::check_code(&nest)?;
        team_state::check(&nest)?;
        target::check_queries(&nest)?;
        let mut attempt =
            |placement| builder.attempt(|builder| plan_nest(&nest, name, placement, self, builder));
        // A pointer cannot lead into two kinds of memory, so each attempt has fewer kinds.
        [Placement::NoTables, Placement::Global].into_iter().fold(
            attempt(Placement::Fastest),
            |outcome, placement| {
                outcome.or_else(|refusal: Refusal| {
                    if refusal.code == &codes::POINTERS { attempt(placement) } else { Err(refusal) }
                })
            },
        )
    }
}

fn plan_nest(
    nest: &Nest,
    name: &str,
    placement: Placement,
    planner: &Planner,
    builder: &mut ModuleBuilder,
) -> Result<Plan, Refusal> {
    let roles = roles::assign(nest, placement)?;
    checks::check_reduction_code(nest, &roles)?;
    let probes = Probes::new(nest, &roles);
    let trace = tracing::evaluate(nest, &roles, setting(nest, &roles, &probes))?;
    checks::check_trace(nest, &trace)?;
    let memory = Memory::plan(nest, &roles, &trace, &probes)?;
    if let Some(serial) = nest.site.serial {
        return serial::plan(memory, serial, planner.tuning, name, builder);
    }
    let log = deferred::measure(nest, &memory)?;
    let follows_order = !roles
        .with_role(|role| matches!(role, Role::Selected | Role::Scanned(_) | Role::Linear(_)))
        .is_empty()
        || target::asks_about_teams(nest);
    let in_order = follows_order || !log.ongoing.is_zero() || memory.sharing.keeps_order();
    checks::check_last_values(nest, &roles, in_order)?;
    let tuning = if log.width > 0 { Tuning::Nothing } else { planner.tuning };
    let mut caches = caches::Caches::plan(&memory, planner.has_groups);
    let mapping = mapping::choose(&memory, in_order, tuning, &caches);
    caches.add_tables(&memory, &mapping);
    let assemble = |mapping: &_, builder: &mut _| {
        assemble::plan(lower::Lowerer::new(&memory, mapping, &log, &caches, builder)?, name)
    };
    // A crew's arrays are one more kind of memory, which a pointer may be unable to lead into.
    let crews =
        (!in_order).then(|| mapping::crew::choose(&memory, &mapping, &caches, planner.tuning));
    let with_crews = crews.flatten().and_then(|crews| {
        let mapping = Mapping { tuned: vec![crews], ..mapping.clone() };
        builder.attempt(|builder| assemble(&mapping, builder)).ok()
    });
    let plan = with_crews.map_or_else(|| assemble(&mapping, builder), Ok)?;
    let in_place = planner.tries_in_place.then(|| plan_in_place(&plan, &memory)).flatten();
    Ok(Plan { in_place, ..plan })
}

/// Array sections spell constants by name, so that they stay right when a constant is edited.
fn plan_in_place(plan: &Plan, memory: &Memory) -> Option<in_place::InPlace> {
    let Memory { nest, roles, probes, .. } = *memory;
    let setting = Setting {
        folds_constants: false,
        tests: Tests::OfConstants,
        ..setting(nest, roles, probes)
    };
    let trace = tracing::evaluate(nest, roles, setting).ok()?;
    checks::check_trace(nest, &trace).ok()?;
    in_place::find(plan, memory, &Memory::plan(nest, roles, &trace, probes).ok()?)
}

fn setting(nest: &Nest, roles: &Roles, probes: &Probes) -> Setting {
    let mut in_memory = roles.with_role(|role| matches!(role, Role::Memory | Role::Table));
    in_memory.retain(|var| nest.program[*var].ty.is_scalar());
    let linear = roles.vars.iter().filter_map(|(var, variable)| {
        if let Role::Linear(step) = variable.role { Some((*var, step.cloned())) } else { None }
    });
    Setting {
        skims_calls: false,
        folds_constants: true,
        tests: Tests::Any,
        private: roles.with_role(|role| {
            matches!(role, Role::Private | Role::Reduced(_) | Role::Scanned(_) | Role::Selected)
        }),
        in_memory,
        given: nest.given.iter().map(|expr| expr.id).collect(),
        thread_ids: nest
            .threads
            .ids
            .iter()
            .copied()
            .filter(|var| nest.site.is_thread_owned(nest.program, *var))
            .collect(),
        linear: linear.collect(),
        probes: probes.exprs.clone(),
        ..Setting::default()
    }
}
