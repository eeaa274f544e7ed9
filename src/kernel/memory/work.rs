//! Decides whether the iterations of an inner loop may share a work array of the iteration around them.

use itertools::{Itertools, iproduct};

use super::races::joined;
use super::{Memory, Requirements};
use crate::analysis::dependence::Level;
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{Access, LoopId, Root};

impl<'p> Memory<'_, 'p> {
    /// Like [`Memory::prove`], for `accesses` to one work array. Every thread makes those outside
    /// the loop.
    pub fn prove_in_work(
        &self,
        id: LoopId,
        fixed: &[LoopId],
        accesses: &[&Access<'p>],
    ) -> Option<Requirements> {
        let level = Level {
            trace: self.trace,
            loops: &[id],
            is_free: &|atom: &Atom| self.is_free(atom, fixed),
            varies_in_launch: &|atom| self.varies_in_launch(atom),
            trusts_pitches: false,
        };
        // A work array stays in one place, also if it is allocated, so any variable can stand for it.
        let root = Root::Object(self.nest.loops[0].1.var);
        let counted = accesses.iter().map(|&access| {
            let mut access = access.clone();
            access.address.root = root.clone();
            let is_repeated = !access.context.loops.contains(&id);
            (access, is_repeated)
        });
        accesses.iter().all(|access| access.exact).then_some(())?;
        let (accesses, mut proof) = (joined(counted), Requirements::default());
        let writes = accesses.iter().filter(|(access, _)| access.writes).collect_vec();
        for ((write, _), (other, is_repeated)) in iproduct!(writes, &accesses) {
            let conditions = if *is_repeated {
                level.disjoint(write, other)
            } else {
                level.conditions(write, other).or_else(|| level.by_intervals(id, write, other))
            };
            conditions?.into_iter().for_each(|condition| proof.require(condition));
        }
        Some(proof)
    }
}
