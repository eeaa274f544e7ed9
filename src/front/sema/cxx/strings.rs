//! The members of `std::string` that leave its length and its memory as they are, as calls that
//! `passes::characters` and the stand-ins can give a kernel.

use super::calls::{Attempt, Call};
use super::library::is_standard;
use crate::front::sema::expr::binary_op;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::Kind;
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    pub(super) fn string_function(&mut self, mut call: Call<'t>) -> Attempt<'t> {
        let class = call.function.parent().map(|it| it.ty());
        let mut types =
            call.function.ty().parameters().into_iter().map(|it| it.referred()).chain(class);
        // Wide strings have the same size.
        let is_narrow = types.any(|it| {
            it.class().is_some_and(|it| it.name() == "basic_string")
                && it.type_arguments().first().is_some_and(|it| it.spelling() == "char")
                && it.type_arguments().iter().skip(1).all(|it| self.is_flat(*it))
        });
        let operands = call.object.iter().chain(&call.args);
        let kinds: String = operands.map(|it| self.operand_kind(it)).collect();
        let symbol = call.name.strip_prefix("operator").unwrap_or("");
        let is_known = match (&*call.name, &*kinds) {
            ("at", "si") => !self.shared.cxx.habits.catches,
            ("size" | "length" | "empty" | "data" | "c_str" | "front" | "back", "s")
            | ("begin" | "cbegin" | "end" | "cend", "s")
            | ("operator[]", "si")
            | ("compare", "ss" | "sp")
            | ("find", "ssi" | "spi" | "sii") => call.object.is_some(),
            (_, "ss" | "sp" | "ps") => matches!(symbol, "==" | "!=" | "<" | ">" | "<=" | ">="),
            _ => false,
        };
        if !(is_known && is_narrow && is_standard(call.function))
            || call.function.kind() == Kind::Constructor
        {
            return Err(Box::new(call));
        }
        let (span, mut temporaries) = (call.span, Vec::new());
        let operands = call.object.take().into_iter().chain(std::mem::take(&mut call.args));
        let operands = operands.map(|it| self.lasting(it, &mut temporaries)).collect();
        let value = self.string_operation(&call.name, operands, span);
        let result = call.function.ty().result();
        let value = match self.type_for(result) {
            _ if result.is_reference() => value,
            ty => self.convert(value, &ty),
        };
        Ok(self.after_temporaries(temporaries, value))
    }

    /// A string, a pointer to characters or an integer.
    fn operand_kind(&self, operand: &Expr) -> char {
        match operand.ty.element() {
            _ if self.program().is_string(&operand.ty) => 's',
            Some(Type::Int(IntType { bytes: 1, .. })) => 'p',
            None if operand.ty.is_integer() => 'i',
            _ => '?',
        }
    }

    /// An operand that may be mentioned again. A string is never copied for that.
    fn lasting(&mut self, operand: Expr, temporaries: &mut Vec<Declared>) -> Expr {
        if !self.program().is_string(&operand.ty) {
            let value = self.decay(operand);
            return self.repeatable(value, temporaries);
        }
        let place = self.as_place(operand);
        if self.duplicate(&place).is_some() { place } else { self.pinned(place, temporaries) }
    }

    fn string_operation(
        &mut self,
        name: &str,
        mut operands: Vec<Expr>,
        span: crate::source::Span,
    ) -> Expr {
        let (implied, object) = (unwritten(span), operands.remove(0));
        match (name, operands.is_empty()) {
            ("length", _) => self.length_of(&object),
            ("c_str", _) => self.first_element(object),
            (_, true) => self.container_query(name, object),
            ("at", _) => self.checked_element(object, operands.remove(0)),
            ("operator[]", _) => self.subscripted(object, operands.remove(0), implied),
            ("find", _) => {
                let (from, part) = (operands.remove(1), operands.remove(0));
                let (function, part) = match part.ty.is_integer() {
                    true => ("__omp2gpu_find_character", vec![part]),
                    false => ("__omp2gpu_find_text", self.run_of(part)),
                };
                let args = [self.run_of(object), part, vec![from]].concat();
                self.library_call(function, args, span)
            }
            _ => {
                let args = [self.run_of(object), self.run_of(operands.remove(0))].concat();
                let order = self.library_call("__omp2gpu_compare_text", args, span);
                let Some(symbol) = name.strip_prefix("operator") else { return order };
                let zero = self.integer(0, span);
                self.binary(binary_op(symbol), order, zero, implied)
            }
        }
    }

    /// Where the characters of a string or a C string begin, and their number.
    fn run_of(&mut self, text: Expr) -> Vec<Expr> {
        if self.program().is_string(&text.ty) {
            let length = self.length_of(&text);
            return vec![self.first_element(text), length];
        }
        let (span, again) = (text.span(), self.again(&text));
        vec![text, self.library_call("strlen", vec![again], span)]
    }

    /// One of the two questions to a string, if `object` is one.
    pub(super) fn ask_string(&mut self, question: &str, object: &Expr) -> Option<Expr> {
        self.program().is_string(&object.ty).then(|| {
            let again = self.again(object);
            let address = self.reference_to(again);
            self.library_call(question, vec![address], object.span())
        })
    }
}
