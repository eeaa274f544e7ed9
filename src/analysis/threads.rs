//! Which values and which memory belong to one thread, and what depends on the team's size.
//!
//! Both are taints, spread over assignments, calls and conditions without regard to order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::declared_in;
use super::facts::Facts;
use super::pointers::{Object, ObjectSet};
use super::sites::owns;
use crate::sema::ir::{
    Clause, Construct, Expr, ExprKind, FunctionId, LeafKind, Node, NodeId, Program, Stmt, StmtKind,
    VarId,
};

#[derive(Default)]
pub struct Threads {
    by_id: FxHashSet<Carrier>,
    by_count: FxHashSet<Carrier>,
    /// Variables that are only ever given `omp_get_thread_num()`.
    pub ids: FxHashSet<VarId>,
    /// Functions with a branch on the number of threads.
    choosers: FxHashSet<FunctionId>,
    /// Variables and allocating calls of which every thread of some team has its own.
    own_vars: FxHashSet<VarId>,
    own_calls: FxHashSet<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Carrier {
    Var(VarId),
    Result(FunctionId),
}

struct Flow {
    from: Carrier,
    to: Carrier,
    /// The target is one for all threads, so it cannot differ between them.
    is_shared: bool,
}

impl Threads {
    pub fn new(facts: &Facts) -> Threads {
        let program = facts.program;
        let mut scan = Scan {
            program,
            flows: Vec::new(),
            tests: Vec::new(),
            given: Vec::new(),
            around: Vec::new(),
            region: None,
        };
        for (function, declared) in program.all_functions() {
            declared
                .definition
                .iter()
                .for_each(|definition| scan.visit(function, Node::Stmt(&definition.body)));
        }
        let results = |names: &[&str]| {
            let named = program
                .all_functions()
                .filter(|(_, each)| each.is_system && names.contains(&&*each.name));
            named.map(|(id, _)| Carrier::Result(id)).collect::<FxHashSet<_>>()
        };
        let by_id = spread(
            results(&["omp_get_thread_num"]),
            scan.flows.iter().filter(|flow| !flow.is_shared),
        );
        let by_count = spread(
            results(&["omp_get_num_threads", "omp_get_max_threads", "omp_in_parallel"]),
            scan.flows.iter(),
        );
        let choosers = scan
            .tests
            .iter()
            .filter(|(_, test)| by_count.contains(test))
            .map(|(function, _)| *function)
            .collect();
        let others: FxHashSet<VarId> =
            scan.given.iter().filter(|(_, is_id)| !is_id).map(|(var, _)| *var).collect();
        let ids = scan
            .given
            .iter()
            .map(|(var, _)| *var)
            .filter(|var| !others.contains(var) && by_id.contains(&Carrier::Var(*var)));
        let mut threads =
            Threads { ids: ids.collect(), by_id, by_count, choosers, ..Threads::default() };
        threads.find_own_memory(facts);
        threads
    }

    pub fn differs_by_thread(&self, expr: &Expr) -> bool {
        carriers(expr).iter().any(|carrier| self.by_id.contains(carrier))
    }

    pub fn var_differs_by_thread(&self, var: VarId) -> bool {
        self.by_id.contains(&Carrier::Var(var))
    }

    /// Whether the path to a loop in `function`, or through `callees`, may depend on the team's size.
    pub fn chooses_by_count(
        &self,
        facts: &Facts,
        function: FunctionId,
        callees: &[FunctionId],
    ) -> bool {
        let chooses = |each: &FunctionId| self.choosers.contains(each);
        !self.choosers.is_empty()
            && facts
                .calls
                .all_callers(function)
                .iter()
                .chain(callees)
                .chain([&function])
                .any(chooses)
    }

