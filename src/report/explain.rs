//! What a diagnostic code means, and how a directive splits.

use itertools::Itertools;

use super::style::{BOLD, DIM, PLAIN, paint};
use crate::diagnostic::{Code, codes};
use crate::front::directive::{ExplainedLeaf, Explanation};

pub fn code(code: &Code) -> String {
    let heading = paint(BOLD, format!("{}: {}", code.id, code.title));
    format!("{heading}\n\n{}\n\n{} {}\n", code.explanation, paint(BOLD, "Remedy:"), code.remedy)
}

/// The page `docs/diagnostics.md`.
pub fn all_codes() -> String {
    let sections = codes::all().sorted_by_key(|code| code.id).map(|code| {
        let Code { id, title, explanation, remedy } = code;
        format!("\n## {id}: {title}\n\n{explanation}\n\n**Remedy:** {remedy}\n")
    });
    let opening = "# Diagnostics\n\n`omp2gpu explain CODE` prints one of these entries. \
                   This page is the output of `omp2gpu explain --all`.\n";
    opening.to_owned() + &sections.collect::<String>()
}

pub fn directive(explanation: &Explanation) -> String {
    let clauses = explanation.leaves.iter().flat_map(|leaf| &leaf.clauses);
    let width = clauses.map(|clause| clause.chars().count()).max().unwrap_or_default();
    explanation.leaves.iter().map(|each| leaf(each, width)).collect()
}

fn leaf(leaf: &ExplainedLeaf, width: usize) -> String {
    let note = if leaf.composite { " (composite: shares one loop nest)" } else { "" };
    let clauses = leaf.clauses.iter().zip(&leaf.reasons).map(|(clause, reason)| {
        format!("    {}  {}\n", paint(PLAIN, format!("{clause:width$}")), paint(DIM, reason))
    });
    format!("{}{note}\n{}", paint(BOLD, leaf.leaf), clauses.collect::<String>())
}
