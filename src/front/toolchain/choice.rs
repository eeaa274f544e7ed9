//! Picks the compiler for files that no compile command covers.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::{BadCommand, CompileCommand, Flags};
use crate::source::Language;

/// What an option, the settings or the environment say of one language's compiler.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    /// From an option or the settings. It replaces the compile database's.
    pub named: Option<CompileCommand>,
    /// The flags for this language alone.
    pub flags: Flags,
}

impl Defaults {
    /// The command in `CC` or `CXX`.
    pub fn of_environment(language: Language, here: &Path) -> Result<CompileCommand, BadCommand> {
        let variable = if language == Language::C { "CC" } else { "CXX" };
        let text = std::env::var(variable).unwrap_or_default();
        CompileCommand::parse(&CompileCommand::split(&text)?, here, None)
    }

    /// The compilers to try if nothing names one. Most builds of gcc cannot offload, and clang can.
    pub fn usual(language: Language, must_offload: bool) -> Vec<PathBuf> {
        let [clang, others @ ..] = match language {
            Language::C => ["clang", "cc", "gcc", "clang"],
            Language::Cxx => ["clang++", "g++", "c++", "clang++"],
        };
        let offloading = must_offload.then(|| newest_with_offloading(clang)).flatten();
        offloading.into_iter().chain(others.map(PathBuf::from)).collect()
    }
}

/// `clang` or else the newest `clang-N` on `PATH`, if the tool that links device code is there too.
fn newest_with_offloading(clang: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let files = std::env::split_paths(&path).filter_map(|folder| folder.read_dir().ok()).flatten();
    let files: Vec<PathBuf> = files.filter_map(|entry| Some(entry.ok()?.path())).collect();
    let version = |file: &PathBuf| match file.file_name()?.to_str()?.strip_prefix(clang)? {
        "" => Some(u32::MAX),
        suffix => suffix.strip_prefix('-')?.parse().ok(),
    };
    let can_offload = |file: &&PathBuf| {
        file.canonicalize().is_ok_and(|real| real.with_file_name("clang-linker-wrapper").exists())
    };
    let candidates = files.iter().filter(|file| version(file).is_some()).filter(can_offload);
    candidates.min_by_key(|file| Reverse(version(file)))?.file_name().map(PathBuf::from)
}
