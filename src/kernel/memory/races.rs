//! Decides whether iterations may run at once: by proof, or failing that by the pragma's promise.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reductions::constant_store;
use super::subscripts::Counted;
use super::{Buffer, Memory};
use crate::analysis::conflict::find_conflict;
use crate::analysis::dependence::Level;
use crate::analysis::idioms::{Combine, Update, same};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::sites::Arrival;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Expr, ExprKind, Node, NodeId, Stmt};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::is_stop_flag;

/// What is left to check at launch.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    /// None of these may be negative.
    pub conditions: Vec<Poly>,
    /// Pairs of buffers that must not overlap.
    pub no_alias: Vec<(usize, usize)>,
    /// Pairs that may also be the very same array or table. A set that is paired with itself must
    /// have rows that do not overlap.
    pub no_alias_or_same: Vec<(usize, usize)>,
    /// Pairs that may also lie a multiple of so many bytes apart.
    pub no_alias_or_rows: Vec<(usize, usize, Poly)>,
}

impl Requirements {
    pub fn require(&mut self, condition: Poly) {
        let differs_by = |other: &Poly| (&condition - other).as_constant();
        match self.conditions.iter_mut().find(|other| differs_by(other).is_some()) {
            Some(other) if differs_by(other) < Some(0) => *other = condition,
            Some(_) => {}
            None => self.conditions.push(condition),
        }
    }

    pub fn extend(&mut self, other: Requirements) {
        other.conditions.into_iter().for_each(|condition| self.require(condition));
        self.no_alias_or_rows =
            self.no_alias_or_rows.drain(..).chain(other.no_alias_or_rows).unique().collect();
        self.no_alias = self.no_alias.iter().copied().chain(other.no_alias).unique().collect();
        let either = self.no_alias_or_same.iter().copied().chain(other.no_alias_or_same).unique();
        self.no_alias_or_same = either.filter(|pair| !self.no_alias.contains(pair)).collect();
    }

    pub fn of_no_alias(no_alias: Vec<(usize, usize)>) -> Requirements {
        Requirements { no_alias, ..Requirements::default() }
    }

    /// Lets no other buffer be the same as one for which `test` holds.
    pub fn keep_apart(&mut self, test: impl Fn(usize) -> bool) {
        let pairs = self.no_alias_or_same.iter().filter(|(a, b)| a != b && (test(*a) || test(*b)));
        self.extend(Requirements::of_no_alias(pairs.copied().collect()));
    }

    pub fn implies(&self, condition: &Poly) -> bool {
        self.conditions.iter().any(|other| (condition - other).as_constant() >= Some(0))
    }

    pub fn is_empty(&self) -> bool {
        self.no_alias_or_rows.is_empty()
            && self.conditions.is_empty()
            && self.no_alias.is_empty()
            && self.no_alias_or_same.is_empty()
    }
}

impl<'a, 'p> Memory<'a, 'p> {
    /// The places in a statement that belong to its atomic operation.
    pub(super) fn atomic_places(
        &self,
        code: Node,
        atomic: &crate::kernel::merges::Atomic,
    ) -> Vec<NodeId> {
        let mut places = vec![atomic.target.id];
        let is_store = atomic.capture.is_none()
            && atomic.update.as_ref().is_some_and(|update| update.combine == Combine::Replace);
        code.each_expr(|expr| {
            places.extend((!is_store && same(expr, atomic.target)).then_some(expr.id))
        });
        places
    }

    pub fn all_atomic_places(&self) -> FxHashSet<NodeId> {
        let mut places = FxHashSet::default();
        for code in self.nest.all_code() {
            Node::Stmt(code).walk(&mut |node| {
                places.extend(
                    self.atomics
                        .get(&node.id())
                        .into_iter()
                        .flat_map(|atomic| self.atomic_places(node, atomic)),
                );
                !self.atomics.is_empty()
            });
        }
        places
    }

