//! Makes a loop of a `memcpy` or `memset` over a row, with one such call for each element, so that
//! threads can share it.

use super::algebra::Algebra;
use super::callees::system_call;
use super::shape::{depth, expand_stmts, inner_code, outermost};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::is_pure;
use crate::analysis::idioms::same;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "copy by elements", run };

/// One thread copies so few elements best.
const SHORT_ROW: i128 = 16;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (mut code, mut has_changed) = (form.code.clone(), false);
    expand_stmts(cx.build, inner_code(&mut code, form.depth)?, &mut |stmt| {
        let each = by_elements(cx, &form.code, stmt)?;
        has_changed = true;
        Some(vec![each])
    });
    require(has_changed, "it copies and fills no long row")?;
    Ok(Form { code, ..form.clone() })
}

fn by_elements(cx: &Context, nest: &Stmt, stmt: &Stmt) -> Option<Stmt> {
    let (build, program) = (cx.build, cx.program);
    let StmtKind::Expr(call) = &stmt.kind else { return None };
    let ("memcpy" | "memset", [to, from, bytes]) = system_call(program, Node::Expr(call))? else {
        return None;
    };
    let element = to.without_casts().ty.element().filter(|it| it.is_arithmetic())?;
    let count = count_in(program, bytes, element)?;
    let algebra = Algebra::new(cx, stmt);
    let is_plain = (!from.ty.is_pointer() || from.without_casts().ty.element() == Some(element))
        && program.constant_int(count).is_none_or(|it| it > SHORT_ROW)
        && [to, from, bytes].iter().all(|it| is_pure(program, it) && algebra.is_unchanged(it));
    let ty = if count.ty == Type::INT { Type::INT } else { Type::LONG };
    let at = is_plain.then(|| counter_for(cx, nest, count, &ty))?;
    let moved = |argument: &Expr| {
        let start = argument.without_casts();
        let kind = build.binary(BinaryOp::Add, build.copy(start), build.var(at)).kind;
        let kind = build.convert(Expr { kind, ..start.clone() }, &argument.ty).kind;
        Expr { kind, ..argument.clone() }
    };
    let from = if from.ty.is_pointer() { moved(from) } else { from.clone() };
    let size = build.expr(ExprKind::SizeOf(element.clone()), Type::SIZE);
    let mut each = call.clone();
    if let ExprKind::Call(_, arguments) = &mut each.kind {
        *arguments = vec![moved(to), from, size];
    }
    let ends = [build.int(0), build.cast(count.clone(), &ty)];
    Some(build.count(at, ends, build.block(vec![build.evaluate(each)])))
}

/// Loops are fused by the names of their counters, so it takes that of the last innermost loop as long.
fn counter_for(cx: &Context, nest: &Stmt, count: &Expr, ty: &Type) -> VarId {
    let innermost = outermost(nest, |it| it.id != nest.id && it.is_loop() && depth(it) == 1);
    let mut alike =
        innermost.into_iter().filter_map(Canonical::of).filter(|it| same(it.bound, count));
    let name = alike.next_back().map_or("element", |it| &cx.program[it.var].name);
    cx.build.temporary(name, ty.clone())
}

/// The `n` of `n * sizeof(element)`.
fn count_in<'e>(program: &Program, bytes: &'e Expr, element: &Type) -> Option<&'e Expr> {
    let bytes = bytes.without_implicit_casts();
    if program.size_of(element) == Some(1) {
        return Some(bytes).filter(|it| it.ty.is_integer());
    }
    let ExprKind::Binary(BinaryOp::Mul, left, right) = &bytes.kind else { return None };
    let is_size = |it: &Expr| matches!(&it.kind, ExprKind::SizeOf(ty) if ty == element);
    let count = [(left, right), (right, left)].into_iter().find(|(_, size)| is_size(size))?.0;
    Some(count.without_implicit_casts()).filter(|it| it.ty.is_integer())
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    const STRING: &str = "#include <string.h>";

    #[test]
    fn a_row_is_copied_by_elements() {
        let code = "for (int i = 0; i < n; i++) memcpy(b + i * m, a, m * sizeof(double));";
        insta::assert_snapshot!(rewritten(&[PASS], STRING, code), @r"
        for (i32 i = 0; i < n; i++)
            for (i32 element = 0; element < m; element++)
                memcpy((b + (i * m)) + element, a + element, sizeof(f64));
        ");
    }

    #[test]
    fn bytes_that_may_end_within_an_element_stay_one_call() {
        let code = "for (int i = 0; i < n; i++) memset(b + i * m, 0, m);";
        assert_eq!(refusal(&PASS, STRING, code), "it copies and fills no long row");
    }
}
