//! Makes objects: variables, temporaries, members and those of `new`.

use super::build::is_lvalue;
use super::library::Model;
use super::special::Special;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::ir::*;
use crate::source::Span;

/// How an object gets its first value.
pub enum Source<'t> {
    /// As in C.
    Init(Init),
    /// From the default constructor, after it is cleared if the flag is set.
    Default(bool),
    /// From a constructor, whose arguments may use some variables.
    Constructor(Cursor<'t>, Vec<Expr>, Vec<Declared>),
}

impl<'t> Typer<'_, 't> {
    pub(super) fn source(&mut self, ty: CxxType<'t>, written: Cursor<'t>) -> Source<'t> {
        let Some((call, constructor)) = construction(written).filter(|_| !ty.is_reference()) else {
            return Source::Init(self.initial(ty, written));
        };
        if constructor.is_default_constructor() && constructor.is_defaulted() {
            return Source::Default(matches!(call.text()[1], [.., b')' | b'}']));
        }
        let (mut args, mut temporaries) =
            (self.call_arguments(constructor, &call.arguments()), Vec::new());
        // Unlike the arguments of a call, the values in braces are evaluated from first to last.
        if call.text()[1].ends_with(b"}") && args.iter().filter(|it| it.may_act()).count() > 1 {
            args = args.into_iter().map(|it| self.repeatable(it, &mut temporaries)).collect();
        }
        self.source_from(ty, constructor, args, temporaries)
    }

    pub(super) fn source_from(
        &mut self,
        ty: CxxType<'t>,
        constructor: Cursor<'t>,
        mut args: Vec<Expr>,
        temporaries: Vec<Declared>,
    ) -> Source<'t> {
        let copies = Special::of(constructor)
            .filter(|_| args.len() == 1)
            .filter(|it| *it != Special::Default);
        let value = match (self.model(ty), copies) {
            (_, Some(which)) if self.is_trivial(ty, which) => args.remove(0),
            (Some(Model::Complex), _) => self.complex_from(ty, args),
            (Some(Model::Iterator), _) => {
                let (pointer, span) = (self.type_for(ty), self.nearest_span());
                let value = args.pop().unwrap_or_else(|| self.integer(0, span));
                self.assigned(value, &pointer)
            }
            _ => return Source::Constructor(constructor, args, temporaries),
        };
        Source::Init(Init::Value(self.with_temporaries(temporaries, value)))
    }

    /// The expression that initialises a place of any type.
    pub(super) fn initialise(&mut self, place: Expr, ty: CxxType<'t>, written: Cursor<'t>) -> Expr {
        let source = self.source(ty, written);
        self.build(place, ty, source)
    }

    pub(super) fn build(&mut self, place: Expr, ty: CxxType<'t>, source: Source<'t>) -> Expr {
        let (span, mut temporaries) = (place.span(), Vec::new());
        let built = match source {
            Source::Init(init) if self.is_empty_class(ty) => {
                let mut values = Vec::new();
                init.each_value(&mut |value| values.push(value.clone()));
                self.steps(values, span)
            }
            Source::Init(Init::List(items)) if place.ty.is_array() && items.is_empty() => {
                self.cleared(place)
            }
            Source::Init(init) => {
                let value = self.value_from(init, place.ty.clone(), span);
                self.store(place, value)
            }
            Source::Default(false) => self.special(Special::Default, ty, place, None),
            Source::Default(true) if self.is_trivial(ty, Special::Default) => self.cleared(place),
            Source::Default(true) => {
                let place = self.pinned(place, &mut temporaries);
                let (again, is_modelled) =
                    (self.again(&place), self.model(ty).is_some_and(|it| it != Model::Array));
                let cleared = (!is_modelled).then(|| self.cleared(again));
                let made = self.special(Special::Default, ty, place, None);
                self.steps(cleared.into_iter().chain([made]).collect(), span)
            }
            Source::Constructor(..) if ty.kind() == TypeKind::Array => {
                self.special(Special::Default, ty, place, None)
            }
            Source::Constructor(constructor, args, held) => {
                temporaries = held;
                self.call_with(constructor, Some(place), args, span)
            }
        };
        self.with_temporaries(temporaries, built)
    }

    fn cleared(&mut self, place: Expr) -> Expr {
        let (ty, span) = (place.ty.clone(), place.span());
        if matches!(ty, Type::Record(id) if self.program()[id].fields.is_empty()) {
            return self.steps(Vec::new(), span);
        }
        if !ty.is_array() {
            let zero = self.zero(&ty, span);
            return self.store(place, zero);
        }
        let args = vec![
            place,
            self.integer(0, span),
            self.node(ExprKind::SizeOf(ty), Type::SIZE, unwritten(span)),
        ];
        self.library_call("memset", args, span)
    }

    pub(super) fn value_from(&mut self, init: Init, ty: Type, span: Span) -> Expr {
        let list = match init {
            Init::Value(value) => return value,
            list => list,
        };
        let is_blank = matches!(&list, Init::List(items) if items.is_empty());
        if is_blank || ty.is_array() || !self.program().holds_pointer(&ty) {
            return self.node(ExprKind::Compound(Box::new(list)), ty, unwritten(span));
        }
        // Later stages follow the pointers in a variable, and not those in a temporary.
        let var = self.blank("made", ty, span);
        let (declared, value) =
            (vec![Declared { var, init: Some(list) }], self.var_expr(var, unwritten(span)));
        self.block_of(vec![StmtKind::Decl(declared), StmtKind::Expr(value)], span)
    }

    /// An object that no variable holds.
    pub(super) fn temporary(&mut self, ty: CxxType<'t>, source: Source<'t>, span: Span) -> Expr {
        let lowered = self.type_for(ty);
        match source {
            Source::Init(init) => {
                let value = self.value_from(init, lowered, span);
                self.as_value(value)
            }
            Source::Default(_) if self.is_trivial(ty, Special::Default) => {
                self.zero(&lowered, span)
            }
            Source::Default(true) if self.model(ty).is_none() && !self.is_empty_class(ty) => self
                .filled(lowered, Some(Init::List(Vec::new())), span, |typer, place| {
                    let made = typer.build(place, ty, Source::Default(false));
                    typer.without_ending(ty, made)
                }),
            source => self.filled(lowered, None, span, |typer, place| {
                let made = typer.build(place, ty, source);
                typer.without_ending(ty, made)
            }),
        }
    }

    /// A new object with the value of another of its type.
    pub(super) fn copy_of(&mut self, value: Expr, ty: CxxType<'t>) -> Expr {
        if !is_lvalue(&value) || self.is_trivial(ty, Special::Copy) {
            return value;
        }
        let (lowered, span) = (value.ty.clone(), value.span());
        self.filled(lowered, None, span, |typer, place| {
            let made = typer.special(Special::Copy, ty, place, Some(value));
            typer.without_ending(ty, made)
        })
    }

    pub(super) fn new_expression(&mut self, written: Cursor<'t>) -> Option<Expr> {
        let (made, span) = (written.ty().element()?, self.span_of(written));
        let [before, text, after] = written.text();
        let start = |it: &Cursor| it.text()[0].len().saturating_sub(before.len());
        // In an instance of a template, clang's text of one without an initialiser ends after `new`.
        let is_beyond = |it: &Cursor| start(it) >= text.len();
        let is_placement = |it: &Cursor| {
            let lead = it.text()[0].get(before.len()..).unwrap_or_default();
            lead.iter().filter(|byte| !b": ".contains(byte)).eq(b"new(")
        };
        let is_initialiser = |it: &Cursor<'t>| {
            let rest = it.text()[2]
                .get(..it.text()[2].len().saturating_sub(after.len()))
                .unwrap_or_default();
            it.is_unwritten()
                || rest.iter().filter(|byte| !b" .\t\n".contains(byte)).all(|byte| *byte == b')')
                    && rest.iter().filter(|it| **it == b')').count() <= 1
                    && !is_placement(it)
                    && !is_beyond(it)
                || construction(*it).is_some() && it.ty().innermost().is_like(made.innermost())
        };
        let mut operands = written.operands();
        let init = operands.pop_if(|it| is_initialiser(it));
        let count =
            operands.iter().filter(|it| it.neighbours().0 == Some(b'[')).min_by_key(|it| start(it));
        let placement =
            operands.iter().find(|it| is_placement(it) && !self.is_empty_class(it.ty()));
        let has_allocator = |it: Cursor| it.name().starts_with("operator new");
        if made
            .class()
            .is_some_and(|class| super::bases::declarations(class).into_iter().any(has_allocator))
        {
            return None;
        }
        let is_empty = |it: &Cursor| {
            it.is_unwritten()
                || it.operands().is_empty() && it.kind() != Kind::Name && it.kind() != Kind::Number
        };
        let is_cleared = matches!(text, [.., b')' | b'}']);
        // An initialiser that was not found must not be lost. In a macro, none can be.
        if is_cleared && init.is_none() || !text.windows(3).any(|it| it == b"new") {
            return None;
        }
        let (source, count) = match (count, init) {
            (None, Some(init)) => (self.source(made, init), None),
            (_, Some(init)) if construction(init).is_none() && !is_empty(&init) => return None,
            _ => (Source::Default(is_cleared && init.is_some()), count.map(|&it| self.lowered(it))),
        };
        let memory = match placement {
            Some(&address) if address.ty().kind() == TypeKind::Pointer => {
                Some(self.lowered(address))
            }
            Some(_) => return None,
            None => None,
        };
        Some(self.allocated(made, count, source, memory, span))
    }

    /// A pointer to one object or to `count` of them, in fresh memory unless that is given.
    pub(super) fn allocated(
        &mut self,
        made: CxxType<'t>,
        count: Option<Expr>,
        source: Source<'t>,
        memory: Option<Expr>,
        span: Span,
    ) -> Expr {
        let (implied, mut temporaries, ty) = (unwritten(span), Vec::new(), self.type_for(made));
        let is_zeroed = matches!(source, Source::Default(true)) && memory.is_none();
        let source = if is_zeroed { Source::Default(false) } else { source };
        let needs_code =
            !matches!(source, Source::Default(false)) || !self.is_trivial(made, Special::Default);
        let count = count.map(|it| if needs_code { self.held(it, &mut temporaries) } else { it });
        let kept = count.as_ref().filter(|_| needs_code).map(|it| self.again(it));
        let is_fresh = memory.is_none() && kept.is_none();
        let memory = memory.unwrap_or_else(|| {
            let each = self.node(ExprKind::SizeOf(ty.clone()), Type::SIZE, implied);
            let size = count
                .into_iter()
                .fold(each, |each, count| self.binary(BinaryOp::Mul, count, each, implied));
            let one = is_zeroed.then(|| self.node(ExprKind::Int(1), Type::SIZE, implied));
            let function = if is_zeroed { "calloc" } else { "__omp2gpu_new" };
            self.library_call(function, one.into_iter().chain([size]).collect(), span)
        });
        let memory = self.convert(memory, &ty.pointer_to());
        if !needs_code {
            return memory;
        }
        let result = self.held(memory, &mut temporaries);
        self.shared.cxx.fresh.extend(result.as_var().filter(|_| is_fresh));
        let first = self.again(&result);
        let code = match kept {
            Some(count) => self.each_element(vec![first], count, |typer, mut it| {
                typer.build(it.remove(0), made, source)
            }),
            None => {
                let place = self.deref(first, implied);
                self.build(place, made, source)
            }
        };
        let (code, result) = (self.without_ending(made, code), self.as_value(result));
        let made = self.sequence(code, result);
        self.with_temporaries(temporaries, made)
    }

    /// The user's destructors are tied to their objects where those are made.
    pub(super) fn delete_expression(&mut self, operand: Cursor<'t>) -> Expr {
        let (pointer, ended) = (self.lowered(operand), operand.ty().element());
        let span = pointer.span();
        match ended.filter(|&it| self.ends_unseen(it)) {
            Some(ty) => {
                self.unknown_library_call("this destructor", None, &[ty], vec![pointer], Type::Void)
            }
            None => self.library_call("__omp2gpu_delete", vec![pointer], span),
        }
    }
}

/// The call of a constructor that is all of an initialiser, and that constructor.
pub fn construction(written: Cursor<'_>) -> Option<(Cursor<'_>, Cursor<'_>)> {
    let operands = written.operands();
    let inner = match written.kind() {
        Kind::Call => match written.referenced() {
            Some(constructor)
                if constructor.kind() == Kind::Constructor && is_construction(written) =>
            {
                return Some((written, constructor));
            }
            // clang names no constructor for a copy that is left out.
            None if is_construction(written) => operands.first(),
            _ => None,
        },
        Kind::Implicit => operands.last().filter(|_| written.implied_operand().is_some()),
        Kind::Parentheses | Kind::Cast => operands.last(),
        Kind::List if operands.len() == 1 => operands.last(),
        _ => None,
    };
    construction(*inner.filter(|it| it.ty().is_like(written.ty()))?)
}

/// Whether a call has no callee.
pub fn is_construction(call: Cursor) -> bool {
    match call.referenced() {
        Some(constructor) => {
            constructor.kind() == Kind::Constructor
                && constructor.parent().is_some_and(|it| it.ty().is_like(call.ty().innermost()))
        }
        None => call.arguments().len() == 1 && call.operands().len() == 1,
    }
}
