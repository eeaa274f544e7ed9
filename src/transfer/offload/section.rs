//! Turns the byte ranges that loops use into one array section.

use itertools::Itertools;

use super::Input;
use crate::analysis::footprint::{Range, Usage};
use crate::analysis::library;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::*;

/// Elements of what a variable points to, or holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub start: Poly,
    pub length: Poly,
    /// The length grows by the first divided by the second, rounded up.
    pub rest: Option<(Poly, Poly)>,
    /// It is empty unless all of these are positive.
    pub guards: Vec<Poly>,
}

/// The bytes from `low` up to `high`, if all guards are positive.
#[derive(Clone, PartialEq)]
pub(super) struct Hull {
    pub low: Poly,
    pub high: Poly,
    pub guards: Vec<Poly>,
}

impl Hull {
    /// Its first and last bytes exist whenever it is not empty.
    pub fn of_all<'u>(usages: impl Iterator<Item = &'u Usage>) -> Option<Hull> {
        let hulls = usages.map(|usage| Hull::of(usage.range.as_ref().filter(|it| it.sure)?));
        let mut hulls = hulls.collect::<Option<Vec<_>>>()?;
        hulls.sort_by_key(|hull| hull.guards.len());
        let mut hulls = hulls.into_iter();
        let first = hulls.next()?;
        hulls.try_fold(first, |all, next| all.joined(&next))
    }

    pub fn of(range: &Range) -> Option<Hull> {
        let counts = range.dims.iter().map(|dim| &dim.count);
        let guards = counts.chain(&range.requires).chain([&range.bytes]);
        let guards = guards.filter_map(|guard| {
            let guard = guard.divided_by(&Poly::constant(guard.common_factor().max(1)))?;
            (!is_size(&guard)).then_some(guard)
        });
        let (low, high) = (range.offset.clone(), &range.offset + &range.bytes);
        let mut hull = Hull { low, high, guards: guards.unique().collect() };
        for dim in &range.dims {
            let reach = &(&dim.count - &Poly::constant(1)) * &dim.pitch;
            match (hull.is_positive(&dim.pitch), hull.is_positive(&-&dim.pitch)) {
                (true, _) => hull.high = &hull.high + &reach,
                (_, true) => hull.low = &hull.low + &reach,
                _ => return None,
            }
        }
        Some(hull)
    }

    /// Whether the guards show that `poly` is above zero.
    fn is_positive(&self, poly: &Poly) -> bool {
        let is_above = |poly: &Poly| {
            let exceeds = |guard| (poly - guard).as_constant().is_some_and(|more| more >= 0);
            is_size(poly) || self.guards.iter().any(exceeds)
        };
        let is_product = |(atoms, factor): (&[Atom], i128)| {
            factor > 0 && atoms.iter().all(|atom| is_above(&Poly::atom(atom.clone())))
        };
        let reduced = poly.divided_by(&Poly::constant(poly.common_factor().max(1)));
        reduced.is_some_and(|it| is_above(&it)) || !poly.is_zero() && poly.terms().all(is_product)
    }

    /// Both as one. It may reach further than `self` only if they are empty together.
    fn joined(&self, other: &Hull) -> Option<Hull> {
        let below = (&self.low - &other.low).as_constant()?.max(0);
        let above = (&other.high - &self.high).as_constant()?.max(0);
        let implies = |a: &Hull, b: &Hull| b.guards.iter().all(|guard| a.is_positive(guard));
        let grows = below > 0 || above > 0;
        (implies(other, self) && (!grows || implies(self, other))).then(|| Hull {
            low: &self.low - &Poly::constant(below),
            high: &self.high + &Poly::constant(above),
            guards: self.guards.clone(),
        })
    }

    /// The elements of `size` bytes that it touches.
    pub fn section(&self, size: &Poly) -> Option<Section> {
        let (mut start, before) = self.low.long_division(size);
        match (before.as_constant()?, size.as_constant()) {
            (0, _) => {}
            (bytes, Some(size)) => start = &start + &Poly::constant(bytes.div_euclid(size)),
            (bytes, None) => (0..current(size)?).contains(&bytes).then_some(())?,
        }
        let (mut end, mut after) = self.high.long_division(size);
        if let Some((bytes, size)) = after.as_constant().zip(size.as_constant()) {
            end = &end - &Poly::constant((-bytes).div_euclid(size));
            after = Poly::default();
        }
        let factor = Poly::constant(
            crate::analysis::poly::gcd(after.common_factor(), size.common_factor()).max(1),
        );
        let rest = after.divided_by(&factor).zip(size.divided_by(&factor));
        let (length, guards) = (&end - &start, self.guards.clone());
        Some(Section { start, length, rest: rest.filter(|_| !after.is_zero()), guards })
    }
}

impl Section {
    pub(super) fn polys(&self) -> impl Iterator<Item = &Poly> {
        let rest = self.rest.iter().flat_map(|(bytes, size)| [bytes, size]);
        [&self.start, &self.length].into_iter().chain(rest).chain(&self.guards)
    }

    /// All of the array that every caller passes for a parameter.
    pub(super) fn of_parameter(input: &Input, var: VarId) -> Option<Section> {
        let Storage::Param(function) = input.program[var].storage else { return None };
        let definition = input.program[function].definition.as_ref()?;
        let at = definition.params.iter().position(|param| *param == var)?;
        let length = |(_, call): &(FunctionId, &Expr)| {
            let ExprKind::Decay(array) = &call.as_call()?.1.get(at)?.without_implicit_casts().kind
            else {
                return None;
            };
            let Type::Array(element, length @ Length::Fixed { .. }) = &array.ty else {
                return None;
            };
            (Some(&**element) == input.program[var].ty.element())
                .then(|| count(input.program, length))?
        };
        let length = input.calls_of(function).iter().map(length).all_equal_value().ok()??;
        input.is_constant(var).then(|| Section::from_start(length))
    }

