//! Whether a program can know where a static schedule cuts a loop.
//!
//! One that cannot must be right for any cut, so its iterations are independent. One can if the size
//! of the team is a constant, or if a number that the loop uses is computed from that size. The size
//! comes from a routine, from the environment, or from what every thread of a team does to a variable.

use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::effects::declared_in;
use super::facts::Facts;
use super::idioms::Update;
use super::pointers::ObjectSet;
use super::sites::{Arrival, Site, owns, shares_a_loop};
use super::steady::arguments;
use super::threads::is_thread_number;
use crate::ir::{
    Clause, Construct, Expr, ExprKind, FunctionId, LeafKind, Node, Program, RecordId, Stmt,
    StmtKind, VarId,
};

const QUERIES: [&str; 4] =
    ["omp_get_num_threads", "omp_get_max_threads", "omp_get_num_procs", "omp_get_thread_limit"];

#[derive(Default)]
pub struct TeamSize(OnceLock<Knowledge>);

#[derive(Default)]
struct Knowledge {
    /// The functions that make the size of every team a constant, and those that do so for a region.
    fix_all: Vec<FunctionId>,
    fix_region: Vec<FunctionId>,
    /// Those that ask for it or set it.
    observers: Vec<FunctionId>,
    /// What may hold a number that is computed from it.
    vars: FxHashSet<VarId>,
    results: FxHashSet<FunctionId>,
    fields: FxHashSet<(RecordId, usize)>,
    memory: ObjectSet,
}

enum Target<'p> {
    Var(VarId),
    Result(FunctionId),
    Place(&'p Expr),
}

impl Target<'_> {
    fn var(&self) -> Option<VarId> {
        match self {
            Target::Var(var) => Some(*var),
            Target::Place(place) => place.as_var(),
            Target::Result(_) => None,
        }
    }
}

impl TeamSize {
    /// Whether a loop, which with its callees is `code`, may rely on the size of its team.
    pub fn is_known<'p>(
        &self,
        facts: &Facts<'p>,
        site: &Site<'p>,
        mut code: impl Iterator<Item = &'p Stmt>,
    ) -> bool {
        let known = self.knowledge(facts);
        let region = site.construct.filter(|_| site.arrival() == Arrival::Alone).or(site.region());
        let is_fixed = match region.map(requested_size) {
            Some(Some(size)) => is_constant(facts, size),
            Some(None) => any_related(facts, site, &known.fix_all),
            None => {
                [&known.fix_all, &known.fix_region].iter().any(|it| any_related(facts, site, it))
            }
        };
        is_fixed || code.any(|code| known.reaches(facts, Node::Stmt(code)))
    }

    /// Whether the program may do other things with one thread than with several.
    pub fn is_observed(&self, facts: &Facts, site: &Site) -> bool {
        any_related(facts, site, &self.knowledge(facts).observers)
    }

    fn knowledge(&self, facts: &Facts) -> &Knowledge {
        self.0.get_or_init(|| Knowledge::new(facts))
    }
}

impl Knowledge {
    fn new(facts: &Facts) -> Knowledge {
        let (mut known, mut flows) = (Knowledge::default(), Vec::new());
        for (function, declared) in facts.program.all_functions() {
            if declared.is_system && QUERIES.contains(&&*declared.name) {
                known.results.insert(function);
            }
            if let Some(definition) = &declared.definition {
                Node::Stmt(&definition.body).walk(&mut |node| {
                    known.note_settings(facts, function, node);
                    known.note_counts(facts, function, node);
                    add_flows(facts, function, node, &mut flows);
                    true
                });
            }
        }
        known.note_owners(facts, &flows);
        while !known.observers.is_empty() || !known.memory.is_empty() {
            let reached =
                flows.extract_if(.., |(_, value)| known.reaches(facts, Node::Expr(value)));
            let reached: Vec<_> = reached.collect();
            if reached.is_empty() {
                break;
            }
            reached.into_iter().for_each(|(target, _)| known.add(facts, target));
        }
        known
    }

    fn note_settings(&mut self, facts: &Facts, function: FunctionId, node: Node) {
        let (size, fixers) = match node {
            Node::Stmt(stmt) => match stmt.as_construct() {
                Some(it) if shares_a_loop(it) => (requested_size(it), None),
                other => (other.and_then(requested_size), Some(&mut self.fix_region)),
            },
            Node::Expr(expr) => {
                let Some((callee, args)) = expr.as_call() else { return };
                let name = &*facts.program[callee].name;
                if QUERIES.contains(&name) || name == "omp_in_parallel" || reads_setting(expr) {
                    self.observers.push(function);
                }
                (args.first().filter(|_| name == "omp_set_num_threads"), Some(&mut self.fix_all))
            }
        };
        let Some(size) = size else { return };
        fixers.filter(|_| is_constant(facts, size)).into_iter().for_each(|it| it.push(function));
        self.observers.push(function);
        Node::Expr(size).each_expr(|part| {
            if part.ty.is_arithmetic() {
                self.add(facts, Target::Place(part));
            }
        });
    }

