//! Proves that different iterations of a loop never touch the same memory.
//!
//! Write an offset as `c * k + small + big`, where `k`
//! counts iterations, `small` spans no more than `c`, and `big` is a multiple of some stride that is
//! at least all that `c * k + small` spans. Then two offsets are equal only for equal `k`. Strides
//! are often known only at launch, so the proof may rest on conditions to check there.

use std::ops::Range;

use itertools::Itertools;

use super::bounds::{Bounds, sign};
use super::poly::{Atom, Op, Poly, gcd};
use super::skipped::Skipped;
use super::symbolic::{Access, Address, LoopId, Trace};
use crate::ir::BinaryOp;

const LEAST_PLAUSIBLE_SIZE: i128 = 8;
const HEAVIEST_TO_SPLIT: usize = 40;
const LONGEST_MEMBER: i128 = 32;
/// Half of the values of a 32-bit subscript.
const HALF_TURN: i128 = 1 << 31;

/// Loops whose iterations with the same number would run on the same thread.
pub struct Level<'a, 'p> {
    pub trace: &'a Trace<'p>,
    pub loops: &'a [LoopId],
    /// The atoms that two conflicting accesses need not agree on.
    pub is_free: &'a dyn Fn(&Atom) -> bool,
    /// The atoms that cannot be computed at launch.
    pub varies_in_launch: &'a dyn Fn(&Atom) -> bool,
    /// A proof may count on a pitch being at least the product of two other sizes. That suits code
    /// which has no kernel without the proof.
    pub trusts_pitches: bool,
}

/// An access as `step * k + rest`, for `k` below `trips`.
struct Split {
    step: Option<Poly>,
    rest: Poly,
    bytes: Poly,
    trips: Option<Poly>,
    skipped: Skipped,
}

impl Level<'_, '_> {
    /// Values that must not be negative for `a` and `b`, through one pointer, to meet only in
    /// iterations with the same number. An access outside the loops counts as one of iteration 0.
    pub fn conditions(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        self.have_one_pointer(a, b).then(|| self.offsets_meet_alike(a, b))?
    }

    /// The same for accesses that must never meet at all.
    pub fn disjoint(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        self.have_one_pointer(a, b).then(|| self.offsets_lie_apart(a, b))?
    }

    /// Like [`Level::disjoint`], also for those that keep to different columns of rows with one pitch.
    pub fn in_other_columns(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let columns = |access: &Access, pitch: &Poly| {
            let column = remainder(&access.address.offset, pitch);
            Some((bounds.lowest(&column)?, bounds.highest(&(&column + &access.bytes))?))
        };
        let in_order = |(pitch, [left, right]): (Poly, [&Access; 2])| {
            let (left, right) = (columns(left, &pitch)?, columns(right, &pitch)?);
            self.at_launch(vec![&right.0 - &left.1, &magnitude(&pitch) - &(&right.1 - &left.0)])
        };
        let pitches =
            self.strides(&a.address.offset).into_iter().filter(|_| self.have_one_pointer(a, b));
        let proofs = pitches.cartesian_product([[a, b], [b, a]]).filter_map(in_order);
        self.disjoint(a, b).or_else(|| proofs.min_by_key(|conditions| doubt(conditions)))
    }

    /// Either of the two, for accesses that meet only if they do in each of their dimensions.
    pub fn in_any_dimension(&self, a: &[Access], b: &[Access], never: bool) -> Option<Vec<Poly>> {
        let prove = if never { Self::offsets_lie_apart } else { Self::offsets_meet_alike };
        let proofs = a.iter().zip(b).filter_map(|(a, b)| prove(self, a, b));
        (a.len() == b.len()).then(|| proofs.min_by_key(|conditions| doubt(conditions)))?
    }

    pub(super) fn have_one_pointer(&self, a: &Access, b: &Access) -> bool {
        let root = &a.address.root;
        a.exact
            && b.exact
            && *root == b.address.root
            && root.is_definite()
            && !root.mentions(self.is_free)
    }

