//! Finds the end of code that is not read, and lists what it mentions.

use std::ops::Range;

use itertools::Itertools;

use super::{Meaning, Parser, Refusal};
use crate::front::syntax::ast::{Name, Unparsed};
use crate::front::syntax::words::Word;

impl Parser<'_> {
    pub(super) fn refuse_item(&mut self, start: usize, refusal: Refusal) -> Unparsed {
        self.at = self.item_end(start);
        let mut unparsed = self.unparsed(start..self.at, refusal, 0);
        unparsed.declares.extend(self.function_names(start..self.at));
        if self.text(start) == b"typedef" && (start..self.at).all(|it| self.text(it) != b"{") {
            unparsed.names.clear();
        }
        unparsed
    }

    /// Replaces the statement at `start` by `;`. Its declarations begin at `declared`.
    pub(super) fn refuse_statement(&mut self, start: usize, refusal: Refusal, declared: usize) {
        self.at = self.statement_end(start).max(start + 1);
        let unparsed = self.unparsed(start..self.at, refusal, declared);
        self.notes.unparsed.insert(start, unparsed);
        self.out.push(";", start, start);
    }

    pub(super) fn unparsed(
        &mut self,
        tokens: Range<usize>,
        refusal: Refusal,
        declared: usize,
    ) -> Unparsed {
        let mut unparsed = self.describe(tokens.clone(), refusal);
        unparsed.declares = self.declared[declared..].iter().map(|&it| self.name(it)).collect();
        for token in tokens {
            if self.is_name(token) && self.meaning(token) != Some(Meaning::Local) {
                self.mentions.insert(self.text(token));
            }
        }
        unparsed
    }

    pub fn describe(&self, tokens: Range<usize>, refusal: Refusal) -> Unparsed {
        let names = tokens.clone().filter(|&token| self.is_name(token));
        // An undeclared name may be a macro of a header that is not modelled.
        let is_excused = names.clone().any(|token| self.is_mysterious(token));
        let fault = refusal.at.clamp(tokens.start, tokens.end - 1);
        Unparsed {
            place: self.place(tokens.clone()),
            what: refusal.what,
            malformed_at: (refusal.is_malformed && !is_excused).then(|| self.tokens[fault].site),
            names: names.unique_by(|&it| self.text(it)).map(|it| self.name(it)).collect(),
            declares: Vec::new(),
            jumps: tokens.into_iter().any(|token| self.is_jump(token)),
        }
    }

    /// Whether nothing declares this name, and it looks like a header's macro or type.
    fn is_mysterious(&self, token: usize) -> bool {
        let text = self.text(token);
        let is_capitalised = text.len() > 2 && text[..2].iter().all(u8::is_ascii_uppercase);
        let may_be_foreign = is_capitalised || text.contains(&b'_') || self.text(token + 1) == b"(";
        let before = token.wrapping_sub(1);
        let is_explained = matches!(self.text(before), b"." | b"->" | b"goto")
            || matches!(self.word(before), Some(Word::Basic | Word::Tag));
        may_be_foreign && !is_explained && self.meaning(token).is_none()
    }

    fn is_jump(&self, token: usize) -> bool {
        let starts_statement =
            matches!(self.text(token.wrapping_sub(1)), b";" | b"{" | b"}" | b")");
        let is_label = starts_statement && self.is_name(token) && self.text(token + 1) == b":";
        is_label
            || matches!(
                self.text(token),
                b"return" | b"goto" | b"break" | b"continue" | b"case" | b"default"
            )
    }

    /// The names of functions, outside all brackets.
    fn function_names(&self, tokens: Range<usize>) -> Vec<Name> {
        let outermost = std::iter::successors(Some(tokens.start), |&it| Some(self.after(it)));
        let names = outermost.take_while(|it| *it < tokens.end).filter(|&it| self.is_name(it));
        names.filter(|it| self.text(it + 1) == b"(").map(|it| self.name(it)).collect()
    }

    fn item_end(&self, start: usize) -> usize {
        let mut needs_semicolon = false;
        let mut token = start;
        while token < self.tokens.len() {
            let next = self.after(token);
            match self.text(token) {
                b";" => return next,
                b"}" if token > start => return token,
                b"{" if !needs_semicolon && !matches!(self.text(next), b"," | b"{" | b";") => {
                    return next;
                }
                b"=" | b"struct" | b"union" | b"enum" => needs_semicolon = true,
                b"(" if self.word(token.wrapping_sub(1)) != Some(Word::Attribute) => {
                    needs_semicolon = false;
                }
                _ => {}
            }
            token = next;
        }
        self.tokens.len()
    }

    fn statement_end(&self, start: usize) -> usize {
        let mut open: Vec<&[u8]> = Vec::new();
        let mut token = start;
        loop {
            let text = self.text(token);
            if matches!(text, b"if" | b"do") {
                open.push(text);
            }
            match text {
                b"if" | b"for" | b"while" | b"switch" => token = self.after(token + 1),
                b"do" => token += 1,
                _ => match self.close_statements(self.simple_end(token), &mut open) {
                    Ok(end) => return end.min(self.tokens.len()),
                    Err(resumes) => token = resumes,
                },
            }
        }
    }

    /// Ends the `open` statements after a body that ends at `end`, or says where one goes on.
    fn close_statements(&self, mut end: usize, open: &mut Vec<&[u8]>) -> Result<usize, usize> {
        while let Some(keyword) = open.pop() {
            match (keyword, self.text(end)) {
                (b"if", b"else") => return Err(end + 1),
                (b"do", b"while") => end = self.simple_end(end),
                _ => {}
            }
        }
        Ok(end)
    }

    /// The end of a block, of a statement with a `;`, or of a macro call with a block.
    pub(super) fn simple_end(&self, start: usize) -> usize {
        let mut token = start;
        while token < self.tokens.len() {
            let next = self.after(token);
            match self.text(token) {
                b";" => return next,
                b"}" | b")" | b"]" => return token,
                b"{" if token == start => return next,
                b"{" if self.text(token - 1) == b")" && self.begins_statement(next) => return next,
                _ => token = next,
            }
        }
        self.tokens.len()
    }

    fn begins_statement(&self, token: usize) -> bool {
        self.is_name(token) || self.word(token).is_some() || self.text(token) == b"{"
    }
}
