//! Unrolls a loop that the lanes of a row stride over. A batch has no tests between its iterations,
//! so that all their loads can start at once.

use super::{Axis, Builtin, Kernel, Term};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

const LONG_BATCH: i128 = 4;
const SHORT_BATCH: i128 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batches {
    /// Whole batches, and then single iterations.
    ThenTheRest,
    /// The last batch is filled up with repeats that do not count, which suits short rows.
    Padded,
}

/// The loop counts up by one in an `int`. With padding, it changes nothing that lasts but the `sums`.
pub fn batch<'p>(kernel: &mut Kernel<'p>, id: NodeId, batches: Batches, sums: &[Term<'p>]) {
    let (build, stmt) = (kernel.build, kernel.find(id));
    let form = Canonical::of(&stmt).expect("only loops that count are batched");
    let [lane, lanes] =
        [Builtin::Thread(Axis::X), Builtin::Threads(Axis::X)].map(|it| kernel.number(it));
    let first = advance(kernel, &kernel.term(form.first), lane);
    let (at, declaration) = kernel.define(&format!("{}_at", build.program[form.var].name), first);
    let member = kernel.temporary("in_batch", Type::INT);
    let (bound, distance) = (kernel.term(form.bound), kernel.var(member) * &lanes);
    let exists = |value: &Term<'p>| value.op(form.order(), &bound);
    let iteration = |value: Term| {
        let counter = if form.declares_var {
            build.declare(form.var, Some(value.expr))
        } else {
            build.assign(build.var(form.var), value.expr)
        };
        vec![counter, form.body.clone()]
    };
    let strides = |kernel: &mut Kernel<'p>, count: i128, last: &Term<'p>, body| {
        let StmtKind::Expr(next) = at.set(advance(kernel, &at, &lanes * count)).kind else {
            unreachable!()
        };
        let (init, test) = (build.stmt(StmtKind::Empty), Some(exists(last).expr));
        build.stmt(StmtKind::For(Box::new(For { init, test, next: Some(next), body })))
    };
    let loops = match batches {
        Batches::ThenTheRest => {
            let batch = kernel.unrolled(member, LONG_BATCH, iteration(&at + distance));
            let last = advance(kernel, &at, &lanes * (LONG_BATCH - 1));
            vec![
                strides(kernel, LONG_BATCH, &last, batch),
                strides(kernel, 1, &at, build.block(iteration(at.clone()))),
            ]
        }
        Batches::Padded => {
            let next = advance(kernel, &at, distance);
            let batch = undone_unless(
                kernel,
                exists(&next),
                sums,
                iteration(exists(&next).choose(&next, &at)),
            );
            let batch = kernel.unrolled(member, SHORT_BATCH, batch);
            vec![strides(kernel, SHORT_BATCH, &at, batch)]
        }
    };
    kernel.bindings.remove(&id);
    kernel.replace(id, |_| build.block([std::slice::from_ref(&declaration), &loops].concat()));
    kernel.record("batch");
}

fn advance<'p>(kernel: &mut Kernel<'p>, at: &Term<'p>, by: Term<'p>) -> Term<'p> {
    kernel.call(Builtin::Advance, vec![at.clone(), by], Type::INT)
}

fn undone_unless<'p>(
    kernel: &mut Kernel<'p>,
    test: Term<'p>,
    sums: &[Term<'p>],
    code: Vec<Stmt>,
) -> Vec<Stmt> {
    let (counts, declaration) = kernel.define("counts", test);
    let (mut saves, mut restores) = (vec![declaration], Vec::new());
    for sum in sums {
        let before = kernel.temporary("before", sum.expr.ty.clone());
        saves.push(kernel.build.declare(before, Some(sum.expr.clone())));
        restores.push(sum.set(counts.choose(sum, kernel.var(before))));
    }
    [saves, vec![kernel.build.block(code)], restores].concat()
}
