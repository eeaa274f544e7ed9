//! Sums up the accesses through one root as a few ranges that can be computed beforehand.

use super::bounds::Bounds;
use super::poly::{Atom, Poly};
use super::symbolic::{Access, Context};

/// The most dimensions that a range has, beside its run of bytes.
const MAX_DIMS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Read,
    /// May write, and may read.
    Write,
    /// Surely writes every byte.
    Overwrite,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Usage {
    pub mode: Mode,
    /// `None` if it may be anywhere in the allocation.
    pub range: Option<Range>,
}

/// `bytes` from `offset` on, repeated along each dimension. It is empty if any count is below 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub offset: Poly,
    pub bytes: Poly,
    /// Innermost first.
    pub dims: Vec<Dim>,
    /// It is also empty if any of these is below 1.
    pub requires: Vec<Poly>,
    /// Unless it is empty, its first and last bytes are used.
    pub sure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dim {
    pub count: Poly,
    /// In bytes, of any sign.
    pub pitch: Poly,
}

/// What `accesses`, which share a root and come in order of execution, need of that memory.
/// A read of what was surely written before it needs nothing.
pub fn usages(accesses: &[&Access], bounds: &Bounds) -> Vec<Usage> {
    let mut usages: Vec<Usage> = Vec::new();
    for piece in pieces(accesses, bounds) {
        let exact = exact_range(&piece.offset, &piece.bytes, &piece.context, bounds);
        let overwrites = piece.writes && exact.as_ref().is_some_and(|range| range.sure);
        let mode = match (piece.writes, overwrites) {
            (false, _) => Mode::Read,
            (true, false) => Mode::Write,
            (true, true) => Mode::Overwrite,
        };
        let usage =
            Usage { mode, range: exact.or_else(|| hull(&piece.offset, &piece.bytes, bounds)) };
        if !usages.iter_mut().any(|other| other.absorb(&usage)) {
            usages.push(usage);
        }
    }
    if usages.contains(&Usage { mode: Mode::Write, range: None }) {
        usages.retain(|usage| {
            usage.range.as_ref().map_or(usage.mode == Mode::Write, |range| range.sure)
        });
    }
    usages
}

/// The bytes at `offset` over all iterations of the loops around them.
pub fn range_of(offset: &Poly, bytes: &Poly, context: &Context, bounds: &Bounds) -> Option<Range> {
    exact_range(offset, bytes, context, bounds).or_else(|| hull(offset, bytes, bounds))
}

/// Neighbouring accesses of one iteration, such as the fields of a struct.
struct Piece {
    offset: Poly,
    bytes: Poly,
    writes: bool,
    context: Context,
}

fn pieces(accesses: &[&Access], bounds: &Bounds) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    for access in accesses {
        let (offset, bytes) = (access.address.offset.clone(), access.bytes.clone());
        let mut context = access.context.clone();
        context.loops.retain(|id| (bounds.is_free)(&Atom::Counter(*id)));
        let new = Piece { offset, bytes, writes: access.writes, context };
        let is_definite = access.exact && access.address.root.is_definite();
        if !(is_definite && pieces.iter().any(|earlier| earlier.covers(&new))) {
            pieces.push(new);
            join_last(&mut pieces);
        }
    }
    pieces
}

fn join_last(pieces: &mut Vec<Piece>) {
    while let Some((last, before)) = pieces.split_last_mut() {
        let Some(at) = before.iter().position(|earlier| last.join(earlier)) else { return };
        pieces.remove(at);
    }
}

impl Piece {
    /// This piece's and the other's intervals, from this one's start.
    fn intervals(&self, other: &Piece) -> Option<(i128, std::ops::Range<i128>)> {
        let start = (&other.offset - &self.offset).as_constant()?;
        Some((self.bytes.as_constant()?, start..start + other.bytes.as_constant()?))
    }

    fn covers(&self, later: &Piece) -> bool {
        self.writes
            && self.context.sure
            && later.context.loops.starts_with(&self.context.loops)
            && self
                .intervals(later)
                .is_some_and(|(end, inner)| inner.start >= 0 && inner.end <= end)
    }

    fn join(&mut self, other: &Piece) -> bool {
        let key = |piece: &Piece| (piece.writes, piece.context.sure, piece.context.loops.clone());
        match self.intervals(other) {
            Some((end, next)) if key(self) == key(other) && next.start <= end && next.end >= 0 => {
                self.offset = &self.offset + next.start.min(0);
                self.bytes = Poly::constant(next.end.max(end) - next.start.min(0));
                true
            }
            _ => false,
        }
    }
}

