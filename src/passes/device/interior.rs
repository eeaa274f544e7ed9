//! Splits the index set of a stencil: tiles that lie away from the edges run without the tests, clamps
//! and remainders that only matter there, also in callees. Their loads can then be shared.
//!
//! The whole tile's code is walked with each integer as a polynomial in the counters. A comparison of
//! a position with a size is given the outcome that it has in the interior, and what that takes of the
//! tile joins the test for a whole tile. So a wrong guess costs only time.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::split::Split;
use super::{Kernel, Term};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::idioms::{holds, same};
use crate::analysis::poly::{Atom, Poly};
use crate::ir::{
    BinaryOp, Builder, Declared, Expr, ExprKind, Init, IntType, Node, NodeMut, Stmt, StmtKind,
    Type, UnaryOp, VarId,
};

/// A constant counts as an edge if it is this close to one.
const WIDEST_MARGIN: i128 = 32;
const DEEPEST_CALL: usize = 4;

/// What a number is to a position in the interior, which lies below each size and above each margin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Size,
    Margin,
}

pub struct Setting<'a> {
    /// The counters that stay the same in a tile, besides its corner.
    pub counters: &'a [VarId],
    /// The constant lengths among those of the spread loops.
    pub lengths: &'a [i128],
    /// What stands for an expression that has one value in the whole kernel.
    pub fixed: &'a dyn Fn(&Expr) -> Option<Atom>,
    pub extent_of: &'a dyn Fn(&Atom) -> Option<Extent>,
    /// Whether only assignments to its name change a variable.
    pub is_register: &'a dyn Fn(VarId) -> bool,
}

/// The tile has its tail apart. Signed arithmetic must not be allowed to wrap.
pub fn interior<'p>(kernel: &mut Kernel<'p>, tile: &Split<'p>, setting: &Setting) {
    let mut fork = kernel.find(tile.fork);
    let StmtKind::If { test, then, .. } = &mut fork.kind else { return };
    let corner = Vec::from_iter(tile.corner.expr.as_var());
    let tests = drop_edges(kernel, then, (&corner, &[tile.cell]), setting).into_iter();
    *test = tests.fold(kernel.term(test), |all, it| all.op(BinaryOp::And, it)).expr;
    kernel.replace(tile.fork, |_| fork.clone());
    kernel.record("interior");
}

/// The same for the `code` of a tile with these corners and counters of cells. Returns the tests for it.
pub(super) fn drop_edges<'p>(
    kernel: &Kernel<'p>,
    code: &mut Stmt,
    (corners, cells): (&[VarId], &[VarId]),
    setting: &Setting,
) -> Vec<Term<'p>> {
    let positions = [setting.counters, corners].concat();
    let mut walker = Walker {
        build: kernel.build,
        setting,
        values: positions
            .iter()
            .map(|var| (*var, Value::of(Atom::Var(*var), &kernel.build.program[*var].ty)))
            .collect(),
        spellings: positions.iter().map(|var| (Atom::Var(*var), kernel.build.var(*var))).collect(),
        positions,
        ranges: Vec::new(),
        needs: Vec::new(),
        depth: 0,
        cells,
        offsets: Vec::new(),
        folds: 0,
    };
    walker.stmt(code);
    walker.needs.iter().map(|need| walker.spell(kernel, need).op(BinaryOp::Ge, 0)).collect()
}

