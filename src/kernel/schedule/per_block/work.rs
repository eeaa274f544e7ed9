//! Finds the private arrays that a block has one of, and puts the smallest in shared memory.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{BlockPlanner, Phase};
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::Root;
use crate::ir::{Node, Stmt, StmtKind, Storage};
use crate::kernel::memory::{Memory, Own, Owner, Requirements, Size};
use crate::kernel::roles::Role;

/// An array up to this size is better off in each thread's registers.
const TINY_BYTES: i128 = 96;
/// What every device offers a group, less room for alignment and for the kernel's arguments.
const GROUP_BYTES: i128 = 31 * 1024;
/// What one fold takes of that.
const FOLD_BYTES: i128 = 2048;

pub(super) fn find(memory: &Memory) -> FxHashSet<Root> {
    let program = memory.nest.program;
    let is_large = |root: &Root| {
        let is_array = matches!(root, Root::Object(var) if program[*var].ty.is_array());
        is_array && fixed_size(memory, root).is_some_and(|(_, bytes)| bytes > TINY_BYTES)
    };
    let written = memory.trace.accesses.iter().filter(|access| access.writes);
    let roots = written.map(|access| &access.address.root).unique();
    roots.filter(|root| is_pooled(memory, root) || is_large(root)).cloned().collect()
}

fn is_pooled(memory: &Memory, root: &Root) -> bool {
    let copy = memory.buffer_of(root).and_then(|at| memory.buffers[at].copy.as_ref());
    copy.is_some_and(|copy| copy.owner == Owner::Pool)
        || memory.scratch.iter().any(|(own, _)| root_of(own) == *root)
}

fn root_of(own: &Own) -> Root {
    match own {
        Own::Var(var) => Root::Object(*var),
        Own::Allocation(call) => Root::Allocated(*call),
    }
}

/// The size of a private variable or copy, and what that is with the constants as they are now.
fn fixed_size(memory: &Memory, root: &Root) -> Option<(Poly, i128)> {
    let Root::Object(var) = root else { return None };
    let size = match memory.buffer_of(root).map(|at| &memory.buffers[at].copy) {
        Some(copy) => match copy.as_ref().filter(|copy| copy.offset.is_zero())?.size.clone() {
            Size::Bytes(bytes) => bytes,
            Size::RestOfAllocation => return None,
        },
        None => {
            let declared = memory.trace.sizes.iter().filter(|(other, _)| other == var);
            let declared = declared.map(|(_, size)| size.clone()).all_equal_value().ok();
            declared.or_else(|| memory.probes.size(memory.trace, *var))?
        }
    };
    let bytes = size.with_constants_folded().as_constant()?;
    Some((size, bytes))
}

impl<'p> BlockPlanner<'_, 'p> {
    /// The work arrays for shared memory, or `None` if the block cannot have them all.
    pub(super) fn place_work(
        &self,
        phases: &[Phase<'p>],
        sum_types: usize,
        requirements: &mut Requirements,
    ) -> Option<Vec<(Root, i128)>> {
        let memory = self.memory;
        let code = phases.iter().filter(|phase| !matches!(phase.stmt.kind, StmtKind::Decl(_)));
        let inside: FxHashSet<Root> = code.flat_map(|phase| self.made_by(phase.stmt)).collect();
        let work = self.work.difference(&inside).sorted().collect_vec();
        let copies = memory.buffers.iter().filter(|buffer| buffer.copy.is_some());
        let pooled = copies.map(|buffer| buffer.roots[0].clone());
        let mut pooled = pooled.chain(memory.scratch.iter().map(|(own, _)| root_of(own)));
        let is_block_s = |root: Root| !is_pooled(memory, &root) || work.contains(&&root);
        (pooled.all(is_block_s) && work.iter().all(|root| self.can_be_shared(root)))
            .then_some(())?;

        let folds = memory.roles.with_role(|role| matches!(role, Role::Reduced(_))).len();
        let mut room = GROUP_BYTES - FOLD_BYTES * (folds + sum_types) as i128;
        let sized = work.into_iter().filter_map(|root| Some((root, fixed_size(memory, root)?)));
        let mut in_group = Vec::new();
        for (root, (size, bytes)) in sized.sorted_by_key(|(_, (_, bytes))| *bytes) {
            if bytes > room {
                is_pooled(memory, root).then_some(())?;
                continue;
            }
            room -= bytes;
            in_group.push((root.clone(), bytes));
            if size.as_constant().is_none() {
                requirements.require(&-&size + bytes);
            }
        }
        (room >= 0).then_some(in_group)
    }

    /// The variables and allocations that begin their life in `stmt`.
    fn made_by(&self, stmt: &'p Stmt) -> FxHashSet<Root> {
        let is_inside = |call: &Root| {
            let is_call = |expr: &crate::ir::Expr| Root::Allocated(expr.id) == *call;
            self.with_callees(stmt).any(|code| Node::Stmt(code).any_expr(is_call))
        };
        let allocations = self.work.iter().filter(|root| matches!(root, Root::Allocated(_)));
        let mut made = self.declared_by(stmt);
        made.extend(allocations.filter(|call| is_inside(call)).cloned());
        made
    }

    /// The work arrays that `code` initialises, which the trace does not show.
    pub(super) fn initialised_in(&self, code: Node) -> Vec<Root> {
        let mut roots = Vec::new();
        code.each_stmt(|stmt| {
            let StmtKind::Decl(vars) = &stmt.kind else { return };
            roots.extend(vars.iter().filter(|it| it.init.is_some()).map(|it| Root::Object(it.var)));
        });
        roots.retain(|root| self.work.contains(root));
        roots
    }

    /// Nor does it show what is stored in a parameter or in a register.
    fn can_be_shared(&self, root: &Root) -> bool {
        let (nest, Root::Object(var)) = (self.memory.nest, root) else { return true };
        let declared = &nest.program[*var];
        !declared.ty.is_scalar()
            && !matches!(declared.storage, Storage::Param(_))
            && !self.is_in_registers(root)
    }
}
