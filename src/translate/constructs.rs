//! Lists the parallel work that is in no loop: tasks, sections and bare regions.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{LoopReport, Outcome};
use crate::analysis::facts::Facts;
use crate::analysis::workload::Workload;
use crate::diagnostic::{Diagnostic, codes::forecast, codes::loops};
use crate::ir::{Construct, FunctionId, LeafKind, Node, NodeId, Stmt};

/// A construct with fewer operations only sets something up.
const LEAST_WORK: f64 = 400.0;

pub struct Finder<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub workload: &'a Workload<'a, 'p>,
    /// The loops that have a verdict of their own.
    pub loops: &'a FxHashSet<NodeId>,
}

impl<'p> Finder<'_, 'p> {
    /// Each with its statement. One in a header or a template is listed once.
    pub fn find(&self) -> Vec<(&'p Stmt, LoopReport)> {
        let program = self.facts.program;
        let bodies = program
            .all_functions()
            .filter_map(|(id, it)| Some((id, &it.definition.as_ref()?.body)));
        let bodies = bodies.collect_vec();
        let holders =
            bodies.iter().filter(|(_, body)| self.shares_work(body, &FxHashSet::default()));
        let holders = holders.map(|(id, _)| *id).collect_vec();
        let sharing = self.facts.calls.with_all_callers(&holders).into_iter().collect();
        let mut found = Vec::new();
        for (id, body) in bodies {
            Node::Stmt(body).walk(&mut |node| {
                if self.loops.contains(&node.id()) {
                    return false;
                }
                let Node::Stmt(stmt) = node else { return true };
                let report = self.report(stmt, id, &sharing);
                found.extend(report.map(|report| (stmt, report)));
                true
            });
        }
        found.into_iter().unique_by(|(_, report)| report.pragma).collect()
    }

    fn report(
        &self,
        stmt: &Stmt,
        function: FunctionId,
        sharing: &FxHashSet<FunctionId>,
    ) -> Option<LoopReport> {
        let construct = stmt.as_construct()?;
        let body =
            construct.body.as_ref().filter(|body| !self.loops.contains(&body.unwrapped().id))?;
        let has_work = || self.workload.of(Node::Stmt(stmt)) >= LEAST_WORK;
        let (code, message) = if construct.has(LeafKind::Task) {
            (&loops::TASKS, "this work runs as tasks")
        } else if construct.has(LeafKind::Sections) && has_work() {
            (&forecast::SECTIONS, "this work runs as sections")
        } else if starts_team(construct)
            && !self.shares_work(stmt, sharing)
            && all_threads_run(body)
            && has_work()
        {
            (
                &forecast::BARE_REGION,
                "the threads of this region share out their work without a worksharing loop",
            )
        } else {
            return None;
        };
        Some(LoopReport {
            pragma: construct.pragma,
            span: stmt.span(),
            function: self.facts.program[function].shown().to_owned(),
            is_serial: false,
            outcome: Outcome::Host(Diagnostic::warning(code, construct.pragma, message)),
        })
    }

    /// Whether `code` holds a construct that divides work, or calls one of the `sharing` functions.
    fn shares_work(&self, code: &Stmt, sharing: &FxHashSet<FunctionId>) -> bool {
        let mut found = false;
        Node::Stmt(code).walk(&mut |node| {
            found |= self.loops.contains(&node.id())
                || match node {
                    Node::Stmt(stmt) => stmt.as_construct().is_some_and(|construct| {
                        construct.has(LeafKind::Task) || construct.has(LeafKind::Sections)
                    }),
                    Node::Expr(call) => {
                        self.facts.calls.targets(call).iter().any(|id| sharing.contains(id))
                    }
                };
            !found
        });
        found
    }
}

fn starts_team(construct: &Construct) -> bool {
    construct
        .leaves
        .last()
        .is_some_and(|leaf| matches!(leaf.kind, LeafKind::Parallel | LeafKind::Teams))
}

fn all_threads_run(body: &Stmt) -> bool {
    let is_for_one = |construct: &Construct| {
        [LeafKind::Single, LeafKind::Master, LeafKind::Masked]
            .into_iter()
            .any(|kind| construct.has(kind))
    };
    !body.as_list().iter().all(|stmt| stmt.as_construct().is_some_and(is_for_one))
}
