//! Where the program looks at what arithmetic leaves behind: `errno`, `signgam` and the exception flags.
//! A kernel sets none of them.

use rustc_hash::FxHashSet;

use super::calls::CallGraph;
use crate::ir::{Expr, ExprKind, FunctionId, Node, NodeId, Program, Stmt, StmtKind};

const FLAG_READERS: [&str; 2] = ["fetestexcept", "fegetexceptflag"];

pub struct Status {
    pub reads_flags: bool,
    pub reads_signgam: bool,
    /// `None` for all code.
    watched: Option<Watched>,
}

/// The code between an `errno = 0` and the next look at `errno`. Any library call may set it, so
/// a value that was not cleared says nothing about a math function.
#[derive(Default)]
struct Watched {
    stmts: FxHashSet<NodeId>,
    functions: FxHashSet<FunctionId>,
}

impl Status {
    pub fn new(program: &Program, calls: &CallGraph) -> Status {
        let is_used =
            |name: &str| program.functions.iter().any(|it| it.is_system && &*it.name == name);
        let is_named = |name: &str| program.vars.iter().any(|it| it.is_system && &*it.name == name);
        let has_errno = is_used("__errno_location") || is_named("errno");
        Status {
            reads_flags: FLAG_READERS.into_iter().any(is_used),
            reads_signgam: is_named("signgam"),
            watched: if has_errno { watched(program, calls) } else { Some(Watched::default()) },
        }
    }

    pub fn reads_errno_after(&self, stmt: &Stmt, function: FunctionId) -> bool {
        let holds = |it: &Watched| it.stmts.contains(&stmt.id) || it.functions.contains(&function);
        self.watched.as_ref().is_none_or(holds)
    }
}

fn watched(program: &Program, calls: &CallGraph) -> Option<Watched> {
    // Only mathematics gives this error, so a test for it needs no clearing.
    let is_domain_error =
        |expr: &Expr| matches!(expr.kind, ExprKind::Named(id, _) if &*program[id].name == "EDOM");
    let (mut watched, mut pending, mut blocks) = (Watched::default(), Vec::new(), Vec::new());
    for definition in program.functions.iter().filter_map(|it| it.definition.as_ref()) {
        (!Node::Stmt(&definition.body).any_expr(is_domain_error)).then_some(())?;
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            if let StmtKind::Block(stmts) = &stmt.kind {
                blocks.push(stmts);
            }
        });
    }
    for stmts in blocks {
        for at in (0..stmts.len()).filter(|at| clears_errno(program, &stmts[*at])) {
            let rest = &stmts[at + 1..];
            let end = rest.iter().position(|stmt| reads_errno(program, stmt))?;
            for code in rest[..=end].iter().map(Node::Stmt) {
                code.each_stmt(|stmt| _ = watched.stmts.insert(stmt.id));
                code.each_expr(|expr| pending.extend(expr.as_call().map(|(callee, _)| callee)));
            }
        }
    }
    while let Some(function) = pending.pop() {
        if watched.functions.insert(function) {
            pending.extend(calls.callees(function));
        }
    }
    Some(watched)
}

fn is_errno(program: &Program, expr: &Expr) -> bool {
    let by_name = expr.as_var().map(|var| (program[var].is_system, &*program[var].name));
    let by_call = expr.as_call().map(|(it, _)| (program[it].is_system, &*program[it].name));
    matches!(by_name.or(by_call), Some((true, "errno" | "__errno_location" | "perror")))
}

fn clears_errno(program: &Program, stmt: &Stmt) -> bool {
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &stmt.kind else {
        return false;
    };
    program.constant_int(value) == Some(0)
        && Node::Expr(target).any_expr(|it| is_errno(program, it))
}

fn reads_errno(program: &Program, stmt: &Stmt) -> bool {
    Node::Stmt(stmt).any_expr(|expr| is_errno(program, expr))
}
