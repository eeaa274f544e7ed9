//! What every kernel of a loop keeps in a group's own memory.
//!
//! Atomic sums are far cheaper there, and are added to the real array at the end. A cache holds an
//! array's first elements, each in several replicas so that the threads of a warp seldom meet;
//! updates beyond it go straight to the array. Small tables that every thread reads many times are
//! copied there at the start. A stencil's weights are among its arguments instead, which costs no loads.

use itertools::Itertools;

use super::memory::{Buffer, Memory};
use super::roles::{Placement, Role};
use super::schedule::{Mapping, Recipe};
use crate::analysis::footprint::{Mode, Usage};
use crate::analysis::idioms;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{NodeId, ReductionOp, Type};

/// The most that all caches of a kernel take.
const BUDGET: i128 = 20 * 1024;
const TABLE_BUDGET: i128 = 4 * 1024;
const LEAST_TABLE_READS: i128 = 64;
const LEAST_WEIGHTS: i128 = 5;
/// As many threads as a group can have.
pub const FULL_GROUP: i128 = 256;
/// What is cached of an array of unknown or larger size.
const WINDOW: i128 = 1024;
const MOST_REPLICAS: i128 = 32;
/// Fewer than this cost less to merge atomically than a hand-over between groups does.
const LEAST_CONTENDED_BYTES: i128 = 256;

pub struct Caches {
    /// Otherwise a group is one thread.
    pub has_groups: bool,
    pub sums: Vec<Cache>,
    pub tables: Vec<Table>,
}

/// The first `count` elements of a buffer, which are all that the loop reads of it.
pub struct Table {
    pub buffer: usize,
    pub element: Type,
    pub count: i128,
    pub is_argument: bool,
}

#[derive(Clone, Debug)]
pub struct Cache {
    pub buffer: usize,
    pub op: ReductionOp,
    pub element: Type,
    pub count: i128,
    pub replicas: i128,
    /// Every update falls into it.
    pub is_whole: bool,
    /// Groups merge it in sets, since too many would add to the same elements at once.
    pub merges_in_sets: bool,
    /// The places that the updates name.
    pub targets: Vec<NodeId>,
}

impl Caches {
    pub fn plan(memory: &Memory, has_groups: bool) -> Caches {
        let mut sums = plan_sums(memory);
        sums.iter_mut().filter(|_| !has_groups).for_each(|cache| cache.replicas = 1);
        let scans = !memory.roles.with_role(|role| matches!(role, Role::Scanned(_))).is_empty();
        let has_one_grid = has_groups && !scans && memory.running.adding.is_none();
        sums.iter_mut().for_each(|cache| cache.merges_in_sets &= has_one_grid);
        Caches { has_groups, sums, tables: Vec::new() }
    }

    /// Tables come last, as only the mapping says how often a thread reads them.
    pub fn add_tables(&mut self, memory: &Memory, mapping: &Mapping, argument_bytes: i128) {
        let is_possible = self.has_groups && memory.roles.placement == Placement::Fastest;
        let has = |recipe| mapping.tuned.iter().any(|it| it.recipe == recipe);
        let (mut room, find): (_, fn(&Memory, &Mapping, usize) -> _) = match has(Recipe::Stencil) {
            _ if !is_possible || has(Recipe::Product) => return,
            true => (argument_bytes, weights),
            false => (TABLE_BUDGET, table),
        };
        for table in (0..memory.buffers.len()).filter_map(|index| find(memory, mapping, index)) {
            let bytes = table.count * size_of(memory, &table.element);
            if bytes <= room {
                room -= bytes;
                self.tables.push(table);
            }
        }
    }

    /// With room for tables, and for the trees in which reductions are folded.
    pub fn bytes(&self, memory: &Memory) -> i128 {
        let cached =
            self.sums.iter().map(|it| it.count * it.replicas * size_of(memory, &it.element));
        let folded = memory.roles.vars.keys().filter(|var| memory.roles.is_folded(**var));
        let trees = folded.map(|var| FULL_GROUP * size_of(memory, &memory.nest.program[*var].ty));
        let is_small = |usage: &Usage| {
            let bytes = usage.range.as_ref().and_then(|range| range.bytes.as_constant());
            usage.mode == Mode::Read && bytes.is_some_and(|bytes| bytes <= TABLE_BUDGET)
        };
        let may_have_tables = memory.buffers.iter().flat_map(|buffer| &buffer.usages).any(is_small);
        i128::from(may_have_tables) * TABLE_BUDGET + cached.chain(trees).sum::<i128>()
    }

