//! The kernel for blocks. It takes the plain kernel's arguments, but has each work array once for
//! a group instead of once for a thread.

use super::provide::Pool;
use super::{Assembled, Assembler, Parts};
use crate::analysis::symbolic::Root;
use crate::ir::VarId;
use crate::kernel::ir::{Axis, Decl, Expr, Function, Init, Space, Stmt, Ty, prelude};
use crate::kernel::lower::Symbol;
use crate::kernel::memory::Own;
use crate::kernel::plan::PerBlockRun;
use crate::kernel::roles::Role;
use crate::kernel::schedule::{Mapping, PerBlock};

impl<'a, 'p> Assembler<'a, 'p> {
    /// `parts` are those of the plain kernel, but for the body. No pointer is `restrict`, which would
    /// let a compiler move its accesses across barriers.
    pub(super) fn block_kernel(
        &mut self,
        mapping: &'a Mapping<'p>,
        per_block: &PerBlock,
        mut parts: Parts,
    ) -> Assembled<PerBlockRun> {
        self.lowerer.switch_to(mapping)?;
        for (root, bytes) in &per_block.in_group {
            if let Root::Object(var) = root {
                self.move_to_group(*var, *bytes, &mut parts)?;
            }
        }
        self.lowerer.switch_to(self.plain)?;
        let pools = parts.pools.iter().filter(|pool| give_to_group(pool, &mut parts.declarations));
        let pitches = pools.map(|pool| pool.pitch.clone()).collect();
        let reduces =
            !self.lowerer.roles.with_role(|role| matches!(role, Role::Reduced(_))).is_empty();
        let few_groups = reduces || !parts.fills.is_empty() || self.lowerer.log_size.width > 0;
        let fills = self.fills(&mut parts, prelude::thread(Axis::X), prelude::threads(Axis::X));
        if !fills.is_empty() {
            parts.prologue.extend(fills.into_iter().chain([prelude::block_barrier()]));
        }
        let (name, code) = (format!("{}_per_block", self.name), self.code_of(&mut parts));
        let params = parts.params.into_iter().map(|(param, _)| param).collect();
        let kernel = Function::kernel(&name, self.comment(mapping), params, code);
        Ok(PerBlockRun {
            kernel: self.lowerer.builder.function(kernel),
            threads: mapping.threads.clone(),
            check: self.check(&per_block.requirements)?,
            gains: per_block.gains.clone(),
            pitches,
            folds: reduces || !per_block.sum_types.is_empty(),
            few_groups,
        })
    }

    fn move_to_group(&mut self, var: VarId, bytes: i128, parts: &mut Parts) -> Assembled<()> {
        let lowerer = &mut self.lowerer;
        let (memory, declared) = (lowerer.memory, &lowerer.program[var]);
        let copy =
            memory.buffer_of(&Root::Object(var)).and_then(|at| memory.buffers[at].copy.as_ref());
        let symbol = if copy.is_some() { Symbol::Var(var) } else { Symbol::Scratch(Own::Var(var)) };
        let (name, ty) = (lowerer.name_of(symbol), lowerer.type_of(symbol)?);
        let element = copy.map_or(declared.ty.innermost(), |copy| &copy.element);
        let each = i128::from(lowerer.program.size_of(element).unwrap_or(1));
        let element = lowerer.ty(element, Space::Global, declared.span)?;
        let is_direct = copy.is_none() && target_of(ty.clone()) == element;
        let own = if is_direct {
            name.clone()
        } else {
            lowerer.builder.temporary(&format!("{name}_copy"))
        };
        let is_replaced =
            |stmt: &Stmt| matches!(stmt, Stmt::Decl(it) if [&name, &own].contains(&&it.name));
        parts.declarations.retain(|stmt| !is_replaced(stmt));
        parts
            .declarations
            .push(Stmt::in_group(&own, element.array_of(Expr::int((bytes + each - 1) / each))));
        if !is_direct {
            parts.declarations.push(Stmt::declare(
                &name,
                ty.clone(),
                Some(Expr::Name(own).cast(ty)),
            ));
        }
        Ok(())
    }
}

fn target_of(pointer: Ty) -> Ty {
    if let Ty::Pointer(target, _) = pointer { *target } else { pointer }
}

/// Makes the pointer to a thread's share of a pool one to its group's. False if there is none.
fn give_to_group(pool: &Pool, declarations: &mut [Stmt]) -> bool {
    let mut values = declarations.iter_mut().filter_map(|stmt| match stmt {
        Stmt::Decl(Decl { init: Some(Init::Value(Expr::Cast(_, value))), .. }) => Some(value),
        _ => None,
    });
    let share = values.find(|value| ***value == pool.share(prelude::THREAD_ID));
    share.map(|share| **share = pool.share(prelude::GROUP_ID)).is_some()
}
