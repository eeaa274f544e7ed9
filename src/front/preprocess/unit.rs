//! What the preprocessor takes and gives.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::diagnostic::Diagnostic;
pub use crate::front::toolchain::{Flags, MacroFlag};
use crate::ir::{Assumption, Semantics};
use crate::source::{FileId, Language, Span};

/// Gives the preprocessor the files that it includes; it reads none itself.
pub trait Loader: Sync {
    /// The file at `path`, now in the source map, or `None` if there is no such file.
    fn load(&self, path: &Path) -> Option<FileId>;

    fn exists(&self, path: &Path) -> bool;

    fn absolute(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    /// Whether a file lies among the inputs, and so is the user's wherever it was found.
    fn is_input(&self, path: &Path) -> bool;

    /// Whether later stages know a standard function, type or variable of this name. A macro that
    /// the system has in its place is then not expanded.
    fn is_modelled(&self, name: &str) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum TokenKind {
    /// Keywords too.
    Identifier,
    Number,
    Character,
    String,
    Punctuator,
    Other,
}

#[derive(Clone, Debug, Serialize)]
pub struct Token {
    pub kind: TokenKind,
    /// The spelling, with line splices removed and digraphs replaced.
    pub text: Arc<[u8]>,
    /// The token's own bytes or, if a macro made it, those of the outermost macro call.
    pub site: Span,
    /// Nothing else that `site` expands to, token or pragma, comes before this token.
    pub opens_site: bool,
    /// Nothing else that `site` expands to comes after it.
    pub closes_site: bool,
}

/// A `#pragma` line or `_Pragma` operator, taken out of the token stream.
#[derive(Clone, Debug, Serialize)]
pub struct Pragma {
    /// What follows the word `pragma`; macros are expanded in `omp` and `omp2gpu` pragmas.
    pub tokens: Vec<Token>,
    /// The index of the token that follows it in the unit.
    pub before: usize,
    /// From the `#` to the last token, or the outermost macro call.
    pub site: Span,
    pub opens_site: bool,
    pub closes_site: bool,
}

/// One expansion of an object-like macro that gave an arithmetic constant expression. Without
/// parentheses it may bind otherwise in its place, as `10+2` does in `2*N`.
#[derive(Clone, Debug, Serialize)]
pub struct ConstantUse {
    pub tokens: Range<usize>,
    /// An index into [`Unit::constants`].
    pub constant: usize,
}

/// One definition of such a macro.
#[derive(Clone, Debug, Serialize)]
pub struct ConstantMacro {
    pub name: Arc<str>,
    /// `None` for a flag's or a system header's.
    pub definition: Option<Span>,
    pub is_system: bool,
    /// `-D` flags can change its value without breaking any [`Assumption`].
    pub tunable: bool,
    /// It expands to the same tokens at the end of the unit. Always true when `tunable`.
    pub lasts: bool,
}

/// An `#include` line that found one of the user's headers.
#[derive(Clone, Debug, Serialize)]
pub struct Inclusion {
    /// What follows the word `include`.
    pub operand: Span,
    /// From its `#` to the end of that.
    pub line: Span,
    pub name: PathBuf,
    pub is_quoted: bool,
    pub file: FileId,
}

/// An `#include` of a header that only a compiler reads.
#[derive(Clone, Debug, Serialize)]
pub struct ForeignHeader {
    /// The index of the token that follows it in the unit.
    pub before: usize,
    /// The directive, between lines that define and undefine the user's macros.
    pub lines: String,
}

/// One translation unit after preprocessing.
#[derive(Debug, Serialize)]
pub struct Unit {
    pub file: FileId,
    pub language: Language,
    pub semantics: Semantics,
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
    /// Ordered by first token, outer before inner.
    pub constant_uses: Vec<ConstantUse>,
    pub constants: Vec<ConstantMacro>,
    /// What must hold before the unit's first line for this conversion to be valid.
    pub assumptions: Vec<Assumption>,
    /// What must hold after its last line, since a header that is not the user's has a say in it.
    pub closing_assumptions: Vec<Assumption>,
    /// The macros that flags and forced files define.
    pub flag_macros: Vec<Arc<str>>,
    /// The user's object-like macros, wherever they are defined.
    pub object_macros: Vec<Arc<str>>,
    /// The user's comments in active code, in every file of the unit.
    pub comments: Vec<Span>,
    /// The bodies of the macros that have expanded to a `#pragma` line.
    pub pragma_macros: Vec<Span>,
    /// The outermost macro calls in which `__LINE__` or `__COUNTER__` is expanded.
    pub line_queries: Vec<Span>,
    /// The user's headers that it includes.
    pub headers: Vec<FileId>,
    pub inclusions: Vec<Inclusion>,
    /// The headers of installed C libraries that it includes. No text can be put around their tokens.
    pub library_headers: Vec<FileId>,
    /// It includes `mpi.h`, and the compiler has none.
    pub lacks_mpi: bool,
    /// The standard headers that it includes, and `mpi.h`.
    pub system_headers: Vec<Arc<str>>,
    /// For C++, those and the headers of large libraries, as clang is to include them.
    pub foreign_headers: Vec<ForeignHeader>,
    /// Headers that were not found or not read, so that names may be missing.
    pub missing_headers: Vec<Arc<str>>,
    /// An error here means that the unit cannot be converted.
    pub diagnostics: Vec<Diagnostic>,
}

impl Unit {
    /// Attributes and pragmas may relax the rules of aliasing and overflow. That counts for all code.
    pub(super) fn follow_own_options(&mut self) {
        for token in self.tokens.iter().chain(self.pragmas.iter().flat_map(|it| &it.tokens)) {
            let has = |word: &[u8]| token.text.windows(word.len()).any(|it| it == word);
            match token.kind {
                TokenKind::Identifier if has(b"may_alias") => {
                    self.semantics.strict_aliasing = false
                }
                TokenKind::String => {
                    self.semantics.strict_aliasing &= !has(b"no-strict-aliasing");
                    self.semantics.overflow_wraps |= has(b"wrapv") && !has(b"no-wrapv");
                }
                _ => {}
            }
        }
    }

    pub fn empty(file: FileId, language: Language, semantics: Semantics) -> Self {
        Unit {
            file,
            language,
            semantics,
            tokens: Vec::new(),
            pragmas: Vec::new(),
            constant_uses: Vec::new(),
            constants: Vec::new(),
            assumptions: Vec::new(),
            closing_assumptions: Vec::new(),
            flag_macros: Vec::new(),
            object_macros: Vec::new(),
            comments: Vec::new(),
            pragma_macros: Vec::new(),
            line_queries: Vec::new(),
            headers: Vec::new(),
            inclusions: Vec::new(),
            library_headers: Vec::new(),
            lacks_mpi: false,
            system_headers: Vec::new(),
            foreign_headers: Vec::new(),
            missing_headers: Vec::new(),
            diagnostics: Vec::new(),
        }
    }
}
