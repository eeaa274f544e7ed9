//! The members of `std::vector` and `std::array`.
//!
//! Reading members become loads of the two pointers. Those that change the length become calls
//! which, like `realloc`, give old or fresh memory, and which may use all of the old.

use super::Marks;
use super::library::Attempt;
use crate::sema::expr::is_place;
use crate::sema::ir::*;
use crate::sema::types::Qualified;
use crate::sema::{Typer, unwritten};

const FIRST: usize = 0;
const END: usize = 1;

impl Typer<'_, '_> {
    pub(super) fn container_member(
        &mut self,
        id: RecordId,
        name: &str,
        object: Expr,
        mut args: Vec<Expr>,
    ) -> Attempt {
        let implied = unwritten(object.span());
        match (name, &args[..]) {
            ("operator[]", [index]) if index.ty.is_integer() => {
                let (first, index) = (self.first_element(id, object), args.remove(0));
                Ok(self.index_of(first, index, implied))
            }
            (
                "data" | "begin" | "cbegin" | "end" | "cend" | "front" | "back" | "size" | "empty",
                [],
            ) => Ok(self.container_query(id, name, object)),
            ("swap", [other])
                if other.ty == object.ty
                    && is_place(other)
                    && self.vector_element(id).is_some() =>
            {
                Ok(self.swap(object, args.remove(0)))
            }
            (
                "resize" | "reserve" | "assign" | "push_back" | "pop_back" | "clear" | "operator=",
                _,
            ) if self.changes_plainly(id, &args) => Ok(self.regrow(id, object, args, false)),
            _ => Err(Box::new((object, args))),
        }
    }

    pub(super) fn first_element(&mut self, id: RecordId, object: Expr) -> Expr {
        self.bound(id, object, FIRST)
    }

    /// One of the pointers. The elements of a constant container are constant.
    fn bound(&mut self, id: RecordId, object: Expr, which: usize) -> Expr {
        let is_const = self.qualified(&object).is_const;
        let held = self.field(object, id, which);
        let pointer = self.decay(held);
        let mut qualified = self.qualified(&pointer).decayed();
        qualified.marks.consts |= u8::from(is_const);
        self.marked(pointer, qualified)
    }

    fn end_of(&mut self, id: RecordId, object: Expr) -> Expr {
        if self.vector_element(id).is_some() {
            return self.bound(id, object, END);
        }
        let (count, implied) = (self.length_of(id, &object), unwritten(object.span()));
        let first = self.bound(id, object, FIRST);
        self.binary(BinaryOp::Add, first, count, implied)
    }

    /// The number of elements of a container that may be repeated.
    pub(super) fn length_of(&mut self, id: RecordId, object: &Expr) -> Expr {
        let implied = unwritten(object.span());
        if let Type::Array(_, Length::Fixed { value, .. }) = self.program()[id].fields[FIRST].ty {
            return self.node(ExprKind::Int(value.into()), Type::SIZE, implied);
        }
        let [end, first] = [END, FIRST].map(|which| {
            let object = self.again(object);
            self.bound(id, object, which)
        });
        let count = self.binary(BinaryOp::Sub, end, first, implied);
        self.convert(count, &Type::SIZE)
    }

    fn container_query(&mut self, id: RecordId, name: &str, mut object: Expr) -> Expr {
        let (implied, mut temporaries) = (unwritten(object.span()), Vec::new());
        if matches!(name, "size" | "empty") && self.duplicate(&object).is_none() {
            object = self.pinned(object, &mut temporaries);
        }
        let pointer = match name {
            "size" | "empty" => {
                let mut count = self.length_of(id, &object);
                if name == "empty" {
                    count = self.node(
                        ExprKind::Unary(UnaryOp::Not, Box::new(count)),
                        Type::Bool,
                        implied,
                    );
                }
                return self.with_temporaries(temporaries, count);
            }
            "end" | "cend" | "back" => self.end_of(id, object),
            _ => self.first_element(id, object),
        };
        if matches!(name, "front" | "back") {
            let index = self.integer(-i128::from(name == "back"), implied.span);
            return self.index_of(pointer, index, implied);
        }
        let qualified = self.qualified(&pointer);
        let is_iterator = name != "data" && self.vector_element(id).is_some();
        let consts = qualified.marks.consts | u8::from(name.starts_with('c'));
        let value = self.as_value(pointer);
        self.marked(
            value,
            Qualified { marks: Marks { is_iterator, consts, ..qualified.marks }, ..qualified },
        )
    }

    /// Whether a change with these arguments runs none of the program's code and stores no pointer.
    fn changes_plainly(&self, id: RecordId, args: &[Expr]) -> bool {
        let Some(element) = self.vector_element(id) else { return false };
        let is_plain = |ty: &Type| !self.is_constructed(ty) && !self.may_be_class(ty);
        let is_flat = |ty: &Type| is_plain(ty) && !self.program().holds_pointer(ty);
        let is_row = |ty: &Type| matches!(ty, &Type::Record(row) if self.changes_plainly(row, &[]));
        let is_simple = |it: &Expr| {
            let is_copied = it.ty == element.ty || it.ty == Type::Record(id) && is_place(it);
            it.ty.is_arithmetic() || is_copied && is_flat(&element.ty)
        };
        (is_plain(&element.ty) || is_row(&element.ty)) && args.iter().all(is_simple)
    }

    /// Whether an object of this type that is given no value is all zeros.
    pub(in crate::sema) fn starts_empty(&self, ty: &Type) -> bool {
        matches!(ty.innermost(), &Type::Record(id) if self.changes_plainly(id, &[]))
    }

    pub(super) fn construct_vector(&mut self, id: RecordId, place: Expr, args: Vec<Expr>) -> Expr {
        if args.is_empty() && self.vector_element(id).is_some_and(|it| !self.has_destructor(&it.ty))
        {
            let empty = self.zero(&place.ty, place.span());
            self.store(place, empty)
        } else if self.changes_plainly(id, &args) {
            self.regrow(id, place, args, true)
        } else {
            let as_number = |it: Expr| if it.ty.is_arithmetic() { self.as_value(it) } else { it };
            let args = args.into_iter().map(as_number).collect();
            self.unknown_constructor(place, args)
        }
    }

    fn regrow(&mut self, id: RecordId, object: Expr, args: Vec<Expr>, is_new: bool) -> Expr {
        let (span, mut temporaries) = (object.span(), Vec::new());
        let object = if self.duplicate(&object).is_some() {
            object
        } else {
            self.pinned(object, &mut temporaries)
        };
        let [old, first, start, end] = [FIRST, FIRST, FIRST, END].map(|which| {
            let object = self.again(&object);
            self.field(object, id, which)
        });
        let read = args
            .into_iter()
            .map(|it| if it.ty == object.ty { self.field(it, id, FIRST) } else { it });
        let mut read: Vec<Expr> = read.collect();
        read.insert(0, if is_new { self.integer(0, span) } else { old });
        let memory = self.library_call(
            if is_new { "__omp2gpu_fill" } else { "__omp2gpu_regrow" },
            read,
            span,
        );
        let within = self.library_call("__omp2gpu_within", vec![start], span);
        let (memory, within) = (self.convert(memory, &first.ty), self.convert(within, &end.ty));
        let (first, end) = (self.store(first, memory), self.store(end, within));
        let both = self.sequence(first, end);
        let both = self.discarded(both);
        self.with_temporaries(temporaries, both)
    }
}
