//! Where each thread sweeps a line by itself, as in a tridiagonal solver or a recursive filter, adjacent
//! threads may be far apart in memory, and each step waits for its loads. The lines then pass through
//! shared memory in tiles.
//!
//! This finds the sweeps, and spells their elements so that any thread can name those of any line.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cost::Faster;
use super::tiles::names_any;
use super::{GROUP_BYTES, Mapper, Mapping, Recipe};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{declared_in, is_pure};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, Address, Counting, LoopId, Root};
use crate::ir::{BinaryOp, Expr, Hidden, Init, Node, NodeId, NodeMut, Stmt, StmtKind, Type, VarId};
use crate::kernel::ir::Axis;
use crate::passes::device::sweep::{Layout, Lines, Stream, Sweep, Tiles, WIDTH, sweep_in_tiles};

const LEAST_STEPS: i128 = 24;
/// A stream's accesses lie at most so many steps from its first.
const REACH: i128 = 4;
/// The tiles of a block, which its threads also hold in registers as they load them.
const EASY_BYTES: i128 = 11 * 1024;
/// Up to this many lines get a warp for each eight, so that more loads are under way.
const FEW_LINES: i128 = 12_000;
/// From this many on, the threads hide one another's waits.
const MANY_LINES: i128 = 1 << 17;

/// For each variable, its value in terms of the counters and of what does not change.
type Definitions = FxHashMap<VarId, Expr>;

pub(super) struct Finder<'a, 'p> {
    mapper: &'a Mapper<'a, 'p>,
    spread: &'a FxHashMap<NodeId, Axis>,
    line: &'p Stmt,
    /// What the line sets, and the counters among those that now have a value.
    changing: FxHashSet<VarId>,
    counters: Vec<VarId>,
    found: Lines,
    needs: Vec<Poly>,
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn find_sweeps<'s>(&'s self, plain: &'s Mapping) -> Option<Finder<'s, 'p>> {
        let trace = self.memory.trace;
        let on_x = trace.loops.iter().filter(|it| plain.axes.get(&it.stmt.id) == Some(&Axis::X));
        let line = on_x.exactly_one().ok()?;
        let mut around = std::iter::successors(line.outer, |id| trace[*id].outer);
        let is_open = self.has_groups
            && plain.singles.is_empty()
            && plain.threads.len() < 3
            && plain.tuned.iter().all(|it| it.recipe == Recipe::SharedMemory && it.lanes.is_none())
            && around.all(|id| self.is_fixed_loop(trace[id].stmt, self.nest.outer()))
            && self.is_fixed_loop(line.stmt, self.nest.outer())
            && self.roles.vars.values().all(|it| !it.is_last)
            && !self.nest.body().holds_named_label();
        let form = Canonical::of(line.stmt).filter(|_| is_open)?;
        let mut changing = self.set_in(self.nest.callee_bodies().chain([line.stmt]));
        changing.extend(declared_in(Node::Stmt(line.stmt)));
        let mut finder = Finder {
            mapper: self,
            spread: &plain.axes,
            line: line.stmt,
            changing,
            counters: vec![form.var],
            found: Lines { id: line.stmt.id, sweeps: Vec::new(), repeated: FxHashSet::default() },
            needs: self.trips_between(line.stmt, WIDTH / 4)?.into(),
        };
        finder.walk(form.body, &mut Definitions::default())?;
        (!finder.found.sweeps.is_empty()).then_some(finder)
    }
}

