//! Where each iteration on x has a record of its own, as in an array of structs, adjacent threads
//! touch memory that lies far apart. A group then keeps its records in its own memory, and copies
//! them in and out together.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{GROUP_BYTES, Level, Mapper, Mapping};
use crate::analysis::bounds::Bounds;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::is_pure;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::kernel::ir::Axis;
use crate::kernel::memory::Region;
use crate::sema::ir::{ExprKind, Node, NodeId, Stmt, Type};

/// Shorter records lose little as they are.
const LEAST_BYTES: i128 = 24;
const MOST_ELEMENTS: i128 = 96;
const WIDTHS: [i128; 3] = [128, 64, 32];
/// Groups that hold more than this are narrower, so that enough of them run at once.
const EASY_BYTES: i128 = 20 * 1024;

#[derive(Clone, Debug)]
pub struct Staging<'p> {
    /// The loop on x.
    pub stmt: &'p Stmt,
    pub stages: Vec<Stage>,
}

/// All lengths and positions are in elements.
#[derive(Clone, Debug)]
pub struct Stage {
    pub region: usize,
    pub element: Type,
    /// Where the record of the first iteration on x starts, and how far apart they are.
    pub start: Poly,
    pub pitch: i128,
    pub length: i128,
    pub is_read: bool,
    pub is_written: bool,
    /// Each access's place in the record, and whether it writes there.
    pub places: FxHashMap<NodeId, (Poly, bool)>,
}

impl Stage {
    /// An odd distance puts the records of a warp in different banks.
    pub fn padded_length(&self) -> i128 {
        self.length | 1
    }

    /// The 32-bit words that say which elements of a record were written.
    pub fn mask_words(&self) -> i128 {
        if self.is_written { (self.length + 31) / 32 } else { 0 }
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
        let counts_plainly = form.step.is_none() && form.counts_up_in_int(self.nest.program);
        (self.has_groups && is_plain && counts_plainly && plain.axes[&stmt.id] == Axis::X)
            .then_some(())?;
        let all = (0..self.memory.regions.len()).filter_map(|region| self.stage_of(region, stmt));
        let mut stages = all.sorted_by_key(|stage| !stage.is_written).collect_vec();
        let width = self.fit(&mut stages)?;
        let label = |stage: &Stage| {
            let origin = self.memory.regions[stage.region].roots[0].origin();
            origin.map_or("records", |var| self.nest.name(var))
        };
        let names = stages.iter().map(label).unique().join(" and ");
        let description = format!("{}, {names} through group memory", plain.description);
        let along = plain.threads.iter().find(|threads| threads.axis == Axis::X)?;
        let (staging, group) = (Some(Staging { stmt, stages }), Some([width, 1]));
        Mapping { staging, group, description, ..plain.clone() }
            .needing(vec![&along.count + -(width / 2)])
    }

