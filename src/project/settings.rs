//! What the user asks for, from the command line and from `omp2gpu.toml`.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::{Result, at, check_version, invalid};
use super::{database, layout};
use crate::analysis::library::{self, Models};
use crate::back::Target;
use crate::front::toolchain::{CompileCommand, Defaults, Flags, MacroFlag};
use crate::source::Language;

const FILE_NAME: &str = "omp2gpu.toml";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum FloatingPoint {
    /// Kernels may fuse any multiplication with an addition, which is fastest
    Fused,
    /// Every operation is rounded by itself
    Strict,
}

/// Once completed, all of its paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub paths: Vec<PathBuf>,
    /// For every file. Its `link` holds all that the user asked of the linker, but `libraries`.
    pub flags: Flags,
    /// For C, and for C++.
    pub compilers: [Defaults; 2],
    /// Set by `-x`.
    pub language: Option<Language>,
    pub excludes: Vec<String>,
    pub database: Option<PathBuf>,
    pub target: Option<Target>,
    pub fp: Option<FloatingPoint>,
    pub keeps_serial_loops: bool,
    pub has_random_streams: bool,
    /// A seed for the tests of rewrites.
    pub shuffle: Option<u64>,
    /// Files that say what outside functions do.
    pub models: Vec<PathBuf>,
    /// A folder of templates that replace the built-in ones.
    pub templates: Option<PathBuf>,
    /// Names for `-l`.
    pub libraries: Vec<String>,
    /// The inputs were named by relative paths, and so are files in messages.
    pub relative_names: bool,
}

/// What the command line or the settings say of compilers, each in a shell's words.
#[derive(Clone, Debug, Default)]
pub struct CompilerOptions {
    pub cc: Option<String>,
    pub cxx: Option<String>,
    /// For both languages.
    pub flags: Vec<String>,
    pub cflags: Vec<String>,
    pub cxxflags: Vec<String>,
    pub ldflags: Vec<String>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    #[serde(rename = "version")]
    _version: u32,
    to: Option<Target>,
    fp: Option<FloatingPoint>,
    keep_serial_loops: bool,
    #[serde(default)]
    random_streams: bool,
    models: Vec<PathBuf>,
    templates: Option<PathBuf>,
    include: Vec<PathBuf>,
    define: Vec<String>,
    undefine: Vec<String>,
    exclude: Vec<String>,
    libraries: Vec<String>,
    library_dirs: Vec<PathBuf>,
    compile_commands: Option<PathBuf>,
    cc: Option<String>,
    cxx: Option<String>,
    flags: Option<String>,
    cflags: Option<String>,
    cxxflags: Option<String>,
    ldflags: Option<String>,
}

impl Request {
    /// Resolves the paths, and adds the nearest settings file at or above the inputs.
    pub fn complete(mut self, options: CompilerOptions) -> Result<Self> {
        self.relative_names = self.paths.iter().all(|path| path.is_relative());
        if let (true, Some(database)) = (self.paths.is_empty(), &self.database) {
            self.paths = database::read(database)?.into_keys().collect();
        }
        self.paths = self.paths.iter().map(|path| layout::existing(path)).collect::<Result<_>>()?;
        for folder in &mut self.flags.include_dirs {
            *folder = layout::resolve(&std::path::absolute(&folder).map_err(at(folder))?);
        }
        self.add_compiler_options(options, &std::env::current_dir().map_err(at(Path::new(".")))?)?;
        let root = layout::root_of(&self.paths);
        if let Some(folder) = root.ancestors().find(|folder| folder.join(FILE_NAME).is_file()) {
            self.add(read_toml(&folder.join(FILE_NAME), VERSION)?, folder)?;
        }
        let mut models = Models::default();
        for path in &self.models {
            models.read(&fs::read(path).map_err(at(path))?).map_err(invalid(path))?;
        }
        if !self.models.is_empty() {
            library::install(models);
        }
        Ok(self)
    }

    pub fn is_strict_fp(&self) -> bool {
        self.fp == Some(FloatingPoint::Strict)
    }

    pub fn defaults(&self, language: Language) -> &Defaults {
        &self.compilers[language as usize]
    }

    /// What the request holds already wins over these. Their paths are relative to `folder`.
    fn add_compiler_options(&mut self, options: CompilerOptions, folder: &Path) -> Result<()> {
        let add = |winners: &mut Flags, texts: &[String]| -> Result<Option<Language>> {
            let words = CompileCommand::split(&texts.join(" "))?;
            let mut added = CompileCommand::of_flags(&words, folder, None)?;
            added.flags.overlay(winners);
            *winners = added.flags;
            Ok(added.language)
        };
        let language = add(&mut self.flags, &[options.flags, options.ldflags].concat())?;
        self.language = self.language.or(language);
        let given = [(options.cc, options.cflags), (options.cxx, options.cxxflags)];
        for (defaults, (compiler, flags)) in self.compilers.iter_mut().zip(given) {
            add(&mut defaults.flags, &flags)?;
            self.flags.link.append(&mut defaults.flags.link);
            if let (None, Some(text)) = (&defaults.named, compiler) {
                let words = CompileCommand::split(&text)?;
                defaults.named = Some(CompileCommand::parse(&words, folder, None)?);
            }
        }
        Ok(())
    }

    /// The command line wins: its folders are searched first, and its macros are set last.
    fn add(&mut self, settings: Settings, folder: &Path) -> Result<()> {
        let resolve = |path: PathBuf| layout::resolve(&folder.join(path));
        let defines = settings.define.into_iter().map(MacroFlag::Define);
        let undefines = settings.undefine.into_iter().map(MacroFlag::Undefine);
        self.flags.macros.splice(..0, defines.chain(undefines));
        self.flags.include_dirs.extend(settings.include.into_iter().map(resolve));
        self.models.splice(..0, settings.models.into_iter().map(resolve));
        self.excludes.extend(settings.exclude);
        self.libraries.extend(settings.libraries);
        self.database = self.database.take().or(settings.compile_commands.map(resolve));
        self.templates = self.templates.take().or(settings.templates.map(resolve));
        self.target = self.target.or(settings.to);
        self.fp = self.fp.or(settings.fp);
        self.keeps_serial_loops |= settings.keep_serial_loops;
        self.has_random_streams |= settings.random_streams;
        let library_dirs = settings.library_dirs.into_iter().map(resolve);
        self.flags.link.extend(library_dirs.map(|folder| format!("-L{}", folder.display())));
        let [flags, cflags, cxxflags, ldflags] =
            [settings.flags, settings.cflags, settings.cxxflags, settings.ldflags]
                .map(Vec::from_iter);
        let (cc, cxx) = (settings.cc, settings.cxx);
        self.add_compiler_options(
            CompilerOptions { cc, cxx, flags, cflags, cxxflags, ldflags },
            folder,
        )
    }
}

/// The version is checked first, since another version's keys would only confuse.
pub fn read_toml<T: DeserializeOwned>(path: &Path, version: u32) -> Result<T> {
    let text = fs::read_to_string(path).map_err(at(path))?;
    let versioned: Versioned = toml::from_str(&text).map_err(invalid(path))?;
    check_version(path, versioned.version, version)?;
    toml::from_str(&text).map_err(invalid(path))
}
