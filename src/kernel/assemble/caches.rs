//! Gives a kernel its caches of atomic sums, and the code that merges them at its end.

use itertools::Itertools;

use super::{Assembled, Assembler, Parts};
use crate::ir::BinaryOp;
use crate::kernel::ir::{Expr, Space, Stmt, Ty, prelude};
use crate::kernel::lower::{Set, Symbol};
use crate::kernel::plan::{Arg, Scratch, ScratchSize};

impl Assembler<'_, '_> {
    pub(super) fn provide_cache(&mut self, at: usize, parts: &mut Parts) -> Assembled<()> {
        let caches = &self.lowerer.caches.sums;
        let (cache, name) = (&caches[at], self.lowerer.name_of(Symbol::Cache(at)));
        let cells = self.element_of(at)?.array_of(Expr::int(cache.count * cache.replicas));
        parts.declarations.push(Stmt::in_group(&name, cells));
        parts.prologue.extend([self.lowerer.clear_cache(at), prelude::barrier()]);
        parts.has_overhead = true;
        let in_sets = caches.iter().positions(|it| it.merges_in_sets).collect_vec();
        let is_provided = |at: &&usize| parts.provided.contains(&Symbol::Cache(**at));
        if !cache.merges_in_sets {
            parts.epilogue.extend([prelude::barrier(), self.lowerer.merge_cache(at, None)?]);
        } else if in_sets.iter().filter(is_provided).count() == 1 {
            self.merge_in_sets(&in_sets, parts)?;
        }
        Ok(())
    }

    /// All these caches share one hand-over.
    fn merge_in_sets(&mut self, caches: &[usize], parts: &mut Parts) -> Assembled<()> {
        let [counters, groups] =
            ["set_counters", "blocks_to_merge"].map(|wish| self.lowerer.builder.temporary(wish));
        self.add_scratch(&counters, Ty::INT, ScratchSize::SetCounters, parts);
        parts.declarations.push(Stmt::in_group(&groups, Ty::INT.array_of(Expr::int(1))));
        parts.epilogue.push(prelude::barrier());
        let (count, mut merges) = (Expr::name(&groups).at(Expr::int(0)), Vec::new());
        for &at in caches {
            let (cache, name) =
                (&self.lowerer.caches.sums[at], self.lowerer.name_of(Symbol::Cache(at)));
            let totals = self.lowerer.builder.temporary(&format!("{name}_totals"));
            let bytes =
                self.lowerer.program.size_of(&cache.element).unwrap_or(0) * cache.count as u64;
            let element = Ty::Volatile(Box::new(self.element_of(at)?));
            self.add_scratch(&totals, element, ScratchSize::PerGroup(bytes), parts);
            let set = Set { counters: counters.clone(), totals };
            parts.epilogue.push(self.lowerer.merge_cache(at, Some(&set))?);
            merges.push(self.lowerer.merge_set(at, &set, count.clone())?);
        }
        let arrive =
            Expr::Call("OMP2GPU_ARRIVE_IN_SET".into(), [groups, counters].map(Expr::Name).into());
        let is_last = count.op(BinaryOp::Gt, Expr::int(0));
        parts.epilogue.extend([Stmt::Expr(arrive), Stmt::when(is_last, merges)]);
        Ok(())
    }

    fn add_scratch(&mut self, handle: &str, element: Ty, size: ScratchSize, parts: &mut Parts) {
        self.scratch.push(Scratch { handle: handle.into(), size });
        parts.param(handle, element.pointer_in(Space::Global), Arg::Array(handle.into()));
    }

    fn element_of(&mut self, at: usize) -> Assembled<Ty> {
        let lowerer = &mut self.lowerer;
        lowerer.ty(&lowerer.caches.sums[at].element, Space::Global, lowerer.nest.site.pragma())
    }
}
