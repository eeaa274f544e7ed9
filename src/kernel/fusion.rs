//! Plans loops that follow one another as one. They keep their own launchers, which run where
//! this one's conditions fail.

use std::cell::LazyCell;

use itertools::Itertools;

use super::module::ModuleBuilder;
use super::plan::Plan;
use super::roles::Placement;
use super::{Memory, Planner, Rank, with_memory};
use crate::analysis::poly::Poly;
use crate::analysis::sites::Site;
use crate::passes;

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

    pub fn plan_fused(
        &self,
        fused: &Site<'p>,
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Option<Plan> {
        let contracted =
            self.rewriter(fused).run(passes::AFTER_FUSION).map(|it| fused.with_form(it));
        let fused = contracted.as_ref().filter(|_| self.has_no_conditions(fused)).unwrap_or(fused);
        let plan = self.plan_as_it_is(fused, name, builder).ok()?;
        let threads = plan.runs.iter().take(1).flat_map(|it| &it.threads);
        let points = threads.fold(Poly::constant(1), |all, it| &all * &it.count);
        let points = if self.shuffle.is_some() { Poly::constant(i32::MAX.into()) } else { points };
        Some(Plan { fused_points: Some(points), warnings: Vec::new(), ..plan })
    }
}
