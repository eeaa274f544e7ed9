//! Runs the tasks that an iteration makes at once, as any thread may.

use itertools::Itertools;

use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::effects::{declared_in, only_reads};
use crate::ir::*;

pub const UNDEFERRED: Pass = Pass { name: "tasks", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let is_tasking = |node: Node| matches!(node, Node::Stmt(it) if it.as_construct().is_some_and(is_about_tasks));
    let around =
        cx.site.enclosing_constructs().flat_map(Construct::clauses).chain(cx.site.clauses());
    let privates = around.flat_map(Clause::privatised).collect_vec();
    cx.rewrite_reached(form, &is_tasking, &mut |_, code| undefer(cx.program, code, &privates))
}

/// The constructs around `code` have made `privates` private.
pub fn undefer(program: &Program, code: &mut Stmt, privates: &[VarId]) -> Result<(), Unproven> {
    let mut privates = privates.to_vec();
    Node::Stmt(code).each_stmt(|stmt| {
        let clauses = stmt.as_construct().into_iter().flat_map(Construct::clauses);
        privates.extend(clauses.flat_map(Clause::privatised));
    });
    let mut are_plain = true;
    code.edit_stmts(|stmt| {
        let Some(construct) = stmt.as_construct().filter(|it| is_about_tasks(it)) else { return };
        are_plain &= needs_no_copies(program, construct, &privates);
        stmt.kind = StmtKind::Block(construct.body.iter().cloned().collect());
    });
    require(are_plain, "a task changes its own copy of a variable")
}

fn is_about_tasks(construct: &Construct) -> bool {
    use LeafKind::*;
    construct.problem.is_none()
        && construct
            .leaves
            .iter()
            .all(|it| matches!(it.kind, Task | Taskwait | Taskgroup | Taskyield))
}

/// A task copies the automatic and private variables that it does not list as shared.
fn needs_no_copies(program: &Program, task: &Construct, privates: &[VarId]) -> bool {
    let is_hint = |clause: &Clause| {
        matches!(clause, Clause::Other { name, .. } if ["depend", "final", "untied", "mergeable", "priority"].contains(&&**name))
            || matches!(
                clause,
                Clause::Shared(_)
                    | Clause::Firstprivate(_)
                    | Clause::If(_)
                    | Clause::Default(DefaultSharing::Shared | DefaultSharing::None)
            )
    };
    let is_plain = task
        .clauses()
        .all(|it| is_hint(it) && it.exprs().into_iter().all(|it| only_reads(program, it)));
    let Some(body) = task.body.as_ref().filter(|_| task.has(LeafKind::Task)) else {
        return is_plain;
    };
    let own = declared_in(Node::Stmt(body));
    let is_copied = |var: VarId| {
        let is_shared = |it: &Clause| {
            matches!(it, Clause::Shared(vars) if vars.contains(&var))
                || matches!(it, Clause::Default(DefaultSharing::Shared))
        };
        task.clauses().any(|it| it.privatised().contains(&var))
            || (program[var].storage.is_automatic() || privates.contains(&var))
                && !own.contains(&var)
                && !task.clauses().any(is_shared)
    };
    let may_change = |it: &Expr| {
        let addressed = if let ExprKind::AddressOf(place) | ExprKind::Decay(place) = &it.kind {
            Some(&**place)
        } else {
            None
        };
        // The task has a copy of what a reference refers to.
        let reference = it.as_var().filter(|var| program[*var].is_reference);
        it.written_place()
            .or(addressed)
            .and_then(Expr::enclosing_var)
            .or(reference)
            .is_some_and(is_copied)
    };
    is_plain && !Node::Stmt(body).any_expr(may_change)
}
