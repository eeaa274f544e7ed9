//! Drops the dimension of a private array in which each iteration has only one element.

use itertools::Itertools;

use super::shape::{body_at, declares, expand_stmts, prepend, split_declarations, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::idioms::mentions;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "contract", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let unnested = || Unproven("the loops are not nested");
    let innermost = body_at(&form.code, form.depth - 1).ok_or_else(unnested)?.unwrapped();
    let body = Canonical::of(innermost).ok_or_else(unnested)?.body;
    let is_set_up = |stmt: &Stmt, var| matches!(&stmt.kind, StmtKind::Decl(vars) if vars.iter().any(|it| it.var == var && it.init.is_some()));
    let arrays = cx.own_memory(&form.code, body).into_iter();
    let is_iteration_s = |var: &VarId| {
        cx.is_scratch(*var, body) && mentions(body, *var) == mentions(&form.code, *var)
    };
    let arrays = arrays
        .filter(is_iteration_s)
        .filter(|var| !super::shape::any_stmt(body, |it| is_set_up(it, *var)));
    let sliced = arrays.filter_map(|var| Some((var, sliced_dimension(body, var, &[innermost])?)));
    let (mut contracted, mut declarations) = (body.clone(), Vec::new());
    split_declarations(cx.build, &mut contracted);
    for (var, dimension) in sliced {
        let Some(ty) = without_dimension(&cx.program[var].ty, dimension) else { continue };
        let slice = cx.build.namesake(var, ty);
        expand_stmts(cx.build, &mut contracted, &mut |it| declares(it, var).then(Vec::new));
        contracted.edit_exprs(|expr| {
            if let Some(subscripts) = subscripts(expr, var).filter(|_| !expr.ty.is_array()) {
                *expr = element(cx, slice, &subscripts, dimension);
            }
        });
        declarations.push(cx.build.declare(slice, None));
    }
    require(!declarations.is_empty(), "no private array is used by slices")?;
    prepend(cx.build, &mut contracted, declarations);
    Ok(Form { code: with_replaced(&form.code, body.id, &contracted), ..form.clone() })
}

/// The dimension of `array` that is always subscripted by the counter of one of the `loops`.
pub(super) fn sliced_dimension(code: &Stmt, array: VarId, loops: &[&Stmt]) -> Option<usize> {
    let (mut uses, mut escapes) = (Vec::new(), false);
    for form in loops.iter().filter_map(|it| Canonical::of(it)) {
        Node::Stmt(form.body).each_expr(|expr| {
            escapes |=
                matches!(&expr.kind, ExprKind::AddressOf(it) if it.enclosing_var() == Some(array));
            let all = subscripts(expr, array).filter(|_| expr.ty.is_arithmetic());
            let is_counter = |it: &&Expr| it.without_implicit_casts().as_var() == Some(form.var);
            uses.extend(all.map(|all| all.iter().positions(is_counter).collect_vec()));
        });
    }
    (!escapes && uses.len() == mentions(code, array)).then_some(())?;
    uses.first()?.iter().copied().find(|dimension| uses.iter().all(|it| it.contains(dimension)))
}

/// Those of `array[a][b]...`, from the left.
fn subscripts(expr: &Expr, array: VarId) -> Option<Vec<&Expr>> {
    (expr.subscripted().as_var() == Some(array)).then(|| expr.subscripts())
}

pub(super) fn without_dimension(ty: &Type, dimension: usize) -> Option<Type> {
    let Type::Array(element, length @ Length::Fixed { .. }) = ty else { return None };
    let Some(inner) = dimension.checked_sub(1) else { return Some((**element).clone()) };
    Some(Type::Array(without_dimension(element, inner)?.into(), length.clone()))
}

pub(super) fn element(cx: &Context, array: VarId, subscripts: &[&Expr], dropped: usize) -> Expr {
    let kept = subscripts.iter().enumerate().filter(|(at, _)| *at != dropped);
    kept.fold(cx.build.var(array), |array, (_, index)| cx.build.index(array, (*index).clone()))
}
