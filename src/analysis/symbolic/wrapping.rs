//! Keeps polynomials exact where C wraps or narrows.
//!
//! A value that is not proven to fit its type becomes an [`Op::Wrap`] atom. That is always right,
//! but hides the value's shape. So where a value becomes an offset or a loop's limit, the atom is
//! taken off again if the caller can test, before the code runs, that it changes nothing.
//!
//! Those who read a trace compute in `long`. An atom of an unsigned 64-bit type therefore stands
//! for its bits as a `long`, and the true value is that atom wrapped.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ranges::Interval;
use super::{Assumption, Evaluator, Tests};
use crate::analysis::bounds::Bounds;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::{BinaryOp, IntType, Type};

/// A larger factor belongs to a hash, or stands for a negative one.
const LARGEST_STRIDE: u128 = 1 << 30;
/// The same in the dividend of a quotient, and for its divisor.
const LARGEST_SCALE: i128 = 1 << 16;
/// An offset with a larger factor than this overflows a `long` within a few iterations.
const LARGEST_PITCH: u128 = 1 << 48;
/// No memory has so many elements.
const FARTHEST: i128 = 1 << 48;
const LONGEST_TEST: usize = 16;

/// The unknowns that a question has been asked of. Both bounds of one may name the one before it, so
/// asking again would double the time with each.
type Seen = FxHashSet<u32>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    Proof,
    ProofOrTest,
}

impl Evaluator<'_, '_> {
    /// Whether overflow in this type is defined.
    pub(super) fn wraps(&self, int: IntType) -> bool {
        !int.signed || int.bytes < 4 || self.signed_overflow_wraps
    }

    /// The result of a sum or a product in `ty`.
    pub(super) fn computed(&mut self, poly: Poly, ty: &Type) -> Poly {
        if let Type::Int(int) = ty
            && self.wraps(*int)
        {
            return self.wrapped(poly, *int);
        }
        poly
    }

    /// `poly` converted to `int`.
    pub(super) fn wrapped(&mut self, poly: Poly, int: IntType) -> Poly {
        if self.fits(&poly, int) {
            return poly;
        }
        let plain = poly.modulo(int);
        if plain != poly && self.fits(&plain, int) { plain } else { plain.wrapped(int) }
    }

    /// The value of a variable, a load or a constant of type `ty`.
    pub(super) fn stored(&mut self, atom: Atom, ty: &Type) -> Poly {
        let poly = Poly::atom(atom.clone());
        if matches!(atom, Atom::Constant(..) | Atom::Given(_) | Atom::Unknown(_)) {
            let (found, of_type) = (self.interval(&poly), Interval::of_stored(ty));
            let (low, high) = (found.low.max(of_type.low), found.high.min(of_type.high));
            self.intervals.insert(atom, Interval { low, high });
        }
        if *ty == Type::SIZE { self.wrapped(poly, IntType::SIZE) } else { poly }
    }

    /// A count of elements by which a pointer moves.
    pub(super) fn offset(&mut self, count: &Poly) -> Poly {
        // The host may read there before any test, and has no use for the shape of one element.
        let stays_exact = self.setting.tests != Tests::Any && !count.mentions(&Atom::varies);
        self.boundable(count, if stays_exact { Evidence::Proof } else { Evidence::ProofOrTest })
    }

    /// The same as [`Self::as_long`], for a value whose least and greatest will be computed.
    pub(super) fn boundable(&mut self, poly: &Poly, evidence: Evidence) -> Poly {
        let plain = self.as_long(poly, evidence);
        if self.has_tight_bounds(&plain, &mut Seen::default()) {
            plain
        } else {
            self.trace.unknown(None)
        }
    }

    /// A bound may come from a value that the code never uses, such as a limit of `LONG_MAX` in a
    /// minimum. Scaled to bytes, that would overflow.
    fn has_tight_bounds(&mut self, poly: &Poly, seen: &mut Seen) -> bool {
        poly.atoms().filter(|atom| atom.mentions(&Atom::varies)).unique().all(|atom| {
            if let Atom::Op(op @ (Op::Min | Op::Max), a, b) = atom {
                [(a, b), (b, a)].into_iter().all(|(slack, other)| {
                    let (low, high) = if *op == Op::Min { (other, slack) } else { (slack, other) };
                    self.has_tight_bounds(slack, seen)
                        && (!self.is_wide(slack) || self.is_near(low, high))
                })
            } else if let Atom::Op(Op::C(BinaryOp::Rem), _, divisor) = atom {
                let zero = Poly::default();
                !self.is_wide(divisor)
                    || (self.is_near(&zero, divisor) && self.is_near(divisor, &zero))
            } else if let Atom::Unknown(id) = atom
                && seen.insert(*id)
                && let Some((low, high)) = self.trace.unknowns[*id as usize].clone()
            {
                (self.has_tight_bounds(&low, seen) && self.has_tight_bounds(&high, seen))
                    && (!(self.is_wide(&low) || self.is_wide(&high)) || self.is_near(&low, &high))
            } else {
                true
            }
        })
    }

