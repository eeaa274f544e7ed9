//! Makes each recursive call a statement of its own: `f(x);`, `result = f(x);` or `return f(x);`.

use crate::analysis::effects::only_reads;
use crate::ir::*;
use crate::passes::callees::{any_node, body_of};
use crate::passes::{Unproven, require};

pub struct Call<'s> {
    pub callee: FunctionId,
    pub args: &'s [Expr],
    pub into: Option<&'s Expr>,
    /// Its caller returns what it gives.
    pub is_last: bool,
}

pub fn as_call<'s>(cycle: &[FunctionId], stmt: &'s Stmt) -> Option<Call<'s>> {
    let (value, into, is_last) = if let StmtKind::Return(Some(value)) = &stmt.kind {
        (value, None, true)
    } else {
        let StmtKind::Expr(expr) = &stmt.kind else { return None };
        if let ExprKind::Assign(into, value) = &expr.kind {
            (&**value, Some(&**into), false)
        } else {
            (expr, None, false)
        }
    };
    let (callee, args) = value.as_call().filter(|(callee, _)| cycle.contains(callee))?;
    Some(Call { callee, args, into, is_last })
}

/// A copy of a function's body in that form.
pub fn calls(build: Builder, function: FunctionId, cycle: &[FunctionId]) -> Result<Stmt, Unproven> {
    let program = build.program;
    let mut body = build.copy_stmt(body_of(program, function));
    crate::passes::tasks::undefer(program, &mut body, &[])?;
    name_temporaries(build, &mut body);
    let is_unfit = |node: Node| match node {
        Node::Stmt(stmt) => match &stmt.kind {
            StmtKind::Decl(vars) => {
                vars.iter().any(|it| it.init.is_some() && program[it.var].ty.is_array())
            }
            _ => stmt.as_construct().is_some_and(|it| {
                !it.clauses().all(|it| it.privatised().is_empty() && it.exprs().is_empty())
            }),
        },
        Node::Expr(expr) => {
            let is_unclear = |(callee, args): (FunctionId, &[Expr])| {
                cycle.contains(&callee)
                    && (super::params_of(program, callee).len() != args.len()
                        || build.in_argument_order(callee, args, args.iter().collect()).is_none())
            };
            // A literal would have one place for all depths.
            let is_literal_s = matches!(&expr.kind, ExprKind::Decay(it) if matches!(it.kind, ExprKind::Compound(_)));
            is_literal_s || expr.as_call().is_some_and(is_unclear)
        }
    };
    require(
        !body.holds_named_label() && !any_node(Node::Stmt(&body), &is_unfit),
        "its code cannot be moved",
    )?;
    let hoister = Hoister {
        build,
        cycle,
        is_pure: cycle.iter().all(|it| only_computes(program, *it, cycle)),
    };
    let mut outcome = Ok(());
    body.edit_stmts(|stmt| {
        if outcome.is_ok() {
            outcome = hoister.statement(stmt);
        }
    });
    if program[function].signature.result == Type::Void {
        end_with_return(cycle, &mut body);
    }
    outcome.map(|()| body)
}

/// Makes a variable of each literal whose address is taken, as that of a C++ temporary is, so that every
/// frame has its own.
fn name_temporaries(build: Builder, body: &mut Stmt) {
    let mut declarations = Vec::new();
    body.edit_exprs(|expr| {
        let ExprKind::AddressOf(literal) = &expr.kind else { return };
        if matches!(literal.kind, ExprKind::Compound(_)) && !literal.ty.is_array() {
            let var = build.temporary("object", literal.ty.clone());
            let place = || Box::new(build.var(var));
            let store = build.expr(ExprKind::Assign(place(), literal.clone()), literal.ty.clone());
            let address = build.expr(ExprKind::AddressOf(place()), expr.ty.clone());
            expr.kind = ExprKind::Comma(Box::new(store), Box::new(address));
            declarations.push(build.declare(var, None));
        }
    });
    if let StmtKind::Block(stmts) = &mut body.kind {
        stmts.splice(0..0, declarations);
    }
}

fn only_computes(program: &Program, function: FunctionId, cycle: &[FunctionId]) -> bool {
    let is_foreign = |it: &Expr| {
        let is_own = |place: &Expr| {
            place.enclosing_var().is_some_and(|var| program[var].storage.is_automatic())
        };
        it.written_place().is_some_and(|place| !is_own(place))
            || matches!(it.kind, ExprKind::Call(..))
                && it
                    .as_call()
                    .is_none_or(|(callee, _)| !cycle.contains(&callee) && !is_harmless(program, it))
    };
    !Node::Stmt(body_of(program, function)).any_expr(is_foreign)
}

