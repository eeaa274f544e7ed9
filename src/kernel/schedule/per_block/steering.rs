//! Finds the loads that decide whether a thread reaches a barrier. Should the program have a race on
//! one of them, the threads of a block could part ways.

use rustc_hash::FxHashSet;

use super::{BlockPlanner, Phase};
use crate::analysis::effects::{assigned_in, declared_in};
use crate::ir::{Expr, ExprKind, Node, NodeId, Stmt, StmtKind, VarId};

impl<'p> BlockPlanner<'_, 'p> {
    /// The expressions on which control flow outside the phases may depend. `None` if any may.
    pub(super) fn steering(&self, phases: &[Phase<'p>]) -> Option<FxHashSet<NodeId>> {
        let (mut tests, mut steps) = (Vec::new(), Vec::new());
        Node::Stmt(self.memory.nest.outer()).walk(&mut |node| match node {
            Node::Stmt(stmt) if phases.iter().any(|it| it.stmt.id == stmt.id) => false,
            Node::Stmt(Stmt { kind: StmtKind::Expr(_) | StmtKind::Decl(_), .. }) => {
                steps.push(node);
                false
            }
            Node::Stmt(_) => true,
            Node::Expr(_) => {
                tests.push(node);
                false
            }
        });
        let mut all = steps.iter().chain(&tests);
        (!all.any(|it| it.any_expr(|it| self.hides_flow(it)))).then(|| backward_slice(tests, steps))
    }

    /// Whether values may pass through it by other ways than the names of scalars.
    fn hides_flow(&self, expr: &Expr) -> bool {
        let nest = self.memory.nest;
        expr.as_call().is_some_and(|(callee, _)| nest.program[callee].definition.is_some())
            || expr.arguments().iter().any(|it| it.ty.is_pointer())
            || expr.written_place().is_some_and(|it| it.as_var().is_none())
            || expr.as_var().is_some_and(|var| !expr.ty.is_array() && nest.has_alias_of(var))
            || matches!(expr.kind, ExprKind::Block(_))
    }
}

/// The expressions of the `pending` code, and of the `steps` that set what it names.
fn backward_slice<'p>(mut pending: Vec<Node<'p>>, mut steps: Vec<Node<'p>>) -> FxHashSet<NodeId> {
    let mut slice = FxHashSet::default();
    while let Some(code) = pending.pop() {
        let mut named: FxHashSet<VarId> = FxHashSet::default();
        code.each_expr(|it| {
            slice.insert(it.id);
            named.extend(it.as_var());
        });
        let feeds = |it: &mut Node| !(&assigned_in(*it) | &declared_in(*it)).is_disjoint(&named);
        pending.extend(steps.extract_if(.., feeds));
    }
    slice
}
