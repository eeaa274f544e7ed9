//! The compilers and flags of the conversion, as the output's build sees them.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::spell;
use crate::front::toolchain::MacroFlag;
use crate::project::discover::{Kind, kind_of};
use crate::project::layout::stays_inside;
use crate::project::{Placement, Project, Result, SourceUnit};
use crate::source::Language;

/// The options that omp2gpu's own code must share with the program, to link with it.
const SHARED_OPTIONS: [&str; 8] = [
    "--sysroot=",
    "--target=",
    "--gcc-toolchain=",
    "-mabi=",
    "-mcmodel=",
    "-fopenmp=",
    "-fPIC",
    "-fpic",
];

/// A C compiler's name, and that of its C++ driver. The last that is part of a name counts.
const SIBLINGS: [(&str, &str); 9] = [
    ("cc", "CC"),
    ("cc", "c++"),
    ("gcc", "g++"),
    ("clang", "clang++"),
    ("icc", "icpc"),
    ("icx", "icpx"),
    ("nvc", "nvc++"),
    ("mpicc", "mpic++"),
    ("mpicc", "mpicxx"),
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Flags {
    pub language: Language,
    pub compiler: Option<String>,
    /// For the language, the optimisation and the architecture.
    pub options: Vec<String>,
    /// Each with its option, in the order of the search.
    pub folders: Vec<(&'static str, String)>,
    pub macros: Vec<Macro>,
    /// Each with its option.
    pub forced: Vec<(&'static str, String)>,
    /// Its file's name suggests the other language.
    pub names_language: bool,
    /// What `__FILE__` had before the paths of the output, if the unit can tell.
    pub file_prefix: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Macro {
    pub name: String,
    /// The whole flag, such as `-DN=4`.
    pub flag: String,
}

/// For each language, the compilers to try in turn.
pub struct Compilers {
    pub c: Vec<String>,
    pub cxx: Vec<String>,
}

impl Flags {
    pub fn new(project: &Project, unit: &SourceUnit, shows_file_names: bool) -> Result<Self> {
        let given = &unit.flags;
        let place = |(option, paths): (&'static str, &Vec<PathBuf>)| {
            paths
                .iter()
                .map(|path| spell(placed(project, unit, path)).map(|it| (option, it)))
                .collect_vec()
        };
        let folders = [
            ("-iquote", &given.quote_dirs),
            ("-I", &given.include_dirs),
            ("-isystem", &given.system_dirs),
            ("-idirafter", &given.after_dirs),
        ];
        let forced = [("-imacros", &given.macro_files), ("-include", &given.forced_includes)];
        // Only the last flag for a macro counts.
        let macros: Vec<Macro> = given.macros.iter().rev().map(Macro::new).try_collect()?;
        let mut macros = macros.into_iter().unique_by(|each| each.name.clone()).collect_vec();
        macros.reverse();
        let top = spell(project.layout.name(project.layout.root()))?;
        Ok(Flags {
            language: unit.language,
            compiler: unit.compiler.program.as_ref().map(spell).transpose()?,
            options: given.options.iter().map(spell).try_collect()?,
            folders: folders.into_iter().flat_map(place).try_collect()?,
            macros,
            forced: forced.into_iter().flat_map(place).try_collect()?,
            names_language: kind_of(&project.place(unit.file)) != Kind::Source(unit.language),
            file_prefix: (shows_file_names && top != ".").then(|| format!("{top}/")),
        })
    }

    pub fn shared_options(&self) -> impl Iterator<Item = &String> {
        self.options.iter().filter(|option| SHARED_OPTIONS.iter().any(|it| option.starts_with(it)))
    }
}

/// A library's folder, of which the output holds nothing, keeps its path.
fn placed(project: &Project, unit: &SourceUnit, path: &Path) -> PathBuf {
    let (layout, place) = (&project.layout, project.layout.place(path));
    let is_mirrored = || unit.files().any(|file| project.place(file).starts_with(&place));
    let is_own =
        path.starts_with(layout.root()) || (layout.placement == Placement::Mirror && is_mirrored());
    if path.is_absolute() && is_own { place } else { path.to_owned() }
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

impl Compilers {
    pub fn new(units: &[&Flags], uses_mpi: bool) -> Self {
        let recorded = |language| {
            let own = units.iter().filter(|flags| flags.language == language);
            own.filter_map(|flags| flags.compiler.clone()).min_by_key(|name| !name.contains("mpi"))
        };
        let (c, cxx) = (recorded(Language::C), recorded(Language::Cxx));
        let from_cxx = || sibling(cxx.as_ref()?, SIBLINGS.map(|(c, cxx)| (cxx, c)));
        let from_c = || sibling(c.as_ref()?, SIBLINGS);
        let candidates = |recorded: Option<String>, mpi: &str, last: &str| {
            let wraps = uses_mpi && recorded.as_deref().is_none_or(is_plain);
            let all = [wraps.then(|| mpi.to_owned()), recorded, uses_mpi.then(|| mpi.to_owned())];
            all.into_iter().flatten().chain([last.to_owned()]).unique().collect()
        };
        Compilers {
            c: candidates(c.clone().or_else(from_cxx), "mpicc", "cc"),
            cxx: candidates(cxx.clone().or_else(from_c), "mpicxx", "g++"),
        }
    }
}

/// Whether it is the system's compiler, which knows nothing of MPI.
pub fn is_plain(compiler: &str) -> bool {
    matches!(compiler.rsplit('/').next(), Some("cc" | "gcc" | "c++" | "g++"))
}

fn sibling(compiler: &str, pairs: [(&str, &str); SIBLINGS.len()]) -> Option<String> {
    let (folder, name) = compiler.split_at(compiler.rfind('/').map_or(0, |at| at + 1));
    let (own, other) = pairs.into_iter().rfind(|(own, _)| name.contains(own))?;
    Some(format!("{folder}{}", name.replace(own, other)))
}

impl Project {
    /// A unit's `-I` folders in the output folder.
    pub(in crate::project) fn include_dirs(&self, unit: &SourceUnit) -> Vec<PathBuf> {
        let placed = unit.flags.include_dirs.iter().map(|folder| self.layout.place(folder));
        placed.filter(|folder| stays_inside(folder)).unique().collect()
    }
}
