//! C's literals and comments, and lines that fit a page.

use crate::ir::IntType;
use crate::kernel::ir::{Radix, Ty};

const WIDTH: usize = 100;

/// A space at which [`wrap`] may break a line.
pub const BREAK: char = '\u{1}';

pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = |(at, &byte): (usize, &u8)| match byte {
        b'\'' => "'".into(),
        // A second question mark could start a trigraph.
        b'?' if at > 0 && bytes[at - 1] == b'?' => "\\?".into(),
        _ => escape(byte),
    };
    format!("\"{}\"", bytes.iter().enumerate().map(escaped).collect::<String>())
}

fn escape(byte: u8) -> String {
    match byte {
        b'\n' | b'\t' | b'\r' | b'\\' | b'"' | b'\'' | b' '..=b'~' => {
            byte.escape_ascii().to_string()
        }
        _ => format!("\\{byte:03o}"),
    }
}

pub fn int_literal(value: i128, int: IntType, radix: Radix) -> String {
    let suffix = match (int.bytes, int.signed) {
        (8, true) => "L",
        (8, false) => "UL",
        (4, false) => "u",
        _ => "",
    };
    match radix {
        Radix::Character => format!("'{}'", escape(value as u8)),
        Radix::Hex => format!("{value:#x}{suffix}"),
        // The least value has no literal of its own type.
        Radix::Decimal if int.bytes >= 4 && value < 0 && int.wrap(-value) == value => {
            format!("({}{suffix} - 1)", value + 1)
        }
        Radix::Decimal => format!("{value}{suffix}"),
    }
}

/// The name of an arithmetic type, the same in C and in every dialect.
pub fn scalar_type(ty: &Ty) -> &'static str {
    match ty {
        Ty::Int(IntType { bytes, signed: true }) => {
            ["signed char", "short", "int", "long"][bytes.ilog2() as usize]
        }
        Ty::Int(IntType { bytes, .. }) => {
            ["unsigned char", "unsigned short", "unsigned", "unsigned long"][bytes.ilog2() as usize]
        }
        Ty::Float => "float",
        Ty::Double => "double",
        _ => "void",
    }
}

/// A user's text, such as a file's name, made safe to stand in a comment.
pub fn in_comment(text: &str) -> String {
    text.replace(char::is_control, " ").replace("*/", "* /").replace("/*", "/ *")
}

pub fn comment(text: &str) -> String {
    format!("/* {} */", in_comment(text))
}

/// Indents a line, and breaks it where it is too long: as far out of brackets as is reasonable.
pub fn wrap(line: &str, indent: usize) -> String {
    let mut pieces = Vec::new();
    let mut depth = 0;
    for piece in line.split(BREAK) {
        depth += piece.matches(['(', '[', '{']).count() as i32
            - piece.matches([')', ']', '}']).count() as i32;
        pieces.push((piece, depth));
    }
    let (mut lines, mut rest) = (Vec::new(), &pieces[..]);
    while !rest.is_empty() {
        let margin = indent + if lines.is_empty() { 0 } else { 8 };
        let ends = rest.iter().scan(margin, |end, (piece, _)| {
            *end += piece.len() + 1;
            Some(*end)
        });
        let fitting: Vec<usize> = ends.take_while(|end| *end <= WIDTH + 1).collect();
        let late = (0..fitting.len()).rev().filter(|at| fitting[*at] > (margin + WIDTH) / 2);
        let count = if fitting.len() == rest.len() {
            rest.len()
        } else {
            late.min_by_key(|at| rest[*at].1).map_or(fitting.len().max(1), |at| at + 1)
        };
        lines.push(
            " ".repeat(margin)
                + &rest[..count].iter().map(|(piece, _)| *piece).collect::<Vec<_>>().join(" "),
        );
        rest = &rest[count..];
    }
    lines.join("\n")
}

/// Items separated by commas, at which a line may break.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(&format!(",{BREAK}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_keep_their_value_and_type() {
        assert_eq!(string_literal(b"a\"\\\n??/\xe91'"), r#""a\"\\\n?\?/\3511'""#);
        assert_eq!(int_literal(i32::MIN.into(), IntType::INT, Radix::Decimal), "(-2147483647 - 1)");
        assert_eq!(int_literal(255, IntType::SIZE, Radix::Hex), "0xffUL");
    }

    #[test]
    fn a_long_line_breaks_outside_brackets() {
        let term = format!("f({})", list(["argument"; 6].map(String::from)));
        let wrapped = wrap(&format!("x = {term} +{BREAK}{term};"), 4);
        assert_eq!(
            wrapped.lines().map(|line| line.matches("argument").count()).collect::<Vec<_>>(),
            [6, 6]
        );
    }
}
