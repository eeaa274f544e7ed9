//! A diagnostic with the lines that it points at.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use itertools::Itertools;

use super::style::{PLAIN, paint};
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{SourceFile, SourceMap, Span};

struct Mark<'d> {
    span: Span,
    /// `None` for the diagnostic's own place.
    label: Option<&'d str>,
}

pub fn render(diagnostic: &Diagnostic, sources: &SourceMap) -> String {
    render_from(Path::new(""), diagnostic, sources)
}

/// With `base` left off the start of file names.
pub fn render_from(base: &Path, diagnostic: &Diagnostic, sources: &SourceMap) -> String {
    let level = match diagnostic.severity {
        Severity::Note => Level::NOTE,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let related =
        diagnostic.related.iter().map(|(span, label)| Mark { span: *span, label: Some(label) });
    let marks =
        std::iter::once(Mark { span: diagnostic.span, label: None }).chain(related).collect_vec();
    let snippets = marks.iter().map(|mark| mark.span.file).unique().map(|file| {
        let marks = marks.iter().filter(|mark| mark.span.file == file).collect_vec();
        snippet(&sources.file(file), base, &marks)
    });
    let title = level.primary_title(&diagnostic.message).id(diagnostic.code.id);
    let help = Level::HELP.message(paint(PLAIN, diagnostic.remedy()));
    Renderer::styled().render(&[title.elements(snippets).element(help)]) + "\n\n"
}

/// A mark is cut at the end of its first line: a whole underlined loop would hide the point.
fn snippet<'d>(file: &SourceFile, base: &Path, marks: &[&Mark<'d>]) -> Snippet<'d, Annotation<'d>> {
    let starts = || marks.iter().map(|mark| mark.span.start);
    let first = file.line_start(starts().min().unwrap_or_default());
    let window = &file.bytes[first as usize..line_end(file, starts().max().unwrap_or_default())];
    let text = String::from_utf8_lossy(window).into_owned();
    let annotations = marks.iter().map(|mark| {
        let end = line_end(file, mark.span.start).min(mark.span.end as usize);
        let bytes = (mark.span.start - first) as usize..end.saturating_sub(first as usize);
        let kind =
            if mark.label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        kind.span(text_range(window, &text, bytes)).label(mark.label)
    });
    let annotations = annotations.collect_vec();
    let path = file.path.strip_prefix(base).unwrap_or(&file.path).display().to_string();
    Snippet::source(text).line_start(file.line(first) as usize).path(path).annotations(annotations)
}

fn line_end(file: &SourceFile, offset: u32) -> usize {
    let rest = &file.bytes[offset as usize..];
    offset as usize + rest.iter().take_while(|&&byte| byte != b'\n' && byte != b'\r').count()
}

/// Bytes that are not UTF-8 grow when they are replaced, which moves what follows them.
fn text_range(bytes: &[u8], text: &str, range: Range<usize>) -> Range<usize> {
    let position = |offset: usize| {
        let length = String::from_utf8_lossy(&bytes[..offset.min(bytes.len())]).len();
        (0..=length).rfind(|&at| text.is_char_boundary(at)).unwrap_or_default()
    };
    position(range.start)..position(range.end.max(range.start))
}
