//! Small questions about code that several rewrites ask.

use super::{Context, Unproven};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::only_reads;
use crate::analysis::idioms::mentions;
use crate::analysis::liveness::Liveness;
use crate::ir::*;

pub fn any_stmt(code: &Stmt, test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    Node::Stmt(code).each_stmt(|stmt| found |= test(stmt));
    found
}

/// The arrays and pointers of which `code` sets an element by subscripts.
pub fn arrays_written(code: &Stmt) -> Vec<VarId> {
    let mut arrays = Vec::new();
    Node::Stmt(code).each_expr(|expr| {
        let place = expr.written_place().filter(|it| it.is_in_memory());
        arrays.extend(place.and_then(|it| it.subscripted().as_var()));
    });
    itertools::Itertools::unique(arrays.into_iter()).collect()
}

/// Whether it is a loop of so few iterations that one thread had best run them all.
pub fn is_tiny(program: &Program, stmt: &Stmt) -> bool {
    const MOST_TRIPS: i128 = 12;
    let ends = Canonical::of(stmt)
        .and_then(|it| program.constant_int(it.first).zip(program.constant_int(it.bound)));
    ends.is_some_and(|(first, bound)| (bound - first).abs() <= MOST_TRIPS)
}

pub fn size(code: &Stmt) -> usize {
    let mut count = 0;
    Node::Stmt(code).each_expr(|_| count += 1);
    count
}

/// Replaces the statements for which `expand` has a list. In a block that list needs no braces.
pub fn expand_stmts(
    build: Builder,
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

/// Gives each variable a declaration of its own.
pub fn split_declarations(build: Builder, code: &mut Stmt) {
    expand_stmts(build, code, &mut |stmt| {
        let StmtKind::Decl(vars) = &stmt.kind else { return None };
        let each = |it: &Declared| build.stmt(StmtKind::Decl(vec![it.clone()]));
        (vars.len() > 1).then(|| vars.iter().map(each).collect())
    });
}

pub fn declares(stmt: &Stmt, var: VarId) -> bool {
    matches!(&stmt.kind, StmtKind::Decl(vars) if vars.iter().any(|it| it.var == var))
}

/// Puts statements at the start of a body.
pub fn prepend(build: Builder, body: &mut Stmt, first: Vec<Stmt>) {
    if !matches!(body.kind, StmtKind::Block(_)) {
        *body = build.block(vec![body.clone()]);
    }
    if let StmtKind::Block(stmts) = &mut body.kind {
        stmts.splice(..0, first);
    }
}

/// What `depth` perfectly nested loops repeat.
pub fn body_at(code: &Stmt, depth: usize) -> Option<&Stmt> {
    (0..depth).try_fold(code, |code, _| Some(Canonical::of(code.unwrapped())?.body))
}

/// The innermost of `depth` perfectly nested loops, to change its body.
pub fn inner_code(code: &mut Stmt, depth: usize) -> Result<&mut Stmt, Unproven> {
    let is_real = |it: &&mut Stmt| !matches!(it.kind, StmtKind::Empty);
    let is_loop = matches!(code.kind, StmtKind::For(_));
    let inner = if is_loop && depth == 1 {
        return Ok(code);
    } else if is_loop {
        code.loop_body_mut().map(|it| (it, depth - 1))
    } else if let StmtKind::Block(stmts) = &mut code.kind {
        let only = itertools::Itertools::exactly_one(stmts.iter_mut().filter(is_real));
        only.ok().map(|it| (it, depth))
    } else {
        None
    };
    let (inner, depth) = inner.ok_or(Unproven("the loops are not nested"))?;
    inner_code(inner, depth)
}

/// A copy of `code` in which one statement is replaced.
pub fn with_replaced(code: &Stmt, old: NodeId, new: &Stmt) -> Stmt {
    let mut code = code.clone();
    code.edit_stmts(|stmt| {
        if stmt.id == old {
            *stmt = new.clone();
        }
    });
    code
}

/// The outermost statements that pass a test.
pub fn outermost(code: &Stmt, test: impl Fn(&Stmt) -> bool) -> Vec<&Stmt> {
    let mut found = Vec::new();
    Node::Stmt(code).walk(&mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        found.extend(test(stmt).then_some(stmt));
        !test(stmt)
    });
    found
}

/// Removes the integers that are set and never read.
pub fn drop_dead_definitions(cx: &Context, code: &mut Stmt) {
    loop {
        let is_dead = |stmt: &Stmt| {
            let arm = if let StmtKind::If { test, then, otherwise: None } = &stmt.kind {
                only_reads(cx.program, test).then_some(then.unwrapped())
            } else {
                Some(stmt)
            };
            arm.and_then(Stmt::as_assignment).is_some_and(|(var, value)| {
                let is_needed = matches!(stmt.kind, StmtKind::Decl(_)) && mentions(code, var) > 0;
                cx.program[var].ty.is_integer()
                    && cx.is_own_scalar(var, code)
                    && only_reads(cx.program, value)
                    && !is_needed
                    && !Liveness::of(var).is_live_after(stmt, code)
            })
        };
        let dead: Vec<_> = outermost(code, is_dead).iter().map(|it| it.id).collect();
        let mut has_changed = false;
        expand_stmts(cx.build, code, &mut |stmt| {
            has_changed |= dead.contains(&stmt.id);
            dead.contains(&stmt.id).then(Vec::new)
        });
        if !has_changed {
            return;
        }
    }
}

/// How deeply its loops are nested.
pub fn depth(code: &Stmt) -> usize {
    let inner = |stmt: &Stmt| {
        outermost(stmt, |it| it.is_loop() && it.id != stmt.id).into_iter().map(depth).max()
    };
    usize::from(code.is_loop()) + inner(code).unwrap_or(0)
}

/// Takes away the braces that declare nothing twice.
pub fn flatten(build: Builder, code: &mut Stmt) {
    let mut declared = Vec::new();
    Node::Stmt(code).each_stmt(|it| {
        declared.extend(
            if let StmtKind::Decl(vars) = &it.kind { &vars[..] } else { &[] }
                .iter()
                .map(|it| it.var),
        )
    });
    if itertools::Itertools::all_unique(&mut declared.iter()) {
        expand_stmts(build, code, &mut |it| {
            matches!(it.kind, StmtKind::Block(_)).then(|| it.as_list().to_vec())
        });
    }
}

/// A hidden length counts as used, since types name it.
pub fn drop_unused_declarations(cx: &Context, code: &mut Stmt) {
    let mut used = rustc_hash::FxHashSet::default();
    Node::Stmt(code).each_expr(|expr| used.extend(expr.as_var()));
    code.edit_stmts(|stmt| {
        let StmtKind::Decl(vars) = &mut stmt.kind else { return };
        vars.retain(|it| {
            it.init.is_some() || used.contains(&it.var) || cx.program[it.var].hidden.is_some()
        });
        if vars.is_empty() {
            stmt.kind = StmtKind::Empty;
        }
    });
}