    fn offsets_meet_alike(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        if are_other_fields(self.trace, a, b) {
            return Some(Vec::new());
        }
        if let Some((plain, needs)) = self.unwrapped([a, b]) {
            return Some([self.offsets_meet_alike(&plain[0], &plain[1])?, needs].concat());
        }
        let (first, second) = (self.split(a)?, self.split(b)?);
        let step = match (&first.step, &second.step) {
            (Some(x), Some(y)) if x != y => {
                let crossing =
                    || self.cross_once(&first, &second).or(self.cross_once(&second, &first));
                let pitch = [x, y].into_iter().filter(|it| !it.is_zero()).exactly_one().ok();
                let in_other_rows = || self.in_other_rows(a, b, &magnitude(pitch?));
                return self.offsets_never_meet(a, b).or_else(crossing).or_else(in_other_rows);
            }
            (Some(step), _) | (_, Some(step)) if step.is_zero() => {
                return self.offsets_never_meet(a, b);
            }
            (Some(step), _) | (_, Some(step)) => step,
            (None, None) => return Some(Vec::new()),
        };
        let proof = self.best_proof(step, [&first, &second]);
        if proof.as_ref().is_some_and(Vec::is_empty) {
            return proof;
        }
        let by_planes =
            (proof.is_none() || self.differ_by_own_size(a, b)).then(|| self.in_other_planes(a, b));
        self.offsets_never_meet(a, b)
            .or_else(|| self.differ_in_colour([a, b], step, [&first, &second]))
            .or_else(|| either_proof(proof, by_planes.flatten()))
            .or_else(|| self.offsets_lie_apart(a, b))
    }

    /// Of the proofs by every stride, that which is least likely to fail.
    fn best_proof(&self, step: &Poly, splits @ [first, second]: [&Split; 2]) -> Option<Vec<Poly>> {
        // Constant subscripts of an outer dimension, as in `u[0][i]` and `u[1][i]`, differ by its pitch.
        let apart = &first.rest - &second.rest;
        let planes = apart.as_constant().filter(|it| *it != 0).map(|it| Poly::constant(it.abs()));
        let strides = splits.into_iter().flat_map(|split| self.strides(&split.rest)).collect_vec();
        // So do `u[2 * k][i]` and `u[2 * k + 1][i]`, whose pitch is a fraction of the stride of `k`.
        let is_fraction = |pitch: &Poly| {
            strides.iter().any(|it| it.divided_by(pitch).and_then(|it| it.as_constant()) > Some(1))
        };
        let pitches = apart.terms().filter(|(atoms, _)| !atoms.is_empty());
        let pitches = pitches.map(|(atoms, by)| Poly::from_terms([(atoms.to_vec(), by.abs())]));
        let strides =
            strides.iter().cloned().chain(planes).chain(pitches.filter(is_fraction)).unique();
        let mut proofs = Vec::new();
        for stride in [None].into_iter().chain(strides.map(Some)) {
            match self.prove(step, splits, stride) {
                Some(conditions) if conditions.is_empty() => return Some(conditions),
                other => proofs.extend(other),
            }
        }
        // A condition that holds only for a single iteration looks simple, and nearly always fails.
        let is_idle = |need: &Poly| {
            first.trips.iter().any(|trips| (need + trips).as_constant().is_some_and(|it| it <= 1))
        };
        proofs.into_iter().min_by_key(|needs| (needs.iter().any(is_idle), doubt(needs)))
    }

