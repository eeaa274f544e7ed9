//! Chooses which loops are spread over which axes of the grid.
//!
//! The directive's own loops always are. Below them, the loops at one depth form a level, and a
//! level is spread too if its iterations are provably independent. The statements between levels
//! are then either repeated by every thread, if they only compute private values, or left to the
//! first thread along the new axis. Kernels stride over their loops, so an axis with one thread is
//! the serial loop again: that is the fallback when a condition fails at launch.

mod all_pairs;
mod blocking;
pub mod cost;
pub mod distribution;
mod filters;
mod fission;
mod lanes;
mod levels;
mod lines;
mod numbering;
pub mod per_block;
mod positions;
mod privates;
mod products;
mod ragged;
mod rank;
mod registers;
mod single_pass;
mod slices;
mod stages;
mod stencils;
mod streams;
mod sums;
mod sweeps;
mod tiles;
mod uneven;
mod vectors;
mod windows;

use std::cell::OnceCell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use cost::device::GROUP_BYTES;
use cost::{Faster, TINY_TRIPS};
pub use fission::fission;
pub use lanes::{Lanes, RowLength};
pub use numbering::choose_numbered;
pub use per_block::PerBlock;
pub use rank::Rank;
use sums::{Store, Sum};
pub use vectors::aligned_buffers;

use super::caches::Caches;
use super::ir::Axis;
use super::memory::{Memory, Requirements};
use super::nest::Nest;
use super::plan::Threads;
use super::roles::{Role, Roles};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::is_pure;
use crate::analysis::idioms;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{Construct, IntType, LeafKind, Node, NodeId, Stmt, StmtKind, Type, VarId};
use crate::passes::device::bind::{bind, once};
use crate::passes::device::skew::skew;
use crate::passes::device::{Binding, Kernel};

/// Stands in for a trip count that the launcher cannot compute.
const GUESSED_TRIPS: [i128; 2] = [1 << 18, 32];

type Sums<'p> = FxHashMap<NodeId, Vec<Sum<'p>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recipe {
    Plain,
    Stencil,
    Product,
    WarpReduction,
    BlockReduction,
    SharedMemory,
    BlockPerIteration,
    Refill,
    Stream,
    Sweep,
    TinyLevels,
    SinglePass,
    /// The first of two kernels. The next mapping adds up what it leaves.
    Slices,
    SliceSums,
}

#[derive(Clone)]
pub struct Mapping<'p> {
    pub recipe: Recipe,
    /// The nest after the recipe's rewrites.
    pub kernel: Kernel<'p>,
    pub axes: FxHashMap<NodeId, Axis>,
    /// Statements that only the first thread along these axes runs.
    pub singles: FxHashMap<NodeId, Vec<Axis>>,
    pub threads: Vec<Threads>,
    pub requirements: Requirements,
    pub description: String,
    /// Set if the loops on x are shared among the lanes of a warp.
    pub lanes: Option<Lanes>,
    pub per_block: Option<PerBlock>,
    /// The buffers that pass through shared memory.
    pub staged: Vec<usize>,
    /// A thread starts the loads of several iterations at once.
    pub batches_loads: bool,
    /// It may have a variant for aligned arrays.
    pub loads_vectors: bool,
    /// The kernel runs once for each of this many wavefronts.
    pub waves: Option<Poly>,
    /// None of these may be negative for a tuned mapping to be chosen.
    pub needs: Vec<Poly>,
    /// Bytes that it reads even if the loop would not, and that must exist: a buffer, an offset
    /// and a size.
    pub reads_ahead: Vec<(usize, Poly, Poly)>,
    /// The width and height of its groups, where the code depends on them.
    pub group: Option<[i128; 2]>,
    /// One group takes all of a compute unit, so it pays only if the groups keep the units busy.
    pub fills_a_unit: bool,
    /// Its grid has a plane of blocks for the long rows.
    pub bins_rows: bool,
    /// The inner loops whose iterations are numbered too, for the order of the log.
    pub numbered: Vec<NodeId>,
    /// For sliced sums: the type of a row's sums, and their number.
    pub slice_sums: Option<(Type, i128)>,
    pub faster: Faster,
    /// Faster mappings, each for a kernel of its own. A later one is preferred, and they all have
    /// the same requirements.
    pub tuned: Vec<Mapping<'p>>,
}

