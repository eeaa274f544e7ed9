//! Ranges in the shapes that the runtime's calls take, and which calls make others needless.

use crate::analysis::effects::Effects;
use crate::analysis::facts::Facts;
use crate::analysis::footprint::{self, Dim, Range};
use crate::analysis::library::Mode;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::Root;

use super::Action;

/// Runs that start closer than this are moved with the gaps between them.
const SMALL_PITCH: i128 = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Request {
    pub mode: Mode,
    pub root: Root,
    /// `None` for the whole allocation.
    pub shape: Option<Shape>,
    /// It holds only if all of these are positive.
    pub guards: Vec<Poly>,
}

/// In bytes from the root.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    pub offset: Poly,
    pub bytes: Poly,
    /// Its rows, and then the planes of those.
    pub dims: Vec<Dim>,
}

/// What has been announced since the last launch, on every path to some point.
#[derive(Clone, Default)]
pub(super) struct Announced {
    pub requests: Vec<Request>,
    pub actions: Vec<Action>,
}

impl Request {
    pub fn whole(mode: Mode, root: Root) -> Self {
        Request { mode: mode.min(Mode::Write), root, shape: None, guards: Vec::new() }
    }

    pub fn new(root: Root, usage: footprint::Usage) -> Self {
        let mode = match usage.mode {
            footprint::Mode::Read => Mode::Read,
            footprint::Mode::Write => Mode::Write,
            footprint::Mode::Overwrite => Mode::Overwrite,
        };
        let Some(range) = usage.range else { return Request::whole(mode, root) };
        let Some((shape, is_exact)) = Shape::around(&range) else {
            return Request::whole(mode, root);
        };
        let mut request = Request { mode, root, shape: Some(shape), guards: range.requires };
        if mode != Mode::Overwrite || !is_exact {
            request.keep_contents();
        }
        request
    }

    /// Gives up overwriting. Then no harm is done if the range is never used, so it needs no guard.
    pub fn keep_contents(&mut self) {
        self.mode = self.mode.min(Mode::Write);
        self.guards.clear();
    }

    pub fn covers(&self, other: &Request) -> bool {
        let holds = match (&self.shape, &other.shape) {
            (Some(mine), Some(theirs)) => mine.contains(theirs),
            (mine, _) => mine.is_none(),
        };
        holds
            && self.root == other.root
            && (self.mode != Mode::Read || other.mode == Mode::Read)
            && self.guards.iter().all(|guard| other.guards.contains(guard))
    }

    pub fn polys(&self) -> impl Iterator<Item = &Poly> {
        let shape = self.shape.iter().flat_map(|shape| {
            let dims = shape.dims.iter().flat_map(|dim| [&dim.count, &dim.pitch]);
            [&shape.offset, &shape.bytes].into_iter().chain(dims)
        });
        self.guards.iter().chain(shape)
    }

    pub fn has_extremes(&self) -> bool {
        let is_extreme = |atom: &Atom| matches!(atom, Atom::Op(Op::Min | Op::Max, ..));
        self.polys().any(|poly| poly.mentions(&is_extreme))
    }

    fn survives(&self, facts: &Facts, effects: &Effects) -> bool {
        let changes =
            |var| effects.assigned.contains(&var) || effects.may_write_through_pointer(facts, var);
        let root_stays = match self.root {
            Root::Object(_) => true,
            Root::Pointer(var) => !changes(var),
            Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => false,
        };
        let may_change = |atom: &Atom| match atom {
            Atom::Var(var) => changes(*var),
            Atom::Constant(..)
            | Atom::Given(_)
            | Atom::Base(_)
            | Atom::Load(..)
            | Atom::Op(..)
            | Atom::Thread
            | Atom::Counter(_)
            | Atom::Unknown(_) => !matches!(atom, Atom::Constant(..) | Atom::Op(..)),
        };
        root_stays && !self.polys().any(|poly| poly.mentions(&may_change))
    }
}

impl Shape {
    /// A shape that holds `range`, and whether it holds nothing else.
    fn around(range: &Range) -> Option<(Shape, bool)> {
        let (offset, bytes) = (range.offset.clone(), range.bytes.clone());
        let joined = match &range.dims[..] {
            [] | [_] => None,
            [rows, planes] => rows_across(rows, planes),
            _ => return None,
        };
        let is_exact = joined.is_none();
        let shape = Shape { offset, bytes, dims: joined.map_or(range.dims.clone(), |it| vec![it]) };
        Some(shape.without_small_gaps().map_or((shape, is_exact), |filled| (filled, false)))
    }

    fn without_small_gaps(&self) -> Option<Shape> {
        let [rows] = &self.dims[..] else { return None };
        let pitch = rows.pitch.as_constant().filter(|pitch| (1..=SMALL_PITCH).contains(pitch))?;
        let (lead, bytes) =
            (self.offset.constant_term().rem_euclid(pitch), self.bytes.as_constant()?);
        // Whole elements are easier to read than a span from one member to another.
        let (lead, last) = if lead + bytes <= pitch { (lead, pitch) } else { (0, bytes) };
        let bytes = &(&(&rows.count + -1) * pitch) + last;
        Some(Shape { offset: &self.offset + -lead, bytes, dims: Vec::new() })
    }

    fn contains(&self, other: &Shape) -> bool {
        let end = |shape: &Shape| &shape.offset + &shape.bytes;
        let is_ordered = |low: &Poly, high: &Poly| is_positive(&(&(high - low) + 1));
        self.dims == other.dims
            && is_ordered(&self.offset, &other.offset)
            && is_ordered(&end(other), &end(self))
    }
}

/// One dimension for the rows of all planes, and for those that lie between the planes.
fn rows_across(rows: &Dim, planes: &Dim) -> Option<Dim> {
    let per_plane = planes.pitch.divided_by(&rows.pitch)?;
    let between = (&per_plane - &rows.count).as_constant();
    let count = &(&(&planes.count + -1) * &per_plane) + &rows.count;
    let planes_ascend = between >= Some(0) || is_positive(&per_plane.with_constants_folded());
    planes_ascend.then(|| Dim { count, pitch: rows.pitch.clone() })
}

impl Announced {
    pub fn covers(&self, request: &Request) -> bool {
        self.covers_action(&Action::Anything(request.mode.min(Mode::Write)))
            || self.requests.iter().any(|earlier| earlier.covers(request))
    }

    pub fn covers_action(&self, action: &Action) -> bool {
        self.actions.iter().any(|earlier| match (earlier, action) {
            (
                Action::Unseen | Action::Anything(Mode::Write),
                Action::Anything(_) | Action::Held,
            ) => true,
            _ => earlier == action,
        })
    }

    /// Drops what names other memory once code with these effects has run.
    pub fn outlive(&mut self, facts: &Facts, effects: &Effects) {
        self.requests.retain(|request| request.survives(facts, effects));
    }
}

/// A named count is taken to stay positive, whatever `-D` makes of it.
pub(super) fn is_positive(poly: &Poly) -> bool {
    let is_count = |atom: &Atom| matches!(atom, Atom::Constant(_, 1..));
    let least: i128 = poly.terms().map(|(_, factor)| factor).fold(0, i128::saturating_add);
    let grows = |(atoms, factor): (&[Atom], i128)| {
        atoms.is_empty() || (factor > 0 && atoms.iter().all(is_count))
    };
    least > 0 && poly.terms().all(grows)
}
