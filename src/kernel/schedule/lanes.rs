//! Shares an inner loop that only accumulates among a few adjacent threads, its lanes. That pays
//! where the loop walks along a row, and where the outer loops alone cannot fill the device.
//!
//! The recipe: promote sums in memory, bind the loop to the lanes, rfactor, and unroll it in batches.

use std::cmp::Ordering;

use itertools::Itertools;

use super::cost::Faster;
use super::cost::device::NEAR_BYTES;
use super::{Level, Mapper, Mapping, Recipe, Store, Sum, Sums, sums_in};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{Expr, Node, NodeId, Stmt, StmtKind};
use crate::kernel::ir::Axis;
use crate::kernel::memory::Requirements;
use crate::passes::device::batch::{Batches, batch};
use crate::passes::device::bind::{once_in, share};
use crate::passes::device::first_zero::keep_first_zero;
use crate::passes::device::promote::promote_sum;
use crate::passes::device::recheck::recheck;
use crate::passes::device::rfactor::{Part, locate, rfactor};
use crate::passes::device::{Kernel, LARGEST_BLOCK, Scope};

/// At most so many rows of at least this length get a block each.
const FEW_ROWS: i128 = 2000;
const LONG_ROW: i128 = 4096;
const LONGEST_PITCH: i128 = 512;

#[derive(Clone, Debug)]
pub struct Lanes {
    /// They only search for the places of extremes, which pays where the rows are few.
    pub only_locate: bool,
    pub length: RowLength,
    /// Whether adjacent lanes read more adjacent memory than adjacent rows would, or less.
    pub walks_rows: Ordering,
    /// In the loops, no row reads memory that the others do not.
    pub shares_all_data: bool,
}

#[derive(Clone, Debug)]
pub enum RowLength {
    Known(Poly),
    /// The rows together fill this buffer, with elements of this size.
    Packed(usize, i128),
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_lanes(
        &self,
        outer: &[Level<'p>],
        requirements: &Requirements,
    ) -> Option<Vec<Mapping<'p>>> {
        let loops = self.inner_loops(&outer.last()?.loops);
        let sums: Vec<_> = loops
            .iter()
            .map(|stmt| {
                (stmt.id, [self.shareable_sums_of(stmt), self.located_extremes(stmt)].concat())
            })
            .collect();
        if outer.len() > 2
            || sums.iter().all(|(_, sums)| sums.is_empty())
            || !self.memory.scratch.is_empty()
        {
            return None;
        }
        // A lane that runs a loop again would not see what the others have stored.
        let is_blind = |(stmt, (_, sums)): (&&Stmt, &(NodeId, Vec<Sum>))| {
            let mut reads = self.memory.trace.accesses_of(stmt).iter();
            sums.iter().any(|it| it.recheck.is_some()) && !reads.all(|it| self.reads_input(it))
        };
        (!loops.iter().zip(&sums).any(is_blind)).then_some(())?;
        let sums = sums.into_iter().collect();
        let (singles, proof) = self.prove(&loops, outer, &sums)?;
        (!self.repeats_a_loop(outer.last()?, &loops, &singles)).then_some(())?;
        let mut requirements = requirements.clone();
        requirements.extend(proof);
        self.on_lanes(outer, &Level { loops, singles, is_conditional: false }, &sums, requirements)
    }

    /// Whether all lanes would go through a heavier loop of unknown length beside those that they share.
    fn repeats_a_loop(&self, rows: &Level, shared: &[&Stmt], singles: &[&Stmt]) -> bool {
        let accesses = |stmt| self.memory.trace.accesses_of(stmt).len();
        let is_within = |all: &[&Stmt], stmt| all.iter().any(|it| super::holds(it, stmt));
        self.memory.trace.loops.iter().any(|it| {
            it.trips.is_none()
                && is_within(&rows.loops, it.stmt)
                && !is_within(shared, it.stmt)
                && !is_within(singles, it.stmt)
                && !shared.iter().any(|inner| super::holds(it.stmt, inner))
                && shared.iter().any(|other| accesses(it.stmt) > accesses(other))
        })
    }

