//! Integer expressions as polynomials and back, for rewrites that compare or make loop bounds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::shape::any_stmt;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, assigned_in, declared_in, is_pure};
use crate::analysis::idioms::same;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::*;

/// An [`Atom::Var`] is a variable's present value, and an [`Atom::Given`] an invariant expression.
pub struct Algebra<'a, 'p> {
    cx: &'a Context<'a, 'p>,
    effects: Effects,
    changing: FxHashSet<VarId>,
    known: FxHashMap<VarId, Poly>,
    invariants: Vec<Expr>,
    /// The results hold only if none of these is negative.
    needs: Vec<Poly>,
}

/// The values of a counter that moves by one, from `first` to just before `end`.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub first: Poly,
    pub end: Poly,
    pub ascends: bool,
}

impl<'a, 'p> Algebra<'a, 'p> {
    pub fn new(cx: &'a Context<'a, 'p>, code: &Stmt) -> Self {
        let node = Node::Stmt(code);
        let (effects, changing) = (Effects::of(cx.facts, &[node]), declared_in(node));
        let (known, invariants, needs) = Default::default();
        Algebra { cx, effects, changing, known, invariants, needs }
    }

    /// Calls `visit` on each statement but blocks and definitions, outer ones first, knowing what is assigned on the way there.
    pub fn walk<'s>(&mut self, stmt: &'s Stmt, visit: &mut dyn FnMut(&mut Self, &'s Stmt)) {
        if let StmtKind::Block(stmts) = &stmt.kind {
            return stmts.iter().for_each(|inner| self.walk(inner, visit));
        }
        if let Some((var, value)) = self.definition(stmt) {
            self.forget(stmt);
            let is_recursive = value.mentions(&|atom| *atom == Atom::Var(var));
            return self.known.extend((!is_recursive).then_some((var, value)));
        }
        self.forget(stmt);
        let after = self.known.clone();
        visit(self, stmt);
        let inside = self.known.clone();
        Node::Stmt(stmt).each_child(&mut |child| {
            if let Node::Stmt(inner) = child {
                self.walk(inner, visit);
                self.known = inside.clone();
            }
        });
        self.known = after;
    }

    /// Calls `visit` on each of `stmts`, knowing what those before it assign and it leaves alone.
    pub fn in_turn<'s>(&mut self, stmts: &'s [Stmt], visit: &mut dyn FnMut(&mut Self, &'s Stmt)) {
        let outer = std::mem::take(&mut self.known);
        for stmt in stmts {
            let before = self.known.clone();
            self.forget(stmt);
            visit(self, stmt);
            self.known = before;
            self.walk(stmt, &mut |_, _| {});
        }
        self.known = outer;
    }

    /// The variable that a statement sets, if that is all it does.
    pub fn definition(&mut self, stmt: &Stmt) -> Option<(VarId, Poly)> {
        let (var, value) = match stmt.as_assignment() {
            Some((var, value)) => (var, self.value(value)?),
            None => self.clamp(stmt)?,
        };
        self.is_register(var).then_some((var, value))
    }

    /// `if (x > limit) x = limit;`
    fn clamp(&mut self, stmt: &Stmt) -> Option<(VarId, Poly)> {
        let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
        let (var, value) = then.unwrapped().as_assignment()?;
        let arms = [self.value(value)?, self.known.get(&var)?.clone()];
        Some((var, self.extreme(test, arms)?))
    }

    fn forget(&mut self, stmt: &Stmt) {
        if self.known.is_empty() {
            return;
        }
        let changed = &assigned_in(Node::Stmt(stmt)) | &declared_in(Node::Stmt(stmt));
        let is_changed = |atom: &Atom| matches!(atom, Atom::Var(var) if changed.contains(var));
        self.known.retain(|var, value| !changed.contains(var) && !value.mentions(&is_changed));
    }

    pub fn range(&mut self, form: &Canonical) -> Option<Range> {
        let is_plain = form.step.is_none() && form.ascends() != form.subtracts;
        (is_plain && self.is_register(form.var) && form.relation != BinaryOp::Ne).then_some(())?;
        let ty = &self.cx.program[form.var].ty;
        let is_exact = self.is_exact(ty) && (*ty == form.bound.ty || form.bound.ty == Type::LONG);
        (is_exact && (form.ascends() || *ty != Type::SIZE)).then_some(())?;
        let past = i128::from(form.includes_bound()) * if form.ascends() { 1 } else { -1 };
        let (first, end) = (self.value(form.first)?, &self.value(form.bound)? + past);
        Some(Range { first, end, ascends: form.ascends() })
    }

    pub fn value(&mut self, expr: &Expr) -> Option<Poly> {
        self.computed(expr).or_else(|| self.invariant(expr))
    }

