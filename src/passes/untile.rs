//! Undoes tiling by hand. Tiles that suit a CPU's caches leave a device with short, scattered loops.

use super::algebra::{Algebra, Range};
use super::interchange::without_headers;
use super::shape::{body_at, drop_dead_definitions, outermost, split_declarations, with_replaced};
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, only_reads};
use crate::analysis::idioms::{count_uses, mentions, reduction_of, same};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "untile", run };

/// A loop over tiles, and the loops inside it over one tile's points.
struct Tiling<'s> {
    tiles: &'s Stmt,
    points: Vec<&'s Stmt>,
    /// All the points of all the tiles.
    range: Range,
    /// What is added to a point's counter for its place in that range.
    corner: Poly,
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let has_inner =
        Canonical::of(&form.code).is_some_and(|it| !outermost(it.body, Stmt::is_loop).is_empty());
    require(has_inner, "it has one loop")?;
    let mut form = Form { depth: 0, order: Order::ToProve, ..form.clone() };
    split_declarations(cx.build, &mut form.code);
    let mut has_changed = false;
    while let Some(next) =
        undo_one(cx, &form, &merge_outside).or_else(|| undo_one(cx, &form, &merge_in_place))
    {
        (form, has_changed) = (next, true);
    }
    require(has_changed && form.depth > 0, "it is not tiled in a way that can be undone")?;
    super::shape::flatten(cx.build, &mut form.code);
    Ok(form)
}

type Merge = dyn Fn(&Context, &Form, &Tiling, &mut Algebra) -> Option<Form>;

fn undo_one(cx: &Context, form: &Form, merge: &Merge) -> Option<Form> {
    let mut loops = Vec::new();
    Node::Stmt(&form.code).each_stmt(|it| loops.extend(Canonical::of(it).map(|_| it)));
    loops.retain(|it| {
        Canonical::of(it).is_some_and(|form| !outermost(form.body, Stmt::is_loop).is_empty())
    });
    loops.into_iter().find_map(|tiles| {
        let mut algebra = Algebra::new(cx, &form.code);
        let tiling = find(&mut algebra, &form.code, tiles)?;
        let mut merged = merge(cx, form, &tiling, &mut algebra)?;
        merged.guards.extend(algebra.guards());
        Some(merged)
    })
}

fn find<'s>(algebra: &mut Algebra, nest: &'s Stmt, tiles: &'s Stmt) -> Option<Tiling<'s>> {
    let outer = Canonical::of(tiles).filter(|it| it.ascends() && !it.subtracts)?;
    let (mut over, mut inner) = (None, Vec::new());
    algebra.walk(nest, &mut |algebra, stmt| {
        let Some(form) = Canonical::of(stmt) else { return };
        if stmt.id == tiles.id {
            let step = form.step.map_or(Some(Poly::constant(1)), |it| algebra.value(it));
            over = algebra.range(&Canonical { step: None, ..form }).zip(step);
        } else if super::shape::any_stmt(outer.body, |it| it.id == stmt.id) {
            inner.extend(algebra.range(&form).filter(|it| it.ascends).map(|range| (stmt, range)));
        }
    });
    let (over, step) =
        over.filter(|_| !assigned_in(Node::Stmt(outer.body)).contains(&outer.var))?;
    let spans = |(stmt, range): (&'s Stmt, Range)| {
        Some((stmt, span(algebra, outer.var, &over, &step, &range)?))
    };
    let (points, spans): (Vec<_>, Vec<_>) = inner.into_iter().filter_map(spans).unzip();
    let (range, corner, size) =
        itertools::Itertools::all_equal_value(&mut spans.into_iter()).ok()?;
    [step, size].into_iter().for_each(|it| algebra.need(&it + -1));
    Some(Tiling { tiles, points, range, corner })
}

/// If `points` takes up in each tile where it left off in the last: its whole range, its corner, and a tile's size.
fn span(
    algebra: &Algebra,
    tile: VarId,
    over: &Range,
    step: &Poly,
    points: &Range,
) -> Option<(Range, Poly, Poly)> {
    let (tile, one) = (Atom::Var(tile), Poly::constant(1));
    let ends = match points.end.as_atom() {
        Some(Atom::Op(Op::Min, a, b)) => vec![(**a).clone(), (**b).clone()],
        Some(_) | None => vec![points.end.clone()],
    };
    let is_fixed = |it: &Poly| algebra.is_invariant(it);
    let size = ends.iter().map(|end| end - &points.first).find(is_fixed)?;
    let (own, start) = points.first.linear_in(&tile)?;
    // Points that count from the same number in each tile are offsets from its corner.
    let scale = if own.is_zero() {
        size.divided_by(step).filter(|_| *step != one || ends.len() > 1)?
    } else {
        own.clone()
    };
    let corner = &(&scale - &own) * &Poly::atom(tile);
    let limits: Vec<_> =
        ends.iter().filter(|end| *end - &points.first != size).map(|end| end + &corner).collect();
    let is_regular =
        [&scale, &start, &over.first, &over.end, step].into_iter().chain(&limits).all(is_fixed);
    (is_regular && &scale * step == size && size != one).then_some(())?;
    let at = |tile: &Poly| &(&scale * tile) + &start;
    let count =
        Poly::op(Op::C(BinaryOp::Div), &(&(&over.end - &over.first) + step) + -1, step.clone());
    let last = if *step == one { at(&over.end) } else { at(&(&over.first + &(&count * step))) };
    let end = match limits.into_iter().next() {
        Some(limit) if limit == at(&over.end) => limit,
        Some(limit) => Poly::op(Op::Min, limit, last),
        None => last,
    };
    Some((Range { first: at(&over.first), end, ascends: true }, corner, size))
}