    /// Without its lock, a critical section may only accumulate.
    pub(super) fn check_exclusion(&mut self) -> Result<(), Refusal> {
        let mut places = self.all_atomic_places();
        for (into, _) in self.atomics.values().filter_map(|atomic| atomic.capture) {
            places.insert(into.id);
        }
        for buffer in self.buffers.iter().filter(|buffer| buffer.is_written()) {
            let is_changed_inside =
                buffer.accesses.iter().any(|access| access.exclusive && access.writes);
            for access in &buffer.accesses {
                if access.exclusive && is_changed_inside && !places.contains(&access.expr.id) {
                    return Err(refuse(
                        &codes::CRITICAL,
                        access.expr.span(),
                        "this use of shared memory needs the lock",
                    ));
                }
                if self.waits(access) {
                    return Err(refuse(
                        &codes::SPIN_WAIT,
                        access.expr.span(),
                        "the loop may wait here for another iteration",
                    ));
                }
            }
        }
        let under_lock = |at: usize| self.buffers[at].accesses.iter().filter(|it| it.exclusive);
        let sees = |a, b| {
            under_lock(a).any(|it| it.writes)
                && under_lock(b).any(|it| !places.contains(&it.expr.id))
        };
        if (0..self.buffers.len()).any(|at| under_lock(at).any(|it| it.writes)) {
            let mut pairs = self.possible_overlaps();
            pairs.retain(|&(a, b)| sees(a, b) || sees(b, a));
            self.required.extend(Requirements::of_no_alias(pairs));
        }
        Ok(())
    }

    fn waits(&self, access: &Access) -> bool {
        let is_volatile =
            access.address.root.origin().is_some_and(|var| self.nest.program[var].is_volatile);
        let is_seen = |atomic: &crate::kernel::merges::Atomic| {
            let is_swap = |it: &Update| it.combine == Combine::Replace && atomic.capture.is_some();
            let is_read = atomic.update.as_ref().is_none_or(is_swap) && !access.writes;
            let is_tried = atomic.is_ordered && atomic.replayed.is_some();
            atomic.target.id == access.expr.id && !atomic.is_lock_free && (is_read || is_tried)
        };
        let is_open =
            |id: &LoopId| self.trace[*id].trips.is_none() && self.trace[*id].outer.is_some();
        (is_volatile && !access.writes || self.atomics.values().any(is_seen))
            && (access.context.loops.iter().any(is_open)
                || self.nest.all_code().any(Stmt::holds_named_label))
    }

    /// An iteration that sees another's atomic operation may rely on the plain stores before it, which
    /// a device need not show.
    pub(super) fn check_publication(&mut self) -> Result<(), Refusal> {
        let is_seen =
            |it: &crate::kernel::merges::Atomic| it.capture.is_some() || it.replayed.is_some();
        if !self.atomics.values().any(|it| it.is_ordered && is_seen(it)) {
            return Ok(());
        }
        let atomic = self.all_atomic_places();
        for (index, buffer) in self.buffers.iter().enumerate() {
            let has = |writes| {
                buffer
                    .accesses
                    .iter()
                    .any(|it| it.writes == writes && !atomic.contains(&it.expr.id))
            };
            if has(true) && has(false) {
                let message = "iterations may pass this on to one another, under an atomic flag";
                let refusal = || refuse(&codes::SPIN_WAIT, buffer.span, message);
                let proof = self.prove_parallel(&|other| other == index).ok_or_else(refusal)?;
                self.required.extend(proof);
            }
        }
        Ok(())
    }

    pub(super) fn check_races(&mut self, parallel: &[LoopId]) -> Result<(), Refusal> {
        let atomic = self.all_atomic_places();
        let is_flag = |buffer: &Buffer| matches!(buffer.roots[0], Root::Object(var) if is_stop_flag(self.nest, var) && self.roles.vars.get(&var).is_some_and(|each| !each.in_callees) && !self.nest.facts.pointers.is_address_taken(var));
        for buffer in self
            .buffers
            .iter()
            .filter(|buffer| buffer.copy.is_none() && buffer.is_written() && !is_flag(buffer))
            .filter(
                |it| !matches!(it.roots[0], Root::Object(var) if self.running.sums.contains(&var)),
            )
        {
            let plain: Vec<_> = buffer
                .accesses
                .iter()
                .copied()
                .filter(|access| !atomic.contains(&access.expr.id))
                .collect();
            let conflict = find_conflict(self.trace, &plain, parallel)
                .or_else(|| self.find_reuse(&plain, parallel));
            if let Some((write, read)) = conflict {
                let text = |access: &Access| self.nest.sources.text(access.expr.span());
                let message = format!(
                    "one iteration reads `{}` while another writes it as `{}`",
                    text(read),
                    text(write)
                );
                let diagnostic = Diagnostic::warning(&codes::DEPENDENCE, read.expr.span(), message);
                return Err(diagnostic.with_related(write.expr.span(), "written here").into());
            }
        }
        Ok(())
    }