    /// Adjacent rows of a red-black sweep. They can meet only in iterations that are one apart, and
    /// there one has the even columns and the other the odd ones.
    fn differ_in_colour(
        &self,
        [a, b]: [&Access; 2],
        step: &Poly,
        splits: [&Split; 2],
    ) -> Option<Vec<Poly>> {
        let shift = (&splits[1].rest - &splits[0].rest).divided_by(step)?.as_constant()?;
        let id = *a.context.loops.iter().find(|id| self.loops.contains(id))?;
        (shift.abs() == 1 && b.context.loops.contains(&id) && a.bytes == b.bytes).then_some(())?;
        let (counter, bytes) = (Atom::Counter(id), a.bytes.as_constant()?);
        let earlier = |it: &Atom| (*it == counter).then(|| &Poly::atom(it.clone()) + -shift);
        let varies = |it: &Atom| *it != counter && it.mentions(self.is_free);
        let [own, other] = [a, b].map(|it| modulo_two_elements(&it.address.offset, bytes));
        let distance =
            modulo_two_elements(&(&own - &other.substitute(&earlier)), bytes).as_constant()?;
        (distance == bytes && !own.atoms().chain(other.atoms()).any(varies)).then_some(())?;
        let longer = Split {
            trips: Some(splits[0].trips.as_ref()? + 1),
            rest: splits[0].rest.clone(),
            bytes: a.bytes.clone(),
            step: None,
            skipped: Skipped::default(),
        };
        self.best_proof(step, [&longer, &longer])
    }

