//! Brings inner loops out past the code around them, and fuses them into one on the way.
//!
//! Each value of the counter then runs all that code in its old order. That computes the same if the
//! new loop is parallel, and if nothing private passes from one of its iterations to another.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::algebra::{Algebra, Range};
use super::contract::sliced_dimension;
use super::shape::{any_stmt, body_at, outermost, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, privatise, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, only_reads};
use crate::analysis::idioms::{mentions, reduction_of};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Op, Poly};
use crate::analysis::sites::shares_a_loop;
use crate::ir::*;

/// For a sweep whose steps are worksharing loops: each thread then makes all steps for its lines.
pub const SWEEP: Pass = Pass { name: "interchange", run: of_sweep };
/// The same for any steps, also those that stay in one place.
pub const STEPS: Pass = Pass { name: "interchange", run: of_steps };
/// For the loops that give each of their iterations a slice of a private array.
pub const SLICES: Pass = Pass { name: "interchange", run: of_slices };

/// For the one loop of a body, whose iterations use that body's work arrays in turn.
pub const LINES: Pass = Pass { name: "privatise", run: of_lines };

fn of_lines(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let lines =
        outermost(body, Stmt::is_loop).into_iter().exactly_one().ok().and_then(Canonical::of);
    let lines = lines
        .filter(|it| super::shape::depth(it.body) > 0)
        .ok_or(Unproven("it has no loop over lines"))?;
    let inside = declared_in(Node::Stmt(lines.body));
    require(
        cx.own_memory(&form.code, body).iter().any(|it| !inside.contains(it)),
        "its lines share no work array",
    )?;
    bring_out(cx, form, form.depth, &cx.program[lines.var].name)
}

/// For a row of sums that a loop around it adds to, as in a product in the order i, k, j.
pub const SUMS: Pass = Pass { name: "interchange", run: of_sums };

fn of_sums(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let row_in = |around: &Stmt| {
        let around = Canonical::of(around)?;
        let row = Canonical::of(outermost(around.body, Stmt::is_loop).pop()?)?;
        let names = |place: &Expr, var| Node::Expr(place).any_expr(|it| it.as_var() == Some(var));
        let is_sum = |it: &Expr| {
            it.written_place().is_some_and(|it| names(it, row.var) && !names(it, around.var))
        };
        Node::Stmt(row.body).any_expr(is_sum).then_some(row.var)
    };
    let row = outermost(body, Stmt::is_loop).into_iter().find_map(row_in);
    let row = row.ok_or(Unproven("no loop adds to a row of sums"))?;
    let mut form = bring_out(cx, form, form.depth, &cx.program[row].name)?;
    super::shape::flatten(cx.build, &mut form.code);
    Ok(form)
}

fn of_sweep(cx: &Context, form: &Form) -> Rewritten {
    require(moves_through_memory(&form.code), "its steps are steps in time")?;
    of_steps(cx, form)
}

fn of_steps(cx: &Context, form: &Form) -> Rewritten {
    let shared = outermost(cx.site.stmt, |it| it.as_construct().is_some_and(shares_a_loop));
    let first = shared.first().and_then(|it| it.as_construct()?.body.as_ref());
    let line = first.and_then(|it| Canonical::of(it.unwrapped()));
    let line = line.ok_or(Unproven("the worksharing loops stand in callees"))?;
    bring_out(cx, form, 0, &cx.program[line.var].name)
}

/// Whether the counter, or a variable that follows it, chooses an element.
fn moves_through_memory(code: &Stmt) -> bool {
    let mut moving: FxHashSet<_> = Canonical::of(code).map(|form| form.var).into_iter().collect();
    let mut moves = false;
    Node::Stmt(code).each_stmt(|stmt| {
        let follows = |it: &Expr| it.as_var().is_some_and(|var| moving.contains(&var));
        let follows = |it: &Expr| Node::Expr(it).any_expr(follows);
        let is_chosen = |it: &Expr| it.is_in_memory() && follows(it);
        moves |= matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::Decl(_))
            && Node::Stmt(stmt).any_expr(|it| {
                is_chosen(it) || it.arguments().iter().any(|it| it.ty.is_pointer() && follows(it))
            });
        let set = stmt.as_assignment().filter(|(_, value)| follows(value));
        moving.extend(
            set.map(|it| it.0)
                .filter(|_| !matches!(set, Some((_, it)) if matches!(it.ty, Type::Float(_)))),
        );
    });
    moves
}

