//! Cuts bytes into preprocessing tokens.
//!
//! Line splices are removed first, so the scanner never meets one; offsets are mapped back.

use std::borrow::Cow;
use std::ops::Range;

use super::constants::Origin;
use super::limits::MAX_TOKENS;
use super::symbol::{Symbol, Symbols};
use super::{Token, TokenKind};
use crate::source::{FileId, Language, Span};

/// A token as the preprocessor handles it.
#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub symbol: Symbol,
    pub kind: TokenKind,
    /// Offsets in its file. What a macro makes takes the `start` of the macro's name.
    pub start: u32,
    pub end: u32,
    pub after_space: bool,
    pub starts_line: bool,
    /// It named a macro during that macro's own expansion, so it is never expanded.
    pub painted: bool,
    pub origin: Origin,
}

impl Lexeme {
    pub fn new(symbol: Symbol, kind: TokenKind) -> Self {
        let (after_space, starts_line, painted) = (false, false, false);
        Lexeme { symbol, kind, start: 0, end: 0, after_space, starts_line, painted, origin: None }
    }

    pub fn is_identifier(&self) -> bool {
        self.kind == TokenKind::Identifier
    }

    pub fn starts_directive(&self) -> bool {
        self.starts_line && self.symbol.is_hash()
    }

    pub fn span(&self, file: FileId) -> Span {
        Span { file, start: self.start, end: self.end }
    }

    /// The lexeme as a token that is all of its site.
    pub fn token(&self, site: Span, symbols: &mut Symbols) -> Token {
        let text = symbols.publish(self.symbol);
        Token { kind: self.kind, text, site, opens_site: true, closes_site: true }
    }
}

#[derive(Debug, Default)]
pub struct Lexed {
    pub lexemes: Vec<Lexeme>,
    pub comments: Vec<Range<u32>>,
    /// Why lexing stopped early, and where.
    pub fault: Option<(Fault, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    OpenComment,
    OpenRawString,
    TooManyTokens,
}

impl Lexed {
    /// The lexemes from index `first` to the end of its line.
    pub fn line(&self, first: usize) -> &[Lexeme] {
        let rest = &self.lexemes[first..];
        let length = rest.iter().skip(1).position(|lexeme| lexeme.starts_line);
        &rest[..length.map_or(rest.len(), |length| length + 1)]
    }
}

pub fn lex(original: &[u8], language: Language, symbols: &mut Symbols) -> Lexed {
    let (text, splices) = remove_splices(original);
    let at = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let lexed = Lexed::default();
    let mut lexer = Lexer { original, text: &text, splices, at, language, symbols, lexed };
    if let Err(fault) = lexer.lex_all() {
        lexer.lexed.fault = Some((fault, lexer.original_range(lexer.at..lexer.at + 1).start));
    }
    lexer.lexed
}

/// Where a splice was, in the text without splices, and the bytes removed up to and with it.
struct Splice {
    at: usize,
    removed: usize,
}

fn remove_splices(bytes: &[u8]) -> (Cow<'_, [u8]>, Vec<Splice>) {
    let (mut text, mut splices, mut copied) = (Vec::new(), Vec::new(), 0);
    for at in (0..bytes.len()).filter(|&at| bytes[at] == b'\\') {
        let blanks = bytes[at + 1..].iter().take_while(|&&byte| is_blank(byte)).count();
        let newline = match bytes[at + 1 + blanks..] {
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => continue,
        };
        text.extend_from_slice(&bytes[copied..at]);
        copied = at + 1 + blanks + newline;
        splices.push(Splice { at: text.len(), removed: copied - text.len() });
    }
    if splices.is_empty() {
        return (Cow::Borrowed(bytes), splices);
    }
    text.extend_from_slice(&bytes[copied..]);
    (Cow::Owned(text), splices)
}

struct Lexer<'a> {
    original: &'a [u8],
    text: &'a [u8],
    splices: Vec<Splice>,
    at: usize,
    language: Language,
    symbols: &'a mut Symbols,
    lexed: Lexed,
}

