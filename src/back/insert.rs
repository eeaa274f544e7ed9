//! Puts statements and lines into the user's files, in their layout and losing no byte.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edit, Purpose};
use crate::ir::{FunctionId, Node, NodeId, Program, Stmt, StmtKind};
use crate::source::{FileId, SourceFile, SourceMap, Span, line_ends};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Inserter<'p> {
    program: &'p Program,
    sources: &'p SourceMap,
    /// What holds each statement of the `surveyed` functions, unless that is a block.
    holders: FxHashMap<NodeId, &'p Stmt>,
    surveyed: FxHashSet<FunctionId>,
    /// The blocks that the source has no braces for, by the statements in them.
    groups: FxHashMap<NodeId, &'p Stmt>,
    /// By span, so that a header's statement is one site however many units see it.
    sites: BTreeMap<Span, Site>,
    heads: BTreeMap<FileId, Vec<String>>,
    tails: BTreeMap<FileId, Vec<String>>,
    surrounded: Vec<(Span, (String, String), Purpose)>,
    verbatim: Vec<Edit>,
}

type Text = (String, Purpose);

struct Site {
    before: Vec<Text>,
    guards: Vec<Text>,
    after: Vec<Text>,
    /// Where the statement that holds this one starts, unless that is a block.
    holder: Option<u32>,
    /// The opening brace may go at the end of the holder's line.
    follows_header: bool,
    /// Where its code starts, after any pragmas.
    code: u32,
    /// It is several statements, or ends in an `else` that a reader could pair with a guard's `if`.
    is_open: bool,
}

impl<'p> Inserter<'p> {
    pub fn new(program: &'p Program, sources: &'p SourceMap) -> Self {
        Inserter {
            program,
            sources,
            holders: FxHashMap::default(),
            surveyed: FxHashSet::default(),
            groups: FxHashMap::default(),
            sites: BTreeMap::new(),
            heads: BTreeMap::new(),
            tails: BTreeMap::new(),
            surrounded: Vec::new(),
            verbatim: Vec::new(),
        }
    }

    pub fn sources(&self) -> &'p SourceMap {
        self.sources
    }

    /// Whether text was put at a statement that several instances of a template share.
    pub fn edits_instances(&self) -> bool {
        self.surveyed.iter().any(|&function| self.program[function].instance.is_some())
    }

    /// Whether text can be put on both sides of `stmt`.
    pub fn can_wrap(stmt: &Stmt) -> bool {
        stmt.extent.opens && stmt.extent.closes
    }

    /// Puts a complete statement, which may have several lines, before `stmt`.
    pub fn before(&mut self, stmt: &Stmt, function: FunctionId, text: String, purpose: Purpose) {
        push_new(&mut self.site(stmt, function).before, (text, purpose));
    }

    /// Puts a header such as `if (...)` directly before `stmt`.
    pub fn guard(&mut self, stmt: &Stmt, function: FunctionId, header: String, purpose: Purpose) {
        push_new(&mut self.own_site(stmt, function).guards, (header, purpose));
    }

    pub fn after(&mut self, stmt: &Stmt, function: FunctionId, text: String, purpose: Purpose) {
        push_new(&mut self.site(stmt, function).after, (text, purpose));
    }

    /// Lets nothing but guards stand between the statements of `block`.
    pub fn group(&mut self, block: &'p Stmt) {
        self.groups.extend(block.as_list().iter().map(|it| (it.id.original(), block)));
    }

    /// Puts lines after the file's byte order mark and leading comment.
    pub fn at_start_of(&mut self, file: FileId, lines: impl Into<String>) {
        push_new(self.heads.entry(file).or_default(), lines.into());
    }

    pub fn at_end_of(&mut self, file: FileId, lines: impl Into<String>) {
        push_new(self.tails.entry(file).or_default(), lines.into());
    }

    /// Replaces `span`, which is empty for an insertion, by exactly `text`.
    pub fn replace(&mut self, span: Span, text: String, purpose: Purpose) {
        self.verbatim.push(Edit { span, text: text.into_bytes(), purpose });
    }

    /// Puts exactly these texts on either side of `span`. Of two equal spans, the first is outside.
    pub fn surround(&mut self, span: Span, texts: (String, String), purpose: Purpose) {
        push_new(&mut self.surrounded, (span, texts, purpose));
    }

    /// The edits, in the order in which they apply.
    pub fn finish(mut self) -> Vec<Edit> {
        self.surrounded
            .sort_by_key(|(span, ..)| (span.file, span.start, std::cmp::Reverse(span.end)));
        let layout = |file| Layout::new(file, self.sources);
        let mut edits = Vec::new();
        edits.extend(self.heads.iter().map(|(&file, lines)| layout(file).head(lines)));
        let mut sites: Vec<_> = self.sites.iter().collect();
        sites.sort_by_key(|(span, _)| (span.file, span.start, std::cmp::Reverse(span.end)));
        // Where edits meet, inner things end before outer ones, and all end before others begin.
        for (span, (_, closing), purpose) in self.surrounded.iter().rev() {
            edits.push(layout(span.file).edit(span.end, closing.clone(), *purpose));
        }
        for (span, site) in sites.iter().rev() {
            edits.extend(layout(span.file).closing(**span, site));
        }
        for (span, site) in &sites {
            edits.extend(layout(span.file).opening(**span, site));
        }
        for (span, (opening, _), purpose) in &self.surrounded {
            edits.push(layout(span.file).edit(span.start, opening.clone(), *purpose));
        }
        edits.extend(self.verbatim.into_iter().unique_by(|edit| (edit.span, edit.text.clone())));
        edits.extend(self.tails.iter().map(|(&file, lines)| layout(file).tail(lines)));
        edits.sort_by_key(|edit| edit.span);
        edits
    }

    fn site(&mut self, stmt: &Stmt, function: FunctionId) -> &mut Site {
        self.own_site(self.groups.get(&stmt.id).copied().unwrap_or(stmt), function)
    }

    fn own_site(&mut self, stmt: &Stmt, function: FunctionId) -> &mut Site {
        self.survey(function);
        let is_group = self.groups.get(&stmt.id).is_some_and(|it| it.span() == stmt.span());
        let holder = self.holders.get(&stmt.id);
        let kind = holder.map(|holder| &holder.kind);
        let mut code = if is_group { &stmt.as_list()[0] } else { stmt };
        while let StmtKind::Omp(construct) = &code.kind
            && let Some(body) = &construct.body
        {
            code = body;
        }
        self.sites.entry(stmt.span()).or_insert(Site {
            before: Vec::new(),
            guards: Vec::new(),
            after: Vec::new(),
            holder: holder.map(|holder| holder.span().start),
            follows_header: !matches!(kind, Some(StmtKind::Omp(_) | StmtKind::Extents(..))),
            code: if code.span().file == stmt.span().file { code } else { stmt }.span().start,
            is_open: is_group || ends_in_else(stmt),
        })
    }

    fn survey(&mut self, function: FunctionId) {
        let definition = self.program[function].definition.as_ref();
        let Some(definition) = definition.filter(|_| self.surveyed.insert(function)) else {
            return;
        };
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            Node::Stmt(stmt).each_child(&mut |child| {
                if let Node::Stmt(child) = child
                    && !matches!(stmt.kind, StmtKind::Block(_))
                {
                    self.holders.insert(child.id, stmt);
                }
            });
        });
    }
}