    /// What it takes for the directive's own loops to be independent in the buffers that `matter`.
    pub fn prove_parallel(&self, matter: &dyn Fn(usize) -> bool) -> Option<Requirements> {
        self.prove_parallel_among(matter, &|_| true)
    }

    /// The same for those of their accesses that count.
    pub fn prove_parallel_among(
        &self,
        matter: &dyn Fn(usize) -> bool,
        counts: &dyn Fn(&Access) -> bool,
    ) -> Option<Requirements> {
        let (parallel, mut proof) = (self.parallel_loops(), Requirements::default());
        for (depth, id) in parallel.iter().enumerate() {
            let is_inside = |access: &Access| access.context.loops.contains(id) && counts(access);
            proof.extend(self.prove(&[*id], &parallel[..depth], matter, &is_inside, &|_| false)?);
        }
        Some(proof).filter(|_| parallel.len() == self.nest.loops.len())
    }

    /// What it takes for the iterations of `loops` to be independent within one iteration of `fixed`.
    /// Accesses outside `loops` are made by the first thread, or by all if they `are_repeated`.
    pub fn prove(
        &self,
        loops: &[LoopId],
        fixed: &[LoopId],
        matter: &dyn Fn(usize) -> bool,
        counts: &dyn Fn(&Access) -> bool,
        are_repeated: &dyn Fn(&Access) -> bool,
    ) -> Option<Requirements> {
        let is_free = |atom: &Atom| self.is_free(atom, fixed);
        let level = Level {
            trace: self.trace,
            loops,
            is_free: &is_free,
            varies_in_launch: &|atom| self.varies_in_launch(atom),
            trusts_pitches: self.nest.site.serial.is_some(),
        };
        let atomic = self.all_atomic_places();
        let counted = |buffer: &Buffer<'a, 'p>| {
            let accesses = buffer.accesses.iter().filter(|access| counts(access));
            joined(accesses.map(|access| ((*access).clone(), are_repeated(access))))
        };
        let (mut proof, mut proven, mut merged) = (Requirements::default(), Vec::new(), Vec::new());
        for (index, buffer) in self
            .buffers
            .iter()
            .enumerate()
            .filter(|(index, buffer)| matter(*index) && buffer.is_written())
        {
            if buffer.accesses.iter().all(|access| atomic.contains(&access.expr.id))
                && self.are_merged_atomically(&[buffer])
            {
                merged.push(index);
                continue;
            }
            if buffer.copy.is_some() {
                // Each iteration of the directive's loops starts afresh in a copy; inner ones need not.
                loops.iter().all(|id| self.parallel_loops().contains(id)).then_some(())?;
                continue;
            }
            if !self.running.no_alias.contains(&index) {
                proof.extend(self.prove_within(
                    index,
                    &counted(buffer),
                    &level,
                    fixed.is_empty(),
                )?);
            }
            proven.push(index);
        }
        // Atomic updates commute only with others of their kind, not with what else sees their memory.
        let is_concerned = |&(a, b): &(usize, usize)| {
            let commute = || {
                [a, b].iter().all(|it| merged.contains(it))
                    && self.are_merged_atomically(&[&self.buffers[a], &self.buffers[b]])
            };
            [a, b].iter().any(|it| proven.contains(it) || merged.contains(it)) && !commute()
        };
        for pair @ (a, b) in self.possible_overlaps().into_iter().filter(is_concerned) {
            let buffers = [&self.buffers[a], &self.buffers[b]];
            let mut accesses = buffers.into_iter().flat_map(|buffer| &buffer.accesses);
            if !accesses.any(|access| atomic.contains(&access.expr.id))
                && buffers[0].is_set == buffers[1].is_set
                && buffers.iter().all(|buffer| buffer.copy.is_none())
                && !(self.running.no_alias.contains(&a) || self.running.no_alias.contains(&b))
                && self.may_be_same(&level, buffers.map(counted), &proof)
            {
                proof.no_alias_or_same.push(pair);
            } else {
                (!self.likely_meet(pair, &proof)).then_some(())?;
                proof.no_alias.push(pair);
            }
        }
        Some(proof)
    }

