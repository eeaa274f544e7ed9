//! Writes `omp2gpu.mk`.
//!
//! Make and the shell each have their own special characters, so a user's file name appears in
//! two spellings, and never in an automatic variable. Objects have plain names of our own.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Serialize;

use super::{Build, Flags, Program, Unit, folder_of, plain_name, render};
use crate::emit::Target;
use crate::project::Result;
use crate::source::Language;

const TEMPLATE: &str = include_str!("../../../templates/build/omp2gpu.mk.tera");

#[derive(Serialize)]
struct Makefile {
    target: Option<Target>,
    strict_fp: bool,
    fuses: bool,
    uses_mpi: bool,
    has_cxx: bool,
    /// Empty, unless a program is named `all` or `clean`.
    goal_prefix: &'static str,
    flag_sets: Vec<FlagSet>,
    libraries: Vec<String>,
    runtime: Vec<String>,
    runtime_headers: Vec<String>,
    products: Vec<Product>,
    objects: Vec<Object>,
}

#[derive(Serialize)]
struct FlagSet {
    variable: String,
    includes: Vec<String>,
    macros: Vec<RecordedMacro>,
}

#[derive(Serialize)]
struct RecordedMacro {
    name: String,
    flag: String,
}

#[derive(Serialize)]
struct Product {
    goal: String,
    argument: String,
    objects: Vec<String>,
    /// The variable that names the linker; `None` for a library.
    linker: Option<&'static str>,
}

#[derive(Serialize)]
struct Object {
    path: String,
    prerequisites: Vec<String>,
    command: String,
    argument: String,
}

impl Build {
    pub fn makefile(&self) -> Result<String> {
        let flag_sets = self.units.iter().map(|unit| &unit.flags).unique().collect_vec();
        let mut names = HashSet::new();
        let objects = self.units.iter().map(|unit| self.objects(unit, &flag_sets, &mut names));
        let objects = objects.collect_vec();
        let is_a_goal = |program: &Program| matches!(program.path.as_str(), "all" | "clean");
        let makefile = Makefile {
            target: self.target,
            strict_fp: self.strict_fp,
            fuses: self.fuses,
            uses_mpi: self.uses_mpi,
            has_cxx: self.units.iter().any(|unit| unit.language == Language::Cxx),
            goal_prefix: if self.programs.iter().any(is_a_goal) { "omp2gpu-" } else { "" },
            flag_sets: flag_sets.iter().enumerate().map(FlagSet::new).collect(),
            libraries: self.libraries.iter().map(|name| value(&format!("-l{name}"))).collect(),
            runtime: self.runtime_sources.clone(),
            runtime_headers: self.runtime_headers.clone(),
            products: self.make_products(&objects),
            objects: objects.into_iter().flatten().collect(),
        };
        render(TEMPLATE, &makefile)
    }

    fn objects(
        &self,
        unit: &Unit,
        flag_sets: &[&Flags],
        names: &mut HashSet<String>,
    ) -> Vec<Object> {
        let set = flag_sets.iter().position(|&flags| *flags == unit.flags).unwrap_or_default();
        let compiler = if unit.language == Language::Cxx { "COMPILE_CXX" } else { "COMPILE_C" };
        let command = format!("$(call {compiler},$({}))", flags_variable(set));
        let mut objects = vec![Object::new(&unit.source, &unit.headers, command, names)];
        let generated_headers = unit.headers.iter().chain(&unit.kernels).cloned().collect_vec();
        for launchers in &unit.launchers {
            let folder = argument(folder_of(launchers));
            let command = format!("$(COMPILE_SUPPORT) -I{folder} -Wa,-I{folder}");
            objects.push(Object::new(launchers, &generated_headers, command, names));
        }
        for kernels in unit.kernels.iter().filter(|_| self.compiles_kernels()) {
            objects.push(Object::new(kernels, &[], "$(COMPILE_KERNELS)".to_owned(), names));
        }
        objects
    }

    fn make_products(&self, objects: &[Vec<Object>]) -> Vec<Product> {
        let product = |path: &str, units: &[usize], linker| Product {
            goal: file_name(path),
            argument: argument(path),
            objects: units
                .iter()
                .flat_map(|&unit| &objects[unit])
                .map(|o| o.path.clone())
                .collect(),
            linker,
        };
        let programs = self.programs.iter().map(|program| {
            let has_cxx = program.units.iter().any(|&u| self.units[u].language == Language::Cxx);
            product(
                &program.path,
                &program.units,
                Some(if has_cxx { "LINK_CXX" } else { "LINK_C" }),
            )
        });
        let all = (0..self.units.len()).collect_vec();
        programs.chain(self.library.iter().map(|library| product(library, &all, None))).collect()
    }
}

impl FlagSet {
    fn new((index, flags): (usize, &&Flags)) -> Self {
        let include = |folder: &String| value(&format!("-I{folder}"));
        let record = |each: &super::Macro| RecordedMacro {
            name: each.name.clone(),
            flag: value(&each.flag),
        };
        FlagSet {
            variable: flags_variable(index),
            includes: flags.include_dirs.iter().map(include).collect(),
            macros: flags.macros.iter().map(record).collect(),
        }
    }
}

impl Object {
    fn new(source: &str, needs: &[String], command: String, names: &mut HashSet<String>) -> Self {
        let plain = plain_name(source);
        let numbered = (2..).map(|number| format!("{plain}.{number}"));
        let name =
            std::iter::once(plain.clone()).chain(numbered).find(|name| names.insert(name.clone()));
        let files = std::iter::once(source).chain(needs.iter().map(String::as_str));
        Object {
            path: format!("$(BUILD)/{}.o", name.unwrap_or(plain)),
            prerequisites: files.unique().map(file_name).collect(),
            command,
            argument: argument(source),
        }
    }
}

fn flags_variable(index: usize) -> String {
    if index == 0 { "RECORDED".to_owned() } else { format!("RECORDED_{}", index + 1) }
}

/// A file as a target or a prerequisite.
fn file_name(path: &str) -> String {
    let escape = |c| match c {
        '$' => "$$".to_owned(),
        '=' => "$(EQUALS)".to_owned(),
        ';' => "$(SEMICOLON)".to_owned(),
        ' ' | '#' | ':' | '*' | '?' | '[' | ']' => format!("\\{c}"),
        _ => c.to_string(),
    };
    path.chars().map(escape).collect()
}

/// A file as one word of a recipe, which no command takes for an option.
fn argument(path: &str) -> String {
    if path.starts_with(['-', '@']) { word(&format!("./{path}")) } else { word(path) }
}

/// One word of a recipe, as part of a variable's value.
fn value(text: &str) -> String {
    word(text).replace('#', "$(HASH)")
}

fn word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=+".contains(c));
    let quoted = shlex::try_quote(text).ok().filter(|_| !is_plain);
    quoted.unwrap_or(text.into()).replace('$', "$$")
}
