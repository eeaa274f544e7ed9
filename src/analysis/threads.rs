//! Predicts which values and which memory differ from thread to thread.
//!
//! It is a taint, spread over assignments, calls and conditions without regard to order. It only
//! chooses how a loop is planned: whatever it takes as uniform is compared when the team meets.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::canonical::Canonical;
use super::effects::{assigned_in, declared_in};
use super::facts::Facts;
use super::idioms::reduction_of;
use super::liveness::Liveness;
use super::pointers::{Object, ObjectSet};
use super::sites::owns;
use super::team_size::TeamSize;
use crate::ir::{
    AtomicClause, Clause, Construct, Expr, ExprKind, Function, FunctionId, LeafKind, Node, NodeId,
    Program, RecordId, Stmt, StmtKind, Type, VarId,
};

#[derive(Default)]
pub struct Threads {
    by_id: FxHashSet<Carrier>,
    /// Variables that are only ever given `omp_get_thread_num()`.
    pub ids: FxHashSet<VarId>,
    /// The same for `omp_get_num_threads()` and `omp_get_max_threads()`.
    pub counts: FxHashSet<VarId>,
    pub size: TeamSize,
    /// Variables and allocating calls of which every thread of some team has its own.
    own_vars: FxHashSet<VarId>,
    own_calls: FxHashSet<NodeId>,
    /// The members of a struct that all threads share, and the pointers that can lead only to it.
    common: FxHashSet<NodeId>,
    /// Statements that all threads of a team reach, equally often.
    pub together: FxHashSet<NodeId>,
    /// Some team may have tasks, which its barriers finish.
    pub may_have_tasks: bool,
    /// The functions that some parallel region may call.
    pub in_regions: FxHashSet<FunctionId>,
    /// Those of them that only a thread calls which works by itself.
    pub lone: FxHashSet<FunctionId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Carrier {
    Var(VarId),
    Result(FunctionId),
    /// What a function stores through pointers.
    Stored(FunctionId),
    /// A member that is set through a pointer.
    Field(RecordId, usize),
}

struct Flow {
    from: Carrier,
    to: Carrier,
    /// The target is one for all threads, so it cannot differ between them.
    is_shared: bool,
}

impl Threads {
    pub fn new(facts: &Facts) -> Threads {
        let (threads, together) =
            rayon::join(|| Threads::tainted(facts), || super::together::find(facts));
        let may_have_tasks = super::spawning::may_have_tasks(facts);
        let in_regions = called_in_regions(facts);
        let lone = super::lone::functions(facts, &in_regions);
        Threads { together, may_have_tasks, in_regions, lone, ..threads }
    }

    fn tainted(facts: &Facts) -> Threads {
        let program = facts.program;
        let mut threads = Threads::default();
        threads.find_own_memory(facts);
        threads.find_common(facts);
        let mut scan = Scan {
            program,
            threads: &threads,
            flows: Vec::new(),
            given: Vec::new(),
            around: Vec::new(),
            unequal: Vec::new(),
            region: None,
        };
        for (function, declared) in program.all_functions() {
            declared
                .definition
                .iter()
                .for_each(|definition| scan.visit(function, Node::Stmt(&definition.body)));
        }
        let named = program.all_functions().filter(|(_, it)| is_thread_number(it));
        let mut seeds: FxHashSet<_> = named.map(|(id, _)| Carrier::Result(id)).collect();
        seeds.extend(&scan.unequal);
        let by_id = spread(seeds, scan.flows.iter().filter(|flow| !flow.is_shared));
        let mut ids = scan.only_given(&["omp_get_thread_num"]);
        ids.retain(|var| by_id.contains(&Carrier::Var(*var)));
        let counts = scan.only_given(&["omp_get_num_threads", "omp_get_max_threads"]);
        Threads { ids, counts, by_id, ..threads }
    }

