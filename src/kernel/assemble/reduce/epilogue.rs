//! The scalars of fused statements: the code that follows their sums, and the values that pass from
//! one launch to the next on the device.

use super::{BuiltIn, Finish, macro_call};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, ScalarResult, VarId};
use crate::kernel::assemble::{Assembled, Assembler, Parts};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Passing, Space, Stmt, Ty, prelude};
use crate::kernel::lower::Symbol;
use crate::kernel::numbers::Numbers;
use crate::kernel::plan::{Arg, Input, Scratch, ScratchSize, Source, Tests};
use crate::kernel::roles::Role;

impl Assembler<'_, '_> {
    /// For a loop that takes several launches, none of which would run an epilogue just once.
    pub(in crate::kernel::assemble) fn require_no_scalars(&self) -> Assembled<()> {
        let site = self.lowerer.nest.site;
        if site.scalars().epilogue.is_some() || site.scalars().may_be_cancelled {
            return Err(refuse(&codes::UNSUPPORTED, site.pragma(), "it takes several kernels"));
        }
        Ok(())
    }

    /// The thread that has all totals runs `code`, and stores what that has set.
    pub(super) fn reduce_totals(
        &mut self,
        all: &[BuiltIn],
        code: &sema::Stmt,
        first: &mut Parts,
    ) -> Assembled<Finish> {
        let mut second = Parts::default();
        let stores = self.all_outlets(&mut second)?;
        let (counter, count, list) = self.prepare_macros(all, first, &mut second)?;
        second.body.push(macro_call("OMP2GPU_FINISH_REDUCING", &count, &list));
        let is_first = Expr::name(prelude::ID_IN_GROUP).equals_zero();
        let finish = self.epilogue(code, &stores, &mut second)?;
        second.body.push(Stmt::when(is_first, finish));
        self.cancel_after_last_step(&mut second);
        let finish = self.epilogue(code, &stores, first)?;
        self.cancel_after_last_step(first);
        first.epilogue.extend([
            macro_call("OMP2GPU_REDUCE_TOTALS", &counter, &list),
            Stmt::when(Expr::name("OMP2GPU_HAS_TOTALS"), finish),
            Stmt::Expr(Expr::Call("OMP2GPU_REPORT_TOTALS".into(), vec![Expr::name(&counter)])),
        ]);
        Ok(Finish { parts: second, counter: Some(counter) })
    }

    /// For a kernel without reductions. Any one thread can run its epilogue.
    pub(super) fn finish_scalars(&mut self, parts: &mut Parts) -> Assembled<()> {
        self.provide_used(parts)?;
        if let Some(code) = &self.lowerer.nest.site.scalars().epilogue {
            let stores = self.all_outlets(parts)?;
            let finish = self.epilogue(code, &stores, parts)?;
            parts.epilogue.push(Stmt::when(Expr::name(prelude::THREAD_ID).equals_zero(), finish));
        }
        self.cancel_after_last_step(parts);
        Ok(())
    }

    fn cancel_after_last_step(&mut self, parts: &mut Parts) {
        let scalars = self.lowerer.nest.site.scalars();
        if scalars.may_be_cancelled {
            let before = self.tests(Tests::Before, parts);
            let call = match scalars.stops {
                Some(_) => Expr::Call(
                    "OMP2GPU_PASS_ON_STOP".into(),
                    vec![before, self.tests(Tests::After, parts)],
                ),
                None => Expr::Call("OMP2GPU_RETURN_IF_STOPPED".into(), vec![before]),
            };
            parts.prologue.insert(0, Stmt::Expr(call));
        }
    }

    fn tests(&mut self, which: Tests, parts: &mut Parts) -> Expr {
        let wish = match which {
            Tests::Before => "tests_before",
            Tests::After => "tests_after",
            Tests::Progress => "progress",
        };
        Expr::Name(self.scalar_param(wish, ScratchSize::Tests(which), Ty::INT, parts))
    }

