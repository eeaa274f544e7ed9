//! Finds libclang, and the headers that come with it, where package managers put them.

use std::path::{Path, PathBuf};

use itertools::Itertools;

/// Names the library or its folder, and ends the search.
pub const VARIABLE: &str = "LIBCLANG_PATH";

/// Below the prefix of an installation. A `*` stands for the rest of a name.
const BELOW_PREFIX: [&str; 3] = ["lib", "lib64", "lib/python3*/site-packages/clang/native"];

const SYSTEM: [&str; 10] = [
    "/usr/lib/llvm*/lib",
    "/usr/lib64/llvm*/lib*",
    "/usr/lib/llvm/*/lib*",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib/python3*/dist-packages/clang/native",
    "/usr/lib/python3/dist-packages/clang/native",
    "/opt/rocm*/llvm/lib",
    "/opt/intel/oneapi/compiler/*/lib",
    "/opt/intel/oneapi/compiler/*/linux/lib",
];

/// The files to try, the best first.
pub fn candidates() -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    if let Some(named) = variable(VARIABLE) {
        return if named.is_dir() { libraries_in(&named) } else { vec![named] };
    }
    let listed =
        |name| variable(name).map_or(Vec::new(), |it| std::env::split_paths(&it).collect());
    let on_path = listed("PATH").into_iter().filter(|it| it.is_absolute());
    let prefixes = ["CONDA_PREFIX", "VIRTUAL_ENV", "CMPLR_ROOT"].into_iter().filter_map(variable);
    let prefixes = prefixes
        .chain(variable("ROCM_PATH").map(|it| it.join("llvm")))
        .chain(on_path.filter_map(|folder| Some(folder.parent()?.to_owned())))
        .chain(variable("HOME").map(|it| it.join(".local")));
    let patterns = prefixes
        .flat_map(|prefix| BELOW_PREFIX.map(|it| prefix.join(it)))
        .chain(listed("LD_LIBRARY_PATH").into_iter().filter(|it| it.is_absolute()))
        .chain(SYSTEM.map(PathBuf::from));
    let found = patterns.unique().flat_map(|it| matches(&it)).flat_map(|it| libraries_in(&it));
    // Without headers of its own it has to make do with the compiler's.
    found.sorted_by_cached_key(|library| own_headers(library).is_none()).collect()
}

/// The folder of `stddef.h` and the intrinsics.
pub fn own_headers(library: &Path) -> Option<PathBuf> {
    let folder = library.parent()?;
    let places = ["clang/*/include", "../lib/clang/*/include"].map(|it| folder.join(it));
    places.iter().flat_map(|it| matches(it)).find(|it| it.join("stddef.h").is_file())
}

fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains(".so") && !name.starts_with("libclang-cpp") && !name.starts_with("libclang_")
    };
    matches(&folder.join("libclang*")).into_iter().filter(is_library).collect()
}

/// The paths that a pattern stands for, with higher versions first.
fn matches(pattern: &Path) -> Vec<PathBuf> {
    pattern.components().fold(vec![PathBuf::new()], |folders, part| {
        let name = part.as_os_str().to_string_lossy();
        let Some(start) = name.strip_suffix('*') else {
            return folders.into_iter().map(|it| it.join(part)).collect();
        };
        let entries = folders.iter().filter_map(|it| it.read_dir().ok()).flatten().flatten();
        let fitting = entries.filter(|it| it.file_name().to_string_lossy().starts_with(start));
        fitting.map(|it| it.path()).sorted().rev().collect()
    })
}
