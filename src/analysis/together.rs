//! Finds the statements that all threads of a team reach equally often, and so may meet at.
//!
//! OpenMP demands that of a barrier and of a worksharing construct. It holds at the top of a region,
//! and of a function that is only called from such statements. It spreads to the neighbours in a
//! block, as far as the next jump or label.

use rustc_hash::FxHashSet;

use super::canonical::Canonical;
use super::effects::assigned_in;
use super::facts::Facts;
use crate::ir::{ExprKind, FunctionId, LeafKind, Node, NodeId, Stmt, StmtKind};

pub fn find(facts: &Facts) -> FxHashSet<NodeId> {
    let mut collective = FxHashSet::default();
    loop {
        let mut found = Found::new(facts);
        for (function, body) in bodies(facts) {
            found.block(body, collective.contains(&function));
            found.visit(body, facts.program.is_main(function));
        }
        let known = collective.len();
        collective.extend(found.collective_functions(facts));
        if collective.len() == known {
            return found.stmts;
        }
    }
}

fn bodies<'p>(facts: &Facts<'p>) -> impl Iterator<Item = (FunctionId, &'p Stmt)> {
    facts
        .program
        .all_functions()
        .filter_map(|(id, each)| Some((id, &each.definition.as_ref()?.body)))
}

struct Found<'a, 'p> {
    facts: &'a Facts<'p>,
    stmts: FxHashSet<NodeId>,
    /// The callees of calls that those statements surely make, and of calls by serial code.
    callees: FxHashSet<NodeId>,
    team_calls: FxHashSet<FunctionId>,
}

impl<'a, 'p> Found<'a, 'p> {
    fn new(facts: &'a Facts<'p>) -> Self {
        let (stmts, callees, team_calls) = Default::default();
        Found { facts, stmts, callees, team_calls }
    }

    /// The body of a loop whose constants make every thread go round equally often.
    fn uniform_body<'s>(&self, stmt: &'s Stmt) -> Option<&'s Stmt> {
        let (form, Facts { program, pointers, .. }) = (Canonical::of(stmt)?, self.facts);
        let is_uniform = form.header_exprs().all(|it| program.constant_int(it).is_some())
            && program[form.var].storage.is_automatic()
            && !pointers.is_address_taken(form.var)
            && !assigned_in(Node::Stmt(form.body)).contains(&form.var);
        (is_uniform && !parts_ways(form.body)).then_some(form.body)
    }

    fn visit(&mut self, stmt: &Stmt, is_serial: bool) {
        match stmt.as_construct() {
            Some(region) if region.leaves.iter().map(|leaf| leaf.kind).eq([LeafKind::Parallel]) => {
                region.body.iter().for_each(|body| self.block(body, true));
            }
            Some(_) => {}
            None if matches!(stmt.kind, StmtKind::Block(_)) => self.block(stmt, false),
            None => {}
        }
        Node::Stmt(stmt).each_child(&mut |child| match child {
            Node::Stmt(inner) => self.visit(inner, is_serial && stmt.as_construct().is_none()),
            Node::Expr(_) if is_serial => child.each_expr(|expr| {
                if let ExprKind::Call(callee, _) = &expr.kind {
                    self.callees.insert(callee.id);
                }
            }),
            Node::Expr(_) => {}
        });
    }

    fn block(&mut self, block: &Stmt, starts_together: bool) {
        for (at, run) in block.as_list().split(parts_ways).enumerate() {
            if (at == 0 && starts_together) || run.iter().any(is_meeting) {
                run.iter().for_each(|stmt| self.add(stmt));
            }
        }
    }

    fn add(&mut self, stmt: &Stmt) {
        self.stmts.insert(stmt.id);
        if let StmtKind::Block(_) = stmt.kind {
            return self.block(stmt, true);
        }
        if let Some(body) = self.uniform_body(stmt) {
            return self.block(body, true);
        }
        let is_simple = matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::Decl(_));
        Node::Stmt(stmt).walk(&mut |node| match node {
            Node::Stmt(inner) => is_simple && inner.id == stmt.id,
            Node::Expr(expr) => {
                if let (ExprKind::Call(callee, _), Some((function, _))) =
                    (&expr.kind, expr.as_call())
                {
                    self.callees.insert(callee.id);
                    self.team_calls.insert(function);
                }
                matches!(
                    expr.kind,
                    ExprKind::Assign(..) | ExprKind::Update { .. } | ExprKind::Cast { .. }
                )
            }
        });
    }

    fn collective_functions(&self, facts: &Facts) -> FxHashSet<FunctionId> {
        let mut functions = self.team_calls.clone();
        functions.retain(|function| !facts.calls.is_exposed(*function));
        if functions.is_empty() {
            return functions;
        }
        let mut check = |expr: &crate::ir::Expr| {
            if let (ExprKind::Function(function), false) =
                (&expr.kind, self.callees.contains(&expr.id))
            {
                functions.remove(function);
            }
        };
        bodies(facts).for_each(|(_, body)| Node::Stmt(body).each_expr(&mut check));
        for init in facts.program.vars.iter().filter_map(|var| var.init.as_ref()) {
            init.each_value(&mut |value| Node::Expr(value).each_expr(&mut check));
        }
        functions
    }
}

fn is_meeting(stmt: &Stmt) -> bool {
    let first = stmt.as_construct().and_then(|construct| construct.leaves.first());
    first.is_some_and(|leaf| {
        matches!(
            leaf.kind,
            LeafKind::Barrier | LeafKind::For | LeafKind::Single | LeafKind::Sections
        )
    })
}

/// Whether control may enter or leave a statement other than at its ends.
pub fn parts_ways(stmt: &Stmt) -> bool {
    let mut found = stmt.holds_label();
    Node::Stmt(stmt).each_stmt(|inner| {
        found |=
            matches!(inner.kind, StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Opaque(_));
    });
    found || stmt.jumps_out()
}
