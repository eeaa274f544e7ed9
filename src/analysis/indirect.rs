//! Finds where the calls through pointers that parallel code makes may lead.

use rustc_hash::FxHashSet;

use super::calls::CallGraph;
use super::pointers::PointsTo;
use crate::ir::{Expr, ExprKind, FunctionId, IndirectCall, Node, Program};

pub fn calls_in_constructs(program: &Program) -> Vec<IndirectCall> {
    // Most programs have none, and are spared a second analysis of their pointers.
    if reached(program, |_| Vec::new()).is_empty() {
        return Vec::new();
    }
    let graph = CallGraph::new(program, &PointsTo::new(program));
    let calls = reached(program, |call| graph.targets(call).to_vec()).into_iter();
    let described = calls.map(|(function, call)| IndirectCall {
        function,
        call: call.id,
        targets: graph.targets(call).to_vec(),
        is_open: graph.reaches_unseen(call),
    });
    described.collect()
}

/// The indirect calls in OpenMP constructs and in all that those call, each with its function.
fn reached(
    program: &Program,
    targets: impl Fn(&Expr) -> Vec<FunctionId>,
) -> Vec<(FunctionId, &Expr)> {
    let body = |id: FunctionId| program[id].definition.as_ref().map(|it| Node::Stmt(&it.body));
    let mut pending = Vec::new();
    for (id, code) in program.all_functions().filter_map(|(id, _)| Some((id, body(id)?))) {
        code.walk(&mut |node| {
            let is_construct = matches!(node, Node::Stmt(it) if it.as_construct().is_some());
            pending.extend(is_construct.then_some((id, node)));
            !is_construct
        });
    }
    let (mut found, mut seen, mut entered) =
        (Vec::new(), FxHashSet::default(), FxHashSet::default());
    while let Some((function, code)) = pending.pop() {
        code.each_expr(|expr| {
            let mut callees = Vec::from_iter(expr.as_call().map(|it| it.0));
            if callees.is_empty() && matches!(expr.kind, ExprKind::Call(..)) && seen.insert(expr.id)
            {
                found.push((function, expr));
                callees = targets(expr);
            }
            let new = callees.into_iter().filter(|&it| entered.insert(it));
            pending.extend(new.filter_map(|it| Some((it, body(it)?))));
        });
    }
    found
}
