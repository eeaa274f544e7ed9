//! Polynomials with integer coefficients: the form in which subscripts and bounds are compared.

use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use super::symbolic::{Address, LoopId, Root};
use crate::ir::{BinaryOp, ConstantId, IntType, NodeId, VarId};

/// A value that a polynomial does not look into.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// What an integer variable held when the evaluated code began.
    Var(VarId),
    /// A named constant, and the value that it has now.
    Constant(ConstantId, i128),
    /// The value of an expression that the caller evaluates beforehand.
    Given(NodeId),
    /// A pointer as a number, in the difference of two pointers.
    Base(Root),
    /// An integer in memory that the evaluated code never writes.
    Load(Arc<Address>, IntType),
    Op(Op, Arc<Poly>, Arc<Poly>),
    /// `omp_get_thread_num()`.
    Thread,
    /// How many iterations of a loop came before this one.
    Counter(LoopId),
    /// Any value, possibly another each time. An index into `Trace::unknowns`.
    Unknown(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Op {
    /// C's operator, on exact values.
    C(BinaryOp),
    Min,
    Max,
    /// The left operand converted to this type. The right one is zero.
    Wrap(IntType),
}

/// A sum of products of atoms. They are sorted and no coefficient is zero, so equal values have equal forms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly(Vec<(Vec<Atom>, i128)>);

impl Poly {
    pub fn constant(value: i128) -> Poly {
        Poly::from_terms([(Vec::new(), value)])
    }

    pub fn atom(atom: Atom) -> Poly {
        Poly::from_terms([(vec![atom], 1)])
    }

    pub fn from_terms(terms: impl IntoIterator<Item = (Vec<Atom>, i128)>) -> Poly {
        let mut sum: Vec<_> = terms.into_iter().collect();
        sum.iter_mut().for_each(|(atoms, _)| atoms.sort());
        sum.sort_by(|a, b| a.0.cmp(&b.0));
        sum.dedup_by(|(atoms, factor), (kept, total)| {
            *total = total.wrapping_add(if atoms == kept { *factor } else { 0 });
            atoms == kept
        });
        sum.retain(|(_, factor)| *factor != 0);
        Poly(sum)
    }

    /// `op` on two values, simplified where that is exact.
    pub fn op(op: Op, a: Poly, b: Poly) -> Poly {
        let difference = (&a - &b).as_constant();
        let simplified = match (op, b.as_constant()) {
            (Op::Min | Op::Max, _) if a.picks_among(op, &b) => Some(a.clone()),
            (Op::Min, _) => difference.map(|d| if d <= 0 { a.clone() } else { b.clone() }),
            (Op::Max, _) => difference.map(|d| if d >= 0 { a.clone() } else { b.clone() }),
            (Op::Wrap(int), _) => a.as_constant().map(|value| Poly::constant(int.wrap(value))),
            (Op::C(c), Some(right)) => match (c, a.as_constant()) {
                (_, Some(left)) => c.on_integers(left, right).map(Poly::constant),
                (BinaryOp::Div, None) => a.divided_by(&b),
                (BinaryOp::Shl, None) if (0..32).contains(&right) => Some(&a * (1 << right)),
                _ => None,
            },
            (Op::C(_), None) => None,
        };
        simplified.unwrap_or_else(|| Poly::atom(Atom::Op(op, Arc::new(a), Arc::new(b))))
    }

    /// Whether this is already a minimum or maximum over `operand` and others.
    fn picks_among(&self, op: Op, operand: &Poly) -> bool {
        matches!(self.as_atom(), Some(Atom::Op(own, a, b))
            if *own == op && [a, b].iter().any(|it| ***it == *operand || it.picks_among(op, operand)))
    }

    pub fn wrapped(self, int: IntType) -> Poly {
        Poly::op(Op::Wrap(int), self, Poly::default())
    }

    /// The plainest polynomial with the same low bits, as many as `int` has.
    pub fn modulo(&self, int: IntType) -> Poly {
        let inner = |atom: &Atom| {
            let Atom::Op(Op::Wrap(wider), inner, _) = atom else { return None };
            (wider.bytes >= int.bytes).then(|| inner.modulo(int))
        };
        let is_wrap = |atom: &Atom| matches!(atom, Atom::Op(Op::Wrap(_), ..));
        let mut plain =
            if self.atoms().any(is_wrap) { self.substitute(&inner) } else { self.clone() };
        let signed = IntType { signed: true, ..int };
        plain.0.iter_mut().for_each(|(_, factor)| *factor = signed.wrap(*factor));
        plain.0.retain(|(_, factor)| *factor != 0);
        plain
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i128)> {
        self.0.iter().map(|(atoms, factor)| (atoms.as_slice(), *factor))
    }

    /// The atoms of its terms, without those nested in them.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.iter().flat_map(|(atoms, _)| atoms)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.constant_term())
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        match self.terms().collect::<Vec<_>>()[..] {
            [([atom], 1)] => Some(atom),
            _ => None,
        }
    }

    pub fn constant_term(&self) -> i128 {
        self.0.first().filter(|(atoms, _)| atoms.is_empty()).map_or(0, |(_, factor)| *factor)
    }

    pub fn degree(&self) -> usize {
        self.0.iter().map(|(atoms, _)| atoms.len()).max().unwrap_or(0)
    }

    /// The number of atoms, nested ones too.
    pub fn weight(&self) -> usize {
        let count = std::cell::Cell::new(0);
        self.mentions(&|_| {
            count.set(count.get() + 1);
            false
        });
        count.get()
    }

    /// The greatest common divisor of the coefficients; 0 for zero.
    pub fn common_factor(&self) -> i128 {
        self.terms().fold(0, |so_far, (_, factor)| gcd(so_far, factor))
    }

    /// Whether `test` holds for any atom, however deeply nested.
    pub fn mentions(&self, test: &dyn Fn(&Atom) -> bool) -> bool {
        self.atoms().any(|atom| atom.mentions(test))
    }

    /// The terms for which `test` holds, and the others.
    pub fn partition(&self, test: impl Fn(&[Atom], i128) -> bool) -> (Poly, Poly) {
        let (yes, no) =
            self.0.clone().into_iter().partition(|(atoms, factor)| test(atoms, *factor));
        (Poly(yes), Poly(no))
    }

    /// `(c, rest)` such that this is `c * atom + rest`, if neither mentions `atom`.
    pub fn linear_in(&self, atom: &Atom) -> Option<(Poly, Poly)> {
        let hides = |part: &Poly| part.mentions(&|other| other == atom);
        self.factor_out(atom).filter(|(coefficient, rest)| !hides(coefficient) && !hides(rest))
    }

    /// The same, where both may still hold the atom: in a higher power, or inside another atom.
    pub fn factor_out(&self, atom: &Atom) -> Option<(Poly, Poly)> {
        let (with, rest) = self.partition(|atoms, _| atoms.contains(atom));
        Some((with.divided_by(&Poly::atom(atom.clone()))?, rest))
    }

    /// The exact quotient, if there is one.
    pub fn divided_by(&self, divisor: &Poly) -> Option<Poly> {
        let (quotient, remainder) = self.long_division(divisor);
        remainder.is_zero().then_some(quotient)
    }

    /// `(q, r)` with `self = q * divisor + r`, where the divisor's leading term divides no term of `r`.
    pub fn long_division(&self, divisor: &Poly) -> (Poly, Poly) {
        let (mut quotient, mut remainder) = (Poly::default(), self.clone());
        let Some(leading) = divisor.terms().max_by_key(|&(atoms, _)| (atoms.len(), atoms)) else {
            return (quotient, remainder);
        };
        loop {
            let Some(step) = remainder.terms().find_map(|term| divide_term(term, leading)) else {
                return (quotient, remainder);
            };
            remainder = &remainder - &(&step * divisor);
            quotient = &quotient + &step;
        }
    }

    /// Replaces the atoms of its terms for which `with` gives a value.
    pub fn substitute(&self, with: &dyn Fn(&Atom) -> Option<Poly>) -> Poly {
        let value = |atom: &Atom| with(atom).unwrap_or_else(|| Poly::atom(atom.clone()));
        let term = |(atoms, factor): (&[Atom], i128)| {
            atoms.iter().fold(Poly::constant(factor), |product, atom| &product * &value(atom))
        };
        self.terms().map(term).fold(Poly::default(), |sum, term| &sum + &term)
    }

    /// With each named constant at its present value, and each variable at `value`.
    pub fn with_variables_at(&self, value: i128) -> Poly {
        self.with_constants_folded().substitute(&|atom| {
            if let Atom::Op(op, a, b) = atom {
                return Some(Poly::op(*op, a.with_variables_at(value), b.with_variables_at(value)));
            }
            matches!(atom, Atom::Var(_) | Atom::Load(..)).then(|| Poly::constant(value))
        })
    }

    /// With each named constant at its present value.
    pub fn with_constants_folded(&self) -> Poly {
        self.substitute(&|atom| match atom {
            Atom::Constant(_, value) => Some(Poly::constant(*value)),
            Atom::Op(op, a, b) => {
                Some(Poly::op(*op, a.with_constants_folded(), b.with_constants_folded()))
            }
            Atom::Var(_)
            | Atom::Given(_)
            | Atom::Base(_)
            | Atom::Load(..)
            | Atom::Thread
            | Atom::Counter(_)
            | Atom::Unknown(_) => None,
        })
    }
}

