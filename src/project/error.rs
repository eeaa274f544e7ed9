//! What can go wrong with files and settings.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    #[error("{0}: this is not a regular file or a folder")]
    Special(PathBuf),
    #[error(
        "{0}:{1}: this line has a NUL byte, so the file is binary or damaged, and no C or C++ source"
    )]
    Binary(PathBuf, usize),
    #[error(
        "{0}: this file is saved as UTF-16 or UTF-32, which C compilers do not read; save it as UTF-8"
    )]
    WideText(PathBuf),
    #[error("{0}: this is Fortran; omp2gpu converts only C and C++")]
    Fortran(PathBuf),
    #[error("{0}: a C or C++ file ends in .c, .C, .cc, .cpp, .cxx or .c++")]
    UnknownKind(PathBuf),
    #[error("{0}: found no C or C++ source file to convert")]
    NoSources(PathBuf),
    #[error("{0}: this file has errors, so nothing was written")]
    Malformed(PathBuf),
    #[error(
        "{0}: omp2gpu has converted this already; use the originals (`omp2gpu undo` restores them after --in-place)"
    )]
    AlreadyConverted(PathBuf),
    #[error("{0:?}: a build file cannot hold this; it must be UTF-8 without control characters")]
    Unspellable(PathBuf),
    #[error("{path}: {reason}")]
    Invalid { path: PathBuf, reason: String },
    #[error("{path}: this is version {found} of the format, and omp2gpu reads version {known}")]
    Version { path: PathBuf, found: u32, known: u32 },
    #[error(transparent)]
    Command(#[from] crate::front::toolchain::BadCommand),
    #[error(transparent)]
    Compiler(#[from] crate::front::toolchain::Failure),
    #[error("bad pattern to exclude: {0}")]
    Pattern(#[from] globset::Error),
    #[error("{0}: the output needs this name, and an input has it; rename or --exclude that input")]
    NameTaken(PathBuf),
    #[error("{0}: this would overwrite the input; choose another folder, or use --in-place")]
    OverwritesInput(PathBuf),
    #[error(
        "nothing was changed, since omp2gpu did not write these files or they were edited since (--force overwrites them):\n  {}",
        .0.iter().map(|path| path.display()).join("\n  ")
    )]
    Conflicts(Vec<PathBuf>),
    #[error(
        "{0}:{1}: nothing was changed, since omp2gpu cannot tell its own text from yours here; remove the call or the directive, or put it back as it was"
    )]
    Tangled(PathBuf, usize),
    #[error("{0}: no conversion was made in place here")]
    NothingToUndo(PathBuf),
    #[error("cannot lay out a generated file: {0}")]
    Template(#[from] tera::Error),
    #[error(transparent)]
    Generation(#[from] crate::back::Error),
}

/// Adds the path to an I/O error.
pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { path: path.to_owned(), source }
}

pub fn invalid<E: ToString>(path: &Path) -> impl FnOnce(E) -> Error {
    move |cause| Error::Invalid { path: path.to_owned(), reason: cause.to_string() }
}

pub fn check_version(path: &Path, found: u32, known: u32) -> Result<()> {
    if found == known { Ok(()) } else { Err(Error::Version { path: path.into(), found, known }) }
}
