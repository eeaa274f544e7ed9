//! The declarations of the system's headers, parsed once and found by name.
//!
//! Some functions also have a definition, which stands in for the library's on a device. The texts
//! use no macros, so they need no preprocessor. A type is spelled out only where its layout is that of glibc on 64-bit Linux.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ast::{Base, Declaration, Declarator, Function, Item, Members, Record, StorageClass};
use super::guide::{Meaning, Parser};
use crate::front::preprocess::{Token, tokenize_built_in};

const TEXTS: [&str; 7] = [
    include_str!("system/libc.h"),
    include_str!("system/libm.h"),
    include_str!("system/posix.h"),
    include_str!("system/omp.h"),
    include_str!("system/mpi.h"),
    include_str!("system/stand_ins.c"),
    include_str!("system/long_double.c"),
];
const COMPLEX: &str = include_str!("system/complex.c");

const SIMD: [&str; 2] = [include_str!("system/simd.c"), include_str!("system/simd_widths.c")];

static COMMON: LazyLock<Table> = LazyLock::new(|| {
    let plain = TEXTS.into_iter().flat_map(tokenize_built_in);
    let complex = [("double", ""), ("float", "f")].into_iter().flat_map(complex_tokens);
    Table::new(plain.chain(complex).collect())
});

/// Few programs need these, so they are parsed apart.
static INTRINSICS: LazyLock<Table> = LazyLock::new(|| {
    let vectors = itertools::iproduct!([128, 256, 512], [false, true]).flat_map(simd_tokens);
    Table::new(vectors.chain(tokenize_built_in(SIMD[1])).collect())
});

struct Table {
    items: &'static [Item],
    names: FxHashMap<&'static str, (&'static Declaration, &'static Declarator)>,
    definitions: FxHashMap<&'static str, &'static Function>,
}

impl Table {
    fn new(tokens: Vec<Token>) -> Table {
        let items = Parser::new(&tokens, &|_| None).map_or(Vec::new(), |parser| parser.unit().0);
        let items: &'static [Item] = items.leak();
        let declarators =
            declarations(items).flat_map(|it| it.declarators.iter().map(move |one| (it, one)));
        let names =
            declarators.filter_map(|found| Some((found.1.name.as_deref()?, found))).collect();
        let named = |item: &'static Item| match item {
            Item::Function(function) => Some((function.declarator.name.as_deref()?, &**function)),
            _ => None,
        };
        Table { items, names, definitions: items.iter().filter_map(named).collect() }
    }

    fn of(name: &str) -> &'static Table {
        let is_intrinsic =
            ["_mm", "__m128", "__m256", "__m512"].iter().any(|it| name.starts_with(it));
        if is_intrinsic && !COMMON.names.contains_key(name) { &INTRINSICS } else { &COMMON }
    }
}

pub fn definition(name: &str) -> Option<&'static Function> {
    Table::of(name).definitions.get(name).copied()
}

/// The functions that do the arithmetic of `long double` on a device.
pub fn long_double_functions() -> Vec<&'static str> {
    COMMON
        .definitions
        .keys()
        .copied()
        .filter(|it| it.starts_with("__omp2gpu_ld_"))
        .sorted()
        .collect()
}

/// The functions that rewrites may need in the place of `name`.
pub fn companions(name: &str) -> &'static [&'static str] {
    match name {
        "qsort" | "__omp2gpu_sort" => &["__omp2gpu_sort_by"],
        "__omp2gpu_fill" | "__omp2gpu_regrow" | "__omp2gpu_release" => {
            &["__omp2gpu_splice", "__omp2gpu_end_of", "__omp2gpu_give_back"]
        }
        "sprintf" | "snprintf" => {
            &["__omp2gpu_put_text", "__omp2gpu_put_integer", "__omp2gpu_put_end"]
        }
        "bsearch" => &["__omp2gpu_search"],
        "rand" | "random" | "rand_r" | "drand48" | "lrand48" | "mrand48" | "__omp2gpu_next48" => &[
            "__omp2gpu_stream_of",
            "__omp2gpu_draw_natural",
            "__omp2gpu_draw_signed",
            "__omp2gpu_draw_fraction",
        ],
        _ => &[],
    }
}

