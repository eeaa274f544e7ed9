//! Decides what each variable from outside the loop becomes on the device.

mod chooser;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Refusal;
use super::checks::refuse;
use super::merges::{self, Merges};
use super::nest::Nest;

use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::extremes::KeptZero;
use crate::analysis::idioms::Update;
use crate::analysis::neutral::is_surely_neutral;
use crate::analysis::selection::{Selection, may_break_ties};
use crate::analysis::sites::{Arrival, Method};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Clause, Expr, Item, LeafKind, Node, ReductionOp, Storage, Type, VarId};
use crate::source::Span;
use chooser::Chooser;
pub use chooser::{is_stop_flag, privates_further_in};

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
    /// Every thread has its own, only adds to it, and uses the sum so far.
    Running(Origin),
    /// One of the variables of a [`Selection`].
    Selected,
}

impl Role<'_> {
    /// Whether kernels take the variable's value, and change a copy of it.
    pub fn starts_from_value(&self) -> bool {
        matches!(self, Role::Linear(_) | Role::Running(Origin::Value))
    }
}

/// What a thread's running sum starts from.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// The variable's value.
    Value,
    /// It is a reduction's copy, and is added to the variable at the end.
    Zero,
    /// A rewrite has made it. It starts from zero, and its total is not needed.
    Nothing,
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
    /// The operator of its `reduction` clause, if the loop itself accumulates by another.
    pub merged_by: Option<ReductionOp>,
}

/// How many kinds of device memory a loop may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Fastest,
    /// Constant tables lie in global memory.
    NoTables,
    /// So does all that a pointer leads to.
    Global,
}

pub struct Roles<'p> {
    pub placement: Placement,
    pub vars: BTreeMap<VarId, Variable<'p>>,
    /// Arrays and sections in `reduction` clauses.
    pub sections: Vec<(&'p Item, ReductionOp)>,
    pub selections: Vec<Selection<'p>>,
    /// A reduction may break ties, so its parts are runs of iterations, combined in order.
    pub folds_in_order: bool,
    pub merges: Merges<'p>,
    pub warnings: Vec<Diagnostic>,
}

