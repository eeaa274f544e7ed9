//! Turns a range-based `for` into a loop that counts.

use crate::sema::expr::is_place;
use crate::sema::ir::*;
use crate::sema::types::unknown;
use crate::sema::{Typer, unwritten};
use crate::source::Span;
use crate::syntax::ast::{self, Attribute, Initializer};

impl Typer<'_, '_> {
    /// `None` for any other loop.
    pub(in crate::sema) fn range_loop(&mut self, header: &ast::For) -> Option<StmtKind> {
        let ast::StmtKind::Declaration(declaration) = &header.init.kind else { return None };
        let declarator = declaration.declarators.first()?;
        declarator.attributes.iter().find(|it| matches!(it, Attribute::Ranges))?;
        let Some(Initializer::Expr(written)) = &declarator.init else { return None };
        let (range, span) = (self.expr(written.unparenthesised()), header.init.place.span);
        let body = |typer: &mut Self, element: Expr| {
            let declared = typer.declare_with(&declaration.specifiers, declarator, element);
            let first = typer.implied_stmt(StmtKind::Decl(declared), span);
            let body = typer.statement(&header.body);
            typer.prefixed(first, body, matches!(header.body.kind, ast::StmtKind::Block(_)))
        };
        let is_listed =
            self.library_instance(&range.ty).is_some_and(|it| matches!(it.0, "vector" | "array"));
        if !is_place(&range)
            || !is_listed && !matches!(range.ty, Type::Array(_, Length::Fixed { .. }))
        {
            return Some(self.unknown_range(range, span, body));
        }
        let mut temporaries = Vec::new();
        let range = self.pinned(range, &mut temporaries);
        let count = match range.ty {
            Type::Record(id) => self.length_of(id, &range),
            _ => self.array_length(&range),
        };
        let mut counted = self.counted_loop(count, span, |typer, index| {
            let range = typer.again(&range);
            let first = if let Type::Record(id) = range.ty {
                typer.first_element(id, range)
            } else {
                typer.decay(range)
            };
            let element = typer.index_of(first, index, unwritten(span));
            body(typer, element)
        });
        if let StmtKind::For(header) = &mut counted
            && let StmtKind::Decl(declared) = &mut header.init.kind
        {
            declared.splice(..0, temporaries);
        }
        Some(counted)
    }

    fn array_length(&mut self, array: &Expr) -> Expr {
        self.rely_on_type(&array.ty);
        let length =
            if let Type::Array(_, Length::Fixed { value, .. }) = array.ty { value } else { 0 };
        self.node(ExprKind::Int(length.into()), Type::LONG, unwritten(array.span()))
    }

    /// Each round may use all that the range leads to.
    fn unknown_range(
        &mut self,
        range: Expr,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Stmt,
    ) -> StmtKind {
        let (what, implied) = ("a range-based `for` over this type", unwritten(span));
        let start = self.opaque_call(what, vec![range], implied);
        let ExprKind::Opaque(opaque, _) = &start.kind else { return StmtKind::Empty };
        let [test, element] = [Type::Bool, unknown("?")]
            .map(|ty| self.node(ExprKind::Opaque(opaque.clone(), Vec::new()), ty, implied));
        let init = self.implied_stmt(StmtKind::Expr(start), span);
        StmtKind::For(Box::new(For {
            init,
            test: Some(test),
            next: None,
            body: body(self, element),
        }))
    }

    /// A block of an implied statement and a written one. Only braces have room for text.
    fn prefixed(&mut self, first: Stmt, body: Stmt, is_braced: bool) -> Stmt {
        let extent = body.extent;
        let rest = match body.kind {
            StmtKind::Block(stmts) if is_braced => stmts,
            _ => vec![Stmt { extent: unwritten(extent.span), ..body }],
        };
        self.stmt(StmtKind::Block([vec![first], rest].concat()), extent)
    }

    /// `for (long k = 0; k < count; k++)` around what `body` makes of `k`.
    pub(super) fn counted_loop(
        &mut self,
        count: Expr,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Stmt,
    ) -> StmtKind {
        let (implied, mut declared) = (unwritten(span), Vec::new());
        let zero = self.zero(&Type::LONG, span);
        let var = self.hidden_var("k", zero, Hidden::Temporary, &mut declared);
        self.var_mut(var).is_const = false;
        let [tested, stepped, index] = [(); 3].map(|()| self.var_expr(var, implied));
        let count = self.convert(count, &Type::LONG);
        let step = ExprKind::Step { target: Box::new(stepped), by: 1, postfix: true };
        StmtKind::For(Box::new(For {
            init: self.implied_stmt(StmtKind::Decl(declared), span),
            test: Some(self.binary(BinaryOp::Lt, tested, count, implied)),
            next: Some(self.node(step, Type::LONG, implied)),
            body: body(self, index),
        }))
    }
}
