//! Spreads loops over threads, and says which threads run the statements between them.

use rustc_hash::FxHashMap;

use super::{Axis, Binding, Builtin, Kernel, Scope, Term};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

pub fn bind(kernel: &mut Kernel, loops: impl IntoIterator<Item = (NodeId, Binding)>) {
    kernel.bindings.extend(loops);
    kernel.record("bind");
}

/// Leaves each statement to the first thread along some axes.
pub fn once(kernel: &mut Kernel, stmts: &FxHashMap<NodeId, Vec<Axis>>) {
    let is_first = [Axis::X, Axis::Y, Axis::Z]
        .map(|it| kernel.number(Builtin::Thread(it)).op(BinaryOp::Eq, 0));
    let test = |axes: &Vec<Axis>| {
        axes.iter().map(|it| is_first[*it as usize].clone()).reduce(|a, b| a.op(BinaryOp::And, b))
    };
    guard(kernel, &|stmt| test(stmts.get(&stmt)?));
}

/// Lets the threads of a scope stride over a loop. Other copies of it can be bound otherwise.
pub fn share(kernel: &mut Kernel, id: NodeId, scope: Scope) {
    let (build, new) = (kernel.build, kernel.build.program.new_node());
    if scope == Scope::Lanes {
        return bind(kernel, [(id, Binding::Grid(Axis::X))]);
    }
    let vars = ["sharer", "sharers"].map(|it| kernel.temporary(it, Type::INT));
    let place = vars.into_iter().zip(kernel.place_in(scope));
    let start: Vec<_> = place.map(|(var, it)| build.declare(var, Some(it.expr))).collect();
    kernel.replace(id, |it| build.block([&start[..], &[Stmt { id: new, ..it }]].concat()));
    bind(kernel, [(new, Binding::Among(vars))]);
}

/// Leaves each statement to the first thread of a scope.
pub fn once_in(kernel: &mut Kernel, stmts: &[NodeId], scope: Scope) {
    let is_first = kernel.place_in(scope)[0].op(BinaryOp::Eq, 0);
    guard(kernel, &|id| stmts.contains(&id).then(|| is_first.clone()));
}

/// Runs statements only where their tests hold.
pub fn guard<'p>(kernel: &mut Kernel<'p>, test_of: &dyn Fn(NodeId) -> Option<Term<'p>>) {
    let (build, mut has_changed) = (kernel.build, false);
    kernel.edit(|stmt| {
        if let Some(test) = test_of(stmt.id) {
            (*stmt, has_changed) =
                (Stmt { extent: stmt.extent, ..build.when(test.expr, stmt.clone()) }, true);
        }
    });
    if has_changed {
        kernel.record("guard");
    }
}

/// The same for all that follows a statement in its block.
pub fn guard_rest(kernel: &mut Kernel, last: NodeId, test: &Term) {
    kernel.edit(|block| {
        let StmtKind::Block(stmts) = &mut block.kind else { return };
        let at = stmts.iter().position(|it| it.id == last).filter(|at| at + 1 < stmts.len());
        let rest = at.map(|at| test.guard(stmts.split_off(at + 1)));
        stmts.extend(rest);
    });
    kernel.record("guard");
}

/// Makes the block wait before or after a statement.
pub fn fence(kernel: &mut Kernel, stmt: NodeId, [before, after]: [bool; 2]) {
    let (build, barrier) = (kernel.build, kernel.barrier(true));
    let wait = |waits: bool| waits.then(|| barrier.clone());
    kernel.replace(stmt, |it| {
        build.block([wait(before), Some(it), wait(after)].into_iter().flatten().collect())
    });
    kernel.record("fence");
}

/// Divides the threads along x among the `levels` of one nest, the first of them fastest. Any
/// division is right, so their lengths are only hints.
pub fn divide(kernel: &mut Kernel, nest: NodeId, levels: &[&Stmt]) {
    let [mut number, mut left] =
        [Builtin::Thread(Axis::X), Builtin::Threads(Axis::X)].map(|it| kernel.number(it));
    let (mut stmts, mut is_busy) = (Vec::new(), kernel.int(1));
    for (at, (level, form)) in
        levels.iter().filter_map(|it| Some((it, Canonical::of(it)?))).enumerate()
    {
        let name = &kernel.build.program[form.var].name;
        let [thread, threads] =
            ["thread", "threads"].map(|it| kernel.temporary(&format!("{name}_{it}"), Type::INT));
        let (count, length) = (kernel.var(threads), rough_length(kernel, &form));
        let wanted = length.below(1).choose(1, length.below(&left).choose(&length, &left));
        let values = if at + 1 == levels.len() {
            [left.clone(), number.clone()]
        } else {
            [wanted, &number % &count]
        };
        stmts.extend(
            [threads, thread]
                .into_iter()
                .zip(values)
                .map(|(var, it)| kernel.build.declare(var, Some(it.expr))),
        );
        kernel.bindings.insert(level.id, Binding::Among([thread, threads]));
        (number, left, is_busy) =
            (number / &count, left / &count, kernel.var(thread).below(&count));
    }
    let build = kernel.build;
    kernel.replace(nest, |it| build.block([&stmts[..], &[is_busy.guard(vec![it])]].concat()));
    kernel.record("bind");
}

fn rough_length<'p>(kernel: &Kernel<'p>, form: &Canonical) -> Term<'p> {
    let signed = |end: &Expr| {
        let is_signed = matches!(end.ty, Type::Int(int) if int.signed);
        if is_signed { kernel.term(end) } else { kernel.term(end).cast(&Type::LONG) }
    };
    let [low, high] =
        if form.ascends() { [form.first, form.bound] } else { [form.bound, form.first] }
            .map(signed);
    high - low + i128::from(form.includes_bound())
}
