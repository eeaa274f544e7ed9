//! Turns bytes into tokens that remember their spelling and their macro call.
//!
//! It starts from the macros of the user's compiler, and finds headers where that does (`search`).
//! The compiler reads the standard headers, of which only the macros are taken (`ambient`). Beside
//! that it works out which flags and which of those macros the result depends on: see `reliance`.

mod ambient;
mod assumptions;
mod condition;
mod conditional;
mod constants;
mod definition;
mod directives;
mod driver;
mod expand;
mod include;
mod lexer;
mod limits;
mod macros;
mod outcomes;
mod packages;
mod pragma;
mod reliance;
mod search;
mod substitute;
mod symbol;
mod system;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod unit;

pub use limits::MAX_FILE_BYTES;
pub use unit::*;

use crate::front::toolchain::Compiler;
use crate::source::{FileId, Language, SourceMap};

/// Preprocesses one translation unit. Faults are reported in [`Unit::diagnostics`].
pub fn preprocess(
    file: FileId,
    language: Language,
    flags: &Flags,
    compiler: &Compiler,
    sources: &SourceMap,
    loader: &dyn Loader,
) -> Unit {
    let mut unread = Vec::new();
    loop {
        let mut attempt =
            driver::Preprocessor::new(file, language, flags, compiler, sources, loader);
        attempt.packages = packages::Packages::without(unread.clone());
        match attempt.run() {
            Ok(unit) => return unit,
            Err(package) => unread.push(package),
        }
    }
}

/// The tokens of a file, with no directive obeyed and no macro expanded.
pub fn tokenize(file: FileId, sources: &SourceMap) -> Vec<Token> {
    tokenize_lines(file, sources).concat()
}

/// The tokens of a text that is part of omp2gpu. Their places mean nothing.
pub fn tokenize_built_in(text: &str) -> Vec<Token> {
    let mut symbols = symbol::Symbols::default();
    let lexed = lexer::lex(text.as_bytes(), Language::C, &mut symbols);
    let nowhere = crate::source::Span { file: FileId(0), start: 0, end: 0 };
    lexed.lexemes.iter().map(|it| it.token(nowhere, &mut symbols)).collect()
}

/// The same tokens, by logical line.
pub fn tokenize_lines(file: FileId, sources: &SourceMap) -> Vec<Vec<Token>> {
    let mut symbols = symbol::Symbols::default();
    let lexed = lexer::lex(&sources.file(file).bytes, Language::C, &mut symbols);
    let lines = lexed.lexemes.chunk_by(|_, next| !next.starts_line);
    lines
        .map(|line| line.iter().map(|it| it.token(it.span(file), &mut symbols)).collect())
        .collect()
}
