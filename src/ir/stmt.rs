//! Statements.

use serde::Serialize;

use super::{Construct, Expr, ExprKind, Extent, Init, Name, NodeId, Opaque, VarId};
use crate::source::Span;

#[derive(Clone, Debug, Serialize)]
pub struct Stmt {
    pub id: NodeId,
    pub kind: StmtKind,
    /// Includes the closing `;` and any pragmas that bind to it, such as `GCC unroll`.
    pub extent: Extent,
}

#[derive(Clone, Debug, Serialize)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    /// One declaration with all its variables, static ones and hidden lengths too, in order.
    Decl(Vec<Declared>),
    Block(Vec<Stmt>),
    If {
        test: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    For(Box<For>),
    While {
        test: Expr,
        body: Box<Stmt>,
    },
    DoWhile {
        body: Box<Stmt>,
        test: Expr,
    },
    Switch {
        value: Expr,
        body: Box<Stmt>,
    },
    Labelled(Label, Box<Stmt>),
    Goto(Name),
    Break,
    Continue,
    /// The value is converted to the function's result type.
    Return(Option<Expr>),
    Omp(Box<Construct>),
    /// `#pragma omp2gpu extent(pointer[start:length], ...)` on the statement that follows.
    Extents(Vec<super::Item>, Box<Stmt>),
    Opaque(Box<Opaque>),
}

#[derive(Clone, Debug, Serialize)]
pub struct Declared {
    pub var: VarId,
    /// `None` for a static variable, whose initialiser is in its `Var`.
    pub init: Option<Init>,
}

#[derive(Clone, Debug, Serialize)]
pub struct For {
    /// `Empty`, `Expr` or `Decl`.
    pub init: Stmt,
    pub test: Option<Expr>,
    pub next: Option<Expr>,
    pub body: Stmt,
}

#[derive(Clone, Debug, Serialize)]
pub enum Label {
    Named(Name),
    Case(Expr),
    Default,
}

impl Stmt {
    pub fn span(&self) -> Span {
        self.extent.span
    }

    /// The statement inside any blocks that hold nothing else.
    pub fn unwrapped(&self) -> &Stmt {
        match &self.kind {
            StmtKind::Block(stmts) => {
                let mut real = stmts.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Empty));
                match (real.next(), real.next()) {
                    (Some(only), None) => only.unwrapped(),
                    _ => self,
                }
            }
            _ => self,
        }
    }

    /// A block's statements, or this one alone.
    pub fn as_list(&self) -> &[Stmt] {
        match &self.kind {
            StmtKind::Block(stmts) => stmts,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn as_construct(&self) -> Option<&Construct> {
        match &self.kind {
            StmtKind::Omp(construct) => Some(construct),
            _ => None,
        }
    }

    /// The variable and the value of `x = value;` or `T x = value;`.
    pub fn as_assignment(&self) -> Option<(VarId, &Expr)> {
        match &self.kind {
            StmtKind::Decl(vars) => match &vars[..] {
                [Declared { var, init: Some(Init::Value(value)) }] => Some((*var, value)),
                _ => None,
            },
            StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) => {
                Some((target.as_var()?, value))
            }
            _ => None,
        }
    }

    /// Whether control can enter it other than from the top.
    pub fn holds_label(&self) -> bool {
        let mut found = self.holds_named_label();
        super::Node::Stmt(self).walk(&mut |node| match node {
            super::Node::Stmt(stmt) => {
                found |= matches!(stmt.kind, StmtKind::Labelled(..));
                !matches!(stmt.kind, StmtKind::Switch { .. })
            }
            super::Node::Expr(_) => false,
        });
        found
    }

    pub fn holds_named_label(&self) -> bool {
        let mut found = false;
        super::Node::Stmt(self)
            .each_stmt(|stmt| found |= matches!(stmt.kind, StmtKind::Labelled(Label::Named(_), _)));
        found
    }

    /// Whether it holds a `break` that leaves it.
    pub fn breaks_out(&self) -> bool {
        let stops = |it: &Stmt| it.is_loop() || matches!(it.kind, StmtKind::Switch { .. });
        self.holds_outside(&stops, &|it| matches!(it.kind, StmtKind::Break))
    }

    /// Whether it holds a `break` or `continue` outside its loops, even if a `switch` takes that.
    pub fn jumps_out(&self) -> bool {
        self.holds_outside(&Stmt::is_loop, &|it| {
            matches!(it.kind, StmtKind::Break | StmtKind::Continue)
        })
    }

    fn holds_outside(&self, stops: &dyn Fn(&Stmt) -> bool, test: &dyn Fn(&Stmt) -> bool) -> bool {
        let mut found = false;
        super::Node::Stmt(self).walk(&mut |node| {
            let super::Node::Stmt(stmt) = node else { return true };
            found |= test(stmt);
            !stops(stmt)
        });
        found
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::For(_) | StmtKind::While { .. } | StmtKind::DoWhile { .. })
    }
}
