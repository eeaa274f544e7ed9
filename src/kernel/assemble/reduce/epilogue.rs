//! The scalars of fused statements: the code that follows their sums, and the values that pass from
//! one launch to the next on the device.

use super::{BuiltIn, Finish, macro_call};
use crate::ir::{self as sema, BinaryOp, ScalarResult, VarId};
use crate::kernel::assemble::{Assembled, Assembler, Parts};
use crate::kernel::ir::{Expr, Passing, Space, Stmt, Ty, prelude};
use crate::kernel::lower::Symbol;
use crate::kernel::numbers::Numbers;
use crate::kernel::plan::{Arg, Input, Scratch, ScratchSize, Source};

impl Assembler<'_, '_> {
    /// The thread that has all totals runs `code`, and stores what that has set.
    pub(super) fn reduce_totals(
        &mut self,
        all: &[BuiltIn],
        code: &sema::Stmt,
        first: &mut Parts,
    ) -> Assembled<Finish> {
        let mut second = Parts::default();
        let mut stores = Vec::new();
        for result in &self.lowerer.nest.site.scalars().results {
            stores.extend(
                self.outlets(result, &mut second)?.into_iter().map(|it| (it, result.value)),
            );
        }
        let (counter, count, list) = self.prepare_macros(all, first, &mut second)?;
        second.body.push(macro_call("OMP2GPU_FINISH_REDUCING", &count, &list));
        let is_first = Expr::name(prelude::ID_IN_GROUP).op(BinaryOp::Eq, Expr::int(0));
        let finish = self.epilogue(code, &stores, &mut second)?;
        second.body.push(Stmt::when(is_first, finish));
        let finish = self.epilogue(code, &stores, first)?;
        first.epilogue.extend([
            macro_call("OMP2GPU_REDUCE_TOTALS", &counter, &list),
            Stmt::when(Expr::name("OMP2GPU_HAS_TOTALS"), finish),
            Stmt::Expr(Expr::Call("OMP2GPU_REPORT_TOTALS".into(), vec![Expr::name(&counter)])),
        ]);
        Ok(Finish { parts: second, counter: Some(counter) })
    }

    fn epilogue(
        &mut self,
        code: &sema::Stmt,
        stores: &[(String, VarId)],
        parts: &mut Parts,
    ) -> Assembled<Vec<Stmt>> {
        let mut stmts = self.lowerer.block(code)?;
        for (handle, value) in stores {
            stmts.push(Expr::name(handle).deref().set(self.lowerer.variable(*value)?));
        }
        self.provide_used(parts).map(|()| stmts)
    }

    /// The parameters through which a result leaves the kernel.
    fn outlets(&mut self, result: &ScalarResult, parts: &mut Parts) -> Assembled<Vec<String>> {
        let (program, var) = (self.lowerer.program, result.var);
        let (name, ty) =
            (self.lowerer.name_of(Symbol::Var(var)), self.lowerer.type_of(Symbol::Var(var))?);
        let (to, bytes) =
            (self.scalar_address(var), program.size_of(&program[var].ty).unwrap_or(0));
        let numbers = Numbers::of_result(self.lowerer.memory, var);
        let handle = self.lowerer.fresh(&format!("{name}_result"));
        let copy = result.is_kept.then(|| {
            (self.lowerer.fresh(&format!("{name}_kept")), ScratchSize::Kept(handle.clone()))
        });
        let own = (handle, ScratchSize::Result { to, bytes, numbers, delivery: result.delivery });
        let add = |(handle, size): (String, ScratchSize)| {
            parts.param(&handle, ty.clone().pointer_in(Space::Global), Arg::Array(handle.clone()));
            parts.pass(&handle, Passing::Watched);
            self.scratch.push(Scratch { handle: handle.clone(), size });
            handle
        };
        Ok([own].into_iter().chain(copy).map(add).collect())
    }

    /// Declares a scalar that an earlier launch may have left on the device.
    pub(in crate::kernel::assemble) fn provide_pending(
        &mut self,
        var: VarId,
        name: &str,
        ty: Ty,
        parts: &mut Parts,
    ) {
        let [given, pending] =
            ["given", "pending"].map(|it| self.lowerer.builder.temporary(&format!("{name}_{it}")));
        let (address, program) = (self.scalar_address(var), self.lowerer.program);
        if self.scratch.iter().all(|it| it.handle != pending) {
            self.scratch.push(Scratch {
                handle: pending.clone(),
                size: ScratchSize::Pending(address.clone()),
            });
        }
        parts.param(
            &given,
            ty.clone(),
            Arg::Contents(address, program.size_of(&program[var].ty).unwrap_or(0)),
        );
        parts.param(&pending, ty.clone().pointer_in(Space::Global), Arg::Array(pending.clone()));
        parts.pass(&pending, Passing::Watched);
        let value = Expr::name(&pending).choose(Expr::name(&pending).deref(), Expr::Name(given));
        parts.declarations.push(Stmt::declare(name, ty, Some(value)));
    }

    /// The launcher's parameter for it. Another may have its value.
    fn scalar_address(&mut self, var: VarId) -> String {
        let mut name = self.lowerer.name_of(Symbol::Var(var));
        if self.lowerer.roles.role(var).is_some()
            && !self.lowerer.nest.site.scalars().pending.contains(&var)
        {
            name = self.lowerer.builder.temporary(&format!("{name}_address"));
        }
        self.add_input(Input { name, ty: None, source: Source::Address(var) })
    }
}
