//! Proves coverage by following every path through an iteration, with the integers that are known.
//!
//! That serves for short loops whose ends depend on data, as in an insertion sort. Paths that agree
//! on all known values are joined, so their number stays small.

mod lifetime;
mod written;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

pub use lifetime::Lifetimes;

use crate::analysis::canonical::Canonical;
use crate::analysis::facts::Facts;
use crate::analysis::sites::shares_a_loop;
use crate::ir::{
    BinaryOp, Declared, Expr, ExprKind, Init, Node, NodeId, Stmt, StmtKind, Type, UnaryOp, VarId,
};
use lifetime::Lifetime;
use written::Written;

/// The expressions that are evaluated for one iteration.
const STEP_LIMIT: usize = 16_000;
/// Of a loop whose end is not known.
const MOST_ROUNDS: usize = 34;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Int(i128),
    /// So many bytes from a base.
    Pointer(Base, i128),
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Object(VarId),
    /// What a pointer held when the iteration began.
    Held(VarId),
    /// What this expression gave when it was last evaluated.
    Made(NodeId),
}

#[derive(Clone, Default)]
struct Path {
    vars: BTreeMap<VarId, Value>,
    written: Written,
}

type Outcomes = Vec<(Path, Value)>;

/// The paths that leave a statement, by their way out.
#[derive(Default)]
struct Exits {
    next: Vec<Path>,
    broken: Vec<Path>,
    continued: Vec<Path>,
    returned: Outcomes,
}

/// Whether each read among `places` follows a write of its bytes. The `unordered` outer loops of
/// `code` run in no order.
pub fn are_covered(
    facts: &Facts,
    code: &[Node],
    unordered: usize,
    places: &FxHashSet<NodeId>,
) -> bool {
    let mut walk = Walk::new(facts, places, STEP_LIMIT);
    let mut paths = vec![Path::default()];
    code.iter().all(|node| {
        let Node::Stmt(stmt) = node else { return false };
        let exits = walk
            .iteration(stmt, unordered)
            .and_then(|it| walk.stmt(it, std::mem::take(&mut paths)));
        exits.map(|exits| paths = exits.next).is_some()
    })
}

/// Each method gives `None` if a read may be exposed, or the code cannot be followed.
struct Walk<'a, 'p> {
    facts: &'a Facts<'p>,
    places: &'a FxHashSet<NodeId>,
    steps_left: usize,
    /// Set if a whole function is followed, and not one iteration.
    lifetime: Option<Lifetime>,
    /// Whether each expression can be passed over.
    idle: FxHashMap<NodeId, bool>,
}

impl<'a, 'p> Walk<'a, 'p> {
    fn new(facts: &'a Facts<'p>, places: &'a FxHashSet<NodeId>, steps_left: usize) -> Self {
        Walk { facts, places, steps_left, lifetime: None, idle: FxHashMap::default() }
    }

    /// Whether this one node may do what a path must know.
    fn is_of_interest(&self, expr: &Expr) -> bool {
        self.places.contains(&expr.id)
            || expr.written_place().is_some_and(|it| self.register(it).is_some())
            || matches!(expr.kind, ExprKind::Call(..) | ExprKind::Block(_) | ExprKind::Opaque(..))
    }

    /// Whether it only computes a value of a type that paths do not follow.
    fn is_idle(&mut self, expr: &Expr) -> bool {
        if !matches!(expr.ty, Type::Float(_) | Type::Record(_)) {
            return false;
        }
        let known = self.idle.get(&expr.id).copied();
        let is_idle =
            known.unwrap_or_else(|| !Node::Expr(expr).any_expr(|it| self.is_of_interest(it)));
        self.idle.insert(expr.id, is_idle);
        is_idle
    }

