//! Loops with running sums. One kernel finds what each part of the iterations adds, one turns that
//! into the values that the parts start from, and the last runs the loop. `prefixes` is faster for
//! scalars, but needs blocks.

use super::{Assembled, Assembler, Parts};
use crate::analysis::poly::{Op, Poly};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, VarId};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Axis, Expr, Space, Stmt, Ty, prelude};
use crate::kernel::lower::Symbol;
use crate::kernel::plan::{Arg, Derived, Scratch, ScratchSize, Shape, Threads};
use crate::kernel::roles::{Origin, Role};

/// One thread adds up the parts, so more of them cost time too.
const MOST_PARTS: i128 = 8192;
/// For all parts' copies of one array.
const TABLE_BYTES: i128 = 8 << 20;

struct Sum {
    var: VarId,
    element: Ty,
    /// `None` for a scalar.
    length: Option<i128>,
    /// What each part adds, and what it starts from.
    tables: [String; 2],
}

/// How many parts there are: its name, and its value.
type Count = (String, Poly);

impl Assembler<'_, '_> {
    pub(super) fn running_kernels(&mut self, adding: &crate::ir::Stmt) -> Assembled<()> {
        let (program, memory) = (self.lowerer.program, self.lowerer.memory);
        let trips = self.known_trips().pop().ok_or_else(|| {
            let message = "a running sum needs a loop whose length is known beforehand";
            refuse(&codes::CARRIED_STATE, self.lowerer.nest.site.pragma(), message)
        })?;
        let are_scalars = memory.running.sums.iter().all(|it| program[*it].ty.is_scalar());
        if are_scalars && self.lowerer.caches.has_groups {
            return self.prefix_kernels(adding, trips);
        }
        let bytes = |var: &VarId| i128::from(program.size_of(&program[*var].ty).unwrap_or(1));
        let most = memory
            .running
            .sums
            .iter()
            .map(|it| TABLE_BYTES / bytes(it))
            .fold(MOST_PARTS, i128::min);
        let count = Poly::op(Op::Min, trips, Poly::constant(most));
        let sums = memory.running.sums.iter().map(|var| self.sum(*var, &count * bytes(var)));
        let sums = sums.collect::<Assembled<Vec<_>>>()?;
        let count = (self.derive("part_count", Derived::Value(count.clone())), count);
        self.add_up_parts(&sums, &count, adding)?;
        self.find_starts(&sums, &count)?;
        self.run_parts(&sums, &count)
    }

    fn sum(&mut self, var: VarId, bytes: Poly) -> Assembled<Sum> {
        let (program, name) = (self.lowerer.program, self.lowerer.name_of(Symbol::Var(var)));
        let ty = &program[var].ty;
        let sizes = program.size_of(ty).zip(program.size_of(ty.innermost()));
        let tables = ["added", "starts"].map(|suffix| {
            let handle = self.lowerer.fresh(&format!("{name}_{suffix}"));
            self.scratch
                .push(Scratch { handle: handle.clone(), size: ScratchSize::Bytes(bytes.clone()) });
            handle
        });
        Ok(Sum {
            var,
            element: self.lowerer.ty(ty.innermost(), Space::Global, program[var].span)?,
            length: sizes.filter(|_| ty.is_array()).map(|(all, each)| (all / each).into()),
            tables,
        })
    }

    fn add_up_parts(
        &mut self,
        sums: &[Sum],
        count: &Count,
        adding: &crate::ir::Stmt,
    ) -> Assembled<()> {
        let (mut parts, mut before, mut after) = (Parts::default(), Vec::new(), Vec::new());
        let [part, at] = self.counters();
        for sum in sums {
            let (own, row) =
                (self.lowerer.use_symbol(Symbol::Var(sum.var)), sum.table(0, &mut parts));
            let Some(length) = sum.length.map(Expr::int) else {
                before.push(own.clone().set(Expr::int(0)));
                after.push(row.at(Expr::name(&part)).set(own));
                continue;
            };
            let clear = own.clone().at(Expr::name(&at)).set(Expr::int(0));
            before.push(own.set(row.plus(Expr::name(&part).times(length.clone()))));
            before.push(Stmt::count(&at, Expr::int(0), length, Expr::int(1), vec![clear]));
        }
        let part_loop = self.lowerer.part_of_loop(adding, [&part, &count.0], None)?;
        parts.body = each_part(&part, count, [before, part_loop, after].concat(), &mut parts);
        self.add_stage(
            "sums",
            "Finds what each part of the iterations adds.",
            parts,
            count.1.clone(),
        )
    }