fn of_slices(cx: &Context, form: &Form) -> Rewritten {
    let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
    let arrays = cx.own_memory(&form.code, body).into_iter();
    let arrays = arrays
        .filter(|var| cx.program[*var].ty.element().is_some_and(Type::is_array))
        .collect_vec();
    require(!arrays.is_empty(), "it has no private matrix")?;
    let mut names = Vec::new();
    Node::Stmt(body)
        .each_stmt(|it| names.extend(Canonical::of(it).map(|it| &*cx.program[it.var].name)));
    let slices = |name: &&str| {
        let loops = named(cx, body, name);
        let is_outside =
            |var: &VarId| loops.iter().all(|it| !declared_in(Node::Stmt(it)).contains(var));
        arrays.iter().any(|it| is_outside(it) && sliced_dimension(body, *it, &loops).is_some())
    };
    let mut outcomes =
        names.into_iter().unique().filter(slices).map(|it| bring_out(cx, form, form.depth, it));
    outcomes.find(Result::is_ok).unwrap_or(Err(Unproven("no loop can take its slices along")))
}

pub(super) fn named<'s>(cx: &Context, code: &'s Stmt, name: &str) -> Vec<&'s Stmt> {
    outermost(code, |it| Canonical::of(it).is_some_and(|it| *cx.program[it.var].name == *name))
}

/// Makes the loops whose counters have this name one parallel loop, inside `depth` others.
pub(super) fn bring_out(cx: &Context, form: &Form, depth: usize, name: &str) -> Rewritten {
    let unnested = || Unproven("the loops are not nested");
    let form = with_own_arrays(cx, form, body_at(&form.code, depth).ok_or_else(unnested)?, name);
    let code = body_at(&form.code, depth).ok_or_else(unnested)?;
    let (loops, mut algebra) = (named(cx, code, name), Algebra::new(cx, &form.code));
    let mut ranges = Vec::new();
    algebra.walk(&form.code, &mut |algebra, stmt| {
        let own = Canonical::of(stmt).filter(|_| loops.iter().any(|it| it.id == stmt.id));
        let range = own.and_then(|it| algebra.range(&it));
        ranges.extend(
            range.filter(|it| algebra.is_invariant(&it.first) && algebra.is_invariant(&it.end)),
        );
    });
    require(ranges.len() == loops.len(), "the bounds of an inner loop change")?;
    require(algebra.can_hoist(code, &loops, &ranges), "a bound may fault outside its branch")?;
    let hull = hull(&ranges).ok_or(Unproven("the inner loops do not count the same way"))?;
    let first = Canonical::of(loops[0]).ok_or_else(unnested)?.var;
    let counter = cx.build.namesake(first, cx.program[first].ty.clone());
    let masks = ranges.iter().map(|range| mask(cx, &algebra, counter, range, &hull)).collect();
    let body = without_headers(cx, &form.code, code, &loops, counter, masks)?;
    let code = with_replaced(&form.code, code.id, &algebra.count(counter, &hull, body));
    let guards = [form.guards.clone(), algebra.guards()].concat();
    Ok(Form { code, depth: depth + 1, order: Order::ToProve, guards, ..form })
}

/// Gives the iterations of those loops the scratch arrays that they do not share by slices.
fn with_own_arrays(cx: &Context, form: &Form, code: &Stmt, name: &str) -> Form {
    let loops = named(cx, code, name);
    let ids = loops.iter().map(|it| it.id).collect_vec();
    let is_whole = |var: &VarId| {
        cx.is_scratch(*var, &form.code) && sliced_dimension(code, *var, &loops).is_none()
    };
    let arrays = cx.own_memory(&form.code, code).into_iter().filter(is_whole);
    arrays.fold(form.clone(), |form, var| privatise::sink(cx, &form, var, &ids).unwrap_or(form))
}

