//! Proves that it does not show which thread holds which part of a partial result.
//!
//! That is so if all code does with the parts is to accumulate more into them, and to merge each
//! into one shared place, by the same operator and once for every thread.

use std::mem::discriminant;

use rustc_hash::FxHashSet;

use super::canonical::Canonical;
use super::facts::Facts;
use super::idioms::{self, Update, same};
use super::outside::Outside;
use super::pointers::{Object, ObjectSet};
use super::sites::Site;
use super::threads::Threads;
use crate::ir::{
    AtomicClause, Builder, Clause, Construct, Expr, ExprKind, LeafKind, Node, NodeId, ReductionOp,
    Stmt, StmtKind, VarId,
};

/// The proof that one thread may be given the parts of all.
pub struct Merged(pub(super) ());

/// `op` is `None` for parts that several operators make, which then must never be read.
pub fn are_merged<'p>(
    facts: &Facts<'p>,
    threads: &Threads,
    site: &Site<'p>,
    objects: &ObjectSet,
    op: Option<&ReductionOp>,
) -> Option<Merged> {
    let function = facts.program[site.function].definition.as_ref().map(|it| &it.body);
    let scope = site.region().and_then(|region| region.body.as_ref()).or(function)?;
    let mut finder = Finder { facts, site, objects, op, places: FxHashSet::default() };
    site.region()
        .into_iter()
        .flat_map(Construct::clauses)
        .all(|it| finder.agrees(it))
        .then_some(())?;
    for (stmt, update) in idioms::accumulations(facts.program, scope) {
        if finder.has_operator(&update) && finder.is_part(update.target) {
            stmt.each_expr(|it| finder.places.extend(same(it, update.target).then_some(it.id)));
        }
    }
    Node::Stmt(scope).each_stmt(|stmt| {
        if threads.together.contains(&stmt.id) {
            finder.add_merges(stmt, None, &[]);
        }
    });
    Outside::of(facts, objects, site, &finder.places).is_surely_dead().then_some(Merged(()))
}

struct Finder<'a, 'p> {
    facts: &'a Facts<'p>,
    site: &'a Site<'p>,
    objects: &'a ObjectSet,
    op: Option<&'a ReductionOp>,
    /// The reads that cannot tell the parts apart.
    places: FxHashSet<NodeId>,
}

impl Finder<'_, '_> {
    fn agrees(&self, clause: &Clause) -> bool {
        let Clause::Reduction { op, .. } = clause else { return true };
        let is_listed =
            clause.privatised().into_iter().any(|it| self.objects.contains(Object::Var(it)));
        !is_listed || self.op.is_some_and(|own| are_alike(own, op))
    }

    /// Every thread runs `stmt` alike, under `lock` and inside loops over `counters`.
    fn add_merges(&mut self, stmt: &Stmt, lock: Option<&Stmt>, counters: &[VarId]) {
        let program = self.facts.program;
        if let Some(form) = Canonical::of(stmt) {
            let counters = [counters, &[form.var]].concat();
            let is_steady = !super::effects::assigned_in(Node::Stmt(form.body)).contains(&form.var);
            if is_steady && form.header_exprs().all(|it| self.is_uniform(it, &counters)) {
                self.add_merges(form.body, lock, &counters);
            }
        } else if let StmtKind::Block(stmts) = &stmt.kind {
            let straight = stmts.iter().take_while(|it| !super::together::parts_ways(it));
            straight.for_each(|each| self.add_merges(each, lock, counters));
        } else if let Some(construct) = stmt.as_construct().filter(|it| is_lock(it)) {
            construct.body.iter().for_each(|body| self.add_merges(body, Some(body), counters));
        } else if lock.is_some_and(|lock| self.merges_struct(stmt, lock, counters)) {
            self.ignore_parts_in(stmt);
        } else if let (Some(lock), Some(update)) = (lock, Update::of_stmt(program, stmt))
            && let Some(part) = update.operand.map(Expr::without_implicit_casts)
            && self.is_merge(&update, part, counters)
            && idioms::count_uses(Node::Stmt(lock), update.target)
                == idioms::count_uses(Node::Stmt(stmt), update.target)
        {
            Node::Stmt(stmt).each_expr(|it| self.places.extend(same(it, part).then_some(it.id)));
        }
    }

