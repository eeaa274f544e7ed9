//! What symbolic evaluation finds.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Counting;
use crate::analysis::poly::{Atom, Op, Poly, gcd};
use crate::ir::{BinaryOp, Expr, ExprKind, FunctionId, NodeId, Stmt, VarId};
use crate::source::Span;

#[derive(Debug, Default)]
pub struct Trace<'p> {
    /// In the order of execution. None has a `Carried` root.
    pub accesses: Vec<Access<'p>>,
    /// The calls of functions that have no definition.
    pub calls: Vec<Call<'p>>,
    pub loops: Vec<Loop<'p>>,
    /// The least and greatest value of each [`Atom::Unknown`], in terms of earlier atoms.
    pub unknowns: Vec<Option<(Poly, Poly)>>,
    /// All else in the trace holds only if these do. There are none unless the setting allows tests.
    pub assumptions: Vec<Assumption>,
    /// For each flag whose branch a rewrite has left out, what must not be negative if that is known.
    pub requirements: Vec<(Span, Option<Vec<Poly>>)>,
    /// What leads into each branch, as far as it compares integers.
    pub branches: Vec<Option<Vec<Comparison>>>,
    /// What was not followed. With any of these, the lists above are incomplete.
    pub gaps: Vec<(Span, Gap)>,
    /// It calls `exit`, `abort` or `assert`.
    pub may_end: bool,
    /// The automatic variables that the code and its callees declare.
    pub locals: FxHashSet<VarId>,
    /// Roots whose pointers are compared or subtracted.
    pub compared: Vec<(Root, Root)>,
    /// Expressions whose result may depend on the order of some operands, with those operands.
    pub unordered: FxHashMap<NodeId, (&'p Expr, Vec<NodeId>)>,
    /// Pointers stored to memory that outlives the code.
    pub pointer_stores: Vec<&'p Expr>,
    /// The values of `Setting::probes`.
    pub probes: Vec<Poly>,
    /// The size of each array and struct among `locals`, each time that it is declared.
    pub sizes: Vec<(VarId, Poly)>,
    /// The part of `accesses` that each statement of the code itself makes, callees included.
    pub(super) made_by: FxHashMap<NodeId, std::ops::Range<usize>>,
    /// The same for the statements of callees, at each call.
    pub(super) made_in_calls: FxHashMap<NodeId, Vec<std::ops::Range<usize>>>,
    carried: BTreeMap<Carrier, Vec<Address>>,
    resolved: FxHashMap<Carrier, Vec<Address>>,
}

/// What must be tested before the code runs, so that no integer wraps where a polynomial does not.
#[derive(Clone, Debug)]
pub struct Assumption {
    /// It must not be negative. None of its atoms varies.
    pub need: Poly,
    /// How many loops stand around the code that relies on it.
    pub depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    Opaque(String),
    IndirectCall,
    Recursion(FunctionId),
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Int(Poly),
    /// Any one of these; none for a null or uninitialised pointer.
    Pointer(Vec<Address>),
    /// A struct that was copied from one of these places.
    Copy(Vec<Address>),
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    pub root: Root,
    /// In bytes.
    pub offset: Poly,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Root {
    /// The address of a variable.
    Object(VarId),
    /// What a pointer variable held when the evaluated code began.
    Pointer(VarId),
    /// A pointer read from memory; `stable` if the code never writes there.
    Loaded {
        from: Arc<Address>,
        stable: bool,
    },
    /// A string or compound literal.
    Literal,
    /// Memory that the code itself allocates at this call.
    Allocated(NodeId),
    /// Any pointer that a variable ever holds. It remains only inside `Loaded`: see [`Trace::resolve`].
    Carried(Carrier),
    Unknown,
}

/// A variable in one call of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Carrier {
    pub var: VarId,
    pub frame: u32,
}

#[derive(Clone, Debug)]
pub struct Access<'p> {
    pub address: Address,
    pub bytes: Poly,
    pub writes: bool,
    /// The place, or the pointer argument of `memcpy` and its kin.
    pub expr: &'p Expr,
    pub context: Context,
    /// The address is this very one, and not just one of those that it may be.
    pub exact: bool,
    /// A read of memory that the code never writes.
    pub stable: bool,
    /// It stands in an `atomic` or `critical` construct.
    pub exclusive: bool,
}

#[derive(Clone, Debug)]
pub struct Context {
    /// The loops around it, outermost first.
    pub loops: Vec<LoopId>,
    /// It happens in every iteration that the trip counts of those loops promise.
    pub sure: bool,
    /// It would be `sure` if all its branches were taken, and the program did not end.
    pub sure_in_branch: bool,
    /// The branches around it, outermost first, as indices into [`Trace::branches`].
    pub branches: Vec<u32>,
}

