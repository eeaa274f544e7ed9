//! Where all rows go through the same data, as in a sum over all pairs, a group reads it once for
//! its rows: a piece at a time, with only the fields that are used, into its own memory.
//!
//! The recipe: split the rows among blocks, rfactor, split the inner loop into pieces, and stage each.
//! The last block's spare rows help to load, and repeat a real row's private work up to there.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::stages::{Stage, Use};
use super::{GROUP_BYTES, Level, Mapper, Mapping, Recipe, Sum, Sums, sums_in};
use crate::analysis::canonical::Canonical;
use crate::analysis::dependence::are_other_fields;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{Node, NodeId, Stmt, StmtKind};
use crate::kernel::ir::Axis;
use crate::passes::device::bind::{guard, guard_rest};
use crate::passes::device::split::{Shape, Tail, split, split_off_diagonal};
use crate::passes::device::{Scope, stage};

/// The lanes of a row, and the rows of a group.
const GROUP: [i128; 2] = [8, 32];
/// The records of a piece.
const PIECE: i128 = 256;
const LEAST_ROWS: i128 = 2048;
const MOST_SLOTS: usize = 16;

impl<'p> Mapper<'_, 'p> {
    /// `lanes` is the mapping that shares out the inner loops of the `outer` levels.
    pub(super) fn with_all_pairs(
        &self,
        outer: &[Level<'p>],
        lanes: &Mapping<'p>,
        sums: &Sums<'p>,
    ) -> Option<Mapping<'p>> {
        let rows = outer.iter().flat_map(|level| &level.loops).exactly_one().ok().copied()?;
        let stmt = self.inner_loops(&[rows]).into_iter().exactly_one().ok()?;
        let is_open = self.has_groups
            && lanes.lanes.as_ref()?.shares_all_data
            && lanes.requirements.no_alias_or_same.is_empty()
            && !sums_in(sums, stmt).is_empty()
            && sums_in(sums, stmt).iter().all(|it| it.recheck.is_none());
        (is_open && self.runs_in_step(rows, stmt)).then_some(())?;
        let stages = self.shared_records_in(self.memory.trace.loop_of(stmt)?);
        let bytes = stages.iter().map(|stage| stage.length * self.size_of(&stage.element) * PIECE);
        (1..=GROUP_BYTES - self.group_bytes_taken).contains(&bytes.sum()).then_some(())?;
        let needs =
            [self.trips_between(stmt, PIECE)?, self.trips_between(rows, LEAST_ROWS)?].concat();
        let description = format!("{}, {}", lanes.description, self.staged_names(&stages));
        let reads_ahead = self.reads_ahead(stmt, &stages)?;
        let staged = stages.iter().map(|it| it.buffer).collect();
        let mapping = Mapping {
            recipe: Recipe::SharedMemory,
            staged,
            group: Some(GROUP),
            reads_ahead,
            description,
            ..lanes.clone()
        };
        let mut mapping = mapping.needing(needs)?;
        self.schedule_all_pairs(&mut mapping, [rows, stmt], sums_in(sums, stmt), &stages);
        Some(mapping)
    }

    fn schedule_all_pairs(
        &self,
        mapping: &mut Mapping<'p>,
        [rows, stmt]: [&Stmt; 2],
        sums: &[Sum],
        stages: &[Stage],
    ) {
        let (kernel, [lanes, height]) = (&mut mapping.kernel, GROUP);
        let is_real = split(
            kernel,
            rows.id,
            Shape { axis: Some(Axis::Y), threads: height, cells: (1, "row"), tail: Tail::Repeated },
        )
        .exists();
        guard_rest(kernel, stmt.id, &is_real);
        let (_, stores) = super::lanes::factor(kernel, stmt, sums, Scope::Lanes);
        guard(kernel, &|id| {
            (stores.contains(&id) || mapping.singles.contains_key(&id)).then(|| is_real.clone())
        });
        let piece = split(
            kernel,
            stmt.id,
            Shape { axis: None, threads: 1, cells: (PIECE, "record"), tail: Tail::Lanes(lanes) },
        );
        Canonical::of(rows).into_iter().for_each(|it| split_off_diagonal(kernel, &piece, it.var));
        let records = stages.iter().map(|it| self.records(kernel, it)).collect_vec();
        stage::common_records(kernel, &piece, &records, &is_real);
    }

    /// Whether every row reaches the loop, and counts through it alike.
    pub(super) fn runs_in_step(&self, rows: &Stmt, stmt: &Stmt) -> bool {
        let Some(outer) = Canonical::of(rows).filter(|_| self.is_fixed_loop(rows, rows)) else {
            return false;
        };
        let around = outer.body.unwrapped().as_list();
        let mut skips = false;
        for other in around.iter().filter(|other| other.id != stmt.id) {
            Node::Stmt(other).each_stmt(|it| skips |= matches!(it.kind, StmtKind::Continue));
        }
        !skips && around.iter().any(|each| each.id == stmt.id) && self.is_fixed_loop(stmt, rows)
    }

    fn shared_records_in(&self, id: LoopId) -> Vec<Stage> {
        let mut places: FxHashMap<NodeId, Vec<&Access>> = FxHashMap::default();
        self.memory
            .trace
            .accesses
            .iter()
            .for_each(|it| places.entry(it.expr.id).or_default().push(it));
        let is_staged = |access: &&&Access<'p>| {
            self.reads_unwritten_field(access)
                && self.is_plain_place(access, id)
                && places[&access.expr.id].iter().all(|other| {
                    other.address == access.address && other.context.loops.contains(&id)
                })
        };
        let buffers = self.memory.buffers.iter().enumerate();
        let stages = buffers.filter(|(_, buffer)| self.is_plain_buffer(buffer)).flat_map(
            |(index, buffer)| {
                let located =
                    buffer.accesses.iter().filter(is_staged).filter_map(|access| {
                        self.locate(access, self.size_of(&access.expr.ty), id)
                    });
                let alike =
                    located.sorted_by(|a, b| a.0.cmp(&b.0)).chunk_by(|(record, _)| record.clone());
                let each =
                    |(record, uses): (Poly, Vec<Use>)| self.stage_of(index, &record, &uses, id);
                let groups =
                    alike.into_iter().map(|(record, all)| (record, all.map(|it| it.1).collect()));
                groups.filter_map(each).collect_vec()
            },
        );
        stages.collect()
    }

    fn reads_unwritten_field(&self, read: &Access) -> bool {
        let (trace, root) = (self.memory.trace, &read.address.root);
        let all =
            self.memory.buffer_of(root).map_or(&[][..], |at| &self.memory.buffers[at].accesses);
        let misses = |write: &&Access| {
            write.exact && write.address.root == *root && are_other_fields(trace, write, read)
        };
        !read.writes && all.iter().filter(|it| it.writes).all(misses)
    }

    fn stage_of(&self, buffer: usize, record: &Poly, uses: &[Use], id: LoopId) -> Option<Stage> {
        let element = uses.iter().map(|each| &each.access.expr.ty).all_equal_value().ok()?;
        let (pitch, start) = record.linear_in(&Atom::Counter(id))?;
        let pitch = pitch.as_constant().filter(|pitch| (1..=PIECE).contains(pitch))?;
        let is_short = uses.iter().all(|each| each.high - each.low < MOST_SLOTS as i128);
        let is_common = !start.mentions(&Atom::varies) && self.can_spell(&start, None);
        (is_short && is_common && element.is_arithmetic() && self.size_of(element) >= 4)
            .then_some(())?;
        let slots =
            uses.iter().flat_map(|each| each.low..=each.high).sorted().dedup().collect_vec();
        let place = |each: &Use| {
            let slot = slots.iter().position(|slot| *slot == each.low)? as i128;
            let place = (&each.place + (slot - each.low), false);
            self.can_spell(&each.place, Some(each.access)).then_some((each.access.expr.id, place))
        };
        (slots.len() <= MOST_SLOTS).then_some(Stage {
            buffer,
            element: element.clone(),
            start,
            pitch,
            length: slots.len() as i128,
            is_read: true,
            is_written: false,
            is_overwritten: false,
            places: uses.iter().map(place).collect::<Option<_>>()?,
            slots,
        })
    }

    fn reads_ahead(&self, stmt: &Stmt, stages: &[Stage]) -> Option<Vec<(usize, Poly, Poly)>> {
        let last = self.trips_of(stmt)? + -1;
        let bytes = |stage: &Stage| {
            let (low, high) = (*stage.slots.first()?, *stage.slots.last()?);
            let (size, count) =
                (self.size_of(&stage.element), &(&last * stage.pitch) + (high - low + 1));
            Some((stage.buffer, &(&stage.start + low) * size, &count * size))
        };
        stages.iter().map(bytes).collect()
    }
}
