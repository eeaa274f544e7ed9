//! A quick look at the memory that a host loop uses, before any plan is made for it.

use itertools::Itertools;

use super::is_bulk_call;
use crate::analysis::effects::declared_in;
use crate::analysis::facts::Facts;
use crate::analysis::pointers::ObjectSet;
use crate::ir::{Expr, ExprKind, Node, Stmt};

pub struct Touched {
    pub all: ObjectSet,
    /// What each store may reach, apart from scalars and the loop's own variables.
    pub stores: Vec<ObjectSet>,
    /// It loads no number from memory.
    pub only_fills: bool,
    /// The arrays of which it loads numbers.
    pub loaded: ObjectSet,
}

impl Touched {
    pub fn of(facts: &Facts, code: &Stmt) -> Touched {
        let (mut places, mut stores, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        let (mut only_fills, mut loaded) = (true, Vec::new());
        for part in with_callees(facts, code) {
            let own = declared_in(Node::Stmt(part));
            let is_memory = |place: &Expr| {
                matches!(
                    place.kind,
                    ExprKind::Index(..) | ExprKind::Deref(_) | ExprKind::Member { .. }
                ) && place.enclosing_var().is_none_or(|var| !own.contains(&var))
            };
            Node::Stmt(part).each_expr(|expr| {
                if let Some(place) = expr.written_place().filter(|place| is_memory(place)) {
                    stores.push(facts.pointers.objects_of(place));
                    targets.extend(matches!(expr.kind, ExprKind::Assign(..)).then_some(place.id));
                } else if is_bulk_call(facts.program, expr) {
                    let pointers = expr.arguments().iter().filter(|it| it.ty.is_pointer());
                    let reached = pointers.map(|it| facts.pointers.targets(it)).collect_vec();
                    only_fills &= reached.len() == 1;
                    stores.extend(reached.first().cloned());
                    loaded.extend(reached.get(1).cloned());
                    places.extend(reached);
                } else if is_memory(expr) {
                    places.push(facts.pointers.objects_of(expr));
                    let is_load = expr.ty.is_arithmetic() && !targets.contains(&expr.id);
                    only_fills &= !is_load;
                    if is_load && expr.is_element() {
                        loaded.push(facts.pointers.objects_of(expr));
                    }
                }
            });
        }
        let [all, loaded] = [places, loaded].map(|sets| ObjectSet::union(sets.iter()));
        Touched { all, stores, only_fills, loaded }
    }
}

/// `code`, and the bodies of all that it may call.
pub fn with_callees<'p>(facts: &Facts<'p>, code: &'p Stmt) -> Vec<&'p Stmt> {
    let mut called = Vec::new();
    Node::Stmt(code).each_expr(|expr| called.extend(facts.calls.targets(expr)));
    let callees = facts.calls.with_all_callees(&called).into_iter();
    let bodies = callees.filter_map(|id| Some(&facts.program[id].definition.as_ref()?.body));
    [code].into_iter().chain(bodies).collect()
}
