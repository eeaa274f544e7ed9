//! Turns tokens into an untyped syntax tree.
//!
//! tree-sitter has no symbol table, so on raw C it takes `(i)+(n)*(j)` for a cast and `a*b;` for a
//! declaration, and says nothing. `guide` therefore walks the tokens with a scoped table of names
//! and renders a text that has one reading: every type is `int`, every value `0`, every declared
//! name `x`. Each byte of that text remembers its token, from which `lower` takes the real
//! spelling as it turns tree-sitter's nodes into those of [`ast`].

pub mod ast;
pub mod clang;
mod guide;
mod library;
mod lower;
mod rendering;
pub mod system;
mod words;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, codes};
use crate::front::preprocess::{Token, Unit};
use crate::front::toolchain::{Compiler, Flags};
use crate::source::Language;
pub use guide::Meaning;
use guide::Parser;

/// The deepest nesting of statements, brackets or operators that is read.
pub const NESTING_LIMIT: usize = 2000;

#[derive(Debug)]
pub struct Tree {
    /// Its diagnostics include the parser's.
    pub unit: Unit,
    /// For C++, what clang has made of it. `items` is then empty.
    pub cxx: Option<clang::Parsed>,
    pub items: Vec<ast::Item>,
    /// The names in expressions that no local declaration explains.
    pub mentions: FxHashSet<ast::Name>,
}

/// Fails with the errors of C++ that does not compile.
pub fn parse(mut unit: Unit, flags: &Flags, compiler: &Compiler) -> Result<Tree, Vec<Diagnostic>> {
    if unit.language == Language::C {
        return Ok(parse_c(unit));
    }
    library::drop_directives(&mut unit);
    let parsed = clang::parse(&unit, flags, compiler)?;
    let mentions = parsed.needs().into_iter().map(ast::Name::from).collect();
    Ok(Tree { unit, cxx: Some(parsed), items: Vec::new(), mentions })
}

fn parse_c(mut unit: Unit) -> Tree {
    let reached = library::prune(&mut unit);
    let (items, mentions) = match Parser::new(&unit.tokens, &system::meaning) {
        Ok(parser) => {
            let (mut items, mentions) = parser.unit();
            items.extend(library_code(&unit, reached));
            (items, mentions)
        }
        Err(bracket) => {
            let message = format!("this `{}` has no partner", bracket.text.escape_ascii());
            let error = Diagnostic::error(&codes::syntax::MALFORMED, bracket.site, message);
            unit.diagnostics.push(error);
            Default::default()
        }
    };
    Tree { unit, cxx: None, items, mentions }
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
        let mut parser = Parser::new(self.tokens, self.meaning).ok()?;
        read(&mut parser).ok().filter(|_| parser.is_done())
    }
}
