//! The calls to insert into host code.

use std::collections::BTreeMap;
use std::mem::discriminant;

use super::{Path, Pointer};
use crate::analysis::library::Mode;
use crate::analysis::pointers::ObjectSet;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::Address;
use crate::diagnostic::Diagnostic;
use crate::ir::{Expr, FunctionId, NodeId, Stmt, VarId};
use crate::source::{FileId, Span};

#[derive(Debug, Default)]
pub struct HostPlan<'p> {
    /// Launches around which the host cannot be kept right. Plan again without them.
    pub given_up: Vec<(NodeId, Diagnostic)>,
    /// Warnings about copies that cost more than they should.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that need `omp2gpu.h`.
    pub files: Vec<FileId>,
    /// Those at one anchor are in the order in which they run.
    pub sites: Vec<Site<'p>>,
    pub globals: Vec<Globals>,
    /// For reports: the buffers that MPI calls announce themselves.
    pub messages: Vec<Call>,
}

/// The variables that one file defines and that the runtime must know from the start.
#[derive(Debug)]
pub struct Globals {
    pub file: FileId,
    /// The name of the function that declares them.
    pub function: String,
    pub objects: Vec<Tracked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tracked {
    pub var: VarId,
    /// Its data may stay on the device between kernels.
    pub is_resident: bool,
}

#[derive(Debug)]
pub struct Site<'p> {
    pub function: FunctionId,
    pub anchor: Anchor<'p>,
    pub calls: Vec<Call>,
    /// How the integers that the calls read from memory are named.
    pub loads: BTreeMap<Address, Path>,
}

#[derive(Clone, Copy, Debug)]
pub enum Anchor<'p> {
    Before(&'p Stmt),
    After(&'p Stmt),
    /// Just before this value is computed.
    Ahead(&'p Expr),
    /// As soon as this call has returned.
    Behind(&'p Expr),
    /// Once the address of this place is known. The only call is [`Action::Itself`].
    Place(&'p Expr),
    /// Once the value of this pointer is known. It has one call, which wraps it.
    Pointer(&'p Expr),
    /// This name of a library function becomes that of the runtime's version.
    Callee(&'p Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub action: Action,
    /// It is made only if all of these are positive, tested in this order.
    pub guards: Vec<Poly>,
    /// The host code that needs it.
    pub cause: Span,
    /// A loop that may have used the same memory before.
    pub launch: Option<Span>,
    /// For reports: the memory that the host code uses.
    pub objects: ObjectSet,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// `count` elements, repeated in rows and then in planes: each is a count and a pitch.
    Range {
        mode: Mode,
        first: Pointer,
        count: Poly,
        dims: Vec<(Poly, Poly)>,
    },
    Allocation {
        mode: Mode,
        pointer: Pointer,
        may_be_shifted: bool,
    },
    Object(Mode, VarId),
    Anything(Mode),
    /// The library is to hold the pointer that is its anchor, and is to use all that it holds.
    Hold,
    Held,
    /// All memory, if this is negative: the ranges that follow are wrong then.
    Assumes(Poly),
    /// What the anchor itself uses.
    Itself(Mode),
    ItsAllocation(Mode),
    /// The bytes of the `memset` or `memcpy` that is its anchor.
    ItsBytes,
    /// The same call runs on the side that has the data.
    FollowsData,
    /// With whether the thread claims all memory.
    ThreadBegins(bool),
    ExpectThreads,
    Unseen,
    /// The same just before this variable's life ends.
    UnseenAtEndOf(VarId),
    /// The same when the function returns.
    UnseenAtReturn,
    /// The same, if the `FILE` that is its anchor stands for memory.
    Stream,
    CloseAtExit,
    Resume,
    Wait,
    EntryPoint,
    Track(Tracked),
}

impl<'p> Site<'p> {
    pub(super) fn new(function: FunctionId, anchor: Anchor<'p>, calls: Vec<Call>) -> Self {
        Site { function, anchor, calls, loads: BTreeMap::new() }
    }
}

impl Call {
    pub(super) fn plain(action: Action, cause: Span) -> Self {
        Call { action, guards: Vec::new(), cause, launch: None, objects: ObjectSet::default() }
    }
}

impl Anchor<'_> {
    /// Whether text for both goes to the same spot, as it does for two instances of a template.
    pub fn coincides_with(self, other: Anchor) -> bool {
        discriminant(&self) == discriminant(&other) && self.span() == other.span()
    }

    pub fn span(self) -> Span {
        match self {
            Anchor::Before(stmt) | Anchor::After(stmt) => stmt.span(),
            Anchor::Ahead(expr)
            | Anchor::Behind(expr)
            | Anchor::Place(expr)
            | Anchor::Pointer(expr)
            | Anchor::Callee(expr) => expr.span(),
        }
    }
}
