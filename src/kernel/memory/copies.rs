//! Gives device threads their own copy of memory that belongs to one host thread, or is reduced.
//!
//! To the program, its first thread ran every iteration. What that thread accumulates is therefore
//! accumulated atomically in its memory, and what it only uses as scratch is multiplied.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Memory, Region};
use crate::analysis::coverage;
use crate::analysis::footprint::{Mode, Range, Usage};
use crate::analysis::idioms::{self, Update};
use crate::analysis::leftovers::Leftovers;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::sites::Arrival;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::diagnostic::codes::loops as codes;
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::merges::Atomic;
use crate::kernel::roles::Placement;
use crate::sema::ir::{Expr, ExprKind, Node, NodeId, ReductionOp, Type, VarId};

/// The most that one array takes of a thread's private memory.
pub const PRIVATE_BYTES: i128 = 4096;

#[derive(Clone, Debug)]
pub struct Copy {
    pub owner: Owner,
    /// The part that is copied, relative to the pointer.
    pub offset: Poly,
    pub size: Size,
    pub element: Type,
    pub start: Start,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Thread,
    /// A thread, in a pool of device memory.
    Pool,
}

#[derive(Clone, Debug)]
pub enum Size {
    Bytes(Poly),
    RestOfAllocation,
}

#[derive(Clone, Debug)]
pub enum Start {
    Undefined,
    Original,
    /// It starts as the identity, and is merged into the original at the end.
    Identity(ReductionOp),
}

type Accumulations<'p> = FxHashMap<NodeId, (NodeId, Update<'p>)>;

