//! Writes `omp2gpu.mk`.
//!
//! Make and the shell each have their own special characters, so a user's file name appears in
//! two spellings, and never in an automatic variable. Objects have plain names of our own.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Serialize;

use super::flags::{Flags, Macro, is_plain};
use super::wrappers::shell_word;
use super::{Build, Program, Unit, folder_of, plain_name, render};
use crate::back::Target;
use crate::project::Result;
use crate::source::Language;
use crate::translate::Role;

const TEMPLATE: &str = include_str!("../../../templates/build/omp2gpu.mk.tera");

#[derive(Serialize)]
struct Makefile {
    target: Option<Target>,
    keeps_rounding: bool,
    fuses: bool,
    uses_mpi: bool,
    has_cxx: bool,
    c_compilers: Vec<String>,
    cxx_compilers: Vec<String>,
    shared_options: Vec<String>,
    /// Empty, unless a program is named `all` or `clean`.
    goal_prefix: &'static str,
    flag_sets: Vec<FlagSet>,
    libraries: Vec<String>,
    runtime: bool,
    products: Vec<Product>,
    objects: Vec<Object>,
    launchers: Vec<String>,
    kernels: Vec<String>,
}

#[derive(Serialize)]
struct FlagSet {
    variable: String,
    /// Set if its units have another compiler than most: make's variable, and that compiler.
    compiler: Option<(&'static str, String)>,
    options: Vec<String>,
    words: Vec<String>,
    file_names: Option<String>,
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
    /// Make cannot name the program itself, so `goal` is a file that is touched with it.
    is_stamped: bool,
    argument: String,
    objects: Vec<String>,
    /// The command that links it; `None` for a library.
    linker: Option<String>,
}

#[derive(Serialize)]
struct Object {
    /// `None` for a source of the user's.
    role: Option<Role>,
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
        let with_role = |role| {
            let own = objects.iter().flatten().filter(|object| object.role == Some(role));
            own.map(|object| object.path.clone()).collect()
        };
        let is_a_goal = |program: &Program| matches!(program.path.as_str(), "all" | "clean");
        let makefile = Makefile {
            target: self.target,
            keeps_rounding: self.keeps_rounding(),
            c_compilers: self.compilers.c.iter().map(|it| value(it)).collect(),
            cxx_compilers: self.compilers.cxx.iter().map(|it| value(it)).collect(),
            shared_options: flag_sets
                .iter()
                .flat_map(|it| it.shared_options())
                .unique()
                .map(|it| value(it))
                .collect(),
            launchers: with_role(Role::Launchers),
            kernels: with_role(Role::Kernels),
            fuses: self.fuses,
            uses_mpi: self.uses_mpi,
            has_cxx: self.units.iter().any(|unit| unit.flags.language == Language::Cxx),
            goal_prefix: if self.programs.iter().any(is_a_goal) { "omp2gpu-" } else { "" },
            flag_sets: flag_sets
                .iter()
                .enumerate()
                .map(|(at, flags)| self.flag_set(at, flags))
                .collect(),
            libraries: self.libraries.iter().map(|word| value(word)).collect(),
            runtime: !self.runtime_sources.is_empty(),
            products: self.make_products(&objects, &flag_sets),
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
        let variable = flags_variable(flag_sets, &unit.flags);
        let (compile, language) = match unit.flags.language {
            Language::C => ("COMPILE_C", " -x c"),
            Language::Cxx => ("COMPILE_CXX", " -x c++"),
        };
        let language = if unit.flags.names_language { language } else { "" };
        let offload = if unit.offloads { " $(OFFLOAD_FLAGS)" } else { "" };
        let command = format!("$(call {compile},{variable}){offload}{language}");
        let mut objects = vec![Object::new(None, &unit.source, &unit.headers, command, names)];
        if unit.flags.file_prefix.is_some() {
            objects[0].argument = word(&format!("./{}", unit.source));
        }
        let generated_headers = unit
            .headers
            .iter()
            .chain(&unit.kernels)
            .chain(&unit.kernel_parts)
            .cloned()
            .collect_vec();
        for launchers in &unit.launchers {
            let folder = argument(folder_of(launchers));
            let command = format!("$(COMPILE_SUPPORT) -I{folder} -Wa,-I{folder} -Wa,-Iomp2gpu");
            objects.push(Object::new(
                Some(Role::Launchers),
                launchers,
                &generated_headers,
                command,
                names,
            ));
        }
        for kernels in unit.kernels.iter().filter(|_| self.compiles_kernels()) {
            objects.push(Object::new(
                Some(Role::Kernels),
                kernels,
                &unit.kernel_parts,
                "$(COMPILE_KERNELS)".to_owned(),
                names,
            ));
        }
        objects
    }

