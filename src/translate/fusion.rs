//! Chooses which of the converted loops also get a launcher together with their neighbours.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::loops::{Context, Decision, Loops, Verdict};
use crate::analysis::neighbours::{self, Member};
use crate::analysis::sites::Site;
use crate::back::dialect::Dialect;
use crate::back::insert::Inserter;
use crate::back::own::OwnKernels;
use crate::ir::{Stmt, UnitId};
use crate::kernel::module::ModuleBuilder;
use crate::source::Span;

pub struct Fused<'p> {
    /// Its site is a block of the loops.
    pub decision: Decision<'p>,
    /// The statements between them, which move before its launcher.
    pub setup: Vec<&'p Stmt>,
}

impl<'p> Loops<'p> {
    pub fn fused_with(&self, site: &Site) -> Option<&Decision<'p>> {
        let covers = |it: &&Decision| it.site.stmt.span().contains(site.stmt.span());
        self.fused.iter().map(|it| &it.decision).find(covers)
    }
}

impl<'p> Context<'_, 'p> {
    pub fn plan_fusions(
        &self,
        loops: &Loops<'p>,
        builders: &mut BTreeMap<UnitId, ModuleBuilder>,
    ) -> Vec<Fused<'p>> {
        let dialect = Dialect::of(self.options.target);
        let is_owner_s =
            |kernel| self.options.own_kernels.contains_key(&OwnKernels::file_of(kernel, dialect));
        // Directives for a device take the places of the loops' own, one by one.
        let free = loops.planned().filter(|(it, plan)| {
            !self.planner.tries_in_place
                && it.site.stmt.id == it.written.stmt.id
                && it.captures.is_empty()
                && self.has_own_text(it.site.function, it.site.stmt.span())
                && !plan.runs.iter().any(|run| is_owner_s(&run.kernel))
        });
        let sites = free.map(|(it, _)| &it.site).collect_vec();
        let runs = neighbours::runs(self.planner.facts.program, &sites);
        let groups: Vec<_> = runs.par_iter().flat_map(|run| self.groups_in(run, &sites)).collect();
        if groups.is_empty() {
            return Vec::new();
        }
        let mut names = self.taken_names();
        loops.launched().for_each(|(decision, _)| names.reserve(decision.name.clone()));
        let plan = |(site, members): (Site<'p>, &[Member<'p>])| {
            let function = self.planner.facts.program[site.function].name.replace("::", "_");
            let (unit, name) = (self.unit_of(&site), names.fresh_launcher(&(function + "_fused")));
            let builder = builders.get_mut(&unit)?;
            let first = builder.module.functions.len();
            let plan = self.planner.plan_fused(&site, &name, builder)?;
            let verdict = Verdict::Planned(Box::new(plan), first..builder.module.functions.len());
            let (call_name, captures) = (name.clone(), Vec::new());
            let decision =
                Decision { written: site.clone(), site, unit, call_name, name, verdict, captures };
            Some(Fused { decision, setup: members[1..].iter().flat_map(|it| it.setup).collect() })
        };
        groups.into_iter().filter_map(plan).collect()
    }

    /// Each group takes in the next loop for as long as that gains.
    fn groups_in<'r>(
        &self,
        mut run: &'r [Member<'p>],
        sites: &[&Site<'p>],
    ) -> Vec<(Site<'p>, &'r [Member<'p>])> {
        let mut groups = Vec::new();
        while run.len() > 1 {
            let fused = (2..=run.len())
                .map_while(|count| Some((self.fuse(&run[..count], sites)?, &run[..count])));
            let group = fused.last();
            run = &run[group.as_ref().map_or(1, |(_, members)| members.len())..];
            groups.extend(group);
        }
        groups
    }

    fn fuse(&self, members: &[Member<'p>], sites: &[&Site<'p>]) -> Option<Site<'p>> {
        let loops = members.iter().map(|it| sites[it.site]).collect_vec();
        let [.., before, last] = loops[..] else { return None };
        let gap =
            Span { start: before.stmt.span().end, end: last.stmt.span().start, ..last.stmt.span() };
        // A brace on either side of a preprocessor's line might not have its partner.
        let is_plain = gap.start <= gap.end
            && !self.units.sources.text(gap).contains('#')
            && members.last()?.setup.iter().all(Inserter::can_wrap);
        let block =
            is_plain.then(|| neighbours::together(self.planner.facts, sites, members))??;
        self.planner.fuse(&block, &loops)
    }
}
