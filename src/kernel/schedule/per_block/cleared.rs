//! Finds a small array of sums that each iteration of a loop clears for the next one. Every
//! iteration then finds it as it was declared, so each thread can use its own.

use super::BlockPlanner;
use crate::analysis::canonical::Canonical;
use crate::analysis::idioms::mentions;
use crate::analysis::symbolic::Root;
use crate::ir::{Expr, ExprKind, LeafKind, Length, Node, Number, Stmt, StmtKind, Type, VarId};

impl<'p> BlockPlanner<'_, 'p> {
    pub(super) fn is_cleared_by(&self, piece: &'p Stmt, root: &Root) -> bool {
        let (nest, &Root::Object(var)) = (self.memory.nest, root) else { return false };
        let Type::Array(element, Length::Fixed { value, .. }) = &nest.program[var].ty else {
            return false;
        };
        let mut jumps = false;
        Node::Stmt(piece).each_stmt(|it| jumps |= it.jumps_out());
        let last = Canonical::of(piece).and_then(|form| last_to_name(form.body, var));
        element.is_arithmetic()
            && !nest.program.has_tunable_length(&nest.program[var].ty)
            && !jumps
            && self.starts_cleared(var)
            && elements_in(piece, var, &|_| true) == mentions(nest.body(), var)
            && last.is_some_and(|it| self.clears(it, var, i128::from(*value)))
    }

    fn starts_cleared(&self, var: VarId) -> bool {
        let (nest, mut is_zero) = (self.memory.nest, false);
        Node::Stmt(nest.body()).each_stmt(|stmt| {
            let StmtKind::Decl(vars) = &stmt.kind else { return };
            for init in vars.iter().filter(|it| it.var == var).flat_map(|it| &it.init) {
                is_zero = nest.program[var].storage.is_automatic();
                init.each_value(&mut |value| is_zero &= self.is_zero(value));
            }
        });
        is_zero
    }

    /// Whether it is a loop over all elements, each of whose iterations ends by clearing its own.
    fn clears(&self, stmt: &Stmt, var: VarId, length: i128) -> bool {
        let Some((form, id)) = Canonical::of(stmt).zip(self.trace.loop_of(stmt)) else {
            return false;
        };
        let is_counter = |index: &Expr| index.without_implicit_casts().as_var() == Some(form.var);
        let is_clearing = |stmt: &Stmt| {
            matches!(&stmt.kind, StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. })
                if index_into(target, var).is_some() && self.is_zero(value))
        };
        self.is_zero(form.first)
            && (form.step.is_none() && form.ascends() && self.trace[id].completes)
            && self.trace[id].trips.as_ref().and_then(|it| it.as_constant()) == Some(length)
            && elements_in(stmt, var, &is_counter) == mentions(stmt, var)
            && last_to_name(form.body, var).is_some_and(is_clearing)
    }

    fn is_zero(&self, value: &Expr) -> bool {
        match self.memory.nest.program.constant_value(value) {
            Some(Number::Int(value)) => value == 0,
            Some(Number::Float(value)) => value.to_bits() == 0,
            None => false,
        }
    }
}

/// The last statement of a body that names a variable, without a `simd` around it.
fn last_to_name(body: &Stmt, var: VarId) -> Option<&Stmt> {
    let last = body.unwrapped().as_list().iter().rfind(|it| mentions(it, var) > 0)?;
    let simd =
        last.as_construct().filter(|it| it.has(LeafKind::Simd) && it.clauses().next().is_none());
    Some(simd.and_then(|it| it.body.as_ref()).unwrap_or(last).unwrapped())
}

/// How often an element is read or set with such an index. One whose address is taken does not count.
fn elements_in(code: &Stmt, var: VarId, test: &dyn Fn(&Expr) -> bool) -> usize {
    let (mut elements, mut addressed) = (0, 0);
    Node::Stmt(code).each_expr(|expr| {
        let is_element = |it: &Expr| usize::from(index_into(it, var).is_some_and(test));
        elements += is_element(expr);
        addressed +=
            if let ExprKind::AddressOf(place) = &expr.kind { is_element(place) } else { 0 };
    });
    elements - addressed
}

fn index_into(place: &Expr, var: VarId) -> Option<&Expr> {
    let ExprKind::Index(array, index) = &place.kind else { return None };
    matches!(&array.kind, ExprKind::Decay(it) if it.as_var() == Some(var)).then_some(index)
}
