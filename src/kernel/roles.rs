//! Decides what each variable from outside the loop becomes on the device.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Refusal;
use super::checks::refuse;
use super::merges::{self, Merges};
use super::nest::Nest;
use super::target;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::idioms::{self, Selection};
use crate::analysis::liveness::{Liveness, is_scratch_everywhere};
use crate::analysis::sites::Arrival;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::sema::ir::{
    Clause, DefaultSharing, Expr, Item, LeafKind, Node, ReductionOp, Stmt, Storage, Type, VarId,
};
use crate::source::Span;

/// The largest constant table that is built into the kernels.
const TABLE_BYTES: u64 = 4096;

#[derive(Clone, Debug)]
pub enum Role<'p> {
    /// A scalar of which every thread gets the value.
    Value,
    /// An object that is reached through its address.
    Memory,
    /// A constant that is built into the kernels.
    Table,
    /// Every thread has its own, uninitialised.
    Private,
    Linear(Option<&'p Expr>),
    /// Every thread has its own, and they are combined at the end.
    Reduced(ReductionOp),
    /// The same, but the prefix of the combination is used too.
    Scanned(ReductionOp),
    /// One of the variables of a [`Selection`].
    Selected,
}

#[derive(Clone, Debug)]
pub struct Variable<'p> {
    pub role: Role<'p>,
    pub span: Span,
    /// The loop's own text names it, and so can the call site.
    pub is_named: bool,
    pub in_callees: bool,
    /// The value after the last iteration goes back to the host.
    pub is_last: bool,
    /// The construct gives each thread a copy that ends with the loop.
    pub is_copied: bool,
}

pub struct Roles<'p> {
    pub vars: BTreeMap<VarId, Variable<'p>>,
    /// Arrays and sections in `reduction` clauses.
    pub sections: Vec<(&'p Item, ReductionOp)>,
    pub selections: Vec<Selection<'p>>,
    pub merges: Merges<'p>,
    pub warnings: Vec<Diagnostic>,
}

/// What the directive says of a variable.
#[derive(Default)]
struct Clauses<'p> {
    private: bool,
    first: bool,
    last: bool,
    linear: Option<Option<&'p Expr>>,
    reduction: Option<(ReductionOp, bool)>,
}

pub fn assign<'p>(nest: &Nest<'_, 'p>, allows_tables: bool) -> Result<Roles<'p>, Refusal> {
    let merges = merges::find(nest)?;
    let mut roles = Roles {
        vars: BTreeMap::new(),
        sections: Vec::new(),
        selections: merges.selections.clone(),
        merges,
        warnings: Vec::new(),
    };
    let mut named = nest.free_variables(Node::Stmt(nest.outer()));
    for expr in nest
        .site
        .clauses()
        .filter(|clause| matches!(clause, Clause::Linear { .. } | Clause::Reduction { .. }))
        .flat_map(Clause::exprs)
    {
        named.extend(nest.free_variables(Node::Expr(expr)));
    }
    let mut far: Vec<_> =
        nest.callee_bodies().flat_map(|body| nest.free_variables(Node::Stmt(body))).collect();
    far.extend(nest.extras.iter().flat_map(|expr| nest.free_variables(Node::Expr(expr))));
    far.retain(|(var, _)| !nest.program[*var].storage.is_automatic());
    let assigned = assigned_in(Node::Stmt(nest.outer()));
    let declared = declared_in(Node::Stmt(nest.outer()));
    for &(var, span) in named.iter().chain(&far) {
        if !roles.vars.contains_key(&var) {
            let has = |list: &[(VarId, Span)]| list.iter().any(|(other, _)| *other == var);
            let (is_named, in_callees) = (has(&named) && !declared.contains(&var), has(&far));
            let mut variable = Variable {
                role: Role::Value,
                span,
                is_named,
                in_callees,
                is_last: false,
                is_copied: false,
            };
            Chooser { nest, var, assigned: &assigned, allows_tables, roles: &mut roles }
                .choose(&mut variable)?;
            check_reachable(nest, var, &variable)?;
            roles.vars.insert(var, variable);
        }
    }
    roles.find_sections(nest)?;
    let is_folded = |var: VarId| {
        roles.folded_selections().any(|each| each.kept.iter().any(|(kept, _)| *kept == var))
    };
    if let Some((var, variable)) = roles
        .vars
        .iter()
        .find(|(var, each)| matches!(each.role, Role::Selected) && !is_folded(**var))
    {
        return Err(refuse(
            &codes::CRITICAL,
            variable.span,
            format!("`{}` is chosen along with a variable of another kind", nest.name(*var)),
        ));
    }
    Ok(roles)
}

