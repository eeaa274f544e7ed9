//! Finds where a program makes tasks. A loop that makes one in each iteration is a `taskloop`.

use itertools::Itertools;

use super::canonical::Canonical;
use super::effects::{Effects, assigned_in, declared_in, only_reads};
use super::facts::Facts;
use super::lone::only_groups_tasks;
use super::sites::owns;
use super::together::parts_ways;
use crate::ir::*;

const GENERATORS: [LeafKind; 7] = {
    use LeafKind::*;
    [Task, Taskloop, Target, TargetEnterData, TargetExitData, TargetUpdate, Dispatch]
};

/// False only if no construct makes a task, and no unseen code shares a team with the program's.
pub fn may_have_tasks(facts: &Facts) -> bool {
    let (mut regions, mut spawns) = (Vec::new(), false);
    for (id, function) in facts.program.all_functions() {
        let Some(definition) = &function.definition else { continue };
        spawns |= facts.calls.is_exposed(id);
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            let Some(construct) = stmt.as_construct() else { return };
            spawns |= GENERATORS.into_iter().any(|it| construct.has(it));
            regions.extend(construct.has(LeafKind::Parallel).then_some(Node::Stmt(stmt)));
        });
    }
    spawns || Effects::of(facts, &regions).is_unbounded
}

/// `enclosing` holds the constructs around `stmt`, outermost first. `lone_body` is that of its
/// function, if a thread calls that by itself from a region.
pub fn as_taskloop(
    program: &Program,
    stmt: &Stmt,
    enclosing: &[&Stmt],
    lone_body: Option<&Stmt>,
) -> Option<Construct> {
    let form = Canonical::of(stmt)?;
    let (last, before) = form.body.as_list().split_last()?;
    let task = last.as_construct().filter(|it| it.has(LeafKind::Task) && it.problem.is_none())?;
    let (body, lone_body) =
        (task.body.as_ref()?, lone_body.filter(|_| only_groups_tasks(enclosing)));
    let region = enclosing.first().and_then(|it| it.as_construct());
    let is_setup = |it: &Stmt| {
        let mut values = Vec::new();
        Node::Stmt(it).each_child(&mut |child| values.push(child));
        matches!(it.kind, StmtKind::Decl(_))
            && values.iter().all(|it| matches!(it, Node::Expr(it) if only_reads(program, it)))
    };
    let is_hint = |clause: &Clause| {
        matches!(clause, Clause::Other { name, exprs } if exprs.is_empty() && matches!(&**name, "untied" | "mergeable"))
            || matches!(
                clause,
                Clause::Shared(_)
                    | Clause::Private(_)
                    | Clause::Firstprivate(_)
                    | Clause::Default(DefaultSharing::None)
            )
    };
    let is_shared = |var: &VarId| {
        task.clauses().any(|it| matches!(it, Clause::Shared(vars) if vars.contains(var)))
    };
    let is_listed = |var: &VarId| task.clauses().any(|it| it.privatised().contains(var));
    let is_copied = |var: &VarId| {
        let mut around = enclosing.iter().filter_map(|it| it.as_construct());
        let is_local = lone_body.is_some() && program[*var].storage.is_automatic();
        !is_shared(var) && (is_listed(var) || is_local || around.any(|it| owns(program, it, *var)))
    };
    // A task's copy starts afresh, while a loop's would go on from the iteration before.
    let own = declared_in(Node::Stmt(form.body));
    let is_fresh = |var: &VarId| {
        own.contains(var)
            || task.clauses().any(|it| matches!(it, Clause::Private(vars) if vars.contains(var)))
    };
    let mut changed = assigned_in(Node::Stmt(body));
    Node::Stmt(body).each_expr(|it| {
        if let ExprKind::AddressOf(place) | ExprKind::Decay(place) = &it.kind {
            changed.extend(place.enclosing_var());
        }
    });
    let is_set_first = |var: &VarId| {
        program[*var].ty.is_scalar() && !super::liveness::Liveness::of(*var).is_exposed_in(body)
    };
    let privates =
        changed.into_iter().filter(|it| is_copied(it) && !own.contains(it)).sorted().collect_vec();
    let is_copied_reference = |var: VarId| program[var].is_reference && is_copied(&var);
    let is_right = (lone_body.is_some() || region.is_some_and(|it| it.has(LeafKind::Parallel)))
        && !Node::Stmt(body).any_expr(|it| {
            it.as_var().is_some_and(|var| {
                is_copied_reference(var) && !declared_in(Node::Stmt(body)).contains(&var)
            })
        })
        && before.iter().all(is_setup)
        && task.clauses().all(is_hint)
        && is_copied(&form.var)
        && !own.iter().any(is_shared)
        && privates.iter().all(|it| *it != form.var && (is_fresh(it) || is_set_first(it)))
        && is_awaited(stmt, enclosing.last().copied().or(lone_body)?);
    is_right.then_some(())?;

    let mut code = stmt.clone();
    let build = |kind| Stmt { kind, ..last.clone() };
    let stmts = before.iter().cloned().chain([body.clone()]).collect();
    *code.loop_body_mut()? = Stmt { id: program.copy_of(last.id), ..build(StmtKind::Block(stmts)) };
    let counter = Clause::Lastprivate { vars: vec![form.var], conditional: false };
    let clauses =
        [Clause::Private(privates)].into_iter().chain((!form.declares_var).then_some(counter));
    let leaves = vec![Leaf { kind: LeafKind::Taskloop, clauses: clauses.collect() }];
    Some(Construct { leaves, body: Some(code), ..task.clone() })
}

