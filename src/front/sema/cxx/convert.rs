//! Conversions and casts. clang does not tell their kinds, so those follow from the types.

use super::build::is_lvalue;
use super::expr::is_implied_conversion;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    /// The value as a `ty`, which for a class may be a base or a derived class.
    pub(super) fn converted(&mut self, value: Expr, ty: CxxType<'t>) -> Expr {
        let to = self.value_type(ty);
        match (&value.ty, ty.element().filter(|it| it.class().is_some()), &to) {
            (from, ..) if *from == to => value,
            (Type::Record(_), _, Type::Record(_)) => self.as_class(value, ty),
            (Type::Pointer(from), Some(class), Type::Pointer(target))
                if matches!((&**from, &**target), (Type::Record(_), Type::Record(_))) =>
            {
                self.related_pointer(value, class, to)
            }
            // The lengths of a variable-length array are those of the operand.
            (Type::Pointer(from) | Type::Array(from, _), _, Type::Pointer(target))
                if from.is_array() && crate::front::sema::types::compatible(from, target) =>
            {
                self.decay(value)
            }
            _ => self.assigned(value, &to),
        }
    }

    fn related_pointer(&mut self, pointer: Expr, class: CxxType<'t>, to: Type) -> Expr {
        let (implied, mut temporaries) = (unwritten(pointer.span()), Vec::new());
        let (Some(from), Some(target)) = (pointer.ty.element(), to.element()) else {
            return pointer;
        };
        let moves = self
            .base_offset(from, target)
            .or(self.base_offset(target, from))
            .is_some_and(|it| it > 0);
        let may_be_null = moves
            && pointer.as_var().is_none_or(|var| Some(var) != self.unit.cxx.frame.this)
            && !matches!(pointer.kind, ExprKind::AddressOf(_));
        let pointer =
            if may_be_null { self.repeatable(pointer, &mut temporaries) } else { pointer };
        let test = may_be_null.then(|| self.again(&pointer));
        let object = self.deref(pointer, implied);
        let object = self.as_class(object, class);
        let mut address = self.reference_to(object);
        if let Some(test) = test {
            let null = self.zero(&to, implied.span);
            address = self.choice(test, address, null, implied);
        }
        self.with_temporaries(temporaries, address)
    }

    /// The initial value of a parameter, a result or a variable of this type.
    pub(super) fn passed(&mut self, value: Expr, ty: CxxType<'t>) -> Expr {
        if !ty.is_reference() {
            // Passing a value copies it anyway.
            let value = match value.kind {
                ExprKind::Compound(init) if matches!(*init, Init::Value(_)) => {
                    self.value_from(*init, value.ty, value.extent.span)
                }
                _ => value,
            };
            return self.converted(value, ty);
        }
        let is_whole = matches!(ty.referred().kind(), TypeKind::Array | TypeKind::Function);
        let value = if is_whole { value } else { self.converted(value, ty.referred()) };
        self.reference_to(value)
    }

    pub(super) fn cxx_cast(
        &mut self,
        written: Cursor<'t>,
        operand: Cursor<'t>,
        extent: Extent,
    ) -> Expr {
        let (ty, reinterprets) = (written.ty(), written.kind() == Kind::Reinterpretation);
        let value = if ty.kind() == TypeKind::Void {
            self.discarded(operand)
        } else {
            self.lowered(operand)
        };
        let model = written
            .operands()
            .into_iter()
            .next()
            .filter(|_| written.text()[1].starts_with(b"( __typeof__("));
        let to = match model
            .map(|it| self.lowered(it).ty)
            .unwrap_or_else(|| self.with_written_lengths(ty, written, Some(operand)))
        {
            Type::Array(element, _) if value.ty.is_pointer() => Type::Pointer(element),
            other => other,
        };
        // Only a cast to a reference has an lvalue as its operand, with no node that reads it.
        let inner = std::iter::successors(Some(operand), |it| {
            it.operands().pop().filter(|_| it.kind() == Kind::Parentheses)
        });
        let is_value = |it: Cursor| match it.kind() {
            Kind::Call => it.referenced().is_some_and(|it| !it.ty().result().is_reference()),
            // A conversion operator may give a reference.
            Kind::Implicit
                if it.operands().pop().is_some_and(|it| {
                    is_implied_conversion(it)
                        && it.referenced().is_some_and(|it| it.ty().result().is_reference())
                }) =>
            {
                false
            }
            kind => matches!(kind, Kind::Implicit | Kind::List | Kind::This),
        };
        let is_reference =
            is_lvalue(&value) && to != Type::Void && !inner.last().is_some_and(is_value);
        let is_related = |typer: &mut Self, from: Option<&Type>, to: Option<&Type>| {
            let is_static = !written.text()[1].starts_with(b"(");
            !reinterprets
                && from.zip(to).is_some_and(|(from, to)| {
                    matches!((from, to), (Type::Record(_), Type::Record(_)))
                        && (is_static
                            || typer
                                .base_offset(from, to)
                                .or(typer.base_offset(to, from))
                                .is_some())
                })
        };
        match () {
            () if value.ty == to && (is_reference || !to.is_scalar()) => value,
            () if is_related(self, Some(&value.ty), Some(&to)) => self.converted(value, ty),
            () if is_reference => {
                let address = self.reference_to(value);
                self.target_as(address, to)
            }
            () if value.ty != to && is_related(self, value.ty.element(), to.element()) => {
                self.converted(value, ty)
            }
            () => {
                // clang converts the operand first, which the written cast then stands for.
                let value = match value.kind {
                    ExprKind::Cast { value: inner, written: false } if value.ty == to => *inner,
                    _ => self.decay(value),
                };
                self.cast_value(value, to, extent)
            }
        }
    }
}

/// A conversion as if it were written, for one that C would not make at that place.
pub(super) fn spelled_out(mut converted: Expr) -> Expr {
    if let ExprKind::Cast { value, written } = &mut converted.kind {
        *written |= value.ty != converted.ty;
    }
    converted
}
