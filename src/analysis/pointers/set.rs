//! Sets of abstract objects.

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
    /// Ascending.
    parts: Vec<Part>,
    has_escaped: bool,
}

impl ObjectSet {
    pub(super) fn new(mut parts: Vec<Part>, has_escaped: bool) -> Self {
        parts.sort_unstable();
        parts.dedup();
        ObjectSet { parts, has_escaped }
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
        let new: Vec<Part> = other.parts().filter(|&part| !self.has_part(part)).collect();
        self.has_escaped |= other.has_escaped;
        if !new.is_empty() {
            self.parts.extend(&new);
            self.parts.sort();
        }
        !new.is_empty()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Object) -> bool) {
        self.parts.retain(|part| keep(part.0));
        self.has_escaped &= !self.parts.is_empty();
    }

    pub fn may_overlap(&self, other: &ObjectSet) -> bool {
        let (few, many) =
            if self.parts.len() < other.parts.len() { (self, other) } else { (other, self) };
        (few.has_escaped && many.contains(Object::Unknown))
            || (many.has_escaped && few.contains(Object::Unknown))
            || few.parts().any(|part| many.has_part(part))
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = Part> + '_ {
        self.parts.iter().copied()
    }

    pub(super) fn has_part(&self, part: Part) -> bool {
        self.parts.binary_search(&part).is_ok()
    }
}
