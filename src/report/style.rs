//! Colours, and plain text made safe for a terminal.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const PLAIN: Style = Style::new();

/// Control characters in the user's text must not drive the terminal.
pub fn paint(style: Style, text: impl Display) -> String {
    let text =
        text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}");
    format!("{style}{text}{style:#}")
}

pub fn error(message: impl Display) -> String {
    format!("{}: {}\n", paint(BAD.bold(), "error"), paint(PLAIN, message))
}

pub fn warning(message: impl Display) -> String {
    format!("{}: {}\n", paint(CAUTION.bold(), "warning"), paint(PLAIN, message))
}

/// `1 loop`, `2 loops`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A path as one word of a command that the user may paste.
pub fn shell_word(path: &std::path::Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}
