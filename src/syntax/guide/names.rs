//! Tells the names of types from those of values.

use super::{Meaning, Parser};
use crate::preprocess::TokenKind;
use crate::syntax::ast::Name;
use crate::syntax::words::{self, Word};

/// Where a type might begin. It decides how a name that nothing declares is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Statement,
    /// After the parenthesis of what may be a cast.
    Cast,
    Argument,
}

impl Parser<'_> {
    pub(super) fn declare(&mut self, token: usize, meaning: Meaning) {
        let text = self.text(token);
        self.declared.push(token);
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(text, meaning);
        }
    }

    pub(super) fn meaning(&self, token: usize) -> Option<Meaning> {
        let text = self.text(token);
        let declared = self.scopes.iter().rev().find_map(|scope| scope.get(text).copied());
        declared.or_else(|| (self.outer)(std::str::from_utf8(text).ok()?))
    }

    /// The end of the name that starts at `token`, with its C++ qualifiers and template arguments.
    pub(super) fn name_end(&self, token: usize) -> Option<usize> {
        if !self.is_cxx() {
            return self.is_name(token).then_some(token + 1);
        }
        let mut part = token + usize::from(self.text(token) == b"::");
        while self.is_name(part) {
            let may_be_template = self.text(part + 1) == b"<"
                && (part > token || self.meaning(part).is_none_or(|it| it == Meaning::Type));
            let arguments = if may_be_template { self.template_end(part + 1) } else { None };
            let end = arguments.unwrap_or(part + 1);
            if self.text(end) != b"::" {
                return Some(end);
            }
            part = end + 1;
        }
        None
    }

    /// The end of the template arguments that open at `token`, if they can be nothing else.
    fn template_end(&self, token: usize) -> Option<usize> {
        let mut open = 0;
        let is_qualified = self.text(token.wrapping_sub(2)) == b"::";
        for index in std::iter::successors(Some(token), |&it| Some(self.after(it))).take(256) {
            match self.text(index) {
                b"(" | b"[" | b"&" if is_qualified => {}
                b"<" => open += 1,
                b">" => open -= 1,
                b">>" => open -= 2,
                b"::" | b"," | b"*" => {}
                _ if self.kind(index) == Some(TokenKind::Number) => {}
                _ if self.kind(index) == Some(TokenKind::Identifier) => {}
                _ => return None,
            }
            if open <= 0 {
                return (open == 0).then_some(index + 1);
            }
        }
        None
    }

    /// The tokens of a name run together.
    pub fn joined(&self, tokens: std::ops::Range<usize>) -> Name {
        if tokens.len() == 1 {
            return self.name(tokens.start);
        }
        super::name_from(&tokens.flat_map(|token| self.text(token)).copied().collect::<Vec<u8>>())
    }

    /// What the name `first..end` means; `std::size_t` and `::x` mean what their last word does.
    pub(super) fn meaning_of(&self, first: usize, end: usize) -> Option<Meaning> {
        match (end - first, self.text(first)) {
            (1, _) | (2, b"::") => self.meaning(end - 1),
            (3, b"std") => (self.outer)(&self.name(end - 1)),
            _ => None,
        }
    }

    pub(super) fn starts_type(&self, mut token: usize, position: Position) -> bool {
        while self.text(token) == b"__extension__" {
            token += 1;
        }
        if let Some(word) = self.word(token) {
            return word.is_specifier();
        }
        let Some(end) = self.name_end(token) else { return false };
        match self.meaning_of(token, end) {
            Some(meaning) => meaning == Meaning::Type,
            None => self.only_a_type_fits(end, position),
        }
    }

    /// Whether the tokens from `next` on show that the undeclared name before them is a type.
    fn only_a_type_fits(&self, next: usize, position: Position) -> bool {
        let is_name = |token| self.is_name(token) && words::infix(self.text(token)).is_none();
        let is_star = |token| self.text(token) == b"*" || self.is_cxx() && self.text(token) == b"&";
        let stars = (next..).take_while(|&token| is_star(token)).count();
        let after = next + stars;
        if self.word(after).is_some_and(Word::is_specifier) {
            return stars == 0 || !self.is_cxx() || self.word(after) != Some(Word::Basic);
        }
        match (position, stars, self.text(after)) {
            (_, 0, _) if is_name(after) => true,
            (Position::Statement, 1.., _) => is_name(after),
            (Position::Cast | Position::Argument, 1.., b")" | b",") => true,
            (Position::Cast, 0, b")") => {
                let is_literal = matches!(
                    self.kind(after + 1),
                    Some(TokenKind::Number | TokenKind::Character | TokenKind::String)
                );
                is_literal
                    || is_name(after + 1)
                    || matches!(self.text(after + 1), b"{" | b"!" | b"~" | b"sizeof")
            }
            (_, _, b"(") => self.is_pointer_declarator(after),
            _ => false,
        }
    }

    /// Whether `(*)` or `(*name)(` or `(*name)[` starts at `open`.
    fn is_pointer_declarator(&self, open: usize) -> bool {
        let end = self.after(open);
        let is_named = end == open + 4 && matches!(self.text(end), b"(" | b"[");
        self.text(open + 1) == b"*" && (end == open + 3 || is_named && self.is_fresh(open + 2))
    }

    fn is_fresh(&self, token: usize) -> bool {
        self.is_name(token) && self.meaning(token).is_none()
    }
}
