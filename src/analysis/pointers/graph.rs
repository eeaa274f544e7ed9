//! Solves subset constraints between sets of locations, by propagating only what is new.
//!
//! That takes cubic time at worst, so the steps are limited to a multiple of the program's size. Most
//! come from handles that are cast to several structs, whose fields then mix. So a second attempt
//! relies on strict aliasing, where the compiler does. As a last resort the objects of each large set
//! escape, and it holds the unknown one instead.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::{self, Displaced, Field};
use super::locations::{Location, Locations};
use super::set::{Object, Part};
use crate::ir::{Program, RecordId};

const FREE_STEPS: usize = 2_000_000;
const STEPS_PER_SLOT: usize = 32;
const STEPS_PER_SLOT_AT_LAST: usize = 256;
const LARGE_SET: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    /// It is given up at the limit.
    First,
    /// Unrelated structs share only the fields of a common head.
    StrictAliasing,
    Only,
}

/// A set of locations: the possible values of an expression or of a cell of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot(u32);

/// How memory is used, if that is known. Otherwise any part of the object may be meant.
pub(super) type Key = Option<Via>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Via {
    Field(Field),
    /// The one scalar at the address.
    Scalar,
}

/// What is done with each location that a slot gains.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Watch {
    Load(Key, Slot),
    Store(Key, Slot),
    /// The location of this field goes there.
    Member(Field, Slot),
    /// Its fields are no longer told apart.
    Collapse,
    /// Reported by [`Graph::next_report`], under this number.
    Report(usize),
}

impl Watch {
    /// Whether it stores, or uses a struct. No program does either to a function.
    fn needs_data(self) -> bool {
        matches!(self, Watch::Store(..) | Watch::Load(Some(Via::Field(_)), _))
    }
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
    fields: Vec<(Field, Slot)>,
    /// The structs as which it is used.
    records: Vec<RecordId>,
    /// `loose` stands for every field.
    is_collapsed: bool,
    /// The cell of every field of the `confused` structs.
    merged: Option<Slot>,
    confused: Vec<RecordId>,
    /// Set if it stands for just this field of another location, and has no cells of its own.
    member_of: Option<(Location, Field)>,
}

pub(super) struct Graph {
    displaced: Displaced,
    overlaid: FxHashSet<RecordId>,
    /// The objects that are used as each struct.
    instances: FxHashMap<RecordId, Vec<Location>>,
    member_locations: FxHashMap<(Location, Field), Location>,
    slots: Vec<Members>,
    cells: Vec<Cells>,
    edges: FxHashSet<(Slot, Slot)>,
    changed: VecDeque<Slot>,
    due: Vec<(Watch, Location)>,
    attempt: Attempt,
    pub has_given_up: bool,
    steps: usize,
    limits_sets: bool,
    /// The locations in variables and on the heap.
    data: Locations,
}

