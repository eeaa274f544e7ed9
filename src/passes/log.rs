//! What was tried on each loop, for `--dump passes`.

use std::sync::{Mutex, PoisonError};

use itertools::Itertools;

use crate::source::Span;

/// The default one keeps nothing.
#[derive(Debug, Default)]
pub struct Log(Option<Mutex<Vec<(Span, String)>>>);

impl Log {
    pub fn kept() -> Log {
        Log(Some(Mutex::default()))
    }

    pub fn note(&self, pragma: Span, text: impl FnOnce() -> String) {
        if let Some(notes) = &self.0 {
            notes.lock().unwrap_or_else(PoisonError::into_inner).push((pragma, text()));
        }
    }

    /// Each loop's notes in their order. Planning repeats itself, and the notes do not.
    pub fn notes(&self) -> Vec<(Span, String)> {
        let all =
            self.0.iter().flat_map(|it| it.lock().unwrap_or_else(PoisonError::into_inner).clone());
        all.unique().sorted_by_key(|(pragma, _)| (pragma.file.0, pragma.start)).collect()
    }
}
