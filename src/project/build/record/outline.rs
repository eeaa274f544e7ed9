//! Finds the definitions of macros and types in one file, and the parts of a declaration.
//!
//! It reads the tokens as they are written, in every branch of an `#if`, because the script that
//! later compares an edited file with its record can do no more.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::front::preprocess::{self, Token, TokenKind};
use crate::source::{FileId, SourceMap, Span};

const TAGS: [&str; 4] = ["struct", "union", "class", "enum"];
const QUALIFIERS: [&str; 5] = ["const", "volatile", "restrict", "__restrict", "__restrict__"];
const ATTRIBUTES: [&str; 6] =
    ["__attribute__", "alignas", "_Alignas", "decltype", "typeof", "__typeof__"];

pub struct Outline {
    /// A directive is represented here by its `#`.
    pub tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    /// For each bracket, the other one. Other tokens have their own index.
    partners: Vec<usize>,
    /// For each token, the innermost bracket that is open there.
    parents: Vec<Option<usize>>,
    /// The `#define` lines of each macro, as indices into `directives`.
    pub macros: FxHashMap<String, Vec<usize>>,
    /// The definitions of each type and enumerator, as ranges of `tokens`.
    pub types: FxHashMap<String, Vec<Range<usize>>>,
}

pub struct Directive {
    pub span: Span,
    /// What follows the `#`.
    pub words: Vec<Token>,
    /// The `#if` and `#elif` lines that decide on the text after it, as indices of directives.
    conditions: Vec<usize>,
}

/// The tokens that give one variable its type. Those of other variables may lie between.
pub struct Declaration {
    pub specifiers: Range<usize>,
    pub declarator: Range<usize>,
    /// Where its initialiser ends.
    pub end: usize,
}

impl Outline {
    pub fn new(file: FileId, sources: &SourceMap) -> Self {
        let (mut tokens, mut directives) = (Vec::new(), Vec::new());
        let mut open: Vec<Vec<usize>> = Vec::new();
        for mut line in preprocess::tokenize_lines(file, sources) {
            if &*line[0].text == b"#" {
                let span = line[0].site.to(line[line.len() - 1].site);
                let words = line.split_off(1);
                match words.first().map(|word| &*word.text) {
                    Some(b"if" | b"ifdef" | b"ifndef") => open.push(vec![directives.len()]),
                    Some([b'e', b'l', ..]) => {
                        open.last_mut().into_iter().for_each(|it| it.push(directives.len()));
                    }
                    Some(b"endif") => drop(open.pop()),
                    _ => {}
                }
                directives.push(Directive { span, words, conditions: open.concat() });
            }
            tokens.append(&mut line);
        }
        let (partners, parents) = match_brackets(&tokens);
        let (macros, types) = Default::default();
        let mut outline = Outline { tokens, directives, partners, parents, macros, types };
        outline.index();
        outline
    }

    /// The tokens that start in `span`.
    pub fn within(&self, span: Span) -> Range<usize> {
        let first_at = |offset| self.tokens.partition_point(|token| token.site.start < offset);
        first_at(span.start)..first_at(span.end)
    }

    pub fn span(&self, tokens: Range<usize>) -> Option<Span> {
        let tokens = self.tokens.get(tokens)?;
        Some(tokens.first()?.site.to(tokens.last()?.site))
    }

    /// The names in the directives within `span`, and in the conditions around it.
    pub fn directive_names(&self, span: Span) -> impl Iterator<Item = String> {
        let first_at = |offset| self.directives.partition_point(|it| it.span.start < offset);
        let inside = first_at(span.start)..first_at(span.end);
        let around =
            inside.start.checked_sub(1).map_or(&[][..], |at| &self.directives[at].conditions);
        let all = around.iter().copied().chain(inside);
        all.flat_map(|at| names(self.directives[at].words.get(1..).unwrap_or_default()))
    }