    /// Two accesses without the wrapping of their subscripts, and what it takes for them to meet
    /// only where these do: the subscripts must lie nearer than any that wrap to the same value.
    fn unwrapped<'p>(&self, accesses: [&Access<'p>; 2]) -> Option<([Access<'p>; 2], Vec<Poly>)> {
        let take_apart = |access: &Access| {
            let is_wrapped = |atom: &&Atom| {
                matches!(atom, Atom::Op(Op::Wrap(int), ..) if int.bytes == 4)
                    && atom.mentions(self.is_free)
            };
            let atom = access.address.offset.atoms().find(is_wrapped)?;
            let (Atom::Op(_, index, _), (pitch, rest)) =
                (atom, access.address.offset.linear_in(atom)?)
            else {
                return None;
            };
            access.bytes.as_constant()?;
            (!rest.mentions(self.is_free)).then_some((
                (**index).clone(),
                pitch.as_constant()?,
                rest,
            ))
        };
        let [(a, pitch, rest), (b, other_pitch, other_rest)] =
            [take_apart(accesses[0])?, take_apart(accesses[1])?];
        (pitch == other_pitch && (&rest - &other_rest).as_constant()?.abs() < HALF_TURN / 2)
            .then_some(())?;
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let room = |high: &Poly, low: &Poly| {
            Some(&(&bounds.lowest(low)? - &bounds.highest(high)?) + HALF_TURN)
        };
        let needs = self.at_launch(vec![room(&a, &b)?, room(&b, &a)?])?;
        let plain = |access: &Access<'p>, offset: Poly| Access {
            address: Address { offset, ..access.address.clone() },
            ..access.clone()
        };
        let (a, b) = (&(&a * pitch) + &rest, &(&b * pitch) + &other_rest);
        Some(([plain(accesses[0], a), plain(accesses[1], b)], needs))
    }

    /// A row and a column, as in `m[i][j]` and `m[j][i]`. Both pass one element in the same
    /// iteration, and the row ends before the column's next element on either side of that.
    fn cross_once(&self, row: &Split, column: &Split) -> Option<Vec<Poly>> {
        let (near, far) = (row.step.as_ref()?, column.step.as_ref()?);
        let bytes = row.bytes.as_constant()?.max(column.bytes.as_constant()?);
        let is_fixed = [&row.rest, &column.rest].iter().all(|rest| !rest.mentions(self.is_free));
        (is_fixed && near.as_constant()? >= bytes && !(far - near).is_zero()).then_some(())?;
        let first = (&column.rest - &row.rest).divided_by(&(far - near))?;
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let last = &(&first + &bounds.highest(row.trips.as_ref()?)?) + -1;
        let room = far + -bytes;
        self.at_launch(vec![&room + &(near * &first), &room - &(near * &last)])
    }

    /// One access surely lies in earlier rows than the other, if a row of `pitch` bytes holds the columns of both.
    fn in_other_rows(&self, a: &Access, b: &Access, pitch: &Poly) -> Option<Vec<Poly>> {
        pitch.as_constant().is_none().then_some(())?;
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let before = |early: &Access, late: &Access| {
            let [(row, column), (later_row, later_column)] =
                [early, late].map(|it| it.address.offset.long_division(pitch));
            let rows_between = &(&bounds.lowest(&later_row)? - &bounds.highest(&row)?) + -1;
            (sign(&rows_between) == Some(true)).then_some(())?;
            let width =
                &bounds.highest(&(&column + &early.bytes))? - &bounds.lowest(&later_column)?;
            self.at_launch(vec![pitch - &width, pitch.clone()])
        };
        before(a, b).or_else(|| before(b, a))
    }

    /// Whether only a size parts them of which no loop tells if it reaches within a row or beyond.
    fn differ_by_own_size(&self, a: &Access, b: &Access) -> bool {
        let strides = a.address.offset.terms().filter(|(atoms, _)| atoms.iter().any(is_counter));
        let counts = self.trace.loops.iter().flat_map(|it| &it.trips).flat_map(Poly::atoms);
        let known = strides.flat_map(|(atoms, _)| atoms).chain(counts).collect_vec();
        let apart = &a.address.offset - &b.address.offset;
        let is_own =
            |it: &Atom| matches!(it, Atom::Var(_) | Atom::Load(..)) && !known.contains(&it);
        !apart.mentions(self.is_free) && apart.atoms().any(is_own)
    }

    /// They lie a size apart that may be the pitch of an outer dimension, as in `a[plane + at]`.
    fn in_other_planes(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let offsets = [a, b].map(|it| &it.address.offset);
        let has_rows = offsets[0].atoms().filter(|it| is_counter(it)).unique().count() > 1;
        // In `a[i] = a[i - k]`, the size is more likely the distance of a dependence.
        let is_likely = |pitch: &Poly| {
            let is_added = |it: &&Poly| it.long_division(pitch).0.constant_term() >= 0;
            (a.writes && b.writes) || (has_rows && offsets.iter().all(is_added))
        };
        let apart = offsets[0] - offsets[1];
        let terms = apart.terms().map(|(atoms, by)| Poly::from_terms([(atoms.to_vec(), by)]));
        let element = |pitch: Poly| {
            let bytes = gcd(pitch.common_factor(), a.bytes.as_constant()?);
            Some(&magnitude(&pitch).divided_by(&Poly::constant(pitch.common_factor()))? * bytes)
        };
        let pitches = terms.chain([apart.clone()]).filter(|it| !it.is_zero()).filter_map(element);
        let pitches = pitches.filter(|it| !it.mentions(self.varies_in_launch) && is_likely(it));
        pitches.filter_map(|it| self.in_other_rows(a, b, &it)).min_by_key(|needs| doubt(needs))
    }

    fn offsets_never_meet(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let is_apart = are_other_fields(self.trace, a, b) || self.gaps(a, b).iter().any(is_natural);
        is_apart.then(Vec::new)
    }

    /// The same, or with the condition that some sizes are not negative, as for two rows of a matrix.
    fn offsets_lie_apart(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        let sizes = |gap: Poly| {
            let sizes = gap.atoms().filter(|it| !is_counter(it)).unique();
            let sizes = sizes.cloned().map(Poly::atom).collect_vec();
            let is_known = |it: &Poly| !it.mentions(self.varies_in_launch);
            (gap.terms().all(|(_, factor)| factor > 0) && sizes.iter().all(is_known))
                .then_some(sizes)
        };
        self.offsets_never_meet(a, b).or_else(|| self.gaps(a, b).into_iter().find_map(sizes))
    }

    /// The least distance from the end of one access to the start of the other, in either order.
    fn gaps(&self, a: &Access, b: &Access) -> Vec<Poly> {
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let gap = |(low, high): (&Access, &Access)| {
            let end = bounds.highest(&(&low.address.offset + &low.bytes))?;
            Some(&bounds.lowest(&high.address.offset)? - &end)
        };
        [(a, b), (b, a)].into_iter().filter_map(gap).collect()
    }

    /// What it takes for all of one access to lie below all of another, as a pivot's row lies below the
    /// rows that it updates. This can fail for accesses that never meet, so it is the last resort.
    pub fn one_below_other(&self, a: &Access, b: &Access) -> Option<Vec<Poly>> {
        self.have_one_pointer(a, b).then_some(())?;
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let move_alike = self.split(a)?.step == self.split(b)?.step;
        let gap = |(low, high): (&Access, &Access)| {
            let end = bounds.highest(&(&low.address.offset + &low.bytes))?;
            let gap = self.at_launch(vec![&bounds.lowest(&high.address.offset)? - &end])?.pop()?;
            // Otherwise `a[i - k]` would wait for a `k` that is as large as the array.
            (!move_alike || gap.constant_term() >= 0).then_some(gap)
        };
        let gaps = [(a, b), (b, a)].into_iter().filter_map(gap);
        Some(vec![gaps.reduce(|a, b| Poly::op(Op::Max, a, b))?])
    }

    fn split(&self, access: &Access) -> Option<Split> {
        let (offset, bytes) = (&access.address.offset, access.bytes.clone());
        let Some(&id) = access.context.loops.iter().find(|id| self.loops.contains(id)) else {
            return Some(Split {
                step: None,
                rest: offset.clone(),
                bytes,
                trips: Some(Poly::constant(1)),
                skipped: Skipped::default(),
            });
        };
        // The rest may still hide the counter, as in `(i + 1) % 2`. It is bounded like any other part.
        let (step, rest) = offset.factor_out(&Atom::Counter(id))?;
        (!step.mentions(self.is_free)).then(|| Split {
            step: Some(step),
            rest,
            bytes,
            trips: self.trace[id].trips.clone(),
            skipped: Skipped::of(self.trace, access),
        })
    }

    /// What may be the length of a row: the coefficient of any atom in `rest`.
    fn strides(&self, rest: &Poly) -> Vec<Poly> {
        let strides = rest.atoms().unique().filter_map(|atom| Some(rest.factor_out(atom)?.0));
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
            let end = &small + &split.bytes;
            let rise = split.skipped.margins(self.trace, &small, self.is_free)[0];
            let fall = split.skipped.margins(self.trace, &end, self.is_free)[1];
            ends.push((&bounds.lowest(&small)? + rise, &bounds.highest(&end)? + -fall));
        }
        let [(low_a, high_a), (low_b, high_b)] = <[_; 2]>::try_from(ends).ok()?;
        // How far either reaches past the other's start.
        let width = Poly::op(Op::Max, &high_a - &low_b, &high_b - &low_a);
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
    pub(super) fn at_launch(&self, needs: Vec<Poly>) -> Option<Vec<Poly>> {
        let bounds = Bounds { trace: self.trace, is_free: self.varies_in_launch };
        let mut open = Vec::new();
        for need in needs {
            let least = bounds.lowest(&need)?;
            match least.as_constant() {
                Some(value) if value < 0 => return None,
                Some(_) => {}
                None => open.push(reduced(&least)),
            }
        }
        let is_plausible = |it: &Poly| {
            let condition = reduced(&self.in_trip_counts(it));
            is_plausible(&condition, self.trusts_pitches) || self.fits_short_row(&condition)
        };
        open.iter().all(is_plausible).then_some(open)
    }

    /// Whether it only asks that an inner loop keep within a few components, as in `x[3 * i + k]`.
    fn fits_short_row(&self, condition: &Poly) -> bool {
        let count = &-condition + condition.constant_term();
        let limits = |id: &LoopId| {
            let mut sizes = self.trace[*id].trips.iter().flat_map(Poly::atoms);
            sizes.any(|size| count.atoms().contains(size))
        };
        condition.constant_term() >= 2
            && !self.loops.iter().any(limits)
            && self.trace.loops.iter().any(|it| it.trips.as_ref() == Some(&count))
    }

    /// The condition with `end - first` of any loop as one size, which is as large as any other.
    fn in_trip_counts(&self, condition: &Poly) -> Poly {
        let factor = |of: &Poly, atom: &Atom| of.linear_in(atom).and_then(|it| it.0.as_constant());
        let counts = self.trace.loops.iter().flat_map(|it| &it.trips);
        counts.fold(condition.clone(), |condition, trips| {
            let side = |sign| trips.atoms().filter(move |it| factor(trips, it) == Some(sign));
            let Some((first, end)) = side(-1).zip(side(1)).next() else { return condition };
            match factor(&condition, first).zip(factor(&condition, end)) {
                Some((up, down)) if up > 0 && up + down <= 0 => {
                    condition.substitute(&|atom| (atom == first).then(Poly::default))
                }
                Some(_) | None => condition,
            }
        })
    }
}

