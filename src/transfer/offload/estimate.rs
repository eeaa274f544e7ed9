//! Works out sizes from variables that are set once. A wrong answer only costs time.

use itertools::Itertools;

use super::Input;
use super::section::current;
use crate::analysis::library;
use crate::analysis::pointers::Object;
use crate::analysis::poly::{Atom, Poly};
use crate::ir::*;

/// How many definitions an estimate follows.
const DEPTH: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct Estimator<'i, 'a, 'p> {
    input: &'i Input<'a, 'p>,
    depth: u32,
}

impl<'i, 'a, 'p> Estimator<'i, 'a, 'p> {
    pub fn new(input: &'i Input<'a, 'p>) -> Self {
        Estimator { input, depth: DEPTH }
    }

    pub fn poly(self, poly: &Poly) -> Option<i128> {
        current(&poly.substitute(&|atom| {
            if let Atom::Op(op, a, b) = atom {
                return Some(Poly::op(
                    *op,
                    Poly::constant(self.poly(a)?),
                    Poly::constant(self.poly(b)?),
                ));
            }
            let Atom::Var(var) = atom else { return None };
            self.variable(*var).map(Poly::constant)
        }))
    }

    pub fn object(self, object: Object) -> Option<i128> {
        let node = match object {
            Object::Var(var) => return self.size(&self.input.program[var].ty),
            Object::Heap(node) => node,
            Object::Unknown | Object::Literal | Object::Function(_) => return None,
        };
        let (_, call) = self.input.calls.values().flatten().find(|(_, call)| call.id == node)?;
        let mut factors = library::size_factors(self.input.program, call)?;
        factors.try_fold(1i128, |bytes, factor| bytes.checked_mul(self.value(factor)?))
    }

    fn size(self, ty: &Type) -> Option<i128> {
        let Type::Array(element, length) = ty else {
            return self.input.program.size_of(ty).map(i128::from);
        };
        self.size(element)?.checked_mul(match length {
            Length::Variable(length) => self.value(length)?,
            Length::Fixed { value, .. } => (*value).into(),
            Length::Incomplete => return None,
        })
    }

    fn value(self, expr: &Expr) -> Option<i128> {
        let kind = &expr.without_casts().kind;
        if let ExprKind::SizeOf(ty) = kind {
            self.size(ty)
        } else if let ExprKind::Binary(op, a, b) = kind {
            op.on_integers(self.value(a)?, self.value(b)?)
        } else if let ExprKind::Var(var) = kind {
            Self { depth: self.depth.checked_sub(1)?, ..self }.variable(*var)
        } else {
            self.input.program.constant_int(expr)
        }
    }

    fn variable(self, var: VarId) -> Option<i128> {
        let input = self.input;
        let Storage::Param(function) = input.program[var].storage else {
            return self.value(input.only_value(var)?);
        };
        let params = &input.program[function].definition.as_ref()?.params;
        let at = params.iter().position(|param| *param == var)?;
        let args =
            input.calls_of(function).iter().map(|(_, call)| self.value(call.as_call()?.1.get(at)?));
        args.take(4).all_equal_value().ok()?.filter(|_| input.is_constant(var))
    }
}
