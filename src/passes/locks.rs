//! Writes what a lock guards as a `critical` construct. One lock for all excludes at least what the
//! program's many did.

use super::callees::{any_node, system_call};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::effects::{assigned_in, declared_in, is_pure};
use crate::analysis::idioms::{mentions, same};
use crate::analysis::together::parts_ways;
use crate::ir::*;

pub const AS_CRITICAL: Pass = Pass { name: "locks", run };

const OPENMP: [[&str; 2]; 2] =
    [["omp_set_lock", "omp_unset_lock"], ["omp_set_nest_lock", "omp_unset_nest_lock"]];
const MUTEXES: [[&str; 2]; 2] =
    [["pthread_mutex_lock", "pthread_mutex_unlock"], ["std::mutex::lock", "std::mutex::unlock"]];
/// They hold a mutex until their block ends.
const GUARDS: [&str; 3] = ["lock_guard", "scoped_lock", "unique_lock"];

struct Locks<'p> {
    program: &'p Program,
    /// No thread but OpenMP's can want a mutex.
    knows_mutexes: bool,
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let program = cx.program;
    let is_whole = |it: &Definition| !cx.facts.pointers.is_open(it.unit);
    let knows_mutexes = program[cx.site.function].definition.as_ref().is_some_and(is_whole)
        && program.units.iter().all(|it| it.thread_start.is_none())
        && !["pthread_create", "thrd_create"].iter().any(|it| program.mentions_function(it));
    let locks = Locks { program, knows_mutexes };
    let takes_lock = |node: Node| matches!(node, Node::Stmt(it) if locks.operand(it, 0).is_some() || locks.guard(it).is_some());
    cx.rewrite_reached(form, &takes_lock, &mut |build, code| {
        code.edit_stmts(|block| {
            let StmtKind::Block(stmts) = &mut block.kind else { return };
            while let Some((first, last)) = locks.guarded_run(stmts) {
                let build = build.at(stmts[first].span());
                let is_released = locks.guard(&stmts[first]).is_none();
                let id = stmts[first].id;
                let mut run: Vec<Stmt> = stmts.drain(first..=last).skip(1).collect();
                run.truncate(run.len() - usize::from(is_released));
                let is_used_later =
                    |var: &VarId| stmts[first..].iter().any(|it| mentions(it, *var) > 0);
                let declarations = match run
                    .iter()
                    .any(|it| declared_in(Node::Stmt(it)).iter().any(is_used_later))
                {
                    true => hoist_declarations(build, &mut run),
                    false => Vec::new(),
                };
                // With its text, it can be left for the host like any other section.
                let body = match extent_of(&run).filter(|_| declarations.is_empty()) {
                    Some(extent) => Stmt { id, extent, kind: StmtKind::Block(run) },
                    None => build.block(run),
                };
                let section = build.construct(LeafKind::Critical, Vec::new(), body);
                stmts.splice(first..first, declarations.into_iter().chain([section]));
            }
        });
        // The library's own code for a mutex is no longer called.
        let is_left =
            any_node(Node::Stmt(code), &takes_lock) && !is_library(program, build.owner());
        require(!is_left, "a lock is not released in its block")
    })
}

fn extent_of(run: &[Stmt]) -> Option<Extent> {
    let (first, last) = (run.first()?.extent, run.last()?.extent);
    let span = crate::source::Span { end: last.span.end, ..first.span };
    (first.span.file == last.span.file).then_some(Extent { span, closes: last.closes, ..first })
}

fn is_library(program: &Program, function: FunctionId) -> bool {
    program[function].qualified.as_deref().is_some_and(|it| it.starts_with("std::"))
}

