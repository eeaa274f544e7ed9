//! Turns a range-based `for` into a plain one. clang hides its end, its test and its step.

use super::library::Model;
use super::objects::{Source, construction};
use super::stmt::has_initialiser;
use super::variables::Local;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::ir::*;
use crate::source::Span;

const CALLS_FOLLOWED: usize = 2;

/// The parts of the loop as it is written.
#[derive(Clone, Copy)]
struct Written<'t> {
    variable: Cursor<'t>,
    /// The hidden variable from whose target `variable` is initialised.
    iterator: Cursor<'t>,
    body: Cursor<'t>,
    span: Span,
}

impl<'t> Typer<'_, 't> {
    pub(super) fn range_loop(
        &mut self,
        whole: Cursor<'t>,
        variable: Cursor<'t>,
        range: Cursor<'t>,
        body: Cursor<'t>,
    ) -> Option<StmtKind> {
        let iterator = hidden_variable(variable, "__begin").filter(|_| !has_initialiser(whole))?;
        let written = Written { variable, iterator, body, span: self.span_of(variable) };
        let range = super::tuples::braces(range).unwrap_or(range);
        let (ty, mut declared) = (range.ty(), Vec::new());
        let object = self.lowered(range);
        let object = match object.kind {
            ExprKind::Compound(init) if object.ty.is_array() => {
                let var = self.blank("values", object.ty, written.span);
                declared.push(Declared { var, init: Some(*init) });
                self.var_expr(var, unwritten(written.span))
            }
            _ if super::build::is_lvalue(&object) || object.ty.is_array() => {
                self.pinned(object, &mut declared)
            }
            _ => self.held(object, &mut declared),
        };
        let is_listed = match self.model(ty) {
            Some(Model::Vector) => !self.may_hand_over(body, ty, CALLS_FOLLOWED),
            model => ty.length().is_some() || model == Some(Model::Array),
        };
        let mut header = match is_listed {
            true => self.over_elements(written, object, ty),
            false => self.over_iterators(written, object, ty, &mut declared),
        };
        // A loop that declares only its counter is one that counts.
        if is_listed && !declared.is_empty() {
            let kinds = [StmtKind::Decl(declared), StmtKind::For(Box::new(header))];
            let span = self.nearest_span();
            return Some(StmtKind::Block(kinds.map(|it| self.implied_stmt(it, span)).into()));
        }
        if let StmtKind::Decl(own) = &mut header.init.kind {
            own.splice(..0, declared);
        }
        Some(StmtKind::For(Box::new(header)))
    }

    /// Whether `code` swaps or moves a vector of this type. The iterators then follow the elements.
    fn may_hand_over(&self, code: Cursor<'t>, vector: CxxType<'t>, depth: usize) -> bool {
        let (mut found, mut callees) = (false, Vec::new());
        let mut visit = |part: Cursor<'t>, _| {
            let Some(callee) = part.referenced().filter(|_| part.kind() == Kind::Call) else {
                return true;
            };
            if self.is_library(callee) {
                found |= matches!(&*callee.name(), "swap" | "move" | "exchange")
                    && part.arguments().iter().any(|it| holds(it.ty(), vector));
            } else if depth > 0 && !callees.contains(&callee) {
                callees.push(callee);
            }
            true
        };
        visit(code, code);
        code.walk(visit);
        let mut bodies = callees.into_iter().filter_map(Cursor::definition);
        found || bodies.any(|it| self.may_hand_over(it, vector, depth - 1))
    }

    fn over_elements(&mut self, written: Written<'t>, object: Expr, ty: CxxType<'t>) -> For {
        let count = self.length_of(&object);
        self.counted_loop(count, written.span, |typer, index| {
            let (first, implied) = (typer.first_element(object), unwritten(written.span));
            let element = typer.index_of(first, index, implied);
            let element_type = ty.element().or(ty.type_arguments().first().copied());
            let wanted = written.variable.ty().referred();
            if element_type.is_some_and(|it| {
                it.class().is_none() && wanted.class().is_none() || it.is_like(wanted)
            }) {
                return typer.range_body(written, Vec::new(), |typer, ty| {
                    let element =
                        if ty.is_reference() { element } else { typer.copy_of(element, ty) };
                    Some(Source::Init(Init::Value(typer.passed(element, ty))))
                });
            }
            // A conversion is left to clang's own initialiser, which reads the iterator.
            let (address, mut declared) = (typer.reference_to(element), Vec::new());
            let var = typer.hidden_var("at", address, Hidden::Temporary, &mut declared);
            typer.body_at(written, var, declared)
        })
    }

    fn over_iterators(
        &mut self,
        written: Written<'t>,
        object: Expr,
        ty: CxxType<'t>,
        declared: &mut Vec<Declared>,
    ) -> For {
        let (span, iterator) = (written.span, written.iterator);
        let (address, lowered) = (self.reference_to(object.clone()), self.type_for(iterator.ty()));
        let range = self.hidden_var("range", address, Hidden::Temporary, declared);
        self.var_mut(range).is_reference = true;
        self.unit.cxx.frame.locals.extend(
            hidden_variable(iterator, "__range").map(|it| (it.canonical(), Local::Var(range))),
        );
        let begin = iterator.initializer();
        let first = self.sealed(|typer| begin.map(|it| typer.initial(iterator.ty(), it)));
        let is_const = begin.and_then(called).is_some_and(Cursor::is_const_method);
        let end = self
            .methods_in(ty, "end")
            .into_iter()
            .find(|it| it.is_const_method() == is_const && it.arguments().is_empty());
        let object = self.again(&object);
        let last = match end {
            Some(end) => self.call_with(end, Some(object), Vec::new(), span),
            None => self.unnamed_step(ty, vec![object], lowered.clone(), "the end of this range"),
        };
        let (last, var) = (self.held(last, declared), self.blank("at", lowered, span));
        let [tested, stepped] = [(); 2].map(|()| self.var_expr(var, unwritten(span)));
        let is_pointer = iterator.ty().kind() == TypeKind::Pointer
            || self.model(iterator.ty()) == Some(Model::Iterator);
        let (test, next) = if is_pointer {
            (
                self.binary(BinaryOp::Ne, tested, last, unwritten(span)),
                self.stepped(stepped, 1, false, unwritten(span)),
            )
        } else {
            let test =
                self.iterator_operator("operator!=", iterator.ty(), vec![tested, last], Type::Bool);
            (test, self.iterator_operator("operator++", iterator.ty(), vec![stepped], Type::Void))
        };
        let init = self.implied_stmt(StmtKind::Decl(vec![Declared { var, init: first }]), span);
        For {
            init,
            test: Some(test),
            next: Some(next),
            body: self.body_at(written, var, Vec::new()),
        }
    }

    /// The members of this name in a class or, if it has none, in its bases.
    fn methods_in(&mut self, ty: CxxType<'t>, name: &str) -> Vec<Cursor<'t>> {
        let Some(class) = ty.class() else { return Vec::new() };
        let own: Vec<_> =
            self.methods(class).iter().copied().filter(|it| it.name() == name).collect();
        if !own.is_empty() {
            return own;
        }
        self.bases(class)
            .into_iter()
            .flatten()
            .flat_map(|it| self.methods_in(it.ty(), name))
            .collect()
    }

    fn iterator_operator(
        &mut self,
        name: &str,
        ty: CxxType<'t>,
        mut operands: Vec<Expr>,
        result: Type,
    ) -> Expr {
        let (span, count) = (operands[0].span(), operands.len());
        let mut members = self.methods_in(ty, name);
        members.retain(|it| it.arguments().len() + 1 == count);
        let survey = self.parsed().survey();
        let takes_them = |it: &&Cursor<'t>| {
            let parameters = it.ty().parameters();
            it.kind() == Kind::Function
                && it.name() == name
                && parameters.len() == count
                && parameters.iter().all(|it| it.referred().is_like(ty))
        };
        let free =
            survey.functions.iter().chain(survey.instantiated.values().flatten()).find(takes_them);
        let call = match (&members[..], free) {
            (&[member], _) => {
                let object = operands.remove(0);
                self.call_with(member, Some(object), operands, span)
            }
            ([], Some(&function)) => self.call_with(function, None, operands, span),
            _ => self.unnamed_step(
                ty,
                operands,
                result.clone(),
                &format!("`{name}` of this range's iterator"),
            ),
        };
        // The reference that a step returns is not read.
        let call = match call.kind {
            ExprKind::Deref(pointer) if result == Type::Void => *pointer,
            _ => call,
        };
        self.convert(call, &result)
    }

    /// A call that the loop makes on objects of a type, whose function was not found.
    fn unnamed_step(
        &mut self,
        ty: CxxType<'t>,
        operands: Vec<Expr>,
        result: Type,
        what: &str,
    ) -> Expr {
        let span = operands[0].span();
        if self.is_flat(ty) {
            return self.flat_value(what, operands, Vec::new(), result, span);
        }
        let operands = operands.into_iter().map(|it| self.reference_to(it)).collect();
        self.unknown_library_call(what, None, &[ty], operands, result)
    }

    fn body_at(&mut self, written: Written<'t>, iterator: VarId, declared: Vec<Declared>) -> Stmt {
        self.unit.cxx.frame.locals.insert(written.iterator.canonical(), Local::Var(iterator));
        let value = written.variable.initializer();
        self.range_body(written, declared, |typer, ty| {
            typer.sealed(|typer| Some(typer.source(ty, value?)))
        })
    }

    /// A block of the variable's declaration and the body. Only braces have room for text.
    fn range_body(
        &mut self,
        written: Written<'t>,
        mut declared: Vec<Declared>,
        source: impl FnOnce(&mut Self, CxxType<'t>) -> Option<Source<'t>>,
    ) -> Stmt {
        self.local_from(written.variable, &mut declared, source);
        let (first, body) = (
            self.implied_stmt(StmtKind::Decl(declared), written.span),
            self.cxx_statement(written.body),
        );
        let extent = body.extent;
        let rest = match body.kind {
            StmtKind::Block(stmts) if written.body.kind() == Kind::Block => stmts,
            _ => vec![Stmt { extent: unwritten(extent.span), ..body }],
        };
        self.stmt(StmtKind::Block([vec![first], rest].concat()), extent)
    }
}

fn holds(whole: CxxType, part: CxxType) -> bool {
    let whole = whole.innermost();
    whole.is_like(part) || whole.fields().into_iter().any(|it| holds(it.ty(), part))
}

/// The variable of the compiler's that a declaration's initialiser reads.
fn hidden_variable<'t>(declaration: Cursor<'t>, prefix: &str) -> Option<Cursor<'t>> {
    let mut found = None;
    let value = declaration.initializer()?;
    let mut note = |part: Cursor<'t>| {
        found = found.or(part
            .referenced()
            .filter(|it| part.kind() == Kind::Name && it.name().starts_with(prefix)));
    };
    value.walk(|part, _| {
        note(part);
        true
    });
    found
}

/// The function whose result is all of an initialiser.
fn called(value: Cursor<'_>) -> Option<Cursor<'_>> {
    let call = value.bare();
    match construction(call).map(|it| it.0).or(call.referenced().is_none().then_some(call)) {
        Some(copy) => called(*copy.arguments().first()?),
        None => call.referenced(),
    }
}
