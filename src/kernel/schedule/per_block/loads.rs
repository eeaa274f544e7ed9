//! Finds the loads that a long phase can start for several iterations at once.

use itertools::Itertools;

use super::super::tiles::names_any;
use super::{BlockPlanner, Phase};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::declared_in;
use crate::analysis::idioms::{operands, same};
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::Access;
use crate::ir::{BinaryOp, Expr, ExprKind, Node, NodeId, Stmt, StmtKind};

/// A longer body hides its own waits, and a shorter loop gives no thread a whole batch.
const MOST_OPERATIONS: i128 = 60;
const LEAST_TRIPS: i128 = 128;

impl<'p> BlockPlanner<'_, 'p> {
    /// Each element, and the nodes that read it before an iteration stores anything. The iterations are
    /// independent, so no earlier one changes it.
    pub(super) fn early_loads(&self, phase: &Phase<'p>) -> Option<Vec<(&'p Expr, Vec<NodeId>)>> {
        let (mapper, &[stmt]) = (&self.mapper, &phase.levels[..]) else { return None };
        let (form, id) = (Canonical::of(stmt)?, self.trace.loop_of(stmt)?);
        let is_open = stmt.id == phase.stmt.id
            && phase.as_wavefront.is_none()
            && !form.body.jumps_out()
            && !self.may_stop(stmt)
            && (form.step.is_none() && form.counts_up_in_int(self.memory.nest.program))
            && self.trace[id]
                .trips
                .as_ref()
                .map(Poly::as_constant)?
                .is_none_or(|it| it >= LEAST_TRIPS)
            && self.trace.loops.iter().all(|it| it.outer != Some(id))
            && mapper.operations(Node::Stmt(form.body), None) <= MOST_OPERATIONS;
        let accesses = self
            .trace
            .accesses_of(stmt)
            .iter()
            .filter(|it| is_open && it.context.loops.contains(&id));
        let early = accesses.clone().take_while(|it| !it.writes).collect_vec();
        let mut changing = mapper.set_in([form.body]);
        changing.extend(declared_in(Node::Stmt(form.body)));
        let is_stepped = |it: &Access| {
            Node::Stmt(stmt).any_expr(|part| matches!(&part.kind, ExprKind::Step { target, .. } if target.id == it.expr.id))
        };
        let is_plain = |it: &&&Access<'p>| {
            let buffer = self.memory.buffer_of(&it.address.root).map(|at| &self.memory.buffers[at]);
            buffer.is_some_and(|it| it.copy.is_none())
                && it
                    .address
                    .root
                    .origin()
                    .is_none_or(|it| !self.memory.nest.program[it].is_volatile)
                && it.expr.ty.is_arithmetic()
                && mapper.is_plain_place(it, id)
                && Node::Stmt(form.body).any_expr(|part| part.id == it.expr.id)
                && !names_any(Node::Expr(it.expr), &changing)
                && !self.memory.hoists.nodes.contains_key(&it.expr.id)
                && !is_stepped(it)
        };
        let is_sure = |it: &&&Access| is_unconditional(form.body, it.expr);
        let is_outermost = |it: &&&Access| {
            !early.iter().any(|other| {
                other.expr.id != it.expr.id
                    && Node::Expr(other.expr).any_expr(|part| part.id == it.expr.id)
            })
        };
        let mut loads: Vec<(&Expr, Vec<NodeId>)> = Vec::new();
        for access in early.iter().filter(is_plain).filter(is_outermost) {
            let is_updated = accesses.clone().any(|it| it.writes && it.expr.id == access.expr.id);
            match loads.iter_mut().find(|it| same(it.0, access.expr) && !is_updated) {
                Some(known) => known.1.push(access.expr.id),
                None if is_sure(&access) => loads.push((access.expr, vec![access.expr.id])),
                None => {}
            }
        }
        (!loads.is_empty()).then_some(loads)
    }
}

/// Whether a body without jumps always evaluates `place`.
fn is_unconditional(code: &Stmt, place: &Expr) -> bool {
    fn reaches(expr: &Expr, place: &Expr) -> bool {
        use ExprKind::{Binary, Block, Conditional, Opaque};
        let may_skip =
            matches!(expr.kind, Conditional(..) | Binary(BinaryOp::And | BinaryOp::Or, ..));
        let is_closed = matches!(expr.kind, Block(_) | Opaque(..));
        let count = if may_skip { 1 } else { usize::from(!is_closed) * usize::MAX };
        expr.id == place.id || operands(expr).into_iter().take(count).any(|it| reaches(it, place))
    }
    if let StmtKind::Block(stmts) = &code.kind {
        stmts.iter().any(|it| is_unconditional(it, place))
    } else if let StmtKind::Expr(expr) | StmtKind::If { test: expr, .. } = &code.kind {
        reaches(expr, place)
    } else {
        code.as_assignment().is_some_and(|it| reaches(it.1, place))
    }
}
