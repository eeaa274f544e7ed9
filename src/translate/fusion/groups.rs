//! Finds the statements whose loops gain by running as one.

use std::ops::Range;
use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::super::loops::{Context, Decision};
use crate::analysis::neighbours::{self, Sequence};
use crate::analysis::pointers::ObjectSet;
use crate::analysis::sites::{Arrival, Site};
use crate::back::insert::Inserter;
use crate::back::split::{self, Split};
use crate::ir::{ExprKind, Node, NodeId, Program, Stmt, StmtKind, VarId};
use crate::kernel::Rank;
use crate::kernel::plan::Plan;
use crate::passes::{Ending, Fusion};
use crate::source::Span;

/// Statements that one launcher stands for.
#[derive(Clone)]
pub struct Group<'p> {
    pub fusion: Fusion<'p>,
    /// Their positions in their sequence.
    pub range: Range<usize>,
    /// The statements that its members' own launchers guard.
    pub launches: Vec<NodeId>,
    /// Its declarations, which move before its launcher.
    pub splits: Vec<Split>,
}

/// The planned loops that may take part, by their constructs.
pub struct Members<'a, 'p> {
    loops: FxHashMap<NodeId, Member<'a, 'p>>,
    set_without_barrier: OnceLock<neighbours::SetWithoutBarrier>,
}

struct Member<'a, 'p> {
    decision: &'a Decision<'p>,
    plan: &'a Plan,
    rank: OnceLock<Option<Rank>>,
}

impl<'a, 'p> Members<'a, 'p> {
    pub fn new(planned: impl Iterator<Item = (&'a Decision<'p>, &'a Plan)>) -> Self {
        let entry = |(decision, plan): (&'a Decision<'p>, _)| {
            (decision.written.stmt.id, Member { decision, plan, rank: OnceLock::new() })
        };
        Members { loops: planned.map(entry).collect(), set_without_barrier: OnceLock::new() }
    }

    pub fn written_sites(&self) -> Vec<&'a Site<'p>> {
        self.loops.values().map(|it| &it.decision.written).collect()
    }

    /// Whether the loops from `first_new` on use memory that an earlier one does. Otherwise fusion
    /// saves no traffic.
    fn share_memory(&self, loops: &[NodeId], first_new: usize) -> bool {
        let used = |loops: &[NodeId]| {
            ObjectSet::union(
                loops.iter().flat_map(|it| self.loops.get(it)).map(|it| &it.plan.memory.reads),
            )
        };
        used(&loops[..first_new]).may_overlap(&used(&loops[first_new..]))
    }
}

impl<'p> Context<'_, 'p> {
    /// Divides the statements that lead to loops. Each part takes in the next for as long as that
    /// gains, and has a group if it is worth a launcher of its own.
    pub(super) fn parts_of(
        &self,
        sequence: &Sequence<'p>,
        members: &Members<'_, 'p>,
    ) -> Vec<(Range<usize>, Option<Group<'p>>)> {
        let (mut parts, mut rest) = (Vec::new(), &sequence.holders[..]);
        while let [first, later @ ..] = rest {
            let alone = self.unproven_group(sequence, *first..first + 1, Ending::Plain, members);
            let (mut best, mut count) = (None, alone.as_ref().map(|it| it.launches.len()));
            for last in later.iter().take_while(|_| alone.is_some()) {
                let shares = |it: &Group| {
                    count.is_some_and(|count| members.share_memory(&it.fusion.members, count))
                };
                let longer = self
                    .unproven_group(sequence, *first..last + 1, Ending::Plain, members)
                    .filter(shares);
                let Some(longer) = longer.and_then(|it| self.proven(it, members)) else { break };
                (count, best) = (Some(longer.launches.len()), Some(longer));
            }
            // The loops of one call are fused in its callee, and those of a block in the block.
            let is_region = |it: &Group| {
                it.launches.len() > 1 && sequence.stmts[*first].as_construct().is_some()
            };
            let best = best.or_else(|| self.proven(alone.filter(is_region)?, members));
            let range = best.as_ref().map_or(*first..first + 1, |it| it.range.clone());
            rest = &rest[rest.partition_point(|it| *it < range.end)..];
            parts.push((range, best));
        }
        parts
    }