    /// Notes the arrays in which threads enter their numbers, and so mark where their shares end.
    fn note_owners(&mut self, facts: &Facts, flows: &[(Target, &Expr)]) {
        fn given(value: &Expr) -> &Expr {
            if let ExprKind::Assign(_, it) = &value.kind { it } else { value }.without_casts()
        }
        let asks = |it: &Expr| {
            it.as_call().is_some_and(|(callee, _)| is_thread_number(&facts.program[callee]))
        };
        let numbers = flows.iter().filter(|(_, value)| asks(given(value)));
        let numbers: FxHashSet<_> = numbers.filter_map(|(target, _)| target.var()).collect();
        for (target, value) in flows.iter().map(|(target, value)| (target, given(value))) {
            if let Target::Place(place @ Expr { kind: ExprKind::Index(..), .. }) = target
                && (asks(value) || value.as_var().is_some_and(|it| numbers.contains(&it)))
            {
                self.add(facts, Target::Place(place));
            }
        }
    }

    /// Notes what all threads of a region count up, or raise to their numbers.
    fn note_counts(&mut self, facts: &Facts, function: FunctionId, node: Node) {
        let Node::Stmt(stmt) = node else { return };
        if !stmt.as_construct().is_some_and(|it| it.has(LeafKind::Parallel) && !shares_a_loop(it)) {
            return;
        }
        let (own, mut numbers) = (declared_in(node), FxHashSet::default());
        let is_number = |expr: &Expr, numbers: &FxHashSet<VarId>| {
            expr.as_call().is_some_and(|(callee, _)| is_thread_number(&facts.program[callee]))
                || expr.as_var().is_some_and(|var| numbers.contains(&var))
        };
        let mut flows = Vec::new();
        node.walk(&mut |node| {
            add_flows(facts, function, node, &mut flows);
            let Node::Stmt(stmt) = node else { return true };
            let is_lock = |it: &Construct| it.has(LeafKind::Critical) || it.has(LeafKind::Atomic);
            let is_region = |it: &Construct| it.has(LeafKind::Parallel) && !shares_a_loop(it);
            !stmt.is_loop() && stmt.as_construct().is_none_or(|it| is_lock(it) || is_region(it))
        });
        for (target, value) in flows {
            let has_number = Node::Expr(value).any_expr(|it| is_number(it, &numbers));
            let Some(var) = target.var() else {
                if has_number && is_mark(facts.program, value) {
                    self.add(facts, target);
                }
                continue;
            };
            let step = Update::of_expr(facts.program, value).map(|it| it.operand);
            let counts = step.is_some_and(|by| by.is_none_or(|it| is_constant(facts, it)));
            numbers.extend(has_number.then_some(var));
            let is_private = |it: &Construct| owns(facts.program, it, var) && !is_reduced(it, var);
            let is_shared = !own.contains(&var) && !stmt.as_construct().is_some_and(is_private);
            let is_named_here = !matches!(target, Target::Var(_));
            if (counts || has_number) && is_shared && is_named_here {
                self.vars.insert(var);
                self.observers.push(function);
            }
        }
    }

    fn add(&mut self, facts: &Facts, target: Target) {
        match target {
            Target::Var(var) => drop(self.vars.insert(var)),
            Target::Result(function) => drop(self.results.insert(function)),
            Target::Place(Expr { kind: ExprKind::Var(var), .. }) => drop(self.vars.insert(*var)),
            Target::Place(Expr { kind: ExprKind::Member { record, field, .. }, .. }) => {
                self.fields.insert((*record, *field));
            }
            Target::Place(place) if place.is_in_memory() => {
                self.memory.extend(&facts.pointers.objects_of(place));
            }
            Target::Place(_) => {}
        }
    }

    /// A test against a constant tells whether there are several threads, but no cut.
    fn reaches(&self, facts: &Facts, code: Node) -> bool {
        let mut found = false;
        code.walk(&mut |node| match node {
            Node::Expr(expr) => {
                found |= reads_setting(expr) || self.holds(facts, expr);
                !found && !is_constant_test(facts.program, expr) && !is_allocation(expr)
            }
            Node::Stmt(_) => !found,
        });
        found
    }

    fn holds(&self, facts: &Facts, expr: &Expr) -> bool {
        let is_named = expr.as_var().is_some_and(|var| self.vars.contains(&var))
            || matches!(expr.kind, ExprKind::Member { record, field, .. } if self.fields.contains(&(record, field)));
        let is_place = expr.ty.is_arithmetic() && (expr.as_var().is_some() || expr.is_in_memory());
        is_named
            || facts.calls.targets(expr).iter().any(|callee| self.results.contains(callee))
            || (is_place
                && !self.memory.is_empty()
                && facts.pointers.objects_of(expr).may_overlap(&self.memory))
    }
}

