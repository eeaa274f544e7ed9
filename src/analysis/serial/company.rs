//! Works out, over all chains of calls, who runs each host loop and what other threads then do.

use rustc_hash::{FxHashMap, FxHashSet};

use super::barriers::{ends_in_barrier, is_quiet_after, is_quiet_inside};
use super::bulk;
use super::kernels::Kernels;
use super::touched::with_callees;
use crate::analysis::facts::Facts;
use crate::analysis::sites::{Method, Serial};
use crate::ir::{Construct, FunctionId, LeafKind, Node, NodeId, Stmt, StmtKind};

/// In ascending order of difficulty.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Runner {
    /// The only thread.
    Alone,
    /// One thread, whose team waits at a barrier.
    Awaited,
    /// Every thread of the only team.
    Team,
    /// Any other threads, or a host loop that would pay for a launcher in each iteration.
    Busy,
}

/// The most difficult runner of each host loop.
pub struct Company(FxHashMap<NodeId, Runner>);

/// What is known at a statement.
#[derive(Clone, Copy)]
struct Place {
    runner: Runner,
    is_quiet: bool,
    /// A barrier comes directly after it.
    is_awaited: bool,
}

struct Walker<'a, 'p> {
    facts: &'a Facts<'p>,
    kernels: &'a Kernels,
    pending: Vec<(FunctionId, Runner)>,
    loops: FxHashMap<NodeId, Runner>,
}

impl Company {
    /// It covers the loops of `functions`.
    pub fn new(
        facts: &Facts,
        kernels: &Kernels,
        functions: impl Iterator<Item = FunctionId>,
    ) -> Company {
        let relevant = with_all_callers(facts, functions.collect());
        let pending = relevant.iter().filter_map(|&id| Some((id, from_outside(facts, id)?)));
        let (pending, loops) = (pending.collect(), FxHashMap::default());
        let (mut walker, mut seen) =
            (Walker { facts, kernels, pending, loops }, FxHashSet::default());
        while let Some((id, runner)) = walker.pending.pop() {
            if let Some(definition) = &facts.program[id].definition
                && relevant.contains(&id)
                && seen.insert((id, runner))
            {
                walker.statement(&definition.body, Place::of(runner));
            }
        }
        Company(walker.loops)
    }

    /// `None` if the loop must stay as it is.
    pub fn of(&self, stmt: &Stmt) -> Option<Serial> {
        let runner = *self.0.get(&stmt.id)?;
        (runner <= Runner::Awaited)
            .then_some(Serial { team_waits: runner == Runner::Awaited, method: Method::Parallel })
    }
}

fn with_all_callers(facts: &Facts, mut pending: Vec<FunctionId>) -> FxHashSet<FunctionId> {
    let mut all = FxHashSet::default();
    while let Some(id) = pending.pop() {
        pending.extend(if all.insert(id) { facts.calls.callers(id) } else { &[] });
    }
    all
}

/// Who runs a function other than through the program's own calls.
fn from_outside(facts: &Facts, id: FunctionId) -> Option<Runner> {
    if facts.calls.is_deferred(id) || facts.program[id].is_destructor {
        return Some(Runner::Busy);
    }
    (facts.calls.is_exposed(id) || facts.calls.callers(id).is_empty()).then_some(Runner::Alone)
}

impl Place {
    fn of(runner: Runner) -> Place {
        Place { runner, is_quiet: false, is_awaited: false }
    }
}

impl<'p> Walker<'_, 'p> {
    fn statement(&mut self, stmt: &'p Stmt, place: Place) {
        let mut inner = Place::of(place.runner);
        if let StmtKind::Block(stmts) = &stmt.kind {
            return self.block(stmts, place);
        }
        if matches!(&stmt.kind, StmtKind::Expr(it) if it.written_place().is_some()) {
            let known = self.loops.entry(stmt.id).or_insert(place.runner);
            *known = place.runner.max(*known);
        }
        if self.kernels.is_launched(stmt) {
            inner.runner = Runner::Busy;
        } else if self.kernels.is_host_loop(stmt)
            || bulk::call_in(self.facts.program, stmt).is_some()
        {
            let known = self.loops.entry(stmt.id).or_insert(place.runner);
            (*known, inner.runner) = (place.runner.max(*known), Runner::Busy);
        } else if let Some(construct) = stmt.as_construct() {
            inner = self.inside(construct, place);
        } else {
            inner.is_quiet = place.is_quiet && is_quiet_inside(stmt);
        }
        Node::Stmt(stmt).each_child(&mut |child| match child {
            Node::Stmt(part) => self.statement(part, inner),
            Node::Expr(_) if stmt.as_construct().is_some() => self.calls(child, Runner::Busy),
            Node::Expr(_) => self.calls(child, inner.runner),
        });
    }

    fn block(&mut self, stmts: &'p [Stmt], place: Place) {
        let is_barrier = |it: &Stmt| it.as_construct().is_some_and(|it| it.has(LeafKind::Barrier));
        let mut is_quiet = place.is_quiet;
        for (at, stmt) in stmts.iter().enumerate() {
            let is_awaited = stmts.get(at + 1).map_or(place.is_awaited, is_barrier);
            self.statement(stmt, Place { is_quiet, is_awaited, ..place });
            is_quiet = place.runner == Runner::Team && is_quiet_after(stmt, is_quiet);
        }
    }

    fn inside(&self, construct: &'p Construct, place: Place) -> Place {
        let enter = |place: Place, kind| match (kind, place.runner) {
            _ if construct.problem.is_some() => Place::of(Runner::Busy),
            (LeafKind::Parallel, Runner::Alone) => {
                Place { runner: Runner::Team, is_quiet: true, is_awaited: true }
            }
            (LeafKind::Single | LeafKind::Master | LeafKind::Masked, runner) => {
                let is_awaited = place.is_awaited || ends_in_barrier(construct);
                Place::of(match runner {
                    Runner::Alone if construct.clauses().next().is_none() => Runner::Alone,
                    Runner::Team if place.is_quiet && is_awaited && !self.has_tasks(construct) => {
                        Runner::Awaited
                    }
                    Runner::Alone | Runner::Awaited | Runner::Team | Runner::Busy => Runner::Busy,
                })
            }
            _ => Place::of(Runner::Busy),
        };
        construct.leaves.iter().map(|leaf| leaf.kind).fold(place, enter)
    }

    /// Threads that wait at a barrier would run them.
    fn has_tasks(&self, construct: &'p Construct) -> bool {
        let is_task = |it: &Construct| it.has(LeafKind::Task) || it.has(LeafKind::Taskloop);
        let mut found = false;
        for code in construct.body.iter().flat_map(|body| with_callees(self.facts, body)) {
            Node::Stmt(code).each_stmt(|stmt| found |= stmt.as_construct().is_some_and(is_task));
        }
        found
    }

    fn calls(&mut self, code: Node<'p>, runner: Runner) {
        let calls = &self.facts.calls;
        code.each_expr(|expr| {
            self.pending.extend(calls.targets(expr).iter().map(|&callee| (callee, runner)));
            self.pending.extend(calls.callbacks(expr).iter().map(|&callee| (callee, Runner::Busy)));
        });
    }
}