    /// A level whose length the data decides gets lanes even without sums, since they fit its rows.
    pub(super) fn with_ragged_level(
        &self,
        levels: &[Level<'p>],
        plain: &Mapping<'p>,
    ) -> Option<Vec<Mapping<'p>>> {
        let [rows, level] = levels else { return None };
        let is_ragged = self.has_groups
            && self.nest.loops.len() == 1
            && self.longest(level).is_none()
            && self.memory.scratch.is_empty();
        let outer = std::slice::from_ref(rows);
        is_ragged
            .then(|| self.on_lanes(outer, level, &Sums::default(), plain.requirements.clone()))?
    }

    fn on_lanes(
        &self,
        outer: &[Level<'p>],
        level: &Level<'p>,
        sums: &Sums<'p>,
        requirements: Requirements,
    ) -> Option<Vec<Mapping<'p>>> {
        let lanes = self.lanes(level, outer)?;
        let is_sparse = matches!(lanes.length, RowLength::Packed(..));
        let mut rows = self.assign_axes(outer, &[Axis::Y, Axis::Z], requirements);
        rows.description = format!("{} on lanes, {}", self.counters(level), rows.description);
        (rows.recipe, rows.lanes) = (Recipe::WarpReduction, Some(lanes));
        let only_locates =
            sums.values().flatten().all(|it| matches!(it.store, Store::Located { .. }));
        rows.lanes.iter_mut().for_each(|it| it.only_locate = only_locates && !sums.is_empty());
        rows.faster = if only_locates { Faster::Likely } else { Faster::Surely };
        let mut whole = rows.clone();
        self.place_level(level, Axis::X, &mut whole);
        let mut mapping = Mapping { axes: whole.axes.clone(), ..rows.bound() };
        let only_loop = outer.iter().flat_map(|it| &it.loops).exactly_one().ok();
        let binned = only_loop
            .filter(|it| is_sparse && !self.has_short_pitch(it, level))
            .and_then(|it| self.with_bins(&mapping, it, (level, sums)));
        let on_blocks = self.with_block_per_row(&mapping, level, sums);
        let through_shared_memory = self.with_all_pairs(outer, &whole.bound(), sums);
        let sliced = only_loop
            .filter(|_| through_shared_memory.is_none())
            .and_then(|it| self.with_slices(&mapping, it, (level, sums)));
        mapping.batches_loads =
            self.share_loops(&mut mapping.kernel, level, sums, Scope::Lanes, is_sparse);
        Some(
            [mapping]
                .into_iter()
                .chain(binned)
                .chain(on_blocks)
                .chain(sliced.into_iter().flatten())
                .chain(through_shared_memory)
                .collect(),
        )
    }

    /// Whether each row has a short piece of an array to itself, as in a neighbour list. None is long then.
    fn has_short_pitch(&self, rows: &Stmt, level: &Level) -> bool {
        let is_short = |it: &Access| {
            let steps =
                [self.ids(&[rows]), self.ids(&level.loops)].map(|ids| super::step_of(it, &ids));
            matches!(steps, [Some(pitch), Some(step @ 1..)] if (2..=LONGEST_PITCH).contains(&(pitch / step)))
        };
        level.loops.iter().flat_map(|it| self.memory.trace.accesses_of(it)).any(is_short)
    }

