//! Makes objects: variables, temporaries, members and those of `new`.

use super::callable::{CONSTRUCTOR, DESTRUCTOR};
use super::overload::{Choice, Offer};
use crate::sema::expr::is_place;
use crate::sema::ir::*;
use crate::sema::types::{Qualified, unknown};
use crate::sema::{Typer, unwritten};
use crate::source::Span;
use crate::syntax::ast::{self, Initializer};

/// How an object gets its first value.
enum Source {
    /// As in C.
    Init(Init),
    /// From a constructor, which may not be explicit if the flag is set.
    Arguments(Vec<Expr>, bool),
    /// The same from braces, whose values these variables take in turn.
    InTurn(Vec<Declared>, Vec<Expr>),
    Unknown(Expr),
}

impl Typer<'_, '_> {
    /// Declares a variable of a constructed type. A call that makes it initialises a hidden one.
    pub(in crate::sema) fn construct_variable(
        &mut self,
        var: VarId,
        written: Option<&Initializer>,
        into: &mut Vec<Declared>,
    ) {
        let (mut ty, span) = (self.program()[var].ty.clone(), self.program()[var].span);
        let source = self.source(&mut ty, written);
        self.var_mut(var).ty = ty;
        let place = self.var_expr(var, unwritten(span));
        match source {
            Source::Init(init) => into.push(Declared { var, init: Some(init) }),
            Source::Unknown(value) => into.push(Declared { var, init: Some(Init::Value(value)) }),
            source => {
                self.var_mut(var).is_const = false;
                let (call, zero) = (self.build(place, source), self.integer(0, span));
                let call = self.sequence(call, zero);
                into.push(Declared { var, init: None });
                self.hidden_var("constructed", call, Hidden::Temporary, into);
            }
        }
    }

    /// The expression that initialises a place of any type.
    pub(super) fn construct_at(&mut self, place: Expr, written: Option<&Initializer>) -> Expr {
        let source = self.source(&mut place.ty.clone(), written);
        self.build(place, source)
    }

    /// An object that no variable holds.
    pub(in crate::sema) fn temporary(
        &mut self,
        mut ty: Type,
        written: &Initializer,
        extent: Extent,
    ) -> Expr {
        let source = self.source(&mut ty, Some(written));
        self.temporary_from(ty, source, extent)
    }

    pub(in crate::sema) fn default_object(&mut self, ty: &Type, span: Span) -> Expr {
        self.temporary_from(ty.clone(), Source::Arguments(Vec::new(), false), unwritten(span))
    }

    fn temporary_from(&mut self, ty: Type, source: Source, extent: Extent) -> Expr {
        match source {
            Source::Init(Init::Value(value)) | Source::Unknown(value) => Expr { extent, ..value },
            Source::Init(list) => self.node(ExprKind::Compound(Box::new(list)), ty, extent),
            source => {
                let var =
                    self.new_var("made".into(), &ty.into(), self.local_storage(), extent.span);
                self.var_mut(var).hidden = Some(Hidden::Temporary);
                let [place, value] = [(); 2].map(|()| self.var_expr(var, unwritten(extent.span)));
                let call = self.build(place, source);
                let kinds = [
                    StmtKind::Decl(vec![Declared { var, init: None }]),
                    StmtKind::Expr(call),
                    StmtKind::Expr(value),
                ];
                self.block_of(kinds.into(), extent)
            }
        }
    }

    pub(super) fn block_of(&mut self, kinds: Vec<StmtKind>, extent: Extent) -> Expr {
        let stmts = kinds.into_iter().map(|it| self.implied_stmt(it, extent.span)).collect();
        let body = self.implied_stmt(StmtKind::Block(stmts), extent.span);
        self.block_expr(body, extent)
    }

    /// A value of a constructed type from any value, as passing or returning it makes one.
    pub(in crate::sema) fn convert_to_class(&mut self, value: Expr, to: &Type) -> Expr {
        let extent = value.extent;
        let source = self.single_source(value, to, true);
        self.temporary_from(to.clone(), source, extent)
    }

