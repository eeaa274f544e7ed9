//! The flags of one compilation, sorted by what they do.

use std::path::PathBuf;

use serde::Serialize;

/// Folders are absolute. Each list keeps the order of the command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Flags {
    /// `-iquote`
    pub quote_dirs: Vec<PathBuf>,
    /// `-I`
    pub include_dirs: Vec<PathBuf>,
    /// `-isystem`
    pub system_dirs: Vec<PathBuf>,
    /// `-idirafter`
    pub after_dirs: Vec<PathBuf>,
    pub macros: Vec<MacroFlag>,
    /// `-imacros`: an absolute path, or a name to search for.
    pub macro_files: Vec<PathBuf>,
    /// `-include`: an absolute path, or a name to search for.
    pub forced_includes: Vec<PathBuf>,
    /// The flags that choose the language's standard, the optimisation, the architecture and the
    /// meaning of code, one word each. Those for warnings, debugging and output files are dropped.
    pub options: Vec<String>,
    /// `-L`, `-l` and `-Wl,`, one word each.
    pub link: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum MacroFlag {
    /// `NAME` or `NAME=BODY`.
    Define(String),
    Undefine(String),
}

impl Flags {
    /// Adds flags that win over these: their folders are searched first, and the rest comes last.
    pub fn overlay(&mut self, winners: &Flags) {
        let winners = winners.clone();
        self.quote_dirs.splice(..0, winners.quote_dirs);
        self.include_dirs.splice(..0, winners.include_dirs);
        self.system_dirs.splice(..0, winners.system_dirs);
        self.after_dirs.splice(..0, winners.after_dirs);
        self.macros.extend(winners.macros);
        self.macro_files.extend(winners.macro_files);
        self.forced_includes.extend(winners.forced_includes);
        self.options.extend(winners.options);
        self.link.extend(winners.link);
    }

    /// Every folder that is named for headers, in the order of the search.
    pub fn header_dirs(&self) -> impl Iterator<Item = &PathBuf> {
        let lists = [&self.quote_dirs, &self.include_dirs, &self.system_dirs, &self.after_dirs];
        lists.into_iter().flatten()
    }
}
