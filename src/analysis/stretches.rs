//! Cuts a program, around one loop, into stretches of code that cannot reach that loop.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::facts::Facts;
use super::pointers::{Object, ObjectSet};
use super::sites::{Site, owns, shares_a_loop};
use crate::ir::{Expr, ExprKind, FunctionId, Node, Stmt, StmtKind, Storage, VarId};

pub struct Stretch<'p> {
    pub code: Vec<Node<'p>>,
    /// The loop may have run by then.
    pub follows: bool,
}

/// The stretches in which `objects` may live. `None` if code that may reach the loop uses them in
/// a way that is not a stretch.
pub fn around<'p>(
    facts: &Facts<'p>,
    site: &Site<'p>,
    objects: &ObjectSet,
) -> Option<Vec<Stretch<'p>>> {
    let (program, calls) = (facts.program, &facts.calls);
    let mut cutter = Cutter {
        facts,
        site,
        objects,
        callers: calls.with_all_callers(&[site.function]).into_iter().collect(),
        entered: FxHashSet::default(),
        found: Some(Vec::new()),
    };
    let all_vars = |test: &dyn Fn(VarId) -> bool| {
        objects.iter().all(|object| matches!(object, Object::Var(var) if test(var)))
    };
    let is_local = |var: VarId| program[var].storage == Storage::Local(site.function);
    let region =
        site.region().filter(|it| all_vars(&|var| is_local(var) && owns(program, it, var)));
    if let Some(body) = region.and_then(|region| region.body.as_ref()) {
        cutter.body(body, calls.is_recursive(site.function));
    } else if all_vars(&is_local) {
        cutter.enter(site.function, calls.is_recursive(site.function));
    } else {
        for &function in facts.families.relatives(site.function) {
            let is_main = program.is_main(function);
            if is_main || is_entry(facts, function) {
                cutter.enter(function, !is_main || calls.is_recursive(function));
            }
        }
    }
    cutter.found
}

struct Cutter<'a, 'p> {
    facts: &'a Facts<'p>,
    site: &'a Site<'p>,
    objects: &'a ObjectSet,
    /// The functions that may reach the loop.
    callers: FxHashSet<FunctionId>,
    entered: FxHashSet<(FunctionId, bool)>,
    found: Option<Vec<Stretch<'p>>>,
}

impl<'p> Cutter<'_, 'p> {
    fn enter(&mut self, function: FunctionId, follows: bool) {
        if let Some(definition) = &self.facts.program[function].definition
            && self.entered.insert((function, follows))
        {
            self.body(&definition.body, follows);
        }
    }

    fn body(&mut self, body: &'p Stmt, follows: bool) {
        self.visit(Node::Stmt(body), follows || body.holds_named_label());
    }

    fn visit(&mut self, node: Node<'p>, follows: bool) {
        if !self.leads_to_loop(node) {
            return self.add(vec![node], follows);
        }
        match node {
            Node::Stmt(stmt) if stmt.id == self.site.stmt.id => {}
            Node::Stmt(Stmt { kind: StmtKind::Block(stmts), .. }) => self.block(stmts, follows),
            Node::Stmt(Stmt { kind: StmtKind::Opaque(_), .. })
            | Node::Expr(Expr { kind: ExprKind::Opaque(..), .. }) => self.found = None,
            Node::Stmt(stmt) => {
                let is_repeated = stmt.is_loop() || stmt.as_construct().is_some_and(shares_a_loop);
                let mut follows = follows || is_repeated;
                node.each_child(&mut |child| {
                    self.visit(child, follows);
                    follows |= self.leads_to_loop(child);
                })
            }
            Node::Expr(expr) => self.around_call(expr, follows),
        }
    }

    fn block(&mut self, stmts: &'p [Stmt], mut follows: bool) {
        let nodes = stmts.iter().map(Node::Stmt);
        let parts = nodes.map(|node| (self.leads_to_loop(node), node)).collect_vec();
        for run in parts.chunk_by(|a, b| !a.0 && !b.0) {
            if let [(true, node)] = run {
                self.visit(*node, follows);
                follows = true;
            } else {
                self.add(run.iter().map(|(_, node)| *node).collect(), follows);
            }
        }
    }

    /// An expression in which a call may reach the loop.
    fn around_call(&mut self, expr: &'p Expr, follows: bool) {
        let Facts { program, calls, .. } = self.facts;
        let is_outside = |callee: &FunctionId| program[*callee].definition.is_none();
        let target = expr.written_place().is_some_and(|it| lies_in(self.facts, it, self.objects));
        let is_passed = calls.targets(expr).iter().any(is_outside)
            && expr.arguments().iter().any(|arg| leads_into(self.facts, arg, self.objects));
        if target || is_passed || lies_in(self.facts, expr, self.objects) {
            self.found = None;
        }
        // Operands run in any order, and a call after all of its own.
        let is_nested = expr.arguments().iter().any(|it| self.leads_to_loop(Node::Expr(it)));
        let follows = follows || is_nested || expr.as_call().is_none();
        Node::Expr(expr).each_child(&mut |child| self.visit(child, follows));
        calls.targets(expr).iter().for_each(|callee| self.enter(*callee, follows));
        calls.callbacks(expr).iter().for_each(|callee| self.enter(*callee, true));
    }

    fn add(&mut self, code: Vec<Node<'p>>, follows: bool) {
        if let Some(found) = &mut self.found {
            found.push(Stretch { code, follows });
        }
    }

    fn leads_to_loop(&self, code: Node) -> bool {
        let mut holds_loop = false;
        code.each_stmt(|stmt| holds_loop |= stmt.id == self.site.stmt.id);
        holds_loop || calls_any(self.facts, code, &self.callers)
    }
}

/// Code that was not read counts as calling what it names.
pub fn calls_any(facts: &Facts, code: Node, functions: &FxHashSet<FunctionId>) -> bool {
    let (calls, mut found) = (&facts.calls, false);
    code.walk(&mut |node| {
        let called = match node {
            Node::Stmt(Stmt { kind: StmtKind::Opaque(opaque), .. })
            | Node::Expr(Expr { kind: ExprKind::Opaque(opaque, _), .. }) => {
                [&opaque.functions[..], &[]]
            }
            Node::Expr(expr) => [calls.targets(expr), calls.callbacks(expr)],
            Node::Stmt(_) => [&[][..], &[]],
        };
        found |= called.into_iter().flatten().any(|callee| functions.contains(callee));
        !found
    });
    found
}

pub fn lies_in(facts: &Facts, place: &Expr, objects: &ObjectSet) -> bool {
    (place.as_var().is_some() || place.is_in_memory())
        && facts.pointers.objects_of(place).may_overlap(objects)
}

pub fn leads_into(facts: &Facts, pointer: &Expr, objects: &ObjectSet) -> bool {
    pointer.ty.is_pointer() && facts.pointers.targets(pointer).may_overlap(objects)
}

/// Whether a function may run without a call in sight.
fn is_entry(facts: &Facts, function: FunctionId) -> bool {
    let calls = &facts.calls;
    calls.callers(function).is_empty() || calls.is_exposed(function) || calls.is_deferred(function)
}
