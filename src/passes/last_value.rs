//! Gives each point of a sweep its own copy of a shared record that every plane overwrites. Only the
//! last plane stores its records, which leaves in memory what the sweep would.

use itertools::Itertools;

use super::algebra::Algebra;
use super::shape::{arrays_written, body_at, prepend, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::Effects;
use crate::analysis::idioms::{mentions, same};
use crate::analysis::together::parts_ways;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "privatise with last value", run };

const LARGEST_RECORD: u64 = 512;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let unnested = || Unproven("the loops are not nested");
    let loops = (0..form.depth).map(|at| Canonical::of(body_at(&form.code, at)?.unwrapped()));
    let loops = loops.collect::<Option<Vec<_>>>().ok_or_else(unnested)?;
    let (planes, points) = loops.split_first().ok_or_else(unnested)?;
    let old = points.last().ok_or_else(unnested)?.body;
    let effects = Effects::of(cx.facts, &[Node::Stmt(old)]);
    require(effects.callees.is_empty() && !parts_ways(old), "it calls a function, or jumps")?;
    let mut algebra = Algebra::new(cx, &form.code);
    let ranges = loops.iter().map(|it| {
        algebra
            .range(it)
            .filter(|it| algebra.is_invariant(&it.first) && algebra.is_invariant(&it.end))
    });
    let ranges = ranges.collect::<Option<Vec<_>>>().ok_or(Unproven("its bounds change"))?;
    let (build, mut form, mut body) = (cx.build, form.clone(), old.clone());
    let mut stores = Vec::new();
    for array in arrays_written(old) {
        let is_shared = !cx.is_own(array, &form.code)
            && (cx.program[array].ty.is_array() || algebra.is_steady(array))
            && mentions(&form.code, array) == mentions(old, array);
        let Some(record) = record_of(cx, old, array, points).filter(|_| is_shared) else {
            continue;
        };
        let own = build.temporary(&format!("{}_here", cx.program[array].name), record.ty.clone());
        body.edit_exprs(|it| {
            if same(it, record) {
                *it = build.var(own);
            }
        });
        prepend(build, &mut body, vec![build.declare(own, None)]);
        stores.push(copy(cx, build.copy(record), build.var(own)));
        form.privatised.push(own);
    }
    require(!stores.is_empty(), "no record is overwritten by every plane")?;
    let last = &ranges[0].end + if ranges[0].ascends { -1 } else { 1 };
    let last = algebra.spell(&last, &cx.program[planes.var].ty);
    let is_last = build.binary(BinaryOp::Eq, build.var(planes.var), last);
    let body = build.block([body.as_list(), &[build.when(is_last, build.block(stores))]].concat());
    form.guards.extend(algebra.guards());
    Ok(Form { code: with_replaced(&form.code, old.id, &body), needs_no_alias: true, ..form })
}

/// The one small part of `array` that `body` uses, if the counters of the `points` choose it.
fn record_of<'s>(
    cx: &Context,
    body: &'s Stmt,
    array: VarId,
    points: &[Canonical],
) -> Option<&'s Expr> {
    let mut records = Vec::new();
    Node::Stmt(body).each_expr(|it| {
        let is_record = it.subscripted().as_var() == Some(array) && it.rows().len() == points.len();
        records.extend(is_record.then_some(it));
    });
    let record = *records.first()?;
    let counters = record.subscripts().into_iter().map(|it| it.without_implicit_casts().as_var());
    let mut elements = 0;
    Node::Stmt(body).each_expr(|it| {
        elements += usize::from(it.ty.is_arithmetic() && it.subscripted().as_var() == Some(array))
    });
    (counters.sorted().eq(points.iter().map(|it| Some(it.var)).sorted())
        && [records.len(), elements] == [mentions(body, array); 2]
        && records.iter().all(|it| same(it, record))
        && !Node::Stmt(body).any_expr(|it| matches!(&it.kind, ExprKind::AddressOf(it) if it.subscripted().as_var() == Some(array)))
        && record.ty.is_array()
        && !cx.program[array].is_volatile
        && !cx.program.has_tunable_length(&record.ty)
        && cx.program.size_of(&record.ty)? <= LARGEST_RECORD)
        .then_some(record)
}

/// `to = from`, element by element.
fn copy(cx: &Context, to: Expr, from: Expr) -> Stmt {
    let Type::Array(_, Length::Fixed { value, .. }) = to.ty else {
        return cx.build.assign(to, from);
    };
    let (build, at) = (cx.build, cx.build.temporary("at", Type::INT));
    let each = copy(cx, build.index(to, build.var(at)), build.index(from, build.var(at)));
    build.count(at, [0, value.into()].map(|it| build.int(it)), each)
}
