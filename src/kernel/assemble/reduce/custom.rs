//! Reductions by the user's own code: a `declare reduction`, or a test that keeps the best candidate.
//! They take the steps of `OMP2GPU_REDUCE`, spelled out.

use super::{Finish, Reduction};
use crate::analysis::selection::{Selection, takes_earlier_as_input};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, ReductionOp, VarId};
use crate::kernel::assemble::{Assembled, Assembler, Parts};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Decl, Expr, Function, Param, Space, Stmt, Ty, prelude};
use crate::kernel::lower::{Symbol, initial};
use crate::kernel::plan::{Arg, ScratchSize};

/// One value that takes part in a reduction.
struct Cell {
    value: Expr,
    name: String,
    ty: Ty,
    bytes: u64,
}

impl Assembler<'_, '_> {
    pub(super) fn reduce_by_hand(
        &mut self,
        reductions: &[Reduction],
        parts: &mut Parts,
    ) -> Assembled<Finish> {
        self.store_partials(reductions, parts)?;
        self.provide_used(parts)?;
        self.combine_partials(reductions, parts)
    }

    /// Starts every thread's values, and leaves each block's result in a buffer.
    fn store_partials(&mut self, reductions: &[Reduction], parts: &mut Parts) -> Assembled<()> {
        let cells = self.begin_reductions(reductions, parts)?;
        for (var, op) in self.lowerer.roles.doubtful_starts(self.lowerer.nest) {
            parts.prologue.push(self.test_start(var, op)?);
        }
        let mut stores = Vec::new();
        for cell in &cells {
            let handle = self.named(cell, "partials");
            self.add_partials(&handle, cell.ty.clone(), ScratchSize::PerGroup(cell.bytes), parts);
            stores
                .push(Expr::Name(handle).at(Expr::name(prelude::GROUP_ID)).set(cell.value.clone()));
        }
        self.reduce_in_block(reductions, &cells, stores, parts)
    }

    /// The second stage, which `first` is made to run as well where it can.
    fn combine_partials(
        &mut self,
        reductions: &[Reduction],
        first: &mut Parts,
    ) -> Assembled<Finish> {
        let mut parts = Parts::default();
        let cells = self.begin_reductions(reductions, &mut parts)?;
        let (count, part) = (
            self.lowerer.builder.temporary("block_count"),
            self.lowerer.builder.temporary("block"),
        );
        parts.param(&count, Ty::LONG, Arg::GroupCount);
        // C++ cannot copy a volatile struct.
        let are_numbers = cells.iter().all(|cell| !matches!(cell.ty, Ty::Record { .. }));
        for cell in &cells {
            let (handle, ty) = (self.named(cell, "partials"), cell.ty.clone());
            let ty = if are_numbers { Ty::Volatile(Box::new(ty)) } else { ty };
            parts.param(&handle, ty.pointer_in(Space::Global), Arg::Array(handle.clone()));
        }
        let each = self.combine_from(reductions, &cells, "partials", &Expr::name(&part))?;
        let threads = [prelude::ID_IN_GROUP, prelude::GROUP_SIZE].map(Expr::name);
        parts.body = vec![self.lowerer.deal(&part, threads, Expr::name(&count), each)];
        let mut stores = Vec::new();
        for reduction in reductions {
            stores.extend(self.merge_into_original(reduction, &mut parts)?);
            for var in reduction.vars() {
                stores.push(self.store_result(var, &mut parts)?);
            }
        }
        let stores = vec![Stmt::when(Expr::name(&count).op(BinaryOp::Gt, Expr::int(0)), stores)];
        self.reduce_in_block(reductions, &cells, stores, &mut parts)?;
        self.provide_used(&mut parts)?;
        self.outline(&mut parts);
        let counter = are_numbers.then(|| self.finish_in_last_block(&count, &parts, first));
        Ok(Finish { parts, counter })
    }

    /// The value from before the loop is `omp_out`, and so wins a tie as it does on the CPU.
    fn merge_into_original(
        &mut self,
        reduction: &Reduction,
        parts: &mut Parts,
    ) -> Assembled<Option<Stmt>> {
        let var = reduction.vars()[0];
        let op = match reduction {
            Reduction::Variable(_, op) => Some(*op),
            Reduction::Selection(_) => self.lowerer.nest.site.reduction_of(var),
        };
        let Some(op) = op else { return Ok(None) };
        let (value, before) = (self.lowerer.variable(var)?, self.value_before(var, parts)?);
        let (listed, mut stmts) = (self.lowerer.roles.vars[&var].merged_by.as_ref(), Vec::new());
        if let Some(listed) = listed {
            let start = initial(listed, &self.lowerer.program[var].ty);
            stmts.push(self.combine(var, op, value.clone(), start)?);
        }
        if op.is_extreme() && self.lowerer.nest.drops_nans(var) {
            stmts.push(self.combine(var, listed.unwrap_or(op), value, before)?);
            return Ok(Some(Stmt::Block(stmts)));
        }
        let part = self.lowerer.builder.temporary("part");
        stmts.extend([
            Stmt::declare(&part, self.lowerer.type_of(Symbol::Var(var))?, Some(value.clone())),
            value.clone().set(before),
            self.combine(var, listed.unwrap_or(op), value, Expr::Name(part))?,
        ]);
        Ok(Some(Stmt::Block(stmts)))
    }

