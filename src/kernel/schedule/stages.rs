//! Where each iteration on x has a record of its own, as in an array of structs, adjacent threads
//! touch memory that lies far apart. A group then keeps its records in its own memory, and copies
//! them in and out together.
//!
//! The recipe: split the loop on x among blocks, and stage each tile's records.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cost::Faster;
use super::tiles::{MOST_TRIPS, names_any};
use super::{GROUP_BYTES, Level, Mapper, Mapping, Recipe};
use crate::analysis::bounds::Bounds;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{declared_in, is_pure};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{Node, NodeId, Type, VarId};
use crate::kernel::ir::Axis;
use crate::kernel::memory::Buffer;
use crate::passes::device::split::{Shape, Tail, split};
use crate::passes::device::stage::{self, Records};
use crate::passes::device::{Builtin, Kernel, Term};

/// Shorter records lose little as they are.
const LEAST_BYTES: i128 = 24;
const MOST_ELEMENTS: i128 = 128;
/// Each thread may keep so much in registers.
const MOST_BYTES_AHEAD: i128 = 64;
const WIDEST_GAP: i128 = 16;
/// The records of a group are told apart in an `int`.
const LARGEST_PITCH: i128 = 1 << 23;
const WIDTHS: [i128; 3] = [128, 64, 32];
/// Groups that hold more than this are narrower, so that enough of them run at once.
const EASY_BYTES: i128 = 20 * 1024;

/// All lengths and positions are in elements.
#[derive(Clone, Debug)]
pub struct Stage {
    pub buffer: usize,
    pub element: Type,
    /// Where the record of the first iteration on x starts, and how far apart they are.
    pub start: Poly,
    pub pitch: i128,
    pub length: i128,
    /// The elements of a record that are staged.
    pub slots: Vec<i128>,
    pub is_read: bool,
    pub is_written: bool,
    /// Each iteration writes all of its record.
    pub is_overwritten: bool,
    /// Each access's place in the record, and whether it writes there.
    pub places: FxHashMap<NodeId, (Poly, bool)>,
}

/// An access, its place, and the least and greatest value of that.
pub(super) struct Use<'a, 'p> {
    pub access: &'a Access<'p>,
    pub place: Poly,
    pub low: i128,
    pub high: i128,
}

impl Stage {
    /// An odd distance puts the records of a warp in different banks.
    pub fn padded_length(&self) -> i128 {
        self.length | 1
    }

    /// The 32-bit words that say which elements of a record were written.
    pub fn mask_words(&self) -> i128 {
        if self.is_written && !self.is_overwritten { (self.length + 31) / 32 } else { 0 }
    }
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_stages(
        &self,
        levels: &[Level<'p>],
        plain: &Mapping<'p>,
    ) -> Option<Mapping<'p>> {
        let &[stmt] = &levels.last()?.loops[..] else { return None };
        let (trace, form) = (self.memory.trace, Canonical::of(stmt)?);
        let around = std::iter::successors(trace.loop_of(stmt), |id| trace[*id].outer);
        let is_spread = around.into_iter().all(|id| plain.axes.contains_key(&trace[id].stmt.id));
        let is_plain =
            is_spread && self.memory.scratch.is_empty() && levels.len() >= self.nest.loops.len();
        // Each round of a group evaluates the loop's start again.
        let counts_plainly = form.step.is_none()
            && (form.counts_up_in_int(self.nest.program) || self.is_fixed_loop(stmt, stmt))
            && !names_any(Node::Expr(form.first), &self.set_in([stmt]));
        (self.has_groups && is_plain && counts_plainly && plain.axes[&stmt.id] == Axis::X)
            .then_some(())?;
        let id = trace.loop_of(stmt)?;
        let all = (0..self.memory.buffers.len())
            .filter_map(|buffer| self.stages_of(buffer, id))
            .flatten();
        let mut stages = all.sorted_by_key(|stage| !stage.is_written).collect_vec();
        let width = self.fit(&mut stages)?;
        let description = format!("{}, {}", plain.description, self.staged_names(&stages));
        let longest = self.longest(levels.last()?)?;
        let staged = stages.iter().map(|it| it.buffer).collect();
        let mapping = Mapping {
            recipe: Recipe::SharedMemory,
            staged,
            group: Some([width, 1]),
            faster: Faster::Likely,
            description,
            ..plain.clone()
        };
        let mut mapping =
            mapping.needing(vec![&longest + -(width / 2), &-&longest + MOST_TRIPS])?;
        let kernel = &mut mapping.kernel;
        let tile = split(
            kernel,
            stmt.id,
            Shape { axis: Some(Axis::X), threads: width, cells: (1, "cell"), tail: Tail::Guarded },
        );
        let records = stages.iter().map(|it| self.records(kernel, it)).collect_vec();
        // Blocks that merge results are few, so each has many tiles.
        let bytes = stages.iter().map(|it| it.length * self.size_of(&it.element));
        let loads_ahead = self.merges && bytes.sum::<i128>() <= MOST_BYTES_AHEAD;
        stage::own_records(kernel, &tile, &records, loads_ahead);
        Some(mapping)
    }