    /// Whether `stmt` is `total = plus(total, part)`, member for member.
    fn merges_struct(&self, stmt: &Stmt, lock: &Stmt, counters: &[VarId]) -> bool {
        let (program, StmtKind::Expr(assignment)) = (self.facts.program, &stmt.kind) else {
            return false;
        };
        let (build, mut before) =
            (Builder::new(program, self.site.function, stmt.span()), Vec::new());
        let Some(pieces) = super::members::updates(build, assignment, &mut before) else {
            return false;
        };
        let is_merge = |piece: &Expr| {
            Update::of_expr(program, piece).is_some_and(|update| {
                let part = update.operand.map(Expr::without_implicit_casts);
                part.is_some_and(|part| self.is_merge(&update, part, counters))
            })
        };
        let uses =
            |code| assignment.written_place().map(|it| idioms::count_uses(Node::Stmt(code), it));
        before.is_empty() && pieces.iter().all(is_merge) && uses(lock) == uses(stmt)
    }

    fn ignore_parts_in(&mut self, stmt: &Stmt) {
        Node::Stmt(stmt).each_expr(|it| {
            if self.is_part(it) {
                self.places.insert(it.id);
            }
        });
    }

    fn is_merge(&self, update: &Update, part: &Expr, counters: &[VarId]) -> bool {
        let mut subscripts = Vec::new();
        Node::Expr(part).each_expr(|it| {
            subscripts.extend(if let ExprKind::Index(_, at) = &it.kind { Some(at) } else { None })
        });
        // A part that holds its own thread's sum need not hold that of all.
        let is_as_wide = !part.ty.is_integer() || part.ty == update.target.ty;
        self.has_operator(update)
            && self.is_part(part)
            && is_as_wide
            && self.is_uniform(update.target, counters)
            && subscripts.iter().all(|at| self.is_uniform(at, counters))
    }

    fn has_operator(&self, update: &Update) -> bool {
        self.op.zip(update.reduction()).is_some_and(|(own, op)| are_alike(own, &op))
    }

    fn is_part(&self, place: &Expr) -> bool {
        super::stretches::lies_in(self.facts, place, self.objects)
    }

    fn is_uniform(&self, expr: &Expr, counters: &[VarId]) -> bool {
        let is_own =
            |var| !counters.contains(&var) && self.site.is_thread_owned(self.facts.program, var);
        !Node::Expr(expr).any_expr(|part| {
            part.as_var().is_some_and(is_own)
                || matches!(
                    part.kind,
                    ExprKind::Call(..) | ExprKind::Opaque(..) | ExprKind::Block(_)
                )
        })
    }
}

/// A clause's `min` and `max` merge what `fmin` and `fmax` have made.
pub fn are_alike(a: &ReductionOp, b: &ReductionOp) -> bool {
    let is_min = |op: &ReductionOp| matches!(op, ReductionOp::Min | ReductionOp::Fmin);
    let is_max = |op: &ReductionOp| matches!(op, ReductionOp::Max | ReductionOp::Fmax);
    (discriminant(a) == discriminant(b) && !matches!(a, ReductionOp::Declared(_)))
        || (is_min(a) && is_min(b))
        || (is_max(a) && is_max(b))
}

fn is_lock(construct: &Construct) -> bool {
    let captures =
        construct.clauses().any(|it| matches!(it, Clause::Atomic(AtomicClause::Capture)));
    construct.has(LeafKind::Critical) || (construct.has(LeafKind::Atomic) && !captures)
}
