//! Decides how far a kernel must follow the team and the schedule that the loop would have had.
//!
//! A pragma promises that threads do not race. It follows that iterations are independent only if
//! there are several threads, and if the program cannot know which iterations share one.

use itertools::Itertools;

use super::per_thread::only_accumulates;
use super::{Buffer, HoistedLoad, Memory, Requirements};
use crate::analysis::footprint::{Mode, Usage};
use crate::analysis::partials::{Merged, are_merged};
use crate::analysis::poly::Atom;
use crate::analysis::schedule::Schedule;
use crate::analysis::sites::Arrival;
use crate::analysis::slots::Slots;
use crate::analysis::symbolic::Access;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Clause, Expr, LeafKind, Node, ReductionOp, VarId};
use crate::kernel::checks::refuse;
use crate::kernel::roles::Role;
use crate::kernel::{Refusal, thread_number};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Sharing<'p> {
    pub schedule: Schedule<'p>,
    /// Why each thread's share of the iterations is launched by itself, with that thread's values.
    pub by_thread: Option<Span>,
    /// Each chunk of this size runs in order, on one device thread.
    pub ordered_chunk: Option<&'p Expr>,
    /// The iterations are cut into parts that run in order, for the sake of running sums.
    pub is_in_parts: bool,
    pub independence: Independence,
}

#[derive(Clone, Debug)]
pub enum Independence {
    /// Given what is required at launch.
    Proven,
    /// By the pragma if the team has several threads, or else by these checks if there are any.
    Promised(Option<Requirements>),
}

impl<'p> Sharing<'p> {
    pub(super) fn unplanned(schedule: Schedule<'p>) -> Sharing<'p> {
        let independence = Independence::Promised(None);
        Sharing { schedule, by_thread: None, ordered_chunk: None, is_in_parts: false, independence }
    }

    /// What follows the mapping's own words.
    pub fn description(&self) -> &'static str {
        match (self.by_thread, self.ordered_chunk) {
            (Some(_), _) if self.is_in_parts => ", in parts of each thread's share",
            (None, _) if self.is_in_parts => ", in parts",
            (Some(_), _) => ", for each thread's share in turn",
            (None, Some(_)) => ", in whole chunks",
            (None, None) => "",
        }
    }

    pub fn keeps_order(&self) -> bool {
        self.by_thread.is_some() || self.ordered_chunk.is_some() || self.is_in_parts
    }

    /// Whether a thread's share may consist of several chunks.
    pub fn is_cyclic(&self) -> bool {
        self.by_thread.is_some()
            && (self.schedule.chunk().is_some() || matches!(self.schedule, Schedule::Runtime))
    }
}

