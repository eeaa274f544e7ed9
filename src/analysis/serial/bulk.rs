//! The calls of `memset`, `memcpy` and `memmove`, which the runtime can make on either side.

use crate::analysis::effects::is_pure;
use crate::analysis::facts::Facts;
use crate::analysis::pointers::ObjectSet;
use crate::ir::{Expr, ExprKind, FunctionId, Program, Stmt, StmtKind};

/// A statement that is one such call.
pub struct Bulk<'p> {
    pub function: FunctionId,
    pub stmt: &'p Stmt,
    pub call: &'p Expr,
    pub callee: &'p Expr,
    /// Empty for `memset`.
    pub source: ObjectSet,
    pub target: ObjectSet,
}

impl<'p> Bulk<'p> {
    pub(super) fn of(facts: &Facts<'p>, function: FunctionId, stmt: &'p Stmt) -> Option<Self> {
        let call = call_in(facts.program, stmt)?;
        let ExprKind::Call(callee, args) = &call.kind else { return None };
        let reached = |arg: &Expr| match arg.ty.is_pointer() {
            true => facts.pointers.targets(arg),
            false => ObjectSet::default(),
        };
        let (target, source) = (reached(&args[0]), reached(&args[1]));
        Some(Bulk { function, stmt, call, callee, source, target })
    }
}

pub(super) fn call_in<'p>(program: &Program, stmt: &'p Stmt) -> Option<&'p Expr> {
    let StmtKind::Expr(expr) = &stmt.kind else { return None };
    let call = Some(expr.without_casts()).filter(|call| is_bulk_call(program, call))?;
    call.arguments().iter().all(|arg| is_pure(program, arg)).then_some(call)
}

pub fn is_bulk_call(program: &Program, call: &Expr) -> bool {
    call.as_call().is_some_and(|(callee, args)| {
        program[callee].is_system
            && args.len() == 3
            && matches!(&*program[callee].name, "memset" | "memcpy" | "memmove")
    })
}
