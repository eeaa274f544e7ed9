//! Reads the operands that C++ adds. Each is parsed alone, and rendered as a number.

use std::sync::Arc;

use super::declaration::Context;
use super::expression::Until;
use super::{Parsed, Parser};
use crate::syntax::ast::{Capture, ExprKind, Initializer, Item, Lambda, New, TypeName};

impl Parser<'_> {
    /// Renders such an operand, and says whether one came next.
    pub(super) fn cxx_operand(&mut self) -> Parsed<bool> {
        let start = self.at;
        let kind = match self.text(start) {
            b"this" => self.pass("this").map(|()| ExprKind::Name("this".into()))?,
            b"[" => self.lambda()?,
            b"{" => ExprKind::Braced(Box::new(self.lone_initializer()?)),
            b"new" => self.new_expression()?,
            _ if self.is_functional_cast(start) => {
                let ty = self.lone_type(|parser| parser.specifiers(true).map(drop))?;
                ExprKind::Compound(Box::new(ty), Box::new(self.lone_arguments()?))
            }
            _ => match self.template_path() {
                Some(path) => ExprKind::Template(path),
                None => return Ok(false),
            },
        };
        self.notes.operands.insert(start, kind);
        self.stand_in(start);
        Ok(true)
    }

    fn lone_arguments(&mut self) -> Parsed<Initializer> {
        self.lone_value(Self::constructor_arguments)
    }

    /// Renders a list in parentheses or braces in braces.
    pub(super) fn constructor_arguments(&mut self) -> Parsed<()> {
        if self.is("{") {
            return self.initializer();
        }
        self.take("{");
        while !self.is(")") {
            self.expression(Until::Comma)?;
            if !self.accept(",") {
                break;
            }
        }
        self.pass(")")?;
        self.append("}");
        Ok(())
    }

    fn new_expression(&mut self) -> Parsed<ExprKind> {
        self.at += 1;
        if self.is("(") {
            return Err(self.unsupported("this form of `new`"));
        }
        let mut count = None;
        let ty = self.lone_type(|parser| {
            parser.specifiers(true)?;
            parser.pointers();
            if parser.pass("[").is_ok() {
                count = Some(parser.lone_expression()?);
                parser.pass("]")?;
            }
            while parser.is("[") {
                parser.array_suffix()?;
            }
            Ok(())
        })?;
        let init = (self.is("(") || self.is("{")).then(|| self.lone_arguments()).transpose()?;
        Ok(ExprKind::New(Box::new(New { ty, count, init })))
    }

    /// The type that `read` renders.
    fn lone_type(&mut self, read: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<TypeName> {
        let operand = self.lone_operand(|parser| {
            parser.insert("sizeof (");
            read(parser)?;
            parser.append(")");
            Ok(())
        })?;
        match operand.kind {
            ExprKind::Type(name) => Ok(*name),
            _ => Err(self.malformed()),
        }
    }

    fn lambda(&mut self) -> Parsed<ExprKind> {
        let refusal = self.unsupported("this form of lambda");
        let list = self.place(self.at..self.after(self.at));
        let captures = self.captures().ok_or(refusal)?;
        let items = self.fragment(|parser| {
            parser.insert("int x");
            let names = parser.scoped(Self::lambda_parameters)?;
            parser.function_body(&names, Context::File)
        });
        match items.map_err(|_| refusal)?.pop() {
            Some(Item::Function(function)) => {
                Ok(ExprKind::Lambda(Arc::new(Lambda { captures, list, function })))
            }
            _ => Err(refusal),
        }
    }

    fn lambda_parameters(&mut self) -> Parsed<Vec<usize>> {
        let (anchor, mut traits) = (self.at, Vec::new());
        if !self.is("(") {
            return Err(self.malformed());
        }
        let names = self.parameters()?;
        self.function_traits(&mut traits)?;
        self.notes.attributes.insert(anchor, traits);
        Ok(names)
    }

    fn captures(&mut self) -> Option<Vec<Capture>> {
        let mut captures = Vec::new();
        while self.pass("]").is_err() {
            self.pass(if captures.is_empty() { "[" } else { "," }).ok()?;
            let by_reference = self.pass("&").is_ok();
            let name = (self.is_name(self.at) || self.is("this")).then(|| self.name(self.at));
            if name.is_some() || !by_reference && self.is("=") {
                self.at += 1;
            } else if !by_reference {
                continue;
            }
            captures.push(Capture { name, by_reference });
        }
        Some(captures)
    }
}
