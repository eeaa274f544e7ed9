//! Guesses how much work code does and how often it runs, from the text alone.
//!
//! The guesses only rank what reports say. No conversion depends on them.

use rustc_hash::FxHashSet;

use super::canonical::Canonical;
use super::facts::Facts;
use super::library;
use crate::ir::{BinaryOp, Expr, ExprKind, FunctionId, Node, NodeId, Program, Stmt, StmtKind};

/// The iterations of a loop whose bounds are not constants.
const UNKNOWN_TRIPS: f64 = 100.0;
/// The operations of a function that is recursive or outside the input.
const UNKNOWN_WORK: f64 = 1e4;
/// Deep chains of calls in loops must not drown all else.
pub const GREATEST_GUESS: f64 = 1e18;

pub struct Workload<'a, 'p> {
    facts: &'a Facts<'p>,
    /// Statements that are counted by themselves, and not as part of what holds them.
    apart: &'a FxHashSet<NodeId>,
    of_functions: Vec<f64>,
}

impl<'a, 'p> Workload<'a, 'p> {
    pub fn new(facts: &'a Facts<'p>, apart: &'a FxHashSet<NodeId>) -> Self {
        let of_functions = vec![0.0; facts.program.functions.len()];
        let mut workload = Workload { facts, apart, of_functions };
        for &id in facts.calls.components().iter().flatten() {
            workload.of_functions[id.0 as usize] = workload.of_function(id);
        }
        workload
    }

    /// The operations in one run of `node`, with its callees.
    pub fn of(&self, node: Node) -> f64 {
        let program = self.facts.program;
        let mut work = match node {
            Node::Expr(expr) => {
                let callees = self.facts.calls.targets(expr).iter();
                1.0 + callees.map(|id| self.of_functions[id.0 as usize]).fold(0.0, f64::max)
            }
            Node::Stmt(_) => 0.0,
        };
        node.each_child(&mut |child| {
            if !self.apart.contains(&child.id()) {
                work += runs_within(program, node, child) * self.of(child);
            }
        });
        work.min(GREATEST_GUESS)
    }

    fn of_function(&self, id: FunctionId) -> f64 {
        let function = &self.facts.program[id];
        let is_unknown = self.facts.calls.is_recursive(id) || library::is_unseen(function);
        let own = function.definition.as_ref().map_or(0.0, |it| self.of(Node::Stmt(&it.body)));
        if is_unknown { own + UNKNOWN_WORK } else { own }
    }
}

/// How often `child` runs for each run of its `parent`.
pub fn runs_within(program: &Program, parent: Node, child: Node) -> f64 {
    let (Node::Stmt(parent), Node::Stmt(child)) = (parent, child) else { return 1.0 };
    if is_body(parent, child) {
        trips(program, parent)
    } else if let StmtKind::If { test, then, .. } = &parent.kind {
        chance(program, test, child, child.id == then.id)
    } else if matches!(parent.kind, StmtKind::Switch { .. }) {
        0.5
    } else {
        1.0
    }
}

fn is_body(parent: &Stmt, child: &Stmt) -> bool {
    parent.is_loop() && !matches!(&parent.kind, StmtKind::For(header) if header.init.id == child.id)
}

/// How many loops deep `stmt` is nested within itself.
pub fn depth(stmt: &Stmt) -> usize {
    let mut deepest = 0;
    Node::Stmt(stmt).each_child(&mut |child| {
        if let Node::Stmt(part) = child {
            deepest = deepest.max(depth(part));
        }
    });
    deepest + usize::from(stmt.is_loop())
}

fn trips(program: &Program, stmt: &Stmt) -> f64 {
    if let StmtKind::DoWhile { test, .. } = &stmt.kind
        && program.fixed_truth(test) == Some(false)
    {
        return 1.0;
    }
    let counted = Canonical::of(stmt).and_then(|form| {
        let distance = program.constant_int(form.bound)? - program.constant_int(form.first)?;
        let step = form.step.map_or(Some(1), |step| program.constant_int(step))?;
        Some(distance.checked_div(step)?.abs().max(1) as f64)
    });
    counted.unwrap_or(UNKNOWN_TRIPS)
}

/// A test with `%` mostly picks every so many steps, and a branch that leaves runs at most once.
fn chance(program: &Program, test: &Expr, branch: &Stmt, is_then: bool) -> f64 {
    let is_periodic =
        Node::Expr(test).any_expr(|it| matches!(it.kind, ExprKind::Binary(BinaryOp::Rem, ..)));
    match program.fixed_truth(test) {
        Some(truth) => f64::from(truth == is_then),
        None if branch.as_list().last().is_some_and(|last| leaves(program, last)) => 0.01,
        None if is_periodic && is_then => 0.1,
        None => 0.5,
    }
}

pub fn leaves(program: &Program, stmt: &Stmt) -> bool {
    let ends =
        |call: &Expr| call.as_call().is_some_and(|(id, _)| library::ends_program(&program[id]));
    matches!(stmt.kind, StmtKind::Break) || matches!(&stmt.kind, StmtKind::Expr(call) if ends(call))
}