impl<'p> Roles<'p> {
    pub fn role(&self, var: VarId) -> Option<&Role<'p>> {
        self.vars.get(&var).map(|variable| &variable.role)
    }

    pub fn is_folded(&self, var: VarId) -> bool {
        matches!(self.role(var), Some(Role::Reduced(_) | Role::Selected))
    }

    /// The selections whose variables are folded across threads.
    pub fn folded_selections(&self) -> impl Iterator<Item = &Selection<'p>> {
        self.selections.iter().filter(|each| {
            each.kept.iter().all(|(var, _)| matches!(self.role(*var), Some(Role::Selected)))
        })
    }

    pub fn with_role(&self, test: impl Fn(&Role) -> bool) -> FxHashSet<VarId> {
        self.vars.iter().filter(|(_, variable)| test(&variable.role)).map(|(var, _)| *var).collect()
    }

    fn find_sections(&mut self, nest: &Nest<'_, 'p>) -> Result<(), Refusal> {
        for clause in nest.site.clauses() {
            let Clause::Reduction { op, items, inscan } = clause else { continue };
            for item in items.iter().filter(|item| is_section(item)) {
                if *inscan || matches!(op, ReductionOp::Declared(_)) || item.base.as_var().is_none()
                {
                    return Err(refuse(
                        &codes::UNSUPPORTED,
                        item.base.span(),
                        "this kind of reduction is translated only for plain variables",
                    ));
                }
                if self.sections.iter().all(|(other, _)| other.base.as_var() != item.base.as_var())
                {
                    self.sections.push((item, op.clone()));
                }
            }
        }
        Ok(())
    }
}

fn is_section(item: &Item) -> bool {
    !item.sections.is_empty() || item.base.ty.is_array() || item.base.as_var().is_none()
}

fn check_reachable(nest: &Nest, var: VarId, variable: &Variable) -> Result<(), Refusal> {
    let declared = &nest.program[var];
    let needs_address = variable.is_last
        || !matches!(variable.role, Role::Value | Role::Private | Role::Table | Role::Linear(_));
    let is_needed = needs_address || !matches!(variable.role, Role::Private | Role::Table);
    let is_global = matches!(declared.storage, Storage::Extern | Storage::FileStatic)
        && declared.unit.is_some();
    let problem = match declared.hidden {
        _ if !is_needed => return Ok(()),
        Some(crate::sema::ir::Hidden::Temporary) => "has no name in the source",
        _ if declared.is_register && needs_address => "is declared `register`",
        _ if !variable.is_named && !is_global => {
            "is a static local, or is defined outside the input"
        }
        _ => return Ok(()),
    };
    Err(refuse(
        &codes::UNREACHABLE_VARIABLE,
        variable.span,
        format!("`{}` {problem}", declared.name),
    ))
}

struct Chooser<'a, 'p> {
    nest: &'a Nest<'a, 'p>,
    var: VarId,
    assigned: &'a FxHashSet<VarId>,
    allows_tables: bool,
    roles: &'a mut Roles<'p>,
}

