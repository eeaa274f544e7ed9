//! Lowers the phases of a crew: divides its threads among a nest's loops, folds its sums, and
//! puts the barriers around it.

use itertools::Itertools;

use super::helpers::{combine, identity, shares_its_start};
use super::{Lowered, Lowerer, Symbol};
use crate::analysis::canonical::Canonical;
use crate::analysis::symbolic::Root;
use crate::ir::{self as sema, BinaryOp};
use crate::kernel::ir::{Axis, Expr, Function, Param, Space, Stmt, Ty, prelude};
use crate::kernel::mapping::{Crew, Phase, Store, Sum};

impl<'a, 'p> Lowerer<'a, 'p> {
    fn crew(&self) -> Option<&'a Crew<'p>> {
        self.mapping.crew.as_ref()
    }

    pub fn is_in_group(&self, root: &Root) -> bool {
        self.crew().is_some_and(|crew| crew.in_group.iter().any(|(other, _)| other == root))
    }

    /// Leaves to one thread of a crew what is not in a phase and yet must happen once.
    pub(super) fn once(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        match self.crew() {
            Some(_) => vec![Stmt::when(prelude::thread(Axis::X).equals_zero(), stmts)],
            None => stmts,
        }
    }

    /// This thread's number among those that share a loop, and how many they are.
    pub(super) fn sharers(&mut self, stmt: &sema::Stmt, axis: Axis) -> [Expr; 2] {
        let mut phases = self.crew().into_iter().flat_map(|crew| crew.phases.values());
        let is_nested = |phase: &Phase| {
            phase.levels.len() > 1 && phase.levels.iter().any(|it| it.id == stmt.id)
        };
        match Canonical::of(stmt).filter(|_| phases.any(is_nested)) {
            Some(form) => self.sharers_names(&form).map(Expr::Name),
            None => [prelude::thread(axis), prelude::threads(axis)],
        }
    }

    fn sharers_names(&mut self, form: &Canonical) -> [String; 2] {
        let name = self.nest.name(form.var);
        ["thread", "threads"].map(|suffix| self.builder.temporary(&format!("{name}_{suffix}")))
    }

    /// Completes the code of `stmt` if it is a phase.
    pub(super) fn as_phase(
        &mut self,
        stmt: &sema::Stmt,
        mut code: Vec<Stmt>,
    ) -> Lowered<Vec<Stmt>> {
        let Some(phase) = self.crew().and_then(|crew| crew.phases.get(&stmt.id)) else {
            return Ok(code);
        };
        if phase.levels.len() > 1 {
            code = vec![self.divided(&phase.levels, code)?];
        }
        let (mut resets, mut folds) = (Vec::new(), Vec::new());
        for sum in &phase.sums {
            let Store::Scalar(var) = sum.store else { continue };
            let own = self.variable(var)?;
            if !shares_its_start(&sum.op) {
                resets.push(own.clone().set(identity(&sum.op, &sum.ty)));
            }
            folds.push(own.clone().set(self.folded(sum, own)?));
        }
        let is_helper = prelude::thread(Axis::X).op(BinaryOp::Ne, Expr::int(0));
        // A fold waits already.
        let after = (phase.waits_after && folds.is_empty()).then(prelude::crew_barrier);
        let reset = (!resets.is_empty()).then(|| Stmt::when(is_helper, resets));
        let before = phase.waits_before.then(prelude::crew_barrier).into_iter().chain(reset);
        Ok(before.chain(code).chain(folds).chain(after).collect())
    }

