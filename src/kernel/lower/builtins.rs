//! Lowers what rewrites have put into a nest: bindings, the device's own values, and the calls by
//! which threads work together.

use super::helpers::{combine, identity};
use super::{Lowered, Lowerer, Symbol};
use crate::ir::{self as sema, BinaryOp, ExprKind, ReductionOp, Type, VarId};
use crate::kernel::ir::{Axis, Expr, Function, Param, Space, Stmt, Ty, prelude};
use crate::passes::device::{Binding, Builtin};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn bound_loop(&mut self, stmt: &sema::Stmt, binding: Binding) -> Lowered<Vec<Stmt>> {
        match binding {
            Binding::Grid(axis) => {
                self.spread_loop(stmt, [prelude::thread(axis), prelude::threads(axis)], None)
            }
            Binding::Among(vars) => {
                let sharers = vars.map(|var| Expr::Name(self.local_name(var)));
                self.spread_loop(stmt, sharers, None)
            }
            Binding::Unrolled => Ok([vec![Stmt::Unroll], self.plain(stmt)?].concat()),
            Binding::Rolled => Ok([vec![Stmt::KeepRolled], self.plain(stmt)?].concat()),
        }
    }

    /// `None` for a variable that the usual rules cover.
    pub(super) fn added_variable(&mut self, var: VarId) -> Lowered<Option<Expr>> {
        let kernel = &self.mapping.kernel;
        if let Some(builtin) = kernel.builtin_of(var) {
            return self.builtin_value(builtin, &self.program[var].ty).map(Some);
        }
        let is_captured = self.frame.function.is_some()
            && kernel.temporaries.contains(&var)
            && !self.frame.declared.contains(&var);
        Ok(is_captured.then(|| self.use_symbol(Symbol::Captured(var))))
    }

    fn builtin_value(&mut self, builtin: &Builtin, ty: &Type) -> Lowered<Expr> {
        Ok(match builtin {
            Builtin::Thread(axis) => prelude::thread(*axis),
            Builtin::Threads(axis) => prelude::threads(*axis),
            Builtin::ThreadInBlock => Expr::name(prelude::ID_IN_GROUP),
            Builtin::BlockThreads => Expr::name(prelude::GROUP_SIZE),
            Builtin::FullBlockThreads => Expr::name(prelude::FULL_GROUP_SIZE),
            Builtin::BlockId => Expr::name(prelude::GROUP_ID).cast(Ty::INT),
            Builtin::BlockCount => Expr::name(prelude::GROUP_COUNT).cast(Ty::INT),
            Builtin::WarpLanes => Expr::name(prelude::WARP_LANES),
            Builtin::LanesUpTo(count) => prelude::lanes_up_to(*count),
            Builtin::Wave => self.use_symbol(Symbol::Wave),
            Builtin::Atom(atom) => {
                self.symbol_for(atom).map_or(Expr::int(0), |it| self.use_symbol(it))
            }
            Builtin::Buffer(buffer) => self.elements_of(*buffer, ty.element().unwrap_or(ty))?,
            Builtin::Identity(op) => identity(op, ty),
            Builtin::Slices => Expr::Name(self.builder.temporary(prelude::SLICES)),
            Builtin::SliceSums => Expr::Name(self.builder.temporary(prelude::SLICE_SUMS)),
            Builtin::Advance
            | Builtin::AlignedThread
            | Builtin::Prefetch
            | Builtin::Combine(_)
            | Builtin::Barrier { .. }
            | Builtin::Vote
            | Builtin::CountBits
            | Builtin::SetBit
            | Builtin::LaneReduce(_)
            | Builtin::WarpReduce(_)
            | Builtin::BlockReduce(_) => {
                unreachable!("functions are only called")
            }
        })
    }

    /// A callee gets the kernel's arrays by their addresses.
    pub(super) fn type_of_captured(&mut self, var: VarId) -> Lowered<Ty> {
        Ok(match self.declared_type(var)? {
            Ty::Array(element, _) => element.pointer_in(self.object_space(var)),
            scalar => scalar,
        })
    }

    fn builtin_callee(&self, call: &sema::Expr) -> Option<&'a Builtin> {
        let ExprKind::Call(callee, _) = &call.kind else { return None };
        self.mapping.kernel.builtin_of(callee.as_var()?)
    }

    /// `None` unless it calls a builtin that gives a value.
    pub(super) fn builtin_call(&mut self, call: &sema::Expr) -> Lowered<Option<Expr>> {
        Ok(match (self.builtin_callee(call), call.arguments()) {
            (Some(Builtin::Advance), [at, by]) => {
                Some(prelude::advance(self.typed(at)?, self.expr(by)?))
            }
            (Some(Builtin::AlignedThread), args) => {
                Some(self.primitive(prelude::ALIGNED_THREAD, args)?)
            }
            (Some(Builtin::Vote), args) => Some(self.primitive(prelude::VOTE, args)?),
            (Some(Builtin::CountBits), args) => Some(self.primitive(prelude::COUNT_BITS, args)?),
            (Some(Builtin::BlockReduce(op)), [part, cells]) => {
                let function = self.block_reduction(op, part)?;
                Some(Expr::Call(function, vec![self.expr(part)?, self.expr(cells)?]))
            }
            _ => None,
        })
    }

    /// `None` unless it calls one that gives none.
    pub(super) fn builtin_stmt(&mut self, call: &sema::Expr) -> Lowered<Option<Stmt>> {
        Ok(match (self.builtin_callee(call), call.arguments()) {
            (Some(Builtin::Barrier { is_global: true }), _) => Some(prelude::block_barrier()),
            (Some(Builtin::Barrier { .. }), _) => Some(prelude::barrier()),
            (Some(Builtin::Combine(op)), [into, value]) => {
                Some(combine(op, &into.ty, self.expr(into)?, self.expr(value)?))
            }
            (Some(Builtin::Prefetch), [first, count]) => Some(self.prefetch(first, count)?),
            (Some(Builtin::SetBit), args) => {
                Some(Stmt::Expr(self.primitive(prelude::SET_BIT, args)?))
            }
            (Some(Builtin::LaneReduce(ops)), parts) => {
                Some(self.butterfly(ops, parts, (prelude::FROM_LANE, prelude::threads(Axis::X)))?)
            }
            (Some(Builtin::WarpReduce(ops)), parts) => {
                let lanes = Expr::name(prelude::WARP_LANES);
                Some(self.butterfly(ops, parts, (prelude::FROM_WARP, lanes))?)
            }
            _ => None,
        })
    }

    fn prefetch(&mut self, first: &sema::Expr, count: &sema::Expr) -> Lowered<Stmt> {
        /// What one request fetches.
        const SECTOR: u64 = 32;
        let each = first.ty.element().and_then(|it| self.program.size_of(it)).unwrap_or(1);
        let step = match self.space_of(first) {
            Space::Global => (SECTOR / each.max(1)).max(1),
            Space::Interleaved => 1,
            Space::Private | Space::Constant | Space::Group => return Ok(Stmt::Block(Vec::new())),
        };
        let args = vec![self.expr(first)?, self.expr(count)?, Expr::int(step.into())];
        Ok(Stmt::Expr(Expr::Call(prelude::PREFETCH.into(), args)))
    }

    fn primitive(&mut self, name: &str, args: &[sema::Expr]) -> Lowered<Expr> {
        Ok(Expr::Call(name.into(), args.iter().map(|it| self.expr(it)).collect::<Lowered<_>>()?))
    }

    fn butterfly(
        &mut self,
        ops: &[ReductionOp],
        parts: &[sema::Expr],
        (shuffles, lanes): ([&str; 2], Expr),
    ) -> Lowered<Stmt> {
        let mut exchanges = Vec::new();
        for (op, part) in ops.iter().zip(parts) {
            let own = self.expr(part)?;
            exchanges.push(self.exchange(op, (own, part), shuffles)?);
        }
        Ok(Stmt::halving(&self.builder.temporary("distance"), lanes, exchanges))
    }

    /// Combines `own`, which stands for `part`, with that of the lane at the present distance.
    fn exchange(
        &mut self,
        op: &ReductionOp,
        (own, part): (Expr, &sema::Expr),
        shuffles: [&str; 2],
    ) -> Lowered<Stmt> {
        let [other, distance] = ["other", "distance"].map(|it| self.builder.temporary(it));
        let call = |function: &str, args| Expr::Call(function.into(), args);
        let wide = usize::from(self.program.size_of(&part.ty) == Some(8));
        let shuffled = |bits| call(shuffles[wide], vec![bits, Expr::name(&distance)]);
        let value = match part.ty.is_integer() {
            true => shuffled(own.clone()),
            false => call(
                prelude::FROM_BITS[wide],
                vec![shuffled(call(prelude::TO_BITS[wide], vec![own.clone()]))],
            ),
        };
        let declaration =
            Stmt::declare(&other, self.ty(&part.ty, Space::Global, part.span())?, Some(value));
        Ok(Stmt::Block(vec![declaration, combine(op, &part.ty, own, Expr::name(&other))]))
    }

    fn block_reduction(&mut self, op: &ReductionOp, part: &sema::Expr) -> Lowered<String> {
        let ty = self.ty(&part.ty, Space::Global, part.span())?;
        let [me, own, width, lanes, warp] =
            [prelude::ID_IN_GROUP, "part", "width", "lanes", "warp"].map(Expr::name);
        let [threads, whole] = [prelude::GROUP_SIZE, prelude::WARP_LANES].map(Expr::name);
        let cell = |at: Expr| Expr::name("cells").at(at);
        let exchange = self.exchange(op, (own.clone(), part), prelude::FROM_WARP)?;
        let leads = me.clone().op(BinaryOp::Rem, lanes.clone()).equals_zero();
        let publish = cell(warp.clone()).set(own.clone());
        let step = vec![
            combine(op, &part.ty, own.clone(), cell(warp.clone().plus(width.clone()))),
            publish.clone(),
        ];
        let adds = leads.clone().op(BinaryOp::And, warp.op(BinaryOp::Lt, width));
        let is_small = threads.clone().op(BinaryOp::Lt, whole.clone());
        let body = vec![
            Stmt::declare("lanes", Ty::INT, Some(is_small.choose(Expr::int(1), whole))),
            Stmt::declare("warp", Ty::INT, Some(me.op(BinaryOp::Div, lanes.clone()))),
            Stmt::halving(&self.builder.temporary("distance"), lanes.clone(), vec![exchange]),
            Stmt::when(leads, vec![publish]),
            Stmt::halving(
                "width",
                threads.op(BinaryOp::Div, lanes),
                vec![prelude::barrier(), Stmt::when(adds, step)],
            ),
            prelude::barrier(),
            own.clone().set(cell(Expr::int(0))),
            prelude::block_barrier(),
            Stmt::Return(Some(own)),
        ];
        let params = vec![
            Param::new("part", ty.clone()),
            Param::new("cells", ty.clone().pointer_in(Space::Group)),
        ];
        let name = format!("block_reduce_{}", ty.word());
        Ok(self.builder.function(Function::helper(&name, ty, params, body)))
    }
}
