//! Findings as coded messages. `report` renders them.

pub mod codes;

use serde::Serialize;

use crate::source::Span;

/// One kind of finding. `explain` and the diagnostics page are printed from these.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Code {
    /// Stable, such as `OG301`.
    pub id: &'static str,
    /// Names the pattern found, never the remedy.
    pub title: &'static str,
    /// Why it matters.
    pub explanation: &'static str,
    /// What the user can do about it.
    pub remedy: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Severity {
    Note,
    Warning,
    /// The file cannot be converted at all.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub code: &'static Code,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// Other places that take part, each with a short label.
    pub related: Vec<(Span, String)>,
    /// A remedy for this very place, shown instead of the code's own.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn warning(code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Warning, message.into());
        Diagnostic { code, severity, span, message, related: Vec::new(), help: None }
    }

    pub fn error(code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Error, ..Self::warning(code, span, message) }
    }

    pub fn note(code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Note, ..Self::warning(code, span, message) }
    }

    pub fn with_related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn remedy(&self) -> &str {
        self.help.as_deref().unwrap_or(self.code.remedy)
    }
}
