//! Turns tokens into an untyped syntax tree.
//!
//! tree-sitter has no symbol table, so on raw C it takes `(i)+(n)*(j)` for a cast and `a*b;` for a
//! declaration, and says nothing. `guide` therefore walks the tokens with a scoped table of names
//! and renders a text that has one reading: every type is `int`, every value `0`, every declared
//! name `x`. Each byte of that text remembers its token, from which `lower` takes the real
//! spelling as it turns tree-sitter's nodes into those of [`ast`].

pub mod ast;
mod guide;
mod library;
mod lower;
mod rendering;
pub mod system;
mod words;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, codes};
use crate::preprocess::{Token, Unit};
use crate::source::Language;
pub use guide::Meaning;
use guide::Parser;

/// The deepest nesting of statements, brackets or operators that is read.
pub const NESTING_LIMIT: usize = 2000;

#[derive(Debug)]
pub struct Tree {
    /// Its diagnostics include the parser's.
    pub unit: Unit,
    /// How many of its tokens are the user's; the others model the library.
    pub written: usize,
    pub items: Vec<ast::Item>,
    /// The names in expressions that no local declaration explains.
    pub mentions: FxHashSet<ast::Name>,
}

pub fn parse(mut unit: Unit) -> Tree {
    let reached = library::prune(&mut unit);
    // The models come last among the tokens, whose numbers are in use, and first among the items.
    let written = unit.tokens.len();
    unit.tokens.extend(system::models(&unit));
    match Parser::new(&unit.tokens, unit.language, &system::meaning) {
        Ok(parser) => {
            let (mut items, mentions) = parser.unit();
            let is_model = |item: &ast::Item| matches!(item, ast::Item::Enter(Some(name)) if &**name == system::MODELS);
            let models = items.iter().position(is_model).unwrap_or_default();
            items.rotate_left(models);
            items.extend(library_code(&unit, reached));
            Tree { unit, written, items, mentions }
        }
        Err(bracket) => {
            let message = format!("this `{}` has no partner", bracket.text.escape_ascii());
            let error = Diagnostic::error(&codes::syntax::MALFORMED, bracket.site, message);
            unit.diagnostics.push(error);
            Tree { unit, written, items: Vec::new(), mentions: FxHashSet::default() }
        }
    }
}

/// Stands for the code in libraries' headers that was dropped, if it uses these names of the user's.
fn library_code(unit: &Unit, names: Vec<ast::Name>) -> Option<ast::Item> {
    let span = unit.tokens.first().filter(|_| !names.is_empty())?.site;
    Some(ast::Item::Unparsed(ast::Unparsed {
        place: ast::Place { first: 0, end: 1, span, opens: false, closes: false },
        what: "a library's code",
        malformed_at: None,
        names,
        declares: Vec::new(),
        jumps: false,
    }))
}

/// Some tokens of a pragma, and what the names in scope there mean.
#[derive(Clone, Copy)]
pub struct Fragment<'t> {
    pub tokens: &'t [Token],
    pub language: Language,
    pub meaning: &'t dyn Fn(&str) -> Option<Meaning>,
}

impl Fragment<'_> {
    pub fn expression(self) -> Option<ast::Expr> {
        self.parse(Parser::lone_expression)
    }

    pub fn initializer(self) -> Option<ast::Initializer> {
        self.parse(Parser::lone_initializer)
    }

    pub fn type_name(self) -> Option<ast::TypeName> {
        self.parse(Parser::lone_type_name)
    }
}

impl<'t> Fragment<'t> {
    fn parse<T>(self, read: fn(&mut Parser<'t>) -> guide::Parsed<T>) -> Option<T> {
        let mut parser = Parser::new(self.tokens, self.language, self.meaning).ok()?;
        read(&mut parser).ok().filter(|_| parser.is_done())
    }
}