fn add_flows<'p>(
    facts: &Facts<'p>,
    function: FunctionId,
    node: Node<'p>,
    flows: &mut Vec<(Target<'p>, &'p Expr)>,
) {
    let program = facts.program;
    match node {
        Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) => {
            for (var, init) in vars.iter().filter_map(|it| Some((it.var, it.init.as_ref()?))) {
                init.each_value(&mut |value| flows.extend(number(Target::Var(var), value)));
            }
        }
        Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) => {
            flows.extend(number(Target::Result(function), value));
        }
        Node::Stmt(_) => {}
        Node::Expr(expr @ Expr { kind: ExprKind::Call(_, args), .. }) => {
            let callees = facts.calls.targets(expr).iter();
            for definition in callees.filter_map(|callee| program[*callee].definition.as_ref()) {
                let params = definition.params.iter().zip(args);
                flows.extend(params.filter_map(|(param, arg)| number(Target::Var(*param), arg)));
            }
        }
        // An integer may be a bound, and then the subscript that decides where it goes matters too.
        Node::Expr(expr) => {
            let given = if let ExprKind::Assign(_, value) = &expr.kind { value } else { expr };
            let value = if expr.ty.is_integer() { expr } else { given };
            flows.extend(expr.written_place().and_then(|it| number(Target::Place(it), value)));
        }
    }
}

fn number<'p>(target: Target<'p>, value: &'p Expr) -> Option<(Target<'p>, &'p Expr)> {
    (value.ty.is_arithmetic() || reads_setting(value.without_casts())).then_some((target, value))
}

/// A call such as `getenv("OMP_NUM_THREADS")`.
fn reads_setting(expr: &Expr) -> bool {
    let is_name =
        |it: &Expr| matches!(&it.kind, ExprKind::String(it) if it.starts_with(b"OMP_NUM_THREADS"));
    expr.ty.is_pointer() && expr.arguments().iter().any(|arg| Node::Expr(arg).any_expr(is_name))
}

/// `used[thread] = 1`, from which threads can be counted.
fn is_mark(program: &Program, store: &Expr) -> bool {
    matches!(&store.kind, ExprKind::Assign(_, it) if program.constant_int(it).is_some_and(|it| it != 0))
}

fn is_reduced(construct: &Construct, var: VarId) -> bool {
    construct
        .clauses()
        .any(|it| matches!(it, Clause::Reduction { .. }) && it.privatised().contains(&var))
}

fn requested_size(construct: &Construct) -> Option<&Expr> {
    construct
        .clauses()
        .find_map(|it| if let Clause::NumThreads(size) = it { Some(size) } else { None })
}

/// A variable that nothing but its initialiser sets is as good as a constant.
fn is_constant(facts: &Facts, size: &Expr) -> bool {
    let is_input = |part: &Expr| {
        part.as_call().is_some()
            || part.is_in_memory()
            || part.as_var().is_some_and(|var| !has_constant_value(facts, var))
    };
    !Node::Expr(size).any_expr(is_input)
}

fn has_constant_value(facts: &Facts, var: VarId) -> bool {
    use crate::ir::Storage;
    let program = facts.program;
    let mut is_constant = !facts.pointers.is_address_taken(var);
    match program[var].storage {
        Storage::Local(function) => {
            let mut flows = Vec::new();
            if let Some(definition) = &program[function].definition {
                Node::Stmt(&definition.body).walk(&mut |node| {
                    add_flows(facts, function, node, &mut flows);
                    true
                });
            }
            for (_, value) in flows.iter().filter(|(target, _)| target.var() == Some(var)) {
                let value = if let ExprKind::Assign(_, it) = &value.kind { it } else { *value };
                is_constant &= program.constant_int(value).is_some();
            }
            is_constant
        }
        Storage::Extern | Storage::FileStatic | Storage::LocalStatic(_) => {
            is_constant && !facts.pointers.is_ever_written(var)
        }
        Storage::Param(function) => {
            let params = program[function].definition.iter().flat_map(|it| &it.params);
            let given =
                params.positions(|it| *it == var).flat_map(|at| arguments(facts, function, at));
            facts.calls.is_recursive(function)
                || given.flatten().any(|it| self::is_constant(facts, it))
        }
        Storage::Placeholder => false,
    }
}

fn any_related(facts: &Facts, site: &Site, functions: &[FunctionId]) -> bool {
    !functions.is_empty()
        && facts.families.relatives(site.function).iter().any(|it| functions.contains(it))
}

fn is_constant_test(program: &Program, expr: &Expr) -> bool {
    let ExprKind::Binary(op, a, b) = &expr.kind else { return false };
    let is_plain = |side: &Expr| !matches!(side.without_casts().kind, ExprKind::Binary(..));
    let is_test = |a, b| is_plain(a) && program.constant_int(b).is_some();
    op.is_comparison() && (is_test(a, b) || is_test(b, a))
}

/// A new allocation says nothing of its size.
fn is_allocation(expr: &Expr) -> bool {
    expr.ty.is_pointer() && matches!(expr.kind, ExprKind::Call(..))
}
