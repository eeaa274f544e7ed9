//! Has a loop ask for the records that it will read some iterations later. With few threads, nothing
//! else hides the wait for memory. A prefetch is only a hint, so its address need not exist.

use itertools::Itertools;

use super::{Builtin, Kernel};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::idioms::same;
use crate::ir::*;

const LARGEST_RECORD: u64 = 1024;
/// An iteration that reads more is long, and more of them ahead would overflow the cache.
const MOST_BYTES_OF_SHORT_ITERATION: u64 = 256;

/// The loop counts by one. Only the arrays and pointers that pass the test get prefetches.
pub fn prefetch(kernel: &mut Kernel, id: NodeId, is_distant: &dyn Fn(VarId) -> bool) {
    let (build, stmt) = (kernel.build, kernel.find(id));
    let form = Canonical::of(&stmt).expect("only loops that count prefetch");
    let records = records(build.program, &form).into_iter();
    let records = records
        .filter(|it| it.subscripted().as_var().is_some_and(is_distant))
        .filter_map(|it| {
            Some((it, build.program.size_of(&it.ty).filter(|it| *it <= LARGEST_RECORD)?))
        })
        .collect_vec();
    let is_short = records.iter().map(|it| it.1).sum::<u64>() <= MOST_BYTES_OF_SHORT_ITERATION;
    let direction = if form.ascends() { BinaryOp::Add } else { BinaryOp::Sub };
    let ahead = kernel.var(form.var).op(direction, if is_short { 4 } else { 2 }).expr;
    let mut hints = Vec::new();
    for (record, bytes) in records {
        let mut first = build.copy(record);
        NodeMut::Expr(&mut first).edit_exprs(|it| {
            if it.as_var() == Some(form.var) {
                *it = build.convert(ahead.clone(), &it.ty);
            }
        });
        while first.ty.is_array() {
            first = build.index(first, build.int(0));
        }
        let each = build.program.size_of(&first.ty).unwrap_or(1).max(1);
        let pointer = first.ty.clone().pointer_to();
        let address = kernel.term(&build.expr(ExprKind::AddressOf(Box::new(first)), pointer));
        let args = vec![address, kernel.int((bytes / each).into())];
        hints.push(kernel.call(Builtin::Prefetch, args, Type::Void).stmt());
    }
    if !hints.is_empty() {
        kernel.edit_body(id, |mut body| {
            crate::passes::shape::prepend(build, &mut body, hints.clone());
            body
        });
        kernel.record("prefetch");
    }
}

/// For each array that the counter moves through, the least part that holds what an iteration reads.
fn records<'s>(program: &Program, form: &Canonical<'s>) -> Vec<&'s Expr> {
    let body = Node::Stmt(form.body);
    let changing = &assigned_in(body) | &declared_in(body);
    let is_computable = |index: &Expr| {
        !Node::Expr(index).any_expr(|it| {
            it.is_in_memory()
                || it.written_place().is_some()
                || it.as_var().is_some_and(|var| changing.contains(&var))
                || matches!(it.kind, ExprKind::Call(..) | ExprKind::Block(_))
                || matches!(it.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..))
        })
    };
    let moves = |row: &&Expr| Node::Expr(row).any_expr(|it| it.as_var() == Some(form.var));
    let mut found: Vec<Vec<&Expr>> = Vec::new();
    for place in places_read(form.body) {
        let is_named = place
            .subscripted()
            .as_var()
            .is_some_and(|var| !changing.contains(&var) || program[var].ty.is_array());
        let rows = place.rows().into_iter().take_while(|(_, index)| is_computable(index));
        let rows = rows.map(|(row, _)| row).filter(moves).collect_vec();
        if !is_named || rows.is_empty() {
            continue;
        }
        let is_neighbour = |other: &&mut Vec<&Expr>| are_neighbours(other[0], rows[0]);
        match found.iter_mut().find(is_neighbour) {
            Some(other) => {
                let alike = |(a, b): &(&&Expr, &&Expr)| same(last_index(a), last_index(b));
                let common = other.iter().zip(&rows).skip(1).take_while(alike).count();
                other.truncate(1 + common);
            }
            None => found.push(rows),
        }
    }
    found.into_iter().filter_map(|rows| rows.last().copied()).collect()
}

/// The subscripted places that are read, or whose address is taken.
fn places_read(code: &Stmt) -> Vec<&Expr> {
    let (mut places, mut parts) = (Vec::new(), Vec::new());
    Node::Stmt(code).each_expr(|expr| {
        if let ExprKind::Assign(target, _) = &expr.kind {
            parts.push(target.id);
        }
        if matches!(expr.kind, ExprKind::Index(..)) {
            places.extend((!parts.contains(&expr.id)).then_some(expr));
            parts.extend(expr.rows().iter().map(|(row, _)| row.id));
        }
    });
    places
}

/// Whether two elements of one row lie a constant apart.
fn are_neighbours(a: &Expr, b: &Expr) -> bool {
    fn moving(index: &Expr) -> &Expr {
        let ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, rest, term) = &index.kind else {
            return index;
        };
        if matches!(term.without_casts().kind, ExprKind::Int(_)) { rest } else { index }
    }
    matches!((&a.kind, &b.kind), (ExprKind::Index(row, i), ExprKind::Index(other, j))
        if same(row, other) && same(moving(i), moving(j)))
}

fn last_index(row: &Expr) -> &Expr {
    if let ExprKind::Index(_, index) = &row.kind { index } else { row }
}
