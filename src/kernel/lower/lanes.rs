//! Lowers a loop whose sums are shared among lanes: each lane sums its own iterations, and then
//! they exchange and combine their parts until all hold the whole.

use super::helpers::{combine, identity};
use super::stmt::scoped_after;
use super::{Lowered, Lowerer};
use crate::analysis::canonical::Canonical;
use crate::kernel::ir::{Axis, Expr, Feature, Space, Stmt, Ty, prelude};
use crate::kernel::mapping::{Store, Sum};
use crate::sema::ir::{self as sema, BinaryOp};

const BATCH: i128 = 4;

impl Lowerer<'_, '_> {
    pub(super) fn lane_loop(&mut self, stmt: &sema::Stmt, sums: &[Sum]) -> Lowered<Vec<Stmt>> {
        self.builder.module.features.extend([Feature::Lanes, Feature::Atomics]);
        let (mut before, mut resets, mut exchanges, mut stores) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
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
                    (!matches!(sum.store, Store::Place(..)))
                        .then(|| cell.clone().set(neutral.clone())),
                );
                exchanges.push(self.exchange(sum, &ty, cell));
            }
        }
        let spread = self.in_batches(stmt)?;
        self.substitutes.clear();
        before.extend(
            (!resets.is_empty()).then(|| {
                Stmt::when(prelude::thread(Axis::X).op(BinaryOp::Ne, Expr::int(0)), resets)
            }),
        );
        let after = [Some(self.butterfly(exchanges)), self.by_first_lane(stmt, stores)?];
        Ok(vec![Stmt::Block(
            before.into_iter().chain(spread).chain(after.into_iter().flatten()).collect(),
        )])
    }

    /// A batch has no tests between its iterations, so that all their loads can start at once.
    fn in_batches(&mut self, stmt: &sema::Stmt) -> Lowered<Vec<Stmt>> {
        let form = Canonical::of(stmt).filter(|form| self.int_step(form) == Some(1));
        let Some(form) = form else { return self.spread_loop(stmt, Axis::X, None) };
        let [name, member] = [&format!("{}_at", self.nest.name(form.var)), "in_batch"]
            .map(|wish| self.builder.temporary(wish));
        let (at, lanes) = (|| Expr::name(&name), || prelude::threads(Axis::X));
        let (bound, body) = (self.typed(form.bound)?, self.block(form.body)?);
        let strides = |count: i128, last: Expr, body| Stmt::For {
            init: None,
            test: Some(last.op(form.order(), bound.clone())),
            next: Some(at().assign(None, prelude::advance(at(), lanes().times(Expr::int(count))))),
            body,
        };
        let mut iteration = |value| -> Lowered<Vec<Stmt>> {
            let start = vec![self.start_counter(&form, value)?];
            Ok([start.clone(), scoped_after(&start, body.clone())].concat())
        };
        let batch = iteration(at().plus(Expr::name(&member).times(lanes())))?;
        let last = prelude::advance(at(), lanes().times(Expr::int(BATCH - 1)));
        let loops = [
            strides(BATCH, last, Stmt::repeat(&member, BATCH, batch)),
            strides(1, at(), iteration(at())?),
        ];
        let first = prelude::advance(self.typed(form.first)?, prelude::thread(Axis::X));
        Ok([&[Stmt::declare(&name, Ty::INT, Some(first))], &loops[..]].concat())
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

    /// A loop without iterations must not touch its places.
    fn by_first_lane(&mut self, stmt: &sema::Stmt, stores: Vec<Stmt>) -> Lowered<Option<Stmt>> {
        let Some(form) = Canonical::of(stmt).filter(|_| !stores.is_empty()) else {
            return Ok(None);
        };
        let has_run = self.typed(form.first)?.op(form.relation, self.typed(form.bound)?);
        Ok(Some(Stmt::when(
            prelude::thread(Axis::X).equals_zero().op(BinaryOp::And, has_run),
            stores,
        )))
    }
}
