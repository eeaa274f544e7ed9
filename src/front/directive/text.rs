//! Reads a pragma's tokens, and points diagnostics at them.

use itertools::Itertools;

use super::TokenRange;
use crate::diagnostic::{Code, Diagnostic};
use crate::front::preprocess::{Pragma, Token, TokenKind};
use crate::source::Span;

#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a Pragma);

impl<'a> Text<'a> {
    pub fn tokens(self, range: &TokenRange) -> &'a [Token] {
        self.0.tokens.get(range.clone()).unwrap_or_default()
    }

    pub fn is(self, at: usize, spelling: &str) -> bool {
        self.0.tokens.get(at).is_some_and(|token| *token.text == *spelling.as_bytes())
    }

    pub fn is_word(self, at: usize) -> bool {
        self.0.tokens.get(at).is_some_and(|token| token.kind == TokenKind::Identifier)
    }

    pub fn token(self, at: usize) -> String {
        self.spell(&(at..at + 1))
    }

    /// The tokens with only the spaces that keep them apart, so equal code gives equal text.
    pub fn spell(self, range: &TokenRange) -> String {
        let tokens = self.tokens(range);
        let mut bytes = tokens.first().map(|first| first.text.to_vec()).unwrap_or_default();
        for (left, right) in tokens.iter().tuple_windows() {
            if would_join(left, right) {
                bytes.push(b' ');
            }
            bytes.extend_from_slice(&right.text);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn span(self, range: &TokenRange) -> Span {
        let tokens = self.tokens(range);
        tokens.first().zip(tokens.last()).map_or(self.0.site, |(a, b)| a.site.to(b.site))
    }

    /// A warning, since a bad directive only keeps its own construct on the CPU.
    pub fn problem(self, code: &'static Code, at: &TokenRange, message: String) -> Diagnostic {
        Diagnostic::warning(code, self.span(at), message)
    }
}

fn would_join(left: &Token, right: &Token) -> bool {
    let is_operator = |token: &Token| token.text.iter().all(|byte| b"+-*/&|<>".contains(byte));
    let is_operand = |token: &Token| token.kind != TokenKind::Punctuator;
    (is_operand(left) && is_operand(right)) || (is_operator(left) && is_operator(right))
}

/// How many slips of the finger turn `written` into `known`, if few enough to be likely.
pub(super) fn slips(written: &str, known: &str) -> Option<usize> {
    let allowed = (known.len() / 3).clamp(1, 3);
    (written.len().abs_diff(known.len()) <= allowed)
        .then(|| strsim::osa_distance(&written.to_ascii_lowercase(), known))
        .filter(|&distance| distance <= allowed)
}

pub(super) fn closest<'k>(written: &str, known: &[&'k str]) -> Option<&'k str> {
    let scored = known.iter().filter_map(|&word| Some((slips(written, word)?, word)));
    scored.min().map(|(_, word)| word)
}

/// Suggests the known word that is closest, or else lists them all.
pub(super) fn suggestion(written: &str, known: &[&str]) -> String {
    match closest(written, known) {
        Some(word) => format!("Did you mean `{word}`?"),
        None if known.is_empty() => "Remove it.".to_owned(),
        None => format!("Write {}.", alternatives(known)),
    }
}

/// "`a`, `b` or `c`"
pub(super) fn alternatives(words: &[&str]) -> String {
    match words {
        [] => String::new(),
        [only] => format!("`{only}`"),
        [others @ .., last] => format!("`{}` or `{last}`", others.join("`, `")),
    }
}
