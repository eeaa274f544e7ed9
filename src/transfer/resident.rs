//! Which objects may have their data on the device between kernels.

use rustc_hash::FxHashSet;

use super::{Input, Launch};
use crate::analysis::facts::Facts;
use crate::analysis::pointers::{Object, ObjectSet};
use crate::ir::*;
use crate::source::Language;

pub(super) struct Resident {
    pub vars: FxHashSet<VarId>,
    /// The characters of strings, if no kernel can reach them.
    spared: ObjectSet,
    escaped: ObjectSet,
}

impl Resident {
    pub fn new(input: &Input, vars: FxHashSet<VarId>) -> Self {
        let text = input.facts.pointers.text();
        let is_spared = !text.is_empty() && !kernels_may_reach(input, &text);
        let spared = if is_spared { text } else { ObjectSet::default() };
        Resident { vars, spared, escaped: input.facts.pointers.escaped().clone() }
    }

    pub fn among(&self, mut objects: ObjectSet) -> ObjectSet {
        objects.retain(|object| match object {
            Object::Var(var) => self.vars.contains(&var),
            Object::Heap(_) | Object::Unknown => !self.spared.contains(object),
            Object::Literal | Object::Function(_) => false,
        });
        objects.recheck_escape(&self.escaped);
        objects
    }
}

/// A pointer of unknown origin leads into a string only if it points to bytes, or was cast from one
/// that does.
fn kernels_may_reach(input: &Input, text: &ObjectSet) -> bool {
    let Facts { program, calls, pointers, .. } = input.facts;
    let names_it =
        |it: &Launch| text.iter().any(|text| it.reads.contains(text) || it.writes.contains(text));
    let leads_there = |it: &Expr| pointers.targets(it).may_overlap(text);
    let is_byte_pointer =
        |it: &Expr| shows_bytes(&it.ty) && shows_bytes(&it.without_casts().ty) && leads_there(it);
    let launched: FxHashSet<_> = input.launches.iter().map(|it| it.stmt).collect();
    let (mut found, mut called) = (input.launches.iter().any(names_it), Vec::new());
    for definition in program.functions.iter().flat_map(|it| &it.definition) {
        let (body, is_c) =
            (Node::Stmt(&definition.body), program[definition.unit].language == Language::C);
        found |= body.any_expr(|it| retyped(it, is_c).is_some_and(leads_there));
        body.each_stmt(|stmt| {
            if launched.contains(&stmt.id) {
                found |= Node::Stmt(stmt).any_expr(is_byte_pointer);
                Node::Stmt(stmt).each_expr(|it| called.extend(calls.targets(it)));
            }
        });
    }
    let mut callees =
        calls.with_all_callees(&called).into_iter().flat_map(|it| &program[it].definition);
    found
        || !input.facts.has_strict_aliasing
        || callees.any(|it| Node::Stmt(&it.body).any_expr(is_byte_pointer))
}

/// The operand, if `expr` gives bytes or an address another type. C does so without a cast.
fn retyped(expr: &Expr, is_c: bool) -> Option<&Expr> {
    let ExprKind::Cast { value, written } = &expr.kind else { return None };
    let is_untyped = shows_bytes(&value.ty) || value.ty.is_integer();
    ((*written || is_c) && is_untyped && expr.ty.is_pointer() && !shows_bytes(&expr.ty))
        .then_some(value)
}

fn shows_bytes(ty: &Type) -> bool {
    let shown = ty.element().filter(|_| ty.is_pointer()).map(Type::innermost);
    matches!(shown, Some(Type::Void | Type::Int(IntType { bytes: 1, .. })))
}
