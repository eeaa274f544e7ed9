//! Small questions about code that several rewrites ask.

use crate::ir::{Node, Stmt, StmtKind};

pub fn any_stmt(code: &Stmt, test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    Node::Stmt(code).each_stmt(|stmt| found |= test(stmt));
    found
}

pub fn size(code: &Stmt) -> usize {
    let mut count = 0;
    Node::Stmt(code).each_expr(|_| count += 1);
    count
}

/// Replaces the statements for which `expand` has a list. In a block that list needs no braces.
pub fn expand_stmts(
    build: crate::ir::Builder,
    code: &mut Stmt,
    expand: &mut dyn FnMut(&Stmt) -> Option<Vec<Stmt>>,
) {
    code.edit_stmts(|parent| match &mut parent.kind {
        StmtKind::Block(stmts) => {
            let each = |stmt: Stmt| expand(&stmt).unwrap_or_else(|| vec![stmt]);
            *stmts = std::mem::take(stmts).into_iter().flat_map(each).collect();
        }
        StmtKind::For(header) => {
            expand(&header.body).into_iter().for_each(|it| header.body = build.block(it))
        }
        StmtKind::If { then, otherwise, .. } => {
            for arm in [then].into_iter().chain(otherwise) {
                expand(arm).into_iter().for_each(|it| **arm = build.block(it));
            }
        }
        StmtKind::While { body, .. } | StmtKind::DoWhile { body, .. } => {
            expand(body).into_iter().for_each(|it| **body = build.block(it))
        }
        StmtKind::Empty
        | StmtKind::Expr(_)
        | StmtKind::Decl(_)
        | StmtKind::Switch { .. }
        | StmtKind::Labelled(..)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(_)
        | StmtKind::Omp(_)
        | StmtKind::Extents(..)
        | StmtKind::Opaque(_) => {}
    });
}
