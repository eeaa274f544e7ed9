//! Reads `compile_commands.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::discover::{Kind, kind_of};
use super::error::{Result, at, invalid};
use crate::front::toolchain::CompileCommand;
use crate::source::resolve;

/// The distinct commands of each C or C++ file, in the database's order.
pub type Database = BTreeMap<PathBuf, Vec<CompileCommand>>;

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
        let file = resolve(&directory.join(&entry.file));
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
        let lacking = || format!("the entry for {} has no valid command", entry.file.display());
        let words = words.ok_or_else(lacking).map_err(invalid(&path))?;
        let mut command =
            CompileCommand::parse(&words, &directory, Some(&file)).map_err(invalid(&path))?;
        // The generated build files optimise unless they are told not to.
        if !command.flags.options.iter().any(|option| option.starts_with("-O")) {
            command.flags.options.insert(0, "-O0".into());
        }
        let commands = database.entry(file).or_default();
        if !commands.iter().any(|known| is_same_configuration(known, &command)) {
            commands.push(command);
        }
    }
    if database.is_empty() {
        return Err(invalid(&path)("it lists no C or C++ file"));
    }
    Ok(database)
}

/// A library is often compiled twice, once with `-fPIC`.
fn is_same_configuration(left: &CompileCommand, right: &CompileCommand) -> bool {
    let essence = |command: &CompileCommand| {
        let mut flags = command.flags.clone();
        flags.options.retain(|option| !["-fpic", "-fpie"].contains(&&*option.to_lowercase()));
        flags.link.clear();
        (command.language, flags)
    };
    essence(left) == essence(right)
}
