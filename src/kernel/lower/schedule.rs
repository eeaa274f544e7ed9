//! Lowers a loop whose schedule shows: as one host thread's share, or as chunks that run in order.

use super::stmt::scoped_after;
use super::{Lowered, Lowerer, Symbol};
use crate::analysis::canonical::Canonical;
use crate::analysis::schedule::Schedule;
use crate::ir::BinaryOp;
use crate::kernel::ir::{Expr, Stmt, Ty};

impl Lowerer<'_, '_> {
    /// A thread that divides a loop by hand passes its own bounds, so its kernel is the usual one.
    pub fn follows_schedule(&self) -> bool {
        let sharing = &self.memory.sharing;
        sharing.keeps_order() && !matches!(sharing.schedule, Schedule::ByHand)
    }

    pub(super) fn scheduled_loop(
        &mut self,
        form: &Canonical,
        [thread, threads]: [Expr; 2],
        body: Vec<Stmt>,
    ) -> Lowered<Vec<Stmt>> {
        let stride = self.by_count(form, thread.clone())?;
        let number = || Expr::name(&stride.index);
        let is_share = self.memory.sharing.by_thread.is_some() && self.follows_schedule();
        let role = if is_share { "in_share" } else { "chunk" };
        let outer = self.builder.temporary(&format!("{}_{role}", self.nest.name(form.var)));
        let (at, end) = match is_share {
            true => (Expr::name(&outer), self.use_symbol(Symbol::Share("count"))),
            false => (number(), stride.end.clone()),
        };
        let mut inside = vec![self.start_counter(form, stride.value)?];
        if self.numbers_iterations() {
            inside.extend(self.number_iteration(number())?);
        }
        if self.has_last() {
            inside.push(self.note_last(at.plus(Expr::int(1)).op(BinaryOp::Lt, end.clone()), 0));
        }
        inside.extend(scoped_after(&inside, body));
        if is_share {
            let number = self.number_in_share(Expr::name(&outer));
            inside.insert(0, Stmt::declare(&stride.index, Ty::LONG, Some(number)));
            return Ok(vec![self.deal(&outer, [thread, threads], end, inside)]);
        }
        if self.memory.sharing.ordered_chunk.is_none() {
            let dealt = self.deal(&stride.index, [thread, threads], end, inside);
            return Ok(vec![Stmt::Block([stride.setup, vec![dealt]].concat())]);
        }
        let size = self.use_symbol(Symbol::Chunk);
        let next_chunk = Expr::name(&outer).plus(size.clone());
        let last = next_chunk.clone().op(BinaryOp::Lt, end.clone()).choose(next_chunk, end.clone());
        let chunk = Stmt::count(&stride.index, Expr::name(&outer), last, Expr::int(1), inside);
        let [first, step] = [thread, threads].map(|count| count.times(size.clone()));
        let chunks = Stmt::count(&outer, first, end, step, vec![chunk]);
        Ok(vec![Stmt::Block([stride.setup, vec![chunks]].concat())])
    }

    /// Deals the numbers below `end` to the threads: in turn, or in one run each if a reduction
    /// shows their order.
    pub fn deal(
        &mut self,
        number: &str,
        [thread, threads]: [Expr; 2],
        end: Expr,
        body: Vec<Stmt>,
    ) -> Stmt {
        if !self.roles.folds_in_order {
            return Stmt::count(number, thread, end, threads, body);
        }
        let [each, next] = ["run_length", "next_run"].map(|it| self.builder.temporary(it));
        let length = end.clone().plus(threads.clone()).op(BinaryOp::Sub, Expr::int(1));
        let first = thread.times(Expr::name(&each));
        let last = Expr::name(&next).op(BinaryOp::Lt, end.clone()).choose(Expr::name(&next), end);
        Stmt::Block(vec![
            Stmt::declare(&each, Ty::LONG, Some(length.op(BinaryOp::Div, threads))),
            Stmt::declare(&next, Ty::LONG, Some(first.clone().plus(Expr::name(&each)))),
            Stmt::count(number, first, last, Expr::int(1), body),
        ])
    }

    /// The number in the whole loop of a share's iteration.
    fn number_in_share(&mut self, at: Expr) -> Expr {
        let first = self.use_symbol(Symbol::Share("first"));
        if self.memory.sharing.schedule.chunk().is_none() {
            return first.plus(at);
        }
        let [chunk, period] = ["chunk", "period"].map(|it| self.use_symbol(Symbol::Share(it)));
        let rounds = at.clone().op(BinaryOp::Div, chunk.clone());
        first.plus(rounds.times(period)).plus(at.op(BinaryOp::Rem, chunk))
    }
}