    fn find_common(&mut self, facts: &Facts) {
        let (program, mut common) = (facts.program, FxHashSet::default());
        let the_struct = |objects: ObjectSet| {
            let Ok(Object::Var(var)) = objects.iter().exactly_one() else { return None };
            let is_shared = !self.may_be_per_thread(program, &objects);
            Some(&program[var].ty).filter(|ty| is_shared && matches!(ty, Type::Record(_)))
        };
        let is_common = |expr: &Expr| {
            if let ExprKind::Member { base, .. } = &expr.kind {
                return the_struct(facts.pointers.objects_of(expr)) == Some(&base.ty);
            }
            let target = expr
                .ty
                .element()
                .filter(|it| expr.ty.is_pointer() && matches!(it, Type::Record(_)));
            target.is_some() && the_struct(facts.pointers.targets(expr)) == target
        };
        for definition in program.functions.iter().flat_map(|it| &it.definition) {
            Node::Stmt(&definition.body)
                .each_expr(|it| common.extend(is_common(it).then_some(it.id)));
        }
        self.common = common;
    }

    pub fn differs_by_thread(&self, expr: &Expr) -> bool {
        self.carriers(expr).iter().any(|carrier| self.by_id.contains(carrier))
    }

    /// What the value of `expr` is computed from. A new allocation says nothing of its size.
    fn carriers(&self, expr: &Expr) -> Vec<Carrier> {
        let mut found = Vec::new();
        Node::Expr(expr).walk(&mut |node| {
            let Node::Expr(part) = node else { return true };
            if self.common.contains(&part.id.original()) {
                return false;
            }
            found.extend(part.as_var().map(Carrier::Var).or_else(|| field_of(part)));
            found.extend(part.as_call().map(|(callee, _)| Carrier::Result(callee)));
            !(part.ty.is_pointer() && part.as_call().is_some())
        });
        found
    }

    pub fn var_differs_by_thread(&self, var: VarId) -> bool {
        self.by_id.contains(&Carrier::Var(var))
    }

    pub fn may_be_per_thread(&self, program: &Program, objects: &ObjectSet) -> bool {
        objects.iter().any(|object| {
            matches!(object, Object::Var(var) if program[var].is_thread_local || self.own_vars.contains(&var))
                || matches!(object, Object::Heap(call) if self.own_calls.contains(&call))
        })
    }

    fn find_own_memory(&mut self, facts: &Facts) {
        let mut pending: Vec<&Stmt> = Vec::new();
        for definition in
            facts.program.functions.iter().filter_map(|function| function.definition.as_ref())
        {
            Node::Stmt(&definition.body).each_stmt(|stmt| {
                pending.extend(
                    stmt.as_construct()
                        .filter(|construct| construct.has(LeafKind::Parallel))
                        .map(|_| stmt),
                );
            });
        }
        let mut entered = FxHashSet::default();
        while let Some(code) = pending.pop() {
            Node::Stmt(code).walk(&mut |node| {
                if let Node::Expr(call @ Expr { kind: ExprKind::Call(..), .. }) = node {
                    self.own_calls.insert(call.id);
                    let callees =
                        facts.calls.targets(call).iter().filter(|callee| entered.insert(**callee));
                    for definition in
                        callees.filter_map(|callee| facts.program[*callee].definition.as_ref())
                    {
                        self.own_vars.extend(&definition.params);
                        pending.push(&definition.body);
                    }
                }
                self.note_own_vars(facts.program, node)
            });
        }
    }

    /// Returns whether every thread runs what lies below `node`.
    fn note_own_vars(&mut self, program: &Program, node: Node) -> bool {
        let Node::Stmt(stmt) = node else { return true };
        if let StmtKind::Decl(_) = stmt.kind {
            self.own_vars.extend(
                declared_in(node).into_iter().filter(|var| program[*var].storage.is_automatic()),
            );
        }
        let Some(construct) = stmt.as_construct() else { return true };
        if !super::sites::shares_a_loop(construct) {
            self.own_vars.extend(construct.clauses().flat_map(Clause::privatised));
        }
        ![LeafKind::Single, LeafKind::Master, LeafKind::Masked]
            .into_iter()
            .any(|kind| construct.has(kind))
    }
}

fn called_in_regions(facts: &Facts) -> FxHashSet<FunctionId> {
    let mut called = Vec::new();
    for definition in facts.program.functions.iter().flat_map(|it| &it.definition) {
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            if stmt.as_construct().is_some_and(|it| it.has(LeafKind::Parallel)) {
                Node::Stmt(stmt).each_expr(|it| called.extend(facts.calls.targets(it)));
            }
        });
    }
    facts.calls.with_all_callees(&called).into_iter().collect()
}