impl Mapping<'_> {
    /// The pairs of buffers that may be the same. Only lanes allow any: the other recipes move loads, or
    /// stand beside a kernel with `restrict`.
    pub fn allowed_aliases(&self) -> &[(usize, usize)] {
        if self.allows_aliases() { &self.requirements.no_alias_or_same } else { &[] }
    }

    pub fn allows_aliases(&self) -> bool {
        matches!(self.recipe, Recipe::WarpReduction | Recipe::BlockReduction)
    }

    /// Whether `check` names it as the loop's mapping. The others serve only unusual sizes or data.
    pub fn is_usual(&self) -> bool {
        use Recipe::{BlockReduction, SinglePass, SliceSums, Slices, Stream};
        self.faster != Faster::Possibly
            && !matches!(self.recipe, Stream | BlockReduction | SinglePass | Slices | SliceSums)
    }

    /// Applies the rewrites that `axes` and `singles` call for.
    fn bound(mut self) -> Self {
        bind(&mut self.kernel, self.axes.iter().map(|(id, axis)| (*id, Binding::Grid(*axis))));
        once(&mut self.kernel, &self.singles);
        self
    }

    /// `None` if one of `needs` is surely negative.
    fn needing(self, needs: Vec<Poly>) -> Option<Self> {
        let mut open = Requirements::default();
        for need in needs {
            match need.as_constant() {
                Some(value) => (value >= 0).then_some(())?,
                None => open.require(need),
            }
        }
        Some(Mapping { needs: open.conditions, ..self })
    }
}

/// What a tuned kernel may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tuning {
    Nothing,
    /// Every sum keeps its order.
    Tiles,
    TilesAndLanes,
}

#[derive(Clone)]
struct Level<'p> {
    loops: Vec<&'p Stmt>,
    singles: Vec<&'p Stmt>,
    is_conditional: bool,
}

struct Mapper<'a, 'p> {
    nest: &'a Nest<'a, 'p>,
    roles: &'a Roles<'p>,
    memory: &'a Memory<'a, 'p>,
    has_groups: bool,
    /// The shared memory that every kernel of the loop uses.
    group_bytes_taken: i128,
    /// Threads or blocks have results of their own, which they merge at the kernel's end.
    merges: bool,
    /// Inner loops with at most so many iterations stay in one thread.
    tiny_trips: i128,
    /// The thread's own variables that the loop or its callees set.
    changing: OnceCell<FxHashSet<VarId>>,
}

/// `in_order` keeps each iteration of the outermost loop on one thread.
pub fn choose<'p>(
    memory: &Memory<'_, 'p>,
    in_order: bool,
    tuning: Tuning,
    caches: &Caches,
) -> Mapping<'p> {
    let mapper = Mapper::new(memory, caches);
    if memory.is_wavefront() {
        return mapper.wavefronts();
    }
    let can_split = !in_order && mapper.can_split_iterations();
    let (mut levels, requirements) = if can_split {
        mapper.levels()
    } else {
        (mapper.declared_levels(), Requirements::default())
    };
    levels.truncate(if in_order { 1 } else { 3 });
    let plain = mapper.assign_axes(&levels, &[Axis::X, Axis::Y, Axis::Z], requirements).bound();
    let may_unroll = caches.has_groups && tuning != Tuning::Nothing;
    let plain = if may_unroll { mapper.with_arrays_in_registers(plain) } else { plain };
    let is_tuned = can_split && tuning != Tuning::Nothing;
    let tuned = if is_tuned { mapper.tune(&levels, &plain, tuning) } else { Vec::new() };
    let plain = if tuned.is_empty() && tuning != Tuning::Nothing {
        mapper.with_prefetches(plain)
    } else {
        plain
    };
    Mapping { tuned, ..plain }
}

