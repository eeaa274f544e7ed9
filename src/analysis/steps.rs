//! Tells which statements of a time loop need the values that its kernels compute.
//!
//! The rest is the host's own: counters, and pointers that change places. If that is all scalar code,
//! the host can go through many steps while the device still works on earlier ones. It waits only
//! before a branch that may do anything, such as print or leave. One test of the device's values may
//! be made by the device; the host then assumes that the loop goes on, and is set back if not.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::effects::{assigned_in, declared_in, is_pure, only_reads};
use super::idioms::mentions;
use super::library;
use crate::ir::*;

/// A part of a condition.
#[derive(Clone, Copy)]
pub struct Exit<'p> {
    pub test: &'p Expr,
    /// With this outcome the program leaves the usual course of a step.
    pub outcome: bool,
}

#[derive(Clone, Default)]
pub struct Steps<'p> {
    /// The statements of the body that each launch stands for.
    pub launches: Vec<Range<usize>>,
    pub host_exits: Vec<Exit<'p>>,
    /// With the launch that comes last before it.
    pub device_exit: Option<(Exit<'p>, usize)>,
    /// What the host sets in the usual course, and still needs after that exit's test.
    pub host_vars: Vec<VarId>,
    /// All that it sets there.
    pub changing: FxHashSet<VarId>,
    /// The code that runs only after an exit.
    pub branches: Vec<&'p Stmt>,
}

/// Some statements that hold loops which can run as one.
pub struct Kernel {
    pub range: Range<usize>,
    pub reduces: bool,
}

struct Divider<'p> {
    program: &'p Program,
    on_device: FxHashSet<VarId>,
    /// What the host evaluates in the usual course of a step.
    host_code: Vec<&'p Expr>,
    steps: Steps<'p>,
}

/// `stmts` are the body of `repeats`. `None` if the host must wait in every step.
pub fn divide<'p>(
    program: &'p Program,
    repeats: &'p Stmt,
    stmts: &'p [Stmt],
    kernels: &[Kernel],
) -> Option<Steps<'p>> {
    let (on_device, host_code, steps) = Default::default();
    let mut divider = Divider { program, on_device, host_code, steps };
    divider.steps.launches = kernels.iter().map(|it| it.range.clone()).collect();
    while divider.note_device_vars(stmts) {
        divider.widen_launches(stmts, kernels)?;
    }
    for (at, stmt) in stmts.iter().enumerate() {
        let before = divider.steps.launches.partition_point(|it| it.end <= at);
        if divider.steps.launches.get(before).is_none_or(|it| !it.contains(&at)) {
            divider.host_statement(stmt, before.checked_sub(1).unwrap_or(kernels.len() - 1))?;
        }
    }
    let (test, next) = header(repeats)?;
    next.into_iter().try_for_each(|it| divider.host_expression(it))?;
    test.into_iter().try_for_each(|it| divider.condition(it, false, kernels.len() - 1))?;
    divider.prepare_rewinding(stmts)?;
    Some(divider.steps)
}

fn header(repeats: &Stmt) -> Option<(Option<&Expr>, Option<&Expr>)> {
    if let StmtKind::For(header) = &repeats.kind {
        return Some((header.test.as_ref(), header.next.as_ref()));
    }
    let (StmtKind::While { test, .. } | StmtKind::DoWhile { test, .. }) = &repeats.kind else {
        return None;
    };
    Some((Some(test), None))
}

fn names(code: Node, vars: &FxHashSet<VarId>) -> bool {
    code.any_expr(|it| it.as_var().is_some_and(|var| vars.contains(&var)))
        || !declared_in(code).is_disjoint(vars)
}

impl<'p> Divider<'p> {
    /// Returns whether there are more than before.
    fn note_device_vars(&mut self, stmts: &[Stmt]) -> bool {
        let count = self.on_device.len();
        for stmt in self.steps.launches.iter().flat_map(|it| &stmts[it.clone()]) {
            self.on_device.extend(&assigned_in(Node::Stmt(stmt)) | &declared_in(Node::Stmt(stmt)));
        }
        self.on_device.len() > count
    }

