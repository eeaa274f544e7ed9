//! Leaves out a branch that needs the host, such as a timer, if a flag guards it. The launcher tests
//! the flag, and the CPU runs the loop while it is set.

use itertools::Itertools;

use super::callees::{any_reached, system_call};
use super::shape::{body_at, expand_stmts, outermost, prepend};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::device::{REQUIRE, needs_host};
use crate::analysis::effects::{assigned_in, declared_in, is_pure};
use crate::ir::*;

pub const UNSET: Pass = Pass { name: "flags", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (program, mut has_changed) = (cx.program, false);
    let applies = |node: Node| match node {
        Node::Stmt(stmt) => {
            branch_to_avoid(program, node).is_some() || early_exit(program, stmt).is_some()
        }
        Node::Expr(_) => branch_to_avoid(program, node).is_some(),
    };
    let form = cx.rewrite_reached(form, &applies, &mut |build, code| {
        let varying = &assigned_in(Node::Stmt(code)) | &declared_in(Node::Stmt(code));
        let is_flag = |it: &Expr| it.as_var().is_none_or(|var| !varying.contains(&var));
        // A parameter may well be the counter, so any other flag is preferred.
        let is_setting = |it: &Expr| {
            is_flag(it)
                && it.as_var().is_none_or(|it| !matches!(program[it].storage, Storage::Param(_)))
        };
        let settle = |test: &Expr, truth| {
            let build = build.at(test.span());
            settled(build, test, truth, &is_setting)
                .or_else(|| settled(build, test, truth, &is_flag))
        };
        code.edit_exprs(|expr| {
            let Some((test, avoided)) = branch_to_avoid(program, Node::Expr(expr)) else { return };
            let Some(tests) = settle(test, !avoided) else { return };
            let kept = if let ExprKind::Conditional(_, then, otherwise) = &expr.kind {
                (**if avoided { otherwise } else { then }).clone()
            } else {
                build.convert(build.int((!avoided).into()), &expr.ty)
            };
            *expr = tests.into_iter().rfold(kept, |rest, test| {
                let ty = rest.ty.clone();
                build.expr(ExprKind::Comma(Box::new(test), Box::new(rest)), ty)
            });
            has_changed = true;
        });
        let tested = |test: &Expr, truth, kept: Option<&Stmt>| {
            let tests = settle(test, truth)?.into_iter().map(|it| build.evaluate(it));
            Some(tests.chain(kept.cloned()).collect_vec())
        };
        code.edit_stmts(|stmt| {
            let stmts = if let StmtKind::If { then, otherwise, .. } = &stmt.kind {
                branch_to_avoid(program, Node::Stmt(stmt)).and_then(|(test, avoided)| {
                    tested(test, !avoided, if avoided { otherwise.as_deref() } else { Some(then) })
                })
            } else {
                early_exit(program, stmt).and_then(|(before, test, exit)| {
                    let exit = Some(exit).filter(|it| !is_end_anyway(it, stmt, &form.code));
                    Some([before.to_vec(), tested(test, true, exit)?].concat())
                })
            };
            if let Some(stmts) = stmts.filter(|_| !stmt.holds_label()) {
                (stmt.kind, has_changed) = (StmtKind::Block(stmts), true);
            }
        });
        Ok(())
    })?;
    require(has_changed, "no flag guards what needs the host")?;
    let acts = |node: Node| {
        matches!(node, Node::Expr(it) if it.written_place().is_some())
            || system_call(program, node).is_some_and(|it| it.0 != REQUIRE)
    };
    let body = body_at(&form.code, 1).unwrap_or(&form.code);
    require(any_reached(program, Node::Stmt(body), &acts), "the flag guards all of its work")?;
    Ok(form)
}

/// The test of a choice, and the outcome of it that leads to work for the host.
fn branch_to_avoid<'e>(program: &Program, node: Node<'e>) -> Option<(&'e Expr, bool)> {
    let (test, then, otherwise) = match node {
        Node::Stmt(Stmt { kind: StmtKind::If { test, then, otherwise }, .. }) => {
            (test, Some(Node::Stmt(then)), otherwise.as_deref().map(Node::Stmt))
        }
        Node::Expr(Expr { kind: ExprKind::Conditional(test, then, otherwise), .. }) => {
            (&**test, Some(Node::Expr(then)), Some(Node::Expr(otherwise)))
        }
        Node::Expr(Expr { kind: ExprKind::Binary(BinaryOp::And, test, then), .. }) => {
            (&**test, Some(Node::Expr(then)), None)
        }
        Node::Stmt(_) | Node::Expr(_) => return None,
    };
    let leads_aside = |branch: Option<Node>| branch.is_some_and(|it| is_aside(program, it));
    let avoided = if leads_aside(then) { true } else { leads_aside(otherwise).then_some(false)? };
    program.fixed_truth(test).is_none().then_some((test, avoided))
}

