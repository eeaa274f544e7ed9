//! Divides an iteration into phases, through its control flow and into its callees.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::proofs::Sharers;
use super::{BlockPlanner, Phase};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::idioms::mentions;
use crate::analysis::symbolic::{Access, Root};
use crate::ir::{BinaryOp, Definition, Expr, ExprKind, Node, Stmt, StmtKind, VarId};
use crate::kernel::checks::DEFERRED;
use crate::kernel::memory::Requirements;
use crate::kernel::schedule::{Store, Sum};

const MOST_LEVELS: usize = 3;
/// One thread adds fewer terms than this before a block has folded its parts.
const LEAST_SHARED_SUM: i128 = 32;

impl<'p> BlockPlanner<'_, 'p> {
    pub(super) fn phases(&self, body: &'p Stmt) -> Option<Vec<Phase<'p>>> {
        let found = self.divide(body, self.memory.nest.body())?;
        let phases = found.into_iter().unique_by(|phase| phase.stmt.id).collect_vec();
        // A function with phases cannot also be called by one thread alone.
        let ids: FxHashSet<_> = phases.iter().map(|phase| phase.stmt.id).collect();
        let holds_other = |phase: &Phase<'p>| {
            self.any_stmt(phase.stmt, |stmt| stmt.id != phase.stmt.id && ids.contains(&stmt.id))
        };
        (!phases.iter().any(holds_other)).then_some(phases)
    }

    /// The phases in `stmt`, which stands in the function body or loop body `scope`.
    fn divide(&self, stmt: &'p Stmt, scope: &'p Stmt) -> Option<Vec<Phase<'p>>> {
        if let Some(phase) = self.shared(stmt, scope) {
            return Some(vec![phase]);
        }
        match self.divide_inside(stmt, scope) {
            Some(phases) if phases.is_empty() || phases.iter().any(Phase::is_shared) => {
                Some(phases)
            }
            inside => self.single(stmt, scope).map(|phase| vec![phase]).or(inside),
        }
    }

    /// Leaves to all threads what `stmt` itself does, such as its test or its arguments.
    fn divide_inside(&self, stmt: &'p Stmt, scope: &'p Stmt) -> Option<Vec<Phase<'p>>> {
        let (parts, own) = parts_of(stmt);
        let callees = own.iter().flat_map(|code| self.called_in(*code)).map(|each| &each.body);
        let mut phases = Vec::new();
        for (part, scope) in
            parts.iter().map(|part| (*part, scope)).chain(callees.map(|it| (it, it)))
        {
            phases.extend(self.divide(part, scope)?);
        }
        let taken = self.runs_in(&phases);
        let mut accesses = self.trace.runs_of(stmt).iter().cloned().flatten();
        let is_left = |at: usize| {
            let access = &self.trace.accesses[at];
            access.writes && self.is_common(access) && !taken.iter().any(|run| run.contains(&at))
        };
        let is_once = |code: &Node| self.folds(*code) || !self.initialised_in(*code).is_empty();
        let is_initialiser = matches!(stmt.kind, StmtKind::Decl(_)) && is_once(&Node::Stmt(stmt));
        (!accesses.any(is_left) && !own.iter().any(is_once) && !is_initialiser).then_some(phases)
    }

    /// Which of the trace's accesses the phases make.
    pub(super) fn runs_in(&self, phases: &[Phase]) -> Vec<&Range<usize>> {
        phases.iter().flat_map(|phase| self.trace.runs_of(phase.stmt)).collect()
    }

    fn single(&self, stmt: &'p Stmt, scope: &'p Stmt) -> Option<Phase<'p>> {
        let mut returns = false;
        Node::Stmt(stmt).each_stmt(|each| returns |= matches!(each.kind, StmtKind::Return(_)));
        let declares_own = matches!(&stmt.kind, StmtKind::Decl(vars) if vars.iter().any(|it| !self.work.contains(&Root::Object(it.var))));
        let is_closed = !declares_own && !returns && !stmt.jumps_out();
        (is_closed && !self.may_stop(stmt) && self.keeps_registers(stmt, None, scope, &[]))
            .then_some(())?;
        let is_own = |access: &Access| !self.is_common(access);
        let mut proof = Requirements::default();
        for run in self.trace.runs_of(stmt) {
            proof.extend(self.keeps_memory(stmt, run, None, &is_own)?);
        }
        Some(Phase { proof, as_wavefront: self.wavefront(stmt, scope), ..Phase::single(stmt) })
    }

    fn shared(&self, stmt: &'p Stmt, scope: &'p Stmt) -> Option<Phase<'p>> {
        Canonical::of(stmt)?;
        let mut sums =
            if self.reorders_sums { self.mapper.shareable_sums_of(stmt) } else { Vec::new() };
        sums.retain(|sum| matches!(sum.store, Store::Scalar(_)));
        let works = self.accesses(stmt).any(|access| access.writes && self.is_common(access));
        let is_long_sum = !sums.is_empty() && !self.is_shorter_than(stmt, LEAST_SHARED_SUM);
        (works || is_long_sum || self.folds(Node::Stmt(stmt))).then_some(())?;
        let prove = |level| self.independent(level, stmt, scope, Sharers::Threads(&sums));
        let (mut levels, mut proof) = (vec![stmt], prove(stmt)?);
        while let Some(inner) = self.only_work_in(levels[levels.len() - 1], &sums) {
            let is_wanted = levels.len() < MOST_LEVELS
                && !sums.iter().any(Sum::follows_order)
                && self.is_measurable(inner, stmt);
            let Some(more) = is_wanted.then(|| prove(inner)).flatten() else { break };
            levels.push(inner);
            proof.extend(more);
        }
        levels.reverse();
        levels.sort_by_cached_key(|level| -self.nearness(level));
        Some(Phase { levels, sums, proof, ..Phase::single(stmt) })
    }

    fn is_shorter_than(&self, stmt: &Stmt, trips: i128) -> bool {
        let most = |id| {
            let trips = self.trace[id].trips.as_ref()?;
            self.memory.with_bounds(|bounds| bounds.highest(trips))?.as_constant()
        };
        self.trace.loops_of(stmt).all(|id| most(id).is_some_and(|most| most < trips))
    }

    /// A loop below the directive's whose iterations can go to different blocks.
    pub(super) fn level_on_groups(&self) -> Option<(&'p Stmt, Requirements)> {
        let nest = self.memory.nest;
        // The log is sorted by the directive's iterations alone.
        (nest.loops.len() == 1 && !self.may_stop(nest.body())).then_some(())?;
        let inner = self.only_work_in(nest.outer(), &[])?;
        let stores = |code| {
            let initialised = self.with_callees(code).map(|it| self.initialised_in(Node::Stmt(it)));
            let written = self.accesses(code).filter(|it| it.writes && self.is_common(it));
            written.count() + initialised.flatten().count()
        };
        (stores(inner) == stores(nest.body())).then_some(())?;
        Some((inner, self.independent(inner, nest.body(), nest.body(), Sharers::Blocks)?))
    }

    /// The one loop directly inside `outer`, if nothing beside it adds to a sum.
    fn only_work_in(&self, outer: &'p Stmt, sums: &[Sum]) -> Option<&'p Stmt> {
        let body = Canonical::of(outer)?.body;
        let inner = self.mapper.loops_in(body).into_iter().exactly_one().ok()?;
        let is_summed = |var: &VarId| {
            self.memory.roles.is_folded(*var) || sums.iter().any(|sum| sum.is_in(*var))
        };
        let mut summed = assigned_in(Node::Stmt(body)).into_iter().filter(is_summed);
        (self.trace[self.trace.loop_of(inner)?].outer == self.trace.loop_of(outer)
            && summed.all(|var| mentions(body, var) == mentions(inner, var)))
        .then_some(inner)
    }

    /// Whether the lengths of an inner loop and of its `nest` can safely be computed beforehand.
    pub(super) fn is_measurable(&self, inner: &'p Stmt, nest: &'p Stmt) -> bool {
        let program = self.memory.nest.program;
        let changing = [assigned_in(Node::Stmt(nest)), declared_in(Node::Stmt(nest))];
        let is_safe = |expr: &'p Expr| {
            let mut is_safe = true;
            Node::Expr(expr).walk(&mut |node| {
                let Node::Expr(part) = node else { return true };
                let is_passed = self.memory.hoists.nodes.contains_key(&part.id);
                is_safe &= match &part.kind {
                    ExprKind::Var(var) => changing.iter().all(|vars| !vars.contains(var)),
                    ExprKind::Deref(_) | ExprKind::Index(..) | ExprKind::Call(..) => is_passed,
                    ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
                        program.constant_int(by).is_some()
                    }
                    ExprKind::Block(_) | ExprKind::Opaque(..) => false,
                    ExprKind::Int(_)
                    | ExprKind::Float { .. }
                    | ExprKind::String(_)
                    | ExprKind::Named(..)
                    | ExprKind::SizeOf(_)
                    | ExprKind::Function(_)
                    | ExprKind::Member { .. }
                    | ExprKind::Compound(_)
                    | ExprKind::AddressOf(_)
                    | ExprKind::Decay(_)
                    | ExprKind::Cast { .. }
                    | ExprKind::Unary(..)
                    | ExprKind::Binary(..)
                    | ExprKind::Assign(..)
                    | ExprKind::Update { .. }
                    | ExprKind::Step { .. }
                    | ExprKind::Conditional(..)
                    | ExprKind::Comma(..) => true,
                };
                !is_passed
            });
            is_safe
        };
        let counts = |form: Canonical| form.first.ty.is_integer() && form.step.is_none();
        Canonical::of(nest).is_some_and(counts)
            && Canonical::of(inner)
                .is_some_and(|form| counts(form) && form.header_exprs().all(is_safe))
    }

    pub(super) fn folds(&self, code: Node) -> bool {
        code.any_expr(|expr| expr.as_var().is_some_and(|var| self.memory.roles.is_folded(var)))
    }

    /// Whether it may call `exit`, or print before it does.
    pub(super) fn may_stop(&self, stmt: &'p Stmt) -> bool {
        let program = self.memory.nest.program;
        let is_deferred = |expr: &Expr| {
            expr.as_call().is_some_and(|(callee, _)| DEFERRED.contains(&&*program[callee].name))
        };
        self.with_callees(stmt).any(|code| Node::Stmt(code).any_expr(is_deferred))
    }

    fn any_stmt(&self, stmt: &'p Stmt, test: impl Fn(&Stmt) -> bool) -> bool {
        let mut found = false;
        for code in self.with_callees(stmt) {
            Node::Stmt(code).each_stmt(|each| found |= test(each));
        }
        found
    }

    pub(super) fn with_callees(&self, stmt: &'p Stmt) -> impl Iterator<Item = &'p Stmt> {
        [stmt].into_iter().chain(self.reached_from(stmt).into_iter().map(|each| &each.body))
    }

    /// The functions that `stmt` calls, directly or not.
    pub(super) fn reached_from(&self, stmt: &'p Stmt) -> Vec<&'p Definition> {
        let (mut reached, mut pending) = (Vec::<&Definition>::new(), vec![stmt]);
        while let Some(code) = pending.pop() {
            for callee in self.called_in(Node::Stmt(code)) {
                if reached.iter().all(|other| other.body.id != callee.body.id) {
                    reached.push(callee);
                    pending.push(&callee.body);
                }
            }
        }
        reached
    }

    fn called_in(&self, code: Node<'p>) -> Vec<&'p Definition> {
        let (nest, mut called) = (self.memory.nest, Vec::new());
        nest.walk_live(code, &mut |node| {
            if let Node::Expr(expr) = node {
                called.extend(
                    expr.as_call().and_then(|(id, _)| nest.program[id].definition.as_ref()),
                );
            }
        });
        called
    }
}

/// The statements in `stmt` that may be phases, and the rest of its code.
fn parts_of(stmt: &Stmt) -> (Vec<&Stmt>, Vec<Node<'_>>) {
    let (mut parts, mut own) = (Vec::new(), Vec::new());
    Node::Stmt(stmt).each_child(&mut |child| match (child, &stmt.kind) {
        (Node::Stmt(part), StmtKind::For(header)) if part.id == header.init.id => own.push(child),
        (Node::Expr(_), _) | (_, StmtKind::Switch { .. }) => own.push(child),
        (Node::Stmt(part), _) => parts.push(part),
    });
    (parts, own)
}
