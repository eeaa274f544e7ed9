//! Finds the host loops that use the memory of an earlier kernel and write that of a later one or
//! only a sum, and the loops and single statements that load from it in each step.
//!
//! This decides only what is worth a plan, so it may be coarse: it ignores jumps, and all calls of
//! a function share their surroundings.

use rustc_hash::FxHashMap;

use super::bulk::Bulk;
use super::kernels::Kernels;
use super::touched::{Touched, with_callees};
use crate::analysis::canonical::Canonical;
use crate::analysis::facts::Facts;
use crate::analysis::idioms::same;
use crate::analysis::pointers::{Object, ObjectSet};
use crate::analysis::workload::depth;
use crate::ir::{Expr, FunctionId, Node, NodeId, Stmt, StmtKind};

pub struct Loop<'p> {
    pub function: FunctionId,
    pub stmt: &'p Stmt,
    pub followers: Vec<NodeId>,
    /// A loop that launches runs it again and again.
    pub is_repeated: bool,
    pub feeds_kernel: bool,
}

/// The memory of the kernels that may run before and after some code.
#[derive(Clone, Default)]
struct Around {
    before: ObjectSet,
    after: ObjectSet,
    is_repeated: bool,
}

struct Finder<'a, 'p> {
    facts: &'a Facts<'p>,
    kernels: &'a Kernels,
    function: FunctionId,
    entries: FxHashMap<FunctionId, Around>,
    found: Vec<Loop<'p>>,
    bulks: Vec<Bulk<'p>>,
}

pub fn find<'p>(facts: &Facts<'p>, kernels: &Kernels) -> (Vec<Loop<'p>>, Vec<Bulk<'p>>) {
    let (entries, found, bulks) = Default::default();
    let mut finder = Finder { facts, kernels, function: FunctionId(0), entries, found, bulks };
    for &id in facts.calls.components().iter().rev().flatten() {
        let entry = finder.entries.remove(&id).or(kernels.launches(id).then(Around::default));
        if let Some((definition, entry)) = facts.program[id].definition.as_ref().zip(entry) {
            let repeated = kernels.used_in(definition.body.id);
            let around = entry.with(repeated.filter(|_| facts.calls.is_recursive(id)));
            finder.function = id;
            finder.statement(&definition.body, &around, &[]);
        }
    }
    (finder.found, finder.bulks)
}

impl Around {
    /// With kernels that may run on either side.
    fn with(&self, used: Option<&ObjectSet>) -> Around {
        let mut around = Around { is_repeated: self.is_repeated || used.is_some(), ..self.clone() };
        used.inspect(|used| around.before.extend(used)).inspect(|used| around.after.extend(used));
        around
    }

    fn is_between(&self) -> bool {
        !self.before.is_empty() && !self.after.is_empty()
    }
}