    /// The value of a `return`, which moves a local object instead of copying it.
    pub(in crate::sema) fn returned_object(&mut self, value: Expr, to: &Type) -> Expr {
        let is_local = value.as_var().is_some_and(|it| self.program()[it].storage.is_automatic());
        let moves = is_local && value.ty == *to && self.is_movable(to) && !self.has_destructor(to);
        if moves && !self.qualified(&value).is_const { value } else { self.assigned(value, to) }
    }

    fn source(&mut self, ty: &mut Type, written: Option<&Initializer>) -> Source {
        let Some(written) = written else { return Source::Arguments(Vec::new(), false) };
        match written {
            _ if !self.is_constructed(ty) => Source::Init(self.initializer(ty, written)),
            Initializer::Expr(value) => match &value.kind {
                ast::ExprKind::Compound(name, inner) if self.type_name(name).ty == *ty => {
                    self.source(ty, Some(inner))
                }
                _ => {
                    let value = self.expr(value);
                    self.single_source(value, ty, true)
                }
            },
            Initializer::Arguments(_, args) => {
                let args = args.iter().map(|it| self.expr(it)).collect();
                self.listed_source(args, ty)
            }
            Initializer::List(_, entries) if entries.is_empty() => {
                Source::Arguments(Vec::new(), false)
            }
            Initializer::List(place, entries) => {
                let values = entries
                    .iter()
                    .map(|(designators, value)| designators.is_empty().then_some(value));
                let source =
                    values.collect::<Option<Vec<_>>>().and_then(|it| self.braced_source(ty, &it));
                source.unwrap_or_else(|| self.unknown_source(ty, *place))
            }
        }
    }

    fn unknown_source(&mut self, ty: &Type, place: ast::Place) -> Source {
        let value = self.opaque_tokens("this initialiser", place, ty.clone());
        Source::Unknown(self.exposing(ty, value))
    }

    fn listed_source(&mut self, args: Vec<Expr>, ty: &Type) -> Source {
        match <[Expr; 1]>::try_from(args) {
            Ok([only]) => self.single_source(only, ty, false),
            Err(args) => Source::Arguments(args, false),
        }
    }

    /// Unlike the arguments of a call, the values in braces are evaluated from first to last.
    fn source_in_turn(&mut self, args: Vec<Expr>, ty: &Type) -> Source {
        let calls = args.iter().filter(|arg| Node::Expr(arg).any_expr(|it| it.as_call().is_some()));
        if calls.count() < 2 || args.iter().any(|arg| is_place(arg) || !arg.ty.is_arithmetic()) {
            return self.listed_source(args, ty);
        }
        let mut temporaries = Vec::new();
        let held = args.into_iter().map(|arg| {
            let implied = unwritten(arg.span());
            let var = self.hidden_var("value", arg, Hidden::Temporary, &mut temporaries);
            let value = self.var_expr(var, implied);
            self.as_value(value)
        });
        let args = held.collect();
        Source::InTurn(temporaries, args)
    }

    fn single_source(&mut self, value: Expr, ty: &Type, is_implicit: bool) -> Source {
        let is_temporary =
            matches!(value.kind, ExprKind::Call(..) | ExprKind::Block(_) | ExprKind::Compound(_));
        let is_moved = is_temporary && self.is_movable(ty) || self.is_owning_pointer(ty);
        if value.ty == *ty && (!self.may_be_class(ty) || is_moved) {
            return Source::Init(Init::Value(value));
        }
        Source::Arguments(vec![value], is_implicit)
    }

    /// Braces hold a constructor's arguments, or a value for every member or element.
    fn braced_source(&mut self, ty: &mut Type, values: &[&Initializer]) -> Option<Source> {
        let parts: Vec<Type> = match ty {
            Type::Record(id) if self.traits(*id).owns => return None,
            Type::Record(id) if self.traits(*id).has_constructor => {
                let takes_list = |it| {
                    self.callable(it)
                        .params
                        .first()
                        .is_some_and(|it| matches!(it.referred().ty, Type::Unknown(_)))
                };
                let are_plain = values.iter().all(|it| matches!(it, Initializer::Expr(_)));
                if !are_plain || self.methods_named(*id, CONSTRUCTOR).into_iter().any(takes_list) {
                    return None;
                }
                let args = values.iter().filter_map(|it| match it {
                    Initializer::Expr(value) => Some(self.expr(value)),
                    _ => None,
                });
                let args = args.collect();
                return Some(self.source_in_turn(args, ty));
            }
            Type::Record(id) if self.traits(*id).has_destructor => return None,
            Type::Record(id) => self.program()[*id].fields.iter().map(|it| it.ty.clone()).collect(),
            Type::Array(element, length) => {
                if *length == Length::Incomplete {
                    *length = Length::Fixed { value: values.len() as u64, spelled: None };
                }
                let is_full =
                    *length == Length::Fixed { value: values.len() as u64, spelled: None };
                vec![(**element).clone(); if is_full { values.len() } else { 0 }]
            }
            _ => return None,
        };
        (parts.len() == values.len()).then(|| {
            let items =
                parts.into_iter().zip(values).map(|(mut ty, it)| self.initializer(&mut ty, it));
            Source::Init(Init::List((0..).zip(items).collect()))
        })
    }

