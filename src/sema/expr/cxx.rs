//! The parts of C++ and its library that are lowered to C.

use std::ops::Range;

use super::is_place;
use crate::preprocess;
use crate::sema::ir::*;
use crate::sema::opaque::describe;
use crate::sema::scope::without_std;
use crate::sema::types::compatible;
use crate::sema::{Origin, Typer, unwritten};
use crate::source::Language;
use crate::syntax::ast;
use crate::toolchain::Order;

/// Where each `using` of `std` holds, and the name that it brings in if only one.
pub struct StdNames(Vec<(Range<usize>, Option<ast::Spelling>)>);

impl StdNames {
    pub fn new(unit: &preprocess::Unit) -> Self {
        let tokens = if unit.language == Language::Cxx { &unit.tokens[..] } else { &[] };
        let (mut usings, mut blocks) = (Vec::new(), Vec::new());
        for (at, ahead) in tokens.windows(4).enumerate() {
            match [0, 1, 2].map(|index| &*ahead[index].text) {
                [b"using", b"namespace", b"std"] => usings.push((at..usize::MAX, None)),
                [b"using", b"std", b"::"] => {
                    usings.push((at..usize::MAX, Some(ahead[3].text.clone())))
                }
                [b"{", ..] => blocks.push(usings.len()),
                [b"}", ..] => {
                    let inner = &mut usings[blocks.pop().unwrap_or_default()..];
                    inner.iter_mut().for_each(|(tokens, _)| tokens.end = tokens.end.min(at));
                }
                _ => {}
            }
        }
        StdNames(usings)
    }
}

/// Whether `using namespace std` may bring in a template that competes with a user's function.
pub fn is_std_function(name: &str) -> bool {
    matches!(
        name,
        "min" | "max" | "swap" | "clamp" | "copy" | "fill" | "sort" | "norm" | "distance"
    )
}

impl Typer<'_, '_> {
    /// Whether a name means the overloads in `std`, as opposed to only the C function.
    pub(in crate::sema) fn sees_std(&self, name: &str, place: ast::Place) -> bool {
        let at = match self.origin {
            Origin::Pragma(index) => self.pragma(index).before,
            _ => place.first as usize,
        };
        let brings_in = |(tokens, only): &(Range<usize>, Option<ast::Spelling>)| {
            tokens.contains(&at) && only.as_ref().is_none_or(|only| **only == *name.as_bytes())
        };
        // C++'s own `<math.h>` and `<stdlib.h>` put their overloads in the global namespace.
        let is_exported =
            self.includes("math.h") || without_std(name) == "abs" && self.includes("stdlib.h");
        name.contains("std::") || is_exported || self.unit.std_names.0.iter().any(brings_in)
    }

    /// The outer `None` says that `name` is no built-in, the inner that it is not understood.
    pub(super) fn cxx_built_in(
        &mut self,
        name: &str,
        args: &[ast::Expr],
        place: ast::Place,
    ) -> Option<Option<Expr>> {
        let extent = self.extent(place);
        let is_std = self.is_std(name);
        match (without_std(name), args) {
            ("delete", [pointer]) => Some(self.delete_expression(pointer, extent)),
            ("min", [a, b]) if is_std => Some(Some(self.extremum(a, b, true, extent))),
            ("max", [a, b]) if is_std => Some(Some(self.extremum(a, b, false, extent))),
            _ => None,
        }
    }

    fn delete_expression(&mut self, pointer: &ast::Expr, extent: Extent) -> Option<Expr> {
        let pointer = self.value(pointer);
        // A destructor is tied to its object where that is made.
        self.program().layout(pointer.ty.element()?)?;
        self.system_call("__omp2gpu_delete", vec![pointer], extent)
    }

