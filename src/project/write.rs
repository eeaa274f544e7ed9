//! Writes an output without losing anything of the user's, and undoes one made in place.
//!
//! A new output folder appears by one rename. Any other change begins with a manifest that is
//! marked unfinished and says what is to happen, and ends with one that is not. After an
//! interruption each file is either old or new, and the next run knows both.

mod steps;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use super::error::{Error, Result, at, invalid};
use super::manifest::{self, Manifest, backup_of};
use super::output::{Content, Output};
use super::{build, recover};
use steps::{Step, draft_of, exists};

type Files = BTreeMap<PathBuf, Content>;

pub struct Written {
    /// The folder held an earlier output.
    pub is_update: bool,
    pub changed: usize,
}

pub fn write(output: &Output, folder: &Path, force: bool) -> Result<Written> {
    if !folder.exists() {
        write_new(&output.files, folder)?;
        return Ok(Written { is_update: false, changed: output.files.len() });
    }
    let is_update = Manifest::load(folder).is_ok_and(|earlier| earlier.is_some());
    let steps = plan_write(&output.files, &output.manifest, folder, force)?;
    steps::take_all(&steps, folder)?;
    let changed = steps.iter().filter(|step| matches!(step, Step::Draft(..))).count();
    Ok(Written { is_update, changed })
}

/// Restores the files converted in place, removes the generated ones, and counts the former.
pub fn undo(folder: &Path, force: bool) -> Result<usize> {
    let Some(manifest) = Manifest::load(folder)?.filter(|manifest| manifest.in_place) else {
        // All that is left by an interruption before the first manifest or after the last.
        Step::Remove(draft_of(manifest::PATH.as_ref())).take(folder)?;
        return Err(Error::NothingToUndo(folder.to_owned()));
    };
    steps::take_all(&plan_undo(&manifest, folder, force)?, folder)?;
    Ok(manifest.replaced.len())
}

/// Undoes the conversion in place that holds `path`, but keeps the edits that have been made to the
/// user's own files since. Returns how many files had any, or `None` without such a conversion.
pub fn undo_keeping_edits(path: &Path, force: bool) -> Result<Option<usize>> {
    let Some(folder) = path.ancestors().find(|it| manifest::is_in(it)) else { return Ok(None) };
    let Some(mut manifest) = Manifest::load(folder)?.filter(|it| it.in_place) else {
        return Ok(None);
    };
    let mut originals = Files::new();
    for file in manifest.replaced.clone() {
        let Some(found) = digest_at(&folder.join(&file))?.filter(|it| !manifest.owns(&file, it))
        else {
            continue;
        };
        let original =
            Content::Edited { original: folder.join(&file), bytes: recovered(folder, &file)? };
        manifest.files.extend([(backup_of(&file), original.digest()?), (file.clone(), found)]);
        originals.insert(backup_of(&file), original);
    }
    let undoing = plan_undo(&manifest, folder, force)?;
    let kept =
        originals.iter().flat_map(|(path, it)| [Step::Draft(path, it), Step::Commit(path.clone())]);
    steps::take_all(&kept.chain(undoing).collect_vec(), folder)?;
    Ok(Some(originals.len()))
}

/// An edited file, without what the conversion put into it.
fn recovered(folder: &Path, file: &Path) -> Result<Vec<u8>> {
    let (path, record) = (folder.join(file), |suffix| folder.join(build::in_record(file, suffix)));
    let (Ok(written), Ok(made)) = (fs::read(record(".converted")), fs::read(record(".edits")))
    else {
        return Err(Error::Conflicts(vec![path]));
    };
    let made: Vec<recover::Made> =
        serde_json::from_slice(&made).map_err(invalid(&record(".edits")))?;
    if !made.iter().all(|edit| edit.fits(&written)) {
        return Err(invalid(&record(".edits"))("it does not match the converted file beside it"));
    }
    let present = fs::read(&path).map_err(at(&path))?;
    recover::without_edits(&written, &made, &present).map_err(|it| Error::Tangled(path, it.0))
}

