//! Recognises statements that accumulate into a place, whatever the order in which they run.

use super::effects::only_reads;
use crate::ir::{
    BinaryOp, Expr, ExprKind, FunctionId, Node, Program, ReductionOp, Stmt, StmtKind, Type, VarId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    /// `target = target op operand`
    Op(BinaryOp),
    /// `target = operand op target`, where the order matters.
    Reversed(BinaryOp),
    Min,
    Max,
    /// The same, but any number replaces a NaN.
    Fmin,
    Fmax,
    /// `target = operand`
    Replace,
    /// The same, if the target still has the value that is expected.
    ReplaceExpected,
}

/// `target = target (combine) operand`, computed in `in_type`.
#[derive(Clone, Debug)]
pub struct Update<'p> {
    pub target: &'p Expr,
    pub combine: Combine,
    /// `None` for 1.
    pub operand: Option<&'p Expr>,
    pub in_type: Type,
    /// It is a minimum or maximum that takes the operand when the two do not compare, as
    /// `m = m > x ? m : x` does. The next number then replaces that NaN, so the order shows.
    pub takes_nan: bool,
    /// It is a minimum or maximum that takes an equal operand, which may be the other zero.
    pub takes_equal: bool,
}

impl<'p> Update<'p> {
    /// One that, if it is an extreme, takes only an operand that is better.
    pub fn plain(
        target: &'p Expr,
        combine: Combine,
        operand: Option<&'p Expr>,
        in_type: Type,
    ) -> Update<'p> {
        Update { target, combine, operand, in_type, takes_nan: false, takes_equal: false }
    }

    pub fn is_plain(&self) -> bool {
        !self.takes_nan && !self.takes_equal
    }

    pub fn of_stmt(program: &Program, stmt: &'p Stmt) -> Option<Update<'p>> {
        if let StmtKind::Expr(expr) = &stmt.unwrapped().kind {
            return Update::of_expr(program, expr);
        }
        let StmtKind::If { test, then, otherwise: None } = &stmt.unwrapped().kind else {
            return None;
        };
        let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) =
            &then.unwrapped().kind
        else {
            return None;
        };
        let (combine, operand) = extreme(test, value, target, target)?;
        only_reads(program, test).then_some(Update {
            takes_equal: !target.ty.is_integer() && !is_strict(test),
            ..Update::plain(target, combine, Some(operand), operand.ty.clone())
        })
    }

    pub fn of_expr(program: &Program, expr: &'p Expr) -> Option<Update<'p>> {
        let target = expr.written_place()?;
        let (combine, operand, in_type) = if let ExprKind::Step { by, .. } = &expr.kind {
            (Combine::Op(if *by > 0 { BinaryOp::Add } else { BinaryOp::Sub }), None, &target.ty)
        } else if let ExprKind::Update { op, value, in_type, .. } = &expr.kind {
            (Combine::Op(*op), Some(&**value), in_type)
        } else if let ExprKind::Assign(_, value) = &expr.kind {
            let value = value.without_implicit_casts();
            let (combine, operand) = spelled_out(program, target, value)?;
            (
                combine,
                Some(operand),
                if matches!(combine, Combine::Op(BinaryOp::And | BinaryOp::Or)) {
                    &operand.ty
                } else {
                    &value.ty
                },
            )
        } else {
            return None;
        };
        let is_apart =
            operand.is_none_or(|operand| !Node::Expr(operand).any_expr(|part| same(part, target)));
        (is_apart && target.ty.is_arithmetic()).then_some(())?;
        let mut update = Update::plain(target, combine, operand, in_type.clone());
        if matches!(combine, Combine::Min | Combine::Max) && !target.ty.is_integer() {
            let (test, by_default) = choice_in(program, expr)?;
            update.takes_nan = !same(by_default, target);
            update.takes_equal = is_strict(test) == update.takes_nan;
        }
        Some(update)
    }

    /// The reduction that a series of such updates is.
    pub fn reduction(&self) -> Option<ReductionOp> {
        let adds = matches!(self.combine, Combine::Op(BinaryOp::Add | BinaryOp::BitXor));
        let may_toggle = self.target.ty == Type::Bool
            && (self.combine == Combine::Op(BinaryOp::Sub)
                || (adds && !self.operand.is_none_or(is_truth)));
        let truncates = may_toggle || (self.target.ty.is_integer() && !self.in_type.is_integer());
        Some(match self.combine {
            Combine::Min | Combine::Max | Combine::Fmin | Combine::Fmax if !self.keeps_order() => {
                return None;
            }
            Combine::Min => ReductionOp::Min,
            Combine::Max => ReductionOp::Max,
            Combine::Fmin => ReductionOp::Fmin,
            Combine::Fmax => ReductionOp::Fmax,
            Combine::Op(BinaryOp::And) => ReductionOp::And,
            Combine::Op(BinaryOp::Or) => ReductionOp::Or,
            _ if truncates => return None,
            Combine::Op(BinaryOp::Add | BinaryOp::Sub) => ReductionOp::Add,
            Combine::Op(BinaryOp::Mul) => ReductionOp::Mul,
            Combine::Op(BinaryOp::BitAnd) => ReductionOp::BitAnd,
            Combine::Op(BinaryOp::BitOr) => ReductionOp::BitOr,
            Combine::Op(BinaryOp::BitXor) => ReductionOp::BitXor,
            Combine::Op(_) | Combine::Reversed(_) | Combine::Replace | Combine::ReplaceExpected => {
                return None;
            }
        })
    }

    /// Whether values compare in `in_type` as they do once they are stored in the target.
    fn keeps_order(&self) -> bool {
        let (target, compared) = (&self.target.ty, &self.in_type);
        let given = self.operand.map_or(compared, |it| &it.without_implicit_casts().ty);
        match (target.is_integer(), compared.is_integer()) {
            (true, true) => target == compared || (holds(compared, target) && holds(target, given)),
            (true, false) => true,
            (false, _) => holds(compared, target),
        }
    }
}

