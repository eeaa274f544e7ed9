//! Follows a function through the whole life of its work arrays, with the sizes that the program fixes.
//!
//! That proves what no formula in the counters does, as for the stages of an FFT whose arrays several
//! loops use in turn. Each iteration of a worksharing loop is followed from nothing, and so is the code
//! after the loop, so no read can find what an iteration has left.

use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Exits, Path, Value, Walk, Written};
use crate::analysis::canonical::Canonical;
use crate::analysis::coverage::Covered;
use crate::analysis::effects::assigned_in;
use crate::analysis::facts::Facts;
use crate::analysis::fixed;
use crate::analysis::idioms::mentions;
use crate::analysis::outside::{DeadAfter, Outside};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::analysis::sites::{owns, shares_a_loop};
use crate::analysis::stretches::{calls_any, leads_into, lies_in};
use crate::ir::{
    Clause, Construct, DefaultSharing, Expr, ExprKind, FunctionId, LeafKind, Node, NodeId, Stmt,
    Storage, VarId,
};

const STEP_LIMIT: usize = 6_000_000;

/// For each loop whose iterations start afresh, its body.
type Afresh = FxHashMap<NodeId, NodeId>;

/// One thread works it out, while others may follow other arrays.
type Finding = Arc<OnceLock<Option<Afresh>>>;

/// What has been found for each set of arrays.
#[derive(Default)]
pub struct Lifetimes(Mutex<FxHashMap<Vec<VarId>, Finding>>);

impl Lifetimes {
    /// The proofs that `objects` are scratch space for the iterations of some nested `loops`.
    pub fn prove(
        &self,
        facts: &Facts,
        objects: &ObjectSet,
        loops: &[(&Stmt, Canonical)],
    ) -> Option<(Covered, DeadAfter)> {
        let (owner, arrays) = work_arrays(facts, objects)?;
        let cell = self.0.lock().ok()?.entry(arrays.clone()).or_default().clone();
        let afresh = cell.get_or_init(|| follow(facts, owner, &arrays)).as_ref()?;
        // A rewrite may have changed the statements of these loops, but not their nesting.
        let is_afresh = |(stmt, form): &(&Stmt, Canonical)| {
            afresh.get(&stmt.id.original()) == Some(&form.body.id.original())
        };
        loops.iter().all(is_afresh).then_some(())?;
        Some((Covered { conditions: Vec::new() }, Outside::of_copy().dead_after?))
    }
}

/// The function that declares `objects`, and those of its arrays that may be mistaken for them.
fn work_arrays(facts: &Facts, objects: &ObjectSet) -> Option<(FunctionId, Vec<VarId>)> {
    let mut all = objects.clone();
    for place in places(facts, &meeting(facts, objects), objects) {
        all.extend(&facts.pointers.objects_of(place));
    }
    let local = |object| {
        let Object::Var(var) = object else { return None };
        let Storage::Local(function) = facts.program[var].storage else { return None };
        facts.program[var].ty.is_array().then_some((function, var))
    };
    let (owners, arrays): (Vec<_>, Vec<_>) = all.iter().map(local).collect::<Option<_>>()?;
    let owner = owners.into_iter().all_equal_value().ok()?;
    let is_in_sight = !all.may_overlap(facts.pointers.escaped())
        && !facts.may_be_read_at_exit(&all)
        && !facts.calls.is_recursive(owner);
    is_in_sight.then(|| (owner, arrays.into_iter().sorted().collect()))
}

fn meeting(facts: &Facts, objects: &ObjectSet) -> Vec<FunctionId> {
    let functions = facts.program.all_functions().map(|(id, _)| id);
    functions.filter(|id| facts.contacts.may_meet(facts, *id, objects)).collect()
}

fn places<'p>(facts: &Facts<'p>, functions: &[FunctionId], objects: &ObjectSet) -> Vec<&'p Expr> {
    let mut found = Vec::new();
    for definition in functions.iter().flat_map(|it| &facts.program[*it].definition) {
        Node::Stmt(&definition.body)
            .each_expr(|it| found.extend(lies_in(facts, it, objects).then_some(it)));
    }
    found
}

