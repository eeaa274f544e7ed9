//! Sorts the words of a compile command.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::{Flags, MacroFlag};
use crate::source::{Language, resolve};

/// How many response files one command may read, which ends a file that names itself.
const MAX_RESPONSE_FILES: usize = 200;

/// Programs that only start the compiler that follows them.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "env"];

/// Flags whose value is the next word, or is joined to them. A longer one comes before its prefix.
const WITH_VALUE: [&str; 30] = [
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-x",
    "-o",
    "-B",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-imacros",
    "-include-pch",
    "-include",
    "-isysroot",
    "--sysroot",
    "--include-directory",
    "--define-macro",
    "--include",
    "--param",
    "--target",
    "-target",
    "-mllvm",
    "-MF",
    "-MT",
    "-MQ",
    "-Xassembler",
    "-Xlinker",
    "-fp-model",
    "-Xclang",
];

/// How the flags begin that go into [`Flags::options`].
const OPTIONS: [&str; 14] = [
    "-std=",
    "--std=",
    "-stdlib=",
    "-ansi",
    "-O",
    "-f",
    "-m",
    "-pthread",
    "-nostdinc",
    "-undef",
    "-trigraphs",
    "-traditional",
    "--gcc-toolchain=",
    "--gcc-install-dir=",
];

/// Among those, the ones that load or write files, shape messages, or set up offloading.
const DROPPED: [&str; 24] = [
    "-fplugin",
    "-fpass-plugin",
    "-fdump",
    "-fdiagnostics",
    "-fcolor-diagnostics",
    "-fmessage-length",
    "-fmax-errors",
    "-ferror-limit",
    "-fopt-info",
    "-fsave-optimization",
    "-ftime-",
    "-fprofile",
    "-ftest-coverage",
    "-fsyntax-only",
    "-fpreprocessed",
    "-fdirectives-only",
    "-fdeps-",
    "-fmodule",
    "-fpch",
    "-fno-pch",
    "-foffload",
    "-fopenmp-targets",
    "-fopenmp-simd",
    "-fno-openmp",
];

#[derive(Debug, thiserror::Error)]
pub enum BadCommand {
    #[error("a quote is not closed in `{0}`")]
    OpenQuote(String),
    #[error("`{0}` needs a value")]
    NoValue(String),
    #[error("cannot read the response file {0}: {1}")]
    ResponseFile(PathBuf, std::io::Error),
    #[error("the response file {0} names itself")]
    EndlessResponseFile(PathBuf),
}

type Result<T> = std::result::Result<T, BadCommand>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileCommand {
    /// The compiler: a name to find on `PATH`, or an absolute path.
    pub program: Option<PathBuf>,
    /// Set by `-x`, or by a C++ compiler's name.
    pub language: Option<Language>,
    pub flags: Flags,
}

impl CompileCommand {
    /// Reads a whole command that runs in `directory`. `source` is the file that it compiles.
    pub fn parse(words: &[String], directory: &Path, source: Option<&Path>) -> Result<Self> {
        let is_launcher =
            |word: &String| LAUNCHERS.contains(&file_name(word)) || word.contains('=');
        let start = words.iter().take_while(|word| is_launcher(word)).count();
        let Some((program, flags)) = words[start..].split_first() else {
            return Ok(CompileCommand::default());
        };
        let mut command = CompileCommand::of_flags(flags, directory, source)?;
        let is_cxx =
            ["++", "cxx", "CC", "icpx", "icpc"].iter().any(|it| file_name(program).contains(it));
        command.language = command.language.or(is_cxx.then_some(Language::Cxx));
        let has_folder = program.contains('/');
        command.program =
            Some(if has_folder { resolve(&directory.join(program)) } else { program.into() });
        Ok(command)
    }

    /// Reads flags alone.
    pub fn of_flags(words: &[String], directory: &Path, source: Option<&Path>) -> Result<Self> {
        let mut command = CompileCommand::default();
        let mut words = unfold(words, directory)?;
        let mut language_of_source = None;
        while let Some(word) = words.pop_front() {
            if let Some((flag, joined)) = split_flag(&word) {
                let value = joined.map(str::to_owned).or_else(|| words.pop_front());
                command.take(flag, value.ok_or(BadCommand::NoValue(word.clone()))?, directory);
            } else if word.starts_with('-') {
                command.take_word(word);
            } else if source.is_some_and(|source| source == resolve(&directory.join(&word))) {
                language_of_source = Some(command.language);
            } else if is_library(&word) {
                command.flags.link.push(resolve(&directory.join(word)).display().to_string());
            }
        }
        command.language = language_of_source.unwrap_or(command.language);
        Ok(command)
    }

    /// The words that a shell would make of a text.
    pub fn split(text: &str) -> Result<Vec<String>> {
        shlex::split(text).ok_or_else(|| BadCommand::OpenQuote(text.to_owned()))
    }

