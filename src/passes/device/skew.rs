//! Runs one wavefront of a nest: the points whose iteration numbers add up to the wave's.

use super::{Builtin, Kernel, Term};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// The `loops` are perfectly nested, and move by one. The last keeps one iteration at most.
pub fn skew(kernel: &mut Kernel, loops: &[(&Stmt, Canonical)]) {
    let Some(((innermost, form), outer)) = loops.split_last() else { return };
    let wave = kernel.builtin(Builtin::Wave, Type::LONG);
    let left = outer
        .iter()
        .fold(wave, |left, (_, form)| left - distance(kernel, form, &kernel.build.var(form.var)));
    let name = format!("{}_number", kernel.build.program[form.var].name);
    let var = kernel.temporary(&name, Type::LONG);
    let (build, number) = (kernel.build, kernel.var(var));
    let trips = distance(kernel, form, form.bound) + i128::from(form.includes_bound());
    let exists = number.op(BinaryOp::Ge, 0).op(BinaryOp::And, number.below(trips));
    let value = kernel
        .term(form.first)
        .op(if form.ascends() { BinaryOp::Add } else { BinaryOp::Sub }, &number);
    let counter = value.as_counter_of(form);
    let point =
        [build.declare(var, Some(left.expr)), exists.guard(vec![counter, form.body.clone()])];
    kernel.replace(innermost.id, |_| build.block(point.to_vec()));
    kernel.record("skew");
}

/// How many steps a counter takes to get to `value`.
fn distance<'p>(kernel: &Kernel<'p>, form: &Canonical, value: &Expr) -> Term<'p> {
    let [from, to] = [form.first, value].map(|it| kernel.term(it).cast(&Type::LONG));
    if form.ascends() { to - from } else { from - to }
}