    fn build(&mut self, place: Expr, source: Source) -> Expr {
        let (ty, implied) = (place.ty.clone(), unwritten(place.span()));
        match (source, &ty) {
            (Source::Init(init), Type::Array(..)) => {
                let value = self.node(ExprKind::Compound(Box::new(init)), ty.clone(), implied);
                let size = self.node(ExprKind::SizeOf(ty), Type::SIZE, implied);
                self.library_call("memcpy", vec![place, value, size], implied.span)
            }
            (source @ (Source::Init(_) | Source::Unknown(_)), _) => {
                let value = self.temporary_from(ty, source, implied);
                self.store(place, value)
            }
            (Source::Arguments(args, _), &Type::Array(_, Length::Fixed { value, .. }))
                if args.is_empty() && self.is_fixed_place(&place) =>
            {
                self.rely_on_type(&ty);
                let (first, count) = (self.decay(place), self.integer(value.into(), implied.span));
                self.construct_each(first, count)
            }
            (Source::Arguments(args, is_implicit), &Type::Record(class)) => {
                self.call_constructor(class, place, args, is_implicit)
            }
            (Source::Arguments(args, _), _) => self.unknown_constructor(place, args),
            (Source::InTurn(temporaries, args), _) => {
                let call = self.build(place, Source::Arguments(args, false));
                self.with_temporaries(temporaries, call)
            }
        }
    }

    pub(super) fn unknown_constructor(&mut self, place: Expr, args: Vec<Expr>) -> Expr {
        let implied = unwritten(place.span());
        let address = self.address_of(place, implied);
        Expr {
            ty: Type::Void,
            ..self.opaque_call("a constructor", [vec![address], args].concat(), implied)
        }
    }

    fn call_constructor(
        &mut self,
        class: RecordId,
        place: Expr,
        args: Vec<Expr>,
        is_implicit: bool,
    ) -> Expr {
        if self.traits(class).owns {
            return self.construct_library(class, place, args);
        }
        if self.methods_named(class, CONSTRUCTOR).is_empty() {
            self.implicit_constructor(class);
        }
        let mut set = self.methods_named(class, CONSTRUCTOR);
        set.retain(|&it| !is_implicit || !self.callable(it).is_explicit);
        // The copy constructor that the compiler supplies is not among them.
        let may_copy = |arg: &Expr| {
            arg.ty == place.ty && !(is_place(arg) && self.traits(class).has_copy)
                || matches!(arg.ty, Type::Unknown(_))
        };
        let is_unsure = matches!(&args[..], [only] if may_copy(only));
        let (Choice::One(id), false) = (self.choose(&set, Offer::of(&args), false), is_unsure)
        else {
            return self.unknown_constructor(place, args);
        };
        let (again, implied) = (self.again(&place), unwritten(place.span()));
        let call = self.invoke(id, Some(place), args, implied);
        match self.methods_named(class, DESTRUCTOR)[..] {
            [destructor] => {
                let function = self.function_of(destructor);
                let args =
                    vec![self.function_expr(function, implied), self.address_of(again, implied)];
                let ending = self.library_call("__omp2gpu_at_end", args, implied.span);
                self.sequence(call, ending)
            }
            _ => call,
        }
    }

