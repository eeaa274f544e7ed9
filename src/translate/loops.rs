//! Decides for every loop where it runs. One loop's refusal can force another's, so planning is
//! repeated until nothing more is given up.

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Options;
use super::fusion::{Chain, Fused};
use super::obstacles::Obstacles;
use super::serial::Families;
use crate::analysis::canonical::Canonical;
use crate::analysis::facts::Facts;
use crate::analysis::pointers::ObjectSet;
use crate::analysis::serial::Bulk;
use crate::analysis::sites::{self, Arrival, Site};
use crate::analysis::threads::Threads;
use crate::back::dialect::Dialect;
use crate::back::insert::Inserter;
use crate::back::units::Units;
use crate::back::{call, sycl, tidy, verbatim};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{CaptureList, Expr, FunctionId, Node, NodeId, Program, UnitId};
use crate::kernel::ir::{Module, Rounding};
use crate::kernel::module::{self, ModuleBuilder};
use crate::kernel::names::Namer;
use crate::kernel::plan::{MemoryUse, Plan, Source};
use crate::kernel::{Planner, Refusal, Tuning};
use crate::source::{Language, SourceMap};
use crate::transfer::{self, HostPlan, Launch};

pub struct Loops<'p> {
    pub decisions: Vec<Decision<'p>>,
    /// The loops without a pragma that move too. All are planned.
    pub serial: Vec<Decision<'p>>,
    /// Launchers for several of the planned loops at once.
    pub fused: Vec<Fused<'p>>,
    /// How those follow one another.
    pub chains: Vec<Chain<'p>>,
    /// The calls of `memset` and its kin that move.
    pub bulks: Vec<Bulk<'p>>,
    pub modules: BTreeMap<UnitId, Module>,
}

pub struct Decision<'p> {
    /// The loop as it is written, or the region that it stands for.
    pub site: Site<'p>,
    pub written: Site<'p>,
    pub unit: UnitId,
    pub call_name: String,
    /// The launcher's own name. A loop in a header has one for each unit.
    pub name: String,
    pub verdict: Verdict,
    /// Those of the lambdas that the loop may call.
    pub captures: Vec<&'p CaptureList>,
}

pub enum Verdict {
    /// With the functions that it added to its unit's module.
    Planned(Box<Plan>, Range<usize>),
    /// It runs as part of this launcher's loop.
    Inside(String),
    Refused(Refusal),
}

pub struct Context<'a, 'p> {
    pub planner: Planner<'a, 'p>,
    pub units: &'a Units<'a>,
    pub options: &'a Options<'p>,
    given_up: FxHashMap<NodeId, Diagnostic>,
    /// What keeps every loop as it is.
    obstacle: Obstacles,
    pub run_by_destructors: FxHashSet<FunctionId>,
    /// The time loops whose scalars have turned out unable to stay on the device.
    pub loops_that_wait: FxHashSet<NodeId>,
}

