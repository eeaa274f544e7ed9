//! Every way in which a value can pass from one part of a program to another, regardless of order.

use crate::analysis::canonical::Canonical;
use crate::analysis::facts::Facts;
use crate::analysis::library::{self, Mode};
use crate::analysis::together::parts_ways;
use crate::ir::{Expr, ExprKind, FunctionId, Node, Opaque, Stmt, StmtKind, VarId};

pub struct Flow<'p> {
    pub function: FunctionId,
    pub from: Node<'p>,
    pub to: Target<'p>,
}

#[derive(Clone, Copy)]
pub enum Target<'p> {
    Var(VarId),
    Result(FunctionId),
    Place(&'p Expr),
    /// What a pointer leads to.
    Behind(&'p Expr),
    /// All that a statement does, since the value decides whether or how often it runs.
    Control(&'p Stmt),
    /// The other side of a test for equality, without which the program does not go on.
    Equals(&'p Expr),
}

pub fn find<'p>(facts: &Facts<'p>) -> Vec<Flow<'p>> {
    let mut flows = Vec::new();
    for (function, declared) in facts.program.all_functions() {
        let Some(definition) = &declared.definition else { continue };
        let mut add = |from: Node<'p>, to| flows.push(Flow { function, from, to });
        Node::Stmt(&definition.body).walk(&mut |node| {
            match node {
                Node::Stmt(stmt) => of_stmt(facts, function, stmt, &mut add),
                Node::Expr(expr) => of_expr(facts, expr, &mut add),
            }
            true
        });
    }
    flows
}

type Add<'a, 'p> = &'a mut dyn FnMut(Node<'p>, Target<'p>);

fn of_stmt<'p>(facts: &Facts<'p>, function: FunctionId, stmt: &'p Stmt, add: Add<'_, 'p>) {
    match &stmt.kind {
        StmtKind::Decl(vars) => {
            for (var, init) in vars.iter().filter_map(|it| Some((it.var, it.init.as_ref()?))) {
                init.each_value(&mut |value| add(Node::Expr(value), Target::Var(var)));
            }
        }
        StmtKind::Return(Some(value)) => add(Node::Expr(value), Target::Result(function)),
        StmtKind::If { test, then, otherwise } => {
            add(Node::Expr(test), Target::Control(stmt));
            if [then].into_iter().chain(otherwise).any(|arm| leaves(facts, arm)) {
                equalities(test, add);
            }
        }
        StmtKind::Switch { value, .. } => add(Node::Expr(value), Target::Control(stmt)),
        StmtKind::For(header) => {
            let first = Canonical::of(stmt).map(|it| it.first);
            let parts = first.into_iter().chain(&header.test).chain(&header.next);
            of_loop(stmt, parts, add);
        }
        StmtKind::While { test, .. } | StmtKind::DoWhile { test, .. } => of_loop(stmt, [test], add),
        StmtKind::Opaque(opaque) => of_opaque(Node::Stmt(stmt), opaque, add),
        StmtKind::Expr(expr) => {
            let is_conditional = |it: &Expr| {
                use crate::ir::BinaryOp::{And, Or};
                matches!(it.kind, ExprKind::Conditional(..) | ExprKind::Binary(And | Or, ..))
            };
            if is_conditional(expr.without_casts()) {
                add(Node::Expr(expr), Target::Control(stmt));
            }
        }
        StmtKind::Empty
        | StmtKind::Block(_)
        | StmtKind::Labelled(..)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(None)
        | StmtKind::Omp(_)
        | StmtKind::Extents(..) => {}
    }
}

/// A test that leads to a jump decides how often the loop's statements run, as its header does.
fn of_loop<'p>(stmt: &'p Stmt, header: impl IntoIterator<Item = &'p Expr>, add: Add<'_, 'p>) {
    header.into_iter().for_each(|part| add(Node::Expr(part), Target::Control(stmt)));
    Node::Stmt(stmt).walk(&mut |node| {
        let Node::Stmt(inner) = node else { return false };
        if let StmtKind::If { test, .. } = &inner.kind
            && parts_ways(inner)
        {
            add(Node::Expr(test), Target::Control(stmt));
        }
        inner.id == stmt.id || !inner.is_loop()
    });
}

fn of_expr<'p>(facts: &Facts<'p>, expr: &'p Expr, add: Add<'_, 'p>) {
    if let Some(place) = expr.written_place() {
        // An integer or a pointer may mark a cut, and then it matters where it goes.
        let is_marker = place.ty.is_integer() || place.ty.is_pointer();
        let given = if let ExprKind::Assign(_, value) | ExprKind::Update { value, .. } = &expr.kind
        {
            Some(&**value)
        } else {
            None
        };
        given.into_iter().for_each(|it| add(Node::Expr(it), Target::Place(place)));
        if is_marker && place.is_in_memory() && !given.is_some_and(is_allocation) {
            Node::Expr(place).each_child(&mut |part| add(part, Target::Place(place)));
        }
    } else if let ExprKind::Opaque(opaque, _) = &expr.kind {
        of_opaque(Node::Expr(expr), opaque, add);
    } else if let ExprKind::Call(_, args) = &expr.kind {
        for &callee in facts.calls.targets(expr) {
            match &facts.program[callee].definition {
                Some(definition) => {
                    let params = definition.params.iter().zip(args);
                    params.for_each(|(param, arg)| add(Node::Expr(arg), Target::Var(*param)));
                }
                None => of_outside_call(&facts.program[callee], expr, add),
            }
        }
    }
}

/// Code that was not read may pass all that it is given to all that it may write.
fn of_outside_call<'p>(callee: &crate::ir::Function, call: &'p Expr, add: Add<'_, 'p>) {
    let (args, summary) = (call.arguments(), library::summary_of(callee));
    let written: Vec<usize> = match summary {
        Some(summary) => {
            let uses = summary.uses_through(args).into_iter().filter(|it| it.mode != Mode::Read);
            uses.map(|it| it.argument).collect()
        }
        None => (0..args.len()).filter(|at| args[*at].ty.is_pointer()).collect(),
    };
    if !is_allocation(call) || summary.is_none_or(|it| !it.allocates()) {
        written.into_iter().for_each(|at| add(Node::Expr(call), Target::Behind(&args[at])));
    }
    if library::may_end_program(callee) {
        args.iter().for_each(|test| equalities(test, add));
    }
}

fn of_opaque<'p>(node: Node<'p>, opaque: &Opaque, add: Add<'_, 'p>) {
    opaque.vars.iter().for_each(|var| add(node, Target::Var(*var)));
}

fn equalities<'p>(test: &'p Expr, add: Add<'_, 'p>) {
    use crate::ir::BinaryOp::{Eq, Ne};
    Node::Expr(test).each_expr(|it| {
        if let ExprKind::Binary(Eq | Ne, a, b) = &it.kind {
            add(Node::Expr(a), Target::Equals(b));
            add(Node::Expr(b), Target::Equals(a));
        }
    });
}

fn leaves(facts: &Facts, arm: &Stmt) -> bool {
    let ends = |it: &Expr| {
        facts.calls.targets(it).iter().any(|callee| {
            let callee = &facts.program[*callee];
            callee.definition.is_some() || library::may_end_program(callee)
        })
    };
    parts_ways(arm) || Node::Stmt(arm).any_expr(ends)
}

pub fn is_allocation(value: &Expr) -> bool {
    let value = value.without_casts();
    value.ty.is_pointer() && matches!(value.kind, ExprKind::Call(..))
}
