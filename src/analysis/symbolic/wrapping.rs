//! Says where C's wrapping arithmetic may part from a polynomial, which is exact and signed.

use super::Evaluator;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::sema::ir::{BinaryOp, IntType, Type};

/// A hash must lose this many bits before it can be a subscript.
const HASH_BITS: u32 = 20;

impl Evaluator<'_, '_> {
    /// Whether unsigned `a op b` may bring a hash, which fills all its bits, down to a subscript.
    pub(super) fn reduces_hash(&self, op: BinaryOp, a: &Poly, b: &Poly) -> bool {
        let is_quotient = |atom: &Atom| matches!(atom, Atom::Op(Op::C(BinaryOp::Div), ..));
        let reduces = match (op, b.as_constant()) {
            (BinaryOp::Rem, _) | (BinaryOp::Shr, None) => true,
            (BinaryOp::Shr, Some(bits)) => bits >= HASH_BITS.into(),
            (BinaryOp::Div, Some(divisor)) => divisor >= 1 << HASH_BITS,
            (BinaryOp::Div, None) => self.setting.expects_wrapping,
            (BinaryOp::BitAnd, _) => a.mentions(&is_quotient),
            _ => false,
        };
        reduces && a.mentions(&|atom| self.stored_type(atom).is_some())
    }

    /// Whether `value` of type `ty` may be the low half of a key, or one past an unsigned -1.
    pub(super) fn may_have_wrapped(&self, value: &Poly, ty: &Type) -> bool {
        let Type::Int(IntType { bytes: 4, signed }) = *ty else { return false };
        let is_wide = |atom: &Atom| self.stored_type(atom).is_some_and(|int| int.bytes == 8);
        let is_successor = || {
            let start = value + -value.constant_term();
            value.constant_term() > 0
                && start.as_atom().and_then(|it| self.stored_type(it))
                    == Some(IntType { bytes: 4, signed })
        };
        self.setting.expects_wrapping && (value.atoms().any(is_wide) || (!signed && is_successor()))
    }

    fn stored_type(&self, atom: &Atom) -> Option<IntType> {
        match atom {
            Atom::Var(var) => match self.program[*var].ty {
                Type::Int(int) if self.program[*var].hidden.is_none() => Some(int),
                _ => None,
            },
            Atom::Load(_, int) => Some(*int),
            _ => None,
        }
    }
}