/// `plain` with more tuned mappings, if its threads sweep lines. They take the place of `blocks` only if
/// those would leave the sweeps to one thread.
pub fn sweeping<'p>(
    memory: &Memory<'_, 'p>,
    plain: &Mapping<'p>,
    blocks: Option<&Mapping>,
    caches: &Caches,
) -> Option<Mapping<'p>> {
    let mapper = Mapper::new(memory, caches);
    let sweeps = mapper.find_sweeps(plain)?;
    let gains = blocks.and_then(|it| it.per_block.as_ref()).map(|it| &it.gains);
    let is_better = gains.is_none_or(|it| it.is_partly_serial && sweeps.is_flat());
    let own = is_better.then(|| sweeps.mappings(plain)).filter(|it| !it.is_empty())?;
    Some(Mapping { tuned: [&plain.tuned[..], &own].concat(), ..plain.clone() })
}

/// One more tuned mapping that leaves each iteration with one thread, but runs them in another order.
pub fn reordering<'p>(
    memory: &Memory<'_, 'p>,
    plain: &Mapping<'p>,
    caches: &Caches,
) -> Option<Mapping<'p>> {
    let mapper = Mapper::new(memory, caches);
    let is_open = caches.has_groups
        && plain.singles.is_empty()
        && plain.tuned.iter().all(|it| it.recipe == Recipe::SharedMemory && it.lanes.is_none())
        && memory.scratch.is_empty()
        && memory.roles.vars.values().all(|it| !it.is_last)
        && !memory.nest.body().holds_named_label();
    is_open.then_some(())?;
    (mapper.with_refills(plain))
        .or_else(|| mapper.as_stream(plain))
        .or_else(|| mapper.in_one_pass(plain, caches))
}

impl<'a, 'p> Mapper<'a, 'p> {
    fn new(memory: &'a Memory<'a, 'p>, caches: &Caches) -> Self {
        let (has_groups, group_bytes_taken) = (caches.has_groups, caches.bytes(memory));
        let (nest, roles, changing) = (memory.nest, memory.roles, OnceCell::new());
        let merges = !caches.sums.is_empty()
            || roles.vars.keys().any(|var| roles.is_folded(*var))
            || memory.buffers.iter().any(|buffer| buffer.copy.is_some());
        let tiny_trips = TINY_TRIPS;
        Mapper { nest, roles, memory, has_groups, group_bytes_taken, merges, tiny_trips, changing }
    }