fn hull(ranges: &[Range]) -> Option<Range> {
    let ascends = ranges.iter().map(|it| it.ascends).all_equal_value().ok()?;
    let [least, most] = if ascends { [Op::Min, Op::Max] } else { [Op::Max, Op::Min] };
    let extreme = |op, end: fn(&Range) -> &Poly| {
        ranges.iter().map(end).unique().cloned().reduce(|a, b| Poly::op(op, a, b))
    };
    Some(Range {
        first: extreme(least, |it| &it.first)?,
        end: extreme(most, |it| &it.end)?,
        ascends,
    })
}

/// The test that `counter` lies in `range`, where that is less than the `hull`.
fn mask(
    cx: &Context,
    algebra: &Algebra,
    counter: VarId,
    range: &Range,
    hull: &Range,
) -> Option<Expr> {
    use BinaryOp::{And, Eq, Ge, Gt, Le, Lt};
    let [from, before] = if hull.ascends { [Ge, Lt] } else { [Le, Gt] };
    let ends = [(from, &range.first, &hull.first), (before, &range.end, &hull.end)];
    let test = |(op, end, _)| {
        cx.build.binary(op, cx.build.var(counter), algebra.spell(end, &cx.program[counter].ty))
    };
    if range != hull && (&range.end - &range.first).as_constant() == Some(1) && range.ascends {
        return Some(test((Eq, &range.first, &hull.first)));
    }
    let tests = ends.into_iter().filter(|(_, own, all)| own != all).map(test);
    tests.reduce(|a, b| cx.build.binary(And, a, b))
}

/// What `code`, a part of `nest`, does for one value of the `counter` that takes over from the `loops`.
/// Each loop's body stays one statement.
pub(super) fn without_headers(
    cx: &Context,
    nest: &Stmt,
    code: &Stmt,
    loops: &[&Stmt],
    counter: VarId,
    masks: Vec<Option<Expr>>,
) -> Result<Stmt, Unproven> {
    let forms = loops.iter().filter_map(|it| Canonical::of(it)).collect_vec();
    let counts_alike = |it: &Canonical| {
        cx.program[it.var].ty == cx.program[counter].ty
            && !assigned_in(Node::Stmt(it.body)).contains(&it.var)
    };
    require(forms.iter().all(counts_alike), "the inner loops do not count the same way")?;
    let jumps = |it: &Stmt| crate::analysis::together::parts_ways(it);
    let may_continue = matches!(loops, [only] if ends_perfect_nest(code, only));
    let leaves = |body: &Stmt| match may_continue {
        true => body.holds_label() || any_stmt(body, |it| matches!(it.kind, StmtKind::Break)),
        false => jumps(body),
    };
    require(!jumps(code) && !forms.iter().any(|it| leaves(it.body)), "it jumps")?;
    let mut around = code.clone();
    around.edit_stmts(|it| {
        if loops.iter().any(|own| own.id == it.id) {
            it.kind = StmtKind::Empty;
        }
    });
    require(can_repeat(cx, nest, &around), "code between the loops has effects")?;
    check_scalars(cx, code, loops, &around)?;
    let is_kept_apart = |var: VarId| {
        let declares = |it: &&Stmt| declared_in(Node::Stmt(it)).contains(&var);
        let inside: usize =
            loops.iter().filter(|it| declares(it)).map(|it| mentions(it, var)).sum();
        let is_whole = cx.is_scratch(var, code) && mentions(code, var) == mentions(nest, var);
        inside == mentions(code, var) || (is_whole && sliced_dimension(code, var, loops).is_some())
    };
    require(
        cx.own_memory(nest, code).into_iter().all(is_kept_apart),
        "iterations share private memory",
    )?;
    let mut body = code.clone();
    for ((stmt, form), mask) in loops.iter().zip(forms).zip(masks) {
        let mut own = cx.build.block(form.body.as_list().to_vec());
        own.rename(form.var, counter);
        let own = if let Some(mask) = mask { cx.build.when(mask, own) } else { own };
        body = with_replaced(&body, stmt.id, &own);
    }
    Ok(body)
}