impl<'p> Memory<'_, 'p> {
    pub(super) fn plan_copies(&mut self, parallel: &[LoopId]) -> Result<(), Refusal> {
        let accumulations = self.accumulations();
        for index in 0..self.regions.len() {
            let region = &self.regions[index];
            let named = |var: Option<VarId>| matches!(region.roots[0], Root::Object(own) | Root::Pointer(own) if Some(own) == var);
            if let Some((item, op)) =
                self.roles.sections.iter().find(|(item, _)| named(item.base.as_var()))
            {
                self.reduce_section(index, item.base.as_var(), op, &accumulations)?;
            } else if self.is_per_thread(region) {
                self.multiply(index, &accumulations)?;
            } else if self.is_temporary(region, parallel) {
                self.warnings.push(self.temporary_warning(region));
                self.give_scratch(index, Start::Original)?;
            }
        }
        self.check_other_ways_into_copies()?;
        self.plan_scratch(parallel)
    }

    /// What is stored in a copy does not show through a second pointer into the original.
    fn check_other_ways_into_copies(&self) -> Result<(), Refusal> {
        let is_named = |region: &Region| matches!(region.roots[0], Root::Object(_));
        for (copied, other) in self.regions.iter().cartesian_product(&self.regions) {
            let is_at_risk = copied.copy.is_some()
                && !std::ptr::eq(copied, other)
                && !(is_named(copied) && is_named(other))
                && self.objects(copied).may_overlap(&self.objects(other))
                && self.is_per_thread(other)
                && !self.reads_only_its_own_writes(other);
            if is_at_risk {
                let [a, b] = [other, copied].map(|it| self.nest.sources.text(it.span));
                let message = format!("`{a}` may lie in the same scratch space as `{b}`");
                return Err(refuse(&codes::POINTERS, other.span, message));
            }
        }
        Ok(())
    }

    /// The accumulating statement that each place belongs to.
    fn accumulations(&self) -> Accumulations<'p> {
        let mut found = FxHashMap::default();
        for (stmt, update) in
            self.nest.all_code().flat_map(|code| idioms::accumulations(self.nest.program, code))
        {
            for place in self.atomic_places(stmt, &Atomic::of_update(update.clone())) {
                found.insert(place, (stmt.id(), update.clone()));
            }
        }
        found
    }

    /// The reduction that all accesses of a region make up.
    fn accumulated(&self, region: &Region, accumulations: &Accumulations) -> Option<ReductionOp> {
        let updates: Option<Vec<_>> = region
            .accesses
            .iter()
            .map(|access| Some(&accumulations.get(&access.expr.id)?.1))
            .collect();
        idioms::common_reduction(updates?)
    }

    fn make_atomic(&mut self, index: usize, accumulations: &Accumulations<'p>) {
        for (stmt, update) in self.regions[index]
            .accesses
            .iter()
            .filter_map(|access| accumulations.get(&access.expr.id))
        {
            self.atomics.entry(*stmt).or_insert_with(|| Atomic::of_update(update.clone()));
        }
        self.regions[index]
            .usages
            .iter_mut()
            .for_each(|usage| usage.mode = usage.mode.min(Mode::Write));
    }

    fn reduce_section(
        &mut self,
        index: usize,
        var: Option<VarId>,
        op: &ReductionOp,
        accumulations: &Accumulations<'p>,
    ) -> Result<(), Refusal> {
        let region = &self.regions[index];
        let refusal = || {
            refuse(
                &codes::UNSUPPORTED,
                region.span,
                "the size of this reduction cannot be worked out before the loop",
            )
        };
        let part = var.and_then(|var| self.probes.reduced(self.trace, var));
        let (offset, bytes) = part
            .filter(|(offset, bytes)| !(offset + bytes).mentions(&|atom| self.is_late(atom)))
            .ok_or_else(refusal)?;
        let element = var
            .and_then(|var| self.nest.program[var].ty.element())
            .map(|ty| ty.innermost().clone())
            .ok_or_else(refusal)?;
        let is_plain = self
            .accumulated(region, accumulations)
            .is_some_and(|found| std::mem::discriminant(&found) == std::mem::discriminant(op));
        self.regions[index].usages = vec![whole(Mode::Write, &offset, &bytes)];
        if is_plain {
            self.make_atomic(index, accumulations);
        } else {
            let start = Start::Identity(op.clone());
            self.regions[index].copy = Some(Copy {
                owner: owner_for(&bytes, self.roles.placement),
                offset,
                size: Size::Bytes(bytes),
                element,
                start,
            });
        }
        Ok(())
    }

    pub fn is_per_thread(&self, region: &Region) -> bool {
        let nest = self.nest;
        let is_own_object = matches!(region.roots[0], Root::Object(var) if self.is_copied(var) || nest.site.is_thread_owned(nest.program, var));
        let may_be_own = || {
            (nest.site.arrival() != Arrival::Alone
                || region.roots[0].origin().is_some_and(|var| nest.program[var].is_thread_local))
                && !matches!(region.roots[0], Root::Object(_))
                && nest.threads.may_be_per_thread(nest.program, &self.objects(region))
        };
        is_own_object || self.is_chosen_by_number(region) || may_be_own()
    }

    fn is_copied(&self, var: VarId) -> bool {
        self.roles.vars.get(&var).is_some_and(|variable| variable.is_copied)
    }

    fn is_chosen_by_number(&self, region: &Region) -> bool {
        let is_chosen = |access: &&Access| {
            access.address.mentions(&|atom| *atom == Atom::Thread)
                || self.by_number.chooses(self.nest, access.expr)
        };
        region.accesses.iter().any(is_chosen)
    }

    fn multiply(&mut self, index: usize, accumulations: &Accumulations<'p>) -> Result<(), Refusal> {
        let (nest, region) = (self.nest, &self.regions[index]);
        let is_copied = matches!(region.roots[0], Root::Object(var) if self.is_copied(var));
        let outside = match region.roots[0] {
            Root::Object(var) if self.is_used_only_here(var) => Leftovers::default(),
            _ => Leftovers::of(nest.facts, &self.objects(region), nest.site),
        };
        let label = nest.sources.text(region.span);
        if self.mirrors_chunk(region) {
            let message =
                format!("each thread's `{label}` holds the part that belongs to its own chunk");
            return Err(refuse(&codes::THREAD_NUMBER, region.span, message));
        }
        if !region.is_written() {
            let differs = matches!(region.roots[0], Root::Object(var) if nest.threads.var_differs_by_thread(var));
            let is_table = region.accesses.iter().all(|access| access.expr.ty.is_pointer());
            if !is_table
                && (differs
                    || self.is_chosen_by_number(region)
                    || (outside.other_loops_write && !is_copied))
            {
                return Err(refuse(
                    &codes::THREAD_NUMBER,
                    region.span,
                    format!("`{label}` may differ from thread to thread"),
                ));
            }
            return Ok(());
        }
        if !is_copied && only_accumulates(region, accumulations) {
            self.keeps_partials = true;
            self.make_atomic(index, accumulations);
            return Ok(());
        }
        let starts_afresh =
            region.accesses[0].writes || self.is_cleared_again(region) || looks_back(region);
        let is_work_space =
            starts_afresh && !outside.is_read_outside_loops && self.is_reused(region);
        let is_dead = is_copied || is_work_space || self.is_dead_after(region, &outside);
        if is_dead && !region.is_set && (starts_afresh || !(outside.is_written || is_copied)) {
            let start =
                if outside.is_written || is_copied { Start::Original } else { Start::Undefined };
            return self.give_scratch(index, start);
        }
        let is_plain = !is_copied && !self.is_chosen_by_number(region);
        let proof = self.prove_parallel(&|other| other == index).filter(|_| is_plain);
        let message = format!("each thread's `{label}` holds values that outlive an iteration");
        let proof = proof.ok_or_else(|| refuse(&codes::CARRIED_STATE, region.span, message))?;
        self.required.extend(proof);
        self.keeps_partials = true;
        Ok(())
    }

    /// Whether it is a local without an initial value that no other code names.
    fn is_used_only_here(&self, var: VarId) -> bool {
        let (nest, mut is_initialised) = (self.nest, false);
        let Some(body) =
            nest.program[nest.site.function].definition.as_ref().map(|each| &each.body)
        else {
            return false;
        };
        crate::sema::ir::Node::Stmt(body).each_stmt(|stmt| {
            is_initialised |= matches!(&stmt.kind, crate::sema::ir::StmtKind::Decl(vars) if vars.iter().any(|each| each.var == var && each.init.is_some()));
        });
        matches!(nest.program[var].storage, crate::sema::ir::Storage::Local(_))
            && !is_initialised
            && idioms::mentions(body, var) == idioms::mentions(nest.outer(), var)
    }

    /// Whether a thread's memory is indexed by the counter of a loop that it divides by hand.
    fn mirrors_chunk(&self, region: &Region) -> bool {
        let moves = |access: &&Access| {
            let step = |id: &LoopId| access.address.offset.linear_in(&Atom::Counter(*id));
            access.context.loops.first().and_then(step).is_some_and(|(step, _)| !step.is_zero())
        };
        self.nest.site.arrival() == Arrival::Chunked && region.accesses.iter().any(moves)
    }

    /// Whether all iterations write the same part and read it, so that no other loop can use what is left.
    fn is_reused(&self, region: &Region) -> bool {
        let parallel = self.parallel_loops();
        let moves = |atom: &Atom| matches!(atom, Atom::Counter(id) if parallel.contains(id));
        let (writes, reads): (Vec<&Access>, Vec<&Access>) =
            region.accesses.iter().partition(|access| access.writes);
        !reads.is_empty()
            && writes.iter().all(|write| {
                !write.address.mentions(&moves) && write.address.mentions(&Atom::varies)
            })
    }

    /// Whether each iteration ends by zeroing a work array, as sparse accumulators do.
    fn is_cleared_again(&self, region: &Region) -> bool {
        let Some(last) = region.accesses.last().filter(|last| {
            last.context.loops.len() > self.nest.loops.len() || last.expr.ty.is_pointer()
        }) else {
            return false;
        };
        let is_zero =
            |value| self.nest.program.constant_value(value).is_some_and(|number| !number.is_true());
        let clears = |expr: &'p Expr| match &expr.kind {
            ExprKind::Assign(target, value) => target.id == last.expr.id && is_zero(value),
            ExprKind::Call(_, args) => {
                matches!(&args[..], [to, value, _] if to.id == last.expr.id && is_zero(value))
            }
            _ => false,
        };
        last.writes && self.nest.all_code().any(|code| Node::Stmt(code).any_expr(clears))
    }

    fn is_dead_after(&self, region: &Region, outside: &Leftovers) -> bool {
        let (site, program) = (self.nest.site, self.nest.program);
        let scope = site.region().and_then(|region| region.body.as_ref());
        let scope =
            scope.or(program[site.function].definition.as_ref().map(|definition| &definition.body));
        let is_out_of_sight = |var: VarId| {
            scope.is_some_and(|scope| !Liveness::of_scratch(var).is_live_after(site.stmt, scope))
        };
        !outside.is_read
            || matches!(region.roots[0], Root::Object(var) if !program[var].is_thread_local && !outside.is_read_indirectly && is_out_of_sight(var))
    }

    fn give_scratch(&mut self, index: usize, start: Start) -> Result<(), Refusal> {
        let region = &self.regions[index];
        let start = if self.reads_only_its_own_writes(region) { Start::Undefined } else { start };
        let is_slot = region
            .accesses
            .iter()
            .any(|access| access.address.offset.mentions(&|atom| *atom == Atom::Thread));
        let slot = self.slot_of(region, &start);
        let part = region.extent.clone().filter(|_| !is_slot || slot.is_none()).or(slot);
        let (offset, size) = match part {
            Some((offset, bytes)) => (offset, Size::Bytes(bytes)),
            None if self.may_be_shifted(region) => {
                return Err(refuse(
                    &codes::POINTERS,
                    region.span,
                    "the size of each thread's scratch space is not known",
                ));
            }
            None => (Poly::default(), Size::RestOfAllocation),
        };
        let owner = match (&size, &region.roots[0]) {
            (Size::Bytes(bytes), Root::Object(_)) => owner_for(bytes, self.roles.placement),
            _ => Owner::Pool,
        };
        let usages = match (&start, &size) {
            (Start::Undefined, _) => Vec::new(),
            (_, Size::Bytes(bytes)) => vec![whole(Mode::Read, &offset, bytes)],
            (_, Size::RestOfAllocation) => vec![Usage { mode: Mode::Read, range: None }],
        };
        let declared = if let Root::Object(var) = region.roots[0] {
            Some(self.nest.program[var].ty.innermost().clone())
        } else {
            None
        };
        let element = declared
            .or_else(|| only_type(region))
            .unwrap_or(Type::Int(crate::sema::ir::IntType { bytes: 1, signed: true }));
        (self.regions[index].usages, self.regions[index].copy) =
            (usages, Some(Copy { owner, offset, size, element, start }));
        Ok(())
    }

    fn reads_only_its_own_writes(&self, region: &Region) -> bool {
        let is_late = |atom: &Atom| self.is_late(atom);
        let covers = |write: &Access, read| {
            write.writes
                && coverage::conditions(self.trace, &is_late, write, read) == Some(Vec::new())
        };
        let mut reads = region.accesses.iter().enumerate().filter(|(_, access)| !access.writes);
        reads.all(|(at, read)| region.accesses[..at].iter().any(|write| covers(write, read)))
    }

    /// The part of a region that the first thread uses: by its accesses, or by the threads' pitch.
    fn slot_of(&self, region: &Region, start: &Start) -> Option<(Poly, Poly)> {
        let ends = |access: &&Access| {
            let offset = &access.address.offset;
            self.with_bounds(|bounds| {
                Some((bounds.lowest(offset)?, bounds.highest(&(offset + &access.bytes))?))
            })
        };
        let widen =
            |(a, b): (Poly, Poly), (c, d)| (Poly::op(Op::Min, a, c), Poly::op(Op::Max, b, d));
        // The bounds of a computed subscript may lie outside the memory that a copy is filled from.
        let is_computed = |atom: &Atom| {
            matches!(atom, Atom::Op(..) | Atom::Unknown(_) | Atom::Load(..))
                && atom.mentions(&|part| self.is_late(part))
        };
        let is_tight = |access: &Access| {
            matches!(start, Start::Undefined) || !access.address.offset.atoms().any(is_computed)
        };
        let is_sure = region.accesses.iter().all(|access| access.context.sure && is_tight(access));
        let hull = region
            .accesses
            .iter()
            .map(ends)
            .collect::<Option<Vec<_>>>()
            .and_then(|ends| ends.into_iter().reduce(widen));
        let hull = hull.filter(|_| is_sure).map(|(low, high)| (low.clone(), &high - &low));
        hull.or_else(|| {
            let pitch = region.accesses[0].address.offset.linear_in(&Atom::Thread)?.0;
            let is_alike =
                |access: &&Access| {
                    access.address.offset.linear_in(&Atom::Thread).is_some_and(|(other, rest)| {
                        other == pitch && rest.atoms().all(Atom::varies)
                    })
                };
            let is_usable = !pitch.is_zero() && !pitch.mentions(&|atom| self.is_late(atom));
            (is_usable && region.accesses.iter().all(is_alike)).then(|| (Poly::default(), pitch))
        })
    }
}

