//! Reductions. Each group folds its threads' values in a tree. The last group to finish, or else a
//! second kernel of one group, folds the groups' results the same way. The order is fixed, so a run
//! gives the same sum every time.

use super::{Assembled, Assembler, Parts};
use crate::analysis::poly::Poly;
use crate::analysis::selection::Selection;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, Initializer, ReductionOp, VarId};
use crate::kernel::caches::FULL_GROUP;
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Axis, Decl, Expr, Init, Space, Stmt, Ty, prelude};
use crate::kernel::lower::{Symbol, combine, identity};
use crate::kernel::plan::{Arg, Buffer, BufferSize, Shape, Threads};
use crate::kernel::roles::Role;

pub(super) enum Fold<'a, 'p> {
    Reduction(VarId, &'a ReductionOp),
    Selection(&'a Selection<'p>),
}

/// The kernel of the second stage, and the ticket that makes it needless.
pub(super) struct Finish {
    parts: Parts,
    ticket: Option<String>,
}

/// One value that takes part in a fold.
struct Cell {
    value: Expr,
    name: String,
    ty: Ty,
    bytes: u64,
}

impl<'a, 'p> Assembler<'a, 'p> {
    pub(super) fn folds(&self) -> Vec<Fold<'a, 'p>> {
        let roles = self.lowerer.roles;
        let reduction = |(var, variable): (&VarId, &'a crate::kernel::roles::Variable<'p>)| {
            match &variable.role {
                Role::Reduced(op) => Some(Fold::Reduction(*var, op)),
                _ => None,
            }
        };
        roles
            .vars
            .iter()
            .filter_map(reduction)
            .chain(roles.folded_selections().map(Fold::Selection))
            .collect()
    }

    /// Starts every thread's values, and leaves each group's fold of them in a buffer.
    pub(super) fn fold_into_parts(&mut self, folds: &[Fold], parts: &mut Parts) -> Assembled<()> {
        if folds.is_empty() {
            return Ok(());
        }
        let cells = self.begin_folds(folds, parts)?;
        let mut stores = Vec::new();
        for cell in &cells {
            let handle = self.named(cell, "parts");
            self.buffers
                .push(Buffer { handle: handle.clone(), size: BufferSize::PerGroup(cell.bytes) });
            parts.param(
                &handle,
                cell.ty.clone().pointer_in(Space::Global),
                Arg::Array(handle.clone()),
            );
            stores
                .push(Expr::Name(handle).at(Expr::name(prelude::GROUP_ID)).set(cell.value.clone()));
        }
        parts.has_overhead = true;
        self.fold_in_group(folds, &cells, stores, parts)
    }

    /// The second stage, which `first` is made to run as well where it can.
    pub(super) fn finish_folds(
        &mut self,
        folds: &[Fold],
        first: &mut Parts,
    ) -> Assembled<Option<Finish>> {
        if folds.is_empty() {
            return Ok(None);
        }
        let mut parts = Parts::default();
        let cells = self.begin_folds(folds, &mut parts)?;
        let (count, part) =
            (self.lowerer.builder.temporary("part_count"), self.lowerer.builder.temporary("part"));
        parts.param(&count, Ty::LONG, Arg::GroupCount);
        // C++ cannot copy a volatile struct.
        let are_numbers = cells.iter().all(|cell| !matches!(cell.ty, Ty::Record { .. }));
        for cell in &cells {
            let (handle, ty) = (self.named(cell, "parts"), cell.ty.clone());
            let ty = if are_numbers { Ty::Volatile(Box::new(ty)) } else { ty };
            parts.param(&handle, ty.pointer_in(Space::Global), Arg::Array(handle.clone()));
        }
        let each = self.combine_from(folds, &cells, "parts", &Expr::name(&part))?;
        parts.body = vec![Stmt::count(
            &part,
            Expr::name(prelude::ID_IN_GROUP),
            Expr::name(&count),
            Expr::name(prelude::GROUP_SIZE),
            each,
        )];
        let mut stores = Vec::new();
        for fold in folds {
            if let Fold::Reduction(var, op) = fold {
                let (value, before) =
                    (self.lowerer.variable(*var)?, self.value_before(*var, &mut parts)?);
                stores.push(self.combine(*var, op, value, before)?);
            }
            for var in fold.vars() {
                stores.push(self.store_result(var, &mut parts)?);
            }
        }
        let stores = vec![Stmt::when(Expr::name(&count).op(BinaryOp::Gt, Expr::int(0)), stores)];
        self.fold_in_group(folds, &cells, stores, &mut parts)?;
        self.provide_used(&mut parts)?;
        self.outline(
            "fold",
            "Folds the groups' results, and the values from before the loop.",
            &mut parts,
        );
        let ticket = are_numbers.then(|| self.finish_in_last_group(&count, &parts, first));
        Ok(Some(Finish { parts, ticket }))
    }

