//! Finds the loop's own arrays and allocations that must come from a pool of device memory.

use itertools::Itertools;

use super::copies::PRIVATE_BYTES;
use super::{Memory, Own};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Op, Poly};
use crate::analysis::symbolic::{LoopId, Root, Value};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Expr, Label, Node, Stmt, StmtKind, Storage, VarId};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::{Placement, Role};

impl Memory<'_, '_> {
    pub(super) fn plan_scratch(&mut self, parallel: &[LoopId]) -> Result<(), Refusal> {
        let nest = self.nest;
        let private = self.roles.with_role(|role| matches!(role, Role::Private));
        let outer = self
            .roles
            .vars
            .keys()
            .filter(|var| private.contains(var))
            .filter_map(|var| Some((*var, self.probes.size(self.trace, *var)?)));
        let scalars =
            self.trace.locals.iter().sorted().filter(|var| nest.program[**var].ty.is_scalar());
        let scalars = scalars.filter_map(|var| {
            Some((*var, Poly::constant(nest.program.size_of(&nest.program[*var].ty)?.into())))
        });
        for (var, bytes) in
            outer.chain(self.trace.sizes.iter().cloned()).chain(scalars).collect::<Vec<_>>()
        {
            if self.needs_pool(var) {
                self.reserve(Own::Var(var), &bytes, nest.program[var].span)?;
            }
        }
        self.plan_allocations(parallel)
    }

    fn needs_pool(&self, var: VarId) -> bool {
        let (program, declared) = (self.nest.program, &self.nest.program[var]);
        let is_counter = || {
            self.trace
                .loops
                .iter()
                .filter_map(|each| Canonical::of(each.stmt))
                .any(|form| form.var == var)
        };
        let is_pointed_to = self.roles.placement == Placement::Global
            && self.nest.facts.pointers.is_address_taken(var)
            && (self.roles.role(var).is_some() || !matches!(declared.storage, Storage::Param(_)));
        let is_large =
            program.size_of(&declared.ty).is_none_or(|size| i128::from(size) > PRIVATE_BYTES);
        (is_large && !declared.ty.is_scalar()) || (is_pointed_to && !is_counter())
    }

    fn plan_allocations(&mut self, parallel: &[LoopId]) -> Result<(), Refusal> {
        let nest = self.nest;
        for call in self.trace.calls.iter().filter(|call| {
            matches!(&*nest.program[call.function].name, "malloc" | "calloc" | "__omp2gpu_new")
        }) {
            let own = Root::Allocated(call.expr.id);
            let is_inner = |id: &&LoopId| !parallel.contains(id);
            let frees = |other: &crate::analysis::symbolic::Call| {
                matches!(&*nest.program[other.function].name, "free" | "__omp2gpu_delete")
                    && other.context.loops.iter().filter(is_inner).eq(call
                        .context
                        .loops
                        .iter()
                        .filter(is_inner))
                    && matches!(&other.args[..], [Value::Pointer(freed)] if freed.iter().flat_map(|each| self.trace.resolve(each)).all(|each| each.root == own))
            };
            let bytes = call.args.iter().try_fold(Poly::constant(1), |product, arg| {
                if let Value::Int(factor) = arg { Some(&product * factor) } else { None }
            });
            let is_sole =
                self.trace.calls.iter().filter(|other| other.expr.id == call.expr.id).count() == 1;
            let is_freed =
                self.trace.calls.iter().any(|it| frees(it) && !self.may_repeat(call.expr, it.expr));
            let bytes = bytes.filter(|_| is_sole && is_freed);
            let refusal = || {
                refuse(
                    &codes::HOST_LIBRARY,
                    call.expr.span(),
                    "this allocation is not freed again in the same iteration",
                )
            };
            self.reserve(
                Own::Allocation(call.expr.id),
                &bytes.ok_or_else(refusal)?,
                call.expr.span(),
            )?;
        }
        self.check_frees()
    }

    /// Whether a backward jump may lead to an allocation again, before that `free`. Recursion
    /// has become such jumps.
    fn may_repeat(&self, allocation: &Expr, free: &Expr) -> bool {
        let holds = |code: &Stmt, call: &Expr| Node::Stmt(code).any_expr(|it| it.id == call.id);
        let mut codes = self.nest.all_code();
        match codes.find(|it| holds(it, allocation) && holds(it, free)) {
            Some(code) => is_jumped_back_over(code, &|it| it.id == allocation.id),
            None => self.nest.all_code().any(|it| is_jumped_back_over(it, &|_| true)),
        }
    }

    fn check_frees(&self) -> Result<(), Refusal> {
        let frees = self.trace.calls.iter().filter(|call| {
            matches!(&*self.nest.program[call.function].name, "free" | "__omp2gpu_delete")
        });
        let is_own = |arg: &Value| matches!(arg, Value::Pointer(freed) if freed.iter().flat_map(|each| self.trace.resolve(each)).all(|each| matches!(each.root, Root::Allocated(_))));
        match frees.into_iter().find(|call| !call.args.iter().all(is_own)) {
            Some(call) => Err(refuse(
                &codes::HOST_LIBRARY,
                call.expr.span(),
                "this frees memory that the host allocated",
            )),
            None => Ok(()),
        }
    }

    fn reserve(
        &mut self,
        own: Own,
        bytes: &Poly,
        span: crate::source::Span,
    ) -> Result<(), Refusal> {
        let refusal = || {
            refuse(
                &codes::UNSUPPORTED,
                span,
                "the greatest size of this scratch space cannot be worked out before the loop",
            )
        };
        let bytes = self.with_bounds(|bounds| bounds.highest(bytes)).ok_or_else(refusal)?;
        match self.scratch.iter_mut().find(|(other, _)| *other == own) {
            Some((_, most)) => *most = Poly::op(Op::Max, most.clone(), bytes),
            None => self.scratch.push((own, bytes)),
        }
        Ok(())
    }
}

/// Whether such an expression stands between a label and a later `goto` to it.
fn is_jumped_back_over(code: &Stmt, is_such: &dyn Fn(&Expr) -> bool) -> bool {
    let (mut labels, mut before, mut found) = (Vec::new(), 0, false);
    Node::Stmt(code).walk(&mut |node| {
        match node {
            Node::Stmt(Stmt { kind: StmtKind::Labelled(Label::Named(name), _), .. }) => {
                labels.push(name)
            }
            Node::Stmt(Stmt { kind: StmtKind::Goto(name), .. }) => {
                found |= labels[..before].contains(&name)
            }
            Node::Expr(expr) if is_such(expr) => before = labels.len(),
            Node::Stmt(_) | Node::Expr(_) => {}
        }
        true
    });
    found
}
