//! Which kernels may have run before each point of the host's code.
//!
//! Nothing is ever known to be back on the host, so the set only grows in the order of the source.
//! A loop, a parallel region or a backward jump adds all that it holds at its start.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mixed::sequence;
use super::resident::Resident;
use super::touch::{self, Kind, Touch, Touches};
use super::{Action, Call, Input, id_of, scope, tracking};
use crate::analysis::facts::Facts;
use crate::analysis::library::{self, Mode, Role};
use crate::analysis::pointers::ObjectSet;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::*;
use crate::source::Span;

pub(super) struct Flow<'a, 'p> {
    pub input: &'a Input<'a, 'p>,
    resident: Resident,
    touches: Touches<'p>,
    /// The position of each launch in the input, by its statement.
    indices: FxHashMap<NodeId, usize>,
    statements: FxHashMap<usize, &'p Stmt>,
    by_family: HashMap<Option<usize>, Vec<Batch>>,
    summaries: Vec<Summary>,
    /// What the host code of each function uses, with all that it calls.
    touched: Vec<ObjectSet>,
    /// The statements and expressions during which a kernel may start.
    launching: FxHashSet<NodeId>,
    entries: Vec<Usage>,
    /// Functions that are reached other than by a direct call.
    indirect: FxHashSet<FunctionId>,
    /// Unseen code may call a function that launches.
    has_entry_points: bool,
    /// What unseen and unread code may use, itself or through the functions that it can call.
    hidden: ObjectSet,
    /// Even a closed program may run such code as it exits.
    exits_to_unread_code: bool,
    /// The program uses `longjmp`.
    pub may_go_back: bool,
}

/// Launches that a search can pass over together.
struct Batch {
    launches: Vec<usize>,
    usage: Usage,
}

/// What some kernels do with memory.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    pub used: ObjectSet,
    pub written: ObjectSet,
}

/// What a piece of code does, with all that it calls.
#[derive(Clone, Default)]
pub(super) struct Summary {
    pub launches: BTreeSet<usize>,
    /// The launches that one thread makes while the rest of its team goes on.
    pub solo: BTreeSet<usize>,
    /// It waits for other threads of its team, and may then see what they changed.
    pub synchronises: bool,
    pub has_tasks: bool,
    pub calls_unseen: bool,
    /// It calls a function that launches and that unseen code may call too.
    pub has_entry_point: bool,
}

impl<'a, 'p> Flow<'a, 'p> {
    pub fn new(input: &'a Input<'a, 'p>, resident: Resident) -> Self {
        let count = input.facts.program.functions.len();
        let mut flow = Flow {
            input,
            resident,
            touches: Touches::default(),
            indices: input
                .launches
                .iter()
                .enumerate()
                .map(|(at, it)| (it.call.unwrap_or(it.stmt), at))
                .collect(),
            statements: FxHashMap::default(),
            by_family: HashMap::new(),
            summaries: vec![Summary::default(); count],
            touched: vec![ObjectSet::default(); count],
            launching: FxHashSet::default(),
            entries: vec![Usage::default(); count],
            indirect: FxHashSet::default(),
            has_entry_points: false,
            hidden: ObjectSet::default(),
            exits_to_unread_code: true,
            may_go_back: tracking::uses_longjmp(input),
        };
        flow.by_family = flow.batches();
        let all = flow.usage(0..input.launches.len());
        flow.touches = touch::collect(input, &flow.resident, &all);
        flow.find_hidden(&all);
        flow.summarise_functions();
        for (id, function) in input.facts.program.all_functions() {
            let Some(definition) = &function.definition else { continue };
            flow.mark(Node::Stmt(&definition.body));
            let launches = !flow.summary(id).launches.is_empty();
            flow.has_entry_points |= launches && input.facts.calls.is_exposed(id);
        }
        flow.find_entries(&all);
        flow
    }

