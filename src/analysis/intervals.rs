//! A dependence test for blocks whose size changes at run time, as those of a butterfly do.
//!
//! It compares the ends of what two accesses reach in one iteration. No launcher can know such a
//! size, but it cancels out, or is known to be positive because a loop of that length is running.

use super::bounds::Bounds;
use super::dependence::Level;
use super::poly::{Atom, Poly};
use super::symbolic::{Access, LoopId};

impl Level<'_, '_> {
    /// Like [`Level::conditions`], for two exact accesses to one array inside the loop `id`.
    pub fn by_intervals(&self, id: LoopId, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let settled = |needs: Vec<Poly>| {
            self.at_launch(needs.into_iter().map(|need| self.while_running(need, [a, b])).collect())
        };
        let gap = |low: &Access, high: &Access| {
            settled(vec![-&self.reach(&low.address.offset, &low.bytes, &high.address.offset)?])
        };
        self.within_steps(id, a, b).and_then(settled).or_else(|| gap(a, b)).or_else(|| gap(b, a))
    }

    /// What it takes for neither access to reach where the other begins one iteration later.
    fn within_steps(&self, id: LoopId, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let split = |access: &Access| access.address.offset.linear_in(&Atom::Counter(id));
        let ((step, in_a), (other, in_b)) = (split(a)?, split(b)?);
        (step == other && !step.mentions(self.is_free)).then_some(())?;
        let reaches = [self.reach(&in_a, &a.bytes, &in_b)?, self.reach(&in_b, &b.bytes, &in_a)?];
        // The two reaches add up to a positive width, so these also make the step positive.
        Some(reaches.iter().map(|reach| &step - reach).collect())
    }

    /// How far `bytes` at `offset` may extend past `other`.
    fn reach(&self, offset: &Poly, bytes: &Poly, other: &Poly) -> Option<Poly> {
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        Some(&bounds.highest(&(offset + bytes))? - &bounds.lowest(other)?)
    }

    /// A value that is at most `need`, given that the loops around the accesses have iterations.
    fn while_running(&self, need: Poly, accesses: [&Access; 2]) -> Poly {
        let loops = accesses.into_iter().flat_map(|access| &access.context.loops);
        let trips = loops.filter_map(|id| self.trace[*id].trips.as_ref());
        let late =
            trips.filter(|it| it.mentions(self.varies_in_launch) && !it.mentions(self.is_free));
        late.fold(need, |need, trips| match need.long_division(&(trips + -1)) {
            (times, rest) if times.as_constant() > Some(0) => rest,
            _ => need,
        })
    }
}
