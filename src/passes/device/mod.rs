//! Rewrites that lay a nest on a device's threads. They are mechanical: a recipe in
//! `kernel/schedule` has the proofs, and says which of them to apply to which loop.
//!
//! Nodes keep their ids here, also where code is repeated, so that all that the planner knows of an
//! access still applies to it.

pub mod batch;
pub mod bin;
pub mod bind;
pub mod block;
pub mod first_zero;
pub mod inline;
pub mod interior;
pub mod jam;
pub mod predicate;
pub mod prefetch;
pub mod promote;
pub mod recheck;
pub mod refill;
pub mod rfactor;
mod scope;
pub mod skew;
pub mod slice;
pub mod split;
pub mod split_sums;
pub mod stage;
mod suspend;
pub mod sweep;
mod term;
#[cfg(test)]
mod tests;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub use scope::Scope;
pub use term::Term;

use super::Log;
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::Atom;
use crate::ir::*;
use crate::source::Span;

/// A block has at most this many threads.
pub const LARGEST_BLOCK: i128 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub fn name(self) -> &'static str {
        ["x", "y", "z"][self as usize]
    }
}

/// How a loop runs, if not in order on each thread that reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The threads along an axis stride over it.
    Grid(Axis),
    /// So do some threads: these variables hold each one's number, and their count.
    Among([VarId; 2]),
    Unrolled,
    Rolled,
}

/// A value or a function that the device or the launcher provides. Code names it by a variable.
#[derive(Clone, Debug)]
pub enum Builtin {
    Thread(Axis),
    Threads(Axis),
    ThreadInBlock,
    BlockThreads,
    FullBlockThreads,
    BlockId,
    BlockCount,
    WarpLanes,
    /// This many lanes, or one on a device without warps.
    LanesUpTo(i128),
    /// The number of the wavefront that is being run.
    Wave,
    Atom(Atom),
    /// The pointer of the buffer with this number.
    Buffer(usize),
    Identity(ReductionOp),
    /// `aligned_thread(first)` is a thread's number along x, for a loop that starts at `first`.
    AlignedThread,
    /// The number of slices of each sum, and the memory for their parts.
    Slices,
    SliceSums,
    /// `advance(at, by)` adds, and stops at the largest `int`.
    Advance,
    /// `prefetch(first, count)` hints that these elements will be read.
    Prefetch,
    /// `combine(place, value)`
    Combine(ReductionOp),
    /// It orders the block's accesses to shared memory, and to global memory if that is set.
    Barrier {
        is_global: bool,
    },
    /// `vote(test)` has a bit for each lane of the warp.
    Vote,
    CountBits,
    /// `set_bit(words, place)` is atomic, for words in shared memory.
    SetBit,
    /// Gives each argument the whole of the sum of which each lane holds a part.
    LaneReduce(Vec<ReductionOp>),
    /// The same for all lanes of the warp.
    WarpReduce(Vec<ReductionOp>),
    /// `block_reduce(part, cells)` returns the same for a block.
    BlockReduce(ReductionOp),
}

/// A nest on its way to being a kernel.
#[derive(Clone)]
pub struct Kernel<'p> {
    pub build: Builder<'p>,
    /// It comes before `code`.
    pub declarations: Vec<Stmt>,
    pub code: Stmt,
    /// The bodies of the callees that rewrites may change too.
    pub callees: FxHashMap<FunctionId, Stmt>,
    pub bindings: FxHashMap<NodeId, Binding>,
    pub builtins: Vec<(VarId, Builtin)>,
    /// The variables that rewrites have made, and those of them that lie in shared memory.
    pub temporaries: FxHashSet<VarId>,
    pub shared: Vec<VarId>,
    /// The places that stand in for some accesses, also in callees.
    pub redirects: FxHashMap<NodeId, Expr>,
    /// The updates of the sums whose order has changed.
    pub reordered: FxHashSet<NodeId>,
    log: (&'p Log, Span),
}

