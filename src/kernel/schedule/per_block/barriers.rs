//! Decides where the threads of a block wait for one another.
//!
//! They do after every phase, unless the next follows at once and the two use different memory. They
//! also do before a phase that changes something which they all read outside the phases.

use itertools::{Itertools, iproduct};

use super::{BlockPlanner, Phase};
use crate::analysis::symbolic::{Access, Root};
use crate::ir::{Node, StmtKind};
use crate::kernel::memory::Requirements;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Buffer(usize),
    Work(Root),
}

/// A place, and whether it is written.
type Use = (Place, bool);

impl<'p> BlockPlanner<'_, 'p> {
    /// Returns what it takes for no other block to change what the threads' control flow depends on.
    pub(super) fn place_barriers(&self, phases: &mut [Phase<'p>]) -> Option<Requirements> {
        let (taken, overlaps) = (self.runs_in(phases), self.memory.possible_overlaps());
        let all = self.trace.accesses.iter().enumerate();
        let outside = all.filter(|(at, _)| !taken.iter().any(|run| run.contains(at)));
        let outside = outside.map(|(_, access)| access).collect_vec();
        let read_by_all = self.uses(outside.iter().copied());
        let uses = phases.iter().map(|phase| self.uses_of(phase)).collect_vec();
        let clash = |a: &[Use], b: &[Use]| iproduct!(a, b).any(|(a, b)| meet(a, b, &overlaps));
        for sequence in self.sequences(phases) {
            phases[sequence[0]].waits_before =
                sequence.iter().any(|at| clash(&uses[*at], &read_by_all));
            let mut pending = Vec::new();
            for (&last, &next) in sequence.iter().tuple_windows() {
                pending.push(last);
                let must_wait = pending.iter().any(|&at| {
                    (phases[at].is_shared() || phases[next].is_shared())
                        && clash(&uses[at], &uses[next])
                });
                phases[last].waits_after = must_wait;
                pending.retain(|_| !must_wait);
            }
        }
        let steering = self.steering(phases);
        let steers = |it: &Access| steering.as_ref().is_none_or(|all| all.contains(&it.expr.id));
        let read_by_all = self.uses(outside.into_iter().filter(|it| steers(it)));
        let matters = |at: usize| {
            self.memory.buffers[at].copy.is_none()
                && clash(&[(Place::Buffer(at), true)], &read_by_all)
        };
        self.memory.prove_parallel_among(&matters, &|it| it.writes || steers(it))
    }

    /// The positions of the phases, grouped where they follow one another directly.
    fn sequences(&self, phases: &[Phase]) -> Vec<Vec<usize>> {
        let mut sequences: Vec<Vec<usize>> = Vec::new();
        for code in self.memory.nest.all_code() {
            Node::Stmt(code).each_stmt(|stmt| {
                let StmtKind::Block(stmts) = &stmt.kind else { return };
                let found =
                    stmts.iter().map(|it| phases.iter().position(|own| own.stmt.id == it.id));
                let found = found.collect_vec();
                let runs = found.split(Option::is_none).filter(|run| !run.is_empty());
                sequences.extend(runs.map(|run| run.iter().flatten().copied().collect()));
            });
        }
        let alone = (0..phases.len()).filter(|at| !sequences.iter().flatten().contains(at));
        [alone.map(|at| vec![at]).collect(), sequences].concat()
    }

    fn uses_of(&self, phase: &Phase) -> Vec<Use> {
        let initialised = self.initialised_in(Node::Stmt(phase.stmt)).into_iter();
        let mut uses = self.uses(self.accesses(phase.stmt));
        uses.extend(initialised.map(|root| (Place::Work(root), true)));
        uses
    }

    fn uses<'a>(&self, accesses: impl Iterator<Item = &'a Access<'a>>) -> Vec<Use> {
        let place = |access: &Access| match self.shared_buffer(access) {
            Some(buffer) => Place::Buffer(buffer),
            None => Place::Work(access.address.root.clone()),
        };
        let changing = accesses.filter(|access| !access.stable && self.is_common(access));
        changing.map(|access| (place(access), access.writes)).unique().collect()
    }
}

fn meet((a, writes_a): &Use, (b, writes_b): &Use, overlaps: &[(usize, usize)]) -> bool {
    let overlap = matches!((a, b), (Place::Buffer(a), Place::Buffer(b)) if overlaps.contains(&(*a.min(b), *a.max(b))));
    (*writes_a || *writes_b) && (a == b || overlap)
}
