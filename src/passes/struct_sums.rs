//! Writes a sum of structs as a sum in each member, which can then be merged like any other.

use super::{Context, Pass, Rewritten, require};
use crate::analysis::idioms::{Update, same};
use crate::analysis::members;
use crate::ir::*;

pub const BY_MEMBER: Pass = Pass { name: "struct sums", run };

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
            if assignment.written_place().is_some_and(is_outer)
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

/// All operands are computed first, since they may read the struct through a pointer.
fn split(build: Builder, assignment: &Expr) -> Option<Vec<Stmt>> {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let target = assignment.written_place()?;
    for mut piece in members::updates(build, assignment, &mut before)? {
        let operand = Update::of_expr(build.program, &piece)
            .filter(|it| it.reduction().is_some())?
            .operand?
            .clone();
        let is_compared = matches!(piece.kind, ExprKind::Assign(_, ref it) if !matches!(it.without_implicit_casts().kind, ExprKind::Binary(..) | ExprKind::Call(..)));
        (!is_compared && !Node::Expr(&operand).any_expr(|it| same(it, target))).then_some(())?;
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