    /// `std::min` is `b < a ? b : a`, and `std::max` is `a < b ? b : a`.
    fn extremum(&mut self, a: &ast::Expr, b: &ast::Expr, is_min: bool, extent: Extent) -> Expr {
        let mut temporaries = Vec::new();
        let ([a, first], [b, second]) =
            (self.twice(a, &mut temporaries), self.twice(b, &mut temporaries));
        if self.program()[self.unit.id].semantics.argument_order == Some(Order::LastToFirst) {
            temporaries.reverse();
        }
        let (left, right) = if is_min { (b, a) } else { (a, b) };
        let test = self.binary(BinaryOp::Lt, left, right, unwritten(extent.span));
        let choice = self.choice(test, second, first, extent);
        self.with_temporaries(temporaries, choice)
    }

    /// Whether this is a chain of `<<` on one of the standard streams.
    pub(super) fn is_printing(&self, written: &ast::Expr) -> bool {
        match &written.kind {
            ast::ExprKind::Binary("<<", left, _) => self.is_cxx() && self.is_printing(left),
            _ => {
                self.std_name(written).is_some_and(|name| matches!(name, "cout" | "cerr" | "clog"))
            }
        }
    }

    fn std_name<'s>(&self, written: &'s ast::Expr) -> Option<&'s str> {
        written.as_name().filter(|name| self.declared(name).is_none()).map(|name| without_std(name))
    }

    /// Lowers a chain of `<<` to a call whose first argument is an empty string.
    pub(super) fn print(&mut self, mut chain: &ast::Expr, extent: Extent) -> Expr {
        let mut printed = Vec::new();
        while let ast::ExprKind::Binary("<<", left, right) = &chain.kind {
            printed.push(right);
            chain = left;
        }
        let mut args = vec![self.string(Vec::new(), unwritten(extent.span))];
        args.extend(printed.into_iter().rev().filter_map(|one| self.printed(one)));
        if args.iter().all(|arg| arg.ty.is_scalar() || arg.ty.is_array()) {
            let call = self.system_call("__omp2gpu_print", args, extent);
            return call.unwrap_or_else(|| self.unknown_name("cout", extent));
        }
        let what = describe("`<<`", &args.iter().collect::<Vec<_>>());
        self.opaque_call(what, args, extent)
    }

    /// The value that an operand of a stream reads; a manipulator reads its argument, if any.
    fn printed(&mut self, written: &ast::Expr) -> Option<Expr> {
        let (callee, args) = match &written.kind {
            ast::ExprKind::Call(callee, args) => (&**callee, &args[..]),
            _ => (written, &[][..]),
        };
        match (self.std_name(callee), args) {
            (
                Some("endl" | "flush" | "fixed" | "scientific" | "left" | "right" | "dec" | "hex"),
                [],
            ) => None,
            (Some("setw" | "setprecision" | "setfill"), [setting]) => Some(self.value(setting)),
            _ => Some(self.value(written)),
        }
    }

    /// The value of a reference, lowered to `pointer`, that is initialised with `target`.
    pub(in crate::sema) fn bind_reference(&mut self, target: Expr, pointer: &Type) -> Expr {
        let (referred, implied) = (pointer.element().unwrap_or(pointer), unwritten(target.span()));
        if is_place(&target) && compatible(&target.ty, referred) {
            return match target.kind {
                ExprKind::Deref(pointer) => *pointer,
                _ => self.address_of(target, implied),
            };
        }
        // In C++ these may be places too, and a class may be bound as its base.
        let may_be_place = target.written_place().is_some()
            || matches!(
                target.kind,
                ExprKind::Conditional(..) | ExprKind::Comma(..) | ExprKind::Opaque(..)
            );
        let is_made = self.is_constructed(referred) && !matches!(target.ty, Type::Unknown(_));
        if may_be_place
            || !is_made && (self.may_be_class(referred) || self.may_be_class(&target.ty))
        {
            let bound =
                self.opaque_write("what this reference refers to".into(), vec![target], implied);
            return Expr { ty: pointer.clone(), ..bound };
        }
        let value = if target.ty == *referred { target } else { self.assigned(target, referred) };
        let value = Box::new(Init::Value(value));
        let temporary = self.node(ExprKind::Compound(value), referred.clone(), implied);
        self.address_of(temporary, implied)
    }
}
