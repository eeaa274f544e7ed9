//! Shows that iterations of a loop depend on one another, by finding two early ones that meet.
//!
//! An access counts if it surely happens there. One to an address that all iterations share counts
//! under any condition, unless that picks out a single iteration.

use rustc_hash::FxHashMap;

use super::poly::{Atom, Poly};
use super::symbolic::{Access, Comparison, LoopId, Trace};
use crate::ir::BinaryOp;

/// The iteration of each loop around an access.
type Point = Vec<(LoopId, i128)>;

/// Stands in for the sizes in a condition.
const LARGE: i128 = 1 << 20;

/// A write and a read that meet in different iterations of `parallel`, given enough of them.
pub fn find_conflict<'a, 'p>(
    trace: &Trace,
    accesses: &[&'a Access<'p>],
    parallel: &[LoopId],
) -> Option<(&'a Access<'p>, &'a Access<'p>)> {
    let is_plain = |access: &&&Access| {
        let is_unknown = |atom: &Atom| matches!(atom, Atom::Unknown(_) | Atom::Thread);
        access.exact
            && !access.exclusive
            && access.context.loops.len() <= 5
            && access.address.root.is_definite()
            && !access.address.mentions(&is_unknown)
    };
    let mut written: FxHashMap<Poly, Vec<(Vec<i128>, &Access)>> = FxHashMap::default();
    for write in accesses.iter().filter(|access| access.writes).filter(is_plain) {
        for (iteration, offset) in samples(trace, write, parallel) {
            written.entry(offset).or_default().push((iteration, write));
        }
    }
    let reads =
        accesses.iter().filter(|access| !access.writes && !written.is_empty()).filter(is_plain);
    reads.into_iter().find_map(|read| {
        let meets = |write: &Access| {
            let is_shared = |access| is_common(trace, access, parallel, &|| false);
            (is_shared(write) && is_shared(read))
                || (is_decided(trace, write) && is_decided(trace, read))
        };
        samples(trace, read, parallel).into_iter().find_map(|(iteration, offset)| {
            let other = written
                .get(&offset)?
                .iter()
                .find(|(at, write)| *at != iteration && meets(write))?;
            Some((other.1, *read))
        })
    })
}

/// Whether any iteration of `parallel` may make this access, and all at the same addresses.
/// `starts_alike` is asked about an address that the trace does not know.
pub fn is_common(
    trace: &Trace,
    access: &Access,
    parallel: &[LoopId],
    starts_alike: &dyn Fn() -> bool,
) -> bool {
    let is_outer = |atom: &Atom| matches!(atom, Atom::Counter(id) if parallel.contains(id));
    let picks_one = |each: &Comparison| {
        let is_equal = each.relation == if each.outcome { BinaryOp::Eq } else { BinaryOp::Ne };
        is_equal && each.difference.atoms().any(is_outer)
    };
    let is_known = access.exact && !access.address.mentions(&|it| matches!(it, Atom::Unknown(_)));
    !access.address.mentions(&|atom| is_outer(atom) || *atom == Atom::Thread)
        && !comparisons(trace, access).any(picks_one)
        && (is_known || starts_alike())
}

/// Whether comparisons of counters and sizes alone decide that the access happens.
fn is_decided(trace: &Trace, access: &Access) -> bool {
    let branches = &access.context.branches;
    let is_foreign = |atom: &Atom| matches!(atom, Atom::Unknown(_) | Atom::Load(..) | Atom::Thread);
    let is_on_counters = |each: &Comparison| {
        each.difference.mentions(&Atom::varies) && !each.difference.mentions(&is_foreign)
    };
    let is_known = |at: &u32| {
        trace.branches[*at as usize].as_ref().is_some_and(|all| all.iter().all(is_on_counters))
    };
    access.context.sure || (access.context.sure_in_branch && branches.iter().all(is_known))
}

fn comparisons<'a>(trace: &'a Trace, access: &'a Access) -> impl Iterator<Item = &'a Comparison> {
    access.context.branches.iter().flat_map(|at| trace.branches[*at as usize].iter().flatten())
}

/// The addresses of an access in the first few iterations, each with the counters of `parallel`.
fn samples(trace: &Trace, access: &Access, parallel: &[LoopId]) -> Vec<(Vec<i128>, Poly)> {
    let mut points: Vec<Point> = vec![Vec::new()];
    for &id in &access.context.loops {
        let extended = itertools::iproduct!(&points, 0..3).filter(|(point, count)| {
            let trips = trace[id].trips.as_ref().map(|trips| at_point(trips, point));
            trips.and_then(|trips| trips.as_constant()).is_none_or(|trips| trips > *count)
        });
        points = extended.map(|(point, count)| [&point[..], &[(id, count)]].concat()).collect();
    }
    if is_decided(trace, access) {
        points.retain(|point| comparisons(trace, access).all(|each| holds(each, point)));
    }
    let sample = |point: Point| {
        let iteration: Vec<i128> =
            point.iter().filter(|(id, _)| parallel.contains(id)).map(|(_, count)| *count).collect();
        let base = Poly::atom(Atom::Base(access.address.root.clone()));
        let address = at_point(&(&base + &access.address.offset), &point);
        (iteration.len() == parallel.len() && !address.mentions(&Atom::varies))
            .then_some((iteration, address))
    };
    points.into_iter().filter_map(sample).collect()
}

/// Equality with a size never holds here, and nor does its opposite: it may be a parity or a colour.
fn holds(comparison: &Comparison, point: &Point) -> bool {
    let is_order = !matches!(comparison.relation, BinaryOp::Eq | BinaryOp::Ne);
    let difference = at_point(&comparison.difference, point).substitute(&|atom| {
        let size = (is_order && matches!(atom, Atom::Var(_))).then_some(LARGE);
        if let Atom::Constant(_, value) = atom { Some(*value) } else { size }.map(Poly::constant)
    });
    let outcome =
        difference.as_constant().and_then(|value| comparison.relation.on_integers(value, 0));
    outcome == Some(comparison.outcome.into())
}

fn at_point(poly: &Poly, point: &[(LoopId, i128)]) -> Poly {
    poly.substitute(&|atom| {
        if let Atom::Op(op, a, b) = atom {
            return Some(Poly::op(*op, at_point(a, point), at_point(b, point)));
        }
        let count = point.iter().find(|(id, _)| *atom == Atom::Counter(*id));
        count.map(|(_, count)| Poly::constant(*count))
    })
}
