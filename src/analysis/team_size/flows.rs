//! Every way in which a value can pass from one part of a program to another, regardless of order.

use crate::analysis::canonical::Canonical;
use crate::analysis::effects::only_reads;
use crate::analysis::facts::Facts;
use crate::analysis::library::{self, Mode, Role};
use crate::analysis::together::parts_ways;
use crate::ir::{Expr, ExprKind, FunctionId, Node, Opaque, Program, Stmt, StmtKind, VarId};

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
    /// The place of this write, which the value chooses.
    Mark(&'p Expr),
    /// What a pointer leads to.
    Behind(&'p Expr),
    /// All that a statement does, since the value decides whether or how often it runs.
    Control(&'p Stmt),
    /// The same for the statements that a jump may pass over.
    Rest(&'p [Stmt]),
    /// The other side of a test for equality, without which the program does not go on.
    Equals(&'p Expr),
    /// Whether the program goes on at all.
    Ending,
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
    of_choices(facts, stmt, add);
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
            if [then].into_iter().chain(otherwise).any(|arm| ends_program(facts, function, arm)) {
                conditions(test, add);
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
        StmtKind::Block(stmts) => of_early_exits(facts, function, stmts, add),
        StmtKind::Empty
        | StmtKind::Expr(_)
        | StmtKind::Labelled(..)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(None)
        | StmtKind::Omp(_)
        | StmtKind::Extents(..) => {}
    }
}

/// An operand that decides whether another with effects is evaluated, or which function is called.
fn of_choices<'p>(facts: &Facts<'p>, stmt: &'p Stmt, add: Add<'_, 'p>) {
    use crate::ir::BinaryOp::{And, Or};
    Node::Stmt(stmt).walk(&mut |node| {
        let Node::Expr(expr) = node else { return node.id() == stmt.id };
        if let ExprKind::Conditional(by, ..)
        | ExprKind::Binary(And | Or, by, _)
        | ExprKind::Call(by, _) = &expr.kind
            && expr.as_call().is_none()
            && !only_reads(facts.program, expr)
        {
            add(Node::Expr(by), Target::Control(stmt));
        }
        true
    });
}

/// What follows a `return` or a `goto` under a test runs only if the test allows. After a return from
/// `main`, nothing runs that could tell.
fn of_early_exits<'p>(
    facts: &Facts<'p>,
    function: FunctionId,
    stmts: &'p [Stmt],
    add: Add<'_, 'p>,
) {
    let is_main = facts.program.is_main(function);
    let exits = |code: &Stmt| {
        let mut found = false;
        Node::Stmt(code).each_stmt(|it| {
            found |= matches!(it.kind, StmtKind::Goto(_))
                || matches!(it.kind, StmtKind::Return(_)) && !is_main;
        });
        found
    };
    for (at, stmt) in stmts.iter().enumerate().filter(|(at, _)| at + 1 < stmts.len()) {
        Node::Stmt(stmt).each_stmt(|inner| {
            if let StmtKind::If { test, .. } | StmtKind::Switch { value: test, .. } = &inner.kind
                && exits(inner)
            {
                add(Node::Expr(test), Target::Rest(&stmts[at + 1..]));
            }
        });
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
        let given = if let ExprKind::Assign(_, value) | ExprKind::Update { value, .. } = &expr.kind
        {
            Some(&**value)
        } else {
            None
        };
        given.into_iter().for_each(|it| add(Node::Expr(it), Target::Place(place)));
        // A value may mark a cut, and then it matters where it goes.
        if place.is_in_memory() && !given.is_some_and(is_allocation) {
            Node::Expr(place).each_child(&mut |part| add(part, Target::Mark(expr)));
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
                None => of_outside_call(facts.program, callee, expr, add),
            }
        }
    }
}

/// Code that was not read may pass all that it is given to all that it may write.
fn of_outside_call<'p>(program: &Program, callee: FunctionId, call: &'p Expr, add: Add<'_, 'p>) {
    let (callee, args) = (&program[callee], call.arguments());
    written_by(callee, call).into_iter().for_each(|it| add(Node::Expr(call), Target::Behind(it)));
    if library::may_end_program(callee) {
        args.iter().for_each(|test| equalities(test, add));
    }
    if library::role_of(callee) == Some(Role::MayAbort) {
        args.iter().for_each(|test| conditions(test, add));
    }
    // What goes into a stream can be read from it again.
    let stream = library::summary_of(callee).and_then(|it| args.get(it.stream?));
    let is_own = |it: &&Expr| it.as_var().is_none_or(|var| !program[var].is_system);
    stream.filter(is_own).into_iter().for_each(|it| add(Node::Expr(call), Target::Place(it)));
}

/// The arguments through which it may write, other than to new memory.
pub fn written_by<'p>(callee: &crate::ir::Function, call: &'p Expr) -> Vec<&'p Expr> {
    let args = call.arguments();
    match library::summary_of(callee) {
        Some(summary) if summary.allocates() && is_allocation(call) => Vec::new(),
        Some(summary) => {
            let uses = summary.uses_through(args).into_iter().filter(|it| it.mode != Mode::Read);
            uses.map(|it| &args[it.argument]).collect()
        }
        None => args.iter().filter(|it| it.ty.is_pointer()).collect(),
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

/// Each part of a test that may end the program.
fn conditions<'p>(test: &'p Expr, add: Add<'_, 'p>) {
    use crate::ir::{BinaryOp, UnaryOp};
    let test = test.without_implicit_casts();
    if let ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b) = &test.kind {
        [a, b].into_iter().for_each(|it| conditions(it, add));
    } else if let ExprKind::Unary(UnaryOp::Not, inner) = &test.kind {
        conditions(inner, add);
    } else {
        add(Node::Expr(test), Target::Ending);
    }
}

/// Whether its last act is to return from `main` or to call an exit, also through a function.
fn ends_program(facts: &Facts, function: FunctionId, arm: &Stmt) -> bool {
    let ends = |callee: &FunctionId| {
        let called = &facts.program[*callee];
        let mut bodies = called.definition.iter().filter(|_| !facts.calls.is_recursive(*callee));
        library::ends_program(called)
            || bodies
                .any(|it| !facts.program.is_main(*callee) && ends_program(facts, *callee, &it.body))
    };
    arm.as_list().last().is_some_and(|stmt| {
        matches!(stmt.kind, StmtKind::Return(_)) && facts.program.is_main(function)
            || matches!(&stmt.kind, StmtKind::Expr(it) if facts.calls.targets(it).iter().any(ends))
    })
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