fn follow(facts: &Facts, owner: FunctionId, arrays: &[VarId]) -> Option<Afresh> {
    let each = arrays.iter().map(|var| facts.pointers.of_var(*var)).collect_vec();
    let objects = ObjectSet::union(each.iter());
    let (meeting, reached) = (meeting(facts, &objects), facts.calls.with_all_callees(&[owner]));
    // Another thread's function could be handed a pointer through memory.
    meeting.iter().all(|it| reached.contains(it)).then_some(())?;
    let places = places(facts, &meeting, &objects).iter().map(|it| it.id).collect();
    let lifetime = Lifetime {
        concerned: facts.calls.with_all_callers(&meeting).into_iter().collect(),
        shared: changed_by_teams(facts, &reached),
        objects,
        afresh: FxHashMap::default(),
        fixed: FxHashMap::default(),
    };
    let definition = facts.program[owner].definition.as_ref()?;
    let mut start = Path::default();
    for param in &definition.params {
        start.vars.extend(fixed::value_of_var(facts, *param).map(|it| (*param, Value::Int(it))));
    }
    let mut walk = Walk { lifetime: Some(lifetime), ..Walk::new(facts, &places, STEP_LIMIT) };
    walk.stmt(&definition.body, vec![start])?;
    Some(walk.lifetime?.afresh.into_iter().filter_map(|(id, body)| Some((id, body?))).collect())
}

/// The variables that another thread may set, so that no path knows their values.
fn changed_by_teams(facts: &Facts, functions: &[FunctionId]) -> FxHashSet<VarId> {
    let (program, mut found) = (facts.program, FxHashSet::default());
    for definition in functions.iter().flat_map(|it| &program[*it].definition) {
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            if let Some(region) = stmt.as_construct().filter(|it| it.has(LeafKind::Parallel)) {
                let assigned = assigned_in(Node::Stmt(stmt)).into_iter();
                found.extend(assigned.filter(|var| !owns(program, region, *var)));
            }
        });
    }
    found
}

pub(super) struct Lifetime {
    objects: ObjectSet,
    /// The functions that may meet the arrays, or call one that may.
    concerned: FxHashSet<FunctionId>,
    shared: FxHashSet<VarId>,
    /// As [`Afresh`], with `None` for a loop that has once failed to be.
    afresh: FxHashMap<NodeId, Option<NodeId>>,
    fixed: FxHashMap<NodeId, Option<i128>>,
}

impl Lifetime {
    pub fn follows(&self, facts: &Facts, var: VarId) -> bool {
        facts.program[var].storage.is_automatic() && !self.shared.contains(&var)
    }

    pub fn fixed_value(&mut self, facts: &Facts, place: &Expr) -> Option<i128> {
        *self.fixed.entry(place.id).or_insert_with(|| fixed::value_of(facts, place))
    }

    /// Whether a call has nothing to do with the arrays.
    pub fn is_apart(&self, facts: &Facts, call: &Expr) -> bool {
        let mut reached = facts.calls.targets(call).iter().chain(facts.calls.callbacks(call));
        !reached.any(|it| self.concerned.contains(it))
            && call.arguments().iter().all(|arg| {
                let is_given = |it| facts.pointers.reachable(&it).may_overlap(&self.objects);
                !leads_into(facts, arg, &self.objects) && !is_given(facts.pointers.targets(arg))
            })
    }
}

