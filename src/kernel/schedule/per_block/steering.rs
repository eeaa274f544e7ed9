//! Whether the threads of a block could part ways before a barrier, should the program have a race.

use rustc_hash::FxHashSet;

use super::{BlockPlanner, Phase};
use crate::analysis::effects::{assigned_in, declared_in};
use crate::ir::{Expr, Node, NodeId, Stmt, StmtKind, VarId};

impl<'p> BlockPlanner<'_, 'p> {
    /// Whether control flow outside the phases may depend on one of the `loads`.
    pub(super) fn is_steered_by(&self, loads: &FxHashSet<NodeId>, phases: &[Phase<'p>]) -> bool {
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
        let program = self.memory.nest.program;
        let is_unfollowed = |it: &Expr| {
            it.as_call().is_some_and(|(callee, _)| program[callee].definition.is_some())
                || it.arguments().iter().any(|it| it.ty.is_pointer())
                || it.written_place().is_some_and(|it| it.as_var().is_none())
                || it
                    .as_var()
                    .is_some_and(|var| !it.ty.is_array() && self.memory.nest.has_alias_of(var))
                || matches!(it.kind, crate::ir::ExprKind::Block(_))
        };
        let tainted = tainted(loads, &steps);
        steps.iter().chain(&tests).any(|it| it.any_expr(is_unfollowed))
            || tests.iter().any(|it| uses(*it, loads, &tainted))
    }
}

/// The variables that the `steps` may compute from the `loads`.
fn tainted(loads: &FxHashSet<NodeId>, steps: &[Node]) -> FxHashSet<VarId> {
    let mut vars = FxHashSet::default();
    loop {
        let known = vars.len();
        for step in steps {
            if uses(*step, loads, &vars) {
                vars.extend(assigned_in(*step).into_iter().chain(declared_in(*step)));
            }
        }
        if vars.len() == known {
            return vars;
        }
    }
}

fn uses(code: Node, loads: &FxHashSet<NodeId>, vars: &FxHashSet<VarId>) -> bool {
    code.any_expr(|it| loads.contains(&it.id) || it.as_var().is_some_and(|var| vars.contains(&var)))
}