/// Whether `stmt` is `if (value > best) critical { best = value; ... }`, with no second test inside.
pub fn is_tested_outside_lock(program: &Program, stmt: &Stmt) -> bool {
    let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return false };
    let section =
        then.unwrapped().as_construct().filter(|it| it.has(crate::ir::LeafKind::Critical));
    let mut parts = section.and_then(|it| it.body.as_ref()).into_iter().flat_map(Stmt::as_list);
    let replaces_tested = |part: &Stmt| {
        matches!(&part.kind, StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. })
            if count_uses(Node::Expr(test), target) > 0
                && count_uses(Node::Expr(value), target) == 0
                && program.constant_value(value).is_none())
    };
    parts.any(replaces_tested) && only_reads(program, test)
}

pub fn is_truth(value: &Expr) -> bool {
    let value = value.without_implicit_casts();
    value.ty == Type::Bool || matches!(value.kind, ExprKind::Binary(op, ..) if op.is_comparison())
}

/// Whether `wide` has every value of `narrow`.
pub fn holds(wide: &Type, narrow: &Type) -> bool {
    match (wide, narrow) {
        (Type::Int(wide), Type::Int(narrow)) => {
            wide == narrow || (wide.bytes > narrow.bytes && (wide.signed || !narrow.signed))
        }
        (Type::Float(wide), Type::Float(narrow)) => wide >= narrow,
        (Type::Int(_) | Type::Bool, Type::Bool) => true,
        _ => false,
    }
}

fn spelled_out<'p>(
    program: &Program,
    target: &'p Expr,
    value: &'p Expr,
) -> Option<(Combine, &'p Expr)> {
    use BinaryOp::*;
    let other = |a: &'p Expr, b: &'p Expr| {
        if same(a, target) { Some(b) } else { same(b, target).then_some(a) }
    };
    if let ExprKind::Binary(op, a, b) = &value.kind {
        let is_logical = matches!(op, And | Or);
        return if op.is_comparison() || (is_logical && !only_reads(program, b)) {
            None
        } else if is_logical || matches!(op, Add | Mul | BitAnd | BitOr | BitXor) {
            Some((Combine::Op(*op), other(a, b)?))
        } else if same(a, target) {
            Some((Combine::Op(*op), b))
        } else {
            same(b, target).then_some((Combine::Reversed(*op), a))
        };
    }
    if let ExprKind::Conditional(test, then, otherwise) = &value.kind {
        return extreme(test, then, otherwise, target).filter(|_| only_reads(program, test));
    }
    let (callee, [a, b]) = value.as_call()? else { return None };
    let has_nans = !target.ty.is_integer();
    let combine = match (&*program[callee].name, program[callee].is_system) {
        ("fmin" | "fminf", true) if has_nans => Combine::Fmin,
        ("fmax" | "fmaxf", true) if has_nans => Combine::Fmax,
        ("fmin" | "fminf", true) => Combine::Min,
        ("fmax" | "fmaxf", true) => Combine::Max,
        _ if [a, b].iter().all(|arg| arg.ty == value.ty) => extreme_returned_by(program, callee)?,
        _ => return None,
    };
    Some((combine, other(a, b)?))
}

