//! Byte-range edits of the user's files.

use serde::Serialize;

use crate::source::Span;

/// Replaces `span`, which is empty for an insertion, by `text`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Edit {
    pub span: Span,
    pub text: Vec<u8>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Purpose {
    /// Launches the loop whose pragma stands at this span.
    Launch(Span),
    /// Keeps the host's and the device's data current.
    Transfer,
    /// Includes, guards and accessors.
    Support,
}

/// The file with its edits made. Edits at one position keep their order.
pub fn apply(original: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut ordered: Vec<&Edit> = edits.iter().collect();
    ordered.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let mut result = Vec::with_capacity(original.len());
    let mut copied = 0;
    for edit in ordered {
        let range = edit.span.range();
        result.extend_from_slice(&original[copied..range.start.max(copied)]);
        result.extend_from_slice(&edit.text);
        copied = copied.max(range.end);
    }
    result.extend_from_slice(&original[copied..]);
    result
}