    fn make_products(&self, objects: &[Vec<Object>], flag_sets: &[&Flags]) -> Vec<Product> {
        let product = |path: &str, units: &[usize], linker| {
            let is_stamped = !is_nameable(path.as_ref());
            let own = units.iter().flat_map(|&unit| &objects[unit]).map(|it| it.path.clone());
            let own = own.collect_vec();
            Product {
                goal: if is_stamped { format!("{}.linked", own[0]) } else { file_name(path) },
                is_stamped,
                argument: argument(path),
                objects: own,
                linker,
            }
        };
        let programs = self.programs.iter().map(|program| {
            let mut all = program.units.iter().map(|&unit| &self.units[unit].flags);
            let (link, flags) = match all.find(|flags| flags.language == Language::Cxx) {
                Some(flags) => ("LINK_CXX", flags),
                None => ("LINK_C", &self.units[program.units[0]].flags),
            };
            let linker = format!("$(call {link},{})", flags_variable(flag_sets, flags));
            product(&program.path, &program.units, Some(linker))
        });
        let all = (0..self.units.len()).collect_vec();
        programs.chain(self.library.iter().map(|library| product(library, &all, None))).collect()
    }

    fn flag_set(&self, index: usize, flags: &Flags) -> FlagSet {
        let (variable, usual) = match flags.language {
            Language::C => ("CC", &self.compilers.c),
            Language::Cxx => ("CXX", &self.compilers.cxx),
        };
        let is_unusual = |it: &&String| !(usual.contains(it) || self.uses_mpi && is_plain(it));
        let path = |(option, path): &(&str, String)| {
            let is_mapped = flags.file_prefix.is_some() && !path.starts_with(['/', '.']);
            let path = if is_mapped { format!("./{path}") } else { path.clone() };
            value(&format!("{option}{path}"))
        };
        let forced = flags.forced.iter().map(|(option, path)| format!("{option} {}", value(path)));
        let record = |it: &Macro| RecordedMacro { name: it.name.clone(), flag: value(&it.flag) };
        FlagSet {
            variable: numbered_variable(index),
            compiler: flags.compiler.as_ref().filter(is_unusual).map(|it| (variable, value(it))),
            options: flags.options.iter().map(|option| value(option)).collect(),
            words: flags.folders.iter().unique().map(path).chain(forced).collect(),
            file_names: flags
                .file_prefix
                .as_ref()
                .map(|it| value(&format!("-fmacro-prefix-map=./={it}"))),
            macros: flags.macros.iter().map(record).collect(),
        }
    }
}

/// Whether the makefile has a goal of this name. Make would take some for a pattern, a member of
/// an archive or a variable.
pub fn is_nameable(program: &std::path::Path) -> bool {
    !program.to_string_lossy().contains(['%', '(', '\\', '|', '='])
}

impl Object {
    fn new(
        role: Option<Role>,
        source: &str,
        needs: &[String],
        command: String,
        names: &mut HashSet<String>,
    ) -> Self {
        let plain = plain_name(source);
        let numbered = (2..).map(|number| format!("{plain}.{number}"));
        let name =
            std::iter::once(plain.clone()).chain(numbered).find(|name| names.insert(name.clone()));
        let files = std::iter::once(source).chain(needs.iter().map(String::as_str));
        Object {
            role,
            path: format!("$(BUILD)/{}.o", name.unwrap_or(plain)),
            prerequisites: files.unique().map(file_name).collect(),
            command,
            argument: argument(source),
        }
    }
}

fn flags_variable(all: &[&Flags], own: &Flags) -> String {
    numbered_variable(all.iter().position(|&flags| flags == own).unwrap_or_default())
}

fn numbered_variable(index: usize) -> String {
    if index == 0 { "RECORDED".to_owned() } else { format!("RECORDED_{}", index + 1) }
}

/// A file as a target or a prerequisite.
fn file_name(path: &str) -> String {
    let escape = |c| match c {
        '$' => "$$".to_owned(),
        '=' => "$(EQUALS)".to_owned(),
        ';' => "$(SEMICOLON)".to_owned(),
        ' ' | '#' | ':' | '*' | '?' | '[' | ']' | '|' => format!("\\{c}"),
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
    shell_word(text).replace('$', "$$")
}
