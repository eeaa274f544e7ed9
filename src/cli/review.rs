//! `review`: accept or skip the converted loops one by one.

use std::collections::HashSet;
use std::io;

use super::arguments::Review;
use super::{Result, Status, console};
use crate::project::{Decision, Placement, Project};
use crate::report::diff::{self, Comparison};
use crate::report::style::{BOLD, PLAIN, paint};
use crate::report::{Report, check};
use crate::source::Span;
use crate::translate::{LoopReport, Outcome, Translation};

pub fn review(arguments: &Review) -> Result<Status> {
    let (mut project, target) = arguments.inputs.load(Placement::Mirror)?;
    if arguments.again {
        project.forget_decisions();
    }
    let mut translation = project.translate(target)?;
    let mut answered = HashSet::new();
    while let Some((index, open)) = next_open(&project, &translation, &answered) {
        let Some(decision) = ask(&project, &translation, index, open.pragma)? else { break };
        answered.insert(open.pragma);
        let file = project.decide(open, decision)?;
        console::print(&paint(PLAIN, format!("Saved in {}.\n\n", file.display())))?;
        if decision == Decision::Skip {
            let before = std::mem::replace(&mut translation, project.translate(target)?);
            show_new_accesses(
                &Report::new(&project, &before),
                &Report::new(&project, &translation),
            )?;
        }
    }
    let report = Report::new(&project, &translation);
    let closing = "Every command follows the saved choices; `review --again` asks anew.";
    console::print(&format!("{}\n{closing}\n", check::headline(&report)))?;
    Ok(arguments.inputs.status(&report))
}

fn next_open<'t>(
    project: &Project,
    translation: &'t Translation,
    answered: &HashSet<Span>,
) -> Option<(usize, &'t LoopReport)> {
    translation.all_loops().enumerate().find(|(_, each)| {
        matches!(each.outcome, Outcome::Device(_))
            && !answered.contains(&each.pragma)
            && project.decision(each).is_none()
    })
}

/// `None` if the user quits.
fn ask(
    project: &Project,
    translation: &Translation,
    index: usize,
    pragma: Span,
) -> Result<Option<Decision>> {
    let report = Report::new(project, translation);
    let comparison = Comparison::new(pragma.file, &translation.edits, &project.sources);
    for row in report.all_loops().filter(|row| row.report.pragma == pragma).take(1) {
        console::print(&diff::region(row, &comparison, &project.sources, console::width()))?;
    }
    let question = format!(
        "Loop {} of {}: [a]ccept, [s]kip or [q]uit? ",
        index + 1,
        report.all_loops().count()
    );
    loop {
        console::print(&paint(BOLD, &question))?;
        let Some(answer) = io::stdin().lines().next().transpose()? else { return Ok(None) };
        match answer.trim().to_lowercase().as_str() {
            "a" | "accept" | "y" | "yes" => return Ok(Some(Decision::Accept)),
            "s" | "skip" | "n" | "no" => return Ok(Some(Decision::Skip)),
            "q" | "quit" => return Ok(None),
            _ => {}
        }
    }
}

/// A loop left on the CPU is host code, which may pull data back.
fn show_new_accesses(before: &Report, after: &Report) -> Result<()> {
    let added = after.host_accesses.iter().filter(|access| !before.host_accesses.contains(access));
    let lines = added.map(|access| format!("{} {access}", access.place));
    console::print(&check::section(
        "With that loop on the CPU, data also moves for:",
        lines.collect(),
    ))
}
