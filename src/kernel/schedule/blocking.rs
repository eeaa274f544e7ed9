//! Where the inner loops of a point read what other points read too, as the output channels of a
//! convolution layer do, each thread takes a box of points and loads such values once.
//!
//! The recipe: choose the sides of the box that save the most loads, promote sums in memory, and block.

use itertools::Itertools;

use super::cost::device::NEAR_BYTES;
use super::cost::{Faster, TINY_TRIPS};
use super::tiles::names_any;
use super::{Level, Mapper, Mapping, Recipe, step_of};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::is_pure;
use crate::analysis::idioms::same;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{BinaryOp, Declared, Init, Node, Stmt, StmtKind, VarId};
use crate::kernel::ir::Axis;
use crate::kernel::roles::Role;
use crate::passes::device::Binding;
use crate::passes::device::bind::bind;
use crate::passes::device::block::{Blocking, Side, block};
use crate::passes::device::promote::{Place, promote};

/// The sums of a whole box.
const MOST_BYTES: i128 = 128;
const LEAST_THREADS: i128 = 1 << 15;
/// A point with fewer loads is bound by memory as it is.
const LEAST_LOADS: f64 = 24.0;
/// What the unrolled loops of a box may take.
const MOST_OPERATIONS: i128 = 48_000;

/// Some levels, and the iterations of each that a thread takes.
type Shape<'p> = Vec<(&'p Stmt, i128)>;

