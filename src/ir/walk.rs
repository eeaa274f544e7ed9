//! Visits the nodes of a tree in source order.

use super::{Clause, Expr, ExprKind, Init, Item, Label, Stmt, StmtKind};

#[derive(Clone, Copy, Debug)]
pub enum Node<'p> {
    Stmt(&'p Stmt),
    Expr(&'p Expr),
}

impl<'p> Node<'p> {
    pub fn id(self) -> super::NodeId {
        match self {
            Node::Stmt(stmt) => stmt.id,
            Node::Expr(expr) => expr.id,
        }
    }

    /// Calls `visit` on this node and, wherever it returns true, on the nodes below.
    pub fn walk(self, visit: &mut impl FnMut(Node<'p>) -> bool) {
        if visit(self) {
            self.each_child(&mut |child| child.walk(visit));
        }
    }

    pub fn each_expr(self, mut visit: impl FnMut(&'p Expr)) {
        self.walk(&mut |node| {
            if let Node::Expr(expr) = node {
                visit(expr);
            }
            true
        });
    }

    pub fn each_stmt(self, mut visit: impl FnMut(&'p Stmt)) {
        self.walk(&mut |node| {
            if let Node::Stmt(stmt) = node {
                visit(stmt);
            }
            true
        });
    }

    pub fn any_expr(self, mut test: impl FnMut(&'p Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |node| {
            found = found || matches!(node, Node::Expr(expr) if test(expr));
            !found
        });
        found
    }

    /// Calls `visit` on the nodes directly below. Expressions inside types are not among them.
    pub fn each_child(self, visit: &mut dyn FnMut(Node<'p>)) {
        match self {
            Node::Stmt(stmt) => stmt_children(stmt, visit),
            Node::Expr(expr) => expr_children(expr, visit),
        }
    }
}

fn stmt_children<'p>(stmt: &'p Stmt, visit: &mut dyn FnMut(Node<'p>)) {
    match &stmt.kind {
        StmtKind::Expr(expr) | StmtKind::Return(Some(expr)) => visit(Node::Expr(expr)),
        StmtKind::Decl(vars) => {
            for init in vars.iter().filter_map(|declared| declared.init.as_ref()) {
                init.each_value(&mut |value| visit(Node::Expr(value)));
            }
        }
        StmtKind::Block(stmts) => stmts.iter().map(Node::Stmt).for_each(visit),
        StmtKind::If { test, then, otherwise } => {
            visit(Node::Expr(test));
            [then].into_iter().chain(otherwise).for_each(|arm| visit(Node::Stmt(arm)));
        }
        StmtKind::For(header) => {
            visit(Node::Stmt(&header.init));
            header.test.iter().chain(&header.next).for_each(|expr| visit(Node::Expr(expr)));
            visit(Node::Stmt(&header.body));
        }
        StmtKind::While { test, body }
        | StmtKind::Switch { value: test, body }
        | StmtKind::Labelled(Label::Case(test), body) => {
            visit(Node::Expr(test));
            visit(Node::Stmt(body));
        }
        StmtKind::DoWhile { body, test } => {
            visit(Node::Stmt(body));
            visit(Node::Expr(test));
        }
        StmtKind::Labelled(_, body) | StmtKind::Extents(_, body) => visit(Node::Stmt(body)),
        StmtKind::Omp(construct) => {
            construct.clauses().flat_map(Clause::exprs).for_each(|expr| visit(Node::Expr(expr)));
            construct.body.iter().map(Node::Stmt).for_each(visit);
        }
        StmtKind::Empty
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(None)
        | StmtKind::Opaque(_) => {}
    }
}

fn expr_children<'p>(expr: &'p Expr, visit: &mut dyn FnMut(Node<'p>)) {
    let mut all = |exprs: &[&'p Expr]| exprs.iter().for_each(|expr| visit(Node::Expr(expr)));
    match &expr.kind {
        ExprKind::Named(_, a)
        | ExprKind::Deref(a)
        | ExprKind::Member { base: a, .. }
        | ExprKind::AddressOf(a)
        | ExprKind::Decay(a)
        | ExprKind::Cast { value: a, .. }
        | ExprKind::Unary(_, a)
        | ExprKind::Step { target: a, .. } => all(&[a]),
        ExprKind::Index(a, b)
        | ExprKind::Binary(_, a, b)
        | ExprKind::Assign(a, b)
        | ExprKind::Update { target: a, value: b, .. }
        | ExprKind::Comma(a, b) => all(&[a, b]),
        ExprKind::Conditional(a, b, c) => all(&[a, b, c]),
        ExprKind::Call(callee, args) => {
            all(&[callee]);
            args.iter().map(Node::Expr).for_each(visit);
        }
        ExprKind::Opaque(_, operands) => operands.iter().map(Node::Expr).for_each(visit),
        ExprKind::Compound(init) => init.each_value(&mut |value| visit(Node::Expr(value))),
        ExprKind::Block(body) => visit(Node::Stmt(body)),
        ExprKind::Int(_)
        | ExprKind::Float { .. }
        | ExprKind::String(_)
        | ExprKind::SizeOf(_)
        | ExprKind::Var(_)
        | ExprKind::Function(_) => {}
    }
}

impl Init {
    pub fn each_value<'p>(&'p self, visit: &mut dyn FnMut(&'p Expr)) {
        match self {
            Init::Value(value) => visit(value),
            Init::List(items) => items.iter().for_each(|(_, item)| item.each_value(visit)),
        }
    }
}

impl Clause {
    /// The expressions that are evaluated when the construct is reached.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Clause::If(expr) | Clause::NumThreads(expr) => vec![expr],
            Clause::Linear { step: expr, .. } | Clause::Schedule { chunk: expr, .. } => {
                expr.iter().collect()
            }
            Clause::Reduction { items, .. } | Clause::Map { items, .. } => {
                items.iter().flat_map(Item::bounds).collect()
            }
            Clause::Other { exprs, .. } => exprs.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Item {
    pub fn bounds(&self) -> impl Iterator<Item = &Expr> {
        self.sections.iter().flat_map(|section| section.start.iter().chain(&section.length))
    }
}
