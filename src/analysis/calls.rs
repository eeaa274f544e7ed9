//! Who may call whom.

use rustc_hash::{FxHashMap, FxHashSet};

use super::library::{self, When};
use super::may::May;
use super::pointers::{Object, ObjectSet, PointsTo};
use crate::ir::*;

pub struct CallGraph {
    functions: Vec<Calls>,
    /// What holds for a function that a rewrite has made.
    drafted: Calls,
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
    is_signal_handler: bool,
    may_interrupt: bool,
}

struct Site {
    targets: Vec<FunctionId>,
    callbacks: Vec<FunctionId>,
    reaches_unseen: bool,
}

impl CallGraph {
    pub fn new(program: &Program, pointers: &PointsTo) -> Self {
        let functions = vec![Calls::default(); program.functions.len()];
        let mut graph = CallGraph {
            functions,
            drafted: Calls::default(),
            sites: FxHashMap::default(),
            components: Vec::new(),
        };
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
        graph.find_handlers(program, pointers);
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
        self.sites.get(&call.id.original()).map_or(&[], |site| &site.targets)
    }

    /// All that `call` may enter.
    pub fn all_targets(&self, call: &Expr) -> May<&[FunctionId]> {
        if self.reaches_unseen(call) { May::Anything } else { May::Only(self.targets(call)) }
    }

    /// The functions that `call` hands to the system to be called.
    pub fn callbacks(&self, call: &Expr) -> &[FunctionId] {
        self.sites.get(&call.id.original()).map_or(&[], |site| &site.callbacks)
    }

    /// Whether `call` may run code that is neither defined nor modelled.
    pub fn reaches_unseen(&self, call: &Expr) -> bool {
        self.sites.get(&call.id.original()).is_none_or(|site| site.reaches_unseen)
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

    pub fn is_signal_handler(&self, function: FunctionId) -> bool {
        self.at(function).is_signal_handler
    }

    /// Whether a signal may run it, also by a handler that unseen code has set.
    pub fn may_interrupt(&self, function: FunctionId) -> bool {
        self.at(function).may_interrupt
    }

    /// Sets of functions that call each other, callees before their callers.
    pub fn components(&self) -> &[Vec<FunctionId>] {
        &self.components
    }

    fn scan(&mut self, program: &Program, pointers: &PointsTo, code: Node) -> Vec<FunctionId> {
        let mut callees = Vec::new();
        code.walk(&mut |node| {
            if let Node::Expr(call @ Expr { kind: ExprKind::Call(callee, args), .. }) = node {
                let site = self.site(program, pointers, callee, args);
                callees.extend(site.targets.iter().chain(&site.callbacks));
                self.sites.insert(call.id, site);
            } else if let Node::Stmt(Stmt { kind: StmtKind::Omp(construct), .. }) = node {
                for expr in reduction_code(construct) {
                    callees.extend(self.scan(program, pointers, Node::Expr(expr)));
                }
            }
            callees.extend(node.as_opaque().iter().flat_map(|opaque| &opaque.functions));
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
        let called = pointers.targets(callee);
        let mut site = Site {
            targets: functions_in(&called).collect(),
            callbacks: Vec::new(),
            // A pointer that leads nowhere was made in a way that is not followed.
            reaches_unseen: called.is_empty() || holds_unseen(program, &called),
        };
        let models = site.targets.iter().filter_map(|&it| library::summary_of(&program[it]));
        for callback in models.flat_map(|summary| &summary.callback) {
            let Some(mut handed) = args.get(callback.function).map(|it| pointers.targets(it))
            else {
                continue;
            };
            handed.extend(&pointers.contents(&handed));
            site.reaches_unseen |= holds_unseen(program, &handed);
            for function in functions_in(&handed) {
                self.at_mut(function).is_deferred |= callback.when != When::During;
                self.at_mut(function).is_signal_handler |= callback.when == When::Signal;
                site.callbacks.push(function);
            }
        }
        site
    }

    /// Unseen code may make a handler of any function with a handler's parameters that it is given.
    fn find_handlers(&mut self, program: &Program, pointers: &PointsTo) {
        let sets_handlers = |function: &Function| {
            let callback = library::summary_of(function).and_then(|it| it.callback.as_ref());
            callback.is_some_and(|it| it.when == When::Signal)
        };
        let named: FxHashSet<_> = if program.functions.iter().any(sets_handlers) {
            named_by_unread_code(program).collect()
        } else {
            FxHashSet::default()
        };
        let handlers = program.all_functions().filter(|&(id, function)| {
            let is_given = pointers.is_function_address_taken(id) || named.contains(&id);
            self.is_signal_handler(id)
                || self.is_exposed(id) && is_given && is_like_a_handler(&function.signature)
        });
        let handlers: Vec<_> = handlers.map(|(id, _)| id).collect();
        for function in self.with_all_callees(&handlers) {
            self.at_mut(function).may_interrupt = true;
        }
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
        self.functions.get(function.0 as usize).unwrap_or(&self.drafted)
    }

    fn at_mut(&mut self, function: FunctionId) -> &mut Calls {
        &mut self.functions[function.0 as usize]
    }
}

fn functions_in(objects: &ObjectSet) -> impl Iterator<Item = FunctionId> {
    objects.iter().filter_map(|it| if let Object::Function(id) = it { Some(id) } else { None })
}

fn holds_unseen(program: &Program, objects: &ObjectSet) -> bool {
    objects.iter().any(|object| match object {
        Object::Function(id) => library::is_unseen(&program[id]),
        Object::Unknown | Object::Literal => true,
        Object::Var(_) | Object::Heap(_) => false,
    })
}

fn is_like_a_handler(signature: &Signature) -> bool {
    let takes_signal = match signature.params.as_deref() {
        Some([number] | [number, Type::Pointer(_), Type::Pointer(_)]) => *number == Type::INT,
        Some(_) => false,
        None => true,
    };
    takes_signal && signature.result == Type::Void
}

fn named_by_unread_code(program: &Program) -> impl Iterator<Item = FunctionId> {
    let mut unread: Vec<_> = program.units.iter().flat_map(|unit| &unit.unparsed).collect();
    let mut code: Vec<_> = program
        .functions
        .iter()
        .flat_map(|it| &it.definition)
        .map(|it| Node::Stmt(&it.body))
        .collect();
    for init in program.vars.iter().flat_map(|var| &var.init) {
        init.each_value(&mut |value| code.push(Node::Expr(value)));
    }
    for part in code {
        part.walk(&mut |node| {
            unread.extend(node.as_opaque());
            true
        });
    }
    unread.into_iter().flat_map(|opaque| opaque.functions.iter().copied())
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
