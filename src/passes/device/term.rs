//! Expressions that can be written with Rust's operators.

use std::ops::{Add, BitAnd, Div, Mul, Rem, Sub};

use crate::analysis::canonical::Canonical;
use crate::ir::*;

#[derive(Clone)]
pub struct Term<'p> {
    pub(super) build: Builder<'p>,
    pub expr: Expr,
}

pub trait Operand {
    fn into_expr(self, build: Builder) -> Expr;
}

impl Operand for i128 {
    fn into_expr(self, build: Builder) -> Expr {
        build.int(self)
    }
}

impl Operand for Term<'_> {
    fn into_expr(self, _: Builder) -> Expr {
        self.expr
    }
}

impl Operand for &Term<'_> {
    fn into_expr(self, _: Builder) -> Expr {
        self.expr.clone()
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<'p, T: Operand> $trait<T> for Term<'p> {
            type Output = Term<'p>;

            fn $method(self, right: T) -> Term<'p> {
                self.op(BinaryOp::$trait, right)
            }
        }

        impl<'p, T: Operand> $trait<T> for &Term<'p> {
            type Output = Term<'p>;

            fn $method(self, right: T) -> Term<'p> {
                self.op(BinaryOp::$trait, right)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand);

impl<'p> Term<'p> {
    /// Adding zero and multiplying by one are left out.
    pub fn op(&self, op: BinaryOp, right: impl Operand) -> Term<'p> {
        let right = self.with(right.into_expr(self.build));
        let is_neutral = |it: &Term| match it.as_int() {
            Some(0) => matches!(op, BinaryOp::Add | BinaryOp::Sub),
            Some(1) => matches!(op, BinaryOp::Mul | BinaryOp::Div),
            Some(_) | None => false,
        };
        if is_neutral(&right) {
            self.clone()
        } else if is_neutral(self) && matches!(op, BinaryOp::Add | BinaryOp::Mul) {
            right
        } else {
            self.with(self.build.binary(op, self.expr.clone(), right.expr))
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        if let ExprKind::Int(value) = self.expr.without_implicit_casts().kind {
            Some(value)
        } else {
            None
        }
    }

    pub fn below(&self, end: impl Operand) -> Term<'p> {
        self.op(BinaryOp::Lt, end)
    }

    pub fn choose(&self, then: impl Operand, otherwise: impl Operand) -> Term<'p> {
        let (then, otherwise) = (then.into_expr(self.build), otherwise.into_expr(self.build));
        self.with(self.build.choose(self.expr.clone(), then, otherwise))
    }

    /// Itself, or the last number below `end`.
    pub fn clamped(&self, end: &Term<'p>) -> Term<'p> {
        self.below(end).choose(self, end - 1)
    }

    pub fn cast(&self, ty: &Type) -> Term<'p> {
        self.with(self.build.cast(self.expr.clone(), ty))
    }

    pub fn at(&self, index: impl Operand) -> Term<'p> {
        self.with(self.build.index(self.expr.clone(), index.into_expr(self.build)))
    }

    pub fn update(&self, op: BinaryOp, value: impl Operand) -> Term<'p> {
        let (target, ty) = (Box::new(self.expr.clone()), self.expr.ty.clone());
        let value = Box::new(self.build.convert(value.into_expr(self.build), &ty));
        self.with(self.build.expr(ExprKind::Update { op, target, value, in_type: ty.clone() }, ty))
    }

    /// `self, value`
    pub fn and_then(&self, value: Term) -> Term<'p> {
        let ty = value.expr.ty.clone();
        self.with(
            self.build.expr(ExprKind::Comma(Box::new(self.expr.clone()), Box::new(value.expr)), ty),
        )
    }

    pub fn set(&self, value: impl Operand) -> Stmt {
        self.build.assign(self.expr.clone(), value.into_expr(self.build))
    }

    /// `self = value`, as an expression.
    pub fn assigned(&self, value: impl Operand) -> Term<'p> {
        let StmtKind::Expr(expr) = self.set(value).kind else { unreachable!() };
        self.with(expr)
    }

    pub fn complement(&self) -> Term<'p> {
        let kind = ExprKind::Unary(UnaryOp::Complement, Box::new(self.expr.clone()));
        self.with(self.build.expr(kind, self.expr.ty.clone()))
    }

    /// A pointer to the first element of this array.
    pub fn decayed(&self) -> Term<'p> {
        let ty = self.expr.ty.element().cloned().unwrap_or(Type::Void).pointer_to();
        self.with(self.build.expr(ExprKind::Decay(Box::new(self.expr.clone())), ty))
    }

    /// Makes it the value of a loop's counter, and declares that if the loop does.
    pub fn as_counter_of(&self, form: &Canonical) -> Stmt {
        match form.declares_var {
            true => self.build.declare(form.var, Some(self.expr.clone())),
            false => self.build.assign(self.build.var(form.var), self.expr.clone()),
        }
    }

    pub fn stmt(self) -> Stmt {
        self.build.evaluate(self.expr)
    }

    /// `if (self) { then }`
    pub fn guard(&self, then: Vec<Stmt>) -> Stmt {
        self.build.when(self.expr.clone(), self.build.block(then))
    }

    pub(super) fn with(&self, expr: Expr) -> Term<'p> {
        Term { build: self.build, expr }
    }
}
