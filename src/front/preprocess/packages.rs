//! Tells a large C++ library from the user's own headers where `-I` names both alike.
//!
//! Eigen and Boost have no code to edit, and clang alone reads them much faster. So templates are
//! counted by the folder that they come from, and the unit starts again without one that has too many.

use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use super::driver::{Preprocessor, Step};
use super::limits::{MAX_INPUT_TEMPLATES, MAX_OUTSIDE_TEMPLATES};
use super::search::{Found, HeaderName};
use crate::source::{FileId, Language};

/// A package is a folder of headers that belong together, or a lone header.
#[derive(Default)]
pub struct Packages {
    /// Those that were too large in an earlier attempt.
    unread: Vec<PathBuf>,
    /// The one that has ended this attempt.
    pub too_large: Option<PathBuf>,
    of_file: FxHashMap<FileId, PathBuf>,
    templates: FxHashMap<PathBuf, usize>,
}

impl Packages {
    pub fn without(unread: Vec<PathBuf>) -> Self {
        Packages { unread, ..Packages::default() }
    }

    pub fn leaves_unread(&self, header: &Path) -> bool {
        self.unread.iter().any(|package| header.starts_with(package))
    }
}

impl Preprocessor<'_> {
    /// Counts the templates of a header of the user's that is about to be read.
    pub fn weigh(&mut self, file: FileId, name: &HeaderName, found: &Found) -> Step {
        if self.unit.language == Language::C || self.packages.of_file.contains_key(&file) {
            return Ok(());
        }
        let is_input = self.loader.is_input(&found.path);
        let package = self.package_of(name, found, is_input);
        let source = self.sources.file(file);
        let lines = source.bytes.split(|&byte| byte == b'\n');
        let count = self.packages.templates.entry(package.clone()).or_default();
        *count += lines.filter(|line| line.trim_ascii_start().starts_with(b"template")).count();
        let limit = if is_input { MAX_INPUT_TEMPLATES } else { MAX_OUTSIDE_TEMPLATES };
        if *count > limit {
            self.packages.too_large = Some(package);
            return self.past_limit("templates in one library", limit);
        }
        self.packages.of_file.insert(file, package);
        Ok(())
    }

    fn package_of(&self, name: &HeaderName, found: &Found, is_input: bool) -> PathBuf {
        let includers = self.frame.file().and_then(|file| self.packages.of_file.get(&file));
        let is_inside = |package: &&PathBuf| self.loader.absolute(&found.path).starts_with(package);
        if let Some(package) = includers.filter(is_inside) {
            return package.clone();
        }
        let named =
            name.path.components().rev().take_while(|it| matches!(it, Component::Normal(_)));
        let levels = match named.count() {
            1 if !is_input && found.folder.is_some() => 1,
            _ if name.path.is_absolute() => 0,
            count => count.saturating_sub(1),
        };
        self.loader.absolute(found.path.ancestors().nth(levels).unwrap_or(&found.path))
    }
}