    /// Its accesses may stand in callees.
    pub(super) fn records(&self, kernel: &mut Kernel<'p>, stage: &Stage) -> Records<'p> {
        let places = stage
            .places
            .iter()
            .map(|(node, (place, writes))| (*node, self.spelled(kernel, place), *writes));
        Records {
            places: places.collect(),
            name: self.label(stage).into(),
            buffer: kernel
                .builtin(Builtin::Buffer(stage.buffer), stage.element.clone().pointer_to()),
            start: self.spelled(kernel, &stage.start),
            pitch: stage.pitch,
            slots: stage.slots.clone(),
            is_read: stage.is_read,
            is_overwritten: stage.is_overwritten,
        }
    }

    /// Terms that hold more than a short loop's counter are computed in `long`.
    fn spelled(&self, kernel: &mut Kernel<'p>, value: &Poly) -> Term<'p> {
        let trace = self.memory.trace;
        let is_short = |atom: &Atom| matches!(atom, Atom::Counter(id) if trace[*id].trips.as_ref().and_then(Poly::as_constant).is_some_and(|it| it < 1 << 16));
        let mut sum = kernel.int(0);
        for (atoms, factor) in value.terms() {
            let is_small = atoms.len() < 2 && factor.abs() < 128 && atoms.iter().all(is_short);
            let mut term = kernel.int(factor);
            for atom in atoms {
                let form = if let Atom::Counter(id) = atom {
                    Canonical::of(trace[*id].stmt)
                } else {
                    None
                };
                let value = match form {
                    Some(form) => kernel.var(form.var) - kernel.term(form.first),
                    None => kernel.builtin(Builtin::Atom(atom.clone()), Type::INT),
                };
                term = term * if is_small { value } else { value.cast(&Type::LONG) };
            }
            sum = sum + term;
        }
        sum
    }

    fn label(&self, stage: &Stage) -> &'p str {
        self.memory.buffers[stage.buffer].roots[0]
            .origin()
            .map_or("records", |var| self.nest.name(var))
    }

    pub(super) fn staged_names(&self, stages: &[Stage]) -> String {
        format!(
            "{} through shared memory",
            stages.iter().map(|it| self.label(it)).unique().join(" and ")
        )
    }

    pub(super) fn size_of(&self, element: &Type) -> i128 {
        self.nest.program.size_of(element).map_or(1, i128::from).max(1)
    }

    /// The widest group that has room, if need be after the last stages are dropped.
    fn fit(&self, stages: &mut Vec<Stage>) -> Option<i128> {
        let room = GROUP_BYTES - self.group_bytes_taken;
        while !stages.is_empty() {
            let bytes = |stage: &Stage| {
                let each = self.size_of(&stage.element);
                stage.padded_length() * each + stage.mask_words() * 4
            };
            let each: i128 = stages.iter().map(bytes).sum();
            let fits = |width: &i128| each * width <= room.min(EASY_BYTES);
            let narrowest = WIDTHS.last().copied().filter(|width| each * width <= room);
            if let Some(width) = WIDTHS.into_iter().find(fits).or(narrowest) {
                return Some(width);
            }
            stages.pop();
        }
        None
    }

    /// The accesses to a buffer may lie in several records, at fixed distances from one another.
    fn stages_of(&self, index: usize, id: LoopId) -> Option<Vec<Stage>> {
        let buffer = &self.memory.buffers[index];
        let element = buffer.accesses.iter().map(|it| &it.expr.ty).all_equal_value().ok()?;
        let size = self.size_of(element);
        (element.is_arithmetic() && size >= 4 && self.can_redirect(index, buffer, id))
            .then_some(())?;
        let split = buffer.accesses.iter().map(|access| self.locate(access, size, id));
        let (records, mut uses): (Vec<_>, Vec<_>) = split.collect::<Option<_>>()?;
        let (pitch, start) =
            records.iter().all_equal_value().ok()?.linear_in(&Atom::Counter(id))?;
        let pitch = pitch.as_constant().filter(|pitch| *pitch <= LARGEST_PITCH)?;
        let by_node = uses.iter().into_group_map_by(|each| each.access.expr.id);
        let is_at_one_place = |all: &Vec<&Use>| all.iter().map(|each| &each.place).all_equal();
        (by_node.values().all(is_at_one_place) && self.can_spell(&start, None)).then_some(())?;
        uses.sort_by_key(|each| each.low);
        let stages = clusters(&uses).into_iter().filter_map(|uses| {
            let (low, length) = self.extent(uses, id)?;
            let is_worthwhile = length * size >= LEAST_BYTES && length <= MOST_ELEMENTS.min(pitch);
            is_worthwhile.then_some(Stage {
                buffer: index,
                element: element.clone(),
                start: &start + low,
                pitch,
                length,
                slots: (0..length).collect(),
                is_read: uses.iter().any(|each| !each.access.writes),
                is_written: uses.iter().any(|each| each.access.writes),
                is_overwritten: self.sure_writes(uses, id) == length as usize,
                places: self.places(uses, low)?,
            })
        });
        Some(stages.collect())
    }

    /// The part of an access's offset that picks the record, and its place relative to that.
    pub(super) fn locate<'a>(
        &self,
        access: &'a Access<'p>,
        size: i128,
        id: LoopId,
    ) -> Option<(Poly, Use<'a, 'p>)> {
        let is_inner = |atom: &Atom| matches!(atom, Atom::Counter(inner) if *inner > id);
        let offset = access.address.offset.divided_by(&Poly::constant(size))?;
        let (place, record) = offset.partition(|atoms, _| atoms.iter().all(is_inner));
        let bounds = Bounds { trace: self.memory.trace, is_free: &is_inner };
        let (low, high) =
            (bounds.lowest(&place)?.as_constant()?, bounds.highest(&place)?.as_constant()?);
        (access.bytes.as_constant() == Some(size) && !record.mentions(&is_inner))
            .then_some((record, Use { access, place, low, high }))
    }

