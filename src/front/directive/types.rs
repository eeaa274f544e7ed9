//! A directive after parsing and splitting. Every range indexes `Pragma::tokens`.

use std::ops::Range;

use serde::Serialize;

use super::{ClauseKind, LeafKind, Rule};

pub type TokenRange = Range<usize>;

#[derive(Clone, Debug, Serialize)]
pub struct Directive {
    /// The usual spelling, such as `parallel for`.
    pub name: &'static str,
    /// Outermost first, never empty.
    pub leaves: Vec<Leaf>,
    /// The leaves that share out one loop nest together. The others simply nest.
    pub composite: Option<Range<usize>>,
    pub association: Association,
    /// What stands in parentheses right after the name.
    pub subject: Subject,
    /// The clauses as written.
    pub clauses: Vec<Clause>,
}

/// What can still be said of a pragma that does not parse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Guess {
    pub leaves: Vec<LeafKind>,
    pub association: Association,
}

/// The code that a directive applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Association {
    /// None: it is a statement of its own, like `barrier`.
    StandAlone,
    /// Declarations that it names, or the one that follows.
    Declarative,
    /// The statement that follows.
    Block,
    LoopNest,
    /// It divides the enclosing block, like `scan`.
    Separating,
    /// The declarations up to the matching `End`.
    Begin,
    End,
}

#[derive(Clone, Debug, Default, Serialize)]
pub enum Subject {
    #[default]
    None,
    /// The token that names a `critical` section.
    Name(usize),
    /// Of `threadprivate`, `flush`, `declare target`, `allocate`, `depobj`, `omp2gpu extent`...
    Items(Vec<Item>),
    Reduction(DeclareReduction),
    /// Not looked into, as for `declare mapper`.
    Opaque(TokenRange),
}

#[derive(Clone, Debug, Serialize)]
pub struct DeclareReduction {
    pub identifier: ReductionIdentifier,
    pub types: Vec<TokenRange>,
    pub combiner: TokenRange,
    /// All that `initializer(...)` encloses, such as `omp_priv = 0`.
    pub initializer: Option<TokenRange>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Leaf {
    pub kind: LeafKind,
    pub clauses: Vec<PlacedClause>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlacedClause {
    pub clause: Clause,
    pub rule: Rule,
    /// The written clause that it stems from: an index into [`Directive::clauses`].
    pub source: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Clause {
    pub kind: ClauseKind,
    /// From the name to the closing parenthesis; for an implied clause, those of its source.
    pub tokens: TokenRange,
    /// The directive-name modifier, as in `if(parallel: c)`.
    pub only_on: Option<&'static str>,
    pub modifiers: Vec<Modifier>,
    pub argument: Argument,
}

/// A word such as `inscan` or `always`, or a call such as `mapper(id)`.
#[derive(Clone, Debug, Serialize)]
pub struct Modifier {
    pub name: &'static str,
    pub argument: Option<TokenRange>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Argument {
    None,
    /// Usually one, as for `if`, `collapse` and `num_threads`.
    Expressions(Vec<TokenRange>),
    /// One of a fixed set of words, as for `default` and `proc_bind`.
    Keyword(&'static str),
    Items(Vec<Item>),
    /// `linear` with its step, `aligned` with its alignment.
    Strided {
        items: Vec<Item>,
        step: Option<TokenRange>,
    },
    Reduction {
        identifier: ReductionIdentifier,
        items: Vec<Item>,
    },
    Map {
        map_type: MapType,
        items: Vec<Item>,
    },
    Schedule {
        kind: &'static str,
        chunk: Option<TokenRange>,
    },
    /// Not looked into, as for `match` and `uses_allocators`.
    Opaque(TokenRange),
}

/// A list item: `base`, then any number of subscripts and array sections.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Item {
    pub tokens: TokenRange,
    /// An expression, usually one identifier: `a` in `a[i][0:n]`, `s->v` in `s->v[:n]`.
    pub base: TokenRange,
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Section {
    /// `[i]`
    Element(TokenRange),
    /// `[start:length:stride]`
    Range { start: Option<TokenRange>, length: Option<TokenRange>, stride: Option<TokenRange> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum ReductionIdentifier {
    Add,
    /// Combines by adding, like `Add`.
    Subtract,
    Multiply,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    /// The name, perhaps qualified, of a `declare reduction`.
    Named(TokenRange),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum MapType {
    To,
    From,
    ToFrom,
    Alloc,
    Release,
    Delete,
}

impl MapType {
    pub fn name(self) -> &'static str {
        match self {
            Self::To => "to",
            Self::From => "from",
            Self::ToFrom => "tofrom",
            Self::Alloc => "alloc",
            Self::Release => "release",
            Self::Delete => "delete",
        }
    }
}

impl Clause {
    pub fn has_modifier(&self, name: &str) -> bool {
        self.modifiers.iter().any(|modifier| modifier.name == name)
    }

    /// The list items, if the clause has a list.
    pub fn items(&self) -> &[Item] {
        match &self.argument {
            Argument::Items(items)
            | Argument::Strided { items, .. }
            | Argument::Reduction { items, .. }
            | Argument::Map { items, .. } => items,
            _ => &[],
        }
    }

    /// The expressions that stand outside the list items.
    pub fn expressions(&self) -> &[TokenRange] {
        match &self.argument {
            Argument::Expressions(expressions) => expressions,
            Argument::Strided { step: last, .. } | Argument::Schedule { chunk: last, .. } => {
                last.as_slice()
            }
            _ => &[],
        }
    }
}