impl Lexer<'_> {
    fn lex_all(&mut self) -> Result<(), Fault> {
        loop {
            let gap_start = self.at;
            let starts_line = self.skip_gap()? || self.lexed.lexemes.is_empty();
            if self.at >= self.text.len() {
                return Ok(());
            }
            if self.lexed.lexemes.len() == MAX_TOKENS {
                return Err(Fault::TooManyTokens);
            }
            let after_space = self.at > gap_start;
            let lexeme = self.lexeme(starts_line)?;
            self.lexed.lexemes.push(Lexeme { after_space, starts_line, ..lexeme });
        }
    }

    /// Skips blanks and comments, and says whether a line ended.
    fn skip_gap(&mut self) -> Result<bool, Fault> {
        let mut line_ended = false;
        loop {
            match &self.text[self.at..] {
                [b'\n' | b'\r', ..] => {
                    line_ended = true;
                    self.at += 1;
                }
                [byte, ..] if is_blank(*byte) => self.at += 1,
                rest @ [b'/', b'/', ..] => self.skip_comment(line_length(rest)),
                [b'/', b'*', body @ ..] => {
                    self.skip_comment(find(body, b"*/").ok_or(Fault::OpenComment)? + 4);
                }
                _ => return Ok(line_ended),
            }
        }
    }

    fn skip_comment(&mut self, length: usize) {
        if self.lexed.comments.len() < MAX_TOKENS {
            self.lexed.comments.push(self.original_range(self.at..self.at + length));
        }
        self.at += length;
    }

    fn lexeme(&mut self, starts_line: bool) -> Result<Lexeme, Fault> {
        let rest = &self.text[self.at..];
        if let Some(prefix) = raw_string_prefix(rest) {
            return self.raw_string(prefix);
        }
        let header = if starts_line { None } else { self.header_name(rest) };
        let (kind, length) = header.unwrap_or_else(|| scan(rest, self.language));
        let Range { start, end } = self.original_range(self.at..self.at + length);
        self.at += length;
        Ok(Lexeme { start, end, ..Lexeme::new(self.symbols.intern(&rest[..length]), kind) })
    }

    /// `<name>` is one token after `#include` and in `__has_include`.
    fn header_name(&self, rest: &[u8]) -> Option<(TokenKind, usize)> {
        let ([b'<', ..], [.., first, second]) = (rest, self.lexed.lexemes.as_slice()) else {
            return None;
        };
        let expected = match (self.symbols.text(first.symbol), self.symbols.text(second.symbol)) {
            (_, b"include" | b"include_next" | b"import") => first.starts_directive(),
            (b"__has_include" | b"__has_include_next", b"(") => true,
            _ => false,
        };
        let within_path = rest.iter().take(if expected { 4096 } else { 0 });
        let close =
            within_path.take_while(|&&byte| byte != b'\n').position(|&byte| byte == b'>')?;
        Some((TokenKind::Other, close + 1))
    }

    /// Splices count as text in a raw string, so it is read from the original bytes.
    fn raw_string(&mut self, prefix: usize) -> Result<Lexeme, Fault> {
        let head = self.original_range(self.at..self.at + prefix);
        let body = &self.original[head.end as usize..];
        let open = body.iter().take(17).position(|&byte| byte == b'(');
        let open = open.ok_or(Fault::OpenRawString)?;
        let closer = [b")", &body[..open], b"\""].concat();
        let length =
            open + find(&body[open..], &closer).ok_or(Fault::OpenRawString)? + closer.len();
        let spelling = [&self.text[self.at..self.at + prefix], &body[..length]].concat();
        let end = head.end as usize + length;
        let passed = self.splices.partition_point(|splice| splice.at + splice.removed <= end);
        self.at = (end - self.removed_by(passed)).min(self.text.len());
        let lexeme = Lexeme::new(self.symbols.intern(&spelling), TokenKind::String);
        Ok(Lexeme { start: head.start, end: end as u32, ..lexeme })
    }

    fn original_range(&self, range: Range<usize>) -> Range<u32> {
        let original = |at: usize| {
            (at + self.removed_by(self.splices.partition_point(|splice| splice.at <= at))) as u32
        };
        original(range.start)..original(range.end - 1) + 1
    }

    fn removed_by(&self, splice_count: usize) -> usize {
        self.splices[..splice_count].last().map_or(0, |splice| splice.removed)
    }
}

/// The kind and length of the token at the start of `text`, which is not empty.
pub fn scan(text: &[u8], language: Language) -> (TokenKind, usize) {
    match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number(text, language)),
        [b'"' | b'\'', ..] => quoted(text, 0, language),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(text, 1, language),
        [b'u', b'8', b'"', ..] => quoted(text, 2, language),
        [b'u', b'8', b'\'', ..] if language == Language::Cxx => quoted(text, 2, language),
        _ => match (identifier(text), punctuator(text, language)) {
            (0, 0) => (TokenKind::Other, false_space(text).map_or(1, |(_, length)| length)),
            (0, length) => (TokenKind::Punctuator, length),
            (length, _) => (TokenKind::Identifier, length),
        },
    }
}