impl Walk<'_, '_> {
    /// Any thread may run its body, or none, so nothing that is written passes in or out.
    pub(super) fn construct(
        &mut self,
        stmt: &Stmt,
        construct: &Construct,
        paths: Vec<Path>,
    ) -> Option<Vec<Path>> {
        let (facts, objects) = (self.facts, &self.lifetime.as_ref()?.objects);
        let is_plain = |clause: &Clause| {
            let mut named = clause.copied().into_iter().chain(clause.privatised());
            let is_read = |it| Node::Expr(it).any_expr(|it| self.is_of_interest(it));
            !matches!(
                clause,
                Clause::Default(DefaultSharing::Firstprivate) | Clause::Copyprivate(_)
            ) && !clause.exprs().into_iter().any(is_read)
                && (matches!(clause, Clause::Private(_))
                    || !named.any(|var| facts.pointers.of_var(var).may_overlap(objects)))
        };
        let is_deferred = construct.has(LeafKind::Task) || construct.has(LeafKind::Taskloop);
        (construct.clauses().all(is_plain) && !is_deferred).then_some(())?;
        // A reduction's copies start with other values than the variable has.
        let reduced = construct.clauses().filter(|it| !matches!(it, Clause::Firstprivate(_)));
        let mut changed = assigned_in(Node::Stmt(stmt));
        changed.extend(reduced.flat_map(Clause::privatised));
        let paths = anew(paths, &changed);
        match &construct.body {
            Some(body) if shares_a_loop(construct) => {
                let depth =
                    |it: &Clause| if let Clause::Collapse(n) = it { Some(*n) } else { None };
                let depth = construct.clauses().find_map(depth).unwrap_or(1);
                self.any_iteration(body.unwrapped(), depth, paths.clone())?;
            }
            Some(body) => drop(self.stmt(body, paths.clone())?),
            None => {}
        }
        Some(paths)
    }

    /// Follows one iteration for all, if the counter only chooses elements of other arrays.
    pub(super) fn summarise(&mut self, stmt: &Stmt, paths: &[Path]) -> Option<Exits> {
        let (lifetime, form) = (self.lifetime.as_ref()?, Canonical::of(stmt)?);
        if lifetime.afresh.get(&stmt.id) == Some(&None) {
            return None;
        }
        let body = Node::Stmt(form.body);
        let is_worth = self.only_subscripts(form.body, form.var)
            && (calls_any(self.facts, body, &lifetime.concerned)
                || body.any_expr(|it| self.places.contains(&it.id)));
        let paths = anew(paths.to_vec(), &assigned_in(Node::Stmt(stmt)));
        let exits = is_worth.then(|| self.any_iteration(stmt, 1, paths.clone())).flatten();
        if exits.is_none() {
            self.lifetime.as_mut()?.afresh.insert(stmt.id, None);
        }
        Some(Exits { next: paths, returned: exits?.returned, ..Exits::default() })
    }

    /// Of `depth` nested loops. The paths must know nothing that those change.
    fn any_iteration(&mut self, stmt: &Stmt, depth: u32, paths: Vec<Path>) -> Option<Exits> {
        let (body, form) = (self.iteration(stmt, 1)?, Canonical::of(stmt)?);
        let paths = paths.into_iter().map(|it| it.with(form.var, Value::Unknown)).collect();
        let exits = match depth {
            1 => self.stmt(body, paths)?,
            _ => self.any_iteration(body.unwrapped(), depth - 1, paths)?,
        };
        self.lifetime.as_mut()?.afresh.entry(stmt.id).or_insert(Some(body.id));
        Some(exits)
    }

    fn only_subscripts(&self, body: &Stmt, counter: VarId) -> bool {
        let mut uses = 0;
        Node::Stmt(body).walk(&mut |node| {
            let is_other = matches!(node, Node::Expr(it @ Expr { kind: ExprKind::Index(..), .. }) if !self.places.contains(&it.id));
            if is_other {
                node.each_expr(|it| uses += usize::from(it.as_var() == Some(counter)));
            }
            !is_other
        });
        uses == mentions(body, counter)
    }
}

/// The paths without what they have written, and without the values of some variables.
fn anew(mut paths: Vec<Path>, unknown: &FxHashSet<VarId>) -> Vec<Path> {
    for path in &mut paths {
        path.written = Written::default();
        path.vars.extend(unknown.iter().map(|var| (*var, Value::Unknown)));
    }
    paths
}
