//! Writes a sum of structs as a sum in each member, which can then be merged like any other.

use super::shape::{body_at, outermost, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::idioms::{Combine, Update, same};
use crate::analysis::members;
use crate::ir::*;

pub const BY_MEMBER: Pass = Pass { name: "struct sums", run };
/// The same in inner loops, whose iterations lanes can then share.
pub const INNER: Pass = Pass { name: "struct sums", run: in_inner_loops };

fn in_inner_loops(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let (mut code, mut has_changed) = (form.code.clone(), false);
    for inner in outermost(body, Stmt::is_loop) {
        Node::Stmt(inner).each_stmt(|stmt| {
            let StmtKind::Expr(assignment) = &stmt.kind else { return };
            let is_sum = |it: &Expr| {
                matches!(it.ty, Type::Record(_))
                    && !may_move(cx, it)
                    && !it.enclosing_var().is_some_and(|var| cx.reduces(var))
            };
            let stmts = assignment.written_place().filter(|it| is_sum(it));
            if let Some(stmts) = stmts.and_then(|_| split(cx.build.at(stmt.span()), assignment)) {
                (code, has_changed) = (with_replaced(&code, stmt.id, &cx.build.block(stmts)), true);
            }
        });
    }
    require(has_changed, "no inner loop sums a struct")?;
    Ok(Form { code, ..form.clone() })
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let is_struct_assignment = |node: Node| {
        matches!(node, Node::Expr(Expr { kind: ExprKind::Assign(..), ty: Type::Record(_), .. }))
    };
    let is_reduced = |place: &Expr| {
        let mut reductions = cx.site.clauses().filter(|it| matches!(it, Clause::Reduction { .. }));
        reductions.any(|it| place.enclosing_var().is_some_and(|var| it.privatised().contains(&var)))
    };
    let mut has_changed = false;
    let form = cx.rewrite_reached(form, &is_struct_assignment, &mut |build, code| {
        let own = crate::analysis::effects::declared_in(Node::Stmt(code));
        code.edit_stmts(|stmt| {
            let StmtKind::Expr(assignment) = &stmt.kind else { return };
            let is_outer = |it: &Expr| {
                !is_reduced(it) && it.enclosing_var().is_none_or(|var| !own.contains(&var))
            };
            if assignment.written_place().is_some_and(|it| is_outer(it) && !may_move(cx, it))
                && let Some(stmts) = split(build.at(stmt.span()), assignment)
            {
                stmt.kind = StmtKind::Block(stmts);
                has_changed = true;
            }
        });
        Ok(())
    })?;
    require(has_changed, "it sums no struct")?;
    Ok(form)
}

/// Whether the struct is chosen by a number that it may hold itself, as in `a[a[i].next]`.
fn may_move(cx: &Context, target: &Expr) -> bool {
    let (Type::Record(record), pointers) = (&target.ty, &cx.facts.pointers) else { return false };
    Node::Expr(target).any_expr(|part| {
        part.is_in_memory()
            && cx.program[*record].fields.iter().any(|it| it.ty == part.ty)
            && pointers.objects_of(part).may_overlap(&pointers.objects_of(target))
    })
}

/// What `&&` or `||` would skip may be computed only if it cannot fault.
fn is_skipped_for_a_reason(update: &Update) -> bool {
    let may_fault = |it: &Expr| {
        matches!(it.kind, ExprKind::Call(..) | ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..))
            || matches!(it.kind, ExprKind::Index(..) | ExprKind::Deref(_))
    };
    matches!(update.combine, Combine::Op(BinaryOp::And | BinaryOp::Or))
        && update.operand.is_some_and(|it| Node::Expr(it).any_expr(may_fault))
}

/// All operands are computed first, since they may read the struct through a pointer.
fn split(build: Builder, assignment: &Expr) -> Option<Vec<Stmt>> {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let (target, mut has_guarded_operand) = (assignment.written_place()?, false);
    for mut piece in members::updates(build, assignment, &mut before)? {
        let update =
            Update::of_expr(build.program, &piece).filter(|it| it.reduction().is_some())?;
        let (operand, must_stay) = (update.operand?.clone(), is_skipped_for_a_reason(&update));
        let is_compared = matches!(piece.kind, ExprKind::Assign(_, ref it) if !matches!(it.without_implicit_casts().kind, ExprKind::Binary(..) | ExprKind::Call(..)));
        (!is_compared && !Node::Expr(&operand).any_expr(|it| same(it, target))).then_some(())?;
        if must_stay {
            // Before any other member changes, it reads what the assignment would have read.
            (!has_guarded_operand).then_some(())?;
            has_guarded_operand = true;
            after.insert(0, build.evaluate(piece));
            continue;
        }
        let var = build.temporary("term", operand.ty.clone());
        NodeMut::Expr(&mut piece).edit_exprs(|part| {
            if part.id == operand.id {
                *part = build.var(var);
            }
        });
        before.push(build.declare(var, Some(operand)));
        after.push(build.evaluate(piece));
    }
    Some([before, after].concat())
}

#[cfg(test)]
mod tests {
    use super::super::testing::rewritten;
    use super::INNER;

    #[test]
    fn a_sum_by_value_is_a_sum_in_each_member() {
        let globals = "typedef struct { double x, y; } V; V *v;
            V add(V a, V b) { return (V){a.x + b.x, a.y + b.y}; }";
        let code = "for (int i = 0; i < n; i++) { V s = {0, 0};
            for (int j = 0; j < m; j++) s = add(s, v[j]); a[i] = s.x * s.y; }";
        insta::assert_snapshot!(rewritten(&[INNER], globals, code), @r"
        for (i32 i = 0; i < n; i++)
            V s = {0, 0};
            for (i32 j = 0; j < m; j++)
                f64 term = v[j].x;
                f64 term = v[j].y;
                s.x = s.x + term;
                s.y = s.y + term;
            a[i] = s.x * s.y;
        ");
    }
}