    /// All that `call`, which gives `var` its only value, allocates.
    pub(super) fn of_allocation(input: &Input, var: VarId, call: &Expr) -> Option<Section> {
        let program = input.program;
        let bytes = library::size_factors(program, call)?
            .try_fold(Poly::constant(1), |all, factor| Some(&all * &value(program, factor)?))?;
        let length = bytes.divided_by(&size_of(program, program[var].ty.element()?)?)?;
        let varies = |atom: &Atom| matches!(atom, Atom::Var(var) if !input.is_constant(*var));
        (!length.mentions(&varies)).then(|| Section {
            guards: (!is_size(&length)).then(|| length.clone()).into_iter().collect(),
            ..Section::from_start(length)
        })
    }

    fn from_start(length: Poly) -> Section {
        Section { start: Poly::default(), length, rest: None, guards: Vec::new() }
    }
}

/// A positive number, or a named constant that is one.
fn is_size(poly: &Poly) -> bool {
    poly.terms().all(|(_, factor)| factor > 0) && current(poly).is_some_and(|value| value > 0)
}

/// Its value with the constants as they are now.
pub(super) fn current(poly: &Poly) -> Option<i128> {
    poly.terms().try_fold(0i128, |sum, (atoms, factor)| {
        let value = |atom: &Atom| match atom {
            Atom::Constant(_, value) => Some(*value),
            Atom::Op(op, a, b) => {
                Poly::op(*op, Poly::constant(current(a)?), Poly::constant(current(b)?))
                    .as_constant()
            }
            Atom::Var(_)
            | Atom::Given(_)
            | Atom::Base(_)
            | Atom::Load(..)
            | Atom::Thread
            | Atom::Counter(_)
            | Atom::Unknown(_) => None,
        };
        sum.checked_add(atoms.iter().try_fold(factor, |all, atom| all.checked_mul(value(atom)?))?)
    })
}

/// Whether plain C can spell it, given the atoms that `is_named` accepts.
pub(super) fn is_printable(poly: &Poly, is_named: &dyn Fn(&Atom) -> bool) -> bool {
    poly.atoms().all(|atom| match atom {
        Atom::Op(Op::C(op), a, b) => {
            let may_trap = matches!(op, BinaryOp::Div | BinaryOp::Rem) && b.as_constant() < Some(1);
            !may_trap && is_printable(a, is_named) && is_printable(b, is_named)
        }
        Atom::Var(_)
        | Atom::Constant(..)
        | Atom::Given(_)
        | Atom::Base(_)
        | Atom::Load(..)
        | Atom::Op(..)
        | Atom::Thread
        | Atom::Counter(_)
        | Atom::Unknown(_) => is_named(atom),
    })
}

pub(super) fn size_of(program: &Program, ty: &Type) -> Option<Poly> {
    match ty {
        Type::Array(element, length) => {
            Some(&size_of(program, element)? * &count(program, length)?)
        }
        Type::Void => None,
        Type::Bool
        | Type::Int(_)
        | Type::Float(_)
        | Type::Pointer(_)
        | Type::Record(_)
        | Type::Function(_)
        | Type::Unknown(_) => {
            program.size_of(ty).filter(|size| *size > 0).map(|size| Poly::constant(size.into()))
        }
    }
}

fn count(program: &Program, length: &Length) -> Option<Poly> {
    match length {
        Length::Fixed { spelled: Some(expr), .. } | Length::Variable(expr) => value(program, expr),
        Length::Fixed { value, .. } => Some(Poly::constant((*value).into())),
        Length::Incomplete => None,
    }
}

fn value(program: &Program, expr: &Expr) -> Option<Poly> {
    Some(match &expr.without_implicit_casts().kind {
        ExprKind::Int(value) => Poly::constant(*value),
        ExprKind::Named(id, inner) => Poly::atom(Atom::Constant(*id, program.constant_int(inner)?)),
        ExprKind::Var(var) if program[*var].ty.is_integer() => Poly::atom(Atom::Var(*var)),
        ExprKind::SizeOf(ty) => size_of(program, ty)?,
        ExprKind::Binary(op, a, b) => match (op, value(program, a)?, value(program, b)?) {
            (BinaryOp::Add, a, b) => &a + &b,
            (BinaryOp::Sub, a, b) => &a - &b,
            (BinaryOp::Mul, a, b) => &a * &b,
            (op, a, b) => Poly::op(Op::C(*op), a, b),
        },
        ExprKind::Float { .. }
        | ExprKind::String(_)
        | ExprKind::Var(_)
        | ExprKind::Function(_)
        | ExprKind::Deref(_)
        | ExprKind::Index(..)
        | ExprKind::Member { .. }
        | ExprKind::Compound(_)
        | ExprKind::AddressOf(_)
        | ExprKind::Decay(_)
        | ExprKind::Cast { .. }
        | ExprKind::Unary(..)
        | ExprKind::Assign(..)
        | ExprKind::Update { .. }
        | ExprKind::Step { .. }
        | ExprKind::Conditional(..)
        | ExprKind::Comma(..)
        | ExprKind::Call(..)
        | ExprKind::Block(_)
        | ExprKind::Opaque(..) => return None,
    })
}
