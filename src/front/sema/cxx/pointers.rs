//! `std::unique_ptr` and `std::shared_ptr`, each of which is a struct with one pointer.

use super::calls::{Attempt, Call};
use super::library::{Model, is_standard, label_of};
use super::objects::Source;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    pub(super) fn pointer_function(&mut self, mut call: Call<'t>) -> Attempt<'t> {
        let is_pointer = |ty: CxxType<'t>| self.model(ty) == Some(Model::Pointer);
        let (parameters, result) = (call.function.ty().parameters(), call.function.ty().result());
        let are_plain = parameters
            .iter()
            .all(|it| is_pointer(it.referred()) || it.referred().class().is_none());
        let class = call.function.parent().map(Cursor::ty).filter(|&it| is_pointer(it));
        match (call.object.take(), class, &*call.name) {
            (Some(object), Some(ty), _) if are_plain && parameters.len() <= 1 => {
                self.pointer_member(call, ty, object)
            }
            (None, _, "make_unique" | "make_shared")
                if is_standard(call.function) && is_pointer(result) =>
            {
                self.made_pointer(call, result)
            }
            (None, _, "operator==" | "operator!=")
                if are_plain && parameters.iter().any(|it| is_pointer(it.referred())) =>
            {
                let (right, left) = (call.args.remove(1), call.args.remove(0));
                let (left, right) = (self.held_pointer(left), self.held_pointer(right));
                Ok(self.binary(
                    crate::front::sema::expr::binary_op(&call.name[8..]),
                    left,
                    right,
                    unwritten(call.span),
                ))
            }
            (object, ..) => Err(Box::new(Call { object, ..call })),
        }
    }

    fn held_pointer(&mut self, value: Expr) -> Expr {
        if value.ty.is_scalar() { value } else { self.field_of(value, 0) }
    }

    fn pointer_member(&mut self, mut call: Call<'t>, ty: CxxType<'t>, object: Expr) -> Attempt<'t> {
        let (implied, object) = (unwritten(call.span), self.as_place(object));
        let name = if call.function.kind() == Kind::Constructor { "reset" } else { &call.name };
        if matches!(name, "get" | "operator->" | "operator*" | "operator[]" | "operator bool") {
            let held = self.field_of(object, 0);
            return Ok(match (name, call.args.pop()) {
                (_, Some(index)) => self.index_of(held, index, implied),
                ("operator*", _) => self.deref(held, implied),
                ("operator bool", _) => self.convert(held, &Type::Bool),
                _ => self.as_value(held),
            });
        }
        let (label, mut temporaries) = (label_of(call.function), Vec::new());
        match name {
            "swap" => return Ok(self.swapped(object, call.args.remove(0))),
            "use_count" | "unique" => {
                let result = self.type_for(call.function.ty().result());
                return Ok(self.flat_value(&label, Vec::new(), Vec::new(), result, call.span));
            }
            "reset" | "operator=" | "release" => {}
            _ => return Err(Box::new(Call { object: Some(object), ..call })),
        }
        let given = call.args.pop().map(|it| self.repeatable(it, &mut temporaries));
        let object = self.repeatable(object, &mut temporaries);
        let old = (name == "release")
            .then(|| self.field_again(&object, 0))
            .map(|it| self.held(it, &mut temporaries));
        let moves =
            call.function.ty().parameters().first().is_some_and(|it| it.is_rvalue_reference());
        let moved = given
            .as_ref()
            .filter(|it| moves && !it.ty.is_scalar())
            .map(|it| self.field_again(it, 0));
        let value =
            given.map(|it| self.held_pointer(it)).unwrap_or_else(|| self.integer(0, call.span));
        let (whole, value) = (self.again(&object), self.pointer_to_element(value, ty));
        let value = self.held(value, &mut temporaries);
        let shares = is_shared(ty)
            && call
                .function
                .ty()
                .parameters()
                .iter()
                .all(|it| is_shared(it.referred()) || it.kind() == TypeKind::Null);
        let mark = (!shares).then(|| self.on_host(&label, Vec::new(), call.span));
        let mut steps = Vec::from_iter(mark.into_iter().chain(self.set_pointer(whole, value)));
        if let Some(source) = moved {
            let null = self.integer(0, call.span);
            steps.push(self.store(source, null));
        }
        let work = self.steps(steps, call.span);
        Ok(match old {
            None if name == "operator=" => self.yielding(temporaries, work, object),
            None => self.with_temporaries(temporaries, work),
            Some(old) => {
                let old = self.as_value(old);
                let both = self.sequence(work, old);
                self.with_temporaries(temporaries, both)
            }
        })
    }

    /// Gives a repeatable smart pointer a held address. That changes all its words.
    pub(super) fn set_pointer(&mut self, object: Expr, pointer: Expr) -> [Expr; 2] {
        let (zero, first) = (self.zero(&object.ty, object.span()), self.field_again(&object, 0));
        [self.store(object, zero), self.store(first, pointer)]
    }

    /// A pointer to a derived class becomes one to the base that is held.
    fn pointer_to_element(&mut self, pointer: Expr, owner: CxxType<'t>) -> Expr {
        let element = owner.type_arguments()[0];
        if element.class().is_none() || !matches!(pointer.ty.element(), Some(Type::Record(_))) {
            return pointer;
        }
        let (implied, object) =
            (unwritten(pointer.span()), self.deref(pointer, unwritten(self.nearest_span())));
        let object = self.as_class(Expr { extent: implied, ..object }, element);
        self.reference_to(object)
    }

    fn made_pointer(&mut self, mut call: Call<'t>, result: CxxType<'t>) -> Attempt<'t> {
        let (made, span, ty) = (result.type_arguments()[0], call.span, self.type_for(result));
        let constructor = self.constructor_called_by(call.function, made);
        let pointer = match (made.element().filter(|_| made.kind() == TypeKind::Array), constructor)
        {
            (Some(element), _) if call.args.len() == 1 => {
                self.allocated(element, call.args.pop(), Source::Default(true), None, span)
            }
            (None, _) if call.args.is_empty() => {
                self.allocated(made, None, Source::Default(true), None, span)
            }
            (None, Some(constructor)) => {
                let (mut temporaries, each) = (Vec::new(), self.type_for(made));
                let size = self.node(ExprKind::SizeOf(each.clone()), Type::SIZE, unwritten(span));
                let memory = self.library_call("__omp2gpu_new", vec![size], span);
                let memory = self.convert(memory, &each.pointer_to());
                let pointer = self.held(memory, &mut temporaries);
                self.shared.cxx.fresh.extend(pointer.as_var());
                let first = self.again(&pointer);
                let place = self.deref(first, unwritten(span));
                let (built, pointer) =
                    (self.forwarded(place, made, constructor, call.args), self.as_value(pointer));
                let both = self.sequence(built, pointer);
                self.with_temporaries(temporaries, both)
            }
            (None, None) if made.class().is_none() && call.args.len() == 1 => {
                let value = self.converted(call.args.remove(0), made);
                self.allocated(made, None, Source::Init(Init::Value(value)), None, span)
            }
            _ => return Err(Box::new(call)),
        };
        let label = self.on_host(&label_of(call.function), Vec::new(), span);
        let pointer = self.sequence(label, pointer);
        Ok(self.compound(vec![pointer], ty, span))
    }
}

pub fn is_shared(ty: CxxType) -> bool {
    ty.class().is_some_and(|it| it.name().ends_with("shared_ptr"))
}
