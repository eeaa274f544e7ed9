//! Bounds accesses that fill no rectangle, such as a triangle of a matrix, by the block around them.
//!
//! One span from the first to the last of them would hold the rest of every row, and would need
//! a minimum and a maximum for each sign that the row length may have.

use super::request::{Request, Shape, is_positive};
use crate::analysis::bounds::Bounds;
use crate::analysis::footprint::Dim;
use crate::analysis::library::Mode;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Access, Root};

/// The bytes `base + pitch * row + column`, for rows and columns between two limits each.
pub(super) struct Block {
    mode: Mode,
    base: Poly,
    pitch: Poly,
    rows: [Poly; 2],
    /// The second is just past the end.
    columns: [Poly; 2],
}

impl Block {
    pub fn around(access: &Access, bounds: &Bounds) -> Option<Block> {
        let offset = &access.address.offset;
        let (varying, base) =
            offset.partition(|atoms, _| atoms.iter().any(|it| it.mentions(bounds.is_free)));
        let free = varying.atoms().filter(|atom| atom.mentions(bounds.is_free));
        let factors = free.filter_map(|atom| Some(varying.linear_in(atom)?.0));
        let pitch =
            factors.max_by_key(Poly::degree).filter(|it| it.degree() > 0 && bounds.is_fixed(it))?;
        let pitch = if pitch.terms().all(|(_, factor)| factor < 0) { -&pitch } else { pitch };
        // The diagonal's pitch is a row and a column.
        let pitch = &pitch + -pitch.constant_term();
        let (row, column) = varying.long_division(&pitch);
        let rows = [bounds.lowest(&row)?, bounds.highest(&row)?];
        let columns = [bounds.lowest(&column)?, bounds.highest(&(&column + &access.bytes))?];
        let mode = if access.writes { Mode::Write } else { Mode::Read };
        Some(Block { mode, base, pitch, rows, columns })
    }

    /// Grows to hold `other`, if their limits can be compared.
    pub fn absorb(&mut self, other: &Block) -> bool {
        let is_kin = (&self.base, &self.pitch) == (&other.base, &other.pitch);
        let both = union(&self.rows, &other.rows).zip(union(&self.columns, &other.columns));
        let Some((rows, columns)) = both.filter(|_| is_kin) else { return false };
        (self.rows, self.columns, self.mode) = (rows, columns, self.mode.max(other.mode));
        true
    }

    pub fn request(self, root: &Root) -> Request {
        let Block { mode, base, pitch, rows: [top, bottom], columns: [left, right] } = self;
        let offset = &(&base + &(&pitch * &top)) + &left;
        let dims = vec![Dim { count: &(&bottom - &top) + 1, pitch }];
        let shape = Some(Shape { offset, bytes: &right - &left, dims });
        Request { mode, root: root.clone(), shape, guards: Vec::new() }
    }
}

fn union(first: &[Poly; 2], second: &[Poly; 2]) -> Option<[Poly; 2]> {
    let ordered = |end: usize| {
        let mut orders = [[first, second], [second, first]].into_iter();
        orders.find(|[low, high]| is_positive(&(&(&high[end] - &low[end]) + 1)))
    };
    Some([ordered(0)?[0][0].clone(), ordered(1)?[1][1].clone()])
}
