//! Turns any code that only merges a value into a variable into a plain update of it.
//!
//! The code runs on a variable of its own, which starts as the operator's identity and is then merged:
//! `c = t ? c + 1 : c;` becomes `int part = 0; part = t ? part + 1 : part; c += part;`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::callees::{body_of, reached};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::effects::{assigned_in, declared_in, only_reads};
use crate::analysis::idioms::{accumulations, mentions, reduction_of, same};
use crate::analysis::liveness::Liveness;
use crate::analysis::merging::{OnlyMerges, operator_of};
use crate::ir::*;
use crate::source::Span;

pub const OF_REDUCTION: Pass = Pass { name: "own part", run };

/// Longer runs of statements are not searched.
const MOST_STATEMENTS: usize = 16;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (mut form, mut has_changed) = (form.clone(), false);
    for (var, op) in listed(cx, &form.code) {
        has_changed |= separate_all(cx, &mut form, var, &op);
    }
    for var in unlisted(cx, &form.code) {
        let rewritten = |op: ReductionOp| {
            let mut other = form.clone();
            let is_done = separate_all(cx, &mut other, var, &op)
                && reduction_of(cx.program, &other.code, var).is_some();
            is_done.then_some(other)
        };
        if let Some(other) = operators_for(&cx.program[var].ty).into_iter().find_map(rewritten) {
            (form, has_changed) = (other, true);
        }
    }
    require(has_changed, "all that merges into a variable is a plain update")?;
    Ok(form)
}

/// The variables of the `reduction` clauses that the loop reaches only by their names.
fn listed(cx: &Context, code: &Stmt) -> Vec<(VarId, ReductionOp)> {
    let mut found = Vec::new();
    for clause in cx.site.clauses() {
        if let Clause::Reduction { op, inscan: false, .. } = clause {
            found.extend(clause.privatised().into_iter().map(|var| (var, op.clone())));
        }
    }
    let is_addressed = |var: VarId| {
        Node::Stmt(code)
            .any_expr(|it| matches!(&it.kind, ExprKind::AddressOf(it) if it.as_var() == Some(var)))
    };
    found.retain(|(var, op)| {
        !matches!(op, ReductionOp::Declared(_))
            && !is_addressed(*var)
            && !is_in_callees(cx, code, *var)
            && Liveness::of(*var).is_exposed_in(code)
    });
    found
}

/// The other outer numbers that carry a value through the loop: a thread's own, or those under a lock.
fn unlisted(cx: &Context, code: &Stmt) -> Vec<VarId> {
    let (program, node) = (cx.program, Node::Stmt(code));
    let is_carried = |var: &VarId| {
        program[*var].ty.is_arithmetic()
            && !program[*var].is_volatile
            && !cx.reduces(*var)
            && !cx.facts.pointers.is_address_taken(*var)
            && Liveness::of(*var).is_exposed_in(code)
            && !is_in_callees(cx, code, *var)
    };
    (&assigned_in(node) - &declared_in(node)).into_iter().filter(is_carried).sorted().collect()
}

fn is_in_callees(cx: &Context, code: &Stmt, var: VarId) -> bool {
    let mut callees = reached(cx.program, Node::Stmt(code)).into_iter();
    callees.any(|it| mentions(body_of(cx.program, it), var) > 0)
}

/// Without a clause, the variable may start as a NaN or as any true value, which merging would lose.
fn operators_for(ty: &Type) -> Vec<ReductionOp> {
    use ReductionOp::{Add, And, BitAnd, BitOr, BitXor, Max, Min, Mul, Or};
    if *ty == Type::Bool {
        vec![And, Or]
    } else if ty.is_integer() {
        vec![Add, Mul, Min, Max, BitAnd, BitOr, BitXor]
    } else {
        vec![Add, Mul]
    }
}

/// Tells whether it has changed anything.
fn separate_all(cx: &Context, form: &mut Form, var: VarId, op: &ReductionOp) -> bool {
    let mut has_changed = false;
    while let Some((old, new)) = (Search { cx, code: &form.code, var, op }).first() {
        form.code = super::shape::with_replaced(&form.code, old, &cx.build.block(new.stmts));
        form.may_carry = form.may_carry.or(new.takes_nan);
        has_changed = true;
    }
    has_changed
}

struct Separated {
    stmts: Vec<Stmt>,
    /// Set if a NaN there makes an extreme forget what the thread has seen.
    takes_nan: Option<Span>,
}

struct Search<'a, 'p> {
    cx: &'a Context<'a, 'p>,
    code: &'a Stmt,
    var: VarId,
    op: &'a ReductionOp,
}

impl Search<'_, '_> {
    /// A statement that can be rewritten and what it becomes. Inner ones come first.
    fn first(&self) -> Option<(NodeId, Separated)> {
        let (mut plain, mut headers, mut stmts) = (FxHashSet::default(), Vec::new(), Vec::new());
        for (update, _) in accumulations(self.cx.program, self.code) {
            update.each_expr(|it| plain.extend([it.id]));
        }
        Node::Stmt(self.code).walk(&mut |node| {
            let Node::Stmt(stmt) = node else { return false };
            if let StmtKind::For(header) = &stmt.kind {
                headers.push(header.init.id);
            }
            stmts.push(stmt);
            stmt.as_construct().is_none_or(|it| !it.has(LeafKind::Atomic))
        });
        let is_due = |stmt: &Stmt| {
            Node::Stmt(stmt).any_expr(|it| it.as_var() == Some(self.var) && !plain.contains(&it.id))
        };
        let due = stmts.into_iter().rev().filter(|it| !headers.contains(&it.id) && is_due(it));
        due.into_iter().find_map(|stmt| Some((stmt.id, self.rewritten(stmt, &is_due)?)))
    }