/// Whether a function only returns the lesser, or the greater, of its two parameters.
fn extreme_returned_by(program: &Program, function: FunctionId) -> Option<Combine> {
    let [test, then, otherwise] = choice_returned_by(program, function)?;
    Some(extreme(test, then, otherwise, then)?.0)
}

/// The test and the two parameters between which a function chooses, if it does nothing else.
fn choice_returned_by(program: &Program, function: FunctionId) -> Option<[&Expr; 3]> {
    fn returned(stmt: &Stmt) -> Option<&Expr> {
        if let StmtKind::Return(value) = &stmt.unwrapped().kind { value.as_ref() } else { None }
    }
    let definition = program[function].definition.as_ref()?;
    let (first, rest) = definition.body.as_list().split_first()?;
    let (test, then, otherwise) = match (&first.kind, returned(first).map(|value| &value.kind)) {
        (StmtKind::If { test, then, otherwise }, _) => {
            (test, returned(then)?, returned(otherwise.as_deref().or(rest.first())?)?)
        }
        (_, Some(ExprKind::Conditional(test, then, otherwise))) => (&**test, &**then, &**otherwise),
        _ => return None,
    };
    let is_param =
        |value: &Expr| value.as_var().is_some_and(|var| definition.params.contains(&var));
    (is_param(then) && is_param(otherwise) && !same(then, otherwise))
        .then_some([test, then, otherwise])
}

/// The test by which an assignment chooses its value, and what it takes where that is false.
fn choice_in<'p>(program: &'p Program, assignment: &'p Expr) -> Option<(&'p Expr, &'p Expr)> {
    let ExprKind::Assign(_, value) = &assignment.kind else { return None };
    let value = value.without_implicit_casts();
    if let ExprKind::Conditional(test, _, otherwise) = &value.kind {
        return Some((test, otherwise));
    }
    let (callee, args) = value.as_call()?;
    let [test, _, otherwise] = choice_returned_by(program, callee)?;
    let params = &program[callee].definition.as_ref()?.params;
    Some((test, args.get(params.iter().position(|param| otherwise.as_var() == Some(*param))?)?))
}

fn is_strict(test: &Expr) -> bool {
    matches!(test.without_implicit_casts().kind, ExprKind::Binary(BinaryOp::Lt | BinaryOp::Gt, ..))
}

/// `test ? then : otherwise` as the lesser or greater of `target` and some other value.
fn extreme<'p>(
    test: &'p Expr,
    then: &Expr,
    otherwise: &Expr,
    target: &Expr,
) -> Option<(Combine, &'p Expr)> {
    let ExprKind::Binary(op, left, right) = &test.without_implicit_casts().kind else {
        return None;
    };
    let op = if same(left, then) && same(right, otherwise) {
        *op
    } else {
        (same(right, then) && same(left, otherwise)).then(|| op.mirrored())?
    };
    let operand = if same(left, target) { right } else { same(right, target).then_some(left)? };
    if matches!(op, BinaryOp::Lt | BinaryOp::Le) {
        return Some((Combine::Min, operand));
    }
    matches!(op, BinaryOp::Gt | BinaryOp::Ge).then_some((Combine::Max, operand))
}

/// Whether two expressions are written alike, apart from implicit conversions.
pub fn same(a: &Expr, b: &Expr) -> bool {
    use ExprKind::*;
    let (a, b) = (a.without_implicit_casts(), b.without_implicit_casts());
    let alike = match (&a.kind, &b.kind) {
        (Int(x), Int(y)) => x == y,
        (Float { value: x, .. }, Float { value: y, .. }) => x == y,
        (Var(x), Var(y)) => x == y,
        (Function(x), Function(y)) => x == y,
        (SizeOf(x), SizeOf(y)) => x == y,
        (Member { field: x, .. }, Member { field: y, .. }) => x == y,
        (Unary(x, _), Unary(y, _)) => x == y,
        (Binary(x, ..), Binary(y, ..)) => x == y,
        (Cast { .. }, Cast { .. }) => a.ty == b.ty,
        (
            Named(..) | Deref(_) | Index(..) | AddressOf(_) | Decay(_) | Conditional(..) | Call(..),
            _,
        ) => std::mem::discriminant(&a.kind) == std::mem::discriminant(&b.kind),
        _ => false,
    };
    alike && {
        let (left, right) = (operands(a), operands(b));
        left.len() == right.len() && left.iter().zip(right).all(|(a, b)| same(a, b))
    }
}

