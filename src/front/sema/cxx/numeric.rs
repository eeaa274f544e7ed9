//! The library's functions of numbers: those of `<cmath>`, the extremes, and `std::complex`.

use super::build::is_lvalue;
use super::calls::{Attempt, Call};
use super::convert::spelled_out;
use super::library::{Model, is_standard};
use crate::front::sema::expr::REPEAT_LIMIT;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::front::syntax::system;
use crate::ir::*;

/// The class template in `complex.hpp`.
const COMPLEX: &str = "__omp2gpu_complex";

const TESTS: [&str; 5] = ["isnan", "isinf", "isfinite", "isnormal", "signbit"];

impl<'t> Typer<'_, 't> {
    pub(super) fn is_overloaded_math(&self, name: &str) -> bool {
        TESTS.contains(&name) || name == "abs"
    }

    pub(super) fn numeric_function(&mut self, mut call: Call<'t>) -> Attempt<'t> {
        let (parameters, span) = (call.function.ty().parameters(), call.span);
        let class = call.function.parent().map(Cursor::ty).filter(|_| call.object.is_some());
        let subject = class.or(parameters.first().map(|it| it.referred()));
        if let Some(complex) = subject.filter(|&it| self.model(it) == Some(Model::Complex)) {
            return self.complex_function(call, complex);
        }
        let name = call.name.trim_start_matches("__builtin_");
        let is_known = call.object.is_none()
            && (is_standard(call.function) || name != call.name || self.is_overloaded_math(name));
        if !is_known || call.args.is_empty() || !call.args.iter().all(|it| it.ty.is_arithmetic()) {
            return Err(Box::new(call));
        }
        let result = self.type_for(call.function.ty().result().referred());
        let form = match (name, &result, call.args.len()) {
            ("min" | "max", _, 2) => {
                let (b, a) = (call.args.remove(1), call.args.remove(0));
                return Ok(self.extremum(a, b, name == "min"));
            }
            ("clamp", _, 3) => {
                let (high, low) = (call.args.remove(2), call.args.remove(1));
                let raised = self.extremum(call.args.remove(0), low, false);
                return Ok(self.extremum(raised, high, true));
            }
            ("abs", Type::Int(int), 1) => if int.bytes == 8 { "labs" } else { "abs" }.to_owned(),
            _ if TESTS.contains(&name) => name.to_owned(),
            _ if name != call.name => return Err(Box::new(call)),
            _ => {
                let name = if name == "abs" { "fabs" } else { name };
                let first = call.args[0].ty.clone();
                let suffix = match if result.is_integer() { &first } else { &result } {
                    Type::Float(FloatType::Float) => "f",
                    Type::Float(FloatType::LongDouble) => "l",
                    _ => "",
                };
                let has_forms = system::find(&format!("{name}l")).is_some()
                    && !(name == "hypot" && call.args.len() == 3);
                if !has_forms {
                    return Err(Box::new(call));
                }
                format!("{name}{suffix}")
            }
        };
        let Some(function) = self.system_function(&form, span) else { return Err(Box::new(call)) };
        let made = self.direct_call(function, call.args, span);
        // C's macros give any number for true, and `isinf` even the sign.
        let made = if TESTS.contains(&&*form) { self.convert(made, &Type::Bool) } else { made };
        Ok(self.convert(made, &result))
    }

    /// `std::min` is `b < a ? b : a`, and `std::max` is `a < b ? b : a`.
    pub(super) fn extremum(&mut self, a: Expr, b: Expr, is_min: bool) -> Expr {
        let (implied, mut temporaries) = (unwritten(a.span()), Vec::new());
        let both_act = a.may_act() && b.may_act();
        let mut both = self.in_argument_order([a, b].map(spelled_out).into(), |typer, it| {
            let mut nodes = 0;
            let is_stable = !Node::Expr(&it).any_expr(|part| {
                nodes += 1;
                nodes > REPEAT_LIMIT
                    || part.as_var().is_some_and(|var| typer.program()[var].is_volatile)
            });
            match typer.duplicate(&it).filter(|_| is_stable) {
                Some(copy) => copy,
                // The reference is read only after the other operand has had its effects.
                None if both_act && is_lvalue(&it) => typer.pinned(it, &mut temporaries),
                None => typer.held(it, &mut temporaries),
            }
        });
        let (b, a) = (both.remove(1), both.remove(0));
        let (first, second) = (self.again(&a), self.again(&b));
        let (left, right) = if is_min { (b, a) } else { (a, b) };
        let test = self.binary(BinaryOp::Lt, left, right, implied);
        let choice = self.choice(test, second, first, implied);
        // The result is a reference only in name: kernels could not point to either of two spaces.
        let choice = self.as_value(choice);
        self.with_temporaries(temporaries, choice)
    }

    /// What a reference that outlives `written` is bound to: for `std::min` and its kin, the operand.
    pub(super) fn lasting_place(&mut self, written: Cursor<'t>, value: Expr) -> Expr {
        let is_extremum = |it: Cursor| {
            is_standard(it)
                && matches!(&*it.name(), "min" | "max" | "clamp")
                && it.ty().result().is_reference()
        };
        let (call, ty) = (written.bare(), value.ty.clone());
        match value.kind {
            _ if call.kind() != Kind::Call
                || !call.referenced().is_some_and(is_extremum)
                || !ty.is_arithmetic() =>
            {
                value
            }
            ExprKind::Cast { value: place, written: false } if place.ty == ty => *place,
            _ => self.unknown_use("a reference to this result", vec![value], ty),
        }
    }

    /// The class that stands for `std::complex` of this type.
    pub(super) fn complex_model(&self, part: CxxType<'t>) -> Option<Cursor<'t>> {
        let classes = self.parsed().survey().instantiated.keys().filter(|it| it.name() == COMPLEX);
        classes
            .map(|it| it.ty())
            .find(|it| it.type_arguments().first().is_some_and(|it| it.is_like(part)))?
            .class()
    }

    /// A complex number from its parts, or from another of any precision.
    pub(super) fn complex_from(&mut self, ty: CxxType<'t>, mut args: Vec<Expr>) -> Expr {
        let (lowered, part, span) =
            (self.type_for(ty), self.type_for(ty.type_arguments()[0]), self.nearest_span());
        let mut temporaries = Vec::new();
        match args.pop_if(|it| !it.ty.is_arithmetic()) {
            Some(same) if same.ty == lowered => return same,
            Some(other) if matches!(other.ty, Type::Record(id) if self.program()[id].fields.len() == 2) =>
            {
                let other = self.repeatable(other, &mut temporaries);
                args = vec![self.field_again(&other, 0), self.field_again(&other, 1)];
            }
            Some(other) => return self.unknown_use("this complex number", vec![other], lowered),
            None if args
                .iter()
                .filter(|it| it.may_act() && self.duplicate(it).is_none())
                .count()
                > 1 =>
            {
                args = self.in_argument_order(args, |typer, it| typer.held(it, &mut temporaries));
            }
            None => {}
        }
        let parts = args.into_iter().map(|it| self.convert(it, &part)).collect();
        let made = self.compound(parts, lowered, span);
        self.with_temporaries(temporaries, made)
    }

    /// The library leaves these to the functions of `<complex.h>`.
    fn complex_function_of_c(&mut self, call: &mut Call<'t>, ty: CxxType<'t>) -> Option<Expr> {
        let (lowered, span) = (self.type_for(ty), call.span);
        let is_known = matches!(&*call.name, "sqrt" | "log" | "sin" | "cos" | "pow")
            && is_standard(call.function)
            && call.args.iter().all(|it| it.ty == lowered);
        let suffix = if ty.size() == Some(8) { "f" } else { "" };
        let name = is_known.then(|| format!("c{}{suffix}", call.name))?;
        let function = self.system_function(&name, span)?;
        let (in_c, mut temporaries) =
            (self.program()[function].signature.result.clone(), Vec::new());
        let args = std::mem::take(&mut call.args).into_iter().map(|arg| {
            let arg = self.repeatable(arg, &mut temporaries);
            let parts = vec![self.field_again(&arg, 0), self.field_again(&arg, 1)];
            self.compound(parts, in_c.clone(), span)
        });
        let args = args.collect();
        let value = self.direct_call(function, args, span);
        let value = self.complex_from(ty, vec![value]);
        Some(self.with_temporaries(temporaries, value))
    }

    fn complex_function(&mut self, mut call: Call<'t>, ty: CxxType<'t>) -> Attempt<'t> {
        let is_member = call.object.is_some();
        if let ("real" | "imag", Some(object)) =
            (&*call.name, call.object.take_if(|_| matches!(&*call.name, "real" | "imag")))
        {
            let part = self.field_of(object, usize::from(call.name == "imag"));
            return Ok(match call.args.pop() {
                Some(value) => {
                    let stored = self.store(part, value);
                    self.convert(stored, &Type::Void)
                }
                None => self.as_value(part),
            });
        }
        if let Some(value) = self.complex_function_of_c(&mut call, ty) {
            return Ok(value);
        }
        let takes_number = is_member && call.args.first().is_some_and(|it| it.ty.is_arithmetic());
        let is_it = |it: &Cursor| {
            let first = it.ty().parameters().first().map(|it| it.kind() != TypeKind::Class);
            it.name() == call.name && it.has_object() == is_member && first == Some(takes_number)
        };
        let methods = self.complex_model(ty.type_arguments()[0]).map(|it| self.methods(it));
        let found = methods
            .and_then(|all| all.iter().copied().find(is_it))
            .filter(|it| it.arguments().len() == call.args.len());
        if call.name == "operator="
            && let Some(object) = call.object.take()
        {
            let (target, value) = (self.as_place(object), self.complex_from(ty, call.args));
            return Ok(self.store(target, value));
        }
        let Some((function, id)) =
            found.and_then(|it| Some((it, self.function_from_source(it, call.span)?)))
        else {
            return Err(Box::new(call));
        };
        let args = if takes_number { call.args } else { vec![self.complex_from(ty, call.args)] };
        Ok(self.invoke(id, Call { function, args, ..call }))
    }
}
