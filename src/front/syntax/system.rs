//! The declarations of the system's headers, parsed once and found by name.
//!
//! The texts use no macros, strings or operators of more than one byte, so they need no
//! preprocessor. A type is spelled out only where its layout is that of glibc on 64-bit Linux.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ast::{Base, Declaration, Declarator, Item, Members, Record, StorageClass};
use super::guide::{Meaning, Parser};
use crate::front::preprocess::{Token, TokenKind};
use crate::source::{FileId, Span};

const TEXTS: [&str; 5] = [
    include_str!("system/libc.h"),
    include_str!("system/libm.h"),
    include_str!("system/posix.h"),
    include_str!("system/omp.h"),
    include_str!("system/mpi.h"),
];

static ITEMS: LazyLock<Vec<Item>> = LazyLock::new(|| {
    let tokens: Vec<Token> = TEXTS.into_iter().flat_map(tokens_of).collect();
    Parser::new(&tokens, &|_| None).map_or(Vec::new(), |parser| parser.unit().0)
});

static NAMES: LazyLock<FxHashMap<&str, (&Declaration, &Declarator)>> = LazyLock::new(|| {
    let declarators = declarations().flat_map(|it| it.declarators.iter().map(move |one| (it, one)));
    declarators.filter_map(|found| Some((found.1.name.as_deref()?, found))).collect()
});

/// The declaration of a typedef, function or variable. Its places mean nothing.
pub fn find(name: &str) -> Option<(&'static Declaration, &'static Declarator)> {
    NAMES.get(name).copied()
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
    let is_type = find(name)?.0.specifiers.class == StorageClass::Typedef;
    Some(if is_type { Meaning::Type } else { Meaning::Global })
}

fn declarations() -> impl Iterator<Item = &'static Declaration> {
    ITEMS.iter().filter_map(|item| match item {
        Item::Declaration(declaration) => Some(declaration),
        _ => None,
    })
}

fn tokens_of(text: &str) -> Vec<Token> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let joins = |a: &u8, b: &u8| in_word(a) && in_word(b) || (a, b) == (&b'.', &b'.');
    let pieces = lines.flat_map(|line| line.as_bytes().chunk_by(joins));
    let token = |text: &[u8]| Token {
        kind: match text[0] {
            b'0'..=b'9' => TokenKind::Number,
            b'_' | b'a'..=b'z' | b'A'..=b'Z' => TokenKind::Identifier,
            _ => TokenKind::Punctuator,
        },
        text: text.into(),
        site: Span { file: FileId(0), start: 0, end: 0 },
        opens_site: false,
        closes_site: false,
    };
    pieces.filter(|piece| *piece != b" ").map(token).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_declaration_parses() {
        assert!(ITEMS.len() > 100);
        assert_eq!(declarations().count(), ITEMS.len());
    }
}
