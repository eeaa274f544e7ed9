//! Plans the log in which kernels leave `printf`, `exit` and failed assertions for the host.

use rustc_hash::FxHashSet;

use super::checks::DEFERRED;
use super::memory::Memory;
use super::nest::Nest;
use crate::analysis::library;
use crate::analysis::poly::{Op, Poly};
use crate::analysis::symbolic::LoopId;
use crate::ir::{Expr, FunctionId, Node, Program, Stmt, StmtKind};

/// A record starts with the iteration's number and the call's.
pub const HEADER: usize = 2;

/// How large the log can get.
#[derive(Default)]
pub struct LogSize {
    /// The records of calls after which the program goes on.
    pub ongoing: Poly,
    /// There are more of those, of which no bound is known.
    pub is_open: bool,
    /// The records that a thread may add as it stops.
    pub per_thread: usize,
    /// The values in a record; 0 if there is no log.
    pub width: usize,
}

impl LogSize {
    pub fn goes_on(&self) -> bool {
        self.is_open || !self.ongoing.is_zero()
    }
}

pub fn measure(nest: &Nest, memory: &Memory) -> LogSize {
    let last_words = last_words(nest);
    let per_thread = memory.roles.doubtful_starts(nest).len()
        + memory.atomics.values().filter(|it| it.may_tie).count();
    let width = if per_thread > 0 { HEADER } else { 0 };
    let mut size = LogSize { per_thread, width, ..LogSize::default() };
    for call in memory
        .trace
        .calls
        .iter()
        .filter(|call| DEFERRED.contains(&&*nest.program[call.function].name))
    {
        size.width = size.width.max(HEADER + call.args.len());
        if stops(nest.program, call.function) || last_words.contains(&call.expr.id) {
            size.per_thread += 1;
            continue;
        }
        let ends_loop = |id: &&LoopId| is_followed_by_break(memory.trace[**id].stmt, call.expr);
        let repeats = call.context.loops.len()
            - usize::from(call.context.loops.last().filter(ends_loop).is_some());
        let times =
            call.context.loops[..repeats].iter().try_fold(Poly::constant(1), |product, id| {
                let most = memory
                    .with_bounds(|bounds| bounds.highest(memory.trace[*id].trips.as_ref()?))?;
                Some(&product * &Poly::op(Op::Max, most, Poly::default()))
            });
        match times.filter(|_| !nest.all_code().any(Stmt::holds_named_label)) {
            Some(times) => size.ongoing = &size.ongoing + &times,
            None => size.is_open = true,
        }
    }
    size
}

pub fn stops(program: &Program, function: FunctionId) -> bool {
    library::may_end_program(&program[function])
}

pub fn as_call(stmt: &Stmt) -> Option<&Expr> {
    let StmtKind::Expr(expr) = &stmt.kind else { return None };
    Some(expr.without_casts()).filter(|expr| expr.as_call().is_some())
}

/// Whether `call` leads straight to a `break` out of `the_loop`.
fn is_followed_by_break(the_loop: &Stmt, call: &Expr) -> bool {
    let mut found = false;
    Node::Stmt(the_loop).walk(&mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        if let [before @ .., Stmt { kind: StmtKind::Break, .. }] = stmt.as_list() {
            found |= before.iter().rev().map_while(as_call).any(|each| each.id == call.id);
        }
        !matches!(stmt.kind, StmtKind::Switch { .. })
    });
    found
}

/// The calls that lead straight to an `exit`.
fn last_words(nest: &Nest) -> FxHashSet<crate::ir::NodeId> {
    let is_exit = |call: &Expr| {
        call.as_call().is_some_and(|(callee, _)| library::ends_program(&nest.program[callee]))
    };
    let mut found = FxHashSet::default();
    for code in nest.all_code() {
        Node::Stmt(code).each_stmt(|stmt| {
            let calls = stmt.as_list().iter().rev().map_while(as_call);
            if calls.clone().next().is_some_and(is_exit) {
                found.extend(calls.map(|call| call.id));
            }
        });
    }
    found
}
