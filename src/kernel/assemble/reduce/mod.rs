//! Reductions. Each block combines its threads' values in a tree. The last block to finish, or else
//! a second kernel of one block, does the same for the blocks' results. For the built-in operators
//! that is `OMP2GPU_REDUCE` of `runtime/omp2gpu_kernel.h`; `custom` spells it out for the others.
//! After the sums of fused statements comes their `epilogue`.

mod custom;
mod epilogue;
mod neutral;

use super::{Assembled, Assembler, Parts};
use crate::analysis::extremes::KeptZero;
use crate::analysis::poly::Poly;
use crate::analysis::selection::Selection;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, Initializer, ReductionOp, Type, VarId};
use crate::kernel::caches::FULL_GROUP;
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Axis, Decl, Expr, Init, Passing, Space, Stmt, Ty, prelude};
use crate::kernel::lower::{Symbol, combine, identity, initial, operator_name};
use crate::kernel::plan::{Arg, Scratch, ScratchSize, Shape, Threads};
use crate::kernel::roles::{Role, Variable};

/// What `OMP2GPU_REDUCTION` appends to a variable's name, to find what belongs to it.
const SUFFIXES: [&str; 4] = ["shared", "partials", "before", "result"];

pub(super) enum Reduction<'a, 'p> {
    Variable(VarId, &'a ReductionOp),
    Selection(&'a Selection<'p>),
}

/// The kernel of the second stage, and the counter of blocks that makes it needless.
pub(super) struct Finish {
    parts: Parts,
    counter: Option<String>,
}

struct BuiltIn {
    var: VarId,
    operator: &'static str,
    identity: Expr,
}

impl<'a, 'p> Assembler<'a, 'p> {
    pub(super) fn reductions(&self) -> Vec<Reduction<'a, 'p>> {
        let roles = self.lowerer.roles;
        let reduction = |(var, variable): (&VarId, &'a Variable<'p>)| match &variable.role {
            Role::Reduced(op) => Some(Reduction::Variable(*var, op)),
            _ => None,
        };
        let selections = roles.folded_selections().map(Reduction::Selection);
        roles.vars.iter().filter_map(reduction).chain(selections).collect()
    }

    /// Adds the loop's reductions to its kernel, and then all the symbols that the kernel uses.
    pub(super) fn reduce(&mut self, parts: &mut Parts) -> Assembled<Option<Finish>> {
        let reductions = self.reductions();
        let scalars = self.lowerer.nest.site.scalars();
        if reductions.is_empty() && scalars.totals.is_empty() {
            return self.finish_scalars(parts).map(|()| None);
        }
        parts.has_overhead = true;
        let built_in = reductions.iter().map(|it| self.built_in(it)).collect::<Option<Vec<_>>>();
        match (built_in, &scalars.epilogue) {
            (Some(all), None) => self.reduce_by_macro(&all, parts),
            (None, None) => self.reduce_by_hand(&reductions, parts),
            (Some(all), Some(code)) if all.iter().map(|it| &it.var).eq(&scalars.totals) => {
                self.reduce_totals(&all, code, parts)
            }
            (_, Some(code)) => {
                Err(refuse(&codes::UNSUPPORTED, code.span(), "a total is no plain reduction"))
            }
        }
        .map(Some)
    }

    /// `None` also if the program has taken one of the names that the macro expects.
    fn built_in(&mut self, reduction: &Reduction) -> Option<BuiltIn> {
        let &Reduction::Variable(var, op) = reduction else { return None };
        let roles = self.lowerer.roles;
        (roles.vars[&var].merged_by.is_none() && !roles.folds_in_order).then_some(())?;
        let (ty, name) = (&self.lowerer.program[var].ty, self.lowerer.name_of(Symbol::Var(var)));
        let operator =
            operator_name(op, ty).filter(|_| ty.is_arithmetic() && *ty != Type::LONG_DOUBLE)?;
        let operator = match op {
            ReductionOp::Min if self.lowerer.nest.drops_nans(var) => "last_min",
            ReductionOp::Max if self.lowerer.nest.drops_nans(var) => "last_max",
            _ => operator,
        };
        let mut wanted = SUFFIXES.iter().map(|suffix| format!("{name}_{suffix}"));
        let are_free = wanted.all(|wish| self.lowerer.builder.temporary(&wish) == wish);
        are_free.then(|| BuiltIn { var, operator, identity: self.first_value(var, op) })
    }

    fn reduce_by_macro(&mut self, all: &[BuiltIn], first: &mut Parts) -> Assembled<Finish> {
        let mut second = Parts::default();
        let (counter, count, list) = self.prepare_macros(all, first, &mut second)?;
        first.epilogue.push(macro_call("OMP2GPU_REDUCE", &counter, &list));
        second.body.push(macro_call("OMP2GPU_FINISH_REDUCING", &count, &list));
        Ok(Finish { parts: second, counter: Some(counter) })
    }