    /// How many elements of a record each iteration is seen to write.
    fn sure_writes(&self, uses: &[Use], outer: LoopId) -> usize {
        let is_dense = |it: &Use| {
            let steps = it.place.terms().filter(|(atoms, _)| !atoms.is_empty());
            steps
                .at_most_one()
                .is_ok_and(|it| it.is_none_or(|(atoms, by)| atoms.len() == 1 && by == 1))
        };
        let sure =
            uses.iter().filter(|it| it.access.writes && self.is_sure(it, outer) && is_dense(it));
        sure.flat_map(|it| it.low..=it.high).unique().count()
    }

    fn is_sure(&self, Use { access, .. }: &Use, outer: LoopId) -> bool {
        let always_runs = |id: &LoopId| {
            *id <= outer
                || self.memory.trace[*id].trips.as_ref().and_then(Poly::as_constant) > Some(0)
        };
        access.context.sure && access.context.loops.iter().all(always_runs)
    }

    fn places(&self, uses: &[Use], low: i128) -> Option<FxHashMap<NodeId, (Poly, bool)>> {
        let mut places = FxHashMap::default();
        for Use { access, place, .. } in uses {
            self.can_spell(place, Some(access)).then_some(())?;
            places.entry(access.expr.id).or_insert((place + -low, false)).1 |= access.writes;
        }
        Some(places)
    }

