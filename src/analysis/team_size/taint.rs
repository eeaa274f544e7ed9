//! Follows the team's size along all flows of data and of control.
//!
//! Three things carry none of it: a test for one thread or several, which the launcher repeats; the
//! address of new memory; and the way in which floating-point results are divided up and merged.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flows::{self, Flow, Target, is_allocation};
use super::is_constant;
use super::sources::{asks_size, reads_input};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, values_of};
use crate::analysis::facts::Facts;
use crate::analysis::holder::Holder;
use crate::analysis::idioms::{accumulations, operands};
use crate::analysis::liveness::Liveness;
use crate::analysis::pointers::ObjectSet;
use crate::ir::{
    BinaryOp, Expr, ExprKind, Function, FunctionId, LeafKind, Node, NodeId, Stmt, StmtKind, Type,
    VarId,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// It may be the size itself.
    Size,
    Derived,
}

#[derive(Default)]
pub struct Taint {
    /// The functions that make the size of every team a constant, and those that do so for a region.
    pub fix_all: Vec<FunctionId>,
    pub fix_region: Vec<FunctionId>,
    /// Those that ask for it, set it or count it.
    pub observers: Vec<FunctionId>,
    holders: FxHashMap<Holder, Level>,
    memory: ObjectSet,
    /// The constructs and the functions that run only with some sizes.
    decided: FxHashSet<NodeId>,
    entered: FxHashSet<FunctionId>,
    /// What parallel code does, and the writes that only merge a floating-point value into another.
    in_parallel: Option<Effects>,
    merges: FxHashSet<NodeId>,
    /// The same analysis for all that comes from outside the program.
    input: OnceLock<Box<Taint>>,
    follows_input: bool,
}

/// A program that accepts so many threads is taken to accept any number.
const NO_LIMIT: i128 = 64;

impl Taint {
    pub fn new(facts: &Facts) -> Taint {
        let mut taint = Taint::default();
        taint.add_sources(facts);
        if taint.observers.is_empty() && taint.memory.is_empty() {
            return taint;
        }
        taint.find_results(facts);
        taint.spread(facts, flows::find(facts));
        taint
    }

    /// Only data counts here: a constant stays one, whatever chooses it.
    fn of_input(facts: &Facts) -> Taint {
        let mut taint = Taint { follows_input: true, ..Taint::default() };
        for (function, declared) in facts.program.all_functions() {
            let params = declared.definition.iter().flat_map(|it| &it.params);
            for param in params.filter(|_| facts.calls.callers(function).is_empty()) {
                taint.mark(facts, Target::Var(*param), Level::Derived);
            }
        }
        let mut flows = flows::find(facts);
        flows.retain(|it| {
            matches!(
                it.to,
                Target::Var(_) | Target::Result(_) | Target::Place(_) | Target::Behind(_)
            )
        });
        taint.spread(facts, flows);
        taint
    }

