//! Follows a reduction's variable through code, to prove that the code only merges a value into it.
//!
//! Each number either does not depend on the variable, or is the variable's first value merged with
//! such a number. The second kind may pass through temporaries, choices, loops and callees. It may
//! decide nothing but the minimum or maximum that is being taken, and must stay out of memory.

use rustc_hash::FxHashMap;

use super::effects::only_reads;
use super::idioms::{holds, same};
use super::together::parts_ways;
use crate::ir::{
    BinaryOp, Expr, ExprKind, FunctionId, Init, Node, Program, ReductionOp, Stmt, StmtKind, Type,
    VarId,
};

const DEEPEST_CALL: usize = 4;

/// The proof that `code` turns `var` into `var op x`, for some `x` that does not depend on it.
pub struct OnlyMerges {
    /// The other variables that may be left with something of `var`.
    pub temporaries: Vec<VarId>,
    /// An extreme takes its operand where the two do not compare, and so forgets all before a NaN.
    pub takes_nan: bool,
}

impl OnlyMerges {
    /// `scope` holds `code`, and all other uses of its variables that may run before it.
    pub fn prove(
        program: &Program,
        [scope, code]: [&Stmt; 2],
        var: VarId,
        op: &ReductionOp,
    ) -> Option<OnlyMerges> {
        (!parts_ways(code)).then_some(())?;
        let (ty, state) = (&program[var].ty, State::from_iter([(var, Value::Merged)]));
        let (depth, at_jumps, result, takes_nan) = Default::default();
        let mut flow = Flow { program, op, ty, scope, state, depth, at_jumps, result, takes_nan };
        flow.stmt(code)?;
        (flow.state.remove(&var)? == Value::Merged).then_some(())?;
        let temporaries = flow.state.into_keys().collect();
        Some(OnlyMerges { temporaries, takes_nan: flow.takes_nan })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    Independent,
    Merged,
    /// A parameter that refers to a merged number, and is only read through.
    Reference,
    /// It depends on the path, and must not be used.
    Either,
}

impl Value {
    fn join(self, other: Value) -> Value {
        if self == other { self } else { Value::Either }
    }

    fn independent(self) -> Option<Value> {
        (self == Value::Independent).then_some(self)
    }
}

/// The variables that are not independent.
type State = FxHashMap<VarId, Value>;

struct Flow<'a> {
    program: &'a Program,
    op: &'a ReductionOp,
    /// That of the reduction's variable.
    ty: &'a Type,
    scope: &'a Stmt,
    state: State,
    depth: usize,
    /// The states at each `break` and `continue` of the innermost loop.
    at_jumps: Vec<State>,
    result: Option<Value>,
    takes_nan: bool,
}

