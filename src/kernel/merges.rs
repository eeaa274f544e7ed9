//! Takes `atomic` and `critical` constructs apart into updates that need no lock.

use rustc_hash::FxHashMap;

use super::Refusal;
use super::checks::refuse;
use super::nest::Nest;
use super::roles::Role;
use crate::analysis::effects::assigned_in;
use crate::analysis::idioms::{self, Combine, Selection, Update, same};
use crate::diagnostic::codes::loops as codes;
use crate::sema::ir::{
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
}

impl<'p> Atomic<'p> {
    pub fn of_update(update: Update<'p>) -> Atomic<'p> {
        Atomic { target: update.target, update: Some(update), capture: None, is_ordered: false }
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
                merges
                    .atomics
                    .insert(body.id, atomic(nest.program, construct, body).ok_or_else(refusal)?);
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
        if self
            .selections
            .iter()
            .any(|selection| selection.kept.iter().any(|(kept, _)| *kept == var))
        {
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
        let accumulations = idioms::accumulations(nest.program, body);
        for stmt in body.as_list().iter().filter(|_| is_in_loop) {
            if accumulations.iter().all(|(other, _)| other.id() != stmt.id) {
                self.selections.extend(sole_selection(nest, stmt));
            }
        }
        if let (StmtKind::Expr(only), true) = (&body.unwrapped().kind, accumulations.is_empty()) {
            let store = replacement(only).filter(|store| store.in_type.is_arithmetic());
            self.atomics.extend(store.map(|store| (body.unwrapped().id, Atomic::of_update(store))));
        }
        self.atomics.extend(
            accumulations.into_iter().map(|(node, update)| (node.id(), Atomic::of_update(update))),
        );
        Ok(())
    }

    /// A thread's own best element, which the program merges after the loop.
    fn find_private_selections(&mut self, nest: &Nest<'_, 'p>) {
        Node::Stmt(nest.body()).each_stmt(|stmt| {
            let is_own = |(var, _): &(VarId, &Expr)| {
                nest.site.is_thread_owned(nest.program, *var)
                    && !crate::analysis::effects::declared_in(Node::Stmt(nest.outer()))
                        .contains(var)
            };
            let selection = sole_selection(nest, stmt)
                .filter(|each| each.kept.len() > 1 && each.kept.iter().all(is_own));
            self.selections.extend(selection);
        });
    }
}

/// `stmt` as a selection, if the loop uses its variables nowhere else.
fn sole_selection<'p>(nest: &Nest<'_, 'p>, stmt: &'p Stmt) -> Option<Selection<'p>> {
    let selection = Selection::of(nest.program, stmt, &|_| false)?;
    let is_sole = |(var, _): &(VarId, &Expr)| {
        idioms::mentions(stmt, *var) == idioms::mentions(nest.outer(), *var)
    };
    selection.kept.iter().all(is_sole).then_some(selection)
}

fn atomic<'p>(program: &Program, construct: &Construct, body: &'p Stmt) -> Option<Atomic<'p>> {
    let has = |kind| {
        construct.clauses().any(|clause| matches!(clause, Clause::Atomic(other) if *other == kind))
    };
    let is_ordered = construct.clauses().any(|clause| matches!(clause, Clause::Other { name, .. } if !matches!(&**name, "relaxed" | "hint")));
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
            return Some(Atomic { target, update: None, capture: Some((into, false)), is_ordered });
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
    Some(Atomic { capture, is_ordered, ..Atomic::of_update(update) })
}

fn assignment(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match &expr.kind {
        ExprKind::Assign(target, value) => Some((target, value.without_implicit_casts())),
        _ => None,
    }
}

fn replacement(expr: &Expr) -> Option<Update<'_>> {
    let ExprKind::Assign(target, value) = &expr.kind else { return None };
    Some(Update {
        target,
        combine: Combine::Replace,
        operand: Some(value),
        in_type: target.ty.clone(),
    })
}
