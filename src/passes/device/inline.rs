//! Brings a loop that stands in a callee into the kernel's own text, by inlining the calls that lead to
//! it. Unlike `passes/inline.rs` it needs no new proofs, so it may take any callee.

use rustc_hash::FxHashSet;

use super::super::callees::{any_reached, body_of};
use super::super::shape::{any_stmt, expand_stmts, split_declarations};
use super::{Kernel, Term};
use crate::analysis::effects::declared_in;
use crate::analysis::idioms::operands;
use crate::ir::*;

/// The order of the operands of an `ordered` expression shows, so no call is taken out of one.
/// `None` if the loop is out of reach.
pub fn inline_up_to(kernel: &mut Kernel, inner: NodeId, ordered: &FxHashSet<NodeId>) -> Option<()> {
    let (build, program) = (kernel.build, kernel.build.program);
    let leads_there = |expr: &Expr| {
        let body = expr.as_call().and_then(|(callee, _)| program[callee].definition.as_ref());
        body.is_some_and(|it| any_reached(program, Node::Stmt(&it.body), &|it| it.id() == inner))
    };
    while !any_stmt(&kernel.code, |it| it.id == inner) {
        let (mut code, mut is_inlined) = (kernel.code.clone(), false);
        split_declarations(build, &mut code);
        expand_stmts(build, &mut code, &mut |stmt| {
            let call = leading_call(first_operand(stmt)?, &leads_there, ordered)?;
            let stmts = (!is_inlined).then(|| expand(kernel, stmt, call))??;
            is_inlined = true;
            Some(stmts)
        });
        kernel.code = is_inlined.then_some(code)?;
        kernel.record("inline");
    }
    Some(())
}

/// What a statement evaluates first, and only once.
fn first_operand(stmt: &Stmt) -> Option<&Expr> {
    if let StmtKind::Decl(vars) = &stmt.kind {
        let [Declared { init: Some(Init::Value(value)), .. }] = &vars[..] else { return None };
        return Some(value);
    }
    let (StmtKind::Expr(expr)
    | StmtKind::If { test: expr, .. }
    | StmtKind::Switch { value: expr, .. }) = &stmt.kind
    else {
        return None;
    };
    Some(expr)
}

/// A call that can be made before all the rest of an expression.
fn leading_call<'e>(
    expr: &'e Expr,
    is_wanted: &dyn Fn(&Expr) -> bool,
    ordered: &FxHashSet<NodeId>,
) -> Option<&'e Expr> {
    use ExprKind::{Binary, Block, Comma, Compound, Conditional, Opaque};
    if ordered.contains(&expr.id) || matches!(expr.kind, Block(_) | Compound(_) | Opaque(..)) {
        return None;
    }
    if is_wanted(expr) {
        return Some(expr);
    }
    let is_sequenced =
        matches!(expr.kind, Binary(BinaryOp::And | BinaryOp::Or, ..) | Conditional(..) | Comma(..));
    let first = operands(expr).into_iter().take(if is_sequenced { 1 } else { usize::MAX });
    first.into_iter().find_map(|it| leading_call(it, is_wanted, ordered))
}

fn expand(kernel: &mut Kernel, stmt: &Stmt, call: &Expr) -> Option<Vec<Stmt>> {
    let (build, program, (function, args)) = (kernel.build, kernel.build.program, call.as_call()?);
    let (params, body) =
        (&program[function].definition.as_ref()?.params, body_of(program, function));
    let is_ordinary = |var: &VarId| {
        !program[*var].ends_unseen && !matches!(program[*var].hidden, Some(Hidden::Length { .. }))
    };
    let is_plain = params.len() == args.len()
        && !body.holds_named_label()
        && !jumps_from_expression(body)
        && declared_in(Node::Stmt(body)).iter().chain(params).all(is_ordinary);
    is_plain.then_some(())?;

    let name = &program[function].name;
    let result = (call.ty != Type::Void)
        .then(|| kernel.temporary(&format!("{name}_result"), call.ty.clone()));
    let (flag, of_flag) = kernel.define(&format!("{name}_has_returned"), kernel.int(0));
    let returns = Returns { result: result.map(|it| kernel.var(it)), flag };
    let arguments = params.iter().zip(args).map(|(var, it)| build.declare(*var, Some(it.clone())));
    let inlined = arguments.chain([of_flag]).chain(returns.in_list(body.as_list(), false));
    let mut rest = stmt.clone();
    rest.edit_exprs(|it| {
        if it.id == call.id {
            *it = result.map_or_else(|| build.cast(build.int(0), &Type::Void), |it| build.var(it));
        }
    });
    let declaration = result.map(|it| build.declare(it, None));
    Some(declaration.into_iter().chain([build.block(inlined.collect()), rest]).collect())
}

/// Whether one of GNU's statement expressions may be left otherwise than at its end.
pub(super) fn jumps_from_expression(code: &Stmt) -> bool {
    use StmtKind::{Break, Continue, Goto, Return};
    let jumps = |it: &Stmt| matches!(it.kind, Break | Continue | Goto(_) | Return(_));
    Node::Stmt(code).any_expr(|it| matches!(&it.kind, ExprKind::Block(it) if any_stmt(it, jumps)))
}

/// Turns each `return` into a flag, by which the rest of the body is passed over.
struct Returns<'p> {
    result: Option<Term<'p>>,
    flag: Term<'p>,
}

impl Returns<'_> {
    /// `can_break` holds inside a loop or a `switch`.
    fn in_list(&self, stmts: &[Stmt], can_break: bool) -> Vec<Stmt> {
        let mut done = Vec::new();
        for (at, stmt) in stmts.iter().enumerate() {
            done.push(self.in_stmt(stmt, can_break));
            if !can_break && may_return(stmt) && at + 1 < stmts.len() {
                let rest = self.in_list(&stmts[at + 1..], false);
                done.push(self.flag.op(BinaryOp::Eq, 0).guard(rest));
                break;
            }
        }
        done
    }

    fn in_stmt(&self, stmt: &Stmt, can_break: bool) -> Stmt {
        let (build, mut stmt) = (self.flag.build, stmt.clone());
        let leave = || can_break.then(|| build.stmt(StmtKind::Break));
        let catches = stmt.is_loop() || matches!(stmt.kind, StmtKind::Switch { .. });
        if !may_return(&stmt) {
            return stmt;
        }
        if let StmtKind::Return(value) = stmt.kind {
            let store = value.map(|value| match &self.result {
                Some(result) => build.assign(result.expr.clone(), value),
                None => build.evaluate(value),
            });
            return build
                .block(store.into_iter().chain([self.flag.set(1)]).chain(leave()).collect());
        }
        if let StmtKind::Block(stmts) = &mut stmt.kind {
            *stmts = self.in_list(stmts, can_break);
            return stmt;
        }
        stmt.each_child_mut(&mut |child| {
            if let NodeMut::Stmt(child) = child {
                *child = self.in_stmt(child, can_break || catches);
            }
        });
        match leave().filter(|_| catches) {
            Some(leave) => build.block(vec![stmt, self.flag.guard(vec![leave])]),
            None => stmt,
        }
    }
}

fn may_return(stmt: &Stmt) -> bool {
    any_stmt(stmt, |it| matches!(it.kind, StmtKind::Return(_)))
}
