//! Tells the names of types from those of values.

use super::{Meaning, Parsed, Parser};
use crate::preprocess::TokenKind;
use crate::syntax::ast::{Attribute, Name, Path};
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
            let known = scope.entry(text).or_insert(meaning);
            if (*known, meaning) != (Meaning::Template, Meaning::Global) {
                *known = meaning;
            }
        }
    }

    pub(super) fn meaning(&self, token: usize) -> Option<Meaning> {
        let text = self.text(token);
        let declared = self.scopes.iter().rev().find_map(|scope| scope.get(text).copied());
        declared.or_else(|| (self.outer)(std::str::from_utf8(text).ok()?))
    }

    /// The end of the name that starts at `token`, with its C++ qualifiers and template arguments.
    pub(super) fn name_end(&self, token: usize) -> Option<usize> {
        let last = self.qualifiers_of(token).1;
        self.is_name(last).then(|| self.part_end(last))
    }

    /// The last qualifier of the name at `token`, and the token after all of them.
    pub(super) fn qualifiers_of(&self, token: usize) -> (Option<usize>, usize) {
        let (mut owner, mut part) = (None, token + usize::from(self.text(token) == b"::"));
        while self.is_cxx() && self.is_name(part) && self.text(self.part_end(part)) == b"::" {
            (owner, part) = (Some(part), self.part_end(part) + 1);
        }
        (owner, part)
    }

    fn part_end(&self, part: usize) -> usize {
        self.arguments_of(part).map_or(part + 1, |(_, end)| end)
    }

    fn arguments_of(&self, part: usize) -> Option<(usize, usize)> {
        let is_template = |meaning| matches!(meaning, Meaning::Type | Meaning::Template);
        let may_be_template = self.is_cxx()
            && self.text(part + 1) == b"<"
            && (self.text(part.wrapping_sub(2)) == b"std"
                || self.meaning(part).is_none_or(is_template));
        may_be_template.then(|| self.template_end(part + 1)).flatten()
    }

    /// The token that closes the template arguments which open at `token`, if they can be nothing
    /// else, and their end. The two are one where outer arguments close with the same `>>`.
    pub(super) fn template_end(&self, token: usize) -> Option<(usize, usize)> {
        let mut open = 0;
        let is_certain = matches!(self.text(token - 1), b"template")
            || self.text(token.wrapping_sub(2)) == b"::"
            || self.meaning(token - 1).is_some();
        for index in std::iter::successors(Some(token), |&it| Some(self.after(it))).take(256) {
            match self.text(index) {
                b"(" | b"&" | b"=" | b"+" | b"-" if is_certain => {}
                b"[" if is_certain || self.text(index + 1) == b"]" => {}
                b"<" => open += 1,
                b">" => open -= 1,
                b">>" => open -= 2,
                b"::" | b"," | b"*" => {}
                _ if index == self.limit => {
                    let is_shared = self.tokens.get(index).is_some_and(|it| *it.text == *b">>");
                    return (is_shared && open == 1).then_some((index, index));
                }
                _ if self.kind(index) == Some(TokenKind::Number) => {}
                _ if self.kind(index) == Some(TokenKind::Identifier) => {}
                _ => return None,
            }
            if open <= 0 {
                return (open == 0).then_some((index, index + 1));
            }
        }
        None
    }

    /// Reads the next name if it has template arguments that are understood.
    pub(super) fn template_path(&mut self) -> Option<Path> {
        let start = self.at;
        let end =
            self.name_end(start).filter(|&end| (start..end).any(|it| self.text(it) == b"<"))?;
        let path = self.path(start..end).ok();
        self.at = if path.is_some() { end } else { start };
        path
    }

    /// Reads a name with the template arguments that make its declaration a specialisation.
    pub(super) fn specialised_name(&mut self) -> Option<Attribute> {
        self.arguments_of(self.at).filter(|_| self.qualifiers_of(self.at).1 == self.at)?;
        Some(Attribute::Specialises(self.template_path()?.first()?.1.clone()?))
    }

    /// Reads the parts of a name. A leading `::` gives an empty one.
    pub(super) fn path(&mut self, tokens: std::ops::Range<usize>) -> Parsed<Path> {
        let is_global = self.text(tokens.start) == b"::";
        let mut parts = Vec::from_iter(is_global.then(|| (Name::default(), None)));
        let mut part = tokens.start + usize::from(is_global);
        while part < tokens.end {
            self.at = part + 2;
            let close = self.arguments_of(part).map(|(close, _)| close);
            let arguments =
                close.map(|it| self.list_until(it, Self::template_argument)).transpose()?;
            self.mentions.insert(self.text(part));
            parts.push((self.name(part), arguments));
            part = self.part_end(part) + 1;
        }
        Ok(parts.into())
    }

    /// The tokens of a name run together.
    pub fn joined(&self, tokens: std::ops::Range<usize>) -> Name {
        if tokens.len() == 1 {
            return self.name(tokens.start);
        }
        super::name_from(&tokens.flat_map(|token| self.text(token)).copied().collect::<Vec<u8>>())
    }

    /// What the name at `first` means. Namespaces and classes share one table, so a qualified name
    /// means what its last word does.
    pub(super) fn meaning_of(&self, first: usize) -> Option<Meaning> {
        let (owner, last) = self.qualifiers_of(first);
        let text = self.text(last);
        let is_library_type = matches!(text, b"vector" | b"array" | b"complex" | b"unique_ptr");
        let library = (is_library_type && self.text(last + 1) == b"<").then_some(Meaning::Type);
        match owner {
            None => self.meaning(last).or(library.filter(|_| self.part_end(last) > last + 1)),
            Some(_) if self.text(first) == b"std" => library.or((self.outer)(&self.name(last))),
            Some(_) => self.scopes[0].get(text).copied(),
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
        match self.meaning_of(token) {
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