/// Makes the points a parallel loop, if they seem to write different elements.
fn merge_outside(
    cx: &Context,
    form: &Form,
    tiling: &Tiling,
    algebra: &mut Algebra,
) -> Option<Form> {
    tiling.points.iter().all(|it| chooses_stores(it)).then_some(())?;
    let code = body_at(&form.code, form.depth)?;
    let ranges = vec![tiling.range.clone(); tiling.points.len()];
    algebra.can_hoist(code, &tiling.points, &ranges).then_some(())?;
    let first = Canonical::of(tiling.points[0])?.var;
    let counter = cx.build.namesake(first, cx.program[first].ty.clone());
    let masks = tiling.points.iter().map(|_| None).collect();
    let body = without_headers(cx, &form.code, code, &tiling.points, counter, masks).ok()?;
    let code = with_replaced(&form.code, code.id, &algebra.count(counter, &tiling.range, body));
    let (code, _) = without_tiles(cx, algebra, tiling, &code, counter)?;
    Some(Form { code, depth: form.depth + 1, ..form.clone() })
}

/// Whether a loop stores into memory that is not its own, and only where its counter says.
fn chooses_stores(points: &Stmt) -> bool {
    let mut moving: Vec<_> = Canonical::of(points).map(|form| form.var).into_iter().collect();
    let (mut stores, mut all_move, own) = (false, true, declared_in(Node::Stmt(points)));
    Node::Stmt(points).each_stmt(|stmt| {
        let moves = |it: &Expr| {
            Node::Expr(it).any_expr(|it| it.as_var().is_some_and(|var| moving.contains(&var)))
        };
        if let StmtKind::Expr(expr) = &stmt.kind
            && let Some(place) = expr.written_place().filter(|it| it.is_in_memory())
            && !place.enclosing_var().is_some_and(|var| own.contains(&var))
        {
            (stores, all_move) = (true, all_move && moves(place));
        }
        let follower = stmt
            .as_assignment()
            .filter(|(_, value)| !matches!(value.ty, Type::Float(_)) && moves(value));
        moving.extend(follower.map(|it| it.0));
    });
    stores && all_move
}

/// Joins two loops that stand directly in one another, which leaves the order as it is.
fn merge_in_place(
    cx: &Context,
    form: &Form,
    tiling: &Tiling,
    algebra: &mut Algebra,
) -> Option<Form> {
    let &[points] = &tiling.points[..] else { return None };
    let (outer, inner) = (Canonical::of(tiling.tiles)?, Canonical::of(points)?);
    let is_dead = |var, after| !Liveness::of(var).is_live_after(after, &form.code);
    let is_plain = !crate::analysis::together::parts_ways(inner.body)
        && !assigned_in(Node::Stmt(inner.body)).contains(&inner.var);
    (is_plain && is_dead(outer.var, tiling.tiles) && is_dead(inner.var, points)).then_some(())?;
    let counter = cx.build.namesake(inner.var, cx.program[inner.var].ty.clone());
    let mut body = inner.body.clone();
    body.rename(inner.var, counter);
    let merged = Stmt { id: points.id, ..algebra.count(counter, &tiling.range, body) };
    let code = with_replaced(&form.code, points.id, &merged);
    let (code, inside) = without_tiles(cx, algebra, tiling, &code, counter)?;
    let is_idle = |it: &&Stmt| matches!(&it.kind, StmtKind::Decl(vars) if vars[0].init.is_none());
    let stmts: Vec<_> = flattened(&inside).into_iter().filter(|it| !is_idle(it)).collect();
    let has_partial_sums = match stmts[..] {
        [only] if only.id == points.id => false,
        [start, sum, store] if sum.id == points.id && is_partial_sum(cx, [start, sum, store]) => {
            true
        }
        _ => return None,
    };
    Some(Form { code, needs_no_alias: form.needs_no_alias || has_partial_sums, ..form.clone() })
}

fn flattened(stmt: &Stmt) -> Vec<&Stmt> {
    if let StmtKind::Block(stmts) = &stmt.kind {
        stmts.iter().flat_map(flattened).collect()
    } else {
        vec![stmt]
    }
}