    fn iteration<'s>(&self, mut stmt: &'s Stmt, depth: usize) -> Option<&'s Stmt> {
        for _ in 0..depth {
            let form = Canonical::of(stmt.unwrapped())?;
            let is_plain = |it| !Node::Expr(it).any_expr(|it| self.is_of_interest(it));
            form.header_exprs().all(is_plain).then_some(())?;
            stmt = form.body;
        }
        Some(stmt)
    }

    fn stmt(&mut self, stmt: &Stmt, paths: Vec<Path>) -> Option<Exits> {
        let (paths, mut exits) = (joined(paths), Exits::default());
        match &stmt.kind {
            _ if paths.is_empty() && !stmt.holds_label() => {}
            StmtKind::Empty => exits.next = paths,
            StmtKind::Expr(expr) => exits.next = self.run(expr, paths)?,
            StmtKind::Decl(vars) => {
                exits.next = vars.iter().try_fold(paths, |paths, it| self.declare(it, paths))?
            }
            StmtKind::Block(stmts) => {
                let step = |paths, each| Some(exits.absorb(self.stmt(each, paths)?));
                exits.next = stmts.iter().try_fold(paths, step)?
            }
            StmtKind::If { test, then, otherwise } => {
                let [taken, skipped] = self.branch(test, paths)?;
                let skipped = match otherwise {
                    Some(arm) => exits.absorb(self.stmt(arm, skipped)?),
                    None => skipped,
                };
                exits.next = exits.absorb(self.stmt(then, taken)?);
                exits.next.extend(skipped);
            }
            StmtKind::For(it) => {
                if let Some(exits) = self.summarise(stmt, &paths) {
                    return Some(exits);
                }
                let paths = self.stmt(&it.init, paths)?.next;
                return self.repeat(it.test.as_ref(), &it.body, it.next.as_ref(), paths);
            }
            StmtKind::While { test, body } => return self.repeat(Some(test), body, None, paths),
            StmtKind::Break => exits.broken = paths,
            StmtKind::Continue => exits.continued = paths,
            StmtKind::Return(Some(value)) => exits.returned = self.all(value, paths)?,
            StmtKind::Return(None) => {
                exits.returned = paths.into_iter().map(|it| (it, Value::Unknown)).collect()
            }
            StmtKind::Omp(construct) if self.lifetime.is_some() => {
                exits.next = self.construct(stmt, construct, paths)?
            }
            StmtKind::Omp(construct) => {
                let depth = usize::from(shares_a_loop(construct));
                if let Some(body) = &construct.body {
                    self.stmt(self.iteration(body, depth)?, vec![Path::default()])?;
                }
                exits.next = vec![Path::default()];
            }
            StmtKind::Extents(_, body) => return self.stmt(body, paths),
            StmtKind::DoWhile { .. }
            | StmtKind::Switch { .. }
            | StmtKind::Labelled(..)
            | StmtKind::Goto(_)
            | StmtKind::Opaque(_) => return None,
        }
        Some(exits)
    }

    fn repeat(
        &mut self,
        test: Option<&Expr>,
        body: &Stmt,
        next: Option<&Expr>,
        mut paths: Vec<Path>,
    ) -> Option<Exits> {
        let (mut exits, mut seen) = (Exits::default(), BTreeSet::new());
        let mut open_rounds = 0;
        while open_rounds < MOST_ROUNDS {
            let [mut entering, leaving] = match test {
                Some(test) => self.branch(test, paths)?,
                None => [paths, Vec::new()],
            };
            if test.is_none() || !leaving.is_empty() || !exits.next.is_empty() {
                open_rounds += 1;
                entering.retain(|path| seen.insert((path.vars.clone(), path.written.clone())));
            }
            if entering.is_empty() {
                exits.next.extend(leaving);
                return Some(exits);
            }
            let round = self.stmt(body, entering)?;
            exits.next.extend(leaving.into_iter().chain(round.broken));
            exits.returned.extend(round.returned);
            paths = joined(round.next.into_iter().chain(round.continued).collect());
            if let Some(next) = next {
                paths = self.run(next, paths)?;
            }
        }
        None
    }

    fn declare(&mut self, declared: &Declared, paths: Vec<Path>) -> Option<Vec<Path>> {
        let outcomes = match &declared.init {
            _ if !self.facts.program[declared.var].storage.is_automatic() => return Some(paths),
            Some(Init::Value(value)) => self.all(value, paths)?,
            Some(list @ Init::List(_)) => self.list(list, paths)?,
            None => paths.into_iter().map(|path| (path, Value::Unknown)).collect(),
        };
        Some(outcomes.into_iter().map(|(path, value)| path.with(declared.var, value)).collect())
    }

    fn list(&mut self, list: &Init, paths: Vec<Path>) -> Option<Outcomes> {
        let mut values = Vec::new();
        list.each_value(&mut |value| values.push(value));
        self.unknown_after(values, paths)
    }

    fn unknown_after<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e Expr>,
        paths: Vec<Path>,
    ) -> Option<Outcomes> {
        let paths = operands.into_iter().try_fold(paths, |paths, it| self.run(it, paths))?;
        Some(paths.into_iter().map(|path| (path, Value::Unknown)).collect())
    }

    /// The paths on which `test` may hold, and those on which it may not.
    fn branch(&mut self, test: &Expr, paths: Vec<Path>) -> Option<[Vec<Path>; 2]> {
        let (mut held, mut failed) = (Vec::new(), Vec::new());
        for (path, value) in self.all(test, paths)? {
            match value {
                Value::Int(0) => failed.push(path),
                Value::Int(_) => held.push(path),
                Value::Pointer(..) | Value::Unknown => {
                    held.push(path.clone());
                    failed.push(path);
                }
            }
        }
        Some([held, failed])
    }

    fn run(&mut self, expr: &Expr, paths: Vec<Path>) -> Option<Vec<Path>> {
        Some(self.all(expr, paths)?.into_iter().map(|(path, _)| path).collect())
    }

    fn all(&mut self, expr: &Expr, paths: Vec<Path>) -> Option<Outcomes> {
        let mut outcomes = Vec::new();
        for path in paths {
            outcomes.append(&mut self.value(expr, path)?);
        }
        Some(outcomes)
    }

    fn then(
        &mut self,
        mut outcomes: Outcomes,
        mut step: impl FnMut(&mut Self, Path, Value) -> Option<Outcomes>,
    ) -> Option<Outcomes> {
        let (path, value) = outcomes.pop()?;
        let mut results = step(self, path, value)?;
        for (path, value) in outcomes {
            results.append(&mut step(self, path, value)?);
        }
        Some(results)
    }

    fn value(&mut self, expr: &Expr, path: Path) -> Option<Outcomes> {
        let program = self.facts.program;
        self.steps_left = self.steps_left.checked_sub(1)?;
        if self.is_idle(expr) {
            return Some(vec![(path, Value::Unknown)]);
        }
        let known = |value: Option<i128>| fitted(value, &expr.ty);
        Some(match &expr.kind {
            ExprKind::Int(_) | ExprKind::Named(..) | ExprKind::SizeOf(_) => {
                vec![(
                    path,
                    known(program.constant_int(expr).filter(|_| !program.is_tunable(expr))),
                )]
            }
            ExprKind::Float { .. } | ExprKind::String(_) | ExprKind::Function(_) => {
                vec![(path, Value::Unknown)]
            }
            ExprKind::Var(var) => {
                let value = self.load(expr, &path, Value::Pointer(Base::Object(*var), 0))?;
                vec![(path, value)]
            }
            ExprKind::Deref(_) | ExprKind::Index(..) | ExprKind::Member { .. } => {
                let addresses = self.address(expr, path)?;
                self.then(addresses, |walk, path, at| {
                    let value = walk.load(expr, &path, at)?;
                    Some(vec![(path, value)])
                })?
            }
            ExprKind::AddressOf(place) | ExprKind::Decay(place) => self.address(place, path)?,
            ExprKind::Cast { value, .. } => map(self.value(value, path)?, |it| match it {
                Value::Int(number) => known(Some(number)),
                Value::Pointer(..) if expr.ty.is_pointer() => it,
                Value::Pointer(..) | Value::Unknown => Value::Unknown,
            }),
            ExprKind::Unary(op, operand) => map(self.value(operand, path)?, |it| {
                let Value::Int(number) = it else { return Value::Unknown };
                known(Some(match op {
                    UnaryOp::Negate => -number,
                    UnaryOp::Not => (number == 0).into(),
                    UnaryOp::Complement => !number,
                }))
            }),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let [held, failed] = self.branch(a, vec![path])?;
                let is_or = *op == BinaryOp::Or;
                let (ended, open) = if is_or { (held, failed) } else { (failed, held) };
                let [held, failed] = self.branch(b, open)?;
                let ends = [(ended, is_or), (held, true), (failed, false)].into_iter();
                ends.flat_map(|(paths, it)| {
                    paths.into_iter().map(move |path| (path, Value::Int(it.into())))
                })
                .collect()
            }
            ExprKind::Binary(op, a, b) => self.binary(expr, *op, a, b, path)?,
            ExprKind::Assign(..) | ExprKind::Update { .. } | ExprKind::Step { .. } => {
                self.assign(expr, path)?
            }
            ExprKind::Conditional(test, then, otherwise) => {
                let [held, failed] = self.branch(test, vec![path])?;
                [self.all(then, held)?, self.all(otherwise, failed)?].concat()
            }
            ExprKind::Comma(first, second) => {
                let paths = self.run(first, vec![path])?;
                self.all(second, paths)?
            }
            ExprKind::Call(..) => self.call(expr, path)?,
            ExprKind::Compound(list) => self.list(list, vec![path])?,
            ExprKind::Block(_) | ExprKind::Opaque(..) => return None,
        })
    }

    fn binary(
        &mut self,
        whole: &Expr,
        op: BinaryOp,
        a: &Expr,
        b: &Expr,
        path: Path,
    ) -> Option<Outcomes> {
        let lefts = self.value(a, path)?;
        self.then(lefts, |walk, path, left| {
            let rights = walk.value(b, path)?;
            walk.then(rights, |walk, mut path, right| {
                let value = walk.combine(whole.id, &a.ty, op, [left, right], &mut path);
                let is_difference = a.ty.is_pointer() && b.ty.is_pointer();
                Some(vec![(path, if is_difference { Value::Unknown } else { value })])
            })
        })
    }

    /// `ty` is that of the left operand.
    fn combine(
        &self,
        id: NodeId,
        ty: &Type,
        op: BinaryOp,
        operands: [Value; 2],
        path: &mut Path,
    ) -> Value {
        let step = ty.element().and_then(|element| self.bytes(element));
        match (operands, step) {
            ([Value::Int(a), Value::Int(b)], _) => fitted(op.on_integers(a, b), ty),
            ([Value::Pointer(base, at), Value::Int(count)], Some(step)) if !op.is_comparison() => {
                Value::Pointer(base, at + step * if op == BinaryOp::Sub { -count } else { count })
            }
            _ if ty.is_pointer() && !op.is_comparison() => path.make_base(id),
            _ => Value::Unknown,
        }
    }

    fn address(&mut self, place: &Expr, path: Path) -> Option<Outcomes> {
        if let ExprKind::Index(pointer, index) = &place.kind {
            self.binary(place, BinaryOp::Add, pointer, index, path)
        } else if let ExprKind::Deref(pointer) = &place.kind {
            self.value(pointer, path)
        } else if let ExprKind::Member { base, record, field } = &place.kind {
            let field = &self.facts.program[*record].fields[*field];
            Some(map(self.address(base, path)?, |it| match it {
                Value::Pointer(base, at) if !field.is_bit_field => {
                    Value::Pointer(base, at + i128::from(field.offset))
                }
                Value::Pointer(..) | Value::Int(_) | Value::Unknown => Value::Unknown,
            }))
        } else if let Some(var) = place.as_var() {
            Some(vec![(path, Value::Pointer(Base::Object(var), 0))])
        } else {
            Some(map(self.value(place, path)?, |_| Value::Unknown))
        }
    }

    fn load(&mut self, place: &Expr, path: &Path, at: Value) -> Option<Value> {
        if self.places.contains(&place.id) {
            let (base, bytes) = self.cells(place, at)?;
            path.written.holds(base, bytes).then_some(())?;
        }
        let Some(var) = self.register(place) else {
            let fixed = self.lifetime.as_mut().and_then(|it| it.fixed_value(self.facts, place));
            return Some(fitted(fixed, &place.ty));
        };
        let first =
            if place.ty.is_pointer() { Value::Pointer(Base::Held(var), 0) } else { Value::Unknown };
        Some(path.vars.get(&var).copied().unwrap_or(first))
    }

    fn assign(&mut self, expr: &Expr, path: Path) -> Option<Outcomes> {
        let target = expr.written_place()?;
        let operands =
            if let ExprKind::Assign(_, value) | ExprKind::Update { value, .. } = &expr.kind {
                self.value(value, path)?
            } else {
                vec![(path, Value::Int(1))]
            };
        self.then(operands, |walk, path, operand| {
            let addresses = walk.address(target, path)?;
            walk.then(addresses, |walk, path, at| Some(vec![walk.store(expr, operand, at, path)?]))
        })
    }

    fn store(
        &mut self,
        expr: &Expr,
        operand: Value,
        at: Value,
        mut path: Path,
    ) -> Option<(Path, Value)> {
        let target = expr.written_place()?;
        let (op, gives_old) = if let ExprKind::Step { by, postfix, .. } = expr.kind {
            (Some(if by > 0 { BinaryOp::Add } else { BinaryOp::Sub }), postfix)
        } else {
            (if let ExprKind::Update { op, .. } = expr.kind { Some(op) } else { None }, false)
        };
        let old = op.map_or(Some(Value::Unknown), |_| self.load(target, &path, at))?;
        let new = op
            .map_or(operand, |op| self.combine(expr.id, &target.ty, op, [old, operand], &mut path));
        if self.places.contains(&target.id)
            && let Some((base, bytes)) = self.cells(target, at)
        {
            path.written.add(base, bytes);
        }
        path.vars.extend(self.register(target).map(|var| (var, new)));
        Some((path, if gives_old { old } else { new }))
    }

    fn call(&mut self, call: &Expr, path: Path) -> Option<Outcomes> {
        let is_apart = self.lifetime.as_ref().is_some_and(|it| it.is_apart(self.facts, call));
        if !is_apart {
            return self.enter(call, path);
        }
        let entered = call.ty.is_integer().then(|| self.enter(call, path.clone())).flatten();
        entered.or_else(|| self.unknown_after(call.as_call()?.1, vec![path]))
    }

    fn enter(&mut self, call: &Expr, path: Path) -> Option<Outcomes> {
        let (callee, args) = call.as_call()?;
        let Some(definition) = &self.facts.program[callee].definition else {
            args.iter().all(|arg| arg.ty.is_arithmetic()).then_some(())?;
            return self.unknown_after(args, vec![path]);
        };
        // An argument's own call of the callee would set the parameters that are bound already.
        let has_call = |arg| Node::Expr(arg).any_expr(|it| it.as_call().is_some());
        (!self.facts.calls.is_recursive(callee) && !args.iter().skip(1).any(has_call))
            .then_some(())?;
        let bind = |paths, (param, arg): (&VarId, &Expr)| {
            let outcomes = self.all(arg, paths)?.into_iter();
            Some(outcomes.map(|(path, value)| path.with(*param, value)).collect())
        };
        let paths = definition.params.iter().zip(args).try_fold(vec![path], bind)?;
        let exits = self.stmt(&definition.body, paths)?;
        let ended = exits.next.into_iter().map(|path| (path, Value::Unknown));
        Some(exits.returned.into_iter().chain(ended).collect())
    }

    /// The variable that `place` is, if only its name can change it.
    fn register(&self, place: &Expr) -> Option<VarId> {
        let Facts { program, pointers, .. } = self.facts;
        let is_plain = |var: &VarId| {
            !pointers.is_address_taken(*var)
                && !program[*var].is_volatile
                && self.lifetime.as_ref().is_none_or(|it| it.follows(self.facts, *var))
        };
        place
            .as_var()
            .filter(|var| (place.ty.is_integer() || place.ty.is_pointer()) && is_plain(var))
    }

    fn bytes(&self, ty: &Type) -> Option<i128> {
        let program = self.facts.program;
        program.size_of(ty).filter(|_| !program.has_tunable_length(ty)).map(i128::from)
    }

    fn cells(&self, place: &Expr, at: Value) -> Option<(Base, Range<i128>)> {
        const LARGEST: i128 = 256;
        let Value::Pointer(base, at) = at else { return None };
        let bytes = self.bytes(&place.ty).filter(|bytes| *bytes <= LARGEST)?;
        Some((base, at..at + bytes))
    }
}

