//! Keeps each `#include` pointing at the same header in the output folder.
//!
//! Headers from outside the inputs are copied into the output, so a name such as `../util.h` would
//! find nothing there or, worse, the unconverted original. Only such names are rewritten.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use path_clean::PathClean;

use super::layout::{relative, stays_inside};
use super::{Placement, Project, SourceUnit};
use crate::back::{Edit, Purpose};
use crate::front::preprocess::Inclusion;

impl Project {
    pub(super) fn include_edits(&self) -> Vec<Edit> {
        if self.layout.placement == Placement::InPlace {
            return Vec::new();
        }
        let read =
            self.units.iter().flat_map(SourceUnit::files).unique().map(|file| self.place(file));
        let present = read.chain(self.inputs.iter().map(|path| self.layout.place(path))).collect();
        let edits = self.units.iter().flat_map(|unit| {
            let searched = self.include_dirs(unit);
            let present = &present;
            unit.inclusions.iter().filter_map(move |each| self.redirect(each, &searched, present))
        });
        edits.unique_by(|edit| edit.span).collect()
    }

    fn redirect(
        &self,
        inclusion: &Inclusion,
        searched: &[PathBuf],
        present: &HashSet<PathBuf>,
    ) -> Option<Edit> {
        let beside = self.place(inclusion.operand.file).with_file_name("");
        let folders = inclusion.is_quoted.then_some(&beside).into_iter().chain(searched);
        let mut tried = folders.map(|folder| folder.join(&inclusion.name).clean());
        let found = tried.find(|path| !stays_inside(path) || present.contains(path));
        let header = self.place(inclusion.file);
        (found.as_ref() != Some(&header)).then(|| Edit {
            span: inclusion.operand,
            text: quoted(&relative(&header, &beside)),
            purpose: Purpose::Support,
        })
    }
}

fn quoted(path: &Path) -> Vec<u8> {
    [b"\"", path.as_os_str().as_bytes(), b"\""].concat()
}
