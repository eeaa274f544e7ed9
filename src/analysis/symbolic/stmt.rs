//! Evaluates statements.

use super::{Comparison, Evaluator, Gap, Loop, LoopId, Value};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::sema::ir::{
    BinaryOp, Construct, Expr, ExprKind, For, Label, LeafKind, Node, Stmt, StmtKind, Type, VarId,
};

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn stmt(&mut self, stmt: &'p Stmt) {
        let start = self.trace.accesses.len();
        self.run(stmt);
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
            StmtKind::Block(stmts) => stmts.iter().for_each(|each| self.stmt(each)),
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
        match &test.without_implicit_casts().kind {
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b)
                if outcome == (*op == BinaryOp::And) =>
            {
                Some([self.comparisons(a, outcome)?, self.comparisons(b, outcome)?].concat())
            }
            ExprKind::Binary(relation, a, b) if relation.is_comparison() => {
                let difference = &self.poly_of(a)? - &self.poly_of(b)?;
                let is_signed = matches!(a.ty, Type::Int(int) if int.signed);
                Some(vec![Comparison { difference, relation: *relation, outcome, is_signed }])
            }
            _ => None,
        }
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
                    move |this: &mut Self| {
                        let (at, leads_here) =
                            (this.trace.branches.len() - 1, this.comparisons(test, outcome));
                        this.trace.branches[at] = leads_here;
                        run(this, code);
                    }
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
            self.guarded(|this| this.stmt(body));
            self.forget(&assigned);
        }
        self.in_exclusion = was_exclusive;
    }

    fn for_stmt(&mut self, stmt: &'p Stmt, header: &'p For) {
        let assigned = assigned_in(Node::Stmt(&header.body));
        match Canonical::of(stmt) {
            Some(form) if self.counts(&form, &assigned) => self.counted_loop(stmt, &form),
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
            && !form.body.holds_named_label()
            && !limits.map(Node::Expr).any(|limit| limit.any_expr(changes))
    }

    fn counted_loop(&mut self, stmt: &'p Stmt, form: &Canonical<'p>) {
        let first = self.value(form.first);
        let fresh = self.trace.unknowns.len() as u32;
        let bound = self.value(form.bound);
        let step = self.step_of(form);
        // A limit that is unknown may also be another one at each test.
        let is_new = |atom: &Atom| matches!(atom, Atom::Unknown(id) if *id >= fresh);
        let trips =
            self.trips(form, &first, &bound, &step).filter(|trips| !trips.mentions(&is_new));
        let is_steady = !step.mentions(&is_new);
        let linear = self.linear_starts();
        self.run_loop(stmt, trips, |this, id| {
            let done = Poly::atom(Atom::Counter(id));
            let moved = if is_steady { &step * &done } else { this.trace.unknown(None) };
            for (var, start, by) in [(form.var, first, moved)]
                .into_iter()
                .chain(linear.into_iter().map(|(var, start, by)| (var, start, &by * &done)))
            {
                let value = this.advance(start, &by, &this.program[var].ty);
                this.write_register(var, value);
            }
            this.stmt(form.body);
        });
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

    fn step_of(&mut self, form: &Canonical<'p>) -> Poly {
        let size =
            form.step.map_or(Poly::constant(1), |step| self.int(step.without_implicit_casts()));
        if form.subtracts { -&size } else { size }
    }

    fn trips(
        &mut self,
        form: &Canonical<'p>,
        first: &Value,
        bound: &Value,
        step: &Poly,
    ) -> Option<Poly> {
        let ty = &self.program[form.var].ty;
        let distance = match (bound, first) {
            (Value::Int(bound), Value::Int(first)) => bound - first,
            _ => self.pointer_difference(bound, first, ty)?,
        };
        // `u >= 0` never fails, and a narrow counter may wrap before it reaches its bound.
        let never_ends =
            matches!(ty, Type::Int(int) if !int.signed) && form.relation == BinaryOp::Ge;
        let never_ends = never_ends && matches!(bound, Value::Int(bound) if bound.is_zero());
        let (distance, stride) =
            if form.ascends() { (distance, step.clone()) } else { (-&distance, -step) };
        if never_ends || stride.as_constant().is_some_and(|stride| stride <= 0) {
            return None;
        }
        let reach = &(&distance + &stride) + (i128::from(form.includes_bound()) - 1);
        Some(Poly::op(Op::C(BinaryOp::Div), reach, stride))
    }

    fn uncounted_loop(&mut self, stmt: &'p Stmt, parts: &[Node<'p>]) {
        self.run_loop(stmt, None, |this, _| {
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
        trips: Option<Poly>,
        body: impl FnOnce(&mut Self, LoopId),
    ) {
        let id = LoopId(self.trace.loops.len() as u32);
        let (accesses, calls) = (self.trace.accesses.len(), self.trace.calls.len());
        let fresh = self.trace.unknowns.len() as u32;
        let (outer, counts) = (self.loops.last().copied(), trips.is_some());
        self.trace.loops.push(Loop {
            stmt,
            trips,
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