impl Atom {
    pub fn mentions(&self, test: &dyn Fn(&Atom) -> bool) -> bool {
        test(self)
            || match self {
                Atom::Base(root) => root.mentions(test),
                Atom::Load(address, _) => address.mentions(test),
                Atom::Op(_, a, b) => a.mentions(test) || b.mentions(test),
                Atom::Var(_)
                | Atom::Constant(..)
                | Atom::Given(_)
                | Atom::Thread
                | Atom::Counter(_)
                | Atom::Unknown(_) => false,
            }
    }
}

fn divide_term((atoms, factor): (&[Atom], i128), (by, by_factor): (&[Atom], i128)) -> Option<Poly> {
    let mut rest = atoms.to_vec();
    for atom in by {
        rest.remove(rest.iter().position(|other| other == atom)?);
    }
    (factor.checked_rem(by_factor)? == 0).then(|| Poly::from_terms([(rest, factor / by_factor)]))
}

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.wrapping_abs() } else { gcd(b, a.wrapping_rem(b)) }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        Poly::from_terms(self.0.iter().chain(&other.0).cloned())
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        Poly::from_terms(
            self.0.iter().cloned().chain(
                other.terms().map(|(atoms, factor)| (atoms.to_vec(), factor.wrapping_neg())),
            ),
        )
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: &Poly) -> Poly {
        Poly::from_terms(self.terms().flat_map(|(left, a)| {
            other.terms().map(move |(right, b)| ([left, right].concat(), a.wrapping_mul(b)))
        }))
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self * -1
    }
}

