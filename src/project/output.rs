//! Everything that an output folder holds, worked out before any of it is written.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use super::build::{self, Build, Sources};
use super::error::{Error, Result, at};
use super::layout::stays_inside;
use super::manifest::{self, Manifest};
use super::{Placement, Project, SourceUnit};
use crate::back::Target;
use crate::translate::Translation;

pub struct Output {
    pub files: BTreeMap<PathBuf, Content>,
    /// What the makefile builds: programs, in order, or else one library.
    pub programs: Vec<PathBuf>,
    pub library: Option<PathBuf>,
    pub(super) manifest: Manifest,
}

pub enum Content {
    /// An unchanged file of the user's.
    Copy(PathBuf),
    Edited {
        original: PathBuf,
        bytes: Vec<u8>,
    },
    Generated(Vec<u8>),
}

impl Output {
    pub fn converted(project: &Project, translation: &Translation, target: Target) -> Result<Self> {
        let sources = Sources::new(project, &translation.edits);
        let build = Build::new(project, &sources, Some((translation, target)))?;
        let mut output = Output::mirror(project, &build, &sources);
        for (path, bytes) in sources.record(translation).into_iter().chain(build.scripts()?) {
            output.add(&path, &bytes)?;
        }
        for file in &translation.files {
            output.add(&file.path, file.text.as_bytes())?;
        }
        for (path, bytes) in build.runtime.files() {
            output.add(&path, &bytes)?;
        }
        output.add(build::MAKEFILE.as_ref(), build.makefile()?.as_bytes())?;
        output.add(build::CMAKE_FILE.as_ref(), build.cmake_file()?.as_bytes())?;
        output.seal()
    }

    /// The inputs as they are, with a makefile that builds them in the same way.
    pub fn original(project: &Project) -> Result<Self> {
        let sources = Sources::new(project, &[]);
        let build = Build::new(project, &sources, None)?;
        let mut output = Output::mirror(project, &build, &sources);
        output.add(build::MAKEFILE.as_ref(), build.makefile()?.as_bytes())?;
        output.seal()
    }

    fn mirror(project: &Project, build: &Build, sources: &Sources) -> Self {
        let (programs, library) = build.products();
        let copy = |path: &PathBuf| (project.layout.place(path), Content::Copy(path.clone()));
        let mut files: BTreeMap<_, _> = project.inputs.iter().map(copy).collect();
        // What an earlier build left among the inputs would pass for the converted program.
        files.retain(|path, _| !is_among(&programs, path) && library.as_ref() != Some(path));
        // A compiler would read a precompiled header in place of the converted one.
        let is_precompiled =
            |part: &Path| part.extension().is_some_and(|end| end == "gch" || end == "pch");
        files.retain(|path, _| !path.ancestors().any(is_precompiled));
        for file in project.units.iter().flat_map(SourceUnit::files).unique() {
            let source = project.sources.file(file);
            let original = project.layout.absolute(&source.path);
            let content = match sources.edited.get(&file) {
                Some(bytes) => Content::Edited { original, bytes: bytes.clone() },
                None => Content::Copy(original),
            };
            files.insert(project.place(file), content);
        }
        let in_place = project.layout.placement == Placement::InPlace;
        files.retain(|path, content| {
            stays_inside(path) && !(in_place && matches!(content, Content::Copy(_)))
        });
        Output { files, programs, library, manifest: Manifest::new(in_place) }
    }

    fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let is_file = |name: &Path| self.files.contains_key(name) || is_among(&self.programs, name);
        if let Some(blocker) = path.ancestors().skip(1).find(|name| is_file(name)) {
            return Err(Error::NameTaken(blocker.to_owned()));
        }
        match self.files.entry(path.to_owned()) {
            Entry::Occupied(taken) => Err(Error::NameTaken(taken.key().clone())),
            Entry::Vacant(free) => {
                free.insert(Content::Generated(bytes.to_vec()));
                Ok(())
            }
        }
    }

    /// Adds the manifest.
    fn seal(mut self) -> Result<Self> {
        // JSON cannot name other files; they are copied all the same.
        let named = self.files.par_iter().filter(|(path, _)| path.to_str().is_some());
        let digests = named.map(|(path, content)| Ok((path.clone(), content.digest()?)));
        self.manifest.files = digests.collect::<Result<_>>()?;
        self.add(manifest::PATH.as_ref(), &self.manifest.to_bytes()?)?;
        Ok(self)
    }
}

impl Content {
    pub fn original(&self) -> Option<&Path> {
        match self {
            Content::Copy(original) | Content::Edited { original, .. } => Some(original),
            Content::Generated(_) => None,
        }
    }

    pub(super) fn digest(&self) -> Result<String> {
        match self {
            Content::Copy(original) => manifest::digest_file(original).map_err(at(original)),
            Content::Edited { bytes, .. } | Content::Generated(bytes) => {
                Ok(manifest::digest(bytes))
            }
        }
    }
}

fn is_among(sorted: &[PathBuf], path: &Path) -> bool {
    sorted.binary_search_by(|each| each.as_path().cmp(path)).is_ok()
}
