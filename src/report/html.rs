//! A conversion as one page that needs no other file.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::diff::{Comparison, Pair};
use super::rows::{LoopRow, MovementRow, Report, Totals};
use super::{check, diagnostics};
use crate::project::Result;

const PAGE: &str = include_str!("../../templates/report/page.html");
const STYLE: &str = include_str!("../../templates/report/page.css");
const SCRIPT: &str = include_str!("../../templates/report/page.js");

#[derive(Serialize)]
struct Page<'r> {
    title: String,
    headline: String,
    problems: String,
    reasons: Vec<Reason>,
    folders: Vec<Folder>,
    files: Vec<File<'r>>,
    style: &'static str,
    script: &'static str,
}

#[derive(Serialize)]
struct Reason {
    id: &'static str,
    title: &'static str,
    count: usize,
}

#[derive(Serialize)]
struct Folder {
    name: String,
    /// Each file's index in [`Page::files`], and its name.
    files: Vec<Leaf>,
}

#[derive(Serialize)]
struct Leaf {
    index: usize,
    name: String,
    totals: Totals,
}

#[derive(Default, Serialize)]
struct File<'r> {
    name: String,
    events: Vec<Event>,
    cards: Vec<Card<'r>>,
}

/// A place where data must be current on one side.
#[derive(Serialize)]
struct Event {
    line: u32,
    side: &'static str,
    label: String,
    /// The arrays that are copied there if they are stale.
    arrays: String,
}

#[derive(Default, Serialize)]
struct Card<'r> {
    status: &'static str,
    code: &'static str,
    is_serial: bool,
    heading: String,
    mapping: &'r str,
    data: Vec<String>,
    diagnostic: String,
    pairs: &'r [Pair],
    kernel: &'r str,
}

pub fn page(report: &Report) -> Result<String> {
    let comparisons = Comparison::all(report);
    let files = files(report, &comparisons);
    let reasons = report.totals_by_reason().into_iter();
    let page = Page {
        title: report.project.name().to_string_lossy().into_owned(),
        headline: plain(&check::headline(report)),
        problems: plain(&check::findings(report)),
        reasons: reasons
            .map(|(code, count)| Reason { id: code.id, title: code.title, count })
            .collect(),
        folders: folders(report, &files),
        files,
        style: STYLE,
        script: SCRIPT,
    };
    Ok(tera::Tera::one_off(PAGE, &tera::Context::from_serialize(&page)?, true)?)
}

fn files<'r>(report: &'r Report, comparisons: &'r [Comparison]) -> Vec<File<'r>> {
    let sources = &report.project.sources;
    let mut files = BTreeMap::<String, File>::new();
    for row in report.all_loops() {
        let comparison = comparisons.iter().find(|each| each.file == row.report.pragma.file);
        let file = files.entry(row.place.file.clone()).or_default();
        file.cards.push(Card::of_loop(row, comparison, report));
        file.events.extend(row.device().map(|_| Event::of_kernel(row)));
    }
    for access in &report.host_accesses {
        files.entry(access.place.file.clone()).or_default().events.push(Event::of_access(access));
    }
    for comparison in comparisons {
        let file =
            files.entry(sources.file(comparison.file).path.display().to_string()).or_default();
        let changes = comparison.changes_outside_loops(report).into_iter();
        file.cards.extend(changes.map(|rows| Card::of_support(&comparison.pairs[rows])));
    }
    files.values_mut().for_each(|file| file.events.sort_by_key(|event| event.line));
    files.into_iter().map(|(name, file)| File { name, ..file }).collect()
}

fn folders(report: &Report, files: &[File]) -> Vec<Folder> {
    let totals = report.totals_by_file();
    let mut folders = BTreeMap::<&str, Vec<Leaf>>::new();
    for (index, file) in files.iter().enumerate() {
        let (folder, name) = file.name.rsplit_once('/').unwrap_or((".", &file.name));
        let totals = totals.get(file.name.as_str()).copied().unwrap_or_default();
        folders.entry(folder).or_default().push(Leaf { index, name: name.to_owned(), totals });
    }
    folders.into_iter().map(|(name, files)| Folder { name: name.to_owned(), files }).collect()
}

impl<'r> Card<'r> {
    fn of_loop(row: &LoopRow<'r>, comparison: Option<&'r Comparison>, report: &Report) -> Self {
        let sources = &report.project.sources;
        let pairs = comparison.filter(|_| row.device().is_some());
        Card {
            status: row.status(),
            code: row.refusal().map_or("", |refusal| refusal.code.id),
            is_serial: row.report.is_serial,
            heading: format!("Line {}, in {}", row.place.line, row.report.function),
            mapping: row.device().map_or("", |device| &device.mapping),
            data: row.data.iter().map(ToString::to_string).collect(),
            diagnostic: row
                .refusal()
                .map(|it| plain(&diagnostics::render(it, sources)))
                .unwrap_or_default(),
            pairs: pairs.map_or(&[], |all| &all.pairs[all.around(row.report.span, sources)]),
            kernel: row.device().map_or("", |device| &device.kernel_text),
        }
    }

    fn of_support(pairs: &'r [Pair]) -> Self {
        Card {
            status: "support",
            heading: "Support and data transfers".into(),
            pairs,
            ..Card::default()
        }
    }
}

impl Event {
    fn of_kernel(row: &LoopRow) -> Self {
        let names = |wanted: fn(&&MovementRow) -> bool| {
            row.data.iter().filter(wanted).map(|movement| &movement.array).unique().join(", ")
        };
        let written = names(|movement| movement.writes);
        let effect = if written.is_empty() { written } else { format!(" writes {written}") };
        let label = format!("kernel in {}{effect}", row.report.function);
        Event {
            line: row.place.line,
            side: "device",
            label,
            arrays: names(|movement| movement.reads),
        }
    }

    fn of_access(access: &MovementRow) -> Self {
        Event {
            line: access.place.line,
            side: "host",
            label: access.to_string(),
            arrays: access.array.clone(),
        }
    }
}

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string().trim_end().to_owned()
}
