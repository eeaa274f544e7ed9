//! Loops whose running sums are all scalars, on a device with blocks. The iterations are cut into short
//! parts, and those into chunks for a block each. One kernel finds what each chunk adds. The other starts
//! a chunk from those before it, and scans its parts in shared memory.

use super::{Assembled, Assembler, Parts};
use crate::analysis::poly::{Op, Poly};
use crate::ir::{self as sema, BinaryOp, VarId};
use crate::kernel::caches::FULL_GROUP;
use crate::kernel::ir::{Expr, Function, Param, Space, Stmt, Ty, prelude};
use crate::kernel::lower::Symbol;
use crate::kernel::plan::{Arg, Derived, Scratch, ScratchSize};
use crate::kernel::roles::{Origin, Role};

const PART_LENGTH: i128 = 4;
/// Each block adds up the totals of the chunks before its own.
const MOST_CHUNKS: i128 = 1024;

/// A sum, and the names of what the kernels have for it.
struct Sum {
    var: VarId,
    ty: Ty,
    /// What each chunk adds.
    totals: String,
    cells: String,
    /// Its value before the parts at hand.
    start: String,
    scan: String,
}

struct Names {
    parts: String,
    chunks: String,
    part: String,
    chunk: String,
}

impl Assembler<'_, '_> {
    pub(super) fn prefix_kernels(&mut self, adding: &sema::Stmt, trips: Poly) -> Assembled<()> {
        let is_share = self.lowerer.follows_schedule();
        let pieces = |all, size| &Poly::op(Op::C(BinaryOp::Div), all, Poly::constant(size)) + 1;
        let parts = pieces(trips, PART_LENGTH);
        let chunks = pieces(parts.clone(), FULL_GROUP);
        let chunks = Poly::op(Op::Min, chunks, Poly::constant(MOST_CHUNKS));
        let threads = &chunks * FULL_GROUP;
        let names = Names {
            parts: match is_share {
                true => self.lowerer.fresh("part_count"),
                false => self.derive("part_count", Derived::Value(parts)),
            },
            chunks: self.derive("chunk_count", Derived::Value(chunks)),
            part: self.lowerer.builder.temporary("part"),
            chunk: self.lowerer.builder.temporary("chunk"),
        };
        let vars = &self.lowerer.memory.running.sums;
        let sums = vars.iter().map(|var| self.prefix_sum(*var)).collect::<Assembled<Vec<_>>>()?;
        let totals = self.chunk_totals(&sums, &names, adding)?;
        let comment = "Finds what each chunk of the iterations adds.";
        self.add_stage("sums", comment, totals, threads.clone())?;
        let mut whole = self.run_chunks(&sums, &names, adding)?;
        self.keep_last_values(&mut whole)?;
        self.add_stage("kernel", "Runs each part from the sums of those before it.", whole, threads)
    }

    fn prefix_sum(&mut self, var: VarId) -> Assembled<Sum> {
        let (name, ty) =
            (self.lowerer.name_of(Symbol::Var(var)), self.lowerer.type_of(Symbol::Var(var))?);
        let [totals, cells, start] =
            ["totals", "cells", "start"].map(|it| self.lowerer.fresh(&format!("{name}_{it}")));
        let size = ScratchSize::Bytes(Poly::constant(MOST_CHUNKS * 8));
        self.scratch.push(Scratch { handle: totals.clone(), size });
        let scan = self.lowerer.builder.function(block_scan(&ty));
        Ok(Sum { var, ty, totals, cells, start, scan })
    }

