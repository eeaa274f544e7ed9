//! Takes a conversion's edits out of a file that its owner has edited since.
//!
//! The record has the file as it was written, and where each edit stands in that. A diff of their
//! tokens finds the edits in the present file. What the owner has changed stays as it is.

use std::ops::Range;
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag};

use crate::back::Edit;
use crate::front::preprocess;
use crate::kernel::names::LAUNCHER_SUFFIX;
use crate::source::{SourceMap, line_ends};

/// An edit as it stands in the converted file.
#[derive(Serialize, Deserialize)]
pub struct Made {
    bytes: Range<usize>,
    /// What was there before.
    original: Vec<u8>,
}

impl Made {
    pub fn fits(&self, written: &[u8]) -> bool {
        written.get(self.bytes.clone()).is_some()
    }
}

/// The number of a line on which the conversion's text and the owner's cannot be told apart.
#[derive(Debug, PartialEq)]
pub struct Tangled(pub usize);

/// `edits` are in the order in which they apply.
pub fn locate(original: &[u8], edits: &[Edit]) -> Vec<Made> {
    let (mut made, mut copied, mut written) = (Vec::new(), 0, 0);
    for edit in edits.iter().sorted_by_key(|edit| (edit.span.start, edit.span.end)) {
        let range = edit.span.range();
        let start = written + range.start.saturating_sub(copied);
        written = start + edit.text.len();
        made.push(Made {
            bytes: start..written,
            original: original[range.start.max(copied).min(range.end)..range.end].to_vec(),
        });
        copied = copied.max(range.end);
    }
    made
}

/// `present` without the edits that were `made` to give `written`.
pub fn without_edits(written: &[u8], made: &[Made], present: &[u8]) -> Result<Vec<u8>, Tangled> {
    let (old, new) = (Text::new(written), Text::new(present));
    let pairing = Pairing { places: pair_tokens(&old, &new), old, new };
    let cuts: Vec<_> = made.iter().map(|edit| pairing.cut(edit)).flatten_ok().try_collect()?;
    let (mut result, mut copied) = (Vec::new(), 0);
    for (range, original) in cuts.into_iter().sorted_by_key(|(range, _)| range.start) {
        result.extend_from_slice(&present[copied..range.start.max(copied)]);
        result.extend_from_slice(original);
        copied = copied.max(range.end);
    }
    result.extend_from_slice(&present[copied..]);
    without_moved_lines(&result, &pairing, made)
}

struct Text<'a> {
    bytes: &'a [u8],
    tokens: Vec<Range<usize>>,
    /// The tokens of each line.
    lines: Vec<Range<usize>>,
    /// For each bracket, the other one.
    partners: Vec<Option<usize>>,
}

impl<'a> Text<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let sources = SourceMap::default();
        let file = sources.add(PathBuf::new(), bytes.to_vec());
        let (mut tokens, mut lines) = (Vec::new(), Vec::new());
        for line in preprocess::tokenize_lines(file, &sources) {
            lines.push(tokens.len()..tokens.len() + line.len());
            tokens.extend(line.iter().map(|token| token.site.range()));
        }
        let (mut partners, mut open) = (vec![None; tokens.len()], Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            match &bytes[token.clone()] {
                b"(" | b"[" | b"{" => open.push(at),
                b")" | b"]" | b"}" => {
                    partners[at] = open.pop();
                    partners[at].into_iter().for_each(|opener| partners[opener] = Some(at));
                }
                _ => {}
            }
        }
        Text { bytes, tokens, lines, partners }
    }

    fn words(&self, tokens: Range<usize>) -> Vec<&'a [u8]> {
        self.tokens[tokens].iter().map(|token| &self.bytes[token.clone()]).collect()
    }

    fn tokens_of(&self, lines: Range<usize>) -> Range<usize> {
        let start = |line: usize| self.lines.get(line).map_or(self.tokens.len(), |it| it.start);
        start(lines.start)..start(lines.end)
    }

    fn overlapping(&self, bytes: &Range<usize>) -> Range<usize> {
        let first = self.tokens.partition_point(|token| token.end <= bytes.start);
        first..self.tokens.partition_point(|token| token.start < bytes.end).max(first)
    }
}

/// For each old token, its place among the new ones. Equal lines are paired first.
fn pair_tokens(old: &Text, new: &Text) -> Vec<Option<usize>> {
    let lines = |text: &'_ Text<'_>| {
        text.lines.iter().map(|line| text.words(line.clone()).join(&b' ')).collect_vec()
    };
    let mut places = vec![None; old.tokens.len()];
    for hunk in similar::capture_diff_slices(Algorithm::Patience, &lines(old), &lines(new)) {
        let (before, after) = (old.tokens_of(hunk.old_range()), new.tokens_of(hunk.new_range()));
        let words = (old.words(before.clone()), new.words(after.clone()));
        let steps = similar::capture_diff_slices(Algorithm::Patience, &words.0, &words.1);
        for same in steps.iter().filter(|step: &&DiffOp| step.tag() == DiffTag::Equal) {
            for (from, to) in same.old_range().zip(same.new_range()) {
                places[before.start + from] = Some(after.start + to);
            }
        }
    }
    places
}

