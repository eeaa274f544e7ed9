//! Finds the destructors that were not read. They run where no call can be put.

use crate::preprocess::{Token, TokenKind};
use crate::sema::Typer;
use crate::source::Span;
use crate::syntax::ast::Item;

impl Typer<'_, '_> {
    /// One such destructor that does more than free memory, if the unit has any.
    pub(in crate::sema) fn unread_destructor(&self) -> Option<Span> {
        let tokens = &self.unit.tree.unit.tokens;
        let tildes = (0..tokens.len()).filter(|&at| self.is_cxx() && *tokens[at].text == *b"~");
        let mut bodies = tildes.filter_map(|tilde| destructor_body(tokens, tilde));
        let unread = bodies.find(|&open| !only_frees(&tokens[open..]) && !self.is_read(open))?;
        Some(tokens[unread].site)
    }

    fn is_read(&self, body: usize) -> bool {
        let template = self.unit.tree.items.iter().find_map(|item| match item {
            Item::Template(it) if it.place.tokens().contains(&body) => Some(it.place.span),
            _ => None,
        });
        let mut known = self.unit.cxx.callables.iter().filter_map(|it| it.body.as_ref());
        match template {
            Some(span) => !self.shared.cxx.sealed.contains(&span),
            None => known.any(|it| it.body.place.first as usize == body),
        }
    }
}

/// The opening brace, if a destructor's definition starts at `tilde`.
fn destructor_body(tokens: &[Token], tilde: usize) -> Option<usize> {
    let is_in_head =
        |it: &&Token| it.kind == TokenKind::Identifier || matches!(&*it.text, b"(" | b")");
    let open = tilde + 1 + tokens[tilde + 1..].iter().take_while(is_in_head).count();
    let is_called = *tokens.get(tilde + 2)?.text == *b"(";
    let is_empty = matches!(&*tokens.get(tilde + 3)?.text, b")" | b"void");
    (is_called && is_empty && *tokens.get(open)?.text == *b"{").then_some(open)
}

/// Whether the block that starts `tokens` has no subscript, no `*` and no call but `free`.
fn only_frees(tokens: &[Token]) -> bool {
    let mut depth = 0;
    for pair in tokens.windows(2) {
        match (&*pair[0].text, &*pair[1].text) {
            (b"{", _) => depth += 1,
            (b"}", _) if depth == 1 => return true,
            (b"}", _) => depth -= 1,
            (b"free" | b"if", b"(") | (b"[", b"]") | (b"(", b"(") => {}
            (_, b"(") | (b"[" | b"*" | b"->" | b"<<", _) => return false,
            _ => {}
        }
    }
    true
}
