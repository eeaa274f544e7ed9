//! Names for the user's files: in messages, and in the output folder.

use std::path::{Component, Path, PathBuf};

use path_clean::PathClean;

use super::error::{Error, Result, at};
use super::{Request, SourceUnit};
use crate::source::SourceMap;
pub use crate::source::resolve;

/// The part of the output folder that belongs to omp2gpu.
pub const OWN_FOLDER: &str = "omp2gpu";
const OUTSIDE_FOLDER: &str = "omp2gpu/outside";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In a folder of its own, with copies of the headers that lie outside the inputs.
    Mirror,
    /// Over the inputs. Headers outside them stay where and as they are.
    InPlace,
}

#[derive(Debug)]
pub struct Layout {
    pub placement: Placement,
    current: PathBuf,
    relative_names: bool,
    /// The deepest folder that holds all inputs.
    root: PathBuf,
    /// The deepest folder that holds all headers from outside `root`, and their `-I` folders.
    outside: Option<PathBuf>,
}

impl Layout {
    pub(super) fn new(request: &Request, placement: Placement) -> Result<Self> {
        let current = std::env::current_dir().map_err(at(Path::new(".")))?;
        let (root, relative_names) = (root_of(&request.paths), request.relative_names);
        Ok(Layout { placement, current, relative_names, root, outside: None })
    }

    /// Makes room for the headers that `units` include from outside the inputs.
    pub(super) fn holding(self, units: &[SourceUnit], sources: &SourceMap) -> Self {
        let mut folders = Vec::new();
        for unit in units {
            let headers = unit.files().map(|file| self.absolute(&sources.file(file).path));
            for header in headers.filter(|header| !header.starts_with(&self.root)) {
                let searched = unit.flags.header_dirs();
                folders.extend(searched.filter(|folder| header.starts_with(folder)).cloned());
                folders.push(header.with_file_name(""));
            }
        }
        Layout { outside: folders.into_iter().reduce(common_ancestor), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn absolute(&self, name: &Path) -> PathBuf {
        self.current.join(name).clean()
    }

    /// How messages and the source map name the file at an absolute path.
    pub fn name(&self, path: &Path) -> PathBuf {
        if self.relative_names { relative(path, &self.current) } else { path.to_owned() }
    }

    /// Where a file or folder lies, seen from the top of the output folder.
    pub fn place(&self, name: &Path) -> PathBuf {
        let path = self.absolute(name);
        if self.placement == Placement::InPlace || path.starts_with(&self.root) {
            return relative(&path, &self.root);
        }
        let brought = self.outside.as_ref().and_then(|outside| path.strip_prefix(outside).ok());
        brought.map_or(path.clone(), |rest| Path::new(OUTSIDE_FOLDER).join(rest).clean())
    }
}

/// Whether a path leads to the inside of the folder that it is relative to.
pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

pub fn relative(path: &Path, base: &Path) -> PathBuf {
    pathdiff::diff_paths(path, base).unwrap_or_else(|| path.to_owned()).clean()
}

/// The absolute path of an input.
pub fn existing(path: &Path) -> Result<PathBuf> {
    let metadata = path.metadata().map_err(at(path))?;
    if !metadata.is_file() && !metadata.is_dir() {
        return Err(Error::Special(path.to_owned()));
    }
    Ok(resolve(&std::path::absolute(path).map_err(at(path))?))
}

pub fn root_of(paths: &[PathBuf]) -> PathBuf {
    let folder =
        |path: &PathBuf| if path.is_dir() { path.clone() } else { path.with_file_name("") };
    paths.iter().map(folder).reduce(common_ancestor).unwrap_or_default().clean()
}

fn common_ancestor(left: PathBuf, right: PathBuf) -> PathBuf {
    let shared = left.components().zip(right.components()).take_while(|(a, b)| a == b);
    shared.map(|(part, _)| part).collect()
}
