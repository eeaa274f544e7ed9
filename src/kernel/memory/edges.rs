//! Pointers whose values matter, and not only what they lead to.

use itertools::Itertools;

use super::{Buffer, Memory};
use crate::analysis::footprint::{Mode, Range, Usage};
use crate::analysis::idioms::operands;
use crate::analysis::pointers::Position;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Access, Call, Root};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{ExprKind, IntType, Program, Type};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::Role;

/// What an access takes memory for.
enum View {
    /// A pointer, or a part of a struct that has some.
    Typed,
    Numbers,
    /// Bytes, or integers as wide as a pointer.
    Bytes,
}

impl Memory<'_, '_> {
    /// Pointers that are compared must be moved to the device alike, also those that are never
    /// followed. Those keep their distance to the one that is, or else are looked up themselves.
    pub(super) fn relate_compared(&mut self) -> Result<(), Refusal> {
        self.check_own_pointers()?;
        for group in self.compared_groups()? {
            let (followed, idle): (Vec<usize>, Vec<usize>) =
                group.iter().partition(|&&index| self.buffers[index].is_shared());
            let is_loaded = group.iter().any(|&index| self.buffers[index].is_set);
            for index in idle {
                match followed[..] {
                    [] if !is_loaded => {}
                    [anchor] if !is_loaded => self.buffers[index].relative_to = Some(anchor),
                    _ => self.buffers[index].usages.push(either_side()),
                }
            }
        }
        Ok(())
    }

    /// A thread's own variables hold device addresses, whose bits must not get into its results.
    fn check_own_pointers(&self) -> Result<(), Refusal> {
        let program = self.nest.program;
        let shows_address = |access: &&Access| {
            let Root::Object(var) = access.address.root else { return false };
            let (ty, offset) = (&program[var].ty, &access.address.offset);
            if !program.holds_pointer(ty) || self.buffer_of(&access.address.root).is_some() {
                return false;
            }
            match (self.view_of(access), offset.as_constant().zip(access.bytes.as_constant())) {
                (View::Typed, _) => false,
                (View::Numbers | View::Bytes, Some((first, bytes))) => {
                    has_pointer_in(program, ty, first..first + bytes)
                }
                (View::Numbers, None) => ty.innermost().is_pointer(),
                (View::Bytes, None) => {
                    let part = self.nest.facts.pointers.objects_of(access.expr);
                    part.is_empty() || !self.nest.facts.pointers.contents(&part).is_empty()
                }
            }
        };
        let mut loads = self.trace.accesses.iter().filter(|access| !self.hoists.moves(access));
        loads.find(shows_address).map_or(Ok(()), |access| {
            let message = "an address has another value on the device";
            Err(refuse(&codes::POINTERS, access.expr.span(), message))
        })
    }

    pub fn may_be_end(&self, buffer: &Buffer) -> bool {
        self.is_sought(buffer, |it| !matches!(it, Position::Start | Position::JustBelow))
    }

    pub fn may_be_far_below(&self, buffer: &Buffer) -> bool {
        self.may_be_shifted(buffer) && self.is_sought(buffer, |it| it == Position::Lowered)
    }

    /// Whether the runtime must find the allocation from a pointer whose position passes `test`.
    fn is_sought(&self, buffer: &Buffer, test: impl Fn(Position) -> bool) -> bool {
        let pointers = &self.nest.facts.pointers;
        let position = |root: &Root| match root {
            Root::Object(_) => Position::Start,
            Root::Pointer(var) => pointers.var_position(*var),
            Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => {
                self.load_of(root).map_or(Position::Inside, |load| pointers.position(load))
            }
        };
        // An access that surely happens shows the allocation.
        let is_sure = |usage: &Usage| usage.range.as_ref().is_some_and(|range| range.sure);
        !buffer.usages.iter().all(is_sure) && buffer.roots.iter().map(position).any(test)
    }

    /// Whether the loop may use pointers in this memory as bytes or integers. Only the runtime knows
    /// whether they have other values on the device.
    pub fn is_raw(&self, buffer: &Buffer) -> bool {
        let is_sure = |usage: &Usage| usage.range.as_ref().is_some_and(|range| range.sure);
        // Other types may not alias a pointer, so a range that only might hold one does not count.
        let is_exact = !buffer.is_set && buffer.usages.iter().all(is_sure);
        let is_raw = |access: &&Access| match self.view_of(access) {
            View::Typed => false,
            View::Numbers => is_exact,
            View::Bytes => true,
        };
        buffer.accesses.iter().any(is_raw)
            && !self.nest.facts.pointers.contents(&self.objects(buffer)).is_empty()
    }

