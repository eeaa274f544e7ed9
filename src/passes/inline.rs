//! Puts a callee's body in the place of its call, so that its loops become part of the nest.

use rustc_hash::FxHashSet;

use super::algebra::Algebra;
use super::returns::{returns, with_one_exit};
use super::shape::{any_stmt, depth, expand_stmts, size};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::effects::{Effects, assigned_in, declared_in, is_pure, only_reads};
use crate::analysis::idioms::{accumulations, mentions};
use crate::ir::*;

/// Inlines the small functions that hold a loop.
pub const LOOPS: Pass = Pass { name: "inline", run: inline_loops };
/// Inlines the small ones without loops that add to what a parameter leads to, as a vector's `+=` does.
pub const UPDATES: Pass = Pass { name: "inline", run: inline_updates };

const LARGEST_CALLEE: usize = 400;
const DEEPEST_CALL: usize = 4;

fn inline_loops(cx: &Context, form: &Form) -> Rewritten {
    let has_loop = |function: FunctionId| {
        let reached = cx.facts.calls.with_all_callees(&[function]).into_iter();
        let bodies: Vec<_> = reached.flat_map(|it| &cx.program[it].definition).collect();
        bodies.iter().map(|it| size(&it.body)).sum::<usize>() <= LARGEST_CALLEE
            && bodies.iter().any(|it| any_stmt(&it.body, Stmt::is_loop))
    };
    inline(cx, form, &has_loop)
}

fn inline_updates(cx: &Context, form: &Form) -> Rewritten {
    let updates_in_place = |function: FunctionId| {
        let Some(Definition { params, body, .. }) = &cx.program[function].definition else {
            return false;
        };
        let is_param =
            |it: &Expr| it.ty.is_pointer() && it.as_var().is_some_and(|it| params.contains(&it));
        let updates = accumulations(cx.program, body);
        size(body) <= LARGEST_CALLEE
            && !any_stmt(body, Stmt::is_loop)
            && updates.iter().any(|(_, it)| Node::Expr(it.target).any_expr(is_param))
    };
    require(depth(&form.code) > form.depth, "it has no inner loop")?;
    inline(cx, form, &updates_in_place)
}

pub(super) fn inline(
    cx: &Context,
    form: &Form,
    is_wanted: &dyn Fn(FunctionId) -> bool,
) -> Rewritten {
    let has_call = |expr: &Expr| expr.as_call().is_some_and(|(callee, _)| is_wanted(callee));
    require(Node::Stmt(&form.code).any_expr(has_call), "it calls no such function")?;
    require(!form.code.holds_named_label(), "it holds a label")?;
    let (mut form, mut inlined) = (form.clone(), FxHashSet::default());
    for _ in 0..DEEPEST_CALL {
        expand_stmts(cx.build, &mut form.code, &mut |stmt| {
            let call = Call::find(cx, stmt, is_wanted)?;
            let is_first = inlined.insert(call.function);
            Some(call.expand(cx, stmt, is_first))
        });
    }
    require(!inlined.is_empty(), "no call stands where its callee's body could")?;
    Ok(form)
}

/// A call that can be made before the rest of its statement.
struct Call<'a> {
    expr: &'a Expr,
    function: FunctionId,
    callee: &'a Definition,
}

impl<'a> Call<'a> {
    fn find(
        cx: &Context<'_, 'a>,
        stmt: &'a Stmt,
        is_wanted: &dyn Fn(FunctionId) -> bool,
    ) -> Option<Self> {
        let program = cx.program;
        let (whole, target) = operands_of(stmt)?;
        let expr =
            surely_evaluated(whole, &|it| it.as_call().is_some_and(|(id, _)| is_wanted(id)))?;
        let (function, args) = expr.as_call()?;
        let callee = program[function].definition.as_ref()?;
        let call = Call { expr, function, callee };
        let is_alone = call.is_all_of(whole) && target.is_none();
        let reads = |expr: &Expr| only_reads(program, expr);
        let is_in_any_order = if is_alone {
            args.iter().all(reads)
        } else {
            reads(whole) && target.is_none_or(reads)
        };
        // A copy inside an argument would use the parameters that the earlier arguments have set.
        let in_arguments = Effects::of(cx.facts, &args.iter().map(Node::Expr).collect::<Vec<_>>());
        let fits = callee.params.len() == args.len()
            && !cx.facts.calls.is_recursive(function)
            && !in_arguments.callees.contains(&function);
        (is_in_any_order
            && fits
            && is_plain(cx, callee)
            && (expr.ty.is_scalar() || expr.ty == Type::Void))
            .then_some(call)
    }

