//! Traces refusals back to causes that the stage which made them could not see.

use std::collections::HashSet;

use super::Project;
use crate::diagnostic::codes::{loops, preprocess, syntax, transfer};
use crate::translate::{LoopReport, Outcome, Translation};

impl Project {
    /// Code that is not understood in a file that lacks a header most likely needs that header.
    pub(super) fn blame_missing_headers(&self, translation: &mut Translation) {
        let missing = self.diagnostics.iter().filter(|it| it.code == &preprocess::MISSING_HEADER);
        let symptoms = [
            &loops::NOT_UNDERSTOOD,
            &loops::UNSUPPORTED_TYPE,
            &syntax::UNREAD_DIRECTIVE,
            &syntax::UNRESOLVED_CLAUSE,
        ];
        for report in &mut translation.loops {
            let Outcome::Host(refusal) = &mut report.outcome else { continue };
            let holds = |unit: &&super::SourceUnit, wanted| unit.files().any(|file| file == wanted);
            let units = self.units.iter().filter(|unit| holds(unit, report.pragma.file));
            let mut causes = missing.clone().filter(|_| symptoms.contains(&refusal.code));
            if let Some(cause) =
                causes.find(|it| units.clone().any(|unit| holds(&unit, it.span.file)))
            {
                let remedy = cause.remedy();
                refusal.help =
                    Some(format!("The likely cause is that {}. {remedy}", cause.message));
            }
        }
    }
}

/// A loop that is called from a parallel loop on the CPU can move once that one is serial.
pub(super) fn blame_outer_loops(translation: &mut Translation) {
    let is_refused = |it: &&LoopReport| matches!(it.outcome, Outcome::Host(_));
    let refused: HashSet<_> =
        translation.loops.iter().filter(is_refused).map(|it| it.pragma).collect();
    for report in &mut translation.loops {
        if let Outcome::Host(refusal) = &mut report.outcome
            && refusal.code == &transfer::CONCURRENT_HOST
            && refusal.related.iter().any(|(cause, _)| refused.contains(cause))
        {
            refusal.message =
                "the threads of a parallel loop on the CPU reach this loop at once".into();
            refusal.help = Some(
                "Remove the pragma of that outer loop, so that one thread calls the inner one."
                    .into(),
            );
        }
    }
}
