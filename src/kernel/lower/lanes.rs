//! Lowers a loop whose sums are shared among lanes: each lane sums its own iterations, and then
//! they exchange and combine their parts until all hold the whole.

use super::helpers::{combine, identity, shares_its_start};
use super::stmt::scoped_after;
use super::{Lowered, Lowerer};
use crate::analysis::canonical::Canonical;
use crate::ir::{self as sema, BinaryOp};
use crate::kernel::ir::{Axis, Expr, Space, Stmt, Ty, prelude};
use crate::kernel::mapping::{Batches, Store, Sum};

const LONG_BATCH: i128 = 4;
const SHORT_BATCH: i128 = 2;

impl Lowerer<'_, '_> {
    pub(super) fn lane_loop(&mut self, stmt: &sema::Stmt, sums: &[Sum]) -> Lowered<Vec<Stmt>> {
        let (mut before, mut resets, mut exchanges, mut stores) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut all = Vec::new();
        for (number, sum) in sums.iter().enumerate() {
            let (ty, neutral) =
                (self.ty(&sum.ty, Space::Global, stmt.span())?, identity(&sum.op, &sum.ty));
            let cells = match &sum.store {
                Store::Scalar(var) => vec![self.variable(*var)?],
                Store::Array(var, count) => (0..*count)
                    .map(|at| Ok(self.variable(*var)?.at(Expr::int(at.into()))))
                    .collect::<Lowered<_>>()?,
                Store::Place(target, nodes) => {
                    let name = self.builder.temporary(&format!("sum{number}"));
                    before.push(Stmt::declare(&name, ty.clone(), Some(neutral.clone())));
                    stores.push(combine(&sum.op, &sum.ty, self.expr(target)?, Expr::name(&name)));
                    self.substitutes.extend(nodes.iter().map(|node| (*node, Expr::name(&name))));
                    vec![Expr::Name(name)]
                }
            };
            for cell in cells {
                resets.extend(
                    (!matches!(sum.store, Store::Place(..)) && !shares_its_start(&sum.op))
                        .then(|| cell.clone().set(neutral.clone())),
                );
                exchanges.push(self.exchange(sum, &ty, cell.clone()));
                all.push((cell, ty.clone()));
            }
        }
        let spread = match &self.mapping.staging {
            Some(staging) => self.in_pieces(staging)?,
            None => self.in_batches(stmt, &all)?,
        };
        self.substitutes.clear();
        before.extend(
            (!resets.is_empty()).then(|| {
                Stmt::when(prelude::thread(Axis::X).op(BinaryOp::Ne, Expr::int(0)), resets)
            }),
        );
        let after =
            [Some(self.butterfly(exchanges)), self.by_first_lane(stmt, stores, &mut before)?];
        Ok(vec![Stmt::Block(
            before.into_iter().chain(spread).chain(after.into_iter().flatten()).collect(),
        )])
    }

    /// A batch has no tests between its iterations, so that all their loads can start at once.
    fn in_batches(&mut self, stmt: &sema::Stmt, cells: &[(Expr, Ty)]) -> Lowered<Vec<Stmt>> {
        let form = Canonical::of(stmt).filter(|form| self.int_step(form) == Some(1));
        let batches = self.mapping.lanes.as_ref().and_then(|lanes| lanes.batches.get(&stmt.id));
        let (Some(form), Some(&batches)) = (form, batches) else {
            return self.spread_loop(stmt, Axis::X, None);
        };
        let [name, member] = [&format!("{}_at", self.nest.name(form.var)), "in_batch"]
            .map(|wish| self.builder.temporary(wish));
        let (at, lanes) = (|| Expr::name(&name), || prelude::threads(Axis::X));
        let bound = self.typed(form.bound)?;
        let exists = |value: Expr| value.op(form.order(), bound.clone());
        let strides = |count: i128, last: Expr, body| Stmt::For {
            init: None,
            test: Some(exists(last)),
            next: Some(at().assign(None, prelude::advance(at(), lanes().times(Expr::int(count))))),
            body,
        };
        let distance = Expr::name(&member).times(lanes());
        let first = prelude::advance(self.typed(form.first)?, prelude::thread(Axis::X));
        let mut stmts = vec![Stmt::declare(&name, Ty::INT, Some(first))];
        match batches {
            Batches::ThenTheRest => {
                let batch = self.iteration(&form, at().plus(distance))?;
                let last = prelude::advance(at(), lanes().times(Expr::int(LONG_BATCH - 1)));
                stmts.push(strides(LONG_BATCH, last, Stmt::repeat(&member, LONG_BATCH, batch)));
                stmts.push(strides(1, at(), self.iteration(&form, at())?));
            }
            Batches::Padded => {
                let next = prelude::advance(at(), distance);
                let batch =
                    self.iteration(&form, exists(next.clone()).choose(next.clone(), at()))?;
                let batch = self.undone_unless(exists(next), cells, batch);
                stmts.push(strides(SHORT_BATCH, at(), Stmt::repeat(&member, SHORT_BATCH, batch)));
            }
        }
        Ok(stmts)
    }

