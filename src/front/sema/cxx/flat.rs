//! Calls of the library that are described by their types alone.
//!
//! A type is *flat* if it holds nothing of the program's: no pointer that it was given, and no
//! class with code of the user's. Numbers, strings, streams and maps of those are. A function of
//! flat types can only read and write its arguments and the memory that they own.

use itertools::Itertools;

use super::calls::{Attempt, Call};
use super::library::{Model, SEALED, is_iterator, is_listed, is_standard, label_of};
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::ir::*;
use crate::source::Span;

impl<'t> Typer<'_, 't> {
    pub(super) fn flat_function(&mut self, call: Call<'t>) -> Attempt<'t> {
        let (function, result) = (call.function, call.function.ty().result());
        let class = function.parent().filter(|it| it.is_class()).map(Cursor::ty);
        let target = |ty: CxxType<'t>| match ty.referred() {
            it if is_iterator(it) => it.type_arguments()[0].element().unwrap_or(it),
            it if it.kind() == TypeKind::Pointer && !ty.is_reference()
                || it.element().is_some_and(CxxType::is_const) =>
            {
                it.element().unwrap_or(it)
            }
            it => it,
        };
        let parameters = function.ty().parameters();
        let is_plain = |(ty, arg): (&CxxType<'t>, &Expr)| {
            self.is_flat(target(*ty)) || matches!(arg.kind, ExprKind::Int(0))
        };
        let is_flat = is_standard(function)
            && class.is_none_or(|it| self.is_flat(it))
            && parameters.iter().zip(&call.args).all(is_plain);
        let points_into_arguments =
            class.is_none() && self.type_for(result).is_pointer() && !result.is_reference();
        if !is_flat
            || !self.is_flat(target(result))
            || function.ty().is_variadic()
            || points_into_arguments && call.args.iter().filter(|it| it.ty.is_pointer()).count() > 2
        {
            return Err(Box::new(call));
        }
        let (label, span) = (label_of(function), call.span);
        let (mut written, mut read) = (Vec::new(), Vec::new());
        let object = call.object.into_iter().map(|it| (it, !function.is_const_method()));
        let args = call.args.into_iter().zip(parameters).map(|(arg, ty)| {
            let is_target = ty.is_reference() || arg.ty.is_pointer() || arg.ty.is_array();
            let is_pointed_to = ty.referred().element().is_some() || is_iterator(ty.referred());
            let changes = is_target
                && !target(ty).is_const()
                && (is_pointed_to || super::build::is_lvalue(&arg));
            (arg, changes)
        });
        for (operand, changes) in object.chain(args).collect_vec() {
            if changes { written.push(operand) } else { read.push(operand) }
        }
        let ty = self.type_for(result);
        if call.name == "now" {
            read.push(self.library_call("omp_get_wtime", Vec::new(), span));
        }
        let returns_first = points_into_arguments
            || result.is_reference()
                && result.referred().class().is_some_and(|it| {
                    it.name().contains("stream") || class.is_some_and(|own| own.is_like(it.ty()))
                });
        Ok(match ty {
            Type::Pointer(_) => {
                let pointer = self.flat_pointer(&label, written, read, returns_first, span);
                let pointer = self.convert(pointer, &ty);
                if result.is_reference() { self.deref(pointer, unwritten(span)) } else { pointer }
            }
            _ => self.flat_value(&label, written, read, ty, span),
        })
    }

    /// A function of a list or a map of pointers. Those that it is given go to the memory that it owns.
    pub(super) fn keeping_function(&mut self, call: Call<'t>) -> Attempt<'t> {
        let (function, span) = (call.function, call.span);
        let class = function.parent().filter(|it| it.is_class()).map(Cursor::ty);
        let (parameters, result) = (function.ty().parameters(), function.ty().result());
        let is_sealed = |it: CxxType<'t>| self.model(it) == Some(Model::Sealed);
        let types = parameters.iter().copied().chain([result]).map(CxxType::referred).chain(class);
        let is_iterator =
            class.or(parameters.first().map(|it| it.referred())).is_some_and(is_sealed);
        let takes_range = parameters.iter().filter(|it| it.kind() == TypeKind::Pointer).count() > 1;
        if !is_iterator
            || takes_range
            || !is_standard(function)
            || !types.clone().all(|it| self.is_flat_but_for(it, true))
            || class.is_some_and(|it| self.is_flat(it))
        {
            return Err(Box::new(call));
        }
        let (mut written, mut steps) = (Vec::from_iter(call.object), Vec::new());
        for (arg, ty) in call.args.into_iter().zip(parameters) {
            if self.is_flat(ty.referred()) && !ty.is_reference() && ty.class().is_none() {
                steps.push(arg);
            } else if self.model(ty.referred()) == Some(Model::Sealed) {
                written.push(arg);
            } else {
                let (owned, arg) = (self.owned(span), self.decay(arg));
                let kept = self.target_as(owned, arg.ty.clone());
                steps.push(self.store(kept, arg));
            }
        }
        let (label, ty) = (label_of(function), self.type_for(result));
        let value = match ty {
            Type::Pointer(_) => {
                let is_itself = class.is_some_and(|it| it.is_like(result.referred()));
                let pointer = self.flat_pointer(&label, written, Vec::new(), is_itself, span);
                self.convert(pointer, &ty)
            }
            _ => self.flat_value(&label, written, Vec::new(), ty, span),
        };
        let value = steps.into_iter().rev().fold(value, |value, step| self.sequence(step, value));
        Ok(if result.is_reference() { self.deref(value, unwritten(span)) } else { value })
    }

    /// A pointer into the first operand, or else into memory that the library owns.
    fn flat_pointer(
        &mut self,
        label: &str,
        written: Vec<Expr>,
        mut read: Vec<Expr>,
        returns_first: bool,
        span: Span,
    ) -> Expr {
        if !returns_first {
            let owned = self.owned_by(written.iter().chain(&read), span);
            let call = self.flat_call(label, written, read, span);
            return self.sequence(call, owned);
        }
        if !written.is_empty() || read.is_empty() {
            return self.flat_call(label, written, read, span);
        }
        let mut temporaries = Vec::new();
        read[0] = self.repeatable(read[0].clone(), &mut temporaries);
        let first = self.again(&read[0]);
        let first = if first.ty.is_pointer() { first } else { self.reference_to(first) };
        let (call, within) = (
            self.flat_call(label, written, read, span),
            self.library_call("__omp2gpu_within", vec![first], span),
        );
        let both = self.sequence(call, within);
        self.with_temporaries(temporaries, both)
    }

    /// A value that is not known, from a call that writes and reads these operands.
    pub(super) fn flat_value(
        &mut self,
        label: &str,
        mut written: Vec<Expr>,
        read: Vec<Expr>,
        ty: Type,
        span: Span,
    ) -> Expr {
        if let Type::Record(_) = ty {
            return self.filled(ty, None, span, |typer, place| {
                written.push(place);
                typer.flat_call(label, written, read, span)
            });
        }
        let call = self.flat_call(label, written, read, span);
        let number =
            (ty != Type::Void).then(|| self.library_call("__omp2gpu_number", Vec::new(), span));
        let both = number.into_iter().fold(call, |call, number| self.sequence(call, number));
        self.convert(both, &ty)
    }

    /// An operand is an object, or a pointer that stands for its target. The call points into the first that it writes.
    pub(super) fn flat_call(
        &mut self,
        label: &str,
        written: Vec<Expr>,
        read: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let [written, read] = [(written, true), (read, false)].map(|(operands, changes)| {
            let is_owner = |it: &Expr| matches!(*it.ty.element().unwrap_or(&it.ty), Type::Record(id) if self.owns_memory(id));
            let owned = operands.iter().any(is_owner).then(|| self.owned_by(operands.iter(), span));
            let each = operands.into_iter().map(|it| match it.ty {
                Type::Pointer(_) | Type::Array(..) => self.decay(it),
                _ if changes || matches!(it.ty, Type::Record(_)) => self.reference_to(it),
                _ => it,
            });
            each.collect_vec().into_iter().chain(owned).collect_vec()
        });
        let mut args = written;
        let read = self.on_host(label, read, span);
        if args.is_empty() {
            return read;
        }
        args.push(self.convert(read, &Type::INT));
        self.library_call("__omp2gpu_library", args, span)
    }

    pub(super) fn owns_memory(&self, record: RecordId) -> bool {
        let Record { name, fields, .. } = &self.program()[record];
        let is_owner = name.as_deref().is_some_and(|it| {
            is_listed(SEALED, it)
                && !it.contains("stream")
                && !it.contains("ios")
                && !it.contains("engine")
        });
        is_owner
            || fields.iter().any(
                |it| matches!(it.ty.innermost(), Type::Record(inner) if self.owns_memory(*inner)),
            )
    }

    /// A pointer into what strings, maps and their like own.
    pub(super) fn owned(&mut self, span: Span) -> Expr {
        self.library_call("__omp2gpu_owned", Vec::new(), span)
    }

    /// The same, narrowed to characters if the owners among `operands` are all strings.
    fn owned_by<'e>(&mut self, mut operands: impl Iterator<Item = &'e Expr>, span: Span) -> Expr {
        let with_nodes = operands.find(|it| self.owns_nodes(&it.ty));
        self.memory_owned_by(with_nodes.map_or(&Type::Void, |it| &it.ty), span)
    }

    pub(super) fn memory_owned_by(&mut self, ty: &Type, span: Span) -> Expr {
        match self.owns_nodes(ty) {
            true => self.owned(span),
            false => self.library_call("__omp2gpu_text", Vec::new(), span),
        }
    }

    pub(super) fn owns_nodes(&self, ty: &Type) -> bool {
        let Type::Record(id) = *ty.element().unwrap_or(ty).innermost() else { return false };
        let Record { name, fields, .. } = &self.program()[id];
        let members = fields.iter().map(|it| it.ty.innermost()).filter(|it| !it.is_pointer());
        let holds_owner = |it: &Type| matches!(it, Type::Record(id) if self.owns_memory(*id));
        let is_owner_itself = self.owns_memory(id) && !members.clone().any(holds_owner);
        (is_owner_itself && name.as_deref() != Some("basic_string"))
            || members.into_iter().any(|it| self.owns_nodes(it))
    }

    /// Work that no kernel can do, which reads these values and what the pointers among them lead to.
    pub(super) fn on_host(&mut self, label: &str, read: Vec<Expr>, span: Span) -> Expr {
        let label = self.string(label.into(), unwritten(span));
        self.library_call("__omp2gpu_reads", [vec![label], read].concat(), span)
    }

    pub(super) fn any_number(&mut self, label: &str, span: Span) -> Expr {
        self.on_host(label, Vec::new(), span)
    }

    /// Code that may or may not run.
    pub(super) fn maybe(&mut self, label: &str, code: Expr) -> Expr {
        let span = code.span();
        let (test, then, otherwise) = (
            self.any_number(label, span),
            self.steps(vec![code], span),
            self.steps(Vec::new(), span),
        );
        self.choice(test, then, otherwise, unwritten(span))
    }

    /// `cerr << ...` of literal strings and numbers, as the `fprintf` that a kernel can leave to the host.
    pub(super) fn error_message(&mut self, written: Cursor<'t>) -> Option<Expr> {
        let (mut chain, mut printed) = (written.bare(), Vec::new());
        while chain.kind() == Kind::Call
            && chain.name() == "operator<<"
            && self.is_library(chain.referenced()?)
        {
            let [left, right] = chain.arguments()[..] else { return None };
            printed.push(right);
            chain = left.bare();
        }
        let is_cerr = chain.kind() == Kind::Name
            && chain.name() == "cerr"
            && self.is_library(chain.referenced()?);
        (is_cerr && !printed.is_empty() && !self.shared.cxx.habits.formats_streams).then_some(())?;
        let conversions = printed.iter().rev().map(|it| match (it.ty().kind(), it.ty().size()) {
            _ if it.bare().kind() == Kind::String => Some("%s"),
            _ if it.bare().kind() == Kind::Name && it.bare().name() == "endl" => Some("\n"),
            (TypeKind::Signed | TypeKind::Unsigned, Some(1)) => Some("%c"),
            (TypeKind::Signed | TypeKind::Bool, size) => {
                Some(if size == Some(8) { "%ld" } else { "%d" })
            }
            (TypeKind::Unsigned, size) => Some(if size == Some(8) { "%lu" } else { "%u" }),
            (TypeKind::Float | TypeKind::Double, _) => Some("%g"),
            _ => None,
        });
        let (conversions, extent) =
            (conversions.collect::<Option<Vec<_>>>()?, self.extent_of(written));
        let implied = unwritten(extent.span);
        let Some(crate::front::sema::scope::Binding::Var(stream)) =
            self.import("stderr", extent.span)
        else {
            return None;
        };
        let mut args =
            vec![self.var_expr(stream, implied), self.string(conversions.concat().into(), implied)];
        let values = printed.into_iter().rev().zip(conversions).filter(|it| it.1 != "\n");
        args.extend(values.map(|it| self.lowered(it.0)));
        Some(Expr { extent, ..self.library_call("fprintf", args, extent.span) })
    }
}
