//! Compares what two runs printed: words exactly, numbers within a tolerance or by evidence.

mod evidence;
mod text;

use std::collections::HashSet;

use itertools::Itertools;

pub use evidence::Evidence;
use evidence::{Excuse, Place};
pub use text::Stream;
use text::{Line, Number, Pattern};

pub struct Rules<'r> {
    pub tolerance: f64,
    /// The run of the original that the evidence is about.
    pub original: &'r [Stream],
    pub evidence: &'r Evidence,
}

#[derive(Default)]
pub struct Comparison {
    /// The first one.
    pub difference: Option<Difference>,
    /// Lines with numbers that the original does not reproduce itself.
    pub unsteady: Vec<String>,
    /// Pairs of lines that differ by no more than the original's rounding error.
    pub rounded: Vec<String>,
    pub lines: usize,
    /// The largest relative difference that was within the tolerance.
    pub largest_error: f64,
}

pub struct Difference {
    pub stream: String,
    /// Counted in the first of the two outputs.
    pub line: usize,
    pub wanted: String,
    pub got: String,
    pub gap: Option<Gap>,
}

/// A difference between two numbers.
#[derive(Clone, Copy)]
pub struct Gap {
    pub relative_error: f64,
    /// The number also differs between two runs of the original.
    pub varies: bool,
}

pub fn compare(wanted: &[Stream], got: &[Stream], rules: &Rules) -> Comparison {
    let mut comparison = Comparison::default();
    let mut pairs = wanted.iter().zip(got).enumerate();
    comparison.difference =
        pairs.find_map(|(at, (wanted, got))| comparison.add_stream(at, wanted, got, rules));
    comparison
}

impl Comparison {
    fn add_stream(
        &mut self,
        stream: usize,
        wanted: &Stream,
        got: &Stream,
        rules: &Rules,
    ) -> Option<Difference> {
        let lines = rules.original.get(stream).map_or(&[][..], Stream::lines);
        let unordered = rules.evidence.unordered(stream, lines);
        let pairs = in_order(wanted, &unordered).zip_longest(in_order(got, &unordered));
        for pair in pairs {
            let (left, right) = pair.left_and_right();
            let outcome = match left.zip(right) {
                Some(((line, left), (_, right))) => {
                    let place =
                        (line < lines.len()).then_some(Place { stream, lines, line, token: 0 });
                    self.add_line(left, right, place, rules)
                }
                None => Err(None),
            };
            if let Err(gap) = outcome {
                let show = |side: Option<(_, &Line)>| {
                    side.map_or("(no more output)".into(), |(_, line)| line.excerpt())
                };
                return Some(Difference {
                    stream: wanted.name.clone(),
                    line: left.or(right).map_or(0, |(_, line)| line.number),
                    wanted: show(left),
                    got: show(right),
                    gap,
                });
            }
        }
        None
    }

    fn add_line(
        &mut self,
        wanted: &Line,
        got: &Line,
        place: Option<Place>,
        rules: &Rules,
    ) -> Result<(), Option<Gap>> {
        self.lines += 1;
        if wanted.bytes == got.bytes {
            return Ok(());
        }
        // In binary data, every byte counts.
        if wanted.bytes.contains(&0) || wanted.pattern() != got.pattern() {
            return Err(None);
        }
        let mut excuses = Vec::new();
        let tokens = wanted.tokens().zip(got.tokens()).enumerate();
        for (token, (left, right)) in tokens.filter(|(_, (left, right))| left != right) {
            let (a, b) = Number::read(left).zip(Number::read(right)).ok_or(None)?;
            let relative_error = a.relative_distance(&b);
            if a.is_close(&b, rules.tolerance) {
                self.largest_error = self.largest_error.max(relative_error);
                continue;
            }
            let place = Place { token, ..*place.as_ref().ok_or(None)? };
            let gap = || Some(Gap { relative_error, varies: rules.evidence.varies(&place) });
            let distance = a.distance(&b).max(f64::MIN_POSITIVE);
            excuses.push(rules.evidence.excuse(&place, distance).ok_or_else(gap)?);
        }
        self.unsteady.extend(excuses.contains(&Excuse::Unsteady).then(|| wanted.excerpt()));
        let both = || format!("{}  |  {}", wanted.excerpt(), got.excerpt());
        self.rounded.extend(excuses.contains(&Excuse::Rounding).then(both));
        Ok(())
    }
}

