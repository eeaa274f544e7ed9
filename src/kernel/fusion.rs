//! Plans statements whose loops can run as one. The loops keep their own launchers, which run where
//! this one's conditions fail.

use super::module::ModuleBuilder;
use super::plan::{Plan, Source};
use super::roles::Placement;
use super::{Memory, Planner, Rank, with_memory};
use crate::analysis::poly::Poly;
use crate::analysis::sites::Site;
use crate::ir::Stmt;
use crate::passes::{self, Ending, Fusion};

impl<'p> Planner<'_, 'p> {
    /// `block` is the site of the `stmts`. Nothing is proven yet of their iterations.
    pub fn fuse(&self, block: &Site<'p>, stmts: &[Stmt], ending: Ending) -> Option<Fusion<'p>> {
        self.rewriter(block).fuse(stmts, ending)
    }

    /// The best form of a fused loop, if that is proven and maps as well as each of its members `alone`.
    pub fn keeping_ranks(
        &self,
        fused: &Site<'p>,
        alone: &dyn Fn() -> Option<Vec<Rank>>,
    ) -> Option<Site<'p>> {
        let written = Site { form: None, ..fused.clone() };
        let mut forms = self.last_forms(&written, fused).into_iter().chain([fused.clone()]);
        let keeps =
            |rank: Rank| alone().is_some_and(|all| all.iter().all(|it| rank.keeps_all_of(*it)));
        forms.find(|site| self.rank(site).is_some_and(keeps))
    }

    /// A rewrite that takes accesses away would lose the conditions that they need.
    fn has_no_conditions(&self, site: &Site<'p>) -> bool {
        let is_free = |memory: Memory| Ok(memory.required.conditions.is_empty());
        self.nest(site)
            .and_then(|it| with_memory(&it, Placement::Fastest, is_free))
            .unwrap_or(false)
    }

    pub fn best_rank(&self, site: &Site<'p>) -> Option<Rank> {
        self.better_forms(site).first().map(|(rank, _)| *rank).or_else(|| self.rank(site))
    }

    pub fn plan_fused(
        &self,
        fusion: &Fusion<'p>,
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Option<Plan> {
        let (site, is_in_sight) = (&fusion.site, fusion.callees.is_empty());
        let contracted =
            is_in_sight.then(|| self.rewriter(site).run(passes::AFTER_FUSION)).flatten();
        let contracted = contracted.filter(|_| self.has_no_conditions(site));
        let site = contracted.map_or(site.clone(), |it| site.with_form(it));
        let plan = self.plan_as_it_is(&site, name, builder).ok()?;
        // The call site can neither repeat a callee's text nor read a value that is still on the device.
        let pending = &fusion.scalars().pending;
        let is_at_hand = |source: &Source| match source {
            Source::Text(_) | Source::Expanded(_) | Source::Once(_) => {
                is_in_sight && pending.is_empty()
            }
            Source::Value(var) => !pending.contains(var),
            Source::Address(_)
            | Source::ExportedValue(_)
            | Source::ExportedAddress(_)
            | Source::ExportedConstant(_) => true,
        };
        plan.inputs.iter().all(|it| is_at_hand(&it.source)).then_some(())?;
        // For a step after the last, the launcher would read where the program never does.
        let scalars = fusion.scalars();
        let may_stray = scalars.has_changing_input && !plan.hoisted_loads.is_empty();
        (!(scalars.may_be_cancelled && may_stray)).then_some(())?;
        let threads = plan.runs.iter().take(1).flat_map(|it| &it.threads);
        let points = threads.fold(Poly::constant(1), |all, it| &all * &it.count);
        let points = if self.shuffle.is_some() { Poly::constant(i32::MAX.into()) } else { points };
        Some(Plan { fused_points: Some(points), warnings: Vec::new(), ..plan })
    }
}
