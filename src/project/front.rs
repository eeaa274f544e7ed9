//! Preprocesses and parses every unit, in parallel.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::compilers::{Configuration, Configurator};
use super::discover::Candidate;
use super::error::{Error, Result};
use super::read::Disk;
use super::{Layout, choices};
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::front::preprocess::{self, Flags, Inclusion, Unit};
use crate::front::syntax::{self, Tree};
use crate::front::toolchain::Compiler;
use crate::source::{FileId, Language, SourceMap, Span};

/// Watches the front end at work.
pub trait Observer: Sync {
    fn start(&self, units: usize);
    fn preprocessed(&self, unit: &Unit);
    fn parsed(&self) {}
}

/// What the output needs to know of a translation unit.
pub struct SourceUnit {
    pub file: FileId,
    pub language: Language,
    pub flags: Flags,
    pub compiler: Arc<Compiler>,
    pub headers: Vec<FileId>,
    pub inclusions: Vec<Inclusion>,
    pub uses_mpi: bool,
    pub pragmas: Vec<Span>,
    /// The pragmas that follow a skip comment.
    pub skipped: Vec<Span>,
}

impl SourceUnit {
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        std::iter::once(self.file).chain(self.headers.iter().copied())
    }
}

#[derive(Default)]
pub struct Front {
    pub units: Vec<SourceUnit>,
    pub trees: Vec<Tree>,
    pub diagnostics: Vec<Diagnostic>,
    pub unreadable: Vec<Error>,
}

struct Parsed {
    unit: SourceUnit,
    /// `None` if the preprocessor or clang found an error.
    tree: Option<Tree>,
    diagnostics: Vec<Diagnostic>,
}

/// A bad file stops the run only if it was asked for by name, or if no other is left.
pub fn read_all(
    candidates: &[Candidate],
    configurator: &Configurator,
    layout: &Layout,
    sources: &SourceMap,
    observer: &dyn Observer,
) -> Result<Front> {
    observer.start(candidates.len());
    let disk = Disk { layout, sources };
    let configure = |it: &Candidate| configurator.configure(it.language, it.command.as_ref());
    let configurations: Vec<_> = candidates.par_iter().map(configure).collect::<Result<_>>()?;
    let configured = candidates.par_iter().zip(configurations);
    let results: Vec<_> =
        configured.map(|(each, how)| read(each, how, configurator, &disk, observer)).collect();
    let included = included_by_others(results.iter().flatten().map(|parsed| &parsed.unit));
    let mut front = Front::default();
    for (candidate, result) in candidates.iter().zip(results) {
        match result {
            Ok(parsed) if candidate.command.is_none() && included.contains(&parsed.unit.file) => {}
            Ok(parsed) => front.add(parsed),
            Err(error) if candidate.is_named => return Err(error),
            Err(error) => front.unreadable.push(error),
        }
    }
    if front.unreadable.len() == candidates.len() {
        return Err(front.unreadable.swap_remove(0));
    }
    Ok(front)
}

impl Front {
    fn add(&mut self, parsed: Parsed) {
        self.diagnostics.extend(parsed.diagnostics);
        if let Some(tree) = parsed.tree {
            self.trees.push(tree);
            self.units.push(parsed.unit);
        }
    }
}

/// A `.c` file among these is not compiled by itself, unless the database says so.
pub fn included_by_others<'u>(units: impl IntoIterator<Item = &'u SourceUnit>) -> HashSet<FileId> {
    let others = |unit: &'u SourceUnit| unit.headers.iter().filter(|&&header| header != unit.file);
    units.into_iter().flat_map(others).copied().collect()
}

fn read(
    candidate: &Candidate,
    Configuration { language, flags, mut compiler, is_usual }: Configuration,
    configurator: &Configurator,
    disk: &Disk,
    observer: &dyn Observer,
) -> Result<Parsed> {
    let file = disk.load_unit(&candidate.path)?;
    let preprocess = |compiler: &Compiler| {
        preprocess::preprocess(file, language, &flags, compiler, disk.sources, disk)
    };
    let mut unit = preprocess(&compiler);
    if unit.lacks_mpi
        && is_usual
        && let Some(wrapper) = configurator.mpi_wrapper(language, &flags)
    {
        unit = preprocess(&wrapper);
        compiler = wrapper;
    }
    observer.preprocessed(&unit);
    if is_converted(&unit, disk.sources) {
        return Err(Error::AlreadyConverted(disk.layout.name(&candidate.path)));
    }
    let mut diagnostics = std::mem::take(&mut unit.diagnostics);
    diagnostics.extend(several_configurations(candidate, file));
    let summary = SourceUnit {
        file,
        language,
        flags,
        compiler,
        headers: unit.headers.clone(),
        inclusions: unit.inclusions.clone(),
        uses_mpi: unit.system_headers.iter().any(|header| &**header == "mpi.h"),
        pragmas: unit.pragmas.iter().map(|pragma| pragma.site).collect(),
        skipped: choices::skipped_by_comments(&unit, disk.sources, &mut diagnostics),
    };
    let is_sound = diagnostics.iter().all(|finding| finding.severity != Severity::Error);
    let parsed = is_sound.then(|| syntax::parse(unit, &summary.flags, &summary.compiler));
    observer.parsed();
    let tree = parsed.and_then(|it| it.map_err(|errors| diagnostics.extend(errors)).ok());
    Ok(Parsed { unit: summary, tree, diagnostics })
}

/// Converted code includes the runtime's header, and generated ones that it may have lost.
fn is_converted(unit: &Unit, sources: &SourceMap) -> bool {
    const HEADER: &str = "omp2gpu.h";
    let is_ours = |name: &str| name.ends_with(HEADER) || name.ends_with("_gpu_end.h");
    unit.missing_headers.iter().any(|header| is_ours(header))
        || unit.headers.iter().any(|&header| sources.file(header).path.ends_with(HEADER))
}

fn several_configurations(candidate: &Candidate, file: FileId) -> Option<Diagnostic> {
    let count = candidate.configurations;
    (count > 1).then(|| {
        let message = format!("this file is compiled in {count} configurations; the first is used");
        let start = Span { file, start: 0, end: 0 };
        Diagnostic::warning(&codes::project::SEVERAL_CONFIGURATIONS, start, message)
    })
}
