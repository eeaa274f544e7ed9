//! Lowers statements.

use tree_sitter::Node;

use super::{Lowering, children};
use crate::front::syntax::ast::{Expr, For, Stmt, StmtKind};
use crate::front::syntax::guide::Parsed;

impl Lowering<'_, '_> {
    pub(super) fn statement(&mut self, node: Node) -> Stmt {
        let kind = self.statement_kind(node).unwrap_or_else(|refusal| {
            StmtKind::Unparsed(Box::new(self.parser.describe(self.tokens(node), refusal)))
        });
        let mut place = self.place(node);
        if let Some(end) = last_part(&kind).map(|last| last.end).filter(|&end| end > place.end) {
            // A stand-in is shorter than the statement that it replaces.
            place = self.parser.place(place.first as usize..end as usize);
        }
        Stmt { kind, place }
    }

    fn statement_kind(&mut self, node: Node) -> Parsed<StmtKind> {
        let first = self.tokens(node).start;
        Ok(match (node.kind(), self.parser.text(first)) {
            ("compound_statement", _) => {
                StmtKind::Block(children(node).into_iter().map(|it| self.statement(it)).collect())
            }
            ("expression_statement", _) => match node.named_child(0) {
                Some(expr) => StmtKind::Expr(self.expr(expr)?),
                None => match self.parser.notes.unparsed.remove(&first) {
                    Some(unparsed) => StmtKind::Unparsed(Box::new(unparsed)),
                    None => StmtKind::Empty,
                },
            },
            ("declaration", b"static_assert" | b"_Static_assert") => StmtKind::Empty,
            ("declaration", _) => StmtKind::Declaration(Box::new(self.declaration(node)?)),
            ("if_statement", _) => self.if_statement(node)?,
            ("for_statement", _) => StmtKind::For(Box::new(self.for_statement(node)?)),
            ("while_statement", b"case") => StmtKind::Case(self.condition(node)?, self.body(node)?),
            ("while_statement", b"switch") => {
                StmtKind::Switch(self.condition(node)?, self.body(node)?)
            }
            ("while_statement", _) => StmtKind::While(self.condition(node)?, self.body(node)?),
            ("do_statement", _) => StmtKind::DoWhile(self.body(node)?, self.condition(node)?),
            ("labeled_statement", b"default") => StmtKind::Default(self.part(node, 1)?),
            ("labeled_statement", _) => {
                StmtKind::Labelled(self.parser.name(first), self.part(node, 1)?)
            }
            ("goto_statement", _) => StmtKind::Goto(self.parser.name(first + 1)),
            ("break_statement", b"continue") => StmtKind::Continue,
            ("break_statement", _) => StmtKind::Break,
            ("return_statement", _) => {
                StmtKind::Return(node.named_child(0).map(|it| self.expr(it)).transpose()?)
            }
            _ => return Err(self.unexpected(node)),
        })
    }

    fn if_statement(&mut self, node: Node) -> Parsed<StmtKind> {
        let test = self.condition(node)?;
        let then = Box::new(self.statement(self.field(node, "consequence")?));
        let otherwise = node.child_by_field_name("alternative").map(|it| self.part(it, 0));
        Ok(StmtKind::If(test, then, otherwise.transpose()?))
    }

    fn for_statement(&mut self, node: Node) -> Parsed<For> {
        let first = self.tokens(node).start + 2;
        let init = match node.child_by_field_name("initializer") {
            Some(init) if init.kind() == "declaration" => self.statement(init),
            Some(init) => {
                let place = self.parser.place(first..self.tokens(init).end + 1);
                Stmt { kind: StmtKind::Expr(self.expr(init)?), place }
            }
            None => Stmt { kind: StmtKind::Empty, place: self.parser.place(first..first + 1) },
        };
        let test = self.optional_expr(node, "condition")?;
        let next = self.optional_expr(node, "update")?;
        Ok(For { init, test, next, body: *self.body(node)? })
    }

    fn condition(&mut self, node: Node) -> Parsed<Expr> {
        let inner = self.field(node, "condition")?.named_child(0);
        self.expr(inner.ok_or_else(|| self.unexpected(node))?)
    }

    fn body(&mut self, node: Node) -> Parsed<Box<Stmt>> {
        Ok(Box::new(self.statement(self.field(node, "body")?)))
    }

    fn part(&mut self, node: Node, index: u32) -> Parsed<Box<Stmt>> {
        let part = node.named_child(index).ok_or_else(|| self.unexpected(node))?;
        Ok(Box::new(self.statement(part)))
    }
}

/// The place of the statement or stand-in with which a statement ends.
fn last_part(kind: &StmtKind) -> Option<crate::front::syntax::ast::Place> {
    match kind {
        StmtKind::Unparsed(unparsed) => Some(unparsed.place),
        StmtKind::If(_, then, otherwise) => Some(otherwise.as_ref().unwrap_or(then).place),
        StmtKind::For(header) => Some(header.body.place),
        StmtKind::While(_, body)
        | StmtKind::Switch(_, body)
        | StmtKind::Case(_, body)
        | StmtKind::Default(body)
        | StmtKind::Labelled(_, body) => Some(body.place),
        _ => None,
    }
}
