//! Who may call whom.

use rustc_hash::{FxHashMap, FxHashSet};

use super::library;
use super::pointers::{Object, PointsTo};
use crate::sema::ir::*;

pub struct CallGraph {
    functions: Vec<Calls>,
    sites: FxHashMap<NodeId, Site>,
    /// Sets of functions that call each other, callees first.
    components: Vec<Vec<FunctionId>>,
}

#[derive(Clone, Default)]
struct Calls {
    callees: Vec<FunctionId>,
    callers: Vec<FunctionId>,
    is_recursive: bool,
    is_exposed: bool,
    is_deferred: bool,
}

#[derive(Default)]
struct Site {
    targets: Vec<FunctionId>,
    callbacks: Vec<FunctionId>,
    reaches_unseen: bool,
}

impl CallGraph {
    pub fn new(program: &Program, pointers: &PointsTo) -> Self {
        let functions = vec![Calls::default(); program.functions.len()];
        let mut graph =
            CallGraph { functions, sites: FxHashMap::default(), components: Vec::new() };
        for (id, function) in program.all_functions() {
            let Some(definition) = &function.definition else { continue };
            let mut callees = graph.scan(program, pointers, Node::Stmt(&definition.body));
            callees.sort_unstable();
            callees.dedup();
            callees.iter().for_each(|&callee| graph.at_mut(callee).callers.push(id));
            let calls = graph.at_mut(id);
            calls.callees = callees;
            calls.is_exposed = pointers.is_exposed(id);
            calls.is_deferred |= function.runs_unbidden || function.is_destructor;
        }
        graph.find_components();
        graph
    }

    /// With the functions that it hands to `qsort`, `atexit` and their kin.
    pub fn callees(&self, function: FunctionId) -> &[FunctionId] {
        &self.at(function).callees
    }

    /// The functions from which a chain of calls leads to `function`.
    pub fn all_callers(&self, function: FunctionId) -> Vec<FunctionId> {
        self.closure(self.callers(function), Self::callers)
    }

    /// `functions`, and those from which a chain of calls leads to them.
    pub fn with_all_callers(&self, functions: &[FunctionId]) -> Vec<FunctionId> {
        self.closure(functions, Self::callers)
    }

    /// `functions`, and those to which a chain of calls leads from them.
    pub fn with_all_callees(&self, functions: &[FunctionId]) -> Vec<FunctionId> {
        self.closure(functions, Self::callees)
    }

    fn closure(
        &self,
        first: &[FunctionId],
        next: fn(&Self, FunctionId) -> &[FunctionId],
    ) -> Vec<FunctionId> {
        let mut seen = FxHashSet::default();
        let mut found: Vec<_> = first.iter().copied().filter(|&it| seen.insert(it)).collect();
        let mut pending = found.clone();
        while let Some(function) = pending.pop() {
            for &other in next(self, function) {
                if seen.insert(other) {
                    found.push(other);
                    pending.push(other);
                }
            }
        }
        found
    }

    pub fn callers(&self, function: FunctionId) -> &[FunctionId] {
        &self.at(function).callers
    }

    /// The functions that `call` may enter, apart from those that only unseen code could supply.
    pub fn targets(&self, call: &Expr) -> &[FunctionId] {
        self.sites.get(&call.id).map_or(&[], |site| &site.targets)
    }

    /// The functions that `call` hands to the system to be called.
    pub fn callbacks(&self, call: &Expr) -> &[FunctionId] {
        self.sites.get(&call.id).map_or(&[], |site| &site.callbacks)
    }

    /// Whether `call` may run code that is neither the input's nor the system's.
    pub fn reaches_unseen(&self, call: &Expr) -> bool {
        self.sites.get(&call.id).is_none_or(|site| site.reaches_unseen)
    }

    pub fn is_recursive(&self, function: FunctionId) -> bool {
        self.at(function).is_recursive
    }

    /// Whether unseen code may call it.
    pub fn is_exposed(&self, function: FunctionId) -> bool {
        self.at(function).is_exposed
    }

    /// Whether it may run at any time: as a handler, a thread, a constructor or a destructor.
    pub fn is_deferred(&self, function: FunctionId) -> bool {
        self.at(function).is_deferred
    }

    /// Sets of functions that call each other, callees before their callers.
    pub fn components(&self) -> &[Vec<FunctionId>] {
        &self.components
    }

