//! The loops that the user keeps on the CPU, by a comment or in `review`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::error::{Result, invalid};
use super::{Project, manifest, settings, write};
use crate::diagnostic::{Diagnostic, codes};
use crate::front::preprocess::{Pragma, Unit};
use crate::ir::Node;
use crate::source::{SourceMap, Span};
use crate::translate::LoopReport;

pub const FILE_NAME: &str = "omp2gpu-review.toml";
const VERSION: u32 = 1;

/// The answers given in `review`, kept in the top folder of the inputs.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choices {
    version: u32,
    #[serde(default, rename = "loop")]
    loops: Vec<Choice>,
}

/// A loop is known by its text, so that a choice survives edits elsewhere in the file.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Choice {
    file: PathBuf,
    function: String,
    decision: Decision,
    /// The length of the text, from the pragma on.
    bytes: u32,
    sha256: String,
    /// How many loops with the same text come before it in the file.
    twins_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Accept,
    Skip,
}

impl Choices {
    pub(super) fn load(root: &Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        if path.exists() {
            return settings::read_toml(&path, VERSION);
        }
        Ok(Choices { version: VERSION, loops: Vec::new() })
    }

    pub(super) fn skipped(&self, project: &Project) -> impl Iterator<Item = Span> {
        let skips = self.loops.iter().filter(|choice| choice.decision == Decision::Skip);
        skips.filter_map(|choice| choice.pragma(project))
    }
}

impl Project {
    pub fn decision(&self, report: &LoopReport) -> Option<Decision> {
        self.find_choice(report).map(|index| self.choices.loops[index].decision)
    }

    /// Records a decision and saves all of them. Returns the file that holds them.
    pub fn decide(&mut self, report: &LoopReport, decision: Decision) -> Result<PathBuf> {
        match self.find_choice(report) {
            Some(index) => self.choices.loops[index].decision = decision,
            None => self.choices.loops.push(Choice::new(self, report, decision)),
        }
        let path = self.layout.name(&self.layout.root().join(FILE_NAME));
        let text = toml::to_string(&self.choices).map_err(invalid(&path))?;
        write::replace(&path, text.as_bytes())?;
        Ok(path)
    }

    /// Forgets the decisions on the files that were read; the next one saved makes that last.
    pub fn forget_decisions(&mut self) {
        let mut loops = std::mem::take(&mut self.choices.loops);
        loops.retain(|choice| self.pragmas_in(&choice.file).next().is_none());
        self.choices.loops = loops;
    }

    /// Tells of each skipped loop that has been edited or removed since the review.
    pub fn lapsed_choices(&self) -> impl Iterator<Item = String> {
        let is_read = |path: &Path| self.pragmas_in(path).next().is_some();
        let skips = self.choices.loops.iter().filter(|choice| choice.decision == Decision::Skip);
        skips.filter(move |skip| is_read(&skip.file) && skip.pragma(self).is_none()).map(|skip| {
            let (function, file) = (&skip.function, skip.file.display());
            format!("a loop of `{function}` in {file} that {FILE_NAME} skips has changed since, and is no longer skipped")
        })
    }

    fn find_choice(&self, report: &LoopReport) -> Option<usize> {
        self.choices.loops.iter().position(|choice| choice.pragma(self) == Some(report.pragma))
    }

    /// A loop stands for the pragma that it may lack.
    fn pragmas_in(&self, path: &Path) -> impl Iterator<Item = Span> + use<> {
        let file = self.sources.find(&self.layout.name(&self.layout.root().join(path)));
        let pragmas = self.units.iter().flat_map(|unit| unit.pragmas.iter().copied());
        let mut all = pragmas.filter(|pragma| Some(pragma.file) == file).collect_vec();
        let definitions = self.program.functions.iter().filter_map(|it| it.definition.as_ref());
        for definition in definitions.filter(|it| Some(it.body.span().file) == file) {
            let body = Node::Stmt(&definition.body);
            body.each_stmt(|stmt| all.extend(stmt.is_loop().then(|| stmt.span())));
        }
        all.into_iter().sorted().dedup()
    }
}

impl Choice {
    fn new(project: &Project, report: &LoopReport, decision: Decision) -> Self {
        let text = report.pragma.to(report.span);
        let source = project.sources.file(text.file);
        let absolute = project.layout.absolute(&source.path);
        let mut choice = Choice {
            file: super::layout::relative(&absolute, project.layout.root()),
            function: report.function.clone(),
            decision,
            bytes: text.end - text.start,
            sha256: manifest::digest(&source.bytes[text.range()]),
            twins_before: 0,
        };
        choice.twins_before = choice.twins(project).filter(|&twin| twin < report.pragma).count();
        choice
    }

    fn pragma(&self, project: &Project) -> Option<Span> {
        self.twins(project).nth(self.twins_before)
    }

    fn twins(&self, project: &Project) -> impl Iterator<Item = Span> {
        project.pragmas_in(&self.file).filter(|pragma| {
            let text = Span { end: pragma.start.saturating_add(self.bytes), ..*pragma };
            let source = project.sources.file(pragma.file);
            source.bytes.get(text.range()).is_some_and(|text| manifest::digest(text) == self.sha256)
        })
    }
}

/// The pragmas and `for` loops in the line below a comment that begins with `omp2gpu: skip`.
/// `#pragma omp2gpu skip` is listed too, as a serial loop after it starts there.
pub fn skipped_by_comments(
    unit: &Unit,
    sources: &SourceMap,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Span> {
    let is_skip = |pragma: &&Pragma| {
        pragma.tokens.iter().take(2).map(|token| &*token.text).eq([&b"omp2gpu"[..], b"skip"])
    };
    let mut skipped = unit.pragmas.iter().filter(is_skip).map(|pragma| pragma.site).collect_vec();
    for &comment in unit.comments.iter().filter(|&&comment| says_skip(comment, sources)) {
        let source = sources.file(comment.file);
        let below = source.line(comment.end - 1) + 1;
        let is_below = |site: &Span| site.file == comment.file && source.line(site.start) == below;
        let loops = unit.tokens.iter().filter(|token| &*token.text == b"for").map(|it| it.site);
        match unit.pragmas.iter().map(|pragma| pragma.site).chain(loops).find(is_below) {
            Some(pragma) => skipped.push(pragma),
            None => {
                let message =
                    "the next line holds no active pragma and no `for`, so nothing is skipped";
                diagnostics.push(Diagnostic::warning(
                    &codes::project::STRAY_SKIP,
                    comment,
                    message,
                ));
            }
        }
    }
    skipped
}

fn says_skip(comment: Span, sources: &SourceMap) -> bool {
    let source = sources.file(comment.file);
    let words = source.bytes[comment.range()].get(2..).unwrap_or_default().trim_ascii_start();
    words.strip_prefix(b"omp2gpu:").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"skip"))
}