/// For a block with `if (test) return;` or `continue;` before work for the host: the statements
/// before that, the test and the jump.
fn early_exit<'s>(program: &Program, block: &'s Stmt) -> Option<(&'s [Stmt], &'s Expr, &'s Stmt)> {
    let StmtKind::Block(stmts) = &block.kind else { return None };
    stmts.iter().enumerate().find_map(|(at, stmt)| {
        let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
        let exit = then.unwrapped();
        matches!(exit.kind, StmtKind::Return(_) | StmtKind::Continue).then_some(())?;
        let rest = || stmts[at + 1..].iter().map(Node::Stmt);
        let is_rare =
            rest().any(|it| is_aside(program, it)) && !rest().any(|it| is_usual(program, it));
        (is_rare && program.fixed_truth(test).is_none()).then(|| (&stmts[..at], test, exit))
    })
}

/// A `continue` at the end of the loop's own body does nothing.
fn is_end_anyway(exit: &Stmt, block: &Stmt, the_loop: &Stmt) -> bool {
    matches!(exit.kind, StmtKind::Continue)
        && body_at(the_loop, 1).is_some_and(|it| it.id == block.id)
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
    any_reached(program, code, &|node| needs_host(program, node)) && !is_usual(program, code)
}

fn is_usual(program: &Program, code: Node) -> bool {
    let draws =
        |node: Node| system_call(program, node).is_some_and(|(name, _)| name.contains("rand"));
    let is_work = |node: Node| {
        let Node::Stmt(stmt) = node else { return false };
        let is_result = |it: &Expr| it.written_place().is_some_and(Expr::is_in_memory);
        stmt.is_loop() && node.any_expr(is_result)
    };
    any_reached(program, code, &|node| draws(node) || is_work(node))
}

/// What the launcher can test, so that `test` comes out as `truth` without any effect.
fn settled(
    build: Builder,
    test: &Expr,
    truth: bool,
    is_steady: &dyn Fn(&Expr) -> bool,
) -> Option<Vec<Expr>> {
    let (program, part) = (build.program, |it, truth| settled(build, it, truth, is_steady));
    if let ExprKind::Cast { value, .. } = &test.kind
        && (test.ty == Type::Bool || value.ty == Type::Bool)
    {
        return part(value, truth);
    } else if let ExprKind::Unary(UnaryOp::Not, inner) = &test.kind {
        return part(inner, !truth);
    } else if let ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) = &test.kind {
        return match truth == (*op == BinaryOp::Or) {
            true => part(a, truth).or_else(|| is_pure(program, a).then(|| part(b, truth))?),
            false => Some([part(a, truth)?, part(b, truth)?].concat()),
        };
    }
    (is_pure(program, test) && !Node::Expr(test).any_expr(|it| !is_steady(it))).then_some(())?;
    let (op, value, limit) = comparison(program, test)?;
    let need = |op: BinaryOp, value: &Expr, limit: Option<&Expr>| {
        let limit = limit.map_or(build.int(0), |it| build.copy(it));
        let args = vec![build.int(op as i128), as_integer(build.copy(value)), limit];
        build.system_call(REQUIRE, args, Type::Void)
    };
    // The launcher computes in `long`, where the greatest unsigned numbers are negative.
    let is_ordered = value.ty == Type::SIZE && !matches!(op, BinaryOp::Eq | BinaryOp::Ne);
    let sides = [Some(value), limit].into_iter().flatten().filter(|_| is_ordered);
    let signs = sides.map(|it| need(BinaryOp::Ge, it, None));
    Some(signs.chain([need(if truth { op } else { opposite(op) }, value, limit)]).collect())
}

/// The launcher loads only integers for its tests.
fn as_integer(mut flag: Expr) -> Expr {
    if flag.ty == Type::Bool && flag.is_in_memory() {
        flag.ty = Type::Int(IntType { bytes: 1, signed: true });
    }
    flag
}

/// `setting relation limit`, where no limit means 0.
#[allow(clippy::wildcard_enum_match_arm, reason = "any other expression is compared with 0")]
fn comparison<'e>(
    program: &Program,
    flag: &'e Expr,
) -> Option<(BinaryOp, &'e Expr, Option<&'e Expr>)> {
    let is_setting = |it: &Expr| {
        let is_plain = !Node::Expr(it)
            .any_expr(|it| matches!(it.kind, ExprKind::Index(..) | ExprKind::Call(..)));
        is_plain && (it.ty.is_integer() || it.ty.is_pointer())
    };
    let found = match &flag.kind {
        ExprKind::Binary(op, a, _) if op.is_comparison() && a.ty.is_pointer() => {
            let [_, other] = crate::analysis::idioms::operands(flag)[..] else { return None };
            let is_null = program.constant_int(other.without_casts()) == Some(0);
            (*op, &**a, is_null.then_some(None)?)
        }
        ExprKind::Binary(op, a, b) if op.is_comparison() => {
            (*op, &**a, Some(is_setting(b).then_some(&**b)?))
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
