//! Writes an output without losing anything of the user's, and undoes one made in place.
//!
//! Every file is first written to a staging folder. A new output folder is then that folder,
//! renamed; an existing one gets each file by a rename. After an interruption each file is either
//! old or new, and the next run takes both for its own.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use tempfile::TempDir;

use super::error::{Error, Result, at};
use super::manifest::{self, Manifest};
use super::output::{Content, Output, backup_of};

pub struct Written {
    /// The folder held an earlier output.
    pub is_update: bool,
    pub changed: usize,
}

pub fn write(output: &Output, folder: &Path, force: bool) -> Result<Written> {
    if !folder.exists() {
        write_new(output, folder)?;
        return Ok(Written { is_update: false, changed: output.files.len() });
    }
    let earlier = match Manifest::load(folder) {
        Ok(Some(earlier)) if earlier.in_place => {
            return Err(Error::AlreadyConverted(folder.into()));
        }
        Err(_) if force => None,
        loaded => loaded?,
    };
    let is_update = earlier.is_some();
    let earlier = earlier.unwrap_or_default();
    let changed = changed_files(output, folder, &earlier, force)?;
    let staged = stage(output, changed.iter().copied(), folder)?;
    let is_stale = |path: &&PathBuf| !output.files.contains_key(*path);
    for path in
        earlier.files.keys().filter(is_stale).filter(|path| is_intact(folder, path, &earlier))
    {
        remove(folder, path)?;
    }
    for path in &changed {
        move_file(&staged.path().join(path), &folder.join(path))?;
    }
    Ok(Written {
        is_update,
        changed: changed.iter().filter(|path| **path != manifest::PATH).count(),
    })
}

/// Restores the files converted in place, removes the generated ones, and counts the former.
pub fn undo(folder: &Path, force: bool) -> Result<usize> {
    let manifest = Manifest::load(folder)?.filter(|manifest| manifest.in_place);
    let manifest = manifest.ok_or_else(|| Error::NothingToUndo(folder.to_owned()))?;
    let is_restored = |path: &Path| {
        let digest = manifest::digest_file(&folder.join(path)).ok();
        digest.is_some() && digest.as_ref() == manifest.files.get(&backup_of(path))
    };
    let present = manifest.files.keys().filter(|path| folder.join(path).exists());
    let edited = present.filter(|path| !is_intact(folder, path, &manifest) && !is_restored(path));
    refuse_unless(force, edited.map(|path| folder.join(path)).collect())?;
    for path in manifest.replaced.iter().filter(|path| !is_restored(path)) {
        let backup = folder.join(backup_of(path));
        replace(&folder.join(path), &fs::read(&backup).map_err(at(&backup))?)?;
    }
    let generated = manifest.files.keys().filter(|path| !manifest.replaced.contains(*path));
    for path in generated.map(PathBuf::as_path).chain([Path::new(manifest::PATH)]) {
        remove(folder, path)?;
    }
    Ok(manifest.replaced.len())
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

fn write_new(output: &Output, folder: &Path) -> Result<()> {
    fs::create_dir_all(parent(folder)).map_err(at(parent(folder)))?;
    let staged = stage(output, output.files.keys().map(PathBuf::as_path), parent(folder))?;
    let name: PathBuf = folder.components().collect();
    fs::rename(staged.path(), name).map_err(at(folder))
}

/// The files that differ from what the folder holds, in a safe order for putting them there.
fn changed_files<'o>(
    output: &'o Output,
    folder: &Path,
    earlier: &Manifest,
    force: bool,
) -> Result<Vec<&'o Path>> {
    let (mut changed, mut conflicts) = (Vec::new(), Vec::new());
    let in_place = output.manifest.in_place;
    for (path, content) in &output.files {
        let there = folder.join(path);
        if !in_place && content.original().is_some_and(|original| is_same_file(original, &there)) {
            return Err(Error::OverwritesInput(there));
        }
        let found = there.exists().then(|| manifest::digest_file(&there)).transpose();
        let found = found.map_err(at(&there))?;
        if found == Some(content.digest()?) {
            continue;
        }
        let is_ours = path == manifest::PATH || found.as_ref() == earlier.files.get(path);
        if found.is_some() && !is_ours && !output.manifest.replaced.contains(path) {
            conflicts.push(there);
        }
        changed.push(path.as_path());
    }
    refuse_unless(force, conflicts)?;
    // No file of the user's is replaced before its original and the manifest are safe.
    changed.sort_by_key(|&path| (output.manifest.replaced.contains(path), path == manifest::PATH));
    Ok(changed)
}

fn stage<'o>(
    output: &Output,
    paths: impl Iterator<Item = &'o Path>,
    within: &Path,
) -> Result<TempDir> {
    let staged =
        tempfile::Builder::new().prefix(".omp2gpu-").tempdir_in(within).map_err(at(within))?;
    let paths = paths.collect_vec();
    for path in paths.iter().dedup_by(|a, b| a.parent() == b.parent()) {
        fs::create_dir_all(parent(&staged.path().join(path))).map_err(at(path))?;
    }
    let put = |path: &&Path| put(&output.files[*path], &staged.path().join(path)).map_err(at(path));
    paths.par_iter().try_for_each(put)?;
    Ok(staged)
}

fn put(content: &Content, there: &Path) -> std::io::Result<()> {
    match content {
        Content::Copy(original) => fs::copy(original, there).map(drop),
        Content::Generated(bytes) => {
            let mode = if bytes.starts_with(b"#!") { 0o777 } else { 0o666 };
            fs::File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(there)?
                .write_all(bytes)
        }
        Content::Edited { original, bytes } => fs::write(there, bytes)
            .and_then(|()| fs::set_permissions(there, original.metadata()?.permissions())),
    }
}

fn refuse_unless(force: bool, conflicts: Vec<PathBuf>) -> Result<()> {
    if force || conflicts.is_empty() { Ok(()) } else { Err(Error::Conflicts(conflicts)) }
}

fn is_intact(folder: &Path, path: &Path, manifest: &Manifest) -> bool {
    manifest::digest_file(&folder.join(path))
        .is_ok_and(|found| manifest.files.get(path) == Some(&found))
}

fn is_same_file(left: &Path, right: &Path) -> bool {
    left.canonicalize().is_ok_and(|left| right.canonicalize().is_ok_and(|right| left == right))
}

fn move_file(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(parent(to)).and_then(|()| fs::rename(from, to)).map_err(at(to))
}

/// Also removes the folders that this leaves empty.
fn remove(folder: &Path, path: &Path) -> Result<()> {
    let there = folder.join(path);
    if there.exists() {
        fs::remove_file(&there).map_err(at(&there))?;
    }
    for above in path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()) {
        if fs::remove_dir(folder.join(above)).is_err() {
            break;
        }
    }
    Ok(())
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
