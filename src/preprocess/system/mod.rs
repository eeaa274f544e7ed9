//! The compiler's own macros and those of the system's headers, lexed once for all units.
//!
//! The files beside this one hold them. There, `#pragma header` begins a header and lists its
//! names. They declare nothing: `sema` knows the system's types and functions by name.

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Lexed, lex};
use super::symbol::{Symbol, Symbols};
use crate::source::Language;

const HEADER_FILES: [&str; 4] =
    [include_str!("c.h"), include_str!("posix.h"), include_str!("cxx.h"), include_str!("hpc.h")];

struct System {
    symbols: Symbols,
    predefined: Arc<Lexed>,
    headers: FxHashMap<&'static str, Arc<Lexed>>,
    macro_names: FxHashSet<Symbol>,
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
    let define = symbols.intern(b"define");
    let pairs = headers.values().flat_map(|lexed| lexed.lexemes.windows(2));
    let macro_names =
        pairs.filter(|pair| pair[0].symbol == define).map(|pair| pair[1].symbol).collect();
    System { symbols, predefined, headers, macro_names }
});

pub fn symbols() -> &'static Symbols {
    &SYSTEM.symbols
}

pub fn predefined() -> Arc<Lexed> {
    Arc::clone(&SYSTEM.predefined)
}

pub fn header(name: &str) -> Option<(&'static str, Arc<Lexed>)> {
    SYSTEM.headers.get_key_value(name).map(|(&name, lexed)| (name, Arc::clone(lexed)))
}

/// Whether any header defines the name.
pub fn defines(name: Symbol) -> bool {
    SYSTEM.macro_names.contains(&name)
}

#[cfg(test)]
pub fn header_names() -> impl Iterator<Item = &'static str> {
    SYSTEM.headers.keys().copied()
}

/// `assert` follows `NDEBUG` as it is at each inclusion.
pub fn is_read_each_time(header: &str) -> bool {
    matches!(header, "assert.h" | "cassert")
}

/// What `__has_attribute` gives.
pub fn attribute_version(name: &[u8]) -> i64 {
    let bare = name.strip_prefix(b"__").and_then(|name| name.strip_suffix(b"__")).unwrap_or(name);
    match bare {
        b"noreturn" => 200809,
        b"deprecated" => 201309,
        b"fallthrough" | b"maybe_unused" => 201603,
        b"likely" | b"unlikely" | b"no_unique_address" => 201803,
        b"nodiscard" => 201907,
        _ => is_listed(GNU_ATTRIBUTES, bare).into(),
    }
}

pub fn has_builtin(name: &[u8]) -> bool {
    name.strip_prefix(b"__builtin_").is_some_and(|name| is_listed(BUILTINS, name))
}

fn is_listed(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|listed| listed.as_bytes() == word)
}

const GNU_ATTRIBUTES: &str = "access alias aligned alloc_align alloc_size always_inline artificial \
    assume_aligned cleanup cold const constructor destructor error flatten format format_arg \
    gnu_inline hot leaf malloc may_alias mode no_instrument_function no_sanitize \
    no_sanitize_address noclone noinline noipa nonnull nonstring nothrow optimize packed pure \
    returns_nonnull returns_twice section sentinel simd target target_clones tls_model unused used \
    vector_size visibility warn_unused_result warning weak";

const BUILTINS: &str = "abs add_overflow alloca assume_aligned bswap16 bswap32 bswap64 clz clzl \
    clzll constant_p ctz ctzl ctzll expect expect_with_probability fabs fabsf ffs ffsl ffsll fma \
    fmaf huge_val huge_valf inf inff isfinite isinf isnan memcmp memcpy memmove memset \
    mul_overflow nan nanf object_size offsetof parity popcount popcountl popcountll prefetch \
    signbit sqrt sqrtf strlen sub_overflow trap unreachable";
