//! Lets a block share a nest whose points need only those above and to the left of them, as in the
//! table of a dynamic program. The points of one antidiagonal then run at once.

use itertools::{Itertools, iproduct};

use super::{BlockPlanner, Phase};
use crate::analysis::canonical::Canonical;
use crate::analysis::dependence::Level;
use crate::analysis::distances::suits_wavefront;
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::ir::{Node, Stmt};
use crate::kernel::memory::Requirements;

#[derive(Clone)]
pub struct Wavefront<'p> {
    pub inner: &'p Stmt,
    proof: Requirements,
}

impl<'p> Phase<'p> {
    /// Shares what was left to one thread, if it can run by wavefronts.
    pub(super) fn share_wavefront(&mut self) {
        if let Some(wavefront) = &self.as_wavefront {
            self.levels = vec![self.stmt];
            self.proof.extend(wavefront.proof.clone());
        }
    }
}

impl<'p> BlockPlanner<'_, 'p> {
    pub(super) fn wavefront(&self, outer: &'p Stmt, scope: &'p Stmt) -> Option<Wavefront<'p>> {
        let inner = Canonical::of(outer)?.body.unwrapped();
        let (run, mut proof) =
            (self.trace.runs_of(outer).iter().exactly_one().ok()?, Requirements::default());
        let ids = [self.trace.loop_of(outer)?, self.trace.loop_of(inner)?];
        (!self.folds(Node::Stmt(outer))).then_some(())?;
        let inside = self.declared_by(Canonical::of(inner)?.body);
        let is_own =
            |access: &Access| !self.is_common(access) || inside.contains(&access.address.root);
        for (level, id) in [outer, inner].into_iter().zip(ids) {
            let form =
                Canonical::of(level).filter(|it| it.counts_up_in_int(self.memory.nest.program));
            let is_fit = self.trace[id].completes
                && !super::proofs::is_tiny(&self.trace[id])
                && self.is_measurable(level, outer)
                && self.keeps_registers(level, Some(form?), scope, &[]);
            is_fit.then_some(())?;
            proof.extend(self.keeps_memory(level, run, Some(id), &is_own)?);
        }
        let common = self.trace.accesses[run.clone()].iter().filter(|it| !is_own(it)).collect_vec();
        let place = |it: &Access| self.shared_buffer(it).ok_or(it.address.root.clone());
        for (write, other) in iproduct!(common.iter().filter(|it| it.writes), &common) {
            if place(write) == place(other) {
                proof.extend(self.follow_wavefronts(ids, write, other)?);
            }
        }
        let written = common
            .iter()
            .filter(|it| it.writes)
            .filter_map(|it| self.shared_buffer(it))
            .collect_vec();
        let overlaps = self.memory.possible_overlaps().into_iter();
        proof.no_alias.extend(overlaps.filter(|(a, b)| written.contains(a) || written.contains(b)));
        Some(Wavefront { inner, proof })
    }

    /// What it takes for two accesses to meet only at points of which one lies above and left of the other.
    fn follow_wavefronts(
        &self,
        ids: [LoopId; 2],
        write: &Access<'p>,
        other: &Access<'p>,
    ) -> Option<Requirements> {
        let fixed = self.around(ids[0]).collect_vec();
        let is_free = |atom: &Atom| self.memory.is_free(atom, &fixed);
        let root = &write.address.root;
        (*root == other.address.root && !root.mentions(&is_free)).then_some(())?;
        // Where the nest starts in memory plays no part, nor which pointer leads there.
        let start = write
            .address
            .offset
            .partition(|atoms, _| !atoms.iter().any(|it| it.mentions(&is_free)))
            .0;
        let [write, other] = [write, other].map(|access| {
            let mut access = access.clone();
            access.address.offset = &access.address.offset - &start;
            access.address.root = Root::Object(self.memory.nest.loops[0].1.var);
            access
        });
        let is_inner = |atom: &Atom| self.memory.is_free(atom, &[&fixed[..], &ids].concat());
        let varies_in_launch = |atom: &Atom| self.memory.varies_in_launch(atom);
        let level = Level {
            trace: self.trace,
            loops: &ids,
            trusts_pitches: false,
            is_free: &is_inner,
            varies_in_launch: &varies_in_launch,
        };
        let is_inside = |it: &Access| it.context.loops.contains(&ids[1]);
        let is_plain = is_inside(&write) && is_inside(&other) && root.is_definite();
        let found = level.distances(&write, &other).filter(|_| is_plain)?;
        found.all.iter().all(|it| suits_wavefront(it, false)).then_some(())?;
        Some(Requirements { conditions: found.conditions, ..Requirements::default() })
    }
}
