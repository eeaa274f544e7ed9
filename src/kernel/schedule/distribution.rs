//! Loop distribution, for a serial nest whose outermost loop carries a dependence.
//!
//! Its stores are divided into parts, each of which gets a kernel and a copy of the code that it needs.
//! A loop that is parallel for one part is spread there, at any depth. The others stay as they are,
//! so every element receives its updates in the old order.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Level, Mapper, Mapping, TINY_TRIPS, holds};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, only_reads};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Access, Loop, LoopId, Root};
use crate::ir::{Expr, Node, NodeId, Stmt, StmtKind, VarId};
use crate::kernel::caches::Caches;
use crate::kernel::ir::Axis;
use crate::kernel::memory::{Memory, Requirements};
use crate::passes::device::slice::slice;

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
/// Each pair of them needs a proof.
const MOST_STORES: usize = 16;

pub struct Distribution<'p> {
    /// In the order in which they run.
    pub mappings: Vec<Mapping<'p>>,
    pub requirements: Requirements,
}

/// Some neighbouring stores, with all that they need.
struct Part<'p> {
    stores: Vec<&'p Stmt>,
    code: Stmt,
    /// Indices into the trace.
    accesses: Vec<usize>,
}

/// The loops to spread, and what their independence rests on.
type Spread = (Vec<LoopId>, Requirements);

struct Distributor<'a, 'p> {
    mapper: Mapper<'a, 'p>,
    memory: &'a Memory<'a, 'p>,
    stores: Vec<&'p Stmt>,
}

/// The nest is the body of a loop with one iteration. `None` if no loop could be spread.
pub fn distribute<'p>(memory: &Memory<'_, 'p>, caches: &Caches) -> Option<Distribution<'p>> {
    let distributor =
        Distributor { mapper: Mapper::new(memory, caches), memory, stores: stores(memory)? };
    let mut requirements = Requirements::of_no_alias(memory.apart_from_arenas());
    let parts = distributor.parts(&mut requirements);
    parts.iter().any(|(_, (loops, _))| !loops.is_empty()).then_some(())?;
    parts.iter().for_each(|(_, (_, proof))| requirements.extend(proof.clone()));
    let mappings = parts.into_iter().map(|(part, (loops, _))| distributor.mapping(part, &loops));
    Some(Distribution { mappings: mappings.collect(), requirements })
}

/// The statements that write shared memory. `None` unless that is all they do.
fn stores<'p>(memory: &Memory<'_, 'p>) -> Option<Vec<&'p Stmt>> {
    let is_store = |it: &&Access| it.writes && memory.buffer_of(&it.address.root).is_some();
    let made_by = |stmt: &Stmt| memory.trace.accesses_of(stmt).iter();
    let mut stores = Vec::new();
    Node::Stmt(memory.nest.body()).each_stmt(|stmt| {
        let is_leaf = matches!(stmt.kind, StmtKind::Expr(_));
        stores.extend((is_leaf && made_by(stmt).any(|it| is_store(&it))).then_some(stmt));
    });
    let sets_variable = |it: &Expr| it.written_place().is_some_and(|it| it.as_var().is_some());
    let only_stores = |stmt: &&Stmt| {
        made_by(stmt).all(|it| !it.writes || is_store(&it))
            && !Node::Stmt(stmt).any_expr(sets_variable)
    };
    let found = stores.iter().flat_map(|it| made_by(it)).filter(is_store).count();
    (stores.len() <= MOST_STORES
        && stores.iter().all(only_stores)
        && found == memory.trace.accesses.iter().filter(is_store).count()
        && memory.nest.effects.assigned_in_callees.is_empty())
    .then_some(stores)
}

fn is_long(run: &Loop) -> bool {
    run.trips.as_ref().and_then(Poly::as_constant).is_none_or(|trips| trips > TINY_TRIPS)
}

