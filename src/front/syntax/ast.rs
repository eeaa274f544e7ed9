//! The syntax tree: what was written, with no names resolved.

use std::ops::Range;
use std::sync::Arc;

use crate::front::preprocess::Token;
use crate::source::Span;

pub type Name = Arc<str>;
pub type Spelling = Arc<[u8]>;

/// The tokens `first..end`, and where they stand in the user's files.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub first: u32,
    pub end: u32,
    pub span: Span,
    pub opens: bool,
    pub closes: bool,
}

impl Place {
    /// The place of some tokens, of which there is at least one.
    pub fn of(all: &[Token], tokens: Range<usize>) -> Place {
        let token = |index: usize| &all[index.min(all.len() - 1)];
        let (first, last) = (token(tokens.start), token(tokens.end.max(1) - 1));
        let whole = first.site.file == last.site.file && first.site.start <= last.site.start;
        Place {
            first: tokens.start as u32,
            end: tokens.end as u32,
            span: first.site.to(last.site),
            opens: first.opens_site,
            closes: last.closes_site && whole,
        }
    }

    pub fn tokens(self) -> Range<usize> {
        self.first as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub enum Item {
    Declaration(Declaration),
    Function(Box<Function>),
    Unparsed(Unparsed),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub place: Place,
    pub specifiers: Specifiers,
    pub declarator: Declarator,
    /// The declarations of an old-style definition's parameters.
    pub old_style: Vec<Declaration>,
    pub body: Stmt,
}

/// A statement or file-scope item that was not read.
#[derive(Clone, Debug)]
pub struct Unparsed {
    pub place: Place,
    /// Completes "the front end does not understand ...".
    pub what: &'static str,
    /// Where it breaks the rules of C, if it uses no name that could excuse it.
    pub malformed_at: Option<Span>,
    pub names: Vec<Name>,
    /// The names that it may declare for the code after it.
    pub declares: Vec<Name>,
    pub jumps: bool,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub specifiers: Specifiers,
    /// One without a name stands for none.
    pub declarators: Vec<Declarator>,
}

#[derive(Clone, Debug, Default)]
pub struct Specifiers {
    pub base: Base,
    pub class: StorageClass,
    /// `None` also if that word stands for an implicit `int`.
    pub class_place: Option<Place>,
    pub qualifiers: Qualifiers,
    pub is_thread_local: bool,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageClass {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
    Register,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Qualifiers {
    pub is_const: bool,
    /// `_Atomic` too.
    pub is_volatile: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Base {
    Void,
    Bool,
    Char,
    #[default]
    Int,
    Sized {
        bytes: u8,
        signed: bool,
    },
    Float,
    Double,
    LongDouble,
    Complex(Box<Base>),
    Named(Name),
    Record(Box<Record>),
    Enum(Box<Enum>),
    /// The operand may be an [`ExprKind::Type`].
    TypeOf(Box<Expr>),
    /// `__auto_type`.
    Deduced,
    Unmodelled(Name),
}

#[derive(Clone, Debug)]
pub struct Record {
    pub place: Place,
    pub is_union: bool,
    pub tag: Option<Name>,
    pub members: Members,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug)]
pub enum Members {
    Absent,
    /// A bit-field's width is its declarator's initialiser.
    Listed(Vec<Declaration>),
    /// The tree has an [`Item::Unparsed`] for them.
    Unparsed,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub tag: Option<Name>,

    pub underlying: Option<Specifiers>,
    pub enumerators: Option<Vec<Declarator>>,
    pub attributes: Vec<Attribute>,
}

/// The attributes that change what a program means.
#[derive(Clone, Debug)]
pub enum Attribute {
    Packed,
    /// The operand may be an [`ExprKind::Type`].
    Aligned(Option<Expr>),
    /// `constructor` or `destructor`.
    RunsUnbidden,
    Cleanup(Name),
    /// It makes the type or the symbol something else, as `vector_size` and `alias` do.
    Unmodelled(Name),
}

#[derive(Clone, Debug)]
pub struct Declarator {
    pub name: Option<Name>,
    pub name_place: Place,
    /// In the order in which they apply to the base type.
    pub derived: Vec<Derived>,
    pub attributes: Vec<Attribute>,
    pub init: Option<Initializer>,
}

#[derive(Clone, Debug)]
pub enum Derived {
    Pointer(Qualifiers),

    Array(Option<Expr>),
    Function(Parameters),
}

#[derive(Clone, Debug)]
pub enum Parameters {
    /// An old-style list, perhaps empty.
    Names(Vec<(Name, Place)>),
    Typed {
        list: Vec<TypeName>,
        variadic: bool,
    },
}

/// A type as in a cast; as a parameter it may have a name.
#[derive(Clone, Debug)]
pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    Expr(Expr),
    List(Place, Vec<(Vec<Designator>, Initializer)>),
}

#[derive(Clone, Debug)]
pub enum Designator {
    Field(Name),
    Index(Expr),
    Range(Expr, Expr),
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    Declaration(Box<Declaration>),
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    For(Box<For>),
    While(Expr, Box<Stmt>),
    DoWhile(Box<Stmt>, Expr),
    Switch(Expr, Box<Stmt>),
    /// GNU's `case 1 ... 5` has a `Comma` as its value.
    Case(Expr, Box<Stmt>),
    Default(Box<Stmt>),
    Labelled(Name, Box<Stmt>),
    Goto(Name),
    Break,
    Continue,
    Return(Option<Expr>),

    Unparsed(Box<Unparsed>),
}

#[derive(Clone, Debug)]
pub struct For {
    pub init: Stmt,
    pub test: Option<Expr>,
    pub next: Option<Expr>,
    pub body: Stmt,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Name(Name),
    Number(Spelling),
    Character(Spelling),
    Strings(Vec<Spelling>),
    /// A type as the argument of a built-in.
    Type(Box<TypeName>),
    Parenthesised(Box<Expr>),
    Block(Box<Stmt>),
    /// The operator of each of these four is as spelled.
    Prefix(&'static str, Box<Expr>),
    Postfix(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Assign(&'static str, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Option<Box<Expr>>, Box<Expr>),
    Comma(Box<Expr>, Box<Expr>),
    Cast(Box<TypeName>, Box<Expr>),
    Compound(Box<TypeName>, Box<Initializer>),
    SizeOf(Box<Expr>),
    /// Also `_Alignof(type)` and `_Generic(value, type, choice, ...)`,
    /// whose keyword is the callee's name.
    Call(Box<Expr>, Vec<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Member {
        base: Box<Expr>,
        arrow: bool,
        field: Name,
    },
}

impl Expr {
    pub fn unparenthesised(&self) -> &Expr {
        match &self.kind {
            ExprKind::Parenthesised(inner) => inner.unparenthesised(),
            _ => self,
        }
    }

    pub fn as_name(&self) -> Option<&Name> {
        match &self.unparenthesised().kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl Initializer {
    pub fn place(&self) -> Place {
        match self {
            Initializer::Expr(expr) => expr.place,
            Initializer::List(place, _) => *place,
        }
    }
}

impl Declarator {
    /// The parameters, if it declares a function.
    pub fn parameters(&self) -> Option<&Parameters> {
        match self.derived.last() {
            Some(Derived::Function(parameters)) => Some(parameters),
            _ => None,
        }
    }
}

/// How [`Unparsed`] describes an `asm` statement.
pub const ASSEMBLY: &str = "inline assembly";
