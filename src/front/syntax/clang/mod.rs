//! Has clang parse a C++ unit, through libclang's C interface.
//!
//! `install` finds the library and `api` loads it. `text` prints the unit's tokens, `parse` runs
//! clang on them, and `survey` lists what they define. `cursor` is the view that `sema` reads.

mod api;
mod cursor;
mod install;
mod kinds;
mod parse;
mod survey;
mod text;

use std::ops::Range;
use std::path::Path;

pub use cursor::{Cursor, CxxType, TemplateArgument, Value};
pub use kinds::{Kind, TypeKind};
pub use survey::{Author, Lineage, Survey, is_inline_variable};
pub use text::REDUCTION_PROBE;

use super::ast::Place;
use crate::diagnostic::{Diagnostic, codes};
use crate::front::preprocess::{Token, Unit};
use crate::front::toolchain::{Compiler, Flags};
use crate::source::Span;

pub const HOW_TO_INSTALL: &str = "C++ needs libclang 16 or later: `apt install libclang1-19 \
    libclang-common-19-dev`, `conda install libclang` or `pip install libclang`, or set LIBCLANG_PATH";

/// As in a compiler, later errors mostly follow from the first few.
const MOST_ERRORS: usize = 5;

/// The library that is used, if there is one.
pub fn library() -> Option<&'static Path> {
    api::load().map(|api| api.path.as_path())
}

/// A unit that clang has accepted.
pub struct Parsed {
    /// The external symbols that it defines, each with whether it is an instance, which other units may have too.
    pub symbols: Vec<(String, bool)>,
    survey: Survey<'static>,
    text: text::Text,
    parse: parse::Parse,
    /// For each token, whether it is a C library's.
    is_library: Vec<bool>,
}

impl std::fmt::Debug for Parsed {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("Parsed")
    }
}

pub fn parse(unit: &Unit, flags: &Flags, compiler: &Compiler) -> Result<Parsed, Vec<Diagnostic>> {
    let start = Span { file: unit.file, start: 0, end: 0 };
    let failure = |code, message| vec![Diagnostic::error(code, start, message)];
    api::load().ok_or_else(|| failure(&codes::syntax::NO_LIBCLANG, HOW_TO_INSTALL))?;
    let mut text = text::Text::new(unit);
    let parse =
        parse::Parse::new(&std::mem::take(&mut text.bytes), &parse::arguments(flags, compiler));
    let parse =
        parse.ok_or_else(|| failure(&codes::syntax::MALFORMED, "clang cannot read this file"))?;
    // A clause that is wrong keeps only its own loop on the CPU.
    let errors = parse.errors().into_iter();
    let errors = errors.filter(|it| it.offset.is_none_or(|byte| text.probe_at(byte).is_none()));
    let errors = errors.take(MOST_ERRORS).map(|error| {
        let near = error.offset.and_then(|byte| text.token_near(byte));
        let span = near.map_or(start, |it| tokens_of(unit, it.pragma)[it.token as usize].site);
        Diagnostic::error(&codes::syntax::MALFORMED, span, error.message)
    });
    let errors: Vec<Diagnostic> = errors.collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    let is_library = unit.tokens.iter().map(|it| unit.library_headers.contains(&it.site.file));
    let mut parsed = Parsed {
        symbols: Vec::new(),
        survey: Survey::default(),
        text,
        parse,
        is_library: is_library.collect(),
    };
    parsed.survey = Survey::new(parsed.parse.root(), &|it| parsed.author(it));
    parsed.symbols = parsed.survey.symbols().collect();
    Ok(parsed)
}

fn tokens_of(unit: &Unit, pragma: Option<u32>) -> &[Token] {
    pragma.map_or(&unit.tokens, |index| &unit.pragmas[index as usize].tokens)
}

impl Parsed {
    pub fn survey(&self) -> &Survey<'_> {
        &self.survey
    }

    pub(super) fn needs(&self) -> Vec<String> {
        self.survey.needs()
    }

    pub fn author(&self, declaration: Cursor) -> Author {
        let (file, byte) = declaration.position();
        if file != self.parse.file {
            return Author::Library;
        }
        match self.text.tokens_in(byte..byte + 1) {
            Some((it, _)) if it.pragma.is_none() && self.is_library[it.token as usize] => {
                Author::CLibrary
            }
            None if self.text.probe_at(byte).is_none() => Author::Library,
            _ => Author::User,
        }
    }

    /// The tokens of some code, and the pragma to which they belong if not to the unit.
    pub fn tokens(&self, code: Cursor) -> Option<(Option<usize>, Range<usize>)> {
        let (file, bytes) = code.bytes();
        self.tokens_at(file, bytes)
    }

    fn tokens_at(
        &self,
        file: api::Handle,
        bytes: Range<u32>,
    ) -> Option<(Option<usize>, Range<usize>)> {
        let (first, last) = self.text.tokens_in(bytes).filter(|_| file == self.parse.file)?;
        Some((first.pragma.map(|it| it as usize), first.token as usize..last.token as usize + 1))
    }

    pub fn place(&self, unit: &Unit, code: Cursor) -> Option<Place> {
        let (pragma, tokens) = self.tokens(code)?;
        Some(Place::of(tokens_of(unit, pragma.map(|it| it as u32)), tokens))
    }

    /// The place of a declaration's name.
    pub fn name_place(&self, unit: &Unit, declaration: Cursor) -> Option<Place> {
        let (file, byte) = declaration.position();
        let (pragma, tokens) = self.tokens_at(file, byte..byte + 1)?;
        Some(Place::of(tokens_of(unit, pragma.map(|it| it as u32)), tokens))
    }

    /// The pragma for which this code is the probe.
    pub fn probe_of(&self, code: Cursor) -> Option<usize> {
        let (file, bytes) = code.bytes();
        self.text.probe_at(bytes.start).filter(|_| file == self.parse.file)
    }
}
