//! Makes the next loop of a perfect nest parallel too, so that each of its iterations can have its own work arrays.

use super::algebra::Algebra;
use super::shape::{body_at, outermost};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::ir::{Form, Order, Stmt};

pub const PASS: Pass = Pass { name: "collapse", run };

/// The same, only where there are such arrays.
pub const LINES: Pass = Pass { name: "collapse", run: of_lines };

fn of_lines(cx: &Context, form: &Form) -> Rewritten {
    let is_outer = |var: &_| !cx.is_scratch(*var, &form.code);
    require(
        cx.own_memory(&form.code, &form.code).iter().any(is_outer),
        "its threads have no work array",
    )?;
    run(cx, form)
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let inner = body_at(&form.code, form.depth).and_then(|it| Canonical::of(it.unwrapped()));
    let inner = inner.ok_or(Unproven("the loops are not perfectly nested"))?;
    require(
        outermost(inner.body, Stmt::is_loop).len() > 1,
        "no two loops inside could share a work array",
    )?;
    let mut algebra = Algebra::new(cx, &form.code);
    let range = algebra
        .range(&inner)
        .filter(|it| algebra.is_invariant(&it.first) && algebra.is_invariant(&it.end));
    require(range.is_some(), "the bounds of the inner loop change")?;
    Ok(Form { depth: form.depth + 1, order: Order::ToProve, ..form.clone() })
}
