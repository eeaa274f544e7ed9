//! Judges whether directives alone move about as few bytes as the runtime would.
//!
//! Small objects may travel as often as they like. Any other must be in one scope, which runs once.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::estimate::Estimator;
use super::host::HostUse;
use super::{Input, Map, Scope};
use crate::ir::*;

/// Copying this much takes about as long as a launch.
const SMALL_BYTES: i128 = 64 << 10;

/// It also drops the copies back that no one would read.
pub(super) fn is_acceptable<'a, 'p>(input: &Input<'a, 'p>, scopes: &mut [Scope<'a, 'p>]) -> bool {
    let host = HostUse::of(input, input.definitions().map(|(_, definition)| &definition.body));
    let covered = covered(input, scopes);
    let active = scopes.iter().enumerate().filter(|(_, it)| !covered.contains(&it.function));
    let maps = active.clone().flat_map(|(_, scope)| &scope.maps);
    let mappings = maps.flat_map(|map| map.objects.parts()).counts();
    let mut unread = Vec::new();
    for (at, scope) in active {
        for (index, map) in scope.maps.iter().enumerate().filter(|(_, map)| !is_small(input, map)) {
            let is_alone = map.objects.parts().all(|part| mappings[&part] == 1);
            let is_read = host.reads.may_overlap(&map.objects);
            let is_probed = map.from && is_read && !host.reads_much.may_overlap(&map.objects);
            if map.is_wasteful
                || is_probed
                || !is_alone
                || !runs_once(input, scope.function, scope.stmts[0].id)
            {
                return false;
            }
            if !is_read && !host.is_wild && is_never_copied(input, map) {
                unread.push((at, index));
            }
        }
    }
    unread.into_iter().for_each(|(at, index)| scopes[at].maps[index].from = false);
    true
}

/// Unseen code cannot read it, nor a reader of another object's bytes.
fn is_never_copied(input: &Input, map: &Map) -> bool {
    !map.objects.may_overlap(input.facts.pointers.escaped())
}

/// The functions of which every call is made in a scope, so that their own maps find all present.
pub(super) fn covered(input: &Input, scopes: &[Scope]) -> FxHashSet<FunctionId> {
    let mut in_scopes = FxHashSet::default();
    for stmt in scopes.iter().flat_map(|scope| scope.stmts) {
        Node::Stmt(stmt).each_expr(|expr| in_scopes.extend(expr.as_call().map(|_| expr.id)));
    }
    let mut covered = FxHashSet::default();
    // Callers come first.
    for &function in input.facts.calls.components().iter().rev().flatten() {
        let is_inside = |(caller, call): &(FunctionId, &Expr)| {
            in_scopes.contains(&call.id) || covered.contains(caller)
        };
        if !input.program.is_main(function) && input.calls_of(function).iter().all(is_inside) {
            covered.insert(function);
        }
    }
    covered
}

pub(super) fn runs_once(input: &Input, function: FunctionId, node: NodeId) -> bool {
    let Some(definition) = &input.program[function].definition else { return false };
    let mut is_repeated = definition.body.holds_named_label();
    Node::Stmt(&definition.body).each_stmt(|stmt| {
        if stmt.is_loop() && stmt.id != node {
            is_repeated |= Node::Stmt(stmt).any_expr(|expr| expr.id == node);
            Node::Stmt(stmt).each_stmt(|inner| is_repeated |= inner.id == node);
        }
    });
    !is_repeated
        && match input.calls_of(function) {
            [] => true,
            [(caller, call)] => runs_once(input, *caller, call.id),
            _ => false,
        }
}

fn is_small(input: &Input, map: &Map) -> bool {
    let estimator = Estimator::new(input);
    map.objects.iter().all(|object| estimator.object(object).is_some_and(|it| it <= SMALL_BYTES))
}