impl<'a> Flow<'a> {
    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        match &stmt.kind {
            StmtKind::Empty => Some(()),
            StmtKind::Expr(expr) => self.discard(expr),
            StmtKind::Decl(vars) => vars.iter().try_for_each(|it| {
                let value = match &it.init {
                    Some(Init::Value(value)) => self.value(value)?,
                    Some(list) => {
                        let mut is_plain = true;
                        list.each_value(&mut |it| is_plain &= self.is_apart(Node::Expr(it)));
                        is_plain.then_some(Value::Independent)?
                    }
                    None => Value::Independent,
                };
                self.set(it.var, value)
            }),
            StmtKind::Block(stmts) => self.in_turn(stmts),
            StmtKind::If { test, then, otherwise } if self.is_apart(Node::Expr(test)) => {
                let other =
                    |this: &mut Self| otherwise.as_ref().map_or(Some(()), |it| this.stmt(it));
                self.branch(|this| this.stmt(then), other).map(drop)
            }
            StmtKind::If { test, then, otherwise } => {
                self.choosing_stmt(test, then, otherwise.as_deref())
            }
            StmtKind::For(header) => {
                self.stmt(&header.init)?;
                self.repeat(header.test.as_ref(), &header.body, header.next.as_ref())
            }
            StmtKind::While { test, body } | StmtKind::DoWhile { body, test } => {
                self.repeat(Some(test), body, None)
            }
            StmtKind::Break | StmtKind::Continue => {
                self.at_jumps.push(self.state.clone());
                Some(())
            }
            StmtKind::Return(value) => {
                let value = value.as_ref().map_or(Some(Value::Independent), |it| self.value(it))?;
                self.give(value)
            }
            StmtKind::Switch { .. }
            | StmtKind::Labelled(..)
            | StmtKind::Goto(_)
            | StmtKind::Omp(_)
            | StmtKind::Extents(..)
            | StmtKind::Opaque(_) => {
                (self.is_apart(Node::Stmt(stmt)) && !parts_ways(stmt)).then_some(())
            }
        }
    }

    fn in_turn(&mut self, stmts: &[Stmt]) -> Option<()> {
        for (at, stmt) in stmts.iter().enumerate() {
            if let StmtKind::If { test, then, otherwise: None } = &stmt.kind
                && returned(then).is_some()
                && !self.is_apart(Node::Expr(test))
            {
                return self.choosing_stmt(test, then, stmts.get(at + 1));
            }
            self.stmt(stmt)?;
        }
        Some(())
    }

    /// An `if` that sets one variable to an extreme, or returns one.
    fn choosing_stmt(&mut self, test: &Expr, then: &Stmt, otherwise: Option<&Stmt>) -> Option<()> {
        if let Some(first) = returned(then) {
            let value = self.extreme(test, first, returned(otherwise?)?)?;
            return self.give(value);
        }
        let (target, first) = assigned(then)?;
        let (other, second) = otherwise.map_or(Some((target, target)), assigned)?;
        let value = self.extreme(test, first, second).filter(|_| same(target, other))?;
        self.set(target.as_var()?, value)
    }

    fn give(&mut self, value: Value) -> Option<()> {
        self.result = Some(self.result.map_or(value, |it| it.join(value)));
        Some(())
    }

    /// The loop may end, or go on, wherever it jumps and after any number of rounds.
    fn repeat(&mut self, test: Option<&Expr>, body: &Stmt, next: Option<&Expr>) -> Option<()> {
        let outer = std::mem::take(&mut self.at_jumps);
        loop {
            let start = self.state.clone();
            test.is_none_or(|it| self.is_apart(Node::Expr(it))).then_some(())?;
            self.stmt(body)?;
            let jumps = std::mem::take(&mut self.at_jumps);
            jumps.iter().for_each(|it| self.join(it));
            let before_step = self.state.clone();
            next.map_or(Some(()), |it| self.discard(it))?;
            self.join(&before_step);
            self.join(&start);
            if self.state == start {
                self.at_jumps = outer;
                return Some(());
            }
        }
    }

    fn branch<T>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Option<T>,
        second: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, T)> {
        let before = self.state.clone();
        let a = first(self)?;
        let after_first = std::mem::replace(&mut self.state, before);
        let b = second(self)?;
        self.join(&after_first);
        Some((a, b))
    }

    fn join(&mut self, other: &State) {
        for (var, value) in &mut self.state {
            *value = other.get(var).map_or(Value::Either, |it| it.join(*value));
        }
        other.keys().for_each(|var| _ = self.state.entry(*var).or_insert(Value::Either));
    }

    fn get(&self, var: VarId) -> Value {
        self.state.get(&var).copied().unwrap_or(Value::Independent)
    }

    fn set(&mut self, var: VarId, value: Value) -> Option<()> {
        if value == Value::Independent {
            self.state.remove(&var);
            return Some(());
        }
        let declared = &self.program[var];
        let is_plain = declared.storage.is_automatic()
            && !declared.is_volatile
            && is_only_lent(self.program, self.scope, var);
        is_plain.then(|| _ = self.state.insert(var, value))
    }

    /// Whether `code` has nothing to do with the reduction, and always reaches its end.
    fn is_apart(&self, code: Node) -> bool {
        !code.any_expr(|it| {
            it.as_var().is_some_and(|var| self.state.contains_key(&var))
                || matches!(&it.kind, ExprKind::Block(body) if parts_ways(body))
                || matches!(it.kind, ExprKind::Opaque(..))
        })
    }

    /// Follows an expression whose value is not used.
    fn discard(&mut self, expr: &Expr) -> Option<()> {
        let expr = expr.without_casts();
        if let ExprKind::Binary(BinaryOp::And | BinaryOp::Or, test, effect) = &expr.kind {
            self.value(test)?.independent()?;
            self.branch(|this| this.discard(effect), |_| Some(())).map(drop)
        } else if let ExprKind::Conditional(test, then, otherwise) = &expr.kind {
            self.value(test)?.independent()?;
            self.branch(|this| this.discard(then), |this| this.discard(otherwise)).map(drop)
        } else if let ExprKind::Comma(first, second) = &expr.kind {
            self.discard(first).and_then(|()| self.discard(second))
        } else {
            self.value(expr).map(drop)
        }
    }

    /// Gives `Independent` or `Merged`, or nothing if the expression uses the variable otherwise.
    fn value(&mut self, expr: &Expr) -> Option<Value> {
        if self.is_apart(Node::Expr(expr)) {
            return Some(Value::Independent);
        }
        match &expr.kind {
            ExprKind::Var(var) => Some(self.get(*var)).filter(|it| *it == Value::Merged),
            ExprKind::Deref(pointer) => {
                (self.get(pointer.as_var()?) == Value::Reference).then_some(Value::Merged)
            }
            ExprKind::Cast { value: operand, .. } => {
                let value = self.value(operand)?;
                self.convert(value, &operand.ty, &expr.ty)
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                only_reads(self.program, b).then_some(())?;
                let operands = [self.value(a)?, self.value(b)?];
                self.combine(*op, operands)
            }
            ExprKind::Binary(op, a, b) => {
                let operands = [self.value(a)?, self.value(b)?];
                self.combine(*op, operands)
            }
            ExprKind::Assign(target, value) => {
                let value = self.value(value)?;
                self.set(target.as_var()?, value).map(|()| value)
            }
            ExprKind::Update { op, target, value, in_type } => {
                let operand = self.value(value)?;
                self.update(target, *op, operand, in_type)
            }
            ExprKind::Step { target, .. } => {
                self.update(target, BinaryOp::Add, Value::Independent, &target.ty)
            }
            ExprKind::Conditional(test, then, otherwise) if self.is_apart(Node::Expr(test)) => {
                let (a, b) = self.branch(|this| this.value(then), |this| this.value(otherwise))?;
                (a == b).then_some(a)
            }
            ExprKind::Conditional(test, then, otherwise) => self.extreme(test, then, otherwise),
            ExprKind::Comma(first, second) => self.discard(first).and_then(|()| self.value(second)),
            ExprKind::Call(..) => expr.as_call().and_then(|(callee, args)| self.call(callee, args)),
            ExprKind::Block(body) => {
                let (last, before) = body.as_list().split_last().filter(|_| !parts_ways(body))?;
                let StmtKind::Expr(result) = &last.kind else { return None };
                self.in_turn(before).and_then(|()| self.value(result))
            }
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::Named(..)
            | ExprKind::SizeOf(_)
            | ExprKind::Function(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Compound(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Unary(..)
            | ExprKind::Opaque(..) => None,
        }
    }

    fn update(&mut self, target: &Expr, op: BinaryOp, by: Value, ty: &Type) -> Option<Value> {
        let old = self.value(target)?;
        let new = self.combine(op, [self.convert(old, &target.ty, ty)?, by])?;
        let new = self.convert(new, ty, &target.ty)?;
        self.set(target.as_var()?, new).map(|()| new)
    }

    fn combine(&self, op: BinaryOp, operands: [Value; 2]) -> Option<Value> {
        use BinaryOp::{BitAnd, BitOr, Div, Mul, Sub};
        let own = operator_of(self.op);
        let is_inverse = match own {
            Some(BinaryOp::Add) => op == Sub,
            Some(Mul) => op == Div && !self.ty.is_integer(),
            Some(_) | None => false,
        };
        let is_idempotent = matches!(op, BitAnd | BitOr | BinaryOp::And | BinaryOp::Or);
        let merges = match operands.map(|it| it == Value::Merged) {
            [false, false] => return Some(Value::Independent),
            [true, false] => own == Some(op) || is_inverse,
            [false, true] => own == Some(op),
            [true, true] => own == Some(op) && is_idempotent,
        };
        merges.then_some(Value::Merged)
    }

    /// Sums and products of integers are taken modulo the variable's width, so more bits do no harm.
    fn convert(&self, value: Value, from: &Type, to: &Type) -> Option<Value> {
        let bytes = |ty: &Type| if let Type::Int(int) = ty { Some(int.bytes) } else { None };
        let keeps = if matches!(self.op, ReductionOp::And | ReductionOp::Or) {
            to.is_arithmetic()
        } else if !self.ty.is_integer() {
            holds(to, self.ty)
        } else if self.op.is_extreme() {
            holds(to, from)
        } else {
            bytes(self.ty).is_some_and(|least| bytes(to) >= Some(least))
        };
        (keeps || value == Value::Independent).then_some(value)
    }

    /// `test ? then : otherwise`, if that is the extreme of the two which the reduction takes.
    fn extreme(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Option<Value> {
        let ExprKind::Binary(relation, a, b) = &test.without_implicit_casts().kind else {
            return None;
        };
        let is_first = same(a, then) && same(b, otherwise);
        (is_first || same(b, then) && same(a, otherwise)).then_some(())?;
        let relation = if is_first { *relation } else { relation.mirrored() };
        let is_wanted = match self.op {
            ReductionOp::Min => matches!(relation, BinaryOp::Lt | BinaryOp::Le),
            ReductionOp::Max => matches!(relation, BinaryOp::Gt | BinaryOp::Ge),
            ReductionOp::Add
            | ReductionOp::Mul
            | ReductionOp::Fmin
            | ReductionOp::Fmax
            | ReductionOp::BitAnd
            | ReductionOp::BitOr
            | ReductionOp::BitXor
            | ReductionOp::And
            | ReductionOp::Or
            | ReductionOp::Declared(_) => false,
        };
        // Which of two zeros is kept must not depend on where the parts are merged.
        let is_strict = matches!(relation, BinaryOp::Lt | BinaryOp::Gt) || self.ty.is_integer();
        (is_wanted && is_strict && only_reads(self.program, test)).then_some(())?;
        let value = self.either_of([a, b])?;
        let is_kept = self.value(if is_first { b } else { a })? == value;
        self.takes_nan |= !is_kept && !self.ty.is_integer();
        self.convert(value, &a.ty, &then.ty)
    }

    fn either_of(&mut self, [a, b]: [&Expr; 2]) -> Option<Value> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        Some(if a == Value::Merged { a } else { b })
    }

    fn call(&mut self, callee: FunctionId, args: &[Expr]) -> Option<Value> {
        let function = &self.program[callee];
        let Some(definition) = &function.definition else {
            return function.is_system.then(|| self.library_call(&function.name, args))?;
        };
        (self.depth < DEEPEST_CALL && definition.params.len() == args.len()).then_some(())?;
        let (scope, depth) = (&definition.body, self.depth + 1);
        let (state, at_jumps) = Default::default();
        let mut inner = Flow { scope, depth, state, at_jumps, result: None, ..*self };
        for (param, arg) in definition.params.iter().zip(args) {
            let value = self.argument(arg)?;
            (value != Value::Reference || is_only_read(self.program, callee, *param, 0))
                .then_some(())?;
            inner.set(*param, value)?;
        }
        inner.stmt(scope)?;
        self.takes_nan |= inner.takes_nan;
        inner.result.filter(|it| *it != Value::Either)
    }

    fn argument(&mut self, arg: &Expr) -> Option<Value> {
        let is_reference = match (&arg.kind, arg.as_var()) {
            (ExprKind::AddressOf(place), _) => place.as_var().map(|it| self.get(it)),
            (_, var) => var.filter(|it| self.get(*it) == Value::Reference).map(|_| Value::Merged),
        };
        if is_reference == Some(Value::Merged) { Some(Value::Reference) } else { self.value(arg) }
    }

    fn library_call(&mut self, name: &str, args: &[Expr]) -> Option<Value> {
        match (name, self.op, args) {
            ("fma" | "fmaf", ReductionOp::Add, [a, b, sum]) => {
                self.either_of([a, b])?.independent()?;
                self.value(sum)
            }
            ("fmin" | "fminf", ReductionOp::Min, [a, b])
            | ("fmax" | "fmaxf", ReductionOp::Max, [a, b]) => self.either_of([a, b]),
            (_, _, _) => None,
        }
    }
}

/// `None` for the extremes and for declared reductions.
pub fn operator_of(op: &ReductionOp) -> Option<BinaryOp> {
    match op {
        ReductionOp::Add => Some(BinaryOp::Add),
        ReductionOp::Mul => Some(BinaryOp::Mul),
        ReductionOp::BitAnd => Some(BinaryOp::BitAnd),
        ReductionOp::BitOr => Some(BinaryOp::BitOr),
        ReductionOp::BitXor => Some(BinaryOp::BitXor),
        ReductionOp::And => Some(BinaryOp::And),
        ReductionOp::Or => Some(BinaryOp::Or),
        ReductionOp::Min
        | ReductionOp::Max
        | ReductionOp::Fmin
        | ReductionOp::Fmax
        | ReductionOp::Declared(_) => None,
    }
}

fn returned(stmt: &Stmt) -> Option<&Expr> {
    if let StmtKind::Return(value) = &stmt.unwrapped().kind { value.as_ref() } else { None }
}

fn assigned(stmt: &Stmt) -> Option<(&Expr, &Expr)> {
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &stmt.unwrapped().kind
    else {
        return None;
    };
    Some((target, value))
}

/// Whether `scope` takes the address of `var` only for calls that read through it.
fn is_only_lent(program: &Program, scope: &Stmt, var: VarId) -> bool {
    let is_address =
        |it: &Expr| matches!(&it.kind, ExprKind::AddressOf(place) if place.as_var() == Some(var));
    let (mut taken, mut lent) = (0, 0);
    Node::Stmt(scope).each_expr(|expr| {
        taken += usize::from(is_address(expr));
        lent += lendings(program, expr, &is_address, 0);
    });
    taken == lent
}

/// Whether a function only loads through a pointer parameter, or passes it to others that do.
fn is_only_read(program: &Program, function: FunctionId, param: VarId, depth: usize) -> bool {
    let Some(definition) = program[function].definition.as_ref().filter(|_| depth < DEEPEST_CALL)
    else {
        return false;
    };
    let is_param = |it: &Expr| it.as_var() == Some(param);
    let is_target = |it: &Expr| matches!(&it.kind, ExprKind::Deref(pointer) if is_param(pointer));
    let (mut uses, mut reads) = (0, 0);
    Node::Stmt(&definition.body).each_expr(|expr| {
        let is_addressed = matches!(&expr.kind, ExprKind::AddressOf(place) if is_target(place));
        let is_written = expr.written_place().is_some_and(is_target);
        uses += usize::from(is_param(expr) || is_addressed || is_written);
        reads += usize::from(is_target(expr)) + lendings(program, expr, &is_param, depth + 1);
    });
    uses == reads
}

/// How many arguments of a call pass `test`, and are only read through.
fn lendings(program: &Program, call: &Expr, test: &dyn Fn(&Expr) -> bool, depth: usize) -> usize {
    let Some((callee, args)) = call.as_call() else { return 0 };
    let params = program[callee].definition.iter().flat_map(|it| &it.params);
    params
        .zip(args)
        .filter(|(it, arg)| test(arg) && is_only_read(program, callee, **it, depth))
        .count()
}
