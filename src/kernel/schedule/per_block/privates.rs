//! Whether what a thread sets in its own variables during a phase is of no concern to the others.
//! Only then do all threads of a block still agree afterwards, and so reach the same barriers.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::BlockPlanner;
use crate::analysis::canonical::Canonical;
use crate::analysis::coverage;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::liveness::Liveness;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::ir::{Node, Stmt, Type, VarId};
use crate::kernel::memory::Requirements;
use crate::kernel::roles::Role;
use crate::kernel::schedule::Sum;

impl<'p> BlockPlanner<'_, 'p> {
    /// Whether no scalar or field that `piece` sets is read later, or by another iteration of `form`.
    pub(super) fn keeps_registers(
        &self,
        piece: &Stmt,
        form: Option<Canonical>,
        scope: &Stmt,
        sums: &[Sum],
    ) -> bool {
        let (nest, roles) = (self.memory.nest, self.memory.roles);
        let declared = declared_in(Node::Stmt(piece));
        let stays_inside = |var: VarId, part: Liveness| {
            let is_carried = form.is_some_and(|it| it.var != var && part.is_exposed_in(it.body));
            !is_carried && !part.is_live_after(piece, scope)
        };
        assigned_in(Node::Stmt(piece)).into_iter().all(|var| match roles.role(var) {
            _ if declared.contains(&var) || sums.iter().any(|sum| sum.is_in(var)) => true,
            Some(Role::Memory | Role::Reduced(_)) => true,
            Some(Role::Private) | None => match self.registers_in(var) {
                Some(parts) => parts.into_iter().all(|part| stays_inside(var, part)),
                None => !nest.program[var].ty.is_scalar(),
            },
            Some(_) => false,
        })
    }

    /// The scalars that make up a private variable, if only assignments to it can change them.
    fn registers_in(&self, var: VarId) -> Option<Vec<Liveness>> {
        let nest = self.memory.nest;
        let is_private = matches!(self.memory.roles.role(var), Some(Role::Private) | None);
        (is_private && !nest.facts.pointers.is_address_taken(var)).then_some(())?;
        if let Type::Record(id) = &nest.program[var].ty {
            let record = &nest.program[*id];
            let is_flat = record.fields.iter().all(|field| field.ty.is_scalar());
            let fields = (0..record.fields.len()).map(|field| Liveness::of_field(var, field));
            (is_flat && !record.is_union).then(|| fields.collect())
        } else {
            nest.program[var].ty.is_scalar().then(|| vec![Liveness::of(var)])
        }
    }

    pub(super) fn is_in_registers(&self, root: &Root) -> bool {
        matches!(root, Root::Object(var) if self.registers_in(*var).is_some())
    }

    /// The same for the memory that `is_own`, in one `run` of `piece`, which is the loop `id` if it
    /// is shared.
    pub(super) fn keeps_memory(
        &self,
        piece: &'p Stmt,
        run: &Range<usize>,
        id: Option<LoopId>,
        is_own: &dyn Fn(&Access) -> bool,
    ) -> Option<Requirements> {
        let (accesses, inside) = (&self.trace.accesses, self.declared_by(piece));
        let writes = accesses[run.clone()].iter().filter(|access| access.writes && is_own(access));
        let mut proof = Requirements::default();
        for write in writes.unique_by(|write| &write.address.root) {
            let root = &write.address.root;
            if inside.contains(root)
                || self.is_in_registers(root)
                || self.is_cleared_by(piece, root)
            {
                continue;
            }
            (*root != Root::Literal).then_some(())?;
            let reads = accesses.iter().positions(|it| !it.writes && it.address.root == *root);
            for at in reads.filter(|at| id.is_some() || !run.contains(at)) {
                let common = accesses[at].context.loops.iter().copied();
                let common = common.filter(|id| write.context.loops.contains(id)).collect_vec();
                let (from, within) = match id.filter(|_| run.contains(&at)) {
                    Some(id) => (run.start, Some(id)),
                    None => (if at < run.start { 0 } else { run.end }, common.last().copied()),
                };
                proof.extend(self.is_refilled(from..at, within)?);
            }
        }
        Some(proof)
    }

    /// Whether one of the `earlier` accesses writes, in the same iteration of `within`, all that the
    /// access after them reads.
    fn is_refilled(&self, earlier: Range<usize>, within: Option<LoopId>) -> Option<Requirements> {
        let read = &self.trace.accesses[earlier.end];
        let is_inside =
            |access: &Access| within.is_none_or(|id| access.context.loops.contains(&id));
        let writes = self.trace.accesses[earlier].iter().filter(|it| it.writes && is_inside(it));
        let varies_in_launch = |atom: &_| self.memory.varies_in_launch(atom);
        let alike = writes.filter(|it| it.address.root == read.address.root).rev();
        let proofs =
            alike.filter_map(|it| coverage::conditions(self.trace, &varies_in_launch, it, read));
        let conditions = proofs.take_while_inclusive(|it| !it.is_empty()).min_by_key(Vec::len)?;
        Some(Requirements { conditions, ..Requirements::default() })
    }

    /// The variables whose life begins in `stmt` or in its callees.
    pub(super) fn declared_by(&self, stmt: &'p Stmt) -> FxHashSet<Root> {
        let locals = self.with_callees(stmt).flat_map(|code| declared_in(Node::Stmt(code)));
        let params = self.reached_from(stmt).into_iter().flat_map(|callee| callee.params.clone());
        let is_automatic = |var: &VarId| self.memory.nest.program[*var].storage.is_automatic();
        locals.chain(params).filter(is_automatic).map(Root::Object).collect()
    }
}
