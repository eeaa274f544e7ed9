//! Gives a function's body one exit, so that it can stand in the place of a call.

use super::shape::any_stmt;
use crate::ir::*;

/// The statements with `else` for what an early `return` skips, and each value assigned to `result`.
/// `None` if one returns from within a loop, or from a branch that may also go on.
pub fn with_one_exit(build: Builder, stmts: &[Stmt], result: Option<VarId>) -> Option<Vec<Stmt>> {
    let Some(at) = stmts.iter().position(returns) else { return Some(stmts.to_vec()) };
    let (stmt, rest) = (&stmts[at], &stmts[at + 1..]);
    let block = |stmts: &[Stmt]| Some(Box::new(build.block(with_one_exit(build, stmts, result)?)));
    let last = if let StmtKind::Return(value) = &stmt.kind {
        Vec::from_iter(value.clone().map(|value| match result {
            Some(result) => build.assign(build.var(result), value),
            None => build.evaluate(value),
        }))
    } else if let StmtKind::If { test, then, otherwise } = &stmt.kind {
        let others = [otherwise.as_deref().map_or(&[][..], Stmt::as_list), rest].concat();
        let then = block(then.as_list()).filter(|_| rest.is_empty() || always_returns(then))?;
        let kind = StmtKind::If { test: test.clone(), then, otherwise: Some(block(&others)?) };
        vec![Stmt { kind, ..stmt.clone() }]
    } else {
        return None;
    };
    Some([&stmts[..at], &last].concat())
}

pub fn returns(code: &Stmt) -> bool {
    any_stmt(code, |it| matches!(it.kind, StmtKind::Return(_)))
}

fn always_returns(code: &Stmt) -> bool {
    code.as_list().last().is_some_and(|it| matches!(it.kind, StmtKind::Return(_)))
}