    fn view_of(&self, access: &Access) -> View {
        let (program, mut place) = (self.nest.program, access.expr);
        let passes = |call: &Call| operands(call.expr).iter().any(|arg| arg.id == place.id);
        let is_whole = program.size_of(&place.ty).map(i128::from) == access.bytes.as_constant();
        if place.ty.is_pointer() && (!is_whole || self.trace.calls.iter().any(passes)) {
            let ExprKind::AddressOf(member) = &place.without_casts().kind else {
                return View::Bytes;
            };
            let size = program.size_of(&member.ty).map(i128::from);
            let fits = access.bytes.as_constant().is_some_and(|bytes| Some(bytes) <= size);
            let is_member = matches!(member.kind, ExprKind::Member { .. });
            if !is_member || !fits || program.holds_pointer(&member.ty) {
                return View::Bytes;
            }
            place = member;
        }
        while !program.holds_pointer(&place.ty) {
            if let ExprKind::Member { base, record, .. } = &place.kind {
                if program.has_vtable(*record) {
                    break;
                }
                if program[*record].is_union && program.holds_pointer(&base.ty) {
                    return View::Bytes;
                }
                place = base;
            } else if let ExprKind::Index(pointer, _) | ExprKind::Deref(pointer) = &place.kind
                && let ExprKind::Decay(array) = &pointer.kind
            {
                place = array;
            } else {
                let is_word = access.expr.ty.is_pointer()
                    || matches!(access.expr.ty, Type::Int(IntType { bytes: 1 | 8, .. }));
                return if is_word { View::Bytes } else { View::Numbers };
            }
        }
        View::Typed
    }

    /// The buffers whose pointers are compared with one another, directly or through others.
    fn compared_groups(&mut self) -> Result<Vec<Vec<usize>>, Refusal> {
        let (span, mut groups) = (self.nest.site.pragma(), Vec::<Vec<usize>>::new());
        for (a, b) in &self.trace.compared {
            let pair = match (self.buffer(a, span)?, self.buffer(b, span)?) {
                (Some(a), Some(b)) => [a, b],
                (None, None) => continue,
                // Only a constant of the program's can be what the other pointer leads to.
                (None, Some(_)) if !self.has_twin_on_host(a) => continue,
                (Some(_), None) if !self.has_twin_on_host(b) => continue,
                (None, Some(_)) | (Some(_), None) => {
                    let message = "the loop compares a pointer with the address of a constant";
                    return Err(refuse(&codes::POINTERS, span, message));
                }
            };
            let meets = |group: &mut Vec<usize>| pair.iter().any(|index| group.contains(index));
            let joined = groups.extract_if(.., meets).flatten().chain(pair).unique().collect();
            groups.push(joined);
        }
        Ok(groups)
    }

    fn has_twin_on_host(&self, root: &Root) -> bool {
        let is_table = |var| matches!(self.roles.role(var), Some(Role::Table));
        root.origin().is_some_and(is_table)
    }
}

/// The bytes around a pointer, by which the runtime finds its allocation.
fn either_side() -> Usage {
    let range = Range::span(Poly::constant(-1), Poly::constant(2), false);
    Usage { mode: Mode::Read, range: Some(range) }
}

/// Whether any of these bytes of a `ty` belongs to a pointer.
fn has_pointer_in(program: &Program, ty: &Type, bytes: std::ops::Range<i128>) -> bool {
    let size = |ty: &Type| program.size_of(ty).map_or(i128::MAX, i128::from);
    let moved = |by: i128| bytes.start - by..bytes.end - by;
    if bytes.end <= 0 || bytes.start >= size(ty) || !program.holds_pointer(ty) {
        false
    } else if let Type::Record(id) = ty {
        let mut fields = program[*id].fields.iter();
        fields.any(|field| has_pointer_in(program, &field.ty, moved(field.offset.into())))
    } else if let Type::Array(element, _) = ty {
        let (each, first) = (size(element).max(1), bytes.start.max(0));
        let here = first - first % each;
        has_pointer_in(program, element, moved(here)) || bytes.end - here > each
    } else {
        true
    }
}