    /// The callee keeps its variables, and with them all that is known of them.
    fn expand(&self, cx: &Context, stmt: &Stmt, is_first: bool) -> Vec<Stmt> {
        let build = cx.build;
        let (mut stmts, mut body) = (Vec::new(), build.copy_stmt(&self.callee.body));
        for (&param, arg) in self.callee.params.iter().zip(self.expr.arguments()) {
            if self.can_substitute(cx, param, arg) {
                body.edit_exprs(|it| {
                    if it.as_var() == Some(param) {
                        *it = build.cast(build.copy(arg), &arg.ty);
                    } else if let ExprKind::Deref(pointer) = &it.kind
                        && let ExprKind::AddressOf(place) = &pointer.kind
                    {
                        *it = (**place).clone();
                    }
                });
            } else {
                stmts.push(build.declare(param, Some(arg.clone())));
            }
        }
        stmts.extend_from_slice(body.as_list());
        let last = stmts.pop_if(|last| matches!(last.kind, StmtKind::Return(_)));
        if stmts.iter().any(returns) {
            return self.with_branches(cx, stmt, &[stmts, Vec::from_iter(last)].concat());
        }
        let value =
            last.and_then(|it| if let StmtKind::Return(value) = it.kind { value } else { None });
        let is_dropped = matches!(&stmt.kind, StmtKind::Expr(it) if self.is_all_of(it));
        let value = value.filter(|it| !(is_dropped && is_pure(cx.program, it)));
        // A second copy would declare the same variables again.
        let scoped = |stmts| if is_first { stmts } else { vec![build.block(stmts)] };
        let Some(value) = value else { return scoped(stmts) };
        let (result, rest) = self.with_result(cx, stmt);
        if is_first {
            return [stmts, vec![build.declare(result, Some(value)), rest]].concat();
        }
        stmts.push(build.assign(build.var(result), value));
        vec![build.declare(result, None), build.block(stmts), rest]
    }

    /// The same for a `body` that may return early.
    fn with_branches(&self, cx: &Context, stmt: &Stmt, body: &[Stmt]) -> Vec<Stmt> {
        let (result, rest) =
            (self.expr.ty != Type::Void).then(|| self.with_result(cx, stmt)).unzip();
        let body = with_one_exit(cx.build, body, result).expect("only such callees are chosen");
        let declaration = result.map(|it| cx.build.declare(it, None));
        declaration.into_iter().chain([cx.build.block(body)]).chain(rest).collect()
    }

    /// A variable for the call's value, and the statement with that in the place of the call.
    fn with_result(&self, cx: &Context, stmt: &Stmt) -> (VarId, Stmt) {
        let name = format!("{}_result", cx.program[self.function].name);
        let (result, mut rest) = (cx.build.temporary(&name, self.expr.ty.clone()), stmt.clone());
        rest.edit_exprs(|it| {
            if it.id == self.expr.id {
                it.kind = ExprKind::Var(result);
            }
        });
        (result, rest)
    }

    /// Whether it is the call, or what the reference that it returns stands for.
    fn is_all_of(&self, whole: &Expr) -> bool {
        let whole = whole.without_casts();
        whole.id == self.expr.id
            || matches!(&whole.kind, ExprKind::Deref(it) if it.id == self.expr.id)
    }

    /// Whether the parameter always holds what its argument names.
    fn can_substitute(&self, cx: &Context, param: VarId, arg: &Expr) -> bool {
        let is_own = |var: VarId| cx.facts.is_unaliased_local(var);
        let effects = Effects::of(cx.facts, &[Node::Stmt(&self.callee.body)]);
        let may_change = |part: &Expr| match part.as_var() {
            Some(var) => {
                effects.assigned.contains(&var)
                    || effects.may_write_through_pointer(cx.facts, var)
                    || cx.program[var].is_volatile
            }
            None => part.is_in_memory() && effects.may_write(cx.facts, part),
        };
        let changing = assigned_in(Node::Stmt(cx.site.stmt));
        let varies = |part: &Expr| {
            part.as_var().is_some_and(|var| changing.contains(&var)) || part.as_call().is_some()
        };
        let is_short =
            arg.as_var().is_some() || (arg.ty.is_integer() && !Node::Expr(arg).any_expr(varies));
        let is_element = arg.ty.is_pointer() && !any_stmt(&self.callee.body, Stmt::is_loop);
        let is_steady = matches!(&arg.kind, ExprKind::Decay(array) if array.as_var().is_some())
            || (is_element && Algebra::new(cx, &self.callee.body).is_unchanged(arg))
            || (is_short && !Node::Expr(arg).any_expr(may_change));
        is_steady
            && arg.ty.is_scalar()
            && arg.ty == cx.program[param].ty
            && is_own(param)
            && !assigned_in(Node::Stmt(&self.callee.body)).contains(&param)
    }
}