/// Compiles a whole tile once for each of the `values` that a size may have, such as a window's radius.
/// `stands_for` tells the expressions that name it, which must not change and need not be equal.
pub fn specialise<'p>(
    kernel: &mut Kernel<'p>,
    tile: &Split<'p>,
    stands_for: &dyn Fn(&Expr) -> bool,
    values: &[i128],
) {
    let (build, mut fork) = (kernel.build, kernel.find(tile.fork));
    let StmtKind::If { test, then, .. } = &mut fork.kind else { return };
    let mut sizes = Vec::<Expr>::new();
    Node::Stmt(then).each_expr(|expr| {
        let is_new = stands_for(expr) && !sizes.iter().any(|it| same(it, expr));
        sizes.extend(is_new.then(|| expr.clone()));
    });
    let Some((size, others)) = sizes.split_first() else { return };
    let size = kernel.term(size);
    let is_known =
        values.iter().map(|it| size.op(BinaryOp::Eq, *it)).reduce(|a, b| a.op(BinaryOp::Or, b));
    let tests =
        is_known.into_iter().chain(others.iter().map(|it| size.op(BinaryOp::Eq, kernel.term(it))));
    *test = tests.fold(kernel.term(test), |all, it| all.op(BinaryOp::And, it)).expr;
    let copy_for = |value: &i128| {
        let mut copy = (**then).clone();
        copy.edit_exprs(|expr| {
            if stands_for(expr) {
                *expr = build.cast(build.int(*value), &expr.ty);
            }
        });
        size.op(BinaryOp::Eq, *value).guard(vec![copy])
    };
    **then = build.block(values.iter().map(copy_for).collect());
    kernel.replace(tile.fork, |_| fork.clone());
    kernel.record("specialise");
}

/// An integer's exact value, as long as none of `needs` is negative.
#[derive(Clone, Default)]
struct Value {
    poly: Poly,
    needs: Vec<Poly>,
}

impl Value {
    /// One of 64 bits must be so small that the tile's test cannot overflow.
    fn of(atom: Atom, ty: &Type) -> Value {
        let (poly, is_wide) = (Poly::atom(atom), matches!(ty, Type::Int(int) if int.bytes == 8));
        Value {
            needs: if is_wide { vec![poly.clone(), &-&poly + (1 << 40)] } else { Vec::new() },
            poly,
        }
    }

    fn constant(value: i128) -> Value {
        Value { poly: Poly::constant(value), needs: Vec::new() }
    }

    fn joined(poly: Poly, parts: [&Value; 2]) -> Value {
        Value { poly, needs: parts.iter().flat_map(|it| &it.needs).unique().cloned().collect() }
    }

    /// After a conversion to this type, or arithmetic that wraps in it.
    fn fitted(mut self, int: IntType) -> Value {
        let count = 1i128 << (8 * int.bytes);
        let low = if int.signed { -count / 2 } else { 0 };
        self.needs.extend((int != IntType::LONG).then(|| &self.poly + -low));
        self.needs.extend((int.bytes < 8).then(|| &-&self.poly + (low + count - 1)));
        self
    }
}

/// How a statement ends.
enum Flow {
    Next,
    Returns(Option<Value>),
    Unknown,
}

struct Walker<'a, 'p> {
    build: Builder<'p>,
    setting: &'a Setting<'a>,
    positions: Vec<VarId>,
    values: FxHashMap<VarId, Value>,
    spellings: FxHashMap<Atom, Expr>,
    /// The counters of the open loops, outermost first, with their least and greatest values.
    ranges: Vec<(Atom, [Poly; 2])>,
    /// None of these may be negative. They name only what the tile's own test can.
    needs: Vec<Poly>,
    depth: usize,
    cells: &'a [VarId],
    /// The counters of the loops but those over cells.
    offsets: Vec<Atom>,
    /// How many expressions have been replaced.
    folds: usize,
}