impl<'p> Loops<'p> {
    pub fn plan(
        facts: &Facts<'p>,
        units: &Units,
        options: &Options<'p>,
    ) -> (Loops<'p>, HostPlan<'p>) {
        let threads = Threads::new(facts);
        let tuning = if options.rounding == Rounding::Strict {
            Tuning::Tiles
        } else {
            Tuning::TilesAndLanes
        };
        let tries_in_place = options.target == crate::back::Target::OmpOffload;
        let (sources, has_groups) = (units.sources, !tries_in_place);
        let planner = Planner {
            facts,
            threads: &threads,
            sources,
            tuning,
            has_groups,
            loads_vectors: options.target.is_cuda_or_hip(),
            argument_table_bytes: options.target.argument_table_bytes(),
            has_random_streams: options.has_random_streams,
            shuffle: options.shuffle,
            tries_in_place,
            log: options.log,
        };
        let obstacle = Obstacles::find(facts, units, options.target);
        let (given_up, run_by_destructors) = (FxHashMap::default(), run_by_destructors(facts));
        let mut context = Context {
            planner,
            units,
            options,
            given_up,
            obstacle,
            run_by_destructors,
            loops_that_wait: FxHashSet::default(),
        };
        let mut loops = Loops {
            decisions: context.undecided(),
            serial: Vec::new(),
            fused: Vec::new(),
            chains: Vec::new(),
            bulks: Vec::new(),
            modules: BTreeMap::new(),
        };
        let dialect = Dialect::of(options.target);
        let users = module::user_names(facts.program);
        let (mut spared, mut needing_kernels) = (Families::default(), FxHashSet::default());
        // The units whose plans still hold.
        let mut planned = BTreeMap::new();
        loop {
            let by_unit = loops.decisions.par_chunk_by_mut(|a, b| a.unit == b.unit);
            let plan = |decisions: &mut [Decision<'p>]| {
                let builder = ModuleBuilder::new(users.clone(), options.rounding);
                (decisions[0].unit, context.plan_unit(decisions, builder))
            };
            let due = by_unit.filter(|it| tries_in_place || !planned.contains_key(&it[0].unit));
            let fresh: Vec<_> = due.map(plan).collect();
            planned.extend(fresh);
            let mut builders = planned.clone();
            let mut conflicts = context.header_conflicts(&loops);
            if conflicts.is_empty() {
                loops.fused.clear();
                context.choose_directives(&mut loops, &needing_kernels);
                (loops.serial, loops.bulks) =
                    context.plan_serial(&loops, &spared, &mut builders, &users);
                loops.chains = context.choose_fusions(&loops);
                let time_loops = loops.chains.iter().filter_map(Chain::time_loop_id).collect_vec();
                let unfused = (!loops.chains.is_empty()).then(|| builders.clone());
                context.plan_fusions(&mut loops, &mut builders, &users);
                let mut host = transfer::plan(facts, units.sources, &loops.launches(), &|file| {
                    units.is_editable(file)
                });
                host.given_up.extend(loops.with_stale_bounds(facts));
                // A serial loop must never cost a converted one its place.
                let troubled = context.troubled_by_serial(&loops, &host);
                if !troubled.is_empty() {
                    spared.extend(troubled);
                    continue;
                }
                let stuck = loops.calling_the_runtime(&host);
                if !stuck.is_empty() {
                    needing_kernels.extend(stuck);
                    continue;
                }
                conflicts = std::mem::take(&mut host.given_up);
                if conflicts.is_empty() {
                    let count = loops.chains.len();
                    loops.chains.retain(|chain| chain.suits(&host));
                    let kept = loops.chains.iter().filter_map(Chain::time_loop_id).collect_vec();
                    if kept.len() < time_loops.len() {
                        context
                            .loops_that_wait
                            .extend(time_loops.iter().filter(|it| !kept.contains(it)));
                        continue;
                    }
                    if let Some(unfused) = unfused.filter(|_| loops.chains.len() < count) {
                        builders = unfused;
                        context.plan_fusions(&mut loops, &mut builders, &users);
                    }
                    loops.modules = builders.into_iter().map(|(id, it)| (id, it.module)).collect();
                    let is_refused = |it: &Decision| matches!(it.verdict, Verdict::Refused(_));
                    loops
                        .decisions
                        .retain(|it| !(is_refused(it) && it.site.is_tentative(&threads)));
                    loops
                        .modules
                        .par_iter_mut()
                        .for_each(|(_, module)| tidy::module(module, dialect));
                    if dialect.has_lambdas {
                        loops.choose_lambdas();
                    }
                    if let Some(mark) = dialect.cxx_mark {
                        loops.keep_source(facts.program, sources, mark);
                    }
                    return (loops, host);
                }
            }
            let refused: FxHashSet<_> = conflicts.iter().map(|(stmt, _)| *stmt).collect();
            for decision in loops.decisions.iter().filter(|it| refused.contains(&it.site.stmt.id)) {
                planned.remove(&decision.unit);
            }
            context.given_up.extend(conflicts);
            spared.clear();
        }
    }

    fn choose_lambdas(&mut self) {
        let planned = self.decisions.iter_mut().chain(&mut self.serial).filter_map(|it| {
            let Verdict::Planned(plan, _) = &mut it.verdict else { return None };
            Some((it.unit, &mut **plan))
        });
        let mut by_unit = planned.into_group_map();
        for (unit, module) in &mut self.modules {
            sycl::choose_forms(module, by_unit.remove(unit).into_iter().flatten());
        }
    }