/// Whether the loop's tasks end before its thread goes on, so that no later launch meets them.
fn is_awaited(stmt: &Stmt, around: &Stmt) -> bool {
    let ending = around.as_construct().and_then(|it| it.body.as_ref());
    let mut is_followed = false;
    Node::Stmt(around).each_stmt(|block| {
        is_followed |=
            block.as_list().iter().tuple_windows().any(|(a, b)| a.id == stmt.id && waits(b));
    });
    is_followed || ending.and_then(|it| it.as_list().last()).is_some_and(|it| it.id == stmt.id)
}

fn waits(stmt: &Stmt) -> bool {
    stmt.as_construct()
        .is_some_and(|it| it.has(LeafKind::Taskwait) && it.clauses().next().is_none())
}

/// Whether a task that `region` makes elsewhere may be unfinished when a thread reaches `place`.
pub fn may_run_beside(region: &Stmt, enclosing: &[&Stmt], place: &Stmt) -> bool {
    let is = |stmt: &Stmt, kind| stmt.as_construct().is_some_and(|it| it.has(kind));
    let tasks_in = |code: &Stmt| {
        let mut tasks = Vec::new();
        Node::Stmt(code).each_stmt(|it| tasks.extend(is(it, LeafKind::Task).then(|| it.span())));
        tasks
    };
    // Only the thread that gets there is known to take these in turn with it.
    let own = enclosing.get(1).filter(|it| !is(it, LeafKind::Sections));
    let list = own.and_then(|it| it.as_construct()?.body.as_ref()).map_or(&[][..], Stmt::as_list);
    let (mut ended, is_straight) = (tasks_in(place), !list.iter().any(parts_ways));
    for (at, stmt) in list.iter().enumerate().filter(|_| is_straight) {
        let tasks = tasks_in(stmt);
        // A `taskwait` does not wait for the tasks of tasks.
        let are_flat = tasks.iter().array_combinations().all(|[a, b]| !a.contains(*b));
        let has_ended =
            is(stmt, LeafKind::Taskgroup) || are_flat && list.get(at + 1).is_some_and(waits);
        let comes_later = list[..at].iter().any(|it| it.span().contains(place.span()))
            && enclosing.len() == 2
            && region.as_construct().and_then(|it| it.body.as_ref()).map(|it| it.unwrapped().id)
                == own.map(|it| it.id);
        if !stmt.span().contains(place.span()) && (has_ended || comes_later) {
            ended.extend(tasks);
        }
    }
    tasks_in(region).len() > ended.len()
}
