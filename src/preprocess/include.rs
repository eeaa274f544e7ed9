//! Finds, opens and closes the texts that a unit is made of.

use std::mem;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::directives::{Directive, Test};
use super::driver::{Preprocessor, Step};
use super::lexer::{Fault, Lexed, Lexeme, lex, spell};
use super::limits::{MAX_FILE_BYTES, MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_TOKENS};
use super::symbol::Symbol;
use super::system;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::preprocess as codes;
use crate::source::{FileId, SourceFile, Span};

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
    File { id: FileId, source: Arc<SourceFile>, include_dir: Option<usize> },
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

struct HeaderName {
    path: PathBuf,
    is_quoted: bool,
}

enum Header {
    File { id: FileId, include_dir: Option<usize> },
    System(&'static str, Arc<Lexed>),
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
        match self.find_header(&name, directive == Directive::IncludeNext) {
            Some(Header::File { id, include_dir }) => {
                if directive != Directive::IncludeNext {
                    self.note_inclusion(operands, name, id);
                }
                self.include_file(id, include_dir, directive == Directive::Import)?;
            }
            Some(Header::System(name, lexed)) => self.include_system(name, lexed),
            None => self.note_missing(&name, "was not found"),
        }
        Ok(())
    }

    pub fn has_include(&mut self, operand: &[Lexeme], is_next: bool) -> Step<bool> {
        let name = self.header_name(operand)?;
        let is_found = self.find_header(&name, is_next).is_some();
        if !is_found && !name.is_quoted {
            self.note_missing(&name, "is taken to be absent, but the compiler may find it");
        }
        Ok(is_found)
    }

    fn header_name(&mut self, operands: &[Lexeme]) -> Step<HeaderName> {
        let expanded = self.expand_list(operands)?;
        let first = expanded.first().map_or(&b""[..], |first| self.symbols.text(first.symbol));
        let text = if first == b"<" { &spell(&expanded, &self.symbols) } else { first };
        match text {
            [b'"', path @ .., b'"'] | [b'<', path @ .., b'>'] if !path.is_empty() => {
                Ok(HeaderName { path: path_of(path), is_quoted: text[0] == b'"' })
            }
            _ => self.malformed("a header is expected, as \"name\" or <name>"),
        }
    }

    fn find_header(&self, name: &HeaderName, is_next: bool) -> Option<Header> {
        let system = name.path.to_str().and_then(system::header);
        let system = system.map(|(name, lexed)| Header::System(name, lexed));
        let Provider::File { source, include_dir, .. } = &self.frame.provider else {
            return system;
        };
        let is_next = is_next && !self.includers.is_empty();
        let is_near = (name.is_quoted && !is_next) || name.path.is_absolute();
        let beside = source.path.parent().filter(|_| is_near).map(|folder| (None, folder));
        let passed = include_dir.filter(|_| is_next).map_or(0, |index| index + 1);
        let searched = self.flags.include_dirs.iter().enumerate().skip(passed);
        let searched = searched.map(|(index, folder)| (Some(index), folder.as_path()));
        // As in gcc, `-I` does not make the system's own folder a user's.
        let searched = searched.filter(|(_, folder)| *folder != Path::new("/usr/include"));
        let found = beside.into_iter().chain(searched).find_map(|(include_dir, folder)| {
            let id = self.loader.load(&normalize(&folder.join(&name.path)))?;
            Some((id, include_dir))
        });
        let found = found.filter(|&(id, _)| !self.is_mpi_library(name, id));
        found.map(|(id, include_dir)| Header::File { id, include_dir }).or(system)
    }

    /// Every real MPI has the profiling interface, and a program's own serial stubs do not.
    fn is_mpi_library(&self, name: &HeaderName, file: FileId) -> bool {
        name.path == Path::new("mpi.h")
            && self.sources.file(file).bytes.windows(5).any(|word| word == b"PMPI_")
    }

    fn include_file(&mut self, id: FileId, include_dir: Option<usize>, only_once: bool) -> Step {
        if only_once {
            self.includes.read_once.insert(id);
        }
        match self.includes.files.get(&id) {
            Some(_) if self.includes.read_once.contains(&id) => return Ok(()),
            Some(&(_, Some(guard))) if self.macros.is_defined(guard) => {
                let basis = self.macros.basis_of_definedness(guard, &mut self.reliance);
                self.reliance.rely(basis);
                return Ok(());
            }
            Some(_) => {}
            None => self.unit.headers.push(id),
        }
        let frame = self.open_file(id, include_dir)?;
        self.includers.push(mem::replace(&mut self.frame, frame));
        Ok(())
    }

    fn include_system(&mut self, name: &str, lexed: Arc<Lexed>) {
        let is_new = !self.unit.system_headers.iter().any(|known| **known == *name);
        if is_new {
            self.unit.system_headers.push(name.into());
        }
        if is_new || system::is_read_each_time(name) {
            let frame = Frame::new(lexed, Provider::System, self.conditionals.len());
            self.includers.push(mem::replace(&mut self.frame, frame));
        }
    }

    fn note_inclusion(&mut self, operands: &[Lexeme], name: HeaderName, file: FileId) {
        let Some(includer) = self.frame.file() else { return };
        let operand = operands.iter().map(|lexeme| lexeme.span(includer)).reduce(Span::to);
        let HeaderName { path: name, is_quoted } = name;
        let inclusion = operand.map(|operand| super::Inclusion { operand, name, is_quoted, file });
        self.unit.inclusions.extend(inclusion);
    }

    fn note_missing(&mut self, name: &HeaderName, what: &str) {
        let name: Arc<str> = name.path.to_string_lossy().into();
        if self.includes.missing.insert(Arc::clone(&name)) {
            let message = format!("the header `{name}` {what}");
            self.report(Diagnostic::warning(&codes::MISSING_HEADER, self.place, message));
            self.unit.missing_headers.push(name);
        }
    }

    pub fn open_file(&mut self, id: FileId, include_dir: Option<usize>) -> Step<Frame> {
        let source = self.sources.file(id);
        let lexed = match self.includes.files.get(&id) {
            Some((lexed, _)) => Arc::clone(lexed),
            None => self.lex_file(id, &source)?,
        };
        self.charge_unit(lexed.lexemes.len() + lexed.comments.len())?;
        let provider = Provider::File { id, source, include_dir };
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
        if let Some(file) = self.frame.file() {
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

/// Removes `.` and `name/..` without asking the disk, so that one file has one path.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}