    pub(super) fn unproven_group(
        &self,
        sequence: &Sequence<'p>,
        range: Range<usize>,
        ending: Ending,
        members: &Members<'_, 'p>,
    ) -> Option<Group<'p>> {
        let (program, stmts) = (self.planner.facts.program, &sequence.stmts[range.clone()]);
        self.can_enclose(stmts).then_some(())?;
        let splits = self.splits(stmts, &sequence.stmts[range.end..])?;
        let arrivals = [Arrival::Alone].into_iter().filter(|_| sequence.enclosing.is_empty());
        let fuse =
            |arrival| self.planner.fuse(&sequence.site(program, stmts, arrival)?, stmts, ending);
        let fusion = arrivals.chain([Arrival::Team]).find_map(fuse)?;
        let launch = |id| Some(members.loops.get(id)?.decision.site.stmt.id);
        let launches = fusion.members.iter().map(launch).collect::<Option<_>>()?;
        (!self.reads_too_early(&fusion, members)).then_some(Group {
            fusion,
            range,
            launches,
            splits,
        })
    }

    pub(super) fn proven(&self, group: Group<'p>, members: &Members<'_, 'p>) -> Option<Group<'p>> {
        let rank = |it: &Member<'_, 'p>| {
            *it.rank.get_or_init(|| self.planner.best_rank(&it.decision.site))
        };
        let alone = || group.fusion.members.iter().map(|id| rank(members.loops.get(id)?)).collect();
        let site = self.planner.keeping_ranks(&group.fusion.site, &alone)?;
        Some(Group { fusion: Fusion { site, ..group.fusion }, ..group })
    }

    /// A brace on either side of a preprocessor's line might not have its partner.
    fn can_enclose(&self, stmts: &[Stmt]) -> bool {
        let is_plain = |(before, after): (&Stmt, &Stmt)| {
            let gap = Span { start: before.span().end, end: after.span().start, ..after.span() };
            before.span().file == gap.file
                && gap.start <= gap.end
                && !self.units.sources.text(gap).contains('#')
        };
        stmts.iter().all(Inserter::can_wrap) && stmts.iter().tuple_windows().all(is_plain)
    }

    /// The braces round the statements must not end the life of a variable that `later` ones may name.
    fn splits(&self, stmts: &[Stmt], later: &[Stmt]) -> Option<Vec<Split>> {
        let program = self.planner.facts.program;
        let mut splits = Vec::new();
        for (at, stmt) in stmts.iter().enumerate() {
            let StmtKind::Decl(vars) = &stmt.kind else { continue };
            let hides_one =
                |it: &Stmt| vars.iter().any(|own| hides(program, own.var, Node::Stmt(it)));
            match split::of(stmt, program, self.units.sources)
                .filter(|_| !stmts[..at].iter().any(hides_one))
            {
                Some(split) => splits.push(split),
                None if later.is_empty() => {}
                None => return None,
            }
        }
        Some(splits)
    }

    /// Whether a team's launcher would take a value that only a barrier among its loops makes safe.
    fn reads_too_early(&self, fusion: &Fusion, members: &Members) -> bool {
        let (program, site) = (self.planner.facts.program, &fusion.site);
        let is_early = |var: &VarId| {
            program[*var].ty.is_scalar()
                && !site.is_thread_owned(program, *var)
                && members
                    .set_without_barrier
                    .get_or_init(|| neighbours::SetWithoutBarrier::new(self.planner.facts))
                    .includes(self.planner.facts, *var)
        };
        site.arrival() == Arrival::Team && fusion.inputs().iter().any(is_early)
    }
}

/// Whether `code` names something else by the name of `var`.
pub(super) fn hides(program: &Program, var: VarId, code: Node) -> bool {
    let name = &program[var].name;
    code.any_expr(|it| match it.kind {
        ExprKind::Var(other) => other != var && program[other].name == *name,
        ExprKind::Function(other) => program[other].name == *name,
        ExprKind::Named(other, _) => program[other].name == *name,
        _ => false,
    })
}
