//! Cuts a loop into tiles, and moves loops past one another.

use super::{Axis, Binding, Builtin, Kernel, Term};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// A tile has `threads * cells` iterations.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The tiles are spread along this axis, or else run in turn.
    pub axis: Option<Axis>,
    /// The threads of a block along that axis: a power of two.
    pub threads: i128,
    /// The iterations of each thread, and the name of the counter for them.
    pub cells: (i128, &'static str),
    pub tail: Tail,
}

/// What happens in the last tile, which may reach past the end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tail {
    Guarded,
    /// Threads past the end repeat the last iteration, so that they reach its barriers.
    Repeated,
    /// Whole tiles have no tests between their cells. Another loop can run any tile.
    Apart,
    /// Up to this many lanes share the cells that exist. Whole tiles are unrolled.
    Lanes(i128),
}

/// A loop after [`split`]. It counts its iterations from zero, in an `int`.
pub struct Split<'p> {
    pub shape: Shape,
    /// The loop over tiles, and the original body.
    pub tiles: NodeId,
    pub body: NodeId,
    /// The number of the tile's first iteration.
    pub corner: Term<'p>,
    /// The first corner of this block, and the distance to its next.
    pub corners: [Term<'p>; 2],
    pub trips: Term<'p>,
    /// The thread's place in its block.
    pub own: Term<'p>,
    pub cell: VarId,
    /// With its tail apart or on lanes, the `if` that tells a whole tile from the last.
    pub fork: NodeId,
    /// The loop over the cells of any other tile.
    pub rest: NodeId,
    /// The place of the thread's present cell in the tile.
    pub offset: Term<'p>,
    pub(super) counter: Term<'p>,
    first: Term<'p>,
}

impl<'p> Split<'p> {
    pub fn span(&self) -> i128 {
        self.shape.threads * self.shape.cells.0
    }

    pub fn number(&self) -> Term<'p> {
        &self.corner + &self.offset
    }

    /// Whether the present cell is one of the loop's iterations.
    pub fn exists(&self) -> Term<'p> {
        self.number().below(&self.trips)
    }

    /// How many of the tile's iterations exist.
    pub fn count(&self) -> Term<'p> {
        let left = &self.trips - &self.corner;
        left.below(self.span()).choose(&left, self.span())
    }

    /// Sets the counter as in the iteration with this number.
    pub fn enter(&self, number: Term<'p>) -> Stmt {
        self.counter.set(&self.first + number)
    }

    /// The same, with the last iteration for all past it.
    pub fn enter_nearest(&self, number: Term<'p>) -> Stmt {
        self.enter(number.clamped(&self.trips))
    }
}

/// The loop must count up by one, to a bound that stays the same, at most 2^30 times.
pub fn split<'p>(kernel: &mut Kernel<'p>, id: NodeId, shape: Shape) -> Split<'p> {
    let stmt = kernel.find(id);
    let form = Canonical::of(&stmt).expect("only loops that count are split");
    let name = &kernel.build.program[form.var].name;
    if form.declares_var {
        kernel.declare_first(form.var);
    }
    let corner = kernel.temporary(&format!("{name}_corner"), Type::INT);
    let cell = kernel.temporary(shape.cells.1, Type::INT);
    let (own, [start, stride]) = place_of_block(kernel, name, shape);
    let (first, trips) = (kernel.term(form.first), kernel.trips(&form));
    let body = match shape.cells.0 {
        1 => kernel.continuable(form.body.clone()),
        _ => kernel.build.block(vec![form.body.clone()]),
    };
    let mut split = Split {
        shape,
        tiles: id,
        body: body.id,
        fork: id,
        rest: kernel.build.program.new_node(),
        corner: kernel.var(corner),
        corners: [start.clone(), stride.clone()],
        offset: offset(&own, kernel.var(cell), shape),
        counter: kernel.var(form.var),
        trips,
        own,
        cell,
        first,
    };
    let inside = cells(kernel, &split, body);
    split.fork = inside[inside.len() - 1].id;
    let tiles = kernel.stride(corner, [start, split.trips.clone(), stride], inside);
    split.tiles = tiles.id;
    kernel.bindings.remove(&id);
    kernel.replace(id, |_| tiles.clone());
    kernel.record("split");
    split
}

/// The thread's place in its block, and the first corner of that block and its stride.
fn place_of_block<'p>(
    kernel: &mut Kernel<'p>,
    name: &str,
    shape: Shape,
) -> (Term<'p>, [Term<'p>; 2]) {
    let Some(axis) = shape.axis else {
        return (kernel.int(0), [0, shape.cells.0].map(|it| kernel.int(it)));
    };
    let [thread, threads] =
        [Builtin::Thread(axis), Builtin::Threads(axis)].map(|it| kernel.number(it));
    let mut own = kernel.int(0);
    if shape.threads > 1 {
        let declaration;
        (own, declaration) =
            kernel.define(&format!("{name}_in_block"), &thread & (shape.threads - 1));
        kernel.declarations.push(declaration);
    }
    (own.clone(), [thread - own, threads].map(|it| it * shape.cells.0))
}