    fn builder(&self) -> crate::ir::Builder<'p> {
        crate::ir::Builder::new(self.nest.program, self.nest.site.function, self.nest.site.pragma())
    }

    fn unmapped(&self) -> Mapping<'p> {
        let build = self.builder();
        Mapping {
            recipe: Recipe::Plain,
            kernel: Kernel::new(build, self.nest.outer(), (self.nest.log, self.nest.site.pragma())),
            axes: FxHashMap::default(),
            singles: FxHashMap::default(),
            threads: Vec::new(),
            requirements: Requirements::default(),
            description: String::new(),
            lanes: None,
            per_block: None,
            staged: Vec::new(),
            batches_loads: false,
            loads_vectors: false,
            waves: None,
            needs: Vec::new(),
            reads_ahead: Vec::new(),
            group: None,
            fills_a_unit: false,
            bins_rows: false,
            numbered: Vec::new(),
            slice_sums: None,
            faster: Faster::Surely,
            tuned: Vec::new(),
        }
    }

    /// All loops but the innermost are spread, and that one follows from the wave's number.
    fn wavefronts(&self) -> Mapping<'p> {
        let mut levels = self.declared_levels();
        let lengths = levels.iter().filter_map(|level| self.longest(level));
        let waves = lengths.fold(Poly::constant(1), |all, length| &(&all + &length) + -1);
        let last = levels.pop().map(|level| self.counters(&level)).unwrap_or_default();
        let mut mapping = self
            .assign_axes(&levels, &[Axis::X, Axis::Y, Axis::Z], Requirements::default())
            .bound();
        skew(&mut mapping.kernel, &self.nest.loops);
        let description = format!("{}, {last} by wavefronts", mapping.description);
        Mapping { waves: Some(waves), description, ..mapping }
    }

    fn tune(&self, levels: &[Level<'p>], plain: &Mapping<'p>, tuning: Tuning) -> Vec<Mapping<'p>> {
        let mut tiled = self.with_tiles(levels, plain);
        if tiled.iter().any(|it| it.recipe == Recipe::Product) {
            return tiled;
        }
        if let Some(boxes) = self.in_boxes(plain) {
            tiled = vec![boxes];
        }
        let may_reorder = tuning == Tuning::TilesAndLanes;
        let lanes = may_reorder.then(|| self.with_lanes(levels, &plain.requirements)).flatten();
        if tiled.is_empty() {
            let lanes = lanes.or_else(|| self.with_ragged_level(levels, plain));
            let is_sure =
                lanes.iter().flatten().next().is_some_and(|it| it.faster == Faster::Surely);
            let staged = (!is_sure).then(|| self.with_stages(levels, plain)).flatten();
            let mut tuned = staged.map(|it| vec![it]).or(lanes).unwrap_or_default();
            if tuned.iter().all(|it| it.lanes.is_none()) {
                tuned.extend(self.with_tiny_levels(levels, plain));
            }
            return tuned;
        }
        // Few points with a long window are better served by lanes.
        let is_long =
            |level: &Level<'p>| self.window_in(level.loops[0]).is_none_or(|it| !it.is_constant());
        let lanes = lanes.filter(|_| levels.last().is_some_and(is_long)).unwrap_or_default();
        let (mut all, mut needed) = ([lanes, tiled].concat(), Requirements::default());
        all.iter().for_each(|it| needed.extend(it.requirements.clone()));
        all.iter_mut().for_each(|it| it.requirements = needed.clone());
        all
    }

    fn can_split_iterations(&self) -> bool {
        let (nest, program) = (self.nest, self.nest.program);
        let is_plain = |(var, variable): (&VarId, &super::roles::Variable)| match &variable.role {
            Role::Reduced(_) => idioms::reduction_of(program, nest.outer(), *var).is_some(),
            Role::Linear(_) | Role::Scanned(_) | Role::Running(_) | Role::Selected => false,
            Role::Value | Role::Memory | Role::Table | Role::Private => !variable.is_last,
        };
        self.roles.vars.iter().all(is_plain)
            && self.memory.buffers.iter().all(|buffer| buffer.copy.is_none())
            && !nest.body().holds_named_label()
    }

    /// The outermost loops in `code` that are worth spreading.
    fn loops_in(&self, code: &'p Stmt) -> Vec<&'p Stmt> {
        if let Some(form) = Canonical::of(code) {
            let Some(run) = self
                .memory
                .trace
                .loop_of(code)
                .map(|id| &self.memory.trace[id])
                .filter(|run| run.completes)
            else {
                return Vec::new();
            };
            let is_tiny = run
                .trips
                .as_ref()
                .and_then(Poly::as_constant)
                .is_some_and(|trips| trips <= self.tiny_trips);
            return if is_tiny { self.loops_in(form.body) } else { vec![code] };
        }
        parts(code).into_iter().flatten().flat_map(|part| self.loops_in(part)).collect()
    }

    fn ids(&self, loops: &[&Stmt]) -> Vec<LoopId> {
        loops.iter().filter_map(|stmt| self.memory.trace.loop_of(stmt)).collect()
    }

    fn prove(
        &self,
        loops: &[&'p Stmt],
        outer: &[Level<'p>],
        sums: &Sums<'p>,
    ) -> Option<(Vec<&'p Stmt>, Requirements)> {
        let mut singles = Vec::new();
        self.sort(self.nest.body(), loops, &mut singles)?;
        let pieces: Vec<&Stmt> = loops.iter().chain(&singles).copied().collect();
        (pieces.iter().all(|piece| self.keeps_scalars_inside(piece, sums_in(sums, piece)))
            && self.keep_arrays_inside(&pieces, sums))
        .then_some(())?;
        let mut fixed = self.memory.parallel_loops();
        fixed.extend(outer.iter().flat_map(|level| self.ids(&level.loops)));
        let ids = self.ids(loops);
        let by_first: Vec<_> =
            singles.iter().map(|single| self.memory.trace.accesses_of(single)).collect();
        let is_repeated = |access: &Access| {
            !access.context.loops.iter().any(|id| ids.contains(id))
                && !by_first
                    .iter()
                    .any(|own| own.as_ptr_range().contains(&std::ptr::from_ref(access)))
        };
        // A place that the lanes sum is then updated by the first of them, as a single would.
        let is_summed = |access: &Access| sums.values().flatten().any(|sum| sum.takes_over(access));
        let is_first_lane_s = |access: &&Access| {
            is_summed(access)
                || (!is_repeated(access) && !access.context.loops.iter().any(|id| ids.contains(id)))
        };
        let is_inside = |access: &Access| !access.context.loops.is_empty() && !is_summed(access);
        let mut proof = self.memory.prove(&ids, &fixed, &|_| true, &is_inside, &is_repeated)?;
        for buffer in &self.memory.buffers {
            let delayed = buffer.accesses.iter().filter(|it| it.writes && is_summed(it));
            let others = buffer.accesses.iter().filter(|it| !is_first_lane_s(it));
            for (sum, other) in itertools::iproduct!(delayed, others) {
                self.memory
                    .prove_apart(sum, other, &fixed)?
                    .into_iter()
                    .for_each(|it| proof.require(it));
            }
        }
        // No other pointer would see a sum that is kept in registers.
        proof.keep_apart(|at| self.memory.buffers[at].accesses.iter().any(|each| is_summed(each)));
        Some((singles, proof))
    }

    /// Collects the statements around `loops` that only one thread may run.
    fn sort(&self, code: &'p Stmt, loops: &[&'p Stmt], singles: &mut Vec<&'p Stmt>) -> Option<()> {
        if loops.iter().any(|each| each.id == code.id) {
            return Canonical::of(code)?
                .header_exprs()
                .all(|expr| self.is_repeatable(Node::Expr(expr)))
                .then_some(());
        }
        if !loops.iter().any(|each| holds(code, each)) {
            if self.is_repeatable(Node::Stmt(code)) {
                return Some(());
            }
            // All threads must take a jump, so a branch that holds one is looked into.
            if !code.jumps_out() {
                singles.push(code);
                return (!matches!(code.kind, StmtKind::Decl(_))).then_some(());
            }
        }
        let inner = Canonical::of(code).map(|form| vec![form.body]).or_else(|| parts(code))?;
        let mut header = Vec::new();
        Node::Stmt(code).each_child(&mut |child| header.push(child));
        header.retain(|child| !matches!(child, Node::Stmt(stmt) if inner.iter().any(|part| part.id == stmt.id)));
        header.into_iter().all(|part| self.is_repeatable(part)).then_some(())?;
        inner.into_iter().try_for_each(|part| self.sort(part, loops, singles))
    }

    /// Whether it changes nothing but the thread's own variables.
    fn is_repeatable(&self, code: Node<'p>) -> bool {
        let is_shared = |access: &Access| {
            access.writes && self.memory.buffer_of(&access.address.root).is_some()
        };
        let folds =
            code.any_expr(|expr| expr.as_var().is_some_and(|var| self.roles.is_folded(var)));
        let writes = match code {
            Node::Stmt(stmt) => self.memory.trace.accesses_of(stmt).iter().any(is_shared),
            Node::Expr(expr) => {
                !is_pure(self.nest.program, expr)
                    && code.any_expr(|part| {
                        part.as_call().is_some()
                            || part.written_place().is_some_and(|place| {
                                place.as_var().is_none_or(|var| {
                                    matches!(self.roles.role(var), Some(Role::Memory))
                                })
                            })
                    })
            }
        };
        !folds && !writes
    }

    /// Adjacent threads get the level that moves through memory in the smallest steps.
    fn assign_axes(
        &self,
        levels: &[Level<'p>],
        axes: &[Axis],
        requirements: Requirements,
    ) -> Mapping<'p> {
        let order = (0..levels.len())
            .rev()
            .sorted_by_key(|at| std::cmp::Reverse(self.nearness(&levels[*at])));
        let mut mapping = Mapping { requirements, ..self.unmapped() };
        let mut phrases = Vec::new();
        for (at, &axis) in order.zip(axes) {
            let level = &levels[at];
            let count = self.longest(level).unwrap_or(Poly::constant(GUESSED_TRIPS[at.min(1)]));
            self.place_level(level, axis, &mut mapping);
            mapping.threads.push(Threads { axis, count, is_conditional: level.is_conditional });
            phrases.push(format!("{} on {}", self.counters(level), axis.name()));
        }
        Mapping { description: phrases.join(", "), ..mapping }
    }

    fn place_level(&self, level: &Level, axis: Axis, mapping: &mut Mapping) {
        mapping.axes.extend(level.loops.iter().map(|stmt| (stmt.id, axis)));
        level
            .singles
            .iter()
            .for_each(|stmt| mapping.singles.entry(stmt.id).or_default().push(axis));
    }

    fn counters(&self, level: &Level) -> String {
        let forms = level.loops.iter().filter_map(|stmt| Canonical::of(stmt));
        forms.map(|form| self.nest.name(form.var)).unique().join(" and ")
    }

    /// How many accesses would be coalesced, weighted by how often they run.
    fn nearness(&self, level: &Level) -> i64 {
        let ids = self.ids(&level.loops);
        let score = |access: &Access| {
            let near = step_of(access, &ids).filter(|step| *step != 0)?;
            // A table of rows is best read by a whole warp at one place.
            let weight = if access.expr.ty.is_pointer() { 1 << 16 } else { 1 << 20 };
            Some(weight / near.abs().max(8) as i64 * (1 << (2 * access.context.loops.len().min(8))))
        };
        self.memory
            .buffers
            .iter()
            .flat_map(|buffer| &buffer.accesses)
            .filter_map(|access| score(access))
            .sum()
    }

    /// The most iterations that a loop of the level has, if the launcher can tell.
    fn longest(&self, level: &Level) -> Option<Poly> {
        let trace = self.memory.trace;
        let most = |id: &LoopId| {
            self.memory.with_bounds(|bounds| bounds.highest(trace[*id].trips.as_ref()?))
        };
        self.ids(&level.loops)
            .iter()
            .filter_map(most)
            .unique()
            .reduce(|a, b| Poly::op(Op::Max, a, b))
    }
}

/// By how many bytes an access moves, as a rule, from one iteration of `loops` to the next.
fn step_of(access: &Access, loops: &[LoopId]) -> Option<i128> {
    let counter = Atom::Counter(*access.context.loops.iter().find(|id| loops.contains(id))?);
    let step = access.address.offset.modulo(IntType::INT).linear_in(&counter)?.0.as_constant();
    step.filter(|_| !access.address.root.mentions(&|atom| *atom == counter))
}

fn sums_in<'a, 'p>(sums: &'a Sums<'p>, stmt: &Stmt) -> &'a [Sum<'p>] {
    sums.get(&stmt.id).map_or(&[], Vec::as_slice)
}

/// The statements of a block, a branch or a `simd` construct.
fn parts(code: &Stmt) -> Option<Vec<&Stmt>> {
    if let StmtKind::Block(stmts) = &code.kind {
        Some(stmts.iter().collect())
    } else if let StmtKind::If { then, otherwise, .. } = &code.kind {
        Some([then].into_iter().chain(otherwise).map(|arm| &**arm).collect())
    } else {
        let is_lock = |it: &&Construct| it.has(LeafKind::Critical) || it.has(LeafKind::Atomic);
        Some(code.as_construct().filter(|it| !is_lock(it))?.body.iter().collect())
    }
}

fn holds(code: &Stmt, inner: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(code).each_stmt(|stmt| found |= stmt.id == inner.id);
    found
}
