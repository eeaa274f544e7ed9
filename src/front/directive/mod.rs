//! Turns an OpenMP pragma into leaf constructs with their clauses.

mod argument;
mod clause;
mod explain;
mod leaf;
mod legality;
mod list;
mod name;
mod rule;
mod shape;
mod split;
mod subject;
#[cfg(test)]
mod tests;
mod text;
mod types;

pub use crate::ir::LeafKind;
pub use clause::ClauseKind;
pub use explain::{ExplainedLeaf, Explanation, explain};
pub use rule::Rule;
pub use text::Text;
pub use types::*;

use crate::diagnostic::Diagnostic;
use crate::front::preprocess::Pragma;

/// Whether the pragma is one for [`parse`]: it begins with `omp` or `omp2gpu`.
pub fn is_directive(pragma: &Pragma) -> bool {
    pragma.tokens.first().is_some_and(|first| matches!(&*first.text, b"omp" | b"omp2gpu"))
}

/// Parses a directive and places each clause on its leaves.
///
/// `counter` names the counter of the associated loop, if that is declared before the loop.
/// It matters only to `linear`, and never to the leaves or the association.
pub fn parse(pragma: &Pragma, counter: Option<&[u8]>) -> Result<Directive, Diagnostic> {
    let text = Text(pragma);
    let (name, name_end) = name::read(text)?;
    let parts = shape::parts(text)?;
    // Each word of the name is a part, as is `omp`.
    let (words, written) = parts.split_at(name_end.min(parts.len()));
    let clause = |part: &shape::Part| {
        argument::clause(text, name, legality::clause_kind(text, name, part.tokens.start)?, part)
    };
    let clauses = written.iter().map(clause).collect::<Result<Vec<_>, _>>()?;
    let subject = words.last().map(|last| subject::read(text, name, last, &clauses)).transpose()?;
    let leaves = split::leaves(text, name, &clauses, counter)?;
    legality::check(text, &leaves, name_end)?;
    Ok(Directive {
        name: name.spelling,
        association: name::association(text, name.leaves[name.leaves.len() - 1], name_end),
        composite: name.composite(),
        subject: subject.unwrap_or_default(),
        leaves,
        clauses,
    })
}

/// What a pragma that [`parse`] rejects was probably meant to be.
pub fn guess(pragma: &Pragma) -> Option<Guess> {
    name::guess(Text(pragma))
}
