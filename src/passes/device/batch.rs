//! Unrolls a loop that the threads of a scope stride over. A batch has no tests between its iterations,
//! so that all their loads can start at once.

use super::scope::BITS;
use super::{Axis, Builtin, Kernel, Scope, Term, array_of};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

pub const LONG_BATCH: i128 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batches {
    /// Whole batches, and then single iterations.
    ThenTheRest,
    /// The last batch is filled up with repeats that do not count, which suits short rows.
    Padded,
}

/// The loop counts up by one. With padding, it changes nothing that lasts but the `sums`.
pub fn batch<'p>(
    kernel: &mut Kernel<'p>,
    id: NodeId,
    (batches, scope): (Batches, Scope),
    sums: &[Term<'p>],
) {
    let size = match (batches, scope) {
        (Batches::ThenTheRest, _) | (_, Scope::Warp) => LONG_BATCH,
        (_, Scope::Lanes) => 2,
        (_, Scope::Block | Scope::FullBlock) => 8,
    };
    let sharers = kernel.place_in(scope);
    batch_among(kernel, id, (batches, size), sharers, sums);
}

/// Starts the `loads` of a whole batch before its first iteration, since a compiler will not move them
/// past stores to the same array. Each is an element, and the nodes that read it before any store.
pub fn batch_loads_first(kernel: &mut Kernel, id: NodeId, loads: &[(&Expr, Vec<NodeId>)]) {
    let (build, stmt) = (kernel.build, kernel.find(id));
    let form = Canonical::of(&stmt).expect("only loops that count are batched");
    let sharers = kernel.place_in(Scope::Block);
    let (batch, member) = batch_among(kernel, id, (Batches::ThenTheRest, LONG_BATCH), sharers, &[]);
    let (mut first, mut rest) = (kernel.find(batch), kernel.find(batch));
    let (mut declarations, mut stores) = (Vec::new(), Vec::new());
    for (element, nodes) in loads {
        let var = kernel.temporary("loaded", array_of(element.ty.clone(), LONG_BATCH));
        let own = kernel.var(var).at(kernel.var(member));
        declarations.push(build.declare(var, None));
        stores.push(own.set(kernel.term(element)));
        rest.edit_exprs(|it| {
            if let ExprKind::Update { target, .. } = &mut it.kind
                && target.id == element.id
            {
                // Its target has just been replaced.
                target.id = build.program.new_node();
                *it = kernel.term(element).assigned(kernel.term(it)).expr;
                it.id = build.program.new_node();
            } else if nodes.contains(&it.id) {
                it.kind = own.expr.kind.clone();
            }
        });
    }
    first.edit_stmts(|it| {
        if it.id == form.body.id {
            *it = build.block(stores.clone());
        }
    });
    kernel.replace(batch, |_| {
        build.block([&declarations[..], &[first.clone(), rest.clone()]].concat())
    });
    kernel.record("load first");
}