/// The declaration of a typedef, function or variable. Its places mean nothing.
pub fn find(name: &str) -> Option<(&'static Declaration, &'static Declarator)> {
    Table::of(name).names.get(name).copied()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    COMMON.names.keys().copied()
}

/// For a type whose layout differs between MPI libraries, the size of a handle where it holds.
pub fn mpi_handle_bytes(name: &str) -> Option<u8> {
    match name {
        "MPI_Aint" | "MPI_Offset" | "MPI_Count" | "MPI_File" => None,
        _ if name.starts_with("__MPICH_") => Some(4),
        _ => name.starts_with("MPI_").then_some(8),
    }
}

/// The definition of a struct or union.
pub fn find_tag(tag: &str) -> Option<&'static Record> {
    declarations(COMMON.items).find_map(|declaration| match &declaration.specifiers.base {
        Base::Record(record) if !matches!(record.members, Members::Absent) => {
            (record.tag.as_deref() == Some(tag)).then_some(&**record)
        }
        _ => None,
    })
}

/// The typedefs of `mpi.h`, and the functions that its macros use.
pub fn mpi_types() -> String {
    let code = TEXTS[4].lines().filter(|line| !line.starts_with("//")).join("\n");
    let statements = code.split_inclusive(";\n").map(str::trim_start);
    statements.filter(|it| it.starts_with("typedef") || it.contains("omp2gpu_")).collect()
}

pub fn meaning(name: &str) -> Option<Meaning> {
    if definition(name).is_some() {
        return Some(Meaning::Global);
    }
    let is_type = find(name)?.0.specifiers.class == StorageClass::Typedef;
    Some(if is_type { Meaning::Type } else { Meaning::Global })
}

fn declarations(items: &[Item]) -> impl Iterator<Item = &Declaration> {
    items.iter().filter_map(|item| match item {
        Item::Declaration(declaration) => Some(declaration),
        _ => None,
    })
}

fn complex_tokens((real, suffix): (&str, &str)) -> Vec<Token> {
    let mut tokens = tokenize_built_in(COMPLEX);
    for token in &mut tokens {
        if *token.text == *b"real" {
            token.text = real.as_bytes().into();
        } else if let Some(stem) = token.text.strip_suffix(b"_") {
            token.text = [stem, suffix.as_bytes()].concat().into();
        }
    }
    tokens
}

/// The name of the type of a vector of so many bits.
pub fn vector_name(bits: u64, is_double: bool) -> String {
    format!("__m{bits}{}", if is_double { "d" } else { "" })
}

fn simd_tokens((bits, is_double): (u64, bool)) -> Vec<Token> {
    let [real, word, ending, suffix] = if is_double {
        ["double", "unsigned long", "pd", ""]
    } else {
        ["float", "unsigned", "ps", "f"]
    };
    let width = if bits == 128 { String::new() } else { bits.to_string() };
    let respelled = |token: Token| {
        let name = String::from_utf8_lossy(&token.text);
        let intrinsic = name.strip_prefix("_mm_").and_then(|it| it.strip_suffix("ps"));
        let text = match (&*name, intrinsic, name.strip_prefix("real_")) {
            ("real", ..) => real.into(),
            ("word", ..) => word.into(),
            ("lanes", ..) => (bits / if is_double { 64 } else { 32 }).to_string(),
            ("__m128", ..) => vector_name(bits, is_double),
            (_, Some(stem), _) => format!("_mm{width}_{stem}{ending}"),
            (_, _, Some(function)) => format!("{function}{suffix}"),
            _ => return vec![token],
        };
        tokenize_built_in(&text)
    };
    tokenize_built_in(SIMD[0]).into_iter().flat_map(respelled).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_declaration_parses() {
        for Table { items, definitions, .. } in [&*COMMON, &*INTRINSICS] {
            assert!(items.len() > 100);
            assert_eq!(declarations(items).count() + definitions.len(), items.len());
        }
    }
}