    /// Gives a launch the scalar code beside it that names a variable of the device's. After a sum,
    /// one thread runs that code. Before a loop, all do.
    fn widen_launches(&mut self, stmts: &[Stmt], kernels: &[Kernel]) -> Option<()> {
        for (at, stmt) in stmts.iter().enumerate() {
            let launches = &self.steps.launches;
            let next = launches.partition_point(|it| it.end <= at);
            let is_taken = launches.get(next).is_some_and(|it| it.contains(&at));
            if is_taken || self.holds_branch(stmt) || !names(Node::Stmt(stmt), &self.on_device) {
                continue;
            }
            let is_straight =
                |gap: Range<usize>| !stmts[gap].iter().any(|it| self.holds_branch(it));
            let before = next.checked_sub(1).filter(|it| is_straight(launches[*it].end..at));
            let after = launches.get(next).filter(|it| is_straight(at..it.start));
            match before.filter(|it| kernels[*it].reduces || after.is_none()) {
                Some(before) => self.steps.launches[before].end = at + 1,
                None if after.is_some() => self.steps.launches[next].start = at,
                None => return None,
            }
        }
        Some(())
    }

    fn holds_branch(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        Node::Stmt(stmt).each_stmt(|it| found |= self.as_branch(it).is_some());
        found
    }