/// The value that a statement computes, and the place that it stores it in unless that is new.
fn operands_of(stmt: &Stmt) -> Option<(&Expr, Option<&Expr>)> {
    if let StmtKind::Decl(vars) = &stmt.kind {
        let [Declared { init: Some(Init::Value(value)), .. }] = &vars[..] else { return None };
        return Some((value, None));
    }
    let StmtKind::Expr(expr) = &stmt.kind else { return None };
    if let ExprKind::Assign(target, value) | ExprKind::Update { target, value, .. } = &expr.kind {
        return Some((value, Some(target)));
    }
    Some((expr, None))
}

fn surely_evaluated<'a>(expr: &'a Expr, test: &dyn Fn(&Expr) -> bool) -> Option<&'a Expr> {
    use ExprKind::{Binary, Block, Conditional, Opaque};
    if test(expr) {
        return Some(expr);
    }
    let may_skip = matches!(
        expr.kind,
        Binary(BinaryOp::And | BinaryOp::Or, ..) | Conditional(..) | Block(_) | Opaque(..)
    );
    let operands = crate::analysis::idioms::operands(expr).into_iter();
    operands.filter(|_| !may_skip).find_map(|operand| surely_evaluated(operand, test))
}

/// It can do with one exit, and its names mean the same in the loop.
fn is_plain(cx: &Context, callee: &Definition) -> bool {
    let (program, body) = (cx.program, &callee.body);
    let is_ordinary =
        |var: &VarId| program[*var].storage.is_automatic() && !program[*var].ends_unseen;
    let constructs = cx.site.construct.into_iter().chain(cx.site.enclosing_constructs());
    let mut privates = constructs.flat_map(Construct::clauses).flat_map(Clause::privatised);
    let changed = assigned_in(Node::Stmt(cx.site.stmt));
    let has_address = |it: &Expr| matches!(it.kind, ExprKind::Compound(_)) && !it.ty.is_scalar();
    with_one_exit(cx.build, body.as_list(), None).is_some()
        && !body.holds_named_label()
        && declared_in(Node::Stmt(body)).iter().chain(&callee.params).all(is_ordinary)
        && callee.params.iter().all(|it| !program[*it].is_constructed)
        && !privates.any(|var| mentions(body, var) > 0)
        && !changed.iter().any(|var| program[*var].ty.is_scalar() && mentions(body, *var) > 0)
        && !Node::Stmt(body).any_expr(|it| has_address(it) || asks_openmp(program, it))
}

pub(super) fn asks_openmp(program: &Program, expr: &Expr) -> bool {
    expr.as_call().is_some_and(|(callee, _)| program[callee].name.starts_with("omp_"))
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::LOOPS;

    const DOT: &str = "double dot(int n, double *a, double *b) {
        double s = 0; for (int k = 0; k < n; k++) s += a[k] * b[k]; return s; }";

    #[test]
    fn a_callee_s_loop_joins_the_nest() {
        let code = "for (int i = 0; i < n; i++) c[i] = 2 * dot(n, a + i * n, b);";
        insta::assert_snapshot!(rewritten(&[LOOPS], DOT, code), @r"
        for (i32 i = 0; i < n; i++)
            f64* a = a + (i * n);
            f64 s = 0;
            for (i32 k = 0; k < n; k++)
                s += a[k] * b[k];
            f64 dot_result = s;
            c[i] = 2 * dot_result;
        ");
    }

    #[test]
    fn an_early_return_becomes_a_branch() {
        let callee = DOT.replace("double s = 0;", "if (n < 1) return -1; double s = 0;");
        let code = "for (int i = 0; i < n; i++) c[i] = dot(m, a, b);";
        insta::assert_snapshot!(rewritten(&[LOOPS], &callee, code), @r"
        for (i32 i = 0; i < n; i++)
            f64 dot_result;
            if (m < 1)
                dot_result = -1;
            else
                f64 s = 0;
                for (i32 k = 0; k < m; k++)
                    s += a[k] * b[k];
                dot_result = s;
            c[i] = dot_result;
        ");
    }

    #[test]
    fn a_call_within_its_own_arguments_stays() {
        let code = "for (int i = 0; i < n; i++) c[i] = dot(dot(n, a, a), a + i, b);";
        assert_eq!(refusal(&LOOPS, DOT, code), "no call stands where its callee's body could");
    }

    #[test]
    fn a_call_that_may_be_skipped_stays() {
        let code = "for (int i = 0; i < n; i++) c[i] = i ? dot(n, a, b) : 0;";
        assert_eq!(refusal(&LOOPS, DOT, code), "no call stands where its callee's body could");
    }
}
