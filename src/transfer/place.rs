//! Chooses where in one function each call goes.
//!
//! Each access starts as an open *need*. The walk goes from the outside in and settles a need at
//! the first loop or plain statement that launches nothing and before which it can be described.
//! It passes through conditions, so that a path that uses no data moves none. On the way back,
//! what is still open gets a call for all memory at the nearest place that has room for one.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Usage};
use super::request::Announced;
use super::scope::{self, Scope};
use super::touch::{Kind, Touch};
use super::{Action, Anchor, Delegated, Site, id_of};
use crate::analysis::effects::{Effects, declared_in};
use crate::ir::*;

pub(super) struct Placement<'a, 'p> {
    pub function: FunctionId,
    pub sites: Vec<Site<'p>>,
    /// Accesses before which no call could be put.
    pub stuck: Vec<&'a Touch<'p>>,
    /// Those with a call before this statement, which may then launch before it makes them.
    pub late: Vec<(&'a Touch<'p>, &'p Stmt)>,
    /// Callees whose accesses could not be described here, and for whose sake all data would return.
    pub undescribed: Vec<FunctionId>,
}

#[derive(Clone)]
pub(super) struct Need<'a, 'p> {
    /// The node of this function at which it arises.
    pub node: NodeId,
    pub touch: &'a Touch<'p>,
    /// The callee that makes the access, if this function does not.
    pub via: Option<FunctionId>,
    pub before: Rc<Usage>,
}

pub(super) struct Placer<'a, 'd, 'p> {
    pub flow: &'a Flow<'a, 'p>,
    pub delegated: &'d Delegated,
    pub body: &'p Stmt,
    pub scope: Scope<'p>,
    pub announced: Announced,
    pub result: Placement<'a, 'p>,
    open: FxHashMap<NodeId, Vec<Need<'a, 'p>>>,
    /// The places whose data is current at the point that the walk has reached.
    pub settled: FxHashSet<NodeId>,
}

/// What surrounds a statement.
#[derive(Clone, Copy, Default)]
pub(super) struct Around {
    /// It stands directly in a block, so that text before it needs no braces.
    pub in_block: bool,
    /// A loop that runs it unconditionally will make the calls for all memory.
    pub in_loop: bool,
    /// Many threads run it, so only its loops are worth a call.
    pub in_team: bool,
    /// OpenMP allows no statement before it.
    pub is_bound: bool,
}

impl Around {
    /// Whether a statement further out makes the calls for all memory.
    pub fn defers(self) -> bool {
        self.in_loop || self.in_team
    }
}

/// `None` if the function needs no calls.
pub(super) fn function<'a, 'p>(
    flow: &'a Flow<'a, 'p>,
    delegated: &Delegated,
    function: FunctionId,
) -> Option<Placement<'a, 'p>> {
    let definition = flow.program()[function].definition.as_ref()?;
    let mut open = needs(flow, delegated, function);
    drop_first_stores(flow, function, definition, &mut open);
    let open = Some(open).filter(|open| !open.is_empty())?;
    let mut placer = Placer {
        flow,
        delegated,
        body: &definition.body,
        scope: Scope::new(flow.program(), definition),
        announced: Announced::default(),
        result: Placement {
            function,
            sites: Vec::new(),
            stuck: Vec::new(),
            late: Vec::new(),
            undescribed: Vec::new(),
        },
        open,
        settled: FxHashSet::default(),
    };
    placer.skip_sorted_elements(definition);
    placer.replace_freads();
    placer.test_streams();
    placer.block(definition.body.as_list(), Around::default());
    let left = placer.open_in(Node::Stmt(&definition.body));
    placer.result.undescribed.extend(left.iter().filter_map(|need| need.via));
    let left = left.into_iter().map(|need| need.touch);
    let is_stuck = |touch: &&Touch| !matches!(touch.kind, Kind::Clock | Kind::Message);
    placer.result.stuck = left.filter(is_stuck).collect();
    Some(placer.result)
}

fn needs<'a, 'p>(
    flow: &'a Flow<'a, 'p>,
    delegated: &Delegated,
    function: FunctionId,
) -> FxHashMap<NodeId, Vec<Need<'a, 'p>>> {
    let mut open: FxHashMap<NodeId, Vec<Need>> = FxHashMap::default();
    flow.walk(function, &mut |node, before| {
        let via = callee_of(node).filter(|&callee| delegated.contains(callee));
        let own = flow.touches_at(id_of(node)).iter().map(|touch| (touch, None));
        let foreign = touches_within(flow, delegated, via).into_iter().map(|touch| (touch, via));
        for (touch, via) in own.chain(foreign).filter(|(touch, _)| flow.needs_call(touch, before)) {
            let need = Need { node: id_of(node), touch, via, before: Rc::clone(before) };
            open.entry(need.node).or_default().push(need);
        }
    });
    open
}

