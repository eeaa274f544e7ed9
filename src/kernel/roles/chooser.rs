//! Chooses the role of one variable, from its clauses and from what the loop does with it.

use rustc_hash::FxHashSet;

use super::{Origin, Placement, Role, Roles, Variable, additions_to, is_section};
use crate::analysis::idioms;
use crate::analysis::liveness::{Liveness, is_scratch_everywhere};
use crate::analysis::partials::are_alike;
use crate::analysis::schedule::Schedule;
use crate::analysis::selection::Selection;
use crate::analysis::sites::Arrival;
use crate::analysis::threads::is_thread_number;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{
    Clause, DefaultSharing, Expr, ExprKind, LeafKind, Node, ReductionOp, Stmt, StmtKind, Storage,
    Type, VarId,
};
use crate::kernel::checks::refuse;
use crate::kernel::nest::Nest;
use crate::kernel::{Refusal, merges, target};
use crate::source::Span;

/// The largest constant table that is built into the kernels.
const TABLE_BYTES: u64 = 4096;

/// What the directive says of a variable.
#[derive(Default)]
struct Clauses<'p> {
    private: bool,
    first: bool,
    last: bool,
    linear: Option<Option<&'p Expr>>,
    reduction: Option<(ReductionOp, bool)>,
}

pub struct Chooser<'a, 'p> {
    pub nest: &'a Nest<'a, 'p>,
    pub var: VarId,
    pub assigned: &'a FxHashSet<VarId>,
    pub roles: &'a mut Roles<'p>,
}