    /// What it takes for two accesses to one buffer never to meet within one iteration of `fixed`.
    pub fn prove_apart(&self, a: &Access, b: &Access, fixed: &[LoopId]) -> Option<Vec<Poly>> {
        self.at_level(&[], fixed, |level| level.disjoint(a, b))
    }

    /// What it takes for the accesses to one buffer to be independent of one another.
    fn prove_within(
        &self,
        buffer: usize,
        accesses: &[Counted<'p>],
        level: &Level,
        is_outermost: bool,
    ) -> Option<Requirements> {
        let mut proof = Requirements::default();
        let writes = accesses.iter().map(|(access, _)| access).filter(|access| access.writes);
        let is_unread = self.buffers[buffer].accesses.iter().all(|it| it.writes);
        let are_equal = (self.is_last_resort || (is_unread && !is_outermost))
            && self.stores_one_constant(&self.buffers[buffer]);
        let others = accesses.iter().filter(|(access, _)| !(are_equal && access.writes));
        for (write, counted @ (other, is_repeated)) in itertools::iproduct!(writes, others) {
            let root = &write.address.root;
            if is_outermost
                && *root == other.address.root
                && self.is_row_of_chunk(root, level.loops)
            {
                continue;
            }
            let direct = if *is_repeated {
                level.disjoint(write, other)
            } else {
                level.conditions(write, other)
            };
            let by_subscripts = || {
                let conditions = self.by_subscripts(level, write, counted)?;
                proof.no_alias_or_same = vec![(buffer, buffer)];
                Some(conditions)
            };
            let by_gap = || self.is_last_resort.then(|| level.one_below_other(write, other))?;
            let conditions = direct.or_else(by_subscripts).or_else(by_gap)?;
            conditions.into_iter().for_each(|condition| proof.require(condition));
        }
        Some(proof)
    }

    /// Such stores raise flags or set marks, in any order.
    fn stores_one_constant(&self, buffer: &Buffer<'_, 'p>) -> bool {
        let (program, mut stores) = (self.nest.program, FxHashMap::default());
        for code in self.nest.all_code() {
            Node::Stmt(code).each_stmt(|stmt| stores.extend(constant_store(program, stmt)));
        }
        let stored = |Access { expr, .. }: &&Access<'p>| {
            let is_bit_field = matches!(expr.kind, ExprKind::Member { record, field, .. } if program[record].fields[field].is_bit_field);
            let is_whole = expr.ty.is_integer() && !is_bit_field;
            stores.get(&expr.id).filter(|_| is_whole).map(|value| (value, &expr.ty))
        };
        let writes = buffer.accesses.iter().filter(|access| access.writes);
        writes.map(stored).all_equal_value().is_ok_and(|it| it.is_some())
    }

    /// Whether `root` is the row that an iteration has in a table. Threads cut a table anywhere, so rows
    /// that overlap would be a race already.
    fn is_row_of_chunk(&self, root: &Root, loops: &[LoopId]) -> bool {
        let (Root::Loaded { from, stable: true }, [id]) = (root, loops) else { return false };
        let is_row = |(step, rest): (Poly, Poly)| {
            step.as_constant().is_some_and(|step| step != 0) && !rest.mentions(&Atom::varies)
        };
        self.nest.site.arrival() == Arrival::Chunked
            && from.root.is_invariant()
            && from.offset.linear_in(&Atom::Counter(*id)).is_some_and(is_row)
    }

    fn are_merged_atomically(&self, buffers: &[&Buffer]) -> bool {
        let targets = |atomic: &&crate::kernel::merges::Atomic| {
            buffers.iter().flat_map(|it| &it.accesses).any(|it| it.expr.id == atomic.target.id)
        };
        let updates: Option<Vec<_>> = self
            .atomics
            .values()
            .filter(targets)
            .map(|atomic| atomic.update.as_ref().filter(|_| atomic.capture.is_none()))
            .collect();
        updates.is_some_and(|updates| crate::analysis::idioms::common_reduction(updates).is_some())
    }

