//! Turns tree-sitter's nodes into our own. Spellings come from the tokens, never from the text.

mod expression;
mod statement;

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::NESTING_LIMIT;
use super::ast::*;
use super::guide::{Parsed, Parser, Refusal};
use super::rendering::Rendering;

pub fn items(parser: &mut Parser, out: &Rendering, tree: &Tree) -> Parsed<Vec<Item>> {
    let mut lowering = Lowering { parser, out, depth: 0 };
    let item = |node: Node| match node.kind() {
        "function_definition" => Ok(Item::Function(Box::new(lowering.function(node)?))),
        _ => lowering.declaration(node).map(Item::Declaration),
    };
    children(tree.root_node()).into_iter().map(item).collect()
}

/// The initialiser of the one declaration in `tree`, whose tokens begin at `start`.
pub fn value(
    parser: &mut Parser,
    out: &Rendering,
    tree: &Tree,
    start: usize,
) -> Parsed<Initializer> {
    let mut lowering = Lowering { parser, out, depth: 0 };
    let declaration = tree.root_node().named_child(0).ok_or(Refusal::malformed(start))?;
    let declarator = lowering.field(declaration, "declarator")?;
    lowering.initializer(lowering.field(declarator, "value")?)
}

struct Lowering<'a, 't> {
    parser: &'a mut Parser<'t>,
    out: &'a Rendering,
    depth: usize,
}

impl Lowering<'_, '_> {
    fn function(&mut self, node: Node) -> Parsed<Function> {
        let specifiers = self.specifiers(node);
        let declarator = self.declarator(node, node.child_by_field_name("declarator"))?;
        let mut parts = children(self.field(node, "body")?);
        let body = self.statement(parts.pop().ok_or_else(|| self.unexpected(node))?);
        let old_style = parts.into_iter().map(|it| self.declaration(it)).collect::<Parsed<_>>()?;
        Ok(Function { place: self.place(node), specifiers, declarator, old_style, body })
    }

    fn declaration(&mut self, node: Node) -> Parsed<Declaration> {
        if node.kind() != "declaration" {
            return Err(self.unexpected(node));
        }
        let specifiers = self.specifiers(node);
        let declarators = children(node).into_iter().skip(1);
        let declarators = declarators.map(|it| self.declarator(node, Some(it)));
        Ok(Declaration { declarators: declarators.collect::<Parsed<_>>()?, specifiers })
    }

    fn specifiers(&mut self, node: Node) -> Specifiers {
        self.parser.notes.specifiers.remove(&self.tokens(node).start).unwrap_or_default()
    }

    fn type_name(&mut self, node: Node) -> Parsed<TypeName> {
        let specifiers = self.specifiers(node);
        let declarator = self.declarator(node, node.child_by_field_name("declarator"))?;
        Ok(TypeName { specifiers, declarator })
    }

    fn declarator(&mut self, owner: Node, mut next: Option<Node>) -> Parsed<Declarator> {
        let mut declarator = Declarator {
            name: None,

            name_place: self.place(owner),
            derived: Vec::new(),
            attributes: Vec::new(),
            init: None,
        };
        while let Some(node) = next {
            if declarator.derived.len() > NESTING_LIMIT {
                return Err(Refusal::too_deep(self.tokens(node).start));
            }
            next = self.declarator_step(node, &mut declarator)?;
        }
        Ok(declarator)
    }

    /// Adds the outermost part of a declarator, and returns the rest.
    fn declarator_step<'n>(
        &mut self,
        node: Node<'n>,
        into: &mut Declarator,
    ) -> Parsed<Option<Node<'n>>> {
        let token = self.tokens(node).start;
        match node.kind().trim_start_matches("abstract_") {
            "identifier" => {
                into.name = self.parser.is_name(token).then(|| self.parser.name(token));
                into.name_place = self.place(node);
                into.attributes = self.parser.notes.attributes.remove(&token).unwrap_or_default();
            }
            "init_declarator" => into.init = Some(self.initializer(self.field(node, "value")?)?),
            "pointer_declarator" => {
                let qualifiers = self.parser.notes.pointers.remove(&token);
                into.derived.push(Derived::Pointer(qualifiers.unwrap_or_default()));
            }
            "array_declarator" => {
                into.derived.push(Derived::Array(self.optional_expr(node, "size")?));
            }
            "function_declarator" => {
                let parameters = self.parameters(self.field(node, "parameters")?)?;
                into.derived.push(Derived::Function(parameters));
            }

            "parenthesized_declarator" => return Ok(node.named_child(0)),
            _ => return Err(self.unexpected(node)),
        }
        Ok(node.child_by_field_name("declarator"))
    }

    fn parameters(&mut self, node: Node) -> Parsed<Parameters> {
        let tokens = self.tokens(node);
        if let Some(names) = self.parser.notes.old_style.remove(&tokens.start) {
            return Ok(Parameters::Names(names));
        }
        let typed = children(node).into_iter().filter(|it| it.kind() != "variadic_parameter");
        let list = typed.map(|it| self.type_name(it)).collect::<Parsed<_>>()?;
        Ok(Parameters::Typed { list, variadic: self.parser.text(tokens.end - 2) == b"..." })
    }

    fn initializer(&mut self, node: Node) -> Parsed<Initializer> {
        if node.kind() != "initializer_list" {
            return self.expr(node).map(Initializer::Expr);
        }

        let entries = children(node).into_iter().map(|entry| {
            if entry.kind() != "initializer_pair" {
                return Ok((Vec::new(), self.initializer(entry)?));
            }
            let mut parts = children(entry);
            let value = self.initializer(parts.pop().ok_or_else(|| self.unexpected(entry))?)?;
            Ok((parts.into_iter().map(|it| self.designator(it)).collect::<Parsed<_>>()?, value))
        });
        let entries = entries.collect::<Parsed<_>>()?;
        Ok(Initializer::List(self.place(node), entries))
    }

    fn designator(&mut self, node: Node) -> Parsed<Designator> {
        Ok(match (node.kind(), &children(node)[..]) {
            ("field_designator", _) => Designator::Field(self.last_name(node)),
            (_, &[index]) => Designator::Index(self.expr(index)?),
            (_, &[first, last]) => Designator::Range(self.expr(first)?, self.expr(last)?),
            _ => return Err(self.unexpected(node)),
        })
    }

    fn tokens(&self, node: Node) -> Range<usize> {
        self.out.tokens(node.byte_range())
    }

    fn place(&self, node: Node) -> Place {
        self.parser.place(self.tokens(node))
    }

    fn last_name(&self, node: Node) -> Name {
        self.parser.name(self.tokens(node).end - 1)
    }

    fn field<'n>(&self, node: Node<'n>, name: &str) -> Parsed<Node<'n>> {
        node.child_by_field_name(name).ok_or_else(|| self.unexpected(node))
    }

    fn unexpected(&self, node: Node) -> Refusal {
        Refusal::unsupported(self.tokens(node).start, "this syntax")
    }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
