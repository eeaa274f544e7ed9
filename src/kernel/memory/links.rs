//! Follows pointers that kernels load from memory back to the slots that hold them.

use super::Memory;
use crate::analysis::footprint::{self, Dim, Range};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Address, Root};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{ExprKind, IntType};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::source::Span;

pub(super) const POINTER_BYTES: i128 = 8;

/// Slots in one buffer that hold pointers into another.
#[derive(Clone, Debug, PartialEq)]
pub struct Slots {
    pub holder: usize,
    pub range: Range,
    /// They repeat at this pitch throughout the allocation.
    pub endless: Option<i128>,
    /// Where they lie within the holder's elements.
    phase: i128,
}

impl Memory<'_, '_> {
    /// Pointers from the same field or column of one holder make one buffer, however it is indexed.
    pub(super) fn loaded_buffer(
        &mut self,
        root: &Root,
        from: &Address,
        span: Span,
    ) -> Result<usize, Refusal> {
        // A list leads back to its own buffer, so that must exist before its holders are sought.
        let early =
            matches!(from.root, Root::Carried(_)).then(|| self.add_buffer(root, true, span));
        let mut links = Vec::new();
        for source in self.trace.resolve(from) {
            let refusal = || {
                refuse(
                    &codes::POINTERS,
                    span,
                    "this pointer is read from memory that the host cannot prepare",
                )
            };
            let holder = self.buffer(&source.root, span)?.ok_or_else(refusal)?;
            links.push(self.slots(holder, &source, early.is_none()));
        }
        let is_alike = |other: &Slots| matches!(&links[..], [only] if (only.holder, only.phase) == (other.holder, other.phase));
        let alike =
            self.buffers.iter().position(|buffer| buffer.links.first().is_some_and(is_alike));
        let index = match (early.or(self.buffer_of(root)), alike) {
            (Some(index), _) => index,
            (None, Some(index)) => {
                self.buffers[index].roots.push(root.clone());
                self.buffer_of.insert(root.clone(), index);
                index
            }
            (None, None) => self.add_buffer(root, true, span),
        };
        links.retain(|link| !self.buffers[index].links.contains(link));
        self.buffers[index].links.extend(links);
        Ok(index)
    }

    /// Whether `root` is the characters of a `std::string`.
    pub(super) fn is_text(&self, root: &Root) -> bool {
        self.load_of(root).is_some_and(|load| {
            matches!(&load.kind, ExprKind::Deref(slot)
                if slot.without_casts().ty.element().is_some_and(|it| self.nest.program.is_string(it)))
        })
    }

    /// The runtime knows no string's memory, so the launcher must be able to read its length.
    pub(super) fn text_buffer(&mut self, root: &Root, span: Span) -> Result<usize, Refusal> {
        let length = |from: &Address| {
            let place = Address { offset: &from.offset + POINTER_BYTES, ..from.clone() };
            let length = Atom::Load(place.into(), IntType { bytes: 8, signed: false });
            (self.hoists.passes(from) && !self.varies_in_launch(&length)).then_some(length)
        };
        let Some(length) = (if let Root::Loaded { from, .. } = root { length(from) } else { None })
        else {
            let message = "a kernel can use only strings that are the same in every iteration";
            return Err(refuse(&codes::HOST_LIBRARY, span, message));
        };
        let index = self.add_buffer(root, false, span);
        self.buffers[index].extent = Some((Poly::default(), &Poly::atom(length) + 1));
        Ok(index)
    }

    fn slots(&self, holder: usize, source: &Address, may_be_exact: bool) -> Slots {
        let varies_in_launch = |atoms: &[Atom], _| {
            atoms.iter().any(|atom| atom.mentions(&|each| self.varies_in_launch(each)))
        };
        let (moving, fixed) = source.offset.partition(varies_in_launch);
        let phase = fixed
            .constant_term()
            .checked_rem_euclid(moving.common_factor())
            .unwrap_or(fixed.constant_term());
        let exact =
            self.exact_slots(source).filter(|_| may_be_exact && !self.buffers[holder].is_set);
        let mut slots = Slots {
            holder,
            range: Range::span(fixed, Poly::constant(POINTER_BYTES), false),
            endless: None,
            phase,
        };
        if let Some(range) = exact {
            return Slots { range, ..slots };
        }
        // An array of pointers inside an array of structs has two pitches.
        let least = moving.terms().map(|(_, factor)| factor.abs()).min().unwrap_or(0);
        let (inner, outer) = moving.partition(|_, factor| factor.abs() == least);
        let is_nested = !outer.is_zero()
            && self.spread(&inner).is_some_and(|(_, dim)| dim.count.as_constant().is_some());
        for part in if is_nested { vec![inner, outer] } else { vec![moving] }
            .iter()
            .filter(|part| !part.is_zero())
        {
            match self.spread(part) {
                Some((low, dim)) => {
                    slots.range.offset = &slots.range.offset + &low;
                    slots.range.dims.push(dim);
                }
                None => slots.endless = Some(part.common_factor()),
            }
        }
        slots
    }

    /// The lowest value of `part`, and the multiples of its pitch that it may take from there.
    fn spread(&self, part: &Poly) -> Option<(Poly, Dim)> {
        let pitch = Poly::constant(part.common_factor());
        let steps = part.divided_by(&pitch)?;
        let (low, high) =
            self.with_bounds(|bounds| Some((bounds.lowest(&steps)?, bounds.highest(&steps)?)))?;
        Some((&low * &pitch, Dim { count: &(&high - &low) + 1, pitch }))
    }

    /// The slots of one load that surely reads them all.
    fn exact_slots(&self, source: &Address) -> Option<Range> {
        let mut loads = self.trace.accesses.iter().filter(|access| access.address == *source);
        let load = loads.next().filter(|_| loads.next().is_none())?;
        // One byte stands for each slot, so that neighbouring slots stay a dimension.
        let range = self.with_bounds(|bounds| {
            footprint::range_of(&source.offset, &Poly::constant(1), &load.context, bounds)
        })?;
        (range.sure && range.bytes.as_constant() == Some(1))
            .then(|| Range { bytes: Poly::constant(POINTER_BYTES), ..range })
    }
}
