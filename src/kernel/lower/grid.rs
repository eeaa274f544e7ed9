//! Lowers a loop whose iterations are spread over one axis of the grid.

use itertools::Itertools;

use super::stmt::scoped_after;
use super::{Lowered, Lowerer, Symbol};
use crate::analysis::canonical::Canonical;
use crate::analysis::idioms::same;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, BinaryOp, IntType, Node, Type, UnaryOp};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Axis, Expr, Stmt, Ty, prelude};
use crate::kernel::roles::Role;
use crate::passes::device::Binding;

/// How a thread goes through its share of a loop: `for (index = start; index relation end; ...)`.
pub(super) struct Stride {
    pub setup: Vec<Stmt>,
    pub index: String,
    start: Expr,
    relation: BinaryOp,
    pub end: Expr,
    /// From one iteration to the next.
    step: Expr,
    /// The counter's value.
    pub value: Expr,
}

impl Lowerer<'_, '_> {
    /// The threads have these numbers and this count. `body` replaces the loop's own.
    pub fn spread_loop(
        &mut self,
        stmt: &sema::Stmt,
        [thread, threads]: [Expr; 2],
        body: Option<Vec<Stmt>>,
    ) -> Lowered<Vec<Stmt>> {
        let form = Canonical::of(stmt).ok_or_else(|| {
            refuse(&codes::NOT_CANONICAL, stmt.span(), "this is not a loop that counts")
        })?;
        let is_inner = self.mapping.numbered.contains(&stmt.id);
        let is_numbered =
            is_inner || (stmt.id == self.nest.outer().id && self.numbers_iterations());
        let is_collapsed = stmt.id == self.nest.outer().id && self.memory.scheduled_depth() > 1;
        let own = if is_collapsed { self.nest.body() } else { form.body };
        let mut body = body.map_or_else(|| self.block(own), Ok)?;
        if thread == prelude::thread(Axis::X) && self.caches.tables.iter().any(|it| !it.is_argument)
        {
            body.insert(0, Stmt::Expr(Expr::Call(prelude::RELOAD.into(), Vec::new())));
        }
        if stmt.id == self.nest.outer().id && (self.follows_schedule() || self.roles.folds_in_order)
        {
            return self.scheduled_loop(&form, [thread, threads], body);
        }
        let thread = if is_numbered { thread } else { self.aligned(&form, thread) };
        if let Some(step) = self.int_step(&form).filter(|_| !is_numbered && !self.has_last()) {
            return self.by_counter(&form, [thread, threads], step, body);
        }
        let is_narrow = self.has_headroom(&form);
        let mut stride = if is_narrow && !is_numbered {
            self.by_value(&form, thread)?
        } else {
            self.by_count(&form, thread)?
        };
        let earlier = is_inner.then(|| self.count_earlier_points(&form, &mut stride));
        let index = || Expr::name(&stride.index);
        let runs = |at: Expr| at.op(stride.relation, stride.end.clone());
        let mut inside = vec![self.start_counter(&form, stride.value)?];
        if is_numbered {
            inside.extend(self.number_iteration(earlier.map_or(index(), |it| it.plus(index())))?);
        }
        if let Some(depth) = self
            .nest
            .loops
            .iter()
            .position(|(each, _)| each.id == stmt.id)
            .filter(|_| self.has_last())
        {
            inside.push(self.note_last(runs(index().plus(stride.step.clone())), depth));
        }
        inside.extend(scoped_after(&inside, body));
        let next = Some(index().assign(Some(BinaryOp::Add), steps(threads, stride.step)));
        let init = Some(Box::new(Stmt::declare(&stride.index, Ty::LONG, Some(stride.start))));
        // Most threads run it once, and unrolling would begin with a 64-bit division.
        let spread = vec![
            Stmt::KeepRolled,
            Stmt::For { init, test: Some(runs(index())), next, body: inside },
        ];
        Ok(if stride.setup.is_empty() {
            spread
        } else {
            vec![Stmt::Block([stride.setup, spread].concat())]
        })
    }