/// `difference relation 0`
#[derive(Clone, Debug)]
pub struct Comparison {
    pub difference: Poly,
    pub relation: BinaryOp,
    /// The branch is taken if this is the comparison's outcome.
    pub outcome: bool,
    /// Otherwise a negative operand may have wrapped.
    pub is_signed: bool,
}

#[derive(Clone, Debug)]
pub struct Call<'p> {
    pub expr: &'p Expr,
    pub function: FunctionId,
    pub args: Vec<Value>,
    /// All that it does is in the trace.
    pub is_modelled: bool,
    pub context: Context,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(pub u32);

#[derive(Clone, Debug)]
pub struct Loop<'p> {
    pub stmt: &'p Stmt,
    /// At most this many iterations, and none if it is below 1. `None` unless the loop counts.
    pub trips: Option<Poly>,
    pub counting: Counting,
    /// Only its test ends it.
    pub completes: bool,
    pub outer: Option<LoopId>,
    /// The unknowns that get their values inside it.
    pub unknowns: std::ops::Range<u32>,
}

impl Value {
    pub fn pointer_to(root: Root) -> Value {
        Value::Pointer(vec![Address::of(root)])
    }
}

impl Access<'_> {
    /// Grows over `next` if that starts within it or just after it, and tells whether it did. The
    /// addresses must differ only by a constant, and `next` must not start earlier.
    pub fn absorb(&mut self, next: &Access) -> bool {
        let distance = next.address.offset.constant_term() - self.address.offset.constant_term();
        let sizes = self.bytes.as_constant().zip(next.bytes.as_constant());
        let Some((own, added)) = sizes.filter(|(own, _)| distance <= *own) else { return false };
        self.bytes = Poly::constant(own.max(distance + added));
        true
    }

    /// Whether its expression is an element, a member or the target of a pointer.
    pub fn is_through_place(&self) -> bool {
        matches!(self.expr.kind, ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Deref(_))
    }
}

impl Address {
    pub fn of(root: Root) -> Address {
        Address { root, offset: Poly::default() }
    }

    pub fn plus(&self, bytes: &Poly) -> Address {
        Address { root: self.root.clone(), offset: &self.offset + bytes }
    }

    pub fn mentions(&self, test: &dyn Fn(&Atom) -> bool) -> bool {
        self.root.mentions(test) || self.offset.mentions(test)
    }
}

impl Root {
    pub fn mentions(&self, test: &dyn Fn(&Atom) -> bool) -> bool {
        matches!(self, Root::Loaded { from, .. } if from.mentions(test))
    }

    /// Whether it is one pointer, given the values of the atoms in it.
    pub fn is_definite(&self) -> bool {
        match self {
            Root::Object(_) | Root::Pointer(_) => true,
            Root::Loaded { from, stable } => *stable && from.root.is_definite(),
            Root::Literal | Root::Allocated(_) | Root::Carried(_) | Root::Unknown => false,
        }
    }

    /// Whether it is one pointer throughout the evaluated code.
    pub fn is_invariant(&self) -> bool {
        self.is_definite() && !self.mentions(&Atom::varies)
    }

    /// The variable at the start of its chain of loads.
    pub fn origin(&self) -> Option<VarId> {
        match self {
            Root::Object(var) | Root::Pointer(var) | Root::Carried(Carrier { var, .. }) => {
                Some(*var)
            }
            Root::Loaded { from, .. } => from.root.origin(),
            Root::Literal | Root::Allocated(_) | Root::Unknown => None,
        }
    }
}

impl Atom {
    /// Whether it changes while the code runs, apart from what is nested in it.
    pub fn varies(&self) -> bool {
        matches!(self, Atom::Counter(_) | Atom::Unknown(_))
    }
}

impl<'p> std::ops::Index<LoopId> for Trace<'p> {
    type Output = Loop<'p>;

    fn index(&self, id: LoopId) -> &Loop<'p> {
        &self.loops[id.0 as usize]
    }
}

impl<'p> Trace<'p> {
    /// For a statement of a callee, also those between its runs. One that never runs has none.
    pub fn accesses_of(&self, stmt: &Stmt) -> &[Access<'p>] {
        let runs = self.runs_of(stmt);
        let ends = runs.first().zip(runs.last());
        ends.map_or(&[], |(first, last)| &self.accesses[first.start..last.end])
    }

    /// The part of `accesses` that a statement makes, each time that it is reached.
    pub fn runs_of(&self, stmt: &Stmt) -> &[std::ops::Range<usize>] {
        let in_calls = || self.made_in_calls.get(&stmt.id).map_or(&[][..], Vec::as_slice);
        self.made_by.get(&stmt.id).map_or_else(in_calls, std::slice::from_ref)
    }

