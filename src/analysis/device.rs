//! Which library calls a kernel can make itself, and which it can leave for the host.

use super::library;
use crate::ir::{Expr, ExprKind, Node, Program, Type};

/// Library functions that lowering knows, beside libm.
pub const ON_DEVICE: &str =
    "abs labs llabs memcpy memmove memset malloc calloc free __omp2gpu_new __omp2gpu_delete __omp2gpu_at_end
    __builtin_inf __builtin_inff __builtin_huge_val __builtin_huge_valf __builtin_nan __builtin_nanf
    frexp frexpf modf modff omp_get_thread_num omp_get_num_threads omp_get_max_threads
    omp_get_num_procs omp_get_dynamic omp_get_thread_limit
    __omp2gpu_below __omp2gpu_require __omp2gpu_stream_key";

/// Library functions that a kernel leaves for the host to call.
pub const DEFERRED: &[&str] = &[
    "printf",
    "fprintf",
    "puts",
    "fputs",
    "putchar",
    "perror",
    "fflush",
    "exit",
    "abort",
    "omp2gpu_abort_ranks",
    "__omp2gpu_assert",
    GIVE_UP,
    REPLAY,
];

/// The kernel's work is dropped, and the CPU runs the loop from its start.
pub const GIVE_UP: &str = "__omp2gpu_give_up";
/// The host runs the statement whose place this call has, with these values.
pub const REPLAY: &str = "__omp2gpu_replay";
/// Its first argument, which is known to lie between zero and the second.
pub const BELOW: &str = "__omp2gpu_below";
/// The launcher tests that two numbers stand in a relation, which the first argument gives.
pub const REQUIRE: &str = "__omp2gpu_require";

/// A change of a vector has so many if its elements are plain values, and fewer otherwise.
pub const SPLICE_ARGUMENTS: usize = 7;

/// Whether a node itself keeps its loop off the device. It only guides rewrites, and may err.
pub fn needs_host(program: &Program, node: Node) -> bool {
    let call = if let Node::Expr(expr) = node { expr.as_call() } else { None };
    let Some((callee, args)) = call else { return node.as_opaque().is_some() };
    let function = &program[callee];
    let name = &*function.name;
    let is_known = library::is_pure(name)
        || ON_DEVICE.split_whitespace().any(|each| each == name)
        || (DEFERRED.contains(&name) && args.iter().all(|arg| can_be_logged(program, arg)));
    function.definition.is_none() && !(function.is_system && is_known)
}

fn can_be_logged(program: &Program, arg: &Expr) -> bool {
    let inner = arg.without_casts();
    let is_text =
        matches!(&inner.kind, ExprKind::Decay(it) if matches!(it.kind, ExprKind::String(_)));
    let is_choice = matches!(&inner.kind, ExprKind::Conditional(_, a, b) if can_be_logged(program, a) && can_be_logged(program, b));
    !matches!(arg.ty, Type::Pointer(_))
        || is_text
        || is_choice
        || inner.as_var().is_some_and(|var| program[var].is_system)
}
