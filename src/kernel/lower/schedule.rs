//! Lowers a loop whose schedule shows: as one host thread's share, or as chunks that run in order.

use super::stmt::scoped_after;
use super::{Lowered, Lowerer, Symbol};
use crate::analysis::canonical::Canonical;
use crate::analysis::schedule::Schedule;
use crate::ir::BinaryOp;
use crate::kernel::ir::{Expr, Stmt, Ty};

/// The iterations of the directive's loops, numbered from 0 as its schedule has them.
struct Numbered {
    /// What `end` needs, and with collapsed loops `counters` too.
    setup: Vec<Stmt>,
    index: String,
    end: Expr,
    /// Sets the loops' counters from the number.
    counters: Vec<Stmt>,
}

impl Lowerer<'_, '_> {
    /// A thread that divides a loop by hand passes its own bounds, so its kernel is the usual one.
    pub fn follows_schedule(&self) -> bool {
        let sharing = &self.memory.sharing;
        (sharing.by_thread.is_some() || sharing.ordered_chunk.is_some())
            && !matches!(sharing.schedule, Schedule::ByHand)
    }

    /// `body` is that of the innermost loop that the schedule numbers.
    pub(super) fn scheduled_loop(
        &mut self,
        outermost: &Canonical,
        [thread, threads]: [Expr; 2],
        body: Vec<Stmt>,
    ) -> Lowered<Vec<Stmt>> {
        let collapsed =
            self.nest.loops.iter().map(|(_, form)| *form).take(self.memory.scheduled_depth());
        let loops: Vec<_> = [*outermost].into_iter().chain(collapsed.skip(1)).collect();
        let all = self.numbered(&loops)?;
        let is_share = self.memory.sharing.by_thread.is_some() && self.follows_schedule();
        let outer = self.counter_named(if is_share { "in_share" } else { "chunk" });
        let inside = self.iteration(&all, is_share.then_some(&outer), body)?;
        if is_share {
            let count = self.use_symbol(Symbol::Share("count"));
            let dealt = self.deal(&outer, [thread, threads], count, inside);
            return Ok([self.setup_of_share(all), vec![dealt]].concat());
        }
        if self.memory.sharing.ordered_chunk.is_none() {
            let dealt = self.deal(&all.index, [thread, threads], all.end, inside);
            return Ok(vec![Stmt::Block([all.setup, vec![dealt]].concat())]);
        }
        let size = self.use_symbol(Symbol::Chunk);
        let last = at_most(Expr::name(&outer).plus(size.clone()), all.end.clone());
        let chunk = Stmt::count(&all.index, Expr::name(&outer), last, Expr::int(1), inside);
        let [first, step] = [thread, threads].map(|count| count.times(size.clone()));
        let chunks = Stmt::count(&outer, first, all.end, step, vec![chunk]);
        Ok(vec![Stmt::Block([all.setup, vec![chunks]].concat())])
    }

    /// The iterations of one of so many equal parts, in order. If `is_whole` holds, the first part has all.
    pub fn part_of_loop(
        &mut self,
        body: &crate::ir::Stmt,
        [part, parts]: [&str; 2],
        is_whole: Option<Expr>,
    ) -> Lowered<Vec<Stmt>> {
        let (body, all) = (self.block(body)?, self.numbered(&[self.nest.loops[0].1])?);
        let in_share = self.follows_schedule().then(|| self.counter_named("in_share"));
        let inside = self.iteration(&all, in_share.as_ref(), body)?;
        let (at, count, setup) = match in_share {
            Some(at) => (at, self.use_symbol(Symbol::Share("count")), self.setup_of_share(all)),
            None => (all.index, all.end, all.setup),
        };
        let [length, end] = ["part_length", "part_end"].map(|wish| self.builder.temporary(wish));
        let even = count.clone().op(BinaryOp::Div, Expr::name(parts)).plus(Expr::int(1));
        let each = is_whole.map_or(even.clone(), |it| it.choose(count.clone(), even));
        let first = Expr::name(part).times(Expr::name(&length));
        let last = at_most(first.clone().plus(Expr::name(&length)), count);
        let own = vec![
            Stmt::declare(&length, Ty::LONG, Some(each)),
            Stmt::declare(&end, Ty::LONG, Some(last)),
            Stmt::count(&at, first, Expr::Name(end), Expr::int(1), inside),
        ];
        Ok([setup, own].concat())
    }

    fn counter_named(&mut self, role: &str) -> String {
        self.builder.temporary(&format!("{}_{role}", self.nest.name(self.nest.loops[0].1.var)))
    }

    fn numbered(&mut self, loops: &[Canonical]) -> Lowered<Numbered> {
        let (mut setup, mut counters) = (Vec::new(), Vec::new());
        let mut index = self.builder.temporary("collapsed_number");
        let mut inner = Expr::int(1);
        for form in loops.iter().rev() {
            let stride = self.by_count(form, Expr::int(0))?;
            counters.insert(0, self.start_counter(form, stride.value)?);
            if loops.len() == 1 {
                index = stride.index;
            } else {
                let steps = match inner {
                    Expr::Int(..) => Expr::name(&index),
                    _ => Expr::name(&index).op(BinaryOp::Div, inner.clone()),
                };
                let number = steps.op(BinaryOp::Rem, stride.end.clone());
                counters.insert(0, Stmt::declare(&stride.index, Ty::LONG, Some(number)));
            }
            setup.extend(stride.setup);
            inner = stride.end.times(inner);
        }
        Ok(Numbered { setup, index, end: inner, counters })
    }

    fn setup_of_share(&self, all: Numbered) -> Vec<Stmt> {
        let is_needed = self.memory.scheduled_depth() > 1 || self.ends_with_whole_loop();
        if is_needed { all.setup } else { Vec::new() }
    }

    /// One iteration, which has the number `all.index`, or else this one in its thread's share.
    fn iteration(
        &mut self,
        all: &Numbered,
        in_share: Option<&String>,
        body: Vec<Stmt>,
    ) -> Lowered<Vec<Stmt>> {
        let mut inside = all.counters.clone();
        if self.numbers_iterations() {
            inside.extend(self.number_iteration(Expr::name(&all.index))?);
        }
        if self.has_last() {
            let (at, end) = match in_share.filter(|_| !self.ends_with_whole_loop()) {
                Some(at) => (at, self.use_symbol(Symbol::Share("count"))),
                None => (&all.index, all.end.clone()),
            };
            inside.push(self.note_last(Expr::name(at).plus(Expr::int(1)).op(BinaryOp::Lt, end), 0));
        }
        inside.extend(scoped_after(&inside, body));
        if let Some(at) = in_share {
            let number = self.number_in_share(Expr::name(at));
            inside.insert(0, Stmt::declare(&all.index, Ty::LONG, Some(number)));
        }
        Ok(inside)
    }

    /// Under chunks, the share that runs last need not hold the last iteration.
    fn ends_with_whole_loop(&self) -> bool {
        self.memory.sharing.is_cyclic() && self.memory.last_values_are_shared() == Some(true)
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
        if !self.memory.sharing.is_cyclic() {
            return first.plus(at);
        }
        let [chunk, period] = ["chunk", "period"].map(|it| self.use_symbol(Symbol::Share(it)));
        let rounds = at.clone().op(BinaryOp::Div, chunk.clone());
        first.plus(rounds.times(period)).plus(at.op(BinaryOp::Rem, chunk))
    }
}

fn at_most(value: Expr, limit: Expr) -> Expr {
    value.clone().op(BinaryOp::Lt, limit.clone()).choose(value, limit)
}
