//! The C runtime, embedded in the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};

use super::layout::OWN_FOLDER;
use crate::emit::Target;

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime");

/// The core and one device layer, each file with its path in the output folder.
pub fn files(target: Target) -> impl Iterator<Item = (PathBuf, &'static [u8])> {
    let layer = match target {
        Target::Opencl => "opencl",
        Target::Cuda => "cuda",
        Target::OmpOffload => "offload",
    };
    let folders = ["core", layer].into_iter().filter_map(|name| RUNTIME.get_dir(name));
    let files = RUNTIME.files().chain(folders.flat_map(Dir::files));
    let is_code = |file: &&File| {
        file.path().extension().is_some_and(|end| end == "c" || end == "h" || end == "txt")
    };
    files.filter(is_code).map(|file| (Path::new(OWN_FOLDER).join(file.path()), file.contents()))
}

/// The functions that the linker routes through the runtime.
pub fn wrapped_functions() -> Vec<&'static str> {
    let list = RUNTIME.get_file("wrapped.txt").and_then(File::contents_utf8);
    list.unwrap_or_default().lines().filter_map(|line| line.strip_prefix("--wrap=")).collect()
}
