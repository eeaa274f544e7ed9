//! Unrolls the loops over a vector's few components that add to memory inside a longer loop. Each
//! component is then a sum of its own.

use super::increments::is_straight;
use super::shape::{body_at, depth, flatten, outermost, size, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::idioms::accumulations;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "unroll", run };

const MOST_COMPONENTS: i128 = 4;
const LARGEST_BODY: usize = 60;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let (mut unrolled, mut has_changed) = (form.clone(), false);
    for around in outermost(body, Stmt::is_loop).into_iter().filter_map(Canonical::of) {
        for stmt in outermost(around.body, |it| it.is_loop() && depth(it) == 1) {
            let Some(short) = Canonical::of(stmt).filter(|it| adds_in_place(cx, it, around.var))
            else {
                continue;
            };
            let is_own = cx.ends_with_loop(short.var, stmt, &form.code);
            let Some(count) = trips(cx, &short).filter(|_| is_own) else { continue };
            unrolled.code = with_replaced(&unrolled.code, stmt.id, &copies(cx, &short, count));
            unrolled.guards.extend(still_is(cx, short.bound, count));
            has_changed = true;
        }
    }
    require(has_changed, "no short loop adds to the same elements again and again")?;
    flatten(cx.build, &mut unrolled.code);
    Ok(unrolled)
}

/// Whether it adds to elements that its counter chooses, and the `outer` one does not.
fn adds_in_place(cx: &Context, short: &Canonical, outer: VarId) -> bool {
    accumulations(cx.program, short.body).iter().any(|(_, update)| {
        let names = |var| Node::Expr(update.target).any_expr(|it| it.as_var() == Some(var));
        update.target.enclosing_var().is_none_or(|it| !cx.program[it].storage.is_automatic())
            && names(short.var)
            && !names(outer)
    })
}

fn trips(cx: &Context, short: &Canonical) -> Option<i128> {
    let is_plain = matches!(short.first.without_implicit_casts().kind, ExprKind::Int(0))
        && short.relation == BinaryOp::Lt
        && short.constant_step(cx.program) == Some(1)
        && size(short.body) <= LARGEST_BODY
        && is_straight(short.body)
        && !assigned_in(Node::Stmt(short.body)).contains(&short.var);
    cx.program.constant_int(short.bound).filter(|it| is_plain && (1..=MOST_COMPONENTS).contains(it))
}

fn copies(cx: &Context, short: &Canonical, count: i128) -> Stmt {
    let copy = |value| {
        let mut body = cx.build.copy_stmt(short.body);
        body.edit_exprs(|expr| {
            if expr.as_var() == Some(short.var) {
                expr.kind = cx.build.convert(cx.build.int(value), &expr.ty).kind;
            }
        });
        body
    };
    cx.build.block((0..count).map(copy).collect())
}

/// The guards for a bound that another build may change.
fn still_is(cx: &Context, bound: &Expr, value: i128) -> Vec<Expr> {
    let wide = || cx.build.cast(cx.build.copy(bound), &Type::LONG);
    let pairs = [(wide(), cx.build.int(value)), (cx.build.int(value), wide())];
    let pairs = pairs.into_iter().filter(|_| cx.program.is_tunable(bound));
    pairs.map(|(a, b)| cx.build.binary(BinaryOp::Sub, a, b)).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::rewritten;
    use super::PASS;

    #[test]
    fn each_component_gets_a_statement() {
        let code = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
            for (int k = 0; k < 2; k++) b[2 * i + k] += a[2 * j + k];";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 i = 0; i < n; i++)
            for (i32 j = 0; j < n; j++)
                b[(2 * i) + 0] += a[(2 * j) + 0];
                b[(2 * i) + 1] += a[(2 * j) + 1];
        ");
    }
}