    fn computed(&mut self, expr: &Expr) -> Option<Poly> {
        if let ExprKind::Int(value) = expr.kind {
            return Some(Poly::constant(value));
        }
        self.is_exact(&expr.ty).then_some(())?;
        if let Some(var) = expr.as_var().filter(|var| self.is_register(*var)) {
            Some(self.known.get(&var).cloned().unwrap_or(Poly::atom(Atom::Var(var))))
        } else if let ExprKind::Cast { value, .. } = &expr.kind {
            self.widened(value, &expr.ty)
        } else if let ExprKind::Binary(op, left, right) = &expr.kind {
            let (a, b) = (self.value(left)?, self.value(right)?);
            let is_signed = expr.ty != Type::SIZE;
            (*op == BinaryOp::Add)
                .then(|| &a + &b)
                .or((*op == BinaryOp::Mul).then(|| &a * &b))
                .or((*op == BinaryOp::Sub && is_signed).then(|| &a - &b))
        } else if let ExprKind::Conditional(test, then, otherwise) = &expr.kind {
            let arms = [self.value(then)?, self.value(otherwise)?];
            self.extreme(test, arms)
        } else {
            self.returned(expr)
        }
    }

    fn widened(&mut self, operand: &Expr, to: &Type) -> Option<Poly> {
        let value = self.value(operand)?;
        if crate::analysis::idioms::holds(to, &operand.ty) || value.as_constant() >= Some(0) {
            let fits = |int: i128| matches!(to, Type::Int(ty) if ty.wrap(int) == int);
            return value.as_constant().is_none_or(fits).then_some(value);
        }
        (*to == Type::SIZE && self.is_invariant(&value)).then_some(())?;
        self.needs.push(value.clone());
        Some(value)
    }

    /// The minimum or maximum that `test` chooses between two values.
    fn extreme(&mut self, test: &Expr, [then, otherwise]: [Poly; 2]) -> Option<Poly> {
        use BinaryOp::{Ge, Gt, Le, Lt};
        let ExprKind::Binary(op @ (Lt | Le | Gt | Ge), a, b) = &test.without_implicit_casts().kind
        else {
            return None;
        };
        let (compared, chosen) = (&self.value(a)? - &self.value(b)?, &then - &otherwise);
        let is_direct = compared == chosen;
        (is_direct || compared == -&chosen).then_some(())?;
        let op = if is_direct == matches!(op, Lt | Le) { Op::Min } else { Op::Max };
        Some(Poly::op(op, then, otherwise))
    }

    /// The value of a call such as `min(a, b)`.
    fn returned(&mut self, call: &Expr) -> Option<Poly> {
        let (function, args) = call.as_call()?;
        let callee = self.cx.program[function].definition.as_ref()?;
        let StmtKind::Return(Some(result)) = &callee.body.unwrapped().kind else { return None };
        let is_leaf = !Node::Expr(result).any_expr(|it| it.as_call().is_some());
        (is_leaf && args.len() == callee.params.len()).then_some(())?;
        let values = args.iter().map(|arg| self.value(arg)).collect::<Option<Vec<_>>>()?;
        let outer = self.known.clone();
        self.known.extend(callee.params.iter().copied().zip(values));
        self.changing.extend(&callee.params);
        let value = self.value(result);
        self.known = outer;
        value
    }

    /// Whether it has the same value throughout the code, and can be evaluated at will.
    pub fn is_unchanged(&self, expr: &Expr) -> bool {
        let is_loaded = |place: &Expr| {
            let addresses = |it: &Expr| matches!(&it.kind, ExprKind::AddressOf(of) | ExprKind::Member { base: of, .. } if of.id == place.id);
            place.is_in_memory() && !place.ty.is_array() && !Node::Expr(expr).any_expr(addresses)
        };
        let varies = |part: &Expr| {
            part.as_call().is_some()
                || part.as_var().is_some_and(|var| !part.ty.is_array() && !self.is_steady(var))
                || (is_loaded(part) && self.effects.may_write(self.cx.facts, part))
        };
        is_pure(self.cx.program, expr) && !Node::Expr(expr).any_expr(varies)
    }

    fn invariant(&mut self, expr: &Expr) -> Option<Poly> {
        (expr.ty.is_integer() && self.is_unchanged(expr)).then_some(())?;
        let is_alike = |it: &&Expr| it.ty == expr.ty && same(it, expr);
        let known = self.invariants.iter().find(is_alike).map(|it| it.id);
        self.invariants.extend(known.is_none().then(|| expr.clone()));
        Some(Poly::atom(Atom::Given(known.unwrap_or(expr.id))))
    }

    /// Signed arithmetic may not overflow, and no array is long enough for a `size_t` to wrap.
    fn is_exact(&self, ty: &Type) -> bool {
        let wraps = || self.cx.program.units.iter().any(|it| it.semantics.overflow_wraps);
        *ty == Type::SIZE || *ty == Type::LONG || (*ty == Type::INT && !wraps())
    }

    pub fn is_register(&self, var: VarId) -> bool {
        !self.cx.program[var].is_volatile
            && !self.effects.may_write_through_pointer(self.cx.facts, var)
            && !self.effects.assigned_in_callees.contains(&var)
    }

    pub fn is_steady(&self, var: VarId) -> bool {
        self.is_register(var)
            && !self.changing.contains(&var)
            && !self.effects.assigned.contains(&var)
    }