    /// The widest group that has room, if need be after the last stages are dropped.
    fn fit(&self, stages: &mut Vec<Stage>) -> Option<i128> {
        let room = GROUP_BYTES - self.group_bytes_taken;
        while !stages.is_empty() {
            let bytes = |stage: &Stage| {
                let each = self.nest.program.size_of(&stage.element).map_or(8, i128::from);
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

    fn stage_of(&self, index: usize, stmt: &'p Stmt) -> Option<Stage> {
        let (region, id) = (&self.memory.regions[index], self.memory.trace.loop_of(stmt)?);
        let element = region.accesses.first()?.expr.ty.clone();
        let size = i128::from(self.nest.program.size_of(&element)?);
        (element.is_arithmetic() && size >= 4 && self.can_redirect(index, region, id))
            .then_some(())?;
        let is_inner = |atom: &Atom| matches!(atom, Atom::Counter(inner) if *inner > id);
        let split = |access: &&Access| {
            let offset = access.address.offset.divided_by(&Poly::constant(size))?;
            let (inside, record) = offset.partition(|atoms, _| atoms.iter().all(is_inner));
            let is_alike = access.expr.ty == element && access.bytes.as_constant() == Some(size);
            (is_alike && !record.mentions(&is_inner)).then_some((record, inside))
        };
        let (records, inside): (Vec<_>, Vec<_>) =
            region.accesses.iter().map(split).collect::<Option<_>>()?;
        let (pitch, start) =
            records.iter().all_equal_value().ok()?.linear_in(&Atom::Counter(id))?;
        let (low, length) = self.extent(&region.accesses, &inside, &is_inner)?;
        let pitch = pitch.as_constant().filter(|pitch| *pitch >= length)?;
        let mut places = FxHashMap::default();
        for (access, place) in region.accesses.iter().zip(inside.iter().map(|it| it + -low)) {
            let known = places.entry(access.expr.id).or_insert((place.clone(), false));
            known.1 |= access.writes;
            (known.0 == place && self.can_spell(&place, Some(access))).then_some(())?;
        }
        let (is_read, is_written) =
            (region.accesses.iter().any(|it| !it.writes), region.is_written());
        let is_worthwhile = length * size >= LEAST_BYTES && length <= MOST_ELEMENTS;
        (is_worthwhile && self.can_spell(&start, None)).then_some(Stage {
            region: index,
            element,
            start: &start + low,
            pitch,
            length,
            is_read,
            is_written,
            places,
        })
    }

    /// Whether all accesses lie in the loop, and name a place that another can stand in for.
    fn can_redirect(&self, index: usize, region: &Region, id: LoopId) -> bool {
        let (memory, atomic) = (self.memory, self.memory.all_atomic_places());
        let is_plain = |access: &&Access| {
            let is_place = matches!(
                access.expr.kind,
                ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Deref(_)
            );
            is_place
                && access.exact
                && access.context.loops.contains(&id)
                && !atomic.contains(&access.expr.id)
                && is_pure(self.nest.program, access.expr)
        };
        let own: rustc_hash::FxHashSet<_> = region.accesses.iter().map(|it| it.expr.id).collect();
        let is_elsewhere = |access: &Access| {
            own.contains(&access.expr.id) && memory.region_of(&access.address.root) != Some(index)
        };
        let is_volatile =
            region.roots[0].origin().is_some_and(|it| self.nest.program[it].is_volatile);
        !region.is_set
            && !is_volatile
            && region.copy.is_none()
            && region.accesses.iter().all(is_plain)
            && !memory.trace.accesses.iter().any(is_elsewhere)
    }

    /// The first element of a record and its length, if the loop uses at least half of it. A record
    /// that is read is copied whole, so both its ends must surely exist.
    fn extent(
        &self,
        accesses: &[&Access],
        places: &[Poly],
        is_inner: &dyn Fn(&Atom) -> bool,
    ) -> Option<(i128, i128)> {
        let bounds = Bounds { trace: self.memory.trace, is_free: is_inner };
        let ends = |place| {
            Some((bounds.lowest(place)?.as_constant()?, bounds.highest(place)?.as_constant()?))
        };
        let ends: Vec<(i128, i128)> = places.iter().map(ends).collect::<Option<_>>()?;
        let hull = |ends: &mut dyn Iterator<Item = (i128, i128)>| {
            ends.reduce(|(a, b), (c, d)| (a.min(c), b.max(d)))
        };
        let (low, high) = hull(&mut ends.iter().copied())?;
        let always_runs = |id: &LoopId| {
            let trips = self.memory.trace[*id].trips.as_ref().and_then(Poly::as_constant);
            !is_inner(&Atom::Counter(*id)) || trips > Some(0)
        };
        let is_sure =
            |access: &Access| access.context.sure && access.context.loops.iter().all(always_runs);
        let mut sure =
            accesses.iter().zip(&ends).filter(|(it, _)| is_sure(it)).map(|(_, ends)| *ends);
        let exists = accesses.iter().all(|it| it.writes) || hull(&mut sure) == Some((low, high));
        let used: i128 = ends.iter().unique().map(|(low, high)| high - low + 1).sum();
        (exists && 2 * used > high - low).then_some((low, high - low + 1))
    }

    /// Whether `value` can be computed where `access` stands, or else around the loop on x: from
    /// parameters, and from counters in that same function that go up by one from a fixed start.
    fn can_spell(&self, value: &Poly, access: Option<&Access>) -> bool {
        let changing = self.set_in(self.nest.all_code());
        let is_parameter = |atom: &Atom| match atom {
            Atom::Var(var) => !changing.contains(var),
            Atom::Load(..) => !self.memory.is_late(atom),
            other => matches!(other, Atom::Constant(..) | Atom::Given(_)),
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
            is_fixed
                && form.step.is_none()
                && form.ascends()
                && self.nest.program[form.var].ty.is_integer()
        };
        value.atoms().all(|atom| match atom {
            Atom::Counter(id) => is_at_hand(*id),
            other => is_parameter(other),
        })
    }
}