pub fn is_thread_number(function: &Function) -> bool {
    function.is_system && &*function.name == "omp_get_thread_num"
}

fn spread<'a>(
    seeds: FxHashSet<Carrier>,
    flows: impl Iterator<Item = &'a Flow>,
) -> FxHashSet<Carrier> {
    let mut onward: FxHashMap<Carrier, Vec<Carrier>> = FxHashMap::default();
    flows.for_each(|flow| onward.entry(flow.from).or_default().push(flow.to));
    let mut pending: Vec<Carrier> = seeds.iter().copied().collect();
    let mut reached = seeds;
    while let Some(carrier) = pending.pop() {
        pending.extend(
            onward.get(&carrier).into_iter().flatten().filter(|next| reached.insert(**next)),
        );
    }
    reached
}

fn field_of(place: &Expr) -> Option<Carrier> {
    let ExprKind::Member { record, field, .. } = place.kind else { return None };
    (place.ty.is_integer() || place.ty.is_pointer()).then_some(Carrier::Field(record, field))
}

struct Scan<'p> {
    program: &'p Program,
    threads: &'p Threads,
    flows: Vec<Flow>,
    /// Each assignment, and the system's function whose result it gives.
    given: Vec<(VarId, Option<&'p str>)>,
    /// What the conditions and the lengths of the loops around the current point depend on.
    around: Vec<Carrier>,
    /// Variables that a construct leaves with another value in each thread.
    unequal: Vec<Carrier>,
    region: Option<&'p Construct>,
}

impl<'p> Scan<'p> {
    fn only_given(&self, queries: &[&str]) -> FxHashSet<VarId> {
        let with = |is_asked: bool| -> FxHashSet<VarId> {
            let given = self.given.iter();
            given
                .filter(|(_, name)| name.is_some_and(|it| queries.contains(&it)) == is_asked)
                .map(|it| it.0)
                .collect()
        };
        &with(true) - &with(false)
    }

    fn visit(&mut self, function: FunctionId, node: Node<'p>) {
        let (depth, region) = (self.around.len(), self.region);
        match node {
            Node::Expr(expr) => self.expr(function, expr),
            Node::Stmt(stmt) => self.stmt(function, stmt),
        }
        node.each_child(&mut |child| self.visit(function, child));
        self.around.truncate(depth);
        self.region = region;
    }

    fn stmt(&mut self, function: FunctionId, stmt: &'p Stmt) {
        if let StmtKind::Decl(vars) = &stmt.kind {
            for (var, init) in vars.iter().filter_map(|it| Some((it.var, it.init.as_ref()?))) {
                init.each_value(&mut |value| self.assign(var, value, false));
            }
        } else if let StmtKind::Return(Some(value)) = &stmt.kind {
            self.flow(value, Carrier::Result(function), false, true)
        } else if let Some(region) = stmt.as_construct().filter(|it| it.has(LeafKind::Parallel)) {
            self.region = Some(region)
        } else if let Some(construct) = stmt.as_construct() {
            self.note_unequal(function, stmt, construct)
        }
        self.around.extend(tests_of(stmt).into_iter().flat_map(|it| self.threads.carriers(it)));
    }

    /// Finds the partial results of a worksharing loop, and tickets drawn under a lock.
    fn note_unequal(&mut self, function: FunctionId, stmt: &Stmt, construct: &Construct) {
        let (program, region) = (self.program, self.region);
        let function = program[function].definition.as_ref().map(|definition| &definition.body);
        let scope = region.and_then(|region| region.body.as_ref()).or(function);
        let (Some(scope), Some(body)) = (scope, &construct.body) else { return };
        let is_locked = construct.has(LeafKind::Critical)
            || construct
                .clauses()
                .any(|clause| matches!(clause, Clause::Atomic(AtomicClause::Capture)));
        let is_unequal = |var: &VarId| {
            program[*var].ty.is_scalar()
                && region.map_or(program[*var].storage.is_automatic(), |region| {
                    owns(program, region, *var)
                })
                && !owns(program, construct, *var)
                && (is_locked
                    || (construct.has(LeafKind::For)
                        && reduction_of(program, body, *var).is_some()))
                && Liveness::of(*var).is_live_after(stmt, scope)
        };
        self.unequal
            .extend(assigned_in(Node::Stmt(body)).into_iter().filter(is_unequal).map(Carrier::Var));
    }