/// The bytes of the present file that an edit accounts for, and what takes their place.
type Cut<'e> = (Range<usize>, &'e [u8]);

struct Pairing<'a> {
    old: Text<'a>,
    new: Text<'a>,
    places: Vec<Option<usize>>,
}

impl Pairing<'_> {
    fn cut<'e>(&self, edit: &'e Made) -> Result<Option<Cut<'e>>, Tangled> {
        let (mut bytes, mut tokens) = (edit.bytes.clone(), self.old.overlapping(&edit.bytes));
        if tokens.clone().next_back().is_some_and(|last| self.is_needed_brace(last, &tokens)) {
            tokens.end -= 1;
            bytes.end = self.old.tokens[tokens.end].start;
        }
        if tokens.is_empty() {
            return Ok(None);
        }
        let Some(first) = self.intact(tokens.clone()) else {
            // What is left of an insertion is found later, by its names.
            let left = tokens
                .filter_map(|token| self.places[token])
                .next()
                .filter(|_| !edit.original.is_empty());
            return left.map_or(Ok(None), |token| Err(self.tangled(self.new.tokens[token].start)));
        };
        let is_paired = |token: usize| {
            let partner = self.old.partners[token].map(|partner| self.places[partner]);
            partner.is_none_or(|partner| partner == self.new.partners[first + token - tokens.start])
        };
        if !tokens.clone().all(is_paired) {
            return Err(self.tangled(self.new.tokens[first].start));
        }
        Ok(Some((self.moved(&bytes, &tokens, first), &edit.original)))
    }

    /// A brace of ours stays if the owner has changed what it encloses, which may now need it.
    fn is_needed_brace(&self, token: usize, edit: &Range<usize>) -> bool {
        let partner = self.old.partners[token].filter(|partner| !edit.contains(partner));
        matches!(self.old.words(token..token + 1)[0], b"{" | b"}")
            && partner
                .is_some_and(|other| self.intact(token.min(other)..token.max(other) + 1).is_none())
    }

    /// Where these tokens start now, if they still follow one another.
    fn intact(&self, tokens: Range<usize>) -> Option<usize> {
        let first = self.places[tokens.start]?;
        self.places[tokens]
            .iter()
            .zip(first..)
            .all(|(place, next)| *place == Some(next))
            .then_some(first)
    }

    /// The present bytes of an edit, with the white space around it.
    fn moved(&self, bytes: &Range<usize>, tokens: &Range<usize>, first: usize) -> Range<usize> {
        let (old, new) = (&self.old, &self.new);
        let (old_start, old_end) = (old.tokens[tokens.start].start, old.tokens[tokens.end - 1].end);
        // An edit may be a part of a name.
        let mut start = new.tokens[first].start + bytes.start.saturating_sub(old_start);
        let mut end = new.tokens[first + tokens.len() - 1].end - old_end.saturating_sub(bytes.end);
        let (before, after) = (
            &old.bytes[bytes.start.min(old_start)..old_start],
            &old.bytes[old_end..bytes.end.max(old_end)],
        );
        let indent =
            new.bytes[..start].iter().rev().take_while(|byte| b" \t".contains(byte)).count();
        let is_whole_line = after.ends_with(b"\n") && new.bytes[end..].starts_with(after);
        if before.contains(&b'\n') && new.bytes[..start].ends_with(before) {
            start -= before.len();
        } else if is_whole_line || !before.is_empty() {
            start -= indent;
        }
        if new.bytes[end..].starts_with(after) {
            end += after.len();
        }
        start..end
    }

    fn tangled(&self, offset: usize) -> Tangled {
        Tangled(line_ends(&self.new.bytes[..offset]).count() + 1)
    }
}

