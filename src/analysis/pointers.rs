//! Which objects each pointer may point into, for the whole program and at any time.
//!
//! This is Andersen's analysis: `constraints` turns the program into subset relations, and `graph`
//! solves them. Fields are told apart as long as an object is used as one kind of struct. Small
//! functions that allocate or return pointers are analysed anew at each call, so that a wrapper
//! around `malloc` gives each caller its own object. What unseen code can reach has *escaped*, and
//! [`Object::Unknown`] stands for all of it.

mod calls;
mod constraints;
mod graph;
mod locations;
mod set;
mod survey;

use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub use set::{Object, ObjectSet};

use crate::sema::ir::{Expr, ExprKind, FunctionId, NodeId, Program, RecordId, UnitId, VarId};
use graph::{Graph, Slot};
use locations::{Location, Locations};
use survey::Survey;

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
    /// The set of each slot, once it has been asked for. Equal sets share their memory.
    sets: Vec<OnceLock<ObjectSet>>,
    distinct: Mutex<FxHashMap<Locations, ObjectSet>>,
}

impl PointsTo {
    pub fn new(program: &Program) -> Self {
        let survey = Survey::new(program);
        let (graph, values) = constraints::solve(program, &survey);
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
            sets,
            distinct,
        };
        result.written = result.set_of([Slot::WRITTEN, Slot::ESCAPED]);
        result
    }

    /// The objects into which the value of `pointer` may point.
    pub fn targets(&self, pointer: &Expr) -> ObjectSet {
        match self.values.get(&pointer.id) {
            Some((slots, all)) => all.get_or_init(|| self.set_of(slots.iter().copied())).clone(),
            None => self.everything(),
        }
    }

    /// The objects of which `place` may be a part.
    pub fn objects_of(&self, place: &Expr) -> ObjectSet {
        match &place.kind {
            ExprKind::Var(var) => self.of_var(*var),
            ExprKind::Deref(pointer) | ExprKind::Index(pointer, _) => self.targets(pointer),
            ExprKind::Member { base, .. } => self.objects_of(base),
            ExprKind::String(_) => self.single(Object::Literal),
            ExprKind::Compound(_) => self.single(Object::Heap(place.id)),
            _ => ObjectSet::default(),
        }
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

    /// Whether `unit` may be linked with code that the input does not hold.
    pub fn is_open(&self, unit: UnitId) -> bool {
        self.survey.open_units.contains(&unit)
    }

    /// What the variadic arguments of the program's own functions may point into.
    pub fn variadic_targets(&self) -> ObjectSet {
        self.set_of([Slot::VARIADIC])
    }

    /// Whether `pointer` may lie below the object that it is used to reach.
    pub fn may_be_shifted(&self, pointer: &Expr) -> bool {
        let slots = self.values.get(&pointer.id);
        slots.is_none_or(|(slots, _)| slots.iter().any(|&slot| self.graph.may_be_shifted(slot)))
    }

    /// The same for the pointers that `var` holds.
    pub fn var_may_be_shifted(&self, var: VarId) -> bool {
        let mut locations = self.locations.get(&Object::Var(var)).into_iter().flatten();
        locations.any(|&location| self.graph.may_be_shifted(self.graph.contents(location)))
    }

    /// Whether anything but its own name may lead to `var`. Subscripting an array does not count.
    pub fn is_address_taken(&self, var: VarId) -> bool {
        self.survey.addressed_vars.contains(&var) || self.escaped.contains(Object::Var(var))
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
