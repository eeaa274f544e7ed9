//! Lowers `printf`, `exit` and `assert` to records in a log, which the launcher replays.

use super::{Lowered, Lowerer, Symbol};
use crate::analysis::device::{GIVE_UP, REPLAY};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, BinaryOp, ExprKind, Type, UnaryOp};
use crate::kernel::checks::{DEFERRED, refuse};
use crate::kernel::deferred::{self, HEADER};
use crate::kernel::ir::{Expr, Init, Space, Stmt, Ty, prelude};
use crate::kernel::plan::{DeferredArg, DeferredCall};

impl Lowerer<'_, '_> {
    /// `None` if the call is not one for the host.
    pub(super) fn deferred_call(&mut self, call: &sema::Expr) -> Lowered<Option<Vec<Stmt>>> {
        let Some((function, args)) = call.as_call() else { return Ok(None) };
        let name = &*self.program[function].name;
        if !self.program[function].is_system || !DEFERRED.contains(&name) {
            return Ok(None);
        }
        let (test, args) =
            if name == "__omp2gpu_assert" { (args.first(), &args[1..]) } else { (None, args) };
        let (operands, record) = self.after_operands(call, |this| this.record(name, args, call))?;
        let record = [operands, record].concat();
        // Where a block runs an iteration together, one of its threads writes the record.
        let is_first = crate::kernel::ir::prelude::thread(crate::kernel::ir::Axis::X).equals_zero();
        let mut stmts = if self.mapping.per_block.is_some() {
            vec![Stmt::when(is_first, record)]
        } else {
            record
        };
        if deferred::stops(self.program, function) {
            stmts.push(self.use_symbol(Symbol::Stopped).deref().set(Expr::int(1)));
            stmts.push(self.leave()?);
        }
        Ok(Some(vec![match test {
            Some(test) => Stmt::when(Expr::Unary(UnaryOp::Not, Box::new(self.expr(test)?)), stmts),
            None => Stmt::Block(stmts),
        }]))
    }

    /// Has the kernel's work dropped, though this thread goes on with it.
    pub fn give_up(&mut self) -> Lowered<Vec<Stmt>> {
        let site = self.nest.site;
        let at = sema::Builder::new(self.program, site.function, site.pragma()).int(0);
        self.record(GIVE_UP, &[], &at)
    }

    fn record(
        &mut self,
        function: &str,
        args: &[sema::Expr],
        call: &sema::Expr,
    ) -> Lowered<Vec<Stmt>> {
        for (at, arg) in args.iter().enumerate().filter(|(_, arg)| arg.ty.is_pointer()) {
            // A choice of strings becomes a choice of calls.
            if let ExprKind::Conditional(test, then, otherwise) = &arg.without_casts().kind {
                let with = |text: &sema::Expr| {
                    [&args[..at], std::slice::from_ref(text), &args[at + 1..]].concat()
                };
                let (first, second) = (
                    self.record(function, &with(then), call)?,
                    self.record(function, &with(otherwise), call)?,
                );
                return Ok(vec![Stmt::If(self.expr(test)?, first, second)]);
            }
        }
        let record = self.builder.temporary("record");
        let slot = |at: usize| Expr::name(&record).at(Expr::int(at as i128));
        let (mut stores, mut kinds) = (Vec::new(), Vec::new());
        for arg in args {
            let (kind, bits) =
                if function == REPLAY { self.captured(arg)? } else { self.deferred_arg(arg)? };
            stores.extend(bits.map(|bits| slot(HEADER + stores.len()).set(bits)));
            kinds.push(kind);
        }
        let deferred = DeferredCall { function: function.into(), args: kinds, span: call.span() };
        let number =
            self.deferred.iter().position(|other| *other == deferred).unwrap_or_else(|| {
                self.deferred.push(deferred);
                self.deferred.len() - 1
            });
        let count = self.use_symbol(Symbol::LogCount);
        let (taken, room) = (self.builder.temporary("taken"), self.use_symbol(Symbol::LogRoom));
        let first_free = self.fetch_and_add(Ty::ULONG, count, Expr::int(1));
        // Records beyond the room all go to a spare one, and the host then drops the launch.
        let place =
            Expr::name(&taken).op(BinaryOp::Lt, room.clone()).choose(Expr::name(&taken), room);
        let start = place.times(Expr::int(self.log_size.width as i128));
        let (comment, number) = match function {
            GIVE_UP => ("The CPU runs the loop instead.".into(), -1),
            REPLAY => ("The host runs this statement after the loop.".into(), number as i128),
            _ => (
                format!(
                    "The host calls {} after the loop.",
                    function.trim_start_matches("__omp2gpu_")
                ),
                number as i128,
            ),
        };
        let header = vec![
            Stmt::comment(&comment),
            Stmt::declare(&taken, Ty::ULONG, Some(first_free)),
            Stmt::declare(
                &record,
                Ty::ULONG.pointer_in(Space::Global),
                Some(self.use_symbol(Symbol::Log).plus(start)),
            ),
            slot(0).set(self.use_symbol(Symbol::Iteration)),
            slot(1).set(if number < 0 {
                Expr::int(number).cast(Ty::ULONG)
            } else {
                Expr::int(number)
            }),
        ];
        Ok([header, stores].concat())
    }