    pub fn program(&self) -> &'p Program {
        self.input.facts.program
    }

    pub fn summary(&self, function: FunctionId) -> &Summary {
        &self.summaries[function.0 as usize]
    }

    pub fn launches_in(&self, node: NodeId) -> bool {
        self.launching.contains(&node)
    }

    /// Whether `expr` is a call whose callee may launch.
    pub fn is_launching_call(&self, expr: &Expr) -> bool {
        self.input.bulk_calls.contains(&expr.id)
            || self.entered(expr).any(|callee| !self.summary(callee).launches.is_empty())
    }

    pub fn statement(&self, launch: usize) -> &'p Stmt {
        self.statements[&launch]
    }

    pub fn touches_at(&self, node: NodeId) -> &[Touch<'p>] {
        self.touches.get(&node).map_or(&[], Vec::as_slice)
    }

    /// Whether `touch` needs a call once the kernels of `before` have run.
    pub fn needs_call(&self, touch: &Touch, before: &Usage) -> bool {
        // In a signal handler a call would not be safe, and the data is on the host anyway.
        let is_settled = self.input.facts.calls.may_interrupt(touch.function);
        match touch.kind {
            Kind::Clock => !self.input.facts.calls.is_signal_handler(touch.function),
            Kind::Exit => {
                let unit = self.program()[touch.function].definition.as_ref().map(|it| it.unit);
                let is_open = unit.is_some_and(|unit| self.input.facts.pointers.is_open(unit));
                self.has_entry_points
                    || (is_open || self.exits_to_unread_code)
                        && before.concerns(touch.mode, &self.hidden)
            }
            Kind::Unseen => {
                self.has_entry_points || !is_settled && before.concerns(touch.mode, &touch.objects)
            }
            Kind::Notice => !is_settled && before.concerns(touch.mode, &self.hidden),
            Kind::Place(_)
            | Kind::Argument { .. }
            | Kind::Message
            | Kind::Clause(_)
            | Kind::Indirect
            | Kind::Held
            | Kind::Stream(_) => !is_settled && before.concerns(touch.mode, &touch.objects),
        }
    }

    pub fn hidden(&self) -> &ObjectSet {
        &self.hidden
    }

    /// A use of `objects` that the text does not show.
    pub fn unnamed(&self, objects: ObjectSet, span: Span, function: FunctionId) -> Touch<'p> {
        let objects = self.resident.among(objects);
        Touch { kind: Kind::Indirect, mode: Mode::Write, objects, span, function }
    }

    /// Whether `mode` of `objects` needs a call once the kernels of `before` have run.
    pub fn is_at_risk(&self, objects: ObjectSet, mode: Mode, before: &Usage) -> bool {
        before.concerns(mode, &self.resident.among(objects))
    }

    pub fn launches_against(&self, touch: &Touch) -> impl Iterator<Item = usize> {
        let concerns = move |at: &usize| {
            let launch = &self.input.launches[*at];
            launch.writes.may_overlap(&touch.objects)
                || (touch.mode != Mode::Read && launch.reads.may_overlap(&touch.objects))
        };
        let family = self.input.facts.families.of(touch.function);
        let batches = self.by_family.get(&family).into_iter().flatten();
        let batches = batches.filter(|batch| batch.usage.concerns(touch.mode, &touch.objects));
        batches.flat_map(|batch| batch.launches.iter().copied()).filter(concerns)
    }

    pub fn call_for(&self, action: Action, touch: &Touch) -> Call {
        let launch = self.launches_against(touch).next();
        let launch = launch.map(|launch| self.statement(launch).span());
        Call {
            action,
            guards: Vec::new(),
            cause: touch.span,
            launch,
            objects: touch.objects.clone(),
        }
    }

    /// What the runtime announces by itself, in the order of the source.
    pub fn messages(&self) -> Vec<Call> {
        let touches = self.touches.values().flatten();
        let messages = touches.filter(|touch| matches!(touch.kind, Kind::Message));
        let calls = messages.map(|touch| self.call_for(Action::Itself(touch.mode), touch));
        calls.sorted_by_key(|call| (call.cause.file, call.cause.start)).collect()
    }

    /// Whether the callers of `function` can all announce its accesses before they call it.
    pub fn may_delegate(&self, function: FunctionId) -> bool {
        let calls = &self.input.facts.calls;
        let has_hidden_callers = calls.is_exposed(function)
            || calls.is_deferred(function)
            || self.indirect.contains(&function);
        let is_called = !calls.callers(function).is_empty();
        is_called && !has_hidden_callers && self.summary(function).launches.is_empty()
    }

    /// `main` counts if there is any unseen code, which may have left handlers to run after it.
    pub fn returns_to_unseen(&self, function: FunctionId) -> bool {
        let facts = self.input.facts;
        let has_unseen = |it: &Executable| {
            self.has_entry_points
                || self.exits_to_unread_code
                || facts.pointers.is_open(it.units[0])
        };
        facts.calls.is_exposed(function)
            || facts.program.executable_of(function).is_some_and(has_unseen)
    }

    /// Whether `expr` is a call that may reach an entry point other than through unseen code.
    pub fn reaches_entry_point(&self, expr: &Expr) -> bool {
        self.entered(expr).any(|callee| self.summary(callee).has_entry_point)
    }

    pub fn refusal(
        &self,
        launch: usize,
        code: &'static Code,
        message: String,
        cause: Span,
    ) -> (NodeId, Diagnostic) {
        let stmt = self.statement(launch);
        let span =
            if let StmtKind::Omp(construct) = &stmt.kind { construct.pragma } else { stmt.span() };
        (stmt.id, Diagnostic::warning(code, span, message).with_related(cause, "because of this"))
    }

    /// Visits the host code of a function, each node with the kernels that may have run before it.
    pub fn walk(&self, function: FunctionId, visit: &mut dyn FnMut(Node<'p>, &Rc<Usage>)) {
        let Some(definition) = &self.program()[function].definition else { return };
        let mut walker = Walker {
            flow: self,
            state: Rc::new(self.entries[function.0 as usize].clone()),
            revisited: scope::targets_of_backward_jumps(&definition.body),
            function,
            visit,
        };
        walker.node(Node::Stmt(&definition.body));
    }

    /// The nodes of `stmt` that surely run before any launch in it.
    pub fn before_launches_in(&self, function: FunctionId, stmt: &'p Stmt) -> FxHashSet<NodeId> {
        let (start, mut found) = (Rc::new(Usage::default()), FxHashSet::default());
        let visit = &mut |node, state: &Rc<Usage>| {
            found.extend(Rc::ptr_eq(state, &start).then_some(id_of(node)));
        };
        let (state, revisited) = (Rc::clone(&start), scope::targets_of_backward_jumps(stmt));
        Walker { flow: self, state, revisited, function, visit }.node(Node::Stmt(stmt));
        found
    }

    pub fn summarise(&self, code: Node<'p>) -> Summary {
        let mut summary = Summary::default();
        code.walk(&mut |node| {
            if let Some(&launch) = self.indices.get(&id_of(node)) {
                summary.launches.insert(launch);
                summary.solo.extend((!is_collective(node)).then_some(launch));
                return false;
            }
            let touches = self.touches_at(id_of(node));
            summary.calls_unseen |= touches.iter().any(|touch| matches!(touch.kind, Kind::Unseen));
            match node {
                Node::Expr(expr) => self.entered(expr).for_each(|it| summary.add(self.summary(it))),
                Node::Stmt(Stmt { kind: StmtKind::Omp(construct), .. }) => {
                    if let Some(body) = construct.body.as_ref().filter(|_| starts_team(construct)) {
                        let inner = self.summarise(Node::Stmt(body));
                        let solo = inner.launches.clone();
                        summary.add(&Summary { solo, synchronises: false, ..inner });
                        construct.clauses().flat_map(Clause::exprs).for_each(|expr| {
                            summary.add(&self.summarise(Node::Expr(expr)));
                        });
                        return false;
                    }
                    summary.synchronises |=
                        construct.leaves.iter().any(|it| it.kind != LeafKind::Simd);
                    summary.has_tasks |=
                        construct.has(LeafKind::Task) || construct.has(LeafKind::Taskloop);
                }
                Node::Stmt(_) => {}
            }
            true
        });
        summary
    }

    pub fn touched_by(&self, function: FunctionId) -> &ObjectSet {
        &self.touched[function.0 as usize]
    }

    /// What the host code in `code` uses, with all that it calls.
    pub fn touched_in(&self, code: Node<'p>) -> ObjectSet {
        let mut sets = Vec::new();
        self.input.each_host_node(code, |node| {
            sets.extend(self.touches_at(id_of(node)).iter().map(|touch| &touch.objects));
            if let Node::Expr(expr) = node {
                sets.extend(self.entered(expr).map(|callee| self.touched_by(callee)));
            }
        });
        ObjectSet::union(sets.into_iter())
    }

    /// The functions that `expr` enters, if it is a call.
    pub fn entered(&self, expr: &Expr) -> impl Iterator<Item = FunctionId> + use<'a, 'p> {
        let calls = &self.input.facts.calls;
        calls.targets(expr).iter().chain(calls.callbacks(expr)).copied()
    }

    /// The launches that may run in one process, in as many batches as each has launches.
    fn batches(&self) -> HashMap<Option<usize>, Vec<Batch>> {
        let Input { launches, facts, .. } = self.input;
        let family_of = |&at: &usize| facts.families.of(launches[at].function);
        let batch = |launches: &[usize]| Batch {
            launches: launches.to_vec(),
            usage: self.usage(launches.iter().copied()),
        };
        let families = (0..launches.len()).into_group_map_by(family_of).into_iter();
        families
            .map(|(key, all)| (key, all.chunks(all.len().isqrt()).map(batch).collect()))
            .collect()
    }

    fn find_hidden(&mut self, all: &Usage) {
        let Facts { program, calls, pointers, .. } = self.input.facts;
        let ids = program.all_functions().map(|(id, _)| id);
        let exposed = ids.filter(|&id| calls.is_exposed(id)).collect_vec();
        let callable: FxHashSet<_> = calls.with_all_callees(&exposed).into_iter().collect();
        let touches = self.touches.values().flatten().filter(|it| callable.contains(&it.function));
        // A handler finds its data on the host, and unseen code reaches what is added below.
        let own = touches.filter(|it| {
            !calls.may_interrupt(it.function) && !matches!(it.kind, Kind::Unseen | Kind::Stream(_))
        });
        self.hidden = ObjectSet::union(own.map(|touch| &touch.objects));
        let is_called_back = !self.hidden.is_empty();
        self.hidden.extend(pointers.escaped());
        self.hidden = self.resident.among(self.hidden.clone());
        for touch in self.touches.values_mut().flatten() {
            if matches!(touch.kind, Kind::Unseen | Kind::Stream(_)) {
                touch.objects = self.hidden.clone();
            }
        }
        let ends_unseen = |var: &Var| !var.storage.is_automatic() && var.ends_unseen;
        self.exits_to_unread_code = all.concerns(Mode::Write, &self.hidden)
            && (is_called_back || program.vars.iter().any(ends_unseen));
    }

    fn summarise_functions(&mut self) {
        let (program, calls) = (self.program(), &self.input.facts.calls);
        for component in calls.components() {
            // The second round carries what a cycle launches into its own parallel regions.
            for _ in 0..if calls.is_recursive(component[0]) { 2 } else { 1 } {
                let mut all = Summary::default();
                for &id in component {
                    all.add(&match &program[id].definition {
                        Some(definition) => self.summarise(Node::Stmt(&definition.body)),
                        None => Summary::of_system(&program[id]),
                    });
                }
                let is_exposed = component.iter().any(|&id| calls.is_exposed(id));
                all.has_entry_point |= is_exposed && !all.launches.is_empty();
                component.iter().for_each(|id| self.summaries[id.0 as usize] = all.clone());
            }
            let definitions = component.iter().filter_map(|&id| program[id].definition.as_ref());
            let sets = definitions.map(|it| self.touched_in(Node::Stmt(&it.body))).collect_vec();
            let touched = ObjectSet::union(sets.iter());
            component.iter().for_each(|id| self.touched[id.0 as usize] = touched.clone());
        }
    }

    fn mark(&mut self, node: Node<'p>) -> bool {
        let mut launches = false;
        match (node, self.indices.get(&id_of(node))) {
            (Node::Stmt(stmt), Some(&launch)) => {
                self.statements.insert(launch, stmt);
                launches = true;
            }
            _ => node.each_child(&mut |child| launches |= self.mark(child)),
        }
        if let Node::Stmt(stmt @ Stmt { kind: StmtKind::Expr(expr), .. }) = node {
            self.statements
                .extend(self.indices.get(&expr.without_casts().id).map(|&at| (at, stmt)));
        } else if let Node::Expr(expr) = node {
            launches |= self.is_launching_call(expr);
            let direct = expr.as_call().map(|call| call.0);
            self.indirect.extend(self.entered(expr).filter(|&callee| Some(callee) != direct));
        }
        self.launching.extend(launches.then_some(id_of(node)));
        launches
    }

    /// Unseen code finds all data on the host, so its calls add nothing.
    fn find_entries(&mut self, all: &Usage) {
        let calls = &self.input.facts.calls;
        let functions = (0..self.entries.len() as u32).into_par_iter().map(FunctionId);
        let reached: Vec<_> = functions.map(|id| self.usage_before_calls(id)).collect();
        for component in calls.components().iter().rev() {
            let mut entry = Usage::default();
            for &id in component {
                let is_anytime = self.may_go_back || calls.is_deferred(id);
                entry.add(if is_anytime { all } else { &self.entries[id.0 as usize] });
                if calls.is_recursive(id) {
                    entry.add(&self.usage(self.summary(id).launches.iter().copied()));
                }
            }
            for &id in component {
                self.entries[id.0 as usize].add(&entry);
                let own = self.entries[id.0 as usize].clone();
                for (callee, before) in &reached[id.0 as usize] {
                    self.entries[callee.0 as usize].add(&own);
                    self.entries[callee.0 as usize].add(before);
                }
            }
        }
    }

    /// The defined callees of `function`, each with what may have run before a call of it.
    fn usage_before_calls(&self, function: FunctionId) -> Vec<(FunctionId, Usage)> {
        let is_defined = |callee: &FunctionId| self.program()[*callee].definition.is_some();
        let mut reached = Vec::new();
        self.walk(function, &mut |node, before| {
            let callees = self.callees_at(node).into_iter().filter(is_defined);
            reached.extend(callees.map(|callee| (callee, Usage::clone(before))));
        });
        reached
    }

    fn callees_at(&self, node: Node<'p>) -> Vec<FunctionId> {
        match node {
            Node::Expr(expr) => self.entered(expr).collect(),
            Node::Stmt(Stmt { kind: StmtKind::Omp(construct), .. }) => {
                let mut callees = Vec::new();
                for code in crate::analysis::calls::reduction_code(construct) {
                    Node::Expr(code).each_expr(|expr| callees.extend(self.entered(expr)));
                }
                callees
            }
            Node::Stmt(_) => Vec::new(),
        }
    }

    pub fn usage(&self, launches: impl Iterator<Item = usize>) -> Usage {
        let launches = launches.map(|at| &self.input.launches[at]).collect_vec();
        Usage {
            used: ObjectSet::union(launches.iter().flat_map(|it| [&it.reads, &it.writes])),
            written: ObjectSet::union(launches.iter().map(|it| &it.writes)),
        }
    }
}