impl<'p> Finder<'_, 'p> {
    /// Whether no loop that a thread runs by itself holds another.
    pub(super) fn is_flat(&self) -> bool {
        let trace = self.mapper.memory.trace;
        let is_spread = |id: LoopId| self.spread.contains_key(&trace[id].stmt.id);
        trace.loops.iter().all(|it| it.outer.is_none_or(is_spread))
    }

    pub(super) fn mappings(&self, plain: &Mapping<'p>) -> Vec<Mapping<'p>> {
        let all = plain.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count);
        let mut streams = self.found.sweeps.iter().flat_map(|it| &it.streams);
        let is_coalesced = streams.all(|it| it.layout != Layout::Along);
        let most = [(WIDTH, is_coalesced.then_some(MANY_LINES)), (WIDTH / 4, Some(FEW_LINES))];
        let sized = |(lines, most): (i128, Option<i128>)| {
            self.mapping(plain, lines, most.map(|it| &-&all + it))
        };
        most.into_iter().filter_map(sized).collect()
    }

    fn mapping(&self, plain: &Mapping<'p>, lines: i128, need: Option<Poly>) -> Option<Mapping<'p>> {
        let (mapper, sweeps) = (self.mapper, &self.found.sweeps);
        let types = |it: &Sweep| it.streams.iter().map(|it| it.first.0.ty.clone()).collect_vec();
        let mut tiles = Vec::new();
        for own in sweeps.iter().map(types) {
            for (at, ty) in own.iter().enumerate() {
                let count = |all: &[Type]| all.iter().filter(|it| *it == ty).count();
                tiles.extend((count(&own[..=at]) > count(&tiles)).then(|| ty.clone()));
            }
        }
        let each: i128 = tiles.iter().map(|it| mapper.size_of(it)).sum();
        // Pieces of a line that are shorter than 16 steps get half of the memory's speed.
        let room = GROUP_BYTES - mapper.group_bytes_taken;
        let fits = |(steps, most): &(i128, i128)| {
            (steps + 2 * REACH + 1) * lines * each <= room.min(*most)
        };
        let lengths =
            [(32, EASY_BYTES), (16, room), (8, room)].map(|(it, most)| (it * WIDTH / lines, most));
        let steps = lengths.into_iter().find(fits)?.0;
        let mut mapping = Mapping {
            recipe: Recipe::Sweep,
            kernel: mapper.unmapped().kernel,
            group: Some([WIDTH, 1]),
            faster: if plain.tuned.is_empty() { Faster::Likely } else { Faster::Possibly },
            description: format!(
                "{}, {lines} lines at a time through shared memory",
                plain.description
            ),
            tuned: Vec::new(),
            ..plain.clone()
        };
        let along = mapping.threads.iter_mut().find(|it| it.axis == Axis::X)?;
        let blocks =
            Poly::op(Op::C(BinaryOp::Div), &along.count + (lines - 1), Poly::constant(lines));
        along.count = &blocks * WIDTH;
        let mut mapping =
            mapping.needing(self.needs.iter().cloned().chain(need).collect())?.bound();
        sweep_in_tiles(&mut mapping.kernel, &self.found, Tiles { lines, steps });
        Some(mapping)
    }

    /// Goes through code that all threads of a block reach together. `None` if some cannot follow.
    fn walk(&mut self, code: &'p Stmt, known: &mut Definitions) -> Option<()> {
        (!code.jumps_out()).then_some(())?;
        for stmt in code.as_list() {
            if matches!(stmt.kind, StmtKind::Block(_)) && !stmt.jumps_out() {
                let (before, outer) = (self.found.sweeps.len(), known.clone());
                self.walk(stmt, known)?;
                if self.found.sweeps.len() == before {
                    *known = outer;
                    self.forget(stmt, known);
                }
            } else if let Some(form) = Canonical::of(stmt) {
                self.forget(stmt, known);
                self.visit_loop(stmt, &form, known.clone())?;
            } else {
                let repeated = self.define(stmt, known)?;
                self.found.repeated.extend(repeated);
            }
        }
        Some(())
    }

    fn visit_loop(
        &mut self,
        stmt: &'p Stmt,
        form: &Canonical<'p>,
        mut known: Definitions,
    ) -> Option<()> {
        let (mapper, program) = (self.mapper, self.mapper.nest.program);
        let Some(id) = mapper.memory.trace.loop_of(stmt) else { return Some(()) };
        let counters = self.counters.iter().copied().collect();
        let is_alike = |it: &Expr| {
            self.closed(it, &known).is_some_and(|it| !names_any(Node::Expr(&it), &counters))
        };
        let is_regular = mapper.trips_of(stmt).is_some()
            && mapper.memory.trace[id].counting == Counting::Exact
            && form.step.is_none()
            && form.ascends() != form.subtracts
            && program[form.var].ty.is_integer()
            && !self.counters.contains(&form.var)
            && form.header_exprs().all(is_alike);
        if !is_regular {
            return Some(());
        }
        self.counters.push(form.var);
        let is_innermost = mapper.inner_loops(&[stmt]).is_empty();
        if is_innermost && !self.spread.contains_key(&stmt.id) {
            self.add_sweep(stmt, id, known);
        } else if !form.body.jumps_out() {
            self.walk(form.body, &mut known)?;
        }
        self.counters.pop();
        Some(())
    }

    fn forget(&self, stmt: &Stmt, known: &mut Definitions) {
        let set = self.mapper.set_in([stmt]);
        known.retain(|var, value| !set.contains(var) && !names_any(Node::Expr(value), &set));
    }

    /// Notes what a statement defines, and returns those values. `None` if it declares something that
    /// can neither be computed by all threads nor be assigned later.
    fn define(&self, stmt: &Stmt, known: &mut Definitions) -> Option<Vec<NodeId>> {
        let program = self.mapper.nest.program;
        let mut values = Vec::from_iter(stmt.as_assignment());
        if let StmtKind::Decl(vars) = &stmt.kind {
            values.clear();
            for (var, init) in vars.iter().filter_map(|it| Some((it.var, it.init.as_ref()?))) {
                let mut is_constant = true;
                init.each_value(&mut |it| is_constant &= program.constant_value(it).is_some());
                match init {
                    Init::Value(value) if program[var].ty.is_scalar() => values.push((var, value)),
                    Init::Value(_) | Init::List(_) => is_constant.then_some(())?,
                }
            }
        }
        self.forget(stmt, known);
        let mut defined = Vec::new();
        for (var, value) in values {
            let is_register = program[var].ty.is_scalar()
                && self.mapper.has_copy_of(var)
                && self.mapper.nest.facts.is_unaliased_local(var);
            match self.closed(value, known).filter(|_| is_register) {
                Some(closed) => {
                    known.insert(var, closed);
                    defined.push(value.id);
                }
                None => {
                    (!matches!(program[var].hidden, Some(Hidden::Length { .. }))).then_some(())?
                }
            }
        }
        Some(defined)
    }

    /// The same value, from the counters and what the line does not change.
    fn closed(&self, value: &Expr, known: &Definitions) -> Option<Expr> {
        self.spelled(value, known, &self.changing, None)
    }

    /// With none of the `changing` variables but the counters. It loads only input, unless at `place`.
    fn spelled(
        &self,
        value: &Expr,
        known: &Definitions,
        changing: &FxHashSet<VarId>,
        place: Option<&Access>,
    ) -> Option<Expr> {
        let (memory, mut closed) = (self.mapper.memory, value.clone());
        let is_input = |it: &Access| {
            memory.buffer_of(&it.address.root).is_some_and(|at| memory.buffers[at].copy.is_none())
                && self.mapper.reads_input(it)
        };
        let may_change = |part: &Expr| {
            let mut accesses = memory.trace.accesses.iter().filter(|it| it.expr.id == part.id);
            let is_open = |var: VarId| {
                let is_own_array =
                    place.is_some() && part.ty.is_array() && self.is_private(&Root::Object(var));
                let is_known = self.counters.contains(&var) || known.contains_key(&var);
                changing.contains(&var) && !is_known && !is_own_array
            };
            part.as_var().is_some_and(is_open)
                || part.as_call().is_some()
                || (place.is_none_or(|it| it.expr.id != part.id) && !accesses.all(is_input))
        };
        let is_closed =
            is_pure(self.mapper.nest.program, value) && !Node::Expr(value).any_expr(may_change);
        NodeMut::Expr(is_closed.then_some(&mut closed)?).edit_exprs(|it| {
            if let Some(definition) = it.as_var().and_then(|var| known.get(&var)) {
                *it = self.mapper.builder().cast(definition.clone(), &it.ty);
            }
        });
        Some(closed)
    }

    fn is_private(&self, root: &Root) -> bool {
        let memory = self.mapper.memory;
        memory.buffer_of(root).is_none_or(|at| memory.buffers[at].copy.is_some())
    }

    fn add_sweep(&mut self, stmt: &'p Stmt, id: LoopId, mut known: Definitions) -> Option<()> {
        let (mapper, form) = (self.mapper, Canonical::of(stmt)?);
        let mut needs = Vec::from(mapper.trips_between(stmt, LEAST_STEPS)?);
        let is_long = needs[0].as_constant().is_none_or(|it| it >= 0);
        let is_counter_dead =
            !Liveness::of(form.var).is_live_after(stmt, Canonical::of(self.line)?.body);
        (is_long && is_counter_dead).then_some(())?;
        let (in_sweep, mut spellings) =
            (mapper.set_in(mapper.nest.callee_bodies().chain([stmt])), FxHashMap::default());
        for step in form.body.as_list() {
            let mut before = known.clone();
            self.forget(step, &mut before);
            for access in mapper.memory.trace.accesses_of(step).iter().filter(|it| it.context.sure)
            {
                let changing =
                    if self.is_private(&access.address.root) { &in_sweep } else { &self.changing };
                let closed = self.spelled(access.expr, &before, changing, Some(access));
                spellings.extend(closed.map(|it| (access.expr.id, it)));
            }
            self.define(step, &mut known)?;
        }
        let storage = |it: &&Access<'p>| {
            mapper.memory.buffer_of(&it.address.root).ok_or(it.address.root.clone())
        };
        let accesses = mapper
            .memory
            .trace
            .accesses_of(stmt)
            .iter()
            .filter(|it| it.context.loops.contains(&id));
        let mut streams = Vec::new();
        for (_, alike) in &accesses.sorted_by_key(storage).chunk_by(storage) {
            let alike = alike.collect_vec();
            let families = families(&alike, id);
            let is_whole = families.len() == 1 || alike.iter().all(|it| !it.writes);
            for family in families.iter().filter(|_| is_whole) {
                if let Some((stream, need)) = self.stream(family, (stmt, id), &spellings) {
                    streams.push(stream);
                    needs.extend(need);
                }
            }
        }
        (!streams.is_empty()).then_some(())?;
        self.needs.extend(needs);
        self.found.sweeps.push(Sweep { id: stmt.id, streams });
        Some(())
    }

    /// Also returns what must not be negative for its elements to differ.
    fn stream(
        &self,
        family: &[(&Access<'p>, i128)],
        (stmt, id): (&Stmt, LoopId),
        spellings: &FxHashMap<NodeId, Expr>,
    ) -> Option<(Stream, Option<Poly>)> {
        let (mapper, model) = (self.mapper, family[0].0);
        let (memory, size) = (mapper.memory, mapper.size_of(&model.expr.ty));
        let is_inner =
            |it: &Atom| matches!(it, Atom::Unknown(at) if memory.trace[id].unknowns.contains(at));
        let is_plain = |(it, _): &(&Access, i128)| {
            mapper.is_plain_place(it, id)
                && it.context.loops.last() == Some(&id)
                && it.expr.ty == model.expr.ty
                && it.bytes.as_constant() == Some(size)
                && Node::Stmt(stmt).any_expr(|part| part.id == it.expr.id)
        };
        let (root, is_private) = (&model.address.root, self.is_private(&model.address.root));
        let name = root.origin().map(|it| &mapper.nest.program[it]);
        let is_open = family.iter().all(is_plain)
            && model.expr.ty.is_arithmetic()
            && !model.address.mentions(&is_inner)
            && name.is_none_or(|it| !it.is_volatile)
            && root.origin().is_none_or(|it| !declared_in(Node::Stmt(stmt)).contains(&it))
            && (is_private || self.differs_by_line(&model.address));
        let moves_root = root.mentions(&|it| *it == Atom::Counter(id));
        let step = model.address.offset.linear_in(&Atom::Counter(id)).filter(|_| is_open)?.0;
        let is_along = !moves_root && step.as_constant().is_some_and(|it| it.abs() <= 2 * size);

        let spelled = |(it, at): &(&Access, i128)| Some((spellings.get(&it.expr.id)?.clone(), *at));
        let (first, last) =
            family.iter().filter_map(spelled).minmax_by_key(|it| it.1).into_option()?;
        let writes = family.iter().filter(|it| it.0.writes).collect_vec();
        let written = writes.iter().find_map(|it| spelled(it));
        let is_one_write =
            writes.iter().all(|it| written.as_ref().is_some_and(|own| own.1 == it.1));
        let behind = written
            .as_ref()
            .map_or(first.1, |_| family.iter().map(|it| it.1).min().unwrap_or(first.1));
        let places = family.iter().filter(|it| (behind..=last.1).contains(&it.1)).collect_vec();
        let reads = || places.iter().filter(|it| !it.0.writes);
        let loads = reads().any(|it| written.as_ref().is_none_or(|own| it.1 >= own.1))
            || written.as_ref().is_some_and(|it| it.1 < last.1);
        let (layout, pays) = match (is_private, is_along) {
            (true, _) => (Layout::Private, loads),
            (false, true) => (Layout::Along, true),
            (false, false) => (Layout::Across, reads().next().is_some()),
        };
        let stride = if step.terms().any(|it| it.1 > 0) { step.clone() } else { -&step };
        let need = written.as_ref().map(|_| &stride + -size);
        let are_distinct = need.as_ref().is_none_or(|it| {
            !moves_root
                && !it.mentions(&|it| memory.varies_in_launch(it))
                && it.as_constant().is_none_or(|it| it >= 0)
        });
        let stream = Stream {
            name: name.map_or("line", |it| &it.name).into(),
            layout,
            halo: last.1 - behind,
            places: places.iter().map(|it| (it.0.expr.id, it.1 - behind)).collect(),
            first: (first.0, first.1 - behind),
            loaded: loads.then_some(last.0),
            written: written.map(|(place, at)| (place, at - behind)),
        };
        (pays && is_one_write && are_distinct && (moves_root || !step.is_zero()))
            .then_some((stream, need))
    }

    /// What all lines read alike stays in the cache.
    fn differs_by_line(&self, address: &Address) -> bool {
        let trace = self.mapper.memory.trace;
        let is_line = |id: &LoopId| trace[*id].stmt.id == self.line.id;
        address.mentions(&|it| {
            matches!(it, Atom::Unknown(_)) || matches!(it, Atom::Counter(id) if is_line(id))
        })
    }
}

/// Groups the accesses of which each is another, some steps later. Each has that distance beside it.
fn families<'a, 'p>(accesses: &[&'a Access<'p>], id: LoopId) -> Vec<Vec<(&'a Access<'p>, i128)>> {
    let mut families: Vec<Vec<(&Access, i128)>> = Vec::new();
    for &access in accesses {
        let distance = |family: &Vec<(&Access, i128)>| {
            let is_there =
                |by: &i128| later(&family[0].0.address, id, *by).as_ref() == Some(&access.address);
            (-REACH..=REACH).sorted_by_key(|it| it.abs()).find(is_there)
        };
        match families.iter_mut().find_map(|it| Some((distance(it)?, it))) {
            Some((by, family)) => family.push((access, by)),
            None => families.push(vec![(access, 0)]),
        }
    }
    families
}

/// An address as it is so many iterations later.
fn later(address: &Address, id: LoopId, by: i128) -> Option<Address> {
    let step = address.offset.linear_in(&Atom::Counter(id))?.0;
    let root = if let Root::Loaded { from, stable } = &address.root {
        Root::Loaded { from: later(from, id, by)?.into(), stable: *stable }
    } else {
        address.root.clone()
    };
    Some(Address { root, offset: &address.offset + &(&step * by) })
}
