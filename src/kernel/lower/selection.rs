//! Lowers the choice of a best element. Each thread notes the iteration in which it last chose, so
//! that ties between threads go the way that they would in the serial loop.

use super::{Lowered, Lowerer, Symbol};
use crate::analysis::idioms::Selection;
use crate::kernel::ir::{Expr, Stmt};
use crate::sema::ir::{self as sema, Node};

impl Lowerer<'_, '_> {
    /// The variable that holds that iteration.
    pub fn time_of(&mut self, selection: &Selection) -> String {
        let name = self.name_of(Symbol::Var(selection.kept[0].0));
        self.builder.temporary(&format!("{name}_chosen_in"))
    }

    pub(super) fn note_time(&mut self, branch: &sema::Stmt) -> Option<Stmt> {
        let selection =
            self.roles.folded_selections().find(|selection| selection.stmt.id == branch.id)?;
        Some(Expr::Name(self.time_of(selection)).set(self.use_symbol(Symbol::Iteration)))
    }

    /// The selection's test, for a candidate with these values of the kept variables.
    pub fn test_with(&mut self, selection: &Selection, values: &[Expr]) -> Lowered<Expr> {
        Node::Expr(selection.test).walk(&mut |node| {
            let Node::Expr(part) = node else { return true };
            let is_constant = self.program.constant_value(part).is_some();
            let kept = selection
                .candidate(part)
                .filter(|_| !is_constant)
                .and_then(|var| selection.kept.iter().position(|(other, _)| *other == var));
            self.substitutes.extend(kept.map(|at| (part.id, values[at].clone())));
            kept.is_none()
        });
        let test = self.expr(selection.test);
        self.substitutes.clear();
        test
    }
}
