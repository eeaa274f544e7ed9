//! Puts `#line` after inserted lines, where some code below them can tell its line number, and
//! lists the original lines of inserted calls for the profile.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::outline::{self, Outline};
use crate::back::{Edit, Purpose};
use crate::source::{SourceFile, Span, line_ends};

/// What expands to its own line and file, beside the macros that use these.
const LINE: [&str; 5] =
    ["__LINE__", "__builtin_LINE", "assert", "assert_perror", "source_location"];
const FILE: [&str; 6] =
    ["__FILE__", "__BASE_FILE__", "__builtin_FILE", "assert", "assert_perror", "source_location"];

/// The names whose use shows where they stand.
pub struct Observers {
    names: FxHashSet<String>,
    /// A default argument may ask for its caller's line, so that any call observes it.
    has_default_argument: bool,
}

impl Observers {
    pub fn of_lines<'a>(outlines: impl Iterator<Item = &'a Outline> + Clone) -> Self {
        Observers::new(&LINE, outlines)
    }

    pub fn of_files<'a>(outlines: impl Iterator<Item = &'a Outline> + Clone) -> Self {
        Observers::new(&FILE, outlines)
    }

    fn new<'a>(built_in: &[&str], mut outlines: impl Iterator<Item = &'a Outline> + Clone) -> Self {
        let definitions = outlines.clone().flat_map(|outline| {
            let lines =
                outline.macros.iter().flat_map(|(name, all)| all.iter().map(move |at| (name, at)));
            lines.flat_map(|(name, &at)| {
                outline::names(&outline.directives[at].words[2..]).map(move |used| (used, name))
            })
        });
        let users = definitions.into_group_map();
        let mut pending = built_in.iter().copied().collect_vec();
        let mut names = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if names.insert(name.to_owned()) {
                pending.extend(users.get(name).into_iter().flatten().map(|user| user.as_str()));
            }
        }
        let is_default = |outline: &Outline| {
            (1..outline.tokens.len()).any(|at| {
                outline.is(at, &["source_location"])
                    || (outline.is(at, &["__builtin_LINE"]) && outline.is(at - 1, &["="]))
            })
        };
        Observers { names, has_default_argument: outlines.any(is_default) }
    }

    /// The offsets of their uses in one file, in order.
    pub fn uses(&self, outline: &Outline) -> Vec<u32> {
        let is_evaluated = |it: &&outline::Directive| {
            it.words.first().is_some_and(|verb| matches!(&*verb.text, b"if" | b"elif" | b"pragma"))
        };
        let in_directives = outline.directives.iter().filter(is_evaluated).flat_map(|it| &it.words);
        let tokens = outline.tokens.iter().chain(in_directives).filter(|token| {
            str::from_utf8(&token.text).is_ok_and(|text| self.names.contains(text))
                || (self.has_default_argument && &*token.text == b"(")
        });
        tokens.map(|token| token.site.start).sorted().collect()
    }
}

/// Extends the last edit that adds or removes lines before each of `uses`.
pub fn keep_numbers(edits: &mut [Edit], uses: &[u32], file: &SourceFile, outline: &Outline) {
    let breaks = |text: &[u8]| line_ends(text).count();
    let shifts = |edit: &Edit| breaks(&edit.text) != breaks(&file.bytes[edit.span.range()]);
    let shifting = edits.iter().positions(shifts).collect_vec();
    let last_before = |&offset: &u32| {
        shifting[..shifting.partition_point(|&at| edits[at].span.end <= offset)].last().copied()
    };
    for at in uses.iter().filter_map(last_before).dedup().collect_vec() {
        let Edit { span, text, .. } = &mut edits[at];
        let newline = file.newline();
        let rest = &file.bytes[span.end as usize..];
        let line = presumed_line(*span, file, outline);
        let directive = match text.last() {
            Some(b'\n' | b'\r') => format!("#line {line}{newline}"),
            _ if rest.starts_with(newline.as_bytes()) => format!("{newline}#line {}", line + 1),
            _ => format!("{newline}#line {line}{newline}"),
        };
        text.extend(directive.bytes());
    }
}

/// The number of the line on which `span` ends, by the file's own `#line` directives.
fn presumed_line(span: Span, file: &SourceFile, outline: &Outline) -> u32 {
    let above = outline.directives.iter().take_while(|it| it.span.end < span.end);
    let renumbered = above.filter_map(|directive| {
        let number = directive.words.iter().find(|word| &*word.text != b"line")?;
        let number: u32 = outline::spelling(number).parse().ok()?;
        Some((number + file.line(span.end) - file.line(directive.span.end)).saturating_sub(1))
    });
    renumbered.last().unwrap_or(file.line(span.end))
}

/// For each call that keeps data current: what `__LINE__` is there, and the original's line.
pub fn of_calls(edits: &[Edit], file: &SourceFile, edited: &[u8]) -> Vec<(u32, u32)> {
    let starts = std::iter::once(0).chain(line_ends(edited)).map(|at| at as usize).collect_vec();
    let numbers = starts.iter().scan(1, |next, &start| {
        let number = *next;
        *next = renumbering(&edited[start..]).unwrap_or(number + 1);
        Some(number)
    });
    let numbers = numbers.collect_vec();
    let (mut pairs, mut growth) = (Vec::new(), 0);
    for edit in edits {
        let start = (edit.span.start as usize).saturating_add_signed(growth);
        growth += edit.text.len() as isize - edit.span.range().len() as isize;
        if edit.purpose == Purpose::Transfer && edit.text.iter().any(u8::is_ascii_alphabetic) {
            let start = start + edit.text.len() - edit.text.trim_ascii_start().len();
            let index = starts.partition_point(|&at| at <= start) - 1;
            pairs.push((numbers[index], file.line(edit.span.start)));
        }
    }
    pairs.into_iter().dedup().collect()
}

/// The number in the `#line` with which `text` starts.
fn renumbering(text: &[u8]) -> Option<u32> {
    let rest = text.strip_prefix(b"#line ")?;
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&rest[..digits]).ok()?.parse().ok()
}
