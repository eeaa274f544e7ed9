//! Takes `atomic` and `critical` constructs apart into updates that need no lock.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Refusal;
use super::checks::refuse;
use super::nest::Nest;
use super::roles::Role;
use crate::analysis::effects::{Effects, assigned_in, declared_in, only_reads};
use crate::analysis::idioms::{self, Combine, Update, same};
use crate::analysis::liveness::Liveness;
use crate::analysis::selection::Selection;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{
    AtomicClause, Clause, Construct, Expr, ExprKind, LeafKind, Node, NodeId, Program, Stmt,
    StmtKind, VarId,
};

#[derive(Default)]
pub struct Merges<'p> {
    /// By the statement that performs them.
    pub atomics: FxHashMap<NodeId, Atomic<'p>>,
    pub selections: Vec<Selection<'p>>,
    /// The loop's own `atomic` and `critical` statements.
    guarded: Vec<&'p Stmt>,
}

#[derive(Clone, Debug)]
pub struct Atomic<'p> {
    pub target: &'p Expr,
    /// `None` for a read.
    pub update: Option<Update<'p>>,
    /// Where the target's value goes, and whether that is the value after the update.
    pub capture: Option<(&'p Expr, bool)>,
    pub is_ordered: bool,
    /// A loop around it waits for no other thread.
    pub is_lock_free: bool,
    /// It stands for a thread's own minimum or maximum, whose order would show in a -0.0 or a NaN.
    pub may_tie: bool,
    /// Code that is tried on a copy of the target, until no other thread has come between.
    pub replayed: Option<&'p Stmt>,
}

