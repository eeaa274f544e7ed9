//! Gives each device thread its own copy of some memory.

use itertools::Itertools;

use super::carried::Afresh;
use super::{Buffer, Memory};
use crate::analysis::footprint::{Mode, Range, Usage};
use crate::analysis::outside::DeadAfter;
use crate::analysis::pointers::Object;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{ReductionOp, Type, VarId};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::{Placement, Role};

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

impl<'p> Memory<'_, 'p> {
    pub(super) fn plan_copies(&mut self, parallel: &[LoopId]) -> Result<(), Refusal> {
        self.check_copied_vectors()?;
        let accumulations = self.accumulations();
        for index in 0..self.buffers.len() {
            let buffer = &self.buffers[index];
            if let Some((item, op)) = self.reduced_section(buffer) {
                self.reduce_section(index, item, op, &accumulations)?;
            } else if self.is_per_thread(buffer) && !self.is_reached_alike(buffer) {
                self.plan_per_thread(index, &accumulations)?;
            } else {
                self.plan_temporary(index, parallel)?;
            }
        }
        self.check_other_ways_into_copies()?;
        self.plan_scratch(parallel)
    }

    /// What is stored in a copy does not show through a second pointer into the original.
    fn check_other_ways_into_copies(&self) -> Result<(), Refusal> {
        let is_named = |buffer: &Buffer| matches!(buffer.roots[0], Root::Object(_));
        let has_own =
            |buffer: &Buffer| matches!(&buffer.roots[..], [root] if self.has_own_allocation(root));
        for (copied, other) in self.buffers.iter().cartesian_product(&self.buffers) {
            let is_at_risk = copied.copy.is_some()
                && !std::ptr::eq(copied, other)
                && other.relative_to.is_none_or(|it| !std::ptr::eq(copied, &self.buffers[it]))
                && !(is_named(copied) && is_named(other))
                && !(has_own(copied) && has_own(other))
                && self.objects(copied).may_overlap(&self.objects(other))
                && (self.is_per_thread(other) || copied.is_shared_temporary)
                && !(other.copy.is_some() && self.is_covered(&other.accesses));
            if is_at_risk {
                let [a, b] = [other, copied].map(|it| self.nest.sources.text(it.span));
                let message = format!("`{a}` may lie in the same scratch space as `{b}`");
                return Err(refuse(&codes::POINTERS, other.span, message));
            }
        }
        Ok(())
    }

    /// The proof, if the launcher has all that its conditions name.
    pub(super) fn testable(&self, dead_after: Option<DeadAfter>) -> Option<DeadAfter> {
        let is_missing = |atom: &Atom| {
            let is_passed = |var| match self.roles.role(var) {
                Some(role) => matches!(role, Role::Value),
                None => self.nest.program[var].is_plain_global(),
            };
            self.varies_in_launch(atom) || matches!(*atom, Atom::Var(var) if !is_passed(var))
        };
        dead_after.filter(|proof| !proof.conditions().iter().any(|it| it.mentions(&is_missing)))
    }

    pub(super) fn privatise(
        &mut self,
        index: usize,
        afresh: Afresh,
        dead_after: DeadAfter,
    ) -> Result<(), Refusal> {
        dead_after.conditions().iter().for_each(|it| self.required.require(it.clone()));
        self.buffers[index].is_dead_after = dead_after.conditions().is_empty();
        let start = match afresh {
            Afresh::Covered(covered) => {
                covered.conditions().iter().for_each(|it| self.required.require(it.clone()));
                Start::Undefined
            }
            Afresh::OrOriginal | Afresh::Restored => Start::Original,
            Afresh::Promised => {
                self.may_carry.get_or_insert(self.buffers[index].span);
                Start::Undefined
            }
        };
        self.give_scratch(index, start)
    }

    /// The outer arrays in which nothing reads what the loop leaves, whatever the sizes.
    pub fn dead_arrays(&self) -> Vec<VarId> {
        let dead = self.buffers.iter().filter(|it| it.is_dead_after);
        dead.filter_map(|it| if let [Root::Object(var)] = it.roots[..] { Some(var) } else { None })
            .collect()
    }

    fn give_scratch(&mut self, index: usize, start: Start) -> Result<(), Refusal> {
        let buffer = &self.buffers[index];
        let is_slot = buffer
            .accesses
            .iter()
            .any(|access| access.address.offset.mentions(&|atom| *atom == Atom::Thread));
        let slot = self.slot_of(buffer, &start);
        let part = buffer.extent.clone().filter(|_| !is_slot || slot.is_none()).or(slot);
        let (offset, size) = match part {
            Some((offset, bytes)) => (offset, Size::Bytes(bytes)),
            None if self.may_be_shifted(buffer) => {
                return Err(refuse(
                    &codes::POINTERS,
                    buffer.span,
                    "the size of each thread's scratch space is not known",
                ));
            }
            None => {
                let declared =
                    self.largest_target(buffer).filter(|_| matches!(start, Start::Undefined));
                (Poly::default(), declared.map_or(Size::RestOfAllocation, Size::Bytes))
            }
        };
        let owner = match (&size, &buffer.roots[0]) {
            (Size::Bytes(bytes), Root::Object(_)) => owner_for(bytes, self.roles.placement),
            (Size::Bytes(_) | Size::RestOfAllocation, _) => Owner::Pool,
        };
        let usages = match (&start, &size) {
            (Start::Undefined, _) => Vec::new(),
            (_, Size::Bytes(bytes)) => vec![whole(Mode::Read, &offset, bytes)],
            (_, Size::RestOfAllocation) => vec![Usage { mode: Mode::Read, range: None }],
        };
        let declared = if let Root::Object(var) = buffer.roots[0] {
            Some(self.nest.program[var].ty.innermost().clone())
        } else {
            None
        };
        let element = declared
            .or_else(|| only_type(buffer))
            .unwrap_or(Type::Int(crate::ir::IntType { bytes: 1, signed: true }));
        (self.buffers[index].usages, self.buffers[index].copy) =
            (usages, Some(Copy { owner, offset, size, element, start }));
        Ok(())
    }

    /// The size of the largest variable that a buffer may lie in, if it can lie in nothing else.
    fn largest_target(&self, buffer: &Buffer) -> Option<Poly> {
        let program = self.nest.program;
        let size = |object| {
            let Object::Var(var) = object else { return None };
            program
                .size_of(&program[var].ty)
                .filter(|_| !program.has_tunable_length(&program[var].ty))
        };
        let sizes = self.objects(buffer).iter().map(size).collect::<Option<Vec<_>>>()?;
        Some(Poly::constant(sizes.into_iter().max()?.into()))
    }

    /// The part of a buffer that the first thread uses: by its accesses, or by the threads' pitch.
    fn slot_of(&self, buffer: &Buffer, start: &Start) -> Option<(Poly, Poly)> {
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
                && atom.mentions(&|part| self.varies_in_launch(part))
        };
        let is_tight = |access: &Access| {
            matches!(start, Start::Undefined) || !access.address.offset.atoms().any(is_computed)
        };
        let is_sure = buffer.accesses.iter().all(|access| access.context.sure && is_tight(access));
        let hull = buffer
            .accesses
            .iter()
            .map(ends)
            .collect::<Option<Vec<_>>>()
            .and_then(|ends| ends.into_iter().reduce(widen));
        let hull = hull.filter(|_| is_sure).map(|(low, high)| (low.clone(), &high - &low));
        hull.or_else(|| {
            let pitch = buffer.accesses[0].address.offset.linear_in(&Atom::Thread)?.0;
            let is_alike =
                |access: &&Access| {
                    access.address.offset.linear_in(&Atom::Thread).is_some_and(|(other, rest)| {
                        other == pitch && rest.atoms().all(Atom::varies)
                    })
                };
            let is_usable =
                !pitch.is_zero() && !pitch.mentions(&|atom| self.varies_in_launch(atom));
            (is_usable && buffer.accesses.iter().all(is_alike)).then(|| (Poly::default(), pitch))
        })
    }
}

pub(super) fn owner_for(bytes: &Poly, placement: Placement) -> Owner {
    if placement != Placement::Global
        && bytes.as_constant().is_some_and(|bytes| bytes <= PRIVATE_BYTES)
    {
        Owner::Thread
    } else {
        Owner::Pool
    }
}

pub(super) fn whole(mode: Mode, offset: &Poly, bytes: &Poly) -> Usage {
    Usage { mode, range: Some(Range::span(offset.clone(), bytes.clone(), true)) }
}

/// The arithmetic type of all accesses, if they agree.
fn only_type(buffer: &Buffer) -> Option<Type> {
    let ty = &buffer.accesses.first()?.expr.ty;
    (ty.is_arithmetic() && buffer.accesses.iter().all(|access| access.expr.ty == *ty))
        .then(|| ty.clone())
}