impl<'p> Mapper<'_, 'p> {
    pub(super) fn in_boxes(&self, plain: &Mapping<'p>) -> Option<Mapping<'p>> {
        let is_open = self.has_groups && plain.threads.len() > 1 && self.has_only_scalars();
        let (levels, requirements) = is_open.then(|| self.all_levels())?;
        let chain = self.box_of(&levels)?;
        let (point, &row) =
            (*chain.last()?, chain.iter().find(|it| plain.axes.get(&it.id) == Some(&Axis::X))?);
        let own = self.memory.trace.loop_of(point);
        let is_inner = |it: &&Access| it.context.loops.last().copied() != own;
        let reads = self.values_of(point).into_iter().filter(is_inner);
        let reads = reads.filter(|it| self.reads_input(it)).collect_vec();
        let is_near =
            |it: &&Access| step_of(it, &self.ids(&[row])).is_some_and(|it| it.abs() <= NEAR_BYTES);
        let loads = self.loads(&reads, point, &[]);
        (loads >= LEAST_LOADS && self.values_of(point).iter().all(is_near)).then_some(())?;

        let is_shared = |shape: &Shape<'p>| {
            let is_reused = |it: &&Access| {
                self.moves_with(it, row) && shape.iter().any(|side| !self.moves_with(it, side.0))
            };
            reads.iter().any(is_reused)
                || reads.iter().all(|it| !self.moves_with(it, row))
                || self.window_in(point).is_none()
        };
        // A larger box must repay its registers.
        let cost =
            |shape: &Shape| self.loads(&reads, point, shape) * (cells_of(shape) as f64).powf(0.25);
        let shapes = self.shapes(&chain, row, &reads).into_iter().filter(is_shared);
        let shapes = shapes.filter(|it| self.loads(&reads, point, it) <= loads * 0.6);
        let plain = Mapping { requirements, ..plain.clone() };
        let mut best = shapes.sorted_by(|a, b| cost(a).total_cmp(&cost(b))).take(8);
        best.find_map(|shape| self.blocked(&plain, (&levels, &chain), &shape, &reads))
    }

    /// Whether a point has no memory of its own, and no variable that a callee knows.
    fn has_only_scalars(&self) -> bool {
        let (nest, memory) = (self.nest, self.memory);
        let is_register = |var: VarId| {
            let is_plain = nest.program[var].ty.is_scalar() && nest.facts.is_unaliased_local(var);
            self.roles.is_folded(var)
                || is_plain && matches!(self.roles.role(var), None | Some(Role::Private))
        };
        let mut is_listed = false;
        Node::Stmt(nest.outer()).each_stmt(|it| {
            let is_list = |it: &Declared| matches!(it.init, Some(Init::List(_)));
            is_listed |= matches!(&it.kind, StmtKind::Decl(vars) if vars.iter().any(|it| is_list(it) || !is_register(it.var)));
        });
        !is_listed
            && memory.scratch.is_empty()
            && memory.atomics.is_empty()
            && self.set_in([nest.outer()]).into_iter().all(is_register)
            && memory
                .trace
                .accesses
                .iter()
                .all(|it| !it.writes || memory.buffer_of(&it.address.root).is_some())
    }

    /// The loops of the levels, if they run over a box with only leads between them.
    fn box_of(&self, levels: &[Level<'p>]) -> Option<Vec<&'p Stmt>> {
        let only = |it: &Level<'p>| {
            it.loops.iter().copied().exactly_one().ok().filter(|_| it.singles.is_empty())
        };
        let (chain, mut leads) = (levels.iter().map(only).collect::<Option<Vec<_>>>()?, Vec::new());
        for (outer, inner) in chain.iter().tuple_windows() {
            let (last, before) = Canonical::of(outer)?.body.unwrapped().as_list().split_last()?;
            (last.unwrapped().id == inner.id).then_some(())?;
            leads.extend(before);
        }
        let outer = self.nest.outer();
        // A lead that names an inner counter means its value before that loop.
        let is_early = |(at, level): (usize, &&Stmt)| {
            let inner = chain[at + 1..]
                .iter()
                .filter_map(|it| Canonical::of(it))
                .map(|it| it.var)
                .collect();
            let before =
                Canonical::of(level).and_then(|it| it.body.unwrapped().as_list().split_last());
            before.is_some_and(|it| it.1.iter().all(|it| !names_any(Node::Stmt(it), &inner)))
        };
        let is_box = chain.iter().all(|it| self.is_fixed_loop(it, outer))
            && chain[..chain.len() - 1].iter().enumerate().all(is_early)
            && self.are_leads(&leads, outer, &chain);
        is_box.then_some(chain)
    }

    fn moves_with(&self, access: &Access, level: &Stmt) -> bool {
        let id = self.memory.trace.loop_of(level);
        access.address.mentions(&|it| id.is_some_and(|id| self.follows(it, id)))
    }

    /// Up to two levels, but not that on x.
    fn shapes(&self, chain: &[&'p Stmt], row: &Stmt, reads: &[&Access]) -> Vec<Shape<'p>> {
        let widest = reads.iter().map(|it| self.size_of(&it.expr.ty)).fold(4, i128::max);
        let inner = self.inner_loops(&chain[chain.len() - 1..]);
        let sums = inner.iter().map(|it| self.shareable_sums_of(it).len()).fold(1, usize::max);
        let sides = chain.iter().filter(|it| it.id != row.id).map(|&level| {
            let whole =
                self.trips_of(level).and_then(Poly::as_constant).filter(|it| *it <= TINY_TRIPS);
            whole
                .map_or(vec![2, 4, 8], |it| vec![it])
                .into_iter()
                .map(|cells| (level, cells))
                .collect_vec()
        });
        let sides = sides.collect_vec();
        let pairs =
            sides.iter().array_combinations().flat_map(|[a, b]| a.iter().cartesian_product(b));
        let all =
            sides.iter().flatten().map(|it| vec![*it]).chain(pairs.map(|(a, b)| vec![*a, *b]));
        all.filter(|it| cells_of(it) * widest * sums as i128 <= MOST_BYTES).collect()
    }

    /// About how many loads each point of such a box takes.
    fn loads(&self, reads: &[&Access], point: &Stmt, shape: &[(&Stmt, i128)]) -> f64 {
        let (trace, own) = (self.memory.trace, self.memory.trace.loop_of(point));
        let of = |read: &&Access| {
            let inner = || read.context.loops.iter().filter(|id| Some(**id) > own);
            let share = |&(level, cells): &(&Stmt, i128)| {
                let slides = |id: &&LoopId| {
                    trace
                        .loop_of(level)
                        .is_some_and(|row| self.moves_alike(&read.address, **id, row))
                };
                let window =
                    inner().filter(slides).find_map(|id| trace[*id].trips.as_ref()?.as_constant());
                let each =
                    if self.moves_with(read, level) { window.unwrap_or(1).max(1) } else { 1 << 20 };
                (cells + each - 1) as f64 / (cells * each) as f64
            };
            let trips = inner().map(|id| self.guessed_trips(trace[*id].stmt) as f64);
            trips.chain(shape.iter().map(share)).product::<f64>()
        };
        reads.iter().map(of).sum()
    }

    fn blocked(
        &self,
        plain: &Mapping<'p>,
        (levels, chain): (&[Level<'p>], &[&'p Stmt]),
        shape: &Shape<'p>,
        reads: &[&Access],
    ) -> Option<Mapping<'p>> {
        let (trace, point) = (self.memory.trace, *chain.last()?);
        let cells = |stmt: &Stmt| shape.iter().find(|it| it.0.id == stmt.id).map_or(1, |it| it.1);
        let is_whole = |stmt: &Stmt| self.trips_of(stmt) == Some(&Poly::constant(cells(stmt)));
        let mut spread = levels.iter().filter(|it| !is_whole(it.loops[0])).cloned().collect_vec();
        if spread.len() > 3 {
            spread.retain(|it| plain.axes.contains_key(&it.loops[0].id));
        }
        let mut mapping = self
            .assign_axes(&spread, &[Axis::X, Axis::Y, Axis::Z], plain.requirements.clone())
            .bound();
        let (mut needs, mut sides) = (Vec::new(), Vec::new());
        for &(level, cells) in shape {
            let axis = mapping.axes.get(&level.id).copied();
            for threads in mapping.threads.iter_mut().filter(|it| Some(it.axis) == axis) {
                threads.count = Poly::op(
                    Op::C(BinaryOp::Div),
                    &threads.count + (cells - 1),
                    Poly::constant(cells),
                );
            }
            needs.extend(self.trips_between(level, cells)?);
            sides.push(Side { id: level.id, cells, axis, is_whole: is_whole(level) });
            mapping.description += &format!(
                ", {cells} of {} for each thread",
                self.nest.name(Canonical::of(level)?.var)
            );
        }
        let points =
            chain.iter().try_fold(Poly::constant(1), |all, it| Some(&all * self.trips_of(it)?))?;
        needs.push(&points + -(LEAST_THREADS * cells_of(shape)));
        for stmt in Canonical::of(point)?.body.as_list().iter().filter(|it| it.is_loop()) {
            for (place, loops) in self.sums_in_memory(stmt, point) {
                promote(&mut mapping.kernel, &place, [stmt.id; 2]);
                needs.extend(loops);
            }
        }
        let own = trace.loop_of(point);
        let inner = reads.iter().flat_map(|it| &it.context.loops).filter(|id| Some(**id) > own);
        let inner = inner.map(|id| trace[*id].stmt).unique_by(|it| it.id).collect_vec();
        let plan = Blocking {
            levels: &chain.iter().map(|it| it.id).collect_vec(),
            sides: &sides,
            jammed: &inner.iter().map(|it| it.id).collect_vec(),
            folded: &self
                .roles
                .vars
                .keys()
                .copied()
                .filter(|it| self.roles.is_folded(*it))
                .collect(),
        };
        self.with_edges(point, [].into_iter(), |edges| block(&mut mapping.kernel, &plan, edges))?;
        let is_small = |stmt: &&&Stmt| {
            self.operations(Node::Stmt(stmt), None) * cells_of(shape) <= MOST_OPERATIONS
                && trace
                    .loops
                    .iter()
                    .filter(|it| super::holds(stmt, it.stmt))
                    .all(|it| it.trips.as_ref().and_then(Poly::as_constant).is_some())
        };
        bind(
            &mut mapping.kernel,
            inner.iter().filter(is_small).map(|it| (it.id, Binding::Unrolled)),
        );
        Mapping { recipe: Recipe::Stencil, faster: Faster::Likely, ..mapping }.needing(needs)
    }

    /// The elements that an inner nest updates, and what it takes for the point to store there in any case.
    fn sums_in_memory(&self, stmt: &'p Stmt, point: &Stmt) -> Vec<(Place<'p>, Vec<Poly>)> {
        let (trace, changing) = (self.memory.trace, self.set_in([stmt]));
        let own = trace.loop_of(stmt);
        let is_inner = |it: &Atom| {
            matches!(it, Atom::Unknown(_)) || matches!(it, Atom::Counter(id) if Some(*id) >= own)
        };
        let buffer = |it: &&Access| self.memory.buffer_of(&it.address.root);
        let promoted = |all: Vec<&Access<'p>>| {
            let model = *all.iter().find(|it| it.writes)?;
            let is_stored = |it: &&Access| {
                it.writes && it.context.sure && it.exact && it.address == model.address
            };
            let sure = trace.accesses_of(point).iter().find(is_stored)?;
            let is_alike = |it: &&Access| {
                it.exact
                    && it.address == model.address
                    && same(it.expr, model.expr)
                    && Node::Stmt(stmt).any_expr(|part| part.id == it.expr.id)
            };
            let is_steady = all.iter().all(is_alike)
                && model.is_through_place()
                && model.expr.ty.is_arithmetic()
                && is_pure(self.nest.program, model.expr)
                && !model.address.mentions(&is_inner)
                && !names_any(Node::Expr(model.expr), &changing);
            let loops = sure.context.loops.iter().filter(|id| Some(**id) > trace.loop_of(point));
            let needs = loops
                .map(|id| Some(self.trips_of(trace[*id].stmt)? + -1))
                .collect::<Option<_>>()?;
            let nodes = all.iter().map(|it| it.expr.id).collect();
            is_steady.then_some((Place { expr: model.expr, nodes, is_sure: true }, needs))
        };
        let groups = trace.accesses_of(stmt).iter().into_group_map_by(buffer).into_iter();
        groups.sorted_by_key(|it| it.0).filter_map(|it| promoted(it.1)).collect()
    }
}

fn cells_of(shape: &[(&Stmt, i128)]) -> i128 {
    shape.iter().map(|it| it.1).product()
}
