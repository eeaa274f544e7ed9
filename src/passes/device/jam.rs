//! Unroll and jam: lets all of a thread's cells go through an inner loop together.
//!
//! The loops over cells are cut in three, before, inside and after that loop. A scalar that passes
//! from one part to another is computed again there, or is expanded to one for each cell.

use super::super::shape::any_stmt;
use super::split::Split;
use super::{Kernel, Term, array_of};
use crate::ir::*;

pub struct Jam<'a> {
    pub inner: NodeId,
    /// The statements before it that only name values.
    pub leads: &'a [NodeId],
    pub expanded: &'a [VarId],
}

/// `sides` are split, the second's tiles directly in the first's. Returns the leads as they now stand.
pub fn jam<'p>(kernel: &mut Kernel<'p>, sides: [&Split<'p>; 2], jam: &Jam) -> Vec<Stmt> {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let tile = kernel.find(sides[1].tiles);
    let mut inner = kernel.find(jam.inner);
    divide(&tile, sides, jam.inner, &mut before, &mut after);
    let (leads, before): (Vec<_>, Vec<_>) =
        before.into_iter().partition(|it| jam.leads.contains(&it.id));
    let [leads, before] = [leads, before].map(|stmts| without_declarations(kernel, stmts));
    kernel
        .declarations
        .retain(|it| !jam.expanded.iter().any(|var| super::super::shape::declares(it, *var)));
    let step = inner.loop_body_mut().expect("it is a loop");
    let nearest = sides.map(|side| side.enter_nearest(side.number()));
    *step = each_cell(kernel, sides, [&nearest[..], &leads, std::slice::from_ref(step)].concat());
    let [before, after] = [before, after].map(|stmts| {
        let counters = sides.map(|side| side.enter(side.number()));
        let exists = sides[0].exists().op(BinaryOp::And, sides[1].exists());
        let is_needed = !stmts.is_empty();
        is_needed.then(|| {
            each_cell(kernel, sides, vec![exists.guard([&counters[..], &leads, &stmts].concat())])
        })
    });
    let mut code = kernel.build.block([before, Some(inner), after].into_iter().flatten().collect());
    let arrays = jam.expanded.iter().map(|var| expand(kernel, &mut code, *var, sides)).collect();
    super::super::shape::prepend(kernel.build, &mut code, arrays);
    kernel.edit_body(sides[1].tiles, |_| code.clone());
    kernel.record("unroll and jam");
    leads
}

/// Collects the user's statements on either side of the way down to `inner`.
fn divide(
    code: &Stmt,
    sides: [&Split; 2],
    inner: NodeId,
    before: &mut Vec<Stmt>,
    after: &mut Vec<Stmt>,
) {
    let mut parts = Vec::new();
    Node::Stmt(code).each_child(&mut |child| {
        parts.extend(if let Node::Stmt(it) = child { Some(it) } else { None })
    });
    let Some(at) = parts.iter().position(|part| any_stmt(part, |it| it.id == inner)) else {
        return;
    };
    // What `split` has put around a body only sets its counter.
    let is_own = matches!(code.kind, StmtKind::Block(_))
        && sides.iter().all(|side| side.body != parts[at].id);
    before.extend(parts[..at].iter().filter(|_| is_own).map(|it| (*it).clone()));
    if parts[at].id != inner {
        divide(parts[at], sides, inner, before, after);
    }
    after.extend(parts[at + 1..].iter().filter(|_| is_own).map(|it| (*it).clone()));
}

pub(super) fn without_declarations(kernel: &mut Kernel, stmts: Vec<Stmt>) -> Vec<Stmt> {
    let mut plain = Vec::new();
    for stmt in stmts {
        let StmtKind::Decl(vars) = &stmt.kind else {
            plain.push(stmt);
            continue;
        };
        vars.iter().for_each(|it| kernel.declare_first(it.var));
        let values = vars.iter().filter_map(|it| Some((it.var, it.init.as_ref()?)));
        let mut stores = Vec::new();
        values.for_each(|(var, init)| {
            init.each_value(&mut |it| stores.push(kernel.var(var).set(kernel.term(it))))
        });
        plain.extend(
            (!stores.is_empty()).then(|| Stmt { id: stmt.id, ..kernel.build.block(stores) }),
        );
    }
    plain
}

fn each_cell(kernel: &mut Kernel, sides: [&Split; 2], body: Vec<Stmt>) -> Stmt {
    let across = kernel.unrolled(sides[1].cell, sides[1].shape.cells.0, body);
    kernel.unrolled(sides[0].cell, sides[0].shape.cells.0, vec![across])
}

/// Gives each cell its own `var`, and returns their declaration.
fn expand<'p>(kernel: &mut Kernel<'p>, code: &mut Stmt, var: VarId, sides: [&Split; 2]) -> Stmt {
    let Var { name, ty, .. } = &kernel.build.program[var];
    let ty = sides.iter().rev().fold(ty.clone(), |ty, side| array_of(ty, side.shape.cells.0));
    let array = kernel.temporary(&format!("{name}_of_cell"), ty);
    let cell: Term =
        sides.iter().fold(kernel.var(array), |array, side| array.at(kernel.var(side.cell)));
    code.edit_exprs(|expr| {
        if expr.as_var() == Some(var) {
            expr.kind = cell.expr.kind.clone();
        }
    });
    kernel
        .build
        .stmt(StmtKind::Decl(vec![Declared { var: array, init: Some(Init::List(Vec::new())) }]))
}
