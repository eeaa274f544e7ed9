//! Visits device code.

use crate::kernel::ir::{Decl, Expr, Function, Init, Stmt, Ty};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    /// Visits it, and then all that it holds.
    pub fn each(self, visit: &mut dyn FnMut(Node<'a>)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.each(visit));
    }

    pub fn mentions(self, name: &str) -> usize {
        let mut count = 0;
        self.each(&mut |node| {
            count += usize::from(matches!(node, Node::Expr(Expr::Name(it)) if it == name))
        });
        count
    }

    pub fn children(self) -> Vec<Node<'a>> {
        match self {
            Node::Stmt(stmt) => of_stmt(stmt),
            Node::Expr(expr) => of_expr(expr),
        }
    }
}

pub fn each_in<'a>(stmts: &'a [Stmt], visit: &mut dyn FnMut(Node<'a>)) {
    stmts.iter().for_each(|stmt| Node::Stmt(stmt).each(visit));
}

/// The types that a function spells.
pub fn types_in(function: &Function) -> Vec<&Ty> {
    let mut types = Vec::from_iter(function.params.iter().map(|param| &param.ty));
    each_in(&function.body, &mut |node| {
        if let Node::Stmt(Stmt::Decl(Decl { ty, .. }))
        | Node::Expr(Expr::Cast(ty, _) | Expr::Compound(ty, _)) = node
        {
            types.push(ty);
        }
    });
    types.push(&function.result);
    types
}

/// The lists of statements that `stmt` holds directly.
pub fn bodies(stmt: &mut Stmt) -> Vec<&mut Vec<Stmt>> {
    match stmt {
        Stmt::If(_, then, otherwise) => vec![then, otherwise],
        Stmt::Block(body)
        | Stmt::For { body, .. }
        | Stmt::While(_, body)
        | Stmt::DoWhile(body, _)
        | Stmt::Switch(_, body) => vec![body],
        _ => Vec::new(),
    }
}

fn of_stmt(stmt: &Stmt) -> Vec<Node<'_>> {
    match stmt {
        Stmt::Expr(expr) | Stmt::Case(Some(expr)) | Stmt::Return(Some(expr)) => {
            vec![Node::Expr(expr)]
        }
        Stmt::Decl(decl) => decl.init.iter().flat_map(of_init).collect(),
        Stmt::Block(body) => body.iter().map(Node::Stmt).collect(),
        Stmt::If(test, then, otherwise) => [Node::Expr(test)]
            .into_iter()
            .chain(then.iter().chain(otherwise).map(Node::Stmt))
            .collect(),
        Stmt::For { init, test, next, body } => {
            let header = init.as_deref().map(Node::Stmt).into_iter();
            let header = header.chain(test.iter().chain(next).map(Node::Expr));
            header.chain(body.iter().map(Node::Stmt)).collect()
        }
        Stmt::While(test, body) | Stmt::DoWhile(body, test) | Stmt::Switch(test, body) => {
            [Node::Expr(test)].into_iter().chain(body.iter().map(Node::Stmt)).collect()
        }
        Stmt::Comment { .. }
        | Stmt::Blank
        | Stmt::Source(_)
        | Stmt::Unroll
        | Stmt::KeepRolled
        | Stmt::Label(_)
        | Stmt::Case(None)
        | Stmt::Goto(_)
        | Stmt::Break
        | Stmt::Continue
        | Stmt::Return(None) => Vec::new(),
    }
}

fn of_expr(expr: &Expr) -> Vec<Node<'_>> {
    match expr {
        Expr::Name(_) | Expr::Int(..) | Expr::Float { .. } | Expr::String(_) => Vec::new(),
        Expr::Unary(_, only)
        | Expr::Step { target: only, .. }
        | Expr::Cast(_, only)
        | Expr::Deref(only)
        | Expr::AddressOf(only)
        | Expr::Member(only, _) => vec![Node::Expr(only)],
        Expr::Binary(_, a, b) | Expr::Assign(_, a, b) | Expr::Comma(a, b) | Expr::Index(a, b) => {
            vec![Node::Expr(a), Node::Expr(b)]
        }
        Expr::Conditional(a, b, c) => vec![Node::Expr(a), Node::Expr(b), Node::Expr(c)],
        Expr::Compound(_, init) => of_init(init),
        Expr::Call(_, args) | Expr::Math { args, .. } => args.iter().map(Node::Expr).collect(),
        Expr::Block(body) => body.iter().map(Node::Stmt).collect(),
    }
}

fn of_init(init: &Init) -> Vec<Node<'_>> {
    match init {
        Init::Value(value) => vec![Node::Expr(value)],
        Init::List(items) => items.iter().flat_map(of_init).collect(),
    }
}

/// Changes every expression, its operands first.
pub fn change_exprs(stmts: &mut [Stmt], change: &mut dyn FnMut(&mut Expr)) {
    for stmt in stmts {
        match stmt {
            Stmt::Expr(expr)
            | Stmt::Return(Some(expr))
            | Stmt::If(expr, ..)
            | Stmt::While(expr, _)
            | Stmt::DoWhile(_, expr)
            | Stmt::Switch(expr, _) => change_expr(expr, change),
            Stmt::Decl(Decl { init: Some(init), .. }) => change_init(init, change),
            Stmt::For { init, test, next, .. } => {
                init.iter_mut()
                    .for_each(|it| change_exprs(std::slice::from_mut(&mut **it), change));
                test.iter_mut().chain(next).for_each(|it| change_expr(it, change));
            }
            _ => {}
        }
        bodies(stmt).into_iter().for_each(|body| change_exprs(body, change));
    }
}

fn change_expr(expr: &mut Expr, change: &mut dyn FnMut(&mut Expr)) {
    match expr {
        Expr::Name(_) | Expr::Int(..) | Expr::Float { .. } | Expr::String(_) => {}
        Expr::Unary(_, only)
        | Expr::Step { target: only, .. }
        | Expr::Cast(_, only)
        | Expr::Deref(only)
        | Expr::AddressOf(only)
        | Expr::Member(only, _) => change_expr(only, change),
        Expr::Binary(_, a, b) | Expr::Assign(_, a, b) | Expr::Comma(a, b) | Expr::Index(a, b) => {
            [a, b].into_iter().for_each(|it| change_expr(it, change));
        }
        Expr::Conditional(a, b, c) => [a, b, c].into_iter().for_each(|it| change_expr(it, change)),
        Expr::Compound(_, init) => change_init(init, change),
        Expr::Call(_, args) | Expr::Math { args, .. } => {
            args.iter_mut().for_each(|it| change_expr(it, change))
        }
        Expr::Block(body) => change_exprs(body, change),
    }
    change(expr);
}

fn change_init(init: &mut Init, change: &mut dyn FnMut(&mut Expr)) {
    match init {
        Init::Value(value) => change_expr(value, change),
        Init::List(items) => items.iter_mut().for_each(|item| change_init(item, change)),
    }
}

pub fn has_label(function: &Function) -> bool {
    let mut found = false;
    each_in(&function.body, &mut |node| found |= matches!(node, Node::Stmt(Stmt::Label(_))));
    found
}
