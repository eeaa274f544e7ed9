//! Initialisers in braces. clang shows them as they are written, so elided braces, missing values
//! and the constructors of elements are worked out here.

use std::collections::VecDeque;

use itertools::Itertools;

use super::bases::declarations;
use super::objects::Source;
use super::special::{Special, default_of};
use crate::front::sema::Typer;
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::ir::*;
use crate::source::Span;

/// The most elements that are constructed one by one to fill an array.
const MOST_FILLED: u64 = 256;

impl<'t> Typer<'_, 't> {
    /// What an initialiser gives something of this type.
    pub(super) fn initial(&mut self, ty: CxxType<'t>, written: Cursor<'t>) -> Init {
        let span = self.span_of(written);
        let list = Some(written.bare()).filter(|it| it.kind() == Kind::List);
        let Some(list) = list.filter(|it| {
            !ty.is_reference()
                && (it.ty().is_like(ty)
                    || it.ty().kind() == TypeKind::Void
                    || it.ty().kind() == ty.kind())
        }) else {
            let value = self.lowered(written);
            return match value.kind {
                ExprKind::Compound(list) if ty.kind() == TypeKind::Array && value.ty.is_array() => {
                    *list
                }
                _ if ty.kind() == TypeKind::Array && value.ty.is_array() => Init::Value(value),
                _ if ty.is_reference() => {
                    let place = self.lasting_place(written, value);
                    Init::Value(self.passed(place, ty))
                }
                _ => Init::Value(self.passed(value, ty)),
            };
        };
        let mut values = VecDeque::from(list.operands());
        match values.front() {
            Some(&only) if values.len() == 1 && self.fills(only, ty) => self.element(ty, only),
            None => self.missing(ty, None, span).unwrap_or_else(|| {
                let lowered = self.type_for(ty);
                if lowered.is_scalar() {
                    Init::Value(self.zero(&lowered, span))
                } else {
                    Init::List(Vec::new())
                }
            }),
            _ if self.is_aggregate(ty) => {
                let init = self.listed_parts(ty, &mut values, span);
                init.filter(|_| values.is_empty()).unwrap_or_else(|| self.unknown_list(ty, list))
            }
            _ => {
                let args = values.into_iter().map(|it| self.lowered(it)).collect();
                Init::Value(self.constructed_from(ty, args, span))
            }
        }
    }

    fn unknown_list(&mut self, ty: CxxType<'t>, list: Cursor<'t>) -> Init {
        let ty = self.type_for(ty);
        Init::Value(Expr { ty, ..self.unknown_expression("this initialiser", list) })
    }

    fn is_aggregate(&mut self, ty: CxxType<'t>) -> bool {
        let constructs = |it: &Cursor| {
            it.kind() == Kind::Constructor && !it.is_defaulted() && !it.is_deleted()
                || it.kind() == Kind::FunctionTemplate
                    && it.name().starts_with(&it.parent().map_or(String::new(), Cursor::name))
        };
        ty.kind() == TypeKind::Array
            || ty.class().is_some_and(|it| !declarations(it).iter().any(constructs))
    }

    /// Whether a value is for all of something of this type, and not for its first part.
    fn fills(&mut self, value: Cursor<'t>, ty: CxxType<'t>) -> bool {
        let is_text = value.bare().kind() == Kind::String
            && ty.element().is_some_and(|it| it.size() == Some(1));
        let is_list = value.bare().kind() == Kind::List;
        is_text
            || !is_list && value.ty().is_like(ty)
            || !matches!(ty.kind(), TypeKind::Array | TypeKind::Class)
    }

    fn element(&mut self, ty: CxxType<'t>, written: Cursor<'t>) -> Init {
        if ty.class().is_none() || written.bare().kind() == Kind::List {
            return self.initial(ty, written);
        }
        let (value, span) = (self.lowered(written), self.span_of(written));
        Init::Value(match value.ty == self.type_for(ty) {
            true => self.copy_of(value, ty),
            false => self.constructed_from(ty, vec![value], span),
        })
    }

    /// Takes from `values` those of an array or a struct.
    fn listed_parts(
        &mut self,
        ty: CxxType<'t>,
        values: &mut VecDeque<Cursor<'t>>,
        span: Span,
    ) -> Option<Init> {
        let mut items = Vec::new();
        let Some(class) = ty.class() else {
            let (element, length) = (ty.element()?, ty.length().unwrap_or(values.len() as u64));
            for at in 0..length {
                let item = if values.is_empty() {
                    self.missing(element, None, span)
                } else {
                    Some(self.next_part(element, values, span)?)
                };
                let Some(item) = item else { break };
                (!values.is_empty()
                    || at < MOST_FILLED
                    || self.is_trivial(element, Special::Default))
                .then_some(())?;
                items.push((at, item));
            }
            return Some(Init::List(items));
        };
        let (shape, Type::Record(record)) = (self.shape(class), self.type_for(ty)) else {
            return None;
        };
        (!shape.has_unknown_base).then_some(())?;
        for part in &shape.parts {
            let item = match values.front().map(|&it| designated(it)) {
                Some(Some((member, value))) if Some(member) == part.member => {
                    values.pop_front();
                    Some(self.element(part.ty, value))
                }
                Some(None) => Some(self.next_part(part.ty, values, span)?),
                _ if class.kind() == Kind::Union => continue,
                _ => self.missing(part.ty, part.member, span),
            };
            if let Some(item) =
                item.filter(|_| part.member.is_some() || !self.is_empty_class(part.ty))
            {
                items.push((self.field_index(record, part)? as u64, item));
            }
            if class.kind() == Kind::Union {
                break;
            }
        }
        // No constructor ties such an object to its destructor.
        let destructor =
            self.methods(class).iter().copied().find(|it| it.kind() == Kind::Destructor);
        if destructor.is_some_and(|it| !it.is_defaulted()) && !self.is_trivial(ty, Special::Destroy)
        {
            let value = self.value_from(Init::List(items), Type::Record(record), span);
            return Some(Init::Value(self.filled(
                Type::Record(record),
                None,
                span,
                |typer, place| {
                    let again = typer.again(&place);
                    let steps = [typer.store(place, value)]
                        .into_iter()
                        .chain(typer.ending(class, again))
                        .collect();
                    let made = typer.steps(steps, span);
                    typer.without_ending(ty, made)
                },
            )));
        }
        Some(Init::List(items.into_iter().sorted_by_key(|it| it.0).collect()))
    }

    fn next_part(
        &mut self,
        ty: CxxType<'t>,
        values: &mut VecDeque<Cursor<'t>>,
        span: Span,
    ) -> Option<Init> {
        let next = *values.front()?;
        if next.bare().kind() != Kind::List && self.is_aggregate(ty) && !self.fills(next, ty) {
            return self.listed_parts(ty, values, span);
        }
        values.pop_front();
        Some(self.element(ty, next))
    }

    /// What a part gets for which the list has no value, unless that is zero.
    fn missing(&mut self, ty: CxxType<'t>, member: Option<Cursor<'t>>, span: Span) -> Option<Init> {
        if let Some(default) = member.and_then(default_of) {
            // It may name members of an object that has no address yet.
            let this = self.unit.cxx.frame.this.take();
            let value = self.sealed(|typer| typer.initial(ty, default));
            self.unit.cxx.frame.this = this;
            return Some(value);
        }
        if self.is_trivial(ty, Special::Default) {
            return None;
        }
        let listed = (ty.kind() == TypeKind::Array)
            .then(|| self.listed_parts(ty, &mut VecDeque::new(), span));
        listed
            .flatten()
            .or_else(|| Some(Init::Value(self.temporary(ty, Source::Default(true), span))))
    }

    /// An object from the one constructor that the unit has for such arguments.
    pub(super) fn constructed_from(
        &mut self,
        ty: CxxType<'t>,
        args: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let methods = ty.class().map(|class| self.methods(class));
        let constructors = methods
            .iter()
            .flat_map(|it| it.iter().copied())
            .filter(|it| it.kind() == Kind::Constructor);
        let fitting =
            constructors.filter_map(|it| Some((self.distance(it, &args)?, it))).collect_vec();
        let lowered = self.type_for(ty);
        let takes_list = |it: &Cursor| {
            it.ty()
                .parameters()
                .first()
                .is_some_and(|it| it.spelling().contains("initializer_list"))
        };
        let has_rival = methods.is_some_and(|all| {
            all.iter().any(|it| it.kind() == Kind::Constructor && takes_list(it))
        });
        let exact = fitting.iter().filter(|it| it.0 == 0).exactly_one().ok();
        match exact.or(fitting.iter().exactly_one().ok()).filter(|_| !has_rival) {
            Some(&(_, constructor)) => {
                let args = self.with_defaults(constructor, args);
                let source = self.source_from(ty, constructor, args, Vec::new());
                self.temporary(ty, source, span)
            }
            None if self.is_flat(ty)
                && args.iter().all(|it| {
                    it.ty.is_arithmetic()
                        || matches!(it.kind, ExprKind::String(_))
                        || matches!(it.kind, ExprKind::Decay(_))
                }) =>
            {
                self.filled(lowered, None, span, |typer, place| {
                    typer.flat_call(&ty.spelling(), vec![place], args, span)
                })
            }
            None => {
                let args = args.into_iter().map(|it| self.reference_to(it)).collect();
                let what = format!("which constructor of `{}` this list calls", ty.spelling());
                self.unknown_library_call(&what, None, &[ty], args, lowered)
            }
        }
    }

    /// How many of the arguments a function must convert, if it can take them all.
    fn distance(&mut self, function: Cursor<'t>, args: &[Expr]) -> Option<usize> {
        let has_default = |it: &Cursor| it.initializer().is_some();
        function.arguments().get(args.len()..)?.iter().all(has_default).then_some(())?;
        let each = function.ty().parameters().into_iter().zip(args).map(|(parameter, arg)| {
            let wanted = self.type_for(parameter.referred());
            let converts = wanted.is_arithmetic() && arg.ty.is_arithmetic()
                || wanted.is_pointer() && wanted.element() == arg.ty.element();
            (wanted == arg.ty || converts).then_some(usize::from(wanted != arg.ty))
        });
        each.sum()
    }
}

/// The member and the value of `.member = value`.
fn designated(written: Cursor<'_>) -> Option<(Cursor<'_>, Cursor<'_>)> {
    match written.children()[..] {
        [name, value] if written.kind() == Kind::Implicit && name.kind() == Kind::MemberName => {
            Some((name.referenced()?, value))
        }
        _ => None,
    }
}
