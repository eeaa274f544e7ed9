//! Takes `#pragma` lines and `_Pragma` operators out of the token stream.

use std::mem;

use super::driver::{Preprocessor, Step, tokens_of_site};
use super::expand::Purpose;
use super::lexer::{Lexeme, false_space, lex};
use super::substitute::unquote;
use super::symbol::Symbol;
use super::{Pragma, Token, TokenKind};
use crate::diagnostic::{Diagnostic, codes};
use crate::source::Span;

/// What keeping a pragma costs, in tokens.
const PRAGMA_WORK: usize = 16;

impl Preprocessor<'_> {
    /// Handles a pragma that comes before the unit's token number `before`.
    pub fn pragma(&mut self, words: &[Lexeme], before: usize) -> Step {
        self.code_passed += 1;
        if self.report_false_space(words)? {
            return Ok(());
        }
        let tokens = match words.first().map_or(&b""[..], |first| self.symbols.text(first.symbol)) {
            b"once" => {
                self.includes.read_once.extend(self.frame.file());
                return Ok(());
            }
            b"push_macro" => return self.push_macro(words),
            b"pop_macro" => return self.pop_macro(words),
            b"omp" | b"omp2gpu" => self.read_alone(words, |this| this.expand_pragma(words))?,
            _ => words.iter().map(|word| self.own_token(word)).collect(),
        };
        self.charge_unit(PRAGMA_WORK + 4 * tokens.len())?;
        let site = self.place;
        self.unit.pragmas.push(Pragma {
            tokens,
            before,
            site,
            opens_site: true,
            closes_site: true,
        });
        Ok(())
    }

    /// Compilers ignore an OpenMP pragma with one before its directive's name, and reject any other.
    fn report_false_space(&mut self, words: &[Lexeme]) -> Step<bool> {
        let texts = words.iter().map(|word| self.symbols.text(word.symbol));
        let first_word = texts.clone().position(|text| false_space(text).is_none());
        let is_openmp = |&at: &usize| self.symbols.text(words[at].symbol) == b"omp";
        let found = texts.enumerate().find_map(|(at, text)| Some((at, false_space(text)?.0)));
        let (Some(_), Some((at, name))) = (first_word.filter(is_openmp), found) else {
            return Ok(false);
        };
        let message = format!("this pragma has {name} in place of a blank");
        if at > 1 {
            return self.malformed(&message);
        }
        let message = format!("{message}, so compilers ignore it");
        self.report(Diagnostic::warning(&codes::preprocess::BAD_DIRECTIVE, self.place, message));
        Ok(true)
    }

    /// Handles what follows the word `_Pragma`.
    pub fn pragma_operator(&mut self, before: usize) -> Step {
        let operand = [self.next_expanded()?, self.next_expanded()?, self.next_expanded()?];
        let Some(string) =
            string_in_parentheses(&operand.into_iter().flatten().collect::<Vec<_>>())
        else {
            return self.malformed("`_Pragma` takes one string in parentheses");
        };
        let text = unquote(self.symbols.text(string));
        self.charge(text.len())?;
        let mut words = lex(&text, self.unit.language, &mut self.symbols).lexemes;
        for word in &mut words {
            (word.start, word.end) = (self.place.start, self.place.end);
        }
        let outer = mem::replace(&mut self.expander.purpose, Purpose::Directive);
        self.pragma(&words, before)?;
        self.expander.purpose = outer;
        Ok(())
    }

    /// A macro that stands alone on its line may expand to `#pragma ...`. Such a program is built
    /// by compiling what `-E` prints, where that line is a pragma.
    pub fn take_pragma_line(
        &mut self,
        first: &Lexeme,
        made: &mut Vec<Lexeme>,
        before: usize,
    ) -> Step {
        let is_alone = first.starts_line && self.frame.peek().is_none_or(|it| it.starts_line);
        if !is_alone
            || !matches!(&made[..], [hash, word, ..] if hash.symbol.is_hash() && self.symbols.text(word.symbol) == b"pragma")
        {
            return Ok(());
        }
        let definition = self.macros.get(first.symbol).and_then(|it| it.definition.as_ref()?.span);
        self.unit.pragma_macros.extend(definition.and_then(|it| self.pragma_after(it)));
        let place = self.place;
        let words =
            made.drain(..).skip(2).map(|it| Lexeme { start: place.start, end: place.end, ..it });
        let words: Vec<_> = words.collect();
        let outer = mem::replace(&mut self.expander.purpose, Purpose::Directive);
        self.pragma(&words, before)?;
        self.expander.purpose = outer;
        Ok(())
    }

    /// The `#pragma ...` of the definition at `span`, if that fills the rest of one plain line.
    fn pragma_after(&self, span: Span) -> Option<Span> {
        let file = self.sources.file(span.file);
        let rest = file.bytes.get(span.start as usize..)?;
        let line = rest.split(|byte| *byte == b'\n').next()?.trim_ascii_end();
        let start = line.iter().rposition(|byte| *byte == b'#')?;
        let is_plain = line[start..].starts_with(b"#pragma")
            && !line.iter().any(|byte| b"\\/\"".contains(byte));
        is_plain.then_some(Span {
            start: span.start + start as u32,
            end: span.start + line.len() as u32,
            ..span
        })
    }

    /// Expands all but the first of `words`, which are being read alone.
    fn expand_pragma(&mut self, words: &[Lexeme]) -> Step<Vec<Token>> {
        let mut tokens = Vec::from_iter(self.next_unexpanded()?.map(|word| self.own_token(&word)));
        let mut made = Vec::new();
        while let Some(first) = self.next_unexpanded()? {
            made.clear();
            made.extend(self.expand(first)?);
            while let Some(lexeme) = self.next_from_macros() {
                made.extend(self.expand(lexeme)?);
            }
            let site = self.span(&first, &words[words.len() - self.unread_in_list() - 1]);
            tokens.extend(tokens_of_site(&made, site, &mut self.symbols));
        }
        Ok(tokens)
    }

    fn own_token(&mut self, word: &Lexeme) -> Token {
        word.token(self.span(word, word), &mut self.symbols)
    }

    fn push_macro(&mut self, words: &[Lexeme]) -> Step {
        let name = self.quoted_macro_name(words)?;
        self.macros.push(name);
        Ok(())
    }

    fn pop_macro(&mut self, words: &[Lexeme]) -> Step {
        let name = self.quoted_macro_name(words)?;
        self.macros.pop(name);
        Ok(())
    }

    fn quoted_macro_name(&mut self, words: &[Lexeme]) -> Step<Symbol> {
        match string_in_parentheses(&words[1..]) {
            Some(string) => Ok(self.symbols.intern(&unquote(self.symbols.text(string)))),
            None => self.malformed("a macro's name is expected, as a string in parentheses"),
        }
    }
}

fn string_in_parentheses(lexemes: &[Lexeme]) -> Option<Symbol> {
    let [open, string, close, ..] = lexemes else { return None };
    let found = (open.symbol, string.kind, close.symbol);
    (found == (Symbol::OPEN, TokenKind::String, Symbol::CLOSE)).then_some(string.symbol)
}
