//! Turns a lambda into a function, and what it captures into a struct or into plain variables.
//!
//! The function declares each captured name anew, so that the body, and any text put into it, can
//! use that name as the source does. A lambda that is only ever called by its name is *dissolved*:
//! its captures are hidden variables beside it, which each call passes on.

use std::rc::Rc;

use itertools::Itertools;

use super::variables::Local;
use crate::front::sema::types::Qualified;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::ast::Place;
use crate::front::syntax::clang::{Cursor, Kind};
use crate::ir::*;
use crate::source::Span;

pub struct Closure<'t> {
    /// In the order of the fields.
    captures: Vec<Capture<'t>>,
    is_dissolved: bool,
    /// Where the captures are listed, if the compiler chooses some and so the layout.
    defaults: Option<Option<Extent>>,
    pub span: Span,
}

#[derive(Clone)]
struct Capture<'t> {
    /// `None` for `this`.
    variable: Option<Cursor<'t>>,
    /// The type of its field. For a dissolved lambda, those of its own captures.
    held: Vec<Type>,
    by_reference: bool,
    /// The list of captures declares it.
    is_new: bool,
    is_lambda: bool,
}

impl<'t> Typer<'_, 't> {
    pub(super) fn lambda(&mut self, written: Cursor<'t>) -> Option<Expr> {
        let (class, span) = (written.ty().class()?, self.span_of(written));
        let (captures, values) = self.captured(written)?;
        let record = self.record_for(class);
        let fields = &mut self.shared.program.records[record.0 as usize].fields;
        if fields.len() != captures.len() || captures.iter().any(|it| it.is_lambda) {
            return None;
        }
        for (field, capture) in fields.iter_mut().zip(&captures) {
            field.ty = capture.held[0].clone();
            field.name = Some(capture.variable.map_or("object".into(), |it| it.name().into()));
        }
        let extent = self.extent_of(written);
        if extent.opens && extent.closes && span.file == self.unit.tree.unit.file {
            self.shared.cxx.tags.insert(record, span);
        }
        self.note_closure(written, captures, false)?;
        Some(self.compound(values, Type::Record(record), span))
    }

    fn note_closure(
        &mut self,
        written: Cursor<'t>,
        captures: Vec<Capture<'t>>,
        is_dissolved: bool,
    ) -> Option<()> {
        let (class, span) = (written.ty().class()?, self.span_of(written));
        let first = written.text()[1]
            .get(1..)?
            .iter()
            .filter(|it| !it.is_ascii_whitespace())
            .take(2)
            .collect_vec();
        let has_default = matches!(first[..], [b'=', _] | [b'&', b']' | b','])
            && !captures.is_empty()
            && !self.in_library();
        let defaults = (has_default && !is_dissolved).then(|| self.capture_list(written));
        self.unit
            .cxx
            .closures
            .insert(class, Rc::new(Closure { captures, is_dissolved, defaults, span }));
        if !self.in_library() {
            let methods = self.methods(class);
            methods
                .iter()
                .filter(|it| it.name() == "operator()")
                .for_each(|&it| _ = self.function_for(it));
        }
        Some(())
    }

    fn capture_list(&self, written: Cursor<'t>) -> Option<Extent> {
        let (place, tokens) = (self.place_of(written)?, &self.unit.tree.unit.tokens);
        let end = place.tokens().find(|&at| *tokens[at].text == *b"]")?;
        Some(self.extent(Place::of(tokens, place.first as usize..end + 1)))
            .filter(|it| it.opens && it.closes)
    }

    /// The captures, and the values of all their parts.
    fn captured(&mut self, written: Cursor<'t>) -> Option<(Vec<Capture<'t>>, Vec<Expr>)> {
        let (mut captures, mut values, implied) =
            (Vec::new(), Vec::new(), unwritten(self.span_of(written)));
        for (field, variable) in captured_variables(written) {
            let (ty, is_new) = (field.ty(), variable.is_some_and(|it| it.is_declared_at(field)));
            let local =
                variable.and_then(|it| self.unit.cxx.frame.locals.get(&it.canonical()).cloned());
            let parts = match (&local, variable) {
                (_, Some(variable)) if is_new => {
                    let (value, lowered) = (variable.initializer()?, self.type_for(ty));
                    let value = self.sealed(|typer| typer.initial(ty, value));
                    vec![self.value_from(value, lowered, implied.span)]
                }
                (Some(Local::Dissolved(vars)), _) => {
                    vars.iter().map(|&it| self.var_expr(it, implied)).collect()
                }
                (&Some(Local::Var(var)), _) => match self.variable(var, implied) {
                    place if ty.is_reference() => vec![self.reference_to(place)],
                    place if place.ty.is_array() => return None,
                    place => vec![self.copy_of(place, ty)],
                },
                (None, None) if ty.class().is_none() => {
                    vec![self.var_expr(self.unit.cxx.frame.this?, implied)]
                }
                (None, _) => return None,
            };
            let held = parts.iter().map(|it| it.ty.clone()).collect();
            let is_lambda = matches!(local, Some(Local::Dissolved(_)));
            captures.push(Capture {
                variable,
                held,
                by_reference: ty.is_reference(),
                is_new,
                is_lambda,
            });
            values.extend(parts);
        }
        Some((captures, values))
    }

    /// Declares `auto name = lambda` as dissolved, if nothing needs its object.
    pub(super) fn dissolve_lambda(
        &mut self,
        variable: Cursor<'t>,
        into: &mut Vec<Declared>,
    ) -> Option<()> {
        let mut written = variable.initializer()?.bare();
        while written.kind() == Kind::Call && written.referenced().is_none() {
            written = written.arguments().pop()?.bare();
        }
        (written.kind() == Kind::Lambda && self.is_only_called(variable, self.place_of(written)?))
            .then_some(())?;
        let is_plain = |it: &Cursor<'t>| {
            it.ty().is_reference() || self.is_trivial(it.ty(), super::special::Special::Copy)
        };
        written.ty().fields().iter().all(is_plain).then_some(())?;
        let (captures, values) = self.captured(written)?;
        let labels = captures
            .iter()
            .flat_map(|it| vec![it.variable.map_or("this".into(), Cursor::name); it.held.len()]);
        let vars = labels.zip(values).map(|(label, value)| {
            self.hidden_var(&format!("{}_{label}", variable.name()), value, Hidden::Temporary, into)
        });
        let vars = vars.collect();
        self.unit.cxx.frame.locals.insert(variable.canonical(), Local::Dissolved(vars));
        self.note_closure(written, captures, true)?;
        for method in
            self.methods(written.ty().class()?).iter().filter(|it| it.name() == "operator()")
        {
            let id = self.function_for(*method);
            self.function_mut(id).name = variable.name().into();
        }
        Some(())
    }

    /// Whether the rest of the block only calls a lambda, which changes no capture, and has no loop
    /// that a launcher could run.
    fn is_only_called(&self, variable: Cursor<'t>, lambda: Place) -> bool {
        let (unit, name) = (&self.unit.tree.unit, variable.name());
        let (first, mut depth) = (lambda.end as usize, 0);
        let rest = unit.tokens.get(first..).unwrap_or_default().windows(2).take_while(|pair| {
            depth += i32::from(*pair[0].text == *b"{") - i32::from(*pair[0].text == *b"}");
            depth >= 0
        });
        let rest = rest.collect_vec();
        let may_share = |pragma: &crate::front::preprocess::Pragma| {
            let words = ["for", "loop", "taskloop", "distribute", "target", "parallel"];
            (first..first + rest.len()).contains(&pragma.before)
                && pragma
                    .tokens
                    .iter()
                    .any(|it| words.iter().any(|word| *it.text == *word.as_bytes()))
        };
        unit.tokens[lambda.tokens()].iter().all(|it| *it.text != *b"mutable")
            && rest.iter().all(|pair| *pair[0].text != *name.as_bytes() || *pair[1].text == *b"(")
            && !unit.pragmas.iter().any(may_share)
            && !self.is_captured_by_an_object(variable)
    }

    /// Whether a lambda that is no variable's value captures it, and so needs a field for it.
    fn is_captured_by_an_object(&self, variable: Cursor<'t>) -> bool {
        let mut found = false;
        self.unit.cxx.frame.definition.inspect(|function| {
            function.walk(|part, parent| {
                if part.kind() == Kind::Lambda
                    && captured_variables(part).iter().any(|it| it.1 == Some(variable))
                {
                    let place = self.place_of(part).filter(|_| parent.kind() == Kind::Variable);
                    found |= !place.is_some_and(|it| self.is_only_called(parent, it));
                }
                !found
            })
        });
        found
    }

    pub(super) fn dissolved_types(&self, class: Cursor<'t>) -> Option<Vec<Type>> {
        let closure = self.unit.cxx.closures.get(&class).filter(|it| it.is_dissolved)?;
        Some(closure.captures.iter().flat_map(|it| it.held.clone()).collect())
    }

    /// The arguments that take the place of the object of a dissolved lambda.
    pub(super) fn dissolved_captures(
        &mut self,
        object: Cursor<'t>,
        span: Span,
    ) -> Option<Vec<Expr>> {
        let named = Some(object.bare()).filter(|it| it.kind() == Kind::Name)?.referenced()?;
        let Local::Dissolved(vars) = self.unit.cxx.frame.locals.get(&named.canonical())?.clone()
        else {
            return None;
        };
        Some(vars.into_iter().map(|var| self.var_expr(var, unwritten(span))).collect())
    }

    /// Declares the captures in a lambda's body. Returns the parameters that come before its own.
    pub(super) fn enter_lambda(
        &mut self,
        id: FunctionId,
        written: Cursor<'t>,
        class: Cursor<'t>,
        prologue: &mut Vec<StmtKind>,
    ) -> Vec<VarId> {
        let (span, record) = (
            Span { end: self.nearest_span().start, ..self.nearest_span() },
            self.record_for(class),
        );
        let closure = self.unit.cxx.closures.get(&class).cloned();
        if let Some(closure) = closure.as_ref().filter(|it| it.is_dissolved) {
            let each = closure
                .captures
                .iter()
                .flat_map(|it| self.declare_capture(it, it.by_reference, Storage::Param(id)));
            return each.collect();
        }
        let own = self.blank("closure", Type::Record(record).pointer_to(), span);
        self.var_mut(own).storage = Storage::Param(id);
        let Some(closure) = closure else {
            // It was made in code that is not understood, where all that it captures has escaped.
            let unknown = (!class.ty().fields().is_empty())
                .then(|| Opaque::new("what this lambda captures", true));
            prologue.extend(unknown.map(|it| StmtKind::Opaque(Box::new(it))));
            return vec![own];
        };
        let declared = closure.captures.iter().enumerate().map(|(at, capture)| {
            let pointer = self.var_expr(own, unwritten(span));
            let object = self.deref(pointer, unwritten(span));
            let field = self.field(object, record, at);
            // A copy that may change, or that is large, is used where it lies.
            let is_in_place = !capture.by_reference
                && capture.variable.is_some()
                && (!field.ty.is_scalar() || !written.is_const_method());
            let value = if is_in_place { self.reference_to(field) } else { field };
            let capture = Capture { held: vec![value.ty.clone()], ..capture.clone() };
            let var = self.declare_capture(
                &capture,
                capture.by_reference || is_in_place,
                Storage::Local(id),
            )[0];
            Declared { var, init: Some(Init::Value(value)) }
        });
        prologue.push(StmtKind::Decl(declared.collect()));
        if let Some(list) = closure.defaults {
            // The compiler chooses the layout, unless the captures are written out.
            let entry = |it: &Capture| {
                (!it.is_new).then(|| {
                    (it.variable.map_or("this".into(), |it| it.name().into()), it.by_reference)
                })
            };
            let names = closure.captures.iter().map(entry).collect::<Option<Vec<_>>>();
            let names = names.filter(|all| all.iter().map(|it| &it.0).all_unique());
            let list =
                list.zip(names).map(|(extent, names)| CaptureList { span: extent.span, names });
            let opaque = Opaque::new("what this lambda captures by default", false);
            prologue.extend(list.is_none().then(|| StmtKind::Opaque(Box::new(opaque))));
            self.function_mut(id).captures = list;
        }
        vec![own]
    }

    fn declare_capture(
        &mut self,
        capture: &Capture<'t>,
        is_reference: bool,
        storage: Storage,
    ) -> Vec<VarId> {
        let (name, span) =
            (capture.variable.map_or("this".into(), Cursor::name), self.nearest_span());
        let span = capture
            .variable
            .map_or(span, |it| if capture.is_new { self.name_span(it) } else { span });
        let vars = capture.held.iter().map(|ty| {
            let declared = Qualified {
                is_const: true,
                is_reference: is_reference && !capture.is_lambda,
                ..ty.clone().into()
            };
            let var = self.new_var(name.as_str().into(), &declared, storage, span);
            let is_iterator = !is_reference
                && capture.variable.is_some_and(|it| {
                    self.model(it.ty().referred()) == Some(super::library::Model::Iterator)
                });
            self.var_mut(var).is_iterator = is_iterator;
            self.var_mut(var).is_register |= capture.variable.is_none();
            self.var_mut(var).hidden = capture.is_lambda.then_some(Hidden::Temporary);
            var
        });
        let vars = vars.collect_vec();
        match capture.variable {
            Some(variable) if capture.is_lambda => {
                _ = self
                    .unit
                    .cxx
                    .frame
                    .locals
                    .insert(variable.canonical(), Local::Dissolved(vars.clone()))
            }
            Some(variable) => self.bind_local(variable, vars[0]),
            None => self.unit.cxx.frame.this = Some(vars[0]),
        }
        vars
    }
}

/// Each field of a closure with its variable, or `None` for `this`. A field is declared where the
/// variable is listed or first used.
fn captured_variables(lambda: Cursor<'_>) -> Vec<(Cursor<'_>, Option<Cursor<'_>>)> {
    let mut uses = Vec::new();
    lambda.walk(|part, _| {
        let named =
            part.referenced().filter(|_| matches!(part.kind(), Kind::Name | Kind::CaptureName));
        uses.extend(named.filter(|it| !it.is_function()).map(|it| (part, it)));
        true
    });
    let each = lambda.ty().fields().into_iter().map(|field| {
        let variable = uses.iter().find(|it| it.0.is_declared_at(field)).map(|it| it.1);
        uses.retain(|it| Some(it.1) != variable);
        (field, variable)
    });
    each.collect()
}
