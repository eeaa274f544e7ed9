//! The constraints of addresses that travel as data: as numbers, as text, or through a file.
//!
//! Integers of one and of eight bytes are followed like pointers. An address that goes any other way
//! is *exposed*, and a value that comes any other way is *forged*: it may be any exposed address.

use rustc_hash::FxHashSet;

use super::constraints::Builder;
use super::graph::{Key, Slot, Via};
use super::locations::Location;
use super::offsets::Offset;
use super::puns;
use crate::analysis::library::{self, Mode, Rest, Summary, Use, is_text};
use crate::ir::*;

impl<'p> Builder<'p> {
    pub fn cast(&mut self, value: &'p Expr, to: &Type) -> Slot {
        let (slot, from) = (self.value(value), &value.ty);
        if self.program.constant_int(value).is_some() {
            slot
        } else if from.is_pointer() && to.is_pointer() {
            if let Some(&Type::Record(record)) = to.element()
                && from != to
                && !self.is_fresh(value)
            {
                self.graph.overlay(record);
            }
            self.reinterpret(slot, from, to);
            slot
        } else if to.is_pointer() {
            let made = self.either(slot, Slot::EXPOSED);
            self.moved(self.offset_of_address(value), made)
        } else if matches!(to, Type::Void | Type::Bool) {
            slot
        } else if from.is_pointer() || !self.carries(to) {
            self.graph.flow(slot, Slot::EXPOSED);
            slot
        } else if self.carries(from) {
            slot
        } else {
            self.forged()
        }
    }

    fn is_fresh(&self, pointer: &Expr) -> bool {
        library::called(self.program, pointer).is_some_and(|(summary, _)| summary.allocates())
    }

    /// The distance between two objects lets a pointer to one reach the other, as Fortran code does.
    pub fn bridge_objects(&mut self) {
        for [target, base] in std::mem::take(&mut self.distances) {
            let objects = |slot| -> FxHashSet<Location> {
                let members = self.graph.members(slot).iter().filter(|it| it.is_object());
                members.map(|it| self.graph.whole(it)).collect()
            };
            let (targets, bases) = (objects(target), objects(base));
            let is_shared = |it: &Location| {
                *it == Location::UNKNOWN || targets.contains(it) || self.graph.has(target, *it)
            };
            if targets.is_empty()
                || self.graph.has(target, Location::UNKNOWN)
                || bases.iter().any(is_shared)
            {
                continue;
            }
            for address in bases.iter().map(|&it| self.graph.address(it)).collect::<Vec<_>>() {
                let reached = self.moved(Offset::Any, target);
                self.graph.flow(reached, address);
            }
        }
    }

    /// Rounding an address up stays inside its allocation, so only the last step counts.
    fn offset_of_address(&self, address: &Expr) -> Offset {
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), _, right) =
            &address.without_casts().kind
        else {
            return Offset::Forward;
        };
        let is_padding = Node::Expr(right).any_expr(|part| {
            matches!(part.kind, ExprKind::Binary(BinaryOp::Rem | BinaryOp::BitAnd, ..))
        });
        if is_padding { Offset::Forward } else { self.offset(*op, right) }
    }

    fn reinterpret(&mut self, address: Slot, from: &Type, to: &Type) {
        let (before, after) = (puns::view(from), puns::view(to));
        if before != after {
            self.casts.push((before.into_iter().chain(after).collect(), address));
            // Under strict aliasing, one that shows no pointers is a handle that is cast back.
            let holds_pointer = from.element().is_some_and(|it| self.program.holds_pointer(it));
            if (holds_pointer || !self.graph.relies_on_types())
                && to.element().is_some_and(|shown| self.is_unfollowed(shown))
            {
                self.pun(address);
            }
        }
    }

    /// The memory at `address` is used as a type whose values are not followed.
    pub fn pun(&mut self, address: Slot) {
        self.expose_contents(address, None);
        self.store(address, None, self.forged());
    }

    /// Whether no part of a value of this type is followed.
    pub fn is_unfollowed(&self, ty: &Type) -> bool {
        if let Type::Record(id) = ty.innermost() {
            let fields = &self.program[*id].fields;
            return !fields.is_empty() && fields.iter().all(|it| self.is_unfollowed(&it.ty));
        }
        ty.innermost().is_arithmetic() && !self.carries(ty.innermost())
    }

    /// Notes what may leave the program or enter it during a call of the library.
    pub fn pass_data(&mut self, summary: &Summary, slots: &[Slot], args: Option<&[Expr]>) {
        let prints = matches!(summary.rest, Rest::Printed(_));
        let Some(args) = args else {
            slots.iter().filter(|_| summary.passes_data).for_each(|&slot| self.pun(slot));
            return slots.iter().filter(|_| prints).for_each(|&slot| self.print(slot));
        };
        let uses = summary.uses_through(args);
        for (at, arg) in args.iter().enumerate() {
            let is_string = is_text(arg) && uses.iter().any(|used| used.argument == at);
            if prints && !is_string && summary.stream != Some(at) {
                self.print(slots[at]);
            } else if arg.ty.is_integer() {
                self.graph.flow(slots[at], Slot::EXPOSED);
            }
        }
        for Use { argument, mode, .. } in uses.into_iter().filter(|_| summary.passes_data) {
            // The library takes any memory as bytes, so the cast must have told of it.
            let is_told = self.shows_unfollowed(&args[argument]) && !self.graph.relies_on_types();
            if !is_text(&args[argument]) && !is_told {
                let key = self.key_behind(&args[argument]);
                self.expose_contents(slots[argument], key);
                if mode != Mode::Read {
                    self.store(slots[argument], key, self.forged());
                }
            }
        }
        match summary.rest {
            Rest::Listed(Mode::Read) => self.graph.flow(Slot::VARIADIC, Slot::EXPOSED),
            Rest::Listed(_) => self.store(Slot::VARIADIC, None, self.forged()),
            Rest::Unused | Rest::Read | Rest::Written | Rest::Printed(_) => {}
        }
    }

    /// Copies memory, of which either side may be an array whose values are not followed.
    pub fn copy_bytes(&mut self, [to, from]: [Slot; 2], args: Option<[&Expr; 2]>) {
        let Some([target, source]) = args else { return self.copy(to, from) };
        match (self.shows_unfollowed(target), self.shows_unfollowed(source)) {
            (true, false) => self.expose_contents(from, self.key_behind(source)),
            (false, true) => self.store(to, self.key_behind(target), self.forged()),
            (true, true) | (false, false) => {}
        }
        self.copy(to, from);
    }

    pub fn forged(&self) -> Slot {
        self.graph.address(Location::FORGED)
    }

    /// Unseen code may read what the program prints.
    fn print(&mut self, value: Slot) {
        self.graph.flow(value, Slot::EXPOSED);
        if !self.survey.open_units.is_empty() {
            self.graph.flow(value, Slot::ESCAPED);
        }
    }

    fn expose_contents(&mut self, address: Slot, key: Key) {
        let contents = self.load(address, key);
        self.graph.flow(contents, Slot::EXPOSED);
    }

    fn shows_unfollowed(&self, pointer: &Expr) -> bool {
        pointer.without_casts().ty.element().is_some_and(|shown| self.is_unfollowed(shown))
    }

    /// The field whose address `pointer` is, if it holds only scalars.
    fn key_behind(&self, pointer: &Expr) -> Key {
        let (ExprKind::AddressOf(place) | ExprKind::Decay(place)) = &pointer.without_casts().kind
        else {
            return None;
        };
        self.key_at(place)
            .filter(|via| matches!(via, Via::Field(_)) && place.ty.innermost().is_scalar())
    }
}