impl Locks<'_> {
    /// The first and last of the innermost statements that hold a lock, with no way out between them.
    fn guarded_run(&self, stmts: &[Stmt]) -> Option<(usize, usize)> {
        let takes = |it: &Stmt| self.operand(it, 0).is_some() || self.guard(it).is_some();
        let first = stmts.iter().rposition(takes)?;
        if let Some(guard) = self.guard(&stmts[first]) {
            let is_plain = |it: &Stmt| !parts_ways(it) && mentions(it, guard) == 0;
            return stmts[first + 1..].iter().all(is_plain).then_some((first, stmts.len() - 1));
        }
        let lock = self.operand(&stmts[first], 0)?;
        let releases = |at: &usize| self.operand(&stmts[*at], 1).is_some_and(|it| same(it, lock));
        let last = (first..stmts.len()).find(releases)?;
        let is_plain = |stmt: &Stmt| {
            let assigned = assigned_in(Node::Stmt(stmt));
            let moves = |it: &Expr| {
                it.ty.is_scalar() && it.as_var().is_some_and(|it| assigned.contains(&it))
            };
            !parts_ways(stmt) && !Node::Expr(lock).any_expr(moves)
        };
        (is_pure(self.program, lock) && stmts[first + 1..last].iter().all(is_plain))
            .then_some((first, last))
    }

    /// The lock that a statement takes, for `role` 0, or releases.
    fn operand<'s>(&'s self, stmt: &'s Stmt, role: usize) -> Option<&'s Expr> {
        if let StmtKind::While { test, body } = &stmt.kind {
            let ExprKind::Unary(UnaryOp::Not, tried) = &test.without_casts().kind else {
                return None;
            };
            let only_waits = body.as_list().iter().all(|it| matches!(it.kind, StmtKind::Empty));
            let call = system_call(self.program, Node::Expr(tried.without_casts()));
            let Some(("omp_test_lock", [lock])) = call else { return None };
            return (role == 0 && only_waits).then_some(lock);
        }
        let StmtKind::Expr(call) = &stmt.kind else { return None };
        let (callee, [lock]) = call.without_casts().as_call()? else { return None };
        let function = &self.program[callee];
        let is_of_library = system_call(self.program, Node::Expr(call.without_casts())).is_some()
            || is_library(self.program, callee);
        let mut known = OPENMP.iter().chain(MUTEXES.iter().filter(|_| self.knows_mutexes));
        (is_of_library && known.any(|it| it[role] == function.shown())).then_some(lock)
    }

    /// The guard that a statement declares, if making it does nothing else.
    fn guard(&self, stmt: &Stmt) -> Option<VarId> {
        let program = self.program;
        let StmtKind::Decl(vars) = &stmt.kind else { return None };
        let [Declared { var, .. }, Declared { init: Some(Init::Value(made)), .. }] = &vars[..]
        else {
            return None;
        };
        let Type::Record(class) = program[*var].ty else { return None };
        let is_guard = program[class].name.as_deref().is_some_and(|it| GUARDS.contains(&it));
        let is_of_std = |arg: &Expr| {
            matches!(arg.ty.element(), Some(Type::Record(id))
                if program[*id].name.as_deref() == Some("mutex") && program[*id].spelling.is_none())
        };
        let mut only_locks = false;
        Node::Expr(made).each_expr(|it| {
            if let Some((callee, [_, mutex])) = it.as_call() {
                only_locks |=
                    is_library(program, callee) && is_of_std(mutex) && is_pure(program, mutex);
            }
        });
        (self.knows_mutexes && is_guard && only_locks).then_some(*var)
    }
}

/// Leaves assignments in the place of the scalars' declarations, and returns those without values.
fn hoist_declarations(build: Builder, run: &mut Vec<Stmt>) -> Vec<Stmt> {
    let mut hoisted = Vec::new();
    let is_simple = |it: &Declared| {
        let var = &build.program[it.var];
        let can_assign = !var.ty.is_array() && !matches!(it.init, Some(Init::List(_)));
        var.storage.is_automatic() && (can_assign || it.init.is_none())
    };
    for stmt in std::mem::take(run) {
        if let StmtKind::Decl(vars) = &stmt.kind
            && vars.iter().all(is_simple)
        {
            for Declared { var, init } in vars.clone() {
                hoisted.push(build.declare(var, None));
                if let Some(Init::Value(value)) = init {
                    run.push(build.assign(build.var(var), value));
                }
            }
        } else {
            run.push(stmt);
        }
    }
    hoisted
}
