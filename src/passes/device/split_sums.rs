//! Cuts each row's sums into slices, for two kernels: one in which a thread sums a slice, and one that
//! adds the slices up. This changes the order of the sums.

use super::batch::{Batches, LONG_BATCH, batch_among};
use super::rfactor::Part;
use super::{Axis, Binding, Builtin, Kernel, Scope, Term};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// The loop `inner` stands directly in `rows`, and both count up by one.
#[derive(Clone, Copy)]
pub struct Rows {
    pub rows: NodeId,
    pub inner: NodeId,
}

/// Keeps of a row only what comes before its loop, without the `dropped` statements.
pub fn up_to_the_loop(kernel: &mut Kernel, nest: Rows, dropped: &[NodeId]) {
    let build = kernel.build;
    kernel.edit_body(nest.rows, |body| {
        let all = body.unwrapped().as_list();
        let last = all.iter().position(|it| it.id == nest.inner).expect("it stands in the row");
        build.block(all[..=last].to_vec())
    });
    kernel.remove(dropped);
}

/// Spreads the slices of all rows along x. Adjacent threads take adjacent slices if those
/// `lie_together` in memory, and else adjacent rows.
pub fn sum_slices<'p>(kernel: &mut Kernel<'p>, nest: Rows, parts: &[Part<'p>], lie_together: bool) {
    let (build, stmt) = (kernel.build, kernel.find(nest.rows));
    let form = Canonical::of(&stmt).expect("rows are counted");
    let (rows, slices) = (kernel.trips(&form), kernel.number(Builtin::Slices));
    let counter = kernel.temporary("share", Type::INT);
    let share = kernel.var(counter);
    let (row, slice) = match lie_together {
        true => (&share / &slices, &share % &slices),
        false => (&share % &rows, &share / &rows),
    };
    let (slice, of_slice) = kernel.define("slice", slice);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (part, cell) in parts.iter().zip(cells(kernel, &form, parts, &slice)) {
        let identity = Builtin::Identity(part.op.clone());
        before.push(part.place.set(kernel.builtin(identity, part.place.expr.ty.clone())));
        after.push(cell.set(&part.place));
    }
    super::rfactor::note_reordered(kernel, nest.inner, parts);
    kernel.replace(nest.inner, |it| build.block([&before[..], &[it], &after].concat()));
    batch_among(
        kernel,
        nest.inner,
        (Batches::ThenTheRest, LONG_BATCH),
        [slice, slices.clone()],
        &[],
    );

    let body = kernel.find(nest.rows).loop_body_mut().expect("it is a loop").clone();
    let enter = (kernel.term(form.first) + row).as_counter_of(&form);
    let all = [kernel.int(0), rows * slices, kernel.int(1)];
    let shares = kernel.stride(counter, all, vec![of_slice, enter, body]);
    kernel.bindings.remove(&nest.rows);
    kernel.bindings.insert(shares.id, Binding::Grid(Axis::X));
    kernel.replace(nest.rows, |_| shares.clone());
    kernel.record("slice");
}

/// Lets a block add up a row's slices in the place of its loop.
pub fn add_slices<'p>(kernel: &mut Kernel<'p>, nest: Rows, parts: &[Part<'p>]) {
    let stmt = kernel.find(nest.rows);
    let form = Canonical::of(&stmt).expect("rows are counted");
    let counter = kernel.temporary("slice", Type::INT);
    let cells = cells(kernel, &form, parts, &kernel.var(counter));
    let add = |(part, cell): (&Part<'p>, Term<'p>)| {
        let operands = vec![part.place.clone(), cell];
        kernel.call(Builtin::Combine(part.op.clone()), operands, Type::Void).stmt()
    };
    let body = parts.iter().zip(cells).map(add).collect();
    let all = [kernel.int(0), kernel.number(Builtin::Slices), kernel.int(1)];
    let slices = kernel.stride(counter, all, body);
    kernel.replace(nest.inner, |_| slices.clone());
    let sharers = kernel.place_in(Scope::FullBlock);
    batch_among(kernel, slices.id, (Batches::ThenTheRest, 2 * LONG_BATCH), sharers, &[]);
}

/// Where a slice of the present row leaves each of its sums.
fn cells<'p>(
    kernel: &mut Kernel<'p>,
    rows: &Canonical,
    parts: &[Part<'p>],
    slice: &Term<'p>,
) -> Vec<Term<'p>> {
    let all = kernel.builtin(Builtin::SliceSums, parts[0].place.expr.ty.clone().pointer_to());
    let (slices, count) = (kernel.number(Builtin::Slices), parts.len() as i128);
    let row = kernel.var(rows.var) - kernel.term(rows.first);
    (0..count).map(|part| all.at((&row * count + part) * &slices + slice)).collect()
}