    fn captured(&mut self, arg: &sema::Expr) -> Lowered<(DeferredArg, Option<Expr>)> {
        let (ty, value) = (self.ty(&arg.ty, Space::Global, arg.span())?, self.typed(arg)?);
        let bits = match ty {
            Ty::Int(_) => value.cast(Ty::ULONG),
            _ => Expr::Call(prelude::TO_BITS[1].into(), vec![value.cast(Ty::Double)]),
        };
        let kind = match arg.enclosing_var() {
            _ if arg.extent.opens || arg.as_var().is_some() => {
                DeferredArg::Captured(arg.ty.clone(), arg.as_var(), arg.span())
            }
            Some(var) => DeferredArg::Member(arg.ty.clone(), var, self.offset_in_variable(arg)),
            None => DeferredArg::Thread,
        };
        Ok((kind, Some(bits)))
    }

    fn offset_in_variable(&self, place: &sema::Expr) -> u64 {
        let ExprKind::Member { base, record, field } = &place.kind else { return 0 };
        self.offset_in_variable(base) + self.program[*record].fields[*field].offset
    }

    fn deferred_arg(&mut self, arg: &sema::Expr) -> Lowered<(DeferredArg, Option<Expr>)> {
        let inner = arg.without_casts();
        let inner = if let ExprKind::Decay(array) = &inner.kind { array } else { inner };
        match (&inner.kind, &arg.ty) {
            (ExprKind::String(bytes), _) => {
                Ok((DeferredArg::Text(bytes[..bytes.len().saturating_sub(1)].to_vec()), None))
            }
            (ExprKind::Var(var), Type::Pointer(_)) if self.program[*var].is_system => {
                Ok((DeferredArg::Stream(self.nest.name(*var).into()), None))
            }
            (_, Type::Int(_) | Type::Float(_)) => {
                let (ty, value) = (self.ty(&arg.ty, Space::Global, arg.span())?, self.typed(arg)?);
                let bits = if arg.ty.is_integer() {
                    value.cast(Ty::ULONG)
                } else {
                    Expr::Call(prelude::TO_BITS[1].into(), vec![value])
                };
                Ok((DeferredArg::Value(ty), Some(bits)))
            }
            _ => Err(refuse(
                &codes::HOST_LIBRARY,
                arg.span(),
                "a kernel can print only numbers and literal strings",
            )),
        }
    }

    /// The label after the kernel's loops.
    pub fn stop_label(&mut self) -> String {
        self.builder.temporary("stop")
    }

    fn leave(&mut self) -> Lowered<Stmt> {
        self.frame.may_stop = true;
        let Some(function) = self.frame.function.map(|function| &self.program[function]) else {
            return Ok(Stmt::Goto(self.stop_label()));
        };
        Ok(Stmt::Return(
            match self.ty(&function.signature.result, Space::Global, function.span)? {
                Ty::Void => None,
                record @ Ty::Record { .. } => {
                    Some(Expr::Compound(record, Box::new(Init::List(Vec::new()))))
                }
                Ty::Int(_)
                | Ty::Float
                | Ty::Double
                | Ty::Pointer(..)
                | Ty::Array(..)
                | Ty::Volatile(_)
                | Ty::Const(_) => Some(Expr::int(0)),
            },
        ))
    }

    pub(super) fn may_give_up(&self) -> bool {
        let mut names = self.memory.trace.calls.iter().map(|it| &*self.program[it.function].name);
        names.any(|it| it == crate::analysis::device::GIVE_UP)
    }

    /// A thread that gives up may do so in a valid program, and must not use the call's result.
    pub(super) fn unless_stopped(&mut self, made: Expr, call: &sema::Expr) -> Lowered<Expr> {
        let stopped = self.use_symbol(Symbol::Stopped).deref();
        let leave = Stmt::when(stopped, vec![self.leave()?]);
        if call.ty == Type::Void {
            return Ok(Expr::Block(vec![Stmt::Expr(made), leave]));
        }
        let (name, ty) =
            (self.fresh("result"), self.ty(&call.ty, self.space_of(call), call.span())?);
        Ok(Expr::Block(vec![
            Stmt::declare(&name, ty, Some(made)),
            leave,
            Stmt::Expr(Expr::Name(name)),
        ]))
    }

    /// Lowers a statement, and leaves after it if one of its callees has stopped the thread.
    pub(super) fn checking_for_stop(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Lowered<Vec<Stmt>>,
    ) -> Lowered<Vec<Stmt>> {
        let before = std::mem::take(&mut self.frame.may_stop);
        let mut stmts = lower(self)?;
        if self.frame.may_stop && !self.may_give_up() {
            let stopped = self.use_symbol(Symbol::Stopped).deref();
            stmts.push(Stmt::when(stopped, vec![self.leave()?]));
        }
        self.frame.may_stop |= before;
        Ok(stmts)
    }
}
