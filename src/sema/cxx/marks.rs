//! What C++ tells apart in types that are one in the IR. Only the choice of overloads needs it.

use super::SpaceId;
use crate::sema::Typer;
use crate::sema::ir::*;
use crate::sema::types::Qualified;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// The lowest bit says whether a pointer's target is `const`, the next whether its target is.
    pub consts: u8,
    /// A vector's iterator, lowered to a pointer.
    pub is_iterator: bool,
    pub is_rvalue: bool,
    /// If it is built from a type that differs between MPI libraries: the handle's size assumed.
    pub mpi_handle_bytes: Option<u8>,
    /// Set for an enumeration.
    pub enumerators: Option<SpaceId>,
}

impl Qualified {
    pub fn pointer_to(self) -> Qualified {
        let marks =
            Marks { consts: self.marks.consts << 1 | u8::from(self.is_const), ..self.marks };
        Qualified { is_volatile: self.is_volatile, marks, ..self.ty.pointer_to().into() }
    }

    /// What a pointer or reference leads to, or an array's element.
    pub fn target(&self) -> Qualified {
        let ty = self.ty.element().unwrap_or(&self.ty).clone();
        if self.ty.is_array() {
            return Qualified { ty, ..self.clone() };
        }
        let is_iterator = self.is_reference && self.marks.is_iterator;
        let marks =
            Marks { consts: self.marks.consts >> 1, is_iterator, is_rvalue: false, ..self.marks };
        Qualified { is_const: self.marks.consts & 1 != 0, marks, ..ty.into() }
    }

    pub fn referred(&self) -> Qualified {
        if self.is_reference { self.target() } else { self.clone() }
    }

    /// The type of a copy.
    pub fn decayed(&self) -> Qualified {
        let copy = if self.ty.is_array() { self.target().pointer_to() } else { self.clone() };
        Qualified { is_const: false, ..copy }
    }

    pub fn is_enum(&self) -> bool {
        self.marks.enumerators.is_some() && self.ty.is_integer()
    }

    /// A text that is the same for the same type in every unit.
    pub fn key(&self) -> String {
        let Marks { consts, is_iterator, is_rvalue, enumerators, .. } = self.marks;
        let flags =
            [self.is_const, self.is_reference, is_iterator, is_rvalue, enumerators.is_some()];
        format!("{}/{consts}{:?}", type_key(&self.ty), flags.map(u8::from))
    }
}

fn type_key(ty: &Type) -> String {
    match ty {
        Type::Pointer(target) => format!("*{}", type_key(target)),
        Type::Array(element, Length::Fixed { value, .. }) => {
            format!("[{value}]{}", type_key(element))
        }
        other => format!("{other:?}").replace("::", "."),
    }
}

impl Typer<'_, '_> {
    pub(in crate::sema) fn marked(&mut self, expr: Expr, qualified: Qualified) -> Expr {
        if self.is_cxx() {
            self.shared.cxx.nodes.insert(expr.id, qualified);
        }
        expr
    }

    /// An expression's type with its qualifiers.
    pub(in crate::sema) fn qualified(&self, expr: &Expr) -> Qualified {
        let known = self.shared.cxx.nodes.get(&expr.id).cloned();
        let derived = known.or_else(|| self.derived_qualifiers(expr));
        Qualified { ty: expr.ty.clone(), ..derived.unwrap_or_else(|| Type::Void.into()) }
    }

    fn derived_qualifiers(&self, expr: &Expr) -> Option<Qualified> {
        let cxx = &self.shared.cxx;
        Some(match &expr.kind {
            ExprKind::Var(var) => cxx.vars.get(var)?.clone(),
            ExprKind::String(_) => Qualified { is_const: true, ..expr.ty.clone().into() },
            ExprKind::Deref(pointer) | ExprKind::Index(pointer, _) => {
                self.qualified(pointer).target()
            }
            ExprKind::Member { base, record, field } => {
                let own = cxx.fields.get(&(*record, *field))?.clone();
                Qualified { is_const: own.is_const || self.qualified(base).is_const, ..own }
            }
            ExprKind::AddressOf(place) => self.qualified(place).pointer_to(),
            ExprKind::Decay(array) => self.qualified(array).decayed(),
            ExprKind::Named(_, value) | ExprKind::Comma(_, value) => self.qualified(value),
            ExprKind::Binary(_, pointer, _) if expr.ty.is_pointer() => {
                self.qualified(pointer).decayed()
            }
            ExprKind::Conditional(_, then, otherwise) => {
                let (mut first, second) = (self.qualified(then), self.qualified(otherwise));
                first.marks.consts |= second.marks.consts;
                Qualified { is_const: first.is_const || second.is_const, ..first }
            }
            ExprKind::Block(body) => match &body.as_list().last()?.kind {
                StmtKind::Expr(value) => self.qualified(value),
                _ => return None,
            },
            _ => self.qualified(expr.written_place()?),
        })
    }
}
