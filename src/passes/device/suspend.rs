//! Cuts an iteration in three at one of its loops, as a coroutine would be: what runs up to that loop,
//! a few of the loop's steps, and what goes on from its end.

use super::super::shape::{any_stmt, split_declarations};
use super::inline::jumps_from_expression;
use super::{Kernel, Term};
use crate::analysis::idioms::mentions;
use crate::ir::*;

/// The most values by which an array that outlives its scope is initialised.
const MOST_INITIALISED: usize = 64;

/// What a thread's variable for the state of its iteration holds.
#[derive(Clone, Copy)]
pub enum State {
    /// It has none, or has finished it.
    Idle,
    Looping,
    /// The loop has ended, and the rest of the iteration is still to run.
    Ended,
    /// No iterations are left for it.
    Done,
}

pub struct Parts {
    /// These two leave the state as it is if they reach the iteration's end.
    pub start: Vec<Stmt>,
    pub resume: Vec<Stmt>,
    pub steps: Vec<Stmt>,
}

/// The loop `inner` stands in `body`, which has no labels. `has_address` tells the variables that a
/// pointer may lead to.
pub fn suspend<'p>(
    kernel: &mut Kernel<'p>,
    mut body: Stmt,
    (inner, steps): (NodeId, i128),
    state: &Term<'p>,
    has_address: &dyn Fn(VarId) -> bool,
) -> Option<Parts> {
    let is_object = |it: &Expr| matches!(it.kind, ExprKind::Compound(_));
    let has_literal = Node::Stmt(&body).any_expr(|it| {
        matches!(&it.kind, ExprKind::AddressOf(it) | ExprKind::Decay(it) if Node::Expr(it).any_expr(is_object))
    });
    (!has_literal && !jumps_from_expression(&body)).then_some(())?;
    split_declarations(kernel.build, &mut body);
    let target = hoist(kernel, &mut body, inner, has_address)?;
    let cut = |label| Cut { inner, state: state.clone(), label };
    let (start, resume) = (cut("started"), cut("resumed"));
    let resumed = resume.resume(kernel, &resume.with_jumps(&body));
    Some(Parts {
        start: start.labelled(start.start(&start.with_jumps(&body))),
        resume: resume.labelled(resumed),
        steps: some_steps(kernel, &Loop::of(&target)?, steps, state),
    })
}

/// The three kinds of loop as one.
struct Loop<'s> {
    init: Option<&'s Stmt>,
    test: Option<&'s Expr>,
    next: Option<&'s Expr>,
    body: &'s Stmt,
    tests_first: bool,
}

impl<'s> Loop<'s> {
    fn of(stmt: &'s Stmt) -> Option<Self> {
        if let StmtKind::For(it) = &stmt.kind {
            let (init, test, next) = (Some(&it.init), it.test.as_ref(), it.next.as_ref());
            return Some(Loop { init, test, next, body: &it.body, tests_first: true });
        }
        let (StmtKind::While { test, body } | StmtKind::DoWhile { body, test }) = &stmt.kind else {
            return None;
        };
        let tests_first = matches!(stmt.kind, StmtKind::While { .. });
        Some(Loop { init: None, test: Some(test), next: None, body, tests_first })
    }
}

/// Declares first what must outlive the cut. Returns the loop as it then stands.
fn hoist(
    kernel: &mut Kernel,
    code: &mut Stmt,
    inner: NodeId,
    has_address: &dyn Fn(VarId) -> bool,
) -> Option<Stmt> {
    let holds = |it: &Stmt| any_stmt(it, |it| it.id == inner);
    if let StmtKind::For(header) = &mut code.kind {
        header.init = undeclared(kernel, &header.init, &|_| true)?;
    }
    if code.id == inner {
        return Some(code.clone());
    }
    let is_open = code.is_loop() || matches!(code.kind, StmtKind::Block(_) | StmtKind::If { .. });
    is_open.then_some(())?;
    if let StmtKind::Block(stmts) = &mut code.kind {
        let at = stmts.iter().position(holds)?;
        let (before, rest) = stmts.split_at_mut(at);
        let lasts = |var| has_address(var) || rest.iter().any(|it| mentions(it, var) > 0);
        for stmt in before {
            *stmt = undeclared(kernel, stmt, &lasts)?;
        }
    }
    let mut found = None;
    code.each_child_mut(&mut |child| {
        if let NodeMut::Stmt(child) = child
            && holds(child)
        {
            found = hoist(kernel, child, inner, has_address);
        }
    });
    found
}