struct Walker<'w, 'a, 'p> {
    flow: &'w Flow<'a, 'p>,
    function: FunctionId,
    state: Rc<Usage>,
    revisited: FxHashSet<NodeId>,
    visit: &'w mut dyn FnMut(Node<'p>, &Rc<Usage>),
}

impl<'p> Walker<'_, '_, 'p> {
    fn node(&mut self, node: Node<'p>) {
        let flow = self.flow;
        if self.revisited.contains(&id_of(node)) {
            self.add(&flow.summary(self.function).launches);
        }
        match node {
            Node::Expr(expr) if flow.launches_in(expr.id) => {
                return self.launching_expression(expr);
            }
            Node::Stmt(stmt) if flow.launches_in(stmt.id) => {
                let is_launch = flow.indices.contains_key(&stmt.id);
                if is_launch || stmt.is_loop() || matches!(stmt.kind, StmtKind::Omp(_)) {
                    self.add(&flow.summarise(node).launches);
                }
                if is_launch {
                    return;
                }
            }
            Node::Expr(_) | Node::Stmt(_) => {}
        }
        (self.visit)(node, &self.state);
        node.each_child(&mut |child| self.node(child));
    }

    /// Unless C orders the operands, one that launches may run before any other.
    fn launching_expression(&mut self, expr: &'p Expr) {
        let (flow, mut operands) = (self.flow, Vec::new());
        Node::Expr(expr).each_child(&mut |operand| operands.push(operand));
        let launches = |operand: &Node| flow.launches_in(id_of(*operand));
        if sequence(expr).is_none() {
            operands.sort_by_key(|operand| !launches(operand));
            if operands.get(1).is_some_and(launches) {
                self.add(&flow.summarise(Node::Expr(expr)).launches);
            }
        }
        operands.into_iter().for_each(|operand| self.node(operand));
        (self.visit)(Node::Expr(expr), &self.state);
        self.add(&flow.summarise(Node::Expr(expr)).launches);
    }

