//! Least and greatest values of polynomials over the iterations of loops.
//!
//! Atoms that vary are removed one at a time, the latest first, each replaced by the end of its
//! range that the sign of its coefficient calls for. Its range mentions only earlier atoms, so
//! triangular nests come out exact.

use std::cell::LazyCell;

use super::poly::{Atom, Op, Poly};
use super::symbolic::Trace;
use crate::ir::BinaryOp;

const DEPTH_LIMIT: u32 = 12;
const WEIGHT_LIMIT: usize = 96;

pub struct Bounds<'a, 'p> {
    pub trace: &'a Trace<'p>,
    /// The atoms that may not appear in a result, nested or not.
    pub is_free: &'a dyn Fn(&Atom) -> bool,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Low,
    High,
}

impl End {
    fn opposite(self) -> End {
        if self == End::Low { End::High } else { End::Low }
    }

    fn pick(self, a: Poly, b: Poly) -> Poly {
        Poly::op(if self == End::Low { Op::Min } else { Op::Max }, a, b)
    }
}

impl Bounds<'_, '_> {
    pub fn lowest(&self, poly: &Poly) -> Option<Poly> {
        self.extreme(poly, End::Low, 0)
    }

    pub fn highest(&self, poly: &Poly) -> Option<Poly> {
        self.extreme(poly, End::High, 0)
    }

    pub fn is_fixed(&self, poly: &Poly) -> bool {
        !poly.mentions(self.is_free)
    }

    /// The same as [`sign`], with what the launch tests. For the factor of a counter, its loop and
    /// those around that have iterations.
    fn sign(&self, poly: &Poly, factor_of: Option<&Atom>) -> Option<bool> {
        let own = if let Some(Atom::Counter(id)) = factor_of { Some(*id) } else { None };
        let around = std::iter::successors(own, |id| self.trace[*id].outer);
        let spare = around.filter_map(|id| Some(self.trace[id].trips.as_ref()? + -1));
        let tested = self.trace.assumptions.iter().map(|it| it.need.clone());
        let natural = LazyCell::new(|| tested.chain(spare).collect::<Vec<_>>());
        let shows = |need: &Poly, atom: &Atom| {
            let least = -need.constant_term();
            least >= 0 && need.weight() == 1 && (need + least).as_atom() == Some(atom)
        };
        sign_given(poly, &|atom| natural.iter().any(|it| shows(it, atom)))
    }

    fn extreme(&self, poly: &Poly, end: End, depth: u32) -> Option<Poly> {
        let Some(atom) = poly
            .atoms()
            .filter(|atom| atom.mentions(self.is_free))
            .max_by_key(|atom| lateness(atom))
        else {
            return Some(poly.clone());
        };
        if depth > DEPTH_LIMIT || poly.weight() > WEIGHT_LIMIT {
            return None;
        }
        let (with, rest) = poly.partition(|atoms, _| atoms.contains(atom));
        let factor = with.divided_by(&Poly::atom(atom.clone()))?;
        if factor.atoms().any(|other| other == atom) {
            return None;
        }
        if let (Atom::Op(op @ (Op::Min | Op::Max), a, b), Some(rises)) =
            (atom, self.sign(&factor, None))
            && !self.is_fixed(&rest)
        {
            // The rest may cancel against either side, as in `min(top + 32, n) - top`.
            let with = |side: &Poly| self.extreme(&(&(&factor * side) + &rest), end, depth + 2);
            let op = if (*op == Op::Min) == rises { Op::Min } else { Op::Max };
            if let Some(found) = either(op, with(a), with(b), end) {
                return Some(found);
            }
        }
        let at = |side: End| {
            let value = self.end_of(atom, side, depth + 1)?;
            self.extreme(&(&(&factor * &value) + &rest), end, depth + 1)
        };
        match self.sign(&factor, Some(atom)) {
            Some(true) => at(end),
            Some(false) => at(end.opposite()),
            None => Some(end.pick(at(End::Low)?, at(End::High)?)),
        }
    }

