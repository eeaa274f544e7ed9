//! Keeps of the libraries' headers only the declarations that the user's code needs.
//!
//! A header such as `hdf5.h` has thousands, of which a unit uses a few. The bodies of functions go
//! too, but for inline ones, so that a library's code is unknown whether or not its header holds it.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::Name;
use super::words::Word;
use crate::front::preprocess::{Token, TokenKind, Unit};
use crate::source::FileId;

/// A file-scope declaration or definition that lies wholly in libraries' headers.
struct Item {
    tokens: Range<usize>,
    /// Where a function's body begins, if that is to be dropped.
    dropped_body: Option<usize>,
}

struct Text<'u> {
    tokens: &'u [Token],

    libraries: FxHashSet<FileId>,
}

/// Prunes the unit's tokens. Returns the user's names that the dropped bodies may use.
pub fn prune(unit: &mut Unit) -> Vec<Name> {
    if unit.library_headers.is_empty() {
        return Vec::new();
    }
    let libraries = unit.library_headers.iter().copied().collect();
    let text = Text { tokens: &unit.tokens, libraries };
    let directives = unit.pragmas.iter().filter(|it| it.tokens.first().is_some_and(is_openmp));
    let items = text.items(&directives.map(|pragma| pragma.before).collect_vec());
    let mut is_kept = vec![true; unit.tokens.len()];
    items.iter().for_each(|item| is_kept[item.tokens.clone()].fill(false));
    let own = unit.tokens.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept).map(|(it, _)| it);
    let needed = text.needed(&items, own.chain(unit.pragmas.iter().flat_map(|it| &it.tokens)));
    let reached = text.reached_from_dropped_bodies(&items);
    drop_directives(unit);
    for item in needed {
        is_kept[item.kept()].fill(true);
        if let Some(brace) = item.dropped_body {
            unit.tokens[brace].text = b";"[..].into();
        }
    }
    remove_tokens(unit, &is_kept);
    reached
}

/// A library's loops are not the user's to convert.
pub fn drop_directives(unit: &mut Unit) {
    let libraries = &unit.library_headers;
    unit.pragmas.retain(|pragma| {
        !(libraries.contains(&pragma.site.file) && pragma.tokens.first().is_some_and(is_openmp))
    });
}

fn is_openmp(first: &Token) -> bool {
    *first.text == *b"omp"
}

fn remove_tokens(unit: &mut Unit, is_kept: &[bool]) {
    let mut kept_before = vec![0];
    kept_before.extend(is_kept.iter().scan(0, |count, &is_kept| {
        *count += usize::from(is_kept);
        Some(*count)
    }));
    unit.pragmas.iter_mut().for_each(|pragma| pragma.before = kept_before[pragma.before]);
    for found in &mut unit.constant_uses {
        found.tokens = kept_before[found.tokens.start]..kept_before[found.tokens.end];
    }
    let mut is_kept = is_kept.iter();
    unit.tokens.retain(|_| is_kept.next() == Some(&true));
}

impl Item {
    /// The opening brace of a dropped body is kept, to become a semicolon.
    fn kept(&self) -> Range<usize> {
        self.tokens.start..self.dropped_body.map_or(self.tokens.end, |brace| brace + 1)
    }
}

