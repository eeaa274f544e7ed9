//! A rough count of a loop's operations, from which the runtime chooses the side that runs it.

use rustc_hash::FxHashMap;

use super::Assembler;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, Loop, LoopId, Trace};
use crate::ir::{ExprKind, Node, Stmt};
use crate::kernel::plan::Work;
use crate::kernel::schedule::Mapping;

/// What stands in for the trips of an inner and of an outermost loop that cannot be counted.
const INNER_TRIPS: i128 = 16;
const OUTER_TRIPS: i128 = 1 << 20;
/// A term of lower degree is kept if its constant loops make it this many times heavier.
const HEAVIER: i128 = 1024;
/// An element's copy to the device takes as long as the CPU needs for so many operations.
const OPERATIONS_PER_COPY: i128 = 32;

impl Assembler<'_, '_> {
    pub(super) fn work(&self) -> Work {
        let trace = self.lowerer.memory.trace;
        let has_unknown_trips = trace.loops.iter().any(|it| self.most_trips(it).is_none());
        let is_one_pass = !has_unknown_trips
            && trace.loops.iter().all(|it| operations_in(it.stmt) < OPERATIONS_PER_COPY)
            && only_streams(trace);
        let operations = self.operations(&|_| false, &|it| operations_in(it.stmt));
        Work { operations, of_thread: None, has_unknown_trips, is_one_pass }
    }

    /// What one thread has to do in all of these kernels.
    pub(super) fn work_of_thread(&self, mappings: &[Mapping]) -> Poly {
        let of_kernel = |mapping: &Mapping| {
            let mut kept = FxHashMap::default();
            Node::Stmt(&mapping.kernel.code).each_stmt(|it| _ = kept.insert(it.id, it));
            let is_spread = |it: &Loop| mapping.axes.contains_key(&it.stmt.id);
            self.operations(&is_spread, &|it| {
                kept.get(&it.stmt.id).map_or(0, |it| operations_in(it))
            })
        };
        mappings.iter().fold(Poly::constant(1), |all, it| &all + &of_kernel(it))
    }

    fn most_trips(&self, each: &Loop) -> Option<Poly> {
        let most = self.lowerer.memory.with_bounds(|to| to.highest(each.trips.as_ref()?));
        most.filter(|most| most.weight() <= 4)
    }

    fn operations(
        &self,
        runs_once: &dyn Fn(&Loop) -> bool,
        of_iteration: &dyn Fn(&Loop) -> i128,
    ) -> Poly {
        let (mut runs, mut all) = (Vec::new(), Poly::default());
        for each in &self.lowerer.memory.trace.loops {
            let guess = if each.outer.is_some() { INNER_TRIPS } else { OUTER_TRIPS };
            let most =
                if runs_once(each) { Some(Poly::constant(1)) } else { self.most_trips(each) };
            let trips = leading_terms(&most.unwrap_or(Poly::constant(guess)));
            let times = each.outer.map_or(trips.clone(), |outer| &runs[outer.0 as usize] * &trips);
            all = &all + &(&times * of_iteration(each));
            runs.push(times);
        }
        let leading = leading_terms(&all);
        let heaviest = leading.terms().map(|(_, factor)| factor).max().unwrap_or(0);
        &leading + &(&all - &leading).partition(|_, factor| factor / HEAVIER > heaviest).0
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
                // The rows of a declared array cost nothing once a compiler has reduced their strength.
                ExprKind::Index(..) => i128::from(!expr.ty.is_array()),
                ExprKind::Binary(..) | ExprKind::Update { .. } => 1,
                _ => 0,
            };
            true
        }
        Node::Stmt(inner) => inner.id == stmt.id || !inner.is_loop(),
    });
    count
}
