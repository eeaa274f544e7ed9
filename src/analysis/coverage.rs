//! Proves that a read finds only bytes that earlier writes have put there.
//!
//! For one write the proof is a witness: the iteration of the write's own loops that wrote them.
//! Dividing the distance between the two offsets by each loop's step, the largest first, gives a
//! candidate, which must then lie within the loops' trip counts. For several writes it is a chain of
//! intervals, each of which starts no later than the one before it ends.

mod dominance;
mod paths;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::dependence::Level;
use super::facts::Facts;
use super::poly::{Atom, Poly};
use super::symbolic::{Access, Address, LoopId, Root, Trace};
use crate::ir::Node;
use dominance::Dominance;
pub use paths::Lifetimes;

/// Longer chains are not searched for.
const MOST_INTERVALS: usize = 48;
/// Of several proofs, one is preferred whose conditions hold when all sizes are this.
const SAMPLE: i128 = 16;

/// The proof that no read sees a value from before its own iteration.
pub struct Covered {
    conditions: Vec<Poly>,
}

impl Covered {
    /// None of these may be negative.
    pub fn conditions(&self) -> &[Poly] {
        &self.conditions
    }
}

pub struct Coverage<'a, 'p> {
    facts: &'a Facts<'p>,
    code: &'a [Node<'p>],
    trace: &'a Trace<'p>,
    varies_in_launch: &'a dyn Fn(&Atom) -> bool,
    dominance: Dominance,
    /// This many outer loops run in no order, so their earlier iterations cover nothing.
    unordered: usize,
}

