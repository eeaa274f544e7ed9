//! Finds a directive's name, or the name that was probably meant.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;

use super::text::{Text, slips, suggestion};
use super::{Association, ClauseKind, Guess, LeafKind, TokenRange};
use crate::diagnostic::{Diagnostic, codes::directive as codes};

/// Each word is a leaf.
pub(super) const COMPOUNDS: [&str; 36] = [
    "distribute parallel for",
    "distribute parallel for simd",
    "distribute simd",
    "for simd",
    "masked taskloop",
    "masked taskloop simd",
    "master taskloop",
    "master taskloop simd",
    "parallel for",
    "parallel for simd",
    "parallel loop",
    "parallel masked",
    "parallel masked taskloop",
    "parallel masked taskloop simd",
    "parallel master",
    "parallel master taskloop",
    "parallel master taskloop simd",
    "parallel sections",
    "target loop",
    "target parallel",
    "target parallel for",
    "target parallel for simd",
    "target parallel loop",
    "target simd",
    "target teams",
    "target teams distribute",
    "target teams distribute parallel for",
    "target teams distribute parallel for simd",
    "target teams distribute simd",
    "target teams loop",
    "taskloop simd",
    "teams distribute",
    "teams distribute parallel for",
    "teams distribute parallel for simd",
    "teams distribute simd",
    "teams loop",
];

const MAX_WORDS: usize = 6;

pub(super) struct Name {
    pub spelling: &'static str,
    pub leaves: Vec<LeafKind>,
}

static NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| {
    let leaf = |word| LeafKind::ALL.iter().copied().find(|leaf| leaf.name() == word);
    let compound = |spelling: &'static str| Name {
        spelling,
        leaves: spelling.split(' ').filter_map(leaf).collect(),
    };
    let single = |&leaf: &LeafKind| Name { spelling: leaf.name(), leaves: vec![leaf] };
    LeafKind::ALL.iter().map(single).chain(COMPOUNDS.map(compound)).collect()
});

/// The name of a directive, and the index of the token after it.
pub(super) fn read(text: Text) -> Result<(&'static Name, usize), Diagnostic> {
    let exact = longest(text, 1);
    let end = exact.map_or(1, |(_, end)| end);
    match exact {
        Some((name, _)) if !text.is_word(end) || name.takes(&text.token(end)) => Ok((name, end)),
        _ => match (nearest(text, end), exact) {
            (Some((meant, end)), _) => Err(misspelt(text, end, meant)),
            (None, Some((name, _))) => check_not_combined(text, name, end).map(|()| (name, end)),
            (None, None) => Err(unknown(text)),
        },
    }
}

pub(super) fn guess(text: Text) -> Option<Guess> {
    let (leaves, end) = match read(text) {
        Ok((name, end)) => (name.leaves.clone(), end),
        Err(_) => {
            let exact_end = longest(text, 1).map_or(1, |(_, end)| end);
            let meant = nearest(text, exact_end).map(|(name, end)| (name.leaves.clone(), end));
            meant.unwrap_or_else(|| chained(text))
        }
    };
    Some(Guess { association: association(text, *leaves.last()?, end), leaves })
}

/// The name that is exactly these tokens.
pub(super) fn exactly(text: Text, tokens: &TokenRange) -> Option<&'static Name> {
    longest(text, tokens.start).filter(|&(_, end)| end == tokens.end).map(|(name, _)| name)
}

pub(super) fn spelt(spelling: &str) -> Option<&'static Name> {
    NAMES.iter().find(|name| name.spelling == spelling)
}

/// What a directive that ends in the leaf `innermost` applies to; its name ends at `end`.
pub(super) fn association(text: Text, innermost: LeafKind, end: usize) -> Association {
    let mentions = |word| (end..text.0.tokens.len()).any(|at| text.is(at, word));
    match innermost {
        LeafKind::Ordered if mentions("depend") || mentions("doacross") => Association::StandAlone,
        LeafKind::Error if mentions("execution") => Association::StandAlone,
        LeafKind::DeclareTarget if !mentions("(") => Association::Begin,
        leaf => leaf.usual_association(),
    }
}

impl Name {
    /// A composite runs from the first leaf that takes a loop to the end.
    pub fn composite(&self) -> Option<Range<usize>> {
        let takes_loop = |leaf: &LeafKind| leaf.usual_association() == Association::LoopNest;
        let first = self.leaves.iter().position(takes_loop)?;
        Some(first..self.leaves.len()).filter(|leaves| leaves.len() > 1)
    }

    /// Where `part` lies among the leaves.
    pub fn find(&self, part: &Name) -> Option<Range<usize>> {
        let start = self.leaves.windows(part.leaves.len()).position(|run| run == part.leaves)?;
        Some(start..start + part.leaves.len())
    }

    pub fn permits(&self, clause: ClauseKind) -> bool {
        self.leaves.iter().any(|leaf| leaf.permits(clause))
    }

