//! Finds the host loops that launch kernels, and guesses how often each place in the code runs.

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::pointers::ObjectSet;
use super::sites::shares_a_loop;
use super::workload::{self, GREATEST_GUESS};
use crate::ir::{FunctionId, Node, NodeId, Program, Stmt};
use crate::source::Span;

/// The memory that some kernels use.
#[derive(Clone, Default)]
pub struct Usage {
    pub used: ObjectSet,
    pub written: ObjectSet,
}

/// A host loop during which kernels run.
pub struct TimeLoop<'p> {
    pub stmt: &'p Stmt,
    pub function: FunctionId,
    pub kernels: Usage,
    /// How often its body runs in all.
    pub steps: f64,
    /// The index of the time loop around it.
    pub parent: Option<usize>,
}

/// How a place in the code is reached, on the path that is taken most often.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub function: Option<FunctionId>,
    pub runs: f64,
    /// The index of the innermost time loop around it.
    pub time_loop: Option<usize>,
    /// The share of the outermost time loop's steps in which it is reached.
    pub chance: f64,
    /// A loop that launches nothing stands between it and its time loop.
    pub is_in_serial_loop: bool,
    /// The outermost parallel loop around it that stays on the CPU.
    pub parallel_loop: Option<Span>,
}

pub struct TimeLoops<'p> {
    pub all: Vec<TimeLoop<'p>>,
    /// The bodies of functions, loops and branches, in the order of the source.
    scopes: Vec<(Span, Context)>,
}

impl<'p> TimeLoops<'p> {
    /// `launches` holds the statements that run as kernels.
    pub fn find(facts: &Facts<'p>, launches: &FxHashMap<NodeId, Usage>) -> Self {
        let mut finder = Finder {
            facts,
            launches,
            of_functions: FxHashMap::default(),
            entries: FxHashMap::default(),
            found: TimeLoops { all: Vec::new(), scopes: Vec::new() },
        };
        let body = |&id: &FunctionId| Some((id, &facts.program[id].definition.as_ref()?.body));
        let callees_first = facts.calls.components().iter().flatten().filter_map(body);
        for (id, body) in callees_first.clone() {
            let usage = finder.kernels_in(body);
            finder.of_functions.extend(usage.map(|usage| (id, usage)));
        }
        for (id, body) in callees_first.rev() {
            let context = finder.entries.remove(&id).unwrap_or_else(|| first_context(facts, id));
            let ends = body.as_list().iter().any(|it| workload::leaves(facts.program, it));
            let once = Context { runs: context.runs.min(1.0), chance: 1.0, ..Context::default() };
            let context = Context { function: Some(id), ..if ends { once } else { context } };
            finder.found.scopes.push((body.span(), context));
            finder.visit(Node::Stmt(body), id, context);
        }
        let order = |span: &Span| (span.file, span.start, std::cmp::Reverse(span.end));
        finder.found.scopes.sort_by_key(|(span, _)| order(span));
        finder.found
    }

    pub fn context_of(&self, span: Span) -> Context {
        let end =
            self.scopes.partition_point(|(it, _)| (it.file, it.start) <= (span.file, span.start));
        let earlier = self.scopes[..end].iter().rev().take_while(|(it, _)| it.file == span.file);
        let mut holders = earlier.filter(|(scope, _)| scope.contains(span));
        holders.next().map(|(_, context)| *context).unwrap_or_default()
    }

    /// Whether a place lies in a time loop, or in a library whose caller may have one.
    pub fn may_repeat(&self, program: &Program, span: Span) -> bool {
        let context = self.context_of(span);
        context.time_loop.is_some() || context.runs > 1.0 || program.executables.is_empty()
    }

    /// The indices of the time loops around a place, from the inside out.
    pub fn around(&self, context: Context) -> impl Iterator<Item = usize> {
        std::iter::successors(context.time_loop, |&index| self.all[index].parent)
    }
}

/// A function without callers runs once, unless the programs that it might belong to are whole.
fn first_context(facts: &Facts, id: FunctionId) -> Context {
    let is_entry =
        facts.program.is_main(id) || facts.calls.is_exposed(id) || facts.calls.is_deferred(id);
    let runs = if is_entry || facts.program.executables.is_empty() { 1.0 } else { 1e-6 };
    Context { runs, chance: 1.0, ..Context::default() }
}

struct Finder<'a, 'p> {
    facts: &'a Facts<'p>,
    launches: &'a FxHashMap<NodeId, Usage>,
    of_functions: FxHashMap<FunctionId, Usage>,
    entries: FxHashMap<FunctionId, Context>,
    found: TimeLoops<'p>,
}

impl<'p> Finder<'_, 'p> {
    fn kernels_in(&self, stmt: &Stmt) -> Option<Usage> {
        let mut parts = Vec::new();
        Node::Stmt(stmt).walk(&mut |node| {
            if let Node::Expr(call) = node {
                let callees = self.facts.calls.targets(call).iter();
                parts.extend(callees.filter_map(|id| self.of_functions.get(id)));
            }
            parts.extend(self.launches.get(&node.id()));
            true
        });
        (!parts.is_empty()).then(|| Usage {
            used: ObjectSet::union(parts.iter().map(|it| &it.used)),
            written: ObjectSet::union(parts.iter().map(|it| &it.written)),
        })
    }

    fn visit(&mut self, node: Node<'p>, function: FunctionId, mut context: Context) {
        if self.launches.contains_key(&node.id()) {
            return;
        }
        if let Node::Stmt(stmt) = node
            && stmt.as_construct().is_some_and(shares_a_loop)
        {
            context.parallel_loop.get_or_insert(stmt.span());
            self.found.scopes.push((stmt.span(), context));
        }
        if let Node::Expr(call) = node {
            self.facts.calls.targets(call).iter().for_each(|&callee| self.enter(callee, context));
        }
        node.each_child(&mut |child| {
            let inner = self.scope(node, child, function, context);
            self.visit(child, function, inner.unwrap_or(context));
        });
    }

    /// The context of `child`, if it is the body of a loop or a branch.
    fn scope(
        &mut self,
        parent: Node<'p>,
        child: Node,
        function: FunctionId,
        outer: Context,
    ) -> Option<Context> {
        let (Node::Stmt(stmt), Node::Stmt(part)) = (parent, child) else { return None };
        let factor = workload::runs_within(self.facts.program, parent, child);
        let mut inner = Context { runs: (outer.runs * factor).min(GREATEST_GUESS), ..outer };
        if factor < 1.0 {
            inner.chance *= if outer.time_loop.is_some() { factor } else { 1.0 };
        } else if factor == 1.0 {
            return None;
        } else if let Some(kernels) = self.kernels_in(part) {
            (inner.time_loop, inner.is_in_serial_loop) = (Some(self.found.all.len()), false);
            let (steps, parent) = (inner.runs, outer.time_loop);
            self.found.all.push(TimeLoop { stmt, function, kernels, steps, parent });
        } else {
            inner.is_in_serial_loop = true;
        }
        self.found.scopes.push((part.span(), inner));
        Some(inner)
    }

    fn enter(&mut self, callee: FunctionId, context: Context) {
        let entry = self.entries.entry(callee).or_insert(Context { runs: 0.0, ..context });
        let rank = |it: &Context| (it.time_loop.is_some(), it.runs);
        let likeliest = if rank(&context) > rank(entry) { context } else { *entry };
        *entry = Context { runs: (entry.runs + context.runs).min(GREATEST_GUESS), ..likeliest };
    }
}
