//! What SYCL needs beyond a dialect. There a kernel is a function of the host, which gives a lambda
//! to a command group.
//!
//! This file decides which form each kernel takes, and `print` writes it. `range` finds the loops
//! that can be a `parallel_for` over a range, and `reduction` those that `sycl::reduction` serves.

mod print;
mod range;
mod reduction;

use rustc_hash::FxHashSet;

pub(super) use print::function;

use super::tidy::walk::{self, Node};
use crate::kernel::ir::{
    Axis, Expr, Function, FunctionKind, Lambda, Module, Param, Stmt, Ty, prelude,
};
use crate::kernel::plan::{Plan, Run, ScratchSize};
use range::RangeLoop;

/// The `nd_item` in which the prelude's macros find a work-item's place.
const ITEM: &str = "omp2gpu_item";

/// Chooses the forms of a module's kernels. It must see them lowered, before any holds the user's text.
pub fn choose_forms<'a>(module: &mut Module, plans: impl Iterator<Item = &'a mut Plan>) {
    pass_item_to_helpers(module);
    for plan in plans {
        let names = Vec::from_iter(plan.runs.iter().map(|run| run.kernel.clone()));
        for (at, name) in names.iter().enumerate() {
            let kernel = module.functions.iter_mut().find(|it| it.name == *name);
            let Some(kernel) = kernel.filter(|it| can_be_lambda(it)) else { continue };
            let reduces = at == 0 && reduction::drop_tree(kernel, plan);
            let over_range = plan.runs.get(at).is_some_and(|run| has_free_grid(plan, run))
                && RangeLoop::of(&kernel.body, reduces).is_some_and(|it| !needs_item(&it.body));
            kernel.lambda = Some(Lambda { over_range, reduces });
        }
    }
}

/// Callees come first, so that their callers are seen to need it too.
fn pass_item_to_helpers(module: &mut Module) {
    let mut takers = FxHashSet::default();
    for function in &mut module.functions {
        walk::change_exprs(&mut function.body, &mut |expr| {
            if let Expr::Call(name, args) = expr
                && takers.contains(name)
            {
                args.insert(0, Expr::name(ITEM));
            }
        });
        if takes_item(function) {
            takers.insert(function.name.clone());
        }
    }
}

fn takes_item(function: &Function) -> bool {
    function.kind == FunctionKind::Helper && needs_item(&function.body)
}

fn needs_item(stmts: &[Stmt]) -> bool {
    let placeless = [prelude::ADVANCE, prelude::FENCE, prelude::MAX_GROUP];
    let placeless =
        [&placeless[..], &prelude::SWAP_IF, &prelude::TO_BITS, &prelude::FROM_BITS].concat();
    holds(stmts, |node| match node {
        Node::Expr(Expr::Name(name) | Expr::Call(name, _)) => {
            name == ITEM || prelude::defines(name) && !placeless.contains(&name.as_str())
        }
        _ => false,
    })
}

fn shuffles(kernel: &Function) -> bool {
    holds(
        &kernel.body,
        |node| matches!(node, Node::Expr(Expr::Call(name, _)) if prelude::FROM_LANE.contains(&name.as_str())),
    )
}

fn holds(stmts: &[Stmt], is_wanted: impl Fn(Node) -> bool) -> bool {
    let mut found = false;
    walk::each_in(stmts, &mut |node| found |= is_wanted(node));
    found
}

/// What a lambda captures is constant, and its pointers can be `restrict` only all together.
fn can_be_lambda(kernel: &Function) -> bool {
    let (pointers, values): (Vec<_>, Vec<_>) =
        kernel.params.iter().partition(|it| matches!(it.ty, Ty::Pointer(..)));
    let is_among =
        |params: &[&Param], place: &Expr| params.iter().any(|it| *place == Expr::name(&it.name));
    let changes_param = holds(&kernel.body, |node| match node {
        Node::Expr(
            Expr::Assign(_, place, _) | Expr::Step { target: place, .. } | Expr::AddressOf(place),
        ) => is_among(&values, place) || is_among(&pointers, place),
        // A macro may assign to a number that it is given.
        Node::Expr(Expr::Call(name, args)) if name.starts_with("OMP2GPU_") => {
            args.iter().any(|arg| is_among(&values, arg))
        }
        _ => false,
    });
    pointers.iter().all(|it| it.restrict == pointers[0].restrict)
        && values.iter().all(|it| it.ty.number_bytes().is_some())
        && !changes_param
        && !shuffles(kernel)
}

/// Whether the launcher allows a work-item for each iteration along x, and has seen that there is one.
///
/// Nests keep the runtime's grid. SYCL's groups must divide a range, so awkward sizes would give
/// tiny ones, and only for one dimension do implementations pad it.
fn has_free_grid(plan: &Plan, run: &Run) -> bool {
    let [threads] = &run.threads[..] else { return false };
    let team = &plan.team;
    let depends_on_grid = |size: &ScratchSize| {
        matches!(
            size,
            ScratchSize::PerThread { .. } | ScratchSize::PerGroup(_) | ScratchSize::Partials
        )
    };
    threads.axis == Axis::X
        && !threads.is_conditional
        && plan.trips.contains(&threads.count)
        && !run.shape.one_group
        && (team.most_threads.is_none() && team.shares.is_none() && team.ordered_chunk.is_none())
        && plan.log.is_none()
        && !plan.scratch.iter().any(|buffer| depends_on_grid(&buffer.size))
}
