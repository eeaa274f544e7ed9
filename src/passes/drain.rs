//! Fuses a loop that fills a work array in order with the loop that reads it in order, as when random
//! numbers are drawn in bulk and then used. Each element then goes from one to the other in a scalar.

use itertools::Itertools;

use super::algebra::Algebra;
use super::shape::{any_stmt, drop_unused_declarations, size, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, flags, inline, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, assigned_in, declared_in, is_pure};
use crate::analysis::idioms::mentions;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Poly};
use crate::ir::*;

pub const PASS: Pass = Pass { name: "drain", run };

/// The most elements that one iteration of the second loop may take.
const MOST_TAKEN: i128 = 8;
const LARGEST_CALLEE: usize = 2000;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let is_line = |var: &VarId| {
        matches!(&cx.program[*var].ty, Type::Array(element, _) if element.is_arithmetic())
            && !cx.program[*var].is_volatile
            && (cx.is_scratch(*var, &form.code) || cx.scratch.contains(var))
    };
    let arrays = cx.own_memory(&form.code, &form.code).into_iter().filter(is_line).collect_vec();
    require(!arrays.is_empty(), "it has no work array")?;
    let drain = |mut form: Form| {
        let tests = flags::take_tests(cx, &mut form);
        form.code = arrays.iter().find_map(|array| without(cx, &form.code, *array))?;
        drop_unused_declarations(cx, &mut form.code);
        flags::put_tests(cx, &mut form, &tests);
        Some(form)
    };
    let may_fill = |callee: FunctionId| {
        let body = cx.program[callee].definition.as_ref().map(|it| &it.body);
        body.is_some_and(|it| any_stmt(it, Stmt::is_loop) && size(it) <= LARGEST_CALLEE)
    };
    let drained = drain(form.clone()).or_else(|| drain(inline::inline(cx, form, &may_fill).ok()?));
    drained.ok_or(Unproven("no loop reads in order what another has filled"))
}

fn without(cx: &Context, nest: &Stmt, array: VarId) -> Option<Stmt> {
    let users = |block: &Stmt| {
        block.as_list().iter().positions(|it| mentions(it, array) > 0).collect_tuple()
    };
    let holds_all = |it: &Stmt| mentions(it, array) == mentions(nest, array) && users(it).is_some();
    let block = *super::shape::outermost(nest, holds_all).first()?;
    let (stmts, (first, last)) = (block.as_list(), users(block)?);
    let (producer, consumer) = (&stmts[first], &stmts[last]);
    let mut counts = Vec::new();
    Algebra::new(cx, nest).in_turn(&stmts[..=last], &mut |algebra, stmt| {
        counts
            .extend([producer.id, consumer.id].contains(&stmt.id).then(|| count(cx, algebra, stmt)))
    });
    let (filled, drained) = counts.into_iter().collect_tuple()?;
    let (filled, drained) = (filled?, drained?);
    let taken = (1..=MOST_TAKEN).find(|each| &drained * *each == filled)?;

    let Var { name, ty, .. } = &cx.program[array];
    let cell = |at| cx.build.temporary(&format!("{name}_{at}"), ty.innermost().clone());
    let (made, cells) = (cell(0), (0..taken).map(cell).collect_vec());
    let mut filling = with_cells(cx, nest, producer, array, &[made], true)?;
    let mut draining = with_cells(cx, nest, consumer, array, &cells, false)?;
    let (own, other) = (Canonical::of(producer)?, Canonical::of(consumer)?.var);
    let is_dead = own.declares_var
        || (cx.is_own_scalar(own.var, nest)
            && !Liveness::of(own.var).is_live_after(producer, nest));
    // Both loops may count in one variable.
    let counter = if own.declares_var {
        own.var
    } else {
        cx.build.namesake(own.var, cx.program[own.var].ty.clone())
    };
    filling.rename(own.var, counter);
    (is_dead && commute(cx, &filling, &draining)).then_some(())?;

    let [before, after] = move_aside(cx, &stmts[first + 1..last], block, [&filling, &draining])?;
    let mut fused = cells.iter().map(|it| cx.build.declare(*it, None)).collect_vec();
    for (at, &cell) in (0..).zip(&cells) {
        let mut step = cx.build.copy_stmt(Canonical::of(&filling)?.body);
        step.rename(made, cell);
        let other = cx.build.convert(cx.build.var(other), &cx.program[counter].ty);
        let start = cx.build.binary(BinaryOp::Mul, other, cx.build.int(taken));
        let number = cx.build.binary(BinaryOp::Add, start, cx.build.int(at));
        let enter = (mentions(&step, counter) > 0).then(|| cx.build.declare(counter, Some(number)));
        fused.push(cx.build.block(enter.into_iter().chain([step]).collect()));
    }
    super::shape::prepend(cx.build, draining.loop_body_mut()?, fused);
    let all = [&stmts[..first], &before, &[draining], &after, &stmts[last + 1..]].concat();
    Some(with_replaced(nest, block.id, &Stmt { kind: StmtKind::Block(all), ..block.clone() }))
}

