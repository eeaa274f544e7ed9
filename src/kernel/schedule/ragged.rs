//! Where the data decides the length of each row, as in a sparse matrix, a few rows may be far longer
//! than the others. Each then gets as many threads as it needs.
//!
//! The recipe: share the inner loops among lanes, among a warp and among a block, and bin the rows by a
//! slice of the body that finds their length.

use rustc_hash::FxHashSet;

use super::cost::Faster;
use super::{Level, Mapper, Mapping, Sums};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::symbolic::Access;
use crate::ir::{Node, Stmt, StmtKind, VarId};
use crate::passes::device::Scope;
use crate::passes::device::bin::{Probe, bin};

impl<'p> Mapper<'_, 'p> {
    /// `lanes` has its `rows` bound, and nothing else.
    pub(super) fn with_bins(
        &self,
        lanes: &Mapping<'p>,
        rows: &'p Stmt,
        (level, sums): (&Level<'p>, &Sums<'p>),
    ) -> Option<Mapping<'p>> {
        let (body, first) = (Canonical::of(rows)?.body, *level.loops.first()?);
        let is_plain =
            self.has_groups && rows.id == self.nest.outer().id && self.is_fixed_loop(rows, rows);
        let slice = is_plain.then(|| self.slice(body, first, &mut FxHashSet::default()))???;
        let description = format!("{}, long rows on warps and blocks", lanes.description);
        let mut mapping =
            Mapping { description, faster: Faster::Likely, bins_rows: true, ..lanes.clone() };
        let kernel = &mut mapping.kernel;
        let [by_warp, by_block, _] = [Scope::Warp, Scope::FullBlock, Scope::Lanes].map(|scope| {
            kernel.code = rows.clone();
            self.share_loops(kernel, level, sums, scope, true);
            kernel.code.loop_body_mut().cloned()
        });
        let probe = Probe::new(kernel, slice, first);
        bin(kernel, &probe, [by_warp?, by_block?]);
        mapping.needing(self.trips_between(rows, 1)?.to_vec())
    }

    /// Goes backwards from the header of `inner`, and keeps what decides its bounds and whether it is
    /// reached. `None` if that does more than compute on memory that the loop never writes.
    fn slice(
        &self,
        code: &'p Stmt,
        inner: &Stmt,
        needed: &mut FxHashSet<VarId>,
    ) -> Option<Option<Stmt>> {
        let with = |kind| Some(Some(Stmt { kind, ..code.clone() }));
        let is_on_path = super::holds(code, inner);
        let sets = &assigned_in(Node::Stmt(code)) | &declared_in(Node::Stmt(code));
        if !is_on_path && sets.is_disjoint(needed) && !code.jumps_out() {
            return Some(None);
        }
        if let StmtKind::Block(stmts) = &code.kind {
            let end = stmts
                .iter()
                .position(|it| super::holds(it, inner))
                .map_or(stmts.len(), |at| at + 1);
            let kept = stmts[..end].iter().rev().map(|it| self.slice(it, inner, needed));
            let kept: Vec<_> = kept.collect::<Option<_>>()?;
            return with(StmtKind::Block(kept.into_iter().flatten().rev().collect()));
        }
        if let Some(construct) = code.as_construct().filter(|_| is_on_path) {
            return self.slice(construct.body.as_ref()?, inner, needed);
        }
        if let StmtKind::If { test, then, otherwise } = &code.kind {
            let arms: Vec<&Stmt> = [then].into_iter().chain(otherwise).map(|it| &**it).collect();
            let mut kept = Vec::new();
            for arm in &arms {
                let empty = Stmt { kind: StmtKind::Empty, ..(*arm).clone() };
                kept.push(Box::new(self.slice(arm, inner, needed)?.unwrap_or(empty)));
            }
            self.keep(code, &arms, &[Node::Expr(test)], needed)?;
            let (then, otherwise) = (kept.remove(0), kept.pop());
            return with(StmtKind::If { test: test.clone(), then, otherwise });
        }
        if let Some(form) = Canonical::of(code).filter(|_| code.id == inner.id) {
            self.keep(code, &[form.body], &[form.first, form.bound].map(Node::Expr), needed)?;
        } else {
            let is_simple =
                matches!(code.kind, StmtKind::Expr(_) | StmtKind::Decl(_) | StmtKind::Continue);
            is_simple.then(|| self.keep(code, &[], &[Node::Stmt(code)], needed))??;
        }
        Some(Some(code.clone()))
    }

    /// Takes the `nodes` of a statement into a slice: those that lie outside its `parts`.
    fn keep(
        &self,
        code: &Stmt,
        parts: &[&Stmt],
        nodes: &[Node<'p>],
        needed: &mut FxHashSet<VarId>,
    ) -> Option<()> {
        let trace = self.memory.trace;
        let is_in_part = |it: &&Access| {
            parts.iter().any(|part| {
                trace.accesses_of(part).as_ptr_range().contains(&std::ptr::from_ref(*it))
            })
        };
        let mut own = trace.accesses_of(code).iter().filter(|it| !is_in_part(it));
        let is_steady = own.all(|it| self.reads_input(it) && !it.exclusive);
        let calls_only_read = |node: &Node| {
            !node.any_expr(|it| {
                it.as_call().is_some()
                    && !crate::analysis::effects::only_reads(self.nest.program, it)
            })
        };
        nodes.iter().for_each(|node| node.each_expr(|it| needed.extend(it.as_var())));
        (is_steady && nodes.iter().all(|it| self.is_repeatable(*it) && calls_only_read(it)))
            .then_some(())
    }
}
