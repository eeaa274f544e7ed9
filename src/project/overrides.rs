//! Reads what the user supplies in the place of generated text: templates, and kernels.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::error::{Result, at, invalid};
use crate::back::Target;
use crate::back::dialect::Dialect;
use crate::back::own::FOLDER as KERNELS;
use crate::back::templates::Templates;

/// By their paths within `folder`.
pub fn templates(folder: &Path) -> Result<BTreeMap<String, String>> {
    folder.read_dir().map_err(at(folder))?;
    let found = files_in(folder, "tera")?;
    let built_in = Templates::built_in();
    if !found.keys().any(|name| built_in.contains_key(name)) {
        return Err(invalid(folder)(
            "no file here has the name of a template; `omp2gpu templates DIR` writes them all",
        ));
    }
    Ok(found)
}

/// Writes the built-in templates, except over files that are there. Returns how many it wrote.
pub fn write_templates(folder: &Path) -> Result<usize> {
    let mut missing = Templates::built_in();
    missing.retain(|name, _| folder.join(name).symlink_metadata().is_err());
    for (name, text) in &missing {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(at(folder))?;
        fs::write(&path, text).map_err(at(&path))?;
    }
    Ok(missing.len())
}

/// The kernels that the owner of the inputs at `root` has taken over, by their files' names.
pub fn kernels(root: &Path, target: Target) -> Result<BTreeMap<String, String>> {
    let folder = root.join(KERNELS);
    if folder.is_dir() {
        files_in(&folder, Dialect::of(target).part_extension)
    } else {
        Ok(BTreeMap::new())
    }
}

fn files_in(folder: &Path, extension: &str) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    for entry in WalkDir::new(folder).follow_links(true) {
        let path = entry.map_err(invalid(folder))?.into_path();
        if path.is_file() && path.extension().is_some_and(|it| it == extension) {
            let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
            found.insert(name, fs::read_to_string(&path).map_err(at(&path))?);
        }
    }
    Ok(found)
}