/// Undoes the conversion in place that holds `path`, if it or its undoing was interrupted.
pub fn undo_if_interrupted(path: &Path) -> Result<bool> {
    let Some(folder) = path.ancestors().find(|it| manifest::is_in(it)) else { return Ok(false) };
    let is_interrupted =
        Manifest::load(folder)?.is_some_and(|found| found.in_place && found.unfinished.is_some());
    Ok(is_interrupted && undo(folder, false).map(|_| true)?)
}

/// Sets the contents of one file in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let default = fs::Permissions::from_mode(0o666);
    let mut builder = tempfile::Builder::new();
    let mut file = builder.permissions(default).tempfile_in(parent(path)).map_err(at(path))?;
    file.write_all(bytes).map_err(at(path))?;
    if let Ok(metadata) = path.metadata() {
        file.as_file().set_permissions(metadata.permissions()).map_err(at(path))?;
    }
    file.persist(path).map(drop).map_err(|failure| at(path)(failure.error))
}

fn write_new(files: &Files, folder: &Path) -> Result<()> {
    let folder: PathBuf = folder.components().collect();
    // An interrupted run left its draft under the same name.
    let name = &manifest::digest(folder.file_name().unwrap_or_default().as_encoded_bytes())[..8];
    let draft = draft_of(&folder).with_extension(name);
    fs::remove_dir_all(&draft).ok();
    let written =
        fill(files, &draft).and_then(|()| fs::rename(&draft, &folder).map_err(at(&folder)));
    written.inspect_err(|_| drop(fs::remove_dir_all(&draft)))
}

fn fill(files: &Files, folder: &Path) -> Result<()> {
    for path in files.keys().dedup_by(|a, b| a.parent() == b.parent()) {
        fs::create_dir_all(parent(&folder.join(path))).map_err(at(parent(folder)))?;
    }
    let put = |(path, content)| steps::put(content, &folder.join(path)).map_err(at(path));
    files.par_iter().map(|(path, content)| (path.as_path(), content)).try_for_each(put)
}

fn plan_write<'o>(
    files: &'o Files,
    wanted: &Manifest,
    folder: &Path,
    force: bool,
) -> Result<Vec<Step<'o>>> {
    let earlier = match Manifest::load(folder) {
        Ok(Some(earlier)) if earlier.in_place => {
            return Err(Error::AlreadyConverted(folder.into()));
        }
        Err(_) if force => None,
        loaded => loaded?,
    };
    let earlier = earlier.unwrap_or_default();
    let Changes { written, mut displaced } = changes(files, wanted, &earlier, folder, force)?;
    let (mut manifest, mut steps) = (wanted.clone(), Vec::new());
    if wanted.in_place {
        for (path, digest) in std::mem::take(&mut displaced) {
            steps.extend(keep_original(&path, &digest, folder)?);
            manifest.files.insert(backup_of(&path), digest);
            manifest.replaced.insert(path);
        }
    }
    for path in earlier.paths().filter(|path| !files.contains_key(*path)) {
        let found = digest_at(&folder.join(path))?;
        if found.as_ref().is_none_or(|found| earlier.owns(path, found)) {
            displaced.extend(found.map(|found| (path.clone(), found)));
            steps.extend([Step::Remove(draft_of(path)), Step::Remove(path.clone())]);
        }
    }
    steps.extend(
        written
            .into_iter()
            .flat_map(|path| [Step::Draft(path, &files[path]), Step::Commit(path.to_owned())]),
    );
    if steps.is_empty() && manifest == earlier {
        return Ok(steps);
    }
    let journal = Step::record(manifest.interrupted(displaced));
    Ok(journal.into_iter().chain(steps).chain(Step::record(manifest)).collect())
}

#[derive(Default)]
struct Changes<'o> {
    written: Vec<&'o Path>,
    /// The digests of the files that are in their way.
    displaced: BTreeMap<PathBuf, String>,
}