    fn takes(&self, word: &str) -> bool {
        ClauseKind::named(word).is_some_and(|clause| self.permits(clause))
    }
}

/// The names that may follow the pragma's first word.
fn names(text: Text) -> impl Iterator<Item = &'static Name> {
    let is_hint = text.is(0, "omp2gpu");
    NAMES.iter().filter(move |name| name.leaves[0].is_hint() == is_hint)
}

/// Each run of words from `start` on, shortest first, with the index after it.
fn phrases(text: Text, start: usize) -> impl Iterator<Item = (String, usize)> {
    let words = (start..start + MAX_WORDS).take_while(move |&at| text.is_word(at));
    words.map(move |last| (text.spell(&(start..last + 1)), last + 1))
}

fn longest(text: Text, start: usize) -> Option<(&'static Name, usize)> {
    let matches = phrases(text, start).filter_map(|(phrase, end)| {
        // OpenMP 6.0 writes `target_data` for `target data`, but not `parallel_for`.
        let spaced = phrase.replace('_', " ");
        let fits = |name: &&Name| {
            name.spelling == phrase || (name.leaves.len() == 1 && name.spelling == spaced)
        };
        Some((names(text).find(fits)?, end))
    });
    matches.last()
}

/// The name that the words most resemble, if it reaches past `exact_end`.
fn nearest(text: Text, exact_end: usize) -> Option<(&'static Name, usize)> {
    // A word with parentheses after a valid name is a clause, however it is spelt.
    let is_name = |end: usize| end > exact_end && (exact_end == 1 || !text.is(end, "("));
    let candidates = phrases(text, 1).filter(|&(_, end)| is_name(end));
    let scored = candidates.flat_map(|(phrase, end)| {
        names(text).filter_map(move |name| Some((distance(&phrase, name.spelling)?, name, end)))
    });
    let longer = scored.filter(|&(_, name, _)| name.spelling != text.spell(&(1..exact_end)));
    let best = longer.min_by_key(|&(distance, _, end)| (Reverse(end), distance));
    best.map(|(_, name, end)| (name, end))
}

/// Allows for slips within words, for words run together or out of order, and for Fortran's `do`.
fn distance(phrase: &str, name: &str) -> Option<usize> {
    let written = phrase.split([' ', '_']).map(|word| if word == "do" { "for" } else { word });
    let (written, known) = (written.collect_vec(), name.split([' ', '_']).collect_vec());
    if written.concat() == known.concat() || written.iter().sorted().eq(known.iter().sorted()) {
        return Some(0);
    }
    let pairs = (written.len() == known.len()).then(|| written.iter().zip(&known))?;
    pairs.map(|(written, known)| slips(written, known)).sum()
}

/// The leaves of all the names that follow one another.
fn chained(text: Text) -> (Vec<LeafKind>, usize) {
    let (mut leaves, mut end) = (Vec::new(), 1);
    while let Some((name, next)) = longest(text, end).filter(|&(_, next)| !text.is(next, "(")) {
        leaves.extend(&name.leaves);
        end = next;
        if leaves.len() >= MAX_WORDS {
            break;
        }
    }
    (leaves, end)
}

fn check_not_combined(text: Text, outer: &Name, start: usize) -> Result<(), Diagnostic> {
    let inner = longest(text, start).filter(|&(_, end)| !text.is(end, "("));
    // After a loop directive, `ordered` is a misplaced clause.
    let Some((inner, end)) = inner.filter(|(inner, _)| inner.leaves != [LeafKind::Ordered]) else {
        return Ok(());
    };
    let (outer, inner) = (outer.spelling, inner.spelling);
    let message = format!("`{outer}` and `{inner}` make no compound directive of OpenMP 5.2");
    Err(text.problem(&codes::UNKNOWN_COMPOUND, &(1..end), message))
}

fn misspelt(text: Text, end: usize, meant: &Name) -> Diagnostic {
    let message = format!("unknown directive `{}`", text.spell(&(1..end)));
    text.problem(&codes::UNKNOWN_DIRECTIVE, &(1..end), message)
        .with_help(format!("Did you mean `{}`?", meant.spelling))
}

fn unknown(text: Text) -> Diagnostic {
    if !text.is_word(1) {
        let message = format!("`{}` is not followed by the name of a directive", text.token(0));
        return text.problem(&codes::UNKNOWN_DIRECTIVE, &(0..1), message);
    }
    let word = text.token(1);
    let problem =
        text.problem(&codes::UNKNOWN_DIRECTIVE, &(1..2), format!("unknown directive `{word}`"));
    let spellings = names(text).map(|name| name.spelling);
    let begins_alike = |spelling: &&str| spelling.split(' ').next() == Some(&word);
    let related =
        spellings.filter(|name| text.is(0, "omp2gpu") || begins_alike(name)).collect_vec();
    if related.is_empty() { problem } else { problem.with_help(suggestion(&word, &related)) }
}
