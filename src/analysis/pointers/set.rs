//! Sets of abstract objects.

use std::sync::Arc;

use itertools::Itertools;

use crate::ir::{FunctionId, NodeId, VarId};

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

/// A binary search costs about as much as passing over this many parts.
const SEARCH_STEPS: usize = 16;

/// The number tells apart the allocations that one call of a wrapper makes.
pub type Part = (Object, u32);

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
        let Some(&largest) = sets.iter().max_by_key(|set| set.parts.len()) else {
            return ObjectSet::default();
        };
        // The largest often holds all the others, and is then shared.
        let others = sets.iter().filter(|set| !largest.includes(set));
        let parts = others.flat_map(|set| set.parts()).collect();
        let mut all = largest.clone();
        all.extend(&ObjectSet::new(parts, sets.iter().any(|set| set.has_escaped)));
        all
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

    /// After `retain`, those that are left may all be out of unseen code's reach.
    pub fn recheck_escape(&mut self, escaped: &ObjectSet) {
        self.has_escaped = self.has_escaped && self.iter().any(|object| escaped.contains(object));
    }

    pub fn may_overlap(&self, other: &ObjectSet) -> bool {
        let (few, many) =
            if self.parts.len() < other.parts.len() { (self, other) } else { (other, self) };
        (few.has_escaped && many.contains(Object::Unknown))
            || (many.has_escaped && few.contains(Object::Unknown))
            || few.parts().any(|part| many.has_part(part))
    }

    fn includes(&self, other: &ObjectSet) -> bool {
        let (mine, theirs) = (self.parts.len(), other.parts.len());
        if Arc::ptr_eq(&self.parts, &other.parts) {
            true
        } else if theirs * SEARCH_STEPS < mine {
            other.parts().all(|part| self.has_part(part))
        } else {
            let mut rest = self.parts();
            theirs <= mine && other.parts().all(|part| rest.find(|it| *it >= part) == Some(part))
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> + '_ {
        self.parts.iter().copied()
    }

    pub(super) fn has_part(&self, part: Part) -> bool {
        self.parts.binary_search(&part).is_ok()
    }
}