/// An offset without its multiples of two elements. There `x % 2` and `x & 1` are as good as `x`.
fn modulo_two_elements(offset: &Poly, bytes: i128) -> Poly {
    let term = |(atoms, factor): (&[Atom], i128)| match atoms {
        [Atom::Op(Op::C(op), value, by)] if factor % bytes == 0 && takes_parity(*op, by) => {
            &**value * factor
        }
        _ => Poly::from_terms([(atoms.to_vec(), factor)]),
    };
    let plain = offset.terms().map(term).fold(Poly::default(), |sum, it| &sum + &it);
    Poly::from_terms(plain.terms().map(|(atoms, it)| (atoms.to_vec(), it.rem_euclid(2 * bytes))))
}

fn takes_parity(op: BinaryOp, by: &Poly) -> bool {
    matches!((op, by.as_constant()), (BinaryOp::Rem, Some(2)) | (BinaryOp::BitAnd, Some(1)))
}

/// The same condition with the smallest coefficients.
fn reduced(condition: &Poly) -> Poly {
    let moving = condition + -condition.constant_term();
    let factor = moving.common_factor();
    &moving.divided_by(&Poly::constant(factor)).unwrap_or(moving)
        + condition.constant_term().div_euclid(factor)
}

/// A condition that only tiny sizes meet would hide a dependence, and cost the other loops theirs.
fn is_plausible(condition: &Poly, trusts_pitches: bool) -> bool {
    let holds = |case: &Poly| {
        case.as_constant()
            .map_or_else(|| is_plausible(&reduced(case), trusts_pitches), |it| it >= 0)
    };
    if let Some(both) = cases(condition, [Op::Max, Op::Min]) {
        return both.iter().all(holds);
    }
    if let Some(either) = either_case(condition) {
        return either.iter().any(holds);
    }
    let top = condition.partition(|atoms, _| atoms.len() == condition.degree()).0;
    let steepest = top.terms().map(|(_, factor)| factor.abs()).max().unwrap_or(1);
    let is_pitch = |(atoms, factor): (&[Atom], i128)| {
        factor > 0 && matches!(atoms, [pitch] if top.atoms().all(|it| it != pitch))
    };
    top.terms().any(|(_, factor)| factor > 0)
        || condition.constant_term() / steepest >= LEAST_PLAUSIBLE_SIZE
        || (trusts_pitches && condition.degree() == 2 && condition.terms().any(is_pitch))
}

