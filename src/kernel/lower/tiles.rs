//! Lowers two loops of which each thread takes a block. They count iterations from zero, in an
//! `int`, and each cell sets the user's counters from those numbers.

use super::{Lowered, Lowerer};
use crate::analysis::canonical::Canonical;
use crate::ir::{self as sema, BinaryOp, StmtKind};
use crate::kernel::ir::{Axis, Expr, Stmt, Ty, prelude};
use crate::kernel::mapping::{Tile, Work};

/// A loop of a tile.
pub(super) struct Side {
    counter: Expr,
    first: Expr,
    /// The names of its number of iterations, and of the number at which the current block starts.
    trips: String,
    pub corner: String,
}

impl Side {
    pub fn corner(&self) -> Expr {
        Expr::name(&self.corner)
    }

    pub fn trips(&self) -> Expr {
        Expr::name(&self.trips)
    }

    pub fn holds(&self, number: Expr) -> Expr {
        number.op(BinaryOp::Lt, self.trips())
    }

    /// Sets the counter as in the iteration with this number.
    pub fn enter(&self, number: Expr) -> Stmt {
        self.counter.clone().set(self.first.clone().plus(number))
    }

    pub fn over_corners(&self, start: Expr, stride: Expr, body: Vec<Stmt>) -> Stmt {
        Stmt::For {
            init: Some(Box::new(Stmt::declare(&self.corner, Ty::INT, Some(start)))),
            test: Some(self.holds(self.corner())),
            next: Some(self.corner().assign(Some(BinaryOp::Add), stride)),
            body,
        }
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn tiled_loops(&mut self, tile: &Tile) -> Lowered<Vec<Stmt>> {
        let mut stmts = Vec::new();
        let sides = [self.side(tile.loops[0], &mut stmts)?, self.side(tile.loops[1], &mut stmts)?];
        let leads = self.with_declarations_apart(&tile.leads, &mut stmts)?;
        let loops = match &tile.work {
            Work::Stencil(body) => self.stencil(body, tile.size[0], &sides, leads)?,
            Work::Product(product) => {
                self.product(product, tile.size[0], sides, leads, &mut stmts)?
            }
        };
        stmts.push(loops);
        Ok(vec![Stmt::Block(stmts)])
    }

    pub(super) fn side(
        &mut self,
        stmt: &sema::Stmt,
        declarations: &mut Vec<Stmt>,
    ) -> Lowered<Side> {
        let form = Canonical::of(stmt).expect("tiles are made of canonical loops");
        let name = self.nest.name(form.var);
        let [trips, corner] =
            ["trips", "corner"].map(|word| self.builder.temporary(&format!("{name}_{word}")));
        if form.declares_var {
            let ty = self.declared_type(form.var)?;
            declarations.push(Stmt::declare(&self.local_name(form.var), ty, None));
        }
        let (first, bound) = (self.typed(form.first)?, self.typed(form.bound)?);
        let distance =
            if first == Expr::int(0) { bound } else { bound.op(BinaryOp::Sub, first.clone()) };
        let count = distance.plus(Expr::int(form.includes_bound().into()));
        declarations.push(Stmt::declare(&trips, Ty::INT, Some(count)));
        Ok(Side { counter: self.variable(form.var)?, first, trips, corner })
    }

    /// A whole block has no tests between its rows, so that all their loads can start at once.
    fn stencil(
        &mut self,
        body: &sema::Stmt,
        size: i128,
        [rows, columns]: &[Side; 2],
        leads: Vec<Stmt>,
    ) -> Lowered<Stmt> {
        let row = self.builder.temporary("row");
        let number = rows.corner().plus(Expr::name(&row));
        let cell = [vec![rows.enter(number)], leads, vec![Stmt::Block(self.block(body)?)]].concat();
        let left = rows.trips().op(BinaryOp::Sub, rows.corner());
        let block = whole_or_rest(&row, size, left, cell);
        let across = columns.over_corners(
            prelude::thread(Axis::X),
            prelude::threads(Axis::X),
            vec![columns.enter(columns.corner()), block],
        );
        let scaled = |threads: Expr| threads.times(Expr::int(size));
        let (start, stride) = (scaled(prelude::thread(Axis::Y)), scaled(prelude::threads(Axis::Y)));
        Ok(rows.over_corners(start, stride, vec![across]))
    }

    /// Adds the statements' declarations to `declarations`, and returns the rest of them.
    pub(super) fn with_declarations_apart(
        &mut self,
        stmts: &[&sema::Stmt],
        declarations: &mut Vec<Stmt>,
    ) -> Lowered<Vec<Stmt>> {
        let mut lowered = Vec::new();
        for stmt in stmts {
            lowered.extend(if let StmtKind::Decl(vars) = &stmt.kind {
                self.declarations(vars, true)?
            } else {
                self.stmt(stmt)?
            });
        }
        declarations.extend(lowered.extract_if(.., |stmt| matches!(stmt, Stmt::Decl(_))));
        Ok(lowered)
    }
}

/// Runs `body` `size` times unrolled or, if that is fewer, as many times as are `left`.
pub(super) fn whole_or_rest(counter: &str, size: i128, left: Expr, body: Vec<Stmt>) -> Stmt {
    let rest = Stmt::For {
        init: Some(Box::new(Stmt::declare(counter, Ty::INT, Some(Expr::int(0))))),
        test: Some(Expr::name(counter).op(BinaryOp::Lt, left.clone())),
        next: Some(Expr::Step { target: Box::new(Expr::name(counter)), by: 1, postfix: true }),
        body: body.clone(),
    };
    let is_whole = left.op(BinaryOp::Ge, Expr::int(size));
    Stmt::If(is_whole, Stmt::repeat(counter, size, body), vec![Stmt::KeepRolled, rest])
}
