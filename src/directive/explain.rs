//! Shows how a directive splits, for the `explain` command.

use serde::Serialize;

use crate::diagnostic::{Diagnostic, codes};
use crate::source::{SourceMap, Span};

/// Serialises as the list of its leaves.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Explanation {
    pub leaves: Vec<ExplainedLeaf>,
}

#[derive(Debug, Serialize)]
pub struct ExplainedLeaf {
    pub leaf: &'static str,
    pub clauses: Vec<String>,
    /// One for each clause.
    pub reasons: Vec<String>,
    /// It shares out one loop nest with the other leaves so marked.
    pub composite: bool,
}

/// Splits the directive in `text`, which is added to `sources` so that an error can show it.
pub fn explain(text: &str, sources: &SourceMap) -> Result<Explanation, Diagnostic> {
    let file = sources.add("<directive>".into(), text.into());
    let span = Span { file, start: 0, end: text.len() as u32 };
    Err(Diagnostic::error(&codes::directive::UNKNOWN_DIRECTIVE, span, "unknown directive"))
}
