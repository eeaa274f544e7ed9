//! Renders expressions and initialisers. Precedence is left to tree-sitter.

use super::names::Position;
use super::{Meaning, Parsed, Parser};
use crate::front::preprocess::TokenKind;
use crate::front::syntax::words::{self, Word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    /// Commas belong to the expression.
    Closer,
    Comma,
}

impl Parser<'_> {
    pub(super) fn expression(&mut self, until: Until) -> Parsed<()> {
        self.nested(|parser| {
            parser.operand()?;
            while let Some(symbol) = words::infix(parser.text(parser.at)) {
                if symbol == "," && until == Until::Comma {
                    break;
                }
                parser.take(symbol);
                if symbol == "?" {
                    if !parser.is(":") {
                        parser.expression(Until::Closer)?;
                    }
                    parser.expect(":")?;
                }
                parser.operand()?;
            }
            Ok(())
        })
    }

    fn operand(&mut self) -> Parsed<()> {
        loop {
            if let Some(symbol) = words::prefix(self.text(self.at)) {
                self.take(symbol);
            } else if self.is("__extension__") {
                self.at += 1;
            } else if self.is("sizeof") && !self.opens_lone_type(self.at + 1) {
                self.take("sizeof");
            } else if self.opens_type(self.at) {
                self.take("(");
                self.type_name()?;
                self.expect(")")?;
                if self.is("{") {
                    self.initializer()?;
                    return self.suffixes();
                }
            } else {
                self.primary()?;
                return self.suffixes();
            }
        }
    }

    /// Whether a type in parentheses starts at `open`.
    fn opens_type(&self, open: usize) -> bool {
        self.text(open) == b"(" && self.starts_type(open + 1, Position::Cast)
    }

    /// Whether a type in parentheses starts at `open`, and is not that of a compound literal.
    fn opens_lone_type(&self, open: usize) -> bool {
        self.opens_type(open) && self.text(self.after(open)) != b"{"
    }

    fn primary(&mut self) -> Parsed<()> {
        let start = self.at;
        match self.text(start) {
            b"(" => return self.parenthesised(),
            b"&&" => return Err(self.unsupported("the address of a label")),
            _ if self.word(start) == Some(Word::Operator) => return self.keyword_operator(),
            _ => {}
        }
        self.at = match self.kind(start) {
            Some(TokenKind::Number | TokenKind::Character) => start + 1,
            Some(TokenKind::String) => {
                (start..).find(|&it| self.kind(it) != Some(TokenKind::String)).unwrap_or(start)
            }
            _ if self.is_name(start) => start + 1,
            _ => return Err(self.malformed()),
        };
        if self.is_name(self.at - 1) && self.meaning(self.at - 1) != Some(Meaning::Local) {
            self.mentions.insert(self.text(self.at - 1));
        }
        self.stand_in(start);
        Ok(())
    }

    /// Renders the operand that began at `start` as one word.
    pub(super) fn stand_in(&mut self, start: usize) {
        // tree-sitter assigns to no number, and takes no name before `=` for a type.
        let is_assigned = words::infix(self.text(self.at)).is_some_and(words::is_assignment);
        self.out.push(if is_assigned { "xx" } else { "10" }, start, self.at - 1);
    }

    fn parenthesised(&mut self) -> Parsed<()> {
        self.expect("(")?;
        if self.is("{") { self.block() } else { self.expression(Until::Closer) }?;
        self.expect(")")
    }

    fn suffixes(&mut self) -> Parsed<()> {
        loop {
            match self.text(self.at) {
                b"[" => self.subscript()?,
                b"(" => self.arguments()?,
                b"++" => self.take("++"),
                b"--" => self.take("--"),
                b"." | b"->" if self.is_name(self.at + 1) => {
                    self.take(if self.is(".") { "." } else { "->" });
                    self.take("x");
                }
                _ => return Ok(()),
            }
        }
    }

    fn subscript(&mut self) -> Parsed<()> {
        let close = self.after(self.at) - 1;
        let mut outermost = std::iter::successors(Some(self.at + 1), |&it| Some(self.after(it)));
        let has_comma = outermost.find(|&it| it >= close || self.text(it) == b",") < Some(close);
        self.take("[");
        if has_comma {
            self.insert("(");
        }
        self.expression(Until::Closer)?;
        if has_comma {
            self.append(")");
        }
        self.expect("]")
    }

    fn arguments(&mut self) -> Parsed<()> {
        self.expect("(")?;
        while !self.is(")") {
            self.argument()?;
            if self.sees(1, ")") || !self.accept(",") {
                break;
            }
        }
        self.expect(")")
    }

    pub(super) fn argument(&mut self) -> Parsed<()> {
        if self.starts_type(self.at, Position::Argument) {
            self.type_argument()
        } else {
            self.expression(Until::Comma)
        }
    }

    /// Renders a type where tree-sitter wants an expression.
    pub(super) fn type_argument(&mut self) -> Parsed<()> {
        self.insert("sizeof (");
        self.type_name()?;
        self.append(")");
        Ok(())
    }

    fn keyword_operator(&mut self) -> Parsed<()> {
        match self.text(self.at) {
            b"_Generic" => self.generic_selection(),
            _ => {
                self.take("1");
                self.arguments()
            }
        }
    }

    fn generic_selection(&mut self) -> Parsed<()> {
        self.take("1");
        self.expect("(")?;
        self.expression(Until::Comma)?;
        while self.accept(",") {
            if self.is("default") {
                self.take("1");
            } else {
                self.type_argument()?;
            }
            self.pass(":")?;
            self.append(",");
            self.expression(Until::Comma)?;
        }
        self.expect(")")
    }

    pub(super) fn initializer(&mut self) -> Parsed<()> {
        if self.is("{") { self.initializer_list() } else { self.expression(Until::Comma) }
    }

    fn initializer_list(&mut self) -> Parsed<()> {
        self.take("{");
        while !self.is("}") {
            self.designators()?;
            self.nested(Self::initializer)?;
            if !self.accept(",") {
                break;
            }
        }
        self.pass("}")?;
        self.append("}");
        Ok(())
    }

    fn designators(&mut self) -> Parsed<()> {
        if self.is_name(self.at) && self.sees(1, ":") {
            self.insert(".");
            self.take("x");
            self.take("=");
            return Ok(());
        }
        let start = self.at;
        loop {
            if self.is(".") && self.is_name(self.at + 1) {
                self.take(".");
                self.take("x");
            } else if self.accept("[") {
                self.expression(Until::Comma)?;
                if self.accept("...") {
                    self.expression(Until::Comma)?;
                }
                self.expect("]")?;
            } else {
                break;
            }
        }
        if self.at > start && !self.accept("=") {
            self.append("=");
        }
        Ok(())
    }
}
