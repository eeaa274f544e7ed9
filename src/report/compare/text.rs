//! What a run printed, as lines of words and numbers.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// With this many digits printed, rounding may fall to either side of the last one.
const DIGITS_THAT_MAY_ROUND: usize = 5;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"0x[0-9a-f]+|[-+]?(\d{1,3}(,\d{3})+\b|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)";
    Regex::new(&format!(r"(?s-u)[A-Za-z_]+|{number}|\S")).expect("the pattern is valid")
});

#[derive(Clone)]
pub struct Stream {
    pub(super) name: String,
    lines: Vec<Line>,
}

#[derive(Clone)]
pub struct Line {
    pub number: usize,
    pub bytes: Vec<u8>,
}

/// A line's words, with a gap for each number.
pub type Pattern<'l> = Vec<Option<&'l [u8]>>;

pub struct Number {
    pub value: f64,
    pub is_integer: bool,
    /// The worth of its last digit.
    pub unit: f64,
    digits: usize,
}

impl Stream {
    /// Lines that match one of `ignored` are left out.
    pub fn new(name: &str, bytes: &[u8], ignored: &[Regex]) -> Self {
        let is_kept = |line: &[u8]| !ignored.iter().any(|it| it.is_match(line.trim_ascii_end()));
        let lines = (1..).zip(bytes.split_inclusive(|&byte| byte == b'\n'));
        let kept = lines.filter(|(_, line)| is_kept(line));
        let lines = kept.map(|(number, line)| Line { number, bytes: line.to_vec() }).collect();
        Stream { name: name.to_owned(), lines }
    }

    pub(super) fn lines(&self) -> &[Line] {
        &self.lines
    }
}

impl Line {
    pub fn tokens(&self) -> impl Iterator<Item = &[u8]> {
        TOKEN.find_iter(&self.bytes).map(|found| found.as_bytes())
    }

    pub fn pattern(&self) -> Pattern<'_> {
        self.tokens().map(|token| Number::read(token).is_none().then_some(token)).collect()
    }

    pub fn excerpt(&self) -> String {
        const LONGEST: usize = 300;
        let line = self.bytes.trim_ascii_end();
        let more = if line.len() > LONGEST { " ..." } else { "" };
        format!("{}{more}", String::from_utf8_lossy(&line[..line.len().min(LONGEST)]))
    }
}

impl Number {
    pub fn read(token: &[u8]) -> Option<Self> {
        let text = std::str::from_utf8(token).ok()?.replace(',', "").to_ascii_lowercase();
        if let Some(digits) = text.strip_prefix("0x") {
            let value = u128::from_str_radix(digits, 16).ok()? as f64;
            return Some(Number { value, is_integer: true, unit: 1.0, digits: digits.len() });
        }
        let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let digits = mantissa.chars().filter(char::is_ascii_digit).skip_while(|&it| it == '0');
        Some(Number {
            value,
            is_integer: !text.contains(['.', 'e']),
            unit: 10f64.powf(exponent.parse::<f64>().ok()? - decimals as f64),
            digits: digits.count(),
        })
    }

    pub fn distance(&self, other: &Self) -> f64 {
        (self.value - other.value).abs()
    }

    pub fn relative_distance(&self, other: &Self) -> f64 {
        self.distance(other) / self.value.abs().max(other.value.abs()).max(f64::MIN_POSITIVE)
    }

    /// For numbers that are not spelled alike. Large integers may be equal only as reals.
    pub fn is_close(&self, other: &Self, tolerance: f64) -> bool {
        let is_long = self.digits.min(other.digits) >= DIGITS_THAT_MAY_ROUND;
        let is_by_last_digit = is_long && self.distance(other) <= self.unit.min(other.unit) * 1.01;
        let is_zero = self.value == 0.0 && other.value == 0.0;
        let is_exact = self.is_integer && other.is_integer;
        is_zero || (!is_exact && (is_by_last_digit || self.relative_distance(other) <= tolerance))
    }
}