impl<'p> Finder<'_, 'p> {
    /// `rest` is what follows `stmt` in its block.
    fn statement(&mut self, stmt: &'p Stmt, around: &Around, rest: &'p [Stmt]) {
        let used = self.kernels.used_in(stmt.id);
        if self.kernels.is_launched(stmt) || (used.is_none() && !around.is_between()) {
            return;
        }
        if self.kernels.is_host_loop(stmt) {
            self.consider(stmt, around, rest);
        } else if let Some(bulk) = Bulk::of(self.facts, self.function, stmt) {
            let data = if bulk.source.is_empty() { &bulk.target } else { &bulk.source };
            let is_between =
                data.may_overlap(&around.before) && bulk.target.may_overlap(&around.after);
            self.bulks.extend(is_between.then_some(bulk));
        } else if used.is_none() && around.is_repeated && self.updates_element(stmt, around) {
            let (function, followers) = (self.function, Vec::new());
            self.found.push(Loop {
                function,
                stmt,
                followers,
                is_repeated: true,
                feeds_kernel: true,
            });
        } else if let StmtKind::Block(stmts) = &stmt.kind {
            self.block(stmts, around);
        } else {
            let around = around.with(used.filter(|_| stmt.is_loop()));
            Node::Stmt(stmt).each_child(&mut |child| match child {
                Node::Stmt(part) if !is_header(part, stmt) => self.statement(part, &around, &[]),
                Node::Stmt(_) | Node::Expr(_) => child.each_expr(|expr| self.enter(expr, &around)),
            });
        }
    }

    fn block(&mut self, stmts: &'p [Stmt], around: &Around) {
        let kernels = self.kernels;
        let add = |all: &mut ObjectSet, stmt: &Stmt| {
            let earlier = all.clone();
            kernels.used_in(stmt.id).inspect(|used| all.extend(used));
            Some(earlier)
        };
        let afters: Vec<_> = stmts.iter().rev().scan(around.after.clone(), add).collect();
        let mut before = around.before.clone();
        for (at, (stmt, after)) in stmts.iter().zip(afters.into_iter().rev()).enumerate() {
            self.statement(
                stmt,
                &Around { before: before.clone(), after, ..*around },
                &stmts[at + 1..],
            );
            for fresh in self.created_by(stmt) {
                before.retain(|object| object != fresh);
            }
            add(&mut before, stmt);
        }
    }

    /// Earlier kernels used only the namesakes of these, so the loop that fills one initialises it.
    fn created_by(&self, stmt: &Stmt) -> Vec<Object> {
        let (program, mut objects) = (self.facts.program, Vec::new());
        if let StmtKind::Decl(vars) = &stmt.kind {
            let own = vars.iter().filter(|it| program[it.var].storage.is_automatic());
            objects.extend(own.map(|it| Object::Var(it.var)));
        } else if !matches!(stmt.kind, StmtKind::Expr(_)) {
            return objects;
        }
        let allocates = |expr: &Expr| expr.as_call().is_some() && expr.ty.is_pointer();
        Node::Stmt(stmt)
            .each_expr(|it| objects.extend(allocates(it).then_some(Object::Heap(it.id))));
        objects
    }

    fn enter(&mut self, call: &Expr, around: &Around) {
        for &callee in self.facts.calls.targets(call) {
            if around.is_between() || self.kernels.launches(callee) {
                let entry = self.entries.entry(callee).or_default();
                entry.before.extend(&around.before);
                entry.after.extend(&around.after);
                entry.is_repeated |= around.is_repeated;
            }
        }
    }

    /// A source term or a probe: it loads a kernel's number, and stores just one element.
    fn updates_element(&self, stmt: &'p Stmt, around: &Around) -> bool {
        let StmtKind::Expr(expr) = &stmt.kind else { return false };
        if !expr.written_place().is_some_and(Expr::is_element) {
            return false;
        }
        let (touched, mut has_loop) = (Touched::of(self.facts, stmt), false);
        for code in with_callees(self.facts, stmt) {
            Node::Stmt(code).each_stmt(|it| has_loop |= it.is_loop());
        }
        !has_loop && touched.stores.len() == 1 && touched.loaded.may_overlap(&around.before)
    }

    fn consider(&mut self, stmt: &'p Stmt, around: &Around, rest: &'p [Stmt]) {
        let Some(form) = Canonical::of(stmt) else { return };
        let touched = Touched::of(self.facts, stmt);
        let feeds_kernel = touched.stores.iter().any(|store| store.may_overlap(&around.after));
        let samples = around.is_repeated && touched.loaded.may_overlap(&around.before);
        if !(feeds_kernel || samples || touched.stores.is_empty())
            || !touched.all.may_overlap(&around.before)
        {
            return;
        }
        // A loop that only sums saves nothing if the next one fetches the same data.
        let results = match &touched.stores[..] {
            [] => touched.all.clone(),
            stores => ObjectSet::union(stores.iter()),
        };
        // A loop over a border takes little back. One that only fills has no download to save.
        let takes_results = |other: &&Stmt| {
            let is_as_long = Canonical::of(other).is_some_and(|it| same(it.bound, form.bound));
            (is_as_long || touched.only_fills)
                && depth(other) >= depth(stmt)
                && Touched::of(self.facts, other).all.may_overlap(&results)
        };
        let loops = self.loops_before_next_launch(rest).into_iter();
        let followers = loops.filter(takes_results).map(|other| other.id).collect();
        self.found.push(Loop {
            function: self.function,
            stmt,
            followers,
            is_repeated: around.is_repeated,
            feeds_kernel,
        });
    }

    /// The outermost ones, also in callees, that no condition guards.
    fn loops_before_next_launch(&self, rest: &'p [Stmt]) -> Vec<&'p Stmt> {
        let is_guard = |it: &Stmt| matches!(it.kind, StmtKind::If { .. } | StmtKind::Switch { .. });
        let next = rest.iter().take_while(|stmt| self.kernels.used_in(stmt.id).is_none());
        let mut loops = Vec::new();
        for code in next.filter(|it| !is_guard(it)).flat_map(|it| with_callees(self.facts, it)) {
            Node::Stmt(code).walk(&mut |node| {
                let Node::Stmt(stmt) = node else { return false };
                loops.extend(stmt.is_loop().then_some(stmt));
                !stmt.is_loop() && !is_guard(stmt)
            });
        }
        loops
    }
}

/// No text can be put before it.
fn is_header(part: &Stmt, of: &Stmt) -> bool {
    matches!(&of.kind, StmtKind::For(header) if header.init.id == part.id)
}