impl<'p> Chooser<'_, 'p> {
    pub fn choose(&mut self, variable: &mut Variable<'p>) -> Result<(), Refusal> {
        let (nest, var) = (self.nest, self.var);
        let mut clauses = self.clauses();
        if self.assigned.contains(&var) || self.changes_unseen() {
            clauses.first |= self.is_copied_by_target(&clauses, variable)?;
        }
        let is_privatised = clauses.private
            || clauses.first
            || clauses.last
            || clauses.linear.is_some()
            || clauses.reduction.is_some();
        let is_region_private =
            nest.site.is_thread_owned(nest.program, var) && !nest.program[var].is_thread_local;
        if variable.in_callees && (is_privatised || is_region_private || nest.is_counter(var)) {
            return Err(self.refusal(
                &codes::UNSUPPORTED,
                variable,
                "is private to the loop, but a callee uses the global one",
            ));
        }
        variable.is_copied = clauses.first;
        variable.role = match (clauses.reduction.clone(), clauses.linear) {
            _ if nest.is_counter(var) => {
                let is_implied = nest
                    .site
                    .construct
                    .is_some_and(|each| each.has(LeafKind::Simd) || each.has(LeafKind::Loop));
                let is_kept = clauses.last
                    || clauses.linear.is_some()
                    || is_implied
                    || nest.site.serial.is_some()
                    || nest.site.arrival() == Arrival::Chunked;
                variable.is_last = is_kept && self.is_live_after();
                Role::Private
            }
            _ if nest.site.scalars().running.contains(&var) => Role::Running(Origin::Nothing),
            (Some((op, true)), _) => Role::Scanned(op),
            (Some(_), _) if self.is_temporary() => Role::Private,
            (Some((ReductionOp::Declared(_), _)), _) if self.is_selected_alone(variable) => {
                Role::Selected
            }
            (Some((ReductionOp::Add, _)), _) if self.shows_sum_so_far(variable) => {
                Role::Running(Origin::Zero)
            }
            (Some((op, false)), _) => self.reduced(op, variable),
            (None, Some(step)) => {
                variable.is_last = self.is_live_after();
                Role::Linear(step)
            }
            _ if clauses.last && self.is_live_after() => self.last_private(variable)?,
            _ if clauses.first => self.thread_state(variable)?,
            _ if clauses.private || clauses.last => Role::Private,
            _ if self.is_table(variable) => Role::Table,
            _ if self.is_scratch_of_callee(variable) => Role::Private,
            // A static that the body declares outlives each iteration.
            _ if !variable.is_named && self.assigned.contains(&var) => Role::Memory,
            _ if nest.site.is_thread_owned(nest.program, var) => self.thread_state(variable)?,
            _ => self.shared(variable)?,
        };
        // A launcher passes no value of this type, but can point to one.
        let is_read = matches!(variable.role, Role::Value) && !self.assigned.contains(&var);
        if is_read && *self.ty() == Type::LONG_DOUBLE {
            variable.role = Role::Memory;
        }
        let is_joined =
            nest.site.arrival() == Arrival::Chunked && !matches!(variable.role, Role::Running(_));
        if variable.is_last && (nest.program.holds_pointer(self.ty()) || is_joined) {
            return Err(self.refusal(&codes::CARRIED_STATE, variable, "is used after the loop"));
        }
        Ok(())
    }

    fn is_copied_by_target(&self, clauses: &Clauses, variable: &Variable) -> Result<bool, Refusal> {
        let (nest, var) = (self.nest, self.var);
        if !target::copies_implicitly(nest, var) || clauses.private || nest.is_counter(var) {
            return Ok(false);
        }
        let has_result = clauses.last || clauses.reduction.is_some() || clauses.linear.is_some();
        if has_result || !nest.program[var].storage.is_automatic() {
            let what = "is written on the device, but no `map` says whether the host sees that";
            return Err(self.refusal(&codes::UNSUPPORTED, variable, what));
        }
        Ok(true)
    }

    fn ty(&self) -> &'p Type {
        &self.nest.program[self.var].ty
    }

    fn refusal(
        &self,
        code: &'static crate::diagnostic::Code,
        variable: &Variable,
        what: &str,
    ) -> Refusal {
        refuse(code, variable.span, format!("`{}` {what}", self.nest.name(self.var)))
    }

    fn clauses(&self) -> Clauses<'p> {
        let (mut found, var) = (Clauses::default(), self.var);
        let (mut is_listed, mut default) = (false, DefaultSharing::Shared);
        for clause in self.nest.site.clauses() {
            let is_named = clause.privatised().contains(&var);
            found.private |= is_named && matches!(clause, Clause::Private(_));
            found.first |= is_named && matches!(clause, Clause::Firstprivate(_));
            found.last |= is_named && matches!(clause, Clause::Lastprivate { .. });
            is_listed |= is_named || matches!(clause, Clause::Shared(vars) if vars.contains(&var));
            if let (Clause::Linear { step, .. }, true) = (clause, is_named) {
                found.linear = Some(step.as_ref());
            } else if let Clause::Reduction { op, items, inscan } = clause {
                for item in items.iter().filter(|item| item.base.as_var() == Some(var)) {
                    found.reduction = (!is_section(item)).then(|| (op.clone(), *inscan));
                }
            } else if let Clause::Default(sharing) = clause {
                default = *sharing;
            }
        }
        let declared = &self.nest.program[var];
        if !(is_listed || declared.hidden.is_some() || declared.is_thread_local) {
            (found.private, found.first) =
                (default == DefaultSharing::Private, default == DefaultSharing::Firstprivate);
        }
        found
    }

    fn is_table(&self, variable: &Variable) -> bool {
        let (program, declared) = (self.nest.program, &self.nest.program[self.var]);
        let mut is_constant = true;
        declared.init.iter().for_each(|init| {
            init.each_value(&mut |value| {
                let is_text = matches!(value.kind, ExprKind::String(_));
                is_constant &= is_text
                    || (program.constant_value(value).is_some()
                        && (!program.is_tunable(value)
                            || !variable.is_named
                                && matches!(declared.storage, Storage::LocalStatic(_))));
            })
        });
        let is_hidden = matches!(declared.storage, Storage::LocalStatic(_))
            && !self.nest.facts.pointers.is_ever_written(self.var);
        let is_small = self.roles.placement == Placement::Fastest
            && declared.ty.is_array()
            && program.size_of(&declared.ty).is_some_and(|size| size <= TABLE_BYTES);
        declared.init.is_some()
            && is_constant
            && !declared.is_volatile
            && !program.holds_pointer(&declared.ty)
            && ((declared.is_const && is_small) || is_hidden)
    }

    /// A callee's `threadprivate` static local, which the launcher cannot reach. `memory` then
    /// demands the proof that it keeps nothing.
    fn is_scratch_of_callee(&self, variable: &Variable) -> bool {
        let (program, declared) = (self.nest.program, &self.nest.program[self.var]);
        matches!(declared.storage, Storage::LocalStatic(_))
            && declared.is_thread_local
            && !variable.is_named
            && !program.holds_pointer(&declared.ty)
    }

    /// A clause's operator only starts and merges the threads' copies. The loop may use another.
    fn reduced(&self, listed: ReductionOp, variable: &mut Variable) -> Role<'p> {
        use ReductionOp::{Add, BitAnd, BitOr, BitXor, Mul};
        let nest = self.nest;
        let is_plain = matches!(listed, Add | Mul | BitAnd | BitOr | BitXor)
            && self.ty().is_arithmetic()
            && *self.ty() != Type::Bool
            && nest.site.form.is_none()
            && !self.changes_unseen()
            && nest.site.construct.is_some_and(|it| {
                it.has(LeafKind::For) && !it.has(LeafKind::Simd) && !it.has(LeafKind::Teams)
            });
        match idioms::reduction_of(nest.program, nest.outer(), self.var) {
            Some(own) if is_plain && !are_alike(&own, &listed) => {
                variable.merged_by = Some(listed);
                Role::Reduced(own)
            }
            Some(_) | None => Role::Reduced(listed),
        }
    }

    fn is_only_added_to(&self, variable: &Variable) -> bool {
        self.ty().is_arithmetic()
            && !variable.in_callees
            && !self.changes_unseen()
            && !self.nest.has_alias_of(self.var)
            && additions_to(self.nest, self.var).is_some()
    }

    /// Whether the loop reads a sum other than to add to it.
    fn shows_sum_so_far(&self, variable: &Variable) -> bool {
        let (nest, mut adding) = (self.nest, FxHashSet::default());
        for (update, _) in idioms::accumulations(nest.program, nest.outer()) {
            update.each_expr(|part| adding.extend([part.id]));
        }
        let mut is_read = false;
        nest.walk_live(Node::Stmt(nest.outer()), &mut |node| {
            is_read |= matches!(node, Node::Expr(it) if it.as_var() == Some(self.var) && !adding.contains(&it.id))
        });
        is_read && self.is_only_added_to(variable)
    }

    /// Floating-point numbers would be added in another order, which only a reduction allows.
    fn running(&self, variable: &Variable) -> Option<Role<'p>> {
        (self.ty().is_integer() && self.is_only_added_to(variable))
            .then_some(Role::Running(Origin::Value))
    }

    /// Whether a reduction's variable is set afresh by each iteration, and its result never used.
    fn is_temporary(&self) -> bool {
        self.ty().is_scalar()
            && !self.changes_unseen()
            && !Liveness::of(self.var).is_exposed_in(self.nest.body())
            && !self.is_live_after()
    }

    /// Whether it changes in ways that the loop's own text does not show.
    fn changes_unseen(&self) -> bool {
        let effects = &self.nest.effects;
        effects.assigned_in_callees.contains(&self.var)
            || effects.may_write_through_pointer(self.nest.facts, self.var)
    }

    fn is_live_after(&self) -> bool {
        let (nest, declared) = (self.nest, &self.nest.program[self.var]);
        let region = nest.site.region().filter(|_| {
            nest.site.is_thread_owned(nest.program, self.var) && !declared.is_thread_local
        });
        let is_reduced = |clause: &Clause| matches!(clause, Clause::Reduction { items, .. } if items.iter().any(|item| item.base.as_var() == Some(self.var)));
        let function =
            nest.program[nest.site.function].definition.as_ref().map(|definition| &definition.body);
        let scope = region.and_then(|region| region.body.as_ref()).or(function);
        (region.is_none()
            && !declared.storage.is_automatic()
            && !is_scratch_everywhere(nest.facts, self.var, nest.site.function))
            || region.is_some_and(|region| region.clauses().any(is_reduced))
            || declared.is_thread_local && self.is_read_by_a_team()
            || self.escapes_outside(scope)
            || scope.is_none_or(|scope| Liveness::of(self.var).is_live_after(nest.site.stmt, scope))
    }

    /// Whether a region reads it before writing it. Serial code before that sets only the master's copy.
    fn is_read_by_a_team(&self) -> bool {
        let mut is_read = false;
        for definition in self.nest.program.functions.iter().flat_map(|it| &it.definition) {
            Node::Stmt(&definition.body).each_stmt(|stmt| {
                let region = stmt.as_construct().filter(|it| it.has(crate::ir::LeafKind::Parallel));
                let body = region.and_then(|it| it.body.as_ref());
                is_read |= body.is_some_and(|body| Liveness::of(self.var).is_exposed_in(body));
            });
        }
        is_read
    }

    /// Whether code other than the loop may hold a pointer to it.
    fn escapes_outside(&self, scope: Option<&Stmt>) -> bool {
        let taken = |code: &Stmt| {
            let mut count = 0;
            Node::Stmt(code).each_expr(|expr| {
                use crate::ir::ExprKind::{AddressOf, Decay};
                count += usize::from(matches!(&expr.kind, AddressOf(place) | Decay(place) if place.enclosing_var() == Some(self.var)));
            });
            count
        };
        self.nest.facts.pointers.is_address_taken(self.var)
            && scope.is_none_or(|scope| taken(scope) > taken(self.nest.outer()))
    }

    fn last_private(&mut self, variable: &mut Variable) -> Result<Role<'p>, Refusal> {
        let is_written = self.assigned.contains(&self.var) || self.changes_unseen();
        if variable.is_copied && !is_written {
            return Ok(if self.ty().is_scalar() { Role::Value } else { Role::Memory });
        }
        variable.is_last = true;
        // `memory` checks that the last iteration sets all of an array or a struct.
        let is_set = match self.ty().is_scalar() {
            true => Liveness::of(self.var).is_always_set_in(self.nest.body()),
            false => !variable.is_copied,
        };
        // A copy that starts with a value ends as the last thread's, whatever others have set.
        let is_conditional = |it: &Clause| matches!(it, Clause::Lastprivate { vars, conditional: true } if vars.contains(&self.var));
        let keeps_latest = !variable.is_copied || self.nest.site.clauses().any(is_conditional);
        match is_set {
            true => Ok(Role::Private),
            false if !keeps_latest && self.running(variable).is_some() => {
                Ok(Role::Running(Origin::Value))
            }
            false => keeps_latest.then(|| self.latest(variable)).flatten().ok_or_else(|| {
                self.refusal(
                    &codes::CARRIED_STATE,
                    variable,
                    "is `lastprivate`, but not every iteration sets it afresh",
                )
            }),
        }
    }

    /// A scalar that only some iterations set keeps what the last of them gave it.
    fn latest(&mut self, variable: &mut Variable) -> Option<Role<'p>> {
        let (outer, var) = (self.nest.outer(), self.var);
        let is_captured = |atomic: &merges::Atomic| {
            atomic.replayed.is_some()
                || atomic.capture.is_some_and(|(into, _)| into.as_var() == Some(var))
        };
        let is_plain = self.ty().is_arithmetic()
            && !self.changes_unseen()
            && !variable.in_callees
            && !Liveness::of(var).is_exposed_in(outer)
            && !self.roles.merges.atomics.values().any(is_captured);
        let place = first_write(outer, var).and_then(Expr::written_place).filter(|_| is_plain)?;
        self.roles.selections.push(Selection::latest(outer, var, place));
        variable.is_last = false;
        Some(Role::Selected)
    }

    fn is_selected(&self, variable: &Variable) -> bool {
        !variable.in_callees
            && !variable.is_copied
            && !self.changes_unseen()
            && self.roles.selections.iter().any(|each| each.keeps(self.var))
    }

    fn is_selected_alone(&self, variable: &Variable) -> bool {
        let is_alone = |each: &Selection| each.keeps(self.var) && each.kept.len() == 1;
        self.is_selected(variable) && self.roles.selections.iter().any(is_alone)
    }

    /// A variable of which each thread has its own copy, with a value, when the loop begins.
    fn thread_state(&mut self, variable: &mut Variable) -> Result<Role<'p>, Refusal> {
        let (nest, var, body) = (self.nest, self.var, self.nest.body());
        let is_assigned = self.assigned.contains(&var);
        if self.is_selected(variable) {
            return Ok(Role::Selected);
        }
        if !self.ty().is_scalar() || self.changes_unseen() || (variable.in_callees && is_assigned) {
            return Ok(Role::Memory);
        }
        if !is_assigned {
            return Ok(Role::Value);
        }
        if !Liveness::of(var).is_exposed_in(nest.outer()) {
            variable.is_last = !variable.is_copied && self.is_live_after();
            if !variable.is_last || Liveness::of(var).is_always_set_in(body) {
                return Ok(Role::Private);
            }
        }
        match idioms::reduction_of(nest.program, nest.outer(), var) {
            _ if variable.is_copied && target::has_one_thread(nest.site) => Ok(Role::Value),
            Some(_) if variable.is_copied => Ok(Role::Value),
            Some(op) => Ok(Role::Reduced(op)),
            None if self.running(variable).is_some() => {
                variable.is_last = !variable.is_copied && self.is_live_after();
                Ok(Role::Running(Origin::Value))
            }
            None => self.latest(variable).ok_or_else(|| {
                self.refusal(
                    &codes::CARRIED_STATE,
                    variable,
                    "keeps its value from one iteration of a thread to the next",
                )
            }),
        }
    }

    /// Whether the pragma will not be believed, so that stores to one place must keep their order.
    fn needs_proof(&self) -> bool {
        let nest = self.nest;
        let asks_number = |it: &Expr| {
            it.as_call().is_some_and(|(callee, _)| is_thread_number(&nest.program[callee]))
        };
        let is_flag = first_write(nest.outer(), self.var).is_some_and(|it| {
            matches!(&it.kind, ExprKind::Assign(_, value) if nest.program.constant_value(value).is_some())
        });
        !is_flag
            && nest.site.serial.is_none()
            && nest.loops.len() == 1
            && matches!(Schedule::of(nest.site), Schedule::Static { .. })
            && (Node::Stmt(nest.outer()).any_expr(asks_number)
                || nest.threads.size.is_known(nest.facts, nest.site, nest.all_code()))
    }

    fn shared(&mut self, variable: &mut Variable) -> Result<Role<'p>, Refusal> {
        let (nest, var, body) = (self.nest, self.var, self.nest.body());
        let is_assigned = self.assigned.contains(&var);
        if self.is_selected(variable) {
            return Ok(Role::Selected);
        }
        if target::has_one_thread(nest.site)
            && (is_assigned && !variable.in_callees && self.is_temporary())
        {
            return Ok(Role::Private);
        }
        if !self.ty().is_scalar()
            || self.changes_unseen()
            || nest.program[var].is_volatile
            || (variable.in_callees || target::has_one_thread(nest.site)) && is_assigned
        {
            return Ok(Role::Memory);
        }
        if !is_assigned {
            return Ok(Role::Value);
        }
        if let Some(role) = self.roles.merges.role_of(nest, var) {
            return Ok(role);
        }
        if nest.site.serial.is_some()
            && let Some(op) = idioms::reduction_of(nest.program, nest.outer(), var)
        {
            return Ok(Role::Reduced(op));
        }
        let Some(read) = first_read(nest.outer(), var).filter(|_| !is_stop_flag(nest, var)) else {
            let keeps_order = self.needs_proof() || nest.site.serial.is_some();
            let latest = keeps_order.then(|| self.latest(variable)).flatten();
            return Ok(latest.unwrap_or(Role::Memory));
        };
        if Liveness::of(var).is_exposed_in(nest.outer()) {
            if let Some(role) = self.running(variable).filter(|_| nest.site.serial.is_some()) {
                variable.is_last = self.is_live_after();
                return Ok(role);
            }
            let write = first_write(nest.outer(), var).map_or(read, Expr::span);
            let message = format!(
                "iterations read `{}`, which is shared, and others write it",
                nest.name(var)
            );
            return Err(Diagnostic::warning(&codes::DEPENDENCE, read, message)
                .with_related(write, "written here")
                .with_help(format!(
                    "If `{0}` gathers a result, add `reduction(OP:{0})`. If it is a temporary, set it \
                     first in each iteration and add `private({0})`.",
                    nest.name(var)
                ))
                .into());
        }
        variable.is_last = self.is_live_after();
        if variable.is_last && privates_further_in(nest.outer()).contains(&var) {
            let what = "is private further in, and its old value is used after the loop";
            return Err(self.refusal(&codes::UNSUPPORTED, variable, what));
        }
        let role = match variable.is_last && !Liveness::of(var).is_always_set_in(body) {
            true => self.latest(variable).ok_or_else(|| {
                self.refusal(
                    &codes::DEPENDENCE,
                    variable,
                    "is a shared temporary whose value is used after the loop",
                )
            })?,
            false => Role::Private,
        };
        if !privates_further_in(nest.outer()).contains(&var) {
            let message =
                format!("`{}` is shared, but each iteration uses it as its own", nest.name(var));
            self.roles.warnings.push(Diagnostic::warning(
                &codes::PRIVATISED,
                variable.span,
                message,
            ));
        }
        Ok(role)
    }
}
fn first_write(code: &Stmt, var: VarId) -> Option<&Expr> {
    let mut found = None;
    Node::Stmt(code).each_expr(|expr| {
        found = found.or((expr.written_place().and_then(Expr::as_var) == Some(var)).then_some(expr))
    });
    found
}

