//! Obeys the directive lines of active text.

use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use super::TokenKind;
use super::definition::{Author, Definition};
use super::driver::{Preprocessor, Step};
use super::expand::Purpose;
use super::include::{Provider, path_of};
use super::lexer::{Lexeme, spell};
use super::reliance::Basis;
use super::substitute::unquote;
use super::symbol::Symbol;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::preprocess as codes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Directive {
    If(Test),
    Elif(Test),
    Else,
    Endif,
    Define,
    Undef,
    Include,
    IncludeNext,
    Import,
    Pragma,
    Line,
    Error,
    /// Has no effect on the tokens.
    Idle,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Expression,
    Defined,
    Undefined,
}

impl Preprocessor<'_> {
    /// Obeys the directive that comes next in the frame, which may be amid a macro's arguments.
    pub fn obey_directive(&mut self) -> Step {
        let lexed = Arc::clone(&self.frame.lexed);
        let line = lexed.line(self.frame.next);
        self.frame.next += line.len();
        let span = self.span(&line[0], &line[line.len() - 1]);
        let outer_place = mem::replace(&mut self.place, span);
        let outer_purpose = mem::replace(&mut self.expander.purpose, Purpose::Directive);
        let outer_work = mem::take(&mut self.expander.call_work);
        self.obey(line)?;
        (self.place, self.expander.purpose) = (outer_place, outer_purpose);
        self.expander.call_work = outer_work;
        Ok(())
    }

    /// Which directive a line that starts with `#` is, and its operands.
    pub fn classify<'l>(&self, line: &'l [Lexeme]) -> (Directive, &'l [Lexeme]) {
        let [_, name, operands @ ..] = line else { return (Directive::Idle, &[]) };
        let directive = match self.symbols.text(name.symbol) {
            b"define" => Directive::Define,
            b"undef" => Directive::Undef,
            b"if" => Directive::If(Test::Expression),
            b"ifdef" => Directive::If(Test::Defined),
            b"ifndef" => Directive::If(Test::Undefined),
            b"elif" => Directive::Elif(Test::Expression),
            b"elifdef" => Directive::Elif(Test::Defined),
            b"elifndef" => Directive::Elif(Test::Undefined),
            b"else" => Directive::Else,
            b"endif" => Directive::Endif,
            b"include" => Directive::Include,
            b"include_next" => Directive::IncludeNext,
            b"import" => Directive::Import,
            b"pragma" => Directive::Pragma,
            b"line" => Directive::Line,
            b"error" => Directive::Error,
            b"warning" | b"ident" | b"sccs" => Directive::Idle,
            _ if name.kind == TokenKind::Number => return (Directive::Line, &line[1..]),
            _ => Directive::Unknown,
        };
        (directive, operands)
    }

    fn obey(&mut self, line: &[Lexeme]) -> Step {
        let (directive, operands) = self.classify(line);
        match directive {
            Directive::If(test) => self.open_conditional(test, operands),
            Directive::Elif(_) | Directive::Else => self.leave_active_branch(directive),
            Directive::Endif => self.close_conditional(),
            Directive::Define => self.define(operands),
            Directive::Undef => self.macro_name(operands).map(|name| self.set_macro(name, None)),
            Directive::Include | Directive::IncludeNext | Directive::Import => {
                self.include(directive, operands)
            }
            Directive::Pragma => {
                self.pass_pragma(operands);
                self.pragma(operands, self.unit.tokens.len())
            }
            Directive::Line => self.renumber(operands),
            Directive::Error => {
                let text = spell(line, &self.symbols);
                let message = String::from_utf8_lossy(&text);
                self.report(Diagnostic::error(&codes::ERROR_DIRECTIVE, self.place, message));
                Ok(())
            }
            Directive::Idle => Ok(()),
            Directive::Unknown => {
                self.malformed(&format!("`#{}` is no directive", self.symbols.name(line[1].symbol)))
            }
        }
    }

    fn define(&mut self, operands: &[Lexeme]) -> Step {
        let name = self.macro_name(operands)?;
        let definition = Definition::parse(&operands[1..]).or_else(|why| self.malformed(why))?;
        let span = self.frame.file().map(|_| self.place);
        let author = match self.frame.provider {
            Provider::System => Author::Model,
            _ if self.frame.is_library() => Author::Library,
            Provider::File { .. } | Provider::Flag => Author::User,
        };
        if author == Author::User && definition.parameters.is_none() {
            self.unit.object_macros.push(self.symbols.name(name).into());
        }
        self.set_macro(name, Some(Rc::new(Definition { span, author, ..definition })));
        self.macros.entry(name).is_substantial |= !self.defines_hint(&operands[1..]);
        Ok(())
    }

    pub fn set_macro(&mut self, name: Symbol, definition: Option<Rc<Definition>>) {
        let basis = self.conditionals.last().map_or(Basis::default(), |inner| inner.basis);
        self.macros.set(name, definition, basis);
    }

    pub fn macro_name(&self, operands: &[Lexeme]) -> Step<Symbol> {
        match operands.first() {
            Some(name) if name.is_identifier() && name.symbol != Symbol::DEFINED => Ok(name.symbol),
            _ => self.malformed("a macro name is expected"),
        }
    }

    fn renumber(&mut self, operands: &[Lexeme]) -> Step {
        let expanded = self.expand_list(operands)?;
        let number = expanded.first().map(|first| self.symbols.name(first.symbol).parse::<u32>());
        let Some(Ok(number)) = number else { return self.malformed("a line number is expected") };
        let next_line = self.frame.presumed_line(self.place.end) + 1;
        self.frame.line_shift += i64::from(number) - next_line;
        if let Some(name) = expanded.get(1).filter(|name| name.kind == TokenKind::String) {
            self.frame.presumed_path = path_of(&unquote(self.symbols.text(name.symbol)));
        }
        Ok(())
    }

    pub fn malformed<T>(&self, why: &str) -> Step<T> {
        let in_flag = matches!(self.frame.provider, Provider::Flag);
        let prefix = if in_flag { "in a `-D` or `-U` flag: " } else { "" };
        self.fail(&codes::BAD_DIRECTIVE, format!("{prefix}{why}"))
    }
}