/// Divides the statements between the two loops into those that can come before both, and after both.
fn move_aside(
    cx: &Context,
    between: &[Stmt],
    block: &Stmt,
    loops: [&Stmt; 2],
) -> Option<[Vec<Stmt>; 2]> {
    let (mut before, mut after, mut unsettled) = (Vec::new(), Vec::new(), Vec::new());
    for stmt in between {
        let is_free = unsettled.iter().all(|it| commute(cx, it, stmt));
        if is_free && commute(cx, stmt, loops[0]) {
            before.push(stmt.clone());
            continue;
        }
        let is_early = is_free && is_overwritten(cx, stmt, block, loops);
        (is_early || commute(cx, stmt, loops[1])).then_some(())?;
        if is_early { &mut before } else { &mut after }.push(stmt.clone());
        unsettled.push(stmt.clone());
    }
    Some([before, after])
}

/// The iterations of a loop that counts up from zero, and runs each of them.
fn count(cx: &Context, algebra: &mut Algebra, stmt: &Stmt) -> Option<Poly> {
    let form = Canonical::of(stmt)?;
    let (range, set) = (algebra.range(&form)?, assigned_in(Node::Stmt(form.body)));
    let changes = |it: &Expr| it.as_var().is_some_and(|var| var == form.var || set.contains(&var));
    let is_steady = !cx.facts.pointers.is_address_taken(form.var)
        && !set.contains(&form.var)
        && form
            .header_exprs()
            .all(|it| is_pure(cx.program, it) && !Node::Expr(it).any_expr(changes));
    (range.ascends && range.first.is_zero() && is_steady && is_straight(stmt)).then_some(range.end)
}

fn is_straight(code: &Stmt) -> bool {
    let jumps =
        |it: &Stmt| it.jumps_out() || matches!(it.kind, StmtKind::Return(_) | StmtKind::Goto(_));
    !any_stmt(code, jumps) && !code.holds_named_label()
}

/// A loop with a scalar for each element of the array that belongs to one iteration. If it `fills`
/// them, that is its one use of the array, and else it only reads them.
fn with_cells(
    cx: &Context,
    nest: &Stmt,
    stmt: &Stmt,
    array: VarId,
    cells: &[VarId],
    fills: bool,
) -> Option<Stmt> {
    let (form, mut algebra, mut code) =
        (Canonical::of(stmt)?, Algebra::new(cx, nest), stmt.clone());
    let first = &Poly::atom(Atom::Var(form.var)) * cells.len() as i128;
    code.loop_body_mut()?.edit_exprs(|expr| {
        let ExprKind::Index(base, index) = &expr.kind else { return };
        let is_array = matches!(&base.kind, ExprKind::Decay(it) if it.as_var() == Some(array));
        let at = is_array.then(|| (&algebra.value(index)? - &first).as_constant()).flatten();
        if let Some(cell) = at.and_then(|at| cells.get(usize::try_from(at).ok()?)) {
            *expr = cx.build.var(*cell);
        }
    });
    let is_cell = |it: &Expr| it.as_var().is_some_and(|var| cells.contains(&var));
    let body = Canonical::of(&code)?.body;
    let sets_cell = |it: &Stmt| it.as_assignment().is_some_and(|(var, _)| cells.contains(&var));
    let is_used_so = match fills {
        true => mentions(body, cells[0]) == 1 && body.as_list().iter().any(sets_cell),
        false => !Node::Stmt(body).any_expr(|it| {
            it.written_place().is_some_and(is_cell)
                || matches!(&it.kind, ExprKind::AddressOf(place) if is_cell(place))
        }),
    };
    (is_used_so && mentions(&code, array) == 0).then_some(code)
}

