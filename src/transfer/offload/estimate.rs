//! Works out sizes from variables that are set once. A wrong answer only costs time.

use itertools::Itertools;

use super::Input;
use super::section::current;
use crate::analysis::pointers::Object;
use crate::analysis::poly::{Atom, Poly};
use crate::sema::ir::*;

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
        current(&poly.substitute(&|atom| match atom {
            Atom::Var(var) => self.variable(*var).map(Poly::constant),
            Atom::Op(op, a, b) => {
                Some(Poly::op(*op, Poly::constant(self.poly(a)?), Poly::constant(self.poly(b)?)))
            }
            _ => None,
        }))
    }

    pub fn object(self, object: Object) -> Option<i128> {
        let program = self.input.program;
        let node = match object {
            Object::Var(var) => return self.size(&program[var].ty),
            Object::Heap(node) => node,
            _ => return None,
        };
        let (_, call) = self.input.calls.values().flatten().find(|(_, call)| call.id == node)?;
        let (callee, args) = call.as_call()?;
        ["malloc", "calloc"].contains(&&*program[callee].name).then_some(())?;
        args.iter().try_fold(1i128, |bytes, arg| bytes.checked_mul(self.value(arg)?))
    }

    fn size(self, ty: &Type) -> Option<i128> {
        match ty {
            Type::Array(element, Length::Variable(length)) => {
                self.size(element)?.checked_mul(self.value(length)?)
            }
            Type::Array(element, Length::Fixed { value, .. }) => {
                self.size(element)?.checked_mul((*value).into())
            }
            _ => self.input.program.size_of(ty).map(i128::from),
        }
    }

    fn value(self, expr: &Expr) -> Option<i128> {
        match &expr.without_casts().kind {
            ExprKind::SizeOf(ty) => self.size(ty),
            ExprKind::Binary(op, a, b) => op.on_integers(self.value(a)?, self.value(b)?),
            ExprKind::Var(var) => Self { depth: self.depth.checked_sub(1)?, ..self }.variable(*var),
            _ => self.input.program.constant_int(expr),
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