pub fn assign<'p>(nest: &Nest<'_, 'p>, placement: Placement) -> Result<Roles<'p>, Refusal> {
    let merges = merges::find(nest)?;
    let mut roles = Roles {
        placement,
        vars: BTreeMap::new(),
        sections: Vec::new(),
        selections: merges.selections.clone(),
        folds_in_order: false,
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
    let scalars = nest.site.scalars();
    named.extend(scalars.epilogue.iter().flat_map(|it| nest.free_variables(Node::Stmt(it))));
    named.extend(truth_values(nest));
    let mut far: Vec<_> =
        nest.callee_bodies().flat_map(|body| nest.free_variables(Node::Stmt(body))).collect();
    far.extend(nest.extras.iter().flat_map(|expr| nest.free_variables(Node::Expr(expr))));
    far.retain(|(var, _)| !nest.program[*var].storage.is_automatic());
    far.extend(only_from_callees(nest, &mut named));
    let assigned = assigned_in(Node::Stmt(nest.outer()));
    let declared = declared_in(Node::Stmt(nest.outer()));
    for &(var, span) in named.iter().chain(&far) {
        if !roles.vars.contains_key(&var) {
            let has = |list: &[(VarId, Span)]| list.iter().any(|(other, _)| *other == var);
            let has_name = nest.program[var].hidden != Some(crate::ir::Hidden::Temporary);
            let is_named = has(&named)
                && !declared.contains(&var)
                && (has_name || !nest.program.spellings.contains_key(&var));
            let in_callees = has(&far);
            let mut variable = Variable {
                role: Role::Value,
                span,
                is_named,
                in_callees,
                is_last: false,
                is_copied: false,
                merged_by: None,
            };
            Chooser { nest, var, assigned: &assigned, roles: &mut roles }.choose(&mut variable)?;
            if !scalars.totals.contains(&var) && !scalars.running.contains(&var) {
                check_reachable(nest, var, &variable)?;
            }
            roles.vars.insert(var, variable);
        }
    }
    roles.find_sections(nest)?;
    roles.folds_in_order = roles.vars.values().any(|it| {
        matches!(&it.role, Role::Reduced(ReductionOp::Declared(op)) if may_break_ties(nest.facts, &op.combiner))
    });
    roles.keep_order_of_zeros(nest)?;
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

/// The numbers that a logical reduction turns into 0 or 1, even if the loop never names them.
fn truth_values(nest: &Nest) -> Vec<(VarId, Span)> {
    let mut found = Vec::new();
    for clause in nest.site.clauses() {
        if let Clause::Reduction { op: ReductionOp::And | ReductionOp::Or, items, .. } = clause {
            let numbers = items.iter().filter(|it| !is_section(it) && it.base.ty != Type::Bool);
            found.extend(numbers.filter_map(|it| Some((it.base.as_var()?, it.base.span()))));
        }
    }
    found
}

/// Takes out the globals that a rewrite has brought into the loop. Its text may be unable to name them.
fn only_from_callees(nest: &Nest, named: &mut Vec<(VarId, Span)>) -> Vec<(VarId, Span)> {
    let is_foreign = |var: VarId| {
        nest.site.form.is_some()
            && !nest.program[var].storage.is_automatic()
            && crate::analysis::idioms::mentions(nest.site.stmt, var) == 0
    };
    named.extract_if(.., |(var, _)| is_foreign(*var)).collect()
}

impl<'p> Roles<'p> {
    pub fn role(&self, var: VarId) -> Option<&Role<'p>> {
        self.vars.get(&var).map(|variable| &variable.role)
    }

    pub fn is_folded(&self, var: VarId) -> bool {
        matches!(self.role(var), Some(Role::Reduced(_) | Role::Selected))
    }

    /// Whether the loop leaves a value in it for the host.
    pub fn is_kept(&self, var: VarId) -> bool {
        self.is_folded(var) || self.vars.get(&var).is_some_and(|variable| variable.is_last)
    }

    /// The selections whose variables are folded across threads.
    pub fn folded_selections(&self) -> impl Iterator<Item = &Selection<'p>> {
        self.selections.iter().filter(|each| {
            each.kept.iter().all(|(var, _)| matches!(self.role(*var), Some(Role::Selected)))
        })
    }

    /// The declared reductions of which a kernel must test that their initialisers are neutral.
    pub fn doubtful_starts(&self, nest: &Nest) -> Vec<(VarId, &ReductionOp)> {
        let doubtful = self.vars.iter().filter_map(|(var, variable)| {
            let Role::Reduced(op @ ReductionOp::Declared(declared)) = &variable.role else {
                return None;
            };
            (!is_surely_neutral(nest.facts, declared)).then_some((*var, op))
        });
        doubtful.collect()
    }

    pub fn with_role(&self, test: impl Fn(&Role) -> bool) -> FxHashSet<VarId> {
        self.vars.iter().filter(|(_, variable)| test(&variable.role)).map(|(var, _)| *var).collect()
    }

    /// Only OpenMP's own merges leave it open which of two zeros a minimum or maximum keeps.
    fn keep_order_of_zeros(&mut self, nest: &Nest) -> Result<(), Refusal> {
        for (&var, variable) in &self.vars {
            let is_by_hand =
                matches!(variable.role, Role::Reduced(ReductionOp::Min | ReductionOp::Max))
                    && (!is_merged_in_any_order(nest, var) || takes_equal_in_place(nest, var))
                    && !nest.drops_nans(var);
            let kept = is_by_hand.then(|| nest.kept_zero(var)).flatten();
            if kept == Some(KeptZero::Either) {
                let message = format!("`{}` takes equal values only sometimes", nest.name(var));
                return Err(refuse(&codes::CARRIED_STATE, variable.span, message));
            }
            self.folds_in_order |= kept.is_some();
        }
        Ok(())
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

/// The expressions that change a variable or its elements, if all of them add to it, and the construct
/// deals its iterations to threads.
pub fn additions_to<'p>(nest: &Nest<'_, 'p>, var: VarId) -> Option<Vec<&'p Expr>> {
    let is_dealt = nest.site.construct.map_or(
        nest.site.serial.is_none_or(|it| it.method == Method::Parallel),
        |it| {
            it.leaves.iter().all(|leaf| matches!(leaf.kind, LeafKind::Parallel | LeafKind::For))
                && it.other_clause("order").is_none()
        },
    );
    let mut writes = Vec::new();
    Node::Stmt(nest.outer()).each_expr(|expr| {
        writes.extend(
            (expr.written_place().and_then(Expr::enclosing_var) == Some(var)).then_some(expr),
        )
    });
    let adds = |write: &&Expr| {
        let is_wide = nest.program.size_of(&write.ty) >= Some(4);
        let op = Update::of_expr(nest.program, write).and_then(|it| it.reduction());
        is_wide && matches!(op, Some(ReductionOp::Add))
    };
    let is_at_hand = !nest.program[var].is_thread_local || nest.site.arrival() != Arrival::Alone;
    (is_dealt && is_at_hand && !writes.is_empty() && writes.iter().all(adds)).then_some(writes)
}

/// Whether a clause or a lock takes the threads' values of `var` as they come.
fn is_merged_in_any_order(nest: &Nest, var: VarId) -> bool {
    let site = nest.site;
    let function = nest.program[site.function].definition.as_ref().map(|it| &it.body);
    let scope = site.region().and_then(|it| it.body.as_ref()).or(function);
    let mut is_locked = false;
    Node::Stmt(scope.unwrap_or(site.stmt)).each_stmt(|stmt| {
        let is_lock = stmt
            .as_construct()
            .is_some_and(|it| it.has(LeafKind::Critical) || it.has(LeafKind::Atomic));
        is_locked |= is_lock && crate::analysis::idioms::mentions(stmt, var) > 0;
    });
    let lists =
        |it: &Clause| matches!(it, Clause::Reduction { .. }) && it.privatised().contains(&var);
    site.serial.is_none()
        && (is_locked
            || !site.is_thread_owned(nest.program, var)
            || site
                .clauses()
                .chain(site.region().into_iter().flat_map(|it| it.clauses()))
                .any(lists))
}

/// Whether the loop updates a shared variable itself, and so replaces the zero that it starts with.
fn takes_equal_in_place(nest: &Nest, var: VarId) -> bool {
    let is_shared =
        !nest.site.is_thread_owned(nest.program, var) && nest.site.reduction_of(var).is_none();
    is_shared && nest.kept_zero(var).is_some_and(|it| it != KeptZero::First)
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
        _ if !is_needed || nest.program.spellings.contains_key(&var) => return Ok(()),
        Some(crate::ir::Hidden::Temporary) => "has no name in the source",
        Some(crate::ir::Hidden::Private) if !variable.is_named => {
            "is private, and the loop does not name it itself"
        }
        _ if declared.is_register && needs_address && declared.register_keyword.is_none() => {
            "is declared `register`"
        }
        _ if !variable.is_named && !is_global => {
            "is a static local, or is defined outside the input"
        }
        Some(crate::ir::Hidden::Length { .. } | crate::ir::Hidden::Private) | None => {
            return Ok(());
        }
    };
    Err(refuse(
        &codes::UNREACHABLE_VARIABLE,
        variable.span,
        format!("`{}` {problem}", declared.name),
    ))
}
