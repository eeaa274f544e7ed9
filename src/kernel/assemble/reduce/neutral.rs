//! Tests that a declared reduction's initialiser is neutral. If not, the result depends on the number
//! of threads, and the kernel leaves the loop to the CPU's.

use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, ReductionOp, Type, VarId};
use crate::kernel::assemble::{Assembled, Assembler};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Stmt};
use crate::kernel::lower::Symbol;

impl Assembler<'_, '_> {
    /// For a variable that has just been started.
    pub(super) fn test_start(&mut self, var: VarId, op: &ReductionOp) -> Assembled<Stmt> {
        let (once, ty) = (self.lowerer.variable(var)?, self.lowerer.type_of(Symbol::Var(var))?);
        let [twice, differs] = ["twice", "differs"].map(|it| self.lowerer.builder.temporary(it));
        let own = &self.lowerer.program[var].ty;
        let comparison = self
            .compare(own, [Expr::name(&twice), once.clone()], &differs, 0)
            .ok_or_else(|| {
                let message = "it is not known whether this reduction's initialiser is neutral";
                refuse(&codes::UNSUPPORTED, self.lowerer.nest.site.pragma(), message)
            })?;
        let before = vec![
            Stmt::comment(
                "Unless two threads' starts are as good as one, their number would show.",
            ),
            Stmt::declare(&twice, ty, Some(once.clone())),
            self.combine(var, op, Expr::name(&twice), once)?,
            Stmt::declare(&differs, crate::kernel::ir::Ty::INT, Some(Expr::int(0))),
        ];
        let after = vec![Stmt::when(Expr::Name(differs), self.lowerer.give_up()?)];
        Ok(Stmt::Block([before, comparison, after].concat()))
    }

    /// Sets the flag if any numbers in the two values differ, other than as NaNs.
    fn compare(
        &mut self,
        ty: &Type,
        [a, b]: [Expr; 2],
        flag: &str,
        depth: usize,
    ) -> Option<Vec<Stmt>> {
        let program = self.lowerer.program;
        if let Type::Record(id) = *ty {
            let record = &program[id];
            (!record.is_union && !record.fields.iter().any(|it| it.is_bit_field)).then_some(())?;
            let members = record.fields.iter().enumerate().map(|(at, field)| {
                let name = self.lowerer.field_name(id, at);
                let both = [&a, &b].map(|it| Expr::Member(Box::new(it.clone()), name.clone()));
                self.compare(&field.ty, both, flag, depth)
            });
            return Some(members.collect::<Option<Vec<_>>>()?.concat());
        }
        if let Some(element) = ty.element().filter(|_| ty.is_array()) {
            let at = self.lowerer.builder.temporary(&format!("element{depth}"));
            let count = program.size_of(ty)?.checked_div(program.size_of(element)?)?;
            let each =
                self.compare(element, [a, b].map(|it| it.at(Expr::name(&at))), flag, depth + 1)?;
            return Some(vec![Stmt::count(
                &at,
                Expr::int(0),
                Expr::int(count.into()),
                Expr::int(1),
                each,
            )]);
        }
        let is_number = |it: &Expr| it.clone().op(BinaryOp::Eq, it.clone());
        let either = is_number(&a).op(BinaryOp::Or, is_number(&b));
        let differ = a.op(BinaryOp::Ne, b);
        let differ = if ty.is_integer() { differ } else { differ.op(BinaryOp::And, either) };
        Some(vec![Stmt::Expr(Expr::name(flag).assign(Some(BinaryOp::BitOr), differ))])
    }
}
