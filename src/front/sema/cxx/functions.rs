//! Gives functions their identity across units, and lowers their bodies.

use itertools::Itertools;

use super::Frame;
use super::special::Special;
use super::types::is_closure;
use crate::front::sema::scope::Scope;
use crate::front::sema::types::Qualified;
use crate::front::sema::{Origin, Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind};
use crate::ir::*;
use crate::source::Span;

/// How deep the library's functions are followed, and the most nodes that one has with its callees.
const LIBRARY_DEPTH: usize = 32;
const LIBRARY_NODES: u32 = 20_000;

impl<'t> Typer<'_, 't> {
    /// The function of a declaration of the user's. If this unit defines it, its body will follow.
    pub(super) fn function_for(&mut self, declaration: Cursor<'t>) -> FunctionId {
        if let Some(&known) = self.unit.cxx.functions.get(&declaration.canonical()) {
            return known;
        }
        let definition = declaration.definition().filter(|&it| !self.is_library(it));
        let written = definition.unwrap_or(declaration);
        let (signature, span) = (self.signature_of(written), self.name_span(written));
        let (symbol, is_instance) = (Name::from(written.symbol()), written.pattern().is_some());
        let is_own =
            definition.is_some() && (!written.is_external() || written.is_inline() && !is_instance);
        let id = match definition {
            _ if is_own => self.new_function(&symbol, signature.clone(), span),
            Some(_) => self.defined_function(&symbol, &signature, span),
            None => self.external_function(&symbol, &signature, span),
        };
        self.unit.cxx.functions.insert(declaration.canonical(), id);
        self.function_mut(id).is_from_library |= self.is_library(written);
        if definition.is_none() && !self.shared.links.is_defined_for(&symbol, self.unit.id) {
            let types = written.ty().parameters().into_iter().chain([written.ty().result()]);
            types
                .chain(written.parent().filter(|it| it.is_class()).map(Cursor::ty))
                .for_each(|it| self.share_owned(it));
        }
        if !self.program()[id].is_system && !self.shared.symbols.defined.contains(&id) {
            self.function_mut(id).name = identifier(written);
            self.function_mut(id).qualified = Some(qualified_name(written));
        }
        if definition.is_some() && self.shared.symbols.defined.insert(id) {
            // Code outside the input may call what a unit instantiates for it, and any override.
            let is_static =
                (is_own || is_instance && !self.instantiates()) && !written.is_virtual();
            let runs_unbidden = written.children().into_iter().any(|it| {
                it.kind() == Kind::Attribute
                    && [&b"constructor"[..], b"destructor"].iter().any(|word| {
                        it.text()[1]
                            .trim_ascii()
                            .split(|byte| !byte.is_ascii_alphabetic())
                            .contains(word)
                    })
            });
            let function = self.function_mut(id);
            (function.signature, function.span, function.is_static) = (signature, span, is_static);
            (function.is_destructor, function.runs_unbidden) =
                (written.kind() == Kind::Destructor, runs_unbidden);
            self.unit.cxx.pending.push_back((id, written));
        }
        id
    }

    /// Whether the unit has an explicit instantiation.
    fn instantiates(&self) -> bool {
        self.shared.cxx.habits.instantiating.contains(&self.unit.id)
    }

    pub(super) fn signature_of(&mut self, function: Cursor<'t>) -> std::sync::Arc<Signature> {
        let class = function.parent().filter(|_| function.has_object());
        let object = class.map(|it| self.type_for(it.ty()).pointer_to());
        let mut signature = self.signature_for(function.ty(), object);
        if let Some(captures) = class.and_then(|it| self.dissolved_types(it)) {
            let params = &mut std::sync::Arc::make_mut(&mut signature).params;
            params.iter_mut().for_each(|all| drop(all.splice(..1, captures.clone())));
        }
        signature
    }

    pub(super) fn pending_bodies(&mut self) {
        // A lambda's body needs its captures, which the function around it lists.
        let mut waiting = 0;
        while let Some((id, written)) = self.unit.cxx.pending.pop_front() {
            let closure = written.parent().filter(|&it| is_closure(it));
            if closure.is_some_and(|it| !self.unit.cxx.closures.contains_key(&it))
                && waiting < self.unit.cxx.pending.len()
            {
                self.unit.cxx.pending.push_back((id, written));
                waiting += 1;
                continue;
            }
            waiting = 0;
            self.user_body(id, written);
        }
    }

    fn user_body(&mut self, id: FunctionId, written: Cursor<'t>) {
        let body = body_of(written).and_then(|it| self.place_of(it));
        let is_templated = body.is_some_and(|it| self.note_instance(id, written, it.span));
        self.note_override(id, written);
        self.in_function(id, Some(written), self.program()[id].span, |typer| {
            let is_sealed = body.is_some_and(|body| {
                typer.shared.cxx.sealed.iter().any(|it| it.contains(body.span))
            });
            let head = &written.text()[1]
                [..written.text()[1].iter().position(|it| *it == b'(').unwrap_or(0)];
            typer.unit.cxx.frame.is_constexpr =
                head.split(|it| *it == b' ').any(|it| matches!(it, b"constexpr" | b"consteval"));
            // No call of the runtime may stand in a `constexpr` function.
            typer.unit.cxx.is_sealed =
                is_templated && is_sealed || typer.unit.cxx.frame.is_constexpr;
            typer.cxx_definition(id, written)
        });
    }

    /// A function of the library's, if it and all that it calls are understood.
    pub(super) fn function_from_source(
        &mut self,
        declaration: Cursor<'t>,
        at: Span,
    ) -> Option<FunctionId> {
        let written = declaration
            .definition()
            .filter(|&it| body_of(it).is_some() && !super::calls::is_implicit(it))?;
        if !self.unit.cxx.from_source.contains_key(&written)
            && self.unit.cxx.frame.library_depth < LIBRARY_DEPTH
        {
            self.unit.cxx.from_source.insert(written, None);
            let made = self.copy_from_source(written, at, 0);
            self.unit.cxx.from_source.insert(written, made);
        }
        let (id, nodes) = (*self.unit.cxx.from_source.get(&written)?)?;
        self.unit.cxx.frame.callee_nodes += nodes;
        Some(id)
    }

    /// A new function from a library's definition, and the nodes that it has with its callees.
    pub(super) fn copy_from_source(
        &mut self,
        written: Cursor<'t>,
        at: Span,
        round: u32,
    ) -> Option<(FunctionId, u32)> {
        let (signature, span) = (self.signature_of(written), Span { end: at.start, ..at });
        let (id, depth) = (
            self.new_function(&identifier(written), signature, span),
            self.unit.cxx.frame.library_depth,
        );
        self.function_mut(id).is_static = true;
        self.function_mut(id).qualified = Some(qualified_name(written));
        let canonical_range = self.canonical_range(written);
        let frame = self.in_function(id, Some(written), span, |typer| {
            let frame = &mut typer.unit.cxx.frame;
            (frame.library_depth, frame.round, frame.canonical_range) =
                (depth + 1, round, canonical_range);
            typer.cxx_definition(id, written)
        });
        let mut nodes = frame.callee_nodes;
        let body = self.program()[id].definition.iter().map(|it| Node::Stmt(&it.body));
        body.for_each(|it| it.each_expr(|_| nodes += 1));
        let is_usable = !frame.is_incomplete && nodes <= LIBRARY_NODES && !self.holds_opaque(id);
        if !is_usable {
            self.function_mut(id).definition = None;
        }
        is_usable.then_some((id, nodes))
    }

    pub(super) fn holds_opaque(&self, function: FunctionId) -> bool {
        let mut found = false;
        if let Some(definition) = &self.program()[function].definition {
            Node::Stmt(&definition.body).walk(&mut |node| {
                found |= node.as_opaque().is_some();
                !found
            });
        }
        found
    }

    /// Defines a function, also in the middle of another. Returns its frame.
    pub(in crate::front::sema) fn in_function(
        &mut self,
        id: FunctionId,
        written: Option<Cursor<'t>>,
        span: Span,
        define: impl FnOnce(&mut Self) -> Definition,
    ) -> Frame<'t> {
        let frame = Frame { definition: written, span: Some(span), ..Frame::default() };
        let outer = (
            std::mem::replace(&mut self.unit.cxx.frame, frame),
            std::mem::replace(&mut self.origin, Origin::Unit),
            std::mem::take(&mut self.unit.cxx.is_sealed),
            self.function.replace(id),
        );
        let scopes = self.unit.scopes.splice(1.., [Scope::default()]).collect_vec();
        self.function_mut(id).definition = Some(define(self));
        self.unit.scopes.splice(1.., scopes);
        (self.origin, self.unit.cxx.is_sealed, self.function) = (outer.1, outer.2, outer.3);
        std::mem::replace(&mut self.unit.cxx.frame, outer.0)
    }

    fn cxx_definition(&mut self, id: FunctionId, written: Cursor<'t>) -> Definition {
        let (span, class) =
            (self.nearest_span(), written.parent().filter(|_| written.has_object()));
        let (mut params, mut prologue) = (Vec::new(), Vec::new());
        match class {
            Some(closure) if is_closure(closure) => {
                params = self.enter_lambda(id, written, closure, &mut prologue)
            }
            Some(class) => {
                let pointer = self.type_for(class.ty()).pointer_to();
                params.push(self.declare_this(pointer, id, span));
            }
            None => {}
        }
        let mut lengths = Vec::new();
        for (parameter, ty) in written.arguments().into_iter().zip(written.ty().parameters()) {
            params.push(self.declare_cxx_parameter(id, parameter, ty, &mut lengths));
        }
        prologue.extend((!lengths.is_empty()).then_some(StmtKind::Decl(lengths)));
        prologue.extend(
            class
                .into_iter()
                .flat_map(|it| self.before_body(it, written, &params))
                .map(StmtKind::Expr),
        );
        let body = match body_of(written) {
            _ if written.is_defaulted() && Special::of(written).is_some() => {
                self.implied_stmt(StmtKind::Empty, span)
            }
            // clang writes the body of a comparison that is `= default`.
            Some(body) if written.is_defaulted() => self.sealed(|typer| typer.cxx_statement(body)),
            Some(body) => self.cxx_statement(body),
            None => {
                let opaque = self.unknown_code("this function", written);
                self.implied_stmt(StmtKind::Opaque(Box::new(opaque)), span)
            }
        };
        let (extent, start) = (body.extent, before(body.span()));
        let mut stmts = prologue.into_iter().map(|it| self.implied_stmt(it, start)).collect_vec();
        let is_braced = body_of(written).is_some_and(|it| it.kind() == Kind::Block);
        let extent = match body.kind {
            StmtKind::Block(own) if is_braced => {
                stmts.extend(own);
                extent
            }
            _ => {
                stmts.push(Stmt { extent: unwritten(extent.span), ..body });
                unwritten(extent.span)
            }
        };
        let whole =
            class.filter(|&it| is_closure(it)).and_then(|it| self.unit.cxx.closures.get(&it));
        let whole = whole.map_or(self.extent_of(written), |it| unwritten(it.span));
        let body = self.stmt(StmtKind::Block(stmts), extent);
        Definition { extent: whole, unit: self.unit.id, params, body }
    }

    pub(super) fn declare_this(&mut self, pointer: Type, of: FunctionId, span: Span) -> VarId {
        let declared = Qualified { is_const: true, ..pointer.into() };
        let var = self.new_var("this".into(), &declared, Storage::Param(of), span);
        self.var_mut(var).is_register = true;
        self.unit.cxx.frame.this = Some(var);
        var
    }

    /// What a constructor does to bases and members, or all of a function that is `= default`.
    fn before_body(
        &mut self,
        class: Cursor<'t>,
        written: Cursor<'t>,
        params: &[VarId],
    ) -> Vec<Expr> {
        let supplied =
            Special::of(written).filter(|it| written.is_defaulted() && *it != Special::Destroy);
        if let Some(which) = supplied {
            return self.each_part(class, which, params.get(1).copied(), &mut |_, _| None);
        }
        if written.kind() != Kind::Constructor {
            return Vec::new();
        }
        let children = written.children();
        let pairs = children.iter().tuple_windows().filter(|(_, value)| value.is_expression());
        let mut listed = pairs
            .filter_map(|(name, &value)| match name.kind() {
                Kind::MemberName => Some((name.referenced(), value)),
                _ => value.ty().class().map(|_| (None, value)),
            })
            .collect_vec();
        let span = self.nearest_span();
        if let [(None, value)] = listed[..]
            && value.ty().is_like(class.ty())
        {
            let object = self.this_object(span);
            return vec![self.initialise(object, class.ty(), value)];
        }
        let mut steps = self.each_part(class, Special::Default, None, &mut |typer, part| {
            let is_for_part = |it: &(Option<Cursor>, Cursor<'t>)| {
                it.0 == part.member && (it.0.is_some() || it.1.ty().is_like(part.ty))
            };
            let (_, value) = listed.remove(listed.iter().position(is_for_part)?);
            let object = typer.this_object(typer.span_of(value));
            let place = typer.part_of(object, part);
            Some(typer.initialise(place, part.ty, value))
        });
        // The members of anonymous unions, and the bases that are not known.
        for (member, value) in listed {
            let (object, ty) = (self.this_object(span), member.unwrap_or(value).ty());
            let place = match member {
                Some(member) => self.data_member(object, member),
                None => self.as_class(object, ty),
            };
            steps.push(self.initialise(place, ty, value));
        }
        steps
    }

    pub(super) fn this_object(&mut self, span: Span) -> Expr {
        let pointer = match self.unit.cxx.frame.this {
            Some(this) => self.var_expr(this, unwritten(span)),
            None => self.unknown_use("`this` here", Vec::new(), Type::Void.pointer_to()),
        };
        self.deref(pointer, unwritten(span))
    }
}

