//! Reads the files in `models/`, whose format `docs/models.md` describes.

use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Callback, Copies, Mode, Rest, Role, Size, Source, Stores, Summary, Use};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");

pub(super) static BUILT_IN: LazyLock<Models> = LazyLock::new(|| {
    let mut models = Models::default();
    for file in FILES.files() {
        let added = models.read(file.contents());
        added.unwrap_or_else(|error| panic!("models/{}: {error}", file.path().display()));
    }
    models
});

static USERS: OnceLock<Models> = OnceLock::new();

/// Adds the user's models, for the rest of the process. They win over the built-in ones.
pub fn install(models: Models) {
    USERS.get_or_init(|| models);
}

pub(super) fn find(name: &str) -> Option<&'static Summary> {
    USERS.get().into_iter().chain([&*BUILT_IN]).find_map(|models| models.functions.get(name))
}

#[derive(Default)]
pub struct Models {
    pub(super) functions: FxHashMap<String, Summary>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    needs_header: bool,
    #[serde(default)]
    function: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    names: String,
    #[serde(default)]
    prefixes: Vec<String>,
    #[serde(default)]
    suffixes: Vec<String>,
    role: Option<Role>,
    #[serde(default)]
    reads: Vec<Memory>,
    #[serde(default)]
    writes: Vec<Memory>,
    #[serde(default)]
    overwrites: Vec<Memory>,
    others: Option<Rest>,
    returns: Option<Source>,
    #[serde(default)]
    size: Vec<usize>,
    stores: Option<Stores>,
    copies: Option<Copies>,
    calls: Option<Callback>,
    #[serde(default)]
    follows: Vec<usize>,
    #[serde(default)]
    holds: Vec<usize>,
    #[serde(default)]
    follows_held: bool,
    #[serde(default)]
    frees: bool,
    remembers: Option<usize>,
    #[serde(default)]
    keeps: Vec<usize>,
    #[serde(default)]
    shares: Vec<usize>,
    #[serde(default)]
    exposes: Vec<usize>,
    #[serde(default)]
    receives: Vec<usize>,
    stream: Option<usize>,
    request: Option<usize>,
    passes_data: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Memory {
    Allocation(usize),
    Bytes { at: usize, bytes: (usize,) },
    Product { at: usize, bytes: (usize, usize) },
    Message { message: usize },
}

impl Models {
    pub fn read(&mut self, text: &[u8]) -> Result<(), toml::de::Error> {
        let file: File = toml::from_slice(text)?;
        for entry in file.function {
            let summary = Summary { needs_header: file.needs_header, ..entry.summary() };
            self.functions.extend(entry.all_names().map(|name| (name, summary.clone())));
        }
        Ok(())
    }
}

impl Entry {
    fn all_names(&self) -> impl Iterator<Item = String> {
        let none = self.prefixes.is_empty().then_some("");
        let prefixes = self.prefixes.iter().map(String::as_str).chain(none);
        let suffixes = self.suffixes.iter().map(String::as_str).chain([""]);
        itertools::iproduct!(prefixes, self.names.split_whitespace(), suffixes)
            .map(|(prefix, name, suffix)| [prefix, name, suffix].concat())
    }

    /// What is not stated is the worst that a function can do while it runs.
    fn summary(&self) -> Summary {
        let role = self.role.unwrap_or(Role::Ordinary);
        let lists = [
            (Mode::Read, &self.reads),
            (Mode::Write, &self.writes),
            (Mode::Overwrite, &self.overwrites),
        ];
        let listed = lists.iter().flat_map(|(mode, all)| all.iter().map(|it| it.used(*mode)));
        let retained = self.keeps.iter().chain(&self.shares).chain(&self.remembers);
        let retained = retained.map(|&at| Memory::Allocation(at).used(Mode::Write));
        let rest = if role == Role::Pure { Rest::Unused } else { Rest::Written };
        Summary {
            uses: listed.chain(retained).collect(),
            rest: self.others.unwrap_or(rest),
            result: self.returns.unwrap_or(Source::Library),
            size: self.size.clone(),
            stores: self.stores,
            copies: self.copies,
            callback: self.calls.clone(),
            follows: self.follows.clone(),
            remembers: self.remembers,
            keeps: self.keeps.clone(),
            shares: self.shares.clone(),
            exposes: self.exposes.clone(),
            receives: self.receives.clone(),
            stream: self.stream,
            request: self.request,
            passes_data: self.passes_data.unwrap_or(true),
            role,
            holds: self.holds.clone(),
            follows_held: self.follows_held,
            frees: self.frees,
            needs_header: false,
        }
    }
}

impl Memory {
    fn used(&self, mode: Mode) -> Use {
        let (argument, size) = match *self {
            Memory::Allocation(at) => (at, Size::Unknown),
            Memory::Bytes { at, bytes: (count,) } => (at, Size::Bytes(count)),
            Memory::Product { at, bytes: (size, count) } => (at, Size::Product(size, count)),
            Memory::Message { message } => (message, Size::Message),
        };
        Use { argument, mode, size }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_function_has_two_models() {
        let files = FILES.files().map(|file| toml::from_slice::<File>(file.contents()).unwrap());
        let entries = files.flat_map(|file| file.function).collect_vec();
        let names = entries.iter().flat_map(Entry::all_names);
        assert_eq!(names.duplicates().collect_vec(), [""; 0]);
    }

    #[test]
    fn the_runtime_wraps_every_function_that_has_a_message() {
        let wrapped = include_str!("../../../runtime/mpi/wrapped.txt");
        for (name, summary) in &BUILT_IN.functions {
            let is_wrapped = wrapped.lines().any(|line| line == format!("--wrap={name}"));
            assert!(is_wrapped || summary.uses.iter().all(|it| it.size != Size::Message), "{name}");
        }
    }
}