impl<'p> Chooser<'_, 'p> {
    fn choose(&mut self, variable: &mut Variable<'p>) -> Result<(), Refusal> {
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
                    || nest.site.arrival() == Arrival::Chunked;
                variable.is_last = is_kept && self.is_live_after();
                Role::Private
            }
            (Some((op, true)), _) => Role::Scanned(op),
            (Some((op, false)), _) => Role::Reduced(op),
            (None, Some(step)) => {
                variable.is_last = self.is_live_after();
                Role::Linear(step)
            }
            _ if clauses.last && self.is_live_after() => self.last_private(variable)?,
            _ if clauses.first => self.thread_state(variable)?,
            _ if clauses.private || clauses.last => Role::Private,
            _ if self.is_table() => Role::Table,
            _ if nest.site.is_thread_owned(nest.program, var) => self.thread_state(variable)?,
            _ => self.shared(variable)?,
        };
        if variable.is_last
            && (nest.program.holds_pointer(self.ty()) || nest.site.arrival() == Arrival::Chunked)
        {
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
            match clause {
                Clause::Private(vars) => found.private |= vars.contains(&var),
                Clause::Firstprivate(vars) => found.first |= vars.contains(&var),
                Clause::Lastprivate { vars, .. } => found.last |= vars.contains(&var),
                Clause::Linear { vars, step } if vars.contains(&var) => {
                    found.linear = Some(step.as_ref())
                }
                Clause::Reduction { op, items, inscan } => {
                    for item in items.iter().filter(|item| item.base.as_var() == Some(var)) {
                        is_listed = true;
                        found.reduction = (!is_section(item)).then(|| (op.clone(), *inscan));
                    }
                }
                Clause::Shared(vars) => is_listed |= vars.contains(&var),
                Clause::Default(sharing) => default = *sharing,
                _ => {}
            }
        }
        let declared = &self.nest.program[var];
        if !(is_listed
            || found.first
            || found.last
            || found.private
            || declared.hidden.is_some()
            || declared.is_thread_local)
        {
            (found.private, found.first) =
                (default == DefaultSharing::Private, default == DefaultSharing::Firstprivate);
        }
        found
    }

    fn is_table(&self) -> bool {
        let (program, declared) = (self.nest.program, &self.nest.program[self.var]);
        let mut is_constant = true;
        declared.init.iter().for_each(|init| {
            init.each_value(&mut |value| {
                let is_text = matches!(value.kind, crate::sema::ir::ExprKind::String(_));
                is_constant &= is_text
                    || (program.constant_value(value).is_some() && !program.is_tunable(value));
            })
        });
        let is_hidden = matches!(declared.storage, Storage::LocalStatic(_))
            && !self.nest.facts.pointers.is_ever_written(self.var);
        let is_small = self.allows_tables
            && declared.ty.is_array()
            && program.size_of(&declared.ty).is_some_and(|size| size <= TABLE_BYTES);
        declared.init.is_some()
            && is_constant
            && !declared.is_volatile
            && !program.holds_pointer(&declared.ty)
            && ((declared.is_const && is_small) || is_hidden)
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
            || self.escapes_outside(scope)
            || scope.is_none_or(|scope| Liveness::of(self.var).is_live_after(nest.site.stmt, scope))
    }

    /// Whether code other than the loop may hold a pointer to it.
    fn escapes_outside(&self, scope: Option<&Stmt>) -> bool {
        let taken = |code: &Stmt| {
            let mut count = 0;
            Node::Stmt(code).each_expr(|expr| {
                use crate::sema::ir::ExprKind::{AddressOf, Decay};
                count += usize::from(matches!(&expr.kind, AddressOf(place) | Decay(place) if place.enclosing_var() == Some(self.var)));
            });
            count
        };
        self.nest.facts.pointers.is_address_taken(self.var)
            && scope.is_none_or(|scope| taken(scope) > taken(self.nest.outer()))
    }

    fn last_private(&self, variable: &mut Variable) -> Result<Role<'p>, Refusal> {
        let is_written = self.assigned.contains(&self.var) || self.changes_unseen();
        if variable.is_copied && !is_written {
            return Ok(if self.ty().is_scalar() { Role::Value } else { Role::Memory });
        }
        variable.is_last = true;
        let liveness = if self.ty().is_scalar() {
            Liveness::of(self.var)
        } else {
            Liveness::of_scratch(self.var)
        };
        match (
            liveness.is_always_set_in(self.nest.body()),
            variable.is_copied && !self.ty().is_scalar(),
        ) {
            (true, false) => Ok(Role::Private),
            _ => Err(self.refusal(
                &codes::CARRIED_STATE,
                variable,
                "is `lastprivate`, but not every iteration sets it afresh",
            )),
        }
    }

    /// A variable of which each thread has its own copy, with a value, when the loop begins.
    fn thread_state(&self, variable: &mut Variable) -> Result<Role<'p>, Refusal> {
        let (nest, var, body) = (self.nest, self.var, self.nest.body());
        let is_assigned = self.assigned.contains(&var);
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
            None if self
                .roles
                .selections
                .iter()
                .any(|each| each.kept.iter().any(|(kept, _)| *kept == var)) =>
            {
                variable.is_last = false;
                Ok(Role::Selected)
            }
            None => Err(self.refusal(
                &codes::CARRIED_STATE,
                variable,
                "keeps its value from one iteration of a thread to the next",
            )),
        }
    }

    fn shared(&mut self, variable: &mut Variable) -> Result<Role<'p>, Refusal> {
        let (nest, var, body) = (self.nest, self.var, self.nest.body());
        let is_assigned = self.assigned.contains(&var);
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
        let Some(read) = first_read(nest.outer(), var) else { return Ok(Role::Memory) };
        if Liveness::of(var).is_exposed_in(nest.outer()) {
            let write = first_write(nest.outer(), var).unwrap_or(read);
            let message = format!(
                "iterations read `{}`, which is shared, and others write it",
                nest.name(var)
            );
            return Err(Diagnostic::warning(&codes::DEPENDENCE, read, message)
                .with_related(write, "written here")
                .into());
        }
        variable.is_last = self.is_live_after();
        if variable.is_last && !Liveness::of(var).is_always_set_in(body) {
            return Err(self.refusal(
                &codes::DEPENDENCE,
                variable,
                "is a shared temporary whose value is used after the loop",
            ));
        }
        if !is_private_further_in(nest.outer(), var) {
            let message =
                format!("`{}` is shared, but each iteration uses it as its own", nest.name(var));
            self.roles.warnings.push(Diagnostic::warning(
                &codes::PRIVATISED,
                variable.span,
                message,
            ));
        }
        Ok(Role::Private)
    }
}

