//! Recognises the `for` loops that count: OpenMP's canonical form.

use crate::ir::{
    BinaryOp, Declared, Expr, ExprKind, For, Init, Program, Stmt, StmtKind, Type, VarId,
};

/// `for (var = first; var relation bound; var += step)`, however it was spelled.
#[derive(Clone, Copy, Debug)]
pub struct Canonical<'p> {
    pub var: VarId,
    pub declares_var: bool,
    pub first: &'p Expr,
    pub relation: BinaryOp,
    /// Has the type in which the comparison is made.
    pub bound: &'p Expr,
    /// `None` for `++` and `--`.
    pub step: Option<&'p Expr>,
    pub subtracts: bool,
    pub body: &'p Stmt,
}

impl<'p> Canonical<'p> {
    pub fn of(stmt: &'p Stmt) -> Option<Canonical<'p>> {
        let StmtKind::For(header) = &stmt.kind else { return None };
        let (var, first, declares_var) = start(header)?;
        let (relation, bound) = test(header.test.as_ref()?, var)?;
        let (step, subtracts) = increment(header.next.as_ref()?, var)?;
        let counts = first.ty.is_integer() || first.ty.is_pointer();
        let exact = !matches!(bound.ty, Type::Float(_))
            && step.is_none_or(|step| step.without_implicit_casts().ty.is_integer());
        let body = &header.body;
        (counts && exact && (relation != BinaryOp::Ne || step.is_none())).then_some(Canonical {
            var,
            declares_var,
            first,
            relation,
            bound,
            step,
            subtracts,
            body,
        })
    }

    pub fn ascends(&self) -> bool {
        matches!(self.order(), BinaryOp::Lt | BinaryOp::Le)
    }

    /// The relation, with `!=` as the order that it stands for.
    pub fn order(&self) -> BinaryOp {
        match (self.relation == BinaryOp::Ne, self.subtracts) {
            (true, true) => BinaryOp::Gt,
            (true, false) => BinaryOp::Lt,
            (false, _) => self.relation,
        }
    }

    pub fn counts_up_in_int(&self, program: &Program) -> bool {
        let is_int = program[self.var].ty == Type::INT && self.bound.ty == Type::INT;
        is_int && self.ascends() && !self.subtracts
    }

    /// Whether the test comes out the same on the counter and the bound as signed 64-bit numbers.
    pub fn compares_as_signed(&self, program: &Program) -> bool {
        let (Type::Int(counter), Type::Int(compared)) = (&program[self.var].ty, &self.bound.ty)
        else {
            return true;
        };
        let starts_at_zero_or_above =
            !counter.signed || program.constant_int(self.first).is_some_and(|first| first >= 0);
        compared.signed
            || (!counter.signed && compared.bytes < 8)
            || (self.ascends() && starts_at_zero_or_above)
    }

    /// Whether its counter cannot wrap on its way to the bound, whatever the values.
    pub fn is_plain(&self, program: &Program) -> bool {
        let ty = &program[self.var].ty;
        let overflows = ty.is_pointer() || [Type::INT, Type::LONG].contains(ty);
        (*ty == self.bound.ty || self.compares_as_signed(program))
            && (overflows || (self.step.is_none() && self.relation != BinaryOp::Ne))
    }

    /// What each iteration adds to the counter, unless that is a variable or may be set by a build.
    pub fn constant_step(&self, program: &Program) -> Option<i128> {
        let value = |step: &Expr| {
            program
                .constant_int(step.without_implicit_casts())
                .filter(|_| !program.is_tunable(step))
        };
        let size = self.step.map_or(Some(1), value)?;
        Some(if self.subtracts { -size } else { size })
    }

    pub fn includes_bound(&self) -> bool {
        matches!(self.relation, BinaryOp::Le | BinaryOp::Ge)
    }

    pub fn header_exprs(&self) -> impl Iterator<Item = &'p Expr> + use<'p> {
        [self.first, self.bound].into_iter().chain(self.step)
    }
}

fn start(header: &For) -> Option<(VarId, &Expr, bool)> {
    if let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &header.init.kind {
        return Some((target.as_var()?, value, false));
    }
    let StmtKind::Decl(vars) = &header.init.kind else { return None };
    let [Declared { var, init: Some(Init::Value(value)) }] = &vars[..] else { return None };
    Some((*var, value, true))
}

fn test(test: &Expr, var: VarId) -> Option<(BinaryOp, &Expr)> {
    let ExprKind::Binary(op, left, right) = &test.without_implicit_casts().kind else {
        return None;
    };
    match (op.is_comparison() && *op != BinaryOp::Eq, is(left, var), is(right, var)) {
        (true, true, false) => Some((*op, right)),
        (true, false, true) => Some((op.mirrored(), left)),
        _ => None,
    }
}

/// By how much an expression moves a variable, or `None` for 1, and whether it subtracts that.
pub fn increment(next: &Expr, var: VarId) -> Option<(Option<&Expr>, bool)> {
    if !is(next.written_place()?, var) {
        return None;
    }
    if let ExprKind::Step { by, .. } = next.kind {
        return Some((None, by < 0));
    }
    let (op, step) = if let ExprKind::Update { op, value, .. } = &next.kind {
        (*op, value)
    } else {
        let ExprKind::Assign(_, value) = &next.kind else { return None };
        let ExprKind::Binary(op, left, right) = &value.without_implicit_casts().kind else {
            return None;
        };
        let is_mirrored = *op == BinaryOp::Add && is(right, var);
        (*op, if is(left, var) { right } else { is_mirrored.then_some(left)? })
    };
    let is_one = matches!(step.without_implicit_casts().kind, ExprKind::Int(1));
    matches!(op, BinaryOp::Add | BinaryOp::Sub)
        .then_some(((!is_one).then_some(&**step), op == BinaryOp::Sub))
}

fn is(expr: &Expr, var: VarId) -> bool {
    expr.without_implicit_casts().as_var() == Some(var)
}