impl<'p> Atomic<'p> {
    pub fn of_update(update: Update<'p>) -> Atomic<'p> {
        Atomic {
            target: update.target,
            update: Some(update),
            capture: None,
            is_ordered: false,
            replayed: None,
            is_lock_free: false,
            may_tie: false,
        }
    }

    /// Code that changes one number, and beside it only sets variables that it does not read first.
    fn of_replay(nest: &Nest<'_, 'p>, body: &'p Stmt) -> Option<Atomic<'p>> {
        let (code, mut written) = (Node::Stmt(body), Vec::new());
        code.each_expr(|expr| written.extend(expr.written_place()));
        let is_set = |place: &&Expr| is_set_in(body, place);
        let target = *written.iter().find(|place| !is_set(place))?;
        let is_moving =
            |part: &Expr| part.id != target.id && written.iter().any(|place| same(place, part));
        let is_steady = target.as_var().is_some() || !Node::Expr(target).any_expr(is_moving);
        let mut is_plain =
            !code.any_expr(|expr| expr.as_call().is_some() && !only_reads(nest.program, expr));
        code.each_stmt(|stmt| {
            is_plain &= matches!(
                stmt.kind,
                StmtKind::Expr(_) | StmtKind::If { .. } | StmtKind::Block(_) | StmtKind::Empty
            )
        });
        (is_plain
            && is_steady
            && target.ty.is_arithmetic()
            && written.iter().all(|place| is_set(place) || same(place, target)))
        .then_some(Atomic {
            target,
            update: None,
            capture: None,
            is_ordered: false,
            replayed: Some(body),
            is_lock_free: false,
            may_tie: false,
        })
    }
}

pub fn find<'p>(nest: &Nest<'_, 'p>) -> Result<Merges<'p>, Refusal> {
    let mut merges = Merges::default();
    for code in nest.all_code() {
        let mut found = Vec::new();
        nest.walk_live(Node::Stmt(code), &mut |node| {
            if let Node::Stmt(stmt) = node {
                found.extend(
                    stmt.as_construct()
                        .and_then(|construct| Some((construct, construct.body.as_ref()?))),
                );
            }
        });
        for (construct, body) in found {
            if construct.has(LeafKind::Atomic) {
                let refusal = || {
                    refuse(
                        &codes::UNSUPPORTED,
                        construct.pragma,
                        "this form of `atomic` is not translated",
                    )
                };
                let atomic =
                    atomic(nest.program, construct, body).or_else(|| Atomic::of_replay(nest, body));
                let is_ordered = construct.clauses().any(orders_memory);
                let is_lock_free = construct.clauses().any(|it| matches!(it, Clause::LockFree));
                let atomic = Atomic { is_ordered, is_lock_free, ..atomic.ok_or_else(refusal)? };
                merges.atomics.insert(body.id, atomic);
            } else if construct.has(LeafKind::Critical) {
                merges.section(nest, body, code.id == nest.outer().id)?;
            } else {
                continue;
            }
            merges.guarded.extend((code.id == nest.outer().id).then_some(body));
        }
    }
    merges.find_private_selections(nest);
    Ok(merges)
}

impl<'p> Merges<'p> {
    /// What a shared scalar becomes if the loop changes it under `atomic` or `critical`.
    pub fn role_of(&self, nest: &Nest<'_, 'p>, var: VarId) -> Option<Role<'p>> {
        let guarded: usize = self.guarded.iter().map(|stmt| idioms::mentions(stmt, var)).sum();
        if !self
            .guarded
            .iter()
            .any(|stmt| assigned_in(Node::Stmt(stmt)).contains(&var) && self.changes(stmt, var))
        {
            return None;
        }
        if nest.has_alias_of(var) {
            return Some(Role::Memory);
        }
        if self.selections.iter().any(|selection| selection.keeps(var)) {
            return Some(Role::Selected);
        }
        let reduction = idioms::reduction_of(nest.program, nest.outer(), var);
        Some(
            reduction
                .filter(|_| guarded == idioms::mentions(nest.outer(), var))
                .map_or(Role::Memory, Role::Reduced),
        )
    }

    /// The variable that receives a captured value is not itself changed atomically.
    fn changes(&self, stmt: &Stmt, var: VarId) -> bool {
        self.atomics.get(&stmt.id).is_none_or(|atomic| atomic.target.as_var() == Some(var))
    }

    /// Notes the accumulations in a critical section. That nothing else in it writes shared memory
    /// is checked once the accesses are known.
    fn section(
        &mut self,
        nest: &Nest<'_, 'p>,
        body: &'p Stmt,
        is_in_loop: bool,
    ) -> Result<(), Refusal> {
        let mut updates = idioms::accumulations(nest.program, body);
        let known = self.selections.len();
        for stmt in body.as_list().iter().filter(|_| is_in_loop) {
            if updates.iter().all(|(other, _)| other.id() != stmt.id) {
                self.selections.extend(sole_selection(nest, stmt));
            }
        }
        let is_selecting = self.selections.len() > known;
        updates.extend(stores(nest.program, body, &updates));
        let mut writes = 0;
        Node::Stmt(body).each_expr(|expr| {
            let is_update = |place: &Expr| {
                !is_set_in(body, place)
                    || updates.iter().any(|(_, each)| each.target.id == place.id)
            };
            writes += usize::from(expr.written_place().is_some_and(is_update));
        });
        let commutes = |(_, a): &(Node, Update), (_, b): &(Node, Update)| {
            !same(a.target, b.target) || idioms::common_reduction([a, b]).is_some()
        };
        let is_mixed = !updates.iter().array_combinations().all(|[a, b]| commutes(a, b));
        let is_whole = writes == updates.len() && !is_mixed && !reads_targets(body, &updates);
        let sets_afresh = |replay: &Atomic| {
            assigned_in(Node::Stmt(body)).into_iter().all(|var| {
                replay.target.enclosing_var() == Some(var)
                    || Liveness::of(var).is_always_set_in(body)
            })
        };
        if let Some(replay) = Atomic::of_replay(nest, body)
            .filter(|replay| !is_whole && !is_selecting && sets_afresh(replay))
        {
            self.atomics.insert(body.id, replay);
            return Ok(());
        } else if is_mixed {
            return Err(refuse(
                &codes::CRITICAL,
                body.span(),
                "this section changes one value in several ways",
            ));
        }
        for callee in Effects::of(nest.facts, &[Node::Stmt(body)]).callees {
            updates.extend(
                nest.program[callee]
                    .definition
                    .iter()
                    .flat_map(|each| idioms::accumulations(nest.program, &each.body)),
            );
        }
        self.atomics.extend(
            updates.into_iter().map(|(stmt, update)| (stmt.id(), Atomic::of_update(update))),
        );
        Ok(())
    }

    /// A thread's own best element, which the program merges after the loop.
    fn find_private_selections(&mut self, nest: &Nest<'_, 'p>) {
        Node::Stmt(nest.body()).each_stmt(|stmt| {
            let is_own = |(var, _): &(VarId, &Expr)| {
                (nest.site.is_thread_owned(nest.program, *var)
                    || nest.site.runs_by(crate::analysis::sites::Method::Parallel)
                    || matches!(
                        nest.site.reduction_of(*var),
                        Some(crate::ir::ReductionOp::Declared(_))
                    ))
                    && !declared_in(Node::Stmt(nest.outer())).contains(var)
            };
            let selection = sole_selection(nest, stmt)
                .filter(|each| each.kept.iter().all(is_own))
                .filter(|each| {
                    each.kept[0].1.as_var().is_none()
                        || Update::of_stmt(nest.program, stmt)
                            .and_then(|it| it.reduction())
                            .is_none()
                });
            self.selections.extend(selection);
        });
    }
}

/// Whether `place` is a variable whose old value `body` does not use.
fn is_set_in(body: &Stmt, place: &Expr) -> bool {
    place.as_var().is_some_and(|var| !Liveness::of(var).is_exposed_in(body))
}

/// The plain stores of a section that need no lock: its only statement, or flags that it raises.
fn stores<'p>(
    program: &Program,
    body: &'p Stmt,
    taken: &[(Node, Update)],
) -> Vec<(Node<'p>, Update<'p>)> {
    let store = |stmt: &'p Stmt| {
        let StmtKind::Expr(expr) = &stmt.kind else { return None };
        let store = replacement(expr).filter(|store| store.in_type.is_arithmetic())?;
        let is_flag = store.operand.is_some_and(|value| program.constant_value(value).is_some());
        let is_taken = taken.iter().any(|(other, _)| other.id() == stmt.id);
        ((is_flag || stmt.id == body.unwrapped().id) && !is_taken)
            .then_some((Node::Stmt(stmt), store))
    };
    body.unwrapped().as_list().iter().filter_map(store).collect()
}

