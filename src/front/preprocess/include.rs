//! Finds, opens and closes the texts that a unit is made of.

use std::mem;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::Author;
use super::directives::{Directive, Test};
use super::driver::{Preprocessor, Step};
use super::lexer::{Fault, Lexed, Lexeme, lex, spell};
use super::limits::{MAX_FILE_BYTES, MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_TOKENS};
use super::search::{Found, HeaderName, Kind};
use super::symbol::Symbol;
use super::system;
use crate::diagnostic::codes::preprocess as codes;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::{FileId, Language, SourceFile, Span};

/// A text that is being read.
pub struct Frame {
    pub lexed: Arc<Lexed>,
    pub next: usize,
    pub provider: Provider,
    /// How many conditionals were open when it began.
    pub outer_conditionals: usize,
    /// The path and the change to line numbers that `#line` has set.
    pub presumed_path: PathBuf,
    pub line_shift: i64,
    next_comment: usize,
}

pub enum Provider {
    /// `folder` is the place in the search at which it was found.
    File {
        id: FileId,
        source: Arc<SourceFile>,
        folder: Option<usize>,
        is_library: bool,
    },
    /// A built-in header.
    System,
    Flag,
}

impl Frame {
    pub fn new(lexed: Arc<Lexed>, provider: Provider, outer_conditionals: usize) -> Self {
        let presumed_path = match &provider {
            Provider::File { source, .. } => source.path.clone(),
            _ => PathBuf::new(),
        };
        let (next, line_shift, next_comment) = (0, 0, 0);
        Frame { lexed, next, provider, outer_conditionals, presumed_path, line_shift, next_comment }
    }

    pub fn peek(&self) -> Option<&Lexeme> {
        self.lexed.lexemes.get(self.next)
    }

    pub fn file(&self) -> Option<FileId> {
        match self.provider {
            Provider::File { id, .. } => Some(id),
            _ => None,
        }
    }

    pub fn is_library(&self) -> bool {
        matches!(self.provider, Provider::File { is_library: true, .. })
    }

    pub fn is_users(&self) -> bool {
        matches!(self.provider, Provider::File { is_library: false, .. })
    }

    pub fn presumed_line(&self, offset: u32) -> i64 {
        match &self.provider {
            Provider::File { source, .. } => i64::from(source.line(offset)) + self.line_shift,
            _ => 0,
        }
    }

    /// The comments not yet taken that lie before the last lexeme read, or all at the end.
    pub fn take_comments(&mut self) -> &[Range<u32>] {
        let last_read = self.lexed.lexemes[..self.next].last().filter(|_| self.peek().is_some());
        let limit = last_read.map_or(u32::MAX, |lexeme| lexeme.start);
        let end = self.lexed.comments.partition_point(|comment| comment.start < limit);
        &self.lexed.comments[mem::replace(&mut self.next_comment, end)..end]
    }
}

#[derive(Default)]
pub struct Includes {
    /// The lexemes of each file read so far, and the macro of its include guard.
    files: FxHashMap<FileId, (Arc<Lexed>, Option<Symbol>)>,
    pub read_once: FxHashSet<FileId>,
    missing: FxHashSet<Arc<str>>,
    count: usize,
}

impl Includes {
    pub fn has_guard(&self, file: FileId) -> bool {
        self.files.get(&file).is_some_and(|(_, guard)| guard.is_some())
    }
}

