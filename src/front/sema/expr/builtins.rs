//! Operators and compiler built-ins that are written like calls.

use crate::front::sema::types::compatible;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::ast;
use crate::ir::*;

impl Typer<'_, '_> {
    /// `None` if `name` is no built-in.
    pub(super) fn built_in(
        &mut self,
        name: &str,
        args: &[ast::Expr],
        place: ast::Place,
    ) -> Option<Expr> {
        let extent = self.extent(place);
        let plain = name.strip_prefix("__builtin_").unwrap_or(name);
        let is_prefixed = plain.len() < name.len();
        let understood = match (plain, args) {
            ("sizeof", [operand]) => Some(self.size_of(operand, extent)),
            ("_Alignof" | "__alignof__" | "__alignof" | "alignof", [operand]) => {
                self.align_of(operand, extent)
            }
            ("_Generic", [value, choices @ ..]) => self.generic_selection(value, choices),
            ("offsetof", [record, member]) => self.offset_of(record, member, extent),
            ("va_start" | "va_end" | "va_copy" | "va_arg", [_, ..]) => {
                self.variadic(plain, args, extent)
            }
            ("expect", [value, hints @ ..]) if is_prefixed => {
                Some(self.passed_through(value, hints, &Type::LONG))
            }
            ("assume_aligned", [pointer, hints @ ..]) if is_prefixed => {
                Some(self.passed_through(pointer, hints, &Type::Void.pointer_to()))
            }
            ("_mm_prefetch", [pointer, _]) => {
                let pointer = self.value(pointer);
                self.system_call("__builtin_prefetch", vec![pointer], extent)
            }
            _ if Self::is_atomic_builtin(name) && self.is_reserved(name) => {
                let args: Vec<_> = args.iter().map(|arg| self.value(arg)).collect();
                let call = self.atomic_builtin(name, args.clone(), extent);
                let what = format!("this use of `{name}`");
                Some(call.unwrap_or_else(|| self.opaque_call(what, args, extent)))
            }
            ("complex", [re, im]) if is_prefixed => {
                let parts = vec![self.value(re), self.value(im)];
                let is_single = parts[0].ty == Type::Float(FloatType::Float);
                let name = if is_single { "__omp2gpu_cmakef" } else { "__omp2gpu_cmake" };
                let is_long = parts[0].ty == Type::Float(FloatType::LongDouble);
                self.system_call(name, parts, extent).filter(|_| !is_long)
            }
            _ => return None,
        };
        Some(match understood {
            Some(expr) => Expr { extent, ..expr },
            None => {
                let ty = crate::front::sema::types::unknown("?");
                self.opaque_tokens(&format!("this use of `{name}`"), place, ty)
            }
        })
    }

    fn is_reserved(&self, name: &str) -> bool {
        let headers = &self.unit.tree.unit.system_headers;
        name.starts_with("__") || headers.iter().any(|it| &**it == "stdatomic.h")
    }

    fn passed_through(&mut self, written: &ast::Expr, hints: &[ast::Expr], ty: &Type) -> Expr {
        let value = self.expr(written);
        let value = self.assigned(value, ty);
        let hints: Vec<_> = hints.iter().map(|it| self.value(it)).collect();
        self.after_effects_of(hints, value)
    }

    fn align_of(&mut self, operand: &ast::Expr, extent: Extent) -> Option<Expr> {
        // An object or a member may have an alignment of its own, which is not kept.
        let ast::ExprKind::Type(name) = &operand.kind else { return None };
        let named = self.type_name(name);
        let natural = self.program().layout(named.ty.innermost()).map(|layout| layout.align);
        let align = named.align.or(natural).filter(|&align| align > 0)?;
        Some(self.node(ExprKind::Int(align.into()), Type::SIZE, extent))
    }

    fn offset_of(
        &mut self,
        record: &ast::Expr,
        member: &ast::Expr,
        extent: Extent,
    ) -> Option<Expr> {
        let ty = self.type_of(record).ty;
        self.program().layout(&ty)?;
        let (offset, _) = self.member_offset(ty, member)?;
        Some(self.node(ExprKind::Int(offset), Type::SIZE, extent))
    }

    fn member_offset(&mut self, within: Type, member: &ast::Expr) -> Option<(i128, Type)> {
        let ((offset, owner), name) = match &member.kind {
            ast::ExprKind::Name(name) => ((0, within), name),
            ast::ExprKind::Member { base, arrow: false, field } => {
                (self.member_offset(within, base)?, field)
            }
            ast::ExprKind::Index(base, index) => {
                let (offset, array) = self.member_offset(within, base)?;
                let element = array.element()?.clone();
                let size = i128::from(self.program().size_of(&element)?);
                return Some((
                    offset.checked_add(size.checked_mul(self.required_int(index)?)?)?,
                    element,
                ));
            }
            _ => return None,
        };
        let Type::Record(record) = owner else { return None };
        let path = self.field_path(record, name)?.into_iter();
        let fields = path.map(|(record, field)| &self.program()[record].fields[field]);
        Some(fields.fold((offset, owner), |(sum, _), field| {
            (sum + i128::from(field.offset), field.ty.clone())
        }))
    }

    /// `choices` holds a type or `default`, then an expression, for each association.
    fn generic_selection(&mut self, value: &ast::Expr, choices: &[ast::Expr]) -> Option<Expr> {
        let value = self.value(value);
        let (mut fitting, mut default) = (Vec::new(), None);
        for pair in choices.chunks_exact(2) {
            match &pair[0].kind {
                ast::ExprKind::Type(name) => match self.type_name(name).ty {
                    ty if compatible(&ty, &value.ty) => fitting.push(&pair[1]),
                    _ => {}
                },
                _ => default = Some(&pair[1]),
            }
        }
        // These stand for several of C's types: `long` and `long long`, or `int *` and `const int *`.
        let is_blurred =
            matches!(value.ty, Type::Pointer(_) | Type::Int(IntType { bytes: 1 | 8, .. }));
        let chosen = match fitting[..] {
            _ if matches!(value.ty, Type::Unknown(_)) => None,
            [] => default,
            [only] if !is_blurred || default.is_none() => Some(only),
            _ => None,
        };
        Some(self.expr(chosen?))
    }

    /// Lowers `<stdarg.h>` to calls that take the address of the list.
    fn variadic(&mut self, name: &str, args: &[ast::Expr], extent: Extent) -> Option<Expr> {
        let implied = unwritten(extent.span);
        let lists = args.iter().take(if name == "va_copy" { 2 } else { 1 }).map(|list| {
            let list = self.expr(list);
            self.address_of(list, implied)
        });
        let lists = lists.collect();
        let call = self.system_call(&format!("__builtin_{name}"), lists, implied)?;
        if name != "va_arg" {
            return Some(call);
        }
        let pointer = self.type_of(args.get(1)?).ty.pointer_to();
        let slot = self.convert(call, &pointer);
        Some(self.deref(slot, extent))
    }
}