impl<'a, 'p> Coverage<'a, 'p> {
    /// `trace` is that of `code`.
    pub fn new(
        facts: &'a Facts<'p>,
        code: &'a [Node<'p>],
        trace: &'a Trace<'p>,
        varies_in_launch: &'a dyn Fn(&Atom) -> bool,
        unordered: usize,
    ) -> Self {
        let dominance = Dominance::new(facts, code);
        Coverage { facts, code, trace, varies_in_launch, dominance, unordered }
    }

    /// Proves it for all the reads among `accesses` that are not `exempt`.
    pub fn of(
        &self,
        accesses: &[&Access<'p>],
        exempt: &dyn Fn(&Access<'p>) -> bool,
    ) -> Option<Covered> {
        let reads = accesses.iter().enumerate().filter(|(_, it)| !it.writes && !exempt(it));
        // What covers a read also covers a later one in the same place.
        let reads = reads
            .unique_by(|(_, it)| (&it.address, &it.bytes, &it.context.loops, &it.context.branches));
        let conditions = reads.map(|(at, _)| self.read(accesses, at));
        let conditions = conditions.collect::<Option<Vec<_>>>().or_else(|| {
            let places = accesses.iter().map(|access| access.expr.id).collect();
            paths::are_covered(self.facts, self.code, self.unordered, &places).then(Vec::new)
        })?;
        Some(Covered { conditions: conditions.into_iter().flatten().unique().collect() })
    }

    fn read(&self, accesses: &[&Access<'p>], at: usize) -> Option<Vec<Poly>> {
        let read = accesses[at];
        let is_candidate = |write: &&&Access| {
            write.writes && write.exact && write.address.root == read.address.root
        };
        let is_one_object = read.address.root.is_definite();
        let earlier = accesses[..at].iter().filter(is_candidate).filter(|_| is_one_object);
        let earlier = earlier.filter(|write| self.dominance.holds(self.trace, write, read));
        let earlier = merged(earlier.copied());
        let mut proofs = Vec::new();
        for conditions in
            earlier.iter().filter_map(|it| witness(self.trace, self.varies_in_launch, it, read))
        {
            if conditions.is_empty() {
                return Some(conditions);
            }
            proofs.push(conditions);
        }
        let all = merged(accesses.iter().filter(is_candidate).filter(|_| is_one_object).copied());
        let intervals = (earlier.iter().filter_map(|write| self.interval(write, read, None)))
            .chain(all.iter().flat_map(|write| self.of_earlier_iterations(write, read)));
        let intervals = intervals.unique().take(MOST_INTERVALS).collect_vec();
        let is_chained = self.spans_of(read).iter().any(|span| self.chain(&intervals, span));
        let fails = |it: &Poly| it.with_variables_at(SAMPLE).as_constant().is_some_and(|it| it < 0);
        let best = proofs.into_iter().min_by_key(|conditions| conditions.iter().any(fails));
        is_chained.then(Vec::new).or(best)
    }

    /// The bytes of a read, and the whole of a declared object, in which it must lie.
    fn spans_of(&self, read: &Access) -> Vec<(Poly, Poly)> {
        let Address { root, offset } = &read.address;
        let size = if let Root::Object(var) = root {
            let ty = &self.facts.program[*var].ty;
            self.facts.program.size_of(ty).filter(|_| !self.facts.program.has_tunable_length(ty))
        } else {
            None
        };
        let whole = size.map(|size| (Poly::default(), Poly::constant(size.into())));
        read.exact
            .then(|| (offset.clone(), offset + &read.bytes))
            .into_iter()
            .chain(whole)
            .collect()
    }

    fn of_earlier_iterations(&self, write: &Access, read: &Access) -> Vec<(Poly, Poly)> {
        let loops = write.context.loops.iter().skip(self.unordered).filter(|_| write.context.sure);
        let common = loops.filter(|id| read.context.loops.contains(id));
        common.filter_map(|id| self.interval(write, read, Some(*id))).collect()
    }

    /// The bytes that a write fills without a gap before `read`: in the loops that only it stands
    /// in, or else in the iterations of `running` so far.
    fn interval(
        &self,
        write: &Access,
        read: &Access,
        running: Option<LoopId>,
    ) -> Option<(Poly, Poly)> {
        let loops = write.context.loops.iter().copied();
        let own = loops.skip_while(|id| Some(*id) != running && read.context.loops.contains(id));
        let (start, sweeps) = sweeps(self.trace, write, &own.collect_vec())?;
        let mut length = write.bytes.clone();
        for (id, step, trips) in sweeps.into_iter().rev() {
            // Two negative counts would make a positive length.
            (step == length && step.as_constant() > Some(0)).then_some(())?;
            let so_far = (Some(id) == running).then(|| Poly::atom(Atom::Counter(id)));
            length = &length * so_far.as_ref().unwrap_or(trips);
        }
        Some((start.clone(), &start + &length))
    }

    fn chain(&self, intervals: &[(Poly, Poly)], (low, high): &(Poly, Poly)) -> bool {
        let level = Level {
            trace: self.trace,
            loops: &[],
            is_free: self.varies_in_launch,
            varies_in_launch: self.varies_in_launch,
            trusts_pitches: false,
        };
        let is_at_most = |a: &Poly, b: &Poly| level.at_launch(vec![b - a]) == Some(Vec::new());
        let (mut ends, mut rest) = (vec![low], intervals.iter().collect_vec());
        while let Some(end) = ends.pop() {
            for (_, next) in rest.extract_if(.., |(start, _)| is_at_most(start, end)) {
                if is_at_most(high, next) {
                    return true;
                }
                ends.push(next);
            }
        }
        false
    }
}

/// Makes one write of those that set adjacent bytes together, as to the members of a struct.
fn merged<'a, 'p: 'a>(writes: impl Iterator<Item = &'a Access<'p>>) -> Vec<Access<'p>> {
    let start = |write: &Access| write.address.offset.constant_term();
    let mut alike = IndexMap::<_, Vec<&Access>, FxBuildHasher>::default();
    for write in writes {
        let (moving, it) = (&write.address.offset + -start(write), &write.context);
        alike.entry((moving, &it.loops, &it.branches, it.sure)).or_default().push(write);
    }
    let runs = |writes: Vec<&'a Access<'p>>| {
        let mut runs: Vec<Access<'p>> = Vec::new();
        for next in writes.into_iter().sorted_by_key(|it| start(it)) {
            if !runs.last_mut().is_some_and(|run| run.absorb(next)) {
                runs.push(next.clone());
            }
        }
        runs
    };
    alike.into_values().flat_map(runs).collect()
}

/// Values that must not be negative for `write`, which comes earlier, to cover `read` within one
/// iteration of the loops around both.
pub fn conditions(
    trace: &Trace,
    varies_in_launch: &dyn Fn(&Atom) -> bool,
    write: &Access,
    read: &Access,
) -> Option<Vec<Poly>> {
    let comes_first =
        write.context.sure_in_branch && read.context.branches.starts_with(&write.context.branches);
    (comes_first && write.exact && write.address.root == read.address.root).then_some(())?;
    witness(trace, varies_in_launch, write, read)
}

fn witness(
    trace: &Trace,
    varies_in_launch: &dyn Fn(&Atom) -> bool,
    write: &Access,
    read: &Access,
) -> Option<Vec<Poly>> {
    read.exact.then_some(())?;
    let own: Vec<LoopId> =
        write.context.loops.iter().copied().filter(|id| !read.context.loops.contains(id)).collect();
    let (start, sweeps) = sweeps(trace, write, &own)?;
    let (mut distance, mut needs) = (&read.address.offset - &start, Vec::new());
    for (_, step, trips) in sweeps {
        let iteration;
        (iteration, distance) = divide(&distance, &step);
        needs.extend([&(trips - &iteration) + -1, iteration]);
    }
    needs.extend([&(&write.bytes - &read.bytes) - &distance, distance]);
    Level { trace, loops: &own, is_free: varies_in_launch, varies_in_launch, trusts_pitches: false }
        .at_launch(needs)
}

/// A loop, with a write's step in it and its trip count.
type Sweep<'a> = (LoopId, Poly, &'a Poly);

/// Where a write starts, and how it moves in its `own` loops, the largest step first.
fn sweeps<'a>(trace: &'a Trace, write: &Access, own: &[LoopId]) -> Option<(Poly, Vec<Sweep<'a>>)> {
    let varies = |atom: &Atom| {
        matches!(atom, Atom::Counter(id) if own.contains(id))
            || matches!(atom, Atom::Unknown(it) if own.iter().any(|id| trace[*id].unknowns.contains(it)))
    };
    let (mut start, mut sweeps) = (write.address.offset.clone(), Vec::new());
    for id in own {
        let step;
        (step, start) = start.linear_in(&Atom::Counter(*id))?;
        sweeps.push((*id, step, trace[*id].trips.as_ref()?));
    }
    let parts = sweeps.iter().flat_map(|(_, step, trips)| [step, trips]);
    let is_steady = !parts.chain([&start, &write.bytes]).any(|part| part.mentions(&varies));
    let largest_first = sweeps
        .into_iter()
        .sorted_by_key(|(_, step, _)| (step.degree(), step.common_factor()))
        .rev();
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
