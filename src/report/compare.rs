//! Compares what two runs printed: words exactly, numbers within a tolerance.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

/// Below this, a number is rounding noise around zero.
const ABSOLUTE_TOLERANCE: f64 = 1e-12;
/// With this many digits printed, rounding may fall to either side of the last one.
const DIGITS_THAT_MAY_ROUND: usize = 5;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?s-u)[A-Za-z_]+|[-+]?(\d{1,3}(,\d{3})+\b|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)|\S";
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Stream {
    name: String,
    bytes: Vec<u8>,
}

pub struct Rules<'r> {
    pub tolerance: f64,
    /// Lines that match are left out.
    pub ignored: &'r [Regex],
}

#[derive(Default)]
pub struct Comparison {
    /// The first one.
    pub difference: Option<Difference>,
    /// Lines with numbers that the original does not reproduce itself.
    pub unsteady: Vec<String>,
    pub lines: usize,
    /// The largest relative difference that was accepted.
    pub largest_error: f64,
}

pub struct Difference {
    pub stream: String,
    /// Counted in the original's output.
    pub line: usize,
    pub wanted: String,
    pub got: String,
    pub relative_error: Option<f64>,
}

/// `again` is a second run of the original. Where it differs from the first, a number is excused.
pub fn compare(
    wanted: &[Stream],
    got: &[Stream],
    again: Option<&[Stream]>,
    rules: &Rules,
) -> Comparison {
    let mut comparison = Comparison::default();
    for (index, (wanted, got)) in wanted.iter().zip(got).enumerate() {
        let again = again.and_then(|streams| streams.get(index)).unwrap_or(wanted);
        comparison.difference = comparison.add_stream(wanted, got, again, rules);
        if comparison.difference.is_some() {
            break;
        }
    }
    comparison
}

impl Stream {
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        Stream { name: name.to_owned(), bytes: bytes.to_vec() }
    }

    fn lines<'s>(&'s self, rules: &'s Rules) -> impl Iterator<Item = (usize, &'s [u8])> {
        let lines = (1..).zip(self.bytes.split_inclusive(|&byte| byte == b'\n'));
        lines.filter(|(_, line)| {
            !rules.ignored.iter().any(|pattern| pattern.is_match(line.trim_ascii_end()))
        })
    }
}

impl Comparison {
    fn add_stream(
        &mut self,
        wanted: &Stream,
        got: &Stream,
        again: &Stream,
        rules: &Rules,
    ) -> Option<Difference> {
        let mut again = again.lines(rules);
        for pair in wanted.lines(rules).zip_longest(got.lines(rules)) {
            let (left, right) = pair.left_and_right();
            let outcome = match (left, right) {
                (Some((_, left)), Some((_, right))) => {
                    self.add_line(left, right, again.next().map_or(left, |(_, line)| line), rules)
                }
                _ => Err(None),
            };
            if let Err(relative_error) = outcome {
                let show = |side: Option<(_, _)>| {
                    side.map_or("(no more output)".into(), |(_, line)| excerpt(line))
                };
                let line = left.or(right).map_or(0, |(number, _)| number);
                let stream = wanted.name.clone();
                return Some(Difference {
                    stream,
                    line,
                    wanted: show(left),
                    got: show(right),
                    relative_error,
                });
            }
        }
        None
    }

    /// The error holds the relative difference, if it lies in a number.
    fn add_line(
        &mut self,
        wanted: &[u8],
        got: &[u8],
        again: &[u8],
        rules: &Rules,
    ) -> Result<(), Option<f64>> {
        self.lines += 1;
        if wanted == got {
            return Ok(());
        }
        // In binary data, every byte counts.
        if wanted.contains(&0) || tokens(wanted).count() != tokens(got).count() {
            return Err(None);
        }
        let mut repeated = tokens(again);
        let mut is_unsteady = false;
        for (left, right) in tokens(wanted).zip(tokens(got)) {
            let varies = repeated
                .next()
                .is_some_and(|other| matches!(agree(left, other, rules), Err(Some(_))));
            match agree(left, right, rules) {
                Ok(error) => self.largest_error = self.largest_error.max(error),
                Err(Some(_)) if varies => is_unsteady = true,
                Err(error) => return Err(error),
            }
        }
        self.unsteady.extend(is_unsteady.then(|| excerpt(wanted)));
        Ok(())
    }
}

fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    TOKEN.find_iter(line).map(|found| found.as_bytes())
}

/// The relative difference, which is missing if a token is no number.
fn agree(left: &[u8], right: &[u8], rules: &Rules) -> Result<f64, Option<f64>> {
    if left == right {
        return Ok(0.0);
    }
    let (Some(a), Some(b)) = (Number::read(left), Number::read(right)) else { return Err(None) };
    let (distance, size) = ((a.value - b.value).abs(), a.value.abs().max(b.value.abs()));
    let allowed = (rules.tolerance * size).max(a.last_digit.min(b.last_digit) * 1.01);
    match () {
        _ if size <= ABSOLUTE_TOLERANCE => Ok(0.0),
        _ if distance <= allowed && !(a.is_integer && b.is_integer) => Ok(distance / size),
        _ => Err(Some(distance / size)),
    }
}

struct Number {
    value: f64,
    is_integer: bool,
    /// The worth of the last digit, if rounding may have changed it.
    last_digit: f64,
}

impl Number {
    fn read(token: &[u8]) -> Option<Self> {
        let text = std::str::from_utf8(token).ok()?.replace(',', "").to_ascii_lowercase();
        let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let digits =
            mantissa.chars().filter(char::is_ascii_digit).skip_while(|&digit| digit == '0');
        let place = 10f64.powf(exponent.parse::<f64>().ok()? - decimals as f64);
        let last_digit = if digits.count() >= DIGITS_THAT_MAY_ROUND { place } else { 0.0 };
        Some(Number { value, is_integer: !text.contains(['.', 'e']), last_digit })
    }
}

fn excerpt(line: &[u8]) -> String {
    const LONGEST: usize = 300;
    let line = line.trim_ascii_end();
    let more = if line.len() > LONGEST { " ..." } else { "" };
    format!("{}{more}", String::from_utf8_lossy(&line[..line.len().min(LONGEST)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees(wanted: &str, got: &str, again: &str) -> bool {
        let ignored = [Regex::new("^time").unwrap()];
        let stream = |text: &str| [Stream::new("out", text.as_bytes())];
        let rules = Rules { tolerance: 1e-6, ignored: &ignored };
        compare(&stream(wanted), &stream(got), Some(&stream(again)), &rules).difference.is_none()
    }

    #[test]
    fn numbers_may_differ_by_rounding_only() {
        let table = [
            ("sum 1.0000001\n", "sum  1.0000002\n", true),
            ("1.23456e+03", "1.23457e+03", true),
            ("1e-17", "-2e-17", true),
            ("time 3\nok\n", "time 4 s\nok\n", true),
            ("0.5", "0.6", false),
            ("1.2345", "1.2347", false),
            ("count 100000000", "count 100000001", false),
            ("18446744073709551615", "18446744073709551614", false),
            ("1.5", "nan", false),
            ("1.5", "-1.5", false),
            ("passed", "failed", false),
            ("1\n2\n", "1\n", false),
            ("1\n", "1\n2\n", false),
            ("\0 1.0000001", "\0 1.0000002", false),
        ];
        for (wanted, got, expected) in table {
            assert_eq!(agrees(wanted, got, wanted), expected, "{wanted:?} and {got:?}");
        }
    }

    #[test]
    fn only_the_number_that_the_original_varies_is_excused() {
        assert!(agrees("7 in 1.2 s, 1,200/s", "7 in 0.1 s, 14,400,000/s", "7 in 1.3 s, 1,108/s"));
        assert!(!agrees("7 in 1.2 s", "8 in 0.1 s", "7 in 1.3 s"));
    }
}
