//! What must be compiled and linked, for the makefile and for CMake.

mod cmake;
mod make;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::error::{Error, Result};
use super::layout::stays_inside;
use super::runtime::Runtime;
use super::{Placement, Project, SourceUnit};
use crate::analysis::library;
use crate::emit::Target;
use crate::emit::dialect::Dialect;
use crate::kernel::ir::Rounding;
use crate::preprocess::MacroFlag;
use crate::source::{FileId, Language};
use crate::translate::{GeneratedFile, Role, Translation};

pub const MAKEFILE: &str = "omp2gpu.mk";
pub const CMAKE_FILE: &str = "omp2gpu.cmake";

/// Its paths are relative to the output folder.
pub struct Build {
    /// `None` builds the unconverted sources.
    target: Option<Target>,
    strict_fp: bool,
    /// The compiler of the kernels may fuse a multiplication with an addition.
    fuses: bool,
    uses_mpi: bool,
    libraries: Vec<String>,
    units: Vec<Unit>,
    programs: Vec<Program>,
    /// Set if no unit has a `main`.
    library: Option<String>,
    pub runtime: Runtime,
    runtime_sources: Vec<String>,
    runtime_headers: Vec<String>,
}

struct Unit {
    source: String,
    language: Language,
    flags: Flags,
    headers: Vec<String>,
    launchers: Vec<String>,
    kernels: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Flags {
    include_dirs: Vec<String>,
    macros: Vec<Macro>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Macro {
    name: String,
    /// The whole flag, such as `-DN=4`.
    flag: String,
}

struct Program {
    path: String,
    /// Indices into [`Build::units`].
    units: Vec<usize>,
}

impl Build {
    pub fn new(project: &Project, conversion: Option<(&Translation, Target)>) -> Result<Self> {
        let target = conversion.map(|(_, target)| target);
        let generated = conversion.map_or(&[][..], |(translation, _)| &translation.files);
        let by_unit = generated.iter().into_group_map_by(|file| file.unit);
        let describe = |unit: &SourceUnit| {
            Unit::new(project, unit, by_unit.get(&unit.file).map_or(&[], Vec::as_slice))
        };
        let units = sound_units(project);
        // Another library's header may have included `mpi.h`.
        let uses_mpi = units.iter().any(|unit| unit.uses_mpi)
            || project.program.functions.iter().any(library::is_mpi);
        let served = conversion.filter(|(translation, _)| translation.needs_runtime);
        let runtime = served.map(|(_, target)| Runtime::new(target, uses_mpi)).unwrap_or_default();
        let paths: Vec<String> = runtime.files().map(|(path, _)| spell(&path)).try_collect()?;
        let (runtime_sources, runtime_headers) =
            paths.into_iter().partition(|it| it.ends_with(".c"));
        let programs = programs(project, &units)?;
        Ok(Build {
            target,
            strict_fp: project.request.is_strict_fp(),
            fuses: project.rounding() == Rounding::Fused,
            uses_mpi,
            libraries: project.request.libraries.iter().map(spell).try_collect()?,
            units: units.into_iter().map(describe).try_collect()?,
            library: project.program.executables.is_empty().then(|| library_name(project)),
            programs,
            runtime,
            runtime_sources,
            runtime_headers,
        })
    }

    /// The programs in order, and the library if there is none.
    pub fn products(&self) -> (Vec<PathBuf>, Option<PathBuf>) {
        let programs = self.programs.iter().map(|program| PathBuf::from(&program.path));
        (programs.sorted().collect(), self.library.as_ref().map(PathBuf::from))
    }

    /// Kernels that the target compiles with the program, rather than when it runs.
    fn compiles_kernels(&self) -> bool {
        self.target.is_some_and(|target| !Dialect::of(target).is_embedded)
    }
}

impl Unit {
    fn new(project: &Project, unit: &SourceUnit, generated: &[&GeneratedFile]) -> Result<Self> {
        let with_role = |role| {
            let files = generated.iter().filter(move |file| file.role == role);
            files.map(|file| spell(&file.path))
        };
        let headers = unit.headers.iter().map(|&header| spell(project.place(header)));
        Ok(Unit {
            source: spell(project.place(unit.file))?,
            language: unit.language,
            flags: Flags::new(project, unit)?,
            headers: headers.chain(with_role(Role::Header)).try_collect()?,
            launchers: with_role(Role::Launchers).try_collect()?,
            kernels: with_role(Role::Kernels).try_collect()?,
        })
    }
}

impl Flags {
    fn new(project: &Project, unit: &SourceUnit) -> Result<Self> {
        let folders = project.include_dirs(unit).into_iter().map(spell);
        // Only the last flag for a macro counts.
        let macros: Vec<Macro> = unit.flags.macros.iter().rev().map(Macro::new).try_collect()?;
        let mut macros = macros.into_iter().unique_by(|each| each.name.clone()).collect_vec();
        macros.reverse();
        Ok(Flags { include_dirs: folders.try_collect()?, macros })
    }
}

impl Macro {
    fn new(flag: &MacroFlag) -> Result<Self> {
        let (option, text) = match flag {
            MacroFlag::Define(text) => ("-D", text),
            MacroFlag::Undefine(text) => ("-U", text),
        };
        let name = text.chars().take_while(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
        Ok(Macro { name, flag: spell(format!("{option}{text}"))? })
    }
}

impl Project {
    /// A unit's `-I` folders as the output's build sees them. A mirror drops those from
    /// which it took nothing, so that it builds alone.
    pub(super) fn include_dirs(&self, unit: &SourceUnit) -> Vec<PathBuf> {
        let placed = unit.flags.include_dirs.iter().map(|folder| self.layout.place(folder));
        let in_place = self.layout.placement == Placement::InPlace;
        placed.filter(|folder| in_place || stays_inside(folder)).unique().collect()
    }
}

/// A malformed file would stop the build of every program.
fn sound_units(project: &Project) -> Vec<&SourceUnit> {
    let malformed: HashSet<FileId> = project.errors().map(|error| error.span.file).collect();
    let is_sound = |unit: &&SourceUnit| unit.files().all(|file| !malformed.contains(&file));
    project.units.iter().filter(is_sound).collect()
}

fn programs(project: &Project, built: &[&SourceUnit]) -> Result<Vec<Program>> {
    let indices: HashMap<FileId, usize> = built.iter().map(|unit| unit.file).zip(0..).collect();
    let mut taken = HashSet::new();
    let mut programs = Vec::new();
    for executable in &project.program.executables {
        let files = executable.units.iter().map(|&unit| project.program[unit].file).collect_vec();
        let Some(&main) = files.first().filter(|main| indices.contains_key(main)) else { continue };
        let path = program_path(project, &project.place(main), &mut taken)?;
        let units = files.iter().filter_map(|file| indices.get(file).copied()).collect();
        programs.push(Program { path, units });
    }
    Ok(programs)
}

/// The stem of `source`, unless a folder or another program has that name.
fn program_path(project: &Project, source: &Path, taken: &mut HashSet<PathBuf>) -> Result<String> {
    let stem = source.with_extension("");
    let folder = project.layout.root().join(&stem);
    let is_folder = stem == Path::new(super::layout::OWN_FOLDER)
        || (folder.is_dir() && project.inputs.iter().any(|input| input.starts_with(&folder)));
    if !is_folder && taken.insert(stem.clone()) {
        return spell(stem);
    }
    Ok(spell(source)? + ".out")
}

fn library_name(project: &Project) -> String {
    format!("lib{}.a", plain_name(&project.name().to_string_lossy()))
}

/// Text with nothing in it that any tool would have to quote.
fn plain_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
}

fn spell(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| Error::Unspellable(path.to_owned()))
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

fn render(template: &str, values: &impl Serialize) -> Result<String> {
    Ok(tera::Tera::one_off(template, &tera::Context::from_serialize(values)?, false)?)
}
