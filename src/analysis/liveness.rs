//! Whether the value that a variable has at some point may still be read.
//!
//! One variable at a time, backwards over the statement tree. With a single bit of state a loop
//! needs no iteration: its head is live if the code after it is, or its body reads before it writes.

use rustc_hash::FxHashSet;

use crate::ir::{
    BinaryOp, Clause, Construct, Expr, ExprKind, FunctionId, Label, Name, Node, NodeId, Stmt,
    StmtKind, VarId,
};

#[derive(Clone, Copy)]
pub struct Liveness {
    var: VarId,
    /// The one field of a struct that is asked about.
    field: Option<usize>,
}

impl Liveness {
    pub fn of(var: VarId) -> Liveness {
        Liveness { var, field: None }
    }

    pub fn of_field(var: VarId, field: usize) -> Liveness {
        Liveness { field: Some(field), ..Liveness::of(var) }
    }

    /// For a field of the variable, whether it is the one asked about.
    fn is_field(self, place: &Expr) -> Option<bool> {
        let ExprKind::Member { base, field, .. } = &place.kind else { return None };
        self.field.filter(|_| base.as_var() == Some(self.var)).map(|own| own == *field)
    }

    /// Whether `code` may read the value that the variable had before it.
    pub fn is_exposed_in(self, code: &Stmt) -> bool {
        self.solve(code, None, false).0
    }

    /// Whether every path through `code` assigns the variable before reading it.
    pub fn is_always_set_in(self, code: &Stmt) -> bool {
        !self.solve(code, None, true).0
    }

    /// Whether `scope` may read, after `point`, the value that the variable has there.
    pub fn is_live_after(self, point: &Stmt, scope: &Stmt) -> bool {
        self.solve(scope, Some(point.id), false).1
    }

    fn solve(self, code: &Stmt, point: Option<NodeId>, at_end: bool) -> (bool, bool) {
        let mut walk = Walk {
            of: self,
            point,
            live_at_point: false,
            live_labels: FxHashSet::default(),
            at_end,
        };
        loop {
            let known = walk.live_labels.len();
            let live = walk.stmt(code, Next { after: at_end, broken: at_end, continued: at_end });
            if walk.live_labels.len() == known {
                return (live, walk.live_at_point);
            }
        }
    }
}

/// Whether no other function can see what `function` leaves in a global: each that uses it sets it
/// first, and none does so around a call that leads to `function`.
pub fn is_scratch_everywhere(
    facts: &super::facts::Facts,
    var: VarId,
    function: FunctionId,
) -> bool {
    let program = facts.program;
    let callers = facts.calls.all_callers(function);
    let object = facts.pointers.of_var(var);
    let is_unseen = object.may_overlap(facts.pointers.escaped());
    let is_harmless = |(id, body): (FunctionId, &Stmt)| {
        !facts.contacts.may_meet(facts, id, &object)
            || super::idioms::mentions(body, var) == 0
            || !(callers.contains(&id) || reads_earlier_value(var, body))
    };
    let mut bodies = program
        .all_functions()
        .filter_map(|(id, each)| Some((id, &each.definition.as_ref()?.body)));
    !is_unseen && !facts.pointers.is_address_taken(var) && bodies.all(is_harmless)
}

/// The declaration of a static local does not set it again.
fn reads_earlier_value(var: VarId, body: &Stmt) -> bool {
    let mut is_read = Liveness::of(var).is_exposed_in(body);
    Node::Stmt(body).each_stmt(|stmt| {
        let StmtKind::Decl(vars) = &stmt.kind else { return };
        is_read |=
            vars.iter().any(|each| each.var == var) && Liveness::of(var).is_live_after(stmt, body);
    });
    is_read
}

struct Walk {
    of: Liveness,
    point: Option<NodeId>,
    live_at_point: bool,
    live_labels: FxHashSet<Name>,
    at_end: bool,
}

/// Liveness at the places where control can go from a statement.
#[derive(Clone, Copy)]
struct Next {
    after: bool,
    broken: bool,
    continued: bool,
}

impl Walk {
    fn stmt(&mut self, stmt: &Stmt, next: Next) -> bool {
        self.live_at_point |= Some(stmt.id) == self.point && next.after;
        let before =
            |walk: &mut Walk, after: bool, each: &Stmt| walk.stmt(each, Next { after, ..next });
        match &stmt.kind {
            StmtKind::Empty => next.after,
            StmtKind::Expr(expr) => self.expr(expr, next.after),
            StmtKind::Decl(vars) => vars.iter().rev().fold(next.after, |after, declared| {
                let mut live = after && declared.var != self.of.var;
                declared
                    .init
                    .iter()
                    .for_each(|init| init.each_value(&mut |value| live = self.expr(value, live)));
                live
            }),
            StmtKind::Block(stmts) => {
                stmts.iter().rev().fold(next.after, |after, each| before(self, after, each))
            }
            StmtKind::If { test, then, otherwise } => {
                let skipped = otherwise.as_ref().map_or(next.after, |arm| self.stmt(arm, next));
                let taken = self.stmt(then, next);
                self.expr(test, taken || skipped)
            }
            StmtKind::For(header) => {
                let head = self
                    .repeat(header.test.as_ref(), &header.body, header.next.as_ref(), next.after)
                    .0;
                before(self, head, &header.init)
            }
            StmtKind::While { test, body } => self.repeat(Some(test), body, None, next.after).0,
            StmtKind::DoWhile { body, test } => self.repeat(Some(test), body, None, next.after).1,
            StmtKind::Switch { value, body } => {
                let live = self.cases(body, Next { broken: next.after, ..next });
                self.expr(value, live)
            }
            StmtKind::Labelled(label, body) => {
                let live = self.stmt(body, next);
                if let (Label::Named(name), true) = (label, live) {
                    self.live_labels.insert(name.clone());
                }
                live
            }
            StmtKind::Goto(name) => self.live_labels.contains(name),
            StmtKind::Break => next.broken,
            StmtKind::Continue => next.continued,
            StmtKind::Return(value) => {
                value.as_ref().map_or(self.at_end, |value| self.expr(value, self.at_end))
            }
            StmtKind::Omp(construct) => self.construct(stmt, construct, next),
            StmtKind::Extents(_, body) => self.stmt(body, next),
            StmtKind::Opaque(opaque) => {
                next.after || opaque.jumps || opaque.vars.contains(&self.of.var)
            }
        }
    }

