//! Refuses loops whose directives do something to a team that a kernel would leave undone.

use super::Refusal;
use super::checks::refuse;
use super::nest::Nest;
use crate::analysis::facts::Facts;
use crate::analysis::sites::Arrival;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Clause, Construct, FunctionId, LeafKind, Node, Stmt, VarId};

/// The queries that answer for the innermost team.
const QUERIES: [&str; 2] = ["omp_get_thread_num", "omp_get_num_threads"];

pub fn check(nest: &Nest) -> Result<(), Refusal> {
    check_inner_teams(nest)?;
    check_copyin(nest)
}

/// A parallel region inside a kernel is dropped, so nothing in it may ask about its team.
fn check_inner_teams(nest: &Nest) -> Result<(), Refusal> {
    let is_query = |id: &FunctionId| QUERIES.contains(&&*nest.program[*id].name);
    let mut inner =
        nest.all_code().flat_map(regions).filter(|(stmt, _)| stmt.id != nest.site.stmt.id);
    let is_target = nest.site.construct.is_some_and(|it| it.has(LeafKind::Target));
    match inner.find(|(stmt, _)| !is_target && reached(nest.facts, stmt).iter().any(is_query)) {
        Some((_, region)) => {
            let message = "this nested region asks about its own team";
            Err(refuse(&codes::THREAD_NUMBER, region.pragma, message))
        }
        None => Ok(()),
    }
}

/// No team starts where a kernel runs, so no later one may rely on what `copyin` would have copied.
fn check_copyin(nest: &Nest) -> Result<(), Refusal> {
    let (facts, site) = (nest.facts, nest.site);
    let copied = site.construct.filter(|_| site.arrival() == Arrival::Alone).map(copied_in);
    for var in copied.into_iter().flatten() {
        let objects = facts.pointers.of_var(var);
        let relies = |(stmt, region): &(&Stmt, &Construct)| {
            let meets = |id: &FunctionId| facts.contacts.may_meet(facts, *id, &objects);
            !copied_in(region).contains(&var)
                && (Node::Stmt(stmt).any_expr(|it| it.as_var() == Some(var))
                    || reached(facts, stmt).iter().any(meets))
        };
        let relatives = facts.families.relatives(site.function).iter();
        let bodies = relatives.flat_map(|it| &facts.program[*it].definition).map(|it| &it.body);
        if let Some((_, region)) = bodies.flat_map(regions).find(relies) {
            let message = format!("another region uses the `{}` that it copies in", nest.name(var));
            let refusal = refuse(&codes::CARRIED_STATE, site.pragma(), message);
            return Err(refusal.with_related(region.pragma, "this one has no `copyin`").into());
        }
    }
    Ok(())
}

fn copied_in(construct: &Construct) -> Vec<VarId> {
    let lists =
        construct.clauses().map(|it| if let Clause::Copyin(vars) = it { &vars[..] } else { &[] });
    lists.flatten().copied().collect()
}

fn regions(code: &Stmt) -> Vec<(&Stmt, &Construct)> {
    let mut found = Vec::new();
    Node::Stmt(code).each_stmt(|stmt| {
        found.extend(
            stmt.as_construct().filter(|it| it.has(LeafKind::Parallel)).map(|it| (stmt, it)),
        )
    });
    found
}

fn reached(facts: &Facts, code: &Stmt) -> Vec<FunctionId> {
    let mut called = Vec::new();
    Node::Stmt(code).each_expr(|expr| called.extend(facts.calls.targets(expr)));
    facts.calls.with_all_callees(&called)
}