/// Whether `var` is only ever raised, and only read by `if (var) continue;`, which saves work.
pub fn is_stop_flag(nest: &Nest, var: VarId) -> bool {
    let is_var = |expr: &Expr| expr.without_implicit_casts().as_var() == Some(var);
    let mut uses = 0;
    Node::Stmt(nest.outer()).each_stmt(|stmt| {
        let is_test = matches!(&stmt.kind, StmtKind::If { test, then, otherwise: None }
            if is_var(test) && matches!(then.unwrapped().kind, StmtKind::Continue));
        let is_raise = matches!(&stmt.kind, StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. })
            if is_var(target) && nest.program.constant_value(value).is_some_and(|it| it.is_true()));
        uses += usize::from(is_test || is_raise);
    });
    uses > 0 && uses == idioms::mentions(nest.outer(), var)
}

fn first_read(code: &Stmt, var: VarId) -> Option<Span> {
    let (mut targets, mut found) = (Vec::new(), None);
    Node::Stmt(code).each_expr(|expr| {
        if let ExprKind::Assign(target, _) = &expr.kind {
            targets.push(target.id);
        } else if expr.as_var() == Some(var) && !targets.contains(&expr.id) {
            found = found.or(Some(expr.span()));
        }
    });
    found
}

/// What the directives inside the loop make private, by a clause or as their counters.
pub fn privates_further_in(code: &Stmt) -> Vec<VarId> {
    let mut found = Vec::new();
    Node::Stmt(code).each_stmt(|stmt| {
        let Some(construct) = stmt.as_construct() else { return };
        let form = construct.body.as_ref().and_then(crate::analysis::canonical::Canonical::of);
        let lists = construct.clauses().filter(|it| matches!(it, Clause::Private(_)));
        found.extend(lists.flat_map(Clause::privatised).chain(form.map(|it| it.var)));
    });
    found
}
