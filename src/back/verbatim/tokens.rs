//! Finds the extent of declarations among the tokens of a file, as they are written.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::front::preprocess::{self, TokenKind};
use crate::source::{FileId, SourceMap, Span};

pub struct Files<'a> {
    sources: &'a SourceMap,
    known: RefCell<FxHashMap<FileId, Rc<Tokens>>>,
}

pub struct Tokens {
    /// A directive is represented by its `#`.
    pub all: Vec<Token>,
    bytes: Vec<u8>,
}

pub struct Token {
    pub text: String,
    pub kind: TokenKind,
    pub span: Span,
    /// For a bracket the other one, and else itself.
    partner: usize,
    /// The innermost bracket that is open here.
    parent: Option<usize>,
}

impl<'a> Files<'a> {
    pub fn new(sources: &'a SourceMap) -> Self {
        Files { sources, known: RefCell::default() }
    }

    pub fn of(&self, file: FileId) -> Rc<Tokens> {
        self.known
            .borrow_mut()
            .entry(file)
            .or_insert_with(|| Rc::new(Tokens::new(file, self.sources)))
            .clone()
    }
}

impl Tokens {
    fn new(file: FileId, sources: &SourceMap) -> Self {
        let (mut all, mut open) = (Vec::<Token>::new(), Vec::new());
        for line in preprocess::tokenize_lines(file, sources) {
            let length = if &*line[0].text == b"#" { 1 } else { line.len() };
            for token in &line[..length] {
                let (at, text) = (all.len(), String::from_utf8_lossy(&token.text).into_owned());
                let partner = matches!(&*text, ")" | "]" | "}").then(|| open.pop()).flatten();
                partner.into_iter().for_each(|opener: usize| all[opener].partner = at);
                let (partner, parent) = (partner.unwrap_or(at), open.last().copied());
                open.extend(matches!(&*text, "(" | "[" | "{").then_some(at));
                all.push(Token { text, kind: token.kind, span: token.site, partner, parent });
            }
        }
        Tokens { all, bytes: sources.file(file).bytes.clone() }
    }

    pub fn text(&self, at: usize) -> &str {
        self.all.get(at).map_or("", |token| &token.text)
    }

    /// The text of the token that lies `back` tokens before `at`.
    pub fn before(&self, at: usize, back: usize) -> &str {
        at.checked_sub(back).map_or("", |at| self.text(at))
    }

    pub fn within(&self, span: Span) -> Range<usize> {
        let first_at = |offset| self.all.partition_point(|token| token.span.start < offset);
        first_at(span.start)..first_at(span.end)
    }

    pub fn span(&self, tokens: &Range<usize>) -> Span {
        self.all[tokens.start].span.to(self.all[tokens.end - 1].span)
    }

    pub fn partner(&self, at: usize) -> usize {
        self.all[at].partner
    }

    /// The tokens from `tokens` that lie in no bracket there.
    pub fn outermost(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |at: &usize| Some(self.all.get(*at)?.partner.max(*at) + 1);
        std::iter::successors(Some(tokens.start), next).take_while(move |at| *at < tokens.end)
    }

    /// The whole declaration of a namespace that holds this token, such as a class with its methods.
    pub fn declaration_around(&self, mut at: usize) -> Option<Range<usize>> {
        while let Some(open) = self.all.get(at)?.parent.filter(|&open| !self.opens_namespace(open))
        {
            at = open;
        }
        let scope =
            self.all[at].parent.map_or(0..self.all.len(), |open| open + 1..self.partner(open));
        self.declarations(scope).into_iter().find(|each| each.contains(&at))
    }

    fn opens_namespace(&self, open: usize) -> bool {
        self.text(open) == "{"
            && [1, 2].into_iter().any(|back| self.before(open, back) == "namespace")
    }

    /// Divides a scope into its declarations, directives and labels of access.
    pub fn declarations(&self, scope: Range<usize>) -> Vec<Range<usize>> {
        let (mut found, mut start, mut has_parameters) = (Vec::new(), scope.start, false);
        for at in self.outermost(scope) {
            let end = self.partner(at).max(at) + 1;
            has_parameters |= self.text(at) == "(";
            let is_last = match self.text(at) {
                ";" => true,
                "#" => at == start,
                ":" => {
                    at == start + 1
                        && matches!(self.text(start), "public" | "protected" | "private")
                }
                // Braces may also hold the value of a member.
                "{" => {
                    self.opens_namespace(at)
                        || has_parameters && !matches!(self.text(end), "," | "{" | ";")
                }
                _ => false,
            };
            if is_last {
                found.push(start..end);
                (start, has_parameters) = (end, false);
            }
        }
        found
    }

    /// Where a declaration goes on after its `template <...>` heads.
    pub fn after_template_heads(&self, tokens: &Range<usize>) -> usize {
        let (mut at, mut depth) = (tokens.start, 0);
        while at < tokens.end
            && (depth > 0 || self.text(at) == "template" || self.before(at, 1) == "template")
        {
            depth += self.text(at).matches('<').count() as i32
                - self.text(at).matches('>').count() as i32;
            at = self.partner(at).max(at) + 1;
        }
        at
    }

    /// The text of `tokens`, with the comments between them and with `mark` before one of them. Its
    /// lines are indented relative to the first.
    pub fn source(&self, tokens: &Range<usize>, mark: Option<(usize, &str)>) -> String {
        let range = self.span(tokens).range();
        let (split, mark) =
            mark.map_or((range.start, ""), |(at, mark)| (self.all[at].span.start as usize, mark));
        self.dedented(
            range.start,
            [&self.bytes[range.start..split], mark.as_bytes(), &self.bytes[split..range.end]]
                .concat(),
        )
    }

    /// The same for all that stands between two tokens.
    pub fn between(&self, open: usize, close: usize) -> String {
        let inner =
            &self.bytes[self.all[open].span.end as usize..self.all[close].span.start as usize];
        let start = self.all[close].span.start as usize - inner.trim_ascii_start().len();
        self.dedented(start, inner.trim_ascii().to_vec())
    }

    /// The comments on the lines right above a token.
    pub fn comments_above(&self, at: usize) -> String {
        let start = at
            .checked_sub(1)
            .filter(|it| self.text(*it) != "#")
            .map(|it| self.all[it].span.end as usize);
        let gap = String::from_utf8_lossy(
            start.map_or(&[], |it| &self.bytes[it..self.all[at].span.start as usize]),
        );
        let lines = gap.lines().skip(1).map(str::trim).collect_vec();
        let is_whole = |line: &&&str| {
            line.starts_with("//") && !line.ends_with('\\')
                || line.starts_with("/*") && line.ends_with("*/")
        };
        let own = lines
            .iter()
            .rev()
            .skip_while(|line| line.is_empty())
            .take_while(is_whole)
            .collect_vec();
        own.into_iter().rev().map(|line| format!("{line}\n")).collect()
    }

    fn dedented(&self, start: usize, text: Vec<u8>) -> String {
        let line = self.bytes[..start].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let indent: String = line
            .iter()
            .take_while(|byte| b" \t".contains(byte))
            .map(|it| char::from(*it))
            .collect();
        String::from_utf8_lossy(&text)
            .lines()
            .map(|line| line.strip_prefix(&indent).unwrap_or(line))
            .join("\n")
    }
}