impl Site {
    fn needs_braces(&self) -> bool {
        self.holder.is_some()
    }

    /// The purpose of the braces that keep the guards apart from the statement, if it needs them.
    fn guard_braces(&self) -> Option<Purpose> {
        self.guards.last().filter(|_| self.is_open).map(|guard| guard.1)
    }

    fn texts(&self) -> impl Iterator<Item = &Text> {
        self.before.iter().chain(&self.guards).chain(&self.after)
    }

    fn brace_purpose(&self) -> Purpose {
        self.texts().next().map_or(Purpose::Support, |text| text.1)
    }
}

/// How one file is laid out.
struct Layout {
    id: FileId,
    file: Arc<SourceFile>,
    newline: &'static str,
}

impl Layout {
    fn new(id: FileId, sources: &SourceMap) -> Self {
        let file = sources.file(id);
        Layout { id, newline: file.newline(), file }
    }

    fn opening(&self, span: Span, site: &Site) -> Vec<Edit> {
        let indent = self.indent(site.code);
        let mut guards = site.guards.clone();
        if let Some((last, _)) = guards.last_mut().filter(|_| site.is_open) {
            *last += " {";
        }
        let texts = site.before.iter().chain(&guards);
        let mut edits = Vec::new();
        if self.starts_line(span.start) {
            let line = self.file.line_start(span.start);
            edits.extend(site.needs_braces().then(|| self.opening_brace(line, site)));
            let lines = texts.map(|(text, purpose)| (self.lines(text, &indent), *purpose));
            edits.extend(lines.map(|(text, purpose)| self.edit(line, text, purpose)));
        } else {
            let brace = ("{".to_owned(), site.brace_purpose());
            // Only a comment may stand before a directive on its line.
            let gap =
                if self.file.bytes[span.range()].starts_with(b"#") { self.newline } else { " " };
            for (text, purpose) in site.needs_braces().then_some(&brace).into_iter().chain(texts) {
                edits.push(self.edit(span.start, self.inline(text) + gap, *purpose));
            }
        }
        edits
    }

    /// At the end of the line above if that is surely the holder's header, else on its own line.
    fn opening_brace(&self, line: u32, site: &Site) -> Edit {
        let above = self.file.line_start(line.saturating_sub(1));
        let text = self.file.bytes[above as usize..line as usize].trim_ascii_end();
        let is_header = site.follows_header
            && site.holder.is_some_and(|start| (above..line).contains(&start))
            && text.ends_with(b")")
            && !text.contains(&b'/');
        if is_header {
            self.edit(above + text.len() as u32, " {".to_owned(), site.brace_purpose())
        } else {
            self.edit(line, self.lines("{", &self.brace_indent(site)), site.brace_purpose())
        }
    }