/// Whether the first access only looks at what an inner loop has stored so far, as an insertion does.
fn looks_back(region: &Region) -> bool {
    let first = region.accesses[0];
    let is_beside = |access: &&Access| {
        let gap = (&access.address.offset - &first.address.offset).as_constant();
        gap.is_some_and(|gap| gap != 0) && access.context.loops == first.context.loops
    };
    let mut writes = region.accesses.iter().filter(|access| access.writes);
    !first.context.sure
        && first.address.mentions(&Atom::varies)
        && writes.clone().any(is_beside)
        && writes.all(|write| write.address != first.address)
}

/// Whether all accesses are accumulations, with one operator for each member or fixed element.
fn only_accumulates(region: &Region, accumulations: &Accumulations) -> bool {
    let updates = |accesses: &[&Access]| {
        let all: Option<Vec<_>> =
            accesses.iter().map(|access| Some(&accumulations.get(&access.expr.id)?.1)).collect();
        all.and_then(idioms::common_reduction).is_some()
    };
    let member = |access: &&Access| match access.expr.kind {
        ExprKind::Member { record, field, .. } => Some((record, field)),
        _ => None,
    };
    let element =
        |access: &&Access| access.address.offset.linear_in(&Atom::Thread)?.1.as_constant();
    let by_member = region.accesses.iter().copied().into_group_map_by(member);
    let by_element = region.accesses.iter().copied().into_group_map_by(element);
    updates(&region.accesses)
        || by_member.iter().all(|(member, accesses)| member.is_some() && updates(accesses))
        || by_element.iter().all(|(element, accesses)| element.is_some() && updates(accesses))
}

fn owner_for(bytes: &Poly, placement: Placement) -> Owner {
    if placement != Placement::Global
        && bytes.as_constant().is_some_and(|bytes| bytes <= PRIVATE_BYTES)
    {
        Owner::Thread
    } else {
        Owner::Pool
    }
}

fn whole(mode: Mode, offset: &Poly, bytes: &Poly) -> Usage {
    Usage { mode, range: Some(Range::span(offset.clone(), bytes.clone(), true)) }
}

/// The arithmetic type of all accesses, if they agree.
fn only_type(region: &Region) -> Option<Type> {
    let ty = &region.accesses.first()?.expr.ty;
    (ty.is_arithmetic() && region.accesses.iter().all(|access| access.expr.ty == *ty))
        .then(|| ty.clone())
}