impl Add<i128> for &Poly {
    type Output = Poly;

    fn add(self, value: i128) -> Poly {
        self + &Poly::constant(value)
    }
}

impl Mul<i128> for &Poly {
    type Output = Poly;

    fn mul(self, value: i128) -> Poly {
        Poly::from_terms(
            self.terms().map(|(atoms, factor)| (atoms.to_vec(), factor.wrapping_mul(value))),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn var(id: u32) -> Poly {
        Poly::atom(Atom::Var(VarId(id)))
    }

    #[test]
    fn a_row_offset_splits_into_rows_and_columns() {
        let (i, n) = (var(0), var(1));
        let pitch = &(&n + 2) * 8;
        let offset = &(&(&i + -1) * &pitch) + 8;
        assert_eq!(offset.linear_in(&Atom::Var(VarId(0))), Some((pitch.clone(), &-&pitch + 8)));
        assert_eq!(offset.long_division(&pitch), (&i + -1, Poly::constant(8)));
    }

    #[test]
    fn an_atom_under_an_operator_is_not_linear() {
        let half = Poly::op(Op::C(BinaryOp::Div), var(0), Poly::constant(2));
        assert_eq!((&half + &var(0)).linear_in(&Atom::Var(VarId(0))), None);
        assert_eq!(Poly::op(Op::C(BinaryOp::Div), &var(0) * 4, Poly::constant(2)), &var(0) * 2);
    }
}
