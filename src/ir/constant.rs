//! Evaluates constant expressions as the compiler would.

use super::{BinaryOp, Expr, ExprKind, FloatType, IntType, Program, Type, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl super::Constant {
    /// Whether it is the standard's, and has one value wherever kernels can run.
    pub fn is_universal(&self) -> bool {
        const LIMITS: [&str; 12] = [
            "SCHAR", "UCHAR", "SHRT", "USHRT", "INT", "UINT", "LONG", "ULONG", "LLONG", "ULLONG",
            "SIZE", "PTRDIFF",
        ];
        let name = self.name.trim_matches('_');
        let limited = name.strip_suffix("_MAX").or(name.strip_suffix("_MIN"));
        let is_limit =
            |ty: &str| LIMITS.contains(&ty.trim_end_matches(|it: char| it.is_ascii_digit()));
        self.is_system
            && (limited.is_some_and(is_limit) || matches!(name, "true" | "false" | "CHAR_BIT"))
    }
}

impl Number {
    pub fn is_true(self) -> bool {
        match self {
            Number::Int(value) => value != 0,
            Number::Float(value) => value != 0.0,
        }
    }

    fn convert(self, to: &Type) -> Option<Number> {
        Some(match (self, to) {
            (_, Type::Bool) => Number::Int(self.is_true().into()),
            (Number::Int(value), Type::Int(int)) => Number::Int(int.wrap(value)),
            (Number::Float(value), Type::Int(int)) => Number::Int(int.wrap(value as i128)),
            (Number::Int(value), Type::Float(FloatType::Float)) => {
                Number::Float((value as f32).into())
            }
            (Number::Int(value), Type::Float(FloatType::Double)) => Number::Float(value as f64),
            (Number::Float(value), Type::Float(FloatType::Float)) => {
                Number::Float((value as f32).into())
            }
            (Number::Float(_), Type::Float(FloatType::Double)) => self,
            _ => return None,
        })
    }
}

impl IntType {
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - 8 * u32::from(self.bytes);
        if self.signed {
            value << spare >> spare
        } else {
            ((value << spare) as u128 >> spare) as i128
        }
    }
}

impl Program {
    /// The value of an arithmetic constant expression, taking tunable constants as they are now.
    pub fn constant_value(&self, expr: &Expr) -> Option<Number> {
        let value = |operand: &Expr| self.constant_value(operand);
        let raw = match &expr.kind {
            ExprKind::Int(int) => Number::Int(*int),
            ExprKind::Float { value, .. } => Number::Float(*value),
            ExprKind::Named(_, inner) | ExprKind::Cast { value: inner, .. } => value(inner)?,
            ExprKind::SizeOf(ty) => Number::Int(self.size_of(ty)?.into()),
            ExprKind::Unary(op, operand) => unary(*op, value(operand)?)?,
            ExprKind::Binary(op, left, right) => match (op, value(left)?) {
                (BinaryOp::And, left) if !left.is_true() => Number::Int(0),
                (BinaryOp::Or, left) if left.is_true() => Number::Int(1),
                (_, left) => binary(*op, left, value(right)?)?,
            },
            ExprKind::Conditional(test, then, otherwise) => {
                value(if value(test)?.is_true() { then } else { otherwise })?
            }
            _ => return None,
        };
        raw.convert(&expr.ty)
    }

    /// Whether a condition holds, if it is a constant that no `-D` flag can change.
    pub fn fixed_truth(&self, test: &Expr) -> Option<bool> {
        let holds = self.constant_value(test)?.is_true();
        (!self.is_tunable(test)).then_some(holds)
    }

