//! Runs one wavefront of a nest: the points whose iteration numbers add up to the wave's.

use super::{Builtin, Kernel, Scope, Term};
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

/// Runs two such loops, which count up in an `int`, as a block. It takes as many rows at a time as it has
/// threads, and each thread keeps one point behind the one before it, with a barrier after each step.
pub fn skew_in_block(kernel: &mut Kernel, nest: [&Stmt; 2]) {
    let build = kernel.build;
    let forms = nest.map(|it| Canonical::of(it).expect("only loops that count are skewed"));
    let is_small = |it: &Expr| build.program.constant_int(it).is_some_and(|it| it.abs() < 1 << 28);
    let ty =
        if forms.iter().all(|it| it.header_exprs().all(is_small)) { Type::INT } else { Type::LONG };
    let [rows, columns] = forms.each_ref().map(|form| {
        let [first, bound] = [form.first, form.bound].map(|it| kernel.term(it).cast(&ty));
        bound - first + i128::from(form.includes_bound())
    });
    let [strip, wave] = ["strip", "wave"].map(|it| kernel.temporary(it, ty.clone()));
    let [thread, threads] = kernel.place_in(Scope::Block);
    let (row, column) = (kernel.var(strip) + &thread, kernel.var(wave) - &thread);
    let enter =
        |form: &Canonical, number: &Term| (kernel.term(form.first) + number).as_counter_of(form);
    let point = vec![
        enter(&forms[0], &row),
        enter(&forms[1], &column),
        kernel.continuable(forms[1].body.clone()),
    ];
    let exists = [column.op(BinaryOp::Ge, 0), column.below(columns.clone())];
    let exists = exists.into_iter().fold(row.below(&rows), |all, it| all.op(BinaryOp::And, it));
    let left = &rows - kernel.var(strip);
    let (waves, of_waves) =
        kernel.define_as("waves", ty, left.below(&threads).choose(&left, &threads) + columns - 1);
    let step = vec![exists.guard(point), kernel.barrier(true)];
    let sweep = kernel.stride(wave, [kernel.int(0), waves, kernel.int(1)], step);
    let strips = kernel.stride(strip, [kernel.int(0), rows, threads], vec![of_waves, sweep]);
    kernel.bindings.remove(&nest[0].id);
    kernel.replace(nest[0].id, |_| strips.clone());
    kernel.record("skew");
}

/// How many steps a counter takes to get to `value`.
fn distance<'p>(kernel: &Kernel<'p>, form: &Canonical, value: &Expr) -> Term<'p> {
    let [from, to] = [form.first, value].map(|it| kernel.term(it).cast(&Type::LONG));
    if form.ascends() { to - from } else { from - to }
}
