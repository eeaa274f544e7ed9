//! Where the data decides how long an inner loop runs, as in a random walk, a warp takes as long as its
//! slowest lane. Lanes that start their next iteration at once take the mean.
//!
//! The recipe: inline the calls that lead to the loop, and refill, in as many blocks as run at once.

use itertools::Itertools;

use super::cost::{Faster, GUESSED_STEPS, TINY_TRIPS, device};
use super::tiles::{MOST_TRIPS, names_any};
use super::{Mapper, Mapping, Recipe};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{BinaryOp, Expr, ExprKind, Node, Stmt, StmtKind};
use crate::kernel::ir::Axis;
use crate::kernel::plan::Threads;
use crate::passes::device::LARGEST_BLOCK;
use crate::passes::device::inline::inline_up_to;
use crate::passes::device::refill::{Refill, refill};

/// A round has about this many operations, so that the vote after it costs little.
const ROUND: i128 = 400;
const MOST_STEPS: i128 = 16;
/// The operations of dealing out an iteration.
const DEALING: i128 = 30;
/// A step with fewer that reads memory mostly waits for it, and gains from lanes that stay together.
const HEAVY_STEP: i128 = 40;
const LEAST_ITERATIONS: i128 = 1024;

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_refills(&self, plain: &Mapping<'p>) -> Option<Mapping<'p>> {
        let (trace, loops) = (self.memory.trace, self.spread_box(plain)?);
        let (last, body) = (*loops.last()?, Canonical::of(loops.last()?)?.body);
        let id = self.uneven_loop(trace.loop_of(last)?)?;
        let (inner, step) = (trace[id].stmt, self.step_cost(id));
        let rest = self.operations(Node::Stmt(body), Some(inner.id));
        let around = self.loops_around(id).take_while(|it| trace[*it].stmt.id != last.id);
        let rest = around.fold(rest, |rest, it| rest / self.guessed_trips(trace[it].stmt));
        // A loop that tries an atomic update again mostly runs once.
        let retries = self.memory.atomics.values().any(|it| it.is_lock_free);
        (step * GUESSED_STEPS >= rest && !retries).then_some(())?;

        let mut mapping = self.unmapped();
        let steps = (ROUND / step).clamp(1, MOST_STEPS);
        let fastest_first =
            loops.iter().sorted_by_key(|it| plain.axes.get(&it.id).copied().unwrap_or(Axis::Z));
        let plan = Refill {
            loops: &fastest_first.map(|it| it.id).collect_vec(),
            inner: inner.id,
            steps,
            patience: (device::WARP * (rest + DEALING) / (steps * step)).clamp(1, 1 << 10),
            has_address: &|var| self.nest.facts.pointers.is_address_taken(var),
        };
        inline_up_to(&mut mapping.kernel, inner.id, &trace.unordered.keys().copied().collect())?;
        refill(&mut mapping.kernel, &plan)?;

        let trips: Vec<_> = loops.iter().map(|it| self.trips_of(it)).collect::<Option<_>>()?;
        let count = trips.iter().fold(Poly::constant(1), |all, it| &all * *it);
        let mut needs = vec![&count + -LEAST_ITERATIONS];
        if trips.len() > 1 {
            needs.extend(trips.iter().map(|it| *it + -1).chain([&-&count + MOST_TRIPS]));
        }
        let mapping = Mapping {
            recipe: Recipe::Refill,
            threads: vec![Threads { axis: Axis::X, count, is_conditional: false }],
            group: Some([LARGEST_BLOCK, 1]),
            faster: if self.is_irregular(id, step) { Faster::Likely } else { Faster::Possibly },
            description: format!("{}, idle lanes refilled", plain.description),
            requirements: plain.requirements.clone(),
            axes: plain.axes.clone(),
            ..mapping
        };
        mapping.needing(needs)
    }

    /// The spread loops, outermost first, if they run over a box with only leads between them.
    fn spread_box(&self, plain: &Mapping) -> Option<Vec<&'p Stmt>> {
        let outer = self.nest.outer();
        let (mut loops, mut leads) = (vec![outer], Vec::new());
        while loops.len() < plain.axes.len() {
            let (last, before) =
                Canonical::of(loops.last()?)?.body.unwrapped().as_list().split_last()?;
            leads.extend(before);
            loops.push(last.unwrapped());
        }
        let is_box =
            loops.iter().all(|it| plain.axes.contains_key(&it.id) && self.has_fixed_stride(it));
        (is_box && (leads.is_empty() || self.are_leads(&leads, outer, &loops))).then_some(loops)
    }

    /// Whether it counts in constant steps, up or down, and the same way throughout the nest.
    fn has_fixed_stride(&self, stmt: &Stmt) -> bool {
        let (program, varying) = (self.nest.program, self.set_in([self.nest.outer()]));
        Canonical::of(stmt).is_some_and(|form| {
            form.constant_step(program).is_some_and(|it| it != 0 && (it > 0) == form.ascends())
                && program[form.var].ty.is_integer()
                && self.trips_of(stmt).is_some()
                && !form.header_exprs().any(|it| names_any(Node::Expr(it), &varying))
        })
    }

    pub(super) fn loops_around(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.memory.trace[id].outer, |id| self.memory.trace[*id].outer)
    }

    /// Of the outermost loops in `within` whose length depends on data, that with the longest step.
    fn uneven_loop(&self, within: LoopId) -> Option<LoopId> {
        let trace = self.memory.trace;
        let is_uneven = |id: &LoopId| match &trace[*id].trips {
            Some(trips) if trips.as_constant().is_some_and(|it| it <= TINY_TRIPS) => false,
            Some(trips) => {
                !trace[*id].completes || trips.mentions(&|it| matches!(it, Atom::Unknown(_)))
            }
            None => !self.runs_once(trace[*id].stmt),
        };
        let is_outermost = |id: &LoopId| {
            self.loops_around(*id).contains(&within)
                && !self.loops_around(*id).any(|it| is_uneven(&it))
        };
        trace.loop_ids().filter(is_uneven).filter(is_outermost).max_by_key(|id| self.step_cost(*id))
    }

    /// As the `do ... while (0)` of a macro does.
    fn runs_once(&self, stmt: &Stmt) -> bool {
        matches!(&stmt.kind, StmtKind::DoWhile { test, .. } if self.nest.program.fixed_truth(test) == Some(false))
    }

    fn step_cost(&self, id: LoopId) -> i128 {
        let stmt = self.memory.trace[id].stmt;
        (self.operations(Node::Stmt(stmt), None) / self.guessed_trips(stmt)).max(1)
    }

    /// Whether neighbouring iterations are likely to differ in length. Those that only compute on their
    /// counters with real numbers, as the pixels of a fractal do, are mostly alike.
    fn is_irregular(&self, id: LoopId, step: i128) -> bool {
        use BinaryOp::{BitXor, Div, Mul, Rem, Shr};
        let scrambles = |it: &Expr| {
            let (ExprKind::Binary(op, ..) | ExprKind::Update { op, .. }) = it.kind else {
                return false;
            };
            it.ty.is_integer() && matches!(op, Mul | Div | Rem | BitXor | Shr)
        };
        let stmt = Node::Stmt(self.memory.trace[id].stmt);
        let is_scrambled = crate::passes::any_reached(
            self.nest.program,
            stmt,
            &|node| matches!(node, Node::Expr(it) if scrambles(it)),
        );
        let is_own_load = |it: &&Access| {
            let is_memory = self.memory.buffer_of(&it.address.root).is_some();
            is_memory && !it.writes && !it.exclusive && it.address.mentions(&Atom::varies)
        };
        let loads = self.memory.trace.accesses.iter().filter(is_own_load);
        let (inside, outside): (Vec<_>, Vec<_>) =
            loads.partition(|it| it.context.loops.contains(&id));
        let draws = self.nest.site.form.is_some_and(|it| it.get().seed.is_some());
        (is_scrambled || draws || !outside.is_empty()) && (inside.is_empty() || step >= HEAVY_STEP)
    }
}
