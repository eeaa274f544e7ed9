//! Gives every `target` construct the form of one directive over one loop.
//!
//! The nested spelling of a compound directive is joined, and code that one thread runs is put in
//! a loop of one iteration.

use super::{Typer, unwritten};
use crate::ir::*;

impl Typer<'_, '_> {
    pub(super) fn normalise_target(&mut self, construct: &mut Construct) {
        if !construct.has(LeafKind::Target) || construct.problem.is_some() {
            return;
        }
        let mut joined = construct.clone();
        while !divides_a_loop(&joined) && join_inner(&mut joined) {}
        if divides_a_loop(&joined) {
            *construct = joined;
        } else if construct.leaves.len() == 1 || is_plain_teams(construct) {
            construct.body = construct.body.take().map(|body| self.once(body));
            let clauses = vec![Clause::OneThread];
            construct.leaves.push(Leaf { kind: LeafKind::Distribute, clauses });
        }
    }

    /// `for (int once = 0; once < 1; once++) body`
    fn once(&mut self, body: Stmt) -> Stmt {
        let extent = unwritten(body.span());
        let mut declared = Vec::new();
        let zero = self.node(ExprKind::Int(0), Type::INT, extent);
        let var = self.hidden_var("once", zero, Hidden::Temporary, &mut declared);
        let [counter, target] = [(); 2].map(|()| Box::new(self.var_expr(var, extent)));
        let one = Box::new(self.node(ExprKind::Int(1), Type::INT, extent));
        let test = self.node(ExprKind::Binary(BinaryOp::Lt, counter, one), Type::INT, extent);
        let next = self.node(ExprKind::Step { target, by: 1, postfix: true }, Type::INT, extent);
        let init = self.stmt(StmtKind::Decl(declared), extent);
        let header = For { init, test: Some(test), next: Some(next), body };
        self.stmt(StmtKind::For(Box::new(header)), extent)
    }
}

/// Whether its iterations are declared independent, and each is run once.
fn divides_a_loop(construct: &Construct) -> bool {
    use LeafKind::*;
    let has = |kind| construct.has(kind);
    has(Loop) || if has(Teams) { has(Distribute) } else { has(Parallel) && has(For) }
}

/// `target teams` that leaves the number of teams open, so that one will do.
fn is_plain_teams(construct: &Construct) -> bool {
    construct.leaves.iter().map(|leaf| leaf.kind).eq([LeafKind::Target, LeafKind::Teams])
        && construct.other_clause("num_teams").is_none()
}

/// Takes in the directive that is the whole body, if the two could be written as one.
fn join_inner(outer: &mut Construct) -> bool {
    use LeafKind::*;
    let Some(inner) = outer.body.as_ref().and_then(|body| body.unwrapped().as_construct()) else {
        return false;
    };
    let ends = outer.leaves.last().zip(inner.leaves.first()).map(|(a, b)| (a.kind, b.kind));
    let follows = matches!(
        ends,
        Some((Target, Teams | Parallel) | (Teams, Distribute | Loop) | (Parallel, For | Loop))
    );
    if !follows || inner.problem.is_some() || inner.skipped {
        return false;
    }
    let inner = inner.clone();
    outer.leaves.extend(inner.leaves);
    outer.body = inner.body;
    true
}