    /// For rows that are too few for their warps to fill a device. `lanes` has only its rows bound.
    fn with_block_per_row(
        &self,
        lanes: &Mapping<'p>,
        level: &Level<'p>,
        sums: &Sums<'p>,
    ) -> Option<Mapping<'p>> {
        let RowLength::Known(length) = &lanes.lanes.as_ref().filter(|_| self.has_groups)?.length
        else {
            return None;
        };
        let rows = lanes.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count);
        // Square data never has such rows.
        let is_square = lanes.threads.iter().any(|it| (&it.count - length).as_constant().is_some());
        (!is_square).then_some(())?;
        let mapping = Mapping {
            recipe: Recipe::BlockReduction,
            description: format!("{}, a block for each row", lanes.description),
            group: Some([LARGEST_BLOCK, 1]),
            faster: Faster::Likely,
            ..lanes.clone()
        };
        let mut mapping = mapping.needing(vec![length + -LONG_ROW, &-&rows + FEW_ROWS])?;
        mapping.batches_loads =
            self.share_loops(&mut mapping.kernel, level, sums, Scope::FullBlock, false);
        Some(mapping)
    }

    /// Lets the threads of a scope run a level together. Returns whether they take long batches.
    pub(super) fn share_loops(
        &self,
        kernel: &mut Kernel<'p>,
        level: &Level<'p>,
        sums: &Sums<'p>,
        scope: Scope,
        is_sparse: bool,
    ) -> bool {
        once_in(kernel, &level.singles.iter().map(|it| it.id).collect_vec(), scope);
        let mut has_long_batches = false;
        for stmt in &level.loops {
            let own = sums_in(sums, stmt);
            let places =
                factor(kernel, stmt, own, scope).0.into_iter().map(|it| it.place).collect_vec();
            match self.batches(stmt, own, is_sparse) {
                Some(batches) => {
                    batch(kernel, stmt.id, (batches, scope), &places);
                    has_long_batches |= batches == Batches::ThenTheRest;
                }
                None => share(kernel, stmt.id, scope),
            }
        }
        has_long_batches
    }

    fn batches(&self, stmt: &Stmt, sums: &[Sum], is_sparse: bool) -> Option<Batches> {
        let form = Canonical::of(stmt)?;
        let is_plain =
            form.step.is_none() && form.ascends() && !form.subtracts && form.first.ty.is_integer();
        let pads = is_sparse && self.only_sums(stmt, sums);
        (is_plain && !sums.is_empty() && self.is_short_step(stmt)).then_some(if pads {
            Batches::Padded
        } else {
            Batches::ThenTheRest
        })
    }

    fn lanes(&self, level: &Level, outer: &[Level]) -> Option<Lanes> {
        let ids = self.ids(&level.loops);
        let is_in_level = |access: &&Access| access.context.loops.iter().any(|id| ids.contains(id));
        let is_near = |access: &Access, loops: &[LoopId]| {
            super::step_of(access, loops).is_some_and(|step| step != 0 && step.abs() <= NEAR_BYTES)
        };
        // What all rows read alike costs little either way.
        let is_row_s_own = |access: &Access| {
            access.address.mentions(&|atom| {
                atom.varies() && !matches!(atom, Atom::Counter(id) if Some(id) >= ids.first())
            })
        };
        let buffers = self.memory.buffers.iter().enumerate();
        let own: Vec<_> = buffers
            .flat_map(|(index, buffer)| {
                buffer
                    .accesses
                    .iter()
                    .copied()
                    .filter(is_in_level)
                    .filter(|access| is_row_s_own(access))
                    .map(move |access| (index, access))
            })
            .collect();
        let along: Vec<_> = own.iter().filter(|(_, access)| is_near(access, &ids)).collect();
        let across = outer
            .iter()
            .map(|level| {
                own.iter().filter(|(_, access)| is_near(access, &self.ids(&level.loops))).count()
            })
            .max()?;
        let length = match self.longest(level) {
            Some(trips) => RowLength::Known(trips),
            None => {
                let (index, access) = along.first()?;
                RowLength::Packed(*index, access.bytes.as_constant()?)
            }
        };
        let moves = |access: &Access| {
            access.address.mentions(&|atom| matches!(atom, Atom::Counter(id) if ids.contains(id)))
        };
        let shares_all_data = !own.iter().any(|(_, access)| moves(access));
        // A block does better where each row is a plane, since it can share the loops below as well.
        let below = self.ids(&self.inner_loops(&level.loops));
        let walks_below = own.iter().any(|(_, it)| moves(it) && is_near(it, &below));
        let is_plane = self.has_groups && walks_below && along.is_empty() && across == 0;
        (!is_plane || self.longest(level).is_none()).then_some(())?;
        // Packed rows lie side by side, whatever else each row reads once.
        let is_packed = matches!(length, RowLength::Packed(..));
        // A row that all of the last level's iterations read alike reaches a warp in one load anyway.
        let last = self.ids(&outer.last()?.loops);
        let is_broadcast = outer.len() > 1
            && along.iter().all(|(_, access)| super::step_of(access, &last) == Some(0));
        let walks_rows = match along.len().cmp(&across) {
            _ if is_packed => Ordering::Greater,
            Ordering::Greater if is_broadcast => Ordering::Equal,
            order @ (Ordering::Less | Ordering::Equal | Ordering::Greater) => order,
        };
        Some(Lanes { only_locate: false, length, shares_all_data, walks_rows })
    }

    /// Whether an iteration is mostly its loads. In a longer one, a batch only costs registers.
    fn is_short_step(&self, stmt: &Stmt) -> bool {
        let mut calls = self.memory.trace.calls.iter();
        let id = self.memory.trace.loop_of(stmt);
        !calls.any(|call| id.is_some_and(|id| call.context.loops.contains(&id)))
            && !self.memory.trace.loops.iter().any(|each| each.outer == id)
    }

    /// Whether an iteration runs to its end, and leaves nothing but its sums.
    fn only_sums(&self, stmt: &Stmt, sums: &[Sum]) -> bool {
        let mut jumps = false;
        Node::Stmt(stmt).each_stmt(|inner| jumps |= matches!(inner.kind, StmtKind::Continue));
        let acts = |expr: &Expr| {
            expr.as_call().is_some() || expr.as_var().is_some_and(|var| self.roles.is_folded(var))
        };
        let mut writes = self.memory.trace.accesses_of(stmt).iter().filter(|access| access.writes);
        !jumps
            && !Node::Stmt(stmt).any_expr(acts)
            && writes.all(|write| sums.iter().any(|sum| sum.takes_over(write)))
    }
}

