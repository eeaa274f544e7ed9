//! C's implicit conversions.

use crate::front::sema::Typer;
use crate::front::sema::opaque::describe;
use crate::front::sema::types::compatible;
use crate::ir::*;

impl Typer<'_, '_> {
    pub(in crate::front::sema) fn decay(&mut self, expr: Expr) -> Expr {
        let Type::Array(element, _) = &expr.ty else { return expr };
        let (ty, extent) = (Type::Pointer(element.clone()), expr.extent);
        self.node(ExprKind::Decay(Box::new(expr)), ty, extent)
    }

    /// Converts an expression as assignment to a `to` does.
    pub(in crate::front::sema) fn assigned(&mut self, expr: Expr, to: &Type) -> Expr {
        let value = self.decay(expr);
        self.convert(value, to)
    }

    pub(in crate::front::sema) fn convert(&mut self, value: Expr, to: &Type) -> Expr {
        let extent = value.extent;
        if matches!((&value.kind, &value.ty), (ExprKind::Opaque(..), Type::Unknown(_))) {
            return Expr { ty: to.clone(), ..value };
        }
        if compatible(&value.ty, to) {
            return value;
        }
        // A literal such as `0.5L` rounds to a short number whichever way it goes there.
        if let (&ExprKind::Float { value: number, .. }, &Type::LONG_DOUBLE) =
            (&value.kind, &value.ty)
            && matches!(to, Type::Float(_))
            && number.is_finite()
            && f64::from(number as f32) == number
        {
            let kind = ExprKind::Float { value: number, digits: format!("{number:?}").into() };
            let short = self.node(kind, Type::DOUBLE, extent);
            return self.convert(short, to);
        }
        if self.common_part(&value.ty, to).is_some()
            && let Some(converted) = self.complex_conversion(value.clone(), to)
        {
            return converted;
        }
        if *to == Type::Void || to.is_scalar() && value.ty.is_scalar() {
            let kind = ExprKind::Cast { value: Box::new(value), written: false };
            return self.node(kind, to.clone(), extent);
        }
        let what = match to {
            Type::Unknown(name) => format!("a conversion to the type `{name}`"),
            _ => describe("a conversion", &[&value]),
        };
        Expr { ty: to.clone(), ..self.opaque(what, vec![value], extent) }
    }

    pub(in crate::front::sema) fn promote(&mut self, value: Expr) -> Expr {
        let promoted = self.promoted_type(&value);
        if value.ty.is_integer() { self.convert(value, &promoted) } else { value }
    }

    /// The promotion of an argument that no parameter gives a type.
    pub(in crate::front::sema) fn promote_argument(&mut self, value: Expr) -> Expr {
        match value.ty {
            Type::Float(FloatType::Float) => self.convert(value, &Type::DOUBLE),
            _ => self.promote(value),
        }
    }

    pub(super) fn promoted_type(&self, value: &Expr) -> Type {
        match (&value.ty, self.bit_field_width(value)) {
            (Type::Bool | Type::Int(IntType { bytes: ..4, .. }), _) | (_, Some(..32)) => Type::INT,
            (&Type::Int(int), Some(32)) => Type::Int(IntType { bytes: 4, ..int }),
            (other, _) => other.clone(),
        }
    }

    /// The width of the bit-field whose value this is.
    fn bit_field_width(&self, value: &Expr) -> Option<u64> {
        match &value.kind {
            &ExprKind::Member { record, field, .. } => {
                self.shared.records.bit_widths.get(&(record, field)).copied()
            }
            ExprKind::Comma(_, last) => self.bit_field_width(last),
            _ => self.bit_field_width(value.written_place()?),
        }
    }

    /// The type that the usual arithmetic conversions give two operands.
    pub(super) fn common_type(&self, left: &Expr, right: &Expr) -> Option<Type> {
        Some(match (self.promoted_type(left), self.promoted_type(right)) {
            (Type::Float(a), Type::Float(b)) => Type::Float(a.max(b)),
            (Type::Float(only), Type::Int(_)) | (Type::Int(_), Type::Float(only)) => {
                Type::Float(only)
            }
            (Type::Int(a), Type::Int(b)) => {
                Type::Int(std::cmp::max_by_key(a, b, |int| (int.bytes, !int.signed)))
            }
            _ => return None,
        })
    }

    /// The type of a comparison.
    pub(super) fn truth_type(&self) -> Type {
        if self.is_cxx() { Type::Bool } else { Type::INT }
    }
}