    fn take(&mut self, flag: &str, value: String, directory: &Path) {
        let flags = &mut self.flags;
        let path = resolve(&directory.join(&value));
        let file = || if path.is_file() { path.clone() } else { PathBuf::from(&value) };
        match flag {
            "-I" | "--include-directory" => flags.include_dirs.push(path),
            "-iquote" => flags.quote_dirs.push(path),
            "-isystem" => flags.system_dirs.push(path),
            "-idirafter" => flags.after_dirs.push(path),
            "-D" | "--define-macro" => flags.macros.push(MacroFlag::Define(value)),
            "-U" => flags.macros.push(MacroFlag::Undefine(value)),
            "-imacros" => flags.macro_files.push(file()),
            "-include" | "--include" => flags.forced_includes.push(file()),
            "-isysroot" | "-B" => flags.options.push(format!("{flag}{}", path.display())),
            "--sysroot" => flags.options.push(format!("--sysroot={}", path.display())),
            "--target" | "-target" => flags.options.push(format!("--target={value}")),
            "-fp-model" => {
                flags.options.push(format!("-fp-model={}", value.trim_start_matches('=')))
            }
            "-L" => flags.link.push(format!("-L{}", path.display())),
            "-l" => flags.link.push(format!("-l{value}")),
            "-Xlinker" => flags.link.push(format!("-Wl,{value}")),
            "-x" => match &*value {
                "c" => self.language = Some(Language::C),
                "c++" => self.language = Some(Language::Cxx),
                "none" => self.language = None,
                // Intel's compilers name an architecture so, as in `-xHost`.
                _ if value.contains(char::is_uppercase) => flags.options.push(format!("-x{value}")),
                _ => {}
            },
            _ => {}
        }
    }

    fn take_word(&mut self, word: String) {
        let begins = |prefix: &&str| word.starts_with(prefix);
        if ["-Wl,", "-static", "-rdynamic", "-no-pie", "-pie", "-fuse-ld="].iter().any(begins) {
            self.flags.link.push(word);
        } else if OPTIONS.iter().any(begins) && !DROPPED.iter().any(begins) {
            self.flags.options.push(word);
        }
    }
}

/// Replaces response files by their words, and unwraps what is meant for the preprocessor.
fn unfold(words: &[String], directory: &Path) -> Result<VecDeque<String>> {
    let (mut pending, mut unfolded) = (VecDeque::from(words.to_vec()), VecDeque::new());
    let mut files_read = 0;
    while let Some(word) = pending.pop_front() {
        if let Some(name) = word.strip_prefix('@') {
            let path = directory.join(name);
            files_read += 1;
            if files_read > MAX_RESPONSE_FILES {
                return Err(BadCommand::EndlessResponseFile(path));
            }
            let text = std::fs::read_to_string(&path);
            let text = text.map_err(|error| BadCommand::ResponseFile(path, error))?;
            let inner = CompileCommand::split(&text.replace("\r\n", "\n").replace('\r', "\n"))?;
            inner.into_iter().rev().for_each(|word| pending.push_front(word));
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            unfolded.extend(list.split(',').map(str::to_owned));
        } else if word == "-Xpreprocessor" {
            unfolded.extend(pending.pop_front());
        } else if word == "-Xclang" && pending.front().is_some_and(|next| next == "-include") {
            // CMake passes a precompiled header's source so.
            unfolded.extend(pending.drain(..pending.len().min(3)).filter(|it| it != "-Xclang"));
        } else {
            unfolded.push_back(word);
        }
    }
    Ok(unfolded)
}

/// A flag that takes a value, and that value if it is in the same word.
fn split_flag(word: &str) -> Option<(&'static str, Option<&str>)> {
    let flag = WITH_VALUE.into_iter().find(|flag| word.starts_with(flag))?;
    let rest = &word[flag.len()..];
    let joined = rest.strip_prefix('=').filter(|_| flag.starts_with("--")).unwrap_or(rest);
    Some((flag, Some(joined).filter(|_| !rest.is_empty())))
}

fn is_library(word: &str) -> bool {
    word.ends_with(".a") || word.ends_with(".so") || word.contains(".so.")
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> CompileCommand {
        let words = CompileCommand::split(line).unwrap();
        CompileCommand::parse(&words, Path::new("/p"), Some(Path::new("/p/a.c"))).unwrap()
    }

    #[test]
    fn words_are_sorted_by_what_they_do() {
        let command = parsed(
            "ccache bin/gcc -Ia -isystem b -Wp,-DN=4,-MD,a.d -U M -std=c99 -Wall -fplugin=x.so \
             -MF -funsigned-char -O3 -L lib -lz -c a.c -o a.o",
        );
        assert_eq!(command.program, Some("/p/bin/gcc".into()));
        let Flags { include_dirs, system_dirs, macros, options, link, .. } = command.flags;
        assert_eq!((include_dirs, system_dirs), (vec!["/p/a".into()], vec!["/p/b".into()]));
        assert_eq!(macros, [MacroFlag::Define("N=4".into()), MacroFlag::Undefine("M".into())]);
        assert_eq!(options, ["-std=c99", "-O3"]);
        assert_eq!(link, ["-L/p/lib", "-lz"]);
    }

    #[test]
    fn the_language_is_the_one_in_force_at_the_source() {
        assert_eq!(parsed("gcc -c a.c").language, None);
        assert_eq!(parsed("mpicxx -c a.c").language, Some(Language::Cxx));
        assert_eq!(parsed("g++ -x c -c a.c -x none").language, Some(Language::C));
        assert_eq!(parsed("gcc -xc++ a.c").language, Some(Language::Cxx));
    }
}