    fn expr(&mut self, function: FunctionId, expr: &'p Expr) {
        if let Some(target) = expr.written_place() {
            let value = if let ExprKind::Assign(_, value) = &expr.kind { value } else { expr };
            match target.enclosing_var() {
                Some(var) => self.assign(var, value, true),
                None if target.ty.is_integer() || target.ty.is_pointer() => {
                    let targets = field_of(target).into_iter().chain([Carrier::Stored(function)]);
                    targets.for_each(|to| self.flow(value, to, false, true))
                }
                None => {}
            }
        } else if let ExprKind::Conditional(test, ..) = &expr.kind {
            self.around.extend(self.threads.carriers(test));
        }
        if let Some((callee, args)) = expr.as_call() {
            let params =
                self.program[callee].definition.iter().flat_map(|definition| &definition.params);
            params.zip(args).for_each(|(param, arg)| self.assign(*param, arg, false));
            // A callee may store what it is told in what it is pointed to.
            let filled = args.iter().filter_map(|arg| {
                let (ExprKind::AddressOf(place) | ExprKind::Decay(place)) =
                    &arg.without_casts().kind
                else {
                    return None;
                };
                place.enclosing_var()
            });
            for var in filled.clone().filter(|var| !self.program[*var].ty.is_array()) {
                let (from, to, is_shared) =
                    (Carrier::Stored(callee), Carrier::Var(var), self.is_shared(var, true));
                self.flows.push(Flow { from, to, is_shared });
            }
            for (var, arg) in
                itertools::iproduct!(filled, args).filter(|(_, arg)| arg.ty.is_arithmetic())
            {
                self.assign(var, arg, true);
            }
        }
    }

    fn assign(&mut self, var: VarId, value: &Expr, may_be_skipped: bool) {
        let callee = value.without_casts().as_call().map(|(callee, _)| &self.program[callee]);
        self.given.push((var, callee.filter(|it| it.is_system).map(|it| &*it.name)));
        self.flow(value, Carrier::Var(var), self.is_shared(var, may_be_skipped), may_be_skipped);
    }

    fn is_shared(&self, var: VarId, is_declared_elsewhere: bool) -> bool {
        let declared = &self.program[var];
        let is_own = |region| !is_declared_elsewhere || owns(self.program, region, var);
        !declared.is_thread_local && !self.region.map_or(declared.storage.is_automatic(), is_own)
    }

    fn flow(&mut self, value: &Expr, to: Carrier, is_shared: bool, may_be_skipped: bool) {
        let conditions = self.around.iter().copied().filter(|_| may_be_skipped);
        let sources = self.threads.carriers(value).into_iter().chain(conditions);
        self.flows.extend(sources.map(|from| Flow { from, to, is_shared }));
    }
}

/// What decides whether, and how often, the parts of a statement run.
fn tests_of(stmt: &Stmt) -> Vec<&Expr> {
    if let Some(form) = Canonical::of(stmt) {
        return form.header_exprs().collect();
    }
    match &stmt.kind {
        StmtKind::For(header) => header.test.iter().collect(),
        StmtKind::If { test, .. }
        | StmtKind::Switch { value: test, .. }
        | StmtKind::While { test, .. }
        | StmtKind::DoWhile { test, .. } => vec![test],
        StmtKind::Empty
        | StmtKind::Expr(_)
        | StmtKind::Decl(_)
        | StmtKind::Block(_)
        | StmtKind::Labelled(..)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(_)
        | StmtKind::Omp(_)
        | StmtKind::Extents(..)
        | StmtKind::Opaque(_) => Vec::new(),
    }
}
