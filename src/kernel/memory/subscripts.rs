//! Treats the subscripts of a pointer table as dimensions, and two pointers as one.
//!
//! `u[i][j][k]` and `v[p][q][r]` meet only where all their subscripts do, provided that `u` and `v`
//! are the same pointer and that no two slots lead to the same memory. The launcher checks that, or
//! else that the two never meet at all. One dimension that tells iterations apart is then enough.

use itertools::iproduct;

use super::links::POINTER_BYTES;
use super::{Memory, Requirements};
use crate::analysis::dependence::Level;
use crate::analysis::lengths;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, Root};

/// An access, and whether every thread repeats it.
pub(super) type Counted<'p> = (Access<'p>, bool);

impl<'p> Memory<'_, 'p> {
    /// What [`Level::conditions`] would give, if both started from the same pointer.
    pub(super) fn by_subscripts(
        &self,
        level: &Level,
        write: &Access<'p>,
        (other, is_repeated): &Counted<'p>,
    ) -> Option<Vec<Poly>> {
        level.in_any_dimension(&self.subscripts(write)?, &self.subscripts(other)?, *is_repeated)
    }

    /// Whether the accesses to two buffers would be independent if both were the same. It may rest
    /// only on what `proof` needs anyway, since a new condition could fail where they lie apart.
    pub(super) fn may_be_same(
        &self,
        level: &Level,
        [a, b]: [Vec<Counted<'p>>; 2],
        proof: &Requirements,
    ) -> bool {
        let pairs = iproduct!(&a, &b).chain(iproduct!(&b, &a));
        pairs.filter(|((write, _), _)| write.writes).all(|((write, _), other)| {
            self.by_subscripts(level, write, &(self.with_lengths_of(write, &other.0), other.1))
                .is_some_and(|conditions| conditions.iter().all(|each| proof.implies(each)))
        })
    }

    /// `other`, with the names that `model` has for the lengths that are equal.
    fn with_lengths_of(&self, model: &Access, other: &Access<'p>) -> Access<'p> {
        let is_equal = |a: &Atom, b: &Atom| matches!((a, b), (Atom::Var(a), Atom::Var(b)) if lengths::are_equal(self.nest.facts, *a, *b));
        let own = |atom: &Atom| model.address.offset.atoms().find(|it| is_equal(it, atom)).cloned();
        let mut renamed = other.clone();
        renamed.address.offset = other.address.offset.substitute(&|it| own(it).map(Poly::atom));
        renamed
    }

    /// Whether both are rows of one table, and the level runs over the rows of one of them.
    pub(super) fn likely_meet(&self, (a, b): (usize, usize), proof: &Requirements) -> bool {
        let table = |buffer: usize| {
            let mut path = self.subscripts(self.buffers[buffer].accesses.first()?)?;
            Some((path.len(), path.pop()?.address.root))
        };
        [(a, a), (b, b)].iter().any(|pair| proof.no_alias_or_same.contains(pair))
            && table(a).is_some_and(|own| table(b) == Some(own))
    }

    /// The access itself, and then the slots that it goes through, up to a pointer that kernels receive.
    fn subscripts(&self, access: &Access<'p>) -> Option<Vec<Access<'p>>> {
        let (mut path, mut root) = (vec![access.clone()], &access.address.root);
        (access.exact && root.is_definite()).then_some(())?;
        loop {
            let buffer = &self.buffers[self.buffer_of(root)?];
            match root {
                _ if buffer.copy.is_some() => return None,
                Root::Loaded { from, .. } if buffer.is_set => {
                    let (address, bytes) = ((**from).clone(), Poly::constant(POINTER_BYTES));
                    path.push(Access { address, bytes, ..access.clone() });
                    root = &from.root;
                }
                Root::Object(_)
                | Root::Pointer(_)
                | Root::Loaded { .. }
                | Root::Literal
                | Root::Allocated(_)
                | Root::Carried(_)
                | Root::Unknown => return root.is_invariant().then_some(path),
            }
        }
    }
}
