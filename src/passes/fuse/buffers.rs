//! Contracts a buffer that a callee allocates for its loops and frees again. If each iteration uses
//! only its own element, the fused loop needs no buffer.

use super::super::shape::prepend;
use super::super::{Context, require};
use super::calls::lent_scalar;
use super::gather::{Checked, Gathered};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::is_pure;
use crate::analysis::idioms::mentions;
use crate::analysis::library::{self, Source};
use crate::ir::*;

pub(super) struct Buffer {
    pointer: VarId,
    is_zeroed: bool,
}

/// Removes their allocations and releases. Their pointers are then no locals any more.
pub(super) fn take(cx: &Context, gathered: &mut Gathered) -> Vec<Buffer> {
    let mut buffers = Vec::new();
    for at in (0..gathered.code.len()).rev() {
        let found =
            allocation(cx, &gathered.code[at]).filter(|it| gathered.locals.contains(&it.pointer));
        let Some(buffer) = found else { continue };
        let later = &gathered.code[at + 1..];
        let last_use = later
            .iter()
            .rposition(|it| mentions(it, buffer.pointer) > 0 && !releases(cx, it, buffer.pointer));
        let mut rest = gathered.code.split_off(last_use.map_or(at + 1, |it| at + it + 2));
        rest.retain(|it| !releases(cx, it, buffer.pointer));
        gathered.code.extend(rest);
        gathered.code.remove(at);
        gathered.locals.remove(&buffer.pointer);
        buffers.push(buffer);
    }
    buffers
}

fn allocation(cx: &Context, stmt: &Stmt) -> Option<Buffer> {
    let (pointer, value) = stmt.as_assignment()?;
    let (summary, args) = library::called(cx.program, value.without_casts())?;
    let is_plain = library::size_factors(cx.program, value.without_casts()).is_some()
        && matches!(summary.result, Source::Fresh | Source::Uninitialised)
        && args.iter().all(|it| it.ty.is_integer() && is_pure(cx.program, it))
        && cx.program[pointer].ty.element().is_some_and(Type::is_arithmetic);
    is_plain.then_some(Buffer { pointer, is_zeroed: summary.result == Source::Fresh })
}

/// Whether all that `stmt` may do is to free the buffer and forget it.
fn releases(cx: &Context, stmt: &Stmt, pointer: VarId) -> bool {
    if let StmtKind::If { test, then, otherwise: None } = &stmt.kind {
        return is_pure(cx.program, test)
            && then.as_list().iter().all(|it| releases(cx, it, pointer));
    }
    let StmtKind::Expr(expr) = &stmt.kind else { return false };
    let frees = |(function, args): (FunctionId, &[Expr])| {
        let called = &cx.program[function];
        called.is_system
            && &*called.name == "free"
            && matches!(args, [only] if only.without_casts().as_var() == Some(pointer))
    };
    let forgets = |(var, value): (VarId, &Expr)| var == pointer && is_pure(cx.program, value);
    expr.as_call().is_some_and(frees) || stmt.as_assignment().is_some_and(forgets)
}

/// Gives each iteration of the fused loop a scalar for its element.
pub(super) fn contract(cx: &Context, buffer: &Buffer, code: &mut Stmt) -> Checked {
    let (counter, declared) = (Canonical::of(code).map(|it| it.var), &cx.program[buffer.pointer]);
    let element = declared.ty.element().cloned().unwrap_or(Type::Void);
    let own = cx.build.temporary(&format!("{}_here", declared.name), element);
    code.edit_exprs(|it| {
        if let ExprKind::Index(pointer, index) = &it.kind
            && pointer.as_var() == Some(buffer.pointer)
            && index.without_implicit_casts().as_var() == counter
        {
            *it = cx.build.var(own);
        }
    });
    let is_address = |it: &Expr| lent_scalar(it) == Some(own);
    let is_gone = mentions(code, buffer.pointer) == 0 && !Node::Stmt(code).any_expr(is_address);
    require(is_gone, "a callee's buffer is more than one element for each iteration")?;
    if let Some(body) = code.loop_body_mut() {
        let start = buffer.is_zeroed.then(|| cx.build.int(0));
        prepend(cx.build, body, vec![cx.build.declare(own, start)]);
    }
    Ok(())
}
