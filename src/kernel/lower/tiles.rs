//! Lowers two loops of which each thread takes a block. Its rows are adjacent, and its columns lie
//! a grid's width apart, so that adjacent threads still touch adjacent memory.

use super::{Lowered, Lowerer};
use crate::analysis::canonical::Canonical;
use crate::kernel::ir::{Axis, Expr, Space, Stmt, Ty, prelude};
use crate::kernel::mapping::{Store, Sum, Tile};
use crate::sema::ir::{self as sema, BinaryOp, StmtKind};

/// One of the two loops.
struct Side {
    counter: Expr,
    /// The counter's value at the block's corner, and at the current cell.
    corner: Expr,
    cell: Expr,
    index: String,
    size: i128,
    relation: BinaryOp,
    bound: Expr,
}

impl Side {
    fn holds(&self, value: Expr) -> Expr {
        value.op(self.relation, self.bound.clone())
    }

    fn each(&self, body: Vec<Stmt>) -> Vec<Stmt> {
        if self.size == 1 {
            body
        } else {
            vec![
                Stmt::Unroll,
                Stmt::count(&self.index, Expr::int(0), Expr::int(self.size), Expr::int(1), body),
            ]
        }
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn tiled_loops(&mut self, tile: &Tile) -> Lowered<Vec<Stmt>> {
        let mut stmts = Vec::new();
        for form in tile.loops.iter().filter(|form| form.declares_var) {
            stmts.push(Stmt::declare(
                &self.local_name(form.var),
                self.declared_type(form.var)?,
                None,
            ));
        }
        let [rows, columns] = &tile.loops;
        let sides = [
            self.side(rows, "row", tile.size[0], Expr::int(1))?,
            self.side(columns, "column", tile.size[1], prelude::threads(Axis::X))?,
        ];
        let block = match &tile.product {
            Some((at, sums)) => self.product(tile.body.as_list(), *at, sums, &sides)?,
            None => self.rows(tile.body, &sides)?,
        };
        let across =
            self.over_corners(columns, &sides[1], prelude::thread(Axis::X), Axis::X, block)?;
        stmts.push(self.over_corners(
            rows,
            &sides[0],
            prelude::thread(Axis::Y).times(Expr::int(tile.size[0])),
            Axis::Y,
            vec![across],
        )?);
        Ok(vec![Stmt::Block(stmts)])
    }

    fn side(&mut self, form: &Canonical, index: &str, size: i128, pitch: Expr) -> Lowered<Side> {
        let corner =
            Expr::Name(self.builder.temporary(&format!("{}_at", self.nest.name(form.var))));
        let index = self.builder.temporary(index);
        let cell = if size == 1 {
            corner.clone()
        } else {
            corner.clone().plus(Expr::name(&index).times(pitch))
        };
        Ok(Side {
            counter: self.variable(form.var)?,
            corner,
            cell,
            index,
            size,
            relation: form.relation,
            bound: self.signed(form.bound)?,
        })
    }

    fn over_corners(
        &mut self,
        form: &Canonical,
        side: &Side,
        start: Expr,
        axis: Axis,
        body: Vec<Stmt>,
    ) -> Lowered<Stmt> {
        let name = self.builder.temporary(&format!("{}_at", self.nest.name(form.var)));
        let init = Some(Box::new(Stmt::declare(
            &name,
            Ty::LONG,
            Some(self.signed(form.first)?.plus(start.cast(Ty::LONG))),
        )));
        let next = Some(
            side.corner
                .clone()
                .assign(Some(BinaryOp::Add), prelude::threads(axis).times(Expr::int(side.size))),
        );
        Ok(Stmt::For { init, test: Some(side.holds(side.corner.clone())), next, body })
    }

    /// A whole block has no tests between its rows, so that all their loads can start at once.
    fn rows(&mut self, body: &sema::Stmt, [rows, columns]: &[Side; 2]) -> Lowered<Vec<Stmt>> {
        let body =
            vec![rows.counter.clone().set(rows.cell.clone()), Stmt::Block(self.block(body)?)];
        let is_whole = rows.holds(rows.corner.clone().plus(Expr::int(rows.size - 1)));
        let mut rest =
            Stmt::count(&rows.index, Expr::int(0), Expr::int(0), Expr::int(1), body.clone());
        if let Stmt::For { test, .. } = &mut rest {
            *test = Some(rows.holds(rows.cell.clone()));
        }
        Ok(vec![
            columns.counter.clone().set(columns.cell.clone()),
            Stmt::If(is_whole, rows.each(body), vec![rest]),
        ])
    }

    /// Cells beyond the bounds repeat the corner's loads, and their sums are dropped.
    fn product(
        &mut self,
        stmts: &[sema::Stmt],
        at: usize,
        sums: &[Sum],
        sides: &[Side; 2],
    ) -> Lowered<Vec<Stmt>> {
        let [rows, columns] = sides;
        let (mut block, mut starts) = self.with_declarations_apart(&stmts[..at])?;
        let (mut loads, mut saves, mut ends, mut substitutes) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (number, sum) in sums.iter().enumerate() {
            let (name, ty) = (
                self.builder.temporary(&format!("sums{number}")),
                self.ty(&sum.ty, Space::Global, stmts[at].span())?,
            );
            let ty = ty.array_of(Expr::int(columns.size)).array_of(Expr::int(rows.size));
            block.push(Stmt::Decl(crate::kernel::ir::Decl {
                name: name.clone(),
                ty,
                space: Space::Private,
                init: Some(crate::kernel::ir::Init::List(Vec::new())),
            }));
            let cell = Expr::Name(name).at(Expr::name(&rows.index)).at(Expr::name(&columns.index));
            let home = match &sum.store {
                Store::Place(target, nodes) => {
                    substitutes.extend(nodes.iter().map(|node| (*node, cell.clone())));
                    self.expr(target)?
                }
                Store::Scalar(var) | Store::Array(var, _) => {
                    loads.push(self.variable(*var)?.set(cell.clone()));
                    saves.push(cell.clone().set(self.variable(*var)?));
                    self.variable(*var)?
                }
            };
            starts.push(cell.clone().set(home.clone()));
            ends.push(home.set(cell));
        }
        for stmt in &stmts[at + 1..] {
            ends.extend(self.stmt(stmt)?);
        }
        self.substitutes.extend(substitutes);
        let mut together = self.stmt(&stmts[at])?;
        self.substitutes.clear();
        if let [Stmt::For { body, .. }] = &mut together[..] {
            let clamp = |side: &Side| {
                side.counter.clone().set(
                    side.holds(side.cell.clone()).choose(side.cell.clone(), side.corner.clone()),
                )
            };
            *body = rows.each(
                columns.each(
                    [
                        vec![clamp(rows), clamp(columns)],
                        loads,
                        vec![Stmt::Block(std::mem::take(body))],
                        saves,
                    ]
                    .concat(),
                ),
            );
        }
        Ok([block, in_each_cell(sides, starts), together, in_each_cell(sides, ends)].concat())
    }

    /// The statements' declarations, and the rest of them.
    fn with_declarations_apart(&mut self, stmts: &[sema::Stmt]) -> Lowered<(Vec<Stmt>, Vec<Stmt>)> {
        let mut lowered = Vec::new();
        for stmt in stmts {
            lowered.extend(if let StmtKind::Decl(vars) = &stmt.kind {
                self.declarations(vars, true)?
            } else {
                self.stmt(stmt)?
            });
        }
        Ok(lowered.into_iter().partition(|stmt| matches!(stmt, Stmt::Decl(_))))
    }
}

fn in_each_cell([rows, columns]: &[Side; 2], body: Vec<Stmt>) -> Vec<Stmt> {
    let counters = [rows, columns].map(|side| side.counter.clone().set(side.cell.clone()));
    let is_inside =
        rows.holds(rows.cell.clone()).op(BinaryOp::And, columns.holds(columns.cell.clone()));
    rows.each(columns.each(vec![Stmt::when(is_inside, [counters.to_vec(), body].concat())]))
}
