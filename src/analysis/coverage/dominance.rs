//! Whether a write has happened on every path to a later read.
//!
//! A `continue` before the write does no harm if it skips the read as well, as one of a loop around
//! both does.

use rustc_hash::FxHashSet;

use crate::analysis::effects::Effects;
use crate::analysis::facts::Facts;
use crate::analysis::symbolic::{Access, Trace};
use crate::ir::{ExprKind, Node, NodeId, Stmt, StmtKind};

pub(super) struct Dominance {
    /// The loops in which a `break` or `continue` stands; `None` if there are other jumps too.
    left_early: Option<FxHashSet<NodeId>>,
}

impl Dominance {
    pub fn new<'p>(facts: &Facts<'p>, code: &[Node<'p>]) -> Dominance {
        let mut found = Dominance { left_early: Some(FxHashSet::default()) };
        code.iter().for_each(|node| found.visit(facts, *node, None));
        for callee in Effects::of(facts, code).callees {
            let stmts = facts.program[callee].definition.iter().flat_map(|it| it.body.as_list());
            for stmt in stmts {
                if let StmtKind::Return(value) = &stmt.kind {
                    value.iter().for_each(|value| found.visit(facts, Node::Expr(value), None));
                } else {
                    found.visit(facts, Node::Stmt(stmt), None);
                }
            }
        }
        found
    }

    pub fn holds(&self, trace: &Trace, write: &Access, read: &Access) -> bool {
        let mut own = write.context.loops.iter().filter(|id| !read.context.loops.contains(id));
        let skips_both = |left_early: &FxHashSet<NodeId>| {
            own.all(|id| trace[*id].completes && !left_early.contains(&trace[*id].stmt.id))
        };
        read.context.branches.starts_with(&write.context.branches)
            && (write.context.sure_in_branch || self.left_early.as_ref().is_some_and(skips_both))
    }

    fn visit(&mut self, facts: &Facts, node: Node, mut innermost: Option<NodeId>) {
        match node {
            // `do { ... } while (0)` is no loop to the trace.
            Node::Stmt(Stmt { kind: StmtKind::DoWhile { .. }, .. }) => innermost = None,
            Node::Stmt(stmt) if stmt.is_loop() => innermost = Some(stmt.id),
            Node::Stmt(Stmt { kind: StmtKind::Break | StmtKind::Continue, .. }) => {
                match (&mut self.left_early, innermost) {
                    (Some(loops), Some(innermost)) => drop(loops.insert(innermost)),
                    (left_early, _) => *left_early = None,
                }
            }
            Node::Stmt(stmt) if is_other_jump(stmt) => self.left_early = None,
            // A store to a bit-field is not `sure` either, since it keeps the bits around it.
            Node::Expr(expr) if matches!(expr.kind, ExprKind::Member { record, field, .. } if facts.program[record].fields[field].is_bit_field) => {
                self.left_early = None
            }
            Node::Stmt(_) | Node::Expr(_) => {}
        }
        node.each_child(&mut |child| self.visit(facts, child, innermost));
    }
}

fn is_other_jump(stmt: &Stmt) -> bool {
    matches!(
        stmt.kind,
        StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Labelled(..) | StmtKind::Opaque(_)
    )
}
