//! Finds arrays that a loop sets in full although its writes are not sure, so that they need no
//! upload: the conditions are the same in all iterations, the only way out ends the program, or both arms
//! of an `if` set the element.

use itertools::Itertools;

use super::Memory;
use crate::analysis::bounds::Bounds;
use crate::analysis::footprint::{self, Mode, Usage};
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Access, Comparison};
use crate::ir::{BinaryOp, Node, Stmt, StmtKind};

impl Memory<'_, '_> {
    /// `None` unless each arm of an `if` starts its `accesses` by setting the same element.
    pub(super) fn overwrites_in_both_arms(
        &self,
        accesses: &[&Access],
        bounds: &Bounds,
    ) -> Option<Vec<Usage>> {
        let is_plain = |it: &&&Access| {
            it.writes && it.exact && it.context.sure_in_branch && it.context.branches.len() == 1
        };
        let (first, mut other) = (accesses.first().filter(is_plain)?, None);
        let lies_in =
            |arm: &Stmt, access: &Access| Node::Stmt(arm).any_expr(|it| it.id == access.expr.id);
        Node::Stmt(self.nest.outer()).each_stmt(|stmt| {
            if let StmtKind::If { then, otherwise: Some(otherwise), .. } = &stmt.kind
                && lies_in(then, first)
            {
                other = other.or(accesses.iter().find(|it| lies_in(otherwise, it)));
            }
        });
        let other = other.filter(is_plain).filter(|_| !self.trace.may_end)?;
        let (own, theirs) = (&first.context.loops, &other.context.loops);
        (first.address == other.address && first.bytes == other.bytes && own == theirs)
            .then_some(())?;
        let mut sure = (*first).clone();
        sure.context.sure = true;
        Some(footprint::usages(&[&[&sure], &accesses[1..]].concat(), bounds))
    }

    /// `None` unless `accesses`, which share a root, are all such writes under one condition.
    pub(super) fn overwrites(&self, accesses: &[&Access], bounds: &Bounds) -> Option<Vec<Usage>> {
        let is_plain = |it: &&Access| it.writes && it.exact && it.context.sure_in_branch;
        let facts = self.nest.facts;
        let is_seen = |it: &&Access| facts.may_be_read_at_exit(&facts.pointers.objects_of(it.expr));
        if !accesses.iter().all(is_plain) || (self.trace.may_end && accesses.iter().any(is_seen)) {
            return None;
        }
        let branches = accesses.iter().map(|it| &it.context.branches).all_equal_value().ok()?;
        let mut conditions = Vec::new();
        for &at in branches {
            for comparison in self.trace.branches[at as usize].as_ref()? {
                conditions.push(positive_if(comparison).filter(|it| bounds.is_fixed(it))?);
            }
        }
        let mut sure = accesses.iter().map(|&access| access.clone()).collect_vec();
        sure.iter_mut().for_each(|access| access.context.sure = true);
        let mut usages = footprint::usages(&sure.iter().collect_vec(), bounds);
        for usage in &mut usages {
            let range = usage.range.as_mut().filter(|_| usage.mode == Mode::Overwrite)?;
            range.requires.extend(conditions.iter().cloned());
            // The check that ends the program may be one of the array's length.
            range.sure = !self.trace.may_end;
        }
        Some(usages)
    }
}

/// A number that is positive exactly when the comparison comes out as noted.
fn positive_if(comparison: &Comparison) -> Option<Poly> {
    let Comparison { difference, relation, outcome, is_signed } = comparison;
    let is_above = matches!(relation, BinaryOp::Gt | BinaryOp::Ge);
    (*is_signed && (is_above || matches!(relation, BinaryOp::Lt | BinaryOp::Le))).then_some(())?;
    let includes_zero = matches!(relation, BinaryOp::Ge | BinaryOp::Le);
    let if_true = &(difference * if is_above { 1 } else { -1 }) + i128::from(includes_zero);
    Some(if *outcome { if_true } else { &-&if_true + 1 })
}
