//! Leaves out a branch that needs the host, such as a timer, if a flag guards it. The launcher tests
//! the flag, and the CPU runs the loop while it is set.

use itertools::Itertools;

use super::callees::{any_reached, system_call};
use super::shape::{body_at, expand_stmts, outermost, prepend};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::device::{REQUIRE, needs_host};
use crate::analysis::effects::{assigned_in, declared_in, is_pure};
use crate::analysis::idioms::conjuncts;
use crate::ir::*;

pub const UNSET: Pass = Pass { name: "flags", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let program = cx.program;
    let is_guarded = |node: Node| {
        matches!(node, Node::Stmt(Stmt { kind: StmtKind::If { test, then, .. }, .. })
            if program.fixed_truth(test).is_none() && is_aside(program, Node::Stmt(then)))
    };
    let is_chosen = |node: Node| {
        matches!(node, Node::Expr(Expr { kind: ExprKind::Conditional(test, then, _), .. })
            if program.fixed_truth(test).is_none() && is_aside(program, Node::Expr(then)))
    };
    let mut has_changed = false;
    let applies = |node: Node| is_guarded(node) || is_chosen(node);
    let form = cx.rewrite_reached(form, &applies, &mut |build, code| {
        let varying = &assigned_in(Node::Stmt(code)) | &declared_in(Node::Stmt(code));
        let is_flag = |it: &Expr| it.as_var().is_none_or(|var| !varying.contains(&var));
        code.edit_exprs(|expr| {
            let ExprKind::Conditional(test, _, otherwise) = &expr.kind else { return };
            let build = build.at(test.span());
            if let Some(tests) =
                is_chosen(Node::Expr(expr)).then(|| falsity(build, test, &is_flag)).flatten()
            {
                *expr = tests.into_iter().rfold((**otherwise).clone(), |rest, test| {
                    let ty = rest.ty.clone();
                    build.expr(ExprKind::Comma(Box::new(test), Box::new(rest)), ty)
                });
                has_changed = true;
            }
        });
        code.edit_stmts(|stmt| {
            let StmtKind::If { test, otherwise, .. } = &stmt.kind else { return };
            let build = build.at(test.span());
            if is_guarded(Node::Stmt(stmt))
                && !stmt.holds_label()
                && let Some(tests) = falsity(build, test, &is_flag)
            {
                let rest = otherwise.iter().map(|it| (**it).clone());
                stmt.kind = StmtKind::Block(
                    tests.into_iter().map(|it| build.evaluate(it)).chain(rest).collect(),
                );
                has_changed = true;
            }
        });
        Ok(())
    })?;
    require(has_changed, "no flag guards what needs the host")?;
    Ok(form)
}

/// Takes the tests of flags out of a form, where they would stand between its loops.
pub(super) fn take_tests(cx: &Context, form: &mut Form) -> Vec<Stmt> {
    let is_test = |stmt: &Stmt| {
        matches!(&stmt.kind, StmtKind::Expr(call)
            if system_call(cx.program, Node::Expr(call)).is_some_and(|it| it.0 == REQUIRE))
    };
    let mut tests = Vec::new();
    expand_stmts(cx.build, &mut form.code, &mut |stmt| {
        let parts = stmt.as_list();
        (!parts.is_empty() && parts.iter().all(is_test)).then(|| {
            tests.extend(parts.iter().cloned());
            Vec::new()
        })
    });
    tests.into_iter().unique_by(|it| cx.program.text_of(it)).collect()
}

/// A flag is the same throughout the nest, so its test can stand anywhere in it.
pub(super) fn put_tests(cx: &Context, form: &mut Form, tests: &[Stmt]) {
    let inner = body_at(&form.code, form.depth - 1).filter(|_| form.depth > 1);
    let innermost = inner.map_or(&form.code, |body| outermost(body, Stmt::is_loop)[0]).id;
    form.code.edit_stmts(|stmt| {
        let is_innermost = stmt.id == innermost;
        if let Some(body) = stmt.loop_body_mut().filter(|_| is_innermost) {
            prepend(cx.build, body, tests.to_vec());
        }
    });
}

