//! What a launcher must know of the team that would have run the loop.

use super::{Assembled, Assembler};
use crate::analysis::lone::is_lone_worker;
use crate::analysis::poly::{Op, Poly};
use crate::analysis::schedule::Schedule;
use crate::analysis::sites::Arrival;
use crate::analysis::symbolic::Root;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Clause, Expr, LeafKind, VarId};
use crate::kernel::checks::{can_repeat, refuse};
use crate::kernel::ir::Ty;
use crate::kernel::lower::Symbol;
use crate::kernel::memory::Independence;
use crate::kernel::plan::{Input, Source};
use crate::kernel::target;
use crate::kernel::team::{Chunk, InputKind, Promise, Share, Shares, Size, Team};

/// What `omp2gpu_static_share` takes for the chunk size under `schedule(runtime)`.
const RUNTIME_SCHEDULE: &str = "OMP2GPU_RUNTIME_SCHEDULE";

impl<'p> Assembler<'_, 'p> {
    pub(super) fn team(&mut self) -> Assembled<Team> {
        let (nest, sharing) = (self.lowerer.nest, &self.lowerer.memory.sharing);
        let promise = self.promise()?;
        let asked = self.lowerer.symbols.iter().find(|(symbol, _)| *symbol == Symbol::TeamSize);
        let size_name = asked.map(|(_, name)| name.clone());
        let needs_size = promise.is_some() || size_name.is_some() || sharing.by_thread.is_some();
        let mut team = Team {
            is_lone_worker: is_lone_worker(nest.threads, nest.site),
            may_be_nested: nest.site.arrival() == Arrival::Alone
                && !is_lone_worker(nest.threads, nest.site)
                && nest.threads.in_regions.contains(&nest.site.function),
            ignores_cancel: nest
                .site
                .form
                .is_some_and(|it| it.get().history.contains(&crate::passes::CANCELLATION)),
            may_have_tasks: nest.threads.may_have_tasks,
            chunk: self.chunk()?,
            size: self.size(needs_size)?,
            promise,
            size_name,
            shares: sharing.by_thread.map(|_| self.shares()).transpose()?,
            ..Team::default()
        };
        if let Some(chunk) = sharing.schedule.chunk() {
            let given = self.clause_input(chunk, "chunk", sharing.ordered_chunk.is_some())?;
            let name = sharing.ordered_chunk.map(|_| self.lowerer.name_of(Symbol::Chunk));
            team.ordered_chunk = name.zip(given);
        }
        if let Some(test) = self.conditions().find(|(leaf, _)| *leaf == LeafKind::Target) {
            team.only_if = self.clause_input(test.1, "condition", true)?;
        }
        if let Some(limit) =
            target::team_limit(nest.site).filter(|_| target::asks_about_teams(nest))
        {
            team.most_threads = self.clause_input(limit, "team_count", true)?;
        }
        Ok(team)
    }

    fn conditions(&self) -> impl Iterator<Item = (LeafKind, &'p Expr)> + use<'p> {
        let leaves = self.lowerer.nest.site.construct.into_iter().flat_map(|it| &it.leaves);
        leaves.flat_map(|leaf| {
            let tests = leaf.clauses.iter();
            tests.filter_map(
                |it| if let Clause::If(test) = it { Some((leaf.kind, test)) } else { None },
            )
        })
    }

    /// With one thread a pragma promises nothing.
    fn promise(&mut self) -> Assembled<Option<Promise>> {
        let (nest, memory) = (self.lowerer.nest, self.lowerer.memory);
        let Independence::Promised(proof) = &memory.sharing.independence else { return Ok(None) };
        let is_sizing = |clause: &Clause| matches!(clause, Clause::If(_) | Clause::NumThreads(_));
        let region = nest.site.region().into_iter().flat_map(|region| region.clauses());
        let is_by_clause = nest.site.clauses().chain(region).any(is_sizing)
            || target::thread_count(nest.site).is_some();
        let is_for_teams = target::construct(nest.site).is_some() && is_by_clause;
        if matches!(memory.sharing.schedule, Schedule::Concurrent) && !is_for_teams {
            return Ok(None);
        }
        let is_runtime = matches!(memory.sharing.schedule, Schedule::Runtime);
        Ok(Some(Promise {
            unless: proof.as_ref().map(|proof| self.check(proof)).transpose()?,
            is_by_clause,
            is_size_known: is_runtime.then(|| memory.knows_team_size()),
        }))
    }

    /// Clauses with side effects are evaluated also where their values are not needed.
    fn size(&mut self, is_needed: bool) -> Assembled<Size> {
        let site = self.lowerer.nest.site;
        let (mut condition, mut threads) = (None, None);
        for (leaf, test) in self.conditions().filter(|(leaf, _)| *leaf != LeafKind::Target) {
            let counts = leaf != LeafKind::Simd;
            let input = self.clause_input(test, "condition", is_needed && counts)?;
            condition = input.filter(|_| counts).or(condition);
        }
        let asked = site
            .clauses()
            .filter_map(|it| if let Clause::NumThreads(count) = it { Some(count) } else { None });
        for count in asked.chain(target::thread_count(site).filter(|_| is_needed)) {
            threads = self.clause_input(count, "threads", is_needed)?;
        }
        let starts_team =
            |it: &crate::ir::Construct| it.has(LeafKind::Parallel) || it.has(LeafKind::Target);
        Ok(Size { is_new: site.construct.is_some_and(starts_team), condition, threads })
    }

    fn shares(&mut self) -> Assembled<Shares> {
        let (nest, sharing) = (self.lowerer.nest, &self.lowerer.memory.sharing);
        let span = sharing.by_thread.unwrap_or(nest.site.pragma());
        let refusal = |what| {
            let message =
                format!("`{}` differs from thread to thread, and {what}", nest.sources.text(span));
            refuse(&codes::THREAD_NUMBER, span, message)
        };
        let thread = self.lowerer.name_of(Symbol::Thread);
        if !self.lowerer.follows_schedule() {
            return Ok(Shares { thread, share: None });
        }
        // Two negative counts would make a positive one.
        let at_least_none = |trips: Poly| Poly::op(Op::Max, trips, Poly::default());
        let (each, depth) = (self.known_trips(), self.lowerer.memory.scheduled_depth());
        let all =
            |each: &[Poly]| each.iter().cloned().reduce(|all, inner| &all * &at_least_none(inner));
        let trips = each.get(..depth).and_then(all);
        let trips = trips.ok_or_else(|| refusal("the loop's length is not known before it"))?;
        let chunk = sharing.schedule.chunk().map(|it| self.clause_input(it, "chunk", true));
        let is_runtime = matches!(sharing.schedule, Schedule::Runtime);
        let chunk = chunk.transpose()?.flatten().or(is_runtime.then(|| RUNTIME_SCHEDULE.into()));
        let axis = (!sharing.is_in_parts).then(|| self.plain.axes[&nest.outer().id]);
        Ok(Shares { thread, share: Some(Share { trips, chunk, axis }) })
    }

    /// The inputs of which each thread of the team has its own, once all inputs are known.
    pub(super) fn own_inputs(&self, team: &Team) -> Vec<(String, InputKind)> {
        let (nest, memory) = (self.lowerer.nest, self.lowerer.memory);
        let bounds =
            team.chunk.iter().flat_map(|it| [&it.first, &it.bound].into_iter().chain(&it.step));
        let bounds: Vec<_> = bounds.collect();
        let is_own = |var: VarId| {
            nest.site.arrival() != Arrival::Alone && nest.site.is_thread_owned(nest.program, var)
        };
        let kind = |input: &Input| match input.source {
            Source::Value(var) | Source::ExportedValue(var) => {
                is_own(var).then(|| self.kind_of(var))
            }
            Source::Address(var) | Source::ExportedAddress(var) => {
                is_own(var).then_some(InputKind::Pointer)
            }
            Source::Text(_) => bounds.contains(&&input.name).then_some(InputKind::Varying),
            Source::ExportedConstant(_) | Source::Expanded(_) | Source::Once(_) => None,
        };
        // A share has its own thread's values, so they matter only to a promise.
        let is_exact =
            team.shares.is_some() && matches!(memory.sharing.independence, Independence::Proven);
        let loosened = |kind| {
            if is_exact && kind != InputKind::ThreadNumber { InputKind::Varying } else { kind }
        };
        self.inputs.iter().filter_map(|it| Some((it.name.clone(), loosened(kind(it)?)))).collect()
    }

    fn kind_of(&self, var: VarId) -> InputKind {
        let (nest, memory) = (self.lowerer.nest, self.lowerer.memory);
        let is_followed = |root: &Root| root.origin() == Some(var);
        if nest.program[var].ty.is_pointer()
            && memory.trace.accesses.iter().any(|it| is_followed(&it.address.root))
        {
            InputKind::Pointer
        } else if nest.threads.ids.contains(&var) {
            InputKind::ThreadNumber
        } else if memory.by_number.holds(var) {
            InputKind::Varying
        } else {
            InputKind::Uniform
        }
    }

    /// An expression with side effects must be evaluated, and only once, whichever side runs the loop.
    fn clause_input(
        &mut self,
        expr: &Expr,
        wish: &str,
        is_needed: bool,
    ) -> Assembled<Option<String>> {
        let can_repeat = can_repeat(self.lowerer.program, expr);
        if can_repeat && !is_needed {
            return Ok(None);
        }
        let is_written_out = expr.extent.opens
            && expr.extent.closes
            && expr.span() != self.lowerer.nest.site.pragma();
        let program = self.lowerer.program;
        let source = match program.clause_texts.get(&expr.id) {
            _ if is_written_out && can_repeat => Source::Text(expr.span()),
            _ if is_written_out => Source::Once(expr.span()),
            // A later build may give a size macro another value.
            Some(text) if can_repeat && !program.is_tunable(expr) => Source::Expanded(text.clone()),
            Some(_) | None => {
                let message = "this clause comes from a macro, and the launcher needs its value";
                return Err(refuse(&codes::NOT_EDITABLE, expr.span(), message));
            }
        };
        if let Some(known) = self.inputs.iter().find(|input| input.source == source) {
            return Ok(Some(known.name.clone()));
        }
        let (name, ty) =
            (self.lowerer.fresh(wish), if expr.ty.is_integer() { Ty::LONG } else { Ty::Double });
        self.inputs.push(Input { name: name.clone(), ty: Some(ty), source });
        Ok(Some(name))
    }

    fn chunk(&mut self) -> Assembled<Option<Chunk>> {
        let (site, form) = (self.lowerer.nest.site, &self.lowerer.nest.loops[0].1);
        if site.arrival() != Arrival::Chunked {
            return Ok(None);
        }
        if !form.ascends() || form.subtracts {
            return Err(refuse(
                &codes::NOT_CANONICAL,
                site.pragma(),
                "a loop that is divided by hand must count upwards",
            ));
        }
        let step = form
            .step
            .map(|step| self.input(Symbol::Given(step.without_implicit_casts().id)))
            .transpose()?;
        let (first, bound) =
            (self.input(Symbol::Given(form.first.id))?, self.input(Symbol::Given(form.bound.id))?);
        Ok(Some(Chunk { first, bound, step, includes_bound: form.includes_bound() }))
    }
}
