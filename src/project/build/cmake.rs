//! Writes `omp2gpu.cmake`.

use itertools::Itertools;
use serde::Serialize;

use super::{Build, Unit, folder_of, render};
use crate::back::Target;
use crate::project::Result;

const TEMPLATE: &str = include_str!("../../../templates/build/omp2gpu.cmake.tera");

/// Its strings are escaped to stand between double quotes.
#[derive(Serialize)]
struct Module {
    target: Option<Target>,
    keeps_rounding: bool,
    has_directives: bool,
    in_place: bool,
    outside: Option<String>,
    fuses: bool,
    uses_mpi: bool,
    wrapped: Vec<&'static str>,
    runtime: Vec<String>,
    include_dirs: Vec<String>,
    edits_headers: bool,
    units: Vec<Replacement>,
}

#[derive(Serialize)]
struct Replacement {
    source: String,
    shows_file_names: bool,
    is_edited: bool,
    needs: Vec<String>,
    launchers: Vec<Launchers>,
    compiled_kernels: Vec<String>,
}

#[derive(Serialize)]
struct Launchers {
    path: String,
    folder: String,
    needs: Vec<String>,
}

impl Build {
    pub fn cmake_file(&self) -> Result<String> {
        let include_dirs = self.units.iter().flat_map(|unit| &unit.flags.folders);
        let include_dirs =
            include_dirs.map(|(_, folder)| folder).filter(|it| !it.starts_with('/')).unique();
        // A source is recognised by the end of its path, so the longest paths are tried first.
        let units = self.units.iter().sorted_by_key(|unit| std::cmp::Reverse(unit.source.len()));
        let module = Module {
            target: self.target,
            keeps_rounding: self.keeps_rounding(),
            has_directives: self.has_directives(),
            in_place: self.in_place,
            outside: self.outside.as_deref().map(escape),
            edits_headers: self.edits_headers,
            fuses: self.fuses,
            wrapped: self.runtime.wrapped_functions(),
            uses_mpi: self.uses_mpi,
            runtime: self.runtime_sources.clone(),
            include_dirs: include_dirs.map(|folder| escape(folder)).collect(),
            units: units.map(|unit| self.replacement(unit)).collect(),
        };
        render(TEMPLATE, &module)
    }

    fn replacement(&self, unit: &Unit) -> Replacement {
        let kernels = unit.kernels.iter().map(|path| escape(path)).collect_vec();
        let launchers = unit.launchers.iter().map(|path| Launchers {
            path: escape(path),
            folder: escape(folder_of(path)),
            needs: unit.kernels.iter().chain(&unit.kernel_parts).map(|path| escape(path)).collect(),
        });
        Replacement {
            source: escape(&unit.source),
            shows_file_names: unit.shows_file_names,
            is_edited: unit.is_edited,
            needs: unit.needs.iter().map(|source| escape(source)).collect(),
            launchers: launchers.collect(),
            compiled_kernels: if self.compiles_kernels() { kernels } else { Vec::new() },
        }
    }
}

fn escape(text: &str) -> String {
    let escape = |c: char| if "\\\"$;".contains(c) { format!("\\{c}") } else { c.to_string() };
    text.chars().map(escape).collect()
}