fn undeclared(kernel: &mut Kernel, stmt: &Stmt, lasts: &dyn Fn(VarId) -> bool) -> Option<Stmt> {
    let StmtKind::Decl(vars) = &stmt.kind else { return Some(stmt.clone()) };
    let (program, mut stores) = (kernel.build.program, Vec::new());
    let moves = |var: VarId| lasts(var) || !program[var].ty.is_scalar();
    vars.iter()
        .all(|it| !matches!(program[it.var].hidden, Some(Hidden::Length { .. })))
        .then_some(())?;
    if !vars.iter().any(|it| moves(it.var)) {
        return Some(stmt.clone());
    }
    for Declared { var, init } in vars.iter().filter(|it| program[it.var].storage.is_automatic()) {
        kernel.declare_first(*var);
        if let Some(init) = init {
            initialise(&kernel.var(*var), init, &mut stores)?;
        }
    }
    let kind = if stores.is_empty() { StmtKind::Empty } else { StmtKind::Block(stores) };
    Some(Stmt { kind, ..stmt.clone() }.unwrapped().clone())
}

fn initialise(place: &Term, init: &Init, stores: &mut Vec<Stmt>) -> Option<()> {
    let (build, ty) = (place.build, &place.expr.ty);
    let value = match (init, ty) {
        (Init::List(items), Type::Array(_, Length::Fixed { value, .. })) => {
            let zero = Init::List(Vec::new());
            (!build.program.has_tunable_length(ty)).then_some(())?;
            return (0..*value).try_for_each(|at| {
                let item = items.iter().find(|it| it.0 == at).map_or(&zero, |it| &it.1);
                initialise(&place.at(i128::from(at)), item, stores)
            });
        }
        _ if ty.is_array() || stores.len() >= MOST_INITIALISED => return None,
        (Init::Value(value), _) => value.clone(),
        (Init::List(items), _) if items.is_empty() && ty.is_scalar() => build.int(0),
        (Init::List(_), _) => build.expr(ExprKind::Compound(Box::new(init.clone())), ty.clone()),
    };
    stores.push(build.assign(place.expr.clone(), value));
    Some(())
}

/// Makes one copy of the body, which is left by jumps to its `label`.
struct Cut<'p> {
    inner: NodeId,
    state: Term<'p>,
    label: &'static str,
}

impl<'p> Cut<'p> {
    fn holds(&self, code: &Stmt) -> bool {
        any_stmt(code, |it| it.id == self.inner)
    }

    fn jump(&self) -> Stmt {
        self.state.build.stmt(StmtKind::Goto(self.label.into()))
    }

    /// With a jump for each `continue` that ends the iteration.
    fn with_jumps(&self, code: &Stmt) -> Stmt {
        let mut code = code.clone();
        if matches!(code.kind, StmtKind::Continue) {
            return self.jump();
        }
        if !code.is_loop() {
            code.each_child_mut(&mut |child| {
                if let NodeMut::Stmt(child) = child {
                    *child = self.with_jumps(child);
                }
            });
        }
        code
    }

    fn labelled(&self, mut code: Stmt) -> Vec<Stmt> {
        let build = self.state.build;
        drop_last_jump(&mut code);
        let label =
            StmtKind::Labelled(Label::Named(self.label.into()), Box::new(build.block(vec![])));
        let is_used = any_stmt(&code, |it| matches!(it.kind, StmtKind::Goto(_)));
        [build.block(vec![code])].into_iter().chain(is_used.then(|| build.stmt(label))).collect()
    }

