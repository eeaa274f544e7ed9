//! Finds the statements that follow one another and lead to worksharing loops. Such loops might run
//! as one kernel.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::effects::{Effects, assigned_in};
use super::facts::Facts;
use super::sites::{Arrival, Site};
use crate::ir::*;
use crate::source::Span;

/// The statements of a block, or the one that a loop repeats.
pub struct Sequence<'p> {
    pub function: FunctionId,
    /// The regions around it.
    pub enclosing: Vec<&'p Stmt>,
    pub stmts: &'p [Stmt],
    /// The loop whose body they are.
    pub repeats: Option<&'p Stmt>,
    /// The positions of those that hold one of the loops, or call a function that leads to one.
    pub holders: Vec<usize>,
}

/// Those that lead to some of the `sites`.
pub fn sequences<'p>(facts: &Facts<'p>, sites: &[&Site<'p>]) -> Vec<Sequence<'p>> {
    let owners = sites.iter().map(|it| it.function).sorted().dedup().collect_vec();
    let leading = facts.calls.with_all_callers(&owners);
    let mut finder = Finder {
        loops: sites.iter().map(|it| it.stmt.id).collect(),
        leading: leading.iter().copied().collect(),
        function: FunctionId(0),
        enclosing: Vec::new(),
        found: Vec::new(),
    };
    for function in leading.into_iter().sorted() {
        finder.function = function;
        if let Some(definition) = &facts.program[function].definition {
            finder.visit(&definition.body);
        }
    }
    finder.found
}

struct Finder<'p> {
    loops: FxHashSet<NodeId>,
    leading: FxHashSet<FunctionId>,
    function: FunctionId,
    enclosing: Vec<&'p Stmt>,
    found: Vec<Sequence<'p>>,
}

impl<'p> Finder<'p> {
    /// Returns whether `stmt` leads to a loop.
    fn visit(&mut self, stmt: &'p Stmt) -> bool {
        let is_region =
            |it: &Construct| it.leaves.iter().map(|it| it.kind).eq([LeafKind::Parallel]);
        if stmt.as_construct().is_some_and(|it| !is_region(it)) {
            return self.loops.contains(&stmt.id);
        }
        let depth = self.enclosing.len();
        self.enclosing.extend(stmt.as_construct().map(|_| stmt));
        let (mut leads, mut holders) = (false, Vec::new());
        Node::Stmt(stmt).each_child(&mut |child| match child {
            Node::Stmt(inner) => holders.push((inner, self.visit(inner))),
            Node::Expr(_) => leads |= child.any_expr(|it| self.is_leading_call(it)),
        });
        let positions = holders.iter().positions(|(_, holds)| *holds).collect_vec();
        if let StmtKind::Block(stmts) = &stmt.kind {
            self.add(stmts, positions.clone());
        }
        if let Some((body, true)) = holders.last().filter(|(it, _)| stmt.is_loop() && !it.is_loop())
        {
            if !matches!(body.kind, StmtKind::Block(_)) {
                self.add(body.as_list(), vec![0]);
            }
            let own = self.found.last_mut().filter(|it| std::ptr::eq(it.stmts, body.as_list()));
            own.into_iter().for_each(|it| it.repeats = Some(stmt));
        }
        self.enclosing.truncate(depth);
        leads || !positions.is_empty()
    }

    fn is_leading_call(&self, expr: &Expr) -> bool {
        expr.as_call().is_some_and(|(callee, _)| self.leading.contains(&callee))
    }

    fn add(&mut self, stmts: &'p [Stmt], holders: Vec<usize>) {
        let (function, enclosing) = (self.function, self.enclosing.clone());
        self.found.extend((!holders.is_empty()).then_some(Sequence {
            function,
            enclosing,
            stmts,
            repeats: None,
            holders,
        }));
    }
}

impl<'p> Sequence<'p> {
    /// Some of its statements as one site, whose statement is a block of them.
    ///
    /// The block has the id of the last, so that what follows it can be found in the program.
    pub fn site(&self, program: &'p Program, stmts: &[Stmt], arrival: Arrival) -> Option<Site<'p>> {
        let (first, last, mut copies) = (stmts.first()?, stmts.last()?, stmts.to_vec());
        copies.last_mut()?.id = program.copy_of(last.id);
        let span = Span { end: last.span().end, ..first.span() };
        let extent = Extent { span, opens: true, closes: true };
        let block = Stmt { id: last.id, kind: StmtKind::Block(copies), extent };
        let kinds = [LeafKind::Parallel].into_iter().filter(|_| arrival == Arrival::Alone);
        let leaves = kinds.chain([LeafKind::For]).map(|kind| Leaf { kind, clauses: Vec::new() });
        let construct = program.keep_construct(Construct {
            pragma: first.as_construct().map_or(first.span(), |it| it.pragma),
            leaves: leaves.collect(),
            body: None,
            problem: None,
            skipped: false,
        });
        Some(Site {
            function: self.function,
            stmt: &program.keep_form(Form::of(block)).code,
            construct: Some(construct),
            enclosing: self.enclosing.clone(),
            serial: None,
            form: None,
        })
    }
}

/// What some thread of a team may still be setting while its first thread goes on. A launcher's
/// arguments are read before the team has met.
pub struct SetWithoutBarrier {
    by_name: FxHashSet<VarId>,
    effects: Effects,
}

impl SetWithoutBarrier {
    pub fn new(facts: &Facts) -> Self {
        let (program, mut racing) = (facts.program, Vec::new());
        for definition in program.functions.iter().flat_map(|it| &it.definition) {
            find_racing(Node::Stmt(&definition.body), false, &mut racing);
        }
        let effects = Effects::of(facts, &racing);
        for definition in effects.callees.iter().flat_map(|it| &program[*it].definition) {
            find_racing(Node::Stmt(&definition.body), true, &mut racing);
        }
        SetWithoutBarrier { by_name: racing.into_iter().flat_map(assigned_in).collect(), effects }
    }

    pub fn includes(&self, facts: &Facts, var: VarId) -> bool {
        self.by_name.contains(&var) || self.effects.may_write_through_pointer(facts, var)
    }
}

fn find_racing<'p>(node: Node<'p>, is_racing: bool, found: &mut Vec<Node<'p>>) {
    use LeafKind::{For, Master, Parallel, Single};
    let construct = if let Node::Stmt(stmt) = node { stmt.as_construct() } else { None };
    let is_awaited = |it: &Construct| {
        let has_barrier = !it.clauses().any(|it| matches!(it, Clause::Nowait));
        it.has(Master) || ((it.has(For) || it.has(Single)) && has_barrier)
    };
    match node {
        // The barriers of a nested team hold back no other thread of the outer one.
        _ if is_racing && construct.is_some_and(|it| it.has(Parallel)) => found.push(node),
        _ if construct.is_some_and(is_awaited) => {}
        Node::Expr(_) => found.extend(is_racing.then_some(node)),
        Node::Stmt(_) => {
            node.each_child(&mut |it| find_racing(it, is_racing || construct.is_some(), found))
        }
    }
}