    /// The test and the arm of an `if` that does more than set scalars.
    fn as_branch<'s>(&self, stmt: &'s Stmt) -> Option<(&'s Expr, &'s Stmt)> {
        let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
        let acts = |it: &Expr| match it.written_place() {
            Some(place) => place.as_var().is_none(),
            None => {
                it.is_in_memory()
                    || (matches!(it.kind, ExprKind::Call(..)) && !only_reads(self.program, it))
            }
        };
        let mut is_more = Node::Stmt(then).any_expr(acts);
        Node::Stmt(then).each_stmt(|it| is_more |= it.is_loop() || jumps(it));
        is_more.then_some((test, then))
    }

    /// `launch` is the last before it.
    fn host_statement(&mut self, stmt: &'p Stmt, launch: usize) -> Option<()> {
        if let Some((test, arm)) = self.as_branch(stmt) {
            let had_exit = self.steps.device_exit.is_some();
            self.steps.branches.push(arm);
            self.condition(test, true, launch)?;
            // The device must expect the right outcome nearly always.
            return (had_exit == self.steps.device_exit.is_some() || self.ends_loop(arm))
                .then_some(());
        }
        let is_plain = |it: &Declared| {
            let var = &self.program[it.var];
            var.storage.is_automatic() && var.ty.is_scalar() && !self.on_device.contains(&it.var)
        };
        let is_for_one = |it: &Construct| {
            use LeafKind::{Barrier, Master, Single};
            matches!(it.leaves[..], [Leaf { kind: Barrier | Master | Single, .. }])
                && it.clauses().all(|it| matches!(it, Clause::Nowait))
        };
        let is_known = matches!(
            stmt.kind,
            StmtKind::Empty | StmtKind::Expr(_) | StmtKind::Block(_) | StmtKind::If { .. }
        ) || matches!(&stmt.kind, StmtKind::Decl(vars) if vars.iter().all(is_plain))
            || stmt.as_construct().is_some_and(is_for_one);
        let mut parts = Vec::new();
        Node::Stmt(stmt).each_child(&mut |it| parts.push(it));
        is_known.then_some(())?;
        if let StmtKind::Decl(vars) = &stmt.kind {
            self.steps.changing.extend(vars.iter().map(|it| it.var));
        }
        let exits = self.steps.device_exit.is_some();
        parts.into_iter().try_for_each(|part| match part {
            Node::Stmt(inner) => self.host_statement(inner, launch),
            Node::Expr(expr) => self.host_expression(expr),
        })?;
        // The device's test must be made in every step.
        (exits == self.steps.device_exit.is_some()).then_some(())
    }

    fn ends_loop(&self, arm: &Stmt) -> bool {
        let ends_program = |it: &Expr| {
            it.as_call().is_some_and(|(callee, _)| library::ends_program(&self.program[callee]))
        };
        arm.as_list().last().is_some_and(|last| {
            (jumps(last) && !matches!(last.kind, StmtKind::Continue))
                || matches!(&last.kind, StmtKind::Expr(call) if ends_program(call))
        })
    }

    fn host_expression(&mut self, expr: &'p Expr) -> Option<()> {
        let program = self.program;
        let acts = |it: &Expr| {
            it.written_place()
                .is_some_and(|place| place.as_var().is_none() || !place.ty.is_scalar())
                || it.as_var().is_some_and(|var| program[var].is_volatile)
                || matches!(
                    it.kind,
                    ExprKind::Opaque(..) | ExprKind::Block(_) | ExprKind::Compound(_)
                )
                || (matches!(it.kind, ExprKind::Call(..)) && !is_pure(program, it))
        };
        (!names(Node::Expr(expr), &self.on_device) && !Node::Expr(expr).any_expr(acts))
            .then_some(())?;
        self.steps.changing.extend(assigned_in(Node::Expr(expr)));
        self.host_code.push(expr);
        Some(())
    }

    fn condition(&mut self, test: &'p Expr, outcome: bool, launch: usize) -> Option<()> {
        let (mut of_host, mut of_device) = (Vec::new(), Vec::new());
        self.divide_condition(test, outcome, &mut of_host, &mut of_device);
        if of_device.len() > 1 {
            (of_host, of_device) = (Vec::new(), vec![test]);
        }
        for test in of_host
            .into_iter()
            .filter(|it| self.program.constant_int(it).map(|it| it != 0) != Some(!outcome))
        {
            self.host_expression(test)?;
            self.steps.host_exits.push(Exit { test, outcome });
        }
        let exits = of_device.into_iter().map(|test| (Exit { test, outcome }, launch));
        self.steps.device_exit =
            self.steps.device_exit.into_iter().chain(exits).at_most_one().ok()?;
        Some(())
    }

    fn divide_condition(
        &self,
        test: &'p Expr,
        outcome: bool,
        of_host: &mut Vec<&'p Expr>,
        of_device: &mut Vec<&'p Expr>,
    ) {
        let is_host_s = |it: &Expr| !names(Node::Expr(it), &self.on_device);
        let ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) =
            &test.without_implicit_casts().kind
        else {
            return if is_host_s(test) { of_host } else { of_device }.push(test);
        };
        if (*op == BinaryOp::Or) == outcome {
            [left, right]
                .into_iter()
                .for_each(|it| self.divide_condition(it, outcome, of_host, of_device));
        } else if is_host_s(test) || is_host_s(left) {
            // Past its first operand, the host has waited.
            of_host.push(if is_host_s(test) { test } else { left });
        } else {
            of_device.push(test);
        }
    }

    /// `None` unless the host can be set back to the device's test, and comes to no harm beyond it.
    fn prepare_rewinding(&mut self, stmts: &[Stmt]) -> Option<()> {
        let Some((Exit { test, .. }, _)) = self.steps.device_exit else { return Some(()) };
        let (program, changing) = (self.program, &self.steps.changing);
        let declared =
            |stmts: &[Stmt]| stmts.iter().flat_map(|it| declared_in(Node::Stmt(it))).collect_vec();
        let holder = stmts.iter().position(|it| Node::Stmt(it).any_expr(|it| it.id == test.id));
        let (before, after) = stmts.split_at(holder.unwrap_or(0));
        let outlives_test =
            |var: &VarId| changing.contains(var) && after.iter().any(|it| mentions(it, *var) > 0);
        let inner = declared(stmts);
        let is_hidden = |var: VarId| {
            inner.iter().any(|it| *it != var && program[*it].name == program[var].name)
        };
        let can_save = |var: &VarId| {
            let own = &program[*var];
            !(own.is_register || own.is_thread_local || own.hidden.is_some() || is_hidden(*var))
                && program.size_of(&own.ty).is_some_and(|it| it <= 8)
        };
        let may_trap = |it: &Expr| {
            let divisor = divisor_of(it).filter(|by| by.ty.is_integer());
            it.is_in_memory()
                .then_some(it)
                .or(divisor)
                .is_some_and(|it| names(Node::Expr(it), changing))
        };
        let outer =
            changing.iter().copied().filter(|it| !inner.contains(it)).sorted().collect_vec();
        let is_safe = !names(Node::Expr(test), changing)
            && !Node::Expr(test).any_expr(|it| it.as_var().is_some_and(is_hidden))
            && !declared(before).iter().any(outlives_test)
            && outer.iter().all(can_save)
            && !self.host_code.iter().any(|it| Node::Expr(it).any_expr(may_trap));
        self.steps.host_vars = outer;
        is_safe.then_some(())
    }
}

fn divisor_of(expr: &Expr) -> Option<&Expr> {
    let (ExprKind::Binary(op, _, by) | ExprKind::Update { op, value: by, .. }) = &expr.kind else {
        return None;
    };
    matches!(op, BinaryOp::Div | BinaryOp::Rem).then_some(by)
}

fn jumps(stmt: &Stmt) -> bool {
    matches!(
        stmt.kind,
        StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Goto(_)
    )
}