impl<'u> Text<'u> {
    fn text(&self, at: usize) -> &'u [u8] {
        self.tokens.get(at).map_or(b"", |token| &token.text)
    }

    fn is_library(&self, at: usize) -> bool {
        self.libraries.contains(&self.tokens[at].site.file)
    }

    fn word(&self, at: usize) -> Option<Word> {
        Word::of(self.text(at))
    }

    fn is_name(&self, at: usize) -> bool {
        self.tokens[at].kind == TokenKind::Identifier && self.word(at).is_none()
    }

    /// The token after this one or, if it opens a bracket, after the one that closes it.
    fn after(&self, start: usize) -> usize {
        let mut depth = 0_usize;
        let end = (start..self.tokens.len()).find(|&at| {
            match self.text(at) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0
        });
        end.map_or(self.tokens.len(), |end| end + 1)
    }

    /// `directives` are the tokens that follow an OpenMP pragma.
    fn items(&self, directives: &[usize]) -> Vec<Item> {
        let (mut items, mut at) = (Vec::new(), 0);
        while at < self.tokens.len() {
            if self.text(at) == b"}" {
                at += 1;
            } else {
                let (tokens, body) = self.item_at(at);
                at = tokens.end;
                let is_inline = |head: Range<usize>| {
                    head.map(|it| self.text(it))
                        .any(|word| word.ends_with(b"inline") || word == b"__inline__")
                };
                let has_directive = || directives.iter().any(|it| tokens.contains(it));
                let dropped_body =
                    body.filter(|&it| !is_inline(tokens.start..it) || has_directive());
                if tokens.clone().all(|it| self.is_library(it)) {
                    items.push(Item { tokens, dropped_body });
                }
            }
        }
        items
    }

    /// The tokens of the item that begins here, and the start of its body if it is a function.
    fn item_at(&self, start: usize) -> (Range<usize>, Option<usize>) {
        let (mut at, mut follows_parameters) = (start, false);
        while at < self.tokens.len() {
            let next = self.after(at);
            match self.text(at) {
                b";" => return (start..next, None),
                b"{" if follows_parameters => return (start..next, Some(at)),
                b"(" => {
                    follows_parameters |= self.word(at.wrapping_sub(1)) != Some(Word::Attribute)
                }
                b"=" => follows_parameters = false,
                // Anything of the user's ends where a header begins.
                _ if at > start
                    && self.is_library(at)
                    && !self.is_library(at - 1)
                    && self.text(at - 1) == b"}" =>
                {
                    return (start..at, None);
                }
                _ => {}
            }
            at = next;
        }
        (start..at, None)
    }

    /// The names that an item may declare. A few too many do no harm.
    fn declared(&self, item: &Item) -> Vec<&'u [u8]> {
        let (mut names, mut parentheses, mut braces) = (Vec::new(), 0, Vec::new());
        for at in item.kept() {
            let (before, next) = (self.text(at.wrapping_sub(1)), self.text(at + 1));
            match self.text(at) {
                b"(" => parentheses += 1,
                b")" => parentheses -= 1,
                b"{" if self.text(at - 1) == b")"
                    && parentheses == 0
                    && item.dropped_body.is_none()
                    && self.after(at) == item.tokens.end =>
                {
                    break;
                }
                b"{" => braces.push(
                    (item.tokens.start..at).rev().find(|&it| self.word(it) == Some(Word::Tag)),
                ),
                b"}" => _ = braces.pop(),
                name if self.is_name(at) => {
                    let is_declared = match braces.last() {
                        _ if next == b"{" => true,
                        Some(tag) => {
                            tag.is_some_and(|it| self.text(it) == b"enum")
                                && matches!(before, b"{" | b",")
                        }
                        None if parentheses > 0 => {
                            parentheses == 1 && next == b")" && self.is_grouped(at)
                        }
                        None => next != b"*" && !(at + 1 < item.tokens.end && self.is_name(at + 1)),
                    };
                    names.extend(is_declared.then_some(name));
                }
                _ => {}
            }
        }
        names
    }

    /// Whether the name before a `)` is that of a declarator such as `(*name)(int)`.
    fn is_grouped(&self, name: usize) -> bool {
        matches!(self.text(name + 2), b"(" | b"[")
    }

    /// The items that the user's tokens lead to.
    fn needed<'i>(&self, items: &'i [Item], own: impl Iterator<Item = &'u Token>) -> Vec<&'i Item> {
        let mut declarers = FxHashMap::<&[u8], Vec<usize>>::default();
        for (index, item) in items.iter().enumerate() {
            self.declared(item)
                .into_iter()
                .for_each(|it| declarers.entry(it).or_default().push(index));
        }
        let mut pending = own.filter(|token| token.kind == TokenKind::Identifier).collect_vec();
        let mut is_needed = vec![false; items.len()];
        while let Some(token) = pending.pop() {
            for index in declarers.remove(&*token.text).unwrap_or_default() {
                if !std::mem::replace(&mut is_needed[index], true) {
                    pending.extend(&self.tokens[items[index].kept()]);
                }
            }
        }
        items.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed).map(|(it, _)| it).collect()
    }

    /// A body can name only what stands before it, as through a macro that the user has set.
    fn reached_from_dropped_bodies(&self, items: &[Item]) -> Vec<Name> {
        let (mut users, mut seen, mut reached) = (FxHashSet::default(), 0, Vec::new());
        for (brace, end) in items.iter().filter_map(|it| Some((it.dropped_body?, it.tokens.end))) {
            let earlier = (seen..brace).filter(|&at| !self.is_library(at) && self.is_name(at));
            users.extend(earlier.map(|at| self.text(at)));
            seen = brace;
            reached.extend((brace..end).filter_map(|at| users.take(self.text(at))));
        }
        reached.into_iter().map(|name| String::from_utf8_lossy(name).into()).collect()
    }
}
