//! Keeps the user's C++ as it is written, for the targets whose kernels are C++.
//!
//! The loop's own lines become the body of its plain kernel, and the classes and functions that
//! they reach are copied before it, marked for the device. A copy is made only if every name in it
//! is accounted for by the typed program, so that it means there what it meant at home. Any doubt
//! leaves the kernel in its lowered form.

mod closure;
mod names;
mod tokens;

use itertools::Itertools;

use super::tidy::walk::{self, Node};
use crate::analysis::canonical::Canonical;
use crate::analysis::sites::Site;
use crate::ir::{self as sema, Program, Type, VarId};
use crate::kernel::in_place::verbatim::Binding;
use crate::kernel::ir::{Decl, Expr, Function, Module, Param, Stmt, Ty, prelude};
use crate::kernel::plan::Plan;
use crate::source::SourceMap;
use closure::Closure;
use tokens::Files;

/// Rewrites the plain kernels of `module` that allow it, and gives it the code that they need.
pub fn keep_source(
    module: &mut Module,
    loops: &[(&Site, &Plan)],
    program: &Program,
    sources: &SourceMap,
    mark: &'static str,
) {
    let files = Files::new(sources);
    let constants = module.constants.iter().map(|(name, _)| name.clone()).collect();
    let mut closure = Closure::new(program, &files, &constants, mark);
    for (site, plan) in loops {
        let name = plan.runs.first().map(|run| &run.kernel);
        let Some(kernel) = module.functions.iter_mut().find(|it| Some(&it.name) == name) else {
            continue;
        };
        let mut grown = closure.clone();
        if let Some(rewritten) =
            rewrite(kernel, site, plan, &mut grown).filter(|_| grown.text().is_some())
        {
            (*kernel, closure) = (rewritten, grown);
        }
    }
    module.source = closure.text().unwrap_or_default();
}

/// Whether a kernel holds the user's own lines.
pub fn is_kept(function: &Function) -> bool {
    let mut found = false;
    walk::each_in(&function.body, &mut |node| found |= matches!(node, Node::Stmt(Stmt::Source(_))));
    found
}

fn rewrite<'p>(
    kernel: &Function,
    site: &Site<'p>,
    plan: &Plan,
    closure: &mut Closure<'_, 'p>,
) -> Option<Function> {
    let (program, variables) = (closure.program, plan.verbatim.as_ref()?);
    let function = &program[site.function];
    (!function.is_templated).then_some(())?;
    let mut kernel = kernel.clone();
    let (stmts, kept, body) =
        innermost(&mut kernel.body, site.stmt.as_construct()?.body.as_ref()?, program)?;
    stmts.truncate(kept);
    stmts.push(Stmt::Source(closure.add_loop(body, site, variables)?));
    let mut bindings = Vec::new();
    for (var, binding) in variables {
        let own = &*program[*var].name;
        let name = if let Binding::Elements(name) = binding { name } else { own };
        match kernel.params.iter_mut().find(|param| param.name == name) {
            Some(param) => bindings.extend(bind(param, *var, binding, closure)?.map(Stmt::Source)),
            None if !matches!(binding, Binding::Value) => return None,
            None => declarations(&kernel).iter().any(|decl| decl.name == own).then_some(())?,
        }
    }
    is_frame_plain(&kernel).then_some(())?;
    kernel.body.splice(..0, bindings);
    Some(kernel)
}

fn declarations(kernel: &Function) -> Vec<&Decl> {
    let mut found = Vec::new();
    walk::each_in(&kernel.body, &mut |node| {
        if let Node::Stmt(Stmt::Decl(decl)) = node {
            found.push(decl);
        }
    });
    found
}

