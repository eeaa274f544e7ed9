//! Builds the nodes for what is not understood, listing all that they may touch.

use itertools::Itertools;

use super::scope::Binding;
use super::types::unknown;
use super::{Origin, Typer};
use crate::diagnostic::{Diagnostic, codes};
use crate::front::preprocess::TokenKind;
use crate::front::syntax::ast;
use crate::ir::*;

impl Opaque {
    pub(super) fn new(what: impl Into<String>, calls_unknown: bool) -> Opaque {
        let (vars, functions) = (Vec::new(), Vec::new());
        Opaque {
            what: what.into(),
            vars,
            functions,
            calls_unknown,
            is_assembly: false,
            jumps: false,
        }
    }
}

impl Typer<'_, '_> {
    /// An operation that only reads its operands.
    pub(super) fn opaque(
        &mut self,
        what: impl Into<String>,
        operands: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        self.opaque_operator(what.into(), operands, 0, extent)
    }

    /// An operation that may write its first operand or take its address.
    pub(super) fn opaque_write(
        &mut self,
        what: String,
        operands: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        self.opaque_operator(what, operands, 1, extent)
    }

    fn opaque_operator(
        &mut self,
        what: String,
        operands: Vec<Expr>,
        written: usize,
        extent: Extent,
    ) -> Expr {
        let vars = self.reachable_vars(&operands[..operands.len().min(written)]);
        self.opaque_node(Opaque { vars, ..Opaque::new(what, false) }, operands, extent)
    }

    /// A call of unknown code, which may be a macro or take its arguments by reference.
    pub(super) fn opaque_call(
        &mut self,
        what: impl Into<String>,
        operands: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        let functions = operands.iter().filter_map(|operand| match operand.kind {
            ExprKind::Function(function) => Some(function),
            _ => None,
        });
        let (vars, functions) = (self.reachable_vars(&operands), functions.collect());
        let opaque = Opaque { vars, functions, ..Opaque::new(what, true) };
        self.opaque_node(opaque, operands, extent)
    }

    /// A use of one of the functions that share a name with `function`.
    pub(super) fn opaque_overload(
        &mut self,
        function: FunctionId,
        operands: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        let what = format!("which function `{}` means here", self.program()[function].name);
        let (vars, functions) = (self.reachable_vars(&operands), self.overloads(function));
        self.opaque_node(Opaque { vars, functions, ..Opaque::new(what, true) }, operands, extent)
    }

    pub(super) fn unknown_name(&mut self, name: &str, extent: Extent) -> Expr {
        let may_be_macro = !self.unit.tree.unit.missing_headers.is_empty();
        self.opaque_node(
            Opaque::new(format!("the name `{name}`"), may_be_macro),
            Vec::new(),
            extent,
        )
    }

    /// The initial value of a variable that is passed to `function` when its scope ends.
    pub(super) fn cleaned_up(&mut self, var: VarId, function: &Name, init: Option<Init>) -> Expr {
        let mut opaque = Opaque { vars: vec![var], ..Opaque::new("a cleanup attribute", true) };
        self.mention(function, &mut opaque);
        let mut operands = Vec::new();
        init.inspect(|init| init.each_value(&mut |value| operands.push(value.clone())));
        self.opaque_node(opaque, operands, super::unwritten(self.program()[var].span))
    }

    /// Stands for some tokens, of which only the names are looked at.
    pub(super) fn opaque_tokens(&mut self, what: &str, place: ast::Place, ty: Type) -> Expr {
        let tree = self.unit.tree;
        let mut opaque = Opaque::new(what, !tree.unit.missing_headers.is_empty());
        self.mention_all(&self.names_at(place), &mut opaque);
        Expr { ty, ..self.opaque_node(opaque, Vec::new(), self.extent(place)) }
    }

    pub(super) fn names_at(&self, place: ast::Place) -> Vec<Name> {
        let tree = self.unit.tree;
        let tokens = match self.origin {
            Origin::Pragma(pragma) => &tree.unit.pragmas[pragma].tokens[..],
            _ => tree.unit.tokens.get(place.tokens()).unwrap_or_default(),
        };
        let names = tokens.iter().filter(|token| token.kind == TokenKind::Identifier);
        names
            .map(|token| &token.text)
            .unique()
            .map(|it| String::from_utf8_lossy(it).into())
            .collect()
    }

    /// Describes unread code, and reports it if it is plainly malformed.
    pub(super) fn unparsed(&mut self, unparsed: &ast::Unparsed) -> Opaque {
        let unit = &self.unit.tree.unit;
        let is_excused = !unit.missing_headers.is_empty()
            || unit.library_headers.contains(&unparsed.place.span.file);
        if let Some(span) = unparsed.malformed_at.filter(|_| !is_excused) {
            let error = Diagnostic::error(&codes::syntax::MALFORMED, span, "this is not valid C");
            self.shared.diagnostics.push(error);
        }
        let first = self.unit.tree.unit.tokens.get(unparsed.place.tokens().start);
        let is_assembly =
            first.is_some_and(|it| matches!(&*it.text, b"asm" | b"__asm" | b"__asm__"));
        let mut opaque = Opaque {
            jumps: unparsed.jumps,
            is_assembly,
            ..Opaque::new(unparsed.what, !is_assembly)
        };
        self.mention_all(&unparsed.names, &mut opaque);
        opaque
    }

    pub(super) fn mention_all(&mut self, names: &[Name], opaque: &mut Opaque) {
        names.iter().for_each(|name| self.mention(name, opaque));
    }

    /// Lists all that a name may mean, since unread code may qualify it or declare it anew.
    pub(super) fn mention(&self, name: &Name, opaque: &mut Opaque) {
        let implicit = self.defined_elsewhere(name).map(Binding::Function);
        for binding in self.declared(name).or(implicit.as_ref()).into_iter() {
            match *binding {
                Binding::Var(var) if !opaque.vars.contains(&var) => opaque.vars.push(var),
                Binding::Function(function) if !opaque.functions.contains(&function) => {
                    opaque.functions.extend(self.overloads(function));
                }
                _ => {}
            }
        }
    }

    /// The variables that some operands are part of or may lead to.
    fn reachable_vars(&self, operands: &[Expr]) -> Vec<VarId> {
        let mut vars: Vec<VarId> = operands.iter().filter_map(Expr::enclosing_var).collect();
        for operand in operands {
            Node::Expr(operand).walk(&mut |node| match node {
                Node::Expr(Expr { kind: ExprKind::Opaque(inner, _), .. })
                    if !inner.vars.is_empty() =>
                {
                    vars.extend(&inner.vars);
                    false
                }
                Node::Expr(expr) => {
                    vars.extend(expr.as_var().filter(|_| !expr.ty.is_arithmetic()));
                    true
                }
                Node::Stmt(_) => true,
            });
        }
        vars.into_iter().unique().collect()
    }

    fn opaque_node(&mut self, opaque: Opaque, operands: Vec<Expr>, extent: Extent) -> Expr {
        self.node(ExprKind::Opaque(Box::new(opaque), operands), unknown("?"), extent)
    }
}

/// Names an operation for [`Opaque::what`], blaming an operand whose type is not modelled.
pub fn describe(operation: &str, operands: &[&Expr]) -> String {
    let cause = operands.iter().find_map(|operand| match (&operand.kind, &operand.ty) {
        (ExprKind::Opaque(inner, _), Type::Unknown(_)) => Some(inner.what.clone()),
        (_, Type::Unknown(name)) => Some(format!("{operation} on the type `{name}`")),
        _ => None,
    });
    cause.unwrap_or_else(|| format!("{operation} on these types"))
}
