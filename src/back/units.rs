//! Names the files and symbols that are generated for each unit.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::ir::{Program, UnitId};
use crate::kernel::names::Namer;
use crate::source::{FileId, SourceMap};

pub struct Units<'a> {
    pub sources: &'a SourceMap,
    program: &'a Program,
    paths: &'a HashMap<FileId, PathBuf>,
    tags: Vec<String>,
}

impl<'a> Units<'a> {
    pub fn new(
        program: &'a Program,
        sources: &'a SourceMap,
        paths: &'a HashMap<FileId, PathBuf>,
    ) -> Self {
        let mut taken = Namer::default();
        // A generated file must not take the name of one of the user's.
        for stem in paths.values().filter_map(|path| path.file_stem()?.to_str()) {
            let tags = ["_gpu", "_gpu_end", "_launch", "_kernels", "_tuned"]
                .into_iter()
                .filter_map(|suffix| stem.strip_suffix(suffix));
            tags.for_each(|tag| taken.reserve(tag.into()));
        }
        let tag = |unit: &crate::ir::Unit| {
            let stem = sources
                .file(unit.file)
                .path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            taken.fresh_word(&stem)
        };
        Units { sources, program, paths, tags: program.units.iter().map(tag).collect() }
    }

    /// An identifier that no other unit has.
    pub fn tag(&self, unit: UnitId) -> &str {
        &self.tags[unit.0 as usize]
    }

    pub fn name(&self, unit: UnitId, suffix: &str) -> String {
        format!("{}_{suffix}", self.tag(unit))
    }

    /// Beside the unit's own file.
    pub fn path(&self, unit: UnitId, suffix: &str) -> PathBuf {
        self.paths
            .get(&self.program[unit].file)
            .cloned()
            .unwrap_or_default()
            .with_file_name(self.name(unit, suffix))
    }

    pub fn is_editable(&self, file: FileId) -> bool {
        self.paths.contains_key(&file)
    }

    pub fn file_name(&self, file: FileId) -> String {
        self.sources.file(file).path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
