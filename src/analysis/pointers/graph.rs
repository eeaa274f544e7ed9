//! Solves subset constraints between sets of locations, by propagating only what is new.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::locations::{Location, Locations};
use super::set::{Object, Part};
use crate::sema::ir::{Program, RecordId, Type};

/// A set of locations: the possible values of an expression or of a cell of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot(u32);

/// The field through which memory is used, if it is known.
pub(super) type Key = Option<(RecordId, usize)>;

/// What is done with each location that a slot gains.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Watch {
    Load(Key, Slot),
    Store(Key, Slot),
    /// Reported by [`Graph::next_report`], under this number.
    Report(usize),
}

impl Slot {
    pub const EMPTY: Slot = Slot(0);
    pub const ESCAPED: Slot = Slot(1);
    pub const WRITTEN: Slot = Slot(2);
    /// Addresses that have been cast to integers.
    pub const INTEGERS: Slot = Slot(3);
    pub const VARIADIC: Slot = Slot(4);
    const RESERVED: usize = 5;

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
struct Members {
    all: Locations,
    new: Locations,
    flows_to: Vec<Slot>,
    watches: Vec<Watch>,
}

struct Cells {
    part: Part,
    address: Slot,
    /// What is stored other than through a field. It may land in any.
    loose: Slot,
    /// What is stored anywhere in the object.
    all: Slot,
    fields: Vec<((RecordId, usize), Slot)>,
}

#[derive(Default)]
pub(super) struct Graph {
    slots: Vec<Members>,
    cells: Vec<Cells>,
    edges: FxHashSet<(Slot, Slot)>,
    changed: VecDeque<Slot>,
    due: Vec<(Watch, Location)>,
}

impl Graph {
    pub fn new() -> Self {
        let mut graph = Graph::default();
        graph.slots.resize_with(Slot::RESERVED, Members::default);
        for object in [Object::Unknown, Object::Unknown, Object::Literal] {
            graph.new_location((object, 0));
        }
        graph.add(Slot::ESCAPED, &Locations::of(Location::UNKNOWN));
        graph.add(graph.cells(Location::LITERAL).loose, &Locations::of(Location::LITERAL));
        graph.watch(Slot::ESCAPED, Watch::Load(None, Slot::ESCAPED));
        graph.watch(Slot::ESCAPED, Watch::Store(None, graph.address(Location::UNKNOWN)));
        graph
    }

    pub fn new_slot(&mut self) -> Slot {
        self.slots.push(Members::default());
        Slot(self.slots.len() as u32 - 1)
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub fn new_location(&mut self, part: Part) -> Location {
        let location = Location(self.cells.len() as u32);
        let (address, loose, all) = (self.new_slot(), self.new_slot(), self.new_slot());
        self.cells.push(Cells { part, address, loose, all, fields: Vec::new() });
        self.add(address, &Locations::of(location));
        self.flow(loose, all);
        location
    }

    /// The slot that holds just `location`.
    pub fn address(&self, location: Location) -> Slot {
        self.cells(location).address
    }

    pub fn contents(&self, location: Location) -> Slot {
        if location == Location::UNKNOWN {
            self.address(location)
        } else {
            self.cells(location).all
        }
    }

    pub fn part(&self, location: Location) -> Part {
        self.cells(location).part
    }

    pub fn locations(&self) -> impl Iterator<Item = (Location, Part)> + '_ {
        (0..).map(Location).zip(&self.cells).skip(1).map(|(location, cells)| (location, cells.part))
    }

    pub fn members(&self, slot: Slot) -> &Locations {
        &self.slots[slot.index()].all
    }

    pub fn objects_in(&self, slot: Slot) -> impl Iterator<Item = Part> + '_ {
        let members = self.members(slot).iter();
        members.filter(|&member| member != Location::SHIFTED).map(|member| self.part(member))
    }

    pub fn may_be_shifted(&self, slot: Slot) -> bool {
        let members = self.members(slot);
        members.contains(Location::SHIFTED) || members.contains(Location::UNKNOWN)
    }

    pub fn flow(&mut self, from: Slot, to: Slot) {
        if from != Slot::EMPTY && to != Slot::EMPTY && from != to && self.edges.insert((from, to)) {
            let source = &mut self.slots[from.index()];
            source.flows_to.push(to);
            let members = source.all.clone();
            self.add(to, &members);
        }
    }

    pub fn watch(&mut self, slot: Slot, watch: Watch) {
        if slot != Slot::EMPTY {
            let members = &mut self.slots[slot.index()];
            members.watches.push(watch);
            self.due.extend(members.all.iter().map(|member| (watch, member)));
        }
    }

    /// Propagates until a [`Watch::Report`] sees a location, or nothing changes any more.
    pub fn next_report(&mut self, program: &Program) -> Option<(usize, Object)> {
        loop {
            match self.due.pop() {
                Some((_, Location::SHIFTED)) => {}
                Some((Watch::Report(number), at)) => return Some((number, self.part(at).0)),
                Some((Watch::Load(key, into), at)) => {
                    let cell = self.field(program, at, key).unwrap_or(self.contents(at));
                    self.flow(cell, into);
                }
                Some((Watch::Store(_, value), Location::UNKNOWN)) => {
                    self.flow(value, Slot::ESCAPED)
                }
                Some((Watch::Store(key, value), at)) => {
                    let cell = self.field(program, at, key).unwrap_or(self.cells(at).loose);
                    self.flow(value, cell);
                }
                None => {
                    let slot = self.changed.pop_front()?;
                    self.propagate(slot);
                }
            }
        }
    }

    fn propagate(&mut self, slot: Slot) {
        let members = &mut self.slots[slot.index()];
        let new = std::mem::take(&mut members.new);
        for &watch in &members.watches {
            self.due.extend(new.iter().map(|member| (watch, member)));
        }
        for to in members.flows_to.clone() {
            self.add(to, &new);
        }
    }

    fn add(&mut self, slot: Slot, locations: &Locations) {
        let members = &mut self.slots[slot.index()];
        let fresh = locations.without(&members.all);
        if !fresh.is_empty() {
            self.changed.extend(members.new.is_empty().then_some(slot));
            members.all.extend(&fresh);
            members.new.extend(&fresh);
        }
    }

    /// The cell of one field. It shares its values with the fields of any unrelated struct as
    /// which the object is used too, since those may lie at the same place.
    fn field(&mut self, program: &Program, at: Location, key: Key) -> Option<Slot> {
        let key = key.filter(|_| at != Location::UNKNOWN)?;
        if let Some(&(_, cell)) = self.cells(at).fields.iter().find(|field| field.0 == key) {
            return Some(cell);
        }
        let cell = self.new_slot();
        let Cells { loose, all, ref fields, .. } = *self.cells(at);
        let related = |other| embeds(program, key.0, other) || embeds(program, other, key.0);
        let punned: Vec<Slot> =
            fields.iter().filter(|field| !related(field.0.0)).map(|field| field.1).collect();
        self.cells[at.0 as usize].fields.push((key, cell));
        self.flow(loose, cell);
        self.flow(cell, all);
        for other in punned {
            self.flow(other, cell);
            self.flow(cell, other);
        }
        Some(cell)
    }

    fn cells(&self, location: Location) -> &Cells {
        &self.cells[location.0 as usize]
    }
}

fn embeds(program: &Program, outer: RecordId, inner: RecordId) -> bool {
    outer == inner
        || program[outer].fields.iter().any(|field| match field.ty.innermost() {
            Type::Record(member) => embeds(program, *member, inner),
            _ => false,
        })
}
