//! Finds the accesses that only accumulate, and checks that a reduction's variable has no others.
//!
//! Any other use shows how many threads there are and which iterations each one has run.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::{owner_for, whole};
use super::{Buffer, Copy, Memory, Size, Start};
use crate::analysis::effects::{declared_in, only_reads};
use crate::analysis::extremes::kept_zero;
use crate::analysis::footprint::Mode;
use crate::analysis::idioms::{self, Combine, Update, same};
use crate::analysis::partials::are_alike;
use crate::analysis::symbolic::{Access, Root};
use crate::analysis::together::parts_ways;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{
    BinaryOp, Clause, Expr, ExprKind, Item, Node, NodeId, Number, Program, ReductionOp, Stmt,
    StmtKind, Type, VarId,
};
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::merges::Atomic;
use crate::kernel::roles::Role;

/// The accumulating statement that each place belongs to.
pub(super) type Accumulations<'p> = FxHashMap<NodeId, (NodeId, Update<'p>)>;

impl<'a, 'p> Memory<'a, 'p> {
    pub(super) fn accumulations(&self) -> Accumulations<'p> {
        let mut found = FxHashMap::default();
        for (stmt, update) in
            self.nest.all_code().flat_map(|code| idioms::accumulations(self.nest.program, code))
        {
            for place in self.atomic_places(stmt, &Atomic::of_update(update.clone())) {
                found.insert(place, (stmt.id(), update.clone()));
            }
        }
        found
    }

    pub(super) fn make_atomic(&mut self, index: usize, accumulations: &Accumulations<'p>) {
        let (nest, has_order) = (self.nest, self.reduced_section(&self.buffers[index]).is_none());
        let may_tie = |id: NodeId| {
            nest.all_code().any(|code| {
                let mut own = idioms::accumulations(nest.program, code);
                own.retain(|(node, _)| node.id() == id);
                kept_zero(nest.facts, code, &own).is_some()
            })
        };
        let buffer = &mut self.buffers[index];
        for (stmt, update) in buffer.accesses.iter().filter_map(|it| accumulations.get(&it.expr.id))
        {
            // A clause merges by OpenMP's own rule, which takes only what is better.
            let merged = Update { takes_nan: false, takes_equal: false, ..update.clone() };
            let may_tie = || update.takes_nan || !update.target.ty.is_integer() && may_tie(*stmt);
            self.atomics.entry(*stmt).or_insert_with(|| match has_order {
                true => Atomic { may_tie: may_tie(), ..Atomic::of_update(update.clone()) },
                false => Atomic::of_update(merged),
            });
        }
        buffer.usages.iter_mut().for_each(|usage| usage.mode = usage.mode.min(Mode::Write));
    }

    pub(super) fn reduced_section(&self, buffer: &Buffer) -> Option<(&'p Item, &'a ReductionOp)> {
        let (Root::Object(var) | Root::Pointer(var)) = buffer.roots[0] else { return None };
        let found = self.roles.sections.iter().find(|(item, _)| item.base.as_var() == Some(var));
        found.map(|(item, op)| (*item, op))
    }

    pub(super) fn reduce_section(
        &mut self,
        index: usize,
        item: &Item,
        op: &ReductionOp,
        accumulations: &Accumulations<'p>,
    ) -> Result<(), Refusal> {
        let (buffer, var) = (&self.buffers[index], item.base.as_var());
        let message = "the size of this reduction cannot be worked out before the loop";
        let refusal = || refuse(&codes::UNSUPPORTED, buffer.span, message);
        let part = var.and_then(|var| self.probes.reduced(self.trace, var));
        let (offset, bytes) = part
            .filter(|(offset, bytes)| {
                !(offset + bytes).mentions(&|atom| self.varies_in_launch(atom))
            })
            .ok_or_else(refusal)?;
        let element = item.base.ty.element().ok_or_else(refusal)?.innermost().clone();
        self.check_uses(op, &buffer.accesses.iter().map(|access| access.expr).collect_vec())?;
        // The last merge makes a truth value also of the elements that no iteration updates.
        let is_logical = matches!(op, ReductionOp::And | ReductionOp::Or) && element != Type::Bool;
        let is_plain = !is_logical && accumulated(&buffer.accesses, accumulations).is_some();
        self.buffers[index].usages = vec![whole(Mode::Write, &offset, &bytes)];
        if is_plain {
            self.make_atomic(index, accumulations);
        } else {
            let owner = owner_for(&bytes, self.roles.placement);
            let (size, start) = (Size::Bytes(bytes), Start::Identity(op.clone()));
            self.buffers[index].copy = Some(Copy { owner, offset, size, element, start });
        }
        Ok(())
    }

    pub(super) fn check_reduced_variables(&self) -> Result<(), Refusal> {
        self.check_inner_reductions()?;
        self.roles.vars.iter().try_for_each(|(&var, variable)| match &variable.role {
            Role::Reduced(ReductionOp::Declared(_)) => self.check_contained(var),
            Role::Reduced(op) => self.check_uses(op, &self.uses_of(var)),
            Role::Value
            | Role::Memory
            | Role::Table
            | Role::Private
            | Role::Linear(_)
            | Role::Scanned(_)
            | Role::Running(_)
            | Role::Selected => Ok(()),
        })
    }

    /// A directive inside a kernel is dropped, so its loop works on the original and not on a copy.
    fn check_inner_reductions(&self) -> Result<(), Refusal> {
        let (nest, mut inner) = (self.nest, Vec::new());
        for code in nest.all_code() {
            Node::Stmt(code).each_stmt(|stmt| {
                inner.extend(stmt.as_construct().filter(|_| stmt.id != nest.site.stmt.id))
            });
        }
        for construct in inner {
            for clause in construct.clauses() {
                let Clause::Reduction { op, inscan, .. } = clause else { continue };
                let needs_copy = |var: &VarId| {
                    *inscan
                        || construct
                            .body
                            .as_ref()
                            .is_none_or(|it| !self.needs_no_copy(it, op, *var))
                };
                if let Some(var) = clause.privatised().into_iter().find(needs_copy) {
                    let message =
                        format!("this inner reduction needs its own copy of `{}`", nest.name(var));
                    return Err(refuse(&codes::UNSUPPORTED, construct.pragma, message));
                }
            }
        }
        Ok(())
    }

    /// Whether `code` only merges values into `var`, so that a last merge would change nothing.
    fn needs_no_copy(&self, code: &Stmt, op: &ReductionOp, var: VarId) -> bool {
        let (program, mut merging) = (self.nest.program, FxHashSet::default());
        for (update, target) in updates(program, code, op) {
            update.each_expr(|place| {
                Node::Expr(place)
                    .each_expr(|it| merging.extend(same(place, target).then_some(it.id)))
            });
        }
        let is_other_use = |it: &Expr| it.as_var() == Some(var) && !merging.contains(&it.id);
        let is_aliased = program[var].ty.is_scalar() && self.nest.has_alias_of(var);
        let is_logical = matches!(op, ReductionOp::And | ReductionOp::Or);
        !is_aliased
            && !Node::Stmt(code).any_expr(is_other_use)
            && (!is_logical || program[var].ty == Type::Bool)
    }

    /// A declared reduction is the user's word that its updates can be merged, but a thread's part
    /// of it must reach nothing else that outlives the iteration.
    fn check_contained(&self, reduced: VarId) -> Result<(), Refusal> {
        let (mut carriers, mut known) = (FxHashSet::from_iter([reduced]), 0);
        let is_local = |var: &VarId| {
            let role = self.roles.vars.get(var);
            *var == reduced || role.is_none_or(|it| matches!(it.role, Role::Private) && !it.is_last)
        };
        while known < carriers.len() {
            known = carriers.len();
            for stmt in led_by(self.nest.body(), &carriers) {
                let mut places = Vec::new();
                Node::Stmt(stmt).each_expr(|it| places.extend(it.written_place()));
                for place in places {
                    let var = place.enclosing_var().filter(is_local);
                    carriers.insert(var.ok_or_else(|| self.part_shows(reduced, place))?);
                }
                carriers.extend(declared_in(Node::Stmt(stmt)));
            }
        }
        Ok(())
    }

    fn part_shows(&self, reduced: VarId, place: &Expr) -> Refusal {
        let name = &self.nest.program[reduced].name;
        let message = format!("`{name}` is reduced, but each thread's own part of it shows here");
        refuse(&codes::CARRIED_STATE, place.span(), message)
    }

    /// The places that name a scalar, or reach it through a pointer.
    fn uses_of(&self, var: VarId) -> Vec<&'p Expr> {
        let (mut uses, mut addressed) = (Vec::new(), Vec::new());
        self.nest.walk_live(Node::Stmt(self.nest.outer()), &mut |node| {
            let Node::Expr(expr) = node else { return };
            if let ExprKind::AddressOf(place) = &expr.kind {
                addressed.push(place.id);
            } else if expr.as_var() == Some(var) && !addressed.contains(&expr.id) {
                uses.push(expr);
            }
        });
        let reaching = self.trace.accesses.iter().filter(|it| it.address.root == Root::Object(var));
        uses.into_iter().chain(reaching.map(|access| access.expr)).collect()
    }

    fn check_uses(&self, op: &ReductionOp, uses: &[&Expr]) -> Result<(), Refusal> {
        let program = self.nest.program;
        let (mut merging, mut stores) = (FxHashSet::default(), FxHashMap::default());
        for code in self.nest.all_code() {
            for (update, target) in updates(program, code, op) {
                update.each_expr(|it| merging.extend(same(it, target).then_some(it.id)));
            }
            Node::Stmt(code).each_stmt(|stmt| stores.extend(constant_store(program, stmt)));
        }
        let mut others = uses.iter().filter(|place| !merging.contains(&place.id)).peekable();
        let Some(first) = others.peek().copied() else { return Ok(()) };
        let values: Option<Vec<_>> = others.map(|place| stores.get(&place.id)).collect();
        let is_alone = uses.iter().all(|place| !merging.contains(&place.id));
        if values.is_some_and(|values| raise_a_flag(op, &values, is_alone)) {
            return Ok(());
        }
        let text = self.nest.sources.text(first.span());
        let message = format!("`{text}` is reduced, but here each thread's own part of it shows");
        Err(refuse(&codes::CARRIED_STATE, first.span(), message))
    }
}

