//! Says what a change does to a vector of plain values, so that a kernel can make it too.
//!
//! Every change replaces some elements by others. The host's analysis needs none of these numbers.

use super::calls::Call;
use super::library::{Model, is_standard};
use super::objects::Source;
use super::special::Special;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind};
use crate::ir::*;

/// The elements that come in.
enum Added<'t> {
    Nothing,
    /// So many copies of a value, or else of what the default constructor makes.
    Copies(Expr, Option<Expr>),
    Constructed(Cursor<'t>, Vec<Expr>),
    /// So many, from an address on.
    Run(Expr, Expr),
}

struct Splice<'t> {
    at: Expr,
    removed: Expr,
    added: Added<'t>,
    /// The elements for which there must be room afterwards.
    room: Option<Expr>,
}

impl<'t> Typer<'_, 't> {
    /// Whether an element is just its bytes.
    pub(super) fn is_plain_value(&mut self, ty: CxxType<'t>) -> bool {
        let lowered = self.type_for(ty);
        let is_tuple =
            ty.class().is_some_and(|it| is_standard(it) && matches!(&*it.name(), "pair" | "tuple"));
        let is_copied = match is_tuple {
            true => ty.type_arguments().into_iter().all(|it| self.is_plain_value(it)),
            false => [
                Special::Copy,
                Special::Move,
                Special::Assign,
                Special::MoveAssign,
                Special::Destroy,
            ]
            .into_iter()
            .all(|it| self.is_trivial(ty, it)),
        };
        is_copied && !self.program().holds_pointer(&lowered)
    }

    /// `None` for a member or for arguments that are not described here.
    pub(super) fn spliced(
        &mut self,
        call: &Call<'t>,
        ty: CxxType<'t>,
        object: &Expr,
    ) -> Option<Expr> {
        let [element, allocator] = ty.type_arguments()[..] else { return None };
        let types = call.function.ty().parameters().into_iter().map(CxxType::referred);
        let given: Vec<_> =
            call.args.iter().cloned().zip(types).filter(|it| !it.1.is_like(allocator)).collect();
        let is_ordered =
            given.iter().filter(|it| it.0.may_act()).count() <= 1 || call.name == "emplace_back";
        (self.is_plain_value(element) && is_ordered).then_some(())?;

        let mut temporaries = Vec::new();
        let object = self.repeatable(object.clone(), &mut temporaries);
        let splice = self.splice_of(call, element, given, &object, &mut temporaries)?;
        let (result, is_new) =
            (call.function.ty().result(), call.function.kind() == Kind::Constructor);
        let at = self.again(&splice.at);
        let change = self.splice(
            &super::library::label_of(call.function),
            element,
            &object,
            splice,
            is_new,
            &mut temporaries,
        );
        if !result.is_reference() && self.type_for(result) == Type::Void {
            return Some(self.with_temporaries(temporaries, change));
        }
        if result.referred().is_like(ty) {
            return Some(self.yielding(temporaries, change, object));
        }
        let place = match result.is_reference() {
            true => self.container_query("back", object),
            false => {
                let first = self.first_element(object);
                self.index_of(first, at, unwritten(call.span))
            }
        };
        let place = self.yielding(temporaries, change, place);
        Some(if result.is_reference() { place } else { self.reference_to(place) })
    }

    pub(super) fn spliced_copy(
        &mut self,
        element: CxxType<'t>,
        place: Expr,
        source: Expr,
        is_new: bool,
    ) -> Expr {
        let (mut temporaries, span) = (Vec::new(), place.span());
        let source = self.repeatable(source, &mut temporaries);
        let place = self.repeatable(place, &mut temporaries);
        let added = Added::Run(self.length_of(&source), self.field_of(source, 0));
        let splice = Splice {
            at: self.integer(0, span),
            removed: self.all_elements(span),
            added,
            room: None,
        };
        let change = self.splice("std::vector", element, &place, splice, is_new, &mut temporaries);
        self.with_temporaries(temporaries, change)
    }

    /// A position or a count past the end stands for the end.
    fn all_elements(&mut self, span: crate::source::Span) -> Expr {
        self.node(ExprKind::Int(i32::MAX.into()), Type::LONG, unwritten(span))
    }

    fn splice_of(
        &mut self,
        call: &Call<'t>,
        element: CxxType<'t>,
        mut given: Vec<(Expr, CxxType<'t>)>,
        object: &Expr,
        temporaries: &mut Vec<Declared>,
    ) -> Option<Splice<'t>> {
        let (span, implied) = (call.span, unwritten(call.span));
        let ([zero, none], [end, all]) =
            ([0; 2].map(|it| self.integer(it, span)), [(); 2].map(|()| self.all_elements(span)));
        let one = self.integer(1, span);
        let mut position = |typer: &mut Self, pointer: Expr| {
            let first = typer.field_again(object, 0);
            let distance = typer.binary(BinaryOp::Sub, pointer, first, implied);
            typer.held(distance, temporaries)
        };
        let (at, removed, added) = match (&*call.name, given.len()) {
            ("clear", 0) => (zero, all, Added::Nothing),
            ("pop_back", 0) => {
                let size = self.length_of(object);
                (self.binary(BinaryOp::Sub, size, one, implied), all, Added::Nothing)
            }
            ("reserve", 1) => {
                return Some(Splice {
                    at: end,
                    removed: none,
                    added: Added::Nothing,
                    room: Some(given.remove(0).0),
                });
            }
            ("push_back", 1) => (end, none, Added::Copies(one, Some(given.remove(0).0))),
            ("emplace_back", 1)
                if given[0].1.is_like(element)
                    || element.class().or(given[0].1.class()).is_none() =>
            {
                (end, none, Added::Copies(one, Some(given.remove(0).0)))
            }
            ("emplace_back", _) => {
                let constructor = self.constructor_called_by(call.function, element)?;
                (
                    end,
                    none,
                    Added::Constructed(constructor, given.into_iter().map(|it| it.0).collect()),
                )
            }
            ("erase", 1) => (position(self, given.remove(0).0), one, Added::Nothing),
            ("erase", 2) => {
                let (at, last) =
                    (position(self, given.remove(0).0), position(self, given.remove(0).0));
                let again = self.again(&at);
                (at, self.binary(BinaryOp::Sub, last, again, implied), Added::Nothing)
            }
            ("insert", 2) if given[1].1.is_like(element) => (
                position(self, given.remove(0).0),
                none,
                Added::Copies(one, Some(given.remove(0).0)),
            ),
            ("insert", 2..) => {
                (position(self, given.remove(0).0), none, self.added(element, given, temporaries)?)
            }
            ("resize", _) => {
                let Added::Copies(count, value) = self.added(element, given, temporaries)? else {
                    return None;
                };
                let count = self.repeatable(count, temporaries);
                let (at, size) = (self.again(&count), self.length_of(object));
                (at, all, Added::Copies(self.binary(BinaryOp::Sub, count, size, implied), value))
            }
            ("vector" | "assign" | "operator=", _) => {
                (zero, all, self.added(element, given, temporaries)?)
            }
            _ => return None,
        };
        Some(Splice { at, removed, added, room: None })
    }

    /// What the arguments of a constructor stand for.
    fn added(
        &mut self,
        element: CxxType<'t>,
        mut given: Vec<(Expr, CxxType<'t>)>,
        temporaries: &mut Vec<Declared>,
    ) -> Option<Added<'t>> {
        let ((last, ty), lowered) = (given.pop()?, self.type_for(element));
        let is_run = |it: &Expr| it.ty.element() == Some(&lowered);
        Some(match given.pop().map(|it| it.0) {
            None if last.ty.is_integer() => {
                let is_quiet = self.only_sets_members(element) || self.is_flat(element);
                is_quiet.then_some(Added::Copies(last, None))?
            }
            None if self.model(ty) == Some(Model::Vector) => return None,
            None => {
                let [first, count] = listed(&last).filter(|it| is_run(it[0]))?;
                Added::Run(count.clone(), first.clone())
            }
            Some(count) if count.ty.is_integer() && ty.is_like(element) => {
                Added::Copies(count, Some(last))
            }
            Some(first) if is_run(&first) && is_run(&last) => {
                let first = self.repeatable(first, temporaries);
                let (again, implied) = (self.again(&first), unwritten(first.span()));
                Added::Run(self.binary(BinaryOp::Sub, last, again, implied), first)
            }
            Some(_) => return None,
        })
    }

    /// The calls that `passes::heap` gives a body.
    fn splice(
        &mut self,
        label: &str,
        element: CxxType<'t>,
        object: &Expr,
        splice: Splice<'t>,
        is_new: bool,
        temporaries: &mut Vec<Declared>,
    ) -> Expr {
        let (span, ty) = (object.span(), self.type_for(element));
        let mut address = |typer: &mut Self, value: Expr| {
            let value = typer.assigned(value, &ty);
            let held = typer.held(value, temporaries);
            typer.reference_to(held)
        };
        let (count, source, step) = match splice.added {
            Added::Nothing => (self.integer(0, span), self.zero(&ty.clone().pointer_to(), span), 0),
            Added::Run(count, first) => (count, first, 1),
            Added::Copies(count, value) => {
                let value =
                    value.unwrap_or_else(|| self.temporary(element, Source::Default(true), span));
                (count, address(self, value), 0)
            }
            Added::Constructed(constructor, args) => {
                let value = self.filled(ty.clone(), None, span, |typer, place| {
                    typer.forwarded(place, element, constructor, args)
                });
                (self.integer(1, span), address(self, value), 0)
            }
        };
        let room = splice.room.unwrap_or_else(|| self.integer(0, span));
        let numbers = [splice.at, splice.removed, count, self.integer(step, span), room]
            .map(|it| self.convert(it, &Type::LONG));
        let [first, start, end] = [0, 0, 1].map(|which| self.field_again(object, which));
        let (name, old) = match is_new {
            true => ("__omp2gpu_fill", self.integer(0, span)),
            false => ("__omp2gpu_regrow", self.field_again(object, 0)),
        };
        let memory =
            self.library_call(name, [old, source].into_iter().chain(numbers).collect(), span);
        let is_end = self.integer(1, span);
        let within = self.library_call("__omp2gpu_within", vec![start, is_end], span);
        let steps = vec![
            self.on_host(label, Vec::new(), span),
            self.store(first, memory),
            self.store(end, within),
        ];
        self.steps(steps, span)
    }
}

/// The address and the length with which a `std::initializer_list` has just been made.
fn listed(list: &Expr) -> Option<[&Expr; 2]> {
    let ExprKind::Block(body) = &list.kind else { return None };
    let StmtKind::Decl(vars) = &body.as_list().first()?.kind else { return None };
    let [Declared { init: Some(Init::List(items)), .. }] = &vars[..] else { return None };
    let [(_, Init::Value(first)), (_, Init::Value(count))] = &items[..] else { return None };
    Some([first, count])
}
