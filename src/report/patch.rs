//! An output as a patch for `git apply`. It is bytes, since the user's files are.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use similar::{Algorithm, ChangeTag, DiffOp};

use crate::project::{Content, Output, Result, at};

const CONTEXT_LINES: usize = 3;

/// The patch that turns the inputs under `root` into `output`.
pub fn render(output: &Output, root: &Path) -> Result<Vec<u8>> {
    let mut patch = Vec::new();
    for (path, content) in &output.files {
        let exists = content.original() == Some(&root.join(path));
        let read = |path: &Path| fs::read(path).map_err(at(path));
        let (old, new) = match content {
            Content::Copy(_) if exists => continue,
            Content::Copy(original) => (None, read(original)?),
            Content::Edited { original, bytes } if exists => (Some(read(original)?), bytes.clone()),
            Content::Edited { bytes, .. } | Content::Generated(bytes) => (None, bytes.clone()),
        };
        file(&mut patch, path, old.as_deref(), &new).map_err(at(path))?;
    }
    Ok(patch)
}

/// Only a line feed ends a line, as in git.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

/// There is no `diff --git` line: with it, `git apply` in a subfolder of a repository would take
/// the paths from the repository's top, and silently skip them all.
fn file(patch: &mut Vec<u8>, path: &Path, old: Option<&[u8]>, new: &[u8]) -> std::io::Result<()> {
    let (old_lines, new_lines) = (lines(old.unwrap_or_default()), lines(new));
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let hunks = similar::group_diff_ops(steps, CONTEXT_LINES);
    if !hunks.is_empty() {
        let old_name = old.map_or("/dev/null".to_owned(), |_| quote("a", path));
        writeln!(patch, "--- {old_name}\n+++ {}", quote("b", path))?;
    }
    hunks.iter().try_for_each(|steps| hunk(patch, steps, &old_lines, &new_lines))
}

fn hunk(
    patch: &mut Vec<u8>,
    steps: &[DiffOp],
    old: &[&[u8]],
    new: &[&[u8]],
) -> std::io::Result<()> {
    writeln!(patch, "{}", similar::udiff::UnifiedHunkHeader::new(steps))?;
    for change in steps.iter().flat_map(|step| step.iter_changes(old, new)) {
        patch.push(match change.tag() {
            ChangeTag::Equal => b' ',
            ChangeTag::Delete => b'-',
            ChangeTag::Insert => b'+',
        });
        patch.extend_from_slice(change.value());
        if !change.value().ends_with(b"\n") {
            patch.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
    Ok(())
}

fn quote(side: &str, path: &Path) -> String {
    let bytes = path.as_os_str().as_bytes();
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'"' && byte != b'\\';
    if bytes.iter().copied().all(is_plain) {
        return format!("{side}/{}", path.display());
    }
    let escape = |&byte: &u8| match byte {
        _ if is_plain(byte) || byte == b' ' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{side}/{}\"", bytes.iter().map(escape).collect::<String>())
}