impl<'p> Memory<'_, 'p> {
    pub(super) fn plan_sharing(&mut self) -> Result<(), Refusal> {
        let (nest, schedule) = (self.nest, self.sharing.schedule);
        let in_code = thread_number::find_use(nest, self.roles, &self.by_number);
        self.uses_number = in_code.or(self.uses_number).or_else(|| self.varying_load());
        self.sharing.is_in_parts = self.running.adding.is_some();
        self.sharing.by_thread = self.choose_shares()?;
        self.adapt_usages();
        let chunk = schedule.long_chunk(nest.program);
        let mut proof = self.prove_independent();
        if proof.as_ref().is_some_and(Requirements::is_empty) {
            self.sharing.independence = Independence::Proven;
            return self.check_kept_order();
        }
        let doubt = self.doubt_of_promise();
        // Chunks that run in order need no atomics, and keep the order of their sums.
        let can_keep_order = chunk.is_some()
            && doubt.is_none()
            && !nest.site.clauses().any(|it| matches!(it, Clause::Collapse(2..)))
            && self.obstacle_to_order().is_none();
        if proof.is_none() && !(can_keep_order && self.sharing.by_thread.is_none()) {
            self.make_collisions_atomic(doubt.is_some() || chunk.is_some());
            proof = self.prove_independent();
        }
        if proof.is_none() && doubt.is_some() {
            self.is_last_resort = true;
            proof = self.prove_independent();
            self.is_last_resort = false;
        }
        self.sharing.independence = match (proof, doubt) {
            (Some(proof), doubt) if proof.is_empty() || doubt.is_some() || chunk.is_some() => {
                self.required.extend(proof);
                Independence::Proven
            }
            (None, Some(refusal)) => return Err(refusal),
            (proof, _) => {
                self.sharing.ordered_chunk = chunk;
                Independence::Promised(proof)
            }
        };
        self.check_kept_order()
    }

    /// A number that the launcher reads from memory that is chosen by the thread.
    fn varying_load(&self) -> Option<Span> {
        let varies = |load: &&HoistedLoad| {
            let address = &load.address;
            address.mentions(&|atom| *atom == Atom::Thread)
                || self.by_number.chooses(self.nest, load.expr)
                || address.root.origin().is_some_and(|var| self.by_number.holds(var))
        };
        let numbers = self.hoists.loads.iter().filter(|load| !load.expr.ty.is_pointer());
        numbers.into_iter().find(varies).map(|load| load.expr.span())
    }

    /// Under a dynamic schedule the first thread may as well have run all iterations.
    fn choose_shares(&self) -> Result<Option<Span>, Refusal> {
        let site = self.nest.site;
        let repeated = site.is_tentative(self.nest.threads).then(|| site.pragma());
        let merged_otherwise = self.roles.vars.values().find(|it| it.merged_by.is_some());
        let shown = self.shows_thread.or(merged_otherwise.map(|it| it.span));
        let Some(span) = self.uses_number.or(shown).or_else(|| self.kept_variable()).or(repeated)
        else {
            return Ok(None);
        };
        let (nest, roles) = (self.nest, self.roles);
        let is_hidden = |var| {
            thread_number::is_out_of_sight(nest, roles, var)
                || (nest.program[var].is_thread_local
                    && nest.site.arrival() == Arrival::Alone
                    && roles.is_kept(var))
        };
        let what = match self.sharing.schedule {
            Schedule::Dynamic { .. } | Schedule::Concurrent if self.uses_number.is_none() => {
                return Ok(None);
            }
            Schedule::Dynamic { .. } if site.construct.is_some_and(|it| it.has(LeafKind::For)) => {
                return Ok(None);
            }
            Schedule::Static { .. } | Schedule::Runtime
                if roles.vars.keys().copied().any(is_hidden) =>
            {
                "a `threadprivate` variable, which the launcher has only for one thread"
            }
            Schedule::Static { .. } | Schedule::Runtime | Schedule::ByHand => {
                return Ok(Some(span));
            }
            Schedule::Dynamic { .. } | Schedule::Concurrent | Schedule::Unknown => {
                "which iterations a thread gets, and this construct does not say that"
            }
        };
        let message = format!("`{}` depends on {what}", nest.sources.text(span));
        Err(refuse(&codes::THREAD_NUMBER, span, message))
    }

    /// A thread's own variable in which the loop leaves something that shows afterwards.
    fn kept_variable(&self) -> Option<Span> {
        let (nest, site) = (self.nest, self.nest.site);
        let is_listed = |var| site.clauses().any(|clause| clause.privatised().contains(&var));
        let own = self.roles.vars.iter().filter(|(var, _)| {
            self.roles.is_kept(**var)
                && site.is_thread_owned(nest.program, **var)
                && !is_listed(**var)
        });
        let mut shown = own.filter(|(var, variable)| {
            let op = if let Role::Reduced(op) = &variable.role { Some(op) } else { None };
            are_merged(nest.facts, nest.threads, site, &nest.facts.pointers.of_var(**var), op)
                .or_else(|| self.merged_through_slots(**var, op))
                .is_none()
        });
        shown.next().map(|(_, variable)| variable.span)
    }

    fn merged_through_slots(&self, var: VarId, op: Option<&ReductionOp>) -> Option<Merged> {
        let slots = Slots::around(self.nest.facts, self.nest.threads, self.nest.site)?;
        match op {
            Some(op) => slots.merge_reduction(var, op),
            None => slots.merge_selection(self.roles.folded_selections().find(|it| it.keeps(var))?),
        }
    }

    /// A share uses only a part of what the whole loop would. Without shares, the other threads' slots
    /// must still come back if the loop runs on the CPU.
    fn adapt_usages(&mut self) {
        let has_parts =
            self.sharing.by_thread.is_some() && self.nest.site.arrival() != Arrival::Chunked;
        let parallel = self.parallel_loops();
        let moves = |atom: &Atom| matches!(atom, Atom::Counter(id) if parallel.contains(id));
        for index in 0..self.buffers.len() {
            let buffer = &self.buffers[index];
            let is_slot = buffer.is_shared() && self.is_chosen_by_number(buffer);
            let is_moving = buffer.accesses.iter().any(|access| access.address.mentions(&moves));
            let buffer = &mut self.buffers[index];
            if has_parts && (buffer.is_per_thread || self.uses_number.is_some()) {
                for usage in &mut buffer.usages {
                    usage.mode = usage.mode.min(Mode::Write);
                    usage.range.iter_mut().for_each(|range| range.sure &= !is_moving);
                }
            } else if is_slot && self.sharing.by_thread.is_none() {
                let mode = if buffer.is_written() { Mode::Write } else { Mode::Read };
                buffer.usages.push(Usage { mode, range: None });
            }
        }
    }

    pub fn prove_independent(&self) -> Option<Requirements> {
        let has_one_iteration = crate::kernel::target::has_one_thread(self.nest.site);
        let proof = || self.prove_parallel(&|_| true).filter(|_| self.may_carry.is_none());
        has_one_iteration.then(Requirements::default).or_else(proof)
    }

    /// Why the pragma says nothing of the iterations, as a refusal for when there is no proof either.
    fn doubt_of_promise(&self) -> Option<Refusal> {
        let nest = self.nest;
        let differing = self
            .uses_number
            .map(|it| format!("`{}` differs from thread to thread", nest.sources.text(it)));
        let why = match self.sharing.schedule {
            _ if differing.is_some() => differing.as_deref()?,
            _ if self.sharing.is_in_parts => "they use a running sum",
            _ if nest.site.clauses().any(|it| matches!(it, Clause::Ordered)) => {
                "the loop is `ordered`"
            }
            Schedule::ByHand => "each thread runs its own in order",
            Schedule::Unknown => "the clauses may keep some of them in order",
            Schedule::Static { .. } if self.knows_team_size() => {
                "the program knows which of them share a thread"
            }
            Schedule::Static { .. }
            | Schedule::Dynamic { .. }
            | Schedule::Runtime
            | Schedule::Concurrent => return None,
        };
        let unproven =
            (0..self.buffers.len()).find(|at| self.prove_parallel(&|it| it == *at).is_none());
        let span = self.may_carry.or(unproven.map(|at| self.buffers[at].span));
        let through =
            span.map_or(String::new(), |span| format!(" through `{}`", nest.sources.text(span)));
        let message = format!("iterations may depend on one another{through}, and {why}");
        Some(refuse(&codes::FIXED_SCHEDULE, span.unwrap_or(nest.site.pragma()), message))
    }

    pub fn knows_team_size(&self) -> bool {
        let nest = self.nest;
        nest.threads.size.is_known(nest.facts, nest.site, nest.all_code())
    }

    /// An atomic accumulation is right wherever the threads' shares begin and end.
    pub(super) fn make_collisions_atomic(&mut self, is_schedule_known: bool) {
        let accumulations = self.accumulations();
        for index in 0..self.buffers.len() {
            let buffer = &self.buffers[index];
            let is_wide = |access: &&Access| access.bytes.as_constant() >= Some(4);
            if buffer.is_written()
                && buffer.copy.is_none()
                && (is_schedule_known || self.folds_iterations(buffer))
                && buffer.accesses.iter().all(is_wide)
                && only_accumulates(buffer, &accumulations)
                && self.prove_parallel(&|other| other == index).is_none()
            {
                self.make_atomic(index, &accumulations);
            }
        }
    }

    /// Whether the counter only takes part in an address by quotients or remainders, as in a bitmap.
    fn folds_iterations(&self, buffer: &Buffer) -> bool {
        let parallel = self.parallel_loops();
        let is_counter = |atom: &Atom| matches!(atom, Atom::Counter(id) if parallel.contains(id));
        buffer.accesses.iter().any(|access| {
            let mut moving = access.address.offset.atoms().filter(|it| it.mentions(&is_counter));
            matches!((moving.next(), moving.next()), (Some(Atom::Op(..)), None))
        })
    }

    fn own_extreme_takes_nan(&self) -> bool {
        let (nest, site) = (self.nest, self.nest.site);
        let is_own = |var| {
            self.roles.is_folded(var)
                && (site.is_thread_owned(nest.program, var)
                    || self.roles.vars[&var].merged_by.is_some())
        };
        let updates = self.accumulations().into_values().map(|(_, update)| update);
        updates.filter(|it| it.takes_nan).any(|it| it.target.as_var().is_some_and(is_own))
    }

    fn obstacle_to_order(&self) -> Option<&'static str> {
        let is_scan = !self.roles.with_role(|role| matches!(role, Role::Scanned(_))).is_empty();
        let (nest, mut clauses) = (self.nest, self.nest.site.clauses());
        let depth = clauses
            .find_map(|it| if let Clause::Collapse(n) = it { Some(*n as usize) } else { None });
        let varies = |it: &Expr| {
            it.as_var()
                .is_some_and(|var| nest.effects.assigned.contains(&var) || nest.is_counter(var))
        };
        let mut headers = nest.loops.iter().skip(1).flat_map(|(_, form)| form.header_exprs());
        let is_box = nest.loops.len() == depth.unwrap_or(1)
            && nest.loops.iter().map(|(_, form)| nest.name(form.var)).all_unique()
            && !headers.any(|it| Node::Expr(it).any_expr(varies));
        (depth > Some(1) && !is_box || is_scan)
            .then_some("a scan, or collapsed loops that are no box")
    }

    /// How many loops a kernel numbers as one, to follow their schedule.
    pub fn scheduled_depth(&self) -> usize {
        let is_collapsed = self.nest.site.clauses().any(|it| matches!(it, Clause::Collapse(2..)));
        if is_collapsed && self.sharing.keeps_order() { self.nest.loops.len() } else { 1 }
    }

    /// Whether the last values are those of the whole loop, and not of each thread. `None` if some are.
    pub fn last_values_are_shared(&self) -> Option<bool> {
        let last = self.roles.vars.iter().filter(|(_, it)| it.is_last);
        let kinds = last.map(|(var, _)| !self.nest.site.is_thread_owned(self.nest.program, *var));
        kinds.dedup().at_most_one().ok().map(|kind| kind == Some(true))
    }

    fn check_kept_order(&self) -> Result<(), Refusal> {
        let (nest, sharing) = (self.nest, &self.sharing);
        let is_ordered = |it: &Role| matches!(it, Role::Selected | Role::Linear(_));
        let mut shared =
            self.roles.vars.iter().filter(|it| !nest.site.is_thread_owned(nest.program, *it.0));
        let are_mixed = self.last_values_are_shared().is_none();
        let what = if !sharing.keeps_order() {
            return Ok(());
        } else if let Some(obstacle) = self.obstacle_to_order() {
            obstacle
        } else if sharing.by_thread.is_some() && sharing.ordered_chunk.is_some() {
            "chunks that use both the thread's number and their own order"
        } else if sharing.by_thread.is_some() && self.own_extreme_takes_nan() {
            "a minimum or maximum that takes a NaN and drops it again"
        } else if sharing.is_cyclic() && (are_mixed || shared.any(|(_, it)| is_ordered(&it.role))) {
            "last values under chunks"
        } else {
            return Ok(());
        };
        let message = format!("its schedule shows, and that is not followed for {what}");
        Err(refuse(&codes::FIXED_SCHEDULE, nest.site.pragma(), message))
    }
}
