//! Renders statements.

use super::declaration::Context;
use super::expression::Until;
use super::names::Position;
use super::{Parsed, Parser, Refusal};

impl Parser<'_> {
    /// Renders one statement, or a stand-in if it cannot be read.
    pub(super) fn statement(&mut self) {
        let (start, rendered, declared) = (self.at, self.out.len(), self.declared.len());
        let outcome = self.nested(Self::any_statement).and_then(|()| {
            let is_valid = !self.careful || self.out.ends_in_statement(rendered);
            if is_valid { Ok(()) } else { Err(Refusal::malformed(start)) }
        });
        if let Err(refusal) = outcome {
            self.out.truncate(rendered);
            self.refuse_statement(start, refusal, declared);
        }
    }

    fn any_statement(&mut self) -> Parsed<()> {
        let start = self.at;
        if self.skip_static_assertion() {
            self.out.push("int x;", start, self.at - 1);
            return Ok(());
        }
        match self.text(self.at) {
            b"{" => self.block(),
            b"if" => self.if_statement(),
            b"for" => self.scoped(Self::for_statement),
            // tree-sitter wants a block after `switch`, and puts several statements under a `case`.
            b"while" | b"switch" => self.headed("while"),
            b"case" => self.case(),
            b"do" => self.do_statement(),
            b"goto" => self.goto(),
            b"break" | b"continue" => {
                self.take("break");
                self.expect(";")
            }
            b"return" => {
                self.take("return");
                self.optional_expression(";")
            }
            _ if self.sees(1, ":") && (self.is_name(self.at) || self.is("default")) => {
                self.take("x");
                self.take(":");
                self.labelled();
                Ok(())
            }
            _ => self.declaration_or_expression(),
        }
    }

    fn declaration_or_expression(&mut self) -> Parsed<()> {
        if self.starts_type(self.at, Position::Statement) || self.is("[") && self.sees(1, "[") {
            self.declaration(Context::Block)
        } else {
            self.optional_expression(";")
        }
    }

    pub(super) fn block(&mut self) -> Parsed<()> {
        let close = self.after(self.at) - 1;
        self.expect("{")?;
        self.scoped(|parser| {
            while parser.at < close {
                parser.statement();
            }
            parser.expect("}")
        })
    }

    /// The body of a control statement.
    fn body(&mut self) -> Parsed<()> {
        if self.is("}") || self.is("else") || self.is_done() {
            return Err(self.malformed());
        }
        self.statement();
        Ok(())
    }

    /// What follows a label. A declaration there is read as the next statement.
    fn labelled(&mut self) {
        let is_label = self.sees(1, ":");
        if self.is("}") || !is_label && self.starts_type(self.at, Position::Statement) {
            self.append(";");
        } else {
            self.statement();
        }
    }

    fn condition(&mut self) -> Parsed<()> {
        self.expect("(")?;
        self.expression(Until::Closer)?;
        self.expect(")")
    }

    fn headed(&mut self, keyword: &str) -> Parsed<()> {
        self.take(keyword);
        self.condition()?;
        self.body()
    }

    fn if_statement(&mut self) -> Parsed<()> {
        self.headed("if")?;
        if self.accept("else") { self.body() } else { Ok(()) }
    }

    fn do_statement(&mut self) -> Parsed<()> {
        self.take("do");
        self.body()?;
        self.expect("while")?;
        self.condition()?;
        self.expect(";")
    }

    fn for_statement(&mut self) -> Parsed<()> {
        self.take("for");
        self.expect("(")?;
        self.declaration_or_expression()?;
        self.optional_expression(";")?;
        self.optional_expression(")")?;
        self.body()
    }

    fn case(&mut self) -> Parsed<()> {
        self.take("while (");
        self.expression(Until::Comma)?;
        if self.is("...") {
            self.take(",");
            self.expression(Until::Comma)?;
        }
        self.pass(":")?;
        self.append(")");
        self.labelled();
        Ok(())
    }

    fn goto(&mut self) -> Parsed<()> {
        self.take("goto");
        if !self.is_name(self.at) {
            return Err(self.unsupported("a computed goto"));
        }
        self.take("x");
        self.expect(";")
    }

    fn optional_expression(&mut self, closer: &str) -> Parsed<()> {
        if !self.is(closer) {
            self.expression(Until::Closer)?;
        }
        self.expect(closer)
    }

    pub(super) fn skip_static_assertion(&mut self) -> bool {
        let is_assertion = self.is("_Static_assert") || self.is("static_assert");
        if is_assertion {
            self.at = self.simple_end(self.at);
        }
        is_assertion
    }
}