    fn keep_source(&mut self, program: &Program, sources: &SourceMap, mark: &'static str) {
        let mut modules = std::mem::take(&mut self.modules);
        let by_unit = self.planned().map(|(it, plan)| (it.unit, (&it.site, plan))).into_group_map();
        modules.par_iter_mut().for_each(|(unit, module)| {
            if let Some(loops) =
                by_unit.get(unit).filter(|_| program[*unit].language == Language::Cxx)
            {
                verbatim::keep_source(module, loops, program, sources, mark);
            }
        });
        self.modules = modules;
    }

    pub fn planned(&self) -> impl Iterator<Item = (&Decision<'p>, &Plan)> {
        self.decisions.iter().filter_map(|decision| Some((decision, decision.plan()?)))
    }

    /// Those, the serial loops, and the fused ones.
    pub fn launched(&self) -> impl Iterator<Item = (&Decision<'p>, &Plan)> {
        let others = self.serial.iter().chain(self.fused.iter().map(|it| &it.decision));
        self.planned().chain(others.filter_map(|it| Some((it, it.plan()?))))
    }

    /// One decision for each written loop: a refusal, if any instance of it has one.
    pub fn representatives(&self) -> impl Iterator<Item = &Decision<'p>> {
        let refused = self.decisions.iter().filter(|it| matches!(it.verdict, Verdict::Refused(_)));
        let refused: FxHashMap<_, _> = refused.rev().map(|it| (it.site.pragma_key(), it)).collect();
        let first = self.decisions.iter().unique_by(|it| it.site.pragma_key());
        first.map(move |it| refused.get(&it.site.pragma_key()).copied().unwrap_or(it))
    }

    /// Each thread reads its own bounds for the launcher, where no call announces that.
    fn with_stale_bounds(&self, facts: &Facts) -> Vec<(NodeId, Diagnostic)> {
        let launches = self.launches();
        let is_written = |place: &Expr| {
            let objects = || facts.pointers.objects_of(place);
            place.is_in_memory() && launches.iter().any(|it| it.writes.may_overlap(&objects()))
        };
        let stale = |(Decision { site, .. }, _): (&Decision, &Plan)| {
            let form = Canonical::of(site.stmt).filter(|_| site.arrival() == Arrival::Chunked)?;
            let bound = form.header_exprs().find(|it| Node::Expr(it).any_expr(is_written))?;
            let message = "a kernel may write the table that holds each thread's bounds";
            Some((site.stmt.id, Diagnostic::warning(&codes::NOT_CANONICAL, bound.span(), message)))
        };
        self.planned().filter_map(stale).collect()
    }

    fn launches(&self) -> Vec<Launch> {
        let mut launches = IndexMap::<_, Launch, FxBuildHasher>::default();
        let serial = self.serial.iter().filter_map(|it| Some((it, it.plan()?)));
        for (Decision { site, .. }, plan) in self.planned().chain(serial) {
            let (stmt, function, (reads, writes, hoisted_loads)) =
                (site.stmt.id, site.function, Default::default());
            let empty = Launch { stmt, call: None, function, reads, writes, hoisted_loads };
            add_use(launches.entry(stmt).or_insert(empty), &plan.memory);
        }
        // A fused launch does what its members' would. If it uses more, that counts as the first one's.
        for Fused { decision, group } in &self.fused {
            let Some(Plan { memory, .. }) = decision.plan() else { continue };
            let exceeds = |own: &ObjectSet, part: fn(&Launch) -> &ObjectSet| {
                ObjectSet::union(group.launches.iter().map(|it| part(&launches[it]))).grow(own)
            };
            if exceeds(&memory.reads, |it| &it.reads) || exceeds(&memory.writes, |it| &it.writes) {
                add_use(&mut launches[&group.launches[0]], memory);
            }
            launches[&group.launches[0]].hoisted_loads.extend(&memory.hoisted_loads);
        }
        let bulk = |it: &Bulk| Launch {
            stmt: it.stmt.id,
            call: Some(it.call.id),
            function: it.function,
            reads: ObjectSet::union([&it.source, &it.target].into_iter()),
            writes: it.target.clone(),
            hoisted_loads: ObjectSet::default(),
        };
        launches.into_values().chain(self.bulks.iter().map(bulk)).collect()
    }
}

