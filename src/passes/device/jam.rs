//! Unroll and jam: lets all of a thread's cells go through an inner loop together.
//!
//! The loops over cells are cut in three, before, inside and after that loop. A scalar that passes
//! from one part to another is computed again there, or is expanded to one for each cell.

use rustc_hash::FxHashMap;

use super::super::shape::{any_stmt, declares, outermost, prepend, split_declarations};
use super::split::Split;
use super::{Kernel, Term, array_of};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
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
    kernel.declarations.retain(|it| !jam.expanded.iter().any(|var| declares(it, *var)));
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
    let arrays = jam.expanded.iter().map(|var| expand(kernel, &mut code, *var, &sides)).collect();
    prepend(kernel.build, &mut code, arrays);
    kernel.edit_body(sides[1].tiles, |_| code.clone());
    kernel.record("unroll and jam");
    leads
}

/// Lets the cells of a whole tile, whose tail is apart, go through `loops` together. Only blocks and others
/// of them stand round those, and no jump passes them. Each cell gets its own of the variables that
/// `is_private` tells. Returns the new id of each loop.
pub fn jam_cells<'p>(
    kernel: &mut Kernel<'p>,
    tile: &Split<'p>,
    loops: &[NodeId],
    is_private: &dyn Fn(VarId) -> bool,
) -> FxHashMap<NodeId, NodeId> {
    let (build, mut fork) = (kernel.build, kernel.find(tile.fork));
    let copies = loops.iter().map(|id| (*id, build.program.new_node())).collect();
    let StmtKind::If { then, .. } = &mut fork.kind else { return copies };
    let mut body = outermost(then, |it| it.id == tile.body)[0].clone();
    split_declarations(build, &mut body);
    let mut code = jammed(kernel, tile, &body, &copies);

    let mut vars = &assigned_in(Node::Stmt(&code)) - &declared_in(Node::Stmt(&code));
    let counters = loops.iter().filter_map(|id| Some(Canonical::of(&kernel.find(*id))?.var));
    counters.chain(tile.counter.expr.as_var()).for_each(|var| _ = vars.remove(&var));
    let vars = itertools::sorted(vars.into_iter().filter(|var| is_private(*var)));
    let arrays = vars.map(|var| expand(kernel, &mut code, var, &[tile])).collect();
    prepend(build, &mut code, arrays);
    **then = code;
    kernel.replace(tile.fork, |_| fork.clone());
    kernel.record("unroll and jam");
    copies
}

fn jammed<'p>(
    kernel: &mut Kernel<'p>,
    tile: &Split<'p>,
    body: &Stmt,
    copies: &FxHashMap<NodeId, NodeId>,
) -> Stmt {
    let holds_loop = |it: &Stmt| any_stmt(it, |it| copies.contains_key(&it.id));
    let each_cell = |kernel: &mut Kernel<'p>, stmts| {
        let own = vec![tile.enter(tile.number()), kernel.build.block(stmts)];
        kernel.unrolled(tile.cell, tile.shape.cells.0, own)
    };
    if !holds_loop(body) {
        return each_cell(kernel, vec![body.clone()]);
    }
    let mut parts = Vec::new();
    for stmts in body.as_list().chunk_by(|a, b| !holds_loop(a) && !holds_loop(b)) {
        let mut first = stmts[0].clone();
        if let (Some(&id), Some(inner)) = (copies.get(&first.id), first.loop_body_mut()) {
            *inner = jammed(kernel, tile, inner, copies);
            parts.push(Stmt { id, ..first });
        } else if holds_loop(&first) {
            parts.push(jammed(kernel, tile, &first, copies));
        } else {
            let plain = without_declarations(kernel, stmts.to_vec());
            parts.extend((!plain.is_empty()).then(|| each_cell(kernel, plain)));
        }
    }
    kernel.build.block(parts)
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
fn expand<'p>(kernel: &mut Kernel<'p>, code: &mut Stmt, var: VarId, sides: &[&Split]) -> Stmt {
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
