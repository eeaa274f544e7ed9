//! Typed expressions.
//!
//! A *place* (`Var`, `Deref`, `Index`, `Member` of a place, `String`, `Compound`) names storage.
//! Used as an operand it is read, unless it is the target of an assignment or stands under
//! `AddressOf`, `Decay` or `Member`.

use std::sync::Arc;

use serde::Serialize;

use super::{ConstantId, Extent, FunctionId, Name, NodeId, Opaque, RecordId, Stmt, Type, VarId};
use crate::source::Span;

#[derive(Clone, Debug, Serialize)]
pub struct Expr {
    pub id: NodeId,
    pub kind: ExprKind,
    pub ty: Type,
    pub extent: Extent,
}

#[derive(Clone, Debug, Serialize)]
pub enum ExprKind {
    /// An integer or character literal, as its type holds it.
    Int(i128),
    /// `digits` is the spelling without its suffix.
    Float {
        value: f64,
        digits: Name,
    },
    /// The bytes of a narrow string, with the closing zero.
    String(Arc<[u8]>),
    /// A constant expression that the source gave a name.
    Named(ConstantId, Box<Expr>),
    /// `sizeof`, of a type or of an expression's type.
    SizeOf(Type),
    Var(VarId),
    /// The address of a function.
    Function(FunctionId),
    Deref(Box<Expr>),
    /// `pointer[integer]`; an array operand stands under `Decay`.
    Index(Box<Expr>, Box<Expr>),
    /// `base.field`; `p->field` is a member of `Deref(p)`.
    Member {
        base: Box<Expr>,
        record: RecordId,
        field: usize,
    },
    Compound(Box<Init>),
    AddressOf(Box<Expr>),
    /// An array turned into a pointer to its first element.
    Decay(Box<Expr>),
    /// A conversion to this expression's type; `written` is false for an implicit one.
    Cast {
        value: Box<Expr>,
        written: bool,
    },
    Unary(UnaryOp, Box<Expr>),
    /// Operands are already converted. In pointer arithmetic the pointer is on the left.
    /// `And` and `Or` take any scalars.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `target = value`, with `value` converted to the target's type.
    Assign(Box<Expr>, Box<Expr>),
    /// `target op= value`, computed in `in_type`; `value` is converted as for `Binary`.
    Update {
        op: BinaryOp,
        target: Box<Expr>,
        value: Box<Expr>,
        in_type: Type,
    },
    /// `++` (`by` is 1) or `--` (-1).
    Step {
        target: Box<Expr>,
        by: i8,
        postfix: bool,
    },
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Comma(Box<Expr>, Box<Expr>),
    /// A direct call has `Function` as its callee. Arguments are converted to the parameter types
    /// of the definition, where the input has one, also in old-style code.
    Call(Box<Expr>, Vec<Expr>),
    /// GNU's `({ ... })`, whose value is that of its last statement.
    Block(Box<Stmt>),
    /// With those of its operands that were understood.
    Opaque(Box<Opaque>, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    And,
    Or,
}

/// An initialiser with designators and elided braces resolved.
#[derive(Clone, Debug, Serialize)]
pub enum Init {
    /// Converted to the type initialised, or a `String` for a character array.
    Value(Expr),
    /// Elements or fields by index, ascending. The rest is zero.
    List(Vec<(u64, Init)>),
}

impl BinaryOp {
    pub fn spelling(self) -> &'static str {
        [
            "+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=",
            "&&", "||",
        ][self as usize]
    }

    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Lt | Le | Gt | Ge | Eq | Ne)
    }

    /// The comparison that holds with the operands swapped.
    pub fn mirrored(self) -> BinaryOp {
        use BinaryOp::*;
        match self {
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            other => other,
        }
    }
}

impl Expr {
    pub fn span(&self) -> Span {
        self.extent.span
    }

    pub fn as_var(&self) -> Option<VarId> {
        match self.kind {
            ExprKind::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The function and arguments of a direct call.
    pub fn as_call(&self) -> Option<(FunctionId, &[Expr])> {
        match &self.kind {
            ExprKind::Call(callee, args) => match callee.kind {
                ExprKind::Function(function) => Some((function, args)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Empty unless it is a call.
    pub fn arguments(&self) -> &[Expr] {
        if let ExprKind::Call(_, args) = &self.kind { args } else { &[] }
    }

    /// Whether it is an element, a member or the target of a pointer.
    pub fn is_in_memory(&self) -> bool {
        matches!(self.kind, ExprKind::Index(..) | ExprKind::Deref(_) | ExprKind::Member { .. })
    }

    pub fn without_implicit_casts(&self) -> &Expr {
        match &self.kind {
            ExprKind::Cast { value, written: false } => value.without_implicit_casts(),
            _ => self,
        }
    }

    /// Whether it is an element of an array, or a member of one, rather than a lone object.
    pub fn is_element(&self) -> bool {
        match &self.kind {
            ExprKind::Index(..) => true,
            ExprKind::Deref(pointer) => {
                matches!(pointer.without_casts().kind, ExprKind::Binary(..) | ExprKind::Call(..))
            }
            ExprKind::Member { base, .. } => base.is_element(),
            _ => false,
        }
    }

    pub fn without_casts(&self) -> &Expr {
        match &self.kind {
            ExprKind::Cast { value, .. } => value.without_casts(),
            _ => self,
        }
    }

    /// The place that an assignment, update or step writes.
    pub fn written_place(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Assign(target, _)
            | ExprKind::Update { target, .. }
            | ExprKind::Step { target, .. } => Some(target),
            _ => None,
        }
    }

    /// Whether it holds a store or a call, and so may change what another operand reads.
    pub fn may_act(&self) -> bool {
        super::Node::Expr(self).any_expr(|it| {
            it.written_place().is_some()
                || matches!(it.kind, ExprKind::Call(..) | ExprKind::Opaque(..))
        })
    }

    /// For `a[i][j]`, the places `a[i]` and `a[i][j]` with their last subscripts. A row that is loaded
    /// from a table starts afresh.
    pub fn rows(&self) -> Vec<(&Expr, &Expr)> {
        let ExprKind::Index(pointer, index) = &self.kind else { return Vec::new() };
        let mut rows =
            if let ExprKind::Decay(row) = &pointer.kind { row.rows() } else { Vec::new() };
        rows.push((self, index));
        rows
    }

    pub fn subscripts(&self) -> Vec<&Expr> {
        self.rows().into_iter().map(|(_, index)| index).collect()
    }

    /// The array or pointer that those subscripts follow.
    pub fn subscripted(&self) -> &Expr {
        let ExprKind::Index(pointer, _) = &self.kind else { return self };
        if let ExprKind::Decay(row) = &pointer.kind { row.subscripted() } else { pointer }
    }

    /// The variable of which this place is a part, if no pointer leads to it.
    pub fn enclosing_var(&self) -> Option<VarId> {
        match &self.kind {
            ExprKind::Var(var) => Some(*var),
            ExprKind::Member { base, .. } => base.enclosing_var(),
            ExprKind::Index(pointer, _) | ExprKind::Deref(pointer) => match &pointer.kind {
                ExprKind::Decay(array) => array.enclosing_var(),
                _ => None,
            },
            _ => None,
        }
    }
}