    /// Gives each of a nest's `levels` the threads that it can use of those that are left. Any
    /// division is right, so the lengths are only hints.
    fn divided(&mut self, levels: &[&sema::Stmt], code: Vec<Stmt>) -> Lowered<Stmt> {
        let (mut number, mut left) = (prelude::thread(Axis::X), prelude::threads(Axis::X));
        let mut stmts = Vec::new();
        let forms = levels.iter().filter_map(|stmt| Canonical::of(stmt)).collect_vec();
        for (at, form) in forms.iter().enumerate() {
            let [thread, threads] = self.sharers_names(form);
            let declare = |name: &str, value| Stmt::declare(name, Ty::INT, Some(value));
            if at + 1 == forms.len() {
                let is_busy = Expr::name(&thread).op(BinaryOp::Lt, Expr::name(&threads));
                stmts.extend([
                    declare(&threads, left),
                    declare(&thread, number),
                    Stmt::when(is_busy, code),
                ]);
                break;
            }
            let wanted =
                Expr::Call(self.threads_for(), vec![self.rough_trips(form)?, left.clone()]);
            let count = || Expr::name(&threads);
            stmts.push(declare(&threads, wanted));
            stmts.push(declare(&thread, number.clone().op(BinaryOp::Rem, count())));
            (number, left) = (number.op(BinaryOp::Div, count()), left.op(BinaryOp::Div, count()));
        }
        Ok(Stmt::Block(stmts))
    }

    fn rough_trips(&mut self, form: &Canonical) -> Lowered<Expr> {
        let (first, bound) = (self.signed(form.first)?, self.signed(form.bound)?);
        let (low, high) = if form.ascends() { (first, bound) } else { (bound, first) };
        let distance = if low == Expr::int(0) { high } else { high.op(BinaryOp::Sub, low) };
        Ok(distance.plus(Expr::int(form.includes_bound().into())))
    }

    fn threads_for(&mut self) -> String {
        let (length, most) = (|| Expr::name("length"), || Expr::name("most"));
        let capped = length().op(BinaryOp::Lt, most()).choose(length(), most());
        let body = vec![Stmt::Return(Some(
            length().op(BinaryOp::Lt, Expr::int(1)).choose(Expr::int(1), capped),
        ))];
        let params = vec![Param::new("length", Ty::LONG), Param::new("most", Ty::INT)];
        self.builder.function(Function::helper("threads_for", Ty::INT, params, body))
    }

    /// The whole of a sum, of which each thread has a `part`.
    fn folded(&mut self, sum: &Sum, part: Expr) -> Lowered<Expr> {
        let kind = self.crew().and_then(|crew| crew.sum_types.iter().position(|ty| *ty == sum.ty));
        let ty = self.ty(&sum.ty, Space::Global, self.nest.site.pragma())?;
        let (me, own) = (|| Expr::name(prelude::ID_IN_GROUP), || Expr::name("part"));
        let cell = |at: Expr| Expr::name("cells").at(at);
        let publish = || cell(me()).set(own());
        let step =
            vec![combine(&sum.op, &sum.ty, own(), cell(me().plus(Expr::name("width")))), publish()];
        let round =
            vec![prelude::barrier(), Stmt::when(me().op(BinaryOp::Lt, Expr::name("width")), step)];
        let body = vec![
            publish(),
            Stmt::halving("width", Expr::name(prelude::GROUP_SIZE), round),
            prelude::barrier(),
            own().set(cell(Expr::int(0))),
            prelude::crew_barrier(),
            Stmt::Return(Some(own())),
        ];
        let params = vec![
            Param::new("part", ty.clone()),
            Param::new("cells", ty.clone().pointer_in(Space::Group)),
        ];
        let name = format!("fold_in_crew_{}", ty.word());
        let helper = self.builder.function(Function::helper(&name, ty, params, body));
        Ok(Expr::Call(helper, vec![part, self.use_symbol(Symbol::Cells(kind.unwrap_or(0)))]))
    }

    pub(super) fn type_of_cells(&mut self, kind: usize) -> Lowered<Ty> {
        let ty = self.crew().map_or(&sema::Type::INT, |crew| &crew.sum_types[kind]);
        Ok(self.ty(ty, Space::Global, self.nest.site.pragma())?.pointer_in(Space::Group))
    }
}