/// The statements whose own expressions use one of `vars`. One that may jump stands for all `code`.
fn led_by<'p>(code: &'p Stmt, vars: &FxHashSet<VarId>) -> Vec<&'p Stmt> {
    let is_use = |expr: &Expr| expr.as_var().is_some_and(|var| vars.contains(&var));
    let mut found = Vec::new();
    Node::Stmt(code).each_stmt(|stmt| {
        let mut is_led = false;
        Node::Stmt(stmt)
            .each_child(&mut |it| is_led |= matches!(it, Node::Expr(_) if it.any_expr(is_use)));
        found.extend(is_led.then(|| if parts_ways(stmt) { code } else { stmt }));
    });
    found
}

/// The reduction that all of these accesses make up.
pub(super) fn accumulated(
    accesses: &[&Access],
    accumulations: &Accumulations,
) -> Option<ReductionOp> {
    let update = |access: &&Access| Some(&accumulations.get(&access.expr.id)?.1);
    idioms::common_reduction(accesses.iter().map(update).collect::<Option<Vec<_>>>()?)
}

/// Whether storing these constants gives the same result however many threads do it.
fn raise_a_flag(op: &ReductionOp, values: &[&Number], are_alone: bool) -> bool {
    let is_one_value = are_alone && values.iter().all_equal();
    match op {
        ReductionOp::Or => is_one_value || values.iter().all(|it| it.is_true()),
        ReductionOp::And | ReductionOp::BitAnd => {
            is_one_value || values.iter().all(|it| !it.is_true())
        }
        ReductionOp::BitOr
        | ReductionOp::Min
        | ReductionOp::Max
        | ReductionOp::Fmin
        | ReductionOp::Fmax => is_one_value,
        ReductionOp::Add | ReductionOp::Mul | ReductionOp::BitXor | ReductionOp::Declared(_) => {
            false
        }
    }
}