/// Whether a section reads a place that it changes, other than to accumulate into it.
fn reads_targets(body: &Stmt, updates: &[(Node, Update)]) -> bool {
    let count = |code: Node, target: &Expr| {
        let mut count = 0;
        code.each_expr(|part| count += usize::from(same(part, target)));
        count
    };
    updates.iter().any(|(_, Update { target, .. })| {
        let own = updates.iter().filter(|(_, other)| same(other.target, target));
        let allowed =
            own.map(
                |(stmt, other)| {
                    if other.combine == Combine::Replace { 1 } else { count(*stmt, target) }
                },
            );
        count(Node::Stmt(body), target) > allowed.sum()
    })
}

/// `stmt` as a selection, if the loop uses its variables only there and in a test before the lock.
fn sole_selection<'p>(nest: &Nest<'_, 'p>, stmt: &'p Stmt) -> Option<Selection<'p>> {
    // Most statements are turned down by their form alone.
    let declared = LazyCell::new(|| declared_in(Node::Stmt(nest.outer())));
    let is_steady = |part: &Expr| match &part.kind {
        ExprKind::Var(var) if declared.contains(var) || nest.effects.assigned.contains(var) => {
            false
        }
        ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Deref(_) | ExprKind::Member { .. } => {
            !nest.effects.may_write(nest.facts, part)
        }
        ExprKind::Call(..) => {
            part.as_call().is_some_and(|(callee, _)| nest.program[callee].is_system)
        }
        ExprKind::Assign(..)
        | ExprKind::Update { .. }
        | ExprKind::Step { .. }
        | ExprKind::Block(_)
        | ExprKind::Opaque(..) => false,
        ExprKind::Int(_)
        | ExprKind::Float { .. }
        | ExprKind::String(_)
        | ExprKind::Named(..)
        | ExprKind::SizeOf(_)
        | ExprKind::Function(_)
        | ExprKind::Compound(_)
        | ExprKind::AddressOf(_)
        | ExprKind::Decay(_)
        | ExprKind::Cast { .. }
        | ExprKind::Unary(..)
        | ExprKind::Binary(..)
        | ExprKind::Conditional(..)
        | ExprKind::Comma(..) => true,
    };
    let selection = Selection::of(nest.program, stmt, &is_steady)?;
    let mut whole = stmt;
    Node::Stmt(nest.body()).each_stmt(|outer| {
        let StmtKind::If { test, then, otherwise: None } = &outer.kind else { return };
        let guarded = then.unwrapped().as_construct().and_then(|construct| construct.body.as_ref());
        if guarded.is_some_and(|guarded| guarded.unwrapped().id == stmt.id)
            && selection.is_ranked_by(nest.program, test, &is_steady)
        {
            whole = outer;
        }
    });
    let is_sole = |(var, _): &(VarId, &Expr)| {
        idioms::mentions(whole, *var) == idioms::mentions(nest.outer(), *var)
    };
    selection.kept.iter().all(is_sole).then_some(selection)
}

