//! Turns an OpenMP pragma into leaf constructs with their clauses.

mod clause;
mod explain;
mod leaf;
mod rule;
mod types;

pub use clause::ClauseKind;
pub use explain::{ExplainedLeaf, Explanation, explain};
pub use leaf::LeafKind;
pub use rule::Rule;
pub use types::*;

use crate::diagnostic::{Diagnostic, codes};
use crate::preprocess::Pragma;

/// Whether the pragma is one for [`parse`]: it begins with `omp` or `omp2gpu`.
pub fn is_directive(pragma: &Pragma) -> bool {
    pragma.tokens.first().is_some_and(|first| matches!(&*first.text, b"omp" | b"omp2gpu"))
}

/// Parses a directive and places each clause on its leaves.
///
/// `counter` names the counter of the associated loop, if that is declared before the loop.
/// It matters only to `linear`, and never to the leaves or the association.
pub fn parse(pragma: &Pragma, _counter: Option<&[u8]>) -> Result<Directive, Diagnostic> {
    Err(Diagnostic::warning(&codes::directive::UNKNOWN_DIRECTIVE, pragma.site, "unknown directive"))
}

/// What a pragma that [`parse`] rejects was probably meant to be.
pub fn guess(_pragma: &Pragma) -> Option<Guess> {
    None
}
