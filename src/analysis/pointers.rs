//! Which objects each pointer may point into, for the whole program and at any time.
//!
//! This is Andersen's analysis: `constraints` turns the program into subset relations, and `graph`
//! solves them. Fields are told apart as long as an object is used as one kind of struct. Small
//! functions that allocate or return pointers are analysed anew at each call, so that a wrapper
//! around `malloc` gives each caller its own object. What unseen code can reach has *escaped*, and
//! [`Object::Unknown`] stands for all of it. `data` follows addresses that become numbers or text,
//! `offsets` those that leave their object, and `puns` memory that is used as several types.

mod calls;
mod constraints;
mod data;
mod fields;
mod graph;
mod locations;
mod offsets;
mod puns;
mod set;
mod survey;

use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub use set::{Object, ObjectSet};

use crate::ir::{Expr, ExprKind, FunctionId, NodeId, Program, RecordId, UnitId, VarId};
use graph::{Graph, Slot};
use locations::{Location, Locations};
use puns::{Cast, Puns};
use survey::Survey;

/// Where a pointer may lie, as seen from the object that it is used to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    Start,
    /// Or just past it.
    Inside,
    /// At its start, or up to two elements below that.
    JustBelow,
    Below,
    /// It was moved by an offset of which nothing is known.
    Anywhere,
    /// The same, and the code subtracts one, so that it may well lie in another object.
    Lowered,
}

pub struct PointsTo {
    graph: Graph,
    survey: Survey,
    /// The slots of each pointer expression, one for each time that its function was analysed,
    /// and their union once it has been asked for.
    values: FxHashMap<NodeId, (Vec<Slot>, OnceLock<ObjectSet>)>,
    everything: OnceLock<ObjectSet>,
    locations: FxHashMap<Object, Vec<Location>>,
    escaped: ObjectSet,
    written: ObjectSet,
    text: Option<Object>,
    puns: Puns,
    /// The set of each slot, once it has been asked for. Equal sets share their memory.
    sets: Vec<OnceLock<ObjectSet>>,
    distinct: Mutex<FxHashMap<Locations, ObjectSet>>,
}

impl PointsTo {
    pub fn new(program: &Program) -> Self {
        Self::solved_by(program, constraints::solve)
    }

    fn solved_by(
        program: &Program,
        solve: for<'p> fn(&'p Program, &'p Survey) -> constraints::Builder<'p>,
    ) -> Self {
        let survey = Survey::new(program);
        let constraints::Builder { graph, values, casts, first_text, .. } = solve(program, &survey);
        let mut locations: FxHashMap<Object, Vec<Location>> = FxHashMap::default();
        for (location, (object, _)) in graph.locations() {
            locations.entry(object).or_default().push(location);
        }
        let escaped = ObjectSet::new(graph.objects_in(Slot::ESCAPED).collect(), true);
        let written = ObjectSet::default();
        let (sets, distinct) = (vec![OnceLock::new(); graph.slot_count()], Mutex::default());
        let values = values.into_iter().map(|(id, slots)| (id, (slots, OnceLock::new()))).collect();
        let everything = OnceLock::new();
        let mut result = PointsTo {
            graph,
            survey,
            values,
            everything,
            locations,
            escaped,
            written,
            text: first_text.map(Object::Heap),
            puns: Puns::default(),
            sets,
            distinct,
        };
        result.written = result.set_of([Slot::WRITTEN, Slot::ESCAPED]);
        let casts =
            casts.into_iter().map(|(views, it)| Cast { views, objects: result.set_of([it]) });
        let single = |part| ObjectSet::new(vec![part], result.escaped.has_part(part));
        result.puns = Puns::new(casts.collect(), single);
        result
    }

