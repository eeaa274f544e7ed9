//! Gives each thread of a stencil several rows, so that what neighbouring rows both read is loaded once.
//!
//! The recipe: split the loop over rows, move the loop over columns outside a tile's rows, and unroll.

use itertools::Itertools;

use super::tiles::Tile;
use super::{Mapper, Mapping, Recipe, TINY_TRIPS};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, Address, LoopId, Root};
use crate::kernel::ir::Axis;
use crate::passes::device::split::{Shape, Tail, interchange, split};
use crate::passes::device::{Binding, bind::bind};

/// The rows of a thread, and the most loads of a point for which they still pay. A stencil that
/// loops over a window has more to share.
const SPELLED_OUT: (i128, i128) = (4, 32);
const WINDOW: (i128, i128) = (8, 256);
/// The iterations from which the threads still fill a device.
const LEAST_POINTS: i128 = 1 << 20;
/// The width and height of a block in which both directions use whole sectors of memory.
const CROSSWISE_BLOCK: [i128; 2] = [8, 32];

impl<'p> Mapper<'_, 'p> {
    pub(super) fn as_stencil(&self, tile: &Tile<'p>, plain: &Mapping<'p>) -> Option<Mapping<'p>> {
        let trace = self.memory.trace;
        let (own, row) = (trace.loop_of(tile.inner)?, Atom::Counter(trace.loop_of(tile.loops[0])?));
        let is_inside = |id: &LoopId| {
            std::iter::successors(trace[*id].outer, |id| trace[*id].outer).contains(&own)
        };
        let windows = trace.loop_ids().filter(is_inside).collect_vec();
        let trips =
            |id: &LoopId| trace[*id].trips.as_ref()?.as_constant().filter(|it| *it <= TINY_TRIPS);
        windows.iter().all(|id| trips(id).is_some()).then_some(())?;
        let values = trace
            .accesses_of(tile.inner)
            .iter()
            .filter(|it| !it.expr.ty.is_pointer())
            .collect_vec();
        let repeats = |it: &&Access| {
            it.context
                .loops
                .iter()
                .filter(|id| windows.contains(id))
                .filter_map(trips)
                .product::<i128>()
        };
        let reads = || values.iter().filter(|it| !it.writes);
        let is_read_again = |read: &&Access| {
            reads().any(|other| is_in_next_row(&read.address, &other.address, &row))
                || windows.iter().any(|id| moves_by_rows(&read.address, &Atom::Counter(*id), &row))
        };
        let is_along_x = |it: &&Access| {
            super::step_of(it, &self.ids(&[tile.loops[1]])).is_some_and(|step| step.abs() <= 16)
        };
        (windows.is_empty() || values.iter().filter(|it| it.writes).all(is_along_x))
            .then_some(())?;
        let (rows, most) = if windows.is_empty() { SPELLED_OUT } else { WINDOW };
        (values.iter().map(repeats).sum::<i128>() <= most && reads().any(is_read_again))
            .then_some(())?;

        let mut mapping = self.tiled(plain, tile, [rows, 1], 1, LEAST_POINTS, Vec::new())?;
        let (kernel, shape) = (
            &mut mapping.kernel,
            Shape { axis: Some(Axis::Y), threads: 1, cells: (rows, "row"), tail: Tail::Apart },
        );
        let tiles = split(kernel, tile.loops[0].id, shape).tiles;
        if tile.loops[0].id == tile.outer.id {
            interchange(kernel, tile.inner.id, tiles);
        }
        bind(kernel, windows.iter().map(|id| (trace[*id].stmt.id, Binding::Unrolled)));
        Some(Mapping { recipe: Recipe::Stencil, batches_loads: windows.is_empty(), ..mapping })
    }

    /// Where one array is used along the rows and another along the columns, as in a transposition,
    /// the plain kernel runs in blocks of 8 by 32.
    pub(super) fn as_transposition(
        &self,
        tile: &Tile<'p>,
        plain: &Mapping<'p>,
    ) -> Option<Mapping<'p>> {
        let accesses = self.memory.trace.accesses_of(tile.inner);
        let sides = tile.loops.map(|it| self.ids(&[it]));
        let is_along = |it: &Access, side: usize| {
            let across = super::step_of(it, &sides[1 - side]);
            super::step_of(it, &sides[side]).is_some_and(|step| (1..=16).contains(&step.abs()))
                && across.is_none_or(|step| step.abs() >= 128)
        };
        let is_flat =
            accesses.iter().all(|it| it.context.loops.last() == self.ids(&[tile.inner]).first());
        (self.has_groups
            && is_flat
            && (0..2).all(|side| accesses.iter().any(|it| is_along(it, side))))
        .then_some(())?;
        let [width, height] = CROSSWISE_BLOCK;
        let needs: Vec<Poly> =
            vec![self.trips_of(tile.loops[0])? + -height, self.trips_of(tile.loops[1])? + -width];
        let description = format!("{}, in blocks of 8 by 32", plain.description);
        Mapping {
            recipe: Recipe::Stencil,
            group: Some(CROSSWISE_BLOCK),
            description,
            ..plain.clone()
        }
        .needing(needs)
    }
}

/// Whether `next` may be what `address` will be a row or two on. Rows that wrap around are unknown.
fn is_in_next_row(address: &Address, next: &Address, row: &Atom) -> bool {
    match (&address.root, &next.root, address.offset.linear_in(row)) {
        (root, same, Some((step, _))) if root == same => {
            let distance = &next.offset - &address.offset;
            let is_computed = |atom: &Atom| matches!(atom, Atom::Unknown(_) | Atom::Op(..));
            !distance.is_zero()
                && (distance == step || distance == &step * 2 || distance.atoms().any(is_computed))
        }
        (Root::Loaded { from, .. }, Root::Loaded { from: next, .. }, _) => {
            is_in_next_row(from, next, row)
        }
        _ => false,
    }
}

/// Whether a loop over a window may go through the same rows as the loop over rows does.
fn moves_by_rows(address: &Address, window: &Atom, row: &Atom) -> bool {
    let stride =
        |counter| address.offset.linear_in(counter).map(|it| it.0).filter(|it| !it.is_zero());
    let in_root = |counter: &&Atom| address.root.mentions(&|it| it == *counter);
    let hides_both = |atom: &Atom| {
        matches!(atom, Atom::Unknown(_))
            || [window, row].iter().all(|own| atom.mentions(&|it| it == *own))
    };
    stride(row).is_some_and(|it| Some(it) == stride(window))
        || [window, row].iter().all(in_root)
        || address.offset.atoms().any(hides_both)
}
