//! Inlines the calls that stand between loops, or that lead to them.

use super::super::{Unproven, require};
use super::gather::{Checked, Frame, Gatherer, drop_indirection};
use crate::analysis::effects::{assigned_in, only_reads};
use crate::analysis::library;
use crate::ir::*;

const MOST_CALLS: usize = 64;

impl Gatherer<'_, '_> {
    /// Leaves in `expr` what remains once its callees have run. It `is_whole` if nothing else is
    /// evaluated beside it. A call that may be skipped stays.
    pub fn inline_calls(
        &mut self,
        expr: &mut Expr,
        is_whole: bool,
        out: &mut Vec<Stmt>,
    ) -> Checked {
        use ExprKind::{Assign, Binary, Block, Cast, Comma, Conditional, Opaque};
        if let Binary(BinaryOp::And | BinaryOp::Or, ..)
        | Conditional(..)
        | Comma(..)
        | Block(_)
        | Opaque(..) = expr.kind
        {
            return Ok(());
        }
        let passes_on = is_whole && matches!(expr.kind, Cast { .. } | Assign(..));
        let mut outcome = Ok(());
        expr.each_child_mut(&mut |child| {
            if let (NodeMut::Expr(operand), Ok(())) = (child, &outcome) {
                outcome = self.inline_calls(operand, passes_on, out);
            }
        });
        outcome?;
        drop_indirection(expr);
        let program = self.cx.program;
        let Some((function, args)) = expr.as_call() else { return Ok(()) };
        let own = program[function].definition.as_ref();
        let Some(callee) = own.filter(|_| library::summary_of(&program[function]).is_none()) else {
            return Ok(());
        };
        let (start, lends_scalar) = (out.len(), args.iter().any(|it| lent_scalar(it).is_some()));
        *expr = self.call(function, callee, args, out)?;
        let is_unseen = |stmt: &Stmt| !Node::Stmt(stmt).any_expr(|it| self.reaches_out(it));
        let is_in_any_order = !lends_scalar && out[start..].iter().all(is_unseen);
        require(is_whole || is_in_any_order, "the order of two calls may show")
    }

    fn reaches_out(&self, expr: &Expr) -> bool {
        let program = self.cx.program;
        match expr.written_place() {
            Some(place) => !place.as_var().is_some_and(|it| self.cx.facts.is_unaliased_local(it)),
            None => matches!(expr.kind, ExprKind::Call(..)) && !only_reads(program, expr),
        }
    }

    fn call(
        &mut self,
        function: FunctionId,
        callee: &Definition,
        args: &[Expr],
        out: &mut Vec<Stmt>,
    ) -> Checked<Expr> {
        let cx = self.cx;
        self.found.callees.push(function);
        let is_plain = |it: &VarId| cx.program[*it].ty.is_scalar() && !cx.program[*it].is_volatile;
        let fits = callee.params.len() == args.len()
            && callee.params.iter().all(is_plain)
            && !cx.facts.calls.is_recursive(function)
            && self.found.callees.len() <= MOST_CALLS;
        require(fits, "a callee cannot be inlined")?;
        let caller = std::mem::replace(&mut self.frame, Frame::of(function));
        self.bind(callee, args, out)?;
        let (stmts, value) = match callee.body.as_list() {
            [stmts @ .., Stmt { kind: StmtKind::Return(value), .. }] => (stmts, value.as_ref()),
            stmts => (stmts, None),
        };
        stmts.iter().try_for_each(|it| self.statement(it, out))?;
        let value = match value {
            Some(value) => self.value(value, out)?,
            None if cx.program[function].signature.result == Type::Void => cx.build.int(0),
            None => return Err(Unproven("a callee does not end by returning")),
        };
        self.frame = caller;
        Ok(value)
    }

    /// An argument takes its parameter's place if neither can change, and it is cheap to repeat.
    fn bind(&mut self, callee: &Definition, args: &[Expr], out: &mut Vec<Stmt>) -> Checked {
        let (cx, body) = (self.cx, Node::Stmt(&callee.body));
        let may_change = |var: VarId| {
            !cx.program[var].storage.is_automatic()
                || cx.program[var].is_volatile
                || cx.facts.pointers.is_address_taken(var)
                || args.iter().any(|it| lent_scalar(it) == Some(var))
        };
        let varies = |part: &Expr| match part.as_var() {
            Some(var) => part.ty.is_scalar() && may_change(var),
            None => {
                (part.is_in_memory() && part.ty.is_scalar())
                    || part.written_place().is_some()
                    || matches!(
                        part.kind,
                        ExprKind::Call(..) | ExprKind::Block(_) | ExprKind::Opaque(..)
                    )
            }
        };
        let assigned = assigned_in(body);
        for (&param, arg) in callee.params.iter().zip(args) {
            let is_cheap = !matches!(arg.ty, Type::Float(_))
                || arg.as_var().is_some()
                || cx.program.constant_value(arg).is_some();
            let stays = !assigned.contains(&param) && !cx.facts.pointers.is_address_taken(param);
            let is_steady =
                lent_scalar(arg).is_some() || (is_cheap && !Node::Expr(arg).any_expr(varies));
            if stays && is_steady && arg.ty == cx.program[param].ty {
                self.frame.values.insert(param, arg.clone());
            } else {
                let own = self.replace_by_local(param);
                self.assign(own, arg.clone(), out)?;
            }
        }
        Ok(())
    }
}

/// The `x` of `&x`.
pub(super) fn lent_scalar(expr: &Expr) -> Option<VarId> {
    let ExprKind::AddressOf(place) = &expr.kind else { return None };
    place.as_var().filter(|_| place.ty.is_scalar())
}
