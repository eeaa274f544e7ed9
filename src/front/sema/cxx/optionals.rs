//! Gives a `std::optional` of plain values its contents. The library's own code reads them.

use super::calls::{Attempt, Call};
use super::library::is_standard;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{CxxType, Kind};
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    pub(super) fn optional_function(&mut self, mut call: Call<'t>) -> Attempt<'t> {
        let class = call.function.parent().filter(|it| is_standard(*it) && it.name() == "optional");
        let held = class.and_then(|it| it.ty().type_arguments().pop());
        let given = call.function.ty().parameters().pop().map(CxxType::referred);
        let clears = given.is_none_or(|it| it.spelling() == "std::nullopt_t");
        let changes = call.function.kind() == Kind::Constructor
            || matches!(&*call.name, "operator=" | "reset");
        let fits = |held: &CxxType<'t>| {
            clears
                || given
                    .is_some_and(|it| it.is_like(*held) || it.class().or(held.class()).is_none())
        };
        let held = held.filter(|it| {
            changes
                && call.args.len() <= 1
                && fits(it)
                && self.is_plain_value(*it)
                && !self.is_empty_class(*it)
        });
        let Some((held, object)) = held.and_then(|it| Some((it, call.object.take()?))) else {
            return Err(Box::new(call));
        };
        let (mut temporaries, ty, span) = (Vec::new(), self.type_for(held), call.span);
        let value = call.args.pop().filter(|_| !clears).map(|it| self.held(it, &mut temporaries));
        let object = self.as_place(object);
        let object = self.repeatable(object, &mut temporaries);
        let [first, second] = [(); 2].map(|()| {
            let again = self.again(&object);
            self.reference_to(again)
        });
        // The flag follows the value.
        let flag = self.displaced(second, held.size().unwrap_or(0).into());
        let (flag, is_set) =
            (self.target_as(flag, Type::Bool), self.integer((!clears).into(), span));
        let place = self.target_as(first, ty);
        let mut steps = Vec::from_iter(value.map(|it| self.store(place, it)));
        steps.push(self.store(flag, is_set));
        let work = self.steps(steps, span);
        Ok(match call.name == "operator=" {
            true => self.yielding(temporaries, work, object),
            false => Expr { extent: unwritten(span), ..self.with_temporaries(temporaries, work) },
        })
    }
}