fn changes<'o>(
    files: &'o Files,
    wanted: &Manifest,
    earlier: &Manifest,
    folder: &Path,
    force: bool,
) -> Result<Changes<'o>> {
    let (mut changes, mut conflicts) = (Changes::default(), Vec::new());
    for (path, content) in files.iter().filter(|(path, _)| *path != manifest::PATH) {
        let there = folder.join(path);
        let is_input = content.original().is_some_and(|original| is_same_file(original, &there));
        if is_input && !wanted.in_place {
            return Err(Error::OverwritesInput(there));
        }
        let found = digest_at(&there)?;
        let is_current = found == Some(content.digest()?);
        if is_current && !wanted.in_place {
            continue;
        }
        if found.as_ref().is_some_and(|it| !is_input && !is_current && !earlier.owns(path, it)) {
            conflicts.push(there);
        }
        changes.written.push(path);
        // The manifest cannot name other files, so they could not be restored.
        if path.to_str().is_some() {
            changes.displaced.extend(found.map(|found| (path.clone(), found)));
        } else if wanted.in_place {
            return Err(Error::Unspellable(folder.join(path)));
        }
    }
    refuse_unless(force, conflicts).map(|()| changes)
}

/// What is kept is the file itself, so that its links, mode and owner come back with it.
fn keep_original(path: &Path, digest: &str, folder: &Path) -> Result<[Step<'static>; 2]> {
    let backup = folder.join(backup_of(path));
    if digest_at(&backup)?.is_some_and(|found| found != digest) {
        return Err(invalid(&backup)("the original is to be kept under this name; move it away"));
    }
    Ok(Step::twin(path.to_owned(), backup_of(path)))
}

fn plan_undo(manifest: &Manifest, folder: &Path, force: bool) -> Result<Vec<Step<'static>>> {
    let backups = manifest.replaced.iter().map(|path| backup_of(path)).collect_vec();
    let mut steps = Vec::from(Step::record(manifest.interrupted(BTreeMap::new())));
    let mut edited = Vec::new();
    for path in manifest.files.keys().filter(|path| !backups.contains(path)) {
        let (found, backup) = (digest_at(&folder.join(path))?, backup_of(path));
        let is_converted = found.as_ref().is_some_and(|found| manifest.owns(path, found));
        let is_original = found.as_ref().is_some_and(|found| manifest.owns(&backup, found));
        if !manifest.replaced.contains(path) {
            steps.push(Step::Remove(path.clone()));
        } else if exists(&folder.join(&backup)) {
            steps.extend(Step::twin(backup.clone(), path.clone()));
            steps.extend([Step::Touch(path.clone()), Step::Remove(backup)]);
        } else if is_original || (manifest.unfinished.is_some() && !is_converted) {
            // It was never replaced, or is back already.
            continue;
        } else {
            return Err(invalid(&folder.join(backup))(
                "this original is missing; nothing was changed",
            ));
        }
        edited
            .extend((found.is_some() && !is_converted && !is_original).then(|| folder.join(path)));
    }
    refuse_unless(force, edited)?;
    steps.extend(manifest.files.keys().map(|path| draft_of(path)).unique().map(Step::Remove));
    steps.push(Step::Remove(manifest::PATH.into()));
    Ok(steps)
}

fn refuse_unless(force: bool, conflicts: Vec<PathBuf>) -> Result<()> {
    if force || conflicts.is_empty() { Ok(()) } else { Err(Error::Conflicts(conflicts)) }
}

/// `None` if nothing is there. A link that leads nowhere has an empty one.
fn digest_at(path: &Path) -> Result<Option<String>> {
    if path.exists() {
        return manifest::digest_file(path).map(Some).map_err(at(path));
    }
    Ok(exists(path).then(String::new))
}

fn is_same_file(left: &Path, right: &Path) -> bool {
    left.canonicalize().is_ok_and(|left| right.canonicalize().is_ok_and(|right| left == right))
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests;