    /// Returns the handle of the counter of blocks.
    fn finish_in_last_block(&mut self, count: &str, second: &Parts, first: &mut Parts) -> String {
        let counter = self.add_counter(first);
        for (param, arg) in &second.params {
            first.param(&param.name, param.ty.clone(), arg.clone());
            first.pass(&param.name, param.passing);
        }
        let args = vec![Expr::name(count), Expr::name(&counter)];
        first.epilogue.extend([
            Stmt::Blank,
            Stmt::comment("The last block to get here combines the results of all."),
            Stmt::Expr(Expr::Call("OMP2GPU_ZERO_UNLESS_LAST_BLOCK".into(), args.clone())),
        ]);
        first.epilogue.extend(second.body.iter().cloned());
        first.epilogue.push(Stmt::Expr(Expr::Call("OMP2GPU_REPORT".into(), args)));
        counter
    }

    /// Moves the code into a function, so that both kernels can call it.
    fn outline(&mut self, parts: &mut Parts) {
        let is_groups =
            |stmt: &Stmt| matches!(stmt, Stmt::Decl(decl) if decl.space == Space::Group);
        let (groups, own): (Vec<_>, Vec<_>) =
            std::mem::take(&mut parts.declarations).into_iter().partition(is_groups);
        let shared = groups.iter().filter_map(|stmt| match stmt {
            Stmt::Decl(Decl { name, ty: Ty::Array(element, _), .. }) => {
                Some(Param::new(name, element.clone().pointer_in(Space::Group)))
            }
            _ => None,
        });
        let params: Vec<Param> =
            parts.params.iter().map(|(param, _)| param.clone()).chain(shared).collect();
        let args = params.iter().map(|param| Expr::name(&param.name)).collect();
        parts.declarations = own;
        let mut helper = Function::helper(
            &format!("{}_combine", self.name),
            Ty::Void,
            params,
            self.code_of(parts),
        );
        helper.comment =
            Some("Combines the blocks' results, and the values from before the loop.".into());
        parts.body = vec![Stmt::Expr(Expr::Call(self.lowerer.builder.function(helper), args))];
        parts.declarations = groups;
    }

    fn named(&mut self, cell: &Cell, suffix: &str) -> String {
        self.lowerer.builder.temporary(&format!("{}_{suffix}", cell.name))
    }

    fn begin_reductions(
        &mut self,
        reductions: &[Reduction],
        parts: &mut Parts,
    ) -> Assembled<Vec<Cell>> {
        let mut cells = Vec::new();
        for reduction in reductions {
            for var in reduction.vars() {
                let (declared, symbol) = (&self.lowerer.program[var], Symbol::Var(var));
                if self.lowerer.program.holds_pointer(&declared.ty) {
                    return Err(refuse(
                        &codes::POINTERS,
                        declared.span,
                        format!("`{}` is reduced and holds a pointer", declared.name),
                    ));
                }
                let value = self.lowerer.variable(var)?;
                let start = match reduction {
                    Reduction::Variable(_, op) => self.start(var, op, parts)?,
                    Reduction::Selection(_) => match self.lowerer.nest.site.reduction_of(var) {
                        Some(op) => self.start(var, op, parts)?,
                        None => value.clone().set(self.value_before(var, parts)?),
                    },
                };
                parts.prologue.push(start);
                let bytes = self.lowerer.program.size_of(&declared.ty).unwrap_or(0);
                cells.push(Cell {
                    value,
                    name: self.lowerer.name_of(symbol),
                    ty: self.lowerer.type_of(symbol)?,
                    bytes,
                });
            }
            if let Reduction::Selection(selection) = reduction {
                let name = self.lowerer.time_of(selection);
                parts.declarations.push(Stmt::declare(&name, Ty::LONG, Some(Expr::int(-1))));
                cells.push(Cell { value: Expr::name(&name), name, ty: Ty::LONG, bytes: 8 });
            }
        }
        Ok(cells)
    }

