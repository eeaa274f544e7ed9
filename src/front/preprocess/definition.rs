//! Reads what follows a macro's name in `#define`.

use super::lexer::Lexeme;
use super::limits::MAX_MACRO_PARAMETERS;
use super::symbol::Symbol;
use crate::source::Span;

#[derive(Debug, Default)]
pub struct Definition {
    /// `None` for an object-like macro. A variadic macro's last parameter takes the rest.
    pub parameters: Option<Vec<Symbol>>,
    pub is_variadic: bool,
    pub body: Vec<Part>,
    /// Set if the preprocessor itself works out the value.
    pub dynamic: Option<Dynamic>,
    pub span: Option<Span>,
    pub author: Author,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Author {
    /// In a file or by a flag.
    #[default]
    User,
    Compiler,
    /// A header that the compiler has read.
    Standard,
    /// It stands in for one of the compiler's or of such a header.
    Model,
    Library,
}

impl Author {
    /// Whether the machine on which the program is built has a say in it.
    pub fn is_ambient(self) -> bool {
        self != Author::User
    }
}

#[derive(Debug)]
pub struct Part {
    pub piece: Piece,
    pub after_space: bool,
    /// `#` comes before it.
    pub is_quoted: bool,
    /// `##` comes after it.
    pub joins_next: bool,
}

#[derive(Debug)]
pub enum Piece {
    Plain(Lexeme),
    Parameter(usize),
    /// `__VA_OPT__(...)`.
    Optional(Vec<Part>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamic {
    Line,
    File,
    FileName,
    BaseFile,
    Counter,
    IncludeLevel,
    HasInclude,
    HasIncludeNext,
    /// One that the compiler answers, such as `__has_builtin`.
    Query,
}

impl Dynamic {
    pub fn is_query(self) -> bool {
        matches!(self, Dynamic::HasInclude | Dynamic::HasIncludeNext | Dynamic::Query)
    }
}

pub const DYNAMIC_MACROS: [(&str, Dynamic); 8] = [
    ("__LINE__", Dynamic::Line),
    ("__FILE__", Dynamic::File),
    ("__FILE_NAME__", Dynamic::FileName),
    ("__BASE_FILE__", Dynamic::BaseFile),
    ("__COUNTER__", Dynamic::Counter),
    ("__INCLUDE_LEVEL__", Dynamic::IncludeLevel),
    ("__has_include", Dynamic::HasInclude),
    ("__has_include_next", Dynamic::HasIncludeNext),
];

type Parsed<T> = Result<T, &'static str>;

impl Definition {
    pub fn parse(mut rest: &[Lexeme]) -> Parsed<Definition> {
        let mut definition = Definition::default();
        if rest.first().is_some_and(|first| first.symbol == Symbol::OPEN && !first.after_space) {
            let close = closing_parenthesis(rest).ok_or("the parameter list has no `)`")?;
            definition.parse_parameters(&rest[1..close])?;
            rest = &rest[close + 1..];
        }
        definition.body = definition.parse_body(rest, false)?;
        Ok(definition)
    }

    /// The body of an object-like macro that has no `##`.
    pub fn plain_body(&self) -> Option<Vec<Lexeme>> {
        if self.parameters.is_some() || self.dynamic.is_some() {
            return None;
        }
        let plain = |part: &Part| match part.piece {
            Piece::Plain(lexeme) if !part.joins_next => Some(lexeme),
            _ => None,
        };
        self.body.iter().map(plain).collect()
    }

    fn parse_parameters(&mut self, list: &[Lexeme]) -> Parsed<()> {
        let mut names = Vec::new();
        for item in list.split(|lexeme| lexeme.symbol == Symbol::COMMA) {
            let (name, is_variadic) = match item {
                [] if list.is_empty() => break,
                _ if self.is_variadic => return Err("`...` must be the last parameter"),
                [name] if name.is_identifier() => (name.symbol, false),
                [dots] if dots.symbol == Symbol::ELLIPSIS => (Symbol::VA_ARGS, true),
                [name, dots] if name.is_identifier() && dots.symbol == Symbol::ELLIPSIS => {
                    (name.symbol, true)
                }
                _ => return Err("a parameter must be a name"),
            };
            if names.contains(&name) {
                return Err("two parameters have the same name");
            }
            if names.len() == MAX_MACRO_PARAMETERS {
                return Err("the macro has too many parameters");
            }
            names.push(name);
            self.is_variadic = is_variadic;
        }
        self.parameters = Some(names);
        Ok(())
    }

    fn parse_body(&self, mut rest: &[Lexeme], in_optional: bool) -> Parsed<Vec<Part>> {
        let mut parts: Vec<Part> = Vec::with_capacity(rest.len());
        while let [first, after @ ..] = rest {
            if first.symbol.is_paste() {
                let left = parts.last_mut().filter(|_| !after.is_empty());
                left.ok_or("`##` needs a token on each side")?.joins_next = true;
                rest = after;
                continue;
            }
            let is_quoted = first.symbol.is_hash() && self.parameters.is_some();
            rest = if is_quoted { after } else { rest };
            let piece = match self.parse_piece(&mut rest, in_optional)? {
                Some(Piece::Plain(_)) if is_quoted => None,
                piece => piece,
            };
            let piece = piece.ok_or("`#` must come before a parameter")?;
            parts.push(Part {
                piece,
                after_space: first.after_space,
                is_quoted,
                joins_next: false,
            });
        }
        Ok(parts)
    }

    fn parse_piece(&self, rest: &mut &[Lexeme], in_optional: bool) -> Parsed<Option<Piece>> {
        let Some(first) = rest.split_off_first() else { return Ok(None) };
        if first.symbol == Symbol::VA_OPT && self.is_variadic {
            let close = closing_parenthesis(rest).filter(|_| !in_optional);
            let close = close.ok_or("`__VA_OPT__` needs parentheses and cannot be nested")?;
            let parts = self.parse_body(&rest[1..close], true)?;
            *rest = &rest[close + 1..];
            return Ok(Some(Piece::Optional(parts)));
        }
        let index = self.parameters.iter().flatten().position(|&name| name == first.symbol);
        Ok(Some(index.map_or(Piece::Plain(*first), Piece::Parameter)))
    }
}

/// The index of the `)` that matches the `(` at the start, if both are there.
pub fn closing_parenthesis(lexemes: &[Lexeme]) -> Option<usize> {
    let mut depth = 0;
    let close = lexemes.iter().position(|lexeme| {
        depth +=
            i32::from(lexeme.symbol == Symbol::OPEN) - i32::from(lexeme.symbol == Symbol::CLOSE);
        depth <= 0
    });
    close.filter(|&close| close > 0)
}