    /// How many points of a box come before an inner loop's first.
    fn count_earlier_points(&mut self, form: &Canonical, stride: &mut Stride) -> Expr {
        let name = self.builder.temporary(&format!("{}_before", self.nest.name(form.var)));
        let points = self.use_symbol(Symbol::Iteration).times(stride.end.clone());
        stride.setup.push(Stmt::declare(&name, Ty::LONG, Some(points)));
        Expr::Name(name)
    }

    /// Lets the warps of a nest start at multiples of 32. `OMP2GPU_FOR_X` does so for the loops that it spells.
    fn aligned(&self, form: &Canonical, thread: Expr) -> Expr {
        let is_by_macro = self.int_step(form).is_some() && form.order() == BinaryOp::Lt;
        let is_row = thread == prelude::thread(Axis::X)
            && (self.mapping.threads.len() > 1 && self.mapping.lanes.is_none())
            && (self.frame.function.is_none() && form.step.is_none() && form.ascends());
        let first = self.program.constant_int(form.first);
        let is_shifted = first.is_none_or(|it| it % 32 != 0) || self.program.is_tunable(form.first);
        match first {
            _ if thread == prelude::thread(Axis::X)
                && is_shifted
                && !self.may_renumber_threads() =>
            {
                let as_it_is = Expr::Call(prelude::ALIGNED_THREAD.into(), vec![Expr::int(0)]);
                if is_by_macro { as_it_is } else { thread }
            }
            Some(first @ 1..32) if is_row && !is_by_macro => {
                Expr::Call(prelude::ALIGNED_THREAD.into(), vec![Expr::int(first)])
            }
            _ => thread,
        }
    }

    /// Proofs count on one thread for the iterations with one number, in all runs of all loops on x,
    /// and on the first thread for the first. So all loops must renumber the threads alike.
    fn may_renumber_threads(&self) -> bool {
        let (mapping, kernel) = (self.mapping, &self.mapping.kernel);
        let binding = |stmt: &sema::Stmt| kernel.bindings.get(&stmt.id).copied();
        let (mut loops, mut is_repeated) = (Vec::new(), false);
        Node::Stmt(&kernel.code).each_stmt(|stmt| {
            loops.extend((binding(stmt) == Some(Binding::Grid(Axis::X))).then_some(stmt));
            if stmt.is_loop() && !matches!(binding(stmt), Some(Binding::Grid(_))) {
                Node::Stmt(stmt)
                    .each_stmt(|it| is_repeated |= binding(it) == Some(Binding::Grid(Axis::X)));
            }
        });
        let forms = loops.into_iter().unique_by(|it| it.id).filter_map(Canonical::of).collect_vec();
        let is_steady = |it: &sema::Expr| {
            let varies = |it: &sema::Expr| {
                it.is_in_memory()
                    || it.as_call().is_some()
                    || it
                        .as_var()
                        .is_some_and(|var| !matches!(self.roles.role(var), Some(Role::Value)))
            };
            !Node::Expr(it).any_expr(varies)
        };
        let is_alike = |it: &Canonical| {
            it.declares_var
                && (self.int_step(it), it.order()) == (Some(1), BinaryOp::Lt)
                && same(it.first, forms[0].first)
        };
        let agree = match &forms[..] {
            [only] => !is_repeated || is_steady(only.first),
            all => all.iter().all(|it| is_alike(it) && is_steady(it.first)),
        };
        let has_singles = mapping.singles.values().any(|it| it.contains(&Axis::X));
        // So few threads as a row has lanes keep their numbers.
        let has_lanes = mapping.lanes.is_some() && mapping.group.is_none();
        has_lanes || agree && !has_singles && mapping.per_block.is_none()
    }

    /// The step of a loop that can stride in an `int`, which makes addresses far cheaper.
    pub(super) fn int_step(&self, form: &Canonical) -> Option<i128> {
        let step = match form.step.map(|step| &step.without_implicit_casts().kind) {
            None => 1,
            Some(sema::ExprKind::Int(step @ 1..=prelude::MOST_PER_THREAD)) => *step,
            Some(_) => return None,
        };
        (form.counts_up_in_int(self.program)).then_some(step)
    }

