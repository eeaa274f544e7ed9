//! Builds and starts programs, for `run` and `verify`.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use tempfile::TempDir;

use super::arguments::Execution;
use super::own_build::OwnBuild;
use super::{Error, Result, console};
use crate::project::{self, MAKEFILE, Output, at};

/// A folder to build in, which is removed at the end unless the user named it.
pub struct Workshop<'a> {
    execution: &'a Execution,
    pub scratch: TempDir,
}

impl<'a> Workshop<'a> {
    pub fn new(execution: &'a Execution) -> Result<Self> {
        let scratch = TempDir::with_prefix("omp2gpu-").map_err(at(&std::env::temp_dir()))?;
        Ok(Workshop { execution, scratch })
    }

    pub fn build_converted(&self, output: &Output, variables: &[&str]) -> Result<PathBuf> {
        let scratch = self.scratch.path().join("converted");
        let folder = self.execution.output.as_ref().unwrap_or(&scratch);
        if !self.execution.as_is {
            project::write(output, folder, false)?;
        }
        let Some(own) = self.own_build() else {
            return self.build(output, folder, variables, "converted");
        };
        let top = std::path::absolute(folder).map_err(at(folder))?;
        let variables =
            variables.iter().map(ToString::to_string).chain(self.execution.make.clone());
        own.converted(&top, variables.collect())
    }

    pub fn build_original(&self, output: &Output) -> Result<PathBuf> {
        if let Some(own) = self.own_build() {
            return own.original(&self.execution.make);
        }
        let folder = self.scratch.path().join("original");
        project::write(output, &folder, false)?;
        self.build(output, &folder, &[], "original")
    }

    /// The program runs in the current folder, where its data files are.
    pub fn command(&self, program: &Path) -> Command {
        let launcher = self.execution.launcher.iter().flat_map(|launcher| &launcher.0);
        let mut words = launcher.map(Path::new).chain([program]);
        let mut command = Command::new(words.next().unwrap_or(program));
        if self.execution.launcher.is_none() {
            // A program that prints its own name prints the same wherever it was built.
            command.arg0(program.file_name().unwrap_or_default());
        }
        command.args(words).args(&self.execution.arguments);
        command
    }

    fn own_build(&self) -> Option<OwnBuild<'_>> {
        let (command, program) = (self.execution.build.as_ref()?, self.execution.program.as_ref()?);
        Some(OwnBuild { command, program, scratch: self.scratch.path() })
    }

    fn build(
        &self,
        output: &Output,
        folder: &Path,
        variables: &[&str],
        which: &'static str,
    ) -> Result<PathBuf> {
        let program = self.choose(&output.programs)?;
        console::tell(&format!("Building the {which} program\n"));
        let mut make = Command::new("make");
        make.args(["--silent", "-f", MAKEFILE, &format!("-j{}", rayon::current_num_threads())]);
        make.current_dir(folder).args(variables).args(&self.execution.make).arg("--");
        make.args(Some(program).filter(|program| project::is_nameable(program)));
        let done = make.output().map_err(at(Path::new("make")))?;
        if !done.status.success() {
            return Err(Error::Build {
                which,
                log: String::from_utf8_lossy(&done.stderr).into_owned(),
            });
        }
        Ok(std::path::absolute(folder.join(program)).map_err(at(folder))?)
    }

    fn choose<'p>(&self, programs: &'p [PathBuf]) -> Result<&'p PathBuf> {
        let wanted = self.execution.program.as_ref();
        let matching =
            programs.iter().filter(|path| wanted.is_none_or(|name| path.ends_with(name)));
        let exact = programs.iter().find(|&path| Some(path) == wanted);
        exact.or(matching.exactly_one().ok()).ok_or_else(|| match programs {
            [] => Error::NoMain,
            _ => Error::WhichProgram(programs.iter().map(|path| path.display()).join(", ")),
        })
    }
}
