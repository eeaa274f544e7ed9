//! Sets of abstract objects.

use std::sync::Arc;

use itertools::Itertools;

use crate::sema::ir::{FunctionId, NodeId, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    /// Any object that has escaped, and unseen code's own.
    Unknown,
    /// String literals, and memory that belongs to the system.
    Literal,
    Var(VarId),
    /// What this call allocates, or this compound literal.
    Heap(NodeId),
    Function(FunctionId),
}

/// The number tells apart the allocations that one call of a wrapper makes.
pub(super) type Part = (Object, u32);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectSet {
    /// Ascending. Many pointers have the same large set, so it is shared.
    parts: Arc<[Part]>,
    has_escaped: bool,
}

impl ObjectSet {
    pub(super) fn new(mut parts: Vec<Part>, has_escaped: bool) -> Self {
        parts.sort_unstable();
        parts.dedup();
        ObjectSet { parts: parts.into(), has_escaped }
    }

    /// Faster than adding the sets one by one.
    pub fn union<'s>(sets: impl Iterator<Item = &'s ObjectSet>) -> Self {
        let sets = sets.unique_by(|set| (set.parts.as_ptr(), set.has_escaped)).collect_vec();
        if let [only] = sets[..] {
            return only.clone();
        }
        let parts = sets.iter().flat_map(|set| set.parts()).collect();
        ObjectSet::new(parts, sets.iter().any(|set| set.has_escaped))
    }

    pub fn iter(&self) -> impl Iterator<Item = Object> + '_ {
        self.parts.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0)
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Whether `object` is listed itself, rather than through [`Object::Unknown`].
    pub fn contains(&self, object: Object) -> bool {
        self.parts.binary_search_by_key(&object, |part| part.0).is_ok()
    }

    pub fn extend(&mut self, other: &ObjectSet) {
        self.grow(other);
    }

    /// Adds `other`, and tells whether any of it was new.
    pub fn grow(&mut self, other: &ObjectSet) -> bool {
        self.has_escaped |= other.has_escaped;
        if self.includes(other) {
            return false;
        }
        self.parts = if other.includes(self) {
            Arc::clone(&other.parts)
        } else {
            self.parts().merge(other.parts()).dedup().collect()
        };
        true
    }

    pub fn retain(&mut self, keep: impl Fn(Object) -> bool) {
        if !self.parts.iter().all(|part| keep(part.0)) {
            self.parts = self.parts().filter(|part| keep(part.0)).collect();
        }
        self.has_escaped &= !self.parts.is_empty();
    }

    pub fn may_overlap(&self, other: &ObjectSet) -> bool {
        let (few, many) =
            if self.parts.len() < other.parts.len() { (self, other) } else { (other, self) };
        (few.has_escaped && many.contains(Object::Unknown))
            || (many.has_escaped && few.contains(Object::Unknown))
            || few.parts().any(|part| many.has_part(part))
    }

    fn includes(&self, other: &ObjectSet) -> bool {
        Arc::ptr_eq(&self.parts, &other.parts)
            || (other.parts.len() <= self.parts.len() && other.parts().all(|it| self.has_part(it)))
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = Part> + '_ {
        self.parts.iter().copied()
    }

    pub(super) fn has_part(&self, part: Part) -> bool {
        self.parts.binary_search(&part).is_ok()
    }
}