    /// Whether all accesses lie in the loop, and name a place that another can stand in for.
    fn can_redirect(&self, index: usize, buffer: &Buffer, id: LoopId) -> bool {
        let (memory, atomic) = (self.memory, self.memory.all_atomic_places());
        let own: FxHashSet<_> = buffer.accesses.iter().map(|it| it.expr.id).collect();
        let is_elsewhere = |access: &Access| {
            own.contains(&access.expr.id) && memory.buffer_of(&access.address.root) != Some(index)
        };
        self.is_plain_buffer(buffer)
            && own.is_disjoint(&atomic)
            && buffer.accesses.iter().all(|access| self.is_plain_place(access, id))
            && !memory.trace.accesses.iter().any(is_elsewhere)
    }

    pub(super) fn is_plain_buffer(&self, buffer: &Buffer) -> bool {
        let is_volatile =
            buffer.roots[0].origin().is_some_and(|it| self.nest.program[it].is_volatile);
        !buffer.is_set && !is_volatile && buffer.copy.is_none()
    }

    pub(super) fn is_plain_place(&self, access: &Access, within: LoopId) -> bool {
        access.is_through_place()
            && access.exact
            && !access.exclusive
            && access.context.loops.contains(&within)
            && is_pure(self.nest.program, access.expr)
    }

    /// The first element of a record and its length, if the loop uses at least half of it. A record
    /// that is read is copied whole, so both its ends must surely exist.
    fn extent(&self, uses: &[Use], outer: LoopId) -> Option<(i128, i128)> {
        let is_sure = |each: &&Use| self.is_sure(each, outer);
        let (low, high) = hull(uses.iter())?;
        let is_read = uses.iter().any(|each| !each.access.writes);
        let exists = !is_read || hull(uses.iter().filter(is_sure)) == Some((low, high));
        let ranges = uses.iter().map(|each| (each.low, each.high)).unique();
        let used: i128 = ranges.map(|(low, high)| high - low + 1).sum();
        (exists && 2 * used > high - low).then_some((low, high - low + 1))
    }

    /// Whether `value` can be computed where `access` stands, or else around the loop on x: from
    /// parameters, and from counters in that same function that go up by one from a fixed start.
    pub(super) fn can_spell(&self, value: &Poly, access: Option<&Access>) -> bool {
        let changing = self.changing.get_or_init(|| self.set_in(self.nest.all_code()));
        let is_parameter = |atom: &Atom| match atom {
            Atom::Var(var) => !changing.contains(var),
            Atom::Load(..) => !self.memory.varies_in_launch(atom),
            Atom::Constant(..) | Atom::Given(_) => true,
            Atom::Base(_) | Atom::Op(..) | Atom::Thread | Atom::Counter(_) | Atom::Unknown(_) => {
                false
            }
        };
        let is_at_hand = |id: LoopId| {
            let stmt = self.memory.trace[id].stmt;
            let Some(form) = Canonical::of(stmt) else { return false };
            let is_fixed = match access {
                Some(access) => {
                    Node::Stmt(stmt).any_expr(|expr| expr.id == access.expr.id)
                        && self.nest.program.constant_int(form.first).is_some()
                }
                None => self.is_fixed_loop(stmt, self.nest.outer()),
            };
            let hides = |other: &VarId| {
                *other != form.var && self.nest.name(*other) == self.nest.name(form.var)
            };
            is_fixed
                && !declared_in(Node::Stmt(stmt)).iter().any(hides)
                && form.step.is_none()
                && form.ascends()
                && self.nest.program[form.var].ty.is_integer()
        };
        value.atoms().all(|atom| {
            if let Atom::Counter(id) = atom { is_at_hand(*id) } else { is_parameter(atom) }
        })
    }
}

fn hull<'a>(uses: impl Iterator<Item = &'a Use<'a, 'a>>) -> Option<(i128, i128)> {
    uses.map(|each| (each.low, each.high)).reduce(|(a, b), (c, d)| (a.min(c), b.max(d)))
}

/// Splits sorted uses at the wide gaps between them.
fn clusters<'u, 'a, 'p>(uses: &'u [Use<'a, 'p>]) -> Vec<&'u [Use<'a, 'p>]> {
    let mut high = i128::MIN;
    let is_near = |last: &Use, next: &Use| {
        high = high.max(last.high);
        next.low <= high + WIDEST_GAP
    };
    uses.chunk_by(is_near).collect()
}