/// How often `place` stands in `code`.
pub fn count_uses(code: Node, place: &Expr) -> usize {
    let mut count = 0;
    code.each_expr(|part| {
        count += usize::from(part.without_implicit_casts().id == part.id && same(part, place))
    });
    count
}

pub fn operands(expr: &Expr) -> Vec<&Expr> {
    let mut found = Vec::new();
    Node::Expr(expr).each_child(&mut |child| {
        if let Node::Expr(operand) = child {
            found.push(operand);
        }
    });
    found
}

/// The statements of `code` that accumulate, and such parts of a comma expression, each with its update.
pub fn accumulations<'p>(program: &Program, code: &'p Stmt) -> Vec<(Node<'p>, Update<'p>)> {
    let mut found = Vec::new();
    Node::Stmt(code).walk(&mut |node| match node {
        Node::Stmt(Stmt {
            kind: StmtKind::Expr(parts @ Expr { kind: ExprKind::Comma(..), .. }),
            ..
        }) => {
            found.extend(
                comma_parts(parts)
                    .into_iter()
                    .filter_map(|part| Some((Node::Expr(part), Update::of_expr(program, part)?))),
            );
            false
        }
        Node::Stmt(stmt @ Stmt { kind: StmtKind::Expr(_) | StmtKind::If { .. }, .. }) => {
            let update =
                Update::of_stmt(program, stmt).filter(|update| update.reduction().is_some());
            update.map(|update| found.push((node, update))).is_none()
        }
        Node::Stmt(_) => true,
        Node::Expr(_) => false,
    });
    found.retain(|(_, update)| update.reduction().is_some());
    found
}

pub fn conjuncts(test: &Expr) -> Vec<&Expr> {
    if let ExprKind::Binary(BinaryOp::And, a, b) = &test.without_implicit_casts().kind {
        [conjuncts(a), conjuncts(b)].concat()
    } else {
        vec![test]
    }
}

pub fn comma_parts(expr: &Expr) -> Vec<&Expr> {
    if let ExprKind::Comma(first, second) = &expr.kind {
        [comma_parts(first), comma_parts(second)].concat()
    } else {
        vec![expr]
    }
}

/// The one reduction that all of `updates` are.
pub fn common_reduction<'a, 'p: 'a>(
    updates: impl IntoIterator<Item = &'a Update<'p>>,
) -> Option<ReductionOp> {
    let mut ops = updates.into_iter().map(Update::reduction);
    let first = ops.next()??;
    ops.all(|op| op.is_some_and(|op| std::mem::discriminant(&op) == std::mem::discriminant(&first)))
        .then_some(first)
}

/// The reduction on the scalar `var` that `code` performs, if it does nothing else with it.
pub fn reduction_of(program: &Program, code: &Stmt, var: VarId) -> Option<ReductionOp> {
    let mut own = accumulations(program, code);
    own.retain(|(_, update)| update.target.as_var() == Some(var));
    Node::Stmt(code)
        .each_stmt(|stmt| own.extend(long_sum(stmt, var).map(|update| (Node::Stmt(stmt), update))));
    let inside: usize = own.iter().map(|(node, _)| mentions_in(*node, var)).sum();
    common_reduction(own.iter().map(|(_, update)| update)).filter(|_| inside == mentions(code, var))
}

/// `var = var + a - b ...`, as an update with only its first operand.
fn long_sum(stmt: &Stmt, var: VarId) -> Option<Update<'_>> {
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &stmt.kind else {
        return None;
    };
    let sum = value.without_implicit_casts();
    let (mut left, mut operands) = (sum, Vec::new());
    while let ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, first, operand) = &left.kind {
        operands.push(&**operand);
        left = first.without_implicit_casts();
    }
    let is_sum = operands.len() > 1
        && target.ty.is_arithmetic()
        && [&**target, left].iter().all(|side| side.as_var() == Some(var))
        && mentions(stmt, var) == 2;
    is_sum
        .then(|| Update::plain(target, Combine::Op(BinaryOp::Add), operands.pop(), sum.ty.clone()))
}

pub fn mentions(code: &Stmt, var: VarId) -> usize {
    mentions_in(Node::Stmt(code), var)
}

fn mentions_in(code: Node, var: VarId) -> usize {
    let mut count = 0;
    code.each_expr(|expr| count += usize::from(expr.as_var() == Some(var)));
    count
}
