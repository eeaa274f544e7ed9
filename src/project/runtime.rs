//! The C runtime, embedded in the binary.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};

use super::layout::OWN_FOLDER;
use crate::back::Target;
use crate::back::dialect::Dialect;

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime");

/// Linker options that route functions through the runtime. Any folder may have such a list.
const WRAPPED: &str = "wrapped.txt";

/// The part of the runtime that one output needs.
#[derive(Default)]
pub struct Runtime(Vec<&'static File<'static>>);

impl Runtime {
    pub fn new(target: Target, uses_mpi: bool) -> Self {
        let layers = RUNTIME.get_dir("core").into_iter().flat_map(Dir::dirs);
        let devices = Dialect::of(target).runtime_folders.iter().map(|it| format!("devices/{it}"));
        let names = devices.chain(uses_mpi.then(|| "mpi".to_owned()));
        let folders = layers.chain(names.filter_map(|name| RUNTIME.get_dir(name)));
        Runtime(RUNTIME.files().chain(folders.flat_map(Dir::files)).collect())
    }

    /// Each with its path in the output folder.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, Cow<'static, [u8]>)> {
        let is_code = |path: &Path| {
            path.extension().is_some_and(|end| ["c", "h", "cpp", "sh"].iter().any(|it| end == *it))
        };
        let code = self.0.iter().filter(move |file| is_code(file.path()));
        let code = code.map(|file| (file.path(), Cow::from(file.contents())));
        let options = (!self.0.is_empty()).then(|| String::from_iter(self.linker_options()));
        let all = code.chain(options.map(|text| (Path::new(WRAPPED), text.into_bytes().into())));
        all.map(|(path, bytes)| (Path::new(OWN_FOLDER).join(path), bytes))
    }

    pub fn wrapped_functions(&self) -> Vec<&'static str> {
        let lines = self.linker_options().flat_map(str::lines);
        lines.filter_map(|line| line.strip_prefix("--wrap=")).collect()
    }

    fn linker_options(&self) -> impl Iterator<Item = &'static str> {
        let lists = self.0.iter().filter(|file| file.path().ends_with(WRAPPED));
        lists.filter_map(|file| file.contents_utf8())
    }
}