impl Preprocessor<'_> {
    pub fn include(&mut self, directive: Directive, operands: &[Lexeme]) -> Step {
        self.code_passed += 1;
        self.includes.count += 1;
        if self.includes.count > MAX_INCLUDES {
            return self.past_limit("includes in a unit", MAX_INCLUDES);
        }
        if self.includers.len() >= MAX_INCLUDE_DEPTH {
            return self.past_limit("includes within one another", MAX_INCLUDE_DEPTH);
        }
        let name = self.header_name(operands)?;
        let Some(found) = self.find_header(&name, directive == Directive::IncludeNext) else {
            // Without a compiler to ask, clang looks in its own folders.
            let may_exist = name.path.to_str().and_then(system::header).is_some()
                || self.compiler.program.is_none() && !name.is_quoted;
            if may_exist && !matches!(self.frame.provider, Provider::System) {
                self.note_foreign(&name.path);
            }
            self.include_stand_in(&name);
            return Ok(());
        };
        match found.kind {
            Kind::User(id) => {
                self.weigh(id, &name, &found)?;
                self.pass_code();
                if directive != Directive::IncludeNext && self.frame.is_users() {
                    self.note_inclusion(operands, name, id);
                }
                self.include_file(id, &found, directive == Directive::Import)?;
            }
            Kind::Library(id) => self.include_file(id, &found, directive == Directive::Import)?,
            Kind::Standard | Kind::Unread => self.include_surveyed(&name, &found),
        }
        Ok(())
    }

    pub fn has_include(&mut self, operand: &[Lexeme], is_next: bool) -> Step<bool> {
        let name = self.header_name(operand)?;
        let is_assumed = self.compiler.program.is_none();
        let has_stand_in = || name.path.to_str().and_then(system::header).is_some();
        Ok(self.find_header(&name, is_next).is_some() || is_assumed && has_stand_in())
    }

    pub fn is_users_header(&self, name: &HeaderName) -> bool {
        self.find_header(name, false).is_some_and(|found| matches!(found.kind, Kind::User(_)))
    }

    /// Whether the operands of a skipped `#include` name a header in brackets that is not the user's.
    pub fn names_foreign_header(&self, operands: &[Lexeme]) -> bool {
        let text = spell(operands, &self.symbols);
        let [b'<', path @ .., b'>'] = &text[..] else { return false };
        !self.is_users_header(&HeaderName { path: path_of(path), is_quoted: false })
    }

    pub fn header_name(&mut self, operands: &[Lexeme]) -> Step<HeaderName> {
        // A name such as `<linux/limits.h>` is one token to the compiler, and has no macros in it.
        let is_plain = operands.first().is_some_and(|first| !first.is_identifier());
        let expanded = if is_plain { operands.to_vec() } else { self.expand_list(operands)? };
        let first = expanded.first().map_or(&b""[..], |first| self.symbols.text(first.symbol));
        let text = if first == b"<" { &spell(&expanded, &self.symbols) } else { first };
        match text {
            [b'"', path @ .., b'"'] | [b'<', path @ .., b'>'] if !path.is_empty() => {
                Ok(HeaderName { path: path_of(path), is_quoted: text[0] == b'"' })
            }
            _ => self.malformed("a header is expected, as \"name\" or <name>"),
        }
    }

    fn include_file(&mut self, id: FileId, found: &Found, only_once: bool) -> Step {
        let is_library = found.kind == Kind::Library(id);
        if only_once {
            self.includes.read_once.insert(id);
        }
        match self.includes.files.get(&id) {
            Some(_) if self.includes.read_once.contains(&id) => return Ok(()),
            Some(&(_, Some(guard))) if self.macros.is_defined(guard) => {
                if !is_library {
                    let basis = self.macros.basis_of_definedness(guard, &mut self.reliance);
                    self.reliance.rely(basis);
                }
                return Ok(());
            }
            Some(_) => {}
            None if is_library => self.unit.library_headers.push(id),
            None => self.unit.headers.push(id),
        }
        let frame = self.open_file(id, found.folder, is_library)?;
        self.includers.push(mem::replace(&mut self.frame, frame));
        Ok(())
    }

    /// Takes the macros of a header that the compiler reads.
    fn include_surveyed(&mut self, name: &HeaderName, found: &Found) {
        let is_on_system_path = self.chain.is_system(found.folder);
        let folders =
            self.flags.include_dirs.iter().filter(|_| !is_on_system_path).cloned().collect();
        let header =
            &if is_on_system_path { name.path.clone() } else { self.loader.absolute(&found.path) };
        self.note_foreign(header);
        let Some(survey) = self.survey(header, folders) else { return self.include_stand_in(name) };
        let own = (found.kind == Kind::Standard).then(|| name.path.to_string_lossy().into());
        if own.is_none() && self.loader.is_input(&found.path) {
            let what = "is of a C++ library, whose own loops are not converted";
            self.note_missing(name, &codes::UNREAD_HEADER, what);
        }
        for header in own.iter().chain(&survey.headers) {
            match system::header(header).filter(|_| system::replaces(header)) {
                Some((header, lexed)) => self.read_stand_in(header, lexed),
                None if self.note_system_header(header) && self.adds_overloads(header) => {
                    self.pass_code()
                }
                None => {}
            }
        }
    }

    /// Leaves a header for clang to read. MPI's is replaced by the built-in one.
    fn note_foreign(&mut self, header: &std::path::Path) {
        let directive = format!("#include <{}>\n", header.display());
        let is_known = self.unit.foreign_headers.iter().any(|it| it.lines.contains(&directive));
        if self.unit.language == Language::C || is_known || header.ends_with("mpi.h") {
            return;
        }
        let (mut lines, mut undoing) = (String::new(), String::new());
        for (symbol, entry) in self.macros.entries() {
            let definition = entry
                .definition
                .as_ref()
                .filter(|it| matches!(it.author, Author::User | Author::Library));
            if let Some(body) = definition.and_then(|it| it.plain_body()) {
                let (name, body) = (self.symbols.name(symbol), spell(&body, &self.symbols));
                lines += &format!("#define {name} {}\n", String::from_utf8_lossy(&body));
                undoing += &format!("#undef {name}\n");
            }
        }
        let (before, lines) = (self.unit.tokens.len(), lines + &directive + &undoing);
        self.unit.foreign_headers.push(super::ForeignHeader { before, lines });
    }

    /// These put overloads in C++'s global namespace, so it matters whether they are included.
    fn adds_overloads(&self, header: &str) -> bool {
        self.unit.language == Language::Cxx
            && (header == "math.h" || header == "stdlib.h" && self.symbols.has(b"abs"))
    }

    /// For a header that the compiler does not have.
    fn include_stand_in(&mut self, name: &HeaderName) {
        let is_nested = matches!(self.frame.provider, Provider::System);
        match name.path.to_str().and_then(system::header) {
            Some((header, _)) if is_nested && self.compiler.program.is_some() => {
                _ = self.survey(header.as_ref(), Vec::new());
            }
            Some((header, lexed)) => {
                self.unit.lacks_mpi |= header == "mpi.h";
                self.read_stand_in(header, lexed);
            }
            None => self.note_missing(name, &codes::MISSING_HEADER, "was not found"),
        }
    }

    fn read_stand_in(&mut self, name: &str, lexed: Arc<Lexed>) {
        if self.note_system_header(name) || system::is_read_each_time(name) {
            let frame = Frame::new(lexed, Provider::System, self.conditionals.len());
            self.includers.push(mem::replace(&mut self.frame, frame));
        }
    }

    /// Whether it is new.
    fn note_system_header(&mut self, name: &str) -> bool {
        let is_new = !self.unit.system_headers.iter().any(|known| **known == *name);
        if is_new {
            self.unit.system_headers.push(name.into());
        }
        is_new
    }

    fn note_inclusion(&mut self, operands: &[Lexeme], name: HeaderName, file: FileId) {
        let Some(includer) = self.frame.file() else { return };
        let operand = operands.iter().map(|lexeme| lexeme.span(includer)).reduce(Span::to);
        let HeaderName { path: name, is_quoted } = name;
        let inclusion = operand.map(|operand| {
            let lexemes = &self.frame.lexed.lexemes;
            let earlier = &lexemes[..lexemes.partition_point(|it| it.start < operand.start)];
            let start =
                earlier.iter().rfind(|it| it.starts_line).map_or(operand.start, |it| it.start);
            super::Inclusion { operand, line: Span { start, ..operand }, name, is_quoted, file }
        });
        self.unit.inclusions.extend(inclusion);
    }

    fn note_missing(&mut self, name: &HeaderName, code: &'static Code, what: &str) {
        let name: Arc<str> = name.path.to_string_lossy().into();
        if self.includes.missing.insert(Arc::clone(&name)) {
            let message = format!("the header `{name}` {what}");
            self.report(Diagnostic::warning(code, self.place, message));
            self.unit.missing_headers.push(name);
        }
    }

    pub fn open_file(
        &mut self,
        id: FileId,
        folder: Option<usize>,
        is_library: bool,
    ) -> Step<Frame> {
        let source = self.sources.file(id);
        let lexed = match self.includes.files.get(&id) {
            Some((lexed, _)) => Arc::clone(lexed),
            None => self.lex_file(id, &source)?,
        };
        self.charge_unit(lexed.lexemes.len() + lexed.comments.len())?;
        let provider = Provider::File { id, source, folder, is_library };
        Ok(Frame::new(lexed, provider, self.conditionals.len()))
    }

    fn lex_file(&mut self, file: FileId, source: &SourceFile) -> Step<Arc<Lexed>> {
        if source.bytes.len() > MAX_FILE_BYTES {
            return self.past_limit("bytes in this file", MAX_FILE_BYTES);
        }
        let lexed = Arc::new(lex(&source.bytes, self.unit.language, &mut self.symbols));
        if let Some((fault, start)) = lexed.fault {
            self.place = Span { file, start, end: start + 1 };
            return match fault {
                Fault::OpenComment => self.fail(&codes::UNTERMINATED, "this comment never ends"),
                Fault::OpenRawString => self.fail(&codes::UNTERMINATED, "this string never ends"),
                Fault::TooManyTokens => self.past_limit("tokens in this file", MAX_TOKENS),
            };
        }
        self.adopt_new_names();
        if self.unit.semantics.replaces_trigraphs && has_trigraph(&source.bytes, &lexed) {
            self.unit.semantics.unfollowed.get_or_insert("with trigraphs, and has one".into());
        }
        let guard = self.include_guard(&lexed);
        // No build sets an include guard, so testing one assumes nothing.
        if let Some(guard) = guard.filter(|&guard| !self.macros.is_defined(guard)) {
            self.macros.entry(guard).is_set = true;
        }
        self.includes.files.insert(file, (Arc::clone(&lexed), guard));
        Ok(lexed)
    }

    /// The macro `G` of a file that is wrapped in `#ifndef G`, `#define G` and `#endif`.
    fn include_guard(&self, lexed: &Lexed) -> Option<Symbol> {
        let starts = lexed.lexemes.iter().enumerate().filter(|(_, first)| first.starts_directive());
        let lines = starts.map(|(at, _)| (at, lexed.line(at)));
        let mut lines = lines.map(|(at, line)| (at..at + line.len(), self.classify(line)));
        let (opening, (Directive::If(test), tested)) = lines.next()? else { return None };
        let guard = self.tested_for_absence(test, tested).filter(|_| opening.start == 0)?;
        let (_, (Directive::Define, [name, body @ ..])) = lines.next()? else { return None };
        let mut depth = 1;
        let (closing, (last, _)) = lines.find(|(_, (directive, _))| {
            depth += i32::from(matches!(directive, Directive::If(_)));
            depth -= i32::from(*directive == Directive::Endif);
            depth == 0 || (depth == 1 && matches!(directive, Directive::Elif(_) | Directive::Else))
        })?;
        // A file may also hold nothing but the default of a setting: `#define STEPS 1`.
        let words = self.symbols.name(guard);
        let is_marker = body.is_empty()
            || (spell(body, &self.symbols) == b"1"
                && words.split('_').any(|word| matches!(word, "H" | "HPP" | "INCLUDED")));
        let wraps_all = last == Directive::Endif && closing.end == lexed.lexemes.len();
        (name.symbol == guard && is_marker && wraps_all).then_some(guard)
    }

    fn tested_for_absence(&self, test: Test, operands: &[Lexeme]) -> Option<Symbol> {
        let words = operands.iter().map(|word| self.symbols.text(word.symbol)).collect::<Vec<_>>();
        let index = match (test, words.as_slice()) {
            (Test::Undefined, [_]) => 0,
            (Test::Expression, [b"!", b"defined", _]) => 2,
            (Test::Expression, [b"!", b"defined", b"(", _, b")"]) => 3,
            _ => return None,
        };
        Some(operands[index].symbol)
    }

    pub fn close_frame(&mut self) -> Step {
        self.keep_comments();
        if let Some(open) = self.conditionals[self.frame.outer_conditionals..].last() {
            self.place = open.opening;
            return self.fail(&codes::UNTERMINATED, "this conditional has no `#endif`");
        }
        Ok(())
    }

    /// Adds the comments passed since the last skipped branch to the unit.
    pub fn keep_comments(&mut self) {
        if let Some(file) = self.frame.file().filter(|_| self.frame.is_users()) {
            let comments = self.frame.take_comments().iter();
            self.unit.comments.extend(comments.map(|at| Span {
                file,
                start: at.start,
                end: at.end,
            }));
        }
    }
}

#[cfg(unix)]
pub fn path_of(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// In a comment, only the one for a backslash can matter.
fn has_trigraph(bytes: &[u8], lexed: &Lexed) -> bool {
    let is_in_comment = |at: usize| lexed.comments.iter().any(|it| it.contains(&(at as u32)));
    bytes.windows(3).enumerate().any(|(at, three)| match three {
        b"??/" => true,
        [b'?', b'?', last] => b"='()!<>-".contains(last) && !is_in_comment(at),
        _ => false,
    })
}