    /// The names in the definition of a type, without those in its methods' parameters and bodies.
    pub fn type_names(&self, tokens: Range<usize>) -> Vec<String> {
        let (mut found, mut at) = (Vec::new(), tokens.start);
        while at < tokens.end {
            let is_body = self.is(at, &["{"]) && self.follows(at, &[")", "const", "noexcept"]);
            let is_call = self.is_name(at) && self.is(at + 1, &["("]) && self.is_method(at + 1);
            if is_body || is_call {
                at = self.partners[at + usize::from(is_call)].max(at);
            } else {
                found.extend(names(&self.tokens[at..=at]));
            }
            at += 1;
        }
        found
    }

    fn is_method(&self, open: usize) -> bool {
        self.is(self.partners[open] + 1, &["{", "const", "noexcept", "override", ":"])
    }

    /// The declaration of the variable whose name is this token.
    pub fn declaration(&self, name: usize) -> Declaration {
        let mut core = name;
        while let Some(open) = self.parents[core].filter(|&open| self.groups_declarator(open)) {
            core = open;
        }
        let mut first = core;
        while self.follows(first, &["*", "&", "&&"]) || self.follows(first, &QUALIFIERS) {
            first -= 1;
        }
        let mut last = self.partners[core].max(core) + 1;
        while self.is(last, &["["]) {
            last = self.partners[last] + 1;
        }
        let start = self.start_of_declaration(core);
        let specifiers = start..self.end_of_specifiers(start, first);
        Declaration { specifiers, declarator: first..last, end: self.next_among(last, &[";"]) }
    }

    /// Whether this is the bracket of `(*name)[N]`.
    fn groups_declarator(&self, open: usize) -> bool {
        self.is(open, &["("]) && self.is(open + 1, &["*", "&"])
    }

    fn start_of_declaration(&self, mut at: usize) -> usize {
        let parent = self.parents[at];
        let is_parameter =
            parent.is_some_and(|open| self.is(open, &["("]) && !self.follows(open, &["for"]));
        let mut angles = 0;
        while at > parent.map_or(0, |open| open + 1) {
            let ends_block = self.follows(at, &["}"]) && !self.is(at, &[","]) && {
                let open = self.partners[at - 1];
                !(self.follows(open, &TAGS) || self.follows(open.saturating_sub(1), &TAGS))
            };
            let ends_label =
                self.follows(at, &[":"]) && !self.is(at, &[":"]) && !self.follows(at - 1, &[":"]);
            let ends_parameter = is_parameter && angles == 0 && self.follows(at, &[","]);
            if ends_block
                || ends_parameter
                || self.follows(at, &[";", "#"])
                || (ends_label && self.is_label(at - 1))
            {
                break;
            }
            angles += self.angles_closed(at - 1);
            at = self.partners[at - 1].min(at - 1);
        }
        at
    }

    fn is_label(&self, colon: usize) -> bool {
        colon < 2 || self.is(colon - 2, &[";", "{", "}", "#", "case"])
    }

    /// Where the first declarator starts, which is at `limit` at the latest.
    fn end_of_specifiers(&self, start: usize, limit: usize) -> usize {
        let (mut at, mut angles) = (start, 0);
        while at < limit {
            let is_first_name = at > start
                && self.is_name(at)
                && !self.is(at, &ATTRIBUTES)
                && !self.follows(at, &TAGS)
                && self.is(at + 1, &["=", ",", "[", "(", "{"])
                && !self.groups_declarator(at + 1);
            let is_operator = self.is(at, &["*", "&", "&&"]) || self.groups_declarator(at);
            if angles == 0 && (is_first_name || is_operator) {
                return at;
            }
            angles += self.angles_closed(at);
            at = self.partners[at].max(at) + 1;
        }
        limit
    }

    fn angles_closed(&self, at: usize) -> i32 {
        match &*self.tokens[at].text {
            b"<" => -1,
            b">" => 1,
            b">>" => 2,
            _ => 0,
        }
    }

