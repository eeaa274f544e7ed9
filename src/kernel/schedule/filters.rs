//! Where a window slides along a row, each thread takes a run of adjacent points, which read mostly the
//! same. Its length is odd, so that the threads of a warp meet in no bank of the cache.
//!
//! The recipe: split the loop on x, and unroll a small window whole. For a window of any other size, jam
//! the run's points into its loops, and unroll the innermost in stretches.

use itertools::Itertools;

use super::cost::Faster;
use super::cost::device::POINTS_TO_FILL;
use super::windows::{MOST_ACCESSES, Window};
use super::{Level, Mapper, Mapping, Recipe};
use crate::analysis::canonical::Canonical;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{BinaryOp, Stmt, StmtKind};
use crate::kernel::ir::Axis;
use crate::kernel::roles::Role;
use crate::passes::device::jam::jam_cells;
use crate::passes::device::split::{Shape, Split, Tail, split};

/// With fewer, a filter is bound by memory as it is.
const LEAST_TAPS: i128 = 5;
/// The taps of a long window that are unrolled together, and then those of what is left.
const STRETCHES: [(i128, &str); 2] = [(16, "tap"), (4, "last_tap")];
const LEAST_RUNS: i128 = 32;

impl<'p> Mapper<'_, 'p> {
    pub(super) fn as_small_filter(
        &self,
        levels: &[Level<'p>],
        plain: &Mapping<'p>,
    ) -> Option<Mapping<'p>> {
        let point = self.filter_point(levels, plain)?;
        let (window, values) =
            (self.window_in(point).filter(Window::is_constant)?, self.values_of(point));
        let looped = window.loops.iter().filter(|it| self.slides(it.0, point)).map(|it| it.1);
        let pays = looped.chain(self.spelled_out_taps(point, &values)).max() >= Some(LEAST_TAPS)
            && window.accesses(&values) <= MOST_ACCESSES;
        let (mut mapping, run) = pays.then(|| self.in_runs(plain, point, Vec::new()))??;
        self.unroll_window(&mut mapping.kernel, &run, &window, [point, point]);
        Some(mapping)
    }

    pub(super) fn as_long_filter(
        &self,
        levels: &[Level<'p>],
        plain: &Mapping<'p>,
    ) -> Option<Mapping<'p>> {
        let (trace, point) = (self.memory.trace, self.filter_point(levels, plain)?);
        let mut loops = Vec::new();
        self.find_jammed(Canonical::of(point)?.body, &mut loops)?;
        let is_innermost = |id: &LoopId| trace.loops.iter().all(|it| it.outer != Some(*id));
        let is_long = |it: &&Stmt| self.guessed_trips(it) >= LEAST_TAPS;
        let slides = |it: &&Stmt| {
            trace.loop_of(it).is_some_and(|id| is_innermost(&id) && self.slides(id, point))
        };
        let sliding = loops.iter().copied().filter(is_long).filter(slides).collect_vec();
        let is_in_register = |var| {
            matches!(self.roles.role(var), None | Some(Role::Private))
                && self.nest.program[var].ty.is_scalar()
        };
        let has_only_scalars = self
            .set_in([point])
            .into_iter()
            .all(|it| is_in_register(it) || self.roles.is_folded(it))
            && trace
                .accesses_of(point)
                .iter()
                .all(|it| !it.writes || self.memory.buffer_of(&it.address.root).is_some());
        (has_only_scalars && !sliding.is_empty()).then_some(())?;

        let needs = sliding
            .iter()
            .map(|it| self.trips_between(it, STRETCHES[1].0))
            .collect::<Option<Vec<_>>>()?;
        let (mut mapping, run) =
            self.in_runs(plain, point, needs.into_iter().flatten().collect())?;
        let kernel = &mut mapping.kernel;
        self.split_interior(kernel, &run, [point, point]);
        let copies =
            jam_cells(kernel, &run, &loops.iter().map(|it| it.id).collect_vec(), &is_in_register);
        for stmt in sliding {
            let shapes =
                STRETCHES.map(|cells| Shape { axis: None, threads: 1, cells, tail: Tail::Apart });
            shapes.into_iter().fold(copies[&stmt.id], |id, shape| split(kernel, id, shape).rest);
        }
        Some(mapping)
    }

    fn filter_point(&self, levels: &[Level<'p>], plain: &Mapping) -> Option<&'p Stmt> {
        let &[point] = &levels.last()?.loops[..] else { return None };
        let is_plain = plain.axes[&point.id] == Axis::X
            && levels.len() >= self.nest.loops.len()
            && (self.memory.scratch.is_empty() && self.memory.atomics.is_empty())
            && self.is_fixed_loop(point, self.nest.outer())
            && self.writes_along(point, &self.values_of(point));
        is_plain.then_some(point)
    }

    fn in_runs(
        &self,
        plain: &Mapping<'p>,
        point: &Stmt,
        mut needs: Vec<Poly>,
    ) -> Option<(Mapping<'p>, Split<'p>)> {
        let widest = self.values_of(point).iter().map(|it| self.size_of(&it.expr.ty)).max()?;
        let cells = if widest > 4 { 3 } else { 5 };
        let points = plain.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count);
        needs.push(&points + -(POINTS_TO_FILL / 4));
        needs.extend(self.trips_between(point, LEAST_RUNS * cells)?);
        let description = format!("{}, {cells} for each thread", plain.description);
        let mapping = Mapping {
            recipe: Recipe::Stencil,
            faster: Faster::Likely,
            description,
            ..plain.clone()
        };
        let mut mapping = mapping.needing(needs)?;
        let along = mapping.threads.iter_mut().find(|it| it.axis == Axis::X)?;
        along.count =
            Poly::op(Op::C(BinaryOp::Div), &along.count + (cells - 1), Poly::constant(cells));
        let shape =
            Shape { axis: Some(Axis::X), threads: 1, cells: (cells, "cell"), tail: Tail::Apart };
        let run = split(&mut mapping.kernel, point.id, shape);
        Some((mapping, run))
    }

    /// Collects the loops that all points go through alike. `None` if a jump may pass one, or if its
    /// counter serves anything else.
    fn find_jammed(&self, code: &'p Stmt, loops: &mut Vec<&'p Stmt>) -> Option<()> {
        if let StmtKind::Block(stmts) = &code.kind {
            return stmts.iter().try_for_each(|it| self.find_jammed(it, loops));
        }
        let Some(form) =
            Canonical::of(code).filter(|_| self.is_fixed_loop(code, self.nest.outer()))
        else {
            return (!code.jumps_out() && self.sets_no_counter(code)).then_some(());
        };
        loops.push(code);
        (!Liveness::of(form.var).is_live_after(code, self.nest.body())).then_some(())?;
        let is_innermost =
            self.memory.trace.loops.iter().all(|it| it.outer != self.memory.trace.loop_of(code));
        if is_innermost {
            self.sets_no_counter(form.body).then_some(())
        } else {
            self.find_jammed(form.body, loops)
        }
    }

    fn sets_no_counter(&self, code: &Stmt) -> bool {
        let outside = self.memory.trace.loops.iter().filter(|it| !super::holds(code, it.stmt));
        let set = self.set_in([code]);
        outside.filter_map(|it| Canonical::of(it.stmt)).all(|it| !set.contains(&it.var))
    }

    /// Whether the loop `tap` reads what the next point reads a step earlier or later.
    fn slides(&self, tap: LoopId, point: &Stmt) -> bool {
        let Some(column) = self.memory.trace.loop_of(point) else { return false };
        let slides = |read: &&Access| {
            let size = self.size_of(&read.expr.ty);
            let is_dense = |id| super::step_of(read, &[id]).is_some_and(|it| it.abs() == size);
            let is_clamped = |(atoms, by): (&[Atom], i128)| {
                by == size
                    && matches!(atoms, [it] if self.follows(it, tap) && self.follows(it, column))
            };
            (is_dense(tap) && is_dense(column)) || read.address.offset.terms().any(is_clamped)
        };
        self.values_of(point).iter().filter(|it| !it.writes).any(slides)
    }

    /// Whether it is computed from a loop's counter, by operators and choices alone.
    pub(super) fn follows(&self, atom: &Atom, id: LoopId) -> bool {
        atom.mentions(&|it| {
            let Atom::Unknown(at) = it else { return *it == Atom::Counter(id) };
            let bounds = self.memory.trace.unknowns[*at as usize].as_ref();
            bounds.is_some_and(|(low, _)| low.atoms().any(|it| self.follows(it, id)))
        })
    }

    /// The most elements of one row that a point reads without a loop.
    fn spelled_out_taps(&self, point: &Stmt, values: &[&Access]) -> Option<i128> {
        let is_dense = |it: &&&Access| {
            !it.writes && super::step_of(it, &self.ids(&[point])) == Some(self.size_of(&it.expr.ty))
        };
        let addresses = values.iter().filter(is_dense).map(|it| &it.address).unique();
        let near = |offset: &Poly| offset + -(offset.constant_term() + 64).rem_euclid(128);
        addresses
            .counts_by(|it| (&it.root, near(&it.offset)))
            .into_values()
            .max()
            .map(|it| it as i128)
    }
}