    /// The objects into which the value of `pointer` may point.
    pub fn targets(&self, pointer: &Expr) -> ObjectSet {
        match (self.values.get(&pointer.id.original()), &pointer.kind) {
            (Some((slots, all)), _) => {
                all.get_or_init(|| self.set_of(slots.iter().copied())).clone()
            }
            (None, ExprKind::Decay(place)) if place.as_var().is_some() => self.objects_of(place),
            (None, _) => self.everything(),
        }
    }

    /// The objects of which `place` may be a part. A value that is no place lies in none.
    pub fn objects_of(&self, place: &Expr) -> ObjectSet {
        let mut objects = match &place.kind {
            ExprKind::Var(var) => self.of_var(*var),
            ExprKind::Deref(pointer) | ExprKind::Index(pointer, _) => self.targets(pointer),
            ExprKind::Member { base, .. } => self.objects_of(base),
            ExprKind::String(_) => self.single(Object::Literal),
            ExprKind::Compound(_) => self.single(Object::Heap(place.id.original())),
            // In C++ these may be places.
            ExprKind::Conditional(_, then, otherwise) => {
                ObjectSet::union([then, otherwise].map(|arm| self.objects_of(arm)).iter())
            }
            ExprKind::Comma(_, place)
            | ExprKind::Assign(place, _)
            | ExprKind::Update { target: place, .. }
            | ExprKind::Step { target: place, .. } => self.objects_of(place),
            ExprKind::Opaque(..) => self.single(Object::Unknown),
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::Named(..)
            | ExprKind::SizeOf(_)
            | ExprKind::Function(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Cast { .. }
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Call(..)
            | ExprKind::Block(_) => ObjectSet::default(),
        };
        if self.may_be_reference(place) {
            objects.extend(&self.single(Object::Unknown));
        }
        objects
    }

    /// Whether `place` may be a C++ reference that was not read.
    pub fn may_be_reference(&self, place: &Expr) -> bool {
        self.survey.may_be_reference(place)
    }

    pub fn var_may_be_reference(&self, program: &Program, var: VarId) -> bool {
        self.survey.is_unread_class(&program[var].ty)
    }

    pub fn puns(&self) -> &Puns {
        &self.puns
    }

    pub fn of_var(&self, var: VarId) -> ObjectSet {
        self.single(Object::Var(var))
    }

    /// The objects into which pointers stored in `objects` may point.
    pub fn contents(&self, objects: &ObjectSet) -> ObjectSet {
        let locations = objects.parts().flat_map(|part| {
            let all = self.locations.get(&part.0).into_iter().flatten().copied();
            all.filter(move |&location| self.graph.part(location) == part)
        });
        self.set_of(locations.map(|location| self.graph.contents(location)))
    }

    /// `objects` and all that can be reached from them.
    pub fn reachable(&self, objects: &ObjectSet) -> ObjectSet {
        let mut all = objects.clone();
        while all.grow(&self.contents(&all)) {}
        all
    }

    pub fn var_targets(&self, var: VarId) -> ObjectSet {
        self.contents(&self.of_var(var))
    }

    /// All that unseen code may reach.
    pub fn escaped(&self) -> &ObjectSet {
        &self.escaped
    }

    /// The characters of all the C++ library's strings.
    pub fn text(&self) -> ObjectSet {
        self.text.map(|text| self.single(text)).unwrap_or_default()
    }

    /// What the library may write after the call that was given it has returned.
    pub fn retained(&self) -> ObjectSet {
        self.set_of([Slot::RETAINED])
    }

    /// Whether `unit` may be linked with code that the input does not hold.
    pub fn is_open(&self, unit: UnitId) -> bool {
        self.survey.open_units.contains(&unit)
    }

    /// What the variadic arguments of the program's own functions may point into.
    pub fn variadic_targets(&self) -> ObjectSet {
        self.set_of([Slot::VARIADIC])
    }

    /// Whether `pointer` may lie outside the object that it is used to reach.
    pub fn may_be_shifted(&self, pointer: &Expr) -> bool {
        self.position(pointer) > Position::Inside
    }

    /// The same for the pointers that `var` holds.
    pub fn var_may_be_shifted(&self, var: VarId) -> bool {
        self.var_position(var) > Position::Inside
    }

    pub fn position(&self, pointer: &Expr) -> Position {
        let slots = self.values.get(&pointer.id.original());
        slots.map_or(Position::Anywhere, |(slots, _)| self.position_of(slots.iter().copied()))
    }

    pub fn var_position(&self, var: VarId) -> Position {
        let locations = self.locations.get(&Object::Var(var)).into_iter().flatten();
        let position = self.position_of(locations.map(|&location| self.graph.contents(location)));
        // Whoever has bound a reference, it stands for an object.
        if self.survey.references.contains(&var) {
            position.min(Position::Inside)
        } else {
            position
        }
    }

    fn position_of(&self, slots: impl Iterator<Item = Slot>) -> Position {
        let of = |slot| {
            let has = |mark| self.graph.has(slot, mark);
            if has(Location::LOWERED) {
                Position::Lowered
            } else if has(Location::STRAY) {
                Position::Anywhere
            } else if has(Location::UNKNOWN) || (has(Location::SHIFTED) && has(Location::MOVED)) {
                Position::Below
            } else if has(Location::SHIFTED) {
                Position::JustBelow
            } else if has(Location::MOVED) {
                Position::Inside
            } else {
                Position::Start
            }
        };
        let either = |a: Position, b: Position| match (a.min(b), a.max(b)) {
            (Position::Inside, Position::JustBelow) => Position::Below,
            (_, further) => further,
        };
        slots.map(of).fold(Position::Start, either)
    }

    /// Whether an expression names `function` other than to call it.
    pub(super) fn is_function_address_taken(&self, function: FunctionId) -> bool {
        self.survey.addressed_functions.contains(&function)
    }

    /// Whether anything but its own name may lead to `var`. Subscripting an array does not count.
    pub fn is_address_taken(&self, var: VarId) -> bool {
        self.survey.addressed_vars.contains(&var) || self.escaped.contains(Object::Var(var))
    }

    /// The same, but for what unseen code may do with a global's name.
    pub fn is_address_taken_in_sight(&self, var: VarId) -> bool {
        self.survey.addressed_vars.contains(&var)
    }

    pub fn is_field_address_taken(&self, record: RecordId, field: usize) -> bool {
        self.survey.addressed_fields.contains(&(record, field))
    }

    /// Whether anything but its initialiser may change `var`.
    pub fn is_ever_written(&self, var: VarId) -> bool {
        self.written.contains(Object::Var(var))
    }

    /// Whether unseen code may call `function`.
    pub(super) fn is_exposed(&self, function: FunctionId) -> bool {
        self.escaped.contains(Object::Function(function))
    }

    fn single(&self, object: Object) -> ObjectSet {
        ObjectSet::new(vec![(object, 0)], self.escaped.contains(object))
    }

    fn everything(&self) -> ObjectSet {
        let parts = || self.graph.locations().map(|(_, part)| part).collect();
        self.everything.get_or_init(|| ObjectSet::new(parts(), true)).clone()
    }

    fn set_of(&self, slots: impl IntoIterator<Item = Slot>) -> ObjectSet {
        let set = |slot: Slot| self.sets[slot.index()].get_or_init(|| self.shared_set(slot));
        ObjectSet::union(slots.into_iter().map(set))
    }

    fn shared_set(&self, slot: Slot) -> ObjectSet {
        let make = || {
            let parts: Vec<_> = self.graph.objects_in(slot).collect();
            let has_escaped = parts.iter().any(|part| self.escaped.has_part(*part));
            ObjectSet::new(parts, has_escaped)
        };
        let mut distinct = self.distinct.lock().unwrap_or_else(PoisonError::into_inner);
        distinct.entry(self.graph.members(slot).clone()).or_insert_with(make).clone()
    }
}

#[cfg(test)]
mod tests;