    /// Whether an atom may take several values within one iteration of the `fixed` loops.
    pub fn is_free(&self, atom: &Atom, fixed: &[LoopId]) -> bool {
        let mut free_loops =
            (0..).map(LoopId).zip(&self.trace.loops).filter(|(id, _)| !fixed.contains(id));
        let Atom::Unknown(id) = atom else {
            return matches!(atom, Atom::Counter(id) if !fixed.contains(id));
        };
        // The drift of a carried pointer is made after all loops, and varies in any of them.
        free_loops.any(|(_, each)| each.unknowns.contains(id))
            || self.trace.loops.first().is_none_or(|outer| *id >= outer.unknowns.end)
    }

    /// The pairs of buffers, one of them written, that points-to analysis cannot tell apart.
    pub fn possible_overlaps(&self) -> Vec<(usize, usize)> {
        let shared = self.buffers.iter().enumerate().filter(|(_, buffer)| buffer.is_shared());
        let objects: Vec<_> =
            shared.map(|(index, buffer)| (index, buffer, self.objects(buffer))).collect();
        let is_named = |buffer: &Buffer| matches!(buffer.roots[0], Root::Object(_));
        let pairs = objects.iter().array_combinations().filter(|[(_, a, in_a), (_, b, in_b)]| {
            (a.is_written() || b.is_written())
                && !(is_named(a) && is_named(b))
                && in_a.may_overlap(in_b)
                && self.hold_alike(a, b)
        });
        pairs.map(|[(a, ..), (b, ..)]| (*a, *b)).collect()
    }

    /// C lets no memory be both floats and integers or pointers, except as bytes or in a union.
    fn hold_alike(&self, a: &Buffer, b: &Buffer) -> bool {
        let program = self.nest.program;
        let is_typed = |place: &Expr| {
            let in_union = |it: &Expr| matches!(it.kind, ExprKind::Member { record, .. } if program[record].is_union);
            let mut arguments = self.trace.calls.iter().flat_map(|call| call.expr.arguments());
            let is_passed = place.ty.is_pointer() && arguments.any(|it| it.id == place.id);
            !is_passed && !Node::Expr(place).any_expr(in_union)
        };
        let all = |buffer: &Buffer, test: fn(&crate::ir::Type) -> bool| {
            buffer.accesses.iter().all(|access| {
                test(&access.expr.ty)
                    && is_typed(access.expr)
                    && access.bytes.as_constant().is_some_and(|bytes| (2..=8).contains(&bytes))
            })
        };
        let is_float = |ty: &crate::ir::Type| matches!(ty, crate::ir::Type::Float(_));
        let differs = |a, b| all(a, is_float) && all(b, |ty| ty.is_pointer() || ty.is_integer());
        !(self.nest.facts.has_strict_aliasing && (differs(a, b) || differs(b, a)))
    }
}

/// Accesses to neighbouring bytes as one, so that there are fewer pairs to test. Each has a flag
/// that must agree as well.
pub(super) fn joined<'p>(accesses: impl Iterator<Item = Counted<'p>>) -> Vec<Counted<'p>> {
    /// Of more than this, those under different conditions are joined too.
    const MOST_APART: usize = 24;
    let mut accesses = accesses.collect_vec();
    if accesses.len() > MOST_APART {
        accesses.iter_mut().for_each(|it| it.0.context.branches.clear());
    }
    let start = |access: &Access| access.address.offset.constant_term();
    let kind = |(access, flag): &(Access, bool)| {
        let moving = &access.address.offset + -start(access);
        (
            access.address.root.clone(),
            moving,
            access.context.loops.clone(),
            access.writes,
            access.exact,
            *flag,
            access.context.branches.clone(),
        )
    };
    let sorted = accesses
        .into_iter()
        .map(|each| (kind(&each), each))
        .sorted_by_cached_key(|(kind, (access, _))| (kind.clone(), start(access)));
    let mut runs: Vec<(Access, bool)> = Vec::new();
    for (_, alike) in &sorted.chunk_by(|(kind, _)| kind.clone()) {
        let first = runs.len();
        for (_, (access, flag)) in alike {
            if !runs[first..].last_mut().is_some_and(|(last, _)| last.absorb(&access)) {
                runs.push((access, flag));
            }
        }
    }
    runs
}