    /// For a branch on such a constant, the part that runs, if any does.
    pub fn taken_branch<'p>(&self, node: super::Node<'p>) -> Option<Option<super::Node<'p>>> {
        use super::{Node, StmtKind};
        match node {
            Node::Stmt(stmt) => match &stmt.kind {
                StmtKind::If { test, then, otherwise } => {
                    let holds = self.fixed_truth(test).filter(|_| !stmt.holds_label())?;
                    Some(if holds { Some(&**then) } else { otherwise.as_deref() }.map(Node::Stmt))
                }
                _ => None,
            },
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Conditional(test, then, otherwise) => {
                    Some(Some(Node::Expr(if self.fixed_truth(test)? { then } else { otherwise })))
                }
                _ => None,
            },
        }
    }

    pub fn is_tunable(&self, expr: &Expr) -> bool {
        super::Node::Expr(expr).any_expr(|part| match &part.kind {
            ExprKind::Named(id, _) => self[*id].tunable,
            ExprKind::SizeOf(ty) => self.has_tunable_length(ty),
            _ => false,
        })
    }

    pub fn has_tunable_length(&self, ty: &Type) -> bool {
        match ty {
            Type::Array(_, super::Length::Fixed { spelled: Some(length), .. })
                if self.is_tunable(length) =>
            {
                true
            }
            Type::Array(element, _) => self.has_tunable_length(element),
            _ => false,
        }
    }

    pub fn constant_int(&self, expr: &Expr) -> Option<i128> {
        match self.constant_value(expr)? {
            Number::Int(value) => Some(value),
            Number::Float(_) => None,
        }
    }
}

fn unary(op: UnaryOp, operand: Number) -> Option<Number> {
    Some(match (op, operand) {
        (UnaryOp::Not, _) => Number::Int((!operand.is_true()).into()),
        (UnaryOp::Negate, Number::Int(value)) => Number::Int(-value),
        (UnaryOp::Negate, Number::Float(value)) => Number::Float(-value),
        (UnaryOp::Complement, Number::Int(value)) => Number::Int(!value),
        (UnaryOp::Complement, Number::Float(_)) => return None,
    })
}

fn binary(op: BinaryOp, left: Number, right: Number) -> Option<Number> {
    match (op, left, right) {
        (BinaryOp::And | BinaryOp::Or, ..) => Some(Number::Int(right.is_true().into())),
        (_, Number::Int(a), Number::Int(b)) => op.on_integers(a, b).map(Number::Int),
        (BinaryOp::Add, Number::Float(a), Number::Float(b)) => Some(Number::Float(a + b)),
        (BinaryOp::Sub, Number::Float(a), Number::Float(b)) => Some(Number::Float(a - b)),
        (BinaryOp::Mul, Number::Float(a), Number::Float(b)) => Some(Number::Float(a * b)),
        (BinaryOp::Div, Number::Float(a), Number::Float(b)) => Some(Number::Float(a / b)),
        (_, Number::Float(a), Number::Float(b)) => {
            op.compare(a, b).map(|holds| Number::Int(holds.into()))
        }
        _ => None,
    }
}

impl BinaryOp {
    /// The result before it is wrapped to a type; `None` where C leaves it undefined.
    pub fn on_integers(self, a: i128, b: i128) -> Option<i128> {
        let shift = || u32::try_from(b).ok().filter(|&bits| bits < 64);
        Some(match self {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div => a.checked_div(b)?,
            BinaryOp::Rem => a.checked_rem(b)?,
            BinaryOp::Shl => a << shift()?,
            BinaryOp::Shr => a >> shift()?,
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitOr => a | b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::And => (a != 0 && b != 0).into(),
            BinaryOp::Or => (a != 0 || b != 0).into(),
            _ => self.compare(a, b)?.into(),
        })
    }

    fn compare<T: PartialOrd>(self, a: T, b: T) -> Option<bool> {
        Some(match self {
            BinaryOp::Lt => a < b,
            BinaryOp::Le => a <= b,
            BinaryOp::Gt => a > b,
            BinaryOp::Ge => a >= b,
            BinaryOp::Eq => a == b,
            BinaryOp::Ne => a != b,
            _ => return None,
        })
    }
}
