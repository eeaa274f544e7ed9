//! Traces refusals back to what went wrong while the files were read.

use super::Project;
use crate::diagnostic::codes::{loops, preprocess, syntax};
use crate::translate::{Outcome, Translation};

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