/// The cells of a block's threads lie in pairs, each of which one load can bring.
fn offset<'p>(own: &Term<'p>, cell: Term<'p>, shape: Shape) -> Term<'p> {
    match (shape.threads, shape.cells.0) {
        (_, 1) => own.clone(),
        (1, _) => cell,
        (threads, _) => (&cell / 2 * threads + own) * 2 + &cell % 2,
    }
}

fn cells<'p>(kernel: &mut Kernel<'p>, split: &Split<'p>, body: Stmt) -> Vec<Stmt> {
    let size = split.shape.cells.0;
    let run = vec![split.enter(split.number()), body.clone()];
    let mut each =
        |stmts| if size == 1 { stmts } else { vec![kernel.unrolled(split.cell, size, stmts)] };
    match split.shape.tail {
        Tail::Guarded => each(vec![split.exists().guard(run)]),
        Tail::Repeated => each(vec![split.enter_nearest(split.number()), body]),
        Tail::Apart => {
            let (whole, left) = (each(run.clone()), &split.trips - &split.corner);
            let rest =
                kernel.stride(split.cell, [kernel.int(0), split.count(), kernel.int(1)], run);
            let rest = Stmt { id: split.rest, ..rest };
            kernel.bindings.insert(rest.id, Binding::Rolled);
            let [then, otherwise] = [whole, vec![rest]].map(|it| Box::new(kernel.build.block(it)));
            let test = left.op(BinaryOp::Ge, size).expr;
            vec![kernel.build.stmt(StmtKind::If { test, then, otherwise: Some(otherwise) })]
        }
        Tail::Lanes(most) => {
            let (count, declaration) =
                kernel.define(&format!("{}s", split.shape.cells.1), split.count());
            let [lane, lanes] =
                [Builtin::Thread(Axis::X), Builtin::LanesUpTo(most)].map(|it| kernel.number(it));
            let turn = kernel.temporary("turn", Type::INT);
            let cell = kernel.var(turn) * &lanes + &lane;
            let own =
                [vec![kernel.build.declare(split.cell, Some(cell.expr))], run.clone()].concat();
            let all = [kernel.int(0), kernel.int(size) / &lanes, kernel.int(1)];
            let whole = kernel.stride(turn, all, own);
            kernel.bindings.insert(whole.id, Binding::Unrolled);
            let test = count.op(BinaryOp::Eq, size).expr;
            let rest = kernel.stride(split.cell, [lane, count, lanes], run);
            let [then, otherwise] = [whole, rest].map(|it| Box::new(kernel.build.block(vec![it])));
            let fork = StmtKind::If { test, then, otherwise: Some(otherwise) };
            vec![declaration, kernel.build.stmt(fork)]
        }
    }
}

/// Index-set splitting: leaves the tile in which the counter equals `other` to the loop for the last
/// tile, so that whole tiles need not compare the two. `other` is an `int` that the loop does not set.
pub fn split_off_diagonal(kernel: &mut Kernel, split: &Split, other: VarId) {
    let mut fork = kernel.find(split.fork);
    let StmtKind::If { test, then, .. } = &mut fork.kind else { return };
    let (pair, mut compares) = ([split.counter.expr.as_var(), Some(other)], false);
    then.edit_exprs(|expr| {
        if let ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), a, b) = &expr.kind
            && pair.iter().all(|var| [a.as_var(), b.as_var()].contains(var))
        {
            let differ = kernel.build.int((*op == BinaryOp::Ne).into());
            (*expr, compares) = (kernel.build.convert(differ, &expr.ty), true);
        }
    });
    if compares {
        let (other, low) = (kernel.var(other), &split.first + &split.corner);
        let is_above = other.op(BinaryOp::Gt, &low + (split.span() - 1));
        let is_outside = other.below(&low).op(BinaryOp::Or, is_above);
        *test = kernel.term(test).op(BinaryOp::And, is_outside).expr;
        kernel.replace(split.fork, |_| fork.clone());
        kernel.record("split off the diagonal");
    }
}

/// Moves the loop `inner` out, to stand directly in `outer`. What stood between them runs in each
/// of its iterations.
pub fn interchange(kernel: &mut Kernel, inner: NodeId, outer: NodeId) {
    let header = kernel.find(inner);
    if let Some(form) = Canonical::of(&header).filter(|it| !it.declares_var) {
        kernel.declare_outside(form.var, outer);
    }
    kernel.replace(inner, |mut it| it.loop_body_mut().map_or(header.clone(), |body| body.clone()));
    kernel.edit_body(outer, |body| {
        let mut moved = header.clone();
        moved.loop_body_mut().into_iter().for_each(|own| *own = body.clone());
        moved
    });
    kernel.record("interchange");
}