    /// The addresses that `address` may be, with no `Carried` root.
    pub fn resolve(&self, address: &Address) -> Vec<Address> {
        match &address.root {
            Root::Carried(carrier) => {
                let values = self.resolved.get(carrier).into_iter().flatten();
                values.map(|value| value.plus(&address.offset)).collect()
            }
            Root::Object(_)
            | Root::Pointer(_)
            | Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Unknown => vec![address.clone()],
        }
    }

    /// The first run of a loop statement.
    pub fn loop_of(&self, stmt: &Stmt) -> Option<LoopId> {
        self.loops_of(stmt).next()
    }

    pub fn loops_of(&self, stmt: &Stmt) -> impl Iterator<Item = LoopId> {
        self.loop_ids().filter(|id| self[*id].stmt.id == stmt.id)
    }

    pub fn loop_ids(&self) -> impl Iterator<Item = LoopId> + use<> {
        (0..self.loops.len() as u32).map(LoopId)
    }

    pub(super) fn unknown(&mut self, bounds: Option<(Poly, Poly)>) -> Poly {
        Poly::atom(self.unknown_atom(bounds))
    }

    pub(super) fn unknown_atom(&mut self, bounds: Option<(Poly, Poly)>) -> Atom {
        self.unknowns.push(bounds);
        Atom::Unknown(self.unknowns.len() as u32 - 1)
    }

    pub(super) fn one_of(&mut self, a: Poly, b: Poly) -> Atom {
        let is_small = a.weight() + b.weight() <= 12;
        let low = Poly::op(Op::Min, a.clone(), b.clone());
        self.unknown_atom(is_small.then(|| (low, Poly::op(Op::Max, a, b))))
    }

    pub(super) fn one_per_root(&mut self, mut addresses: Vec<Address>) -> Vec<Address> {
        let stride =
            addresses.iter().fold(0, |so_far, each| gcd(so_far, each.offset.common_factor()));
        let anywhere = &self.unknown(None) * stride;
        addresses.dedup_by(|a, b| a.root == b.root);
        addresses.into_iter().map(|each| Address { offset: anywhere.clone(), ..each }).collect()
    }

    pub(super) fn carry(&mut self, carrier: Carrier, addresses: &[Address]) {
        let held = self.carried.entry(carrier).or_default();
        for address in addresses {
            if !held.contains(address) {
                held.push(address.clone());
            }
        }
    }

    pub(super) fn resolve_carried(&mut self) {
        for carrier in self.carried.keys().copied().collect::<Vec<_>>() {
            let (values, stride) = self.sources_of(carrier);
            let drift = &self.unknown(None) * stride;
            self.resolved.insert(carrier, values.iter().map(|value| value.plus(&drift)).collect());
        }
        let mut moved_to = Vec::new();
        for access in std::mem::take(&mut self.accesses) {
            moved_to.push(self.accesses.len());
            let is_direct = !matches!(access.address.root, Root::Carried(_));
            for address in self.resolve(&access.address) {
                let mut each =
                    Access { address, exact: access.exact && is_direct, ..access.clone() };
                each.context.sure &= is_direct;
                self.accesses.push(each);
            }
        }
        moved_to.push(self.accesses.len());
        self.made_by
            .values_mut()
            .chain(self.made_in_calls.values_mut().flatten())
            .for_each(|range| *range = moved_to[range.start]..moved_to[range.end]);
        let roots = |root: &Root| {
            self.resolve(&Address::of(root.clone())).into_iter().map(|each| each.root)
        };
        let pairs =
            self.compared.iter().flat_map(|(a, b)| itertools::iproduct!(roots(a), roots(b)));
        self.compared = pairs.filter(|(a, b)| a != b).collect();
    }

    /// The addresses that flow into a carrier, and a stride of which every later move is a multiple.
    fn sources_of(&self, start: Carrier) -> (Vec<Address>, i128) {
        let mut reached = IndexSet::<_, FxBuildHasher>::from_iter([start]);
        let mut values = IndexSet::<_, FxBuildHasher>::default();
        let (mut next, mut stride) = (0, 0);
        while let Some(carrier) = reached.get_index(next).copied() {
            for address in self.carried.get(&carrier).into_iter().flatten() {
                if let Root::Carried(other) = address.root {
                    stride = gcd(stride, address.offset.common_factor());
                    reached.insert(other);
                } else {
                    values.insert(address);
                }
            }
            next += 1;
        }
        (values.into_iter().cloned().collect(), stride)
    }
}