/// Then a `continue` in `inner` skips the same code once that loop's header is gone.
fn ends_perfect_nest(code: &Stmt, inner: &Stmt) -> bool {
    let code = code.unwrapped();
    code.id == inner.id || Canonical::of(code).is_some_and(|it| ends_perfect_nest(it.body, inner))
}

/// Whether it only steers, and sets scalars of its own.
fn can_repeat(cx: &Context, nest: &Stmt, code: &Stmt) -> bool {
    let acts = |expr: &Expr| match expr.written_place() {
        Some(place) => !place.as_var().is_some_and(|var| cx.is_own_scalar(var, nest)),
        None => matches!(expr.kind, ExprKind::Call(..)) && !only_reads(cx.program, expr),
    };
    !Node::Stmt(code).any_expr(acts) && !any_stmt(code, |it| it.as_construct().is_some())
}

fn check_scalars(
    cx: &Context,
    code: &Stmt,
    loops: &[&Stmt],
    around: &Stmt,
) -> Result<(), Unproven> {
    let is_reduced = |var: VarId| {
        cx.reduces(var)
            && mentions(around, var) == 0
            && reduction_of(cx.program, code, var).is_some()
    };
    let is_followed = |var: &VarId| cx.program[*var].ty.is_scalar() && !is_reduced(*var);
    let is_carried = |var: VarId| Liveness::of(var).is_exposed_in(code);
    let leaves = |stmt: &&Stmt| {
        let (declared, form) = (declared_in(Node::Stmt(stmt)), Canonical::of(stmt));
        let mut outer = assigned_in(Node::Stmt(stmt))
            .into_iter()
            .filter(|it| is_followed(it) && !declared.contains(it));
        outer.any(|var| {
            Liveness::of(var).is_live_after(stmt, code)
                || form.is_none_or(|form| {
                    form.var != var && Liveness::of(var).is_exposed_in(form.body)
                })
        })
    };
    let carries = assigned_in(Node::Stmt(code)).into_iter().filter(is_followed).any(is_carried);
    require(!carries && !loops.iter().any(leaves), "a scalar passes from one iteration to another")
}

#[cfg(test)]
mod tests {
    use super::super::contract;
    use super::super::testing::{refusal, rewritten};
    use super::SLICES;

    #[test]
    fn loops_over_slices_fuse_and_their_array_contracts() {
        let code = "for (int k = 0; k < n; k++) { double w[64][64];
            for (int i = 0; i < m; i++) w[0][i] = a[k * m + i];
            for (int j = 1; j < 64; j++) for (int i = 0; i < m; i++) w[j][i] = w[j - 1][i] + j;
            for (int i = 1; i < m; i++) c[k * m + i] = w[63][i]; }";
        insta::assert_snapshot!(rewritten(&[SLICES, contract::PASS], "", code), @r"
        for (i32 k = 0; k < n; k++)
            for (i32 i = 0; i < m; i++)
                [64]f64 w;
                w[0] = a[(k * m) + i];
                for (i32 j = 1; j < 64; j++)
                    w[j] = w[j - 1] + j;
                if (i >= 1)
                    c[(k * m) + i] = w[63];
        ");
    }

    #[test]
    fn a_running_sum_keeps_the_loops_in_place() {
        let code = "for (int k = 0; k < n; k++) { double w[2][64], s = 0;
            for (int i = 0; i < m; i++) w[0][i] = s += a[i];
            for (int i = 0; i < m; i++) c[k * m + i] = w[0][i]; }";
        assert_eq!(refusal(&SLICES, "", code), "no loop can take its slices along");
    }
}
