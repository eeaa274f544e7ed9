//! Tells whether the C++ that was not read declares a function that the input lacks, or starts threads.

use crate::preprocess::{Token, TokenKind};
use crate::sema::Typer;
use crate::source::Span;
use crate::syntax::ast::Item;

impl Typer<'_, '_> {
    pub(in crate::sema) fn knows_all_callees(&self) -> bool {
        let tree = self.unit.tree;
        let is_complete = |item: &Item| {
            let Item::Unparsed(it) = item else { return true };
            it.names.is_empty() || self.is_defined_class(&tree.unit.tokens[it.place.tokens()])
        };
        self.is_cxx() && tree.unit.missing_headers.is_empty() && tree.items.iter().all(is_complete)
    }

    /// Threads are objects of the library's, so they are started only by code that names one of these.
    pub(in crate::sema) fn thread_start(&self) -> Option<Span> {
        let unit = &self.unit.tree.unit;
        let has_threads = unit.system_headers.iter().any(|it| matches!(&**it, "thread" | "future"));
        let starts = |pair: &&[Token]| {
            matches!(&*pair[0].text, b"thread" | b"jthread" | b"async") && *pair[1].text != *b"::"
        };
        unit.tokens.windows(2).filter(|_| has_threads).find(starts).map(|pair| pair[0].site)
    }

    /// Whether these tokens are one class, each of whose functions has a definition in the input.
    fn is_defined_class(&self, tokens: &[Token]) -> bool {
        let is_keyword = |it: &&Token| matches!(&*it.text, b"class" | b"struct" | b"union");
        let [keyword, class, ..] = tokens else { return false };
        if !is_keyword(&keyword) || tokens.iter().filter(is_keyword).count() > 1 {
            return false;
        }
        let Some(declared) = prototypes(tokens) else { return false };
        declared.iter().all(|name| {
            let wanted = declared.iter().filter(|it| *it == name).count();
            self.shared.links.member_definitions(&class.text, name) >= wanted
        })
    }
}

/// The names of a class's functions that have no body in it. `None` if it may declare others.
fn prototypes(tokens: &[Token]) -> Option<Vec<&[u8]>> {
    let (mut names, mut depth, mut last) = (Vec::new(), 0, None);
    let mut sets_members = false;
    for (at, token) in tokens.iter().enumerate() {
        match (&*token.text, depth) {
            (b"extern", _) => return None,
            (b"friend", _) if !has_body(&tokens[at..]) => return None,
            (b"(", 1) if last.is_none() && !sets_members => {
                let is_destructor = *tokens.get(at.checked_sub(2)?)?.text == *b"~";
                last = Some(&*tokens[at - 1 - usize::from(is_destructor)].text);
            }
            (b":", 1) if last.is_some() => (last, sets_members) = (None, true),
            (b";" | b",", 1) => names.extend(last.take()),
            (b"{", 1) => last = None,
            (b"}", 2) => sets_members &= tokens.get(at + 1).is_some_and(continues_members),
            (b"=", 1) if tokens.get(at + 1).is_some_and(ends_declaration) => last = None,
            _ => {}
        }
        sets_members &= *token.text != *b";";
        depth += i32::from(matches!(&*token.text, b"(" | b"{"));
        depth -= i32::from(matches!(&*token.text, b")" | b"}"));
    }
    Some(names)
}

fn has_body(declaration: &[Token]) -> bool {
    let end = declaration.iter().find(|it| matches!(&*it.text, b"{" | b";"));
    end.is_some_and(|it| *it.text == *b"{")
}

/// What follows a member's braced initialiser in a constructor.
fn continues_members(token: &Token) -> bool {
    matches!(&*token.text, b"," | b"{")
}

/// What follows `=` in a function that needs no definition.
fn ends_declaration(token: &Token) -> bool {
    token.kind == TokenKind::Number || matches!(&*token.text, b"default" | b"delete")
}
