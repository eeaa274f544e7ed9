//! Links the launches of which one needs the sums of another, so that the host need not wait between them.
//!
//! ```c
//! alpha = rr / dot(n, p, q);   // its kernel also divides, and leaves `alpha` on the device
//! axpy(n, alpha, p, x);        // its kernel reads `alpha` there
//! ```
//!
//! The host gets what it goes on with once the last of them is launched.

use std::ops::Range;

use itertools::Itertools;

use super::super::loops::Context;
use super::groups::Members;
use super::{Chain, Group};
use crate::analysis::liveness::Liveness;
use crate::analysis::neighbours::Sequence;
use crate::ir::{Delivery, ScalarResult, Scalars, Type, VarId};
use crate::passes::Ending;

/// The runtime has room for so many results of one chain.
pub(super) const MOST_RESULTS: usize = 16;

pub(super) type Part<'p> = (Range<usize>, Option<Group<'p>>);

impl<'p> Context<'_, 'p> {
    pub(super) fn chains_in(
        &self,
        sequence: &Sequence<'p>,
        members: &Members<'_, 'p>,
    ) -> Vec<Chain<'p>> {
        let (parts, mut chains) = (self.parts_of(sequence, members), Vec::new());
        if let Some(whole) = self.time_loop(&parts, sequence, members) {
            return vec![whole];
        }
        let mut rest = &parts[..];
        while let [(_, own), ..] = rest {
            let groups =
                self.chain_from(rest, sequence, members).or_else(|| Some(vec![own.clone()?]));
            rest = &rest[groups.as_ref().map_or(1, Vec::len)..];
            chains.extend(groups.map(|groups| Chain { groups, time_loop: None }));
        }
        chains
    }

    /// From the first part to the last that needs a result of one before it.
    fn chain_from(
        &self,
        parts: &[Part<'p>],
        sequence: &Sequence<'p>,
        members: &Members<'_, 'p>,
    ) -> Option<Vec<Group<'p>>> {
        let program = self.planner.facts.program;
        let (mut chain, mut pending, mut length) = (Vec::<Group>::new(), Vec::<VarId>::new(), 0);
        for (at, (range, _)) in parts.iter().enumerate().filter(|_| parts.len() > 1) {
            let start = chain.last().map_or(range.start, |it| it.range.end);
            // The scalar code after a sum belongs to its kernel.
            let ends = parts.get(at + 1).map(|(next, _)| next.start).into_iter().chain([range.end]);
            let mut groups = ends.dedup().filter_map(|end| {
                self.unproven_group(sequence, start..end, Ending::Plain, members)
            });
            let Some(group) = groups.next() else { break };
            let results = group.fusion.scalars().results.iter().map(|it| it.var).collect_vec();
            let needed =
                group.fusion.inputs().into_iter().filter(|it| pending.contains(it)).collect_vec();
            // A launcher may need an integer itself, for the size of an array.
            let can_pass = needed.iter().all(|it| matches!(program[*it].ty, Type::Float(_)));
            pending.extend(&results);
            if !can_pass || pending.is_empty() || pending.len() > MOST_RESULTS {
                break;
            }
            let Some(group) = self.proven(group, members) else { break };
            chain.push(group);
            length = if needed.is_empty() { length } else { chain.len() };
            if results.iter().any(|it| !program[*it].storage.is_automatic()) {
                break;
            }
        }
        chain.truncate(length);
        (0..length).map(|at| self.linked(&chain, at)).collect::<Option<_>>().filter(|_| length > 0)
    }

    fn linked(&self, chain: &[Group<'p>], at: usize) -> Option<Group<'p>> {
        let (program, own) = (self.planner.facts.program, &chain[at]);
        let (earlier, later, last) = (&chain[..at], &chain[at + 1..], &chain.last()?.fusion.site);
        let body = &program[last.function].definition.as_ref()?.body;
        let sets = |groups: &[Group], var| {
            groups.iter().flat_map(|it| &it.fusion.scalars().results).any(|it| it.var == var)
        };
        let hand_on = |result: &ScalarResult| {
            let is_wanted =
                !sets(later, result.var) && Liveness::of(result.var).is_live_after(last.stmt, body);
            let is_kept =
                is_wanted && later.iter().any(|it| it.fusion.inputs().contains(&result.var));
            let delivery = match is_wanted {
                _ if later.is_empty() => Delivery::Now,
                true => Delivery::Later,
                false => Delivery::OnDemand,
            };
            ScalarResult { delivery, is_kept, ..*result }
        };
        let scalars = Scalars {
            results: own.fusion.scalars().results.iter().map(hand_on).collect(),
            pending: own.fusion.inputs().into_iter().filter(|it| sets(earlier, *it)).collect(),
            goes_on: !later.is_empty(),
            ..own.fusion.scalars().clone()
        };
        Some(Group { fusion: own.fusion.with_scalars(program, scalars)?, ..own.clone() })
    }
}
