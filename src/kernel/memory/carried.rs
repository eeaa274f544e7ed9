//! Decides whether an iteration can see what an earlier one has left in its thread's own memory.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::reductions::Accumulations;
use super::{Buffer, Memory};
use crate::analysis::coverage::{Coverage, Covered};
use crate::analysis::dependence::Level;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::library::{self, Source};
use crate::analysis::liveness::Liveness;
use crate::analysis::outside::{Contents, Outside};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::steady::is_steady;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Clause, Expr, ExprKind, Init, Node, Stmt, StmtKind, Storage, VarId};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::{Role, Variable};

/// A pointer is followed through fewer variables than this.
const DEEPEST: u32 = 4;

/// Why every iteration starts afresh in some memory.
pub(super) enum Afresh {
    Covered(Covered),
    /// A read that is not covered finds bytes that the loop never writes, or has just written.
    OrOriginal,
    /// It holds zeros before the loop, and each iteration ends by putting them back.
    Restored,
    /// It holds nothing before the loop, and any iteration may be the first of its thread.
    Promised,
}

impl<'p> Memory<'_, 'p> {
    pub(super) fn afresh(
        &self,
        buffer: &Buffer<'_, 'p>,
        contents: Contents,
        accumulations: &Accumulations,
    ) -> Option<Afresh> {
        let accesses = &buffer.accesses;
        let is_sure = |covered: &Covered| covered.conditions().is_empty();
        let covered = self.covered(accesses, &|_| false);
        if covered.as_ref().is_some_and(is_sure) {
            covered.map(Afresh::Covered)
        } else if contents == Contents::Undefined && self.is_new_at_each_launch(&buffer.roots[0]) {
            Some(Afresh::Promised)
        } else if contents <= Contents::Zeros && self.is_restored(accesses, accumulations) {
            Some(Afresh::Restored)
        } else {
            let is_unused = accesses.iter().all(|it| accumulations.contains_key(&it.expr.id));
            let is_original = |read: &Access| is_unused || self.sees_no_later_write(read, accesses);
            let or_original = self.covered(accesses, &is_original).filter(is_sure);
            let covered = covered.filter(|it| self.holds_in_every_run(it, buffer));
            covered.map(Afresh::Covered).or(or_original.map(|_| Afresh::OrOriginal))
        }
    }

    /// A later run that failed the conditions would read, on the CPU, what an earlier one dropped.
    pub(super) fn holds_in_every_run(&self, covered: &Covered, buffer: &Buffer) -> bool {
        let is_steady = |it: &Poly| is_steady(self.nest.facts, self.nest.site, it);
        covered.conditions().iter().all(is_steady) || self.is_new_at_each_launch(&buffer.roots[0])
    }

    pub(super) fn covered(
        &self,
        accesses: &[&Access<'p>],
        exempt: &dyn Fn(&Access<'p>) -> bool,
    ) -> Option<Covered> {
        let (nest, varies_in_launch) = (self.nest, |atom: &Atom| self.varies_in_launch(atom));
        let code = [Node::Stmt(nest.outer())];
        Coverage::new(nest.facts, &code, self.trace, &varies_in_launch, nest.loops.len())
            .of(accesses, exempt)
    }

    pub(super) fn is_covered(&self, accesses: &[&Access<'p>]) -> bool {
        self.covered(accesses, &|_| false).is_some_and(|covered| covered.conditions().is_empty())
    }

    /// Checks the variables of which the kernels' threads have uninitialised copies.
    pub(super) fn check_private_variables(&mut self) -> Result<(), Refusal> {
        let (nest, roles) = (self.nest, self.roles);
        let is_private = |(var, it): &(&VarId, &Variable)| {
            matches!(it.role, Role::Private) && !nest.is_counter(**var)
        };
        for (&var, variable) in roles.vars.iter().filter(is_private) {
            let declared = &nest.program[var];
            let is_own = |access: &&Access| access.address.root == Root::Object(var);
            let accesses = self.trace.accesses.iter().filter(is_own).collect_vec();
            let is_afresh = match accesses[..] {
                [] => !Liveness::of(var).is_exposed_in(nest.body()),
                _ => self.is_covered(&accesses),
            };
            let is_kept = declared.is_thread_local && !variable.is_named;
            let is_whole =
                !variable.is_last || declared.ty.is_scalar() || self.set_alike(&accesses);
            if !is_whole || (is_kept && !(is_afresh && self.is_dead_after(var))) {
                let message =
                    format!("`{}` keeps values from one iteration to the next", declared.name);
                return Err(refuse(&codes::CARRIED_STATE, variable.span, message));
            }
            self.may_carry = self.may_carry.or((!is_afresh).then_some(variable.span));
        }
        Ok(())
    }

    fn is_dead_after(&self, var: VarId) -> bool {
        let (facts, site) = (self.nest.facts, self.nest.site);
        let objects = facts.pointers.of_var(var);
        Outside::of(facts, &objects, site, &FxHashSet::default()).is_surely_dead()
    }

    /// Whether all iterations write the same bytes, so that the last one leaves nothing of others.
    fn set_alike(&self, accesses: &[&Access]) -> bool {
        let writes = accesses.iter().copied().filter(|access| access.writes);
        let (alike, others): (Vec<_>, Vec<_>) = writes.partition(|write| self.is_alike(write));
        others.into_iter().all(|write| self.lies_within(write, &alike))
    }

    /// Whether every iteration makes this access, to the same bytes.
    fn is_alike(&self, access: &Access) -> bool {
        let parallel = self.parallel_loops();
        let moves = |atom: &Atom| {
            matches!(atom, Atom::Unknown(_))
                || matches!(atom, Atom::Counter(id) if parallel.contains(id))
        };
        let mut inner = access.context.loops.iter().skip(parallel.len());
        access.exact
            && access.context.sure_in_branch
            && access.context.branches.is_empty()
            && !access.address.mentions(&moves)
            && !access.bytes.mentions(&moves)
            && inner.all(|id| self.trace[*id].trips.as_ref().is_some_and(|it| !it.mentions(&moves)))
    }

    /// Whether `access` only goes to bytes that `writes` would have set, had they come first.
    fn lies_within(&self, access: &Access, writes: &[&Access]) -> bool {
        let mut read = Access { writes: false, ..access.clone() };
        let varies_in_launch = |atom: &Atom| self.varies_in_launch(atom);
        writes.iter().any(|write| {
            read.context.loops = self.parallel_loops();
            crate::analysis::coverage::conditions(self.trace, &varies_in_launch, write, &read)
                .is_some_and(|conditions| conditions.is_empty())
                || write.address == access.address && write.bytes == access.bytes
        })
    }

    /// Accumulating into bytes that are not cleared does no harm, since nothing else reads them.
    fn is_restored(&self, accesses: &[&Access<'p>], accumulations: &Accumulations) -> bool {
        let Some(last) = accesses.iter().rfind(|access| access.writes) else { return false };
        let inner = last.context.loops.get(self.nest.loops.len());
        let is_beside = |access: &&&Access| {
            access.writes && inner.is_some_and(|id| access.context.loops.contains(id))
        };
        let is_cleared = |access: &&Access| {
            access.writes
                || accumulations.contains_key(&access.expr.id)
                || self.lies_within(access, &[last])
        };
        self.stores_zero(last.expr)
            && self.is_alike(last)
            && accesses.iter().filter(is_beside).count() <= 1
            && accesses.iter().all(is_cleared)
    }

    fn stores_zero(&self, place: &Expr) -> bool {
        let program = self.nest.program;
        let is_zero = |value| program.constant_value(value).is_some_and(|it| !it.is_true());
        let clears = |expr: &'p Expr| {
            let is_memset = expr.as_call().is_some_and(|(callee, args)| {
                &*program[callee].name == "memset"
                    && matches!(args, [to, value, _] if to.id == place.id && is_zero(value))
            });
            is_memset
                || matches!(&expr.kind, ExprKind::Assign(to, value) if to.id == place.id && is_zero(value))
        };
        self.nest.all_code().any(|code| Node::Stmt(code).any_expr(clears))
    }

    /// Whether all bytes of `read` that the loop ever writes have been written by this iteration.
    fn sees_no_later_write(&self, read: &Access, accesses: &[&Access]) -> bool {
        let (is_free, varies_in_launch) =
            (|it: &Atom| self.is_free(it, &[]), |it: &Atom| self.varies_in_launch(it));
        let level = Level {
            trace: self.trace,
            loops: &[],
            is_free: &is_free,
            varies_in_launch: &varies_in_launch,
            trusts_pitches: false,
        };
        let place = accesses.iter().position(|it| std::ptr::eq(*it, read));
        let is_harmless = |(at, write): (usize, &&Access)| {
            let inner =
                &write.context.loops[self.nest.loops.len().min(write.context.loops.len())..];
            let is_over =
                Some(at) < place && inner.first().is_none_or(|it| !read.context.loops.contains(it));
            let is_ahead = |id: &LoopId| {
                let step = write.address.offset.linear_in(&Atom::Counter(*id));
                let gap =
                    (&(&write.address.offset - &read.address.offset) - &read.bytes).as_constant();
                read.exact
                    && gap >= Some(0)
                    && step.is_some_and(|(it, _)| it.as_constant() >= Some(0))
            };
            let stays_ahead =
                matches!(inner, [id] if read.context.loops.contains(id) && is_ahead(id));
            let is_apart = || level.disjoint(write, read).is_some_and(|it| it.is_empty());
            self.is_same_in_every_run(write)
                && ((self.is_alike(write) && (is_over || stays_ahead))
                    || (is_apart() && self.is_same_in_every_run(read)))
        };
        accesses.iter().enumerate().filter(|(_, access)| access.writes).all(is_harmless)
    }

    /// Otherwise a run might read, as original, what an earlier one wrote to its copies.
    fn is_same_in_every_run(&self, access: &Access) -> bool {
        let inner = access.context.loops.iter().skip(self.nest.loops.len());
        let trips = inner.filter_map(|id| self.trace[*id].trips.as_ref());
        let mut shape = trips.chain([&access.address.offset, &access.bytes]);
        self.is_new_at_each_launch(&access.address.root)
            || shape.all(|it| is_steady(self.nest.facts, self.nest.site, it))
    }

    /// Whether the memory behind a root cannot have been used by an earlier run of the loop.
    fn is_new_at_each_launch(&self, root: &Root) -> bool {
        let (Root::Object(var) | Root::Pointer(var)) = *root else { return false };
        let function = self.nest.program[self.nest.site.function].definition.as_ref();
        function.is_some_and(|function| {
            !function.body.holds_named_label()
                && if matches!(root, Root::Object(_)) {
                    self.is_made_anew(var, &function.body)
                } else {
                    self.holds_new_memory(var, &function.body, 0)
                }
        })
    }

    /// Whether a root is only ever given new allocations itself, and by no other variable.
    pub(super) fn has_own_allocation(&self, root: &Root) -> bool {
        let function = self.nest.program[self.nest.site.function].definition.as_ref();
        let (Root::Pointer(var), Some(function)) = (root, function) else { return false };
        self.holds_new_memory(*var, &function.body, DEEPEST - 1)
    }

    /// Whether no loop repeats the site within one life of a local variable.
    fn is_made_anew(&self, var: VarId, body: &Stmt) -> bool {
        let site = self.nest.site;
        let makes = |stmt: &Stmt| {
            let mut clauses = stmt.as_construct().into_iter().flat_map(|it| it.clauses());
            clauses.any(|it| matches!(it, Clause::Private(vars) if vars.contains(&var)))
        };
        let mut is_anew = self.nest.program[var].storage == Storage::Local(site.function);
        Node::Stmt(body).each_stmt(|around| {
            let (mut holds_site, mut holds_birth) = (false, false);
            if around.is_loop() && around.id != site.stmt.id {
                Node::Stmt(around).each_stmt(|stmt| holds_site |= stmt.id == site.stmt.id);
                holds_birth = declared_in(Node::Stmt(around)).contains(&var)
                    || site
                        .enclosing
                        .iter()
                        .any(|it| makes(it) && around.span().contains(it.span()));
            }
            is_anew &= !holds_site || holds_birth;
        });
        is_anew
    }

    /// Whether a pointer is only ever given new allocations, or addresses inside such.
    fn holds_new_memory(&self, var: VarId, body: &'p Stmt, depth: u32) -> bool {
        let (facts, mut values) = (self.nest.facts, Vec::new());
        // A rewrite may have given the loop pointers of its own.
        let is_assigned = self.nest.site.form.is_none()
            || assigned_in(Node::Stmt(self.nest.outer())).contains(&var);
        Node::Stmt(body).walk(&mut |node| {
            if let Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) = node {
                let inits =
                    vars.iter().filter(|it| it.var == var).filter_map(|it| it.init.as_ref());
                inits.for_each(|init: &Init| init.each_value(&mut |value| values.push(value)));
            } else if let Node::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = node {
                values.extend((target.as_var() == Some(var)).then_some(&**value));
            }
            node.id() != self.nest.site.stmt.id || is_assigned
        });
        let is_new = |value: &Expr| {
            let mut base = value.without_casts();
            while let ExprKind::Binary(_, pointer, _) = &base.kind {
                base = pointer.without_casts();
            }
            let source = library::called(facts.program, base).map(|(summary, _)| summary.result);
            matches!(source, Some(Source::Fresh | Source::Uninitialised))
                || facts.program.constant_int(base) == Some(0)
                || base.as_var().is_some_and(|it| self.holds_new_memory(it, body, depth + 1))
        };
        depth < DEEPEST
            && self.is_made_anew(var, body)
            && !facts.pointers.is_address_taken(var)
            && values.into_iter().all(is_new)
    }
}
