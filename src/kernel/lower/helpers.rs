//! Small device functions that stand in for libc, and the arithmetic of reductions.

use super::Lowerer;
use super::expr::{float_literal, number};
use crate::analysis::idioms::Combine;
use crate::ir::{BinaryOp, IntType, Number, ReductionOp, Type, UnaryOp};
use crate::kernel::ir::{Expr, Function, Param, Space, Stmt, Ty};

fn name(name: &str) -> Expr {
    Expr::name(name)
}

impl Lowerer<'_, '_> {
    /// OpenCL's own `abs` gives an unsigned result.
    pub(super) fn absolute(&mut self, ty: Ty) -> String {
        let negated = Expr::Unary(UnaryOp::Negate, Box::new(name("x")));
        let body = vec![Stmt::Return(Some(
            name("x").op(BinaryOp::Lt, Expr::int(0)).choose(negated, name("x")),
        ))];
        self.builder.function(Function::helper(
            &format!("abs_{}", ty.word()),
            ty.clone(),
            vec![Param::new("x", ty)],
            body,
        ))
    }

    /// `memset`
    pub(super) fn fill(&mut self, (to, space): (Expr, Space), value: Expr, bytes: Expr) -> Expr {
        let each = element_of("to", space, &Ty::CHAR).set(name("value"));
        let body = vec![count_up(Expr::int(0), name("bytes"), each)];
        let helper = self.memory_helper("fill_bytes", space, Param::new("value", Ty::INT), body);
        Expr::Call(helper, vec![to, value, bytes])
    }

    /// `memcpy`, by whole elements as far as they go.
    pub fn copy(
        &mut self,
        to: (Expr, Space),
        from: (Expr, Space),
        bytes: Expr,
        element: Option<(Ty, u64)>,
    ) -> Expr {
        let each = |ty: &Ty| element_of("to", to.1, ty).set(element_of("from", from.1, ty));
        let mut body = Vec::new();
        let mut done = Expr::int(0);
        if let Some((ty, size)) = element.as_ref().filter(|(_, size)| *size > 1) {
            let whole = name("bytes").op(BinaryOp::Div, Expr::int((*size).into()));
            body.push(count_up(Expr::int(0), whole.clone(), each(ty)));
            done = whole.times(Expr::int((*size).into()));
        }
        body.push(count_up(done, name("bytes"), each(&Ty::CHAR)));
        let title = element.map_or("copy_bytes".into(), |(ty, _)| format!("copy_{}s", ty.word()));
        let helper =
            self.memory_helper(&title, to.1, Param::new("from", Ty::Void.pointer_in(from.1)), body);
        Expr::Call(helper, vec![to.0, from.0, bytes])
    }

    /// `memmove`
    pub(super) fn shift(
        &mut self,
        (to, space): (Expr, Space),
        from: (Expr, Space),
        bytes: Expr,
    ) -> Expr {
        let pointer = |which: &str| name(which).cast(Ty::CHAR.pointer_in(space));
        let backwards = name("bytes").op(BinaryOp::Sub, Expr::int(1)).op(BinaryOp::Sub, name("at"));
        let index = pointer("to").op(BinaryOp::Lt, pointer("from")).choose(name("at"), backwards);
        let each = vec![
            Stmt::declare("byte", Ty::LONG, Some(index)),
            pointer("to").at(name("byte")).set(pointer("from").at(name("byte"))),
        ];
        let body = vec![Stmt::count("at", Expr::int(0), name("bytes"), Expr::int(1), each)];
        let helper = self.memory_helper(
            "move_bytes",
            space,
            Param::new("from", Ty::Void.pointer_in(space)),
            body,
        );
        Expr::Call(helper, vec![to, from.0, bytes])
    }

    fn memory_helper(
        &mut self,
        title: &str,
        space: Space,
        second: Param,
        mut body: Vec<Stmt>,
    ) -> String {
        let to = Ty::Void.pointer_in(space);
        body.push(Stmt::Return(Some(name("to"))));
        let params = vec![Param::new("to", to.clone()), second, Param::new("bytes", Ty::LONG)];
        self.builder.function(Function::helper(title, to, params, body))
    }
}

fn element_of(pointer: &str, space: Space, ty: &Ty) -> Expr {
    name(pointer).cast(ty.clone().pointer_in(space)).at(name("at"))
}

fn count_up(first: Expr, end: Expr, each: Stmt) -> Stmt {
    Stmt::count("at", first, end, Expr::int(1), vec![each])
}

