//! Changes to a folder, in steps that are each done whole or leave only a draft behind.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::project::error::{Result, at};
use crate::project::manifest::{self, Manifest};
use crate::project::output::Content;

/// A file has this name, in its own folder, until it is complete.
const DRAFT: &str = ".omp2gpu-draft";

/// Paths are relative to the folder.
pub enum Step<'o> {
    /// Writes the draft of a file.
    Draft(&'o Path, &'o Content),
    DraftManifest(Box<Manifest>),
    /// Makes the first file the draft of the second: the very same file or link, if possible.
    DraftTwin(PathBuf, PathBuf),
    /// Puts the draft of a file in its place.
    Commit(PathBuf),
    /// Lets make see that a file has changed.
    Touch(PathBuf),
    /// Removes a file if it is there, and the folders that this leaves empty.
    Remove(PathBuf),
}

impl Step<'_> {
    pub fn record(manifest: Manifest) -> [Self; 2] {
        [Step::DraftManifest(Box::new(manifest)), Step::Commit(manifest::PATH.into())]
    }

    pub fn twin(from: PathBuf, to: PathBuf) -> [Self; 2] {
        [Step::DraftTwin(from, to.clone()), Step::Commit(to)]
    }

    pub fn take(&self, folder: &Path) -> Result<()> {
        let (path, done) = match self {
            Step::Draft(path, content) => {
                (*path, new_draft(&folder.join(path)).and_then(|draft| put(content, &draft)))
            }
            Step::DraftManifest(manifest) => {
                let (path, bytes) = (Path::new(manifest::PATH), manifest.to_bytes()?);
                (path, new_draft(&folder.join(path)).and_then(|draft| put_durably(&bytes, &draft)))
            }
            Step::DraftTwin(from, to) => {
                let draft = new_draft(&folder.join(to));
                (&**to, draft.and_then(|draft| twin(&folder.join(from), &draft)))
            }
            Step::Commit(path) => (&**path, commit(&folder.join(path))),
            Step::Touch(path) => {
                // Only the owner may, and a dangling link has no time to set.
                let file = File::open(folder.join(path));
                file.and_then(|file| file.set_modified(SystemTime::now())).ok();
                return Ok(());
            }
            Step::Remove(path) => (&**path, remove(folder, path)),
        };
        done.map_err(at(&folder.join(path)))
    }
}

pub fn take_all(steps: &[Step], folder: &Path) -> Result<()> {
    steps.iter().try_for_each(|step| step.take(folder))
}

pub fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(DRAFT)
}

/// Also true for a link that leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn put(content: &Content, there: &Path) -> io::Result<()> {
    match content {
        Content::Copy(original) => fs::copy(original, there).map(drop),
        Content::Generated(bytes) => {
            let mode = if bytes.starts_with(b"#!") { 0o777 } else { 0o666 };
            File::options().write(true).create_new(true).mode(mode).open(there)?.write_all(bytes)
        }
        Content::Edited { original, bytes } => fs::write(there, bytes)
            .and_then(|()| fs::set_permissions(there, original.metadata()?.permissions())),
    }
}

fn put_durably(bytes: &[u8], there: &Path) -> io::Result<()> {
    fs::write(there, bytes).and_then(|()| File::open(there)?.sync_all())
}

/// An earlier draft may be a link to a file of the user's, so it is never written through.
fn new_draft(path: &Path) -> io::Result<PathBuf> {
    let draft = draft_of(path);
    draft.parent().map_or(Ok(()), fs::create_dir_all)?;
    remove_file(&draft).map(|()| draft)
}

/// Hard links do not cross file systems, and some file systems have none.
fn twin(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| match from.read_link() {
        Ok(target) => symlink(target, to),
        Err(_) => fs::copy(from, to).and_then(|_| File::open(to)?.sync_all()),
    })
}

/// A rename between two names of one file leaves both.
fn commit(path: &Path) -> io::Result<()> {
    let draft = draft_of(path);
    fs::rename(&draft, path).and_then(|()| remove_file(&draft))
}

fn remove_file(path: &Path) -> io::Result<()> {
    if exists(path) { fs::remove_file(path) } else { Ok(()) }
}

fn remove(folder: &Path, path: &Path) -> io::Result<()> {
    remove_file(&folder.join(path))?;
    for above in path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()) {
        if fs::remove_dir(folder.join(above)).is_err_and(|it| it.kind() != ErrorKind::NotFound) {
            break;
        }
    }
    Ok(())
}
