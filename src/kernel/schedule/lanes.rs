//! Shares an inner loop that only accumulates among a few adjacent threads, its lanes. That pays
//! where the loop walks along a row, and where the outer loops alone cannot fill the device.
//!
//! The recipe: promote sums in memory, bind the loop to the lanes, rfactor, and unroll it in batches.

use std::cmp::Ordering;

use super::{Level, Mapper, Mapping, Recipe, Store, Sum, sums_in};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{Expr, Node, NodeId, Stmt, StmtKind};
use crate::kernel::ir::Axis;
use crate::kernel::memory::Requirements;
use crate::passes::device::Kernel;
use crate::passes::device::batch::{Batches, batch};
use crate::passes::device::bind::once;
use crate::passes::device::promote::promote_sum;
use crate::passes::device::rfactor::{Part, Scope, rfactor};

#[derive(Clone, Debug)]
pub struct Lanes {
    pub length: RowLength,
    /// Whether adjacent lanes read more adjacent memory than adjacent rows would, or less.
    pub walks_rows: Ordering,
    /// In the loops, no row reads memory that the others do not.
    pub shares_all_data: bool,
}

#[derive(Clone, Debug)]
pub enum RowLength {
    Known(Poly),
    /// The rows together fill this region, with elements of this size.
    Packed(usize, i128),
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_lanes(
        &self,
        outer: &[Level<'p>],
        requirements: &Requirements,
    ) -> Option<Vec<Mapping<'p>>> {
        let loops = self.inner_loops(&outer.last()?.loops);
        let sums: Vec<_> =
            loops.iter().map(|stmt| (stmt.id, self.shareable_sums_of(stmt))).collect();
        if outer.len() > 2
            || sums.iter().all(|(_, sums)| sums.is_empty())
            || !self.memory.scratch.is_empty()
        {
            return None;
        }
        let sums = sums.into_iter().collect();
        let (singles, proof) = self.prove(&loops, outer, &sums)?;
        let level = Level { loops, singles, is_conditional: false };
        let lanes = self.lanes(&level, outer)?;
        let mut mapping = self.assign_axes(outer, &[Axis::Y, Axis::Z], requirements.clone());
        self.place_level(&level, Axis::X, &mut mapping);
        mapping.requirements.extend(proof);
        mapping.description =
            format!("{} on lanes, {}", self.counters(&level), mapping.description);
        let is_sparse = matches!(lanes.length, RowLength::Packed(..));
        let mut mapping =
            Mapping { recipe: Recipe::WarpReduction, lanes: Some(lanes), ..mapping.bound() };
        let through_shared_memory = self.with_all_pairs(outer, &mapping, &sums);
        for stmt in level.loops {
            let own = sums_in(&sums, stmt);
            let (parts, _) = factor(&mut mapping.kernel, stmt, own);
            if let Some(batches) = self.batches(stmt, own, is_sparse) {
                batch(
                    &mut mapping.kernel,
                    stmt.id,
                    batches,
                    &parts.into_iter().map(|it| it.place).collect::<Vec<_>>(),
                );
                mapping.batches_loads |= batches == Batches::ThenTheRest;
            }
        }
        Some([mapping].into_iter().chain(through_shared_memory).collect())
    }

    fn batches(&self, stmt: &Stmt, sums: &[Sum], is_sparse: bool) -> Option<Batches> {
        let form = Canonical::of(stmt)?;
        let is_plain = form.step.is_none() && form.counts_up_in_int(self.nest.program);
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
            super::step_of(access, loops).is_some_and(|step| step != 0 && step.abs() <= 16)
        };
        // What all rows read alike costs little either way.
        let is_row_s_own = |access: &Access| {
            access.address.mentions(&|atom| {
                atom.varies() && !matches!(atom, Atom::Counter(id) if Some(id) >= ids.first())
            })
        };
        let regions = self.memory.regions.iter().enumerate();
        let own: Vec<_> = regions
            .flat_map(|(index, region)| {
                region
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
        Some(Lanes { length, shares_all_data, walks_rows: along.len().cmp(&across) })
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
) -> (Vec<Part<'p>>, Vec<NodeId>) {
    let (mut parts, mut stores) = (Vec::new(), Vec::new());
    for sum in sums {
        parts.extend(sum.parts(kernel));
        if let Store::Place(place) = &sum.store {
            let (var, store) = promote_sum(kernel, place, &sum.op, stmt.id);
            parts.push(Part { place: kernel.var(var), op: sum.op.clone(), has_start: false });
            stores.push(store);
        }
    }
    if !parts.is_empty() {
        rfactor(kernel, stmt.id, &parts, Scope::Warp);
    }
    once(kernel, &stores.iter().map(|id| (*id, vec![Axis::X])).collect());
    (parts, stores)
}
