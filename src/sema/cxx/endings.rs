//! Finds the destructors that were not read. They run where no call can be put.

use crate::preprocess::{Token, TokenKind};
use crate::sema::Typer;
use crate::source::Span;
use crate::syntax::ast::Item;

impl Typer<'_, '_> {
    /// One such destructor that may do more than free memory, if the unit has any.
    pub(in crate::sema) fn unread_destructor(&self) -> Option<Span> {
        let tokens = &self.unit.tree.unit.tokens;
        let tildes = (0..tokens.len()).filter(|&at| self.is_cxx() && *tokens[at].text == *b"~");
        let mut bodies = tildes.filter_map(|tilde| destructor_body(tokens, tilde));
        let unread = bodies.find(|&open| !only_frees(&tokens[open..]) && !self.is_read(open))?;
        Some(tokens[unread].site)
    }

    fn is_read(&self, body: usize) -> bool {
        let template = self.unit.tree.items.iter().find_map(|item| {
            let Item::Template(it) = item else { return None };
            it.place.tokens().contains(&body).then_some(it.place.span)
        });
        let mut known = self.unit.cxx.callables.iter().filter_map(|it| it.body.as_ref());
        match template {
            Some(span) => !self.shared.cxx.sealed.contains(&span),
            None => known.any(|it| it.body.place.first as usize == body),
        }
    }
}

/// The opening brace, if a destructor's definition may start at `tilde`.
fn destructor_body(tokens: &[Token], tilde: usize) -> Option<usize> {
    let text = |at: usize| tokens.get(at).map(|token| &*token.text);
    let is_head = text(tilde + 2)? == b"(" && matches!(text(tilde + 3)?, b")" | b"void");
    let is_called = matches!(text(tilde.wrapping_sub(1)), Some(b"." | b"->"));
    let end = tilde + tokens[tilde..].iter().position(|it| matches!(&*it.text, b"{" | b";"))?;
    (is_head && !is_called && text(end)? == b"{").then_some(end)
}

/// Whether the block that starts `tokens` does nothing but test, free and clear some pointers.
fn only_frees(tokens: &[Token]) -> bool {
    let is_null = |it: &[u8]| matches!(it, b"0" | b"NULL" | b"nullptr" | b"__null");
    let (mut depth, mut freed, mut named) = (0, Vec::new(), Vec::new());
    let is_filler = |it: &&Token| matches!(&*it.text, b"(" | b")" | b"[" | b"]" | b"this" | b"->");
    for (at, token) in tokens.iter().enumerate() {
        let mut following = tokens[at + 1..].iter().filter(|it| !is_filler(it));
        let text = |at: usize| tokens.get(at).map_or(&[][..], |token| &*token.text);
        match &*token.text {
            b"{" => depth += 1,
            b"}" if depth == 1 => return named.iter().all(|name| freed.contains(name)),
            b"}" => depth -= 1,
            b"delete" | b"free" => freed.extend(following.next().map(|it| &*it.text)),
            b"[" if text(at + 1) == b"]" => {}
            b"->" if text(at - 1) == b"this" => {}
            b"=" | b"!=" if following.next().is_some_and(|it| is_null(&it.text)) => {}
            b"]" | b"(" | b")" | b";" | b"if" | b"this" | b"std" | b"::" => {}
            other if is_null(other) => {}
            name if token.kind == TokenKind::Identifier && text(at + 1) != b"(" => named.push(name),
            _ => return false,
        }
    }
    false
}