fn atomic<'p>(program: &Program, construct: &Construct, body: &'p Stmt) -> Option<Atomic<'p>> {
    let has = |kind| {
        construct.clauses().any(|clause| matches!(clause, Clause::Atomic(other) if *other == kind))
    };
    let exprs: Vec<&Expr> = body
        .as_list()
        .iter()
        .filter_map(|stmt| if let StmtKind::Expr(expr) = &stmt.kind { Some(expr) } else { None })
        .collect();
    let change = |expr: &'p Expr| Update::of_expr(program, expr).or_else(|| replacement(expr));
    let (update, capture) = match exprs[..] {
        _ if has(AtomicClause::Compare) && !has(AtomicClause::Capture) => {
            (Update::of_stmt(program, body)?, None)
        }
        _ if exprs.len() != body.as_list().len() => return None,
        [only] if has(AtomicClause::Read) => {
            let (into, target) = assignment(only)?;
            return Some(Atomic {
                target,
                update: None,
                capture: Some((into, false)),
                is_ordered: false,
                replayed: None,
                is_lock_free: false,
                may_tie: false,
            });
        }
        [only] if has(AtomicClause::Write) => (replacement(only)?, None),
        [only] if has(AtomicClause::Capture) => {
            let (into, inner) = assignment(only)?;
            (
                Update::of_expr(program, inner)?,
                Some((into, !matches!(inner.kind, ExprKind::Step { postfix: true, .. }))),
            )
        }
        [only] => (Update::of_expr(program, only)?, None),
        [first, second] => match (assignment(first), assignment(second)) {
            (Some((into, read)), _) if same(read, second.written_place()?) => {
                (change(second)?, Some((into, false)))
            }
            (_, Some((into, read))) if same(read, first.written_place()?) => {
                (change(first)?, Some((into, true)))
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Atomic { capture, ..Atomic::of_update(update) })
}

fn orders_memory(clause: &Clause) -> bool {
    matches!(clause, Clause::Other { name, .. } if !matches!(&**name, "relaxed" | "hint"))
}

fn assignment(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let ExprKind::Assign(target, value) = &expr.kind else { return None };
    Some((target, value.without_implicit_casts()))
}

fn replacement(expr: &Expr) -> Option<Update<'_>> {
    let ExprKind::Assign(target, value) = &expr.kind else { return None };
    Some(Update::plain(target, Combine::Replace, Some(value), target.ty.clone()))
}