fn first_write(code: &Stmt, var: VarId) -> Option<Span> {
    let mut found = None;
    Node::Stmt(code).each_expr(|expr| {
        found = found
            .or((expr.written_place().and_then(Expr::as_var) == Some(var)).then(|| expr.span()))
    });
    found
}

fn first_read(code: &Stmt, var: VarId) -> Option<Span> {
    let (mut targets, mut found) = (Vec::new(), None);
    Node::Stmt(code).each_expr(|expr| match &expr.kind {
        crate::sema::ir::ExprKind::Assign(target, _) => targets.push(target.id),
        _ if expr.as_var() == Some(var) && !targets.contains(&expr.id) => {
            found = found.or(Some(expr.span()))
        }
        _ => {}
    });
    found
}

/// Whether a directive inside the loop makes `var` private, by a clause or as its counter.
fn is_private_further_in(code: &Stmt, var: VarId) -> bool {
    let mut found = false;
    Node::Stmt(code).each_stmt(|stmt| {
        let Some(construct) = stmt.as_construct() else { return };
        let counter = construct
            .body
            .as_ref()
            .and_then(crate::analysis::canonical::Canonical::of)
            .map(|form| form.var);
        found |= counter == Some(var)
            || construct
                .clauses()
                .any(|clause| matches!(clause, Clause::Private(vars) if vars.contains(&var)));
    });
    found
}