    /// Whether a bound of `poly` may be computed from a 64-bit value.
    pub(super) fn is_wide(&mut self, poly: &Poly) -> bool {
        self.is_wide_beside(poly, &mut Seen::default())
    }

    fn is_wide_beside(&mut self, poly: &Poly, seen: &mut Seen) -> bool {
        let is_wide = |atom: &Atom| {
            let Interval { low, high } = self.interval(&Poly::atom(atom.clone()));
            if !atom.mentions(&Atom::varies) {
                low < -FARTHEST || high > FARTHEST
            } else if let Atom::Op(Op::Min | Op::Max | Op::C(_), a, b) = atom {
                self.is_wide_beside(a, seen) || self.is_wide_beside(b, seen)
            } else if let Atom::Unknown(id) = atom {
                let bounds = self.trace.unknowns[*id as usize].clone().filter(|_| seen.insert(*id));
                bounds.is_some_and(|(low, high)| {
                    self.is_wide_beside(&low, seen) || self.is_wide_beside(&high, seen)
                })
            } else {
                false
            }
        };
        poly.constant_term().abs() > FARTHEST || poly.atoms().any(is_wide)
    }

    /// Whether `high` is not far above `low`, or at least not far from zero on its own side.
    pub(super) fn is_near(&mut self, low: &Poly, high: &Poly) -> bool {
        self.establishes(&(&(low - high) + FARTHEST))
            || [low + FARTHEST, &-high + FARTHEST]
                .iter()
                .zip([low, high])
                .all(|(need, side)| !self.is_wide(side) || self.establishes(need))
    }

    /// A value converted to `long`, in the form that a trace may hold.
    pub(super) fn as_long(&mut self, poly: &Poly, evidence: Evidence) -> Poly {
        let plain = poly.modulo(IntType::LONG);
        if plain.terms().any(|(atoms, by)| !atoms.is_empty() && by.unsigned_abs() > LARGEST_PITCH) {
            return self.trace.unknown(None);
        }
        self.unwrapped(&plain, evidence)
    }

    fn unwrapped(&mut self, poly: &Poly, evidence: Evidence) -> Poly {
        let mut plainer = FxHashMap::default();
        for atom in poly.atoms().unique() {
            if let Atom::Op(op, a, b) = atom {
                let value = match op {
                    Op::Wrap(int) => self.unwrapped_value(atom, a, *int, evidence),
                    Op::C(_) | Op::Min | Op::Max => self.unwrapped_op(*op, a, b, evidence),
                };
                plainer.insert(atom, value);
            }
        }
        if plainer.is_empty() {
            poly.clone()
        } else {
            poly.substitute(&|it| plainer.get(it).cloned())
        }
    }

    fn unwrapped_value(&mut self, atom: &Atom, inner: &Poly, int: IntType, by: Evidence) -> Poly {
        // Code that tests a value which may have wrapped expects that it does.
        let is_expected = self.known.iter().any(|fact| fact.mentions(&|other| other == atom));
        let evidence = if int.bytes < 4 || is_expected { Evidence::Proof } else { by };
        let inner = self.unwrapped(inner, evidence);
        // The value must also be one that a `long` holds.
        let is_proven = self.fits(&inner, int) && self.fits(&inner, IntType::LONG);
        if is_proven || (evidence == Evidence::ProofOrTest && self.assumes_fit(&inner, int)) {
            inner
        } else {
            inner.wrapped(int)
        }
    }

