//! Gives each iteration a vector of its own, where a thread has one that every iteration empties or
//! assigns first, and that nothing uses afterwards.

use itertools::Itertools;

use super::callees::{body_of, system_call};
use super::shape::{body_at, inner_code, prepend};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::device::SPLICE_ARGUMENTS;
use crate::analysis::effects::declared_in;
use crate::analysis::idioms::mentions;
use crate::ir::*;

pub const PER_ITERATION: Pass = Pass { name: "work vectors", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (program, own) = (cx.program, declared_in(Node::Stmt(&form.code)));
    let body = body_at(&form.code, form.depth).ok_or(Unproven("it is no nest"))?;
    let mut named = Vec::new();
    Node::Stmt(body).each_expr(|it| named.extend(it.as_var()));
    let is_work_vector = |var: &VarId| {
        matches!(program[*var].ty, Type::Record(id) if program.is_vector(id))
            && !own.contains(var)
            && mentions(body, *var) == mentions(&form.code, *var)
            && starts_afresh(program, body, *var)
            && is_only_for_the_loop(cx, *var)
    };
    let vectors = named.into_iter().unique().filter(is_work_vector).collect_vec();
    require(
        !vectors.is_empty() && !body.holds_label(),
        "no iteration starts a thread's vector afresh",
    )?;
    let empty = |var| Declared { var, init: Some(Init::List(Vec::new())) };
    let declaration = cx.build.stmt(StmtKind::Decl(vectors.into_iter().map(empty).collect()));
    let mut form = form.clone();
    let body = inner_code(&mut form.code, form.depth)?.loop_body_mut();
    prepend(cx.build, body.ok_or(Unproven("it is no nest"))?, vec![declaration]);
    Ok(form)
}

/// Whether the first statement that names `vector` replaces all its elements.
fn starts_afresh(program: &Program, body: &Stmt, vector: VarId) -> bool {
    let first = body.as_list().iter().find(|it| mentions(it, vector) > 0);
    first
        .and_then(|it| change_of(program, it, vector))
        .is_some_and(|[at, removed]| at == Some(0) && removed == Some(i32::MAX.into()))
}

/// For a statement that surely changes `vector` and does not read it otherwise: the position and the
/// number of the elements that go.
fn change_of(program: &Program, stmt: &Stmt, vector: VarId) -> Option<[Option<i128>; 2]> {
    // The old memory, the two pointers that are set, and the first of them again.
    const OWN_MENTIONS: usize = 4;
    let StmtKind::Expr(whole) = &stmt.kind else { return None };
    let (mut changes, mut branches) = (Vec::new(), false);
    Node::Expr(whole).each_expr(|it| {
        branches |= matches!(
            it.kind,
            ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
        );
        if let Some(("__omp2gpu_regrow", args)) = system_call(program, Node::Expr(it))
            && args.len() == SPLICE_ARGUMENTS
            && args[0].without_casts().enclosing_var() == Some(vector)
        {
            changes.push([2, 3].map(|at| program.constant_int(&args[at])));
        }
    });
    // An assignment also gives its target, which the statement drops.
    let is_result = |it: &Expr| matches!(&it.kind, ExprKind::Comma(_, last) if matches!(&last.kind, ExprKind::AddressOf(it) if it.as_var() == Some(vector)));
    let results = usize::from(Node::Expr(whole).any_expr(is_result));
    let is_plain = !branches && mentions(stmt, vector) == OWN_MENTIONS + results;
    changes.into_iter().exactly_one().ok().filter(|_| is_plain)
}

/// Other code at most makes it and reserves room in it.
fn is_only_for_the_loop(cx: &Context, vector: VarId) -> bool {
    let (program, site) = (cx.program, cx.site);
    if site.clauses().any(|it| it.privatised().contains(&vector)) {
        return site
            .clauses()
            .any(|it| matches!(it, Clause::Private(vars) if vars.contains(&vector)));
    }
    let (function, mut harmless) = (body_of(program, site.function), 0);
    Node::Stmt(function).walk(&mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        let is_harmless = stmt.id == site.stmt.id
            || is_declaration_of(program, stmt, vector)
            || change_of(program, stmt, vector).is_some();
        harmless += if is_harmless { mentions(stmt, vector) } else { 0 };
        !is_harmless
    });
    matches!(program[vector].storage, Storage::Local(_))
        && site.is_thread_owned(program, vector)
        && harmless == mentions(function, vector)
}

/// One that declares no reference or pointer beside it.
fn is_declaration_of(program: &Program, stmt: &Stmt, vector: VarId) -> bool {
    let is_plain = |it: &Declared| {
        program[it.var].hidden.is_some() || program[it.var].ty == program[vector].ty
    };
    matches!(&stmt.kind, StmtKind::Decl(vars) if vars.iter().any(|it| it.var == vector) && vars.iter().all(is_plain))
}
