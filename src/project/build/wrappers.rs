//! Writes the compiler wrappers, and the scripts that they and the build files run.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::Serialize;

use super::{Build, render};
use crate::back::Target;
use crate::project::Result;
use crate::project::layout::OWN_FOLDER;

/// The script that runs a project's own build with the wrappers as its compilers.
pub const WRAP: &str = "omp2gpu/wrap";

const TEMPLATE: &str = include_str!("../../../templates/build/wrapper.sh.tera");
static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/build/scripts");

/// Its strings are words of the shell.
#[derive(Serialize)]
struct Wrapper {
    variable: &'static str,
    c_compilers: Vec<String>,
    cxx_compilers: Vec<String>,
    target: Option<Target>,
    in_place: bool,
    has_runtime: bool,
    has_directives: bool,
    keeps_rounding: bool,
    outside: String,
}

impl Build {
    /// Each with its path in the output folder.
    pub fn scripts(&self) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let own = Path::new(OWN_FOLDER);
        let script = |file: &include_dir::File| {
            let is_wrap = file.path() == Path::new("wrap.sh");
            let path = if is_wrap { WRAP.into() } else { own.join("scripts").join(file.path()) };
            (path, file.contents().into())
        };
        let mut files = Vec::from_iter(SCRIPTS.files().map(script));
        for (name, variable) in [("cc", "CC"), ("c++", "CXX")] {
            let wrapper = Wrapper {
                variable,
                c_compilers: self.compilers.c.iter().map(|it| shell_word(it)).collect(),
                cxx_compilers: self.compilers.cxx.iter().map(|it| shell_word(it)).collect(),
                target: self.target,
                in_place: self.in_place,
                has_runtime: !self.runtime_sources.is_empty(),
                has_directives: self.has_directives(),
                keeps_rounding: self.keeps_rounding(),
                outside: self.outside.as_deref().map(shell_word).unwrap_or_default(),
            };
            files.push((own.join(name), render(TEMPLATE, &wrapper)?.into()));
        }
        Ok(files)
    }
}

pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=+,".contains(c));
    shlex::try_quote(text).ok().filter(|_| !is_plain).unwrap_or(text.into()).into_owned()
}