/// Whether a call's own function changes nothing, whatever its arguments do.
fn is_harmless(program: &Program, call: &Expr) -> bool {
    let ExprKind::Call(callee, _) = &call.kind else { return false };
    only_reads(program, &Expr { kind: ExprKind::Call(callee.clone(), Vec::new()), ..call.clone() })
}

fn end_with_return(cycle: &[FunctionId], stmt: &mut Stmt) {
    if as_call(cycle, stmt).is_some_and(|it| it.into.is_none())
        && let StmtKind::Expr(call) = &stmt.kind
    {
        stmt.kind = StmtKind::Return(Some(call.clone()));
    } else if let StmtKind::Block(stmts) = &mut stmt.kind {
        stmts.last_mut().into_iter().for_each(|last| end_with_return(cycle, last));
    } else if let StmtKind::If { then, otherwise, .. } = &mut stmt.kind {
        [then].into_iter().chain(otherwise).for_each(|arm| end_with_return(cycle, arm));
    }
}

struct Hoister<'a, 'p> {
    build: Builder<'p>,
    cycle: &'a [FunctionId],
    /// The calls change nothing, so their order does not show.
    is_pure: bool,
}

impl Hoister<'_, '_> {
    fn is_call(&self, expr: &Expr) -> bool {
        expr.as_call().is_some_and(|(callee, _)| self.cycle.contains(&callee))
    }

    fn has_call(&self, expr: &Expr) -> bool {
        Node::Expr(expr).any_expr(|it| self.is_call(it))
    }

    fn statement(&self, stmt: &mut Stmt) -> Result<(), Unproven> {
        let (build, mut before) = (self.build, Vec::new());
        if stmt.as_construct().is_some() {
            return require(
                !Node::Stmt(stmt).any_expr(|it| self.is_call(it)),
                "it recurses under a directive",
            );
        }
        let mut heads = Vec::new();
        Node::Stmt(stmt).each_child(&mut |child| {
            heads.extend(if let Node::Expr(it) = child { Some(it) } else { None })
        });
        if let StmtKind::For(header) = &stmt.kind {
            require(
                !Node::Stmt(&header.init).any_expr(|it| self.is_call(it)),
                "a loop's header recurses",
            )?;
        }
        if !heads.iter().any(|it| self.has_call(it)) {
            return Ok(());
        }
        require(!stmt.is_loop(), "a loop's header recurses")?;
        match &mut stmt.kind {
            StmtKind::Decl(vars) => {
                for declared in std::mem::take(vars) {
                    let Some(Init::Value(mut value)) = declared.init else {
                        let whole = build.stmt(StmtKind::Decl(vec![declared]));
                        require(
                            !Node::Stmt(&whole).any_expr(|it| self.is_call(it)),
                            "an initialiser recurses",
                        )?;
                        before.push(whole);
                        continue;
                    };
                    self.expr(&mut value, &mut before)?;
                    before.push(build.declare(declared.var, Some(value)));
                }
            }
            StmtKind::Return(Some(value)) if matches!(value.kind, ExprKind::Conditional(..)) => {
                let [test, then, otherwise] = crate::analysis::idioms::operands(value)[..] else {
                    return Ok(());
                };
                let mut arms =
                    [then, otherwise].map(|it| build.stmt(StmtKind::Return(Some(it.clone()))));
                arms.iter_mut().try_for_each(|arm| self.statement(arm))?;
                let [then, otherwise] = arms.map(Box::new);
                stmt.kind = StmtKind::If { test: test.clone(), then, otherwise: Some(otherwise) };
                return self.statement(stmt);
            }
            StmtKind::Expr(call) | StmtKind::Return(Some(call)) if self.is_call(call) => {
                self.operands(call, &mut before)?
            }
            StmtKind::Expr(value)
            | StmtKind::Return(Some(value))
            | StmtKind::If { test: value, .. }
            | StmtKind::Switch { value, .. } => self.expr(value, &mut before)?,
            _ => return Err(Unproven("it recurses in a label")),
        }
        before.push(Stmt { id: build.program.copy_of(stmt.id), ..stmt.clone() });
        stmt.kind = StmtKind::Block(before);
        Ok(())
    }

