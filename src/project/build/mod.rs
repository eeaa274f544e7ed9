//! What must be compiled and linked, for the makefile, for CMake and for the compiler wrappers.

mod cmake;
mod flags;
mod make;
mod record;
mod wrappers;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::error::{Error, Result};
use super::front::included_by_others;
use super::layout::relative;
use super::runtime::Runtime;
use super::{Placement, Project, SourceUnit};
use crate::analysis::library;
use crate::back::Target;
use crate::back::dialect::Dialect;
use crate::kernel::ir::Rounding;
use crate::source::FileId;
use crate::translate::{GeneratedFile, Role, Translation};
use flags::{Compilers, Flags};

pub use make::is_nameable;
pub use record::{Sources, in_record};
pub use wrappers::WRAP;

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
    in_place: bool,
    /// What `omp2gpu/outside` mirrors, as seen from the top of the inputs.
    outside: Option<String>,
    compilers: Compilers,
    /// The user's words for the linker.
    libraries: Vec<String>,
    units: Vec<Unit>,
    edits_headers: bool,
    programs: Vec<Program>,
    /// Set if no unit has a `main`.
    library: Option<String>,
    pub runtime: Runtime,
    runtime_sources: Vec<String>,
}

struct Unit {
    source: String,
    flags: Flags,
    shows_file_names: bool,
    /// It or one of its headers differs from the original.
    is_edited: bool,
    /// It has `target` directives, though the program has the runtime.
    offloads: bool,
    /// If it has a `main`, the sources whose functions that calls.
    needs: Vec<String>,
    headers: Vec<String>,
    launchers: Vec<String>,
    kernels: Vec<String>,
    /// What the kernels' files include.
    kernel_parts: Vec<String>,
}

struct Program {
    path: String,
    /// Indices into [`Build::units`].
    units: Vec<usize>,
}

impl Build {
    pub fn new(
        project: &Project,
        sources: &Sources,
        conversion: Option<(&Translation, Target)>,
    ) -> Result<Self> {
        let target = conversion.map(|(_, target)| target);
        let generated = conversion.map_or(&[][..], |(translation, _)| &translation.files);
        let by_unit = generated.iter().into_group_map_by(|file| file.unit);
        let describe = |unit: &SourceUnit| {
            let generated = by_unit.get(&unit.file).map_or(&[][..], Vec::as_slice);
            let needed = conversion.and_then(|(it, _)| it.origins.needed.get(&unit.file));
            let offloads = conversion.is_some_and(|(it, _)| it.offloading.contains(&unit.file));
            let described =
                Unit::new(project, sources, unit, generated, needed.into_iter().flatten());
            described.map(|described| Unit { offloads, ..described })
        };
        let units = sound_units(project);
        // Another library's header may have included `mpi.h`.
        let uses_mpi = units.iter().any(|unit| unit.uses_mpi)
            || project.program.functions.iter().any(library::is_mpi);
        let served = conversion.filter(|(translation, _)| translation.needs_runtime);
        let runtime = served.map(|(_, target)| Runtime::new(target, uses_mpi)).unwrap_or_default();
        let paths: Vec<String> = runtime.files().map(|(path, _)| spell(&path)).try_collect()?;
        let runtime_sources =
            paths.into_iter().filter(|it| it.ends_with(".c") || it.ends_with(".cpp")).collect();
        let programs = programs(project, &units)?;
        let links = units.iter().map(|unit| &unit.flags.link).chain([&project.request.flags.link]);
        let named = project.request.libraries.iter().map(|name| format!("-l{name}"));
        let libraries = links.unique().flatten().cloned().chain(named).map(spell).try_collect()?;
        let units: Vec<Unit> = units.into_iter().map(describe).try_collect()?;
        Ok(Build {
            target,
            strict_fp: project.request.is_strict_fp(),
            fuses: project.rounding() == Rounding::Fused,
            uses_mpi,
            in_place: project.layout.placement == Placement::InPlace,
            outside: outside(project).map(spell).transpose()?,
            compilers: Compilers::new(
                &units.iter().map(|unit| &unit.flags).collect_vec(),
                uses_mpi,
            ),
            libraries,
            edits_headers: project
                .units
                .iter()
                .flat_map(|unit| &unit.headers)
                .any(|it| sources.edited.contains_key(it)),
            units,
            library: project.program.executables.is_empty().then(|| library_name(project)),
            programs,
            runtime,
            runtime_sources,
        })
    }

    /// The programs in order, and the library if there is none.
    pub fn products(&self) -> (Vec<PathBuf>, Option<PathBuf>) {
        let programs = self.programs.iter().map(|program| PathBuf::from(&program.path));
        (programs.sorted().collect(), self.library.as_ref().map(PathBuf::from))
    }

    /// Whether the compiler of the user's files must not fuse a multiplication with an addition.
    fn keeps_rounding(&self) -> bool {
        self.strict_fp || (self.target == Some(Target::OmpOffload) && !self.fuses)
    }

    /// Whether the user's own files hold code for an OpenMP device.
    fn has_directives(&self) -> bool {
        self.runtime_sources.is_empty() || self.units.iter().any(|unit| unit.offloads)
    }

    /// Kernels that the target compiles with the program, rather than when it runs.
    fn compiles_kernels(&self) -> bool {
        self.target.is_some_and(|target| !Dialect::of(target).is_embedded())
    }
}

impl Unit {
    fn new<'f>(
        project: &Project,
        sources: &Sources,
        unit: &SourceUnit,
        generated: &[&GeneratedFile],
        needed: impl Iterator<Item = &'f FileId>,
    ) -> Result<Self> {
        let with_role = |role| {
            let files = generated.iter().filter(move |file| file.role == role);
            files.map(|file| spell(&file.path))
        };
        let headers = unit.headers.iter().map(|&header| project.place(header));
        let headers = headers.filter(|place| !place.is_absolute()).map(spell);
        Ok(Unit {
            source: spell(project.place(unit.file))?,
            shows_file_names: sources.shows_file_names(unit),
            is_edited: unit.files().any(|file| sources.edited.contains_key(&file)),
            offloads: false,
            needs: needed.map(|&file| project.place(file)).sorted().map(spell).try_collect()?,
            flags: Flags::new(project, unit, sources.shows_file_names(unit))?,
            headers: headers.chain(with_role(Role::Header)).try_collect()?,
            launchers: with_role(Role::Launchers).try_collect()?,
            kernels: with_role(Role::Kernels).try_collect()?,
            kernel_parts: with_role(Role::TunedKernels).try_collect()?,
        })
    }
}

/// The folder that `omp2gpu/outside` mirrors: what is left of a header's path without its place there.
fn outside(project: &Project) -> Option<PathBuf> {
    let (layout, mirror) = (&project.layout, Path::new(super::layout::OWN_FOLDER).join("outside"));
    project.units.iter().flat_map(SourceUnit::files).find_map(|file| {
        let depth = project.place(file).strip_prefix(&mirror).ok()?.components().count();
        let original = layout.absolute(&project.sources.file(file).path);
        Some(relative(original.ancestors().nth(depth)?, layout.root()))
    })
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
        let mut units = files.iter().filter_map(|file| indices.get(file).copied()).collect_vec();
        let included = included_by_others(units.iter().map(|&unit| built[unit]));
        units.retain(|&unit| built[unit].file == main || !included.contains(&built[unit].file));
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
