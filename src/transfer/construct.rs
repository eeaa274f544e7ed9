//! Places calls around and inside the OpenMP constructs that stay on the host.

use super::flow::starts_team;
use super::place::{Around, Placer};
use super::request::Announced;
use super::touch::Kind;
use super::{Anchor, id_of, scope};
use crate::analysis::effects::declared_in;
use crate::analysis::library::Mode;
use crate::ir::*;

impl<'p> Placer<'_, '_, 'p> {
    pub(super) fn construct(
        &mut self,
        stmt: &'p Stmt,
        construct: &'p Construct,
        anchor: Option<Anchor<'p>>,
        around: Around,
    ) {
        let is_free = self.runs_straight(stmt);
        let nest = loop_nest(construct);
        let is_closed = construct.has(LeafKind::Atomic) || construct.has(LeafKind::Target);
        let is_team = starts_team(construct) || !nest.is_empty();
        if let Some(anchor) = anchor.filter(|_| !around.in_team || is_team) {
            self.settle_clauses(stmt, construct, anchor);
            match &construct.body {
                // Run in order, a shared loop uses what it does in any schedule.
                Some(body) if is_free && (!nest.is_empty() || is_closed) => {
                    self.settle(Node::Stmt(body), anchor);
                }
                Some(_) if is_free && is_team => self.settle(Node::Stmt(stmt), anchor),
                _ => nest.iter().for_each(|header| self.settle_header(header, anchor)),
            }
        }
        let Some(body) = construct.body.as_ref().filter(|_| !is_closed) else { return };
        let in_team = around.in_team || (is_team && is_free && anchor.is_some());
        let inner = Around { in_block: false, is_bound: false, in_team, in_loop: around.in_loop };
        let (depth, only) = (self.scope.locals.len(), self.scope.only.clone());
        let restricts =
            |it: &Clause| matches!(it, Clause::Default(how) if *how != DefaultSharing::Shared);
        if construct.clauses().any(restricts) {
            self.scope.only = Some(scope::vars_in(Node::Stmt(body)));
        }
        for header in &nest {
            self.scope.locals.extend(declared_in(Node::Stmt(&header.init)));
        }
        self.aside(|this| {
            this.announced = Announced::default();
            match nest.last() {
                Some(innermost) => this.statement(&innermost.body, inner),
                None if construct.has(LeafKind::Sections) => {
                    let bound = Around { is_bound: true, ..inner };
                    body.as_list()
                        .iter()
                        .for_each(|it| this.aside(|this| this.statement(it, bound)));
                }
                None => this.statement(body, inner),
            }
        });
        self.scope.locals.truncate(depth);
        self.scope.only = only;
    }

    /// What a construct uses as it begins and ends.
    fn settle_clauses(&mut self, stmt: &'p Stmt, construct: &'p Construct, anchor: Anchor<'p>) {
        for expr in construct.clauses().flat_map(Clause::exprs) {
            self.settle_ahead(Node::Expr(expr), anchor);
        }
        let at_construct = self.open_at(stmt.id);
        // A result that the construct stores as it ends must not meet a kernel from inside it.
        let is_free = !self.flow.launches_in(stmt.id);
        for need in at_construct.iter().filter(|need| is_free || need.touch.mode == Mode::Read) {
            let root =
                if let Kind::Clause(root) = &need.touch.kind { Some(root.clone()) } else { None };
            if root.is_some_and(|root| self.announce_whole(need, root, anchor)) {
                self.close(need);
            }
        }
    }

    /// The bounds of a shared loop are computed once, and no text may be put among them.
    fn settle_header(&mut self, header: &'p For, anchor: Anchor<'p>) {
        self.settle_ahead(Node::Stmt(&header.init), anchor);
        header
            .test
            .iter()
            .chain(&header.next)
            .for_each(|it| self.settle_ahead(Node::Expr(it), anchor));
    }

    fn settle_ahead(&mut self, code: Node<'p>, anchor: Anchor<'p>) {
        if !self.flow.launches_in(id_of(code)) {
            self.settle(code, anchor);
            self.settle_coarsely(code, anchor);
        }
    }
}

/// The loops that a construct shares out, outermost first.
fn loop_nest(construct: &Construct) -> Vec<&For> {
    use LeafKind::{Distribute, For, Loop, Simd, Taskloop};
    let is_loop = [For, Simd, Loop, Taskloop, Distribute].iter().any(|&kind| construct.has(kind));
    let bound = |clause: &Clause| {
        // `ordered(n)` binds any number of loops.
        let ordered = matches!(clause, Clause::Ordered).then_some(usize::MAX);
        if let Clause::Collapse(count) = clause { Some(*count as usize) } else { ordered }
    };
    let depth = construct.clauses().filter_map(bound).fold(usize::from(is_loop), usize::max);
    let outermost = construct.body.as_ref().and_then(header).filter(|_| is_loop);
    std::iter::successors(outermost, |outer| header(&outer.body)).take(depth).collect()
}

fn header(stmt: &Stmt) -> Option<&For> {
    if let StmtKind::For(header) = &stmt.unwrapped().kind { Some(header) } else { None }
}