/// The place of `place = constant;`, with the constant.
pub(super) fn constant_store(program: &Program, stmt: &Stmt) -> Option<(NodeId, Number)> {
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &stmt.kind else {
        return None;
    };
    Some((target.id, program.constant_value(value)?))
}

/// The code that only merges a value into a place by `op`, with that place.
fn updates<'p>(program: &Program, code: &'p Stmt, op: &ReductionOp) -> Vec<(Node<'p>, &'p Expr)> {
    let has_operator = |update: &Update| update.reduction().is_some_and(|it| are_alike(&it, op));
    let plain = idioms::accumulations(program, code).into_iter();
    let mut found =
        plain.filter(|(_, it)| has_operator(it)).map(|(node, it)| (node, it.target)).collect_vec();
    Node::Stmt(code).each_stmt(|stmt| {
        if let StmtKind::Expr(expr) = &stmt.kind {
            let parts = idioms::comma_parts(expr).into_iter();
            found.extend(parts.filter_map(|it| Some((Node::Expr(it), chain(it, op)?))));
        }
        found.extend(guarded_extreme(program, stmt, op).map(|place| (Node::Stmt(stmt), place)));
    });
    found
}

/// The place of an assignment that has it once, among operands that `op` joins in any way.
fn chain<'p>(expr: &'p Expr, op: &ReductionOp) -> Option<&'p Expr> {
    use BinaryOp::*;
    let (joins, inverse) = match op {
        ReductionOp::Add => (Add, Sub),
        ReductionOp::Mul if !expr.ty.is_integer() => (Mul, Div),
        ReductionOp::Mul => (Mul, Mul),
        ReductionOp::BitAnd => (BitAnd, BitAnd),
        ReductionOp::BitOr => (BitOr, BitOr),
        ReductionOp::BitXor => (BitXor, BitXor),
        ReductionOp::And => (And, And),
        ReductionOp::Or => (Or, Or),
        ReductionOp::Min | ReductionOp::Max | ReductionOp::Fmin | ReductionOp::Fmax => return None,
        ReductionOp::Declared(_) => return None,
    };
    fn is_operand(value: &Expr, target: &Expr, joins: BinaryOp, inverse: BinaryOp) -> bool {
        let ExprKind::Binary(op, a, b) = &value.without_implicit_casts().kind else {
            return same(value, target);
        };
        ([joins, inverse].contains(op) && is_operand(a, target, joins, inverse))
            || (*op == joins && is_operand(b, target, joins, inverse))
    }
    let target = expr.written_place()?;
    // On truth values the bitwise operators are the logical ones.
    let updates = [
        joins,
        inverse,
        if joins == And {
            BitAnd
        } else if joins == Or {
            BitOr
        } else {
            joins
        },
    ];
    let is_chain = match (&expr.kind, idioms::count_uses(Node::Expr(expr), target)) {
        (ExprKind::Assign(_, value), 2) => {
            is_operand(value, target, joins, inverse)
                && !(matches!(joins, And | Or) && has_call(value))
        }
        (ExprKind::Update { op, value, .. }, 1) => {
            updates.contains(op) && (!matches!(joins, And | Or) || idioms::is_truth(value))
        }
        (_, _) => false,
    };
    // An integer that takes a fraction is cut, and a truth value is, unless the operator is logical.
    let is_whole = matches!(&expr.kind, ExprKind::Update { in_type, .. } if in_type.is_integer())
        || matches!(&expr.kind, ExprKind::Assign(_, it) if it.without_implicit_casts().ty.is_integer());
    let is_cut = target.ty == Type::Bool || (target.ty.is_integer() && !is_whole);
    (is_chain && (!is_cut || matches!(joins, And | Or))).then_some(target)
}