/// Whether it is never negative. Where it subtracts a minimum or adds a maximum, one operand can show that.
fn is_natural(value: &Poly) -> bool {
    sign(value) == Some(true) || either_case(value).is_some_and(|it| it.iter().any(is_natural))
}

/// Two values of which it is the greater. Each extreme doubles the cases, so a large value has none.
fn either_case(value: &Poly) -> Option<[Poly; 2]> {
    cases(value, [Op::Min, Op::Max]).filter(|_| value.weight() <= HEAVIEST_TO_SPLIT)
}

/// The value with each operand in the place of a term that is such an extreme.
fn cases(value: &Poly, [subtracted, added]: [Op; 2]) -> Option<[Poly; 2]> {
    value.terms().find_map(|(atoms, factor)| match atoms {
        [atom @ Atom::Op(op, a, b)] if *op == if factor < 0 { subtracted } else { added } => {
            let rest = value - &(&Poly::atom(atom.clone()) * factor);
            Some([a, b].map(|side| &rest + &(&**side * factor)))
        }
        _ => None,
    })
}

fn is_counter(atom: &Atom) -> bool {
    matches!(atom, Atom::Counter(_))
}

/// What holds if the conditions of either proof do.
fn either_proof(a: Option<Vec<Poly>>, b: Option<Vec<Poly>>) -> Option<Vec<Poly>> {
    let least = |needs: Vec<Poly>| needs.into_iter().reduce(|a, b| Poly::op(Op::Min, a, b));
    match (a, b) {
        (Some(a), Some(b)) if a != b => {
            Some(least(a).zip(least(b)).map(|(a, b)| Poly::op(Op::Max, a, b)).into_iter().collect())
        }
        (a, b) => a.or(b),
    }
}

