//! Gives each thread of a stencil several rows, so that what neighbouring rows both read is loaded once.
//!
//! The recipe: split the loop over rows, move the loop over columns outside a tile's rows, and unroll.

use super::cost::Faster;
use super::cost::device::{NEAR_BYTES, POINTS_TO_FILL};
use super::tiles::Tile;
use super::windows::MOST_ACCESSES;
use super::{Mapper, Mapping, Recipe};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, Address, LoopId, Root};
use crate::ir::Stmt;
use crate::kernel::ir::Axis;
use crate::passes::device::split::{Shape, Tail, interchange, split};

/// The rows of a thread, and the most accesses of a point for which they still pay. A stencil that
/// loops over a window has more to share.
const SPELLED_OUT: (i128, i128) = (4, 32);
const WINDOWS: [(i128, i128); 3] =
    [(8, MOST_ACCESSES), (4, 3 * MOST_ACCESSES), (2, 6 * MOST_ACCESSES)];
/// The width and height of a block in which both directions use whole sectors of memory.
const CROSSWISE_BLOCK: [i128; 2] = [8, 32];

impl<'p> Mapper<'_, 'p> {
    pub(super) fn as_stencil(&self, tile: &Tile<'p>, plain: &Mapping<'p>) -> Option<Mapping<'p>> {
        let row = self.memory.trace.loop_of(tile.loops[0])?;
        let (window, values) = (self.window_in(tile.inner)?, self.values_of(tile.inner));
        let reads = || values.iter().filter(|it| !it.writes);
        let is_read_again = |read: &&Access| {
            reads().any(|other| is_in_next_row(&read.address, &other.address, &Atom::Counter(row)))
                || window.loops.iter().any(|it| self.moves_alike(&read.address, it.0, row))
        };
        let is_spelled_out = window.loops.is_empty();
        let accesses = window.accesses(&values);
        let sizes = if is_spelled_out {
            &[SPELLED_OUT][..]
        } else if window.is_constant() {
            &WINDOWS
        } else {
            &WINDOWS[..1]
        };
        let pays = (is_spelled_out || self.writes_along(tile.loops[1], &values))
            && reads().any(is_read_again);
        let &(rows, _) = sizes.iter().find(|it| pays && accesses <= it.1)?;

        let mut mapping =
            self.tiled(plain, tile, [rows, 1], 1, POINTS_TO_FILL / 2, window.needs())?;
        let shape =
            Shape { axis: Some(Axis::Y), threads: 1, cells: (rows, "row"), tail: Tail::Apart };
        let rows = split(&mut mapping.kernel, tile.loops[0].id, shape);
        if tile.loops[0].id == tile.outer.id {
            interchange(&mut mapping.kernel, tile.inner.id, rows.tiles);
        }
        self.unroll_window(&mut mapping.kernel, &rows, &window, [tile.inner, tile.loops[0]]);
        Some(Mapping {
            recipe: Recipe::Stencil,
            batches_loads: is_spelled_out,
            faster: Faster::Likely,
            ..mapping
        })
    }

    /// What a point reads and writes, apart from pointers and the thread's own memory.
    pub(super) fn values_of(&self, point: &Stmt) -> Vec<&Access<'p>> {
        let is_value = |it: &&Access| {
            !it.expr.ty.is_pointer() && self.memory.buffer_of(&it.address.root).is_some()
        };
        self.memory.trace.accesses_of(point).iter().filter(is_value).collect()
    }

    pub(super) fn writes_along(&self, columns: &Stmt, values: &[&Access]) -> bool {
        let is_near = |it: &&Access| {
            super::step_of(it, &self.ids(&[columns])).is_some_and(|it| it.abs() <= NEAR_BYTES)
        };
        values.iter().filter(|it| it.writes).all(is_near)
    }

    /// Whether the loop `window` may go through the same rows as the loop over rows does.
    pub(super) fn moves_alike(&self, address: &Address, window: LoopId, row: LoopId) -> bool {
        let stride = |id| {
            address.offset.linear_in(&Atom::Counter(id)).map(|it| it.0).filter(|it| !it.is_zero())
        };
        let in_root = |id: &LoopId| address.root.mentions(&|it| self.follows(it, *id));
        // An unknown that follows neither may be a step from a table.
        let hides_both = |atom: &Atom| match [window, row].map(|id| self.follows(atom, id)) {
            [false, false] => matches!(atom, Atom::Unknown(_)),
            [by_window, by_row] => by_window && by_row,
        };
        let starts_at_row = |(atoms, factor): (&[Atom], i128)| {
            let (start, pitch): (Vec<_>, Vec<_>) =
                atoms.iter().cloned().partition(|it| self.follows(it, row));
            let pitch = Poly::from_terms([(pitch, factor)]);
            start.len() == 1 && stride(window).is_some_and(|it| it == pitch || it == -&pitch)
        };
        stride(row).is_some_and(|it| Some(it) == stride(window))
            || address.offset.terms().any(starts_at_row)
            || [window, row].iter().all(in_root)
            || address.offset.atoms().any(hides_both)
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
            super::step_of(it, &sides[side])
                .is_some_and(|step| (1..=NEAR_BYTES).contains(&step.abs()))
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
            faster: Faster::Likely,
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
