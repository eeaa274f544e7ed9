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

const TEXTS: [&str; 6] = [
    include_str!("system/libc.h"),
    include_str!("system/libm.h"),
    include_str!("system/posix.h"),
    include_str!("system/omp.h"),
    include_str!("system/mpi.h"),
    include_str!("system/stand_ins.c"),
];
const COMPLEX: &str = include_str!("system/complex.c");

static ITEMS: LazyLock<Vec<Item>> = LazyLock::new(|| {
    let plain = TEXTS.into_iter().flat_map(tokenize_built_in);
    let complex = [("double", ""), ("float", "f")].into_iter().flat_map(complex_tokens);
    let tokens: Vec<Token> = plain.chain(complex).collect();
    Parser::new(&tokens, &|_| None).map_or(Vec::new(), |parser| parser.unit().0)
});

static NAMES: LazyLock<FxHashMap<&str, (&Declaration, &Declarator)>> = LazyLock::new(|| {
    let declarators = declarations().flat_map(|it| it.declarators.iter().map(move |one| (it, one)));
    declarators.filter_map(|found| Some((found.1.name.as_deref()?, found))).collect()
});

static DEFINITIONS: LazyLock<FxHashMap<&str, &Function>> = LazyLock::new(|| {
    let named = |item: &'static Item| match item {
        Item::Function(function) => Some((function.declarator.name.as_deref()?, &**function)),
        _ => None,
    };
    ITEMS.iter().filter_map(named).collect()
});

pub fn definition(name: &str) -> Option<&'static Function> {
    DEFINITIONS.get(name).copied()
}

/// The functions that rewrites may need in the place of `name`.
pub fn companions(name: &str) -> &'static [&'static str] {
    match name {
        "qsort" | "__omp2gpu_sort" => &["__omp2gpu_sort_by"],
        "__omp2gpu_fill" | "__omp2gpu_regrow" | "__omp2gpu_release" => {
            &["__omp2gpu_splice", "__omp2gpu_end_of", "__omp2gpu_give_back"]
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
    NAMES.get(name).copied()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    NAMES.keys().copied()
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
    declarations().find_map(|declaration| match &declaration.specifiers.base {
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

fn declarations() -> impl Iterator<Item = &'static Declaration> {
    ITEMS.iter().filter_map(|item| match item {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_declaration_parses() {
        assert!(ITEMS.len() > 100);
        assert_eq!(declarations().count() + DEFINITIONS.len(), ITEMS.len());
    }
}