    fn scan(&mut self, program: &Program, pointers: &PointsTo, code: Node) -> Vec<FunctionId> {
        let mut callees = Vec::new();
        code.walk(&mut |node| {
            match node {
                Node::Expr(call @ Expr { kind: ExprKind::Call(callee, args), .. }) => {
                    let site = self.site(program, pointers, callee, args);
                    callees.extend(site.targets.iter().chain(&site.callbacks));
                    self.sites.insert(call.id, site);
                }
                Node::Expr(Expr { kind: ExprKind::Opaque(opaque, _), .. })
                | Node::Stmt(Stmt { kind: StmtKind::Opaque(opaque), .. }) => {
                    callees.extend(&opaque.functions);
                }
                Node::Stmt(Stmt { kind: StmtKind::Omp(construct), .. }) => {
                    for expr in reduction_code(construct) {
                        callees.extend(self.scan(program, pointers, Node::Expr(expr)));
                    }
                }
                _ => {}
            }
            true
        });
        callees
    }

    fn site(
        &mut self,
        program: &Program,
        pointers: &PointsTo,
        callee: &Expr,
        args: &[Expr],
    ) -> Site {
        let mut site = Site::default();
        let resolve = |pointer: &Expr, reaches_unseen: &mut bool| -> Vec<FunctionId> {
            let functions = pointers.targets(pointer);
            let functions = functions.iter().filter_map(|object| match object {
                Object::Function(id) => {
                    *reaches_unseen |= !program[id].is_system && program[id].definition.is_none();
                    Some(id)
                }
                other => {
                    *reaches_unseen |= other == Object::Unknown;
                    None
                }
            });
            functions.collect()
        };
        site.targets = resolve(callee, &mut site.reaches_unseen);
        for &target in &site.targets {
            let Some(callback) = library::summary_of(&program[target]).and_then(|it| it.callback)
            else {
                continue;
            };
            let Some(pointer) = args.get(callback.function) else { continue };
            for function in resolve(pointer, &mut site.reaches_unseen) {
                self.at_mut(function).is_deferred |= callback.later;
                site.callbacks.push(function);
            }
        }
        site
    }

    /// Kosaraju's algorithm, without recursion so that a long chain of calls is harmless.
    fn find_components(&mut self) {
        let mut placed = vec![false; self.functions.len()];
        for root in self.finishing_order().into_iter().rev() {
            let (mut component, mut pending) = (Vec::new(), vec![root]);
            while let Some(function) = pending.pop() {
                if !std::mem::replace(&mut placed[function.0 as usize], true) {
                    component.push(function);
                    pending.extend(self.callers(function));
                }
            }
            for &function in &component {
                let is_recursive =
                    component.len() > 1 || self.callees(function).contains(&function);
                self.at_mut(function).is_recursive = is_recursive;
            }
            self.components.extend((!component.is_empty()).then_some(component));
        }
        self.components.reverse();
    }

    fn finishing_order(&self) -> Vec<FunctionId> {
        let mut seen = vec![false; self.functions.len()];
        let mut order = Vec::new();
        let mut pending: Vec<_> =
            (0..seen.len() as u32).map(|id| (FunctionId(id), false)).collect();
        while let Some((function, is_finished)) = pending.pop() {
            if is_finished {
                order.push(function);
            } else if !std::mem::replace(&mut seen[function.0 as usize], true) {
                pending.push((function, true));
                pending.extend(self.callees(function).iter().map(|&callee| (callee, false)));
            }
        }
        order
    }

    fn at(&self, function: FunctionId) -> &Calls {
        &self.functions[function.0 as usize]
    }

    fn at_mut(&mut self, function: FunctionId) -> &mut Calls {
        &mut self.functions[function.0 as usize]
    }
}

/// The combiners and initialisers of a construct's declared reductions.
pub fn reduction_code(construct: &Construct) -> Vec<&Expr> {
    let mut code = Vec::new();
    for clause in construct.clauses() {
        let Clause::Reduction { op: ReductionOp::Declared(declared), .. } = clause else {
            continue;
        };
        code.push(&declared.combiner);
        match &declared.initializer {
            Initializer::Zero => {}
            Initializer::Value(init) => init.each_value(&mut |value| code.push(value)),
            Initializer::Call(call) => code.push(call),
        }
    }
    code
}