impl<'p> Walker<'_, 'p> {
    fn stmt(&mut self, stmt: &mut Stmt) -> Flow {
        let is_opaque = stmt.holds_label() && !matches!(stmt.kind, StmtKind::Block(_));
        match &mut stmt.kind {
            StmtKind::Block(stmts) => stmts.iter_mut().fold(Flow::Next, |flow, it| {
                let next = self.stmt(it);
                if matches!(flow, Flow::Next) { next } else { flow }
            }),
            StmtKind::Decl(vars) => {
                for Declared { var, init } in vars {
                    init.iter().for_each(|it| it.each_value(&mut |it| self.forget(Node::Expr(it))));
                    let value =
                        if let Some(Init::Value(it)) = init { self.whole(it) } else { None };
                    self.set(*var, value);
                }
                Flow::Next
            }
            StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. })
                if target.as_var().is_some() =>
            {
                let value = self.whole(value);
                target.as_var().into_iter().for_each(|var| self.set(var, value.clone()));
                Flow::Next
            }
            StmtKind::Expr(expr) => {
                self.whole(expr);
                Flow::Next
            }
            StmtKind::Return(value) => Flow::Returns(value.as_mut().and_then(|it| self.whole(it))),
            StmtKind::If { test, then, otherwise } if !is_opaque => {
                match self.whole(test).and_then(|it| self.truth(&it)) {
                    Some(true) => self.stmt(then),
                    Some(false) => otherwise.as_mut().map_or(Flow::Next, |it| self.stmt(it)),
                    None => self.perhaps(stmt),
                }
            }
            StmtKind::For(_) if !is_opaque => {
                let (open, range) = (self.ranges.len(), self.range_of(stmt));
                if let Some((var, ends)) = range {
                    let counter = self.between(ends);
                    self.offsets.extend(
                        counter.poly.as_atom().filter(|_| !self.cells.contains(&var)).cloned(),
                    );
                    self.set(var, Some(counter));
                }
                stmt.loop_body_mut().map(|body| self.stmt(body));
                self.ranges.truncate(open);
                self.passed(stmt)
            }
            StmtKind::Empty => Flow::Next,
            StmtKind::If { .. }
            | StmtKind::For(_)
            | StmtKind::While { .. }
            | StmtKind::DoWhile { .. }
            | StmtKind::Switch { .. }
            | StmtKind::Labelled(..)
            | StmtKind::Goto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Omp(_)
            | StmtKind::Extents(..)
            | StmtKind::Opaque(_) => self.passed(stmt),
        }
    }

    /// A branch whose outcome is open.
    fn perhaps(&mut self, branch: &mut Stmt) -> Flow {
        let before = self.values.clone();
        branch.each_child_mut(&mut |child| {
            if let NodeMut::Stmt(arm) = child {
                self.stmt(arm);
                self.values.clone_from(&before);
            }
        });
        self.passed(branch)
    }

    fn passed(&mut self, stmt: &Stmt) -> Flow {
        self.forget(Node::Stmt(stmt));
        let returns = |it: &Stmt| matches!(it.kind, StmtKind::Return(_));
        if super::super::shape::any_stmt(stmt, returns) { Flow::Unknown } else { Flow::Next }
    }

    fn forget(&mut self, code: Node) {
        (&assigned_in(code) | &declared_in(code)).iter().for_each(|var| self.set(*var, None));
    }

    fn set(&mut self, var: VarId, value: Option<Value>) {
        match value.filter(|_| (self.setting.is_register)(var)) {
            Some(value) => self.values.insert(var, value),
            None => self.values.remove(&var),
        };
    }

    /// Any value from one end to the other.
    fn between(&mut self, ends: [Value; 2]) -> Value {
        let atom = Atom::Given(self.build.program.new_node());
        let value = Value::joined(Poly::atom(atom.clone()), ends.each_ref());
        self.ranges.push((atom, ends.map(|it| it.poly)));
        value
    }

    /// Walks the header of a `for` loop. Returns its counter and that one's ends, if it goes up by one.
    fn range_of(&mut self, stmt: &mut Stmt) -> Option<(VarId, [Value; 2])> {
        let StmtKind::For(header) = &mut stmt.kind else { return None };
        self.stmt(&mut header.init);
        let first = Canonical::of(stmt).and_then(|it| self.values.get(&it.var).cloned());
        self.forget(Node::Stmt(stmt));
        let StmtKind::For(header) = &mut stmt.kind else { return None };
        self.expr(header.test.as_mut()?);
        let form = Canonical::of(stmt)?;
        let is_plain = form.step.is_none()
            && !form.subtracts
            && matches!(form.relation, BinaryOp::Lt | BinaryOp::Le)
            && form.bound.ty == self.build.program[form.var].ty
            && (matches!(form.bound.ty, Type::Int(int) if int.signed) || !form.includes_bound())
            && !assigned_in(Node::Stmt(form.body)).contains(&form.var);
        let bound = self.expr(&mut form.bound.clone());
        let last =
            bound.map(|it| Value { poly: &it.poly + -i128::from(!form.includes_bound()), ..it });
        Some((form.var, [first?, last?])).filter(|_| is_plain)
    }

    /// An expression whose own assignments are not followed.
    fn whole(&mut self, expr: &mut Expr) -> Option<Value> {
        self.forget(Node::Expr(expr));
        self.expr(expr)
    }

    /// It has a value only if it has no effect.
    fn expr(&mut self, expr: &mut Expr) -> Option<Value> {
        let program = self.build.program;
        if let Some(atom) = (self.setting.fixed)(expr) {
            self.spellings.entry(atom.clone()).or_insert_with(|| expr.clone());
            return Some(Value::of(atom, &expr.ty));
        }
        if let Some(value) = program.constant_int(expr).filter(|_| !program.is_tunable(expr)) {
            return expr.ty.is_integer().then(|| Value::constant(value));
        }
        if let ExprKind::Block(body) = &mut expr.kind {
            return self.statement_value(body).filter(|_| expr.ty.is_integer());
        }
        let mut operands = Vec::new();
        expr.each_child_mut(&mut |child| {
            operands.push(if let NodeMut::Expr(it) = child { self.expr(it) } else { None })
        });
        let value = self.operation(expr, &operands)?;
        let is_test = matches!(expr.kind, ExprKind::Binary(op, ..) if op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or));
        if let Some(outcome) = is_test.then(|| self.truth(&value)).flatten() {
            *expr = self.build.convert(self.build.int(outcome.into()), &expr.ty);
            self.folds += 1;
        }
        expr.ty.is_integer().then_some(value)
    }

    /// Of a statement expression that only names its operands, as those for `std::min` and its kin do.
    fn statement_value(&mut self, body: &mut Stmt) -> Option<Value> {
        let StmtKind::Block(stmts) = &mut body.kind else { return None };
        let (Stmt { kind: StmtKind::Expr(last), .. }, names) = stmts.split_last_mut()? else {
            return None;
        };
        names.iter().all(|it| matches!(it.kind, StmtKind::Decl(_))).then_some(())?;
        let mut are_known = true;
        for stmt in names {
            self.stmt(stmt);
            are_known &=
                declared_in(Node::Stmt(stmt)).iter().all(|var| self.values.contains_key(var));
        }
        self.whole(last).filter(|_| are_known)
    }

    fn operation(&mut self, expr: &mut Expr, operands: &[Option<Value>]) -> Option<Value> {
        if matches!(expr.kind, ExprKind::Call(..)) {
            return self.call(expr, &operands[1..]);
        }
        let fitted = |value: Value, wraps: bool| {
            let Type::Int(int) = expr.ty else { return None };
            Some(if wraps || !int.signed { value.fitted(int) } else { value })
        };
        match (&expr.kind, operands) {
            (ExprKind::Var(var), _) => self.values.get(var).cloned(),
            (ExprKind::Cast { .. }, [Some(value)]) if expr.ty == Type::Bool => {
                Some(Value::constant(self.truth(value)?.into()))
            }
            (ExprKind::Cast { value: from, .. }, [Some(value)]) => {
                match holds(&expr.ty, &from.ty) {
                    true => Some(value.clone()),
                    false => fitted(value.clone(), true),
                }
            }
            (ExprKind::Unary(UnaryOp::Negate, _), [Some(it)]) => {
                fitted(Value { poly: -&it.poly, ..it.clone() }, false)
            }
            (ExprKind::Unary(UnaryOp::Not, _), [Some(it)]) => {
                Some(Value::constant((!self.truth(it)?).into()))
            }
            (ExprKind::Conditional(..), [Some(test), then, otherwise]) => {
                if self.truth(test)? { then } else { otherwise }.clone()
            }
            (ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), ..), [Some(a), b]) => {
                let a = self.truth(a)?;
                let all = if a == (*op == BinaryOp::Or) { a } else { self.truth(b.as_ref()?)? };
                Some(Value::constant(all.into()))
            }
            (ExprKind::Binary(BinaryOp::Rem, dividend, divisor), [Some(a), Some(b)]) => {
                let (value, times) = self.remainder(a, b)?;
                let term = |it: &Expr| Term { build: self.build, expr: it.clone() };
                let whole = (times != 0).then(|| term(divisor) * times);
                *expr = whole.into_iter().fold(term(dividend), |a, b| a - b).expr;
                self.folds += 1;
                Some(value)
            }
            (ExprKind::Binary(op, ..), [Some(a), Some(b)]) if op.is_comparison() => {
                Some(Value::constant(self.compare(*op, a, b)?.into()))
            }
            (ExprKind::Binary(op, ..), [Some(a), Some(b)]) => {
                fitted(Value::joined(arithmetic(*op, &a.poly, &b.poly)?, [a, b]), false)
            }
            _ => None,
        }
    }

    /// Calls a copy of the callee if that could lose a test.
    fn call(&mut self, call: &mut Expr, args: &[Option<Value>]) -> Option<Value> {
        let (program, (function, _)) = (self.build.program, call.as_call()?);
        let mut definition = program[function].definition.clone()?;
        let is_open = self.depth < DEEPEST_CALL && !definition.body.holds_named_label();
        (is_open && definition.params.len() == args.len() && args.iter().any(Option::is_some))
            .then_some(())?;
        let (before, outer) = (self.folds, std::mem::take(&mut self.values));
        definition.params.iter().zip(args).for_each(|(var, it)| self.set(*var, it.clone()));
        self.depth += 1;
        let flow = self.stmt(&mut definition.body);
        (self.depth, self.values) = (self.depth - 1, outer);
        let has_effect = !crate::analysis::effects::only_reads(program, call);
        if self.folds > before {
            super::super::callees::redirect(call, program.add_variant(function, definition));
        }
        if let Flow::Returns(value) = flow { value.filter(|_| !has_effect) } else { None }
    }

    fn truth(&mut self, value: &Value) -> Option<bool> {
        let truth = value.poly.as_constant()? != 0;
        self.require(&value.needs).then_some(truth)
    }

    fn compare(&mut self, relation: BinaryOp, a: &Value, b: &Value) -> Option<bool> {
        let Value { poly: difference, mut needs } = Value::joined(&a.poly - &b.poly, [a, b]);
        let sign = self.slope(&difference)?;
        let (own, other, relation) =
            if sign > 0 { (a, b, relation) } else { (b, a, relation.mirrored()) };
        let (room, is_below) =
            (&other.poly - &own.poly, self.extent(&own.poly, &other.poly)? == Extent::Size);
        let [far, near] =
            if is_below { [-1, 0] } else { [1, 0] }.map(|it| relation.on_integers(it, 0));
        needs.push(&(if is_below { room } else { -&room }) + -i128::from(far != near));
        self.require(&needs).then_some(far? != 0)
    }

    /// What `other` is to a position. `None` if it may well lie in the middle, as an obstacle does.
    fn extent(&self, position: &Poly, other: &Poly) -> Option<Extent> {
        let is_parameter = |it: &&Atom| self.spellings.contains_key(it);
        let added = other.terms().filter(|it| it.1 > 0).flat_map(|it| it.0).filter(is_parameter);
        let extents = added.map(self.setting.extent_of).collect_vec();
        if extents.contains(&Some(Extent::Size)) {
            return Some(Extent::Size);
        }
        if extents.contains(&None) {
            return position.atoms().any(|it| self.offsets.contains(it)).then_some(Extent::Size);
        }
        let at = (other - position).constant_term();
        let is_end = |length: &i128| at > length / 2 && at >= length - WIDEST_MARGIN;
        let margin = (at <= WIDEST_MARGIN).then_some(Extent::Margin);
        if self.setting.lengths.iter().any(is_end) { Some(Extent::Size) } else { margin }
    }

    /// In the interior, `(i + d + n) % n` is `i + d`. Also returns how many divisors are taken off.
    fn remainder(&mut self, a: &Value, b: &Value) -> Option<(Value, i128)> {
        let times = match b.poly.as_constant() {
            Some(size) => {
                (size > WIDEST_MARGIN).then(|| (a.poly.constant_term() + size / 2) / size)?
            }
            None => a.poly.long_division(&b.poly).0.as_constant()?,
        };
        let Value { poly, mut needs } = Value::joined(&a.poly - &(&b.poly * times), [a, b]);
        needs.extend([poly.clone(), &(&b.poly - &poly) + -1]);
        let is_size = self.extent(&poly, &b.poly) == Some(Extent::Size);
        (is_size
            && (0..=2).contains(&times)
            && self.slope(&poly) == Some(1)
            && self.require(&needs))
        .then(|| (Value { poly, needs: Vec::new() }, times))
    }

    /// By how much it moves with the one position that it names.
    fn slope(&self, poly: &Poly) -> Option<i128> {
        let atoms = self.positions.iter().map(|var| Atom::Var(*var));
        let named = atoms.filter(|atom| poly.mentions(&|it| it == atom)).exactly_one().ok()?;
        poly.linear_in(&named)?.0.as_constant()
    }

    /// In any iteration of the open loops.
    fn least(&self, poly: &Poly) -> Option<Poly> {
        self.ranges.iter().rev().try_fold(poly.clone(), |poly, (atom, [low, high])| {
            let (factor, rest) = poly.linear_in(atom)?;
            let factor = factor.as_constant()?;
            Some(&rest + &(if factor > 0 { low } else { high } * factor))
        })
    }

    /// Adds to the tile's test that these hold in all iterations of the open loops, if that can be said.
    fn require(&mut self, needs: &[Poly]) -> bool {
        let at_worst = |need: &Poly| {
            let least = self.least(need)?;
            let is_small = least.terms().all(|(atoms, by)| atoms.is_empty() || by.abs() <= 64);
            let is_known = least.atoms().all(|it| self.spellings.contains_key(it));
            let can_hold = least.as_constant().is_none_or(|it| it >= 0);
            (least.degree() <= 1 && is_small && is_known && can_hold).then_some(least)
        };
        let Some(needs) = needs.iter().map(at_worst).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for need in needs.into_iter().filter(|it| it.as_constant().is_none()) {
            let excess = |other: &Poly| (&need - other).as_constant();
            if !self.needs.iter().any(|it| excess(it) >= Some(0)) {
                self.needs.retain(|it| excess(it).is_none());
                self.needs.push(need);
            }
        }
        true
    }

    fn spell(&self, kernel: &Kernel<'p>, poly: &Poly) -> Term<'p> {
        let terms = poly.terms().sorted_by_key(|(atoms, factor)| (*factor < 0, atoms.is_empty()));
        terms.fold(kernel.int(0), |sum, (atoms, factor)| {
            let atoms = atoms.iter().map(|it| kernel.term(&self.spellings[it]).cast(&Type::LONG));
            let term = atoms.fold(kernel.int(factor.abs()), |a, b| a * b);
            if factor < 0 { sum - term } else { sum + term }
        })
    }
}

fn arithmetic(op: BinaryOp, a: &Poly, b: &Poly) -> Option<Poly> {
    let is_small = |it: &Poly| it.weight() <= 16 && it.terms().all(|(_, by)| by.abs() < 1 << 40);
    (is_small(a) && is_small(b)).then_some(())?;
    if let Some((a, b)) = a.as_constant().zip(b.as_constant()) {
        return op.on_integers(a, b).map(Poly::constant);
    }
    let results = [(BinaryOp::Add, a + b), (BinaryOp::Sub, a - b), (BinaryOp::Mul, a * b)];
    results.into_iter().find(|it| it.0 == op).map(|it| it.1)
}