    fn unwrapped_op(&mut self, op: Op, a: &Poly, b: &Poly, evidence: Evidence) -> Poly {
        let for_left = if may_be_hash(op, a, b) { Evidence::Proof } else { evidence };
        let (a, b) = (self.unwrapped(a, for_left), self.unwrapped(b, evidence));
        // What varies is only ever bounded, and not computed.
        let exceeds_long = |side: &Poly| {
            let is_unsigned = |atom: &Atom| {
                matches!(atom, Atom::Op(Op::Wrap(IntType::SIZE), ..))
                    && !atom.mentions(&Atom::varies)
            };
            side.atoms().any(is_unsigned) || i64::try_from(side.constant_term()).is_err()
        };
        // A product that is shifted or scaled down again may pass the range of a `long` on the way.
        let is_scaled = a.terms().any(|(_, factor)| factor.unsigned_abs() > LARGEST_STRIDE)
            || (op == Op::C(BinaryOp::Shr) && a.degree() > 1);
        let overflows = matches!(op, Op::C(_)) && is_scaled && !self.fits(&a, IntType::LONG);
        match (exceeds_long(&a) || overflows, exceeds_long(&b)) {
            (false, false) => Poly::op(op, a, b),
            (true, false) if op == Op::C(BinaryOp::Rem) && !b.mentions(&Atom::varies) => {
                self.trace.unknown(Some((Poly::default(), &b + -1)))
            }
            (true, _) | (_, true) => self.trace.unknown(None),
        }
    }

    fn assumes_fit(&mut self, poly: &Poly, int: IntType) -> bool {
        let is_plausible = poly.terms().all(|(_, factor)| factor.unsigned_abs() <= LARGEST_STRIDE);
        let is_guarded = !self.context().sure_in_branch || !self.branches.is_empty();
        if !is_plausible || (is_guarded && int.bytes < 8 && !poly.mentions(&Atom::varies)) {
            return false;
        }
        let Interval { low, high } = Interval::of_type(int);
        let needs =
            [(int != IntType::LONG).then(|| poly + -low), (int.bytes < 8).then(|| &-poly + high)];
        let mut tests = Vec::new();
        for (at, need) in needs.iter().enumerate() {
            let Some(need) = need.as_ref().filter(|need| !self.proves(need)) else { continue };
            // A guard may be there to keep a difference from turning negative.
            let may_be_guarded = |test: &Poly| {
                is_guarded && at == 0 && !int.signed && test.terms().any(|(_, factor)| factor < 0)
            };
            match self.test_for(need).filter(|test| !may_be_guarded(test)) {
                Some(test) => tests.push(test),
                None => return false,
            }
        }
        tests.into_iter().for_each(|test| self.assume(test));
        true
    }

    /// Whether `need` is not negative, by proof or by a test that the caller will make.
    pub(super) fn establishes(&mut self, need: &Poly) -> bool {
        self.proves(need) || self.test_for(need).map(|test| self.assume(test)).is_some()
    }

    /// A value that is known beforehand and at most `need`, if it is likely not to be negative.
    fn test_for(&mut self, need: &Poly) -> Option<Poly> {
        (self.setting.tests != Tests::None).then_some(())?;
        let test = Bounds { trace: &self.trace, is_free: &Atom::varies }.lowest(need)?;
        let now = test.with_constants_folded();
        let is_hopeless = self.interval(&now).high < 0
            || now.constant_term() < -(LARGEST_STRIDE as i128)
            || test.weight() > LONGEST_TEST;
        if self.setting.tests == Tests::OfConstants {
            return (now.as_constant() >= Some(0)).then_some(now);
        }
        (!is_hopeless && !self.setting.untestable.contains(&test)).then_some(test)
    }

    fn assume(&mut self, need: Poly) {
        if self.interval(&need).low >= 0 {
            return;
        }
        let depth = self.loops.len();
        let implies = |earlier: &Assumption| {
            earlier.depth <= depth && (&need - &earlier.need).as_constant() >= Some(0)
        };
        if !self.trace.assumptions.iter().any(implies) {
            self.trace.assumptions.push(Assumption { need, depth });
        }
    }
}

/// Whether `op` may bring down to a subscript a value that is meant to wrap, so that a test of it
/// would fail as a rule.
fn may_be_hash(op: Op, a: &Poly, b: &Poly) -> bool {
    let is_mixed = || {
        let plain = a.modulo(IntType::INT);
        plain.degree() > 1 || plain.terms().any(|(_, factor)| factor.abs() > LARGEST_SCALE)
    };
    match op {
        Op::Min | Op::Max => false,
        Op::C(BinaryOp::Div) => b.as_constant() >= Some(LARGEST_SCALE) || is_mixed(),
        Op::C(BinaryOp::Shr) => {
            b.as_constant().is_none_or(|bits| bits >= LARGEST_SCALE.ilog2().into()) || is_mixed()
        }
        Op::C(_) | Op::Wrap(_) => true,
    }
}