    /// Each group takes a ticket, and all but the last fold no parts. Returns the tickets' handle.
    fn finish_in_last_group(&mut self, count: &str, second: &Parts, first: &mut Parts) -> String {
        let [ticket, is_last] =
            ["ticket", "drew_last_ticket"].map(|wish| self.lowerer.builder.temporary(wish));
        self.buffers.push(Buffer { handle: ticket.clone(), size: BufferSize::Ticket });
        first.param(&ticket, Ty::INT.pointer_in(Space::Global), Arg::Array(ticket.clone()));
        for (param, arg) in &second.params {
            first.param(&param.name, param.ty.clone(), arg.clone());
        }
        first.declarations.push(Stmt::in_group(&is_last, Ty::INT.array_of(Expr::int(1))));
        let (tickets, flag) = (|| Expr::name(&ticket), || Expr::name(&is_last).at(Expr::int(0)));
        let taken = self.lowerer.fetch_and_add(Ty::INT, tickets(), Expr::int(1));
        let drew_last = taken.plus(Expr::int(1)).op(BinaryOp::Eq, Expr::name(count));
        let draw = vec![
            prelude::fence(),
            flag().set(tickets().op(BinaryOp::And, drew_last)),
            Stmt::when(flag(), vec![tickets().deref().set(Expr::int(0)), prelude::fence()]),
        ];
        first.epilogue.extend([
            Stmt::Blank,
            Stmt::comment("The last group to get here folds the results of all."),
            Stmt::when(Expr::name(prelude::ID_IN_GROUP).equals_zero(), draw),
            prelude::barrier(),
            Stmt::Expr(Expr::name(count).assign(Some(BinaryOp::Mul), flag())),
        ]);
        first.epilogue.extend(second.body.iter().cloned());
        ticket
    }

    pub(super) fn add_finish(&mut self, finish: Option<Finish>) {
        let Some(Finish { parts, ticket }) = finish else { return };
        let count = Poly::constant(FULL_GROUP);
        let threads = vec![Threads { axis: Axis::X, count, is_conditional: false }];
        let comment = "Does the last fold where the loop's own kernel cannot.".into();
        self.add_kernel(
            "finish",
            comment,
            parts,
            threads,
            Shape { one_group: true, ..Shape::default() },
        );
        self.runs[1].unless = ticket;
    }

    fn named(&mut self, cell: &Cell, suffix: &str) -> String {
        self.lowerer.builder.temporary(&format!("{}_{suffix}", cell.name))
    }

