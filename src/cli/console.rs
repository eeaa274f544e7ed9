//! Standard output and error. Styles are dropped for pipes and under `NO_COLOR`.

use std::io::{self, Write};

use serde::Serialize;

use super::Result;

const WIDTH_OF_A_PIPE: usize = 160;

pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout();
    quiet_if_closed(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout();
    quiet_if_closed(out.write_all(bytes).and_then(|()| out.flush()))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_bytes((serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

/// Writes to standard error, whose own failure could be reported nowhere.
pub fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn width() -> usize {
    let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
    let measured = || ::console::Term::stdout().size_checked().map(|(_, columns)| columns);
    given.or_else(measured).map_or(WIDTH_OF_A_PIPE, usize::from)
}

fn quiet_if_closed(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