    fn by_counter(
        &mut self,
        form: &Canonical,
        [thread, threads]: [Expr; 2],
        step: i128,
        body: Vec<Stmt>,
    ) -> Lowered<Vec<Stmt>> {
        let scaled = |threads: Expr| threads.times(Expr::int(step));
        let (counter, first) = (self.variable(form.var)?, self.typed(form.first)?);
        let init = self.start_counter(form, prelude::advance(first, scaled(thread)))?;
        let next = prelude::advance(counter.clone(), scaled(threads));
        Ok(vec![Stmt::For {
            body: scoped_after(std::slice::from_ref(&init), body),
            init: Some(Box::new(init)),
            test: Some(counter.clone().op(form.order(), self.typed(form.bound)?)),
            next: Some(counter.assign(None, next)),
        }])
    }

    /// Sets a loop's counter, and declares it if the loop does.
    pub(super) fn start_counter(&mut self, form: &Canonical, value: Expr) -> Lowered<Stmt> {
        Ok(match form.declares_var {
            true => Stmt::declare(
                &self.local_name(form.var),
                self.declared_type(form.var)?,
                Some(value),
            ),
            false => self.variable(form.var)?.set(value),
        })
    }

    /// Whether a `long` can stride past the loop's end without overflow.
    fn has_headroom(&self, form: &Canonical) -> bool {
        let is_huge = |part: &sema::Expr| {
            self.program.constant_int(part).is_some_and(|value| value.abs() >= 1 << 40)
        };
        let Type::Int(int) = self.program[form.var].ty else { return false };
        let first = form.first.without_implicit_casts();
        let starts_anywhere = self.program.size_of(&first.ty) == Some(8)
            && self.program.constant_int(first).is_none();
        let is_wide = int == IntType::LONG
            && (starts_anywhere
                || form.header_exprs().any(|expr| sema::Node::Expr(expr).any_expr(is_huge)));
        int != IntType::SIZE && !is_wide && form.compares_as_signed(self.program)
    }

    pub(super) fn numbers_iterations(&self) -> bool {
        self.log_size.width > 0
            || self.roles.vars.values().any(|each| {
                matches!(each.role, Role::Linear(_) | Role::Selected | Role::Scanned(_))
            })
    }

    pub fn has_last(&self) -> bool {
        self.roles.vars.values().any(|variable| variable.is_last)
    }

    pub(super) fn note_last(&mut self, goes_on: Expr, depth: usize) -> Stmt {
        let (flag, is_last) =
            (self.use_symbol(Symbol::IsLast), Expr::Unary(UnaryOp::Not, Box::new(goes_on)));
        if depth == 0 {
            return flag.set(is_last);
        }
        let outer = flag.clone().op(BinaryOp::BitAnd, Expr::int((1 << depth) - 1));
        flag.set(outer.op(BinaryOp::BitOr, is_last.op(BinaryOp::Shl, Expr::int(depth as i128))))
    }

    pub(super) fn number_iteration(&mut self, number: Expr) -> Lowered<Vec<Stmt>> {
        let mut stmts = vec![self.use_symbol(Symbol::Iteration).set(number.clone())];
        for (&var, variable) in &self.roles.vars {
            if let Role::Linear(step) = variable.role {
                let step = step.map_or(Ok(Expr::int(1)), |step| self.expr(step))?;
                let moved = self.scaled(
                    number.clone().times(step),
                    &self.program[var].ty,
                    self.nest.loops[0].1.first,
                )?;
                let start = Expr::Name(self.start_name(var));
                stmts.push(self.variable(var)?.set(start.plus(moved)));
            }
        }
        Ok(stmts)
    }

    /// The parameter that holds a variable's value from before the loop.
    pub fn start_name(&mut self, var: sema::VarId) -> String {
        let name = self.name_of(Symbol::Var(var));
        self.builder.temporary(&format!("{name}_before"))
    }

    /// Moves a counter on to the value that it has after its loop.
    pub fn step_past(&mut self, form: &Canonical) -> Lowered<Stmt> {
        let step = self.signed_step(form)?;
        let moved = self.scaled(step, &self.program[form.var].ty, form.first)?;
        Ok(Stmt::Expr(self.variable(form.var)?.assign(Some(BinaryOp::Add), moved)))
    }

