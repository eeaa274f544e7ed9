//! Whether private variables stay right when a statement is spread over threads, or left to one.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Mapper, Sum, Sums, sums_in};
use crate::analysis::bounds::Bounds;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::footprint;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::ir::{Node, Stmt, VarId};
use crate::kernel::roles::Role;

impl<'p> Mapper<'_, 'p> {
    /// Whether the private scalars that `piece` sets are of no concern to other iterations or later code.
    pub(super) fn keeps_scalars_inside(&self, piece: &'p Stmt, sums: &[Sum]) -> bool {
        let form = Canonical::of(piece).filter(|_| self.memory.trace.loop_of(piece).is_some());
        let declared = declared_in(Node::Stmt(piece));
        let is_own = |var: &VarId| {
            !declared.contains(var)
                && !sums.iter().any(|sum| sum.is_in(*var))
                && !self.roles.is_folded(*var)
                && !matches!(self.roles.role(*var), Some(Role::Memory))
        };
        assigned_in(Node::Stmt(piece))
            .into_iter()
            .filter(is_own)
            .filter(|var| self.nest.program[*var].ty.is_scalar())
            .all(|var| {
                let is_carried = form.is_some_and(|form| {
                    form.var != var && Liveness::of(var).is_exposed_in(form.body)
                });
                !is_carried && !Liveness::of(var).is_live_after(piece, self.nest.body())
            })
    }

    /// The same for private memory: it is declared inside a piece, or refilled by each iteration.
    pub(super) fn keep_arrays_inside(&self, pieces: &[&'p Stmt], sums: &Sums) -> bool {
        let trace = self.memory.trace;
        let mut outer = declared_in(Node::Stmt(self.nest.outer()));
        outer.extend(self.roles.with_role(|role| !matches!(role, Role::Memory)));
        pieces.iter().for_each(|piece| {
            declared_in(Node::Stmt(piece)).iter().for_each(|var| _ = outer.remove(var))
        });
        let is_outer = |root: &Root| {
            matches!(root, Root::Allocated(_))
                || matches!(root, Root::Object(var) if outer.contains(var))
        };
        let written = pieces
            .iter()
            .flat_map(|piece| {
                let is_summed = |access: &&Access| matches!(access.address.root, Root::Object(var) if sums_in(sums, piece).iter().any(|sum| sum.is_in(var)));
                trace.accesses_of(piece).iter().filter(move |access| !is_summed(access))
            })
            .filter(|access| access.writes && is_outer(&access.address.root));
        written.map(|access| &access.address.root).unique().all(|root| {
            let of_root = |accesses: &'_ [Access<'p>]| {
                accesses.iter().filter(|access| access.address.root == *root).count()
            };
            let inside: usize = pieces.iter().map(|piece| of_root(trace.accesses_of(piece))).sum();
            inside == of_root(&trace.accesses)
                && pieces.iter().all(|piece| self.refills(piece, root))
        })
    }

    /// Whether each iteration of `piece` reads only bytes of `root` that it has written itself.
    fn refills(&self, piece: &Stmt, root: &Root) -> bool {
        let trace = self.memory.trace;
        let own = trace.loop_of(piece);
        let is_inner =
            |id: &LoopId| trace[*id].stmt.id != piece.id && (own.is_none() || Some(*id) > own);
        let is_free = |atom: &Atom| {
            matches!(atom, Atom::Unknown(_)) || matches!(atom, Atom::Counter(id) if is_inner(id))
        };
        let bytes = |access: &Access| {
            let range = footprint::range_of(
                &access.address.offset,
                &access.bytes,
                &access.context,
                &Bounds { trace, is_free: &is_free },
            )?;
            let (start, length) = (range.offset.as_constant()?, range.bytes.as_constant()?);
            (range.dims.is_empty() && range.requires.is_empty())
                .then_some((start..start + length, range.sure))
        };
        let accesses: Vec<_> =
            trace.accesses_of(piece).iter().filter(|access| access.address.root == *root).collect();
        accesses.iter().enumerate().filter(|(_, access)| !access.writes).all(|(at, read)| {
            let earlier = accesses[..at].iter().filter(|write| write.writes && write.context.sure);
            let shares_loop = |write: &Access| {
                write.context.loops.iter().any(|id| is_inner(id) && read.context.loops.contains(id))
            };
            let filled: FxHashSet<i128> = earlier
                .clone()
                .filter(|write| !shares_loop(write))
                .filter_map(|write| bytes(write))
                .filter(|(_, sure)| *sure)
                .flat_map(|(range, _)| range.take(4096))
                .collect();
            earlier.into_iter().any(|write| {
                write.address == read.address
                    && write.bytes == read.bytes
                    && read.context.loops.starts_with(&write.context.loops)
            }) || bytes(read).is_some_and(|(mut range, _)| range.all(|byte| filled.contains(&byte)))
        })
    }
}