fn add_use(launch: &mut Launch, memory: &MemoryUse) {
    launch.reads.extend(&memory.reads);
    launch.writes.extend(&memory.writes);
    launch.hoisted_loads.extend(&memory.hoisted_loads);
}

fn run_by_destructors(facts: &Facts) -> FxHashSet<FunctionId> {
    let destructors = facts.program.all_functions().filter(|(_, it)| it.is_destructor);
    let destructors = destructors.map(|(id, _)| id).collect_vec();
    facts.calls.with_all_callees(&destructors).into_iter().collect()
}

impl Decision<'_> {
    fn plan(&self) -> Option<&Plan> {
        if let Verdict::Planned(plan, _) = &self.verdict { Some(plan) } else { None }
    }
}

impl<'p> Context<'_, 'p> {
    fn undecided(&self) -> Vec<Decision<'p>> {
        let program = self.planner.facts.program;
        let (mut names, mut by_place) = (self.taken_names(), FxHashMap::default());
        let unit_of = |site: &Site| self.unit_of(site);
        let sites = sites::find(program, self.planner.threads).into_iter().sorted_by_key(|site| {
            (
                unit_of(site),
                site.stmt.span().file != program[unit_of(site)].file,
                site.stmt.span().start,
            )
        });
        let decision = |site: Site<'p>| {
            let name = self.launcher_name(&site, &mut names);
            let key = (site.pragma_key(), self.ordinal(&site));
            let call_name = by_place.entry(key).or_insert(name.clone()).clone();
            Decision {
                unit: unit_of(&site),
                captures: self.captures_in(&site),
                written: site.clone(),
                site,
                call_name,
                name,
                verdict: Verdict::Inside(String::new()),
            }
        };
        sites.map(decision).collect()
    }

    pub fn taken_names(&self) -> Namer {
        let (program, mut names) = (self.planner.facts.program, Namer::default());
        program.functions.iter().for_each(|function| names.reserve(function.name.to_string()));
        program.vars.iter().for_each(|var| names.reserve(var.name.to_string()));
        let macros = program.units.iter().flat_map(|unit| &unit.object_macros);
        macros.for_each(|name| names.reserve(name.to_string()));
        names
    }

    pub fn launcher_name(&self, site: &Site, names: &mut Namer) -> String {
        let function = &self.planner.facts.program[site.function].name;
        let function = function.replace("::", "_");
        names.fresh_launcher(&if site.serial.is_some() { function + "_serial" } else { function })
    }

    pub fn unit_of(&self, site: &Site) -> UnitId {
        let definition = self.planner.facts.program[site.function].definition.as_ref();
        definition.map_or(UnitId(0), |definition| definition.unit)
    }

    pub fn captures_in(&self, site: &Site) -> Vec<&'p CaptureList> {
        let Facts { program, calls, .. } = self.planner.facts;
        let mut called = Vec::new();
        Node::Stmt(site.stmt).each_expr(|expr| called.extend(calls.targets(expr)));
        let callees = calls.with_all_callees(&called).into_iter();
        callees.filter_map(|callee| program[callee].captures.as_ref()).collect()
    }

    /// Which instance of a template the loop belongs to.
    fn ordinal(&self, site: &Site) -> Option<usize> {
        self.planner.facts.program[site.function].instance.as_ref().map(|it| it.ordinal)
    }

    fn plan_unit(
        &self,
        decisions: &mut [Decision<'p>],
        mut builder: ModuleBuilder,
    ) -> ModuleBuilder {
        // The earlier loops that have not ended yet.
        let mut open: Vec<usize> = Vec::new();
        let in_region = self.plan_regions(decisions, &mut builder);
        for at in (0..decisions.len()).filter(|at| !in_region[*at]) {
            let site = &decisions[at].site;
            open.retain(|&it| decisions[it].site.stmt.span().end >= site.stmt.span().start);
            let holds = |outer: &&Decision| {
                outer.plan().is_some()
                    && outer.site.stmt.span().contains(site.stmt.span())
                    && self.ordinal(&outer.site) == self.ordinal(site)
            };
            let first = builder.module.functions.len();
            decisions[at].verdict = match open.iter().rev().map(|&it| &decisions[it]).find(holds) {
                Some(outer) => Verdict::Inside(outer.call_name.clone()),
                None => match self
                    .check(site)
                    .and_then(|()| self.planner.plan(site, &decisions[at].name, &mut builder))
                {
                    Ok(plan) => {
                        Verdict::Planned(Box::new(plan), first..builder.module.functions.len())
                    }
                    Err(refusal) => Verdict::Refused(refusal),
                },
            };
            open.push(at);
        }
        builder
    }

    pub fn check(&self, site: &Site) -> Result<(), Refusal> {
        let pragma = site.pragma();
        let refuse =
            |code, message: &str| Err(Box::new(Diagnostic::warning(code, pragma, message)));
        if site.construct.is_some_and(|construct| construct.skipped)
            || self.options.skipped.contains(&(pragma.file, self.units.sources.line(pragma)))
        {
            refuse(&codes::SKIPPED, "it is marked to stay on the CPU")
        } else if let Some(reason) = self.given_up.get(&site.stmt.id) {
            Err(Box::new(reason.clone()))
        } else if let Some(obstacle) = self.obstacle.of(self.planner.facts, self.unit_of(site)) {
            Err(Box::new(Diagnostic { span: pragma, ..obstacle.clone() }))
        } else if !self.units.is_editable(pragma.file) {
            refuse(&codes::NOT_EDITABLE, "its file is not part of the output")
        } else if let Some(problem) =
            site.construct.and_then(|it| it.problem.as_ref()).filter(|_| !site.stmt.extent.opens)
        {
            Err(Box::new(problem.clone()))
        } else if self.run_by_destructors.contains(&site.function) {
            refuse(
                &codes::NOT_EDITABLE,
                "a destructor may run it, and no call can be put after that",
            )
        } else if !Inserter::can_wrap(site.stmt) {
            refuse(&codes::NOT_EDITABLE, "it begins or ends in the middle of a macro")
        } else {
            Ok(())
        }
    }

    pub fn is_out_of_reach(&self, plan: &Plan) -> bool {
        let program = self.planner.facts.program;
        plan.inputs.iter().any(|input| match input.source {
            Source::ExportedValue(var) | Source::ExportedAddress(var) => {
                program[var].unit.is_none_or(|unit| !self.units.is_editable(program[unit].file))
            }
            _ => false,
        })
    }

    /// A loop in a header gets one call, which must suit every unit that includes it. And what a
    /// launcher reaches through an accessor must lie in a file that can be given one.
    fn header_conflicts(&self, loops: &Loops) -> Vec<(NodeId, Diagnostic)> {
        let program = self.planner.facts.program;
        let call = |decision: &Decision| {
            decision
                .plan()
                .map(|plan| call::arguments(plan, &decision.call_name, program, self.units.sources))
        };
        let key = |decision: &Decision| (decision.site.pragma_key(), self.ordinal(&decision.site));
        let groups = loops.decisions.iter().into_group_map_by(|decision| key(decision));
        let conflict = |(decision, plan): (&Decision, &Plan)| {
            let moves_clause = plan.inputs.iter().any(|it| matches!(it.source, Source::Once(_)));
            let is_fixed = |list: &&CaptureList| !self.units.is_editable(list.span.file);
            let message = if !groups[&key(decision)].iter().map(|each| call(each)).all_equal() {
                "the files that include this header see different loops here"
            } else if decision.captures.iter().any(is_fixed) {
                "it calls a lambda of a file that is not part of the output"
            } else if moves_clause && self.ordinal(&decision.site).is_some() {
                "a clause has an effect, in a template that has several instances"
            } else if self.is_out_of_reach(plan) {
                "a callee uses a global of a file that is not part of the output"
            } else {
                return None;
            };
            Some((
                decision.site.stmt.id,
                Diagnostic::warning(&codes::NOT_EDITABLE, decision.site.pragma(), message),
            ))
        };
        loops.planned().filter_map(conflict).collect()
    }
}
