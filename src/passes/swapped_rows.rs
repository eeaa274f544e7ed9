//! Lets each iteration swap pointers of its own, where a thread's buffers change places in a loop.
//!
//! The buffers hold nothing before the loop and are only freed after it, and any iteration may be its
//! thread's first. So no iteration can rely on which buffer is which.

use itertools::Itertools;

use super::callees::{any_node, body_of};
use super::scratch::writes_of;
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::idioms::mentions;
use crate::analysis::library;
use crate::analysis::liveness::Liveness;
use crate::analysis::schedule::Schedule;
use crate::analysis::swaps::only_permutes;
use crate::ir::*;

pub const PER_ITERATION: Pass = Pass { name: "swapped rows", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (program, mut form) = (cx.program, form.clone());
    let own = declared_in(Node::Stmt(&form.code));
    let assigned = assigned_in(Node::Stmt(&form.code)).into_iter().sorted();
    let rows = assigned.filter(|it| !own.contains(it) && is_buffer(cx, *it)).collect_vec();
    require(rows.len() > 1, "it swaps no buffers")?;
    require(!is_kept(cx, &rows), "a buffer may be used after the loop")?;
    let is_free = matches!(
        Schedule::of(cx.site),
        Schedule::Concurrent | Schedule::Static { chunk: None } | Schedule::Dynamic { chunk: None }
    );
    require(is_free, "its iterations may rely on their order")?;

    let mut body = &mut form.code;
    for _ in 0..form.depth {
        *body = body.unwrapped().clone();
        body = body.loop_body_mut().ok_or(Unproven("it is no nest"))?;
    }
    require(only_permutes(body, &rows), "the buffers do more than change places")?;
    let mut stmts = Vec::new();
    for row in rows {
        let local = cx.build.namesake(row, program[row].ty.clone());
        body.rename(row, local);
        stmts.push(cx.build.declare(local, Some(cx.build.var(row))));
    }
    stmts.push(body.clone());
    *body = cx.build.block(stmts);
    Ok(form)
}

/// Whether a thread gives `var` new memory just before the loop, and else only frees that.
fn is_buffer(cx: &Context, var: VarId) -> bool {
    let (program, site) = (cx.program, cx.site);
    let function = body_of(program, site.function);
    let is_free = |call: &Expr| library::called(program, call).is_some_and(|it| it.0.frees);
    let count_uses = |code: &Stmt| {
        let mut frees = 0;
        Node::Stmt(code).each_expr(|it| {
            let is_freed = it.arguments().iter().any(|it| it.without_casts().as_var() == Some(var));
            frees += usize::from(is_freed && is_free(it));
        });
        mentions(code, var) - frees
    };
    let allocates = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Decl(_) | StmtKind::Expr(_))
            && matches!(writes_of(stmt, var)[..], [(_, Some(it))] if library::is_blank_memory(program, it))
            && count_uses(stmt) == usize::from(matches!(stmt.kind, StmtKind::Expr(_)))
            && count_uses(function) == count_uses(stmt) + mentions(site.stmt, var)
    };
    let starts_afresh = |node: Node| {
        let Node::Stmt(block) = node else { return false };
        let at = block.as_list().iter().position(|it| it.id == site.stmt.id);
        at.is_some_and(|at| block.as_list()[..at].iter().any(allocates))
    };
    program[var].ty.is_pointer()
        && matches!(program[var].storage, Storage::Local(_))
        && site.is_thread_owned(program, var)
        && !site.clauses().any(|it| it.privatised().contains(&var))
        && !cx.facts.pointers.is_address_taken(var)
        && !function.holds_named_label()
        && any_node(Node::Stmt(function), &starts_afresh)
}

/// Whether code after the loop may reach one of the buffers by another name.
fn is_kept(cx: &Context, rows: &[VarId]) -> bool {
    let (pointers, function) = (&cx.facts.pointers, body_of(cx.program, cx.site.function));
    let buffers = pointers.var_targets(rows[0]);
    let keeps = |var: &VarId| {
        let is_dead = cx.program[*var].storage.is_automatic()
            && !Liveness::of(*var).is_live_after(cx.site.stmt, function);
        !rows.contains(var) && !is_dead && pointers.var_targets(*var).may_overlap(&buffers)
    };
    assigned_in(Node::Stmt(cx.site.stmt)).iter().any(keeps)
}
