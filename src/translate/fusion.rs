//! Chooses which statements also get one launcher for all their loops.
//!
//! `groups` finds the statements whose loops fuse, and `chains` the launches that pass scalars on
//! without the host. `time_loops` closes such a chain to a ring. Such a launcher guards its statements, as any other guards its loop.

mod chains;
mod groups;
mod time_loops;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::loops::{Context, Decision, Loops, Verdict};
use crate::analysis::neighbours;
use crate::analysis::sites::Site;
use crate::back::Purpose;
use crate::back::ahead::{self, TimeLoop};
use crate::back::dialect::Dialect;
use crate::back::insert::Inserter;
use crate::back::own::OwnKernels;
use crate::ir::{FunctionId, NodeId, Program, UnitId};
use crate::kernel::module::ModuleBuilder;
use crate::kernel::names::Namer;
use crate::passes::Fusion;
use crate::source::Span;
use crate::transfer::{self, Anchor, HostPlan};
pub use groups::Group;
use groups::Members;

pub struct Fused<'p> {
    /// Its site is a block of the statements.
    pub decision: Decision<'p>,
    pub group: Group<'p>,
}

/// Groups that follow one another, and of which none may be planned without the others.
pub struct Chain<'p> {
    pub groups: Vec<Group<'p>>,
    /// Set if they are all the launches of a loop's body, and the first follows the last again.
    pub time_loop: Option<TimeLoop<'p>>,
}

impl<'p> Loops<'p> {
    /// The first of those in its own file.
    pub fn fused_with(&self, site: &Site) -> Option<&Decision<'p>> {
        let covers = |it: &&Fused| {
            it.group.launches.len() > 1
                && it.group.launches.contains(&site.stmt.id)
                && it.decision.site.pragma().file == site.pragma().file
        };
        self.fused.iter().find(covers).map(|it| &it.decision)
    }
}

impl<'p> Context<'_, 'p> {
    pub fn choose_fusions(&self, loops: &Loops<'p>) -> Vec<Chain<'p>> {
        let dialect = Dialect::of(self.options.target);
        let is_owner_s =
            |kernel| self.options.own_kernels.contains_key(&OwnKernels::file_of(kernel, dialect));
        // Directives for a device take the places of the loops' own, one by one.
        let free = loops.planned().filter(|(it, plan)| {
            !self.planner.tries_in_place
                && it.site.stmt.as_construct().is_some()
                && it.captures.is_empty()
                && !plan.runs.iter().any(|run| is_owner_s(&run.kernel))
        });
        let members = Members::new(free);
        let mut sequences = neighbours::sequences(self.planner.facts, &members.written_sites());
        sequences.retain(|it| self.has_own_text(it.function, it.stmts[0].span()));
        sequences.par_iter().flat_map(|it| self.chains_in(it, &members)).collect()
    }

    /// Keeps only those of the chains that can be planned.
    pub fn plan_fusions(
        &self,
        loops: &mut Loops<'p>,
        builders: &mut BTreeMap<UnitId, ModuleBuilder>,
        users: &Arc<Namer>,
    ) {
        loops.fused.clear();
        if loops.chains.is_empty() {
            return;
        }
        let mut names = self.taken_names();
        let others = loops.planned().map(|(it, _)| it).chain(&loops.serial);
        others.for_each(|decision| names.reserve(decision.name.clone()));
        let mut plan = |group: &Group<'p>, builder: &mut ModuleBuilder| {
            let site = group.fusion.site.clone();
            let function = self.planner.facts.program[site.function].name.replace("::", "_");
            let (unit, name) = (self.unit_of(&site), names.fresh_launcher(&(function + "_fused")));
            let first = builder.module.functions.len();
            let plan = self.planner.plan_fused(&group.fusion, &name, builder).ok_or(())?;
            let verdict = Verdict::Planned(Box::new(plan), first..builder.module.functions.len());
            let (call_name, captures) = (name.clone(), Vec::new());
            let decision =
                Decision { written: site.clone(), site, unit, call_name, name, verdict, captures };
            Ok::<_, ()>(Fused { decision, group: group.clone() })
        };
        loops.chains.retain(|chain| {
            let empty = || ModuleBuilder::new(users.clone(), self.options.rounding);
            let builder =
                builders.entry(self.unit_of(&chain.groups[0].fusion.site)).or_insert_with(empty);
            let all = builder
                .attempt(|builder| chain.groups.iter().map(|it| plan(it, builder)).try_collect());
            all.map(|all: Vec<_>| loops.fused.extend(all)).is_ok()
        });
    }
}

impl<'p> Chain<'p> {
    pub fn time_loop_id(&self) -> Option<NodeId> {
        self.time_loop.as_ref().map(|it| it.stmt.id)
    }

    /// Whether the calls that keep the host's data current still do so.
    pub fn suits(&self, host: &HostPlan) -> bool {
        !self.groups.iter().any(|it| it.skips_a_call(host))
            && !self.time_loop.as_ref().is_some_and(|it| it.announces_too_early(host))
    }

    /// The code in which some of the host's variables are stale, and its function.
    pub fn stale_stretch(&self) -> Option<(Span, FunctionId)> {
        let (first, last) = (&self.groups.first()?.fusion.site, &self.groups.last()?.fusion.site);
        let straight = Span { end: last.stmt.span().end, ..first.stmt.span() };
        let span = self.time_loop.as_ref().map_or(straight, |it| it.stmt.span());
        first.scalars().goes_on.then_some((span, first.function))
    }

    /// All its edits but the launchers' calls.
    pub fn insert(&self, program: &Program, inserter: &mut Inserter<'p>) {
        for Group { fusion: Fusion { site, .. }, splits, .. } in &self.groups {
            let purpose = Purpose::Launch(site.pragma());
            inserter.group(site.stmt);
            for split in splits {
                inserter.replace(split.specifiers, String::new(), purpose);
                if self.time_loop.is_none() {
                    inserter.before(site.stmt, site.function, split.declaration.clone(), purpose);
                }
            }
        }
        if let Some(own) = &self.time_loop {
            let splits = self.groups.iter().flat_map(|it| &it.splits).collect_vec();
            let purpose = Purpose::Launch(self.groups[0].fusion.site.pragma());
            ahead::insert(own, &splits, purpose, program, inserter);
        }
    }
}

impl Group<'_> {
    /// Whether the runtime is to hear of something in the code that its launcher skips.
    fn skips_a_call(&self, host: &HostPlan) -> bool {
        let (span, stmts) = (self.fusion.site.stmt.span(), self.fusion.site.stmt.as_list());
        let is_at = |id: NodeId, end: Option<&crate::ir::Stmt>| {
            end.is_some_and(|it| it.id.original() == id)
        };
        let is_inside = |inner: Span| span.contains(inner);
        let is_skipped = |site: &transfer::Site| match site.anchor {
            _ if self.fusion.callees.contains(&site.function) => true,
            Anchor::Before(stmt) if is_at(stmt.id, stmts.first()) => false,
            Anchor::After(stmt) if is_at(stmt.id, stmts.last()) => false,
            anchor => is_inside(anchor.span()),
        };
        host.sites.iter().any(is_skipped)
    }
}