    /// The pairs of buffers that must not alias, as an iteration would miss its own cached update.
    pub fn blind_spots(&self, memory: &Memory) -> Vec<(usize, usize)> {
        let depth = memory.parallel_loops().len();
        let may_follow = |(update, other): (&&Access, &&Access)| {
            let inner = |it: &Access| it.context.loops.get(depth).copied();
            std::ptr::from_ref(*update) < std::ptr::from_ref(*other)
                || (inner(update).is_some() && inner(update) == inner(other))
        };
        let misses = |cached: usize, other: usize| {
            let [updates, others] = [cached, other].map(|it| &memory.buffers[it].accesses);
            self.sums.iter().any(|it| it.buffer == cached)
                && updates.iter().cartesian_product(others).any(may_follow)
        };
        let mut pairs = if self.sums.is_empty() { Vec::new() } else { memory.possible_overlaps() };
        pairs.retain(|&(a, b)| misses(a, b) || misses(b, a));
        pairs
    }

    pub fn table_of(&self, buffer: usize) -> Option<&Table> {
        self.tables.iter().find(|table| table.buffer == buffer)
    }
}

fn size_of(memory: &Memory, ty: &Type) -> i128 {
    memory.nest.program.size_of(ty).map_or(8, i128::from)
}

fn table(memory: &Memory, mapping: &Mapping, index: usize) -> Option<Table> {
    let (buffer, trace) = (&memory.buffers[index], memory.trace);
    let [Usage { mode: Mode::Read, range: Some(range) }] = &buffer.usages[..] else { return None };
    // There is no launch unless the directive's own loops run.
    let is_launch_s = |count: &Poly| {
        memory.parallel_loops().iter().any(|id| trace[*id].trips.as_ref() == Some(count))
    };
    let is_whole = range.sure
        && range.offset.is_zero()
        && range.dims.is_empty()
        && range.requires.iter().all(is_launch_s);
    let element = buffer.accesses.iter().map(|access| &access.expr.ty).all_equal_value().ok()?;
    let is_serial = |id: &&LoopId| !mapping.axes.contains_key(&trace[**id].stmt.id);
    let repeats = |access: &&Access| {
        let trips =
            access.context.loops.iter().filter(is_serial).map(|id| trace[*id].trips.as_ref());
        trips
            .map(|trips| trips.and_then(Poly::as_constant).unwrap_or(1))
            .fold(1, i128::saturating_mul)
    };
    let (bytes, size) = (range.bytes.as_constant()?, size_of(memory, element));
    (is_whole
        && bytes % size == 0
        && buffer.accesses.iter().map(repeats).any(|count| count >= LEAST_TABLE_READS)
        && !mapping.tuned.iter().any(|it| it.staged.contains(&index))
        && can_be_copied(memory, index, element))
    .then(|| Table {
        buffer: index,
        element: element.clone(),
        count: bytes / size,
        is_argument: false,
    })
}

/// A table that all threads go through alike. The launcher copies only what exists of it.
fn weights(memory: &Memory, mapping: &Mapping, index: usize) -> Option<Table> {
    let (buffer, trace) = (&memory.buffers[index], memory.trace);
    let element = buffer.accesses.iter().map(|access| &access.expr.ty).all_equal_value().ok()?;
    let size = size_of(memory, element);
    let mapping = mapping.tuned.iter().rfind(|it| it.recipe == Recipe::Stencil)?;
    let is_serial = |it: &Atom| matches!(it, Atom::Counter(id) if !mapping.axes.contains_key(&trace[*id].stmt.id));
    let end = |access: &&Access| {
        let offset = &access.address.offset;
        let ends = memory.with_bounds(|it| {
            it.lowest(offset)?.as_constant().zip(it.highest(offset)?.as_constant())
        });
        let is_alike = offset.atoms().all(is_serial) && offset.common_factor() % size == 0;
        ends.filter(|it| {
            is_alike && it.0 >= 0 && !access.writes && access.bytes.as_constant() == Some(size)
        })
        .map(|it| it.1 / size + 1)
    };
    let count = buffer.accesses.iter().map(end).collect::<Option<Vec<_>>>()?.into_iter().max()?;
    let is_volatile =
        buffer.roots[0].origin().is_some_and(|it| memory.nest.program[it].is_volatile);
    (count >= LEAST_WEIGHTS && !is_volatile && can_be_copied(memory, index, element))
        .then(|| Table { buffer: index, element: element.clone(), count, is_argument: true })
}

