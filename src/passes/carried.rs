//! Computes again what an inner loop carries over from the previous point, as in `left = right`.
//! Its iterations then pass nothing to one another.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::algebra::Algebra;
use super::callees::{any_node, any_reached};
use super::increments::is_straight;
use super::shape::{arrays_written, body_at, is_tiny, split_declarations, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, assigned_in, declared_in, hidden_lengths, only_reads};
use crate::analysis::idioms::{mentions, reduction_of};
use crate::analysis::liveness::Liveness;
use crate::analysis::pointers::Object;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "recompute carried values", run };

/// The expressions in one value, once its temporaries are written out.
const MOST_CODE: usize = 400;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let mut form = form.clone();
    split_declarations(cx.build, &mut form.code);
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let mut loops = Vec::new();
    Node::Stmt(body).each_stmt(|it| loops.extend(it.is_loop().then_some(it.id)));
    let mut has_changed = false;
    for id in loops {
        if let Some(freed) = freed(cx, &form, id) {
            (form, has_changed) = (freed, true);
        }
    }
    require(has_changed, "no inner loop carries only values that can be computed again")?;
    Ok(form)
}

/// `form` with a loop that carries only reductions, if it carried more.
fn freed(cx: &Context, form: &Form, id: NodeId) -> Option<Form> {
    let mut latest = None::<Form>;
    loop {
        let form = latest.as_ref().unwrap_or(form);
        let mut found = None;
        Node::Stmt(&form.code).each_stmt(|it| found = found.or((it.id == id).then_some(it)));
        let carried = carried_scalars(cx, Canonical::of(found?)?.body);
        if carried.is_empty() {
            return latest;
        }
        // In `a = b; b = u[j]`, the value of `a` is known once `b` has been rewritten.
        let sweep = Sweep::of(cx, &form.code, found?)?;
        let mut values = sweep.final_values();
        let (var, value) = carried.into_iter().find_map(|it| values.remove_entry(&it))?;
        cx.ends_with_loop(var, sweep.stmt, &form.code).then_some(())?;
        let (stmt, definition) = sweep.recomputing(var, &value);
        let delayed = form.delayed.iter().copied().chain([definition]).collect();
        latest = Some(Form { code: with_replaced(&form.code, id, &stmt), delayed, ..form.clone() });
    }
}

/// The scalars that an iteration reads from the one before, other than to reduce them.
fn carried_scalars(cx: &Context, body: &Stmt) -> Vec<VarId> {
    let is_carried = |var: &VarId| {
        cx.program[*var].ty.is_scalar()
            && Liveness::of(*var).is_exposed_in(body)
            && reduction_of(cx.program, body, *var).is_none()
    };
    assigned_in(Node::Stmt(body)).into_iter().filter(is_carried).sorted().collect()
}

/// A loop that counts by one over a fixed range, and runs its whole body each time.
struct Sweep<'a, 'p> {
    cx: &'a Context<'a, 'p>,
    nest: &'a Stmt,
    stmt: &'a Stmt,
    header: Canonical<'a>,
    algebra: Algebra<'a, 'p>,
    effects: Effects,
    /// Arrays and pointers for which the planner's proof would fail, and with it the other rewrites.
    written: Vec<VarId>,
}

impl<'a, 'p> Sweep<'a, 'p> {
    fn of(cx: &'a Context<'a, 'p>, nest: &'a Stmt, stmt: &'a Stmt) -> Option<Self> {
        let (header, mut algebra) = (Canonical::of(stmt)?, Algebra::new(cx, stmt));
        let range = algebra.range(&header)?;
        let effects = Effects::of(cx.facts, &[Node::Stmt(stmt)]);
        // The planner's proof would miss a store by name to what is loaded through a pointer.
        let has_alias = |var: &VarId| {
            !cx.program[*var].ty.is_array() && cx.facts.pointers.is_address_taken(*var)
        };
        (algebra.is_invariant(&range.first)
            && algebra.is_invariant(&range.end)
            && only_reads(cx.program, header.first)
            && cx.is_local_scalar(header.var, nest)
            && !assigned_in(Node::Stmt(header.body)).contains(&header.var)
            && !is_tiny(cx.program, stmt)
            && is_straight(header.body)
            && !any_node(Node::Stmt(stmt), &hides_uses)
            && !effects.assigned.iter().any(has_alias))
        .then(|| Sweep { cx, nest, stmt, header, algebra, effects, written: arrays_written(nest) })
    }

    /// What an iteration leaves in scalars, as far as that follows from its counter alone.
    fn final_values(&self) -> FxHashMap<VarId, Expr> {
        let mut known = FxHashMap::default();
        for stmt in self.header.body.as_list() {
            let definition = stmt.as_assignment().filter(|(var, value)| {
                self.cx.program[*var].ty.is_arithmetic()
                    && self.cx.is_local_scalar(*var, self.nest)
                    && only_reads(self.cx.program, value)
            });
            let definition = definition
                .map(|(var, value)| (var, substituted(self.cx.build, value, &known)))
                .filter(|(_, value)| self.can_repeat(value));
            let changed = &assigned_in(Node::Stmt(stmt)) | &declared_in(Node::Stmt(stmt));
            known.retain(|var, _| !changed.contains(var));
            known.extend(definition);
        }
        known
    }