    fn rewritten(&self, stmt: &Stmt, is_due: &dyn Fn(&Stmt) -> bool) -> Option<Separated> {
        let is_list = matches!(stmt.kind, StmtKind::Block(_));
        (is_list || matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::If { .. })).then_some(())?;
        let stmts = stmt.as_list();
        let starts = stmts.iter().positions(is_due);
        let mut runs = starts
            .flat_map(|at| (at + 1..=stmts.len()).take(MOST_STATEMENTS).map(move |end| at..end));
        runs.find_map(|run| {
            let new = self.separated(&stmts[run.clone()])?;
            let stmts = [&stmts[..run.start], &new.stmts, &stmts[run.end..]].concat();
            Some(Separated { stmts, ..new })
        })
    }

    fn separated(&self, stmts: &[Stmt]) -> Option<Separated> {
        let (cx, last) = (self.cx, stmts.last()?);
        let build = cx.build.at(stmts[0].span());
        let target = self.target(stmts).filter(|it| it.ty.is_arithmetic())?;
        let part = build.temporary("part", target.ty.clone());
        let mut code = build.block(stmts.to_vec());
        code.edit_exprs(|it| {
            if it.without_implicit_casts().id == it.id && same(it, &target) {
                it.kind = ExprKind::Var(part);
                it.id = cx.program.new_node();
            }
        });
        let proof = OnlyMerges::prove(cx.program, [self.code, &code], part, self.op)?;
        let is_spent = |var: &VarId| {
            let is_private =
                |it: &Clause| matches!(it, Clause::Private(vars) if vars.contains(var));
            (declared_in(Node::Stmt(self.code)).contains(var) || cx.site.clauses().any(is_private))
                && !Liveness::of(*var).is_live_after(last, self.code)
        };
        (mentions(&code, self.var) == 0 && proof.temporaries.iter().all(is_spent)).then_some(())?;
        (!proof.takes_nan || target.as_var().is_some()).then_some(())?;
        let start = build.declare(part, Some(identity(build, self.op, &target.ty)?));
        let end = merge(build, self.op, &target, part, proof.takes_nan);
        let takes_nan = proof.takes_nan.then(|| stmts[0].span());
        Some(Separated { stmts: [&[start], code.as_list(), &[end]].concat(), takes_nan })
    }

    /// The variable, or the element of it that a lone assignment sets.
    fn target(&self, stmts: &[Stmt]) -> Option<Expr> {
        let program = self.cx.program;
        if program[self.var].ty.is_arithmetic() {
            return Some(self.cx.build.var(self.var));
        }
        let [
            Stmt {
                kind: StmtKind::Expr(Expr { kind: ExprKind::Assign(place, value), .. }), ..
            },
        ] = stmts
        else {
            return None;
        };
        let is_own = place.subscripted().as_var() == Some(self.var);
        (is_own && only_reads(program, place) && only_reads(program, value))
            .then(|| (**place).clone())
    }
}

fn identity(build: Builder, op: &ReductionOp, ty: &Type) -> Option<Expr> {
    let is_max = matches!(op, ReductionOp::Max);
    Some(match (operator_of(op), ty) {
        (Some(BinaryOp::Mul | BinaryOp::And), _) => build.int(1),
        (Some(BinaryOp::BitAnd), _) => build.int(-1),
        (Some(_), _) => build.int(0),
        (None, Type::Int(int)) => {
            let least = if int.signed { -1 << (8 * int.bytes - 1) } else { 0 };
            build.expr(ExprKind::Int(if is_max { least } else { int.wrap(least - 1) }), ty.clone())
        }
        (None, Type::Float(_)) => {
            let infinity = build.system_call("__builtin_inf", Vec::new(), Type::DOUBLE);
            let negated = |it| build.expr(ExprKind::Unary(UnaryOp::Negate, it), Type::DOUBLE);
            if is_max { negated(Box::new(infinity)) } else { infinity }
        }
        (None, _) => return None,
    })
}

fn merge(build: Builder, op: &ReductionOp, target: &Expr, part: VarId, takes_nan: bool) -> Stmt {
    let (target, part) = (|| build.copy(target), || build.var(part));
    match operator_of(op) {
        Some(logical @ (BinaryOp::And | BinaryOp::Or)) => {
            build.assign(target(), build.binary(logical, target(), part()))
        }
        Some(other) => build.update(other, target(), part()),
        None => {
            let beats = if matches!(op, ReductionOp::Max) { BinaryOp::Gt } else { BinaryOp::Lt };
            let [wins, loses] = if takes_nan { [target(), part()] } else { [part(), target()] };
            let test = build.binary(beats, build.copy(&wins), build.copy(&loses));
            build.assign(target(), build.choose(test, wins, loses))
        }
    }
}
