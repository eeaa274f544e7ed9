//! Asks a compiler what it defines and where it finds headers.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Flags;
use super::headers::{self, Inquiry, Owner, Survey};
use crate::ir::Semantics;
use crate::source::{Language, resolve};

/// What the generated build files pass before the user's flags.
const DEFAULT_OPTIONS: [&str; 3] = ["-O2", "-fopenmp", "-pthread"];

/// One compiler with one set of options, for one language.
#[derive(Debug)]
pub struct Compiler {
    /// A name to find on `PATH`, or an absolute path. `None` if there is no compiler to ask, so
    /// that the rest is assumed.
    pub program: Option<PathBuf>,
    pub semantics: Semantics,
    pub predefined: Arc<MacroTable>,
    /// Where `<name>` is sought after the `-I` folders, with the `-isystem` and `-idirafter` ones.
    pub system_dirs: Vec<(PathBuf, Owner)>,
    arguments: Vec<String>,
    pub(super) surveys: Memo<Inquiry, Option<Arc<Survey>>>,
    pub(super) answers: Memo<String, Option<i64>>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("cannot run the compiler `{0}`: {1}")]
    Absent(PathBuf, String),
    #[error("the compiler `{0}` rejects the flags: {1}")]
    Rejects(PathBuf, String),
    #[error("the compiler `{0}` does not list its macros and folders as gcc and clang do")]
    Unreadable(PathBuf),
}

/// For each macro, what follows its name in its `#define` line.
#[derive(Debug, Default)]
pub struct MacroTable(FxHashMap<Box<str>, Box<str>>);

/// Asks each compiler once for each set of options.
#[derive(Default)]
pub struct Compilers(Memo<(PathBuf, Vec<String>), Result<Arc<Compiler>, Failure>>);

/// Works out each key's value once, also if several threads ask together.
#[derive(Debug)]
pub(super) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl Compilers {
    pub fn ask(
        &self,
        program: &Path,
        language: Language,
        flags: &Flags,
    ) -> Result<Arc<Compiler>, Failure> {
        let arguments = arguments(language, flags);
        let key = (program.to_owned(), arguments.clone());
        self.0.get(key, || Compiler::ask(program, arguments).map(Arc::new))
    }
}

impl Compiler {
    /// gcc on a 64-bit Linux, with no header but the built-in ones.
    pub fn assumed(language: Language, flags: &Flags) -> Compiler {
        let has = |flag: &str| flags.options.iter().any(|option| option == flag);
        let standard = match language {
            Language::C => "#define __STDC_VERSION__ 201710L",
            Language::Cxx => "#define __cplusplus 201703L",
        };
        let sign = if has("-funsigned-char") { "#define __CHAR_UNSIGNED__ 1" } else { "" };
        let predefined = MacroTable::parse(&[include_str!("assumed.h"), standard, sign].join("\n"));
        let arguments = arguments(language, flags);
        let folders = flags.system_dirs.iter().chain(&flags.after_dirs);
        Compiler {
            program: None,
            semantics: Semantics::new(&predefined, &arguments),
            predefined: Arc::new(predefined),
            system_dirs: folders.map(|folder| (folder.clone(), Owner::Other)).collect(),
            arguments,
            surveys: Memo::default(),
            answers: Memo::default(),
        }
    }

    fn ask(program: &Path, arguments: Vec<String>) -> Result<Compiler, Failure> {
        let output = preprocess(
            program,
            &arguments,
            &["-dM".into(), "-v".into()],
            &headers::query_markers(),
        )
        .map_err(|error| Failure::Absent(program.into(), error.to_string()))?;
        let log = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            let errors = log
                .lines()
                .filter(|line| line.contains("error:") || line.contains("fatal"))
                .join("; ");
            return Err(Failure::Rejects(program.into(), errors));
        }
        let predefined = MacroTable::parse(&String::from_utf8_lossy(&output.stdout));
        let system_dirs = search_list(&log).filter(|_| predefined.has("__STDC__"));
        Ok(Compiler {
            program: Some(program.into()),
            semantics: Semantics::new(&predefined, &arguments),
            predefined: Arc::new(predefined),
            system_dirs: system_dirs.ok_or_else(|| Failure::Unreadable(program.into()))?,
            arguments,
            surveys: Memo::default(),
            answers: Memo::default(),
        })
    }

    /// Preprocesses a text, if there is a compiler and it finds no fault.
    pub(super) fn run(&self, requests: &[String], text: &str) -> Option<Output> {
        let output = preprocess(self.program.as_ref()?, &self.arguments, requests, text).ok()?;
        output.status.success().then_some(output)
    }
}

fn arguments(language: Language, flags: &Flags) -> Vec<String> {
    let folders = [("-isystem", &flags.system_dirs), ("-idirafter", &flags.after_dirs)];
    let folders = folders.into_iter().flat_map(|(flag, folders)| {
        folders.iter().flat_map(move |folder| [flag.to_owned(), folder.display().to_string()])
    });
    let standard = (language == Language::C).then_some("-std=gnu17");
    let defaults = DEFAULT_OPTIONS.into_iter().chain(standard).map(str::to_owned);
    let language = ["-x", if language == Language::C { "c" } else { "c++" }].map(str::to_owned);
    defaults.chain(flags.options.iter().cloned()).chain(folders).chain(language).collect()
}

fn preprocess(
    program: &Path,
    arguments: &[String],
    requests: &[String],
    text: &str,
) -> std::io::Result<Output> {
    let mut input = tempfile::tempfile()?;
    input.write_all(text.as_bytes())?;
    input.rewind()?;
    let mut command = Command::new(program);
    command.args(arguments).args(requests).args(["-w", "-E", "-"]);
    // The search list is found by its English heading. The other two would write files.
    command.env("LC_ALL", "C").env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES");
    command.stdin(input).output()
}

fn search_list(log: &str) -> Option<Vec<(PathBuf, Owner)>> {
    let (_, rest) = log.split_once("#include <...> search starts here:\n")?;
    let folders = rest.lines().map_while(|line| line.strip_prefix(' '));
    let folders = folders.filter_map(|it| Some(resolve(&std::path::absolute(it).ok()?)));
    Some(folders.map(|folder| (folder.clone(), Owner::of(&folder))).collect())
}

impl MacroTable {
    /// Reads the `#define` lines that `-dM` prints.
    pub fn parse(text: &str) -> Self {
        let entries = text.lines().filter_map(|line| line.strip_prefix("#define ")).map(|line| {
            let (name, rest) = line.split_at(line.find([' ', '(']).unwrap_or(line.len()));
            (name.into(), rest.into())
        });
        MacroTable(entries.collect())
    }

    /// The parameters and the body, or a blank and the body.
    pub fn body(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|rest| &**rest)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The value of a macro that is a decimal number, or that names one.
    pub fn number(&self, name: &str) -> Option<i64> {
        let body = self.body(name)?.trim();
        self.body(body).unwrap_or(body).trim().trim_end_matches('L').parse().ok()
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub(super) fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = Arc::clone(cells.entry(key).or_default());
        drop(cells);
        cell.get_or_init(work).clone()
    }
}