impl Path {
    fn with(mut self, var: VarId, value: Value) -> Path {
        self.vars.insert(var, value);
        self
    }

    /// What was known of the base's earlier value no longer holds.
    fn make_base(&mut self, id: NodeId) -> Value {
        let base = Base::Made(id);
        self.written.remove(base);
        for value in self
            .vars
            .values_mut()
            .filter(|it| matches!(it, Value::Pointer(other, _) if *other == base))
        {
            *value = Value::Unknown;
        }
        Value::Pointer(base, 0)
    }
}

impl Exits {
    /// Takes over the jumps out of a part, and returns the paths that go on after it.
    fn absorb(&mut self, part: Exits) -> Vec<Path> {
        self.broken.extend(part.broken);
        self.continued.extend(part.continued);
        self.returned.extend(part.returned);
        part.next
    }
}

fn joined(paths: Vec<Path>) -> Vec<Path> {
    if paths.len() < 2 {
        return paths;
    }
    let mut by_vars: BTreeMap<_, Written> = BTreeMap::new();
    for Path { vars, written } in paths {
        by_vars.entry(vars).and_modify(|known| known.intersect(&written)).or_insert(written);
    }
    by_vars.into_iter().map(|(vars, written)| Path { vars, written }).collect()
}

fn map(outcomes: Outcomes, change: impl Fn(Value) -> Value) -> Outcomes {
    outcomes.into_iter().map(|(path, value)| (path, change(value))).collect()
}

/// A number that its type holds as it is.
fn fitted(number: Option<i128>, ty: &Type) -> Value {
    let fits = |number: &i128| matches!(ty, Type::Int(int) if int.wrap(*number) == *number);
    number.filter(fits).map_or(Value::Unknown, Value::Int)
}
