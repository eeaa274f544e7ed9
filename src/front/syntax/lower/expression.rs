//! Lowers expressions.

use tree_sitter::Node;

use super::{Lowering, children};
use crate::front::preprocess::TokenKind;
use crate::front::syntax::ast::{Expr, ExprKind, TypeName};
use crate::front::syntax::guide::{Parsed, Refusal};
use crate::front::syntax::{NESTING_LIMIT, words};

impl Lowering<'_, '_> {
    pub(super) fn expr(&mut self, node: Node) -> Parsed<Expr> {
        if self.depth >= NESTING_LIMIT {
            return Err(Refusal::too_deep(self.tokens(node).start));
        }
        self.depth += 1;
        let kind = self.expr_kind(node);
        self.depth -= 1;
        Ok(self.rebind_postfix(Expr { kind: kind?, place: self.place(node) }))
    }

    pub(super) fn optional_expr(&mut self, node: Node, field: &str) -> Parsed<Option<Expr>> {
        node.child_by_field_name(field).map(|it| self.expr(it)).transpose()
    }

    fn expr_kind(&mut self, node: Node) -> Parsed<ExprKind> {
        Ok(match node.kind() {
            "number_literal" | "identifier" => self.leaf(node),
            "binary_expression" | "assignment_expression" => self.infix(node)?,
            "subscript_expression" => self.subscript(node)?,
            "parenthesized_expression" => self.parenthesised(node)?,
            "unary_expression" | "pointer_expression" | "update_expression" => self.unary(node)?,
            "call_expression" => {
                let callee = self.operand(node, "function")?;
                let args = children(self.field(node, "arguments")?).into_iter();
                ExprKind::Call(callee, args.map(|it| self.expr(it)).collect::<Parsed<_>>()?)
            }
            "field_expression" => ExprKind::Member {
                base: self.operand(node, "argument")?,
                arrow: self.field(node, "operator")?.kind() == "->",
                field: self.last_name(node),
            },
            "conditional_expression" => ExprKind::Conditional(
                self.operand(node, "condition")?,
                self.optional_expr(node, "consequence")?.map(Box::new),
                self.operand(node, "alternative")?,
            ),
            "comma_expression" => {
                ExprKind::Comma(self.operand(node, "left")?, self.operand(node, "right")?)
            }
            "cast_expression" => ExprKind::Cast(self.type_of(node)?, self.operand(node, "value")?),
            "compound_literal_expression" => {
                let list = self.initializer(self.field(node, "value")?)?;
                ExprKind::Compound(self.type_of(node)?, Box::new(list))
            }
            "sizeof_expression" if node.child_by_field_name("type").is_some() => {
                ExprKind::Type(self.type_of(node)?)
            }
            "sizeof_expression" => ExprKind::SizeOf(self.operand(node, "value")?),
            _ => return Err(self.unexpected(node)),
        })
    }

    fn operand(&mut self, node: Node, field: &str) -> Parsed<Box<Expr>> {
        self.expr(self.field(node, field)?).map(Box::new)
    }

    fn type_of(&mut self, node: Node) -> Parsed<Box<TypeName>> {
        self.type_name(self.field(node, "type")?).map(Box::new)
    }

    fn leaf(&mut self, node: Node) -> ExprKind {
        let tokens = self.tokens(node);
        let spelling = |token: usize| self.parser.tokens[token].text.clone();
        match self.parser.kind(tokens.start) {
            Some(TokenKind::Number) => ExprKind::Number(spelling(tokens.start)),
            Some(TokenKind::Character) => ExprKind::Character(spelling(tokens.start)),
            Some(TokenKind::String) => ExprKind::Strings(tokens.map(spelling).collect()),
            _ => ExprKind::Name(self.parser.name(tokens.start)),
        }
    }

    fn infix(&mut self, node: Node) -> Parsed<ExprKind> {
        let symbol = words::infix(self.field(node, "operator")?.kind().as_bytes());
        let symbol = symbol.ok_or_else(|| self.unexpected(node))?;
        let build = if words::is_assignment(symbol) { ExprKind::Assign } else { ExprKind::Binary };
        Ok(build(symbol, self.operand(node, "left")?, self.operand(node, "right")?))
    }

    fn unary(&mut self, node: Node) -> Parsed<ExprKind> {
        let operator = self.field(node, "operator")?;
        let symbol = words::prefix(operator.kind().as_bytes());
        let symbol = symbol.ok_or_else(|| self.unexpected(node))?;
        let is_prefix = operator.start_byte() == node.start_byte();
        let build = if is_prefix { ExprKind::Prefix } else { ExprKind::Postfix };
        Ok(build(symbol, self.operand(node, "argument")?))
    }

    /// tree-sitter gives `-` and a postfix `++` one precedence, so `-i++` may come as `(-i)++`.
    fn rebind_postfix(&self, expr: Expr) -> Expr {
        let Expr { kind: ExprKind::Postfix(step, operand), place } = expr else { return expr };
        let kind = match operand.kind {
            ExprKind::Prefix(symbol, inner) => {
                let place = self.parser.place(inner.place.first as usize..place.end as usize);
                let stepped = Expr { kind: ExprKind::Postfix(step, inner), place };
                ExprKind::Prefix(symbol, Box::new(self.rebind_postfix(stepped)))
            }
            _ => ExprKind::Postfix(step, operand),
        };
        Expr { kind, place }
    }

    fn subscript(&mut self, node: Node) -> Parsed<ExprKind> {
        let index = self.operand(node, "index")?;
        Ok(ExprKind::Index(self.operand(node, "argument")?, index))
    }

    fn parenthesised(&mut self, node: Node) -> Parsed<ExprKind> {
        let inner = node.named_child(0).ok_or_else(|| self.unexpected(node))?;
        Ok(match inner.kind() {
            "compound_statement" => ExprKind::Block(Box::new(self.statement(inner))),
            _ => ExprKind::Parenthesised(Box::new(self.expr(inner)?)),
        })
    }
}
