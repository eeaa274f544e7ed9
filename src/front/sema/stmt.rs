//! Types statements.

use super::pragmas::Written;
use super::{Typer, unwritten};
use crate::front::syntax::ast;
use crate::ir::*;

impl Typer<'_, '_> {
    pub(super) fn stmt(&mut self, kind: StmtKind, extent: Extent) -> Stmt {
        let stmt = Stmt { id: self.node_id(), kind, extent };
        self.loop_of_macro(&stmt).map_or(stmt, |inner| Stmt { extent, ..inner })
    }

    /// The directive's loop that is all of a macro's block or `do ... while (0)`. A launcher's call can
    /// stand only before the macro.
    fn loop_of_macro(&self, whole: &Stmt) -> Option<Stmt> {
        let inner = if let StmtKind::DoWhile { body, test } = &whole.kind {
            (self.program().fixed_truth(test) == Some(false)).then(|| body.unwrapped())?
        } else {
            whole.unwrapped()
        };
        let is_hidden = whole.extent.opens && whole.extent.closes && !inner.extent.opens;
        let is_loop = inner.as_construct().is_some_and(|it| it.has(LeafKind::For));
        (is_hidden && is_loop && whole.span().start == inner.span().start).then(|| inner.clone())
    }

    /// Types a statement with the pragmas before it, where only one statement may stand.
    pub(super) fn statement(&mut self, written: &ast::Stmt) -> Stmt {
        let stmts = self.with_pragmas(written.place.first as usize, Some(Written::C(written)));
        self.as_one(stmts, written.place.span)
    }

    pub(super) fn as_one(&mut self, stmts: Vec<Stmt>, fallback: crate::source::Span) -> Stmt {
        match <[Stmt; 1]>::try_from(stmts) {
            Ok([only]) => only,
            Err(several) => {
                let ends = several.first().zip(several.last());
                let extent = ends.map_or(unwritten(fallback), |(a, b)| join(a.extent, b.extent));
                self.stmt(StmtKind::Block(several), extent)
            }
        }
    }

    /// Types a statement without looking at the pragmas before it.
    pub(super) fn bare_statement(&mut self, written: &ast::Stmt) -> Stmt {
        use ast::StmtKind as Written;

        let kind = match &written.kind {
            Written::Empty => StmtKind::Empty,
            Written::Expr(expr) => StmtKind::Expr(self.value(expr)),
            Written::Declaration(declaration) => {
                let span = self.extent(written.place).span;
                self.own_unit()
                    .local_types
                    .extend(defines_type(&declaration.specifiers).then_some(span));
                StmtKind::Decl(self.declaration(declaration))
            }
            Written::Block(stmts) => StmtKind::Block(self.block(stmts, written.place)),
            Written::If(test, then, otherwise) => StmtKind::If {
                test: self.condition(test),
                then: self.body(then),
                otherwise: otherwise.as_ref().map(|it| self.body(it)),
            },
            Written::For(header) => StmtKind::For(self.scoped(|typer| typer.for_loop(header))),
            Written::While(test, body) => {
                StmtKind::While { test: self.condition(test), body: self.body(body) }
            }
            Written::DoWhile(body, test) => {
                StmtKind::DoWhile { body: self.body(body), test: self.condition(test) }
            }
            Written::Switch(value, body) => {
                let value = self.value(value);
                StmtKind::Switch { value: self.promote(value), body: self.body(body) }
            }
            Written::Case(value, body) => self.labelled(|it| Label::Case(it.case(value)), body),
            Written::Default(body) => self.labelled(|_| Label::Default, body),
            Written::Labelled(name, body) => self.labelled(|_| Label::Named(name.clone()), body),
            Written::Goto(name) => StmtKind::Goto(name.clone()),
            Written::Break => StmtKind::Break,
            Written::Continue => StmtKind::Continue,
            Written::Return(value) => StmtKind::Return(value.as_ref().map(|it| self.returned(it))),
            Written::Unparsed(unparsed) => StmtKind::Opaque(Box::new(self.unread(unparsed))),
        };
        self.stmt(kind, self.extent(written.place))
    }

    fn block(&mut self, written: &[ast::Stmt], place: ast::Place) -> Vec<Stmt> {
        self.scoped(|typer| {
            let mut stmts = Vec::with_capacity(written.len());
            for one in written {
                stmts.extend(typer.with_pragmas(one.place.first as usize, Some(Written::C(one))));
            }
            stmts.extend(typer.with_pragmas(place.end as usize - 1, None));
            stmts
        })
    }

    fn body(&mut self, written: &ast::Stmt) -> Box<Stmt> {
        Box::new(self.statement(written))
    }

    fn for_loop(&mut self, header: &ast::For) -> Box<For> {
        let init = self.bare_statement(&header.init);
        let test = header.test.as_ref().map(|test| self.condition(test));
        let next = header.next.as_ref().map(|next| self.value(next));
        let test = test.map(|test| self.with_one_bound(test, next.as_ref()));
        Box::new(For { init, test, next, body: self.statement(&header.body) })
    }

    fn labelled(&mut self, label: impl FnOnce(&mut Self) -> Label, body: &ast::Stmt) -> StmtKind {
        StmtKind::Labelled(label(self), self.body(body))
    }

    fn case(&mut self, written: &ast::Expr) -> Expr {
        let value = self.value(written);
        if matches!(written.kind, ast::ExprKind::Comma(..)) {
            let extent = value.extent;
            return Expr { ty: Type::INT, ..self.opaque("a range of cases", vec![value], extent) };
        }
        self.promote(value)
    }

    fn returned(&mut self, written: &ast::Expr) -> Expr {
        let value = self.expr(written);
        let result =
            self.function.map(|function| self.program()[function].signature.result.clone());
        self.assigned(value, &result.unwrap_or(Type::Void))
    }

    fn unread(&mut self, unparsed: &ast::Unparsed) -> Opaque {
        let mut opaque = self.unparsed(unparsed);
        self.declare_unparsed(unparsed);
        self.mention_all(&unparsed.declares, &mut opaque);
        opaque
    }
}

/// From the start of one extent to the end of another.
pub fn join(first: Extent, last: Extent) -> Extent {
    let closes = last.closes && first.span.file == last.span.file;
    Extent { span: first.span.to(last.span), opens: first.opens, closes }
}

fn defines_type(specifiers: &ast::Specifiers) -> bool {
    matches!(specifiers.class, ast::StorageClass::Typedef)
        || matches!(&specifiers.base, ast::Base::Enum(it) if it.enumerators.is_some())
        || matches!(&specifiers.base, ast::Base::Record(it) if !matches!(it.members, ast::Members::Absent))
}