/// Gives each lane a part of each sum. Returns those, and the statements that add them to memory.
pub(super) fn factor<'p>(
    kernel: &mut Kernel<'p>,
    stmt: &Stmt,
    sums: &[Sum],
    scope: Scope,
) -> (Vec<Part<'p>>, Vec<NodeId>) {
    let (parts, stores) = parts_of(kernel, stmt, sums, scope);
    if !parts.is_empty() {
        rfactor(kernel, stmt.id, &parts, scope);
    }
    once_in(kernel, &stores, scope);
    (parts, stores)
}

/// The registers that hold the sums, and the statements that add those of them to memory that lie there.
pub(super) fn parts_of<'p>(
    kernel: &mut Kernel<'p>,
    stmt: &Stmt,
    sums: &[Sum],
    scope: Scope,
) -> (Vec<Part<'p>>, Vec<NodeId>) {
    let (mut parts, mut stores) = (Vec::new(), Vec::new());
    let doubtful =
        |it: &Sum| if let Store::Scalar(var) = it.store { Some((var, it.recheck?)) } else { None };
    let extremes = sums.iter().filter_map(doubtful).collect_vec();
    if !extremes.is_empty() {
        let all = sums.iter().flat_map(|it| it.parts(kernel)).collect_vec();
        parts.push(recheck(kernel, stmt.id, &all, &extremes, scope));
    }
    for sum in sums {
        let known = parts.len();
        parts.extend(sum.parts(kernel));
        if let Store::Place(place) = &sum.store {
            let (var, store) = promote_sum(kernel, place, &sum.op, stmt.id);
            parts.push(Part { place: kernel.var(var), op: sum.op.clone(), has_start: false });
            stores.push(store);
        }
        if let Store::Located { best, at } = sum.store {
            locate(kernel, stmt.id, [best, at], &sum.op, scope);
        }
        if sum.keeps_first_zero {
            parts.extend(keep_first_zero(kernel, stmt.id, &parts[known..]));
        }
    }
    (parts, stores)
}
