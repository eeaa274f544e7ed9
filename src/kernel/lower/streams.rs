//! Lowers rows that go through a stream together. The last group's spare rows help to load it, and
//! repeat the private work of a real row up to there, but they neither sum nor go on.

use super::{Lowered, Lowerer, Symbol};
use crate::analysis::canonical::Canonical;
use crate::ir::{self as sema, BinaryOp};
use crate::kernel::ir::{Axis, Expr, Stmt, Ty, prelude};
use crate::kernel::mapping::{PIECE, Stage, Staging};
use crate::source::Span;

impl Lowerer<'_, '_> {
    /// The test for the thread that runs what only one of a row's may.
    pub(super) fn is_first_on(&mut self, axis: Axis) -> Expr {
        let is_first = prelude::thread(axis).equals_zero();
        let has_spare_rows = self.mapping.staging.as_ref().is_some_and(|it| it.rows.is_some());
        if has_spare_rows { is_first.op(BinaryOp::And, self.is_real_row()) } else { is_first }
    }

    fn is_real_row(&mut self) -> Expr {
        Expr::Name(self.builder.temporary("is_real_row"))
    }

    pub(super) fn rows_in_step(&mut self, rows: &sema::Stmt) -> Lowered<Vec<Stmt>> {
        let form = Canonical::of(rows).expect("only canonical loops have streams");
        let name = self.builder.temporary(&format!("{}_of_group", self.nest.name(form.var)));
        let height = self.mapping.group.map_or(1, |[_, height]| height);
        let own = prelude::thread(Axis::Y).op(BinaryOp::BitAnd, Expr::int(height - 1));
        let (corner, bound) = (|| Expr::name(&name), self.typed(form.bound)?);
        let (mine, is_real) =
            (prelude::advance(corner(), own.clone()), self.builder.temporary("is_real_row"));
        let start = vec![
            Stmt::declare(&is_real, Ty::INT, Some(mine.clone().op(form.order(), bound.clone()))),
            self.start_counter(&form, Expr::Name(is_real).choose(mine, corner()))?,
        ];
        let first = prelude::thread(Axis::Y).op(BinaryOp::Sub, own);
        let first = prelude::advance(self.typed(form.first)?, first);
        let body = super::stmt::scoped_after(&start, self.row(form.body)?);
        Ok(vec![Stmt::For {
            init: Some(Box::new(Stmt::declare(&name, Ty::INT, Some(first)))),
            test: Some(corner().op(form.order(), bound)),
            next: Some(
                corner().assign(None, prelude::advance(corner(), prelude::threads(Axis::Y))),
            ),
            body: [start, body].concat(),
        }])
    }

    /// A spare row has no sums, so what follows the stream could lead it anywhere.
    fn row(&mut self, body: &sema::Stmt) -> Lowered<Vec<Stmt>> {
        let stream = self.mapping.staging.as_ref().map(|staging| staging.stmt.id);
        let (stmts, whole) = (body.unwrapped().as_list(), body.unwrapped().span());
        let Some(at) = stmts[..stmts.len() - 1].iter().position(|it| Some(it.id) == stream) else {
            return self.block(body);
        };
        let middle = stmts[at].span().end;
        let mut lowered = self.list(&stmts[..=at], Span { end: middle, ..whole })?;
        let rest = self.list(&stmts[at + 1..], Span { start: middle, ..whole })?;
        lowered.push(Stmt::when(self.is_real_row(), rest));
        Ok(lowered)
    }

    pub(super) fn in_pieces(&mut self, staging: &Staging) -> Lowered<Vec<Stmt>> {
        let form = Canonical::of(staging.stmt).expect("only canonical loops have streams");
        let mut stmts = Vec::new();
        let side = self.side(staging.stmt, &mut stmts)?;
        let [record, count] = ["record", "records"].map(|wish| self.builder.temporary(wish));
        let number = side.corner().plus(Expr::name(&record));
        let (mut loads, mut step) = (Vec::new(), vec![side.enter(number.clone())]);
        for (at, stage) in staging.stages.iter().enumerate() {
            let own = self.stage_array(at, stage, PIECE * stage.length)?;
            let own = own.plus(Expr::name(&record).times(Expr::int(stage.length)));
            loads.extend(self.load_record(stage, &own, number.clone())?);
            step.push(self.current_record(at, own)?);
        }
        step.push(Stmt::Block(self.block(form.body)?));
        let over_records = |first, stride, body| Stmt::For {
            init: Some(Box::new(Stmt::declare(&record, Ty::INT, Some(first)))),
            test: Some(Expr::name(&record).op(BinaryOp::Lt, Expr::name(&count))),
            next: Some(Expr::name(&record).assign(Some(BinaryOp::Add), stride)),
            body,
        };
        let left = side.trips().op(BinaryOp::Sub, side.corner());
        let size = left.clone().op(BinaryOp::Lt, Expr::int(PIECE)).choose(left, Expr::int(PIECE));
        let lanes = prelude::lanes_up_to(self.group_width());
        let piece = vec![
            Stmt::declare(&count, Ty::INT, Some(size)),
            prelude::barrier(),
            over_records(Expr::name(prelude::ID_IN_GROUP), Expr::name(prelude::GROUP_SIZE), loads),
            prelude::barrier(),
            Stmt::when(
                self.is_real_row(),
                vec![over_records(prelude::thread(Axis::X), lanes, step)],
            ),
        ];
        stmts.push(side.over_corners(Expr::int(0), Expr::int(PIECE), piece));
        Ok(stmts)
    }

    fn load_record(&mut self, stage: &Stage, to: &Expr, number: Expr) -> Lowered<Vec<Stmt>> {
        let start =
            self.spelled(&stage.start)?.plus(number.cast(Ty::LONG).times(Expr::int(stage.pitch)));
        let array = self.elements_of(stage.region, &stage.element)?;
        let load = |(slot, element): (i128, &i128)| {
            to.clone()
                .at(Expr::int(slot))
                .set(array.clone().at(start.clone().plus(Expr::int(*element))))
        };
        Ok((0..).zip(&stage.slots).map(load).collect())
    }

    /// Declares the pointer through which accesses reach their staged record.
    pub(super) fn current_record(&mut self, at: usize, record: Expr) -> Lowered<Stmt> {
        let symbol = Symbol::Stage(at);
        Ok(Stmt::declare(&self.name_of(symbol), self.type_of(symbol)?, Some(record)))
    }
}
