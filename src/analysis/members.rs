//! Takes `sum = plus(sum, part)` and `sum = (T){sum.x + a, sum.y + b}` apart into an update of each member.

use rustc_hash::FxHashMap;

use super::effects::only_reads;
use super::idioms::{holds, same};
use crate::ir::*;

/// The new value of each member that changes, as `target.member = target.member op operand`.
/// Arguments that hold calls are first given to variables, which `before` declares.
pub fn updates(build: Builder, assignment: &Expr, before: &mut Vec<Stmt>) -> Option<Vec<Expr>> {
    let ExprKind::Assign(target, value) = &assignment.kind else { return None };
    let Type::Record(record) = target.ty else { return None };
    let program = build.program;
    let is_plain = !program[record].is_union
        && program[record].fields.iter().all(|it| it.ty.is_arithmetic() && !it.is_bit_field);
    (is_plain && only_reads(program, target) && Node::Expr(value).any_expr(|it| same(it, target)))
        .then_some(())?;
    let mut inliner = Inliner {
        build,
        record,
        target,
        before,
        values: FxHashMap::default(),
        locals: FxHashMap::default(),
    };
    let members = inliner.members(value, 0)?;
    // No analysis knows the new variables, so their addresses must all have been resolved.
    let is_new =
        |it: &Expr| it.enclosing_var().is_some_and(|var| var.0 as usize >= program.vars.len());
    let escapes = |it: &Expr| matches!(&it.kind, ExprKind::AddressOf(place) if is_new(place));
    (!members.iter().any(|it| Node::Expr(it).any_expr(escapes))).then_some(())?;
    let update = |(field, value): (usize, Expr)| {
        let place = build.member(build.copy(target), field);
        let ty = place.ty.clone();
        let value = build.convert(value, &ty);
        (!same(&place, &value))
            .then(|| build.expr(ExprKind::Assign(Box::new(place), Box::new(value)), ty))
    };
    Some(members.into_iter().enumerate().filter_map(update).collect())
}

/// Updates are recognised through implicit conversions, so one that may change its value must not be.
fn with_narrowing_shown(mut value: Expr) -> Expr {
    if let ExprKind::Cast { value: inner, written } = &mut value.kind {
        *written |= inner.ty != value.ty && !holds(&value.ty, &inner.ty);
    }
    value
}

/// Runs straight-line code on expressions.
struct Inliner<'a, 'p> {
    build: Builder<'p>,
    record: RecordId,
    target: &'a Expr,
    before: &'a mut Vec<Stmt>,
    /// What the parameters stand for.
    values: FxHashMap<VarId, Expr>,
    /// The members of the callees' structs, as far as they are set.
    locals: FxHashMap<VarId, Vec<Option<Expr>>>,
}

impl Inliner<'_, '_> {
    fn members(&mut self, value: &Expr, depth: u32) -> Option<Vec<Expr>> {
        const DEEPEST: u32 = 3;
        let count = self.build.program[self.record].fields.len();
        if let ExprKind::Compound(init) = &value.kind {
            return self.initialised(init, depth);
        }
        if let Some((callee, args)) = value.as_call() {
            return self.returned(callee, args, Some(depth + 1).filter(|it| *it <= DEEPEST)?);
        }
        if let Some(local) = value.as_var().and_then(|var| self.locals.get(&var)) {
            return local.iter().map(|it| Some(self.build.copy(it.as_ref()?))).collect();
        }
        let whole = self.substituted(value).filter(|it| it.ty == self.target.ty)?;
        Some((0..count).map(|field| self.build.member(self.build.copy(&whole), field)).collect())
    }

    fn initialised(&mut self, init: &Init, depth: u32) -> Option<Vec<Expr>> {
        let items = match init {
            Init::Value(value) => return self.members(value, depth),
            Init::List(items) => items,
        };
        let member = |field: usize| match items.iter().find(|it| it.0 == field as u64) {
            Some((_, Init::Value(value))) => self.substituted(value),
            Some((_, Init::List(_))) => None,
            None => Some(self.build.int(0)),
        };
        (0..self.build.program[self.record].fields.len()).map(member).collect()
    }