/// No kernel has seen a new object while its members are initialised, and no call fits there.
fn drop_first_stores<'p>(
    flow: &Flow<'_, 'p>,
    function: FunctionId,
    definition: &'p Definition,
    open: &mut FxHashMap<NodeId, Vec<Need>>,
) {
    let facts = flow.input.facts;
    if !facts.program[function].makes_whole_objects || facts.calls.is_exposed(function) {
        return;
    }
    let reached = |var: &VarId| facts.pointers.contents(&facts.pointers.of_var(*var));
    let mut objects = definition.params.iter().map(reached);
    let Some(own) = objects.next().filter(|own| objects.all(|other| !other.may_overlap(own)))
    else {
        return;
    };
    let is_initialiser =
        |it: &&Stmt| it.span().start < definition.body.span().start && !flow.launches_in(it.id);
    for stmt in definition.body.as_list().iter().take_while(is_initialiser) {
        flow.input.each_host_node(Node::Stmt(stmt), |node| {
            let is_own = |need: &Need| {
                matches!(need.touch.kind, Kind::Place(_) | Kind::Argument { .. })
                    && need.touch.objects.iter().all(|it| own.contains(it))
            };
            open.entry(id_of(node)).and_modify(|needs| needs.retain(|need| !is_own(need)));
        });
    }
}

/// The touches of a function that does not announce its own, and of such functions below it.
fn touches_within<'a, 'p>(
    flow: &'a Flow<'a, 'p>,
    delegated: &Delegated,
    function: Option<FunctionId>,
) -> Vec<&'a Touch<'p>> {
    let (mut functions, mut touches, mut next) = (Vec::from_iter(function), Vec::new(), 0);
    while let Some(definition) =
        functions.get(next).and_then(|&it| flow.program()[it].definition.as_ref())
    {
        flow.input.each_host_node(Node::Stmt(&definition.body), |node| {
            touches.extend(flow.touches_at(id_of(node)));
            functions.extend(
                callee_of(node).filter(|it| delegated.contains(*it) && !functions.contains(it)),
            );
        });
        next += 1;
    }
    touches
}

/// Whether both statements store a number in the same declared array.
fn fill_one_table(first: &Stmt, second: &Stmt) -> bool {
    let table = |stmt: &Stmt| {
        let StmtKind::Expr(store) = &stmt.kind else { return None };
        let ExprKind::Assign(place, value) = &store.kind else { return None };
        let is_literal = !Node::Expr(value)
            .any_expr(|part| matches!(part.kind, ExprKind::Var(_) | ExprKind::Call(..)));
        let has_no_call = !Node::Expr(place).any_expr(|it| matches!(it.kind, ExprKind::Call(..)));
        place.enclosing_var().filter(|_| is_literal && has_no_call)
    };
    table(first).is_some() && table(first) == table(second)
}

fn callee_of(node: Node) -> Option<FunctionId> {
    match node {
        Node::Expr(expr) => expr.as_call().map(|call| call.0),
        Node::Stmt(_) => None,
    }
}