    fn chunk_totals(
        &mut self,
        sums: &[Sum],
        names: &Names,
        adding: &sema::Stmt,
    ) -> Assembled<Parts> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for sum in sums {
            let own = self.lowerer.use_symbol(Symbol::Var(sum.var));
            let store = Expr::name(&sum.totals).at(Expr::name(&names.chunk)).set(sum.total());
            before.push(own.clone().set(Expr::int(0)));
            after.extend([
                Stmt::Expr(sum.scanned(own)),
                Stmt::when(me().equals_zero(), vec![store]),
            ]);
        }
        let add = self.lowerer.part_of_loop(adding, [&names.part, &names.parts], None)?;
        let [first, end] = names.ends();
        let each = Stmt::count(&names.part, first.plus(me()), end, block_threads(), add);
        Ok(self.each_chunk(sums, names, [before, vec![each], after].concat()))
    }

    fn run_chunks(&mut self, sums: &[Sum], names: &Names, adding: &sema::Stmt) -> Assembled<Parts> {
        let [earlier, first_part] =
            ["earlier", "first_part"].map(|it| self.lowerer.builder.temporary(it));
        let (mut starts, mut clears, mut scans) = (Vec::new(), Vec::new(), Vec::new());
        let (mut ends, mut results) = (Vec::new(), Parts::default());
        for sum in sums {
            let (own, start) =
                (self.lowerer.use_symbol(Symbol::Var(sum.var)), Expr::name(&sum.start));
            let added = |value| Stmt::Expr(start.clone().assign(Some(BinaryOp::Add), value));
            let add = vec![added(Expr::name(&sum.totals).at(Expr::name(&earlier)))];
            starts.extend([
                Stmt::declare(&sum.start, sum.ty.clone(), Some(Expr::int(0))),
                Stmt::count(&earlier, me(), Expr::name(&names.chunk), block_threads(), add),
                Stmt::Expr(sum.scanned(start.clone())),
                start.clone().set(sum.total()),
            ]);
            clears.push(own.clone().set(Expr::int(0)));
            scans.extend([
                own.clone().set(start.clone().plus(sum.scanned(own.clone()))),
                added(sum.total()),
            ]);
            match self.lowerer.roles.role(sum.var) {
                Some(Role::Running(Origin::Value)) => {
                    starts.push(added(Expr::Name(self.lowerer.start_name(sum.var))))
                }
                Some(Role::Running(Origin::Zero)) => {
                    let total = self.value_before(sum.var, &mut results)?.plus(start);
                    ends.extend([own.set(total), self.store_result(sum.var, &mut results)?]);
                }
                _ => {}
            }
        }
        let ([first, end], part) = (names.ends(), [&*names.part, &names.parts]);
        let exists = Expr::name(&names.part).op(BinaryOp::Lt, end.clone());
        let [add, run] = [adding, self.lowerer.nest.body()].map(|code| {
            let code = self.lowerer.part_of_loop(code, part, None);
            code.map(|it| vec![Stmt::when(exists.clone(), it)])
        });
        let own = Stmt::declare(&names.part, Ty::LONG, Some(Expr::name(&first_part).plus(me())));
        let round = [vec![own], clears, add?, scans, run?].concat();
        starts.push(Stmt::count(&first_part, first, end, block_threads(), round));
        let is_last =
            Expr::name(&names.chunk).plus(Expr::int(1)).op(BinaryOp::Eq, Expr::name(&names.chunks));
        let reports = is_last.op(BinaryOp::And, me().equals_zero());
        starts.extend((!ends.is_empty()).then(|| Stmt::when(reports, ends)));
        let mut parts = self.each_chunk(sums, names, starts);
        parts.params.extend(results.params);
        Ok(parts)
    }

    fn each_chunk(&mut self, sums: &[Sum], names: &Names, body: Vec<Stmt>) -> Parts {
        let mut parts = Parts::default();
        for Sum { ty, totals, cells, .. } in sums {
            parts.param(totals, ty.clone().pointer_in(Space::Global), Arg::Array(totals.clone()));
            parts
                .declarations
                .push(Stmt::in_group(cells, ty.clone().array_of(Expr::int(FULL_GROUP))));
        }
        parts.param(&names.chunks, Ty::LONG, Arg::Value(names.chunks.clone()));
        if self.lowerer.follows_schedule() {
            let trips = self.lowerer.use_symbol(Symbol::Share("count"));
            let count = trips.op(BinaryOp::Div, Expr::int(PART_LENGTH)).plus(Expr::int(1));
            parts.declarations.push(Stmt::declare(&names.parts, Ty::LONG, Some(count)));
        } else {
            parts.param(&names.parts, Ty::LONG, Arg::Value(names.parts.clone()));
        }
        let [block, blocks] = [prelude::GROUP_ID, prelude::GROUP_COUNT].map(Expr::name);
        parts.body =
            vec![Stmt::count(&names.chunk, block, Expr::name(&names.chunks), blocks, body)];
        parts
    }
}

impl Sum {
    /// The sum of `part` over the threads before this one.
    fn scanned(&self, part: Expr) -> Expr {
        Expr::Call(self.scan.clone(), vec![part, Expr::name(&self.cells)])
    }

    /// What the latest scan has added up over the whole block.
    fn total(&self) -> Expr {
        Expr::name(&self.cells).at(block_threads().op(BinaryOp::Sub, Expr::int(1)))
    }
}

impl Names {
    /// The present chunk's first part, and the next chunk's.
    fn ends(&self) -> [Expr; 2] {
        let [parts, chunks, chunk] =
            [&self.parts, &self.chunks, &self.chunk].map(|it| Expr::name(it));
        [chunk.clone(), chunk.plus(Expr::int(1))]
            .map(|it| it.times(parts.clone()).op(BinaryOp::Div, chunks.clone()))
    }
}

fn me() -> Expr {
    Expr::name(prelude::ID_IN_GROUP)
}

fn block_threads() -> Expr {
    Expr::name(prelude::GROUP_SIZE)
}

/// An exclusive scan, which leaves the inclusive one in its cells.
fn block_scan(ty: &Ty) -> Function {
    let [part, distance] = ["part", "distance"].map(Expr::name);
    let cell = |back: Expr| Expr::name("cells").at(me().op(BinaryOp::Sub, back));
    let publish =
        [prelude::barrier(), Expr::name("cells").at(me()).set(part.clone()), prelude::barrier()];
    let add = Stmt::Expr(part.assign(Some(BinaryOp::Add), cell(distance.clone())));
    let doubling = Stmt::For {
        init: Some(Box::new(Stmt::declare("distance", Ty::INT, Some(Expr::int(1))))),
        test: Some(distance.clone().op(BinaryOp::Lt, block_threads())),
        next: Some(distance.clone().assign(Some(BinaryOp::Mul), Expr::int(2))),
        body: [&[Stmt::when(me().op(BinaryOp::Ge, distance), vec![add])], &publish[..]].concat(),
    };
    let before = me().op(BinaryOp::Gt, Expr::int(0)).choose(cell(Expr::int(1)), Expr::int(0));
    let body = [&publish[..], &[doubling, Stmt::Return(Some(before))]].concat();
    let cells = Param::new("cells", ty.clone().pointer_in(Space::Group));
    let params = vec![Param::new("part", ty.clone()), cells];
    Function::helper(&format!("block_scan_{}", ty.word()), ty.clone(), params, body)
}
