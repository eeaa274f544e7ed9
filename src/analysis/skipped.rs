//! The ends of an inner loop that an access leaves out, as `k > 0 ? x[k - 1] : 0` does the first.

use super::poly::{Atom, Poly};
use super::symbolic::{Access, Comparison, LoopId, Trace};

/// Loops whose first iteration, or whose last, never makes an access.
#[derive(Clone, Default)]
pub struct Skipped(Vec<(LoopId, bool)>);

impl Skipped {
    pub fn of(trace: &Trace, access: &Access) -> Skipped {
        let branches = access.context.branches.iter();
        let tests: Vec<_> =
            branches.flat_map(|at| trace.branches[*at as usize].iter().flatten()).collect();
        let fails = |id: LoopId, number: &Poly, test: &Comparison| {
            let there = test
                .difference
                .substitute(&|it| (*it == Atom::Counter(id)).then(|| number.clone()));
            let value = there.as_constant().filter(|it| test.is_signed || *it == 0);
            value.and_then(|it| test.relation.on_integers(it, 0)) == Some((!test.outcome).into())
        };
        let mut ends = Vec::new();
        for &id in access.context.loops.iter().filter(|_| !tests.is_empty()) {
            let last = trace[id].trips.as_ref().map(|it| (it + -1, true));
            for (number, is_last) in [(Poly::default(), false)].into_iter().chain(last) {
                ends.extend(tests.iter().any(|it| fails(id, &number, it)).then_some((id, is_last)));
            }
        }
        Skipped(ends)
    }

    /// By how much the least value of `offset` rises without those iterations, and its greatest falls.
    /// That is known only where its free atoms run through a box.
    pub fn margins(
        &self,
        trace: &Trace,
        offset: &Poly,
        is_free: &dyn Fn(&Atom) -> bool,
    ) -> [i128; 2] {
        let is_side = |it: &Atom| matches!(it, Atom::Counter(id) if trace[*id].trips.as_ref().is_some_and(|it| !it.mentions(is_free)));
        let is_box = offset.atoms().all(|it| !it.mentions(is_free) || is_side(it));
        let mut margins = [0, 0];
        for &(id, is_last) in self.0.iter().filter(|it| is_box && is_free(&Atom::Counter(it.0))) {
            let step =
                offset.linear_in(&Atom::Counter(id)).and_then(|it| it.0.as_constant()).unwrap_or(0);
            margins[usize::from((step > 0) == is_last)] += step.abs();
        }
        margins
    }
}