/// Orders proofs by how likely they are to fail at launch.
fn doubt(conditions: &[Poly]) -> (Option<usize>, std::cmp::Reverse<Option<i128>>) {
    (
        conditions.iter().map(Poly::weight).max(),
        std::cmp::Reverse(conditions.iter().map(Poly::constant_term).min()),
    )
}

/// Whether two accesses lie in different parts of the elements of an array.
pub fn are_other_fields(trace: &Trace, a: &Access, b: &Access) -> bool {
    let (Some((pitch_a, in_a)), Some((pitch_b, in_b))) = (field_of(trace, a), field_of(trace, b))
    else {
        return false;
    };
    let element = gcd(pitch_a, pitch_b);
    let gap = (in_b.start - in_a.start).checked_rem_euclid(element);
    gap.is_some_and(|gap| in_a.end - in_a.start <= gap && in_b.end - in_b.start <= element - gap)
}

/// What the distance between an access's elements is a multiple of, and its bytes in the first.
/// A short loop may walk through a member that is an array.
fn field_of(trace: &Trace, access: &Access) -> Option<(i128, Range<i128>)> {
    let bytes = access.bytes.as_constant()?;
    let stays_inside = |atoms: &[Atom], factor: i128| match atoms {
        [Atom::Counter(id)] => {
            let trips = trace[*id].trips.as_ref().and_then(Poly::as_constant);
            factor.abs() <= bytes
                && trips.is_some_and(|trips| (1..=LONGEST_MEMBER).contains(&trips))
        }
        other => other.is_empty(),
    };
    let (inside, moving) = access.address.offset.partition(stays_inside);
    let bounds = Bounds { trace, is_free: &Atom::varies };
    let [low, high] =
        [bounds.lowest(&inside)?, bounds.highest(&inside)?].map(|it| it.as_constant());
    Some((moving.common_factor(), low?..high? + bytes))
}

/// The size of a stride. Sizes are positive as a rule, and a condition fails if one is not.
pub(super) fn magnitude(stride: &Poly) -> Poly {
    let leading = stride.terms().max_by_key(|(atoms, _)| atoms.len());
    if leading.is_some_and(|(_, factor)| factor < 0) { -stride } else { stride.clone() }
}

/// `offset` less a multiple of `stride`, as near to zero as can be told.
pub(super) fn remainder(offset: &Poly, stride: &Poly) -> Poly {
    let rest = offset.long_division(stride).1;
    match stride.as_constant().map(i128::abs) {
        Some(size) if size > 0 => {
            let constant = rest.constant_term();
            &rest + ((constant + size / 2).rem_euclid(size) - size / 2 - constant)
        }
        _ => rest,
    }
}
