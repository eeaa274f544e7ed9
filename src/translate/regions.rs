//! Runs a serial loop and the worksharing loops in it as one kernel, where that maps at least as well.

use itertools::Itertools;

use super::loops::{Context, Decision, Verdict};
use crate::analysis::regions::{self, Region};
use crate::kernel::module::ModuleBuilder;

impl<'p> Context<'_, 'p> {
    /// Decides the members of the regions that can be planned, and says which they are. The first
    /// member of each stands for its region.
    pub fn plan_regions(
        &self,
        decisions: &mut [Decision<'p>],
        builder: &mut ModuleBuilder,
    ) -> Vec<bool> {
        decisions.iter_mut().for_each(|it| it.site = it.written.clone());
        let sites = decisions.iter().map(|it| &it.site).collect_vec();
        let found = regions::find(self.planner.facts, self.planner.threads, &sites);
        let mut is_taken = vec![false; decisions.len()];
        for Region { site, members, is_combined } in found {
            let inner = members.iter().map(|at| &decisions[*at].site).collect_vec();
            let is_open = members.iter().all(|at| !is_taken[*at])
                && self.has_own_text(site.function, site.stmt.span())
                && self.captures_in(&site).is_empty()
                && inner.iter().chain([&&site]).all(|it| self.check(it).is_ok());
            let (name, first) = (&decisions[members[0]].name, builder.module.functions.len());
            let plan = is_open.then(|| match is_combined {
                // A directive for a device takes the place of the loop's own, inside the region.
                true if self.planner.tries_in_place => None,
                true => self.planner.plan(&site, name, builder).ok(),
                false => self.planner.plan_region(&site, &inner, name, builder),
            });
            let Some(plan) = plan.flatten() else { continue };
            let launcher = decisions[members[0]].call_name.clone();
            for &at in &members {
                (is_taken[at], decisions[at].verdict) = (true, Verdict::Inside(launcher.clone()));
            }
            let leader = &mut decisions[members[0]];
            leader.site = site;
            leader.verdict =
                Verdict::Planned(Box::new(plan), first..builder.module.functions.len());
        }
        is_taken
    }
}
