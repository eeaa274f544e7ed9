//! Proves that a read finds only bytes that an earlier write has put there.
//!
//! The proof is a witness: the iteration of the write's own loops that wrote them. Dividing the
//! distance between the two offsets by each loop's step, the largest first, gives a candidate, which
//! must then lie within the loops' trip counts.

use itertools::Itertools;

use super::dependence::Level;
use super::poly::{Atom, Poly};
use super::symbolic::{Access, LoopId, Trace};

/// Values that must not be negative for `write`, which comes earlier, to cover `read` within one
/// iteration of the loops around both.
pub fn conditions(
    trace: &Trace,
    is_late: &dyn Fn(&Atom) -> bool,
    write: &Access,
    read: &Access,
) -> Option<Vec<Poly>> {
    let comes_first =
        write.context.sure_in_branch && read.context.branches.starts_with(&write.context.branches);
    (comes_first && write.exact && read.exact && write.address.root == read.address.root)
        .then_some(())?;
    let own: Vec<LoopId> =
        write.context.loops.iter().copied().filter(|id| !read.context.loops.contains(id)).collect();
    let (start, sweeps) = sweeps(trace, write, &own)?;
    let (mut distance, mut needs) = (&read.address.offset - &start, Vec::new());
    for (step, trips) in sweeps {
        let iteration;
        (iteration, distance) = divide(&distance, &step);
        needs.extend([&(trips - &iteration) + -1, iteration]);
    }
    needs.extend([&(&write.bytes - &read.bytes) - &distance, distance]);
    Level { trace, loops: &own, is_free: is_late, is_late }.at_launch(needs)
}

/// Where a write starts, and the step and trip count of each of its `own` loops.
fn sweeps<'a>(
    trace: &'a Trace,
    write: &Access,
    own: &[LoopId],
) -> Option<(Poly, Vec<(Poly, &'a Poly)>)> {
    let varies = |atom: &Atom| match atom {
        Atom::Counter(id) => own.contains(id),
        Atom::Unknown(unknown) => own.iter().any(|id| trace[*id].unknowns.contains(unknown)),
        _ => false,
    };
    let (mut start, mut sweeps) = (write.address.offset.clone(), Vec::new());
    for id in own {
        let step;
        (step, start) = start.linear_in(&Atom::Counter(*id))?;
        sweeps.push((step, trace[*id].trips.as_ref()?));
    }
    let parts = sweeps.iter().flat_map(|(step, trips)| [step, trips]);
    let is_steady = !parts.chain([&start, &write.bytes]).any(|part| part.mentions(&varies));
    let largest_first =
        sweeps.into_iter().sorted_by_key(|(step, _)| (step.degree(), step.common_factor())).rev();
    is_steady.then(|| (start, largest_first.collect()))
}

/// A quotient and a remainder whose constant is less than a constant `step`.
fn divide(distance: &Poly, step: &Poly) -> (Poly, Poly) {
    let (quotient, rest) = distance.long_division(step);
    let whole = step.as_constant().and_then(|step| rest.constant_term().checked_div_euclid(step));
    whole.map_or((quotient.clone(), rest.clone()), |whole| {
        (&quotient + whole, &rest - &(step * whole))
    })
}