    fn start(&self, code: &Stmt) -> Stmt {
        let (build, mut code) = (self.state.build, code.clone());
        if let Some(it) = Loop::of(&code).filter(|_| code.id == self.inner) {
            let [looping, ended] = [State::Looping, State::Ended].map(|it| it as i128);
            let state = match it.test.filter(|_| it.tests_first) {
                Some(test) => self.state.set(self.state.with(test.clone()).choose(looping, ended)),
                None => self.state.set(looping),
            };
            return build.block(it.init.cloned().into_iter().chain([state, self.jump()]).collect());
        }
        code.each_child_mut(&mut |child| {
            if let NodeMut::Stmt(child) = child
                && self.holds(child)
            {
                *child = self.start(child);
            }
        });
        if let StmtKind::Block(stmts) = &mut code.kind {
            stmts.truncate(stmts.iter().position(ends_in_jump).map_or(usize::MAX, |at| at + 1));
        }
        code
    }

    fn resume(&self, kernel: &mut Kernel<'p>, code: &Stmt) -> Stmt {
        let build = kernel.build;
        if code.id == self.inner {
            return build.stmt(StmtKind::Empty);
        }
        if let Some(around) = Loop::of(code) {
            return self.resume_loop(kernel, &around);
        }
        let mut parts = Vec::new();
        Node::Stmt(code).each_child(&mut |it| {
            parts.extend(if let Node::Stmt(it) = it { Some(it) } else { None })
        });
        let at = parts.iter().position(|it| self.holds(it)).expect("the loop stands in it");
        let rest = parts[at + 1..].iter().filter(|_| matches!(code.kind, StmtKind::Block(_)));
        let first = self.resume(kernel, parts[at]);
        build.block([first].into_iter().chain(rest.map(|it| (*it).clone())).collect())
    }

    /// Its first round goes on where the last stopped, so `break` and `continue` keep their meaning.
    fn resume_loop(&self, kernel: &mut Kernel<'p>, around: &Loop) -> Stmt {
        let (build, (resumes, init)) = (kernel.build, kernel.define("resumes", kernel.int(1)));
        let [then, otherwise] = [self.resume(kernel, around.body), self.start(around.body)]
            .map(|it| Box::new(build.block(vec![it])));
        let next = around.next.iter().fold(resumes.assigned(0), |a, b| a.and_then(kernel.term(b)));
        build.stmt(StmtKind::For(Box::new(For {
            init,
            test: around.test.map(|it| resumes.op(BinaryOp::Or, kernel.term(it)).expr),
            next: Some(next.expr),
            body: build.stmt(StmtKind::If { test: resumes.expr, then, otherwise: Some(otherwise) }),
        })))
    }
}

fn ends_in_jump(code: &Stmt) -> bool {
    if let StmtKind::Block(stmts) = &code.kind {
        return stmts.last().is_some_and(ends_in_jump);
    }
    matches!(code.kind, StmtKind::Goto(_))
}

fn drop_last_jump(code: &mut Stmt) {
    if let StmtKind::Block(stmts) = &mut code.kind {
        stmts.last_mut().into_iter().for_each(drop_last_jump);
    } else if ends_in_jump(code) {
        code.kind = StmtKind::Empty;
    }
}

/// Its test has held. A `break` leaves the count of steps short, and so ends it too.
fn some_steps<'p>(kernel: &mut Kernel<'p>, it: &Loop, count: i128, state: &Term<'p>) -> Vec<Stmt> {
    let build = kernel.build;
    let (step, of_step) = kernel.define("step", kernel.int(0));
    let (goes_on, of_goes_on) = kernel.define("goes_on", kernel.int(1));
    let test = it.test.map(|it| goes_on.assigned(kernel.term(it).choose(1, 0)));
    let next = it.next.map(|it| kernel.term(it)).into_iter().chain(test);
    let steps = build.stmt(StmtKind::For(Box::new(For {
        init: build.stmt(StmtKind::Empty),
        test: Some(step.below(count).op(BinaryOp::And, &goes_on).expr),
        next: Some(next.fold(step.update(BinaryOp::Add, 1), |a, b| a.and_then(b)).expr),
        body: it.body.clone(),
    })));
    kernel.bindings.insert(steps.id, super::Binding::Unrolled);
    let is_unfinished = step.op(BinaryOp::Eq, count).op(BinaryOp::And, goes_on);
    let after = is_unfinished.choose(State::Looping as i128, State::Ended as i128);
    vec![of_step, of_goes_on, steps, state.set(after)]
}
