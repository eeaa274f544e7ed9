//! Recognises pointers that only change places.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::idioms::comma_parts;
use crate::ir::{Declared, Expr, ExprKind, Init, Node, Stmt, StmtKind, VarId};

/// Whether the rows are assigned only in inner loops, by runs of copies that leave each buffer in one.
pub fn only_permutes(body: &Stmt, rows: &[VarId]) -> bool {
    let mut copies = Vec::new();
    Node::Stmt(body).each_stmt(|inner| {
        let StmtKind::For(header) = &inner.kind else { return };
        let runs = header.body.as_list().iter().map(copies_in).chunk_by(Option::is_some);
        for (_, run) in &runs {
            let run = run.flatten().flatten().collect_vec();
            if is_permutation(&run, rows) {
                copies.extend(run.into_iter().filter(|(to, _)| rows.contains(to)));
            }
        }
    });
    let mut writes = 0;
    Node::Stmt(body).each_expr(|it| {
        let written = it.written_place().and_then(Expr::as_var);
        writes += usize::from(written.is_some_and(|var| rows.contains(&var)));
    });
    copies.len() == writes
}

/// The targets and sources of a statement that only copies variables.
fn copies_in(stmt: &Stmt) -> Option<Vec<(VarId, VarId)>> {
    let of_declared = |declared: &Declared| {
        let Some(Init::Value(value)) = &declared.init else { return None };
        Some((declared.var, value.without_casts().as_var().filter(|_| value.ty.is_pointer())?))
    };
    let of_assignment = |expr: &Expr| {
        let ExprKind::Assign(to, value) = &expr.kind else { return None };
        Some((to.as_var()?, value.without_casts().as_var().filter(|_| value.ty.is_pointer())?))
    };
    if let StmtKind::Decl(vars) = &stmt.kind {
        return vars.iter().map(of_declared).collect();
    }
    let StmtKind::Expr(expr) = &stmt.kind else { return None };
    comma_parts(expr).into_iter().map(of_assignment).collect()
}

fn is_permutation(copies: &[(VarId, VarId)], rows: &[VarId]) -> bool {
    let mut holds = FxHashMap::default();
    for (to, from) in copies {
        holds.insert(*to, *holds.get(from).unwrap_or(from));
    }
    rows.iter().map(|row| holds.get(row).unwrap_or(row)).sorted().eq(rows)
}