/// `s = x; for (...) s += ...; x = s;` leaves the same in `x` however the loop is cut. So does
/// `s = 0; ...; x += s;`, but for the order of the sum.
fn is_partial_sum(cx: &Context, [start, sum, store]: [&Stmt; 3]) -> bool {
    let (Some((var, first)), StmtKind::Expr(store)) = (start.as_assignment(), &store.kind) else {
        return false;
    };
    let is_sum = |it: &Expr| it.as_var() == Some(var);
    let place = if let ExprKind::Assign(place, value) = &store.kind {
        (is_sum(value) && same(place, first) && place.ty == first.without_implicit_casts().ty)
            .then_some(place)
    } else if let ExprKind::Update { op: BinaryOp::Add, target, value, .. } = &store.kind {
        let starts_at_zero = cx.program.constant_value(first).is_some_and(|it| !it.is_true());
        let adds = matches!(reduction_of(cx.program, sum, var), Some(ReductionOp::Add));
        (is_sum(value) && starts_at_zero && adds && cx.may_reorder_sums).then_some(target)
    } else {
        None
    };
    place.is_some_and(|place| {
        let changed = assigned_in(Node::Stmt(sum));
        let is_used = |it: &Expr| {
            it.as_var().is_some_and(|var| {
                changed.contains(&var) || (!it.ty.is_integer() && mentions(sum, var) > 0)
            })
        };
        let stores = |it: &Expr| {
            it.written_place().is_some_and(|it| it.as_var().is_none())
                || (it.as_call().is_some() && !only_reads(cx.program, it))
        };
        place.ty == cx.program[var].ty
            && only_reads(cx.program, place)
            && count_uses(Node::Stmt(sum), place) == 0
            && !Node::Expr(place).any_expr(is_used)
            && !Node::Stmt(sum).any_expr(stores)
    })
}

/// `nest` without the header of the loop over tiles, and what is left of that loop. `counter` now
/// runs over the whole range, and nothing may still need the tile's own.
fn without_tiles(
    cx: &Context,
    algebra: &mut Algebra,
    tiling: &Tiling,
    nest: &Stmt,
    counter: VarId,
) -> Option<(Stmt, Stmt)> {
    let tiles = Canonical::of(outermost(nest, |it| it.id == tiling.tiles.id).pop()?)?;
    let (mut inside, mut is_shifted) = (cx.build.block(tiles.body.as_list().to_vec()), true);
    if !tiling.corner.is_zero() {
        shift(algebra, NodeMut::Stmt(&mut inside), counter, &tiling.corner, &mut is_shifted);
    }
    let mut nest = with_replaced(nest, tiling.tiles.id, &inside);
    drop_dead_definitions(cx, &mut nest);
    let inside = outermost(&nest, |it| it.id == inside.id).pop()?.clone();
    (is_shifted && mentions(&inside, tiles.var) == 0).then_some((nest, inside))
}

/// Respells the largest integer expressions that use `counter`, for a counter that is greater by `corner`.
fn shift(
    algebra: &mut Algebra,
    node: NodeMut,
    counter: VarId,
    corner: &Poly,
    is_shifted: &mut bool,
) {
    let own = Atom::Var(counter);
    let expr = match node {
        NodeMut::Stmt(stmt) => {
            let is_own = Canonical::of(stmt).is_some_and(|it| it.var == counter);
            let mut visit = |child: NodeMut| shift(algebra, child, counter, corner, is_shifted);
            return match stmt.loop_body_mut().filter(|_| is_own) {
                Some(body) => visit(NodeMut::Stmt(body)),
                None => stmt.each_child_mut(&mut visit),
            };
        }
        NodeMut::Expr(expr) => expr,
    };
    match algebra.value(expr).filter(|it| it.mentions(&|atom| *atom == own)) {
        Some(value) => {
            *is_shifted &= value.atoms().all(|it| !matches!(it, Atom::Op(..)));
            let shifted =
                value.substitute(&|atom| (*atom == own).then(|| &Poly::atom(own.clone()) - corner));
            *expr = algebra.spell(&shifted, &expr.ty);
        }
        None => {
            expr.each_child_mut(&mut |child| shift(algebra, child, counter, corner, is_shifted))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    const MIN: &str = "#define MIN(a, b) ((a) < (b) ? (a) : (b))";

    #[test]
    fn a_tiled_product_becomes_three_loops() {
        let code = "for (int ii = 0; ii < n; ii += m) for (int kk = 0; kk < n; kk += m)
            for (int jj = 0; jj < n; jj += m) { int end = jj + m; if (end > n) end = n;
            for (int i = ii; i < MIN(ii + m, n); i++) for (int k = kk; k < MIN(n, kk + m); k++)
            for (int j = jj; j < end; j++) c[i * n + j] += a[i * n + k] * b[k * n + j]; }";
        insta::assert_snapshot!(rewritten(&[PASS], MIN, code), @r"
        for (i32 i = 0; i < n; i++)
            for (i32 j = 0; j < n; j++)
                for (i32 k = 0; k < n; k++)
                    c[(i * n) + j] += a[(i * n) + k] * b[(k * n) + j];
        ");
    }

    #[test]
    fn tiles_that_overlap_stay() {
        let code = "for (int ii = 0; ii < n; ii += 8) for (int i = ii; i < ii + 9; i++) c[i] = ii;";
        assert_eq!(refusal(&PASS, MIN, code), "it is not tiled in a way that can be undone");
    }
}