impl<'p> Distributor<'_, 'p> {
    /// It cuts wherever that is proven, unless both sides would spread the same loops.
    fn parts(&self, requirements: &mut Requirements) -> Vec<(Part<'p>, Spread)> {
        let singles = self.stores.iter().map(|it| self.part(vec![it])).collect_vec();
        let accesses =
            |parts: &[Part]| parts.iter().flat_map(|it| it.accesses.clone()).unique().collect_vec();
        let (mut parts, mut start, mut latest_cut) =
            (Vec::<(Part, Spread)>::new(), 0, Requirements::default());
        for end in 1..=singles.len() {
            let cut =
                self.memory.prove_order(&accesses(&singles[..end]), &accesses(&singles[end..]));
            let Some(cut) = cut else { continue };
            let part = self.part(self.stores[start..end].to_vec());
            let spread = self.spread(&part);
            let joined =
                parts.last().filter(|(_, last)| last.0 == spread.0).and_then(|(last, _)| {
                    let both = self.part([&last.stores[..], &part.stores].concat());
                    Some(self.spread(&both)).filter(|it| it.0 == spread.0).map(|it| (both, it))
                });
            match joined.zip(parts.last_mut()) {
                Some((both, last)) => *last = both,
                None => {
                    requirements.extend(latest_cut);
                    parts.push((part, spread));
                }
            }
            (start, latest_cut) = (end, cut);
        }
        parts
    }

    fn part(&self, stores: Vec<&'p Stmt>) -> Part<'p> {
        let Memory { nest, trace, .. } = *self.memory;
        let others =
            self.stores.iter().map(|it| it.id).filter(|id| stores.iter().all(|it| it.id != *id));
        let code =
            slice(nest.body(), &others.collect_vec(), nest.program, &|var| self.is_temporary(var));
        let (mut kept, mut dropped) =
            (FxHashSet::<NodeId>::default(), FxHashSet::<usize>::default());
        Node::Stmt(&code).each_stmt(|it| _ = kept.insert(it.id));
        Node::Stmt(nest.body()).each_stmt(|it| {
            dropped.extend(
                trace.runs_of(it).iter().filter(|_| !kept.contains(&it.id)).cloned().flatten(),
            )
        });
        let accesses = (0..trace.accesses.len()).filter(|it| !dropped.contains(it)).collect();
        Part { stores, code, accesses }
    }

    /// A serial loop's plan leaves no scalar for the host.
    fn is_temporary(&self, var: VarId) -> bool {
        let nest = self.memory.nest;
        nest.program[var].ty.is_scalar() && nest.facts.is_unaliased_local(var)
    }

    /// Of more loops than axes, the innermost are preferred.
    fn spread(&self, part: &Part<'p>) -> Spread {
        let candidates = self.memory.trace.loop_ids().filter(|id| self.may_spread(*id, part));
        let (all, proof) = self.independent(&candidates.collect_vec(), part);
        if all.len() <= AXES.len() {
            return (all, proof);
        }
        let inner = self.independent(&all[all.len() - AXES.len()..], part);
        if inner.0.len() == AXES.len() { inner } else { self.independent(&all[..AXES.len()], part) }
    }

    /// Those that are, each within one iteration of those before it.
    fn independent(&self, candidates: &[LoopId], part: &Part) -> Spread {
        let (mut loops, mut requirements) = (Vec::new(), Requirements::default());
        for &id in candidates {
            if !loops.is_empty() && self.has_long_neighbour(id, part) {
                break;
            }
            let fixed = [self.memory.parallel_loops(), loops.clone()].concat();
            if let Some(proof) = self.memory.prove_in_part(id, &fixed, &part.accesses) {
                loops.push(id);
                requirements.extend(proof);
            }
        }
        (loops, requirements)
    }

    /// Each thread of a loop would repeat one that stands beside it.
    fn has_long_neighbour(&self, id: LoopId, part: &Part) -> bool {
        let own = self.memory.trace[id].stmt;
        self.memory.trace.loops.iter().any(|other| {
            is_long(other)
                && holds(&part.code, other.stmt)
                && !holds(own, other.stmt)
                && !holds(other.stmt, own)
        })
    }

    /// Whether a loop holds all the part's stores, and nothing private passes between its iterations.
    fn may_spread(&self, id: LoopId, part: &Part<'p>) -> bool {
        let (nest, run) = (self.memory.nest, &self.memory.trace[id]);
        let mut sliced = None;
        Node::Stmt(&part.code)
            .each_stmt(|it| sliced = sliced.or((it.id == run.stmt.id).then_some(it)));
        let Some((stmt, form)) = sliced.and_then(|it| Some((it, Canonical::of(it)?))) else {
            return false;
        };
        // Iterations with the same number then fall to the same thread, each time that the loop is reached.
        let (inside, assigned) = (declared_in(Node::Stmt(nest.body())), &nest.effects.assigned);
        let varies = |it: &Expr| {
            it.is_in_memory()
                || it.as_call().is_some()
                || it.as_var().is_some_and(|it| inside.contains(&it) || assigned.contains(&it))
        };
        run.completes
            && is_long(run)
            && part.stores.iter().all(|it| holds(stmt, it))
            && !Node::Expr(form.first).any_expr(varies)
            && form.header_exprs().all(|it| only_reads(nest.program, it))
            && self.keeps_privates(stmt, form, part)
    }

    fn keeps_privates(&self, stmt: &Stmt, form: Canonical, part: &Part) -> bool {
        let Memory { nest, trace, roles, .. } = *self.memory;
        let (own, in_nest) = (declared_in(Node::Stmt(stmt)), declared_in(Node::Stmt(nest.body())));
        let is_fresh = |var: VarId| {
            self.is_temporary(var)
                && (var == form.var || !Liveness::of(var).is_exposed_in(form.body))
                && !Liveness::of(var).is_live_after(stmt, &part.code)
        };
        let is_outer = |var: &VarId| {
            !own.contains(var) && (in_nest.contains(var) || roles.vars.contains_key(var))
        };
        let sets_outer_memory = |access: &Access| {
            access.writes
                && access.context.loops.iter().any(|id| trace[*id].stmt.id == stmt.id)
                && self.memory.buffer_of(&access.address.root).is_none()
                && !matches!(&access.address.root, Root::Object(var) if !is_outer(var))
        };
        let mut scalars =
            assigned_in(Node::Stmt(stmt)).into_iter().filter(|it| nest.program[*it].ty.is_scalar());
        scalars.all(|var| own.contains(&var) || is_fresh(var))
            && !part.accesses.iter().any(|at| sets_outer_memory(&trace.accesses[*at]))
    }

    fn mapping(&self, part: Part<'p>, loops: &[LoopId]) -> Mapping<'p> {
        let trace = self.memory.trace;
        let level = |id: &LoopId| Level {
            loops: vec![trace[*id].stmt],
            singles: Vec::new(),
            is_conditional: false,
        };
        let levels = if loops.is_empty() {
            self.mapper.declared_levels()
        } else {
            loops.iter().map(level).collect()
        };
        let mut mapping = self.mapper.assign_axes(&levels, &AXES, Requirements::default());
        match mapping.kernel.code.loop_body_mut().filter(|_| loops.is_empty()) {
            Some(body) => (*body, mapping.description) = (part.code, "one thread".into()),
            None => mapping.kernel.code = part.code,
        }
        mapping.bound()
    }
}
