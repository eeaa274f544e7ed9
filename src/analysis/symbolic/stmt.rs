//! Evaluates statements.

use super::wrapping::Evidence;
use super::{Comparison, Counting, Evaluator, Gap, Loop, LoopId, Value};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::poly::{Atom, Poly};
use crate::ir::{
    BinaryOp, Construct, Expr, ExprKind, For, Label, LeafKind, Node, Stmt, StmtKind, Type, VarId,
};

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn stmt(&mut self, stmt: &'p Stmt) {
        let start = self.trace.accesses.len();
        self.run(stmt);
        self.note_run(stmt, start);
    }

    /// Notes the accesses from `start` on as those of `stmt`.
    fn note_run(&mut self, stmt: &Stmt, start: usize) {
        if self.stack.is_empty() {
            self.trace.made_by.insert(stmt.id, start..self.trace.accesses.len());
        } else if !self.setting.skims_calls {
            let run = start..self.trace.accesses.len();
            self.trace.made_in_calls.entry(stmt.id).or_default().push(run);
        }
    }

    fn run(&mut self, stmt: &'p Stmt) {
        match &stmt.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => drop(self.value(expr)),
            StmtKind::Decl(vars) => vars.iter().for_each(|declared| self.declare(declared)),
            StmtKind::Block(stmts) => self.block(stmts),
            StmtKind::If { test, then, otherwise } => {
                self.if_stmt(stmt, test, then, otherwise.as_deref())
            }
            StmtKind::For(header) => self.for_stmt(stmt, header),
            StmtKind::While { test, body } => {
                self.guarded(|this| drop(this.value(test)));
                self.uncounted_loop(stmt, &[Node::Expr(test), Node::Stmt(body)]);
            }
            StmtKind::DoWhile { body, test } if self.known_test(test) == Some(false) => {
                self.breakable(stmt, true, |this| this.stmt(body));
            }
            StmtKind::DoWhile { body, test } => {
                self.uncounted_loop(stmt, &[Node::Stmt(body), Node::Expr(test)]);
            }
            StmtKind::Switch { value, body } => {
                self.value(value);
                self.forget(&assigned_in(Node::Stmt(body)));
                self.guarded(|this| this.breakable(stmt, false, |this| this.switch_body(body)));
                self.forget(&assigned_in(Node::Stmt(body)));
            }
            StmtKind::Labelled(_, body) => {
                // Control may come from anywhere in the function, again and again.
                self.forget(&self.frame.assigned.clone());
                self.known.fill(Poly::default());
                self.frame.jumps.left = true;
                self.stmt(body);
            }
            StmtKind::Goto(_) => self.frame.jumps.left = true,
            StmtKind::Break => self.frame.jumps.broke = true,
            StmtKind::Continue => self.frame.jumps.continued = true,
            StmtKind::Return(value) => {
                let value = value.as_ref().map_or(Value::Other, |value| self.value(value));
                self.frame.returned.push(value);
                self.frame.jumps.left = true;
            }
            StmtKind::Omp(construct) => self.construct(construct),
            StmtKind::Extents(_, body) => self.stmt(body),
            StmtKind::Opaque(opaque) => {
                self.trace.gaps.push((stmt.span(), Gap::Opaque(opaque.what.clone())));
                self.forget(&assigned_in(Node::Stmt(stmt)));
                self.may_have_stopped = true;
            }
        }
    }

    fn block(&mut self, stmts: &'p [Stmt]) {
        let before = self.known.len();
        for stmt in stmts {
            self.stmt(stmt);
            if let StmtKind::If { test, then, otherwise: None } = &stmt.kind
                && then.as_list().last().is_some_and(is_jump)
            {
                self.learn(test, false);
            }
        }
        self.known.truncate(before);
    }

    pub(super) fn known_test(&self, test: &Expr) -> Option<bool> {
        let is_literal = matches!(test.kind, ExprKind::Int(_));
        (self.setting.folds_constants || is_literal).then(|| self.program.fixed_truth(test))?
    }

    pub(super) fn guarded<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.guards += 1;
        self.branches.push(self.trace.branches.len() as u32);
        self.trace.branches.push(None);
        let result = run(self);
        self.branches.pop();
        self.guards -= 1;
        result
    }

    /// Comparisons that all come out as noted exactly when `test` has this `outcome`.
    fn comparisons(&mut self, test: &Expr, outcome: bool) -> Option<Vec<Comparison>> {
        let ExprKind::Binary(op, a, b) = &test.without_implicit_casts().kind else { return None };
        if *op == if outcome { BinaryOp::And } else { BinaryOp::Or } {
            return Some([self.comparisons(a, outcome)?, self.comparisons(b, outcome)?].concat());
        }
        op.is_comparison().then_some(())?;
        let difference = &self.poly_of(a)? - &self.poly_of(b)?;
        let difference = self.as_long(&difference, Evidence::Proof);
        let is_signed = matches!(a.ty, Type::Int(int) if int.signed);
        Some(vec![Comparison { difference, relation: *op, outcome, is_signed }])
    }

    /// Runs the code of the branch that was just opened, which `test` leads into by this `outcome`.
    pub(super) fn in_arm<T>(
        &mut self,
        test: &'p Expr,
        outcome: bool,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (at, leads_here) = (self.trace.branches.len() - 1, self.comparisons(test, outcome));
        self.trace.branches[at] = leads_here;
        self.knowing(test, outcome, run)
    }

    fn if_stmt(
        &mut self,
        whole: &'p Stmt,
        test: &'p Expr,
        then: &'p Stmt,
        otherwise: Option<&'p Stmt>,
    ) {
        let run =
            |this: &mut Self, arm: Option<&'p Stmt>| arm.into_iter().for_each(|arm| this.stmt(arm));
        match self.known_test(test).filter(|_| !whole.holds_label()) {
            Some(holds) => run(self, if holds { Some(then) } else { otherwise }),
            None => {
                self.value(test);
                let arm = |code: Option<&'p Stmt>, outcome| {
                    move |this: &mut Self| this.in_arm(test, outcome, |it| run(it, code))
                };
                self.branch(arm(Some(then), true), arm(otherwise, false));
            }
        }
    }

    /// Cases at the top of a switch are entered only from its head and from the case above.
    fn switch_body(&mut self, body: &'p Stmt) {
        for mut each in body.as_list() {
            while let StmtKind::Labelled(Label::Case(_) | Label::Default, inner) = &each.kind {
                self.forget(&assigned_in(Node::Stmt(body)));
                // What the cases above did need not have happened.
                self.branches.pop();
                self.branches.push(self.trace.branches.len() as u32);
                self.trace.branches.push(None);
                each = inner;
            }
            self.stmt(each);
        }
    }

    /// Runs code that `break`, and `continue` if it `is_loop`, may leave. True if `break` may.
    fn breakable(&mut self, whole: &'p Stmt, is_loop: bool, run: impl FnOnce(&mut Self)) -> bool {
        let outer = self.frame.jumps;
        self.guards += u32::from(outer.broke || outer.continued);
        (self.frame.jumps.broke, self.frame.jumps.continued) = (false, false);
        run(self);
        self.guards -= u32::from(outer.broke || outer.continued);
        let inner = self.frame.jumps;
        if inner.broke || inner.continued {
            self.forget(&assigned_in(Node::Stmt(whole)));
        }
        self.frame.jumps.broke = outer.broke;
        self.frame.jumps.continued = outer.continued || (inner.continued && !is_loop);
        inner.broke
    }

    fn construct(&mut self, construct: &'p Construct) {
        for expr in construct.clauses().flat_map(|clause| clause.exprs()) {
            self.value(expr);
        }
        let Some(body) = &construct.body else { return };
        let was_exclusive = self.in_exclusion;
        self.in_exclusion |= construct.has(LeafKind::Atomic) || construct.has(LeafKind::Critical);
        if construct.leaves.iter().all(|leaf| leaf.kind == LeafKind::Simd) {
            self.stmt(body);
        } else {
            // Threads share the work, so this one may do none of it, and may see the others' writes.
            let assigned = assigned_in(Node::Stmt(body));
            if !body.is_loop() && !self.in_exclusion {
                self.forget(&assigned);
            }
            if self.setting.follows_team && construct.has(LeafKind::For) {
                self.stmt(body);
            } else {
                self.guarded(|this| this.stmt(body));
            }
            self.forget(&assigned);
        }
        self.in_exclusion = was_exclusive;
    }

    fn for_stmt(&mut self, stmt: &'p Stmt, header: &'p For) {
        let assigned = assigned_in(Node::Stmt(&header.body));
        match Canonical::of(stmt) {
            Some(form) if self.counts(&form, &assigned) => self.counted_loop(stmt, header, &form),
            _ => {
                self.stmt(&header.init);
                let (test, next) = (header.test.iter(), header.next.iter());
                let parts = test.map(Node::Expr).chain([Node::Stmt(&header.body)]);
                self.uncounted_loop(stmt, &parts.chain(next.map(Node::Expr)).collect::<Vec<_>>());
            }
        }
    }

    /// Whether the body leaves the counter, the bound and the step alone.
    fn counts(&mut self, form: &Canonical<'p>, assigned: &rustc_hash::FxHashSet<VarId>) -> bool {
        let changes = |expr: &Expr| {
            expr.written_place().is_some()
                || expr.as_var().is_some_and(|var| var == form.var || assigned.contains(&var))
        };
        let limits = [form.bound].into_iter().chain(form.step);
        self.is_register(form.var)
            && !assigned.contains(&form.var)
            && !form.body.holds_label()
            && !limits.map(Node::Expr).any(|limit| limit.any_expr(changes))
    }

    fn counted_loop(&mut self, stmt: &'p Stmt, header: &For, form: &Canonical<'p>) {
        let start = self.trace.accesses.len();
        let first = self.limit(form.first);
        self.note_run(&header.init, start);
        let fresh = self.trace.unknowns.len() as u32;
        let bound = self.limit(form.bound);
        let step = self.step_of(form);
        let (trips, counting) = self.trips((stmt, form), [&first, &bound], &step);
        // A limit that is unknown may also be another one at each test.
        let is_new = |atom: &Atom| matches!(atom, Atom::Unknown(id) if *id >= fresh);
        let trips = trips.filter(|trips| !trips.mentions(&is_new));
        let is_steady = !step.mentions(&is_new);
        // Nobody can take a count that each iteration loads for a promise.
        let is_loaded =
            |atom: &Atom| matches!(atom, Atom::Load(from, _) if from.mentions(&Atom::varies));
        let may_skip =
            counting == Counting::AtMost && trips.iter().all(|it| !it.mentions(&is_loaded));
        let mut linear = self.linear_starts();
        linear.extend(self.inductions(stmt, form.body));
        // After the loop a pointer is any of the values that it is seen to take.
        let walks = matches!(first, Value::Pointer(_));
        if walks {
            self.write_register(form.var, first.clone());
        }
        self.guards += u32::from(may_skip);
        self.run_loop(stmt, (trips, counting), |this, id| {
            let done = Poly::atom(Atom::Counter(id));
            let moved = if is_steady { &step * &done } else { this.trace.unknown(None) };
            let counter = this.counter(form, first, &moved, counting);
            this.write_register(form.var, counter.clone());
            for (var, start, by) in linear {
                let value = this.advance(start, &(&by * &done), &this.program[var].ty);
                this.write_register(var, value);
            }
            this.stmt(form.body);
            if walks {
                let next = this.advance(counter, &step, &this.program[form.var].ty);
                this.write_register(form.var, next);
            }
        });
        self.guards -= u32::from(may_skip);
    }

    /// A loop's start or bound, as a `long` or a pointer.
    fn limit(&mut self, expr: &'p Expr) -> Value {
        let value = self.value(expr);
        let Value::Int(number) = &value else { return value };
        Value::Int(self.boundable(number, Evidence::ProofOrTest))
    }

    fn counter(&mut self, form: &Canonical, first: Value, moved: &Poly, how: Counting) -> Value {
        let ty = &self.program[form.var].ty;
        match (&first, ty) {
            (Value::Int(first), Type::Int(int)) => {
                let may_wrap = how == Counting::Unknown && self.counter_wraps(form, *int);
                let value = first + moved;
                Value::Int(if may_wrap || *ty == Type::SIZE {
                    self.wrapped(value, *int)
                } else {
                    value
                })
            }
            (Value::Pointer(_), _) => self.advance(first, moved, ty),
            (Value::Int(_) | Value::Copy(_) | Value::Other, _) => self.any(ty),
        }
    }

    fn linear_starts(&mut self) -> Vec<(VarId, Value, Poly)> {
        let linear = self.setting.linear.iter().filter(|_| self.trace.loops.is_empty());
        let linear: Vec<_> = linear.collect();
        let start = |(var, step): &(VarId, Option<Expr>)| {
            let by = step.as_ref().map_or(Poly::constant(1), |step| self.probe(step));
            (*var, self.read_register(*var), by)
        };
        linear.into_iter().map(start).collect()
    }

    /// The integers that each iteration steps once by the same amount, with their starts and steps.
    fn inductions(&mut self, whole: &'p Stmt, body: &'p Stmt) -> Vec<(VarId, Value, Poly)> {
        let (mut writes, mut may_skip) = (Vec::new(), !self.setting.follows_inductions);
        if !may_skip {
            Node::Stmt(whole).walk(&mut |node| {
                may_skip |= node.as_opaque().is_some();
                match node {
                    Node::Stmt(it) => may_skip |= matches!(it.kind, StmtKind::Continue),
                    Node::Expr(it) => writes.extend(it.written_place().and_then(Expr::as_var)),
                }
                true
            });
            writes.extend(declared_in(Node::Stmt(whole)));
        }
        let mut induction = |stmt: &'p Stmt| {
            let StmtKind::Expr(update) = &stmt.kind else { return None };
            let var = update.written_place()?.as_var()?;
            let is_signed = matches!(self.program[var].ty, Type::Int(int) if !self.wraps(int));
            let is_only_write = writes.iter().filter(|it| **it == var).count() == 1;
            (is_signed && is_only_write && self.is_register(var)).then_some(())?;
            let by = self.steady_step(update, &self.program[var].ty, &writes)?;
            Some((var, self.read_register(var), by))
        };
        body.as_list().iter().filter(|_| !may_skip).filter_map(&mut induction).collect()
    }

    fn steady_step(&mut self, update: &'p Expr, ty: &Type, changed: &[VarId]) -> Option<Poly> {
        if let ExprKind::Step { by, .. } = update.kind {
            return Some(Poly::constant(by.into()));
        }
        let ExprKind::Update { op: op @ (BinaryOp::Add | BinaryOp::Sub), value, .. } = &update.kind
        else {
            return None;
        };
        let is_steady = match value.without_implicit_casts().as_var() {
            Some(var) => !changed.contains(&var) && self.is_register(var),
            None => self.program.constant_int(value).is_some(),
        };
        let by = (is_steady && value.ty == *ty).then(|| self.poly_of(value))??;
        Some(if *op == BinaryOp::Sub { -&by } else { by })
    }

    fn step_of(&mut self, form: &Canonical<'p>) -> Poly {
        let size =
            form.step.map_or(Poly::constant(1), |step| self.int(step.without_implicit_casts()));
        let size = self.as_long(&size, Evidence::ProofOrTest);
        if form.subtracts { -&size } else { size }
    }

    fn uncounted_loop(&mut self, stmt: &'p Stmt, parts: &[Node<'p>]) {
        self.run_loop(stmt, (None, Counting::Uncounted), |this, _| {
            for part in parts {
                if this.frame.jumps.continued {
                    this.forget(&assigned_in(Node::Stmt(stmt)));
                }
                match *part {
                    Node::Stmt(body) => this.stmt(body),
                    Node::Expr(expr) => drop(this.value(expr)),
                }
            }
        });
    }

    fn run_loop(
        &mut self,
        stmt: &'p Stmt,
        (trips, counting): (Option<Poly>, Counting),
        body: impl FnOnce(&mut Self, LoopId),
    ) {
        let id = LoopId(self.trace.loops.len() as u32);
        let (accesses, calls) = (self.trace.accesses.len(), self.trace.calls.len());
        let fresh = self.trace.unknowns.len() as u32;
        let (outer, counts) = (self.loops.last().copied(), trips.is_some());
        let known = self.known.len();
        let has_trips = trips.iter().filter(|trips| trips.as_constant().is_none());
        self.known.extend(has_trips.map(|trips| trips + -1));
        self.trace.loops.push(Loop {
            stmt,
            trips,
            counting,
            completes: false,
            outer,
            unknowns: fresh..fresh,
        });
        let mut assigned = assigned_in(Node::Stmt(stmt));
        assigned.extend(
            crate::analysis::effects::declared_in(Node::Stmt(stmt))
                .intersection(&self.env.keys().copied().collect()),
        );
        let had_left = std::mem::take(&mut self.frame.jumps.left);
        self.guards += u32::from(had_left);
        self.forget(&assigned);
        self.loops.push(id);
        let broke = self.breakable(stmt, true, |this| body(this, id));
        self.loops.pop();
        self.known.truncate(known);
        self.guards -= u32::from(had_left);
        let completes = counts && !broke && !self.frame.jumps.left;
        self.frame.jumps.left |= had_left;
        let is_cut_short = !completes || self.may_have_stopped;
        if is_cut_short || self.trace.may_end {
            for each in &mut self.trace.accesses[accesses..] {
                each.context.sure = false;
                each.context.sure_in_branch &= !is_cut_short;
            }
            self.trace.calls[calls..].iter_mut().for_each(|each| each.context.sure = false);
        }
        let unknowns = fresh..self.trace.unknowns.len() as u32;
        let entry = &mut self.trace.loops[id.0 as usize];
        (entry.completes, entry.unknowns) = (completes, unknowns);
        self.forget(&assigned);
    }
}

fn is_jump(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return(_))
}
