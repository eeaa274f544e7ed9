//! Proves that one part of a nest may run to its end before another begins, and that the iterations
//! of a loop are independent within one part.

use itertools::{Itertools, iproduct};

use super::{Buffer, Memory, Requirements};
use crate::analysis::bounds::Bounds;
use crate::analysis::dependence::Level;
use crate::analysis::pointers::Position;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, Address, LoopId, Root};

impl<'p> Memory<'_, 'p> {
    /// What it takes for each of the `earlier` accesses to come before the `later` ones that it meets.
    /// Both are indices into the trace.
    pub fn prove_order(&self, earlier: &[usize], later: &[usize]) -> Option<Requirements> {
        let (arenas, mut proof) = (self.in_one_arena(), Requirements::default());
        for (&first, &second) in iproduct!(earlier, later) {
            let [a, b] = [first, second].map(|at| &self.trace.accesses[at]);
            let buffers = self.buffer_of(&a.address.root).zip(self.buffer_of(&b.address.root));
            let Some((of_a, of_b)) = buffers.filter(|_| a.writes || b.writes) else { continue };
            (!arenas.contains(&(of_a.min(of_b), of_a.max(of_b)))).then_some(())?;
            if of_a == of_b {
                let in_turn =
                    (first < second).then(|| self.meet_in_one_iteration(of_a, a, b)).flatten();
                proof.extend(in_turn.or_else(|| self.never_meet(a, b))?);
            }
        }
        Some(proof)
    }

    fn meet_in_one_iteration(
        &self,
        buffer: usize,
        a: &Access<'p>,
        b: &Access<'p>,
    ) -> Option<Requirements> {
        let common = a.context.loops.iter().take_while(|id| b.context.loops.contains(id));
        let (common, mut proof) = (common.copied().collect_vec(), Requirements::default());
        for depth in self.parallel_loops().len()..common.len() {
            let conditions = self.at_level(&common[depth..=depth], &common[..depth], |level| {
                level.conditions(a, b).or_else(|| {
                    proof.no_alias_or_same = vec![(buffer, buffer)];
                    self.by_subscripts(level, a, &(b.clone(), false))
                })
            });
            conditions?.into_iter().for_each(|it| proof.require(it));
        }
        Some(proof)
    }

    fn never_meet(&self, a: &Access, b: &Access) -> Option<Requirements> {
        let conditions =
            self.at_level(&[], &self.parallel_loops(), |it| it.in_other_columns(a, b))?;
        Some(Requirements { conditions, ..Requirements::default() })
    }

    /// What it takes for the iterations of a loop to be independent in some of the trace's accesses,
    /// within one iteration of the `fixed` loops. The pairs of [`Memory::apart_from_arenas`] must not overlap.
    pub fn prove_in_part(
        &self,
        id: LoopId,
        fixed: &[LoopId],
        part: &[usize],
    ) -> Option<Requirements> {
        let own = part.iter().map(|at| &self.trace.accesses[*at]).collect_vec();
        let of_buffer =
            |at| own.iter().copied().filter(move |it| self.buffer_of(&it.address.root) == Some(at));
        let is_written = |at: usize| of_buffer(at).any(|it| it.writes);
        let counts = |access: &Access| own.iter().any(|it| std::ptr::eq(*it, access));
        let is_repeated = |access: &Access| !access.context.loops.contains(&id);
        let mut proof = self.prove(&[id], fixed, &is_written, &counts, &is_repeated)?;
        proof.no_alias.clear();
        proof.no_alias_or_same.retain(|(a, b)| a == b);
        for (first, second) in self.in_one_arena() {
            for (a, b) in
                iproduct!(of_buffer(first), of_buffer(second)).filter(|(a, b)| a.writes || b.writes)
            {
                (!is_repeated(a) && !is_repeated(b)).then_some(())?;
                let (pitch, conditions) = self.at_level(&[id], fixed, |level| {
                    self.as_rows_of(level, a, b).or_else(|| self.as_rows_of(level, b, a))
                })?;
                let no_alias_or_rows = vec![(first, second, pitch)];
                proof.extend(Requirements {
                    conditions,
                    no_alias_or_rows,
                    ..Requirements::default()
                });
            }
        }
        Some(proof)
    }

    /// If data may choose any row for `gather`, then a proof for `other` in the same matrix holds for
    /// all its rows. Gives their pitch, and the proof.
    fn as_rows_of(
        &self,
        level: &Level,
        gather: &Access<'p>,
        other: &Access<'p>,
    ) -> Option<(Poly, Vec<Poly>)> {
        let (Address { root, offset }, bounds) =
            (&gather.address, Bounds { trace: self.trace, is_free: level.is_free });
        let is_any_row = |atom: &&Atom| {
            let row = Poly::atom((*atom).clone());
            bounds.lowest(&row).is_none() && bounds.highest(&row).is_none()
        };
        let (pitch, _) = offset.linear_in(offset.atoms().find(is_any_row)?)?;
        (other.address.root.is_invariant()
            && root.is_invariant()
            && !pitch.mentions(level.varies_in_launch))
        .then_some(())?;
        let address = Address { root: root.clone(), offset: other.address.offset.clone() };
        Some((pitch, level.conditions(gather, &Access { address, ..other.clone() })?))
    }

    pub(super) fn at_level<T>(
        &self,
        loops: &[LoopId],
        fixed: &[LoopId],
        prove: impl FnOnce(&Level) -> T,
    ) -> T {
        prove(&Level {
            trace: self.trace,
            loops,
            is_free: &|atom| self.is_free(atom, fixed),
            varies_in_launch: &|atom| self.varies_in_launch(atom),
            trusts_pitches: true,
        })
    }

    /// The buffers that may overlap, but for those that would then always seem to.
    pub fn apart_from_arenas(&self) -> Vec<(usize, usize)> {
        let arenas = self.in_one_arena();
        self.possible_overlaps().into_iter().filter(|it| !arenas.contains(it)).collect()
    }

    /// Unbounded subscripts take in a whole allocation. If that is cut into arrays, a test that
    /// these pairs do not overlap is likely to fail, and all of it would then be fetched.
    pub fn in_one_arena(&self) -> Vec<(usize, usize)> {
        let pointers = &self.nest.facts.pointers;
        let is_carved = |root: &Root| matches!(root, Root::Pointer(var) if pointers.var_position(*var) > Position::Start);
        let takes_arena = |buffer: &Buffer| {
            buffer.usages.iter().any(|usage| usage.range.is_none())
                && buffer.roots.iter().any(is_carved)
        };
        let mut pairs = self.possible_overlaps();
        pairs.retain(|&(a, b)| takes_arena(&self.buffers[a]) || takes_arena(&self.buffers[b]));
        pairs
    }
}
