//! The sets of threads that can work together, and what they can ask one another.

use super::{Axis, Builtin, Kernel, Term};
use crate::ir::*;

/// A bit for each of up to 32 threads.
pub(super) const BITS: Type = Type::Int(IntType { bytes: 4, signed: false });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The threads along x, which lie in one warp.
    Lanes,
    /// It is one thread on a device without warps.
    Warp,
    Block,
    /// A block that has the most threads on any GPU, so that their number is a constant.
    FullBlock,
}

impl<'p> Kernel<'p> {
    /// A thread's number in a scope, and how many that has.
    pub fn place_in(&mut self, scope: Scope) -> [Term<'p>; 2] {
        let [thread, threads] = match scope {
            Scope::Lanes => [Builtin::Thread(Axis::X), Builtin::Threads(Axis::X)],
            Scope::Warp => [Builtin::ThreadInBlock, Builtin::WarpLanes],
            Scope::Block => [Builtin::ThreadInBlock, Builtin::BlockThreads],
            Scope::FullBlock => [Builtin::ThreadInBlock, Builtin::FullBlockThreads],
        }
        .map(|it| self.number(it));
        [if scope == Scope::Warp { thread & (&threads - 1) } else { thread }, threads]
    }

    /// The lanes for which a test holds. The whole warp must ask together.
    pub(super) fn vote(&mut self, test: Term<'p>) -> Term<'p> {
        self.call(Builtin::Vote, vec![test], BITS)
    }

    pub(super) fn count_bits(&mut self, bits: Term<'p>) -> Term<'p> {
        self.call(Builtin::CountBits, vec![bits], Type::INT)
    }

    /// A loop over the bits that are set in a word. `body` is given the place of each.
    pub(super) fn each_bit(
        &mut self,
        bits: Term<'p>,
        body: impl FnOnce(Term<'p>) -> Vec<Stmt>,
    ) -> Stmt {
        let var = self.temporary("left", BITS);
        let (build, left) = (self.build, self.var(var));
        let lowest = self.count_bits(left.complement() & (&left - 1));
        let (lowest, of_lowest) = self.define("lowest", lowest);
        build.stmt(StmtKind::For(Box::new(For {
            init: build.declare(var, Some(bits.expr)),
            test: Some(left.op(BinaryOp::Ne, 0).expr),
            next: Some(left.update(BinaryOp::BitAnd, &left - 1).expr),
            body: build.block([vec![of_lowest], body(lowest)].concat()),
        })))
    }
}

/// The word in which only this bit is set.
pub(super) fn bit<'p>(place: &Term<'p>) -> Term<'p> {
    let build = place.build;
    let (one, by) = (Box::new(build.expr(ExprKind::Int(1), BITS)), Box::new(place.expr.clone()));
    Term { build, expr: build.expr(ExprKind::Binary(BinaryOp::Shl, one, by), BITS) }
}