/// The same in batches of `size`, for a thread that has this number among so many. Returns the loop over a
/// batch, and its counter.
pub(super) fn batch_among<'p>(
    kernel: &mut Kernel<'p>,
    id: NodeId,
    (batches, size): (Batches, i128),
    [lane, lanes]: [Term<'p>; 2],
    sums: &[Term<'p>],
) -> (NodeId, VarId) {
    let (build, stmt) = (kernel.build, kernel.find(id));
    let form = Canonical::of(&stmt).expect("only loops that count are batched");
    let Stride { setup, at, end, base } = Stride::of(kernel, &form, lane);
    let member = kernel.temporary("in_batch", Type::INT);
    let distance = kernel.var(member) * &lanes;
    let exists = |value: &Term<'p>| value.op(end.0, &end.1);
    let iteration = |value: Term<'p>| vec![(&base + value).as_counter_of(&form), form.body.clone()];
    let strides = |kernel: &mut Kernel<'p>, count: i128, last: &Term<'p>, body| {
        let next = Some(at.assigned(advance(kernel, &at, &lanes * count)).expr);
        let (init, test) = (build.stmt(StmtKind::Empty), Some(exists(last).expr));
        build.stmt(StmtKind::For(Box::new(For { init, test, next, body })))
    };
    let (batch, loops) = match batches {
        Batches::ThenTheRest => {
            let batch = kernel.unrolled(member, size, iteration(&at + distance));
            let last = advance(kernel, &at, &lanes * (size - 1));
            let rest = strides(kernel, 1, &at, build.block(iteration(at.clone())));
            (batch.id, vec![strides(kernel, size, &last, batch), rest])
        }
        Batches::Padded => {
            // The thread's own iteration exists, so this difference is exact.
            let ty = if at.expr.ty == Type::INT { BITS } else { Type::LONG };
            let left = end.1.cast(&ty) - at.cast(&ty);
            let is_real = distance.cast(&ty).op(end.0, left);
            let batch = undone_unless(kernel, is_real, sums, |counts| {
                iteration(counts.choose(&at + &distance, &at))
            });
            let batch = kernel.unrolled(member, size, batch);
            (batch.id, vec![strides(kernel, size, &at, batch)])
        }
    };
    kernel.bindings.remove(&id);
    kernel.replace(id, |_| build.block([&setup[..], &loops].concat()));
    kernel.record("batch");
    (batch, member)
}

/// Gives each thread along an axis one iteration at most, so there must be as many threads as iterations.
/// With `aligns`, a warp starts at a multiple of 32.
pub fn drop_stride(kernel: &mut Kernel, id: NodeId, axis: Axis, aligns: bool) {
    let (build, stmt) = (kernel.build, kernel.find(id));
    let form = Canonical::of(&stmt).expect("only loops that count are spread");
    let starts_aligned = build.program.constant_int(form.first).is_some_and(|it| it % 32 == 0);
    let thread = match aligns && !starts_aligned && form.counts_up_in_int(build.program) {
        true => kernel.call(Builtin::AlignedThread, vec![kernel.term(form.first)], Type::INT),
        false => kernel.number(Builtin::Thread(axis)),
    };
    let Stride { mut setup, at, end, base } = Stride::of(kernel, &form, thread);
    let iteration = vec![(&base + &at).as_counter_of(&form), kernel.continuable(form.body.clone())];
    setup.push(at.op(end.0, end.1).guard(iteration));
    kernel.bindings.remove(&id);
    kernel.replace(id, |_| build.block(setup.clone()));
    kernel.record("drop the stride");
}

/// How a thread goes through the loop: `at` strides up to its end, and the counter is `base + at`.
struct Stride<'p> {
    setup: Vec<Stmt>,
    at: Term<'p>,
    end: (BinaryOp, Term<'p>),
    base: Term<'p>,
}

impl<'p> Stride<'p> {
    /// An `int` counter strides itself. Others could pass their type's end, so their iterations are numbered.
    fn of(kernel: &mut Kernel<'p>, form: &Canonical, lane: Term<'p>) -> Self {
        let (program, bound) = (kernel.build.program, kernel.term(form.bound));
        let (name, first) = (&program[form.var].name, kernel.term(form.first));
        if form.counts_up_in_int(program) {
            let first = advance(kernel, &first, lane);
            let (at, of_at) = kernel.define(&format!("{name}_at"), first);
            return Stride {
                setup: vec![of_at],
                at,
                end: (form.order(), bound),
                base: kernel.int(0),
            };
        }
        let count = first.op(form.relation, bound).choose(kernel.long_trips(form), 0);
        let (count, of_count) = kernel.define_as(&format!("{name}_trips"), Type::LONG, count);
        let (base, of_base) =
            kernel.define_as(&format!("{name}_first"), first.expr.ty.clone(), first);
        let (at, of_at) = kernel.define_as(&format!("{name}_number"), Type::LONG, lane);
        Stride { setup: vec![of_count, of_base, of_at], at, end: (BinaryOp::Lt, count), base }
    }
}

fn advance<'p>(kernel: &mut Kernel<'p>, at: &Term<'p>, by: Term<'p>) -> Term<'p> {
    match at.expr.ty == Type::INT {
        true => kernel.call(Builtin::Advance, vec![at.clone(), by], Type::INT),
        false => at + by,
    }
}

fn undone_unless<'p>(
    kernel: &mut Kernel<'p>,
    test: Term<'p>,
    sums: &[Term<'p>],
    code: impl FnOnce(&Term<'p>) -> Vec<Stmt>,
) -> Vec<Stmt> {
    let (counts, declaration) = kernel.define("counts", test);
    let (mut saves, mut restores) = (vec![declaration], Vec::new());
    for sum in sums {
        let before = kernel.temporary("before", sum.expr.ty.clone());
        saves.push(kernel.build.declare(before, Some(sum.expr.clone())));
        restores.push(sum.set(counts.choose(sum, kernel.var(before))));
    }
    [saves, vec![kernel.build.block(code(&counts))], restores].concat()
}