fn identifier(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match text[length..] {
            [0xC2..=0xE3, ..] if false_space(&text[length..]).is_some() => return length,
            [byte, ..] if is_word_byte(byte) => length += 1,
            [b'\\', b'u' | b'U', digit, ..] if digit.is_ascii_hexdigit() => length += 2,
            _ => return length,
        }
    }
}

fn number(text: &[u8], language: Language) -> usize {
    let mut length = 1;
    loop {
        match text[length..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => length += 2,
            [b'\'', next, ..] if language == Language::Cxx && is_word_byte(next) => length += 1,
            [byte, ..] if byte == b'.' || is_word_byte(byte) => length += 1,
            _ => return length,
        }
    }
}

/// A quote that is never closed makes the rest of its line one stray token.
fn quoted(text: &[u8], prefix: usize, language: Language) -> (TokenKind, usize) {
    let quote = text[prefix];
    let mut length = prefix + 1;
    loop {
        match text[length..] {
            [] | [b'\n' | b'\r', ..] => return (TokenKind::Other, length),
            [b'\\', next, ..] if next != b'\n' && next != b'\r' => length += 2,
            [byte, ..] if byte == quote => break,
            _ => length += 1,
        }
    }
    let kind = if quote == b'"' { TokenKind::String } else { TokenKind::Character };
    let suffix = if language == Language::Cxx { literal_suffix(&text[length + 1..]) } else { 0 };
    (kind, length + 1 + suffix)
}

/// Any other word after a C++ literal is a macro, as in `"%"PRId64`.
fn literal_suffix(text: &[u8]) -> usize {
    match &text[..identifier(text)] {
        [b'_', b'_', ..] => 0,
        word @ ([b'_', ..] | b"s" | b"sv") => word.len(),
        _ => 0,
    }
}

fn punctuator(text: &[u8], language: Language) -> usize {
    let is_cxx = language == Language::Cxx;
    match text {
        [b'%', b':', b'%', b':', ..] => 4,
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
        [b'-', b'>', b'*', ..] if is_cxx => 3,
        [b'<', b':', b':', next, ..] if is_cxx && !b":>".contains(next) => 1,
        [b':', b':', ..] | [b'.', b'*', ..] if is_cxx => 2,
        [b'-' | b':' | b'%', b'>', ..] | [b'<' | b'%', b':', ..] | [b'<', b'%', ..] => 2,
        [first, second, ..] if first == second && b"+-<>&|#".contains(first) => 2,
        [first, b'=', ..] if b"+-*/%&|^<>=!".contains(first) => 2,
        [first, ..] if b"()[]{};,.+-*/%&|^<>=!~?:#".contains(first) => 1,
        _ => 0,
    }
}

/// The length of `R"` with any encoding prefix. GNU C has raw strings too.
fn raw_string_prefix(text: &[u8]) -> Option<usize> {
    match text {
        [b'R', b'"', ..] => Some(2),
        [b'L' | b'u' | b'U', b'R', b'"', ..] => Some(3),
        [b'u', b'8', b'R', b'"', ..] => Some(4),
        _ => None,
    }
}

/// The name and length of a character that looks like a blank, and is none to a compiler.
pub fn false_space(text: &[u8]) -> Option<(&'static str, usize)> {
    match text {
        [0xC2, 0xA0, ..] => Some(("a no-break space (U+00A0)", 2)),
        [0xE2, 0x80, 0xAF, ..] => Some(("a narrow no-break space (U+202F)", 3)),
        [0xE2, 0x80, 0x80..=0x8B, ..] => Some(("a typographic space (U+2000 to U+200B)", 3)),
        [0xE3, 0x80, 0x80, ..] => Some(("an ideographic space (U+3000)", 3)),
        _ => None,
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0B | 0x0C | 0)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn line_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| byte == b'\n' || byte == b'\r').unwrap_or(text.len())
}

fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    (0..text.len()).find(|&at| text[at] == needle[0] && text[at..].starts_with(needle))
}

/// The lexemes written out as `#` would, before quoting: one blank wherever there was a gap.
pub fn spell(lexemes: &[Lexeme], symbols: &Symbols) -> Vec<u8> {
    let mut text = Vec::new();
    for lexeme in lexemes {
        if lexeme.after_space && !text.is_empty() {
            text.push(b' ');
        }
        text.extend_from_slice(symbols.text(lexeme.symbol));
    }
    text
}
