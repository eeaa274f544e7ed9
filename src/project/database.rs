//! Reads `compile_commands.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::discover::{Kind, kind_of};
use super::error::{Result, at, invalid};
use super::layout::resolve;
use crate::preprocess::{Flags, MacroFlag};

/// The distinct configurations of each C or C++ file, in the database's order.
pub type Database = BTreeMap<PathBuf, Vec<Flags>>;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// `path` is the file, or the folder that holds it.
pub fn read(path: &Path) -> Result<Database> {
    let path = if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() };
    let bytes = fs::read(&path).map_err(at(&path))?;
    let entries: Vec<Entry> = serde_json::from_slice(&bytes).map_err(invalid(&path))?;
    let home = std::path::absolute(&path).map_err(at(&path))?.with_file_name("");
    let mut database = Database::new();
    for entry in entries.into_iter().filter(|entry| matches!(kind_of(&entry.file), Kind::Source(_)))
    {
        let directory = home.join(&entry.directory);
        let arguments = entry.arguments.or_else(|| shlex::split(&entry.command?));
        let lacking = || format!("the entry for {} has no valid command", entry.file.display());
        let flags = flags_of(&arguments.ok_or_else(lacking).map_err(invalid(&path))?, &directory);
        let configurations = database.entry(resolve(&directory.join(&entry.file))).or_default();
        if !configurations.contains(&flags) {
            configurations.push(flags);
        }
    }
    if database.is_empty() {
        return Err(invalid(&path)("it lists no C or C++ file"));
    }
    Ok(database)
}

/// `-isystem` folders are left out: their headers belong to libraries, not to the program.
fn flags_of(arguments: &[String], directory: &Path) -> Flags {
    let mut flags = Flags::default();
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        let split = |option| Some((option, argument.strip_prefix(option)?));
        let Some((option, joined)) = ["-I", "-iquote", "-D", "-U"].into_iter().find_map(split)
        else {
            continue;
        };
        let value = if joined.is_empty() { arguments.next().unwrap_or_default() } else { joined };
        match option {
            "-D" => flags.macros.push(MacroFlag::Define(value.to_owned())),
            "-U" => flags.macros.push(MacroFlag::Undefine(value.to_owned())),
            _ => flags.include_dirs.push(resolve(&directory.join(value))),
        }
    }
    flags
}
