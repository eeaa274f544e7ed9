//! Moves a private array's declaration into the loops that use it. The planner must then prove that
//! each of their iterations writes all that it reads of it.

use itertools::Itertools;

use super::Context;
use super::shape::{any_stmt, declares, expand_stmts, outermost, prepend, split_declarations};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::declared_in;
use crate::analysis::idioms::mentions;
use crate::ir::*;

/// `form` with `var` declared in each of the `loops` that uses it. Nothing after the nest may read it.
pub(super) fn sink(cx: &Context, form: &Form, var: VarId, loops: &[NodeId]) -> Option<Form> {
    let users = outermost(&form.code, |it| loops.contains(&it.id)).into_iter();
    let users = users.filter(|it| mentions(it, var) > 0).collect_vec();
    let bodies =
        users.iter().map(|it| Some(Canonical::of(it)?.body)).collect::<Option<Vec<_>>>()?;
    let is_set_up = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Decl(vars) if vars.iter().any(|it| it.var == var && it.init.is_some()));
    let is_movable = cx.program[var].storage.is_automatic()
        && cx.program.size_of(&cx.program[var].ty).is_some()
        && !cx.program[var].is_constructed
        && !any_stmt(&form.code, is_set_up)
        && bodies.iter().all(|it| !declared_in(Node::Stmt(it)).contains(&var))
        && bodies.iter().map(|it| mentions(it, var)).sum::<usize>() == mentions(&form.code, var);
    let mut form = is_movable.then(|| form.clone())?;
    split_declarations(cx.build, &mut form.code);
    expand_stmts(cx.build, &mut form.code, &mut |it| declares(it, var).then(Vec::new));
    form.code.edit_stmts(|stmt| {
        let is_user = users.iter().any(|it| it.id == stmt.id);
        if let Some(body) = stmt.loop_body_mut().filter(|_| is_user) {
            prepend(cx.build, body, vec![cx.build.declare(var, None)]);
        }
    });
    form.privatised.push(var);
    Some(form)
}
