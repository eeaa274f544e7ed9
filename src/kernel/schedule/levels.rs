//! Finds the levels of a nest that can be spread, and picks three where there are more.

use super::cost::Faster;
use super::{Level, Mapper, Mapping, Recipe, Sums, step_of};
use crate::analysis::canonical::Canonical;
use crate::analysis::symbolic::LoopId;
use crate::ir::Stmt;
use crate::kernel::ir::Axis;
use crate::kernel::memory::Requirements;

const AXES: usize = 3;
/// A nest is searched no deeper.
const MOST_LEVELS: usize = 6;
/// A loop over a vector in space is never spread.
const COMPONENTS: i128 = 3;

impl<'p> Mapper<'_, 'p> {
    /// The directive's own loops, which need no proof.
    pub(super) fn declared_levels(&self) -> Vec<Level<'p>> {
        let level = |stmt| Level { loops: vec![stmt], singles: Vec::new(), is_conditional: false };
        self.nest.loops.iter().map(|(stmt, _)| level(*stmt)).collect()
    }

    /// Of more than three, the first and the last two are taken if the last walks through memory.
    /// That suits loops that are tiled by hand, whose first levels are short.
    pub(super) fn levels(&self) -> (Vec<Level<'p>>, Requirements) {
        let first_three = self.search(AXES, &[]);
        let last = first_three.0.last().map_or(&[][..], |level| &level.loops);
        let is_deeper = self.nest.loops.len() > AXES || !self.inner_loops(last).is_empty();
        if first_three.0.len() < AXES || !is_deeper {
            return first_three;
        }
        let (all, _) = self.search(MOST_LEVELS, &[]);
        let nearest = (0..all.len()).max_by_key(|at| self.nearness(&all[*at]));
        let Some(last) = nearest.filter(|at| *at >= AXES) else { return first_three };
        let skipped: Vec<_> = all[1..last - 1].iter().map(|level| level.loops[0]).collect();
        let chosen = self.search(AXES, &skipped);
        let reaches_last = chosen.0.iter().any(|level| level.loops[0].id == all[last].loops[0].id);
        if reaches_last && chosen.0.len() == AXES { chosen } else { first_three }
    }

    pub(super) fn all_levels(&self) -> (Vec<Level<'p>>, Requirements) {
        self.search(MOST_LEVELS, &[])
    }

    /// Short loops over the elements of a small matrix are spread after all, and so is one over a record
    /// that stands in a loop whose length the data decides.
    pub(super) fn with_tiny_levels(
        &self,
        levels: &[Level],
        plain: &Mapping<'p>,
    ) -> Option<Mapping<'p>> {
        let finer = Mapper { tiny_trips: COMPONENTS, changing: self.changing.clone(), ..*self };
        let is_open = self.has_groups && levels.len() == 1 && self.memory.scratch.is_empty();
        let (all, proof) = is_open.then(|| finer.search(AXES, &[]))?;
        let last = self.ids(&all[1..].last()?.loops);
        let is_repeated = |id: &LoopId| self.loops_around(*id).count() >= AXES - 1;
        // A block shares a loop of known length better.
        let is_ragged = |id: LoopId| {
            let trips = self.memory.trace[id].trips.as_ref();
            all.iter().any(|it| self.ids(&it.loops).contains(&id))
                || trips.and_then(|trips| self.memory.with_bounds(|it| it.highest(trips))).is_none()
        };
        let mut around = last.iter().flat_map(|id| self.loops_around(*id));
        (last.iter().any(is_repeated) && around.all(is_ragged)).then_some(())?;
        let mut stores =
            self.memory.buffers.iter().flat_map(|it| &it.accesses).filter(|it| it.writes);
        let is_dense = stores
            .all(|it| step_of(it, &last).is_some_and(|step| Some(step) == it.bytes.as_constant()));
        // Any tuned kernel has the test that the arrays lie apart, and this one may need no more.
        let is_proven = proof.conditions.is_empty()
            && proof.no_alias_or_rows.is_empty()
            && proof.no_alias_or_same.iter().all(|(a, b)| a != b);
        (is_dense && is_proven && !self.merges).then_some(())?;
        let mapping =
            self.assign_axes(&all, &[Axis::X, Axis::Y, Axis::Z], plain.requirements.clone());
        Some(Mapping { recipe: Recipe::TinyLevels, faster: Faster::Likely, ..mapping.bound() })
    }

    fn search(&self, most: usize, skipped: &[&Stmt]) -> (Vec<Level<'p>>, Requirements) {
        let is_skipped = |loops: &[&Stmt]| skipped.iter().any(|stmt| stmt.id == loops[0].id);
        let (mut levels, mut requirements) = (self.declared_levels(), Requirements::default());
        levels.retain(|level| !is_skipped(&level.loops));
        levels.truncate(most);
        let mut candidates = self.loops_in(self.nest.body());
        while !candidates.is_empty() && levels.len() < most {
            let mut sets =
                self.candidate_sets(&candidates).into_iter().filter(|set| !is_skipped(set));
            let found =
                sets.find_map(|set| Some((self.prove(&set, &levels, &Sums::default())?, set)));
            if let Some(((singles, proof), loops)) = found {
                // The proof took the levels above as independent, so it falls with theirs.
                let is_conditional = !(proof.is_empty() && requirements.is_empty());
                candidates = loops.clone();
                levels.push(Level { loops, singles, is_conditional });
                requirements.extend(proof);
            }
            candidates = self.inner_loops(&candidates);
        }
        (levels, requirements)
    }

    /// Loops at one depth, and then those of them that are innermost with what lies in the others.
    fn candidate_sets(&self, loops: &[&'p Stmt]) -> Vec<Vec<&'p Stmt>> {
        let inner: Vec<_> = loops.iter().map(|stmt| self.inner_loops(&[stmt])).collect();
        let is_mixed = inner.iter().any(Vec::is_empty) && !inner.iter().all(Vec::is_empty);
        let deepest =
            |(stmt, inner): (&&'p Stmt, Vec<_>)| if inner.is_empty() { vec![*stmt] } else { inner };
        let mixed = is_mixed.then(|| loops.iter().zip(inner).flat_map(deepest).collect());
        [loops.to_vec()].into_iter().chain(mixed).collect()
    }

    pub(super) fn inner_loops(&self, loops: &[&'p Stmt]) -> Vec<&'p Stmt> {
        let bodies = loops.iter().filter_map(|stmt| Canonical::of(stmt));
        bodies.flat_map(|form| self.loops_in(form.body)).collect()
    }
}
