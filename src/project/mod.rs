//! Reads source trees, runs the translator over them, and writes the result.

mod build;
mod causes;
mod choices;
mod compilers;
mod database;
mod discover;
mod error;
mod front;
mod includes;
mod layout;
mod manifest;
mod output;
mod overrides;
mod read;
mod recover;
mod runtime;
mod settings;
mod write;

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::PathBuf;

use itertools::Itertools;

pub use build::{CMAKE_FILE, MAKEFILE, WRAP, is_nameable};
pub use choices::{Choices, Decision};
pub use error::{Error, Result, at};
pub use front::{Observer, SourceUnit};
pub use layout::{Layout, Placement};
pub use output::{Content, Output};
pub use overrides::write_templates;
pub use settings::{CompilerOptions, FloatingPoint, Request};
pub use write::{Written, replace, undo, undo_if_interrupted, undo_keeping_edits, write};

use crate::analysis::indirect;
use crate::back::Target;
use crate::diagnostic::{Diagnostic, Severity};
use crate::front::sema;
use crate::ir::Program;
use crate::kernel::ir::Rounding;
use crate::passes::Log;
use crate::source::{FileId, SourceMap};
use crate::translate::{self, Translation};

/// The inputs, read and linked.
pub struct Project {
    pub request: Request,
    pub layout: Layout,
    pub sources: SourceMap,
    pub program: Program,
    pub units: Vec<SourceUnit>,
    /// Every file among the inputs, source or not, as an absolute path.
    pub inputs: Vec<PathBuf>,
    /// The findings of the front end.
    pub diagnostics: Vec<Diagnostic>,
    /// Source files that could not be read at all.
    pub unreadable: Vec<Error>,
    /// Remarks on the inputs that point at no line.
    pub notices: Vec<String>,
    pub choices: Choices,
}

impl Project {
    pub fn load(request: Request, placement: Placement, observer: &dyn Observer) -> Result<Self> {
        let database = request.database.as_deref().map(database::read).transpose()?;
        let layout = Layout::new(&request, placement)?;
        let mut found = discover::discover(&request, &layout, database.as_ref())?;
        let sources = SourceMap::default();
        let configurator = compilers::Configurator::new(&request, &layout.absolute(".".as_ref()))?;
        let front = front::read_all(&found.candidates, &configurator, &layout, &sources, observer)?;
        found.notices.extend(configurator.into_notices());
        let (program, findings) =
            sema::analyse(front.trees, &sources, indirect::calls_in_constructs);
        Ok(Project {
            choices: Choices::load(layout.root())?,
            layout: layout.holding(&front.units, &sources),
            diagnostics: front.diagnostics.into_iter().chain(findings).collect(),
            units: front.units,
            unreadable: front.unreadable,
            inputs: found.files,
            notices: found.notices,
            request,
            sources,
            program,
        })
    }

    pub fn translate(&self, target: Target) -> Result<Translation> {
        self.translate_with_log(target, &Log::default())
    }

    pub fn translate_with_log(&self, target: Target, log: &Log) -> Result<Translation> {
        let options = translate::Options {
            target,
            rounding: self.rounding(),
            output_paths: self.output_paths(),
            included: front::included_by_others(&self.units),
            skipped: self.skipped(),
            log,
            keeps_serial_loops: self.request.keeps_serial_loops,
            has_random_streams: self.request.has_random_streams,
            shuffle: self.request.shuffle,
            templates: self
                .request
                .templates
                .as_deref()
                .map(overrides::templates)
                .transpose()?
                .unwrap_or_default(),
            own_kernels: overrides::kernels(self.layout.root(), target)?,
        };
        let mut translation = translate::translate(&self.program, &self.sources, &options)?;
        self.blame_missing_headers(&mut translation);
        causes::blame_outer_loops(&mut translation);
        Ok(translation)
    }

    fn rounding(&self) -> Rounding {
        match self.request.fp {
            Some(FloatingPoint::Strict) => Rounding::Strict,
            Some(FloatingPoint::Fused) => Rounding::Fused,
            None if self.original_fuses() => Rounding::Fused,
            None => Rounding::FusedIntoSums,
        }
    }

    /// Whether the flags of every unit let its compiler fuse a multiplication with an addition.
    fn original_fuses(&self) -> bool {
        self.program.units.iter().all(|unit| unit.semantics.fuses_multiply_add)
    }

    /// Whether some source file was unreadable or malformed.
    pub fn has_bad_input(&self) -> bool {
        !self.unreadable.is_empty() || self.errors().next().is_some()
    }

    /// The first malformed file among those that were asked for by name.
    pub fn malformed_named_file(&self) -> Option<PathBuf> {
        let path = |error: &Diagnostic| self.sources.file(error.span.file).path.clone();
        let is_named = |path: &PathBuf| self.request.paths.contains(&self.layout.absolute(path));
        let only_files = self.request.paths.iter().all(|path| path.is_file());
        self.errors().map(path).find(|path| only_files || self.units.is_empty() || is_named(path))
    }

    /// The stem of a single input file, or the name of the folder that holds the inputs.
    pub fn name(&self) -> &OsStr {
        let name = match &self.request.paths[..] {
            [only] if only.is_file() => only.file_stem(),
            _ => self.layout.root().file_name(),
        };
        name.unwrap_or("program".as_ref())
    }

    /// Where a file lies, seen from the top of the output folder.
    pub fn place(&self, file: FileId) -> PathBuf {
        self.layout.place(&self.sources.file(file).path)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|finding| finding.severity == Severity::Error)
    }

    fn output_paths(&self) -> HashMap<FileId, PathBuf> {
        let files = self.units.iter().flat_map(SourceUnit::files).unique();
        let placed = files.map(|file| (file, self.place(file)));
        placed.filter(|(_, path)| layout::stays_inside(path)).collect()
    }

    fn skipped(&self) -> HashSet<(FileId, u32)> {
        let by_comment = self.units.iter().flat_map(|unit| unit.skipped.iter().copied());
        let pragmas = by_comment.chain(self.choices.skipped(self));
        pragmas.map(|pragma| (pragma.file, self.sources.line(pragma))).collect()
    }
}
