//! Files as bytes, and positions in them.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, RwLock};

use path_clean::PathClean;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct FileId(pub u32);

/// The bytes `start..end` of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`; just `self` if they lie in different files.
    pub fn to(self, last: Span) -> Span {
        if self.file == last.file { Span { end: last.end.max(self.end), ..self } } else { self }
    }

    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    line_starts: Vec<u32>,
}

impl SourceFile {
    /// The line of a byte offset, counted from 1.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The offset at which the line holding `offset` begins.
    pub fn line_start(&self, offset: u32) -> u32 {
        self.line_starts[self.line(offset) as usize - 1]
    }

    /// How its first line ends.
    pub fn newline(&self) -> &'static str {
        match self.line_starts.get(1).map(|&end| &self.bytes[..end as usize]) {
            Some([.., b'\r', b'\n']) => "\r\n",
            Some([.., b'\r']) => "\r",
            _ => "\n",
        }
    }
}

/// The offset after each line break. As in compilers, a carriage return alone is one.
pub fn line_ends(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let is_break = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    (0..bytes.len()).filter(is_break).map(|at| at as u32 + 1)
}

/// Every file that a run has read. Units are preprocessed in parallel, so ids depend on timing:
/// output is ordered by path, never by id.
#[derive(Debug, Default)]
pub struct SourceMap {
    inner: RwLock<Files>,
}

#[derive(Debug, Default)]
struct Files {
    files: Vec<Arc<SourceFile>>,
    by_path: HashMap<PathBuf, FileId>,
}

impl SourceMap {
    /// Adds a file, or returns the id that `path` already has.
    pub fn add(&self, path: PathBuf, bytes: Vec<u8>) -> FileId {
        let line_starts = std::iter::once(0).chain(line_ends(&bytes)).collect();
        let mut inner = self.inner.write().unwrap_or_else(|poisoned| poisoned.into_inner());
        let next = FileId(inner.files.len() as u32);
        let id = *inner.by_path.entry(path.clone()).or_insert(next);
        if id == next {
            inner.files.push(Arc::new(SourceFile { path, bytes, line_starts }));
        }
        id
    }

    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.read().by_path.get(path).copied()
    }

    pub fn file(&self, id: FileId) -> Arc<SourceFile> {
        Arc::clone(&self.read().files[id.0 as usize])
    }

    pub fn line(&self, span: Span) -> u32 {
        self.file(span.file).line(span.start)
    }

    /// The bytes of a span as text, for messages and comments.
    pub fn text(&self, span: Span) -> String {
        String::from_utf8_lossy(&self.file(span.file).bytes[span.range()]).into_owned()
    }

    fn read(&self) -> std::sync::RwLockReadGuard<'_, Files> {
        self.inner.read().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Language {
    C,
    Cxx,
}

/// Removes `.` and `..`. Symbolic links keep their names unless a `..` leads out of one.
pub fn resolve(path: &Path) -> PathBuf {
    let clean = path.clean();
    if !path.components().any(|part| part == Component::ParentDir) {
        return clean;
    }
    match path.canonicalize() {
        Ok(real) if clean.canonicalize().ok().as_ref() != Some(&real) => real,
        _ => clean,
    }
}
