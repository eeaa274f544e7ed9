//! The templates of the generated files, and the layout of what they render.
//!
//! A line that holds only a tag leaves no trace, runs of empty lines become one, and long lines of
//! code are broken. So a template can be indented like the code that it writes.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use itertools::Itertools;

use super::text;

static FOLDERS: [(&str, Dir); 2] = [
    ("kernels", include_dir!("$CARGO_MANIFEST_DIR/templates/kernels")),
    ("launch", include_dir!("$CARGO_MANIFEST_DIR/templates/launch")),
];

pub struct Templates(tera::Tera);

impl Templates {
    /// The text of each, by its name.
    pub fn built_in() -> BTreeMap<String, String> {
        let files =
            FOLDERS.iter().flat_map(|(name, folder)| folder.files().map(move |it| (name, it)));
        let named = files.map(|(folder, file)| {
            (
                format!("{folder}/{}", file.path().display()),
                String::from_utf8_lossy(file.contents()).into(),
            )
        });
        named.collect()
    }

    /// `overrides` take the place of the built-in templates of their names.
    pub fn new(overrides: &BTreeMap<String, String>) -> Result<Self, tera::Error> {
        let mut all = Templates::built_in();
        all.extend(overrides.clone());
        let mut tera = tera::Tera::default();
        tera.add_raw_templates(all.iter().map(|(name, text)| (name, without_tag_lines(text))))?;
        Ok(Templates(tera))
    }

    pub fn render(&self, name: &str, context: &tera::Context) -> Result<String, tera::Error> {
        self.0.render(name, context).map(|text| spaced(&text))
    }
}

/// The line's end moves into its tag, so that errors keep their line numbers.
fn without_tag_lines(template: &str) -> String {
    let line = |line: &str| {
        let tag = line.trim();
        let (opening, closing) = (tag.get(..2), tag.get(tag.len().saturating_sub(2)..));
        match opening.zip(closing) {
            Some(("{%", end @ "%}") | ("{#", end @ "#}")) if tag.matches(end).count() == 1 => {
                format!("{}\n{end}", &tag[..tag.len() - 2])
            }
            _ => format!("{line}\n"),
        }
    };
    template.lines().map(line).collect()
}

fn spaced(text: &str) -> String {
    let mut lines: Vec<&str> = Vec::new();
    for line in text.lines().map(str::trim_end) {
        let follows_gap = lines.last().is_none_or(|last| last.is_empty() || *last == "{");
        if line == "}" && lines.last() == Some(&"") {
            lines.pop();
        }
        if !(line.is_empty() && follows_gap) {
            lines.push(line);
        }
    }
    format!("{}\n", lines.join("\n").trim_end())
}

/// Breaks the long lines of generated C after commas and logical operators.
pub fn with_short_lines(code: &str) -> String {
    let line = |line: &str| {
        let code = line.trim_start();
        let is_code = !code.starts_with(['#', '/', '*']) && !code.ends_with('\\');
        if is_code {
            text::wrap(&with_breaks(code), line.len() - code.len())
        } else {
            line.to_owned()
        }
    };
    code.lines().map(line).map(|line| line + "\n").join("")
}

fn with_breaks(code: &str) -> String {
    let (mut marked, mut in_string, mut is_escaped) = (String::new(), false, false);
    for c in code.chars() {
        let may_break =
            c == ' ' && !in_string && [",", "&&", "||"].iter().any(|it| marked.ends_with(it));
        marked.push(if may_break { text::BREAK } else { c });
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    marked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_never_breaks_in_a_string() {
        let literal = format!("\"{}\"", "a, \\\" && ".repeat(15));
        let broken = with_short_lines(&format!("    f(x, {literal}, y);"));
        assert!(broken.lines().count() > 1 && broken.contains(&literal), "{broken}");
    }
}
