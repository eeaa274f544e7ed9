//! Tells the names of types from those of values.

use super::{Meaning, Parser};
use crate::front::preprocess::TokenKind;

use crate::front::syntax::words::Word;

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

    pub(super) fn starts_type(&self, mut token: usize, position: Position) -> bool {
        while self.text(token) == b"__extension__" {
            token += 1;
        }
        if let Some(word) = self.word(token) {
            return word.is_specifier();
        }
        self.is_name(token)
            && match self.meaning(token) {
                Some(meaning) => meaning == Meaning::Type,
                None => self.only_a_type_fits(token + 1, position),
            }
    }

    /// Whether the tokens from `next` on show that the undeclared name before them is a type.
    fn only_a_type_fits(&self, next: usize, position: Position) -> bool {
        let is_name = |token| self.is_name(token);
        let is_star = |token| self.text(token) == b"*";
        let stars = (next..).take_while(|&token| is_star(token)).count();
        let after = next + stars;
        if self.word(after).is_some_and(Word::is_specifier) {
            return true;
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