    pub fn is_invariant(&self, value: &Poly) -> bool {
        !value.mentions(&|atom| matches!(atom, Atom::Var(var) if !self.is_steady(*var)))
    }

    /// Notes that an invariant value must not be negative.
    pub fn need(&mut self, value: Poly) {
        self.needs.push(value);
    }

    /// Whether the `loops` can have their `ranges` computed before `code`, which may not reach them.
    /// The launch tests the divisors. A load may lose no branch that guards it.
    pub fn can_hoist(&mut self, code: &Stmt, loops: &[&Stmt], ranges: &[Range]) -> bool {
        let parts_under = |encloses: fn(&Stmt) -> bool| {
            let is_inside = |own: &Stmt| {
                any_stmt(code, |it| {
                    it.id != own.id && encloses(it) && any_stmt(it, |it| it.id == own.id)
                })
            };
            let (inside, outside): (Vec<_>, Vec<_>) =
                loops.iter().zip(ranges).partition(|(own, _)| is_inside(own));
            let has = |all: &[(_, &Range)], part: &Expr| {
                let is_part = |atom: &Atom| *atom == Atom::Given(part.id);
                all.iter().any(|(_, it)| it.first.mentions(&is_part) || it.end.mentions(&is_part))
            };
            let parts = self.invariants.iter().filter(|it| has(&inside, it) && !has(&outside, it));
            parts.cloned().collect::<Vec<_>>()
        };
        let guarded = parts_under(|it| !it.is_loop() && !matches!(it.kind, StmtKind::Block(_)));
        let unsure = parts_under(|it| !matches!(it.kind, StmtKind::Block(_)));
        let mut can = !guarded.iter().any(|it| Node::Expr(it).any_expr(Expr::is_in_memory));
        for part in &unsure {
            Node::Expr(part).each_expr(|it| can &= self.need_divisor(it).is_some());
        }
        can
    }

    fn need_divisor(&mut self, expr: &Expr) -> Option<()> {
        if let ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) = &expr.kind
            && by.ty.is_integer()
        {
            let divisor = self.value(by)?;
            self.need(&divisor + -1);
        }
        Some(())
    }

    pub fn guards(&self) -> Vec<Expr> {
        let open = self.needs.iter().filter(|it| it.as_constant() < Some(0));
        itertools::Itertools::unique(open).map(|it| self.spell(it, &Type::LONG)).collect()
    }

    /// A loop over `range`, which declares `counter`.
    pub fn count(&self, counter: VarId, range: &Range, body: Stmt) -> Stmt {
        let ty = &self.cx.program[counter].ty;
        let ends = [&range.first, &range.end].map(|end| self.spell(end, ty));
        self.cx.build.counting(counter, ends, range.ascends, body)
    }

    /// It is computed in `ty`, unless that could lose a sign or digits on the way.
    pub fn spell(&self, value: &Poly, ty: &Type) -> Expr {
        let is_wide = |atom: &Atom| self.leaf(atom).is_some_and(|it| it.ty != *ty);
        let compares = *ty == Type::SIZE && value.mentions(&|it| matches!(it, Atom::Op(..)));
        let within = if value.mentions(&is_wide) || compares { &Type::LONG } else { ty };
        self.cx.build.cast(self.sum(value, within), ty)
    }

    fn sum(&self, value: &Poly, ty: &Type) -> Expr {
        let build = self.cx.build;
        let mut terms: Vec<_> = value.terms().collect();
        terms.sort_by_key(|(atoms, factor)| (*factor < 0, std::cmp::Reverse(atoms.len())));
        let mut sum: Option<Expr> = None;
        for (atoms, factor) in terms {
            let size = if sum.is_some() { factor.abs() } else { factor };
            let factors = atoms.iter().map(|atom| self.factor(atom, ty));
            let factors = factors.chain((size != 1 || atoms.is_empty()).then(|| build.int(size)));
            let term = factors.reduce(|a, b| build.binary(BinaryOp::Mul, a, b));
            let op = if factor < 0 { BinaryOp::Sub } else { BinaryOp::Add };
            sum = sum.into_iter().chain(term).reduce(|a, b| build.binary(op, a, b));
        }
        sum.unwrap_or_else(|| build.int(0))
    }

    fn factor(&self, atom: &Atom, ty: &Type) -> Expr {
        let build = self.cx.build;
        let Atom::Op(op, a, b) = atom else {
            return build.cast(self.leaf(atom).expect("`value` makes no other atoms"), ty);
        };
        let operate = |op| build.binary(op, self.sum(a, ty), self.sum(b, ty));
        let choose = |op| build.choose(operate(op), self.sum(a, ty), self.sum(b, ty));
        match op {
            Op::C(op) => operate(*op),
            Op::Min => choose(BinaryOp::Lt),
            Op::Max | Op::Wrap(_) => choose(BinaryOp::Gt),
        }
    }

    fn leaf(&self, atom: &Atom) -> Option<Expr> {
        if let Atom::Var(var) = atom {
            return Some(self.cx.build.var(*var));
        }
        let known = self.invariants.iter().find(|it| *atom == Atom::Given(it.id))?;
        Some(self.cx.build.copy(known))
    }
}
