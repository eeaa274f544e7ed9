//! Chooses the loops without a pragma that join the converted ones, to save a round trip.
//! One that cannot is left as it is, without a word.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::loops::{Context, Decision, Loops, Verdict};
use crate::analysis::pointers::ObjectSet;
use crate::analysis::serial::{self, Bulk, Candidate, Launch};
use crate::analysis::sites::{Method, Site};
use crate::back::Target;
use crate::ir::{Extent, FunctionId, NodeId, UnitId};
use crate::kernel::Refusal;
use crate::kernel::module::ModuleBuilder;
use crate::kernel::names::Namer;
use crate::kernel::plan::Plan;
use crate::source::Span;
use crate::transfer::HostPlan;

/// Programs, by their number in [`crate::analysis::families`].
pub type Families = FxHashSet<Option<usize>>;

impl<'p> Context<'_, 'p> {
    /// Plans the serial loops outside the `spared` families, and adds their kernels to `builders`.
    pub fn plan_serial(
        &self,
        loops: &Loops<'p>,
        spared: &Families,
        builders: &mut BTreeMap<UnitId, ModuleBuilder>,
        users: &Arc<Namer>,
    ) -> (Vec<Decision<'p>>, Vec<Bulk<'p>>) {
        if self.options.keeps_serial_loops {
            return Default::default();
        }
        let (sites, bulks) = self.worth_moving(loops, spared, users);
        if sites.is_empty() {
            return (Vec::new(), bulks);
        }
        let mut names = self.taken_names();
        loops.decisions.iter().for_each(|decision| names.reserve(decision.name.clone()));
        let decide = |site: Site<'p>| {
            let (unit, name) = (self.unit_of(&site), self.launcher_name(&site, &mut names));
            let builder = builders
                .entry(unit)
                .or_insert_with(|| ModuleBuilder::new(users.clone(), self.options.rounding));
            let first = builder.module.functions.len();
            let plan = self.planner.plan(&site, &name, builder).ok()?;
            let verdict = Verdict::Planned(Box::new(plan), first..builder.module.functions.len());
            let (call_name, captures) = (name.clone(), Vec::new());
            Some(Decision { written: site.clone(), site, unit, call_name, name, verdict, captures })
        };
        (sites.into_iter().filter_map(decide).collect(), bulks)
    }

    /// The families whose serial loops may have made a loop give up, or copy all data each time.
    pub fn troubled_by_serial(&self, loops: &Loops<'p>, host: &HostPlan) -> Families {
        let family = |function| self.planner.facts.families.of(function);
        let given_up: FxHashSet<_> = host.given_up.iter().map(|(id, _)| *id).collect();
        let copying: FxHashSet<_> = host.diagnostics.iter().map(|warning| warning.span).collect();
        let of_site = |it: &Decision<'p>| (it.site.function, it.site.stmt);
        let bulks = || loops.bulks.iter().map(|it| (it.function, it.stmt));
        let moved = loops.serial.iter().map(of_site).chain(bulks());
        let with_serial: Families = moved.map(|(function, _)| family(function)).collect();
        let all = loops.launched().map(|(it, _)| of_site(it)).chain(bulks());
        let troubled =
            all.filter(|(_, stmt)| given_up.contains(&stmt.id) || copying.contains(&stmt.span()));
        troubled
            .map(|(function, _)| family(function))
            .filter(|it| with_serial.contains(it))
            .collect()
    }

    fn worth_moving(
        &self,
        loops: &Loops,
        spared: &Families,
        users: &Arc<Namer>,
    ) -> (Vec<Site<'p>>, Vec<Bulk<'p>>) {
        let facts = self.planner.facts;
        let launch = |(decision, plan): (&Decision, &Plan)| Launch {
            stmt: decision.site.stmt.id,
            function: decision.site.function,
            used: ObjectSet::union([&plan.memory.reads, &plan.memory.writes].into_iter()),
        };
        let launches = loops.planned().map(launch);
        let launches = launches.filter(|it| !spared.contains(&facts.families.of(it.function)));
        let (candidates, mut bulks) = serial::find(facts, &launches.collect_vec());
        bulks.retain(|it| self.can_rename(it));
        let movable = candidates.into_par_iter().filter_map(|it| self.movable(it, users)).collect();
        let sites = without_followed(movable).into_iter().map(|it| it.site);
        (sites.sorted_by_key(|site| (self.unit_of(site), site.stmt.span().start)).collect(), bulks)
    }

    /// As a parallel loop if it is one, or else by another method.
    fn movable(&self, candidate: Candidate<'p>, users: &Arc<Namer>) -> Option<Candidate<'p>> {
        if candidate.site.stmt.is_loop() && self.can_move(&candidate.site, users) {
            return Some(candidate);
        }
        let forms = candidate.is_repeated.then(|| self.planner.serial_forms(&candidate.site))?;
        let mut movable = forms.into_iter().filter(|it| self.can_move(it, users));
        let first = movable.next()?;
        // Unlike a list of sources, the input of a histogram is likely too long for one thread.
        let may_be_long = first.runs_by(Method::OneThread) && !candidate.feeds_kernel;
        let atomic = may_be_long.then(|| movable.find(|it| it.runs_by(Method::Atomic))).flatten();
        let site = atomic.unwrap_or(first);
        Some(Candidate { site, ..candidate })
    }

    fn can_rename(&self, bulk: &Bulk) -> bool {
        let program = self.planner.facts.program;
        let Extent { span, opens, closes } = bulk.callee.extent;
        let is_spelled =
            |(id, _): (FunctionId, _)| self.planner.sources.text(span) == *program[id].name;
        self.has_own_text(bulk.function, span)
            && self.units.is_editable(span.file)
            && !self.run_by_destructors.contains(&bulk.function)
            && (opens && closes)
            && bulk.call.as_call().is_some_and(is_spelled)
    }

    /// Text in a header, an included source or a template would have to suit its other users too.
    pub fn has_own_text(&self, function: FunctionId, span: Span) -> bool {
        let program = self.planner.facts.program;
        let function = &program[function];
        function.definition.as_ref().is_some_and(|it| program[it.unit].file == span.file)
            && !self.options.included.contains(&span.file)
            && !function.is_templated
            && function.instance.is_none()
    }

    fn can_move(&self, site: &Site<'p>, users: &Arc<Namer>) -> bool {
        // LLVM's host device loses count of a team's `single` constructs if one of them launches.
        let upsets_team = self.options.target == Target::OmpOffload
            && site.serial.is_some_and(|serial| serial.team_waits);
        let trial = || {
            self.planner.plan(
                site,
                "trial",
                &mut ModuleBuilder::new(users.clone(), self.options.rounding),
            )
        };
        let stays = |refusal: &Refusal| {
            self.planner.log.note(site.pragma(), || format!("it stays, since {}", refusal.message))
        };
        self.has_own_text(site.function, site.stmt.span())
            && !upsets_team
            && self.captures_in(site).is_empty()
            && (self.check(site).and_then(|()| trial()).inspect_err(stays))
                .is_ok_and(|plan| !self.is_out_of_reach(&plan))
    }
}

/// Drops those whose results a loop that stays on the CPU would fetch at once.
fn without_followed(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    loop {
        let moving: FxHashSet<NodeId> = candidates.iter().map(|it| it.site.stmt.id).collect();
        candidates.retain(|it| it.followers.iter().all(|follower| moving.contains(follower)));
        if candidates.len() == moving.len() {
            return candidates;
        }
    }
}
