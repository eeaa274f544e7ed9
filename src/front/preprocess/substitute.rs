//! Builds a macro call's replacement: arguments, `#`, `##` and `__VA_OPT__`.

use std::mem;
use std::rc::Rc;

use super::TokenKind;
use super::constants::Origin;
use super::definition::{Definition, Part, Piece};
use super::driver::{Preprocessor, Step};
use super::lexer::{Lexeme, scan};
use super::symbol::Symbol;
use crate::diagnostic::codes::preprocess as codes;

pub struct Call {
    name: Lexeme,
    /// The origin of what the macro's own body adds.
    origin: Origin,
    /// The variadic argument is absent if the call has no comma for it.
    arguments: Vec<Vec<Lexeme>>,
    /// Each argument is expanded at most once, and only if needed.
    expanded: Vec<Option<Rc<[Lexeme]>>>,
}

impl Call {
    pub fn new(name: Lexeme, origin: Origin, arguments: Vec<Vec<Lexeme>>) -> Self {
        Call { name, origin, expanded: vec![None; arguments.len() + 1], arguments }
    }

    fn argument(&self, index: usize) -> &[Lexeme] {
        self.arguments.get(index).map_or(&[], Vec::as_slice)
    }

    fn made(&self, symbol: Symbol, kind: TokenKind) -> Lexeme {
        Lexeme { origin: self.origin, ..Lexeme::new(symbol, kind) }
    }
}

impl Preprocessor<'_> {
    pub fn substitute(&mut self, definition: &Definition, mut call: Call) -> Step<Vec<Lexeme>> {
        let mut replacement = Vec::with_capacity(definition.body.len());
        let count = definition.parameters.as_ref().map_or(0, Vec::len);
        let variadic = definition.is_variadic.then(|| count - 1);
        self.add_parts(&definition.body, variadic, &mut call, &mut replacement)?;
        for lexeme in &mut replacement {
            lexeme.start = call.name.start;
        }
        if let Some(first) = replacement.first_mut() {
            first.after_space = false;
        }
        Ok(replacement)
    }

    fn add_parts(
        &mut self,
        parts: &[Part],
        variadic: Option<usize>,
        call: &mut Call,
        out: &mut Vec<Lexeme>,
    ) -> Step {
        // Where the operands of the present run of `##` begin in `out`.
        let mut run_start = out.len();
        let mut owes_space = false;
        for (index, part) in parts.iter().enumerate() {
            let left = parts[..index].last().filter(|left| left.joins_next);
            if left.is_none() {
                run_start = out.len();
                owes_space |= part.after_space;
            }
            let start = out.len();
            self.add_part(part, left.is_some() || part.joins_next, variadic, call, out)?;
            self.charge(1 + out[start..].iter().map(|lexeme| self.weight(lexeme)).sum::<usize>())?;
            if left.is_some_and(|left| is_optional_comma(left, part, variadic)) {
                if variadic.is_some_and(|last| call.arguments.len() <= last) {
                    out.pop();
                    run_start = run_start.min(out.len());
                }
            } else if start < out.len() && run_start < start {
                let right = out.remove(start);
                out[start - 1] = self.paste(out[start - 1], right, call)?;
            } else if let Some(first) = out.get_mut(start) {
                first.after_space = mem::take(&mut owes_space);
            }
        }
        Ok(())
    }

    /// Later stages copy a token's text, so a long one costs more.
    fn weight(&self, lexeme: &Lexeme) -> usize {
        1 + self.symbols.text(lexeme.symbol).len() / 16
    }

    fn add_part(
        &mut self,
        part: &Part,
        is_pasted: bool,
        variadic: Option<usize>,
        call: &mut Call,
        out: &mut Vec<Lexeme>,
    ) -> Step {
        let start = out.len();
        match &part.piece {
            Piece::Plain(lexeme) => out.push(call.made(lexeme.symbol, lexeme.kind)),
            &Piece::Parameter(index) if is_pasted || part.is_quoted => {
                out.extend_from_slice(call.argument(index));
            }
            &Piece::Parameter(index) => {
                out.extend_from_slice(&self.expanded_argument(call, index)?)
            }
            Piece::Optional(parts) => {
                if !self.expanded_argument(call, variadic.unwrap_or_default())?.is_empty() {
                    self.add_parts(parts, variadic, call, out)?;
                }
            }
        }
        if part.is_quoted {
            let string = self.stringify(&out[start..], call)?;
            out.truncate(start);
            out.push(string);
        }
        Ok(())
    }

    fn expanded_argument(&mut self, call: &mut Call, index: usize) -> Step<Rc<[Lexeme]>> {
        if let Some(expanded) = &call.expanded[index] {
            return Ok(Rc::clone(expanded));
        }
        let expanded = self.expand_list(call.argument(index))?.into();
        Ok(Rc::clone(call.expanded[index].insert(expanded)))
    }

    fn stringify(&mut self, lexemes: &[Lexeme], call: &Call) -> Step<Lexeme> {
        let mut text = vec![b'"'];
        for (index, lexeme) in lexemes.iter().enumerate() {
            self.spoil(lexeme.origin, call.origin);
            self.charge(self.symbols.text(lexeme.symbol).len())?;
            if index > 0 && lexeme.after_space {
                text.push(b' ');
            }
            let spelling = self.symbols.text(lexeme.symbol);
            match lexeme.kind {
                TokenKind::String | TokenKind::Character => escape(spelling, &mut text),
                _ => text.extend_from_slice(spelling),
            }
        }
        // A stray backslash would swallow the closing quote.
        if text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            text.pop();
        }
        text.push(b'"');
        Ok(call.made(self.symbols.intern(&text), TokenKind::String))
    }

    fn paste(&mut self, left: Lexeme, right: Lexeme, call: &Call) -> Step<Lexeme> {
        self.spoil(left.origin, call.origin);
        self.spoil(right.origin, call.origin);
        let text = [self.symbols.text(left.symbol), self.symbols.text(right.symbol)].concat();
        self.charge(text.len())?;
        let (kind, length) = scan(&text, self.unit.language);
        if length < text.len() {
            let (left, right) = (self.symbols.name(left.symbol), self.symbols.name(right.symbol));
            let message = format!("`##` cannot make one token of `{left}` and `{right}`");
            return self.fail(&codes::BAD_MACRO_CALL, message);
        }
        Ok(Lexeme { after_space: left.after_space, ..call.made(self.symbols.intern(&text), kind) })
    }
}

/// In GNU C, `, ## __VA_ARGS__` pastes nothing, and drops the comma if the argument is absent.
fn is_optional_comma(left: &Part, right: &Part, variadic: Option<usize>) -> bool {
    matches!(left.piece, Piece::Plain(lexeme) if lexeme.symbol == Symbol::COMMA)
        && matches!(right.piece, Piece::Parameter(index) if Some(index) == variadic)
        && !right.is_quoted
}

/// A string literal that holds `text`.
pub fn quote(text: &[u8]) -> Vec<u8> {
    let mut literal = vec![b'"'];
    escape(text, &mut literal);
    literal.push(b'"');
    literal
}

/// What a string literal holds, with only `\"` and `\\` undone.
pub fn unquote(literal: &[u8]) -> Vec<u8> {
    let open = literal.iter().position(|&byte| byte == b'"').map_or(0, |open| open + 1);
    let (mut rest, mut text) = (&literal[open..], Vec::new());
    while let [b'\\', byte @ (b'"' | b'\\'), after @ ..] | [byte, after @ ..] = rest
        && !after.is_empty()
    {
        text.push(*byte);
        rest = after;
    }
    text
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            _ => out.push(byte),
        }
    }
}