/// The lines with their indices. Those that come in any order are sorted, and come last.
fn in_order<'s>(
    stream: &'s Stream,
    unordered: &HashSet<Pattern>,
) -> impl Iterator<Item = (usize, &'s Line)> + use<'s> {
    let is_fixed = |line: &Line| unordered.is_empty() || !unordered.contains(&line.pattern());
    let (fixed, mut free): (Vec<_>, Vec<_>) =
        stream.lines().iter().enumerate().partition(|(_, line)| is_fixed(line));
    free.sort_by_key(|(_, line)| &line.bytes);
    fixed.into_iter().chain(free)
}

#[cfg(test)]
mod tests {
    use regex::bytes::Regex;

    use super::*;

    fn run(text: &str) -> Vec<Stream> {
        vec![Stream::new("out", text.as_bytes(), &[Regex::new("^time").unwrap()])]
    }

    fn agrees(wanted: &str, got: &str, evidence: &Evidence) -> bool {
        let rules = Rules { tolerance: 1e-6, original: &run(wanted), evidence };
        compare(rules.original, &run(got), &rules).difference.is_none()
    }

    #[test]
    fn without_evidence_numbers_may_differ_by_the_tolerance_only() {
        let table = [
            ("sum 1.0000001\n", "sum  1.0000002\n", true),
            ("1.23456e+03", "1.23457e+03", true),
            ("0.000", "-0.000", true),
            ("time 3\nok\n", "time 4 s\nok\n", true),
            ("8.01e-19", "0", false),
            ("1e-17", "-2e-17", false),
            ("0.5", "0.6", false),
            ("1.2345", "1.2347", false),
            ("count 100000000", "count 100000001", false),
            ("18446744073709551615", "18446744073709551614", false),
            ("1.5", "nan", false),
            ("1.5", "-1.5", false),
            ("passed", "failed", false),
            ("1\n2\n", "1\n", false),
            ("1\n", "1\n2\n", false),
            ("1\n2\n", "2\n1\n", false),
            ("\0 1.0000001", "\0 1.0000002", false),
        ];
        for (wanted, got, expected) in table {
            assert_eq!(
                agrees(wanted, got, &Evidence::default()),
                expected,
                "{wanted:?} and {got:?}"
            );
        }
    }

    #[test]
    fn a_number_may_differ_about_as_much_as_rounding_moves_it() {
        let table = [
            ("1.0e-11", "2.0e-11", ["3.1e-11", "1.0e-11"], true),
            ("0.000000e+00", "2.220446e-16", ["4.440892e-16", "0.000000e+00"], true),
            ("57 steps", "58 steps", ["59 steps", "56 steps"], true),
            ("1.0e-11", "2.0e-07", ["3.1e-11", "0.4e-11"], false),
            ("8.01e-19", "0", ["8.01e-19", "8.01e-19"], false),
            // Only the printing has changed, or a count of steps has flipped.
            ("3.14", "3.15", ["3.15", "3.14"], false),
            ("100.000000", "100.500000", ["100.000000", "99.000000"], false),
            ("100 steps", "99 steps", ["100 steps", "99 steps"], false),
        ];
        for (wanted, got, up_and_down, expected) in table {
            let (serial, rounded) = (Some([wanted; 2].map(run)), vec![up_and_down.map(run)]);
            let evidence = Evidence { serial, rounded, again: None };
            assert_eq!(agrees(wanted, got, &evidence), expected, "{wanted:?} and {got:?}");
        }
    }

    #[test]
    fn only_what_varies_with_one_thread_too_is_unsteady() {
        let evidence = Evidence {
            again: Some(run("at 0x7f2b, count 8, sum 1.5")),
            serial: Some(["at 0x7fa0, count 9, sum 1.5", "at 0x7f31, count 9, sum 1.5"].map(run)),
            rounded: Vec::new(),
        };
        let wanted = "at 0x7fc4, count 7, sum 1.5";
        assert!(agrees(wanted, "at 0x55d0, count 7, sum 1.5", &evidence));
        assert!(!agrees(wanted, "at 0x55d0, count 4, sum 1.5", &evidence));
        assert!(!agrees(wanted, "at 0x55d0, count 7, sum 2.5", &evidence));
    }

    #[test]
    fn lines_may_come_in_any_order_if_they_do_so_in_the_original() {
        let again = Some(run("thread 1\nthread 0\nthread 2\n1\n2\n"));
        let (wanted, evidence) =
            ("thread 0\nthread 1\nthread 2\n1\n2\n", Evidence { again, ..Evidence::default() });
        assert!(agrees(wanted, "thread 2\nthread 1\nthread 0\n1\n2\n", &evidence));
        assert!(!agrees(wanted, "thread 2\nthread 1\nthread 1\n1\n2\n", &evidence));
        assert!(!agrees(wanted, "thread 0\nthread 1\nthread 2\n2\n1\n", &evidence));
    }
}
