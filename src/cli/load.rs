//! From the input options to a project, as every command that reads sources does it.

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish};

use super::arguments::{Inputs, quoted};
use super::{Error, Result, Status, console};
use crate::back::Target;
use crate::front::preprocess::{Flags, Unit};
use crate::project::{self, CompilerOptions, Observer, Placement, Project, Request};
use crate::report::{Report, diagnostics};
use crate::source::Language;

/// Fewer files are read before anyone could look at a bar.
const UNITS_WORTH_A_BAR: usize = 16;

impl Inputs {
    /// Loads a project that is to be converted, which takes a target and sound input.
    pub fn load(&self, placement: Placement) -> Result<(Project, Target)> {
        let request = self.request()?;
        let target = request.target.ok_or(Error::NoTarget)?;
        let project = Project::load(request, placement, &progress())?;
        if let Some(path) = project.malformed_named_file() {
            project
                .errors()
                .for_each(|error| console::tell(&diagnostics::render(error, &project.sources)));
            return Err(project::Error::Malformed(path).into());
        }
        Ok((project, target))
    }

    pub fn request(&self) -> Result<Request> {
        let request = Request {
            paths: self.paths.clone(),
            flags: Flags {
                include_dirs: self.include_dirs.clone(),
                macros: self.macros.clone(),
                ..Flags::default()
            },
            excludes: self.exclude.clone(),
            database: self.database.clone(),
            target: self.to,
            fp: self.fp,
            models: self.models.clone(),
            templates: self.templates.clone(),
            keeps_serial_loops: self.keep_serial_loops,
            has_random_streams: self.random_streams,
            shuffle: self.shuffle_rewrites,
            libraries: self.libraries.clone(),
            ..Request::default()
        };
        let search = |folder: &String| quoted(&format!("-L{folder}"));
        let options = CompilerOptions {
            cc: self.cc.clone(),
            cxx: self.cxx.clone(),
            flags: self.flags.clone(),
            cflags: self.cflags.clone(),
            cxxflags: self.cxxflags.clone(),
            ldflags: self.library_dirs.iter().map(search).chain(self.ldflags.clone()).collect(),
        };
        Ok(request.complete(options)?)
    }

    pub fn status(&self, report: &Report) -> Status {
        if report.project.has_bad_input() {
            Status::BadInput
        } else if self.strict && report.totals().host > 0 {
            Status::FellShort
        } else {
            Status::Done
        }
    }
}

pub fn target_name(target: Target) -> String {
    target.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

pub fn progress() -> ProgressBar {
    ProgressBar::hidden().with_finish(ProgressFinish::AndClear)
}

impl Observer for ProgressBar {
    fn start(&self, units: usize) {
        self.set_length(units as u64);
        if units >= UNITS_WORTH_A_BAR {
            self.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    fn preprocessed(&self, unit: &Unit) {
        // clang takes seconds for a file.
        if unit.language == Language::Cxx && self.is_hidden() {
            self.set_draw_target(ProgressDrawTarget::stderr());
            self.tick();
        }
    }

    fn parsed(&self) {
        self.inc(1);
    }
}
