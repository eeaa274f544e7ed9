//! `__int128`, which devices lack, as the pair of words in `int128.hpp`.

use super::calls::Call;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TemplateArgument, TypeKind};
use crate::ir::*;

const STAND_IN: &str = "__omp2gpu_int128";

impl<'t> Typer<'_, 't> {
    pub(super) fn wide_class(&self, ty: CxxType<'t>) -> Option<Cursor<'t>> {
        let is_signed = ty.kind() == TypeKind::SignedWide;
        let is_it = |it: &Cursor| {
            it.name() == STAND_IN
                && matches!(it.template_arguments()[..], [TemplateArgument::Int(sign)] if (sign != 0) == is_signed)
        };
        self.parsed().survey().instantiated.keys().copied().find(is_it)?.ty().class()
    }

    /// An operator that has such an operand, or a conversion from or to such a type.
    pub(super) fn wide_expression(
        &mut self,
        written: Cursor<'t>,
        operands: &[Cursor<'t>],
    ) -> Option<Expr> {
        let (ty, operand) = (written.ty(), *operands.last()?);
        let value = match (written.kind(), operands) {
            (Kind::Implicit, _) if written.implied_operand().is_none() => return None,
            (Kind::Implicit | Kind::Cast, _) if is_wide(ty) || is_wide(operand.ty()) => {
                let converts = ty.kind() != operand.ty().kind() && ty.kind() != TypeKind::Void;
                let value = converts.then(|| self.lowered(operand))?;
                self.wide_converted(value, operand.ty(), ty)
            }
            (Kind::Binary, &[left, right]) if is_wide(left.ty()) || is_wide(right.ty()) => {
                let symbol =
                    Some(written.operator()).filter(|it| !matches!(*it, "=" | "," | ""))?;
                self.wide_binary(symbol, left, right)
            }
            (Kind::Unary, _) if is_wide(operand.ty()) => {
                let symbol = Some(written.operator())
                    .filter(|it| matches!(*it, "-" | "~" | "++" | "--" | "x++" | "x--"))?;
                let (name, mut args) = (
                    format!("operator{}", symbol.trim_start_matches('x')),
                    vec![self.lowered(operand)],
                );
                args.extend(symbol.starts_with('x').then(|| self.integer(0, self.nearest_span())));
                self.wide_call(operand.ty(), &name, args)
            }
            _ => return None,
        };
        Some(value)
    }

    fn wide_binary(&mut self, symbol: &str, left: Cursor<'t>, right: Cursor<'t>) -> Expr {
        let ty = if is_wide(left.ty()) { left.ty() } else { right.ty() };
        let (mut first, second) = (self.lowered(left), self.lowered(right));
        let assigns = symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=");
        let is_shift = symbol.starts_with("<<") || symbol.starts_with(">>");
        if !is_wide(left.ty()) && (is_shift || !assigns)
            || assigns && !is_shift && left.ty().kind() != right.ty().kind()
        {
            let (ty, target) = (first.ty.clone(), self.reference_to(first));
            return self.unknown_use(
                "this mix of `__int128` with another type",
                vec![target, second],
                ty,
            );
        }
        if assigns {
            first = self.as_place(first);
        }
        let second = self.wide_converted(second, right.ty(), ty);
        self.wide_call(ty, &format!("operator{symbol}"), vec![first, second])
    }

    fn wide_converted(&mut self, value: Expr, from: CxxType<'t>, to: CxxType<'t>) -> Expr {
        let (ty, span) = (self.type_for(to), value.span());
        match (&value.ty, &ty) {
            (own, _) if *own == ty => value,
            (Type::Int(IntType { signed: true, .. }), _) => {
                self.wide_call(to, "__of_signed", vec![value])
            }
            (Type::Int(_) | Type::Bool, _) => self.wide_call(to, "__of_unsigned", vec![value]),
            (Type::Record(_), Type::Bool) => self.wide_call(from, "__is_true", vec![value]),
            (Type::Record(_), Type::Int(_)) => {
                let low = self.field_of(value, 0);
                self.node(
                    ExprKind::Cast { value: Box::new(low), written: true },
                    ty,
                    unwritten(span),
                )
            }
            (Type::Record(_), Type::Record(_)) => {
                let mut temporaries = Vec::new();
                let value = self.repeatable(value, &mut temporaries);
                let words = vec![self.field_again(&value, 0), self.field_again(&value, 1)];
                let made = self.compound(words, ty, span);
                self.with_temporaries(temporaries, made)
            }
            _ => self.unknown_use("this conversion of `__int128`", vec![value], ty),
        }
    }

    /// A member function takes its object from `args`.
    fn wide_call(&mut self, ty: CxxType<'t>, name: &str, mut args: Vec<Expr>) -> Expr {
        let (span, methods) = (args[0].span(), self.wide_class(ty).map(|it| self.methods(it)));
        let is_it = |it: &Cursor| {
            it.name() == name && it.arguments().len() + usize::from(it.has_object()) == args.len()
        };
        let found = methods.and_then(|all| all.iter().copied().find(is_it));
        let Some((function, id)) =
            found.and_then(|it| Some((it, self.function_from_source(it, span)?)))
        else {
            let (ty, operands) =
                (self.type_for(ty), args.into_iter().map(|it| self.reference_to(it)).collect());
            return self.unknown_use("this use of `__int128`", operands, ty);
        };
        let object = function.has_object().then(|| args.remove(0));
        self.invoke(id, Call { function, name: name.into(), object, args, span })
    }
}

fn is_wide(ty: CxxType) -> bool {
    matches!(ty.kind(), TypeKind::SignedWide | TypeKind::UnsignedWide)
}