    fn begin_folds(&mut self, folds: &[Fold], parts: &mut Parts) -> Assembled<Vec<Cell>> {
        let mut cells = Vec::new();
        for fold in folds {
            for var in fold.vars() {
                let (declared, symbol) = (&self.lowerer.program[var], Symbol::Var(var));
                if self.lowerer.program.holds_pointer(&declared.ty) {
                    return Err(refuse(
                        &codes::POINTERS,
                        declared.span,
                        format!("`{}` is reduced and holds a pointer", declared.name),
                    ));
                }
                let value = self.lowerer.variable(var)?;
                let start = match fold {
                    Fold::Reduction(_, op) => self.start(var, op, parts)?,
                    Fold::Selection(_) => value.clone().set(self.value_before(var, parts)?),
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
            if let Fold::Selection(selection) = fold {
                let name = self.lowerer.time_of(selection);
                parts.declarations.push(Stmt::declare(&name, Ty::LONG, Some(Expr::int(-1))));
                cells.push(Cell { value: Expr::name(&name), name, ty: Ty::LONG, bytes: 8 });
            }
        }
        Ok(cells)
    }

    pub(super) fn value_before(&mut self, var: VarId, parts: &mut Parts) -> Assembled<Expr> {
        let (name, bytes) = (
            self.lowerer.start_name(var),
            self.lowerer.program.size_of(&self.lowerer.program[var].ty),
        );
        parts.param(
            &name,
            self.lowerer.type_of(Symbol::Var(var))?,
            Arg::Contents(self.address_input(var), bytes.unwrap_or(0)),
        );
        Ok(Expr::Name(name))
    }

    /// Sets a variable to its reduction's identity.
    pub(super) fn start(
        &mut self,
        var: VarId,
        op: &ReductionOp,
        parts: &mut Parts,
    ) -> Assembled<Stmt> {
        let (value, info) = (self.lowerer.variable(var)?, &self.lowerer.program[var]);
        let ReductionOp::Declared(declared) = op else {
            return Ok(value.set(identity(op, &info.ty)));
        };
        let (ty, before) =
            (self.lowerer.type_of(Symbol::Var(var))?, self.value_before(var, parts)?);
        let init = match &declared.initializer {
            Initializer::Value(init) => self.lowerer.init(init, &info.ty, info.span)?,
            _ if info.ty.is_scalar() => Init::Value(Expr::int(0)),
            _ => Init::List(Vec::new()),
        };
        let (own, original) = (
            self.lowerer.local_name(declared.omp_priv),
            self.lowerer.local_name(declared.omp_orig),
        );
        let mut stmts = vec![
            Stmt::declare(&original, ty.clone(), Some(before)),
            Stmt::Decl(Decl { name: own.clone(), ty, space: Space::Private, init: Some(init) }),
        ];
        if let Initializer::Call(call) = &declared.initializer {
            stmts.push(Stmt::Expr(self.lowerer.expr(call)?));
        }
        stmts.push(value.set(Expr::Name(own)));
        Ok(Stmt::Block(stmts))
    }

    pub(super) fn combine(
        &mut self,
        var: VarId,
        op: &ReductionOp,
        into: Expr,
        other: Expr,
    ) -> Assembled<Stmt> {
        let ReductionOp::Declared(declared) = op else {
            return Ok(combine(op, &self.lowerer.program[var].ty, into, other));
        };
        let (out, incoming) =
            (self.lowerer.local_name(declared.omp_out), self.lowerer.local_name(declared.omp_in));
        let ty = self.lowerer.type_of(Symbol::Var(var))?;
        Ok(Stmt::Block(vec![
            Stmt::declare(&out, ty.clone(), Some(into.clone())),
            Stmt::declare(&incoming, ty, Some(other)),
            Stmt::Expr(self.lowerer.expr(&declared.combiner)?),
            into.set(Expr::Name(out)),
        ]))
    }

    /// Folds element `at` of the arrays named with `suffix` into the thread's own values.
    fn combine_from(
        &mut self,
        folds: &[Fold],
        cells: &[Cell],
        suffix: &str,
        at: &Expr,
    ) -> Assembled<Vec<Stmt>> {
        let (mut stmts, mut rest) = (Vec::new(), cells);
        for fold in folds {
            let own;
            (own, rest) =
                rest.split_at(fold.vars().len() + usize::from(matches!(fold, Fold::Selection(_))));
            let others: Vec<Expr> = own
                .iter()
                .map(|cell| Expr::Name(self.named(cell, suffix)).at(at.clone()))
                .collect();
            stmts.push(match fold {
                Fold::Reduction(var, op) => {
                    self.combine(*var, op, own[0].value.clone(), others[0].clone())?
                }
                Fold::Selection(selection) => self.choose(selection, own, others)?,
            });
        }
        Ok(stmts)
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

    /// After the tree, the group's first thread runs `last`.
    fn fold_in_group(
        &mut self,
        folds: &[Fold],
        cells: &[Cell],
        last: Vec<Stmt>,
        parts: &mut Parts,
    ) -> Assembled<()> {
        let (me, width) =
            (|| Expr::name(prelude::ID_IN_GROUP), self.lowerer.builder.temporary("width"));
        let mut publish = Vec::new();
        for cell in cells {
            let shared = self.named(cell, "group");
            parts.declarations.push(Stmt::in_group(
                &shared,
                cell.ty.clone().array_of(Expr::name(prelude::MAX_GROUP)),
            ));
            publish.push(Expr::Name(shared).at(me()).set(cell.value.clone()));
        }
        let step = [
            self.combine_from(folds, cells, "group", &me().plus(Expr::name(&width)))?,
            publish.clone(),
        ]
        .concat();
        let round =
            vec![prelude::barrier(), Stmt::when(me().op(BinaryOp::Lt, Expr::name(&width)), step)];
        let tree = Stmt::halving(&width, Expr::name(prelude::GROUP_SIZE), round);
        parts
            .epilogue
            .extend(publish.into_iter().chain([tree, Stmt::when(me().equals_zero(), last)]));
        Ok(())
    }
}

impl Fold<'_, '_> {
    fn vars(&self) -> Vec<VarId> {
        match self {
            Fold::Reduction(var, _) => vec![*var],
            Fold::Selection(selection) => selection.kept.iter().map(|(var, _)| *var).collect(),
        }
    }
}