    /// A pointer that the runtime supplies. Several may lead to one place, so none is `restrict`.
    fn scalar_param(&mut self, wish: &str, size: ScratchSize, ty: Ty, parts: &mut Parts) -> String {
        let handle = self.lowerer.builder.temporary(wish);
        if self.scratch.iter().all(|it| it.handle != handle) {
            self.scratch.push(Scratch { handle: handle.clone(), size });
        }
        parts.param(&handle, ty.pointer_in(Space::Global), Arg::Array(handle.clone()));
        parts.pass(&handle, Passing::Watched);
        handle
    }

    /// Each parameter through which a result leaves the kernel, with the local that holds it.
    fn all_outlets(&mut self, parts: &mut Parts) -> Assembled<Vec<(String, VarId)>> {
        let mut stores = Vec::new();
        for result in &self.lowerer.nest.site.scalars().results {
            stores.extend(self.outlets(result, parts)?.into_iter().map(|it| (it, result.value)));
        }
        Ok(stores)
    }

    fn epilogue(
        &mut self,
        code: &sema::Stmt,
        stores: &[(String, VarId)],
        parts: &mut Parts,
    ) -> Assembled<Vec<Stmt>> {
        let is_in_memory = |it: &sema::Expr| {
            it.as_var()
                .is_some_and(|var| matches!(self.lowerer.roles.role(var), Some(Role::Memory)))
        };
        if sema::Node::Stmt(code).any_expr(is_in_memory) {
            return Err(refuse(&codes::UNSUPPORTED, code.span(), "its epilogue reads memory"));
        }
        let mut stmts = self.lowerer.block(code)?;
        for (handle, value) in stores {
            stmts.push(Expr::name(handle).deref().set(self.lowerer.variable(*value)?));
        }
        if let Some(stops) = self.lowerer.nest.site.scalars().stops {
            let mut args = [Tests::Before, Tests::After, Tests::Progress]
                .map(|it| self.tests(it, parts))
                .to_vec();
            args.push(self.lowerer.variable(stops)?);
            stmts.push(Stmt::Expr(Expr::Call("OMP2GPU_COUNT_TEST".into(), args)));
        }
        self.provide_used(parts).map(|()| stmts)
    }

    fn outlets(&mut self, result: &ScalarResult, parts: &mut Parts) -> Assembled<Vec<String>> {
        let (program, var) = (self.lowerer.program, result.var);
        let (name, ty) =
            (self.lowerer.name_of(Symbol::Var(var)), self.lowerer.type_of(Symbol::Var(var))?);
        let (to, bytes) =
            (self.scalar_address(var), program.size_of(&program[var].ty).unwrap_or(0));
        let numbers = Numbers::of_result(self.lowerer.memory, var);
        let size = ScratchSize::Result { to, bytes, numbers, delivery: result.delivery };
        let own = self.scalar_param(&format!("{name}_result"), size, ty.clone(), parts);
        let size = ScratchSize::Kept(own.clone());
        let kept =
            result.is_kept.then(|| self.scalar_param(&format!("{name}_kept"), size, ty, parts));
        Ok([own].into_iter().chain(kept).collect())
    }

    /// Declares a scalar that an earlier launch may have left on the device.
    pub(in crate::kernel::assemble) fn provide_pending(
        &mut self,
        var: VarId,
        name: &str,
        ty: Ty,
        parts: &mut Parts,
    ) {
        let (address, program) = (self.scalar_address(var), self.lowerer.program);
        let given = self.lowerer.builder.temporary(&format!("{name}_given"));
        let bytes = program.size_of(&program[var].ty).unwrap_or(0);
        parts.param(&given, ty.clone(), Arg::Contents(address.clone(), bytes));
        let pending = self.scalar_param(
            &format!("{name}_pending"),
            ScratchSize::Pending(address),
            ty.clone(),
            parts,
        );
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