impl<'a, 'p> Placer<'a, '_, 'p> {
    pub fn block(&mut self, stmts: &'p [Stmt], around: Around) {
        let (depth, around) = (self.scope.locals.len(), Around { in_block: true, ..around });
        let mut rest = stmts;
        while let Some((first, others)) = rest.split_first() {
            // The statements that one macro makes have room only before the first.
            // Those that fill a table share one call.
            let is_plain =
                |stmt: &Stmt| !self.flow.launches_in(stmt.id) && !scope::holds_label(stmt);
            let anchor = self.anchor_before(first, around).filter(|_| is_plain(first));
            let has_none =
                |stmt: &&'p Stmt| self.anchor_before(stmt, around).is_none() && is_plain(stmt);
            let joins = |stmt: &&'p Stmt| has_none(stmt) || fill_one_table(first, stmt);
            let count = anchor.map_or(0, |_| others.iter().take_while(joins).count());
            let group;
            (group, rest) = rest.split_at(1 + count);
            self.group(group, anchor.filter(|_| count > 0), around);
        }
        self.scope.locals.truncate(depth);
    }

    /// With `anchor`, statements that launch nothing and that share this place for their calls.
    fn group(&mut self, stmts: &'p [Stmt], anchor: Option<Anchor<'p>>, around: Around) {
        let code: Vec<Node> = stmts.iter().map(Node::Stmt).collect();
        let waits = |part: &Node<'p>| self.flow.summarise(*part).synchronises;
        if let Some(anchor) = anchor.filter(|_| !around.in_team && !code.iter().any(waits)) {
            self.settle_in_turn(&code, anchor);
        }
        stmts.iter().for_each(|stmt| self.statement(stmt, around));
        if let Some(anchor) = anchor.filter(|_| !around.defers()) {
            code.iter().for_each(|&part| self.settle_coarsely(part, anchor));
        }
    }

    pub fn statement(&mut self, stmt: &'p Stmt, around: Around) {
        let launches = self.flow.launches_in(stmt.id);
        if scope::holds_label(stmt) {
            self.announced = Announced::default();
        }
        if launches {
            // `omp2gpu_resume` may stand before it.
            self.announced.actions.retain(|action| *action != Action::Unseen);
        }
        if !self.open_in(Node::Stmt(stmt)).is_empty() {
            let anchor = self.anchor_before(stmt, around);
            self.parts(stmt, anchor, around);
            if let Some(anchor) = anchor.filter(|_| !around.defers() && self.runs_straight(stmt)) {
                self.settle_coarsely(Node::Stmt(stmt), anchor);
            } else if let Some(anchor) = anchor.filter(|_| launches && !around.defers()) {
                self.settle_around_launches(stmt, anchor);
            }
        }
        if let StmtKind::Decl(vars) = &stmt.kind {
            self.scope.locals.extend(vars.iter().map(|declared| declared.var));
        }
        if launches || scope::holds_label(stmt) {
            self.announced = Announced::default();
        }
        self.outlive(Node::Stmt(stmt));
    }

    /// Settles what has no room between the launches of `stmt`. All data comes back before the
    /// statement, and for those needs that may follow a launch, after each launch too.
    fn settle_around_launches(&mut self, stmt: &'p Stmt, anchor: Anchor<'p>) {
        let mut needs = self.open_in(Node::Stmt(stmt));
        needs.retain(|need| !matches!(need.touch.kind, Kind::Clock | Kind::Message));
        if needs.is_empty() || scope::is_jumped_into(std::slice::from_ref(stmt), self.body) {
            return;
        }
        let early = self.flow.before_launches_in(self.result.function, stmt);
        self.announced = Announced::default();
        self.announce_coarsely(&needs, anchor);
        for need in needs {
            self.result.late.extend((!early.contains(&need.node)).then_some((need.touch, stmt)));
            self.close(&need);
        }
    }

    fn parts(&mut self, stmt: &'p Stmt, anchor: Option<Anchor<'p>>, around: Around) {
        let inner = Around { in_block: false, is_bound: false, ..around };
        let guarded = Around { in_loop: false, ..inner };
        match &stmt.kind {
            StmtKind::Block(stmts) => self.aside(|this| this.block(stmts, inner)),
            StmtKind::If { test, then, otherwise } => {
                self.expression(test, anchor, around);
                [then]
                    .into_iter()
                    .chain(otherwise)
                    .for_each(|arm| self.aside(|it| it.statement(arm, guarded)));
            }
            StmtKind::Switch { value, body } => {
                self.expression(value, anchor, around);
                self.aside(|this| this.statement(body, guarded));
            }
            // Braces around a declaration would end its scope.
            StmtKind::Labelled(_, body) | StmtKind::Extents(_, body) => {
                let is_bound = matches!(body.kind, StmtKind::Decl(_)) || around.is_bound;
                self.statement(body, Around { is_bound, ..inner });
            }
            StmtKind::For(_) | StmtKind::While { .. } | StmtKind::DoWhile { .. } => {
                self.repetition(stmt, anchor, around);
            }
            StmtKind::Omp(construct) => self.construct(stmt, construct, anchor, around),
            StmtKind::Empty
            | StmtKind::Expr(_)
            | StmtKind::Decl(_)
            | StmtKind::Goto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(_)
            | StmtKind::Opaque(_) => self.plain(stmt, anchor, around),
        }
    }

    /// An expression statement, a declaration or a `return`.
    fn plain(&mut self, stmt: &'p Stmt, anchor: Option<Anchor<'p>>, around: Around) {
        let is_free = !self.flow.launches_in(stmt.id);
        if let Some(anchor) = anchor.filter(|_| is_free && !around.in_team) {
            self.settle_most(Node::Stmt(stmt), anchor);
        }
        let mut values = Vec::new();
        Node::Stmt(stmt).each_child(&mut |child| values.push(child));
        let depth = self.scope.locals.len();
        let is_single =
            values.len() == 1 && !matches!(&stmt.kind, StmtKind::Decl(vars) if vars.len() > 1);
        if let (StmtKind::Decl(vars), false) = (&stmt.kind, is_single) {
            self.scope.locals.extend(vars.iter().map(|declared| declared.var));
        }
        for value in values {
            match value {
                Node::Expr(value) if is_free => self.inside(value, around),
                Node::Expr(value) if is_single => self.expression(value, anchor, around),
                Node::Expr(value) => self.aside(|this| this.expression(value, None, around)),
                Node::Stmt(_) => {}
            }
            if self.flow.launches_in(id_of(value)) {
                self.announced = Announced::default();
            }
        }
        self.scope.locals.truncate(depth);
    }

    fn repetition(&mut self, stmt: &'p Stmt, anchor: Option<Anchor<'p>>, around: Around) {
        let hoists_to = anchor.filter(|_| self.runs_straight(stmt));
        // Other threads may change the loop's pointers while it waits for them.
        if let Some(anchor) =
            hoists_to.filter(|_| !self.flow.summarise(Node::Stmt(stmt)).synchronises)
        {
            match around.in_team {
                true => self.settle(Node::Stmt(stmt), anchor),
                false => self.settle_most(Node::Stmt(stmt), anchor),
            }
        }
        let in_loop = hoists_to.is_some() || around.in_loop;
        let inner = Around { in_block: false, is_bound: false, in_loop, ..around };
        let depth = self.scope.locals.len();
        if let StmtKind::For(header) = &stmt.kind {
            self.plain(&header.init, anchor, inner);
            self.scope.locals.extend(declared_in(Node::Stmt(&header.init)));
        }
        if self.flow.launches_in(stmt.id) {
            self.announced = Announced::default();
        }
        self.outlive(Node::Stmt(stmt));
        let init = if let StmtKind::For(header) = &stmt.kind { Some(header.init.id) } else { None };
        Node::Stmt(stmt).each_child(&mut |child| match child {
            Node::Stmt(body) if Some(body.id) != init => self.aside(|it| it.statement(body, inner)),
            Node::Expr(expr) => self.aside(|this| this.expression(expr, None, inner)),
            Node::Stmt(_) => {}
        });
        self.scope.locals.truncate(depth);
    }

    pub fn open_in(&self, code: Node<'p>) -> Vec<Need<'a, 'p>> {
        let mut needs = Vec::new();
        self.flow.input.each_host_node(code, |node| {
            needs.extend(self.open.get(&id_of(node)).into_iter().flatten().cloned());
        });
        needs
    }

    pub fn open_at(&self, node: NodeId) -> Vec<Need<'a, 'p>> {
        self.open.get(&node).cloned().unwrap_or_default()
    }

    pub fn close(&mut self, need: &Need<'a, 'p>) {
        self.open
            .entry(need.node)
            .or_default()
            .retain(|other| !std::ptr::eq(other.touch, need.touch));
        if let (Kind::Place(place), None) = (&need.touch.kind, need.via) {
            self.settled.insert(place.id);
        }
    }

    /// Walks code that may not run: what it announces does not count afterwards.
    pub fn aside(&mut self, walk: impl FnOnce(&mut Self)) {
        let announced = self.announced.clone();
        walk(self);
        self.announced = announced;
    }

    pub fn outlive(&mut self, code: Node<'p>) {
        if !self.announced.requests.is_empty() {
            let facts = self.flow.input.facts;
            self.announced.outlive(facts, &Effects::of(facts, &[code]));
            if self.flow.summarise(code).synchronises {
                self.announced.requests.clear();
            }
        }
    }

    fn anchor_before(&self, stmt: &'p Stmt, around: Around) -> Option<Anchor<'p>> {
        let Extent { span, opens, closes } = stmt.extent;
        let is_in_body = span.file != self.body.span().file || span.start > self.body.span().start;
        let has_room = opens && (closes || around.in_block) && is_in_body && !around.is_bound;
        (has_room && (self.flow.input.editable)(span.file)).then_some(Anchor::Before(stmt))
    }

    /// Whether a call before `stmt` holds for all of it.
    pub fn runs_straight(&self, stmt: &'p Stmt) -> bool {
        !self.flow.launches_in(stmt.id)
            && !scope::is_jumped_into(std::slice::from_ref(stmt), self.body)
    }
}