fn can_be_copied(memory: &Memory, index: usize, element: &Type) -> bool {
    let buffer = &memory.buffers[index];
    element.is_arithmetic()
        && !buffer.is_set
        && buffer.copy.is_none()
        && memory.trace.compared.is_empty()
        && memory.buffers.iter().all(|other| other.links.iter().all(|link| link.holder != index))
        && buffer.accesses.iter().all(|access| !access.exclusive)
        && !memory.possible_overlaps().iter().any(|(a, b)| [a, b].contains(&&index))
}

fn plan_sums(memory: &Memory) -> Vec<Cache> {
    let mut caches: Vec<Cache> = memory
        .buffers
        .iter()
        .enumerate()
        .filter_map(|(index, buffer)| cache(memory, index, buffer))
        .collect();
    let each = |cache: &Cache| cache.count * size_of(memory, &cache.element);
    while caches.iter().map(|cache| each(cache) * cache.replicas).sum::<i128>() > BUDGET {
        match caches
            .iter_mut()
            .filter(|cache| cache.replicas > 1)
            .max_by_key(|cache| each(cache) * cache.replicas)
        {
            Some(largest) => largest.replicas /= 2,
            None => drop(caches.pop()),
        }
    }
    caches
}

fn cache(memory: &Memory, index: usize, buffer: &Buffer) -> Option<Cache> {
    let (places, element) = (memory.all_atomic_places(), buffer.accesses.first()?.expr.ty.clone());
    let is_own = |id: NodeId| buffer.accesses.iter().any(|access| access.expr.id == id);
    let is_elsewhere = memory.trace.accesses.iter().any(|access| {
        is_own(access.expr.id) && memory.buffer_of(&access.address.root) != Some(index)
    });
    let is_uniform = buffer
        .accesses
        .iter()
        .all(|access| places.contains(&access.expr.id) && access.expr.ty == element);
    let size = i128::from(memory.nest.program.size_of(&element).filter(|size| *size >= 4)?);
    (is_uniform && !is_elsewhere && !buffer.is_set && buffer.copy.is_none()).then_some(())?;
    let atomics: Vec<_> =
        memory.atomics.values().filter(|atomic| is_own(atomic.target.id)).collect();
    let updates: Option<Vec<_>> = atomics
        .iter()
        .map(|atomic| {
            let is_free = atomic.capture.is_none() && !atomic.is_ordered;
            atomic.update.as_ref().filter(|it| is_free && it.is_plain())
        })
        .collect();
    let op = idioms::common_reduction(updates?)?;
    let sure = buffer
        .usages
        .iter()
        .filter_map(|usage| usage.range.as_ref())
        .find(|range| range.sure && buffer.usages.len() == 1 && range.dims.is_empty());
    let known = sure
        .map(|range| (&range.offset, &range.bytes))
        .or(buffer.extent.as_ref().map(|(offset, bytes)| (offset, bytes)));
    let count = known
        .filter(|(offset, _)| offset.is_zero())
        .and_then(|(_, bytes)| bytes.as_constant())
        .map(|bytes| bytes / size);
    // In a long array, updates seldom meet and few would fall into the window.
    if count > Some(8 * WINDOW) || count == Some(0) {
        return None;
    }
    let is_whole = count.is_some_and(|count| count <= WINDOW);
    let (count, mut replicas) = if is_whole { (count?, MOST_REPLICAS) } else { (WINDOW, 1) };
    // Updates under a condition seldom meet, and would not repay clearing and merging many replicas.
    while count * replicas > WINDOW && buffer.accesses.iter().all(|it| !it.context.sure) {
        replicas /= 2;
    }
    Some(Cache {
        buffer: index,
        op,
        element,
        count,
        replicas,
        is_whole,
        merges_in_sets: is_whole && count * size >= LEAST_CONTENDED_BYTES,
        targets: atomics.iter().map(|atomic| atomic.target.id).collect(),
    })
}
