//! What is built in about the system's headers.
//!
//! The compiler says what macros its headers define, and `models.h` replaces a few of those. The
//! other files beside this one stand in for headers: always for `assert.h` and `mpi.h`, and for the
//! rest if there is no compiler to ask. There, `#pragma header` begins a header and lists its names.
//! They declare nothing: `sema` knows the standard types and functions by name.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::lexer::{Lexed, lex};
use super::symbol::Symbols;
use crate::front::toolchain::MacroTable;
use crate::source::Language;

const MPI: &str = include_str!("hpc.h");
const HEADER_FILES: [&str; 3] = [include_str!("c.h"), include_str!("cxx.h"), MPI];

struct System {
    symbols: Symbols,
    predefined: Arc<Lexed>,
    headers: FxHashMap<&'static str, Arc<Lexed>>,
}

static SYSTEM: LazyLock<System> = LazyLock::new(|| {
    let mut symbols = Symbols::default();
    let mut read = |text: &str| Arc::new(lex(text.as_bytes(), Language::C, &mut symbols));
    let predefined = read(include_str!("compiler.h"));
    let mut headers = FxHashMap::default();
    for section in HEADER_FILES.iter().flat_map(|file| file.split("\n#pragma header ").skip(1)) {
        let (names, text) = section.split_once('\n').unwrap_or((section, ""));
        let lexed = read(text);
        headers.extend(names.split(' ').map(|name| (name, Arc::clone(&lexed))));
    }
    System { symbols, predefined, headers }
});

pub fn symbols() -> &'static Symbols {
    &SYSTEM.symbols
}

/// What a compiler knows without listing it among its macros.
pub fn predefined() -> Arc<Lexed> {
    Arc::clone(&SYSTEM.predefined)
}

pub fn header(name: &str) -> Option<(&'static str, Arc<Lexed>)> {
    SYSTEM.headers.get_key_value(name).map(|(&name, lexed)| (name, Arc::clone(lexed)))
}

/// The parameters and body that later stages understand, in place of the system's.
pub fn model(name: &str, language: Language) -> Option<&'static str> {
    static MODELS: LazyLock<MacroTable> =
        LazyLock::new(|| MacroTable::parse(include_str!("models.h")));
    match (name, language) {
        ("NULL", Language::Cxx) => Some(" __null"),
        _ => MODELS.body(name).filter(|it| language == Language::C || !it.contains("__omp2gpu_")),
    }
}

/// Whether the built-in header is read even where the system has its own.
pub fn replaces(header: &str) -> bool {
    is_read_each_time(header) || header == "mpi.h"
}

/// Whether a macro of the system is left to such a header.
pub fn replaces_macro(name: &str) -> bool {
    let is_defined = || [' ', '('].iter().any(|end| MPI.contains(&format!("#define {name}{end}")));
    name == "assert" || is_opaque(name) && is_defined()
}

/// Whether a macro of the system differs so between libraries that it is best not expanded.
pub fn is_opaque(name: &str) -> bool {
    name.starts_with("MPI_") && !name.ends_with("VERSION")
}

#[cfg(test)]
pub fn header_names() -> impl Iterator<Item = &'static str> {
    SYSTEM.headers.keys().copied()
}

/// `assert` follows `NDEBUG` as it is at each inclusion.
pub fn is_read_each_time(header: &str) -> bool {
    matches!(header, "assert.h" | "cassert")
}