    /// An array is left with its last values, and its first ones go to the first row of what was added.
    fn find_starts(&mut self, sums: &[Sum], count: &Count) -> Assembled<()> {
        let (mut parts, [part, at]) = (Parts::default(), self.counters());
        let so_far = self.lowerer.builder.temporary("so_far");
        for sum in sums {
            let [added, starts] = [0, 1].map(|which| sum.table(which, &mut parts));
            let (own, length) =
                (self.lowerer.use_symbol(Symbol::Var(sum.var)), sum.length.unwrap_or(1));
            let cell = Expr::name(&part).times(Expr::int(length)).plus(Expr::name(&at));
            let step = vec![
                starts.at(cell.clone()).set(Expr::name(&so_far)),
                Stmt::Expr(Expr::name(&so_far).assign(Some(BinaryOp::Add), added.clone().at(cell))),
            ];
            let (first, end) = match self.lowerer.roles.role(sum.var) {
                Some(Role::Running(Origin::Value)) => {
                    (Expr::Name(self.lowerer.start_name(sum.var)), Vec::new())
                }
                Some(Role::Running(Origin::Zero)) => {
                    let total = self.value_before(sum.var, &mut parts)?.plus(Expr::name(&so_far));
                    (Expr::int(0), vec![own.set(total), self.store_result(sum.var, &mut parts)?])
                }
                Some(Role::Running(Origin::Nothing)) => (Expr::int(0), Vec::new()),
                _ => {
                    let element = own.at(Expr::name(&at));
                    let keep = added.at(Expr::name(&at)).set(element.clone());
                    (element.clone(), vec![keep, element.set(Expr::name(&so_far))])
                }
            };
            let scan = vec![
                Stmt::declare(&so_far, sum.element.clone(), Some(first)),
                Stmt::count(&part, Expr::int(0), Expr::name(&count.0), Expr::int(1), step),
            ];
            let [thread, threads] = [prelude::thread(Axis::X), prelude::threads(Axis::X)];
            parts.body.push(Stmt::count(
                &at,
                thread,
                Expr::int(length),
                threads,
                [scan, end].concat(),
            ));
        }
        parts.params.iter_mut().for_each(|(param, _)| {
            param.restrict = sums.iter().any(|it| it.tables.contains(&param.name))
        });
        parts.param(&count.0, Ty::LONG, Arg::Value(count.0.clone()));
        let longest = sums.iter().filter_map(|it| it.length).max().unwrap_or(1);
        let comment = "Gives each part the sums of those before it.";
        self.add_stage("starts", comment, parts, Poly::constant(longest))
    }

    fn run_parts(&mut self, sums: &[Sum], count: &Count) -> Assembled<()> {
        let (mut parts, mut body, [part, _]) = (Parts::default(), Vec::new(), self.counters());
        let positions =
            sums.iter().find(|it| Some(it.var) == self.lowerer.memory.running.positions);
        let overlap = positions.map(|sum| self.find_overlap(sum, &mut parts));
        for sum in sums {
            let (own, row) =
                (self.lowerer.use_symbol(Symbol::Var(sum.var)), sum.table(1, &mut parts));
            body.push(own.set(match sum.length {
                Some(length) => row.plus(Expr::name(&part).times(Expr::int(length))),
                None => row.at(Expr::name(&part)),
            }));
        }
        let whole = self.lowerer.nest.body();
        body.extend(self.lowerer.part_of_loop(whole, [&part, &count.0], overlap)?);
        parts.body = each_part(&part, count, body, &mut parts);
        self.keep_last_values(&mut parts)?;
        self.add_stage("kernel", "Runs each part in order, from its sums.", parts, count.1.clone())
    }

    /// Whether two elements pass through the same position. Those that ascend do not.
    fn find_overlap(&mut self, sum: &Sum, parts: &mut Parts) -> Expr {
        let [overlap, taken, first, last, at] = ["overlap", "taken", "first", "last", "element"]
            .map(|wish| self.lowerer.builder.temporary(wish));
        let name = |it: &String| Expr::name(it);
        let lasts = self.lowerer.use_symbol(Symbol::Var(sum.var));
        let ascends = name(&first).op(BinaryOp::Lt, name(&last));
        let [low, high] = [[&first, &last], [&last, &first]]
            .map(|[a, b]| ascends.clone().choose(name(a), name(b)));
        let is_below = low.op(BinaryOp::Lt, name(&taken));
        let note = vec![
            Stmt::Expr(name(&overlap).assign(Some(BinaryOp::BitOr), is_below)),
            name(&taken).set(high),
        ];
        let each = vec![
            Stmt::declare(&first, Ty::LONG, Some(sum.table(0, parts).at(name(&at)))),
            Stmt::declare(&last, Ty::LONG, Some(lasts.at(name(&at)))),
            Stmt::when(name(&first).op(BinaryOp::Ne, name(&last)), note),
        ];
        parts.prologue.extend([
            Stmt::comment(
                "Where positions overlap the last store counts, so one thread then makes them all.",
            ),
            Stmt::declare(&overlap, Ty::INT, Some(Expr::int(0))),
            Stmt::declare(&taken, Ty::LONG, Some(Expr::int(0))),
            Stmt::count(&at, Expr::int(0), Expr::int(sum.length.unwrap_or(1)), Expr::int(1), each),
        ]);
        Expr::Name(overlap)
    }

    fn counters(&mut self) -> [String; 2] {
        ["part", "element"].map(|wish| self.lowerer.builder.temporary(wish))
    }

    pub(super) fn add_stage(
        &mut self,
        role: &str,
        comment: &str,
        mut parts: Parts,
        count: Poly,
    ) -> Assembled<()> {
        self.provide_used(&mut parts)?;
        let threads = vec![Threads { axis: Axis::X, count, is_conditional: false }];
        self.add_kernel(role, comment.into(), parts, threads, Shape::default());
        Ok(())
    }
}

impl Sum {
    fn table(&self, which: usize, parts: &mut Parts) -> Expr {
        let handle = &self.tables[which];
        parts.param(
            handle,
            self.element.clone().pointer_in(Space::Global),
            Arg::Array(handle.clone()),
        );
        Expr::name(handle)
    }
}

fn each_part(part: &str, (count, _): &Count, body: Vec<Stmt>, parts: &mut Parts) -> Vec<Stmt> {
    parts.param(count, Ty::LONG, Arg::Value(count.clone()));
    let [thread, threads] = [prelude::thread(Axis::X), prelude::threads(Axis::X)];
    vec![Stmt::count(part, thread, Expr::name(count), threads, body)]
}