    /// Gives both kernels what the macros need. Returns the counter of finished blocks, the second
    /// kernel's number of blocks, and the list of reductions.
    fn prepare_macros(
        &mut self,
        all: &[BuiltIn],
        first: &mut Parts,
        second: &mut Parts,
    ) -> Assembled<(String, String, Expr)> {
        for each in all {
            first.prologue.push(self.lowerer.variable(each.var)?.set(each.identity.clone()));
        }
        self.provide_used(first)?;
        let mut entries = Vec::new();
        for BuiltIn { var, operator, identity } in all {
            let args = vec![Expr::name(operator), self.lowerer.variable(*var)?, identity.clone()];
            entries.push(Expr::Call(self.add_operands(*var, second)?.into(), args));
        }
        first.declarations.extend(second.declarations.iter().cloned());
        first.params.extend(second.params.iter().cloned());
        self.provide_used(second)?;
        let (counter, count) =
            (self.add_counter(first), self.lowerer.builder.temporary("block_count"));
        second.param(&count, Ty::LONG, Arg::GroupCount);
        let list = entries.into_iter().reduce(|a, b| Expr::Comma(Box::new(a), Box::new(b)));
        Ok((counter, count, list.unwrap_or(Expr::int(0))))
    }

    /// Declares what a variable's macro finds by [`SUFFIXES`], and names that macro.
    fn add_operands(&mut self, var: VarId, parts: &mut Parts) -> Assembled<&'static str> {
        let (name, ty) =
            (self.lowerer.name_of(Symbol::Var(var)), self.lowerer.type_of(Symbol::Var(var))?);
        let cells = ty.clone().array_of(Expr::name(prelude::MAX_GROUP));
        parts.declarations.push(Stmt::in_group(&format!("{name}_shared"), cells));
        let (handle, ty) = (format!("{name}_partials"), Ty::Volatile(Box::new(ty)));
        self.add_partials(&handle, ty, ScratchSize::Partials, parts);
        if self.lowerer.nest.site.scalars().totals.contains(&var) {
            return Ok("OMP2GPU_TOTAL");
        }
        self.value_before(var, parts)?;
        self.store_result(var, parts).map(|_| "OMP2GPU_REDUCTION")
    }

    fn add_partials(&mut self, handle: &str, ty: Ty, size: ScratchSize, parts: &mut Parts) {
        self.scratch.push(Scratch { handle: handle.into(), size });
        parts.param(handle, ty.pointer_in(Space::Global), Arg::Array(handle.into()));
    }

    fn add_counter(&mut self, parts: &mut Parts) -> String {
        let counter = self.lowerer.builder.temporary("finished_blocks");
        self.scratch.push(Scratch { handle: counter.clone(), size: ScratchSize::BlockCounter });
        parts.param(&counter, Ty::INT.pointer_in(Space::Global), Arg::Array(counter.clone()));
        parts.pass(&counter, Passing::Watched);
        counter
    }

    pub(super) fn add_finish(&mut self, finish: Option<Finish>) {
        let Some(Finish { parts, counter }) = finish else { return };
        let count = Poly::constant(FULL_GROUP);
        let threads = vec![Threads { axis: Axis::X, count, is_conditional: false }];
        let comment = "Combines the blocks' results, where the loop's own kernel cannot.".into();
        let shape = Shape { one_group: true, ..Shape::default() };
        self.add_kernel("finish", comment, parts, threads, shape);
        self.runs[1].unless = counter;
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
        let nest = self.lowerer.nest;
        if bytes <= Some(8)
            && nest.program[var].ty.is_arithmetic()
            && nest.facts.changing.accumulates(var)
        {
            parts.pass(&name, Passing::Late);
        }
        Ok(Expr::Name(name))
    }

    fn first_value(&self, var: VarId, op: &ReductionOp) -> Expr {
        let is_listed = self.lowerer.nest.site.reduction_of(var).is_some();
        (if is_listed { initial } else { identity })(op, &self.lowerer.program[var].ty)
    }

    /// Sets a variable to its reduction's identity.
    pub(super) fn start(
        &mut self,
        var: VarId,
        op: &ReductionOp,
        parts: &mut Parts,
    ) -> Assembled<Stmt> {
        let (value, info) = (self.lowerer.variable(var)?, &self.lowerer.program[var]);
        if info.ty == Type::LONG_DOUBLE {
            return Ok(value.set(self.lowerer.long_double_identity(op)?));
        }
        let ReductionOp::Declared(declared) = op else {
            return Ok(value.set(self.first_value(var, op)));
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
        if self.lowerer.program[var].ty == Type::LONG_DOUBLE {
            return self.lowerer.long_double_combine(op, into, other);
        }
        let ReductionOp::Declared(declared) = op else {
            let nest = self.lowerer.nest;
            let relation = if matches!(op, ReductionOp::Min) { BinaryOp::Le } else { BinaryOp::Ge };
            let takes_ties = self.lowerer.roles.folds_in_order
                && matches!(op, ReductionOp::Min | ReductionOp::Max)
                && nest.kept_zero(var) == Some(KeptZero::Last);
            return Ok(match takes_ties {
                true => Stmt::when(other.clone().op(relation, into.clone()), vec![into.set(other)]),
                false => combine(op, &nest.program[var].ty, into, other),
            });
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
}

fn macro_call(name: &str, first: &str, reductions: &Expr) -> Stmt {
    Stmt::Expr(Expr::Call(name.into(), vec![Expr::name(first), reductions.clone()]))
}

impl Reduction<'_, '_> {
    fn vars(&self) -> Vec<VarId> {
        match self {
            Reduction::Variable(var, _) => vec![*var],
            Reduction::Selection(selection) => selection.kept.iter().map(|(var, _)| *var).collect(),
        }
    }
}