    /// Combines element `at` of the arrays named with `suffix` into the thread's own values.
    fn combine_from(
        &mut self,
        reductions: &[Reduction],
        cells: &[Cell],
        suffix: &str,
        at: &Expr,
    ) -> Assembled<Vec<Stmt>> {
        let (mut stmts, mut rest) = (Vec::new(), cells);
        for reduction in reductions {
            let own;
            (own, rest) = rest.split_at(
                reduction.vars().len() + usize::from(matches!(reduction, Reduction::Selection(_))),
            );
            let others: Vec<Expr> = own
                .iter()
                .map(|cell| Expr::Name(self.named(cell, suffix)).at(at.clone()))
                .collect();
            stmts.push(match reduction {
                Reduction::Variable(var, op) => {
                    self.join(*var, op, own[0].value.clone(), others[0].clone())?
                }
                Reduction::Selection(selection) => self.choose(selection, own, others)?,
            });
        }
        Ok(stmts)
    }

    /// Takes a later part into an earlier one.
    fn join(
        &mut self,
        var: VarId,
        op: &ReductionOp,
        earlier: Expr,
        later: Expr,
    ) -> Assembled<Stmt> {
        let body = self.lowerer.nest.body();
        let is_swapped =
            matches!(op, ReductionOp::Declared(it) if takes_earlier_as_input(it, body, var));
        if !is_swapped {
            return self.combine(var, op, earlier, later);
        }
        let (part, ty) =
            (self.lowerer.builder.temporary("part"), self.lowerer.type_of(Symbol::Var(var))?);
        Ok(Stmt::Block(vec![
            Stmt::declare(&part, ty, Some(later)),
            self.combine(var, op, Expr::name(&part), earlier.clone())?,
            earlier.set(Expr::Name(part)),
        ]))
    }

    /// Replays the user's own test on two candidates, in the order of their iterations.
    fn choose(
        &mut self,
        selection: &Selection,
        cells: &[Cell],
        others: Vec<Expr>,
    ) -> Assembled<Stmt> {
        let later: Vec<Expr> =
            cells.iter().map(|cell| Expr::Name(self.named(cell, "later"))).collect();
        let mut stmts: Vec<Stmt> = (cells.iter().zip(&others))
            .map(|(cell, other)| {
                Stmt::declare(&self.named(cell, "later"), cell.ty.clone(), Some(other.clone()))
            })
            .collect();
        let copy = |to: &[Expr], from: &[Expr]| {
            to.iter().zip(from).map(|(to, from)| to.clone().set(from.clone())).collect::<Vec<_>>()
        };
        let (mine, time): (Vec<Expr>, _) =
            (cells.iter().map(|cell| cell.value.clone()).collect(), cells.len() - 1);
        stmts.push(Stmt::when(
            later[time].clone().op(BinaryOp::Lt, mine[time].clone()),
            [copy(&later, &mine), copy(&mine, &others)].concat(),
        ));
        let wins = self.lowerer.test_with(selection, &later)?;
        stmts.push(Stmt::when(
            later[time].clone().op(BinaryOp::Ge, Expr::int(0)).op(BinaryOp::And, wins),
            copy(&mine, &later),
        ));
        Ok(Stmt::Block(stmts))
    }

    /// Where the order shows, each round joins neighbours.
    fn tree(&self, width: &str, step: Vec<Stmt>) -> Stmt {
        let [me, size, apart] = [prelude::ID_IN_GROUP, prelude::GROUP_SIZE, width].map(Expr::name);
        let round = |takes_part: Expr| vec![prelude::barrier(), Stmt::when(takes_part, step)];
        if !self.lowerer.roles.folds_in_order {
            return Stmt::halving(width, size, round(me.op(BinaryOp::Lt, apart)));
        }
        Stmt::For {
            init: Some(Box::new(Stmt::declare(width, Ty::INT, Some(Expr::int(1))))),
            test: Some(apart.clone().op(BinaryOp::Lt, size)),
            next: Some(apart.clone().assign(Some(BinaryOp::Mul), Expr::int(2))),
            body: round(me.op(BinaryOp::Rem, Expr::int(2).times(apart)).equals_zero()),
        }
    }

    /// After the tree, the block's first thread runs `last`.
    fn reduce_in_block(
        &mut self,
        reductions: &[Reduction],
        cells: &[Cell],
        last: Vec<Stmt>,
        parts: &mut Parts,
    ) -> Assembled<()> {
        let (me, width) =
            (|| Expr::name(prelude::ID_IN_GROUP), self.lowerer.builder.temporary("width"));
        let mut publish = Vec::new();
        for cell in cells {
            let shared = self.named(cell, "shared");
            parts.declarations.push(Stmt::in_group(
                &shared,
                cell.ty.clone().array_of(Expr::name(prelude::MAX_GROUP)),
            ));
            publish.push(Expr::Name(shared).at(me()).set(cell.value.clone()));
        }
        let step = [
            self.combine_from(reductions, cells, "shared", &me().plus(Expr::name(&width)))?,
            publish.clone(),
        ]
        .concat();
        let tree = self.tree(&width, step);
        parts
            .epilogue
            .extend(publish.into_iter().chain([tree, Stmt::when(me().equals_zero(), last)]));
        Ok(())
    }
}
