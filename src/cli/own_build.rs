//! Builds with the project's own command, for `run --build` and `verify --build`.
//!
//! It runs in a copy of the current folder, so that the user's objects and programs stay as they are.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use path_clean::PathClean;
use walkdir::{DirEntry, WalkDir};

use super::{Error, Result, console};
use crate::project::{WRAP, at};

/// What an earlier build compiled. Without these, make also renews the libraries that hold them.
const PRODUCTS: [&str; 4] = ["o", "lo", "gch", "pch"];
/// Larger files are data, which a build only reads.
const MOST_BYTES_COPIED: u64 = 16 << 20;

pub struct OwnBuild<'a> {
    pub command: &'a str,
    /// What the command builds, as seen from the current folder.
    pub program: &'a Path,
    pub scratch: &'a Path,
}

impl OwnBuild<'_> {
    pub fn original(&self, variables: &[String]) -> Result<PathBuf> {
        self.run(Command::new("sh"), variables, "original")
    }

    /// The build keeps its own `CC` and `CXX`, and the flags in them, unless they are paths.
    pub fn converted(&self, output: &Path, mut variables: Vec<String>) -> Result<PathBuf> {
        let compiled = self.scratch.join("compiled");
        let mut shell = Command::new("sh");
        shell.arg(output.join(WRAP)).arg("sh").env("OMP2GPU_COMPILED", &compiled);
        let program = self.run(shell, &variables, "converted")?;
        if compiled.exists() {
            return Ok(program);
        }
        let wrappers = [("CC", "cc"), ("CXX", "c++")];
        let top = output.display();
        variables.extend(wrappers.map(|(name, file)| format!("{name}={top}/omp2gpu/{file}")));
        self.run(Command::new("sh"), &variables, "converted")
    }

    /// `variables` are set in the environment, and override those of any makefile.
    fn run(
        &self,
        mut shell: Command,
        variables: &[String],
        which: &'static str,
    ) -> Result<PathBuf> {
        console::tell(&format!("Building the {which} program\n"));
        let tree = self.scratch.join(format!("{which}-tree"));
        if tree.exists() {
            fs::remove_dir_all(&tree).map_err(at(&tree))?;
        }
        let here = std::env::current_dir().map_err(at(Path::new(".")))?;
        let program = tree.join(self.program.strip_prefix(&here).unwrap_or(self.program)).clean();
        if !program.starts_with(&tree) {
            return Err(Error::NotBuilt(self.program.to_owned()));
        }
        self.copy(&here, &tree, &program)?;
        let escape = |it: &String| it.replace('\\', "\\\\").replace(' ', "\\ ").replace('$', "$$");
        shell.args(["-c", self.command]).current_dir(&tree);
        shell.envs(variables.iter().filter_map(|variable| variable.split_once('=')));
        shell.env("MAKEFLAGS", variables.iter().map(escape).join(" "));
        let done = shell.output().map_err(at(Path::new("sh")))?;
        if !done.status.success() {
            return Err(Error::Build { which, log: String::from_utf8_lossy(&done.stderr).into() });
        }
        program.is_file().then_some(program).ok_or(Error::NotBuilt(self.program.to_owned()))
    }

    fn copy(&self, from: &Path, to: &Path, program: &Path) -> Result<()> {
        let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !self.is_left_out(entry.path());
        for entry in WalkDir::new(from).into_iter().filter_entry(is_wanted).flatten() {
            let copy = to.join(entry.relative_path());
            if copy != program {
                copy_entry(entry.path(), &copy).map_err(at(entry.path()))?;
            }
        }
        Ok(())
    }

    fn is_left_out(&self, path: &Path) -> bool {
        let is_product = path.extension().is_some_and(|end| PRODUCTS.iter().any(|it| end == *it));
        let is_output = ["CMakeCache.txt", "omp2gpu.mk"].iter().any(|it| path.join(it).exists());
        is_product || is_output || path.ends_with(".git") || path == self.scratch
    }
}

/// Keeps times, so that make finds generated files as current as they were.
fn copy_entry(from: &Path, to: &Path) -> std::io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_dir() {
        fs::create_dir_all(to)
    } else if metadata.is_symlink() {
        let target = fs::read_link(from)?;
        let is_sibling = target.components().count() == 1;
        std::os::unix::fs::symlink(if is_sibling { &target } else { from }, to)
    } else if !metadata.is_file() || metadata.len() > MOST_BYTES_COPIED {
        std::os::unix::fs::symlink(from, to)
    } else {
        fs::copy(from, to)?;
        File::open(to)?.set_modified(metadata.modified()?)
    }
}
