//! Finds the files that the inputs name, and decides which of them to compile.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use walkdir::WalkDir;

use super::database::Database;
use super::error::{Error, Result};
use super::{Layout, Request, manifest};
use crate::front::toolchain::CompileCommand;
use crate::source::Language;

#[derive(Default)]
pub struct Found {
    pub files: Vec<PathBuf>,
    pub candidates: Vec<Candidate>,
    pub notices: Vec<String>,
}

/// A file that is a translation unit, unless another one turns out to include it.
pub struct Candidate {
    pub path: PathBuf,
    /// The one that its name gives.
    pub language: Language,
    /// Its first entry in the compile database.
    pub command: Option<CompileCommand>,
    /// It was asked for by name, not found in a folder.
    pub is_named: bool,
    pub configurations: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Source(Language),
    Header,
    Fortran,
    Other,
}

pub fn discover(request: &Request, layout: &Layout, database: Option<&Database>) -> Result<Found> {
    let excludes = Excludes::new(&request.excludes, layout)?;
    let mut found = Found::default();
    let mut files = BTreeSet::new();
    for path in &request.paths {
        if manifest::is_output(path) {
            return Err(Error::AlreadyConverted(layout.name(path)));
        } else if path.is_dir() {
            files.extend(walk(path, &excludes, &mut found.notices));
        } else if !excludes.matches(path) {
            check_named(&layout.name(path))?;
            files.insert(path.clone());
        }
    }
    found.files = files.into_iter().collect();
    found.choose_candidates(request, database);
    let fortran = found.files.iter().find(|file| kind_of(file) == Kind::Fortran);
    match (found.candidates.is_empty(), fortran) {
        (true, Some(file)) => return Err(Error::Fortran(layout.name(file))),
        (true, None) => return Err(Error::NoSources(layout.name(layout.root()))),
        (false, Some(_)) => {
            found.notices.push("Fortran files are neither converted nor built".into())
        }
        (false, None) => {}
    }
    Ok(found)
}

pub fn kind_of(path: &Path) -> Kind {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    match extension.to_ascii_lowercase().as_str() {
        "c" if extension == "c" => Kind::Source(Language::C),
        "c" | "cc" | "cpp" | "cxx" | "c++" => Kind::Source(Language::Cxx),
        "h" | "hh" | "hpp" | "hxx" | "h++" | "inc" | "inl" | "tcc" => Kind::Header,
        "f" | "for" | "ftn" | "f77" | "f90" | "f95" | "f03" | "f08" => Kind::Fortran,
        _ => Kind::Other,
    }
}

fn check_named(name: &Path) -> Result<()> {
    match kind_of(name) {
        Kind::Source(_) | Kind::Header => Ok(()),
        Kind::Fortran => Err(Error::Fortran(name.to_owned())),
        Kind::Other => Err(Error::UnknownKind(name.to_owned())),
    }
}

/// Hidden entries, earlier outputs and CMake's own files are no part of a program.
fn walk(folder: &Path, excludes: &Excludes, notices: &mut Vec<String>) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let wanted = entries.filter_entry(|entry| {
        let is_foreign = entry.file_type().is_dir()
            && (entry.file_name() == "CMakeFiles" || manifest::is_in(entry.path()));
        entry.depth() == 0 || !(entry.is_hidden() || is_foreign || excludes.matches(entry.path()))
    });
    let mut files = Vec::new();
    for entry in wanted {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => notices.push(format!("left out: {error}")),
        }
    }
    files
}

impl Found {
    /// With a database, it says which files in a folder are compiled.
    fn choose_candidates(&mut self, request: &Request, database: Option<&Database>) {
        let named: HashSet<&PathBuf> = request.paths.iter().collect();
        let (mut seen, mut unlisted) = (HashSet::new(), 0);
        for path in &self.files {
            let Kind::Source(language) = kind_of(path) else { continue };
            let is_named = named.contains(path);
            let listed = database.and_then(|database| configurations(database, path));
            if database.is_some() && listed.is_none() && !is_named {
                unlisted += 1;
            } else if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                let command = listed.and_then(<[_]>::first).cloned();
                let (path, configurations) = (path.clone(), listed.map_or(1, <[_]>::len));
                self.candidates.push(Candidate {
                    path,
                    language,
                    command,
                    is_named,
                    configurations,
                });
            }
        }
        if unlisted > 0 {
            self.notices.push(format!("source files not in the compile database: {unlisted}"));
        }
    }
}

fn configurations<'d>(database: &'d Database, path: &Path) -> Option<&'d [CompileCommand]> {
    database.get(path).or_else(|| database.get(&path.canonicalize().ok()?)).map(Vec::as_slice)
}

struct Excludes<'l> {
    patterns: GlobSet,
    layout: &'l Layout,
}

impl<'l> Excludes<'l> {
    /// A pattern matches the end of a path, and all that lies below a match.
    fn new(patterns: &[String], layout: &'l Layout) -> Result<Self> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            for glob in [pattern.to_owned(), format!("**/{pattern}"), format!("{pattern}/**")] {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        Ok(Excludes { patterns: set.build()?, layout })
    }

    fn matches(&self, path: &Path) -> bool {
        let is_match = |name: PathBuf| self.patterns.is_match(name);
        !self.patterns.is_empty()
            && (is_match(self.layout.place(path)) || is_match(self.layout.name(path)))
    }
}
