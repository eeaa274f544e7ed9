//! Whether a program can know where a static schedule cuts a loop.
//!
//! One that cannot must be right for any cut, so its iterations are independent. To show that it
//! cannot, the size of the team must come from outside, and nothing that the team influences may reach
//! the loop. `flows` lists how values pass through the program, `sources` where that influence enters,
//! and `taint` follows it.

mod flows;
mod sources;
mod taint;

use std::sync::OnceLock;

use itertools::Itertools;

use super::effects::values_of;
use super::facts::Facts;
use super::sites::{Arrival, Site};
use super::steady::arguments;
use crate::ir::{Clause, Construct, Expr, FunctionId, Node, Stmt, VarId};
use taint::Taint;

#[derive(Default)]
pub struct TeamSize(OnceLock<Taint>);

impl TeamSize {
    /// Whether a loop, which with its callees is `code`, may rely on the size of its team.
    pub fn is_known<'p>(
        &self,
        facts: &Facts<'p>,
        site: &Site<'p>,
        mut code: impl Iterator<Item = &'p Stmt>,
    ) -> bool {
        let taint = self.taint(facts);
        let (all, regions) = (&taint.fix_all, &taint.fix_region);
        let region = site.construct.filter(|_| site.arrival() == Arrival::Alone).or(site.region());
        let is_fixed = match region.map(requested_size) {
            Some(Some(size)) => taint.is_fixed(facts, size),
            Some(None) => any_related(facts, site, all),
            None => [all, regions].iter().any(|it| any_related(facts, site, it)),
        };
        is_fixed || taint.decides_on(site.stmt) || code.any(|code| taint.steers(facts, code))
    }

    /// Whether the program may do other things with one thread than with several.
    pub fn is_observed(&self, facts: &Facts, site: &Site) -> bool {
        any_related(facts, site, &self.taint(facts).observers)
    }

    fn taint(&self, facts: &Facts) -> &Taint {
        self.0.get_or_init(|| Taint::new(facts))
    }
}

fn requested_size(construct: &Construct) -> Option<&Expr> {
    construct
        .clauses()
        .find_map(|it| if let Clause::NumThreads(size) = it { Some(size) } else { None })
}

/// A variable that nothing but its initialiser sets is as good as a constant.
fn is_constant(facts: &Facts, size: &Expr) -> bool {
    let is_input = |part: &Expr| {
        part.as_call().is_some()
            || part.is_in_memory()
            || part.as_var().is_some_and(|var| !has_constant_value(facts, var))
    };
    !Node::Expr(size).any_expr(is_input)
}

fn has_constant_value(facts: &Facts, var: VarId) -> bool {
    use crate::ir::Storage;
    let program = facts.program;
    let is_constant = !facts.pointers.is_address_taken(var);
    match program[var].storage {
        Storage::Local(function) => {
            let mut values =
                program[function].definition.iter().flat_map(|it| values_of(&it.body, var));
            is_constant && values.all(|it| program.constant_int(it).is_some())
        }
        Storage::Extern | Storage::FileStatic | Storage::LocalStatic(_) => {
            is_constant && !facts.pointers.is_ever_written(var)
        }
        Storage::Param(function) => {
            let params = program[function].definition.iter().flat_map(|it| &it.params);
            let given =
                params.positions(|it| *it == var).flat_map(|at| arguments(facts, function, at));
            facts.calls.is_recursive(function)
                || given.flatten().any(|it| self::is_constant(facts, it))
        }
        Storage::Placeholder => false,
    }
}

fn any_related(facts: &Facts, site: &Site, functions: &[FunctionId]) -> bool {
    !functions.is_empty()
        && facts.families.relatives(site.function).iter().any(|it| functions.contains(it))
}