    /// The next of these tokens outside brackets, or the end of the bracket around `at`.
    fn next_among(&self, mut at: usize, wanted: &[&str]) -> usize {
        while at < self.tokens.len() && !self.is(at, wanted) && self.partners[at] >= at {
            at = self.partners[at] + 1;
        }
        at
    }

    fn index(&mut self) {
        for (at, directive) in self.directives.iter().enumerate() {
            if let [verb, name, ..] = &directive.words[..]
                && &*verb.text == b"define"
            {
                self.macros.entry(spelling(name)).or_default().push(at);
            }
        }
        for at in 0..self.tokens.len() {
            let Some((end, defined)) = self.alias(at).or_else(|| self.tagged_type(at)) else {
                continue;
            };
            for name in defined {
                self.types.entry(spelling(&self.tokens[name])).or_default().push(at..end);
            }
        }
    }

    /// The end of the `typedef` or `using` at this token, and the names that it defines.
    fn alias(&self, at: usize) -> Option<(usize, Vec<usize>)> {
        if !self.is(at, &["typedef", "using"]) {
            return None;
        }
        let end = self.next_among(at, &[";"]);
        let is_defined = |&name: &usize| {
            let parent = self.parents[name];
            self.is_name(name)
                && self.is(name + 1, &[";", ",", "[", ")", "=", "__attribute__"])
                && (parent == self.parents[at]
                    || parent.is_some_and(|it| self.groups_declarator(it)))
        };
        Some((end, (at..end).filter(is_defined).collect()))
    }

    /// The same for a `struct` and its kin, with the enumerators of an `enum`.
    fn tagged_type(&self, at: usize) -> Option<(usize, Vec<usize>)> {
        if !self.is(at, &TAGS) || self.follows(at, &["enum", "<", ","]) {
            return None;
        }
        let open = self.next_among(at, &["{", ";", "=", "*", "#"]);
        let head_end = self.next_among(at, &["{", ";", ":", "<", "final"]).min(open);
        let has_parameters = |at| self.is(at, &["("]) && !self.follows(at, &ATTRIBUTES);
        if !self.is(open, &["{"])
            || self.follows(open, &[")"]) && has_parameters(self.partners[open - 1])
        {
            return None;
        }
        let mut defined =
            Vec::from_iter(Some(head_end - 1).filter(|&it| it > at && self.is_name(it)));
        let is_enumerator =
            |&it: &usize| self.parents[it] == Some(open) && self.follows(it, &["{", ",", "#"]);
        defined.extend(
            (open..self.partners[open]).filter(is_enumerator).filter(|_| self.is(at, &["enum"])),
        );
        Some((self.partners[open] + 1, defined))
    }

    pub fn is(&self, at: usize, texts: &[&str]) -> bool {
        self.tokens
            .get(at)
            .is_some_and(|token| texts.iter().any(|it| it.as_bytes() == &*token.text))
    }

    fn follows(&self, at: usize, texts: &[&str]) -> bool {
        at > 0 && self.is(at - 1, texts)
    }

    fn is_name(&self, at: usize) -> bool {
        self.tokens[at].kind == TokenKind::Identifier
    }
}

fn match_brackets(tokens: &[Token]) -> (Vec<usize>, Vec<Option<usize>>) {
    let (mut partners, mut parents) = (Vec::from_iter(0..tokens.len()), Vec::new());
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if let b")" | b"]" | b"}" = &*token.text
            && let Some(opener) = open.pop()
        {
            partners.swap(opener, at);
        }
        parents.push(open.last().copied());
        open.extend(matches!(&*token.text, b"(" | b"[" | b"{").then_some(at));
    }
    (partners, parents)
}

pub fn names(tokens: &[Token]) -> impl Iterator<Item = String> {
    tokens.iter().filter(|token| token.kind == TokenKind::Identifier).map(spelling)
}

pub fn spelling(token: &Token) -> String {
    String::from_utf8_lossy(&token.text).into_owned()
}
