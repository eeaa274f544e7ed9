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
    /// Addresses that have become numbers, text or bytes.
    pub const EXPOSED: Slot = Slot(3);
    pub const VARIADIC: Slot = Slot(4);
    /// What the pointers that the library hands out may point into.
    pub const LIBRARY: Slot = Slot(5);
    /// What the library may write after the call that was given it has returned.
    pub const RETAINED: Slot = Slot(6);
    const RESERVED: usize = 7;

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
        (0..=Location::UNKNOWN.0).for_each(|_| _ = graph.new_location((Object::Unknown, 0)));
        graph.new_location((Object::Literal, 0));
        graph.add(Slot::LIBRARY, &Locations::of(Location::LITERAL));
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
        let all = (0..).map(Location).zip(&self.cells).map(|(location, it)| (location, it.part));
        all.filter(|(location, _)| location.is_object())
    }

    pub fn members(&self, slot: Slot) -> &Locations {
        &self.slots[slot.index()].all
    }

    pub fn objects_in(&self, slot: Slot) -> impl Iterator<Item = Part> + '_ {
        let members = self.with_exposed(slot).flat_map(Locations::iter);
        members.filter(|member| member.is_object()).map(|member| self.part(member))
    }

    pub fn has(&self, slot: Slot, location: Location) -> bool {
        self.with_exposed(slot).any(|members| members.contains(location))
    }

    fn with_exposed(&self, slot: Slot) -> impl Iterator<Item = &Locations> {
        let is_forged = self.members(slot).contains(Location::FORGED);
        [slot].into_iter().chain(is_forged.then_some(Slot::EXPOSED)).map(|it| self.members(it))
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
                Some((_, Location::SHIFTED | Location::STRAY | Location::MOVED)) => {}
                Some((watch, Location::FORGED)) => self.watch(Slot::EXPOSED, watch),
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
        let mut fresh = locations.without(&members.all);
        // Nearly every number is forged, and few are addresses that unseen code goes on to use.
        if matches!(slot, Slot::ESCAPED | Slot::EXPOSED) && fresh.contains(Location::FORGED) {
            fresh = fresh.without(&Locations::of(Location::FORGED));
        }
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
        || program[outer].fields.iter().any(|field| {
            matches!(field.ty.innermost(), Type::Record(member) if embeds(program, *member, inner))
        })
}