    fn signed_step(&mut self, form: &Canonical) -> Lowered<Expr> {
        let size = form
            .step
            .map_or(Ok(Expr::int(1)), |step| self.signed(step.without_implicit_casts()))?;
        Ok(if form.subtracts { negated(size) } else { size })
    }

    pub(super) fn signed(&mut self, expr: &sema::Expr) -> Lowered<Expr> {
        let lowered = self.typed(expr)?;
        let is_signed = !matches!(expr.ty, Type::Int(int) if !int.signed);
        Ok(if is_signed { lowered } else { lowered.cast(Ty::LONG) })
    }

    /// The counter itself strides, in a type so wide that it cannot overflow.
    fn by_value(&mut self, form: &Canonical, thread: Expr) -> Lowered<Stride> {
        let index = self.builder.temporary(&format!("{}_at", self.nest.name(form.var)));
        let (first, end, step) =
            (self.signed(form.first)?, self.signed(form.bound)?, self.signed_step(form)?);
        let start = first.plus(thread.cast(Ty::LONG).times(step.clone()));
        Ok(Stride {
            setup: Vec::new(),
            value: Expr::name(&index),
            index,
            start,
            relation: form.order(),
            end,
            step,
        })
    }

    /// The iteration's number strides, and the counter is computed from it.
    pub(super) fn by_count(&mut self, form: &Canonical, thread: Expr) -> Lowered<Stride> {
        let (name, ty) = (self.nest.name(form.var), &self.program[form.var].ty);
        let (index, trips) = (
            self.builder.temporary(&format!("{name}_number")),
            self.builder.temporary(&format!("{name}_trips")),
        );
        let (first, bound, step) =
            (self.typed(form.first)?, self.typed(form.bound)?, self.signed_step(form)?);
        let start = match form.bound.ty {
            Type::Int(int) if *ty != form.bound.ty => first.clone().cast(Ty::Int(int)),
            _ => first.clone(),
        };
        let (low, high, size) = if form.ascends() {
            (start, bound, step.clone())
        } else {
            (bound, start, negated(step.clone()))
        };
        let widened = |end: Expr| if ty.is_pointer() { end } else { end.cast(Ty::ULONG) };
        let distance = self.difference(widened(high.clone()), widened(low.clone()), ty)?;
        let count = match (form.includes_bound(), size == Expr::int(1)) {
            (false, true) => distance,
            (true, true) => distance.plus(Expr::int(1)),
            (false, false) => {
                distance.op(BinaryOp::Sub, Expr::int(1)).op(BinaryOp::Div, size).plus(Expr::int(1))
            }
            (true, false) => distance.op(BinaryOp::Div, size).plus(Expr::int(1)),
        };
        let relation = match form.relation {
            // Such a counter may pass zero on its way to the bound.
            BinaryOp::Ne if form.bound.ty == Type::SIZE => BinaryOp::Ne,
            _ if form.includes_bound() => BinaryOp::Le,
            _ => BinaryOp::Lt,
        };
        let runs = low.op(relation, high);
        let setup = vec![Stmt::declare(&trips, Ty::LONG, Some(runs.choose(count, Expr::int(0))))];
        let value = first.plus(self.scaled(Expr::name(&index).times(step), ty, form.first)?);
        Ok(Stride {
            setup,
            index,
            start: thread,
            relation: BinaryOp::Lt,
            end: Expr::Name(trips),
            step: Expr::int(1),
            value,
        })
    }
}

/// How far `count` iterations go.
fn steps(count: Expr, step: Expr) -> Expr {
    if step == Expr::int(1) { count } else { count.cast(Ty::LONG).times(step) }
}

fn negated(value: Expr) -> Expr {
    match value {
        Expr::Int(value, ..) => Expr::int(-value),
        Expr::Unary(UnaryOp::Negate, inner) => *inner,
        other => Expr::Unary(UnaryOp::Negate, Box::new(other)),
    }
}
