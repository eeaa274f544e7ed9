//! Finds where a program makes tasks. A loop that makes one in each iteration is a `taskloop`.

use itertools::Itertools;

use super::canonical::Canonical;
use super::effects::{Effects, assigned_in, declared_in, only_reads};
use super::facts::Facts;
use super::sites::owns;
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

/// `enclosing` holds the constructs around `stmt`, outermost first.
pub fn as_taskloop(program: &Program, stmt: &Stmt, enclosing: &[&Stmt]) -> Option<Construct> {
    let form = Canonical::of(stmt)?;
    let (last, before) = form.body.as_list().split_last()?;
    let task = last.as_construct().filter(|it| it.has(LeafKind::Task) && it.problem.is_none())?;
    let (region, body) = (enclosing.first()?.as_construct()?, task.body.as_ref()?);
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
        !is_shared(var) && (is_listed(var) || around.any(|it| owns(program, it, *var)))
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
    let is_right = region.has(LeafKind::Parallel)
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
        && is_awaited(stmt, enclosing.last()?);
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
    let Some(body) = around.as_construct().and_then(|it| it.body.as_ref()) else { return false };
    let waits = |it: &Stmt| {
        it.as_construct()
            .is_some_and(|it| it.has(LeafKind::Taskwait) && it.clauses().next().is_none())
    };
    let mut is_followed = false;
    Node::Stmt(body).each_stmt(|block| {
        is_followed |=
            block.as_list().iter().tuple_windows().any(|(a, b)| a.id == stmt.id && waits(b));
    });
    is_followed || body.as_list().last().is_some_and(|it| it.id == stmt.id)
}