/// The place of `if (test && value > place) place = value;`, and its kin.
fn guarded_extreme<'p>(program: &Program, stmt: &'p Stmt, op: &ReductionOp) -> Option<&'p Expr> {
    let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &then.unwrapped().kind
    else {
        return None;
    };
    // A written cast says that the value fits.
    let is_cast = matches!(value.kind, ExprKind::Cast { written: true, .. });
    let is_better = |part: &Expr| {
        let ExprKind::Binary(relation, a, b) = &part.kind else { return false };
        let is_value = |side: &Expr| same(side.without_casts(), value.without_casts());
        let (operand, relation) = if is_value(a) && same(b, target) {
            (a, *relation)
        } else if is_value(b) && same(a, target) {
            (b, relation.mirrored())
        } else {
            return false;
        };
        let is_max = matches!(relation, BinaryOp::Gt | BinaryOp::Ge);
        let combine = if is_max { Combine::Max } else { Combine::Min };
        let update = Update::plain(target, combine, Some(operand), operand.ty.clone());
        (is_max || matches!(relation, BinaryOp::Lt | BinaryOp::Le))
            && are_alike(op, if is_max { &ReductionOp::Max } else { &ReductionOp::Min })
            && (is_cast || update.reduction().is_some())
    };
    let is_plain = idioms::count_uses(Node::Stmt(stmt), target) == 2 && only_reads(program, test);
    (is_plain
        && idioms::conjuncts(test).into_iter().map(Expr::without_implicit_casts).any(is_better))
    .then_some(target)
}

/// What `&&` skips must have no effect.
fn has_call(value: &Expr) -> bool {
    Node::Expr(value).any_expr(|part| part.as_call().is_some() || part.written_place().is_some())
}