    /// Liveness before the test, and before the body.
    fn repeat(
        &mut self,
        test: Option<&Expr>,
        body: &Stmt,
        step: Option<&Expr>,
        after: bool,
    ) -> (bool, bool) {
        let pass = |walk: &mut Walk, head: bool| {
            let continued = step.map_or(head, |step| walk.expr(step, head));
            let inside = walk.stmt(body, Next { after: continued, broken: after, continued });
            (test.map_or(inside, |test| walk.expr(test, inside || after)), inside)
        };
        let first = pass(self, false);
        if first.0 { pass(self, true) } else { first }
    }

    fn cases(&mut self, body: &Stmt, next: Next) -> bool {
        let (mut live, mut entered, mut has_default) = (next.after, false, false);
        for each in body.as_list().iter().rev() {
            live = self.stmt(each, Next { after: live, ..next });
            has_default |= matches!(each.kind, StmtKind::Labelled(Label::Default, _));
            let is_nested = !matches!(each.kind, StmtKind::Labelled(..));
            entered |= each.holds_label() && (live || is_nested);
        }
        entered || (next.after && !has_default)
    }

    fn construct(&mut self, whole: &Stmt, construct: &Construct, next: Next) -> bool {
        let var = self.of.var;
        let is_copied = construct.clauses().any(|clause| clause.copied().contains(&var));
        let is_hidden = construct.clauses().any(|clause| {
            matches!(clause, Clause::Private(vars) | Clause::Lastprivate { vars, .. } if vars.contains(&var))
        });
        let holds_point = || {
            let mut found = false;
            Node::Stmt(whole)
                .each_stmt(|stmt| found |= Some(stmt.id) == self.point && stmt.id != whole.id);
            found
        };
        let inside = match &construct.body {
            Some(_) if is_hidden && !holds_point() => false,
            Some(body) => self.stmt(body, next) && !is_hidden,
            None => false,
        };
        // Any one thread may be left with none of the work.
        let live = inside || is_copied || next.after;
        construct.clauses().flat_map(Clause::exprs).fold(live, |live, expr| self.expr(expr, live))
    }

    fn is_read_in_subscripts(&self, target: &Expr) -> bool {
        let mut mentions = 0;
        Node::Expr(target)
            .each_expr(|it| mentions += usize::from(it.as_var() == Some(self.of.var)));
        mentions > 1
    }

    fn expr(&mut self, expr: &Expr, after: bool) -> bool {
        let var = Some(self.of.var);
        match &expr.kind {
            ExprKind::Var(_) => after || expr.as_var() == var,
            ExprKind::Assign(target, value) if target.as_var() == var => self.expr(value, false),
            ExprKind::Member { .. } if self.of.is_field(expr) == Some(false) => after,
            ExprKind::Assign(target, value) if self.of.is_field(target) == Some(true) => {
                self.expr(value, false)
            }
            ExprKind::Assign(target, value) if target.enclosing_var() == var => {
                self.expr(value, after) || self.is_read_in_subscripts(target)
            }
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, left, right) => {
                let live = self.expr(right, after);
                self.expr(left, live || after)
            }
            ExprKind::Conditional(test, then, otherwise) => {
                let live = self.expr(then, after) | self.expr(otherwise, after);
                self.expr(test, live)
            }
            ExprKind::Comma(first, second) => {
                let live = self.expr(second, after);
                self.expr(first, live)
            }
            ExprKind::Opaque(opaque, _) if opaque.vars.contains(&self.of.var) => true,
            ExprKind::Block(body) => self.stmt(body, Next { after, broken: true, continued: true }),
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::Named(..)
            | ExprKind::SizeOf(_)
            | ExprKind::Function(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Compound(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Cast { .. }
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Assign(..)
            | ExprKind::Update { .. }
            | ExprKind::Step { .. }
            | ExprKind::Call(..)
            | ExprKind::Opaque(..) => {
                let mut operands = Vec::new();
                Node::Expr(expr).each_child(&mut |child| operands.push(child));
                operands.into_iter().rev().fold(after, |live, operand| match operand {
                    Node::Expr(operand) => self.expr(operand, live),
                    Node::Stmt(_) => live,
                })
            }
        }
    }
}
