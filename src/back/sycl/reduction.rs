//! Puts `sycl::reduction` in the place of `OMP2GPU_REDUCE`, for the operators that mean the same in both.

use crate::back::tidy::walk::Node;
use crate::kernel::ir::{Expr, Function, Stmt, Ty};
use crate::kernel::plan::{Arg, Plan};

/// One variable of `OMP2GPU_REDUCE`, whose parameters are named after it.
pub struct Reduction<'a> {
    pub variable: &'a str,
    /// That of its function object in SYCL.
    pub combiner: &'static str,
    pub ty: &'a Ty,
}

impl<'a> Reduction<'a> {
    /// `None` unless SYCL serves all of them.
    pub fn all_of(kernel: &'a Function) -> Option<Vec<Self>> {
        let [_, list] = split(&kernel.body)?.1 else { return None };
        let mut all = Vec::new();
        Node::Expr(list).each(&mut |node| {
            if let Node::Expr(Expr::Call(name, args)) = node
                && name == "OMP2GPU_REDUCTION"
            {
                all.push(Reduction::of(args, kernel));
            }
        });
        all.into_iter().collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    }

    fn of(args: &'a [Expr], kernel: &'a Function) -> Option<Self> {
        let [Expr::Name(operator), Expr::Name(variable), _] = args else { return None };
        let ty = &kernel.params.iter().find(|it| it.name == format!("{variable}_before"))?.ty;
        ty.number_bytes().filter(|bytes| *bytes >= 4)?;
        let combiner = match (operator.as_str(), ty) {
            ("sum", _) => "plus",
            ("product", _) => "multiplies",
            ("bit_and", _) => "bit_and",
            ("bit_or", _) => "bit_or",
            ("bit_xor", _) => "bit_xor",
            // Of floating-point values, SYCL leaves open what becomes of a NaN.
            ("min", Ty::Int(_)) => "minimum",
            ("max", Ty::Int(_)) => "maximum",
            _ => return None,
        };
        Some(Reduction { variable, combiner, ty })
    }

    pub fn part(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.variable)
    }
}

/// The statements before the `OMP2GPU_REDUCE` that ends a kernel, and its arguments.
pub fn split(body: &[Stmt]) -> Option<(&[Stmt], &[Expr])> {
    match body {
        [before @ .., Stmt::Expr(Expr::Call(name, args))] if name == "OMP2GPU_REDUCE" => {
            Some((before, args))
        }
        _ => None,
    }
}

/// Takes the tree's memory from a plan's first kernel and from its launcher, if SYCL can reduce
/// instead. Tuned kernels share its arguments, so with them the tree stays.
pub fn drop_tree(kernel: &mut Function, plan: &mut Plan) -> bool {
    let Some((shared, params)) = memory_of_tree(kernel) else { return false };
    let [run, others @ ..] = &mut plan.runs[..] else { return false };
    let is_alone = others.iter().all(|other| other.unless.is_some());
    if !is_alone || !run.tuned.is_empty() || run.blocks.is_some() {
        return false;
    }
    kernel.body.retain(|stmt| !matches!(stmt, Stmt::Decl(it) if shared.contains(&it.name)));
    kernel.params.retain(|param| !params.contains(&param.name));
    run.args.retain(|arg| !matches!(arg, Arg::Array(handle) if params.contains(handle)));
    plan.scratch.retain(|buffer| !params.contains(&buffer.handle));
    plan.runs.truncate(1);
    true
}

/// The names of its arrays in shared memory, and of its parameters.
fn memory_of_tree(kernel: &Function) -> Option<(Vec<String>, Vec<String>)> {
    let (all, (_, args)) = (Reduction::all_of(kernel)?, split(&kernel.body)?);
    let Expr::Name(counter) = &args[0] else { return None };
    let params = all.iter().map(|it| it.part("partials")).chain([counter.clone()]);
    Some((all.iter().map(|it| it.part("shared")).collect(), params.collect()))
}
