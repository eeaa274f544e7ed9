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
    /// It is a `parallel` and its one loop, which need no rewrite to be planned.
    pub is_combined: bool,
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
    found.sort_by_key(|it| (it.is_combined, std::cmp::Reverse(it.members.len())));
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
        if stmt.as_construct().is_some_and(|it| !is_only(it, LeafKind::Parallel)) {
            return;
        }
        found.extend(self.combined(stmt, enclosing));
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

    /// A `parallel` that holds only a worksharing loop, as the combined directive that it amounts to.
    /// Its launcher then runs before there is a team.
    fn combined(&self, stmt: &'p Stmt, enclosing: &[&'p Stmt]) -> Option<Region<'p>> {
        let program = self.facts.program;
        let region = BareRegion::of(program, stmt).filter(|_| enclosing.is_empty())?;
        let [(only, inner)] = region.loops[..] else { return None };
        let first = *self.by_stmt.get(&only.id)?;
        let construct = Some(program.keep_construct(region.combined_with(program, inner)?));
        let mut members = Vec::new();
        Node::Stmt(stmt).each_stmt(|it| members.extend(self.by_stmt.get(&it.id)));
        let site = Site { stmt, construct, enclosing: Vec::new(), ..self.sites[first].clone() };
        Some(Region { site, members, is_combined: true })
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
        // A team that starts inside the loop is erased with the others.
        let arrival = |site: &Site| match site.arrival() {
            Arrival::Team if enclosing.is_empty() && site.region().is_some() => Arrival::Alone,
            other @ (Arrival::Team | Arrival::Alone | Arrival::Chunked) => other,
        };
        let arrival = members.iter().map(|at| arrival(self.sites[*at])).all_equal_value().ok()?;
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
        Some(Region { site, members, is_combined: false })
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

/// A `parallel` region that holds only declarations, and then worksharing loops and barriers.
pub struct BareRegion<'s> {
    /// Its clauses, with the declared variables as `private`.
    pub leaf: Leaf,
    pub declarations: Vec<&'s Stmt>,
    pub loops: Vec<(&'s Stmt, &'s Construct)>,
}

impl<'s> BareRegion<'s> {
    pub fn of(program: &Program, stmt: &'s Stmt) -> Option<Self> {
        let region = stmt.as_construct().filter(|it| is_only(it, LeafKind::Parallel))?;
        (region.problem.is_none() && !region.skipped).then_some(())?;
        let is_code = |it: &&Stmt| {
            !matches!(it.kind, StmtKind::Empty)
                && !it.as_construct().is_some_and(|it| is_only(it, LeafKind::Barrier))
        };
        let mut stmts = region.body.as_ref()?.unwrapped().as_list().iter().filter(is_code);
        let declarations = stmts.take_while_ref(|it| it.as_construct().is_none()).collect_vec();
        let locals = declarations.iter().map(|it| plain_locals(program, it));
        let mut leaf = region.leaves[0].clone();
        leaf.clauses.push(Clause::Private(locals.collect::<Option<Vec<_>>>()?.concat()));
        let shared = |it: &'s Stmt| {
            Some((it, it.as_construct().filter(|it| it.leaves[0].kind == LeafKind::For)?))
        };
        Some(BareRegion { leaf, declarations, loops: stmts.map(shared).collect::<Option<_>>()? })
    }

    /// The combined directive that the region and one of its loops amount to.
    pub fn combined_with(&self, program: &Program, inner: &Construct) -> Option<Construct> {
        let leaves = [std::slice::from_ref(&self.leaf), &inner.leaves].concat();
        can_combine(program, &self.leaf, inner).then(|| Construct { leaves, ..inner.clone() })
    }
}

fn is_only(construct: &Construct, kind: LeafKind) -> bool {
    construct.leaves.iter().map(|leaf| leaf.kind).eq([kind])
}

/// The variables of a declaration that does nothing but name them.
fn plain_locals(program: &Program, stmt: &Stmt) -> Option<Vec<VarId>> {
    let StmtKind::Decl(vars) = &stmt.kind else { return None };
    let is_plain = |it: &Declared| {
        let var = &program[it.var];
        it.init.is_none()
            && var.storage.is_automatic()
            && !var.is_constructed
            && program.size_of(&var.ty).is_some()
    };
    vars.iter().all(is_plain).then(|| vars.iter().map(|it| it.var).collect())
}

/// Whether the loop's header and clauses mean the same before the team starts as in it.
fn can_combine(program: &Program, region: &Leaf, inner: &Construct) -> bool {
    let own = region.clauses.iter().flat_map(Clause::privatised).collect_vec();
    let differs = |it: &Expr| {
        matches!(it.kind, ExprKind::Call(..))
            || it.written_place().is_some()
            || it.as_var().is_some_and(|var| own.contains(&var) || program[var].is_thread_local)
    };
    let Some(form) = inner.body.as_ref().and_then(|it| Canonical::of(it.unwrapped())) else {
        return false;
    };
    let is_private = |it: &Clause| matches!(it, Clause::Private(_));
    let listed = inner.clauses().filter(|it| !is_private(it)).flat_map(Clause::privatised);
    let valued = region.clauses.iter().filter(|it| !is_private(it)).flat_map(Clause::privatised);
    let is_own_default = |it: &Clause| {
        matches!(it, Clause::Default(DefaultSharing::Private | DefaultSharing::Firstprivate))
    };
    let mut early = inner.clauses().flat_map(Clause::exprs).chain(form.header_exprs());
    !early.any(|it| Node::Expr(it).any_expr(differs))
        && !region.clauses.iter().any(is_own_default)
        && listed.into_iter().all(|var| !own.contains(&var))
        && valued
            .into_iter()
            .all(|var| var != form.var && inner.clauses().all(|it| !it.privatised().contains(&var)))
}