/// Drops the inserted lines that the owner has moved, and refuses any other trace of the conversion.
fn without_moved_lines(text: &[u8], pairing: &Pairing, made: &[Made]) -> Result<Vec<u8>, Tangled> {
    let lines = |bytes| <[u8]>::split_inclusive(bytes, |byte| *byte == b'\n');
    let inserted = made.iter().flat_map(|edit| lines(&pairing.old.bytes[edit.bytes.clone()]));
    let inserted = inserted.map(<[u8]>::trim_ascii).filter(|line| is_ours(line)).collect_vec();
    // A conversion works out the host's calls anew, so changed ones can go too.
    let is_host_call = |line: &[u8]| {
        line.starts_with(b"omp2gpu_host_")
            && line.iter().position(|it| *it == b';') == Some(line.len() - 1)
    };
    let is_inserted = |line: &[u8]| inserted.contains(&line) || is_host_call(line);
    let was_there = |line: &[u8]| {
        let mut start = 0;
        lines(pairing.old.bytes).any(|old| {
            let bytes = start..start + old.len();
            start = bytes.end;
            old.trim_ascii() == line
                && !made.iter().any(|it| it.bytes.start < bytes.end && bytes.start < it.bytes.end)
        })
    };
    let (mut kept, mut previous) = (Vec::new(), &b""[..]);
    for line in lines(text) {
        let code = line.trim_ascii();
        let is_body = previous.ends_with(b")") || previous.ends_with(b"else");
        let is_whole = code.starts_with(b"#") || code.starts_with(b"if (!") && code.ends_with(b")");
        if !is_ours(code) || was_there(code) {
            kept.extend_from_slice(line);
            previous = if code.is_empty() { previous } else { code };
        } else if !(is_inserted(code) && (is_whole || code.ends_with(b";") && !is_body)) {
            let at = lines(pairing.new.bytes).position(|it| it.trim_ascii() == code);
            return Err(Tangled(at.unwrap_or_else(|| line_ends(&kept).count()) + 1));
        }
    }
    Ok(kept)
}

fn is_ours(line: &[u8]) -> bool {
    let has = |word: &str| line.windows(word.len()).any(|part| part == word.as_bytes());
    ["omp2gpu_", "OMP2GPU_", "omp2gpu.h\"", "_gpu.h\"", "_gpu_end.h\""].into_iter().any(has)
        || has(&format!("{LAUNCHER_SUFFIX}("))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The conversion's insertions stand between « and ».
    fn recovered(marked: &str, change: impl Fn(&str) -> String) -> Result<String, Tangled> {
        let (mut written, mut made) = (String::new(), Vec::new());
        for (at, piece) in marked.split(['«', '»']).enumerate() {
            let bytes = written.len()..written.len() + piece.len();
            made.extend((at % 2 == 1).then_some(Made { bytes, original: Vec::new() }));
            written += piece;
        }
        let bytes = without_edits(written.as_bytes(), &made, change(&written).as_bytes())?;
        Ok(String::from_utf8(bytes).unwrap())
    }

    const LOOP: &str = "«    if (!f_on_gpu(n, a))\n»#pragma omp parallel for\n    for (i = 0; i < n; i++)\n        a[i] = i;\n";
    const READ: &str = "if (x)« {»\n«    omp2gpu_host_reads(a, n);\n»    show(a);\n«}\n»";

    #[test]
    fn a_changed_loop_and_its_pragma_stay_changed() {
        let change = |text: &str| text.replace("= i;", "= 2 * i;").replace("for\n", "for simd\n");
        let wanted =
            "#pragma omp parallel for simd\n    for (i = 0; i < n; i++)\n        a[i] = 2 * i;\n";
        assert_eq!(recovered(LOOP, change).unwrap(), wanted);
    }

    #[test]
    fn braces_go_unless_they_have_been_given_more_to_hold() {
        assert_eq!(
            recovered(READ, |text| format!("{text}y();\n")).unwrap(),
            "if (x)\n    show(a);\ny();\n"
        );
        let added = recovered(READ, |text| text.replace("show(a);", "show(a); y();"));
        assert_eq!(added.unwrap(), "if (x) {\n    show(a); y();\n}\n");
    }

    #[test]
    fn wrappers_and_prefixes_come_off_a_changed_line() {
        let marked = "s = «OMP2GPU_READING(»a[i]«)»; «omp2gpu_»memcpy(b, a, n);\n";
        let change = |text: &str| text.replace("s =", "t = 2 *").replace(", n)", ", m)");
        assert_eq!(recovered(marked, change).unwrap(), "t = 2 * a[i]; memcpy(b, a, m);\n");
    }

    #[test]
    fn a_moved_loop_loses_its_launcher() {
        let marked = format!("{LOOP}u();\nv();\nw();\nx();\ny();\nz();\n");
        let change =
            |text: &str| text.split_once("u();").map(|(a, b)| format!("u();{b}{a}")).unwrap();
        let text = recovered(&marked, change).unwrap();
        assert!(text.starts_with("u();") && text.contains("z();\n#pragma"), "{text}");
    }

    #[test]
    fn a_changed_call_goes_if_it_is_the_hosts_and_is_refused_if_it_launches() {
        let text = recovered(READ, |text| text.replace("a, n", "a, 2 * n")).unwrap();
        assert_eq!(text, "if (x) {\n    show(a);\n}\n");
        assert_eq!(recovered(LOOP, |text| text.replace("a))", "a) || x)")), Err(Tangled(1)));
    }
}
