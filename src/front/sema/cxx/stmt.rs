//! Lowers statements.

use itertools::Itertools;

use super::endings::Open;
use crate::front::sema::pragmas::Written;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::ast::Place;
use crate::front::syntax::clang::{Cursor, Kind, Value};
use crate::ir::*;
use crate::source::Span;

impl<'t> Typer<'_, 't> {
    /// A statement with the pragmas before it, where only one statement may stand.
    pub(super) fn cxx_statement(&mut self, written: Cursor<'t>) -> Stmt {
        let stmts = self.cxx_statements(written);
        self.as_one(stmts, self.span_of(written))
    }

    fn cxx_statements(&mut self, written: Cursor<'t>) -> Vec<Stmt> {
        if self.in_library() && self.unit.cxx.frame.is_incomplete {
            return Vec::new();
        }
        let Some(written) = self.note_probe(written) else { return Vec::new() };
        match self.statement_place(written) {
            Some(place) => self.with_pragmas(place.first as usize, Some(Written::Cxx(written))),
            None => vec![self.bare_cxx_statement(written)],
        }
    }

    /// With the semicolon, which clang leaves out of most statements.
    fn statement_place(&self, written: Cursor<'t>) -> Option<Place> {
        use Kind::*;
        let (place, tokens) = (self.place_of(written)?, &self.unit.tree.unit.tokens);
        let has_body = |it: &Cursor| {
            matches!(
                it.kind(),
                If | For | RangeFor | While | Switch | Label | Case | Default | Attributed
            )
        };
        let last = std::iter::successors(Some(written), |it| {
            Some(it).filter(|it| has_body(it))?.children().pop()
        })
        .last()?;
        let is_whole = matches!(last.kind(), Block | Declarations | Empty | Try);
        let has_semicolon =
            !is_whole && tokens.get(place.end as usize).is_some_and(|it| *it.text == *b";");
        Some(Place::of(
            tokens,
            place.first as usize..place.end as usize + usize::from(has_semicolon),
        ))
    }

    pub(in crate::front::sema) fn bare_cxx_statement(&mut self, written: Cursor<'t>) -> Stmt {
        let place = self.statement_place(written);
        let extent = place.map_or(unwritten(self.nearest_span()), |it| self.extent(it));
        let outer = self.unit.cxx.frame.span.replace(extent.span);
        let kind = match written.kind() {
            Kind::For | Kind::RangeFor | Kind::While | Kind::Do => {
                self.as_target(Open::Loop, |typer| typer.statement_kind(written, place))
            }
            Kind::Switch => {
                self.as_target(Open::Switch, |typer| typer.statement_kind(written, place))
            }
            _ => self.statement_kind(written, place),
        };
        let kind = kind.unwrap_or_else(|| {
            StmtKind::Opaque(Box::new(self.unknown_code("this statement", written)))
        });
        self.unit.cxx.frame.span = outer;
        self.stmt(kind, extent)
    }

    fn statement_kind(&mut self, written: Cursor<'t>, place: Option<Place>) -> Option<StmtKind> {
        let children =
            written.children().into_iter().filter(|it| it.kind() != Kind::Attribute).collect_vec();
        let body = |typer: &mut Self, body: Cursor<'t>| Box::new(typer.cxx_statement(body));
        Some(match (written.kind(), &children[..]) {
            (Kind::Throw, _) => self.throw_statement(written),
            _ if written.is_expression() => match written.bare().kind() {
                Kind::Throw => self.throw_statement(written.bare()),
                _ => StmtKind::Expr(self.discarded(written)),
            },
            (Kind::Empty, _) => StmtKind::Empty,
            (Kind::Block, _) => StmtKind::Block(self.scoped(|typer| {
                let (outer, mut stmts) = (typer.unit.cxx.frame.open.len(), Vec::new());
                for &child in &children {
                    let declares = child.kind() == Kind::Declarations;
                    typer.unit.cxx.frame.block_variables =
                        if declares { child.children() } else { Vec::new() };
                    stmts.extend(typer.cxx_statements(child));
                }
                stmts.extend(
                    place.into_iter().flat_map(|it| typer.with_pragmas(it.end as usize - 1, None)),
                );
                let span = typer.nearest_span();
                stmts.extend(typer.close_objects(
                    outer,
                    Span {
                        start: span.end.saturating_sub(1),
                        end: span.end.saturating_sub(1),
                        ..span
                    },
                ));
                stmts
            })),
            (Kind::Declarations, _) => StmtKind::Decl(self.local_declarations(&children)),
            (Kind::If | Kind::Switch, _) => {
                self.scoped(|typer| typer.selection(written, &children))?
            }
            (Kind::For, _) => {
                StmtKind::For(Box::new(self.scoped(|typer| typer.cxx_for(&children))?))
            }
            (Kind::RangeFor, &[variable, range, body]) => {
                self.scoped(|typer| typer.range_loop(written, variable, range, body))?
            }
            (Kind::While, &[test, inner]) => {
                StmtKind::While { test: self.test(test), body: body(self, inner) }
            }
            (Kind::Do, &[inner, test]) => match (body(self, inner), self.test(test)) {
                (inner, test)
                    if self.in_library()
                        && is_blank(&inner)
                        && self.program().fixed_truth(&test) == Some(false) =>
                {
                    StmtKind::Empty
                }
                (body, test) => StmtKind::DoWhile { body, test },
            },
            (Kind::Case, &[value, inner]) => {
                let value = self.folded(value, self.extent_of(value))?;
                StmtKind::Labelled(Label::Case(self.promote(value)), body(self, inner))
            }
            (Kind::Default, &[inner]) => StmtKind::Labelled(Label::Default, body(self, inner)),
            (Kind::Label, &[inner]) => {
                StmtKind::Labelled(Label::Named(written.name().into()), body(self, inner))
            }
            (Kind::Goto, &[label]) => StmtKind::Goto(label.name().into()),
            (Kind::Break, _) => self.leaving(StmtKind::Break),
            (Kind::Continue, _) => self.leaving(StmtKind::Continue),
            (Kind::Return, []) => self.leaving(StmtKind::Return(None)),
            (Kind::Return, &[value]) => self.return_statement(value)?,
            (Kind::Try, [inner, handlers @ ..]) => self.try_statement(*inner, handlers),
            (Kind::Attributed, &[inner])
                if written.text()[1].starts_with(b"[") || inner.kind() == Kind::Empty =>
            {
                self.bare_cxx_statement(inner).kind
            }
            (Kind::Assembly, _) => {
                let opaque = self.unknown_code(crate::front::syntax::ast::ASSEMBLY, written);
                StmtKind::Opaque(Box::new(Opaque {
                    is_assembly: true,
                    calls_unknown: false,
                    ..opaque
                }))
            }
            _ => return None,
        })
    }

    fn return_statement(&mut self, value: Cursor<'t>) -> Option<StmtKind> {
        let result = self.unit.cxx.frame.definition?.ty().result();
        let (value, span) = (self.initial(result, value), self.span_of(value));
        let ty = self.type_for(result);
        let value = self.value_from(value, ty, span);
        if value.ty != Type::Void {
            return Some(self.leaving(StmtKind::Return(Some(value))));
        }
        let kinds = [StmtKind::Expr(value), self.leaving(StmtKind::Return(None))];
        Some(StmtKind::Block(kinds.map(|it| self.implied_stmt(it, span)).into()))
    }

    pub(super) fn local_declarations(&mut self, written: &[Cursor<'t>]) -> Vec<Declared> {
        let mut declared = Vec::new();
        for &one in written {
            match one.kind() {
                Kind::Variable => self.local_variable(one, &mut declared),
                Kind::UnexposedDecl if one.name().starts_with('[') => {
                    self.local_variable(one, &mut declared)
                }
                Kind::Class | Kind::Union if !self.in_library() => {
                    let methods = self.methods(one);
                    methods
                        .iter()
                        .filter(|it| it.definition().is_some())
                        .for_each(|&it| _ = self.function_for(it));
                }
                _ => {}
            }
            if one.kind() != Kind::Variable && !self.in_library() {
                let span = self.extent_of(one).span;
                self.own_unit().local_types.push(span);
                self.own_unit().block_names.insert(one.name().into());
            }
        }
        declared
    }

    /// A condition, without its conversion to `bool`.
    pub(super) fn test(&mut self, written: Cursor<'t>) -> Expr {
        match self.lowered(written) {
            Expr { kind: ExprKind::Cast { value, written: false }, ty: Type::Bool, .. } => *value,
            test => test,
        }
    }

    /// An `if` or a `switch`, in a block with what it declares if it has an initialiser.
    fn selection(&mut self, written: Cursor<'t>, mut children: &[Cursor<'t>]) -> Option<StmtKind> {
        let (span, mut first) = (self.span_of(written), Vec::new());
        let variable = children.split_off_first_if(|it| !it.is_code());
        // All the parts of a macro's statement have the macro's text.
        let is_init = |it: &Cursor| {
            !it.is_expression()
                || it.neighbours().1 == Some(b';') && it.text()[0].len() > written.text()[0].len()
        };
        if let Some(init) = children.split_off_first_if(is_init) {
            first.push(self.bare_cxx_statement(init).kind);
        } else if written.kind() == Kind::Switch && has_initialiser(written) {
            return None;
        }
        first.extend(variable.map(|it| StmtKind::Decl(self.local_declarations(&[it]))));
        let kind = match (written.kind(), children) {
            (Kind::Switch, &[value, body]) => {
                let value = self.lowered(value);
                StmtKind::Switch {
                    value: self.promote(value),
                    body: Box::new(self.cxx_statement(body)),
                }
            }
            (Kind::If, &[test, ref arms @ ..]) if matches!(arms.len(), 1 | 2) => {
                self.if_statement(written, test, arms)
            }
            _ => return None,
        };
        if first.is_empty() {
            return Some(kind);
        }
        let stmts =
            first.into_iter().chain([kind]).map(|it| self.implied_stmt(it, span)).collect_vec();
        Some(StmtKind::Block(stmts))
    }

    fn if_statement(
        &mut self,
        written: Cursor<'t>,
        test: Cursor<'t>,
        arms: &[Cursor<'t>],
    ) -> StmtKind {
        let is_constexpr = written.text()[1]
            .get(2..)
            .is_some_and(|it| it.trim_ascii_start().starts_with(b"constexpr"));
        let folded =
            (is_constexpr || self.in_library()).then(|| self.constant_test(test)).flatten();
        let Some(holds) = folded else {
            let (test, then) = (self.test(test), Box::new(self.cxx_statement(arms[0])));
            return StmtKind::If {
                test,
                then,
                otherwise: arms.get(1).map(|&it| Box::new(self.cxx_statement(it))),
            };
        };
        let span = self.span_of(test);
        match arms.get(usize::from(!holds)).map(|&it| self.cxx_statement(it)) {
            Some(taken) if self.in_library() => taken.kind,
            // The branch keeps its place, since no text fits between it and its test.
            Some(taken) => {
                StmtKind::If { test: self.integer(1, span), then: Box::new(taken), otherwise: None }
            }
            None => StmtKind::Empty,
        }
    }

    /// Whether a condition holds at run time, if that is known and it has no effect.
    fn constant_test(&mut self, test: Cursor<'t>) -> Option<bool> {
        let bare = test.bare();
        if bare.kind() == Kind::Binary
            && bare.operator() == "&&"
            && self.constant_test(bare.operands()[0]) == Some(false)
        {
            return Some(false);
        }
        let asks =
            |it: Cursor| it.kind() == Kind::Call && it.name().ends_with("is_constant_evaluated");
        if asks(bare) {
            return Some(false);
        }
        let mut is_open = false;
        test.walk(|part, _| {
            let is_variable = part.kind() == Kind::Name
                && part.referenced().is_some_and(|it| {
                    matches!(it.kind(), Kind::Variable | Kind::Parameter) && !it.ty().is_const()
                });
            is_open |= asks(part) || is_variable && self.in_library() || part.kind() == Kind::This;
            part.kind() != Kind::SizeOf
        });
        match test.value().filter(|_| !is_open)? {
            Value::Int(value) => Some(value != 0),
            Value::Float(_) => None,
        }
    }

    fn cxx_for(&mut self, children: &[Cursor<'t>]) -> Option<For> {
        let (&body, header) = children.split_last()?;
        let mut parts = [None; 3];
        for (at, &part) in header.iter().enumerate() {
            let slot = match part.neighbours() {
                _ if !part.is_code() => return None,
                _ if header.len() == 3 => at,
                _ if !part.is_expression() => 0,
                (Some(b'('), Some(b';')) => 0,
                (Some(b';'), Some(b';')) => 1,
                (Some(b';'), Some(b')')) => 2,
                _ => return None,
            };
            parts[slot] = Some(part);
        }
        let init = match parts[0] {
            Some(init) => self.bare_cxx_statement(init),
            None => self.implied_stmt(StmtKind::Empty, self.nearest_span()),
        };
        let (test, next) =
            (parts[1].map(|it| self.test(it)), parts[2].map(|it| self.discarded(it)));
        let test = test.map(|test| self.with_one_bound(test, next.as_ref()));
        Some(For { init, test, next, body: self.cxx_statement(body) })
    }

    /// Each handler may follow the block, and is entered as through a label.
    fn try_statement(&mut self, body: Cursor<'t>, handlers: &[Cursor<'t>]) -> StmtKind {
        let body = self.cxx_statement(body);
        let mut stmts = vec![body];
        for &handler in handlers {
            let (span, children) = (self.span_of(handler), handler.children());
            let kind = self.scoped(|typer| {
                let label = Opaque { jumps: true, ..Opaque::new("exceptions", false) };
                let (mut kinds, mut declared) =
                    (vec![StmtKind::Opaque(Box::new(label))], Vec::new());
                for &caught in children.iter().filter(|it| it.kind() == Kind::Variable) {
                    typer.local_from(caught, &mut declared, |typer, ty| {
                        let ty = typer.type_for(ty);
                        Some(super::objects::Source::Init(Init::Value(typer.unknown_use(
                            "exceptions",
                            Vec::new(),
                            ty,
                        ))))
                    });
                }
                kinds.push(StmtKind::Decl(declared));
                let mut stmts =
                    kinds.into_iter().map(|it| typer.implied_stmt(it, span)).collect_vec();
                stmts.extend(children.last().map(|&it| typer.cxx_statement(it)));
                let (test, then) = (
                    typer.any_number("catch", span),
                    typer.implied_stmt(StmtKind::Block(stmts), span),
                );
                StmtKind::If { test, then: Box::new(then), otherwise: None }
            });
            stmts.push(self.implied_stmt(kind, span));
        }
        self.unit.cxx.frame.is_incomplete = true;
        // No text fits between the keywords and their blocks.
        for stmt in &mut stmts {
            close_off(stmt);
        }
        StmtKind::Block(stmts)
    }

    /// An exception that nothing catches ends the program as `abort` does, and so in a kernel too.
    fn throw_statement(&mut self, written: Cursor<'t>) -> StmtKind {
        let mut is_plain = !self.shared.cxx.habits.catches;
        written.walk(|part, _| {
            let named = part
                .referenced()
                .filter(|_| matches!(part.kind(), Kind::Name | Kind::Member | Kind::Call));
            is_plain &= named.is_none_or(|it| {
                if it.is_function() {
                    self.is_library(it)
                } else {
                    it.kind() != Kind::Field
                        && it.ty().element().is_none()
                        && it.ty().class().is_none()
                }
            });
            is_plain
        });
        if is_plain {
            return StmtKind::Expr(self.library_call("abort", Vec::new(), self.span_of(written)));
        }
        StmtKind::Opaque(Box::new(self.unknown_code(THROW, written)))
    }
}

