//! Writes atomic built-ins as `atomic` constructs.

use super::callees::{any_node, system_call};
use super::{Context, Pass, Rewritten};
use crate::analysis::effects::is_pure;
use crate::analysis::idioms::same;
use crate::ir::*;

pub const BUILT_INS: Pass = Pass { name: "atomic built-ins", run: built_ins };

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Load,
    Store,
    Exchange,
    /// Whether it gives the old value.
    Update(BinaryOp, bool),
    /// Gives the old value.
    Swap,
    /// Gives whether it succeeded.
    TrySwap,
    /// The same, and stores the old value where the expected one was.
    TrySwapAndUpdate,
}

fn operation(program: &Program, node: Node) -> Option<Operation> {
    let (name, args) = system_call(program, node)?;
    let word = name.strip_prefix("__atomic_").or(name.strip_prefix("__sync_"))?;
    let op = match word.trim_start_matches("fetch_").trim_end_matches("_fetch") {
        "load_n" => return Some(Operation::Load),
        "store_n" => return Some(Operation::Store),
        "exchange_n" => return Some(Operation::Exchange),
        "val_compare_and_swap" => return Some(Operation::Swap),
        "bool_compare_and_swap" => return Some(Operation::TrySwap),
        "compare_exchange_n" => return Some(Operation::TrySwapAndUpdate),
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "and" => BinaryOp::BitAnd,
        "or" => BinaryOp::BitOr,
        "xor" => BinaryOp::BitXor,
        _ => return None,
    };
    let changes_nothing = op != BinaryOp::BitAnd
        && program.fixed_truth(&args[1]) == Some(false)
        && args[1].ty.is_integer();
    Some(if changes_nothing {
        Operation::Load
    } else {
        Operation::Update(op, word.starts_with("fetch"))
    })
}

fn built_ins(cx: &Context, form: &Form) -> Rewritten {
    let program = cx.program;
    cx.rewrite_reached(form, &|node| operation(program, node).is_some(), &mut |build, code| {
        let retries = retry_loops(program, code);
        let mut unused = Vec::new();
        Node::Stmt(code).each_stmt(|stmt| {
            if let StmtKind::Expr(expr) = &stmt.kind {
                unused.push(expr.without_casts().id);
            }
        });
        // The last statement of a statement expression gives its value.
        Node::Stmt(code).each_expr(|expr| {
            if let ExprKind::Block(body) = &expr.kind {
                Node::Stmt(body).each_expr(|part| unused.retain(|id| *id != part.id));
            }
        });
        NodeMut::Stmt(code).edit(&mut |node| match node {
            NodeMut::Expr(call) if !unused.contains(&call.id) => {
                let Some(spelled) = Spelling::of(build, call, &retries) else { return };
                call.kind = ExprKind::Block(Box::new(spelled.with_value(&call.ty)));
            }
            NodeMut::Stmt(stmt) => {
                let StmtKind::Expr(expr) = &stmt.kind else { return };
                let spelled = Spelling::of(build, expr.without_casts(), &retries);
                spelled.into_iter().for_each(|it| stmt.kind = it.without_value().kind);
            }
            NodeMut::Expr(_) => {}
        });
        Ok(())
    })
}

/// The built-ins in loops that only go round again because another thread has made progress: each
/// round tries a swap from a value that it has just seen.
fn retry_loops(program: &Program, code: &Stmt) -> Vec<NodeId> {
    let mut found = Vec::new();
    Node::Stmt(code).each_stmt(|stmt| {
        let (StmtKind::While { test, body } | StmtKind::DoWhile { test, body }) = &stmt.kind else {
            return;
        };
        let mut calls = Vec::new();
        Node::Stmt(stmt)
            .each_expr(|it| calls.extend(operation(program, Node::Expr(it)).map(|_| it)));
        let is_straight =
            !any_node(Node::Stmt(body), &|it| matches!(it, Node::Stmt(it) if it.is_loop()));
        let is_on =
            |swap: &Expr| calls.iter().all(|it| same(&it.arguments()[0], &swap.arguments()[0]));
        let swap = ending_swap(program, test, body);
        if is_straight && swap.is_some_and(|it| is_on(it) && expects_seen(program, it, stmt)) {
            found.extend(calls.iter().map(|call| call.id));
        }
    });
    found
}