impl Graph {
    pub fn new(program: &Program, attempt: Attempt) -> Self {
        let (
            instances,
            member_locations,
            slots,
            cells,
            edges,
            changed,
            due,
            steps,
            limits_sets,
            data,
        ) = Default::default();
        let displaced = Displaced::new(program);
        let mut graph = Graph {
            displaced,
            overlaid: FxHashSet::default(),
            instances,
            member_locations,
            slots,
            cells,
            edges,
            changed,
            due,
            attempt,
            has_given_up: false,
            steps,
            limits_sets,
            data,
        };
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
        self.cells.push(Cells {
            part,
            address,
            loose,
            all,
            fields: Vec::new(),
            records: Vec::new(),
            is_collapsed: false,
            merged: None,
            confused: Vec::new(),
            member_of: None,
        });
        self.add(address, &Locations::of(location));
        self.flow(loose, all);
        if let Object::Var(_) | Object::Heap(_) = part.0 {
            self.data.extend(&Locations::of(location));
        }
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
            self.cells(self.whole(location)).all
        }
    }

    /// The location of the object in which `location` lies.
    pub fn whole(&self, location: Location) -> Location {
        self.cells(location).member_of.map_or(location, |(whole, _)| whole)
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
            if members.all.has_move() {
                self.widen(slot, watch);
            }
            let members = &self.slots[slot.index()];
            self.due.extend(members.all.iter().map(|member| (watch, member)));
        }
    }

    /// Through a pointer that has been moved, a scalar may lie in any field.
    fn widen(&mut self, slot: Slot, watch: Watch) {
        match watch {
            Watch::Load(Some(Via::Scalar), into) => self.watch(slot, Watch::Load(None, into)),
            Watch::Store(Some(Via::Scalar), value) => self.watch(slot, Watch::Store(None, value)),
            Watch::Load(..)
            | Watch::Store(..)
            | Watch::Member(..)
            | Watch::Collapse
            | Watch::Report(_) => {}
        }
    }

    /// Propagates until a [`Watch::Report`] sees a location, or nothing changes any more.
    pub fn next_report(&mut self, program: &Program) -> Option<(usize, Object)> {
        loop {
            let Some((watch, at)) = self.due.pop() else {
                let slot = self.changed.pop_front()?;
                self.propagate(slot);
                continue;
            };
            self.steps += 1;
            self.has_given_up |= self.attempt == Attempt::First && self.exceeds(STEPS_PER_SLOT);
            if self.has_given_up {
                return None;
            }
            if !self.limits_sets && self.exceeds(STEPS_PER_SLOT_AT_LAST) {
                self.limit_sets();
            }
            match watch {
                _ if at == Location::FORGED => self.watch(Slot::EXPOSED, watch),
                _ if !at.is_object() => self.see_mark(program, watch, at),
                Watch::Report(number) => return Some((number, self.part(at).0)),
                _ if matches!(self.part(at).0, Object::Function(_)) && watch.needs_data() => {}
                Watch::Load(key, into) => {
                    let cell = self.cell(program, at, key).unwrap_or(self.contents(at));
                    self.flow(cell, into);
                }
                Watch::Store(_, value) if at == Location::UNKNOWN => {
                    self.flow(value, Slot::ESCAPED)
                }
                Watch::Store(key, value) => {
                    let cell = self.cell(program, at, key);
                    self.flow(value, cell.unwrap_or(self.cells(self.whole(at)).loose));
                }
                Watch::Collapse => self.collapse(self.whole(at)),
                Watch::Member(field, into) => {
                    let member = self.member(program, at, field);
                    self.add(into, &Locations::of(member));
                }
            }
        }
    }

    pub fn relies_on_types(&self) -> bool {
        self.attempt == Attempt::StrictAliasing
    }

    fn exceeds(&self, steps_per_slot: usize) -> bool {
        self.steps > FREE_STEPS + steps_per_slot * self.slots.len()
    }

    /// An address that has been moved may lead to a struct anywhere in its object.
    fn see_mark(&mut self, program: &Program, watch: Watch, mark: Location) {
        match watch {
            Watch::Load(Some(Via::Field((record, _))), _)
            | Watch::Store(Some(Via::Field((record, _))), _) => self.displace(program, record),
            Watch::Member((record, _), into) => {
                self.displace(program, record);
                self.add(into, &Locations::of(mark));
            }
            Watch::Load(..) | Watch::Store(..) | Watch::Collapse | Watch::Report(_) => {}
        }
    }

    fn member(&mut self, program: &Program, at: Location, field: Field) -> Location {
        if !matches!(self.part(at).0, Object::Var(_) | Object::Heap(_)) {
            return at;
        }
        let whole = self.whole_as(program, at, field);
        if let Some(&known) = self.member_locations.get(&(whole, field)) {
            return known;
        }
        let location = self.new_location(self.part(whole));
        self.cells[location.0 as usize].member_of = Some((whole, field));
        self.member_locations.insert((whole, field), location);
        location
    }

    /// The object in which `at` lies, which is now used as the struct that has `field`.
    fn whole_as(&mut self, program: &Program, at: Location, field: Field) -> Location {
        if self.cells(at).member_of.is_some_and(|(_, own)| own != field) {
            self.displace(program, field.0);
        }
        self.whole(at)
    }

    /// The only cell that this use of `at` can mean, if there is one.
    fn cell(&mut self, program: &Program, at: Location, key: Key) -> Option<Slot> {
        let (whole, field) = match key.filter(|_| at != Location::UNKNOWN)? {
            Via::Field(field) => (self.whole_as(program, at, field), field),
            Via::Scalar => self.cells(at).member_of?,
        };
        Some(self.field(program, whole, field))
    }

    fn propagate(&mut self, slot: Slot) {
        let members = &mut self.slots[slot.index()];
        let new = std::mem::take(&mut members.new);
        for &watch in &members.watches {
            self.due.extend(new.iter().map(|member| (watch, member)));
        }
        let (flows_to, watches) =
            (members.flows_to.clone(), new.has_move().then(|| members.watches.clone()));
        watches.into_iter().flatten().for_each(|watch| self.widen(slot, watch));
        for to in flows_to {
            self.add(to, &new);
        }
    }

    fn add(&mut self, slot: Slot, locations: &Locations) {
        self.steps += locations.word_count();
        let mut fresh = locations.without(self.members(slot));
        if !fresh.is_empty() && self.is_full(slot, &fresh) {
            fresh = self.let_escape(&fresh).without(self.members(slot));
        }
        let members = &mut self.slots[slot.index()];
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

    /// What a set has passed on already stays true, so it need only pass on what it gains.
    fn limit_sets(&mut self) {
        self.limits_sets = true;
        for slot in (0..self.slots.len() as u32).map(Slot) {
            if self.is_full(slot, &Locations::default()) {
                let all = self.members(slot).clone();
                let rest = self.let_escape(&all);
                let members = &mut self.slots[slot.index()];
                self.changed.extend(members.new.is_empty().then_some(slot));
                (members.all, members.new) = (rest.clone(), rest);
            }
        }
    }

    fn is_full(&self, slot: Slot, fresh: &Locations) -> bool {
        self.limits_sets
            && !matches!(slot, Slot::ESCAPED | Slot::WRITTEN | Slot::RETAINED)
            && self.members(slot).len() + fresh.len() > LARGE_SET
    }

    /// Gives what then stands for `locations`.
    fn let_escape(&mut self, locations: &Locations) -> Locations {
        let mut rest = locations.without(&self.data);
        let data = locations.without(&rest);
        if !data.is_empty() {
            self.add(Slot::ESCAPED, &data);
            rest.extend(&Locations::of(Location::UNKNOWN));
        }
        rest
    }

    /// The cell of one field. It shares its values with the fields of any unrelated struct as
    /// which the object is used too, if those may lie at the same place.
    fn field(&mut self, program: &Program, at: Location, key: Field) -> Slot {
        if !self.cells(at).is_collapsed && !self.cells(at).records.contains(&key.0) {
            self.instances.entry(key.0).or_default().push(at);
            self.cells[at.0 as usize].records.push(key.0);
            self.merge_if_confused(program, at, key.0);
        }
        let Cells { loose, all, ref fields, is_collapsed, .. } = *self.cells(at);
        if is_collapsed {
            return loose;
        }
        if let Some(&(_, cell)) = fields.iter().find(|field| field.0 == key) {
            return cell;
        }
        let others = fields.iter().filter(|&&(other, _)| {
            fields::coincide(program, &self.overlaid, key, other)
                && (!self.relies_on_types() || fields::share_head(program, key, other))
        });
        let (others, cell) =
            (others.map(|other| other.1).collect::<Vec<_>>(), self.cell_for(at, key.0));
        self.cells[at.0 as usize].fields.push((key, cell));
        self.flow(loose, cell);
        self.flow(cell, all);
        for other in others {
            self.flow(other, cell);
            self.flow(cell, other);
        }
        cell
    }

    fn cell_for(&mut self, at: Location, record: RecordId) -> Slot {
        let Cells { merged, ref confused, .. } = *self.cells(at);
        merged.filter(|_| confused.contains(&record)).unwrap_or_else(|| self.new_slot())
    }

    /// Gives one cell to all fields of the unrelated structs that may meet anywhere in an object.
    fn merge_if_confused(&mut self, program: &Program, at: Location, record: RecordId) {
        let meets = |other: &RecordId| self.displaced.may_meet_anywhere(program, record, *other);
        let mut confused: Vec<_> = self.cells(at).records.iter().copied().filter(meets).collect();
        if confused.is_empty() || self.relies_on_types() {
            return;
        }
        confused.push(record);
        let Cells { loose, all, merged, .. } = *self.cells(at);
        let merged = merged.unwrap_or_else(|| self.new_slot());
        let cells = &mut self.cells[at.0 as usize];
        confused.retain(|it| !cells.confused.contains(it));
        cells.confused.extend(&confused);
        cells.merged = Some(merged);
        let fields = cells.fields.iter().filter(|field| confused.contains(&field.0.0));
        for cell in fields.map(|field| field.1).collect::<Vec<_>>() {
            self.flow(cell, merged);
            self.flow(merged, cell);
        }
        self.flow(loose, merged);
        self.flow(merged, all);
    }

    fn collapse(&mut self, at: Location) {
        let Cells { loose, all, .. } = *self.cells(at);
        self.cells[at.0 as usize].is_collapsed = true;
        self.flow(all, loose);
    }

    /// Notes that a cast may lay a struct over the start of one that also embeds it.
    pub fn overlay(&mut self, record: RecordId) {
        self.overlaid.insert(record);
    }

    /// Notes that a struct may lie elsewhere than at the start of an object.
    pub fn displace(&mut self, program: &Program, record: RecordId) {
        if !self.displaced.add(record) {
            return;
        }
        for at in self.instances.get(&record).cloned().unwrap_or_default() {
            self.merge_if_confused(program, at, record);
        }
    }

    fn cells(&self, location: Location) -> &Cells {
        &self.cells[location.0 as usize]
    }
}
