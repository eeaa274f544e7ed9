//! `check` and `diff`, which change nothing.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::arguments::{Check, CheckFormat, Diff, Stage};
use super::{Result, Status, console, load};
use crate::back::Target;
use crate::front::preprocess::Unit;
use crate::project::{self, Observer, Output, Placement, Project, Request};
use crate::report::{self, Report, check, json, patch, sarif, style};
use crate::source::FileId;

pub fn check(arguments: &Check) -> Result<Status> {
    let request = arguments.inputs.request()?;
    let target = request.target.unwrap_or(Target::Opencl);
    if let Some(stage) = arguments.dump {
        return dump(request, target, stage);
    }
    let project = Project::load(request, Placement::Mirror, &load::progress())?;
    let translation = project.translate(target)?;
    let report = Report::new(&project, &translation);
    match arguments.format {
        CheckFormat::Text if arguments.verbose => console::print(&check::details(&report))?,
        CheckFormat::Text => console::print(&check::overview(&report))?,
        CheckFormat::Json => console::print_json(&json::check(&report))?,
        CheckFormat::Sarif => console::print_json(&sarif::check(&report))?,
    }
    console::tell(&check::problems_with_files(&report));
    Ok(arguments.inputs.status(&report))
}

pub fn diff(arguments: &Diff) -> Result<Status> {
    let (project, target) = arguments.inputs.load(Placement::Mirror)?;
    let translation = project.translate(target)?;
    let report = Report::new(&project, &translation);
    console::tell(&check::warnings(&report));
    if arguments.patch {
        let output = Output::converted(&project, &translation, target)?;
        console::print_bytes(&patch::render(&output, project.layout.root())?)?;
    } else if let Some(path) = &arguments.html {
        let root = project.layout.name(project.layout.root());
        let page = report::html::page(&Report::seen_from(&root, &project, &translation))?;
        project::replace(path, page.as_bytes())?;
        console::print(&format!(
            "{}\nWrote {}.\n",
            check::headline(&report),
            style::shell_word(path)
        ))?;
    } else {
        let regions = report::diff::text(&report, console::width());
        console::print(&format!("{regions}{}\n", check::headline(&report)))?;
    }
    Ok(arguments.inputs.status(&report))
}

fn dump(request: Request, target: Target, stage: Stage) -> Result<Status> {
    let recorder = Recorder((stage == Stage::Preprocess).then(Mutex::default));
    // One thread numbers the files in the same way every time.
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(super::STACK_BYTES).build()?;
    let project = pool.install(|| Project::load(request, Placement::Mirror, &recorder))?;
    let result = match stage {
        Stage::Preprocess => recorder.into_units(),
        Stage::Sema => serde_json::to_value(&project.program)?,
        Stage::Passes => return dump_passes(&project, target),
        Stage::Translate => serde_json::to_value(project.translate(target)?)?,
    };
    let name = |file: FileId| (file.0, project.sources.file(file).path.display().to_string());
    let files: BTreeMap<_, _> =
        project.units.iter().flat_map(|unit| unit.files()).map(name).collect();
    console::print_json(
        &json!({"version": env!("CARGO_PKG_VERSION"), "files": files, "result": result}),
    )?;
    Ok(if project.has_bad_input() { Status::BadInput } else { Status::Done })
}

/// Keeps the preprocessed units, if they are wanted; the parser consumes them.
struct Recorder(Option<Mutex<Vec<Value>>>);

impl Recorder {
    fn into_units(self) -> Value {
        self.0.and_then(|units| units.into_inner().ok()).unwrap_or_default().into()
    }
}

impl Observer for Recorder {
    fn start(&self, _units: usize) {}

    fn preprocessed(&self, unit: &Unit) {
        if let Some(Ok(mut units)) = self.0.as_ref().map(Mutex::lock) {
            units.extend(serde_json::to_value(unit));
        }
    }
}

fn dump_passes(project: &Project, target: Target) -> Result<Status> {
    let log = crate::passes::Log::kept();
    project.translate_with_log(target, &log)?;
    for (pragma, note) in log.notes() {
        let file = project.sources.file(pragma.file);
        console::print(&format!(
            "== {}:{}: {note}\n",
            file.path.display(),
            file.line(pragma.start)
        ))?;
    }
    Ok(if project.has_bad_input() { Status::BadInput } else { Status::Done })
}
