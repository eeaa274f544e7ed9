//! What a launcher must know of the team that would have run the loop.

use super::{Assembled, Assembler};
use crate::analysis::effects::is_pure;
use crate::analysis::sites::Arrival;
use crate::diagnostic::codes::loops as codes;
use crate::kernel::checks::{is_lone_worker, is_query, refuse};
use crate::kernel::ir::Ty;
use crate::kernel::lower::Symbol;
use crate::kernel::plan::{Chunk, Input, Source, TeamCheck};
use crate::kernel::target;
use crate::sema::ir::{Clause, Expr, LeafKind, Node};

impl Assembler<'_, '_> {
    /// With one thread a pragma promises nothing, unless the iterations are provably independent.
    pub(super) fn team_check(&mut self) -> Assembled<TeamCheck> {
        let (nest, memory) = (self.lowerer.nest, self.lowerer.memory);
        let is_sizing = |clause: &Clause| matches!(clause, Clause::If(_) | Clause::NumThreads(_));
        let may_be_alone = nest
            .site
            .clauses()
            .chain(nest.site.region().into_iter().flat_map(|region| region.clauses()))
            .any(is_sizing)
            || target::thread_count(nest.site).is_some()
            || nest.threads.chooses_by_count(nest.facts, nest.site.function, &nest.callees);
        let needs_several = may_be_alone
            && nest.site.arrival() != Arrival::Chunked
            && !target::has_one_thread(nest.site)
            && memory.prove_parallel(&|_| true).is_none_or(|proof| !proof.is_empty());
        let mut check = TeamCheck {
            needs_several,
            is_lone_worker: is_lone_worker(nest.site),
            chunk: self.chunk()?,
            ..TeamCheck::default()
        };
        let leaves = nest.site.construct.into_iter().flat_map(|construct| &construct.leaves);
        for (leaf, clause) in
            leaves.flat_map(|leaf| leaf.clauses.iter().map(move |clause| (leaf.kind, clause)))
        {
            let is_needed = needs_several && leaf != LeafKind::Simd;
            match clause {
                Clause::If(test) if leaf == LeafKind::Target => {
                    check.only_if = self.clause_input(test, "condition", true)?
                }
                Clause::If(test) => {
                    check.condition =
                        self.clause_input(test, "condition", is_needed)?.or(check.condition)
                }
                Clause::NumThreads(count) => {
                    check.threads = self.clause_input(count, "team_size", is_needed)?
                }
                Clause::Schedule { chunk: Some(chunk), .. } => {
                    drop(self.clause_input(chunk, "schedule_chunk", false)?)
                }
                _ => {}
            }
        }
        if let Some(count) = target::thread_count(nest.site).filter(|_| needs_several) {
            check.threads = self.clause_input(count, "team_count", true)?;
        }
        if let Some(limit) =
            target::team_limit(nest.site).filter(|_| target::asks_about_teams(nest))
        {
            check.most_threads = self.clause_input(limit, "team_count", true)?;
        }
        Ok(check)
    }

    /// An expression with side effects must be evaluated, and only once, whichever side runs the loop.
    fn clause_input(
        &mut self,
        expr: &Expr,
        wish: &str,
        is_needed: bool,
    ) -> Assembled<Option<String>> {
        let program = self.lowerer.program;
        let is_harmless = |part: &Expr| {
            part.as_call().is_some_and(|(callee, _)| is_query(program, callee))
                || part.as_call().is_none() && part.written_place().is_none()
        };
        let can_repeat =
            is_pure(program, expr) || !Node::Expr(expr).any_expr(|part| !is_harmless(part));
        if can_repeat && !is_needed {
            return Ok(None);
        }
        let is_written_out = expr.extent.opens
            && expr.extent.closes
            && expr.span() != self.lowerer.nest.site.pragma();
        if !is_written_out {
            return Err(refuse(
                &codes::NOT_EDITABLE,
                expr.span(),
                "this clause comes from a macro, and the launcher needs its value",
            ));
        }
        let source = if can_repeat { Source::Text(expr.span()) } else { Source::Once(expr.span()) };
        if let Some(known) = self.inputs.iter().find(|input| input.source == source) {
            return Ok(Some(known.name.clone()));
        }
        let (name, ty) =
            (self.lowerer.fresh(wish), if expr.ty.is_integer() { Ty::LONG } else { Ty::Double });
        self.inputs.push(Input { name: name.clone(), ty: Some(ty), source });
        Ok(Some(name))
    }

    fn chunk(&mut self) -> Assembled<Option<Chunk>> {
        let (site, form) = (self.lowerer.nest.site, &self.lowerer.nest.loops[0].1);
        if site.arrival() != Arrival::Chunked {
            return Ok(None);
        }
        if !form.ascends() || form.subtracts {
            return Err(refuse(
                &codes::NOT_CANONICAL,
                site.pragma(),
                "a loop that is divided by hand must count upwards",
            ));
        }
        let step = form
            .step
            .map(|step| self.input(Symbol::Given(step.without_implicit_casts().id)))
            .transpose()?;
        let (first, bound) =
            (self.input(Symbol::Given(form.first.id))?, self.input(Symbol::Given(form.bound.id))?);
        Ok(Some(Chunk { first, bound, step, includes_bound: form.includes_bound() }))
    }
}