    fn spread(&mut self, facts: &Facts, mut pending: Vec<Flow>) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            pending.retain(|flow| {
                let Some(level) = self.level(facts, flow.from) else { return true };
                has_changed |= self.follow(facts, flow, level);
                level == Level::Size && !matches!(flow.to, Target::Control(_) | Target::Rest(_))
            });
        }
    }

    /// Whether the program itself has chosen a size that it asks for.
    pub fn is_fixed(&self, facts: &Facts, size: &Expr) -> bool {
        let input = || self.input.get_or_init(|| Box::new(Taint::of_input(facts)));
        is_constant(facts, size) || input().level(facts, Node::Expr(size)).is_none()
    }

    fn find_results(&mut self, facts: &Facts) {
        let mut regions = Vec::new();
        for definition in facts.program.functions.iter().flat_map(|it| &it.definition) {
            Node::Stmt(&definition.body).each_stmt(|stmt| {
                let is_region = stmt.as_construct().is_some_and(|it| it.has(LeafKind::Parallel));
                regions.extend(is_region.then_some(Node::Stmt(stmt)));
            });
            let merges = accumulations(facts.program, &definition.body).into_iter();
            self.merges.extend(merges.map(|(_, update)| update.target.id));
        }
        self.in_parallel = Some(Effects::of(facts, &regions));
    }

    /// Whether `place` may show where or whether a write is made. Merging or passing on a result does not.
    fn can_mark(&self, facts: &Facts, write: &Expr, place: &Expr) -> bool {
        let is_result = |it: &Expr| {
            (it.is_in_memory() || it.as_var().is_some())
                && matches!(it.ty, Type::Float(_))
                && self.is_result(&facts.pointers.objects_of(it))
        };
        !matches!(place.ty, Type::Float(_))
            || !(self.merges.contains(&place.id) || Node::Expr(write).any_expr(is_result))
    }

    fn is_result(&self, objects: &ObjectSet) -> bool {
        self.in_parallel.as_ref().is_some_and(|it| it.may_change(objects))
    }

    pub fn decides_on(&self, construct: &Stmt) -> bool {
        self.decided.contains(&construct.id.original())
    }

    /// Whether it may choose an element or a branch in `code`. A mere operand moves no dependence.
    pub fn steers(&self, facts: &Facts, code: &Stmt) -> bool {
        let is_tainted = |it: &Expr| self.level(facts, Node::Expr(it)).is_some();
        let mut found = false;
        Node::Stmt(code).walk(&mut |node| {
            found = found
                || match node {
                    Node::Expr(expr) => !matches!(expr.ty, Type::Float(_)) && is_tainted(expr),
                    Node::Stmt(stmt) => tests_of(stmt).is_some_and(is_tainted),
                };
            // An operand that is no floating-point number has been looked at as a whole.
            !found && !matches!(node, Node::Expr(it) if !matches!(it.ty, Type::Float(_)))
        });
        found
    }

    fn level(&self, facts: &Facts, code: Node) -> Option<Level> {
        if let Node::Expr(value) = code
            && self.own_level(facts, value.without_casts()) == Some(Level::Size)
        {
            return Some(Level::Size);
        }
        let mut found = false;
        code.walk(&mut |node| {
            let named = node.as_opaque().into_iter().flat_map(|it| &it.vars);
            found =
                found || named.into_iter().any(|it| self.holders.contains_key(&Holder::Var(*it)));
            let Node::Expr(expr) = node else { return !found };
            found = found || self.own_level(facts, expr).is_some();
            !found && !is_allocation(expr) && !self.asks_for_several(facts, expr)
        });
        found.then_some(Level::Derived)
    }

    /// What `expr` itself reads, apart from its operands.
    fn own_level(&self, facts: &Facts, expr: &Expr) -> Option<Level> {
        let held = |holder| self.holders.get(&holder).copied();
        let is_stored = |objects: ObjectSet| objects.may_overlap(&self.memory);
        if let ExprKind::Call(_, args) = &expr.kind {
            let callees = facts.calls.targets(expr);
            let reads = !self.memory.is_empty()
                && !is_allocation(expr)
                && callees.iter().any(|it| facts.program[*it].definition.is_none())
                && args
                    .iter()
                    .any(|it| it.ty.is_pointer() && is_stored(facts.pointers.targets(it)));
            let asked = match self.follows_input {
                true => reads_input(facts, expr).then_some(Level::Derived),
                false => asks_size(facts, expr).then_some(Level::Size),
            };
            let returned = callees.iter().filter_map(|it| held(Holder::Result(*it)));
            return returned.chain(asked).chain(reads.then_some(Level::Derived)).max();
        }
        let is_loaded = (expr.as_var().is_some() || expr.is_in_memory())
            && !expr.ty.is_array()
            && !self.memory.is_empty()
            && is_stored(facts.pointers.objects_of(expr));
        let named = holder_of(expr).and_then(held);
        named.or(is_loaded.then_some(Level::Derived))
    }

    fn asks_for_several(&self, facts: &Facts, test: &Expr) -> bool {
        let ExprKind::Binary(op, a, b) = &test.kind else { return false };
        let is_such = |size: &Expr, op: BinaryOp, limit: &Expr| {
            let most = if matches!(op, BinaryOp::Lt | BinaryOp::Ge) { 2 } else { 1 };
            facts.program.constant_int(limit).is_some_and(|it| it <= most)
                && self.own_level(facts, size.without_casts()) == Some(Level::Size)
        };
        op.is_comparison() && (is_such(a, *op, b) || is_such(b, op.mirrored(), a))
    }

    /// Whether a test that can end the program may leave only some sizes. One that compares the size
    /// itself does so by an equality, which is followed apart, or by a low limit.
    fn narrows_size(&self, facts: &Facts, function: FunctionId, test: &Expr) -> bool {
        let is_size = |it: &Expr| self.own_level(facts, it.without_casts()) == Some(Level::Size);
        if let ExprKind::Binary(op, a, b) = &test.kind
            && op.is_comparison()
            && let Some((_, limit)) = [(a, b), (b, a)].into_iter().find(|it| is_size(it.0))
        {
            return facts.program.constant_int(limit).is_some_and(|it| (2..NO_LIMIT).contains(&it));
        }
        let uses_size = |it: &Expr| {
            let ExprKind::Binary(op, a, b) = &it.kind else { return false };
            let divides = matches!(op, BinaryOp::Div | BinaryOp::Rem)
                && self.level(facts, Node::Expr(b)).is_some();
            it.ty.is_integer() && !op.is_comparison() && (divides || is_size(a) || is_size(b))
        };
        let holds_such = |var: VarId| {
            let bodies = facts.program[function].definition.iter().map(|it| &it.body);
            let mut values = bodies.flat_map(|it| values_of(it, var));
            values.any(|it| it.ty.is_integer() && any_operand(it, &uses_size))
        };
        any_operand(test, &|it| uses_size(it) || it.as_var().is_some_and(holds_such))
    }

    /// Tells whether anything was new.
    fn follow(&mut self, facts: &Facts, flow: &Flow, level: Level) -> bool {
        match flow.to {
            Target::Control(stmt) => self.control(facts, flow.function, stmt),
            Target::Rest(stmts) => {
                stmts.iter().filter(|it| self.control(facts, flow.function, it)).count() > 0
            }
            Target::Mark(write) => write.written_place().is_some_and(|place| {
                self.can_mark(facts, write, place) && self.mark(facts, Target::Place(place), level)
            }),
            // Data that only depends on the size does not give it away by having some value.
            Target::Equals(_)
                if !flow.from.any_expr(|it| self.own_level(facts, it) == Some(Level::Size)) =>
            {
                false
            }
            Target::Ending => {
                let narrows = matches!(flow.from, Node::Expr(test) if self.narrows_size(facts, flow.function, test));
                self.fix_all.extend(narrows.then_some(flow.function));
                false
            }
            Target::Equals(other) => match facts.program.constant_int(other) {
                Some(2..) => {
                    self.fix_all.push(flow.function);
                    false
                }
                Some(_) => false,
                None => {
                    other.ty.is_integer()
                        && self.mark(facts, Target::Place(other.without_casts()), level)
                }
            },
            to @ (Target::Var(_) | Target::Result(_) | Target::Place(_) | Target::Behind(_)) => {
                let is_counter =
                    matches!(to, Target::Place(it) if self.is_spent_counter(facts, flow, it));
                !is_counter && self.mark(facts, to, level)
            }
        }
    }

    /// Old code uses one counter for all loops. What a tainted one does is tainted by control.
    fn is_spent_counter(&self, facts: &Facts, flow: &Flow, place: &Expr) -> bool {
        let (Some(var), Some(definition)) =
            (place.as_var(), &facts.program[flow.function].definition)
        else {
            return false;
        };
        let mut is_spent = false;
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            let is_own = |it: &Canonical| {
                it.var == var
                    && it
                        .header_exprs()
                        .any(|it| Node::Expr(it).any_expr(|it| it.id == flow.from.id()))
            };
            is_spent |= Canonical::of(stmt).is_some_and(|it| is_own(&it))
                && facts.program[var].storage.is_automatic()
                && !Liveness::of(var).is_live_after(stmt, &definition.body);
        });
        is_spent
    }

    /// Taints what `code` leaves behind.
    fn control(&mut self, facts: &Facts, function: FunctionId, code: &Stmt) -> bool {
        let (program, mut has_changed) = (facts.program, false);
        let Some(definition) = &program[function].definition else { return false };
        let is_dead = |var: VarId| {
            facts.is_unaliased_local(var)
                && (code.id == definition.body.id
                    || !Liveness::of(var).is_live_after(code, &definition.body))
        };
        Node::Stmt(code).walk(&mut |node| {
            let Node::Expr(expr) = node else {
                let is_inner = node.id() != code.id;
                self.decided.extend(matches!(node, Node::Stmt(it) if is_inner && it.as_construct().is_some()).then(|| node.id()));
                if matches!(node, Node::Stmt(Stmt { kind: StmtKind::Return(Some(_)), .. })) {
                    has_changed |= code.id != definition.body.id && self.mark(facts, Target::Result(function), Level::Derived);
                }
                return true;
            };
            let is_blank = matches!(&expr.kind, ExprKind::Assign(place, it) if place.is_in_memory() && is_allocation(it));
            if let Some(place) = expr.written_place()
                && self.can_mark(facts, expr, place)
                && !is_blank
                && !place.as_var().is_some_and(is_dead)
            {
                has_changed |= self.mark(facts, Target::Place(place), Level::Derived);
            }
            for &callee in facts.calls.targets(expr) {
                if let Some(definition) = &program[callee].definition
                    && self.entered.insert(callee)
                {
                    has_changed |= self.control(facts, callee, &definition.body);
                } else if program[callee].definition.is_none() {
                    has_changed |= self.control_library(facts, &program[callee], expr);
                }
            }
            true
        });
        has_changed
    }

    fn control_library(&mut self, facts: &Facts, callee: &Function, call: &Expr) -> bool {
        let mut written = flows::written_by(callee, call);
        written.retain(|pointer| {
            let shown = pointer.without_casts().ty.element().map(Type::innermost);
            !matches!(shown, Some(Type::Float(_)))
                || !self.is_result(&facts.pointers.targets(pointer))
        });
        written.iter().filter(|it| self.mark(facts, Target::Behind(it), Level::Derived)).count() > 0
    }

    pub(super) fn mark(&mut self, facts: &Facts, target: Target, level: Level) -> bool {
        let pointers = &facts.pointers;
        let (holder, objects) = match target {
            Target::Var(var) => (
                Some(Holder::Var(var)),
                pointers.is_address_taken(var).then(|| pointers.of_var(var)),
            ),
            Target::Result(function) => (Some(Holder::Result(function)), None),
            Target::Place(place) => {
                let holder = holder_of(place);
                let is_reached = match holder {
                    Some(Holder::Var(var)) => pointers.is_address_taken_in_sight(var),
                    Some(Holder::Field(record, field)) => {
                        pointers.is_field_address_taken(record, field)
                            || facts.program[record].is_union
                    }
                    Some(Holder::Result(_)) | None => place.is_in_memory(),
                };
                (holder, is_reached.then(|| pointers.objects_of(place)))
            }
            Target::Behind(pointer) => (None, Some(pointers.targets(pointer))),
            Target::Control(_)
            | Target::Rest(_)
            | Target::Mark(_)
            | Target::Equals(..)
            | Target::Ending => (None, None),
        };
        let is_raised = holder.is_some_and(|holder| {
            let is_higher = self.holders.get(&holder).is_none_or(|old| *old < level);
            self.holders.extend(is_higher.then_some((holder, level)));
            is_higher
        });
        let before = self.memory.clone();
        objects.iter().for_each(|it| self.memory.extend(it));
        is_raised || self.memory != before
    }
}

/// Whether a part of `value` passes a test, other than in a subscript or an argument.
fn any_operand(value: &Expr, test: &dyn Fn(&Expr) -> bool) -> bool {
    let is_open = !value.is_in_memory() && !matches!(value.kind, ExprKind::Call(..));
    test(value) || is_open && operands(value).into_iter().any(|it| any_operand(it, test))
}

fn holder_of(place: &Expr) -> Option<Holder> {
    if let ExprKind::Member { record, field, .. } = place.kind {
        return Some(Holder::Field(record, field));
    }
    place.as_var().map(Holder::Var)
}

fn tests_of(stmt: &Stmt) -> Option<&Expr> {
    if let StmtKind::If { test, .. }
    | StmtKind::While { test, .. }
    | StmtKind::DoWhile { test, .. } = &stmt.kind
    {
        return Some(test);
    }
    if let StmtKind::For(header) = &stmt.kind { header.test.as_ref() } else { None }
}