/// Whether neither changes what the other uses.
fn commute(cx: &Context, a: &Stmt, b: &Stmt) -> bool {
    let disturbs = |writer: &Stmt, user: &Stmt| {
        let effects = Effects::of(cx.facts, &[Node::Stmt(writer)]);
        let set = &effects.assigned | &declared_in(Node::Stmt(writer));
        let objects = |var: &VarId| cx.facts.pointers.of_var(*var);
        let reachable = set
            .iter()
            .filter(|it| cx.facts.pointers.is_address_taken(**it))
            .map(objects)
            .collect_vec();
        let is_set = |place: &Expr| {
            reachable.iter().any(|it| it.may_overlap(&cx.facts.pointers.objects_of(place)))
        };
        any_use(cx, user, &|it| match it.as_var() {
            Some(var) => set.contains(&var) || effects.may_write_through_pointer(cx.facts, var),
            None => it.is_in_memory() && (effects.may_write(cx.facts, it) || is_set(it)),
        })
    };
    is_straight(a) && is_straight(b) && !disturbs(a, b) && !disturbs(b, a)
}

/// Whether an expression in the code or its callees passes a test, or may do what cannot be told.
fn any_use(cx: &Context, code: &Stmt, test: &dyn Fn(&Expr) -> bool) -> bool {
    let (program, effects) = (cx.program, Effects::of(cx.facts, &[Node::Stmt(code)]));
    let is_unclear = |expr: &Expr| match expr.as_call() {
        Some((callee, args)) => {
            program[callee].definition.is_none()
                && !(is_pure(program, expr) && args.iter().all(|it| it.ty.is_arithmetic()))
        }
        None => expr.as_var().is_some_and(|var| program[var].is_volatile),
    };
    let bodies = effects.callees.iter().flat_map(|it| &program[*it].definition).map(|it| &it.body);
    effects.is_unbounded
        || bodies.chain([code]).any(|it| Node::Stmt(it).any_expr(|it| is_unclear(it) || test(it)))
}

/// Whether a statement only sets a scalar of the thread's which the first loop ignores, and which each
/// iteration of the second sets anew. It then matters only if neither loop runs, and can come first.
fn is_overwritten(
    cx: &Context,
    stmt: &Stmt,
    block: &Stmt,
    [producer, consumer]: [&Stmt; 2],
) -> bool {
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &stmt.kind else {
        return false;
    };
    let Some((var, form)) = scalar_at(cx, target, block).zip(Canonical::of(consumer)) else {
        return false;
    };
    let object = cx.facts.pointers.of_var(var);
    let may_be_it =
        |it: &Expr| it.is_in_memory() && cx.facts.pointers.objects_of(it).may_overlap(&object);
    value.without_casts().as_var().is_some_and(|it| !cx.program[it].is_volatile)
        && cx.is_own(var, block)
        && cx.program[var].storage.is_automatic()
        && !any_use(cx, producer, &|it| may_be_it(it) || it.as_var() == Some(var))
        && !any_use(cx, consumer, &may_be_it)
        && !Liveness::of(var).is_exposed_in(consumer)
        && Liveness::of(var).is_always_set_in(form.body)
}

/// The scalar that a place is: by name, or through a pointer that the block declares with its address.
fn scalar_at(cx: &Context, place: &Expr, block: &Stmt) -> Option<VarId> {
    let ExprKind::Deref(pointer) = &place.kind else {
        return place.as_var().filter(|_| place.ty.is_scalar());
    };
    let pointer = pointer.as_var().filter(|it| cx.is_own_scalar(*it, block))?;
    let declaration = block.as_list().iter().find(|it| super::shape::declares(it, pointer))?;
    let (_, value) = declaration
        .as_assignment()
        .filter(|_| !assigned_in(Node::Stmt(block)).contains(&pointer))?;
    let ExprKind::AddressOf(object) = &value.kind else { return None };
    object.as_var().filter(|_| object.ty == place.ty && place.ty.is_scalar())
}