/// Whether a branch needs the host, and looks like something that most runs leave out.
fn is_aside(program: &Program, code: Node) -> bool {
    let draws =
        |node: Node| system_call(program, node).is_some_and(|(name, _)| name.contains("rand"));
    let is_work = |node: Node| {
        let Node::Stmt(stmt) = node else { return false };
        let is_result = |it: &Expr| it.written_place().is_some_and(Expr::is_in_memory);
        stmt.is_loop() && node.any_expr(is_result)
    };
    any_reached(program, code, &|node| needs_host(program, node))
        && !any_reached(program, code, &|node| draws(node) || is_work(node))
}

/// What the launcher can test, so that `test` is false without any effect.
fn falsity(build: Builder, test: &Expr, is_steady: &dyn Fn(&Expr) -> bool) -> Option<Vec<Expr>> {
    let program = build.program;
    let harmless = conjuncts(test).into_iter().take_while(|it| is_pure(program, it));
    let mut steady = harmless.filter(|it| !Node::Expr(it).any_expr(|part| !is_steady(part)));
    steady.find_map(|flag| {
        if let ExprKind::Binary(BinaryOp::Or, a, b) = &flag.without_casts().kind {
            return Some([falsity(build, a, is_steady)?, falsity(build, b, is_steady)?].concat());
        }
        let (op, value, limit) = comparison(program, flag)?;
        let test = |op: BinaryOp, limit: Option<&Expr>| {
            let limit = limit.map_or(build.int(0), |it| build.copy(it));
            let args = vec![build.int(op as i128), build.copy(value), limit];
            build.system_call(REQUIRE, args, Type::Void)
        };
        // The launcher computes in `long`, where the greatest unsigned numbers are negative.
        let may_flip = value.ty == Type::SIZE && matches!(op, BinaryOp::Gt | BinaryOp::Ge);
        let sign = may_flip.then(|| test(BinaryOp::Ge, None));
        Some(sign.into_iter().chain([test(opposite(op), limit)]).collect())
    })
}

/// `setting relation constant`, where no constant means 0.
#[allow(clippy::wildcard_enum_match_arm, reason = "any other expression is compared with 0")]
fn comparison<'e>(
    program: &Program,
    flag: &'e Expr,
) -> Option<(BinaryOp, &'e Expr, Option<&'e Expr>)> {
    let flag = match &flag.kind {
        ExprKind::Cast { value, .. } if flag.ty == Type::Bool => value,
        _ => flag,
    };
    let is_setting = |it: &Expr| {
        let is_plain = !Node::Expr(it)
            .any_expr(|it| matches!(it.kind, ExprKind::Index(..) | ExprKind::Call(..)));
        is_plain && (it.ty.is_integer() || it.ty.is_pointer())
    };
    let found = match &flag.kind {
        ExprKind::Unary(UnaryOp::Not, inner) => {
            let (op, value, limit) = comparison(program, inner)?;
            (opposite(op), value, limit)
        }
        ExprKind::Binary(op, a, _) if op.is_comparison() && a.ty.is_pointer() => {
            let [_, other] = crate::analysis::idioms::operands(flag)[..] else { return None };
            let is_null = program.constant_int(other.without_casts()) == Some(0);
            (*op, &**a, is_null.then_some(None)?)
        }
        ExprKind::Binary(op, a, b) if op.is_comparison() => {
            (*op, &**a, Some(program.constant_int(b).map(|_| &**b)?))
        }
        _ => (BinaryOp::Ne, flag, None),
    };
    is_setting(found.1).then_some(found)
}

fn opposite(relation: BinaryOp) -> BinaryOp {
    use BinaryOp::*;
    let pairs = [(Lt, Ge), (Le, Gt), (Eq, Ne)].into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    pairs.into_iter().find(|it| it.0 == relation).map_or(relation, |it| it.1)
}
