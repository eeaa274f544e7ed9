//! Turns a kernel's one loop over the grid into the body of a `parallel_for` over a range.

use super::{holds, reduction};
use crate::back::tidy::walk::Node;
use crate::ir::BinaryOp;
use crate::kernel::ir::{Axis, Decl, Expr, Init, Stmt, Ty, prelude};

/// The lambda's `sycl::id<1>`.
pub const ID: &str = "work_item";

pub struct RangeLoop {
    /// The host computes it from the kernel's parameters.
    pub count: Expr,
    /// What the kernel does on a thread that has a single iteration.
    pub body: Vec<Stmt>,
}

/// `for (counter = first + THREAD_X; counter < end; counter += THREADS_X)`
struct Header<'a> {
    counter: &'a Decl,
    first: Expr,
    end: Expr,
}

impl RangeLoop {
    /// If the kernel `reduces`, its last statement is left to the caller.
    pub fn of(kernel: &[Stmt], reduces: bool) -> Option<RangeLoop> {
        let stmts = if reduces { reduction::split(kernel)?.0 } else { kernel };
        let (mut before, stmt) = last_loop(stmts)?;
        let Stmt::For { body, .. } = stmt else { return None };
        let Header { counter, first, mut end } = Header::of(stmt)?;
        if let Some(Stmt::Decl(Decl { name, init: Some(Init::Value(trips)), .. })) = before.last()
            && end == Expr::name(name)
            && Node::Stmt(stmt).mentions(name) == 1
        {
            end = trips.clone();
            before.pop();
        }
        let count = match first {
            Expr::Int(0, ..) => end,
            Expr::Int(1.., ..) => end.op(BinaryOp::Sub, first.clone()),
            _ => end.cast(Ty::LONG).op(BinaryOp::Sub, first.clone()),
        };
        let body = iteration(counter, first.plus(Expr::name(ID).at(Expr::int(0))), body);
        let is_confined = is_known_on_host(&count, kernel) && !leaves(&body, true);
        is_confined.then(|| RangeLoop { count, body: joined(before, body) })
    }
}

impl<'a> Header<'a> {
    fn of(stmt: &'a Stmt) -> Option<Self> {
        let Stmt::For { init: Some(init), test: Some(test), next: Some(next), .. } = stmt else {
            return None;
        };
        let Stmt::Decl(counter @ Decl { init: Some(Init::Value(start)), .. }) = &**init else {
            return None;
        };
        let (name, threads) = (Expr::name(&counter.name), prelude::threads(Axis::X));
        let steps = [
            name.clone().assign(None, prelude::advance(name.clone(), threads.clone())),
            name.clone().assign(Some(BinaryOp::Add), threads),
        ];
        let thread = prelude::thread(Axis::X);
        let is_thread = |it: &Expr| *it == thread || *it == thread.clone().cast(Ty::LONG);
        let first = match start {
            Expr::Call(function, args) if function == prelude::ADVANCE && is_thread(&args[1]) => {
                args[0].clone()
            }
            Expr::Binary(BinaryOp::Add, first, last) if is_thread(last) => (**first).clone(),
            _ => is_thread(start).then(|| Expr::int(0))?,
        };
        let end = match test {
            Expr::Binary(BinaryOp::Lt, left, end) if **left == name => (**end).clone(),
            Expr::Binary(BinaryOp::Le, left, last) if **left == name => {
                (**last).clone().cast(Ty::LONG).plus(Expr::int(1))
            }
            _ => return None,
        };
        steps.contains(next).then_some(Header { counter, first, end })
    }
}

/// The last statement, and those before it. A block that ends with it is opened.
fn last_loop(stmts: &[Stmt]) -> Option<(Vec<Stmt>, &Stmt)> {
    let at = stmts.iter().rposition(|stmt| *stmt != Stmt::Blank)?;
    let is_hint = |stmt: &&Stmt| matches!(stmt, Stmt::KeepRolled | Stmt::Unroll);
    let hints = stmts[..at].iter().rev().take_while(is_hint).count();
    let before = stmts[..at - hints].to_vec();
    let Stmt::Block(block) = &stmts[at] else { return Some((before, &stmts[at])) };
    let (inner, stmt) = last_loop(block)?;
    (!redeclares(&inner, &before)).then(|| ([before, inner].concat(), stmt))
}

/// A counter that serves only to set the user's is left out.
fn iteration(counter: &Decl, value: Expr, body: &[Stmt]) -> Vec<Stmt> {
    let uses: usize = body.iter().map(|stmt| Node::Stmt(stmt).mentions(&counter.name)).sum();
    let copy = Some(Init::Value(Expr::name(&counter.name)));
    let (counter, body) = match body {
        [Stmt::Decl(own), rest @ ..] if uses == 1 && own.init == copy && own.ty == counter.ty => {
            (own, rest)
        }
        _ => (counter, body),
    };
    let declaration = Stmt::declare(&counter.name, counter.ty.clone(), Some(value));
    [&[declaration], body].concat()
}

fn joined(before: Vec<Stmt>, body: Vec<Stmt>) -> Vec<Stmt> {
    let body = if redeclares(&body, &before) { vec![Stmt::Block(body)] } else { body };
    [before, body].concat()
}

/// Whether two lists of statements may declare the same name. The user's text may declare any.
fn redeclares(inner: &[Stmt], outer: &[Stmt]) -> bool {
    let clash = |a: &Stmt, b: &Stmt| match (a, b) {
        (Stmt::Decl(a), Stmt::Decl(b)) => a.name == b.name,
        (Stmt::Source(_), Stmt::Decl(_) | Stmt::Source(_)) => true,
        _ => false,
    };
    inner.iter().any(|a| outer.iter().any(|b| clash(a, b)))
}

/// Whether it is arithmetic on what the kernel does not declare itself.
fn is_known_on_host(value: &Expr, kernel: &[Stmt]) -> bool {
    let is_declared = |name: &String| {
        holds(kernel, |node| matches!(node, Node::Stmt(Stmt::Decl(it)) if it.name == *name))
    };
    !holds(&[Stmt::Expr(value.clone())], |node| match node {
        Node::Expr(Expr::Name(name)) => prelude::defines(name) || is_declared(name),
        Node::Expr(
            Expr::Int(..)
            | Expr::Unary(..)
            | Expr::Binary(..)
            | Expr::Conditional(..)
            | Expr::Cast(..),
        ) => false,
        Node::Expr(_) => true,
        Node::Stmt(_) => false,
    })
}

/// Whether a `continue`, or a `break` if that `may_break`, could belong to the loop round `stmts`.
fn leaves(stmts: &[Stmt], may_break: bool) -> bool {
    stmts.iter().any(|stmt| match stmt {
        Stmt::Continue => true,
        Stmt::Break => may_break,
        Stmt::Source(text) => text.contains("continue"),
        Stmt::Block(body) => leaves(body, may_break),
        Stmt::If(_, then, otherwise) => leaves(then, may_break) || leaves(otherwise, may_break),
        Stmt::Switch(_, body) => leaves(body, false),
        Stmt::For { .. } | Stmt::While(..) | Stmt::DoWhile(..) => false,
        // The expression may be a block of statements.
        _ => holds(std::slice::from_ref(stmt), |node| {
            matches!(node, Node::Stmt(Stmt::Continue | Stmt::Break))
        }),
    })
}
