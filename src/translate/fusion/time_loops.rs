//! Keeps the scalars of a whole time loop on the device, and has a kernel make its test of convergence.

use std::ops::Range;

use itertools::Itertools;

use super::super::loops::Context;
use super::chains::{MOST_RESULTS, Part};
use super::groups::{Members, hides};
use super::{Chain, Group};
use crate::analysis::neighbours::Sequence;
use crate::analysis::sites::Arrival;
use crate::analysis::steps::{self, Kernel, Steps};
use crate::back::ahead::TimeLoop;
use crate::back::insert::Inserter;
use crate::ir::{Delivery, Node, ScalarResult, Scalars, Stmt, VarId};
use crate::passes::Ending;
use crate::transfer::{Anchor, HostPlan};

/// The runtime can set so many of the host's variables back.
const MOST_HOST_VARS: usize = 8;

impl<'p> Context<'_, 'p> {
    /// A chain of all the `parts` of a loop's body, whose last launch the first one follows again.
    pub(super) fn time_loop(
        &self,
        parts: &[Part<'p>],
        sequence: &Sequence<'p>,
        members: &Members<'_, 'p>,
    ) -> Option<Chain<'p>> {
        let program = self.planner.facts.program;
        let repeats = sequence
            .repeats
            .filter(|it| Inserter::can_wrap(it) && !self.loops_that_wait.contains(&it.id))?;
        let kernel = |(range, _): &Part| {
            let group =
                self.unproven_group(sequence, range.clone(), Ending::InTimeLoop, members)?;
            Some(Kernel {
                range: range.clone(),
                reduces: !group.fusion.scalars().totals.is_empty(),
            })
        };
        let kernels = parts.iter().filter_map(kernel).collect_vec();
        kernels.iter().any(|it| it.reduces).then_some(())?;
        let steps = steps::divide(program, repeats, sequence.stmts, &kernels)?;
        let group = |(at, range): (usize, &Range<usize>)| {
            let exit = steps.device_exit.filter(|(_, launch)| *launch == at);
            let ending = exit.map_or(Ending::InTimeLoop, |(exit, _)| Ending::Tests(exit));
            self.unproven_group(sequence, range.clone(), ending, members)
        };
        let groups = steps.launches.iter().enumerate().map(group).collect::<Option<Vec<_>>>()?;
        let results = groups
            .iter()
            .flat_map(|it| &it.fusion.scalars().results)
            .map(|it| it.var)
            .unique()
            .collect_vec();
        self.can_go_on(repeats, &steps, &groups, &results).then_some(())?;
        let link = |group: Group<'p>| {
            let group = self.proven(group, members)?;
            let stays = |it: &ScalarResult| ScalarResult { delivery: Delivery::OnDemand, ..*it };
            let scalars = Scalars {
                results: group.fusion.scalars().results.iter().map(stays).collect(),
                pending: group
                    .fusion
                    .inputs()
                    .into_iter()
                    .filter(|it| results.contains(it))
                    .collect(),
                goes_on: true,
                may_be_cancelled: steps.device_exit.is_some(),
                has_changing_input: group
                    .fusion
                    .inputs()
                    .iter()
                    .any(|it| steps.changing.contains(it)),
                ..group.fusion.scalars().clone()
            };
            Some(Group { fusion: group.fusion.with_scalars(program, scalars)?, ..group })
        };
        let groups = groups.into_iter().map(link).collect::<Option<_>>()?;
        Some(Chain {
            groups,
            time_loop: Some(TimeLoop { stmt: repeats, function: sequence.function, steps }),
        })
    }

    fn can_go_on(
        &self,
        repeats: &Stmt,
        steps: &Steps,
        groups: &[Group],
        results: &[VarId],
    ) -> bool {
        let program = self.planner.facts.program;
        let is_alone = groups.iter().all(|it| it.fusion.site.arrival() == Arrival::Alone);
        let mut exits =
            steps.host_exits.iter().chain(steps.device_exit.iter().map(|(exit, _)| exit));
        let moved = groups.iter().flat_map(|it| &it.splits).flat_map(|it| &it.vars).collect_vec();
        results.len() <= MOST_RESULTS
            && results.iter().all(|it| program[*it].storage.is_automatic())
            && steps.host_vars.len() <= MOST_HOST_VARS
            // A team's threads would not agree on when they have gone too far.
            && (steps.device_exit.is_none() || is_alone)
            && exits.all(|it| it.test.extent.opens && it.test.extent.closes)
            && !moved.iter().any(|var| hides(program, **var, Node::Stmt(repeats)))
    }
}

impl TimeLoop<'_> {
    /// Whether the runtime is to hear of an access in a step that the program may never make.
    pub(super) fn announces_too_early(&self, host: &HostPlan) -> bool {
        let is_usual = |anchor: Anchor| {
            let is_itself =
                matches!(anchor, Anchor::Before(it) | Anchor::After(it) if it.id == self.stmt.id);
            !is_itself
                && self.stmt.span().contains(anchor.span())
                && !self.steps.branches.iter().any(|it| it.span().contains(anchor.span()))
        };
        self.steps.device_exit.is_some() && host.sites.iter().any(|it| is_usual(it.anchor))
    }
}