    fn add(&mut self, launches: &BTreeSet<usize>) {
        Rc::make_mut(&mut self.state).add(&self.flow.usage(launches.iter().copied()));
    }
}

impl Usage {
    /// Whether the host's `mode` of `objects` may meet stale data, or make the device's stale.
    pub fn concerns(&self, mode: Mode, objects: &ObjectSet) -> bool {
        objects.may_overlap(if mode == Mode::Read { &self.written } else { &self.used })
    }

    pub fn add(&mut self, other: &Usage) {
        self.used.extend(&other.used);
        self.written.extend(&other.written);
    }
}

impl Summary {
    fn of_system(function: &Function) -> Summary {
        let synchronises = library::role_of(function) == Some(Role::Synchronises);
        Summary { synchronises, ..Summary::default() }
    }

    fn add(&mut self, other: &Summary) {
        self.launches.extend(&other.launches);
        self.solo.extend(&other.solo);
        self.synchronises |= other.synchronises;
        self.has_tasks |= other.has_tasks;
        self.calls_unseen |= other.calls_unseen;
        self.has_entry_point |= other.has_entry_point;
    }
}

pub(super) fn starts_team(construct: &Construct) -> bool {
    construct.has(LeafKind::Parallel) || construct.has(LeafKind::Teams)
}

/// Whether all threads of the team meet at this launch.
fn is_collective(launch: Node) -> bool {
    let Node::Stmt(Stmt { kind: StmtKind::Omp(construct), .. }) = launch else { return true };
    matches!(construct.leaves.first().map(|it| it.kind), Some(LeafKind::For | LeafKind::Loop))
}
