//! OpenMP constructs, split into leaves, with their names and expressions resolved.

use std::sync::Arc;

use serde::Serialize;

use super::{Expr, Init, LeafKind, Name, Stmt, VarId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

#[derive(Clone, Debug, Serialize)]
pub struct Construct {
    pub pragma: Span,
    /// Outermost first. A clause placed on several leaves is cloned, node ids and all.
    pub leaves: Vec<Leaf>,
    /// `None` for a stand-alone directive, and for `scan`.
    pub body: Option<Stmt>,
    /// Why the directive or one of its clauses was not understood. The leaves are then a guess.
    pub problem: Option<Diagnostic>,
    /// `#pragma omp2gpu skip` stands before it.
    pub skipped: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Leaf {
    pub kind: LeafKind,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Clause {
    Shared(Vec<VarId>),
    Private(Vec<VarId>),
    Firstprivate(Vec<VarId>),
    Lastprivate {
        vars: Vec<VarId>,
        conditional: bool,
    },
    Linear {
        vars: Vec<VarId>,
        step: Option<Expr>,
    },
    Reduction {
        op: ReductionOp,
        items: Vec<Item>,
        inscan: bool,
    },
    Default(DefaultSharing),
    Copyin(Vec<VarId>),
    Copyprivate(Vec<VarId>),
    Collapse(u32),
    If(Expr),
    NumThreads(Expr),
    Schedule {
        kind: ScheduleKind,
        chunk: Option<Expr>,
    },
    /// `bind(thread)`: each thread runs all iterations. The other bindings share them out.
    BindsToThread,
    Nowait,
    Ordered,
    /// The `atomic` construct stands in a loop that only repeats if another thread has made progress.
    LockFree,
    Inclusive(Vec<VarId>),
    Exclusive(Vec<VarId>),
    /// `read`, `write`, `update`, `capture` or `compare` on `atomic`.
    Atomic(AtomicClause),
    /// The name of a `critical` section.
    Name(Name),
    Map {
        to: bool,
        from: bool,
        items: Vec<Item>,
    },
    /// `defaultmap(tofrom: scalar)`, or another that maps scalars and copies nothing else.
    MapsScalars,
    /// The loop of one iteration around the code of a `target` construct that has no loop.
    OneThread,
    /// Any other clause, with the expressions and variables in it.
    Other {
        name: Name,
        exprs: Vec<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ScheduleKind {
    /// `auto` is this too, as in gcc.
    Static,
    /// `guided` is this too.
    Dynamic,
    Runtime,
    /// The `simd` modifier rounds the chunks to a length that only the compiler knows.
    Rounded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum DefaultSharing {
    Shared,
    None,
    Private,
    Firstprivate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum AtomicClause {
    Read,
    Write,
    Update,
    Capture,
    Compare,
}

/// `base[start:length]...`; `a[i]` is a section of length one.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    /// A place, usually a variable. An array is not decayed.
    pub base: Expr,
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Section {
    pub start: Option<Expr>,
    pub length: Option<Expr>,
}

#[derive(Clone, Debug, Serialize)]
pub enum ReductionOp {
    /// `-` is this too.
    Add,
    Mul,
    Min,
    Max,
    /// No clause has these two. As with `fmin` and `fmax`, any number replaces a NaN.
    Fmin,
    Fmax,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    /// The `declare reduction` for the type of this clause's items.
    Declared(Arc<DeclaredReduction>),
}

#[derive(Debug, Serialize)]
pub struct DeclaredReduction {
    pub name: Name,
    pub omp_out: VarId,
    pub omp_in: VarId,
    pub combiner: Expr,
    pub omp_priv: VarId,
    pub omp_orig: VarId,
    pub initializer: Initializer,
}

#[derive(Debug, Serialize)]
pub enum Initializer {
    Zero,
    /// `omp_priv = ...`
    Value(Init),
    /// `function(&omp_priv, ...)`
    Call(Expr),
}

impl ReductionOp {
    /// Threads that share such a result can all start from its value. Counting that twice does no
    /// harm, and they then agree on a NaN there.
    pub fn is_extreme(&self) -> bool {
        matches!(self, ReductionOp::Min | ReductionOp::Max | ReductionOp::Fmin | ReductionOp::Fmax)
    }
}

impl Clause {
    /// The variables of which it gives each thread a copy.
    pub fn privatised(&self) -> Vec<VarId> {
        match self {
            Clause::Private(vars)
            | Clause::Firstprivate(vars)
            | Clause::Lastprivate { vars, .. }
            | Clause::Linear { vars, .. } => vars.clone(),
            Clause::Reduction { items, .. } => {
                items.iter().filter_map(|item| item.base.as_var()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The variables whose values it reads, though no expression names them.
    pub fn copied(&self) -> Vec<VarId> {
        match self {
            Clause::Copyin(vars) | Clause::Copyprivate(vars) => vars.clone(),
            Clause::Map { items, .. } => {
                items.iter().filter_map(|item| item.base.enclosing_var()).collect()
            }
            Clause::Private(_) | Clause::Lastprivate { .. } => Vec::new(),
            _ => self.privatised(),
        }
    }
}

impl Construct {
    pub fn leaf(&self, kind: LeafKind) -> Option<&Leaf> {
        self.leaves.iter().find(|leaf| leaf.kind == kind)
    }

    pub fn has(&self, kind: LeafKind) -> bool {
        self.leaf(kind).is_some()
    }

    /// The expressions of a [`Clause::Other`].
    pub fn other_clause(&self, wanted: &str) -> Option<&[Expr]> {
        self.clauses().find_map(|clause| match clause {
            Clause::Other { name, exprs } if &**name == wanted => Some(&exprs[..]),
            _ => None,
        })
    }

    pub fn clauses(&self) -> impl Iterator<Item = &Clause> {
        self.leaves.iter().flat_map(|leaf| &leaf.clauses)
    }
}
