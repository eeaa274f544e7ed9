//! Turns one loop over a flat index into the loops that its quotient and remainder count.

use super::algebra::{Algebra, Range};
use super::shape::{body_at, prepend, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::idioms::mentions;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "delinearise", run };

/// The outer loop comes apart again if the body also divides by a plane's size.
fn run(cx: &Context, form: &Form) -> Rewritten {
    let once = divide(cx, form)?;
    Ok(divide(cx, &once).unwrap_or(once))
}

fn divide(cx: &Context, form: &Form) -> Rewritten {
    let flat = Canonical::of(&form.code).ok_or(Unproven("the loop does not count"))?;
    let divides = |it: &Expr| matches!(it.kind, ExprKind::Binary(BinaryOp::Div, ..));
    require(form.depth < 3 && Node::Stmt(flat.body).any_expr(divides), "nothing is divided")?;
    let mut algebra = Algebra::new(cx, &form.code);
    let range = algebra.range(&flat).filter(|it| it.ascends && it.first.is_zero());
    let total = range.ok_or(Unproven("the loop does not count up from zero"))?.end;
    let width =
        narrowest_divisor(&mut algebra, &flat).ok_or(Unproven("the counter is not divided"))?;
    require(algebra.is_invariant(&total), "the loop's length changes")?;
    let rows =
        rows_of(cx, &mut algebra, &total, &width).ok_or(Unproven("the last row may be short"))?;
    algebra.need(width.clone());

    let (name, ty) = (&cx.program[flat.var].name, &cx.program[flat.var].ty);
    let [row, column] =
        ["row", "column"].map(|it| cx.build.temporary(&format!("{name}_{it}"), ty.clone()));
    let mut body = flat.body.clone();
    body.edit_exprs(|expr| {
        if let Some(part) = part_of(cx, &mut algebra, expr, flat.var, &width, [row, column]) {
            *expr = cx.build.cast(part, &expr.ty);
        }
    });
    let index = &(&Poly::atom(Atom::Var(row)) * &width) + &Poly::atom(Atom::Var(column));
    let counter = cx.build.namesake(flat.var, ty.clone());
    body.rename(flat.var, counter);
    let declaration = cx.build.declare(counter, Some(algebra.spell(&index, ty)));
    let [rows, columns] =
        [rows, width].map(|end| Range { first: Poly::default(), end, ascends: true });
    // An index that was divided before has a loop of its own in here, and it stays the innermost.
    let innermost = body_at(&body, form.depth - 1).ok_or(Unproven("the loops are not nested"))?;
    let mut inside = innermost.clone();
    prepend(
        cx.build,
        &mut inside,
        Vec::from_iter((mentions(&body, counter) > 0).then_some(declaration)),
    );
    let body = with_replaced(&body, innermost.id, &inside);
    let code = algebra.count(row, &rows, algebra.count(column, &columns, body));
    let guards = [form.guards.clone(), algebra.guards()].concat();
    Ok(Form { code, depth: form.depth + 1, guards, ..form.clone() })
}

/// The operator and the invariant divisor of `counter / divisor` or `counter % divisor`.
fn division(algebra: &mut Algebra, expr: &Expr, counter: VarId) -> Option<(BinaryOp, Poly)> {
    let ExprKind::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), left, right) = &expr.kind else {
        return None;
    };
    (algebra.value(left)? == Poly::atom(Atom::Var(counter))).then_some(())?;
    Some((*op, algebra.value(right).filter(|it| algebra.is_invariant(it))?))
}

fn narrowest_divisor(algebra: &mut Algebra, flat: &Canonical) -> Option<Poly> {
    let mut divisors = Vec::new();
    Node::Stmt(flat.body).each_expr(|it| divisors.extend(division(algebra, it, flat.var)));
    let divisors = divisors.into_iter().map(|(_, divisor)| divisor);
    divisors.min_by_key(|it| (it.degree(), it.as_constant())).filter(|it| !it.is_zero())
}

/// What a quotient or remainder of the flat counter is in rows and columns.
fn part_of(
    cx: &Context,
    algebra: &mut Algebra,
    expr: &Expr,
    counter: VarId,
    width: &Poly,
    [row, column]: [VarId; 2],
) -> Option<Expr> {
    let (op, divisor) = division(algebra, expr, counter)?;
    if divisor == *width {
        return Some(cx.build.var(if op == BinaryOp::Div { row } else { column }));
    }
    let rest = divisor.divided_by(width).filter(|_| op == BinaryOp::Div)?;
    algebra.need(rest.clone());
    Some(cx.build.binary(op, cx.build.var(row), algebra.spell(&rest, &cx.program[row].ty)))
}

/// A length that stands in a variable is likely to be the product that it was given. The launch tests that.
fn rows_of(cx: &Context, algebra: &mut Algebra, total: &Poly, width: &Poly) -> Option<Poly> {
    if let Some(rows) = total.divided_by(width) {
        return Some(rows);
    }
    let Atom::Var(length) = *total.as_atom()? else { return None };
    let body = &cx.program[cx.site.function].definition.as_ref()?.body;
    let mut values = Vec::new();
    Node::Stmt(body).each_stmt(|stmt| {
        let vars = if let StmtKind::Decl(vars) = &stmt.kind { &vars[..] } else { &[] };
        let inits = vars.iter().filter(|it| it.var == length).flat_map(|it| &it.init);
        inits.for_each(|init| init.each_value(&mut |value| values.push(value)));
        values.extend(
            stmt.as_assignment().filter(|it| it.0 == length && vars.is_empty()).map(|it| it.1),
        );
    });
    let [value] = values[..] else { return None };
    let product = algebra.value(value.without_casts())?;
    let assigned = assigned_in(Node::Stmt(body));
    let may_change = |atom: &Atom| matches!(atom, Atom::Var(var) if assigned.contains(var));
    product.divided_by(width).filter(|_| !width.mentions(&may_change))?;
    let rows = Poly::op(Op::C(BinaryOp::Div), total.clone(), width.clone());
    algebra.need(&(&rows * width) - total);
    Some(rows)
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    #[test]
    fn a_flat_index_becomes_rows_and_columns() {
        let code = "for (int at = 0; at < n * m; at++) c[at] = a[at / m] * b[at % m];";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 at_row = 0; at_row < n; at_row++)
            for (i32 at_column = 0; at_column < m; at_column++)
                i32 at = (m * at_row) + at_column;
                c[at] = a[at_row] * b[at_column];
        ");
    }

    #[test]
    fn a_length_that_is_no_multiple_stays() {
        let code = "for (int at = 0; at < n; at++) c[at] = a[at / m];";
        assert_eq!(refusal(&PASS, "", code), "the last row may be short");
    }
}