    pub fn may_be_per_thread(&self, program: &Program, objects: &ObjectSet) -> bool {
        objects.iter().any(|object| match object {
            Object::Var(var) => program[var].is_thread_local || self.own_vars.contains(&var),
            Object::Heap(call) => self.own_calls.contains(&call),
            _ => false,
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
        for clause in construct.clauses().filter(|_| !super::sites::shares_a_loop(construct)) {
            match clause {
                Clause::Private(vars) | Clause::Firstprivate(vars) => self.own_vars.extend(vars),
                Clause::Reduction { items, .. } => {
                    self.own_vars.extend(items.iter().filter_map(|item| item.base.as_var()))
                }
                _ => {}
            }
        }
        ![LeafKind::Single, LeafKind::Master, LeafKind::Masked]
            .into_iter()
            .any(|kind| construct.has(kind))
    }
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

/// What the value of `expr` is computed from. A new allocation says nothing of its size.
fn carriers(expr: &Expr) -> Vec<Carrier> {
    let mut found = Vec::new();
    Node::Expr(expr).walk(&mut |node| {
        let Node::Expr(part) = node else { return true };
        found.extend(part.as_var().map(Carrier::Var));
        found.extend(part.as_call().map(|(callee, _)| Carrier::Result(callee)));
        !(part.ty.is_pointer() && part.as_call().is_some())
    });
    found
}

struct Scan<'p> {
    program: &'p Program,
    flows: Vec<Flow>,
    tests: Vec<(FunctionId, Carrier)>,
    /// Each assignment, and whether it gives the thread's number.
    given: Vec<(VarId, bool)>,
    /// What the conditions around the current point depend on.
    around: Vec<Carrier>,
    region: Option<&'p Construct>,
}

impl<'p> Scan<'p> {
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
        match &stmt.kind {
            StmtKind::Decl(vars) => {
                for (var, init) in
                    vars.iter().filter_map(|declared| Some((declared.var, declared.init.as_ref()?)))
                {
                    init.each_value(&mut |value| self.assign(var, value, false));
                }
            }
            StmtKind::If { test, .. } | StmtKind::Switch { value: test, .. } => {
                self.test(function, test)
            }
            StmtKind::Return(Some(value)) => {
                self.flow(value, Carrier::Result(function), false, true)
            }
            StmtKind::Omp(construct) if construct.has(LeafKind::Parallel) => {
                self.region = Some(construct)
            }
            _ => {}
        }
    }

    fn expr(&mut self, function: FunctionId, expr: &'p Expr) {
        match &expr.kind {
            ExprKind::Assign(target, value) => {
                target.enclosing_var().into_iter().for_each(|var| self.assign(var, value, true))
            }
            ExprKind::Update { target, .. } | ExprKind::Step { target, .. } => {
                target.enclosing_var().into_iter().for_each(|var| self.assign(var, expr, true));
            }
            ExprKind::Conditional(test, ..) => self.test(function, test),
            _ => {}
        }
        if let Some((callee, args)) = expr.as_call() {
            let params =
                self.program[callee].definition.iter().flat_map(|definition| &definition.params);
            params.zip(args).for_each(|(param, arg)| self.assign(*param, arg, false));
            // A callee may store what it is told in what it is pointed to.
            let filled = args.iter().filter_map(|arg| match &arg.without_casts().kind {
                ExprKind::AddressOf(place) | ExprKind::Decay(place) => place.enclosing_var(),
                _ => None,
            });
            for (var, arg) in
                itertools::iproduct!(filled, args).filter(|(_, arg)| arg.ty.is_arithmetic())
            {
                self.assign(var, arg, true);
            }
        }
    }

    fn test(&mut self, function: FunctionId, test: &Expr) {
        self.tests.extend(carriers(test).into_iter().map(|carrier| (function, carrier)));
        self.around.extend(carriers(test));
    }

    fn assign(&mut self, var: VarId, value: &Expr, may_be_skipped: bool) {
        let declared = &self.program[var];
        let is_id = value
            .without_casts()
            .as_call()
            .is_some_and(|(callee, _)| &*self.program[callee].name == "omp_get_thread_num");
        self.given.push((var, is_id));
        let is_own = |region| !may_be_skipped || owns(self.program, region, var);
        let is_shared = !declared.is_thread_local
            && !self.region.map_or(declared.storage.is_automatic(), is_own);
        self.flow(value, Carrier::Var(var), is_shared, may_be_skipped);
    }

    fn flow(&mut self, value: &Expr, to: Carrier, is_shared: bool, may_be_skipped: bool) {
        let conditions = self.around.iter().copied().filter(|_| may_be_skipped);
        self.flows.extend(carriers(value).into_iter().chain(conditions).map(|from| Flow {
            from,
            to,
            is_shared,
        }));
    }
}