/// A place for what runs before a body's own statements.
pub fn before(body: Span) -> Span {
    let start = body.start.saturating_sub(1);
    Span { start, end: start, ..body }
}

pub fn body_of(function: Cursor<'_>) -> Option<Cursor<'_>> {
    function.children().pop().filter(|it| matches!(it.kind(), Kind::Block | Kind::Try))
}

/// The scopes that have a name, outermost first, less the inner ones of the library.
pub fn scopes_of(declaration: Cursor) -> Vec<String> {
    let scopes = declaration.parents().take_while(|it| !it.is_function());
    let named =
        scopes.filter(|it| (it.is_class() || it.kind() == Kind::Namespace) && !it.is_anonymous());
    let mut names =
        named.map(Cursor::name).filter(|it| !it.is_empty() && !it.contains(' ')).collect_vec();
    names.reverse();
    names
}

fn qualified_name(function: Cursor) -> Name {
    if function.parent().is_some_and(is_closure) {
        return "a lambda".into();
    }
    let scopes = scopes_of(function);
    let scopes = scopes.iter().map(|it| it.trim_start_matches("__omp2gpu_"));
    scopes.filter(|it| !it.starts_with('_')).chain([&*function.name()]).join("::").into()
}

fn operator_word(name: &str) -> &'static str {
    match name.trim_start_matches("operator").trim() {
        "+" => "plus",
        "-" => "minus",
        "*" => "times",
        "/" => "divided_by",
        "=" => "assign",
        "+=" => "add",
        "-=" => "subtract",
        "*=" => "multiply",
        "/=" => "divide",
        "++" => "increment",
        "--" => "decrement",
        "[]" => "at",
        "()" => "call",
        "->" => "arrow",
        "==" => "equals",
        "!=" => "differs_from",
        "<" => "less_than",
        ">" => "greater_than",
        "<=" => "at_most",
        ">=" => "at_least",
        _ => "operator",
    }
}

/// A C identifier that tells the reader which function this is.
pub fn identifier(function: Cursor) -> Name {
    let name = function.name();
    let own = match function.kind() {
        Kind::Constructor => "new",
        Kind::Destructor => "delete",
        _ if function.parent().is_some_and(is_closure) => return "lambda".into(),
        _ if name.contains(|it: char| !it.is_alphanumeric() && !"_$".contains(it)) => {
            operator_word(&name)
        }
        _ => &name,
    };
    let scopes = scopes_of(function);
    let scopes = scopes
        .iter()
        .map(|it| it.trim_start_matches("__omp2gpu_"))
        .filter(|it| !it.starts_with('_'))
        .collect_vec();
    let own = if scopes.is_empty() { own } else { own.trim_start_matches('_') };
    scopes.into_iter().chain([own]).join("_").into()
}