impl<'p> Kernel<'p> {
    pub fn new(build: Builder<'p>, nest: &Stmt, log: (&'p Log, Span)) -> Self {
        let (declarations, callees, bindings, builtins) = Default::default();
        let (temporaries, shared, redirects, reordered) = Default::default();
        let code = nest.clone();
        Kernel {
            build,
            declarations,
            code,
            callees,
            bindings,
            builtins,
            temporaries,
            shared,
            redirects,
            reordered,
            log,
        }
    }

    /// All its code as one statement.
    pub fn whole(&self) -> Stmt {
        self.build.block(self.declarations.iter().chain([&self.code]).cloned().collect())
    }

    pub fn builtin_of(&self, var: VarId) -> Option<&Builtin> {
        self.builtins.iter().find(|(other, _)| *other == var).map(|(_, builtin)| builtin)
    }

    /// The same with its accesses redirected.
    pub fn redirected(&self) -> Stmt {
        let mut whole = self.whole();
        whole.edit_exprs(|expr| {
            self.redirects.get(&expr.id).into_iter().for_each(|it| *expr = it.clone())
        });
        whole
    }

    pub fn text(&self) -> String {
        let note = |stmt: &Stmt| match self.bindings.get(&stmt.id)? {
            Binding::Among([thread, _]) => {
                Some(format!("among {}", self.build.program[*thread].name))
            }
            other @ (Binding::Grid(_) | Binding::Unrolled | Binding::Rolled) => {
                Some(format!("{other:?}").to_lowercase())
            }
        };
        self.build.program.annotated_text_of(&self.redirected(), &note)
    }

    fn record(&self, rewrite: &'static str) {
        let (log, pragma) = self.log;
        log.note(pragma, || format!("after {rewrite}:\n{}", self.text()));
    }

    /// Changes statements, inner ones first, wherever they stand.
    fn edit(&mut self, mut change: impl FnMut(&mut Stmt)) {
        let bodies = [&mut self.code].into_iter().chain(self.callees.values_mut());
        bodies.for_each(|body| body.edit_stmts(&mut change));
    }

    /// Puts what `make` gives in the place of each copy of a statement.
    fn replace(&mut self, id: NodeId, mut make: impl FnMut(Stmt) -> Stmt) {
        self.edit(|stmt| {
            if stmt.id == id {
                *stmt = Stmt { extent: stmt.extent, ..make(stmt.clone()) };
            }
        });
    }

    pub fn remove(&mut self, stmts: &[NodeId]) {
        let build = self.build;
        super::shape::expand_stmts(build, &mut self.code, &mut |it| {
            stmts.contains(&it.id).then(Vec::new)
        });
    }

    fn edit_body(&mut self, id: NodeId, mut change: impl FnMut(Stmt) -> Stmt) {
        self.edit(|stmt| {
            let is_it = stmt.id == id;
            if let Some(body) = stmt.loop_body_mut().filter(|_| is_it) {
                *body = change(body.clone());
            }
        });
    }

    fn find(&self, id: NodeId) -> Stmt {
        let mut found = None;
        for body in [&self.code].into_iter().chain(self.callees.values()) {
            Node::Stmt(body).each_stmt(|stmt| found = found.or((stmt.id == id).then_some(stmt)));
        }
        found.expect("a recipe names statements of its own nest").clone()
    }

    pub fn term(&self, expr: &Expr) -> Term<'p> {
        Term { build: self.build, expr: expr.clone() }
    }

    pub fn int(&self, value: i128) -> Term<'p> {
        self.term(&self.build.int(value))
    }

    pub fn var(&self, var: VarId) -> Term<'p> {
        self.term(&self.build.var(var))
    }

    fn temporary(&mut self, name: &str, ty: Type) -> VarId {
        let var = self.build.temporary(name, ty);
        self.temporaries.insert(var);
        var
    }

    /// A new `int` and its declaration.
    fn define(&mut self, name: &str, value: Term) -> (Term<'p>, Stmt) {
        self.define_as(name, Type::INT, value)
    }

    fn define_as(&mut self, name: &str, ty: Type, value: Term) -> (Term<'p>, Stmt) {
        let var = self.temporary(name, ty);
        (self.var(var), self.build.declare(var, Some(value.expr)))
    }

    /// For a loop that counts up by one, at least once and at most 2^30 times.
    fn trips(&self, form: &Canonical) -> Term<'p> {
        let distance = self.term(form.bound) - self.term(form.first);
        (distance + i128::from(form.includes_bound())).cast(&Type::INT)
    }

    /// The same for any number of iterations above zero, in any constant steps.
    fn long_trips(&self, form: &Canonical) -> Term<'p> {
        let first = self.build.convert(form.first.clone(), &form.bound.ty);
        let ends = if form.ascends() { [&first, form.bound] } else { [form.bound, &first] };
        let distance = self.distance(ends[0], ends[1]);
        let is_closed = i128::from(form.includes_bound());
        let count = match form.constant_step(self.build.program).map_or(1, i128::abs) {
            1 => distance + is_closed,
            step => (distance - (1 - is_closed)) / step + 1,
        };
        count.cast(&Type::LONG)
    }

    /// In elements if the ends are pointers, which a kernel cannot turn into numbers.
    fn distance(&self, low: &Expr, high: &Expr) -> Term<'p> {
        if high.ty.is_pointer() {
            return (self.term(high) - self.term(low)).cast(&Type::SIZE);
        }
        let is_from_zero = self.term(low).as_int() == Some(0);
        let [low, high] = [low, high].map(|it| self.term(it).cast(&Type::SIZE));
        if is_from_zero { high } else { high - low }
    }

    /// A loop's body that stands by itself needs another loop for its `continue` to leave.
    fn continuable(&self, body: Stmt) -> Stmt {
        let is_left = |it: &Stmt| it.is_loop() || matches!(it.kind, StmtKind::Continue);
        let continues = super::shape::outermost(&body, is_left).iter().any(|it| !it.is_loop());
        let block = self.build.block(vec![body]);
        if !continues {
            return block;
        }
        self.build.stmt(StmtKind::DoWhile { body: Box::new(block), test: self.build.int(0) })
    }

    fn shared_array(&mut self, name: &str, ty: Type) -> Term<'p> {
        let var = self.temporary(name, ty);
        self.shared.push(var);
        self.var(var)
    }

    /// Declares a variable of the nest at the kernel's start instead, so that its uses can move.
    fn declare_first(&mut self, var: VarId) {
        if !self.declarations.iter().any(|it| super::shape::declares(it, var)) {
            self.declarations.push(self.build.declare(var, None));
        }
    }

    /// The same, if a statement in the loop `outer` declares it.
    fn declare_outside(&mut self, var: VarId, outer: NodeId) {
        let (build, declares) = (self.build, |it: &Stmt| super::shape::declares(it, var));
        if super::shape::any_stmt(&self.find(outer), declares) {
            self.replace(outer, |mut code| {
                super::shape::split_declarations(build, &mut code);
                super::shape::expand_stmts(build, &mut code, &mut |it| declares(it).then(Vec::new));
                code
            });
            self.declare_first(var);
        }
    }

    pub fn builtin(&mut self, builtin: Builtin, ty: Type) -> Term<'p> {
        let name = if let Builtin::Atom(Atom::Var(var)) = builtin {
            self.build.program[var].name.to_string()
        } else {
            format!("{builtin:?}")
        };
        let var = self.build.temporary(&format!("${name}"), ty);
        self.builtins.push((var, builtin));
        self.var(var)
    }

    fn number(&mut self, builtin: Builtin) -> Term<'p> {
        self.builtin(builtin, Type::INT)
    }

    fn call(&mut self, function: Builtin, args: Vec<Term>, ty: Type) -> Term<'p> {
        let callee = Box::new(self.builtin(function, Type::Void).expr);
        let args = args.into_iter().map(|it| it.expr).collect();
        self.term(&self.build.expr(ExprKind::Call(callee, args), ty))
    }

    fn barrier(&mut self, is_global: bool) -> Stmt {
        self.call(Builtin::Barrier { is_global }, Vec::new(), Type::Void).stmt()
    }

    /// `for (int counter = first; counter < end; counter += stride)`
    fn stride(&self, counter: VarId, [first, end, stride]: [Term; 3], body: Vec<Stmt>) -> Stmt {
        let mut stmt = self.build.count(counter, [first.expr, end.expr], self.build.block(body));
        if let StmtKind::For(header) = &mut stmt.kind
            && stride.as_int() != Some(1)
        {
            header.next = Some(self.var(counter).update(BinaryOp::Add, stride).expr);
        }
        stmt
    }

    fn unrolled(&mut self, counter: VarId, count: i128, body: Vec<Stmt>) -> Stmt {
        let stmt = self.stride(counter, [0, count, 1].map(|it| self.int(it)), body);
        self.bindings.insert(stmt.id, Binding::Unrolled);
        stmt
    }
}

fn array_of(element: Type, value: i128) -> Type {
    Type::Array(element.into(), Length::Fixed { value: value as u64, spelled: None })
}