    /// Leaves an expression without such calls, whose values `before` then computes.
    fn expr(&self, expr: &mut Expr, before: &mut Vec<Stmt>) -> Result<(), Unproven> {
        let build = self.build;
        if !self.has_call(expr) {
            return Ok(());
        }
        require(
            expr.ty != Type::Void
                && !matches!(expr.kind, ExprKind::Block(_) | ExprKind::Opaque(..)),
            "a call stands in a statement expression",
        )?;
        let value = build.temporary("value", expr.ty.clone());
        let arm = |arm: Expr| {
            let mut stmt = build.assign(build.var(value), arm);
            self.statement(&mut stmt).map(|()| Box::new(stmt))
        };
        let truth = |it: &Expr| build.choose(it.clone(), build.int(1), build.int(0));
        let (mut test, arms) = match &expr.kind {
            ExprKind::Conditional(test, a, b) if self.has_call(a) || self.has_call(b) => {
                ((**test).clone(), [(**a).clone(), (**b).clone()])
            }
            ExprKind::Binary(BinaryOp::And, a, b) if self.has_call(b) => {
                ((**a).clone(), [truth(b), build.int(0)])
            }
            ExprKind::Binary(BinaryOp::Or, a, b) if self.has_call(b) => {
                ((**a).clone(), [build.int(1), truth(b)])
            }
            ExprKind::Comma(first, second) => {
                let (mut first, second) = (build.evaluate((**first).clone()), (**second).clone());
                self.statement(&mut first)?;
                before.push(first);
                *expr = second;
                return self.expr(expr, before);
            }
            _ => {
                self.operands(expr, before)?;
                if self.is_call(expr) {
                    let call = std::mem::replace(
                        expr,
                        Expr { id: build.program.copy_of(expr.id), ..build.var(value) },
                    );
                    before
                        .extend([build.declare(value, None), build.assign(build.var(value), call)]);
                }
                return Ok(());
            }
        };
        self.expr(&mut test, before)?;
        let [then, otherwise] = arms;
        let choice = StmtKind::If { test, then: arm(then)?, otherwise: Some(arm(otherwise)?) };
        before.extend([build.declare(value, None), build.stmt(choice)]);
        expr.kind = ExprKind::Var(value);
        Ok(())
    }

    /// The calls come first, so the other operands must be able to wait.
    fn operands(&self, expr: &mut Expr, before: &mut Vec<Stmt>) -> Result<(), Unproven> {
        let program = self.build.program;
        let operands = crate::analysis::idioms::operands(expr);
        let is_sequenced = matches!(
            expr.kind,
            ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
        );
        let is_local = |operand: &Expr| {
            !Node::Expr(operand).any_expr(|it| {
                let is_far = it.as_var().is_some_and(|var| {
                    !program[var].storage.is_automatic() || self.is_addressed(var)
                });
                is_far
                    || it.is_in_memory()
                    || it.as_call().is_some()
                    || it.written_place().is_some()
            })
        };
        let is_stored = |it: &&Expr| matches!(&expr.kind, ExprKind::Assign(place, _) if place.id == it.id && crate::analysis::idioms::operands(place).into_iter().all(is_local));
        let (calling, others): (Vec<&Expr>, Vec<&Expr>) =
            operands.into_iter().filter(|it| !is_stored(it)).partition(|it| self.has_call(it));
        let can_wait = |it: &&Expr| {
            if self.is_pure {
                only_reads(program, it) || it.as_var().is_some()
            } else {
                is_local(it)
            }
        };
        let is_ordered = calling.is_empty()
            || is_sequenced
            || (self.is_pure || calling.len() == 1) && others.iter().all(can_wait);
        require(is_ordered, "the order of its calls would show")?;
        let mut outcome = Ok(());
        expr.each_child_mut(&mut |child| {
            if let (NodeMut::Expr(operand), true) = (child, outcome.is_ok()) {
                outcome = self.expr(operand, before);
            }
        });
        outcome
    }

    fn is_addressed(&self, var: VarId) -> bool {
        let program = self.build.program;
        let takes = |it: &Expr| matches!(&it.kind, ExprKind::AddressOf(place) if place.enclosing_var() == Some(var));
        self.cycle.iter().any(|it| Node::Stmt(body_of(program, *it)).any_expr(takes))
    }
}
