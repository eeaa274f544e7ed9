//! What recipes know of a device, and how they weigh code. The part of the cost model that needs the
//! real device and sizes is `runtime/core/launch/model.c`.

use super::Mapper;
use crate::analysis::symbolic::LoopId;
use crate::ir::{BinaryOp, ExprKind, Node, NodeId, Stmt};

/// What every device is taken to have.
pub mod device {
    /// OpenCL promises this much shared memory.
    pub const GROUP_BYTES: i128 = 32 * 1024;
    pub const WARP: i128 = 32;
    /// Accesses that lie at most this many bytes apart in adjacent threads count as coalesced.
    pub const NEAR_BYTES: i128 = 16;
    /// From so many points on, threads that take several each still fill it.
    pub const POINTS_TO_FILL: i128 = 1 << 20;
}

/// A loop this short is better unrolled in one thread.
pub const TINY_TRIPS: i128 = 12;
/// Stands in for the trips of an inner loop that only the data decides.
pub const GUESSED_STEPS: i128 = 16;
const LIBRARY_CALL: i128 = 20;
const DIVISION: i128 = 8;

/// How a tuned kernel compares with those before it. Where that is not sure, the runtime times them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Faster {
    Surely,
    Likely,
    Possibly,
}

impl Mapper<'_, '_> {
    /// About how many instructions code takes, with its callees but without the loop `apart`.
    pub(super) fn operations(&self, code: Node, no_alias: Option<NodeId>) -> i128 {
        let program = self.nest.program;
        let (mut own, mut times) = (0, 1);
        match code {
            _ if Some(code.id()) == no_alias => return 0,
            Node::Stmt(stmt) if stmt.is_loop() => times = self.guessed_trips(stmt),
            Node::Stmt(_) => {}
            Node::Expr(expr) => {
                if let Some((callee, _)) = expr.as_call() {
                    let body = program[callee].definition.as_ref().map(|it| Node::Stmt(&it.body));
                    own = body.map_or(LIBRARY_CALL, |it| self.operations(it, no_alias));
                } else if let ExprKind::Binary(op, ..) | ExprKind::Update { op, .. } = expr.kind {
                    own = if matches!(op, BinaryOp::Div | BinaryOp::Rem) { DIVISION } else { 1 };
                } else if expr.is_in_memory() {
                    own = 1;
                }
            }
        }
        code.each_child(&mut |child| own += self.operations(child, no_alias));
        (own * times).min(1 << 40)
    }

    pub(super) fn guessed_trips(&self, stmt: &Stmt) -> i128 {
        let known = |id: LoopId| self.memory.trace[id].trips.as_ref()?.as_constant();
        self.memory.trace.loop_of(stmt).and_then(known).unwrap_or(GUESSED_STEPS).clamp(1, 1 << 20)
    }
}
