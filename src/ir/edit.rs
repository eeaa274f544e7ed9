//! Changes a tree in place. Clauses and the expressions inside types are left alone.

use super::{Expr, ExprKind, Init, Label, Program, Stmt, StmtKind, VarId};

pub enum NodeMut<'a> {
    Stmt(&'a mut Stmt),
    Expr(&'a mut Expr),
}

impl NodeMut<'_> {
    /// Calls `visit` on the nodes below this one, and then on this one.
    pub fn edit(self, visit: &mut dyn FnMut(NodeMut)) {
        match self {
            NodeMut::Stmt(stmt) => {
                stmt.each_child_mut(&mut |child| child.edit(visit));
                visit(NodeMut::Stmt(stmt));
            }
            NodeMut::Expr(expr) => {
                expr.each_child_mut(&mut |child| child.edit(visit));
                visit(NodeMut::Expr(expr));
            }
        }
    }

    pub fn edit_exprs(self, mut visit: impl FnMut(&mut Expr)) {
        self.edit(&mut |node| {
            if let NodeMut::Expr(expr) = node {
                visit(expr);
            }
        });
    }

    /// Makes it a copy of what it was.
    pub fn renumber(self, program: &Program) {
        self.edit(&mut |node| match node {
            NodeMut::Stmt(stmt) => stmt.id = program.copy_of(stmt.id),
            NodeMut::Expr(expr) => expr.id = program.copy_of(expr.id),
        });
    }
}

impl Stmt {
    /// Inner statements come first.
    pub fn edit_stmts(&mut self, mut visit: impl FnMut(&mut Stmt)) {
        NodeMut::Stmt(self).edit(&mut |node| {
            if let NodeMut::Stmt(stmt) = node {
                visit(stmt);
            }
        });
    }

    /// Operands come first.
    pub fn edit_exprs(&mut self, visit: impl FnMut(&mut Expr)) {
        NodeMut::Stmt(self).edit_exprs(visit);
    }

    /// Makes every use of one variable a use of another, of the same type.
    pub fn rename(&mut self, from: VarId, to: VarId) {
        self.edit_exprs(|expr| {
            if expr.as_var() == Some(from) {
                expr.kind = ExprKind::Var(to);
            }
        });
    }

    /// The body of a `for` loop.
    pub fn loop_body_mut(&mut self) -> Option<&mut Stmt> {
        if let StmtKind::For(header) = &mut self.kind { Some(&mut header.body) } else { None }
    }

    pub fn each_child_mut(&mut self, visit: &mut dyn FnMut(NodeMut)) {
        match &mut self.kind {
            StmtKind::Expr(expr) | StmtKind::Return(Some(expr)) => visit(NodeMut::Expr(expr)),
            StmtKind::Decl(vars) => {
                vars.iter_mut().flat_map(|it| &mut it.init).for_each(|it| it.each_value_mut(visit))
            }
            StmtKind::Block(stmts) => stmts.iter_mut().for_each(|it| visit(NodeMut::Stmt(it))),
            StmtKind::If { test, then, otherwise } => {
                visit(NodeMut::Expr(test));
                [then].into_iter().chain(otherwise).for_each(|arm| visit(NodeMut::Stmt(arm)));
            }
            StmtKind::For(header) => {
                visit(NodeMut::Stmt(&mut header.init));
                let exprs = header.test.iter_mut().chain(&mut header.next);
                exprs.for_each(|expr| visit(NodeMut::Expr(expr)));
                visit(NodeMut::Stmt(&mut header.body));
            }
            StmtKind::While { test, body }
            | StmtKind::DoWhile { body, test }
            | StmtKind::Switch { value: test, body }
            | StmtKind::Labelled(Label::Case(test), body) => {
                visit(NodeMut::Expr(test));
                visit(NodeMut::Stmt(body));
            }
            StmtKind::Labelled(_, body) | StmtKind::Extents(_, body) => visit(NodeMut::Stmt(body)),
            StmtKind::Omp(construct) => {
                construct.body.iter_mut().for_each(|body| visit(NodeMut::Stmt(body)))
            }
            StmtKind::Empty
            | StmtKind::Goto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(None)
            | StmtKind::Opaque(_) => {}
        }
    }
}

impl Expr {
    pub fn each_child_mut(&mut self, visit: &mut dyn FnMut(NodeMut)) {
        let operands: Vec<&mut Expr> = match &mut self.kind {
            ExprKind::Named(_, a)
            | ExprKind::Deref(a)
            | ExprKind::Member { base: a, .. }
            | ExprKind::AddressOf(a)
            | ExprKind::Decay(a)
            | ExprKind::Cast { value: a, .. }
            | ExprKind::Unary(_, a)
            | ExprKind::Step { target: a, .. } => vec![a],
            ExprKind::Index(a, b)
            | ExprKind::Binary(_, a, b)
            | ExprKind::Assign(a, b)
            | ExprKind::Update { target: a, value: b, .. }
            | ExprKind::Comma(a, b) => vec![a, b],
            ExprKind::Conditional(a, b, c) => vec![a, b, c],
            ExprKind::Call(callee, args) => [&mut **callee].into_iter().chain(args).collect(),
            ExprKind::Opaque(_, operands) => operands.iter_mut().collect(),
            ExprKind::Compound(init) => return init.each_value_mut(visit),
            ExprKind::Block(body) => return visit(NodeMut::Stmt(body)),
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::SizeOf(_)
            | ExprKind::Var(_)
            | ExprKind::Function(_) => return,
        };
        operands.into_iter().for_each(|operand| visit(NodeMut::Expr(operand)));
    }
}

impl Init {
    fn each_value_mut(&mut self, visit: &mut dyn FnMut(NodeMut)) {
        match self {
            Init::Value(value) => visit(NodeMut::Expr(value)),
            Init::List(items) => items.iter_mut().for_each(|(_, item)| item.each_value_mut(visit)),
        }
    }
}