    fn iteration(&mut self, form: &Canonical, counter: Expr) -> Lowered<Vec<Stmt>> {
        let start = vec![self.start_counter(form, counter)?];
        let body = scoped_after(&start, self.block(form.body)?);
        Ok([start, body].concat())
    }

    /// `code` changes nothing that lasts but the `cells`.
    fn undone_unless(&mut self, test: Expr, cells: &[(Expr, Ty)], code: Vec<Stmt>) -> Vec<Stmt> {
        let counts = self.builder.temporary("counts");
        let (mut saves, mut restores) =
            (vec![Stmt::declare(&counts, Ty::INT, Some(test))], Vec::new());
        for (number, (cell, ty)) in cells.iter().enumerate() {
            let before = self.builder.temporary(&format!("before{number}"));
            saves.push(Stmt::declare(&before, ty.clone(), Some(cell.clone())));
            restores.push(
                cell.clone().set(Expr::name(&counts).choose(cell.clone(), Expr::Name(before))),
            );
        }
        [saves, vec![Stmt::Block(code)], restores].concat()
    }

    fn exchange(&mut self, sum: &Sum, ty: &Ty, cell: Expr) -> Stmt {
        let wide = usize::from(self.program.size_of(&sum.ty) == Some(8));
        let call = |function: &str, args| Expr::Call(function.into(), args);
        let (other, distance) =
            (self.builder.temporary("other"), Expr::Name(self.builder.temporary("distance")));
        let value = match sum.ty.is_integer() {
            true => call(prelude::FROM_LANE[wide], vec![cell.clone(), distance]),
            false => call(
                prelude::FROM_BITS[wide],
                vec![call(
                    prelude::FROM_LANE[wide],
                    vec![call(prelude::TO_BITS[wide], vec![cell.clone()]), distance],
                )],
            ),
        };
        Stmt::Block(vec![
            Stmt::declare(&other, ty.clone(), Some(value)),
            combine(&sum.op, &sum.ty, cell, Expr::Name(other)),
        ])
    }

    fn butterfly(&mut self, mut exchanges: Vec<Stmt>) -> Stmt {
        if let [Stmt::Block(only)] = &exchanges[..] {
            exchanges = only.clone();
        }
        Stmt::halving(&self.builder.temporary("distance"), prelude::threads(Axis::X), exchanges)
    }

    /// A loop without iterations must not touch its places. The test goes `before` the loop, which
    /// may change what its start reads.
    fn by_first_lane(
        &mut self,
        stmt: &sema::Stmt,
        stores: Vec<Stmt>,
        before: &mut Vec<Stmt>,
    ) -> Lowered<Option<Stmt>> {
        let Some(form) = Canonical::of(stmt).filter(|_| !stores.is_empty()) else {
            return Ok(None);
        };
        let test = self.typed(form.first)?.op(form.relation, self.typed(form.bound)?);
        let runs = self.builder.temporary("loop_runs");
        before.push(Stmt::declare(&runs, Ty::INT, Some(test)));
        Ok(Some(Stmt::when(self.is_first_on(Axis::X).op(BinaryOp::And, Expr::Name(runs)), stores)))
    }
}