    fn closing(&self, span: Span, site: &Site) -> Vec<Edit> {
        let brace = site.guard_braces().map(|purpose| ("}".to_owned(), purpose));
        let texts = brace.into_iter().chain(site.after.iter().cloned());
        let mut texts = texts.map(|text| (text, self.indent(site.code))).collect_vec();
        if site.needs_braces() {
            texts.push((("}".to_owned(), site.brace_purpose()), self.brace_indent(site)));
        }
        let next_line = self.next_line(span.end);
        // After a directive, only a new line will do.
        let is_directive =
            self.file.bytes[span.range()].starts_with(b"#") && site.code == span.start;
        let edits = texts.into_iter().map(|((text, purpose), indent)| match next_line {
            Some(line) if self.starts_line(span.start) || is_directive => {
                self.edit(line, self.lines(&text, &indent), purpose)
            }
            _ => self.edit(span.end, format!(" {}", self.inline(&text)), purpose),
        });
        edits.collect()
    }

    fn brace_indent(&self, site: &Site) -> String {
        self.indent(site.holder.filter(|_| site.follows_header).unwrap_or(site.code))
    }

    fn head(&self, lines: &[String]) -> Edit {
        let bytes = &self.file.bytes;
        let start = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let at = start + leading_comment(&bytes[start..]);
        self.edit(at as u32, self.lines(&lines.join("\n"), ""), Purpose::Support)
    }

    fn tail(&self, lines: &[String]) -> Edit {
        let bytes = &self.file.bytes;
        let gap =
            self.newline.repeat(if matches!(bytes.last(), Some(b'\n' | b'\r')) { 1 } else { 2 });
        self.edit(bytes.len() as u32, gap + &self.lines(&lines.join("\n"), ""), Purpose::Support)
    }

    fn edit(&self, at: u32, text: String, purpose: Purpose) -> Edit {
        Edit { span: Span { file: self.id, start: at, end: at }, text: text.into_bytes(), purpose }
    }

    fn lines(&self, text: &str, indent: &str) -> String {
        let indent =
            |line: &str| if line.is_empty() || line.starts_with('#') { "" } else { indent };
        text.lines().map(|line| format!("{}{line}{}", indent(line), self.newline)).collect()
    }

    fn inline(&self, text: &str) -> String {
        if text.contains(['\n', '#']) {
            format!("{}{}", self.newline, self.lines(text, ""))
        } else {
            text.to_owned()
        }
    }

    fn indent(&self, at: u32) -> String {
        let line = &self.file.bytes[self.file.line_start(at) as usize..at as usize];
        line.iter().take_while(|byte| b" \t".contains(byte)).map(|&byte| char::from(byte)).collect()
    }

    /// Whether a line can be inserted above `at` so that it comes directly before it.
    fn starts_line(&self, at: u32) -> bool {
        let (above, line) =
            self.file.bytes[..at as usize].split_at(self.file.line_start(at) as usize);
        line.trim_ascii().is_empty() && !above.trim_ascii_end().ends_with(b"\\")
    }

    /// The start of the next line, if only blanks and a closed comment stand between.
    fn next_line(&self, at: u32) -> Option<u32> {
        let rest = &self.file.bytes[at as usize..];
        let length = line_ends(rest).next()? as usize - 1;
        let text = rest[..length].trim_ascii();
        let is_comment = (text.starts_with(b"//") && !text.ends_with(b"\\"))
            || (text.starts_with(b"/*") && comment_length(text) == Some(text.len()));
        (text.is_empty() || is_comment).then_some(at + length as u32 + 1)
    }
}

fn ends_in_else(stmt: &Stmt) -> bool {
    let mut last = None;
    Node::Stmt(stmt).each_child(&mut |child| {
        if let Node::Stmt(child) = child {
            last = Some(child);
        }
    });
    matches!(stmt.kind, StmtKind::If { otherwise: Some(_), .. })
        || (!matches!(stmt.kind, StmtKind::Block(_)) && last.is_some_and(ends_in_else))
}

/// The length of the whole lines of comments with which `text` begins.
fn leading_comment(text: &[u8]) -> usize {
    let (mut at, mut whole_lines) = (0, 0);
    loop {
        let rest = &text[at..];
        at += match rest {
            [b'\n' | b'\r', ..] if at == whole_lines => return whole_lines,
            [b' ' | b'\t', ..] | [b'\r', b'\n', ..] => 1,
            [b'\n' | b'\r', ..] => {
                whole_lines = at + 1;
                1
            }
            [b'/', b'*', ..] => match comment_length(rest) {
                Some(length) => length,
                None => return whole_lines,
            },
            [b'/', b'/', ..] => match line_ends(rest).next().map(|end| end as usize - 1) {
                Some(length) if !rest[..length].trim_ascii_end().ends_with(b"\\") => length,
                _ => return whole_lines,
            },
            _ => return whole_lines,
        };
    }
}

fn comment_length(text: &[u8]) -> Option<usize> {
    text[2..].windows(2).position(|pair| pair == b"*/").map(|at| at + 4)
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
