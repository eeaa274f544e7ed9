//! Finds the serial loops around worksharing loops. Such a nest may run as one kernel.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::canonical::Canonical;
use super::facts::Facts;
use super::idioms::mentions;
use super::sites::{Arrival, Site};
use super::threads::Threads;
use crate::ir::*;

pub struct Region<'p> {
    /// Its directive stands for those of its members.
    pub site: Site<'p>,
    /// The sites in the loop and in its callees, as indices.
    pub members: Vec<usize>,
}

/// Those around some of the `sites`, outer ones first.
pub fn find<'p>(facts: &Facts<'p>, threads: &Threads, sites: &[&Site<'p>]) -> Vec<Region<'p>> {
    let by_function = (0..sites.len()).into_group_map_by(|at| sites[*at].function);
    let holders = by_function.keys().copied().sorted().collect_vec();
    let sharing = facts.calls.with_all_callers(&holders);
    let by_stmt = sites.iter().enumerate().map(|(at, site)| (site.stmt.id, at)).collect();
    let finder =
        Finder { facts, threads, sites, by_stmt, sharing: sharing.iter().copied().collect() };
    let mut found = Vec::new();
    for function in sharing.into_iter().rev().filter(|it| facts.program[*it].instance.is_none()) {
        let bodies = facts.program[function].definition.iter().map(|it| &it.body);
        bodies.for_each(|body| finder.visit(function, body, &mut Vec::new(), false, &mut found));
    }
    found.sort_by_key(|it| std::cmp::Reverse(it.members.len()));
    found
}

struct Finder<'a, 'p> {
    facts: &'a Facts<'p>,
    threads: &'a Threads,
    sites: &'a [&'a Site<'p>],
    by_stmt: FxHashMap<NodeId, usize>,
    /// The functions that hold a site, or call one that does.
    sharing: FxHashSet<FunctionId>,
}

impl<'p> Finder<'_, 'p> {
    /// `is_together` if the whole team runs the loop around `stmt`, and no branch lies between them.
    fn visit(
        &self,
        function: FunctionId,
        stmt: &'p Stmt,
        enclosing: &mut Vec<&'p Stmt>,
        is_together: bool,
        found: &mut Vec<Region<'p>>,
    ) {
        let is_region =
            |it: &Construct| it.leaves.iter().map(|leaf| leaf.kind).eq([LeafKind::Parallel]);
        if stmt.as_construct().is_some_and(|it| !is_region(it)) {
            return;
        }
        let is_together = is_together || self.threads.together.contains(&stmt.id);
        found.extend(self.region(function, stmt, enclosing, is_together));
        let depth = enclosing.len();
        enclosing.extend(stmt.as_construct().map(|_| stmt));
        let is_straight = matches!(stmt.kind, StmtKind::For(_) | StmtKind::Block(_));
        Node::Stmt(stmt).each_child(&mut |child| {
            if let Node::Stmt(inner) = child {
                self.visit(function, inner, enclosing, is_together && is_straight, found);
            }
        });
        enclosing.truncate(depth);
    }

    fn region(
        &self,
        function: FunctionId,
        stmt: &'p Stmt,
        enclosing: &[&'p Stmt],
        is_together: bool,
    ) -> Option<Region<'p>> {
        let form = Canonical::of(stmt).filter(|it| mentions(it.body, it.var) > 0)?;
        let mut members = Vec::new();
        self.gather(function, form.body, &mut members)?;
        let first = self.sites[*members.first()?];
        let arrival = members.iter().map(|at| self.sites[*at].arrival()).all_equal_value().ok()?;
        let kinds = match arrival {
            Arrival::Team if is_together => &[LeafKind::For][..],
            Arrival::Alone if enclosing.is_empty() => &[LeafKind::Parallel, LeafKind::For],
            Arrival::Team | Arrival::Alone | Arrival::Chunked => return None,
        };
        let construct = self.facts.program.keep_construct(Construct {
            pragma: first.pragma(),
            leaves: kinds.iter().map(|&kind| Leaf { kind, clauses: Vec::new() }).collect(),
            body: None,
            problem: None,
            skipped: false,
        });
        let enclosing = enclosing.to_vec();
        let site = Site {
            function,
            stmt,
            construct: Some(construct),
            enclosing,
            form: None,
            ..first.clone()
        };
        Some(Region { site, members })
    }

    /// `None` if a callee with sites can also be reached in another way. Those sites need launchers.
    fn gather(&self, function: FunctionId, code: &Stmt, members: &mut Vec<usize>) -> Option<()> {
        let (calls, program) = (&self.facts.calls, self.facts.program);
        Node::Stmt(code).each_stmt(|it| members.extend(self.by_stmt.get(&it.id)));
        let named = |code: &Stmt| {
            let mut named = Vec::new();
            Node::Stmt(code).each_expr(|it| {
                named.extend(if let ExprKind::Function(id) = it.kind { Some(id) } else { None })
            });
            named.into_iter().filter(|it| self.sharing.contains(it)).collect_vec()
        };
        let (inside, caller) = (named(code), program[function].definition.as_ref()?);
        for &callee in &inside {
            let definition = program[callee].definition.as_ref()?;
            let is_private = calls.callers(callee) == [function]
                && definition.unit == caller.unit
                && program[callee].instance.is_none()
                && !(calls.is_exposed(callee) || calls.is_recursive(callee))
                && named(&caller.body).iter().filter(|it| **it == callee).count() == 1;
            is_private.then(|| self.gather(callee, &definition.body, members))??;
        }
        Some(())
    }
}
