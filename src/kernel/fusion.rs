//! Plans loops that follow one another as one. They keep their own launchers, which run where
//! this one's conditions fail.

use std::cell::LazyCell;

use itertools::Itertools;

use super::module::ModuleBuilder;
use super::plan::{Plan, Source};
use super::roles::Placement;
use super::{Memory, Planner, Rank, with_memory};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::sites::{Arrival, Site};
use crate::passes;

/// Smaller arrays stay in a GPU's cache from one kernel to the next, so there is little to save.
const LEAST_POINTS: i128 = 1 << 19;

impl<'p> Planner<'_, 'p> {
    /// A block of the `members` as one loop, if that maps as well as each of them.
    pub fn fuse(&self, block: &Site<'p>, members: &[&Site<'p>]) -> Option<Site<'p>> {
        let fused = block.with_form(self.rewriter(block).fused_form()?);
        let mut forms = self.last_forms(block, &fused).into_iter().chain([fused]);
        let alone = LazyCell::new(|| members.iter().map(|it| self.best_rank(it)).collect_vec());
        forms.find(|site| {
            let keeps =
                |rank: Rank| alone.iter().all(|it| it.is_some_and(|it| rank.keeps_all_of(it)));
            self.rank(site).is_some_and(keeps)
        })
    }

    /// A rewrite that takes accesses away would lose the conditions that they need.
    fn has_no_conditions(&self, site: &Site<'p>) -> bool {
        let is_free = |memory: Memory| Ok(memory.required.conditions.is_empty());
        self.nest(site)
            .and_then(|it| with_memory(&it, Placement::Fastest, is_free))
            .unwrap_or(false)
    }

    fn best_rank(&self, site: &Site<'p>) -> Option<Rank> {
        self.better_forms(site).first().map(|(rank, _)| *rank).or_else(|| self.rank(site))
    }

    /// `None` also if the loops are sure to be small.
    pub fn plan_fused(
        &self,
        fused: &Site<'p>,
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Option<Plan> {
        let contracted =
            self.rewriter(fused).run(passes::AFTER_FUSION).map(|it| fused.with_form(it));
        let fused = contracted.as_ref().filter(|_| self.has_no_conditions(fused)).unwrap_or(fused);
        let attempt = builder.attempt(|builder| {
            let plan = self.plan_as_it_is(fused, name, builder).map_err(drop)?;
            let threads = plan.runs.iter().take(1).flat_map(|it| &it.threads);
            let points = threads.fold(Poly::constant(1), |all, it| &all * &it.count);
            let least = if self.shuffle.is_some() { 0 } else { LEAST_POINTS };
            let spare = &points + -least;
            let may_pay = spare.as_constant().is_none_or(|it| it >= 0)
                && (plan.arrival == Arrival::Alone || is_same_in_all_threads(&plan, &spare));
            let plan = Plan { fuses_from: Some(spare), warnings: Vec::new(), ..plan };
            may_pay.then_some(plan).ok_or(())
        });
        attempt.ok()
    }
}

/// Then a team can tell without meeting that the loops are small.
fn is_same_in_all_threads(plan: &Plan, value: &Poly) -> bool {
    let is_shared = |name: &String| {
        plan.parameters().any(|it| it.name == *name && !matches!(it.source, Source::Once(_)))
            && plan.team.own_inputs.iter().all(|(own, _)| own != name)
    };
    let differs = |atom: &Atom| match plan.atoms.get(atom) {
        Some((name, _)) => !is_shared(name),
        None => !matches!(atom, Atom::Op(..)),
    };
    !value.mentions(&differs)
}