fn exact_range(offset: &Poly, bytes: &Poly, context: &Context, bounds: &Bounds) -> Option<Range> {
    let (offset, bytes, sure) = (offset.clone(), bytes.clone(), context.sure);
    let mut range = Range { offset, bytes, dims: Vec::new(), requires: Vec::new(), sure };
    for &id in context.loops.iter().rev().filter(|id| (bounds.is_free)(&Atom::Counter(**id))) {
        let (pitch, rest) = range.offset.linear_in(&Atom::Counter(id))?;
        range.offset = rest;
        match bounds.trace[id].trips.clone().filter(|trips| bounds.is_fixed(trips)) {
            Some(count) if pitch.is_zero() => range.requires.push(count),
            Some(count) => range.dims.push(Dim { count, pitch }),
            None if pitch.is_zero() => range.sure = false,
            None => return None,
        }
    }
    range.simplify();
    let pitches = range.dims.iter().map(|dim| &dim.pitch);
    let is_fixed = pitches.chain([&range.offset, &range.bytes]).all(|part| bounds.is_fixed(part));
    (is_fixed && range.dims.len() <= MAX_DIMS).then_some(range)
}

fn hull(offset: &Poly, bytes: &Poly, bounds: &Bounds) -> Option<Range> {
    let low = bounds.lowest(offset)?;
    let bytes = &bounds.highest(&(offset + bytes))? - &low;
    Some(Range::span(low, bytes, false))
}

impl Range {
    pub fn span(offset: Poly, bytes: Poly, sure: bool) -> Range {
        Range { offset, bytes, dims: Vec::new(), requires: Vec::new(), sure }
    }

    /// Folds dimensions that leave no gaps into the run of bytes, or into one another.
    fn simplify(&mut self) {
        for dim in &mut self.dims {
            if dim.pitch.terms().all(|(_, factor)| factor < 0) {
                self.offset = &self.offset + &(&dim.pitch * &(&dim.count + -1));
                dim.pitch = -&dim.pitch;
            }
        }
        let counts: Vec<Poly> = self.dims.iter().map(|dim| dim.count.clone()).collect();
        let is_size = self.bytes.as_constant().is_some();
        let mut folded = Vec::new();
        while let Some(at) = self.dims.iter().position(|dim| self.leaves_no_gap(dim)) {
            let dim = self.dims.remove(at);
            let overlaps = dim.pitch != self.bytes;
            self.bytes = &self.bytes + &(&dim.pitch * &(&dim.count + -1));
            folded.push((dim.count, overlaps));
        }
        // A product of two counts is positive also when both are negative.
        let shows_emptiness = is_size && matches!(folded[..], [(_, false)]);
        if !shows_emptiness {
            self.requires.extend(folded.iter().map(|(count, _)| count.clone()));
        }
        self.fold_dims();
        let is_shown = |count: &Poly| {
            self.dims.iter().any(|dim| dim.count == *count)
                || (shows_emptiness && folded[0].0 == *count)
        };
        let mut requires: Vec<Poly> =
            self.requires.iter().chain(&counts).filter(|count| !is_shown(count)).cloned().collect();
        requires.retain(|count| count.as_constant().is_none_or(|count| count < 1));
        requires.sort();
        requires.dedup();
        self.requires = requires;
    }

    fn leaves_no_gap(&self, dim: &Dim) -> bool {
        let overlap = (&self.bytes - &dim.pitch).as_constant();
        overlap == Some(0) || (overlap > Some(0) && dim.pitch.as_constant().is_some())
    }

    fn fold_dims(&mut self) {
        let pairs = |dims: &[Dim]| itertools::iproduct!(0..dims.len(), 0..dims.len());
        let continues = |inner: &Dim, outer: &Dim| &inner.count * &inner.pitch == outer.pitch;
        while let Some((inner, outer)) =
            pairs(&self.dims).find(|&(a, b)| a != b && continues(&self.dims[a], &self.dims[b]))
        {
            self.dims[inner].count = &self.dims[inner].count * &self.dims[outer].count;
            self.dims.remove(outer);
        }
    }
}

impl Usage {
    /// Widens this usage to hold `other`, if that loses little.
    fn absorb(&mut self, other: &Usage) -> bool {
        let (Some(mine), Some(theirs)) = (&mut self.range, &other.range) else {
            return self == other;
        };
        let same_shape = (&mine.dims, &mine.requires, mine.sure)
            == (&theirs.dims, &theirs.requires, theirs.sure);
        let shift = (&theirs.offset - &mine.offset).as_constant();
        let (Some(shift), true) = (shift, same_shape && mine.bytes == theirs.bytes) else {
            return false;
        };
        if shift == 0 && self.mode != other.mode {
            self.mode = Mode::Write;
            return true;
        }
        // A run whose length is not constant may be empty, and must stay so.
        let length = mine.bytes.as_constant().filter(|_| self.mode != Mode::Overwrite);
        let is_near = shift == 0
            || length.is_some_and(|length| length > 0 && shift.abs() <= length.max(64) * 4);
        if self.mode == other.mode && is_near {
            mine.offset = &mine.offset + shift.min(0);
            mine.bytes = &mine.bytes + shift.abs();
        }
        self.mode == other.mode && is_near
    }
}