    fn end_of(&self, atom: &Atom, end: End, depth: u32) -> Option<Poly> {
        let choose = |low: Poly, high: Poly| if end == End::Low { low } else { high };
        match atom {
            Atom::Counter(_) if end == End::Low => Some(Poly::default()),
            Atom::Counter(id) => Some(self.trace[*id].trips.as_ref()? + -1),
            Atom::Unknown(id) => {
                self.trace.unknowns[*id as usize].clone().map(|(low, high)| choose(low, high))
            }
            Atom::Load(_, int) if int.bytes <= 2 && !int.signed => {
                Some(choose(Poly::default(), Poly::constant(int.wrap(-1))))
            }
            Atom::Op(op, a, b) => self.end_of_op(*op, a, b, end, depth),
            Atom::Var(_)
            | Atom::Constant(..)
            | Atom::Given(_)
            | Atom::Base(_)
            | Atom::Load(..)
            | Atom::Thread => None,
        }
    }

    fn end_of_op(&self, op: Op, a: &Poly, b: &Poly, end: End, depth: u32) -> Option<Poly> {
        let of = |poly: &Poly| self.extreme(poly, end, depth);
        let zero = Poly::default;
        match op {
            Op::Min | Op::Max => either(op, of(a), of(b), end),
            // The range of a wider type would say less than the size of an allocation.
            Op::Wrap(int) if !int.signed && end == End::Low => Some(zero()),
            Op::Wrap(int) => (!int.signed && int.bytes <= 2).then(|| Poly::constant(int.wrap(-1))),
            Op::C(BinaryOp::Div | BinaryOp::Shr) if self.is_fixed(b) => {
                let at = |side| Some(Poly::op(op, self.extreme(a, side, depth)?, b.clone()));
                if self.sign(b, None) == Some(true) {
                    at(end)
                } else {
                    Some(end.pick(at(End::Low)?, at(End::High)?))
                }
            }
            Op::C(BinaryOp::Rem) if self.is_fixed(b) => {
                let size = if self.sign(b, None) == Some(true) {
                    b.clone()
                } else {
                    Poly::op(Op::Max, b.clone(), -b)
                };
                let limit = if end == End::High { &size + -1 } else { &-&size + 1 };
                Some(match of(a).filter(|_| end == End::Low) {
                    Some(low) if self.sign(&low, None) == Some(true) => zero(),
                    Some(low) => Poly::op(Op::Max, Poly::op(Op::Min, low, zero()), limit),
                    None => limit,
                })
            }
            Op::C(BinaryOp::BitAnd) => {
                let mask = [a, b]
                    .into_iter()
                    .find(|side| side.as_constant().is_some_and(|mask| mask >= 0))?;
                Some(if end == End::Low { zero() } else { mask.clone() })
            }
            _ => None,
        }
    }
}

/// An end of a minimum or maximum, from the same end of its operands.
fn either(op: Op, a: Option<Poly>, b: Option<Poly>, end: End) -> Option<Poly> {
    match (a, b) {
        (Some(a), Some(b)) => Some(Poly::op(op, a, b)),
        (a, b) => a.or(b).filter(|_| (op == Op::Min) == (end == End::High)),
    }
}

/// `Some(true)` if it is never negative, `Some(false)` if never positive.
pub fn sign(poly: &Poly) -> Option<bool> {
    sign_given(poly, &|_| false)
}

fn sign_given(poly: &Poly, is_natural: &dyn Fn(&Atom) -> bool) -> Option<bool> {
    let is_count =
        |atom: &Atom| matches!(atom, Atom::Counter(_) | Atom::Thread) || is_natural(atom);
    if !poly.atoms().all(is_count) {
        None
    } else if poly.terms().all(|(_, factor)| factor > 0) {
        Some(true)
    } else {
        poly.terms().all(|(_, factor)| factor < 0).then_some(false)
    }
}

/// Orders atoms so that the range of one mentions, as a rule, only those before it.
fn lateness(atom: &Atom) -> (u8, u32) {
    match atom {
        Atom::Counter(id) => (0, id.0),
        Atom::Unknown(id) => (1, *id),
        Atom::Var(_)
        | Atom::Constant(..)
        | Atom::Given(_)
        | Atom::Base(_)
        | Atom::Load(..)
        | Atom::Op(..)
        | Atom::Thread => (2, 0),
    }
}
