//! What further runs of the original show about the numbers that it prints.
//!
//! A race moves numbers just as rounding or a process's id does, and need not show in every run. So
//! only runs with one thread can excuse a number.

use std::collections::HashSet;

use itertools::Itertools;

use super::text::{Line, Number, Pattern, Stream};

/// A number may differ by this many times what another rounding does to it.
const MARGIN: f64 = 4.0;
/// The same, for a number that is all rounding error and so may fall anywhere near its size.
const MARGIN_OF_NOISE: f64 = 16.0;
/// Rounding error moves a number in both directions. A count of steps that flips does so in one.
const MOST_LOPSIDED: f64 = 256.0;
/// How far to look for a line in a run that has more or fewer.
const REACH: usize = 200;

/// Runs are given as all of their streams.
#[derive(Default)]
pub struct Evidence {
    /// Two runs with one thread.
    pub serial: Option<[Vec<Stream>; 2]>,
    /// Runs with one thread that round up, and down.
    pub rounded: Vec<[Vec<Stream>; 2]>,
    /// A second ordinary run.
    pub again: Option<Vec<Stream>>,
}

/// A number in the original's first run.
pub(super) struct Place<'s> {
    pub stream: usize,
    pub lines: &'s [Line],
    pub line: usize,
    pub token: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Excuse {
    /// Such as an address, or the id of the process.
    Unsteady,
    Rounding,
}

impl Evidence {
    pub(super) fn varies(&self, place: &Place) -> bool {
        let again = self.again.as_deref().and_then(|run| place.token_in(run));
        again.is_some_and(|again| place.own_token() != Some(again))
    }

    pub(super) fn excuse(&self, place: &Place, distance: f64) -> Option<Excuse> {
        let [first, second] = self.serial.as_ref()?.each_ref().map(|run| place.token_in(run));
        if first.zip(second).is_some_and(|(first, second)| first != second) {
            return Some(Excuse::Unsteady);
        }
        let base = Number::read(first?)?;
        let explains = |runs: &[Vec<Stream>; 2]| {
            let [up, down] = runs.each_ref().map(|run| Number::read(place.token_in(run)?));
            up.zip(down).is_some_and(|(up, down)| distance <= rounding_error(&base, &up, &down))
        };
        self.rounded.iter().any(explains).then_some(Excuse::Rounding)
    }

    /// The patterns of the lines that come in no fixed order: another run has them in another, or
    /// each thread prints one.
    pub(super) fn unordered<'s>(&self, stream: usize, lines: &'s [Line]) -> HashSet<Pattern<'s>> {
        let serial = self.serial.iter().map(|[first, _]| first);
        let others = serial.chain(&self.again).filter_map(|run| run.get(stream));
        let found = others.flat_map(|other| {
            let theirs = other.lines().iter().into_group_map_by(|line| line.pattern());
            let ours = lines.iter().into_group_map_by(|line| line.pattern()).into_iter();
            let is_free = |(pattern, ours): &(Pattern, Vec<&Line>)| {
                theirs.get(pattern).is_some_and(|theirs| has_free_order(ours, theirs))
            };
            ours.filter(is_free).map(|(pattern, _)| pattern).collect_vec()
        });
        found.collect()
    }
}

fn has_free_order(ours: &[&Line], theirs: &[&Line]) -> bool {
    let [ours, theirs] = [ours, theirs].map(|all| all.iter().map(|it| &it.bytes).collect_vec());
    let is_permuted = ours != theirs && ours.iter().sorted().eq(theirs.iter().sorted());
    is_permuted || (theirs.len() == 1 && ours.len() > 1)
}

/// Printing obeys the rounding mode too, so one in the last digit shows nothing.
fn rounding_error(base: &Number, up: &Number, down: &Number) -> f64 {
    let is_count = base.is_integer && up.is_integer && down.is_integer;
    let unit = if is_count { 0.0 } else { 1.01 * base.unit.min(up.unit).min(down.unit) };
    let (up, down) = (base.distance(up), base.distance(down));
    let (less, more) = (up.min(down), up.max(down) - unit);
    if !is_count && more >= base.value.abs() / 4.0 {
        MARGIN_OF_NOISE * more
    } else {
        (MARGIN * more).min(MOST_LOPSIDED * less)
    }
}

impl Place<'_> {
    fn own_token(&self) -> Option<&[u8]> {
        self.lines[self.line].tokens().nth(self.token)
    }

    /// In the same line, or else in the nearest like it, counted from the start or the end.
    fn token_in<'r>(&self, run: &'r [Stream]) -> Option<&'r [u8]> {
        let (lines, pattern) = (run.get(self.stream)?.lines(), self.lines[self.line].pattern());
        let from_end = (lines.len() + self.line).saturating_sub(self.lines.len());
        let reach = if lines.len() == self.lines.len() { 0 } else { REACH };
        let around = |step| [self.line, from_end].map(|at| [at.saturating_sub(step), at + step]);
        let mut near = (0..=reach).flat_map(around).flatten().filter_map(|at| lines.get(at));
        near.find(|line| line.pattern() == pattern)?.tokens().nth(self.token)
    }
}
