//! Operators and member calls on objects of classes.

use super::overload::{Choice, Offer};
use crate::sema::expr::is_place;
use crate::sema::ir::*;
use crate::sema::opaque::describe;
use crate::sema::scope::Binding;
use crate::sema::{Typer, unwritten};
use crate::syntax::ast;

impl Typer<'_, '_> {
    /// Whether an operator on these operands may be the program's or the library's own.
    pub(in crate::sema) fn may_be_overloaded(&self, operands: &[&Expr]) -> bool {
        let is_own = |it: &&Expr| {
            matches!(it.ty, Type::Record(_))
                || self.unit.cxx.has_enum_operator && self.qualified(it).is_enum()
        };
        self.is_cxx() && operands.iter().any(is_own)
    }

    /// `symbol` is `[]` and `()` for those, and a postfix step has a second operand.
    pub(in crate::sema) fn class_operator(
        &mut self,
        symbol: &str,
        first: Expr,
        rest: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        let name = format!("operator{symbol}");
        let (first, mut rest) = match self.library_member(&name, first, rest, extent) {
            Ok(done) => return done,
            Err(operands) => *operands,
        };
        let mut set = if let Type::Record(class) = first.ty {
            self.methods_named(class, &name)
        } else {
            Vec::new()
        };
        let members = set.len();
        let mut free = self.free_operators(&name);
        free.extend(self.associated_functions(&name, std::slice::from_ref(&first)));
        free.extend(self.associated_functions(&name, &rest));
        set.extend(itertools::Itertools::unique(free.into_iter()));
        let is_plain = !self.may_be_class(&first.ty)
            && is_place(&first)
            && matches!(first.ty, Type::Record(_));
        if symbol == "="
            && members == 0
            && is_plain
            && let Some(value) = rest.pop()
        {
            let value = self.assigned(value, &first.ty);
            return Expr { extent, ..self.store(first, value) };
        }
        // The compiler's own assignment, and its operators on enumerations, are not among the set.
        let has_rivals = symbol == "="
            || rest.iter().chain([&first]).all(|it| !matches!(it.ty, Type::Record(_)));
        let offer = Offer { object: Some(&first), is_operator: true, ..Offer::of(&rest) };
        match self.choose(&set, offer, has_rivals) {
            Choice::One(id) if self.callable(id).object.is_some() => {
                self.invoke(id, Some(first), rest, extent)
            }
            Choice::One(id) => self.invoke(id, None, [vec![first], rest].concat(), extent),
            _ => {
                let operands = [vec![first], rest].concat();
                let what = describe(&format!("`{symbol}`"), &operands.iter().collect::<Vec<_>>());
                let call = self.opaque_call(what, operands, extent);
                self.mentioning(&name, call)
            }
        }
    }

    /// The lookup of an operator passes over the members of the enclosing classes.
    fn free_operators(&mut self, name: &str) -> Vec<super::CallableId> {
        let is_namespace =
            |&it: &super::SpaceId| self.space(it).kind == super::space::Kind::Namespace;
        let namespace =
            self.spaces_from(self.unit.cxx.space).find(is_namespace).unwrap_or_default();
        let inner = std::mem::replace(&mut self.unit.cxx.space, namespace);
        let set = self.functions_named(name);
        self.unit.cxx.space = inner;
        set
    }

    pub(in crate::sema) fn call_member(
        &mut self,
        object: Expr,
        name: &str,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        let (object, args) = match self.library_member(name, object, args, extent) {
            Ok(done) => return done,
            Err(operands) => *operands,
        };
        let set = if let Type::Record(class) = object.ty {
            self.methods_named(class, name)
        } else {
            Vec::new()
        };
        if set.is_empty() {
            let callee = self.member_of(object, name, unwritten(extent.span));
            return self.call_value(callee, args, extent);
        }
        match self.choose(&set, Offer { object: Some(&object), ..Offer::of(&args) }, false) {
            Choice::One(id)
                if self.callable(id).object.is_some() || self.is_fixed_place(&object) =>
            {
                self.invoke(id, Some(object), args, extent)
            }
            _ => self.unresolved(name, [vec![object], args].concat(), extent),
        }
    }

    /// Types a value for something of type `ty`, which a list in braces then has.
    pub(in crate::sema) fn expr_for(&mut self, written: &ast::Expr, ty: &Type) -> Expr {
        match &written.kind {
            ast::ExprKind::Braced(list) if !matches!(ty, Type::Unknown(_)) => {
                self.temporary(ty.clone(), list, self.extent(written.place))
            }
            _ => self.expr(written),
        }
    }

    /// The address of the one function that a name means, if it can be called like C's.
    pub(in crate::sema) fn callable_address(&mut self, name: &str, extent: Extent) -> Expr {
        if let Some(Binding::Functions(set)) = self.declared(name)
            && let [only] = set[..]
            && let callable = self.callable(only)
            && callable.template.is_none()
            && callable.object.is_none()
            && !self.unit.maybe_overloaded.contains(&callable.name)
            && !callable.params.iter().chain([&callable.result]).any(|it| it.is_reference)
        {
            let function = self.function_of(only);
            return self.function_expr(function, extent);
        }
        self.unresolved(super::last_part(name), Vec::new(), extent)
    }
}
