//! Proves that a polynomial is never negative, from the types of its atoms, the loops around it
//! and the tests that led to it.

use super::Evaluator;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::{BinaryOp, Expr, ExprKind, IntType, Node, Type, UnaryOp};

/// No program runs so many iterations, and no address is so high.
const BEYOND_REACH: i128 = 1 << 56;
/// How many claims one proof may try.
const PROOF_STEPS: u32 = 24;

/// The least and the greatest value. Its arithmetic saturates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    const ANY: Interval = Interval { low: i128::MIN, high: i128::MAX };

    pub fn of_type(int: IntType) -> Interval {
        let count = 1i128 << (8 * int.bytes);
        let low = if int.signed { -count / 2 } else { 0 };
        Interval { low, high: low + count - 1 }
    }

    /// What an atom of this type holds: an unsigned one of 64 bits counts as signed.
    pub fn of_stored(ty: &Type) -> Interval {
        if let Type::Int(int) = ty {
            Interval::of_type(if int.bytes == 8 { IntType::LONG } else { *int })
        } else {
            Interval { low: 0, high: 1 }
        }
    }

    fn only(value: i128) -> Interval {
        Interval { low: value, high: value }
    }

    fn plus(self, other: Interval) -> Interval {
        // A saturated end stands for any value beyond it, so nothing may cancel it.
        let add =
            |a: i128, b: i128, far| if a == far || b == far { far } else { a.saturating_add(b) };
        Interval {
            low: add(self.low, other.low, i128::MIN),
            high: add(self.high, other.high, i128::MAX),
        }
    }

    fn times(self, other: Interval) -> Interval {
        let ends = itertools::iproduct!([self.low, self.high], [other.low, other.high]);
        let products = ends.map(|(a, b)| a.saturating_mul(b));
        products.fold(Interval { low: i128::MAX, high: i128::MIN }, |so_far, product| Interval {
            low: so_far.low.min(product),
            high: so_far.high.max(product),
        })
    }

    fn of_op(op: Op, a: Interval, b: Interval) -> Interval {
        let up_to = |high| Interval { low: 0, high };
        let are_natural = a.low >= 0 && b.low >= 0;
        match op {
            Op::Wrap(int) => Interval::of_type(int),
            Op::Min => Interval { low: a.low.min(b.low), high: a.high.min(b.high) },
            Op::Max => Interval { low: a.low.max(b.low), high: a.high.max(b.high) },
            Op::C(BinaryOp::Div) if b.low >= 0 => {
                Interval { low: a.low.min(0) / b.low.max(1), high: a.high.max(0) / b.low.max(1) }
            }
            Op::C(BinaryOp::Shr) => {
                let bits = b.low.clamp(0, 63);
                Interval { low: a.low.min(0) >> bits, high: a.high.max(0) >> bits }
            }
            Op::C(BinaryOp::Shl) => a.times(Interval { low: 1, high: 1 << b.high.clamp(0, 63) }),
            Op::C(BinaryOp::Rem) => {
                let most = b.high.max(b.low.saturating_neg()).saturating_sub(1).max(0);
                Interval { low: a.low.clamp(-most, 0), high: a.high.clamp(0, most) }
            }
            Op::C(BinaryOp::BitAnd) if are_natural => up_to(a.high.min(b.high)),
            Op::C(BinaryOp::BitAnd) if a.low >= 0 => up_to(a.high),
            Op::C(BinaryOp::BitAnd) if b.low >= 0 => up_to(b.high),
            Op::C(BinaryOp::BitOr | BinaryOp::BitXor) if are_natural => {
                up_to(i128::MAX >> (a.high | b.high | 1).leading_zeros().saturating_sub(1))
            }
            Op::C(_) => Interval::ANY,
        }
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn fits(&mut self, poly: &Poly, int: IntType) -> bool {
        let (Interval { low, high }, found) = (Interval::of_type(int), self.interval(poly));
        (found.low >= low || self.proves(&(poly + -low)))
            && (found.high <= high || self.proves(&(&-poly + high)))
    }

    /// Whether `need` is surely not negative at the current point.
    pub(super) fn proves(&mut self, need: &Poly) -> bool {
        self.proves_within(need, &mut PROOF_STEPS.clone())
    }

    fn proves_within(&mut self, need: &Poly, steps: &mut u32) -> bool {
        let Interval { low, high } = self.interval(need);
        if low >= 0 || high < 0 || *steps == 0 {
            return low >= 0;
        }
        *steps -= 1;
        // A fact may say more about the last counter than its loop does.
        let by_fact = (0..self.known.len()).rev().any(|at| {
            let (times, rest) = need.long_division(&self.known[at]);
            !times.is_zero() && self.interval(&times).low >= 0 && self.proves_within(&rest, steps)
        });
        by_fact
            || self.at_worst_iteration(need, steps).is_some_and(|it| self.proves_within(&it, steps))
    }

    /// `need` in the iteration of its innermost loop in which it is least.
    fn at_worst_iteration(&mut self, need: &Poly, steps: &mut u32) -> Option<Poly> {
        let ids =
            need.atoms().filter_map(|it| if let Atom::Counter(id) = it { Some(*id) } else { None });
        let id = ids.max()?;
        let counter = Atom::Counter(id);
        let (with, rest) = need.partition(|atoms, _| atoms.contains(&counter));
        let factor = with.divided_by(&Poly::atom(counter.clone()))?;
        if factor.atoms().any(|atom| *atom == counter) {
            return None;
        }
        if self.proves_within(&factor, steps) {
            return Some(rest);
        }
        let last = self.trace[id].trips.as_ref()? + -1;
        self.proves_within(&-&factor, steps).then(|| &rest + &(&factor * &last))
    }

    pub(super) fn interval(&mut self, poly: &Poly) -> Interval {
        poly.terms().fold(Interval::only(0), |sum, (atoms, factor)| {
            let factors = atoms.iter().map(|atom| self.interval_of(atom));
            sum.plus(factors.fold(Interval::only(factor), Interval::times))
        })
    }

    fn interval_of(&mut self, atom: &Atom) -> Interval {
        if let Some(known) = self.intervals.get(atom) {
            return *known;
        }
        let found = match atom {
            Atom::Var(var) => return Interval::of_stored(&self.program[*var].ty),
            Atom::Load(_, int) => return Interval::of_stored(&Type::Int(*int)),
            Atom::Base(_) => return Interval { low: 0, high: BEYOND_REACH },
            Atom::Thread => return Interval { low: 0, high: i128::from(i32::MAX) - 1 },
            Atom::Op(op, a, b) => return Interval::of_op(*op, self.interval(a), self.interval(b)),
            Atom::Constant(id, value) if !self.program[*id].tunable => {
                return Interval::only(*value);
            }
            // The types of these two are entered where they are read.
            Atom::Constant(..) | Atom::Given(_) => return Interval::ANY,
            Atom::Counter(id) => {
                let most = self.trace[*id].trips.clone().map(|trips| self.interval(&trips).high);
                Interval { low: 0, high: most.unwrap_or(i128::MAX).clamp(1, BEYOND_REACH) - 1 }
            }
            Atom::Unknown(id) => match self.trace.unknowns[*id as usize].clone() {
                Some((low, high)) => {
                    Interval { low: self.interval(&low).low, high: self.interval(&high).high }
                }
                None => Interval::ANY,
            },
        };
        self.intervals.insert(atom.clone(), found);
        found
    }

    /// Notes what follows from `test` having this `outcome`, until `known` is cut back.
    pub(super) fn learn(&mut self, test: &Expr, outcome: bool) {
        if !Node::Expr(test).any_expr(|part| part.written_place().is_some()) {
            self.learn_from(test, outcome);
        }
    }

    fn learn_from(&mut self, test: &Expr, outcome: bool) {
        let test = if test.ty == Type::Bool { test.without_implicit_casts() } else { test };
        if let ExprKind::Unary(UnaryOp::Not, inner) = &test.kind {
            return self.learn_from(inner, !outcome);
        }
        let ExprKind::Binary(op, a, b) = &test.kind else {
            if let Some(value) = self.poly_of(test) {
                self.learn_that(value, BinaryOp::Ne, outcome);
            }
            return;
        };
        if *op == if outcome { BinaryOp::And } else { BinaryOp::Or } {
            self.learn_from(a, outcome);
            self.learn_from(b, outcome);
        } else if op.is_comparison()
            && let Some((a, b)) = self.poly_of(a).zip(self.poly_of(b))
        {
            self.learn_that(&a - &b, *op, outcome);
        }
    }

    /// `difference relation 0` has this `outcome`.
    fn learn_that(&mut self, difference: Poly, relation: BinaryOp, outcome: bool) {
        let (above, below) = (&difference + -1, &-&difference + -1);
        let facts = match (relation, outcome) {
            (BinaryOp::Gt, true) | (BinaryOp::Le, false) => vec![above],
            (BinaryOp::Lt, true) | (BinaryOp::Ge, false) => vec![below],
            (BinaryOp::Ge, true) | (BinaryOp::Lt, false) => vec![difference],
            (BinaryOp::Le, true) | (BinaryOp::Gt, false) => vec![-&difference],
            (BinaryOp::Ne, true) | (BinaryOp::Eq, false) if self.proves(&difference) => vec![above],
            (BinaryOp::Ne, true) | (BinaryOp::Eq, false) if self.proves(&-&difference) => {
                vec![below]
            }
            (_, true | false) => Vec::new(),
        };
        self.known.extend(facts.into_iter().filter(|fact| fact.as_constant().is_none()));
    }

    /// Runs code in which `test` is known to have this `outcome`.
    pub(super) fn knowing<T>(
        &mut self,
        test: &Expr,
        outcome: bool,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let before = self.known.len();
        self.learn(test, outcome);
        let result = run(self);
        self.known.truncate(before);
        result
    }
}
