//! Compares two outputs. `verify` has its own comparison, so that this one can judge it.

use std::sync::LazyLock;

use regex::Regex;

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?").unwrap());

/// Words must be equal, and so must integers unless there is a `tolerance`.
pub fn difference(wanted: &str, got: &str, tolerance: Option<f64>) -> Option<String> {
    if !NUMBER.split(wanted).map(str::trim).eq(NUMBER.split(got).map(str::trim)) {
        return Some(format!("printed\n{got}\nbut the original printed\n{wanted}"));
    }
    let numbers = |text| NUMBER.find_iter(text).map(|found| found.as_str());
    let (wanted, got) =
        numbers(wanted).zip(numbers(got)).find(|&(a, b)| !agree(a, b, tolerance))?;
    Some(format!("printed {got} where the original printed {wanted}"))
}

fn agree(wanted: &str, got: &str, tolerance: Option<f64>) -> bool {
    if let (Ok(wanted), Ok(got), None) = (wanted.parse::<i128>(), got.parse::<i128>(), tolerance) {
        return wanted == got;
    }
    let (a, b): (f64, f64) = (wanted.parse().unwrap(), got.parse().unwrap());
    wanted == got || (a - b).abs() <= (tolerance.unwrap_or(1e-9) * a.abs().max(b.abs())).max(1e-12)
}