/// The swap whose success ends a loop: `!swap` in its test, or `old = swap` before `old != expected`.
fn ending_swap<'e>(program: &Program, test: &'e Expr, body: &'e Stmt) -> Option<&'e Expr> {
    let kind = |it: &Expr| operation(program, Node::Expr(it));
    let test = test.without_casts();
    if let ExprKind::Unary(UnaryOp::Not, tried) = &test.kind {
        let tried = tried.without_casts();
        return matches!(kind(tried), Some(Operation::TrySwap | Operation::TrySwapAndUpdate))
            .then_some(tried);
    }
    let ExprKind::Binary(op, a, b) = &test.kind else { return None };
    if *op == BinaryOp::And {
        return ending_swap(program, b, body).or_else(|| ending_swap(program, a, body));
    }
    let last = body.as_list().last().map(|it| &it.kind);
    let swapped = |side: &'e Expr| match last {
        Some(StmtKind::Expr(Expr { kind: ExprKind::Assign(old, value), .. }))
            if same(old, side) =>
        {
            value.without_casts()
        }
        _ => side.without_casts(),
    };
    let sides = [(swapped(a), b), (swapped(b), a)].into_iter();
    let mut swaps =
        sides.filter(|(it, _)| *op == BinaryOp::Ne && kind(it) == Some(Operation::Swap));
    swaps.find(|(swap, expected)| same(&swap.arguments()[1], expected)).map(|(swap, _)| swap)
}

/// Whether every round gives the expected value what the object held.
fn expects_seen(program: &Program, swap: &Expr, the_loop: &Stmt) -> bool {
    let [address, expected, _] = swap.arguments() else { return false };
    let mut given = Vec::new();
    Node::Stmt(the_loop).each_expr(|it| given.extend(it.written_place().map(|place| (place, it))));
    let is_seen = |value: &Expr| {
        let is_read = matches!(&value.kind, ExprKind::Deref(it) if same(it, address))
            || matches!(&address.kind, ExprKind::AddressOf(it) if same(it, value));
        is_read
            || matches!(
                operation(program, Node::Expr(value)),
                Some(Operation::Load | Operation::Swap)
            )
    };
    let sources = |place: &Expr| -> Vec<Option<&Expr>> {
        let writes = given.iter().filter(|(it, _)| same(it, place));
        let value = |write: &'_ Expr| matches!(write.kind, ExprKind::Assign(..));
        let operands = writes.map(|(_, it)| (value(it), crate::analysis::idioms::operands(it)));
        operands
            .map(|(is_plain, all)| all.last().filter(|_| is_plain).map(|it| it.without_casts()))
            .collect()
    };
    let all = |place: &Expr, test: &dyn Fn(&Expr) -> bool| {
        let sources = sources(place);
        !sources.is_empty() && sources.into_iter().all(|it| it.is_some_and(test))
    };
    if let ExprKind::AddressOf(place) = &expected.kind {
        return sources(place).into_iter().all(|it| it.is_some_and(is_seen));
    }
    all(expected, &|value| is_seen(value) || all(value, &is_seen))
}

/// A built-in in the making. Its operands are evaluated once, before the construct.
struct Spelling<'p> {
    build: Builder<'p>,
    operation: Operation,
    is_retried: bool,
    before: Vec<Stmt>,
    target: Expr,
    operands: Vec<Expr>,
}

impl<'p> Spelling<'p> {
    fn of(build: Builder<'p>, call: &Expr, retries: &[NodeId]) -> Option<Self> {
        let (program, build) = (build.program, build.at(call.span()));
        let operation = operation(program, Node::Expr(call))?;
        let mut before = Vec::new();
        let mut kept = |name: &str, value: &Expr, is_steady: bool| {
            if is_steady {
                return value.clone();
            }
            let var = build.temporary(name, value.ty.clone());
            before.push(build.declare(var, Some(value.clone())));
            Expr { id: program.copy_of(value.id), ..build.var(var) }
        };
        let (address, operands) = call.arguments().split_first()?;
        let are_pure = call.arguments().iter().all(|it| is_pure(program, it));
        let target = build.deref(kept("address", address, are_pure && names_place(address)));
        let is_steady = |it: &Expr| program.constant_value(it).is_some() || names_variable(it);
        let operands = operands.iter().map(|it| kept("operand", it, is_steady(it))).collect();
        let before = build.in_argument_order(call.as_call()?.0, call.arguments(), before)?;
        let is_retried = retries.contains(&call.id);
        Some(Spelling { build, operation, is_retried, before, target, operands })
    }

