//! A rough count of a loop's operations, from which the runtime chooses the side that runs it.

use super::Assembler;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId, Trace};
use crate::ir::{ExprKind, Node, Stmt};
use crate::kernel::plan::Work;

/// What stands in for the trips of an inner and of an outermost loop that cannot be counted.
const INNER_TRIPS: i128 = 16;
const OUTER_TRIPS: i128 = 1 << 20;
/// A term of lower degree is kept if its constant loops make it this many times heavier.
const HEAVIER: i128 = 1024;
/// An element's copy to the device takes as long as the CPU needs for so many operations.
const OPERATIONS_PER_COPY: i128 = 32;

impl Assembler<'_, '_> {
    pub(super) fn work(&self) -> Work {
        let (memory, loops) = (self.lowerer.memory, &self.lowerer.memory.trace.loops);
        let (mut runs, mut all, mut has_unknown_trips) = (Vec::new(), Poly::default(), false);
        for each in loops {
            let most = each.trips.as_ref().and_then(|it| memory.with_bounds(|to| to.highest(it)));
            let most = most.filter(|most| most.weight() <= 4);
            has_unknown_trips |= most.is_none();
            let guess = if each.outer.is_some() { INNER_TRIPS } else { OUTER_TRIPS };
            let trips = leading_terms(&most.unwrap_or(Poly::constant(guess)));
            let times = each.outer.map_or(trips.clone(), |outer| &runs[outer.0 as usize] * &trips);
            all = &all + &(&times * operations_in(each.stmt));
            runs.push(times);
        }
        let leading = leading_terms(&all);
        let heaviest = leading.terms().map(|(_, factor)| factor).max().unwrap_or(0);
        let heavy = (&all - &leading).partition(|_, factor| factor / HEAVIER > heaviest).0;
        let is_one_pass = !has_unknown_trips
            && loops.iter().all(|it| operations_in(it.stmt) < OPERATIONS_PER_COPY)
            && only_streams(memory.trace);
        Work { operations: &leading + &heavy, has_unknown_trips, is_one_pass }
    }
}

/// Whether it stores, and each iteration in an element of its own.
fn only_streams(trace: &Trace) -> bool {
    let moves = |access: &Access| {
        let is_used = |&id| access.address.mentions(&|atom| *atom == Atom::Counter(id));
        access.context.loops.iter().all(is_used)
    };
    let is_store = |access: &&Access| access.writes;
    let has_store =
        |id| trace.accesses.iter().filter(is_store).any(|it| it.context.loops.contains(&id));
    trace.accesses.iter().filter(is_store).all(moves)
        && (0..trace.loops.len() as u32).map(LoopId).all(has_store)
}

fn leading_terms(poly: &Poly) -> Poly {
    poly.partition(|atoms, _| atoms.len() == poly.degree()).0
}

/// The arithmetic in one iteration of a loop, apart from its inner loops.
fn operations_in(stmt: &Stmt) -> i128 {
    let mut count = 0;
    Node::Stmt(stmt).walk(&mut |node| match node {
        Node::Expr(expr) => {
            count += match expr.kind {
                ExprKind::Call(..) => 20,
                ExprKind::Binary(..) | ExprKind::Update { .. } | ExprKind::Index(..) => 1,
                _ => 0,
            };
            true
        }
        Node::Stmt(inner) => inner.id == stmt.id || !inner.is_loop(),
    });
    count
}