/// The value that leaves any other as it is.
pub fn identity(op: &ReductionOp, ty: &Type) -> Expr {
    let int = if let Type::Int(int) = ty { *int } else { IntType { bytes: 1, signed: false } };
    let half = 1i128 << (8 * int.bytes - 1);
    let (least, most) = if int.signed {
        (-half, half - 1)
    } else {
        (0, if *ty == Type::Bool { 1 } else { 2 * half - 1 })
    };
    match (op, ty.is_integer()) {
        (ReductionOp::Fmin | ReductionOp::Fmax, _) => float_literal(f64::NAN, None, ty),
        (ReductionOp::Min, false) => float_literal(f64::INFINITY, None, ty),
        (ReductionOp::Max, false) => float_literal(f64::NEG_INFINITY, None, ty),
        // 0.0 would turn a sum of -0.0 into 0.0.
        (ReductionOp::Add, false) => float_literal(-0.0, None, ty),
        (ReductionOp::Min, true) => number(Number::Int(most), ty),
        (ReductionOp::Max, true) => number(Number::Int(least), ty),
        (ReductionOp::BitAnd, _) => number(Number::Int(if int.signed { -1 } else { most }), ty),
        (ReductionOp::Mul | ReductionOp::And, _) => Expr::int(1),
        _ => Expr::int(0),
    }
}

/// What the copies of a `reduction` clause start from.
pub fn initial(op: &ReductionOp, ty: &Type) -> Expr {
    if matches!(op, ReductionOp::Add) { Expr::int(0) } else { identity(op, ty) }
}

/// `into = into op other`, for a built-in operator.
pub fn combine(op: &ReductionOp, ty: &Type, into: Expr, other: Expr) -> Stmt {
    let step = step_of(op);
    let Combine::Op(op) = step else {
        return Stmt::when(beats(step, &other, &into), vec![into.set(other)]);
    };
    let op = if op == BinaryOp::Add && *ty == Type::Bool { BinaryOp::Or } else { op };
    if matches!(op, BinaryOp::And | BinaryOp::Or) {
        into.clone().set(into.op(op, other))
    } else {
        Stmt::Expr(into.assign(Some(op), other))
    }
}

/// What `OMP2GPU_REDUCTION` calls a built-in operator.
pub fn operator_name(op: &ReductionOp, ty: &Type) -> Option<&'static str> {
    Some(match op {
        ReductionOp::Add if *ty == Type::Bool => "any",
        ReductionOp::Add => "sum",
        ReductionOp::Mul => "product",
        ReductionOp::BitAnd => "bit_and",
        ReductionOp::BitOr => "bit_or",
        ReductionOp::BitXor => "bit_xor",
        ReductionOp::And => "all",
        ReductionOp::Or => "any",
        ReductionOp::Min => "min",
        ReductionOp::Max => "max",
        ReductionOp::Fmin => "fmin",
        ReductionOp::Fmax => "fmax",
        ReductionOp::Declared(_) => return None,
    })
}

/// Whether `new` takes the place of `old` as a minimum or maximum.
pub(super) fn beats(extreme: Combine, new: &Expr, old: &Expr) -> Expr {
    let is_least = matches!(extreme, Combine::Min | Combine::Fmin);
    let is_better = new.clone().op(if is_least { BinaryOp::Lt } else { BinaryOp::Gt }, old.clone());
    if matches!(extreme, Combine::Min | Combine::Max) {
        return is_better;
    }
    is_better.op(BinaryOp::Or, old.clone().op(BinaryOp::Ne, old.clone()))
}

/// How a built-in reduction takes in one more value.
pub(super) fn step_of(op: &ReductionOp) -> Combine {
    Combine::Op(match op {
        ReductionOp::Min => return Combine::Min,
        ReductionOp::Max => return Combine::Max,
        ReductionOp::Fmin => return Combine::Fmin,
        ReductionOp::Fmax => return Combine::Fmax,
        ReductionOp::Mul => BinaryOp::Mul,
        ReductionOp::BitAnd => BinaryOp::BitAnd,
        ReductionOp::BitOr => BinaryOp::BitOr,
        ReductionOp::BitXor => BinaryOp::BitXor,
        ReductionOp::And => BinaryOp::And,
        ReductionOp::Or => BinaryOp::Or,
        ReductionOp::Add | ReductionOp::Declared(_) => BinaryOp::Add,
    })
}