    fn returned(&mut self, callee: FunctionId, args: &[Expr], depth: u32) -> Option<Vec<Expr>> {
        let function = &self.build.program[callee];
        let definition = function.definition.as_ref().or(function.stand_in.as_ref())?;
        (definition.params.len() == args.len()).then_some(())?;
        let turns = self.build.in_argument_order(
            callee,
            args,
            definition.params.iter().zip(args).collect(),
        )?;
        let given = turns.into_iter().map(|(param, it)| Some((*param, self.argument(it, depth)?)));
        let given = given.collect::<Option<Vec<_>>>()?;
        self.locals.retain(|var, _| !definition.params.contains(var));
        self.values.extend(given);
        let (last, earlier) = definition.body.as_list().split_last()?;
        earlier.iter().try_for_each(|stmt| self.step(stmt, depth))?;
        let StmtKind::Return(Some(value)) = &last.kind else { return None };
        self.members(value, depth)
    }

    /// What the outermost call computes for an argument is kept in a variable, and so computed once.
    fn argument(&mut self, arg: &Expr, depth: u32) -> Option<Expr> {
        let code = Node::Expr(arg);
        if depth > 1 || !code.any_expr(|it| it.as_call().is_some()) {
            return self.substituted(arg);
        }
        if let ExprKind::AddressOf(temporary) = &arg.kind
            && let ExprKind::Compound(init) = &temporary.kind
            && let Init::Value(value) = &**init
        {
            let part = Box::new(self.argument(value, depth)?);
            return Some(self.build.expr(ExprKind::AddressOf(part), arg.ty.clone()));
        }
        let is_apart = !code.any_expr(|it| same(it, self.target)) && !arg.ty.is_pointer();
        let var = is_apart.then(|| self.build.temporary("part", arg.ty.clone()))?;
        self.before.push(self.build.declare(var, Some(self.build.copy(arg))));
        Some(self.build.var(var))
    }

    fn step(&mut self, stmt: &Stmt, depth: u32) -> Option<()> {
        let (build, count) = (self.build, self.build.program[self.record].fields.len());
        if let StmtKind::Decl(vars) = &stmt.kind {
            return vars.iter().try_for_each(|Declared { var, init }| {
                let declared = &build.program[*var];
                (declared.ty == self.target.ty && declared.storage.is_automatic()).then_some(())?;
                let members = match init {
                    Some(init) => self.initialised(init, depth)?.into_iter().map(Some).collect(),
                    None => vec![None; count],
                };
                self.locals.insert(*var, members);
                Some(())
            });
        }
        let StmtKind::Expr(write) = &stmt.kind else { return None };
        let place = write.written_place()?;
        let ExprKind::Member { base, record, field } = &place.kind else { return None };
        let var = base
            .as_var()
            .filter(|it| *record == self.record && build.program[*it].storage.is_automatic())?;
        let value = if let ExprKind::Update { op, value, .. } = &write.kind {
            matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul).then_some(())?;
            build.binary(*op, self.substituted(place)?, self.substituted(value)?)
        } else {
            let ExprKind::Assign(_, value) = &write.kind else { return None };
            self.substituted(value)?
        };
        if !self.locals.contains_key(&var) {
            let members = self.members(base, depth)?.into_iter().map(Some).collect();
            self.locals.insert(var, members);
        }
        self.locals.get_mut(&var)?[*field] = Some(build.convert(value, &place.ty));
        Some(())
    }

    /// `expr` in terms of the caller's variables, if it has no effect.
    fn substituted(&self, expr: &Expr) -> Option<Expr> {
        let (build, mut copy) = (self.build, self.build.copy(expr));
        let mut is_whole = only_reads(build.program, expr);
        NodeMut::Expr(&mut copy).edit_exprs(|part| {
            let local = |base: &Expr| base.as_var().and_then(|var| self.locals.get(&var));
            let new = if let ExprKind::Member { base, field, .. } = &part.kind {
                local(base).and_then(|it| it[*field].as_ref())
            } else {
                part.as_var()
                    .filter(|var| !self.locals.contains_key(var))
                    .and_then(|var| self.values.get(&var))
            };
            if let Some(new) = new {
                *part = with_narrowing_shown(build.copy(new));
            } else if let ExprKind::Deref(pointer) = &part.kind {
                *part = build.deref((**pointer).clone());
            }
        });
        is_whole &= !Node::Expr(&copy)
            .any_expr(|it| it.as_var().is_some_and(|var| self.locals.contains_key(&var)));
        is_whole.then_some(copy)
    }
}