    /// Whether it is cheap, and the loop changes no variable in it but the counter. Memory is left to the planner.
    fn can_repeat(&self, value: &Expr) -> bool {
        let program = self.cx.program;
        let declared = declared_in(Node::Stmt(self.header.body));
        let is_steady = |var: VarId| match program[var].ty.is_array() {
            true => !declared.contains(&var) && !program[var].is_volatile,
            false => self.algebra.is_steady(var),
        };
        let changes = |var: VarId| self.written.contains(&var) || !is_steady(var);
        let is_unfit = |node: Node| match node {
            Node::Stmt(stmt) => stmt.is_loop(),
            Node::Expr(expr) => {
                expr.as_var().is_some_and(|it| !program[it].storage.is_automatic() && changes(it))
            }
        };
        let mut size = 0;
        Node::Expr(value).each_expr(|_| size += 1);
        let varies = |it: &Expr| it.as_var().is_some_and(|it| it != self.header.var && changes(it));
        size <= MOST_CODE
            && !Node::Expr(value).any_expr(|it| varies(it) || self.is_updated_in_place(it))
            && !any_reached(program, Node::Expr(value), &is_unfit)
    }

    /// Whether it points into one known array, which the loop writes. The launcher's test for overlap
    /// would then leave to the CPU a loop that runs on the device as it is written.
    fn is_updated_in_place(&self, pointer: &Expr) -> bool {
        pointer.ty.is_pointer() && {
            let targets = self.cx.facts.pointers.targets(pointer);
            let is_one = targets.parts().count() == 1 && !targets.contains(Object::Unknown);
            is_one && self.effects.may_change(&targets)
        }
    }

    /// The loop with a `var` of each iteration's own, and the statement that computes it.
    fn recomputing(&self, var: VarId, value: &Expr) -> (Stmt, NodeId) {
        let (build, Canonical { var: counter, first, .. }) = (self.cx.build, self.header);
        let (is_past, back) = match self.header.ascends() {
            true => (BinaryOp::Gt, BinaryOp::Sub),
            false => (BinaryOp::Lt, BinaryOp::Add),
        };
        let previous = build.binary(back, build.var(counter), build.int(1));
        let earlier = substituted(build, value, &FxHashMap::from_iter([(counter, previous)]));
        let Var { name, ty, .. } = &self.cx.program[var];
        let first = build.cast(build.copy(first), &first.ty);
        let is_later = build.binary(is_past, build.var(counter), first);
        let own = build.temporary(name, ty.clone());
        let start = build.choose(is_later, build.cast(earlier, ty), build.var(var));
        let definition = build.declare(own, Some(start));

        let mut stmts = self.header.body.as_list().to_vec();
        // The last use is dead if it is the assignment that gave `value`.
        let last = stmts.iter().rposition(|it| mentions(it, var) > 0);
        let sets = |at: &usize| stmts[*at].as_assignment().is_some_and(|it| it.0 == var);
        if let Some(at) = last.filter(sets) {
            stmts.remove(at);
        }
        stmts.iter_mut().for_each(|it| it.rename(var, own));
        let id = definition.id;
        stmts.insert(0, definition);
        (with_replaced(self.stmt, self.header.body.id, &build.block(stmts)), id)
    }
}

/// Whether it may use a variable, or jump, where edits of the tree do not reach.
fn hides_uses(node: Node) -> bool {
    node.as_opaque().is_some()
        || match node {
            Node::Stmt(stmt) => stmt.as_construct().is_some(),
            Node::Expr(expr) => {
                matches!(expr.kind, ExprKind::Block(_)) || hidden_lengths(expr).next().is_some()
            }
        }
}

/// A copy of `expr` with `values` for their variables, each rounded as its variable would have it.
fn substituted(build: Builder, expr: &Expr, values: &FxHashMap<VarId, Expr>) -> Expr {
    let mut copy = build.copy(expr);
    NodeMut::Expr(&mut copy).edit_exprs(|part| {
        if let Some(value) = part.as_var().and_then(|var| values.get(&var)) {
            *part = build.cast(build.copy(value), &part.ty);
        }
    });
    copy
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    fn row(body: &str, after: &str) -> String {
        format!(
            "for (int i = 0; i < n; i++) {{ double left = b[i], k = 1;
            for (int j = 1; j < m; j++) {{ {body} }} {after} }}"
        )
    }

    #[test]
    fn later_iterations_compute_the_value_of_the_one_before() {
        let body = "double right = a[j] * k; c[i * m + j] = right - left; left = right;";
        insta::assert_snapshot!(rewritten(&[PASS], "", &row(body, "")), @r"
        for (i32 i = 0; i < n; i++)
            f64 left = b[i];
            f64 k = 1;
            for (i32 j = 1; j < m; j++)
                f64 left = (j > 1) ? (a[j - 1] * k) : left;
                f64 right = a[j] * k;
                c[(i * m) + j] = right - left;
        ");
    }

    #[test]
    fn a_value_that_does_not_follow_from_the_counter_stays() {
        let globals = "int calls; double g; double counted(int j) { return j + calls++; }
            double scaled(int j) { return j * g; }";
        for (update, after) in [
            ("left = a[j];", "b[i] = left;"),
            ("if (a[j] > 0) left = a[j];", ""),
            ("if (a[j] > 0) continue; left = a[j];", ""),
            ("left = left / 2 + a[j];", ""),
            ("left = c[i * m + j + 1];", ""),
            ("left = a[j] * k; k = left;", ""),
            ("left = a[j]; j += n;", ""),
            ("left = counted(j);", ""),
            ("left = scaled(j); g = a[j];", ""),
        ] {
            let code = row(&format!("c[i * m + j] = left; {update}"), after);
            let reason = "no inner loop carries only values that can be computed again";
            assert_eq!(refusal(&PASS, globals, &code), reason, "{update}");
        }
    }
}
