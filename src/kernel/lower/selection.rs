//! Lowers the choice of a best element. Each thread notes the iteration in which it last chose, so
//! that ties between threads go the way that they would in the serial loop.

use itertools::Itertools;

use super::{Lowered, Lowerer, Symbol};
use crate::analysis::selection::Selection;
use crate::ir::{self as sema, BinaryOp, ExprKind, Node};
use crate::kernel::ir::{Expr, Stmt, Ty};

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

    /// Lets an assignment note its iteration, if its variable keeps the latest value.
    pub(super) fn timed(&mut self, write: &sema::Expr, lowered: Expr) -> Expr {
        let var = write.written_place().and_then(sema::Expr::as_var);
        let is_latest =
            |each: &&Selection| each.tests.is_empty() && var.is_some_and(|var| each.keeps(var));
        let Some(selection) = self.roles.folded_selections().find(is_latest) else {
            return lowered;
        };
        let note =
            Expr::Name(self.time_of(selection)).assign(None, self.use_symbol(Symbol::Iteration));
        Expr::Comma(Box::new(note), Box::new(lowered))
    }

    /// The selection's test, for a candidate with these values of the kept variables.
    pub fn test_with(&mut self, selection: &Selection, values: &[Expr]) -> Lowered<Expr> {
        for test in &selection.tests {
            Node::Expr(test).walk(&mut |node| {
                let Node::Expr(part) = node else { return true };
                let place = selection
                    .candidate(part)
                    .filter(|_| self.program.constant_value(part).is_none());
                let value = place.and_then(|place| self.place_among(selection, place, values));
                let value = match (place, &part.ty) {
                    (Some(place), sema::Type::Int(int)) if place.ty != part.ty => {
                        value.map(|it| it.cast(Ty::Int(*int)))
                    }
                    _ => value,
                };
                self.substitutes.extend(value.map(|value| (part.id, value)));
                place.is_none()
            });
        }
        let tests: Lowered<Vec<_>> =
            selection.tests.iter().map(|test| self.expr(test)).try_collect();
        self.substitutes.clear();
        Ok(tests?.into_iter().reduce(|a, b| a.op(BinaryOp::And, b)).unwrap_or(Expr::int(1)))
    }

    fn place_among(
        &mut self,
        selection: &Selection,
        place: &sema::Expr,
        values: &[Expr],
    ) -> Option<Expr> {
        if let ExprKind::Member { base, record, field } = &place.kind {
            let base = self.place_among(selection, base, values)?;
            return Some(Expr::Member(Box::new(base), self.field_name(*record, *field)));
        }
        let at = selection.kept.iter().position(|(var, _)| Some(*var) == place.as_var())?;
        Some(values[at].clone())
    }
}