trait SplitOff<'t> {
    fn split_off_first_if(&mut self, test: impl Fn(&Cursor<'t>) -> bool) -> Option<Cursor<'t>>;
}

impl<'t> SplitOff<'t> for &[Cursor<'t>] {
    fn split_off_first_if(&mut self, test: impl Fn(&Cursor<'t>) -> bool) -> Option<Cursor<'t>> {
        self.first().filter(|it| test(it))?;
        self.split_off_first().copied()
    }
}

/// Whether the parentheses after a statement's keyword hold a semicolon, whose part clang may hide.
pub fn has_initialiser(statement: Cursor) -> bool {
    let mut depth = 0;
    let header = statement.text()[1].iter().skip_while(|it| **it != b'(').map_while(|&byte| {
        depth += i32::from(b"({".contains(&byte)) - i32::from(b")}".contains(&byte));
        (depth > 0).then_some((byte, depth))
    });
    header.into_iter().any(|it| it == (b';', 1))
}

fn is_blank(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Block(stmts) => stmts.iter().all(is_blank),
        kind => matches!(kind, StmtKind::Empty),
    }
}

/// Keeps text from being put around the blocks of a `try`.
fn close_off(stmt: &mut Stmt) {
    stmt.extent = unwritten(stmt.span());
    if let StmtKind::If { then, .. } = &mut stmt.kind
        && let StmtKind::Block(stmts) = &mut then.kind
    {
        stmts.iter_mut().for_each(|it| it.extent = unwritten(it.span()));
    }
}