    /// Runs the default constructor on `count` elements.
    fn construct_each(&mut self, first: Expr, count: Expr) -> Expr {
        let (span, mut declared) = (first.span(), Vec::new());
        let first = self.hidden_var("first", first, Hidden::Temporary, &mut declared);
        let each = self.counted_loop(count, span, |typer, index| {
            let (first, implied) = (typer.var_expr(first, unwritten(span)), unwritten(span));
            let (element, mut temporaries) = (typer.index_of(first, index, implied), Vec::new());
            let element = typer.pinned(element, &mut temporaries);
            let call = typer.construct_at(element, None);
            let call = typer.with_temporaries(temporaries, call);
            typer.implied_stmt(StmtKind::Expr(call), span)
        });
        self.block_of(vec![StmtKind::Decl(declared), each], unwritten(span))
    }

    pub(in crate::sema) fn new_object(&mut self, written: &ast::New, place: ast::Place) -> Expr {
        let (made, extent) = (self.type_name(&written.ty), self.extent(place));
        let is_cleared = written.init.as_ref().is_none_or(|it| match it {
            Initializer::Arguments(_, args) => args.is_empty(),
            Initializer::List(_, entries) => entries.is_empty(),
            Initializer::Expr(_) => false,
        });
        if self.program().layout(&made.ty).is_none() || written.count.is_some() && !is_cleared {
            let is_known = matches!(made.ty, Type::Record(_));
            let ty = if is_known { made.ty.clone().pointer_to() } else { unknown("?") };
            let opaque = self.opaque_tokens("this use of `new`", place, ty);
            return self.exposing(&made.ty, opaque);
        }
        let count = written.count.as_ref().map(|it| self.value(it));
        let made = self.allocate(made, count, written.init.as_ref(), extent.span);
        Expr { extent, ..made }
    }

    pub(super) fn allocate(
        &mut self,
        made: Qualified,
        count: Option<Expr>,
        init: Option<&Initializer>,
        span: Span,
    ) -> Expr {
        let (implied, mut temporaries) = (unwritten(span), Vec::new());
        let needs_code = self.is_constructed(&made.ty) || init.is_some() && count.is_none();
        let mut size = self.node(ExprKind::SizeOf(made.ty.clone()), Type::SIZE, implied);
        let (mut kept, is_zeroed) = (None, init.is_some() && count.is_some());
        if let Some(mut count) = count {
            if needs_code {
                let var = self.hidden_var("count", count, Hidden::Temporary, &mut temporaries);
                (count, kept) = (self.var_expr(var, implied), Some(self.var_expr(var, implied)));
            }
            size = self.binary(BinaryOp::Mul, count, size, implied);
        }
        let (memory, pointer) = (self.fresh_memory(size, is_zeroed, span), made.pointer_to());
        let memory = self.convert(memory, &pointer.ty);
        if !needs_code {
            return self.marked(memory, pointer);
        }
        let var = self.hidden_var("made", memory, Hidden::Temporary, &mut temporaries);
        let [first, result] = [(); 2].map(|()| self.var_expr(var, implied));
        let code = match kept {
            Some(count) => self.construct_each(first, count),
            None => {
                let place = self.deref(first, implied);
                self.construct_at(place, init)
            }
        };
        let made = self.sequence(code, result);
        let made = self.with_temporaries(temporaries, made);
        self.marked(made, pointer)
    }

    fn fresh_memory(&mut self, size: Expr, is_zeroed: bool, span: Span) -> Expr {
        if !is_zeroed {
            return self.library_call("__omp2gpu_new", vec![size], span);
        }
        let one = self.node(ExprKind::Int(1), Type::SIZE, unwritten(span));
        self.library_call("calloc", vec![one, size], span)
    }

    /// Hands the initialisation of a static variable to the unknown, as it runs at a time of its own.
    pub(in crate::sema) fn late_initializer(
        &mut self,
        var: VarId,
        declarator: &ast::Declarator,
    ) -> Expr {
        let ty = self.program()[var].ty.clone();
        let end = declarator.init.as_ref().map_or(declarator.name_place.end, |it| it.place().end);
        let place = ast::Place { end, ..declarator.name_place };
        let value = self.opaque_tokens("the initialiser of a static variable", place, ty.clone());
        self.exposing(&ty, Expr { extent: unwritten(value.span()), ..value })
    }
}
