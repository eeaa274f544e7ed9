//! What the runtime found when it ran each loop on both sides.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;

use super::rows::{LoopRow, Report};
use super::style::{self, GOOD, count, paint};

const LOOPS_SHOWN: usize = 10;

/// The lines that `runtime/core/verify/findings.c` writes, from all ranks.
pub struct Findings(Vec<Line>);

#[derive(Deserialize)]
struct Line {
    /// Without its folder.
    file: String,
    line: u32,
    /// The loop's runs on the device so far.
    runs: usize,
    #[serde(flatten)]
    event: Event,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Tally {
        compared: usize,
    },
    Poisoned {
        array: String,
    },
    Output(Number),
    /// It follows an output that differs, if the two sides did not start alike.
    Input(Number),
}

#[derive(Deserialize)]
struct Number {
    likeness: Likeness,
    array: String,
    row: Option<i64>,
    element: Option<i64>,
    member: String,
    item: Option<i64>,
    on_host: String,
    on_device: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Likeness {
    Rounding,
    Order,
    Differs,
}

impl Findings {
    /// A line that a crash cut short is left out.
    pub fn read(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        Findings(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// The arrays whose stale numbers were replaced, each with the first loop that wrote it.
    pub fn poisoned(&self) -> Vec<(String, String)> {
        let all = self.0.iter().filter_map(|line| match &line.event {
            Event::Poisoned { array } => Some((array.clone(), line.to_string())),
            _ => None,
        });
        all.unique_by(|(array, _)| array.clone()).collect()
    }

    pub fn differ(&self) -> bool {
        self.outputs(Likeness::Differs).next().is_some()
    }

    /// Whether something was compared, and no difference was found.
    fn agree(&self) -> bool {
        !self.differ() && self.tallies().values().any(|(_, compared)| *compared > 0)
    }

    pub fn text(&self, report: &Report) -> String {
        match self.outputs(Likeness::Differs).next() {
            Some((line, number)) => self.difference(line, number),
            None => self.agreement() + &self.gaps(report) + &self.excuses(),
        }
    }

    fn outputs(&self, likeness: Likeness) -> impl Iterator<Item = (&Line, &Number)> {
        self.0.iter().filter_map(move |line| match &line.event {
            Event::Output(number) if number.likeness == likeness => Some((line, number)),
            _ => None,
        })
    }

    /// The runs and the compared runs of each loop.
    fn tallies(&self) -> HashMap<(&str, u32), (usize, usize)> {
        let tallies = self.0.iter().filter_map(|line| match line.event {
            Event::Tally { compared } => Some((line.place(), (line.runs, compared))),
            _ => None,
        });
        tallies.into_grouping_map().reduce(|a, _, b| (a.0 + b.0, a.1 + b.1))
    }

    fn difference(&self, line: &Line, number: &Number) -> String {
        let heading = format!("The kernel of {line} differs from its loop, in run {}.", line.runs);
        let stale = self.0.iter().find_map(|other| match &other.event {
            Event::Input(number) if other.place() == line.place() => Some(number),
            _ => None,
        });
        let cause = match stale {
            Some(input) => format!(
                "The device's data was out of date before the loop:\n{}\
                 A copy is missing: the host changed it without omp2gpu_host_writes or its kin.\n",
                input.values()
            ),
            None => "Both had the same data. If the loop has a race, mend that; --tolerance \
                     allows more rounding.\n"
                .into(),
        };
        super::verdict::failure(&heading, number.values() + &cause)
    }

    fn agreement(&self) -> String {
        if !self.agree() {
            return String::new();
        }
        let tallies = self.tallies().into_values().filter(|(_, compared)| *compared > 0);
        let (runs, compared): (Vec<_>, Vec<_>) = tallies.unzip();
        format!(
            "{}: {}, in {} of {}.\n",
            paint(GOOD.bold(), "The kernels agree with their loops"),
            count(runs.len(), "loop"),
            compared.iter().sum::<usize>(),
            count(runs.iter().sum(), "run")
        )
    }

    fn gaps(&self, report: &Report) -> String {
        let tallies = self.tallies();
        let has_kernel = |row: &&LoopRow| row.device().is_some_and(|it| !it.kernel_text.is_empty());
        let gap = |row: &LoopRow| {
            let name = Path::new(&row.place.file).file_name()?.to_str()?;
            let fused = || tallies.get(&(name, row.device()?.fused_at? as _));
            let reason = match tallies.get(&(name, row.place.line)).or_else(fused) {
                None => "did not run on the device",
                Some((_, 0)) => "wrote no number that its threads share",
                Some(_) => return None,
            };
            Some(format!("{} {reason}", row.place))
        };
        let gaps = report.loops.iter().filter(has_kernel).filter_map(gap).collect_vec();
        list(&format!("the kernels of {} were not compared", count(gaps.len(), "loop")), &gaps)
    }

    fn excuses(&self) -> String {
        let excuses = [
            (
                Likeness::Rounding,
                "differ beyond the tolerance, but rounding moves them as far on the CPU",
            ),
            (Likeness::Order, "differ, but they may depend on the order of the iterations"),
        ];
        let describe = |(likeness, excuse): (Likeness, &str)| {
            let found = self.outputs(likeness).unique_by(|(line, _)| line.place());
            let lines = found.map(|(line, number)| {
                let Number { on_host, on_device, .. } = number;
                format!("{line}: {number} is {on_host} on the CPU, {on_device} on the device")
            });
            list(&format!("these numbers {excuse}"), &lines.collect_vec())
        };
        excuses.map(describe).concat()
    }
}

fn list(title: &str, lines: &[String]) -> String {
    let rest = lines.len().checked_sub(LOOPS_SHOWN).filter(|rest| *rest > 0);
    let shown = lines.iter().take(LOOPS_SHOWN).cloned();
    let mut shown = shown.chain(rest.map(|rest| format!("and {rest} more")));
    let text = style::warning(format!("{title}:\n    {}", shown.join("\n    ")));
    if lines.is_empty() { String::new() } else { text }
}

impl Line {
    fn place(&self) -> (&str, u32) {
        (&self.file, self.line)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl Number {
    fn values(&self) -> String {
        format!("    {self}\n    CPU:    {}\n    device: {}\n", self.on_host, self.on_device)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let row = self.row.map(|row| format!(", row {row}"));
        let element = self.element.map(|element| format!(", index {element}"));
        let item = self.item.map(|item| format!("[{item}]")).unwrap_or_default();
        let member = (!self.member.is_empty()).then(|| format!(", member {}{item}", self.member));
        write!(out, "`{}`{}", self.array, [row, element, member].iter().flatten().format(""))
    }
}