/// Whether the code around the user's lines needs no lowered function or struct. It may compute
/// the end of a vector, as a pointer of the same type as a parameter.
fn is_frame_plain(kernel: &Function) -> bool {
    let mut is_plain = true;
    walk::each_in(&kernel.body, &mut |node| {
        is_plain &= match node {
            Node::Expr(Expr::Call(name, _)) => prelude::defines(name),
            Node::Expr(it) => {
                !matches!(it, Expr::Deref(_) | Expr::Index(..) | Expr::Member(..) | Expr::Block(_))
            }
            Node::Stmt(_) => true,
        }
    });
    let is_known = |ty: &Ty| match ty {
        Ty::Array(element, _) => element.number_bytes().is_some(),
        _ => ty.number_bytes().is_some() || kernel.params.iter().any(|param| param.ty == *ty),
    };
    is_plain && declarations(kernel).iter().all(|decl| is_known(&decl.ty))
}

/// Gives a parameter the user's own type. A declaration of the user's own name may have to follow.
fn bind(
    param: &mut Param,
    var: VarId,
    binding: &Binding,
    closure: &mut Closure,
) -> Option<Option<String>> {
    let (program, declared) = (closure.program, &closure.program[var]);
    let Ty::Pointer(target, _) = &mut param.ty else {
        return names::has_own_spelling(&declared.ty).then_some(None);
    };
    let object = if declared.is_reference { declared.ty.element()? } else { &declared.ty };
    let pointee = match (binding, object) {
        (Binding::Address, _) => object,
        (Binding::Elements(_), Type::Record(vector)) => program[*vector].fields[0].ty.element()?,
        _ => object.element()?,
    };
    // `const` was inferred from the lowered code. The user's may call a method that lacks it.
    **target = match (pointee, &**target) {
        (Type::Record(record), _) => closure.add_record(*record)?,
        (_, Ty::Const(number)) if names::has_own_spelling(pointee) => (**number).clone(),
        (_, number) => names::has_own_spelling(pointee).then(|| number.clone())?,
    };
    Some(match binding {
        Binding::Value => None,
        Binding::Elements(elements) => Some(format!("auto *{} = {elements};", declared.name)),
        Binding::Address => {
            param.name += "_address";
            (!program.vars.iter().any(|other| *other.name == param.name)).then_some(())?;
            Some(format!("auto &{} = *{};", declared.name, param.name))
        }
    })
}

/// Follows the kernel's loops over the grid and the user's loops down together. Gives the
/// statements that stand for the body of the last, how many of them set its counter, and that body.
fn innermost<'k, 'p>(
    stmts: &'k mut [Stmt],
    own: &'p sema::Stmt,
    program: &Program,
) -> Option<(&'k mut Vec<Stmt>, usize, &'p sema::Stmt)> {
    let form = Canonical::of(own.unwrapped())?;
    let counter = &*program[form.var].name;
    let is_frame = |stmt: &Stmt| match stmt {
        Stmt::Expr(Expr::Call(name, _)) => name == "OMP2GPU_REDUCE",
        Stmt::Expr(Expr::Assign(None, target, _)) => matches!(**target, Expr::Name(_)),
        _ => matches!(stmt, Stmt::Decl(_) | Stmt::Blank | Stmt::Comment { .. } | Stmt::KeepRolled),
    };
    let (init, body) = match stmts.iter_mut().filter(|stmt| !is_frame(stmt)).exactly_one().ok()? {
        Stmt::Block(inner) => return innermost(inner, own, program),
        Stmt::For { init: Some(init), body, .. } => (init, body),
        _ => return None,
    };
    let sets_counter = |stmt: &Stmt| match stmt {
        Stmt::Decl(decl) => decl.name == counter,
        Stmt::Expr(Expr::Assign(None, target, _)) => **target == Expr::name(counter),
        _ => false,
    };
    let kept = usize::from(!sets_counter(init));
    (kept == 0 || body.first().is_some_and(sets_counter)).then_some(())?;
    names::has_own_spelling(&program[form.var].ty).then_some(())?;
    let mut is_spread = false;
    walk::each_in(body, &mut |node| {
        is_spread |= matches!(node, Node::Expr(Expr::Name(it)) if prelude::defines(it))
    });
    if is_spread { innermost(body, form.body, program) } else { Some((body, kept, form.body)) }
}