    fn without_value(mut self) -> Stmt {
        let (build, target) = (self.build, self.target.clone());
        let (clause, body) = match self.operation {
            Operation::Update(op, _) => {
                (AtomicClause::Update, build.update(op, target, self.operands.remove(0)))
            }
            Operation::Store | Operation::Exchange => {
                (AtomicClause::Write, build.assign(target, self.operands.remove(0)))
            }
            Operation::Load
            | Operation::Swap
            | Operation::TrySwap
            | Operation::TrySwapAndUpdate => {
                return self.with_value(&Type::Void);
            }
        };
        self.before.push(build.construct(LeafKind::Atomic, vec![Clause::Atomic(clause)], body));
        build.block(self.before)
    }

    fn with_value(mut self, result: &Type) -> Stmt {
        let (build, ty) = (self.build, self.target.ty.clone());
        let old = build.temporary("old", ty.clone());
        let (target, operand) =
            (|| build.copy(&self.target), |at: usize| build.copy(&self.operands[at]));
        let expected = || match self.operation == Operation::TrySwapAndUpdate {
            true => build.deref(operand(0)),
            false => operand(0),
        };
        let succeeded = || same_bits(build, &|| build.var(old), &expected);
        let swap = || build.when(succeeded(), build.assign(target(), operand(1)));
        let (change, value) = match self.operation {
            Operation::Load => (None, build.var(old)),
            Operation::Store | Operation::Exchange => {
                (Some(build.assign(target(), operand(0))), build.var(old))
            }
            Operation::Update(op, gives_old) => {
                let new = || build.cast(build.binary(op, build.var(old), operand(0)), &ty);
                let value = if gives_old { build.var(old) } else { new() };
                (Some(build.update(op, target(), operand(0))), value)
            }
            Operation::Swap => (Some(swap()), build.var(old)),
            Operation::TrySwap | Operation::TrySwapAndUpdate => (Some(swap()), succeeded()),
        };
        let kind = if change.is_some() { AtomicClause::Capture } else { AtomicClause::Read };
        let read = build.assign(build.var(old), target());
        let body = build.block([read].into_iter().chain(change).collect());
        let order = Clause::Other { name: "seq_cst".into(), exprs: Vec::new() };
        let clauses = [Clause::Atomic(kind), order].into_iter();
        let clauses = clauses.chain(self.is_retried.then_some(Clause::LockFree)).collect();
        let given = build.temporary("outcome", value.ty.clone());
        let mut stmts = vec![
            build.declare(old, None),
            build.construct(LeafKind::Atomic, clauses, body),
            build.declare(given, Some(value)),
        ];
        if self.operation == Operation::TrySwapAndUpdate {
            stmts.push(build.assign(expected(), build.var(old)));
        }
        stmts.push(build.evaluate(build.cast(build.var(given), result)));
        self.before.extend(stmts);
        build.block(self.before)
    }
}

/// Whether it is the address of a variable, an element or a member, which reads no number in memory.
fn names_place(address: &Expr) -> bool {
    let ExprKind::AddressOf(place) = &address.kind else { return address.as_var().is_some() };
    !Node::Expr(place)
        .any_expr(|it| it.id != place.id && it.is_in_memory() && it.ty.is_arithmetic())
}

fn names_variable(address: &Expr) -> bool {
    matches!(&address.kind, ExprKind::AddressOf(place) if place.as_var().is_some())
}

/// A swap compares bits, so a NaN equals itself and the two zeros differ.
fn same_bits(build: Builder, a: &dyn Fn() -> Expr, b: &dyn Fn() -> Expr) -> Expr {
    let equal = build.binary(BinaryOp::Eq, a(), b());
    if a().ty.is_integer() {
        return equal;
    }
    let [inverse_a, inverse_b] = [a, b].map(|it| build.binary(BinaryOp::Div, build.int(1), it()));
    let [nan_a, nan_b] = [a, b].map(|it| build.binary(BinaryOp::Ne, it(), it()));
    let same_sign = build.binary(BinaryOp::Eq, inverse_a, inverse_b);
    let are_nans = build.binary(BinaryOp::And, nan_a, nan_b);
    build.binary(BinaryOp::Or, build.binary(BinaryOp::And, equal, same_sign), are_nans)
}
