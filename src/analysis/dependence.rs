//! Proves that different iterations of a loop never touch the same memory.
//!
//! Write an offset as `c * k + small + big`, where `k`
//! counts iterations, `small` spans no more than `c`, and `big` is a multiple of some stride that is
//! at least all that `c * k + small` spans. Then two offsets are equal only for equal `k`. Strides
//! are often known only at launch, so the proof may rest on conditions to check there.

use super::bounds::{Bounds, sign};
use super::poly::{Atom, Op, Poly};
use super::symbolic::{Access, LoopId, Trace};

/// Loops whose iterations with the same number would run on the same thread.
pub struct Level<'a, 'p> {
    pub trace: &'a Trace<'p>,
    pub loops: &'a [LoopId],
    /// The atoms that two conflicting accesses need not agree on.
    pub is_free: &'a dyn Fn(&Atom) -> bool,
    /// The atoms that cannot be computed at launch.
    pub is_late: &'a dyn Fn(&Atom) -> bool,
}

/// An access as `step * k + rest`, for `k` below `trips`.
struct Split {
    step: Option<Poly>,
    rest: Poly,
    bytes: Poly,
    trips: Option<Poly>,
}

impl Level<'_, '_> {
    /// Values that must not be negative for `a` and `b`, which share a root, to meet only in
    /// iterations with the same number. An access outside the loops counts as one of iteration 0.
    pub fn conditions(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let is_one_pointer = a.address.root.is_definite() && !a.address.root.mentions(self.is_free);
        if !(a.exact && b.exact && is_one_pointer) {
            return None;
        }
        let (first, second) = (self.split(a)?, self.split(b)?);
        let step = match (&first.step, &second.step) {
            (Some(x), Some(y)) if x != y => return self.disjoint(a, b),
            (Some(step), _) | (_, Some(step)) => step,
            (None, None) => return Some(Vec::new()),
        };
        let strides = [&first, &second].into_iter().flat_map(|split| self.strides(&split.rest));
        let proofs = [None]
            .into_iter()
            .chain(strides.map(Some))
            .filter_map(|stride| self.prove(step, [&first, &second], stride));
        proofs
            .min_by_key(|conditions| conditions.iter().map(implausibility).sum::<usize>())
            .or_else(|| self.disjoint(a, b))
    }

    /// The same for accesses that must never meet at all.
    pub fn disjoint(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let gap = |low: &Access, high: &Access| {
            let end = bounds.highest(&(&low.address.offset + &low.bytes))?;
            (sign(&(&bounds.lowest(&high.address.offset)? - &end)) == Some(true)).then(Vec::new)
        };
        let is_one_pointer = a.exact
            && b.exact
            && a.address.root.is_definite()
            && !a.address.root.mentions(self.is_free);
        gap(a, b).or_else(|| gap(b, a)).filter(|_| is_one_pointer)
    }

    fn split(&self, access: &Access) -> Option<Split> {
        let (offset, bytes) = (&access.address.offset, access.bytes.clone());
        let Some(&id) = access.context.loops.iter().find(|id| self.loops.contains(id)) else {
            return Some(Split {
                step: None,
                rest: offset.clone(),
                bytes,
                trips: Some(Poly::constant(1)),
            });
        };
        let (step, rest) = offset.linear_in(&Atom::Counter(id))?;
        (!step.mentions(self.is_free)).then(|| Split {
            step: Some(step),
            rest,
            bytes,
            trips: self.trace[id].trips.clone(),
        })
    }

    /// The coefficients of the free atoms in `rest`.
    fn strides(&self, rest: &Poly) -> Vec<Poly> {
        let free = rest.atoms().filter(|atom| atom.mentions(self.is_free));
        let strides = free.filter_map(|atom| Some(rest.linear_in(atom)?.0));
        strides.filter(|stride| !stride.mentions(self.is_free)).collect()
    }

    fn prove(&self, step: &Poly, splits: [&Split; 2], stride: Option<Poly>) -> Option<Vec<Poly>> {
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let common = splits[0]
            .rest
            .partition(|atoms, _| !atoms.iter().any(|atom| atom.mentions(self.is_free)))
            .0;
        let mut ends = Vec::new();
        for split in splits {
            let relative = &split.rest - &common;
            let small =
                stride.as_ref().map_or(relative.clone(), |stride| remainder(&relative, stride));
            ends.push((bounds.lowest(&small)?, bounds.highest(&(&small + &split.bytes))?));
        }
        let [(low_a, high_a), (low_b, high_b)] = <[_; 2]>::try_from(ends).ok()?;
        let width = &Poly::op(Op::Max, high_a, high_b) - &Poly::op(Op::Min, low_a, low_b);
        let mut needs = vec![&magnitude(step) - &width];
        if let Some(stride) = stride {
            for split in splits {
                let last = &bounds.highest(split.trips.as_ref()?)? + -1;
                needs.push(&(&magnitude(&stride) - &(&magnitude(step) * &last)) - &width);
            }
        }
        self.at_launch(needs)
    }

    /// Drops what surely holds, and fails on what surely does not or cannot be checked.
    fn at_launch(&self, needs: Vec<Poly>) -> Option<Vec<Poly>> {
        let bounds = Bounds { trace: self.trace, is_free: self.is_late };
        let mut open = Vec::new();
        for need in needs {
            let least = bounds.lowest(&need)?;
            match least.as_constant() {
                Some(value) if value < 0 => return None,
                Some(_) => {}
                None if least.terms().all(|(_, factor)| factor < 0) => return None,
                None => open.push(least.divided_by(&Poly::constant(least.common_factor()))?),
            }
        }
        Some(open)
    }
}

/// A condition that only holds when sizes are small is worse than one that compares two sizes.
fn implausibility(condition: &Poly) -> usize {
    let top = condition.terms().filter(|(atoms, _)| atoms.len() == condition.degree());
    let (rising, falling) =
        top.fold(
            (0, 0),
            |(up, down), (_, factor)| if factor > 0 { (up + 1, down) } else { (up, down + 1) },
        );
    1 + usize::from(rising == 0 && falling > 0)
        * if condition.constant_term() < 4 { 100 } else { 1 }
}

/// The size of a stride. Sizes are positive as a rule, and a condition fails if one is not.
fn magnitude(stride: &Poly) -> Poly {
    let leading = stride.terms().max_by_key(|(atoms, _)| atoms.len());
    if leading.is_some_and(|(_, factor)| factor < 0) { -stride } else { stride.clone() }
}

/// `offset` less a multiple of `stride`, as near to zero as can be told.
fn remainder(offset: &Poly, stride: &Poly) -> Poly {
    let rest = offset.long_division(stride).1;
    match stride.as_constant().map(i128::abs) {
        Some(size) if size > 0 => {
            let constant = rest.constant_term();
            &rest + ((constant + size / 2).rem_euclid(size) - size / 2 - constant)
        }
        _ => rest,
    }
}
